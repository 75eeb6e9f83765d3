//! A physical device: what it is, what it can do, and what to enable on it.

use super::{
    Failure, OrFail, conv,
    instance::{Instance, lists},
};
use crate::{
    backend::{DeviceIdentity, registry},
    case::{DynamicState, RuleSet},
    desc::{Enumeration, TARGET_SLOTS},
    format::Format,
    lower::{Capabilities, Feature, FormatSupport, vulkan::emulations_at},
};
use ash::{ext, khr, vk};
use std::ffi::CStr;

const NVIDIA: u32 = 0x10de;
/// A validation layer older than this takes `A8_UNORM` for an error.
const FIRST_WITH_MAINTENANCE_5: u32 = vk::make_api_version(0, 1, 3, 260);

/// A device with Vulkan 1.1 or later that can draw.
pub(super) struct Adapter {
    pub raw: vk::PhysicalDevice,
    pub queue_family: u32,
    pub identity: DeviceIdentity,
    /// The version that may be used.
    version: u32,
    /// The version whose rules the driver follows.
    own_version: [u32; 3],
    limits: vk::PhysicalDeviceLimits,
    extensions: Vec<vk::ExtensionProperties>,
}

/// The optional features in use. Those of an extension that is not enabled stay false.
#[derive(Default)]
pub(super) struct Features {
    extensions: Vec<&'static CStr>,
    core: vk::PhysicalDeviceFeatures,
    dynamic_2: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static>,
    dynamic_3: vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT<'static>,
    write_enable: vk::PhysicalDeviceColorWriteEnableFeaturesEXT<'static>,
    formats_4444: vk::PhysicalDevice4444FormatsFeaturesEXT<'static>,
    maintenance_5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
}

impl Adapter {
    pub fn all(instance: &Instance) -> Result<Vec<Self>, Failure> {
        // SAFETY: the instance is alive.
        let devices = unsafe { instance.raw.enumerate_physical_devices() }.or_fail("list Vulkan devices")?;
        devices.into_iter().filter_map(|raw| Self::new(instance, raw).transpose()).collect()
    }

    fn new(instance: &Instance, raw: vk::PhysicalDevice) -> Result<Option<Self>, Failure> {
        // SAFETY: the instance listed this device.
        let (properties, families, extensions) = unsafe {
            (
                instance.raw.get_physical_device_properties(raw),
                instance.raw.get_physical_device_queue_family_properties(raw),
                instance.raw.enumerate_device_extension_properties(raw).or_fail("list device extensions")?,
            )
        };
        let version = properties.api_version.min(instance.version);
        let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families.iter().position(|family| family.queue_flags.contains(needed));
        let Some(family) = family.filter(|_| version >= vk::API_VERSION_1_1) else { return Ok(None) };

        let offers = |name| version >= vk::API_VERSION_1_2 || lists(&extensions, name);
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default();
        if offers(khr::driver_properties::NAME) {
            chain = chain.push_next(&mut driver);
        }
        if offers(khr::shader_float_controls::NAME) {
            chain = chain.push_next(&mut floats);
        }
        // SAFETY: the device has Vulkan 1.1, and knows each structure in the chain.
        unsafe { instance.raw.get_physical_device_properties2(raw, &mut chain) };
        Ok(Some(Self {
            raw,
            queue_family: family as u32,
            identity: identity(&properties, &driver, &floats),
            version,
            own_version: [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
                .map(|part| part(properties.api_version)),
            limits: properties.limits,
            extensions,
        }))
    }

    /// The features that the device has, of those that a case can use.
    pub fn features(&self, instance: &Instance) -> Features {
        let mut extensions = vec![
            ext::extended_dynamic_state2::NAME,
            ext::extended_dynamic_state3::NAME,
            ext::color_write_enable::NAME,
            ext::_4444_formats::NAME,
            khr::shader_float_controls::NAME,
            khr::portability_subset::NAME,
        ];
        let layer_knows = instance.layer_version.is_none_or(|layer| layer >= FIRST_WITH_MAINTENANCE_5);
        if self.version >= vk::API_VERSION_1_3 && layer_knows {
            extensions.push(khr::maintenance5::NAME);
        }
        extensions.retain(|name| lists(&self.extensions, name));
        let mut found = Features { extensions, ..Features::default() };
        let mut chain = found.chain();
        // SAFETY: the chain holds only structures of extensions that the device lists.
        unsafe { instance.raw.get_physical_device_features2(self.raw, &mut chain) };
        found.core = chain.features;
        found.narrowed()
    }

    pub fn capabilities(&self, instance: &Instance, features: &Features) -> Capabilities {
        let formats = Format::ALL.iter().chain(&Format::DEPTH).filter(|&&format| match format {
            Format::A8Unorm => features.maintenance_5.maintenance5 != 0,
            Format::B4G4R4A4Unorm => {
                self.version >= vk::API_VERSION_1_3 || features.formats_4444.format_a4r4g4b4 != 0
            }
            _ => format.is_drawn(),
        });
        let formats = formats.filter_map(|&format| Some((format, self.format_support(instance, format)?)));
        let limits = &self.limits;
        // The colour buffer counts as one of the fragment shader's output resources.
        let outputs =
            limits.max_fragment_output_attachments.min(limits.max_fragment_combined_output_resources - 1);
        Capabilities {
            formats: formats.collect(),
            features: features.abilities().collect(),
            emulations: emulations_at(self.own_version).collect(),
            dynamic: features.dynamic(),
            max_targets: limits.max_color_attachments.min(outputs).min(TARGET_SLOTS as u32),
            max_dual_source_targets: limits.max_fragment_dual_src_attachments,
        }
    }

    fn format_support(&self, instance: &Instance, format: Format) -> Option<FormatSupport> {
        use vk::FormatFeatureFlags as Can;
        let native = conv::format(format)?;
        // SAFETY: the device knows the format, through its version or an extension.
        let can = unsafe { instance.raw.get_physical_device_format_properties(self.raw, native) };
        let can = can.optimal_tiling_features;
        let (attachment, framebuffer_counts) = match format.is_depth() {
            true => (Can::DEPTH_STENCIL_ATTACHMENT, self.limits.framebuffer_depth_sample_counts),
            false => (Can::COLOR_ATTACHMENT, self.limits.framebuffer_color_sample_counts),
        };
        let sample_counts = |needed, multisampled| {
            let (usage, flags) = conv::image_usage(format, multisampled);
            let (kind, tiling) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
            // SAFETY: as above, and the usage and flags are those of core Vulkan.
            let image = unsafe {
                instance
                    .raw
                    .get_physical_device_image_format_properties(self.raw, native, kind, tiling, usage, flags)
            };
            image.ok().filter(|_| can.contains(attachment | needed)).map(|image| image.sample_counts)
        };
        sample_counts(Can::TRANSFER_SRC | Can::TRANSFER_DST, false)?;

        let counts = sample_counts(Can::SAMPLED_IMAGE, true).unwrap_or_default() & framebuffer_counts;
        let blend = can.contains(Can::COLOR_ATTACHMENT_BLEND) && format.is_blendable();
        Some(FormatSupport { blend, sample_counts: counts.as_raw() | 1 })
    }

    pub fn create_device(&self, instance: &Instance, mut features: Features) -> Result<ash::Device, Failure> {
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.queue_family)
            .queue_priorities(&[1.0])];
        let extensions: Vec<_> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut chain);
        // SAFETY: the device reported this queue family, and each extension and feature.
        unsafe { instance.raw.create_device(self.raw, &info, None) }.or_fail("create a Vulkan device")
    }
}

impl Features {
    /// Links the structures of the enabled extensions. It is called once on any one value.
    fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let structures: [(_, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); _] = [
            (ext::extended_dynamic_state2::NAME, &mut self.dynamic_2),
            (ext::extended_dynamic_state3::NAME, &mut self.dynamic_3),
            (ext::color_write_enable::NAME, &mut self.write_enable),
            (ext::_4444_formats::NAME, &mut self.formats_4444),
            (khr::maintenance5::NAME, &mut self.maintenance_5),
            (khr::portability_subset::NAME, &mut self.portability),
        ];
        let enabled = structures.into_iter().filter(|(name, _)| self.extensions.contains(name));
        let head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        enabled.fold(head, |chain, (_, structure)| chain.push_next(structure))
    }

    /// Unlinked structures with just what is used: other features can change a driver's paths.
    fn narrowed(self) -> Self {
        macro_rules! keep {
            ($($structure:ident: [$($feature:ident),*],)*) => {{
                let mut kept = Self { extensions: self.extensions, ..Self::default() };
                $($(kept.$structure.$feature = self.$structure.$feature;)*)*
                kept
            }};
        }
        keep! {
            core: [dual_src_blend, logic_op, independent_blend, sample_rate_shading, alpha_to_one],
            write_enable: [color_write_enable],
            dynamic_2: [extended_dynamic_state2_logic_op],
            dynamic_3: [
                extended_dynamic_state3_color_blend_enable,
                extended_dynamic_state3_color_blend_equation,
                extended_dynamic_state3_color_write_mask,
                extended_dynamic_state3_logic_op_enable,
                extended_dynamic_state3_sample_mask,
                extended_dynamic_state3_alpha_to_coverage_enable,
                extended_dynamic_state3_alpha_to_one_enable,
                extended_dynamic_state3_rasterization_samples
            ],
            formats_4444: [format_a4r4g4b4],
            maintenance_5: [maintenance5],
            portability: [constant_alpha_color_blend_factors],
        }
    }

    fn abilities(&self) -> impl Iterator<Item = Feature> {
        let is_whole = !self.extensions.contains(&khr::portability_subset::NAME);
        // Alpha-to-one is dynamic whenever alpha-to-coverage is.
        let three = &self.dynamic_3;
        let keeps_up = three.extended_dynamic_state3_alpha_to_one_enable
            >= three.extended_dynamic_state3_alpha_to_coverage_enable;
        present([
            (Feature::AlphaToOne, self.core.alpha_to_one & u32::from(keeps_up)),
            (Feature::ColourWriteEnable, self.write_enable.color_write_enable),
            (Feature::DualSource, self.core.dual_src_blend),
            (Feature::LogicOp, self.core.logic_op),
            (Feature::IndependentBlend, self.core.independent_blend),
            (Feature::PerSampleShading, self.core.sample_rate_shading),
            (Feature::AlphaFactor, self.portability.constant_alpha_color_blend_factors | u32::from(is_whole)),
        ])
    }

    fn dynamic(&self) -> DynamicState {
        let three = &self.dynamic_3;
        present([
            (DynamicState::BLEND_FACTOR, vk::TRUE),
            (DynamicState::LOGIC_OP, self.dynamic_2.extended_dynamic_state2_logic_op),
            (DynamicState::BLEND_ENABLE, three.extended_dynamic_state3_color_blend_enable),
            (DynamicState::EQUATION, three.extended_dynamic_state3_color_blend_equation),
            (DynamicState::WRITE_MASK, three.extended_dynamic_state3_color_write_mask),
            (DynamicState::LOGIC_OP_ENABLE, three.extended_dynamic_state3_logic_op_enable),
            (DynamicState::SAMPLE_MASK, three.extended_dynamic_state3_sample_mask),
            (DynamicState::ALPHA_TO_COVERAGE, three.extended_dynamic_state3_alpha_to_coverage_enable),
            (DynamicState::SAMPLES, three.extended_dynamic_state3_rasterization_samples),
        ])
        .collect()
    }
}

fn present<T, const N: usize>(offers: [(T, vk::Bool32); N]) -> impl Iterator<Item = T> {
    offers.into_iter().filter_map(|(item, offered)| (offered != vk::FALSE).then_some(item))
}

fn identity(
    device: &vk::PhysicalDeviceProperties,
    driver: &vk::PhysicalDeviceDriverProperties,
    floats: &vk::PhysicalDeviceFloatControlsProperties,
) -> DeviceIdentity {
    let text = |name: Result<&CStr, _>| name.unwrap_or_default().to_string_lossy().into_owned();
    let version = device.driver_version;
    DeviceIdentity {
        backend: registry::VULKAN.name.into(),
        layers: Vec::new(),
        path: None,
        api: "vulkan".into(),
        name: text(device.device_name_as_c_str()),
        vendor_id: device.vendor_id,
        device_id: device.device_id,
        driver_name: text(driver.driver_name_as_c_str()),
        driver_version: match driver.driver_id {
            vk::DriverId::INTEL_PROPRIETARY_WINDOWS => format!("{}.{}", version >> 14, version & 0x3fff),
            id if device.vendor_id == NVIDIA && id != vk::DriverId::MESA_NVK => {
                format!("{}.{}.{:02}", version >> 22, version >> 14 & 0xff, version >> 6 & 0xff)
            }
            _ => dotted(version),
        },
        driver_info: text(driver.driver_info_as_c_str()),
        backend_version: format!("Vulkan {}", dotted(device.api_version)),
        software: device.device_type == vk::PhysicalDeviceType::CPU,
        compiles_each_state: device.device_type == vk::PhysicalDeviceType::CPU,
        rules: match floats.shader_signed_zero_inf_nan_preserve_float32 {
            vk::FALSE => RuleSet::VulkanFiniteMath,
            _ => RuleSet::Vulkan,
        },
    }
}

fn dotted(version: u32) -> String {
    format!("{}.{}.{}", version >> 22, vk::api_version_minor(version), vk::api_version_patch(version))
}
