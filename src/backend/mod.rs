//! Backends draw exactly what they are given and return the pixels.
//!
//! To test a device of your own, implement [`Backend`], name it with [`DeviceIdentity::new`], and give it to
//! `campaign::run_in_process`, as `examples/own_backend.rs` does. [`Selector::open`] opens one of the devices
//! that `blendfuzz devices` lists.

#[cfg(any(feature = "vulkan", feature = "wgpu"))]
mod advisory;
pub mod cpu;
#[cfg(feature = "direct3d")]
mod direct3d;
mod direct3d_loader;
mod driver_path;
mod identity;
mod loader;
mod open;
#[cfg(feature = "planted")]
pub mod planted;
#[doc(hidden)]
pub mod registry;
mod selector;
#[cfg(feature = "vulkan")]
#[doc(hidden)]
pub mod vulkan;
mod vulkan_loader;
#[cfg(feature = "wgpu")]
#[doc(hidden)]
pub mod wgpu;

#[doc(inline)]
pub use crate::lower::{Capabilities, Emulation, Feature, FormatSupport, Unsupported};
pub use driver_path::DriverPath;
pub use identity::{DeviceIdentity, StackLayer};
pub use loader::Environment;
pub use selector::Selector;

#[doc(hidden)]
pub use self::loader::{Drivers, Loader};
pub(crate) use driver_path::same_path;
#[cfg(feature = "harness")]
pub(crate) use vulkan_loader::manifests as vulkan_manifests;

use crate::{
    case::{Case, Image},
    creation::Answer,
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

    /// Asks a Direct3D runtime to create the state of a case's one draw, which may be illegal. Nothing is drawn.
    #[doc(hidden)]
    fn create_state(&self, _: &Case) -> Result<Answer, DrawError> {
        Err(Unsupported("the device has no Direct3D runtime to create the state".into()).into())
    }

    /// What the Khronos validation layer has said since the last call, or `None` if it is not
    /// running.
    fn take_validation_messages(&self) -> Option<Vec<String>> {
        None
    }
}

/// How to open a device.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct OpenOptions {
    /// Run under the Khronos validation layer, if it is installed.
    pub validation: bool,
    /// Let a real GPU blend with a second source that the shader lacks, which may hang it.
    pub hazards: bool,
}

impl OpenOptions {
    /// The features that a device has only if it cannot come to harm, or the user has accepted that it may.
    #[cfg(any(feature = "vulkan", feature = "direct3d"))]
    fn hazardous_features(self, device: &DeviceIdentity) -> Option<Feature> {
        (device.software || self.hazards).then_some(Feature::MissingSecondSource)
    }

    /// These options, with the validation layer on or off.
    pub fn with_validation(mut self, validation: bool) -> Self {
        self.validation = validation;
        self
    }
}

/// Why a case gave no pixels.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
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
