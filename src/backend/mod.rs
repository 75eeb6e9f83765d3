//! Backends draw exactly what they are given and return the pixels.

pub mod cpu;
mod identity;
#[cfg(feature = "planted")]
pub mod planted;
mod selector;
#[cfg(feature = "vulkan")]
pub mod vulkan;
#[cfg(feature = "wgpu")]
pub mod wgpu;

pub use identity::{BackendKind, DeviceIdentity};
pub use selector::Selector;

use crate::{
    case::Image,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};

/// An open device. Several threads may draw on it at once.
pub trait Backend: Send + Sync {
    /// Which device this is.
    fn identity(&self) -> &DeviceIdentity;

    /// What it can do.
    fn capabilities(&self) -> &Capabilities;

    /// Whether it can draw a case, found without drawing.
    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported>;

    /// Draws a case and reads every sample back.
    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError>;

    /// What the Khronos validation layer has said since the last call, or `None` if it is not
    /// running.
    fn take_validation_messages(&self) -> Option<Vec<String>> {
        None
    }
}

/// How to open a device.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    /// Run under the Khronos validation layer, if it is installed.
    pub validation: bool,
}

/// Why a case gave no pixels.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum DrawError {
    /// The device cannot draw it.
    #[error("unsupported: {0}")]
    Unsupported(#[from] Unsupported),
    /// The driver refused valid work or lost the device, which must not be used again.
    #[error("{0}")]
    Failed(String),
}

/// Why devices could not be listed or opened.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct OpenError(pub String);

impl BackendKind {
    fn not_built(self) -> OpenError {
        OpenError(format!("this build has no {self} backend; enable the cargo feature `{self}`"))
    }

    /// Lists the backend's devices. This loads their drivers into the process.
    pub fn devices(self) -> Result<Vec<DeviceIdentity>, OpenError> {
        match self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan => vulkan::devices(),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => wgpu::devices(),
            _ if self == Self::Cpu => Ok(vec![self.open(0, OpenOptions::default())?.identity().clone()]),
            _ => Err(self.not_built()),
        }
    }

    /// Opens the device at `index` in [`Self::devices`].
    #[cfg_attr(not(any(feature = "vulkan", feature = "wgpu")), expect(unused_variables))]
    pub fn open(self, index: usize, options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
        match self {
            #[cfg(feature = "vulkan")]
            Self::Vulkan => vulkan::open(index, options),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => wgpu::open(index, options),
            #[cfg(feature = "planted")]
            Self::Cpu => planted::from_environment(),
            #[cfg(not(feature = "planted"))]
            Self::Cpu => Ok(Box::new(cpu::Cpu::new())),
            #[cfg(not(all(feature = "vulkan", feature = "wgpu")))]
            _ => Err(self.not_built()),
        }
    }
}

impl Selector {
    /// Opens the first device that the selector matches, in this process.
    pub fn open(&self, options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
        let index = self.backend().devices()?.iter().position(|device| self.matches(device));
        self.backend().open(index.ok_or_else(|| OpenError(format!("no device matches {self}")))?, options)
    }
}
