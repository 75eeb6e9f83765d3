//! The loader, an instance, and what the validation layer says.

use super::{Failure, OrFail};
use crate::backend::advisory::is_advisory;
use ash::{ext, khr, vk};
use parking_lot::Mutex;
use std::{
    ffi::{CStr, c_void},
    sync::{Arc, LazyLock},
};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Never unloaded: drivers may leave threads and exit handlers behind.
static LOADER: LazyLock<Result<ash::Entry, String>> = LazyLock::new(|| {
    // SAFETY: this is the system's Vulkan loader, and it stays loaded for as long as the process.
    unsafe { ash::Entry::load() }.map_err(|error| format!("cannot open the Vulkan loader: {error}"))
});

/// Some loaders earn this warning as they fill their own tables. It would put a finding in doubt.
const LOADER_LOOKUP_WARNING: &CStr = c"WARNING-vkGetDeviceProcAddr-device";

type Messages = Mutex<Vec<String>>;

pub(super) struct Instance {
    pub raw: ash::Instance,
    /// The highest version of Vulkan that may be used.
    pub version: u32,
    /// The version of Vulkan that the validation layer knows, if the layer is running.
    pub layer_version: Option<u32>,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    messages: Arc<Messages>,
}

pub(super) fn loader() -> Result<&'static ash::Entry, Failure> {
    LOADER.as_ref().map_err(|message| Failure(message.clone()))
}

pub(super) fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

impl Instance {
    pub fn new(validation: bool) -> Result<Self, Failure> {
        let entry = loader()?;
        let extensions_of = |layer| {
            // SAFETY: a layer is named only after the loader has listed it.
            unsafe { entry.enumerate_instance_extension_properties(layer) }
                .or_fail("list instance extensions")
        };
        // SAFETY: the query has no preconditions.
        let version =
            unsafe { entry.try_enumerate_instance_version() }.or_fail("read the loader's version")?;
        let version = version.unwrap_or(vk::API_VERSION_1_0).min(vk::API_VERSION_1_3);
        let layer_version = if validation { installed_layer_version(entry)? } else { None };

        let application = vk::ApplicationInfo::default().application_name(c"blendfuzz").api_version(version);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let (mut layers, mut extensions) = (Vec::new(), Vec::new());
        if lists(&extensions_of(None)?, khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info.flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        if layer_version.is_some() {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.push(ext::debug_utils::NAME.as_ptr());
            if lists(&extensions_of(Some(VALIDATION_LAYER))?, ext::validation_features::NAME) {
                extensions.push(ext::validation_features::NAME.as_ptr());
                info = info.push_next(&mut checks);
            }
        }
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        // SAFETY: the names are static strings, of layers and extensions that are present.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(Failure("found no Vulkan driver".into())),
            result => result.or_fail("create a Vulkan instance"),
        }?;
        let mut instance = Self { raw, version, layer_version, messenger: None, messages: Arc::default() };
        if layer_version.is_some() {
            instance.listen(entry)?;
        }
        Ok(instance)
    }

    fn listen(&mut self, entry: &ash::Entry) -> Result<(), Failure> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
        let functions = ext::debug_utils::Instance::new(entry, &self.raw);
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(collect))
            .user_data(Arc::as_ptr(&self.messages).cast_mut().cast());
        // SAFETY: the extension is enabled, and `drop` destroys the messenger before the messages.
        let messenger = unsafe { functions.create_debug_utils_messenger(&info, None) };
        self.messenger = Some((functions, messenger.or_fail("listen to the validation layer")?));
        Ok(())
    }

    pub fn take_messages(&self) -> Option<Vec<String>> {
        self.messenger.as_ref().map(|_| std::mem::take(&mut *self.messages.lock()))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device owns its instance, so nothing else that was made from this one is left.
        unsafe {
            if let Some((functions, messenger)) = &self.messenger {
                functions.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

fn installed_layer_version(entry: &ash::Entry) -> Result<Option<u32>, Failure> {
    // SAFETY: the query has no preconditions.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.or_fail("list layers")?;
    let layer = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
    Ok(layer.map(|layer| layer.spec_version))
}

unsafe extern "system" fn collect(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `listen` gave it.
    let (id, text, messages) = unsafe {
        ((*data).message_id_name_as_c_str(), (*data).message_as_c_str(), &*messages.cast::<Messages>())
    };
    let is_harmless = |id: &CStr| id == LOADER_LOOKUP_WARNING || is_advisory(&id.to_string_lossy());
    let is_error = severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR;
    let text = text.filter(|_| is_error || !id.is_some_and(is_harmless));
    messages.lock().extend(text.map(|text| text.to_string_lossy().into_owned()));
    vk::FALSE
}
