//! How a run's cases are weighted to what a device does quickly.

use crate::case::choice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many of the cases that share their targets have shaders of their own.
pub(super) const CASES_WITH_OWN_SHADERS: u64 = 4;

choice! {
    /// How many consecutive cases of a run share their targets, and so are drawn in one batch.
    #[derive(Default)]
    #[non_exhaustive]
    Mix {
        /// Four, for a driver that compiles code or builds a pipeline for each state.
        #[default]
        Software = "software",
        /// Those four, and then sixty with new states for the same shaders, which cost a GPU little.
        Gpu = "gpu",
    }
}

impl Mix {
    pub(super) fn cases_to_a_layout(self) -> u64 {
        match self {
            Self::Software => CASES_WITH_OWN_SHADERS,
            Self::Gpu => 64,
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
