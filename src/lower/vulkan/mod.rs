//! A program as Vulkan's pipelines and commands.

mod commands;
mod pipeline;

pub use commands::{Command, Slots, commands};
pub use pipeline::{PassLayout, PipelineKey};

use super::Emulation;

/// The emulations that a Vulkan device may need. Only the portability subset lacks `ALPHA_FACTOR`.
pub const EMULATIONS: [Emulation; 6] = [
    Emulation::X8AsA8,
    Emulation::A8AsR8,
    Emulation::UndeclaredOutputMasked,
    Emulation::AlphaFactorAsBlendFactor,
    Emulation::UploadByDraw,
    Emulation::OversizedViewport,
];
