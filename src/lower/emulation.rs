//! What may be drawn in place of what a case says.

use crate::case::choice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// A way of drawing something that Direct3D has and a device or its API lacks.
    #[non_exhaustive]
    Emulation {
        /// B8G8R8X8 is drawn as B8G8R8A8.
        X8AsA8 = "x8_as_a8",
        /// A8 is drawn as R8.
        A8AsR8 = "a8_as_r8",
        /// A target whose output the shader does not declare gets write mask 0.
        UndeclaredOutputMasked = "undeclared_output_masked",
        /// `ALPHA_FACTOR` is drawn as `BLEND_FACTOR`.
        AlphaFactorAsBlendFactor = "alpha_factor_as_blend_factor",
        /// `MIN` and `MAX` get factors of one.
        MinMaxFactorsOfOne = "min_max_factors_of_one",
        /// An upload to a multisampled target is an unblended draw.
        UploadByDraw = "upload_by_draw",
        /// At 16 samples or more, the viewport is larger than the targets and a scissor confines the draw.
        OversizedViewport = "oversized_viewport",
    }
}

impl Emulation {
    /// A sentence that tells a finding's reader what the device drew.
    pub fn describe(self) -> &'static str {
        match self {
            Self::X8AsA8 => "B8G8R8X8 targets are drawn as B8G8R8A8, with alpha held at 1 and masked off.",
            Self::A8AsR8 => "A8 targets are drawn as R8, with alpha and the alpha equation moved to red.",
            Self::UndeclaredOutputMasked => {
                "A target that the shader has no output for gets a write mask of 0."
            }
            Self::AlphaFactorAsBlendFactor => {
                "ALPHA_FACTOR is drawn as BLEND_FACTOR. Where it weighs colour, the blend constant's alpha is \
                 copied to its colour."
            }
            Self::MinMaxFactorsOfOne => {
                "The factors of MIN and MAX, which should be ignored, are set to ONE."
            }
            Self::UploadByDraw => "Multisampled targets get their starting contents from an unblended draw.",
            Self::OversizedViewport => {
                "Each draw reaches a pixel past the targets, and a scissor confines it."
            }
        }
    }
}
