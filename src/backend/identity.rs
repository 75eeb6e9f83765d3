//! Which device a result came from.

use crate::case::{RuleSet, choice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// A way to draw.
    BackendKind {
        /// Vulkan, through ash.
        Vulkan = "vulkan",
        /// wgpu, on any of its adapters.
        Wgpu = "wgpu",
        /// The CPU kernel.
        Cpu = "cpu",
    }
}

impl BackendKind {
    /// The rules that judge the backend's devices.
    pub fn rules(self) -> RuleSet {
        match self {
            Self::Vulkan => RuleSet::Vulkan,
            Self::Wgpu => RuleSet::WebGpu,
            Self::Cpu => RuleSet::Direct3d,
        }
    }
}

/// A device, its driver and the backend that reaches it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceIdentity {
    /// The backend.
    pub backend: BackendKind,
    /// The API beneath the backend: `vulkan`, `gl`, `dx12`, `metal` or `cpu`.
    pub api: String,
    /// The device's name.
    pub name: String,
    /// Its PCI or Khronos vendor id.
    pub vendor_id: u32,
    /// Its device id.
    pub device_id: u32,
    /// The driver's name.
    pub driver_name: String,
    /// The driver's version, as its vendor writes it.
    pub driver_version: String,
    /// Vulkan's `driverInfo`, which tells apart builds that give the same version.
    pub driver_info: String,
    /// The version of the library or API that the backend is built on.
    pub backend_version: String,
    /// Whether the driver runs on the CPU.
    pub software: bool,
}

impl DeviceIdentity {
    /// Whether the driver compiles code for each new state, which makes states dear and pixels cheap.
    pub fn compiles_each_state(&self) -> bool {
        self.software && self.backend != BackendKind::Cpu
    }

    /// What tells this build of the driver from others.
    pub fn driver_build(&self) -> String {
        let parts = match self.driver_info.as_str() {
            info if info.contains(&self.driver_version) => vec![info],
            info => vec![&self.driver_version, info],
        };
        parts.join(" ").trim().replace(char::is_control, " ")
    }
}
