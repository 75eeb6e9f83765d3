//! How a run's cases are weighted to what a device does quickly.

use crate::case::choice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How many cases share a layout of targets in the software mix.
pub(super) const CASES_TO_A_LAYOUT: u64 = 4;
/// The most that do in the GPU mix. More would give more states a second, but fewer shaders and layouts.
const LARGEST_FAMILY: u64 = 216;
/// The sizes of the families that a run begins with, each with the unit at which it ends. Most bugs need only the right
/// layout or shader, so those come as fast as they can for a GPU's first seconds.
const FIRST_FAMILIES: [(u64, u64); 2] = [(8, 32), (24, 128)];
/// How many followers share their formats.
const FOLLOWERS_TO_A_BATCH: u64 = 24;

choice! {
    /// How a run's cases are weighted.
    #[derive(Default)]
    #[non_exhaustive]
    Mix {
        /// Each case has shaders of its own, for a driver that compiles code or builds a pipeline for each state.
        #[default]
        Software = "software",
        /// Most cases use an earlier one's shaders with new states and formats, which cost a GPU little.
        Gpu = "gpu",
    }
}

impl Mix {
    pub(super) fn cases_to_a_unit(self) -> u64 {
        match self {
            Self::Software => CASES_TO_A_LAYOUT,
            Self::Gpu => LARGEST_FAMILY,
        }
    }

    /// The indices of a case's *family*, the cases that share its layout of targets. A unit holds whole families.
    pub(super) fn family_of(self, index: u64) -> Range<u64> {
        let unit = self.cases_to_a_unit();
        let early = FIRST_FAMILIES.iter().find(|&&(_, end)| self == Self::Gpu && index / unit < end);
        let size = early.map_or(unit, |&(size, _)| size);
        let first = index / size * size;
        first..first + size
    }

    /// Whether a case makes up its own shaders. Its family's *followers* draw with those.
    #[doc(hidden)]
    pub fn leads(self, index: u64) -> bool {
        self == Self::Software || self.family_of(index).start == index
    }

    /// The index of the first case in a case's batch. The cases of a batch share their formats.
    pub(super) fn batch_of(self, index: u64) -> u64 {
        let first = self.family_of(index).start;
        if self.leads(index) { first } else { index - (index - first - 1) % FOLLOWERS_TO_A_BATCH }
    }

    /// Of the cases that lead, one in this many is large. A GPU has fewer of those, and its pixels are cheaper.
    pub(super) fn cases_to_a_large_one(self) -> u64 {
        match self {
            Self::Software => 256,
            Self::Gpu => 64,
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
