//! A program as Vulkan's pipelines and commands.

mod commands;
mod pipeline;

pub use commands::{Command, Slots, commands};
pub use pipeline::{PassLayout, PipelineKey, RareState};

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

/// The first version of Vulkan, as major, minor and patch, that leaves a target with no output alone.
pub const FIRST_TO_SPARE_TARGETS: [u32; 3] = [1, 4, 348];

/// The emulations for a device of this version.
pub fn emulations_at(version: [u32; 3]) -> impl Iterator<Item = Emulation> {
    let masks = version < FIRST_TO_SPARE_TARGETS;
    EMULATIONS.into_iter().filter(move |&emulation| masks || emulation != Emulation::UndeclaredOutputMasked)
}
