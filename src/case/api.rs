//! Which Direct3D a case is written for, and whose rules judge it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Defines a choice that has one spelling in files, messages and on the command line.
macro_rules! choice {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $member:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
        $(#[$meta])*
        pub enum $type {
            $($(#[$doc])* #[serde(rename = $name)] #[cfg_attr(feature = "cli", value(name = $name))] $member,)*
        }

        impl $type {
            /// Every member.
            pub const ALL: &'static [Self] = &[$(Self::$member),*];

            /// The member's spelling.
            pub fn name(self) -> &'static str {
                match self { $(Self::$member => $name,)* }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use choice;

choice! {
    /// A version of Direct3D.
    #[derive(Default)]
    #[non_exhaustive]
    Api {
        /// `D3D11_BLEND_DESC`, which has no logic op.
        D3d11_0 = "d3d11.0",
        /// `D3D11_BLEND_DESC1`.
        D3d11_1 = "d3d11.1",
        /// `D3D12_BLEND_DESC`.
        #[default]
        D3d12 = "d3d12",
    }
}

impl Api {
    /// The version to assume when only a feature level is given. Direct3D 12 starts at 11_0.
    pub fn default_at(level: Option<FeatureLevel>) -> Self {
        if level.is_some_and(|level| level < FeatureLevel::Level11_0) { Self::D3d11_0 } else { Self::D3d12 }
    }
}

choice! {
    /// A Direct3D feature level.
    #[allow(missing_docs)]
    FeatureLevel {
        Level9_1 = "9_1",
        Level9_2 = "9_2",
        Level9_3 = "9_3",
        Level10_0 = "10_0",
        Level10_1 = "10_1",
        Level11_0 = "11_0",
        Level11_1 = "11_1",
        Level12_0 = "12_0",
        Level12_1 = "12_1",
        Level12_2 = "12_2",
    }
}

choice! {
    /// Whose rules decide what a draw may produce.
    #[derive(Default)]
    #[non_exhaustive]
    RuleSet {
        /// The Direct3D 11.3 functional specification.
        #[default]
        Direct3d = "d3d",
        /// The Vulkan specification.
        Vulkan = "vulkan",
        /// The WebGPU specification.
        WebGpu = "webgpu",
        /// The Vulkan specification, for a device whose shaders need not preserve Inf, NaN and −0.
        VulkanFiniteMath = "vulkan-finite-math",
    }
}
