//! The backends that blendfuzz has, and all that the rest of the crate needs to know of them.
//!
//! A backend that this build leaves out is still listed, so that its findings can be read and exported, and
//! so that asking for it names the missing feature.

use super::{Backend, DeviceIdentity, Loader, OpenError, OpenOptions, cpu, vulkan_loader};
use crate::case::choice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Every backend, in the order in which their devices are listed and tested.
pub static ALL: &[&Registration] = &[&VULKAN, &WGPU, &CPU];

/// The backend that is used where only one can be, and none is named.
pub static PRIMARY: &Registration = &VULKAN;

/// Vulkan, through ash.
pub static VULKAN: Registration = Registration {
    name: "vulkan",
    title: "Vulkan",
    role: Role::Default,
    apis: &[("vulkan", "Vulkan")],
    loader: Some(&vulkan_loader::LOADER),
    sets_state_either_way: true,
    programs: &[Language::C, Language::Vkrunner],
    code: cfg_select! {
        feature = "vulkan" => Some(Code { devices: super::vulkan::devices, open: super::vulkan::open }),
        _ => None,
    },
};

/// wgpu, on any of its adapters.
pub static WGPU: Registration = Registration {
    name: "wgpu",
    title: "wgpu",
    role: Role::Default,
    apis: &[("vulkan", "Vulkan"), ("gl", "GL"), ("dx12", "Direct3D 12"), ("metal", "Metal")],
    loader: Some(&vulkan_loader::LOADER),
    sets_state_either_way: false,
    programs: &[Language::Wgpu],
    code: cfg_select! {
        feature = "wgpu" => Some(Code { devices: super::wgpu::devices, open: super::wgpu::open }),
        _ => None,
    },
};

/// The CPU kernel.
pub static CPU: Registration = Registration {
    name: "cpu",
    title: "CPU",
    role: Role::Reference,
    apis: &[("cpu", "CPU")],
    loader: None,
    sets_state_either_way: false,
    programs: &[],
    code: Some(Code { devices: cpu::devices, open: cpu::open }),
};

choice! {
    /// What an export is written in.
    Language {
        /// A C program on raw Vulkan
        C = "c",
        /// A Rust program on wgpu
        Wgpu = "wgpu",
        /// A bug report
        Markdown = "markdown",
        /// The Direct3D descriptors, and the calls that set them
        Cpp = "cpp",
        /// A .shader_test script, where that format can express the case
        Vkrunner = "vkrunner",
    }
}

/// What a backend says of itself. What differs between its devices is in their [`DeviceIdentity`].
#[derive(Debug)]
pub struct Registration {
    /// Its name in selectors and files, which is also its cargo feature's.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    /// When its devices are tested.
    pub role: Role,
    /// What its devices' [`DeviceIdentity::api`] can be, each with its name in a sentence.
    pub apis: &'static [(&'static str, &'static str)],
    /// How a process is told which driver to load, if it can be.
    pub loader: Option<&'static Loader>,
    /// Whether the same state can be either baked into a pipeline or set dynamically.
    pub sets_state_either_way: bool,
    /// The exports that draw as it does. The first is the usual one.
    pub programs: &'static [Language],
    /// `None` if this build leaves it out.
    code: Option<Code>,
}

/// When a backend's devices are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// When a selector names them, or there is no selector. They are also evidence for blame.
    Default,
    /// Only when a selector names them. They are blendfuzz's own code, with no driver to blame.
    Reference,
}

type Opened = Result<Box<dyn Backend>, OpenError>;

#[derive(Debug)]
struct Code {
    devices: fn() -> Result<Vec<DeviceIdentity>, OpenError>,
    open: fn(usize, OpenOptions) -> Opened,
}

impl Registration {
    /// Whether this build has the backend.
    pub fn is_built(&self) -> bool {
        self.code.is_some()
    }

    fn code(&self) -> Result<&Code, OpenError> {
        let name = self.name;
        let not_built = || format!("this build has no {name} backend; enable the cargo feature `{name}`");
        self.code.as_ref().ok_or_else(|| OpenError(not_built()))
    }

    /// Lists the backend's devices. This loads their drivers into the process.
    pub fn devices(&self) -> Result<Vec<DeviceIdentity>, OpenError> {
        (self.code()?.devices)()
    }

    /// Opens the device at `index` in [`Self::devices`].
    pub fn open(&self, index: usize, options: OpenOptions) -> Opened {
        (self.code()?.open)(index, options)
    }
}

/// The backend with this name. A library user's own has no registration.
pub fn find(name: &str) -> Result<&'static Registration, OpenError> {
    ALL.iter().copied().find(|backend| backend.name == name).ok_or_else(|| {
        let names = Vec::from_iter(ALL.iter().map(|backend| backend.name));
        let (last, others) = names.split_last().expect("there are backends");
        OpenError(format!("expected {} or {last}, found {name:?}", others.join(", ")))
    })
}

/// Where a backend sorts: as in [`ALL`], and then any others.
pub fn rank(name: &str) -> usize {
    ALL.iter().take_while(|backend| backend.name != name).count()
}

/// The name in a sentence of an API that some backend reaches drivers by.
pub fn api_title(api: &str) -> Option<&'static str> {
    ALL.iter().flat_map(|backend| backend.apis).find(|(name, _)| *name == api).map(|&(_, title)| title)
}

/// The backends that are tested when none is named.
pub fn defaults() -> impl Iterator<Item = &'static Registration> {
    ALL.iter().copied().filter(|backend| backend.role == Role::Default)
}

/// What to say when those have no device.
pub fn no_default_device() -> String {
    let titles = Vec::from_iter(defaults().map(|backend| backend.title)).join(" or ");
    format!("no {titles} device was found; install a driver, such as Debian's mesa-vulkan-drivers")
}
