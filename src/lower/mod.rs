//! Turns a case into the state of an API like Vulkan, or says why a device cannot draw it.

mod capabilities;

pub use capabilities::{Capabilities, Feature, FormatSupport};

/// Why a device cannot draw a case. Runs count cases by this text, so it names no draw or slot.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{0}")]
pub struct Unsupported(pub String);
