//! How a run's cases are weighted to what a device does quickly.

use crate::case::choice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many cases begin a unit. They share their targets, and make up their own shaders.
pub(super) const LEADING_CASES: u64 = 4;
/// How many of the cases that follow them share their formats.
const FOLLOWERS_TO_A_BATCH: u64 = 24;
/// More would give more states a second, but fewer shaders and layouts.
const FOLLOWING_BATCHES: u64 = 24;

choice! {
    /// How a run's cases are weighted. They come in units, which share a layout of targets.
    #[derive(Default)]
    #[non_exhaustive]
    Mix {
        /// Four cases to a unit, for a driver that compiles code or builds a pipeline for each state.
        #[default]
        Software = "software",
        /// Those four, and then many that use the same shaders with new states and formats, which cost a GPU little.
        Gpu = "gpu",
    }
}

impl Mix {
    pub(super) fn cases_to_a_unit(self) -> u64 {
        match self {
            Self::Software => LEADING_CASES,
            Self::Gpu => LEADING_CASES + FOLLOWING_BATCHES * FOLLOWERS_TO_A_BATCH,
        }
    }

    /// Of the cases that lead units, one in this many is large. A GPU's units are longer, and its pixels cheaper.
    pub(super) fn cases_to_a_large_one(self) -> u64 {
        match self {
            Self::Software => 256,
            Self::Gpu => 64,
        }
    }

    /// Which of its unit's batches a case is in, from its place there. The leading cases are batch 0.
    pub(super) fn batch_of(place: u64) -> u64 {
        place.checked_sub(LEADING_CASES).map_or(0, |follower| 1 + follower / FOLLOWERS_TO_A_BATCH)
    }

    /// Whether a batch of followers bakes all that its unit's leading cases do.
    pub(super) fn bakes_as_led(batch: u64) -> bool {
        batch.is_multiple_of(6)
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
