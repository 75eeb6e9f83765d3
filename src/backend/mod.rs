//! Backends draw exactly what they are given and return the pixels.

pub mod cpu;
mod identity;
#[cfg(feature = "planted")]
pub mod planted;
#[cfg(feature = "vulkan")]
pub mod vulkan;
#[cfg(feature = "wgpu")]
pub mod wgpu;

pub use identity::{BackendKind, DeviceIdentity};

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
