//! What a device can do.

use super::Emulation;
use crate::{case::DynamicState, format::Format};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// An optional ability of a device.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// Factors that read the second source.
    DualSource,
    /// Logic ops.
    LogicOp,
    /// Different state for different targets.
    IndependentBlend,
    /// `ALPHA_FACTOR` and its inverse as factors of their own.
    AlphaFactor,
    /// Running the shader once for each sample.
    PerSampleShading,
    /// Vulkan's alpha-to-one.
    AlphaToOne,
    /// Vulkan's colour write enables.
    ColourWriteEnable,
    /// Blending with a second source that the shader lacks. That can hang a GPU, so only software has it unasked.
    MissingSecondSource,
}

/// What a device can do with one format, natively.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FormatSupport {
    /// Whether it blends to the format.
    pub blend: bool,
    /// The sample counts that it can draw and read back, ORed together.
    pub sample_counts: u32,
}

/// What a device can do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// The formats that it renders to without emulation, those of depth among them.
    pub formats: BTreeMap<Format, FormatSupport>,
    /// Its optional abilities.
    pub features: BTreeSet<Feature>,
    /// The emulations that its backend allows. Without one, the case reaches the driver as it is or, where
    /// it cannot, is unsupported.
    pub emulations: BTreeSet<Emulation>,
    /// The state that it can set dynamically.
    pub dynamic: DynamicState,
    /// The number of target slots.
    pub max_targets: u32,
    /// How many of them may have a target or an output under dual-source blending.
    pub max_dual_source_targets: u32,
}

impl Capabilities {
    pub(super) fn allows(&self, emulation: Emulation) -> bool {
        self.emulations.contains(&emulation)
    }

    /// The sample counts that any format can be drawn with, lowest first.
    pub fn sample_counts(&self) -> impl Iterator<Item = u32> + use<> {
        let counts = self.formats.values().fold(0, |counts, support| counts | support.sample_counts);
        (0..u32::BITS).map(|power| 1 << power).filter(move |count| counts & count != 0)
    }
}
