//! The backends that blendfuzz has, and all that the rest of the crate needs to know of them.
//!
//! A backend that this build leaves out is still listed, so that its findings can be read and exported, and
//! so that asking for it names the missing feature.

use super::{Backend, DeviceIdentity, Loader, OpenError, OpenOptions, cpu, direct3d_loader, vulkan_loader};
use crate::case::{Api, choice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Every backend, in the order in which their devices are listed and tested.
pub static ALL: &[&Registration] = &[&VULKAN, &WGPU, &D3D11, &D3D12, &CPU];

/// The backend that is used where only one can be, and none is named.
pub static PRIMARY: &Registration = &VULKAN;

/// Vulkan, through ash.
pub static VULKAN: Registration = Registration {
    name: "vulkan",
    feature: "vulkan",
    title: "Vulkan",
    role: Role::Default,
    apis: &[("vulkan", "Vulkan")],
    loader: Some(&vulkan_loader::LOADER),
    sets_state_either_way: true,
    runtime: None,
    programs: &[Language::C, Language::Vkrunner],
    code: cfg_select! {
        feature = "vulkan" => Some(Code { devices: super::vulkan::devices, open: super::vulkan::open }),
        _ => None,
    },
};

/// wgpu, on any of its adapters.
pub static WGPU: Registration = Registration {
    name: "wgpu",
    feature: "wgpu",
    title: "wgpu",
    role: Role::Default,
    apis: &[("vulkan", "Vulkan"), ("gl", "GL"), ("dx12", "Direct3D 12"), ("metal", "Metal")],
    loader: Some(&vulkan_loader::LOADER),
    sets_state_either_way: false,
    runtime: None,
    programs: &[Language::Wgpu],
    code: cfg_select! {
        feature = "wgpu" => Some(Code { devices: super::wgpu::devices, open: super::wgpu::open }),
        _ => None,
    },
};

/// Elsewhere than on Windows, a Direct3D library is a layer that few want tested with their driver.
const DIRECT3D_ROLE: Role = if cfg!(windows) { Role::Default } else { Role::OnRequest };
const DIRECT3D_APIS: &[(&str, &str)] = &[("vulkan", "Vulkan"), ("gl", "GL"), ("wddm", "Windows")];

/// Direct3D 11: the system's, wined3d or DXVK.
pub static D3D11: Registration = Registration {
    name: "d3d11",
    feature: "direct3d",
    title: "Direct3D 11",
    role: DIRECT3D_ROLE,
    apis: DIRECT3D_APIS,
    loader: Some(&direct3d_loader::LOADER),
    sets_state_either_way: false,
    runtime: Some(Api::D3d11_1),
    programs: &[Language::D3d11],
    code: cfg_select! {
        feature = "direct3d" => Some(Code {
            devices: super::direct3d::devices::<super::direct3d::d3d11::D3d11>,
            open: super::direct3d::open::<super::direct3d::d3d11::D3d11>,
        }),
        _ => None,
    },
};

/// Direct3D 12: the system's, vkd3d or vkd3d-proton.
pub static D3D12: Registration = Registration {
    name: "d3d12",
    feature: "direct3d",
    title: "Direct3D 12",
    role: DIRECT3D_ROLE,
    apis: DIRECT3D_APIS,
    loader: Some(&direct3d_loader::LOADER),
    sets_state_either_way: false,
    runtime: Some(Api::D3d12),
    programs: &[Language::D3d12],
    code: cfg_select! {
        feature = "direct3d" => Some(Code {
            devices: super::direct3d::devices::<super::direct3d::d3d12::D3d12>,
            open: super::direct3d::open::<super::direct3d::d3d12::D3d12>,
        }),
        _ => None,
    },
};

/// The CPU kernel.
pub static CPU: Registration = Registration {
    name: "cpu",
    feature: "",
    title: "CPU",
    role: Role::Reference,
    apis: &[("cpu", "CPU")],
    loader: None,
    sets_state_either_way: false,
    runtime: None,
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
        /// A C program on Direct3D 11
        D3d11 = "d3d11",
        /// A C program on Direct3D 12
        D3d12 = "d3d12",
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
    /// Its name in selectors and files.
    pub name: &'static str,
    /// The cargo feature that builds it, if it needs one.
    pub feature: &'static str,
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
    /// The Direct3D whose runtime it calls, and can ask to create states.
    pub runtime: Option<Api>,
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
    /// Only when a selector names them. Nothing of theirs is loaded otherwise.
    OnRequest,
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
        let Self { name, feature, .. } = self;
        let not_built = || format!("this build has no {name} backend; enable the cargo feature `{feature}`");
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
