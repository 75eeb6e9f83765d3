//! The API that a plan's cases are written for.

use crate::case::{RuleSet, choice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// Which states a plan holds, so that a device is given all that its API has and little that it lacks.
    #[derive(Default)]
    #[non_exhaustive]
    Dialect {
        /// Direct3D 11.1's.
        D3d11 = "d3d11",
        /// Direct3D 12's, without `ALPHA_FACTOR`.
        BasicD3d12 = "basic_d3d12",
        /// Direct3D 12's.
        #[default]
        D3d12 = "d3d12",
        /// Those, and colour factors in the alpha equation.
        WebGpu = "webgpu",
        /// Those, logic ops on any format, alpha-to-one and colour write enables.
        Vulkan = "vulkan",
    }
}

impl Dialect {
    /// The fullest that a rule set allows.
    pub fn for_rules(rules: RuleSet) -> Self {
        match rules {
            RuleSet::Direct3d => Self::D3d12,
            RuleSet::Vulkan | RuleSet::VulkanFiniteMath => Self::Vulkan,
            RuleSet::WebGpu => Self::WebGpu,
        }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn has_alpha_factor(self) -> bool {
        self >= Self::D3d12
    }

    pub(super) fn has_colour_in_alpha(self) -> bool {
        self >= Self::WebGpu
    }

    pub(super) fn rules(self) -> RuleSet {
        match self {
            Self::Vulkan => RuleSet::Vulkan,
            Self::WebGpu => RuleSet::WebGpu,
            _ => RuleSet::Direct3d,
        }
    }
}
