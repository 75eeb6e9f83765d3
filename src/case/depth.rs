//! The depth target, and what a draw does with it.

use super::{Start, Target, choice};
use crate::{desc::TARGET_SLOTS, format::Format};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// The slot by which spots and images name the depth target.
pub const DEPTH_SLOT: usize = TARGET_SLOTS;
/// The number of slots with the depth target's.
pub const ALL_SLOTS: usize = DEPTH_SLOT + 1;

choice! {
    /// How a draw's depth must compare with the target's.
    #[derive(Default)]
    #[non_exhaustive]
    DepthTest {
        /// The test is disabled, and so is writing.
        #[default]
        Off = "off",
        /// It must be lower.
        Less = "less",
        /// It must not be higher.
        LessEqual = "less_equal",
        /// It must be higher.
        Greater = "greater",
        /// The test is enabled, and passes.
        Always = "always",
    }
}

impl DepthTest {
    /// Whether a depth passes that compares in this way with the target's.
    #[inline]
    pub fn passes(self, ordering: Ordering) -> bool {
        match self {
            Self::Off | Self::Always => true,
            Self::Less => ordering.is_lt(),
            Self::LessEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

/// What a draw does with the depth target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepthState {
    /// The test.
    pub test: DepthTest,
    /// Whether samples that pass are written, unless the test is off.
    pub write: bool,
    /// The bits of the draw's depth, a float from 0 to 1.
    pub bits: u32,
    /// Whether the shader exports that depth, from a quad that lies at 0. If not, the quad lies there.
    pub export: bool,
}

impl DepthState {
    /// The state of a draw that has no depth target.
    pub const OFF: Self = Self { test: DepthTest::Off, write: false, bits: 0.5f32.to_bits(), export: false };
    /// Direct3D's default.
    pub const LESS: Self = Self { test: DepthTest::Less, write: true, ..Self::OFF };

    /// The draw's depth.
    #[inline]
    pub fn value(self) -> f32 {
        f32::from_bits(self.bits)
    }

    /// Just the test and the write flag, which are all of it that a pipeline holds.
    #[inline]
    pub(crate) fn of_pipeline(self) -> Self {
        Self { test: self.test, write: self.write, ..Self::OFF }
    }

    /// Whether samples that pass are written.
    #[inline]
    pub fn writes(self) -> bool {
        self.write && self.test != DepthTest::Off
    }
}

impl Target {
    /// A depth target that is cleared as near to `depth` as its format holds.
    pub fn of_depth(format: Format, depth: f64) -> Self {
        Self { format, start: Start::Clear, dest: vec![format.nearest([depth; 4])] }
    }
}
