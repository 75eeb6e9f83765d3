//! What each API promises, as data.
//!
//! Everything on which the APIs differ is an entry of [`Rules`], so a new API must state them all.
//! `docs/rules.md` gives each entry's source.

use crate::case::RuleSet;

/// One API's answer on each point where APIs differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The API's name in a sentence.
    pub api: &'static str,
    /// How a value becomes a code.
    pub conversion: Conversion,
    /// Whether a finite output too large for a float target may be stored as an infinity.
    pub overflows_to_infinity: bool,
    /// Whether float32 arithmetic must flush denormals. If not, it may.
    pub must_flush_denormals: bool,
    /// Whether Inf and NaN have defined results in blending, clears, conversion to a code and
    /// alpha-to-coverage.
    pub computes_with_inf_and_nan: bool,
    /// Whether arithmetic gives zero the sign that IEEE 754 does.
    pub keeps_sign_of_zero: bool,
    /// Where an unblended output that a float target can hold is read back unchanged, even if it is
    /// Inf, NaN, −0 or a denormal.
    pub intact_outputs: IntactOutputs,
    /// Whether uploads and readbacks keep every bit. If not, they keep only finite, normal values.
    pub exact_copies: bool,
    /// Whether SNORM factors may be clamped to −1 to 1.
    pub may_clamp_snorm_factors: bool,
    /// Whether an integer output too large for its target saturates. If not, it may give anything.
    pub saturates_integers: bool,
    /// Whether a shader that exports coverage turns alpha-to-coverage off. If not, both apply.
    pub coverage_export_overrides_alpha: bool,
    /// Whether alpha-to-coverage is skipped for an integer output 0. If not, no result is given.
    pub skips_integer_alpha_to_coverage: bool,
    /// Whether `MIN` and `MAX` have a result under dual-source blending.
    pub defines_dual_source_min_max: bool,
    /// Whether the API has logic ops.
    pub has_logic_ops: bool,
    /// Whether a case's feature level, if 9_3 or below, makes sRGB targets blend encoded values.
    pub blends_encoded_srgb_at_level_9: bool,
    /// What a bug report cites.
    pub citations: Citations,
}

/// How a value becomes a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversion {
    /// Any code within 0.6 of it.
    Nearby,
    /// The code on either side, unless the value is a code.
    EitherNeighbour,
}

/// Where [`Rules::intact_outputs`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntactOutputs {
    /// On every target.
    Always,
    /// Not on multisampled targets, which only a shader's fetch can read back.
    WithOneSample,
    /// Nowhere.
    Never,
}

impl IntactOutputs {
    /// Whether it holds on targets with this many samples.
    pub fn holds_with(self, samples: u32) -> bool {
        self == Self::Always || (self == Self::WithOneSample && samples == 1)
    }
}

/// A specification, and its sections on each stage.
#[derive(Debug)]
#[non_exhaustive]
pub struct Citations {
    /// The specification's title.
    pub specification: &'static str,
    /// On pixels that no draw writes.
    pub unwritten: &'static str,
    /// On sample masks and alpha-to-coverage.
    pub coverage: &'static str,
    /// On write masks.
    pub write_mask: &'static str,
    /// On logic ops.
    pub logic_op: &'static str,
    /// On blending and its precision.
    pub blending: &'static str,
    /// On converting an output to the target's format.
    pub conversion: &'static str,
}

const DIRECT3D: Rules = Rules {
    api: "Direct3D",
    conversion: Conversion::Nearby,
    overflows_to_infinity: false,
    must_flush_denormals: true,
    computes_with_inf_and_nan: true,
    keeps_sign_of_zero: true,
    intact_outputs: IntactOutputs::Always,
    exact_copies: true,
    may_clamp_snorm_factors: false,
    saturates_integers: true,
    coverage_export_overrides_alpha: true,
    skips_integer_alpha_to_coverage: false,
    defines_dual_source_min_max: false,
    has_logic_ops: true,
    blends_encoded_srgb_at_level_9: true,
    citations: Citations {
        specification: "Direct3D 11.3 functional specification",
        unwritten: "§17.14 Multiple RenderTargets",
        coverage: "§17.17 SampleMask and §17.18 Alpha-to-Coverage",
        write_mask: "§17.15 Output Write Masks",
        logic_op: "§17.7 Logic Ops",
        blending: "§17.1 Blend State, §17.5 Blending Precision and §19.1.2 Data Invertability",
        conversion: "§3.2 Data Conversion and §19.1.2 Data Invertability",
    },
};

const VULKAN: Rules = Rules {
    api: "Vulkan",
    conversion: Conversion::EitherNeighbour,
    overflows_to_infinity: true,
    must_flush_denormals: false,
    computes_with_inf_and_nan: false,
    keeps_sign_of_zero: false,
    intact_outputs: IntactOutputs::WithOneSample,
    exact_copies: true,
    may_clamp_snorm_factors: true,
    saturates_integers: false,
    coverage_export_overrides_alpha: false,
    skips_integer_alpha_to_coverage: true,
    defines_dual_source_min_max: true,
    has_logic_ops: true,
    blends_encoded_srgb_at_level_9: false,
    citations: Citations {
        specification: "Vulkan specification",
        unwritten: "Fragment Operations",
        coverage: "Sample Mask Test and Multisample Coverage",
        write_mask: "Color Write Mask",
        logic_op: "Logical Operations",
        blending: "Blending and Floating-Point Computation",
        conversion: "Fixed-Point Data Conversions and Floating-Point Format Conversions",
    },
};

const VULKAN_FINITE_MATH: Rules = Rules { intact_outputs: IntactOutputs::Never, ..VULKAN };

const WEBGPU: Rules = Rules {
    api: "WebGPU",
    conversion: Conversion::EitherNeighbour,
    overflows_to_infinity: true,
    must_flush_denormals: false,
    computes_with_inf_and_nan: false,
    keeps_sign_of_zero: false,
    intact_outputs: IntactOutputs::Never,
    exact_copies: false,
    may_clamp_snorm_factors: true,
    saturates_integers: false,
    coverage_export_overrides_alpha: true,
    skips_integer_alpha_to_coverage: false,
    defines_dual_source_min_max: true,
    has_logic_ops: false,
    blends_encoded_srgb_at_level_9: false,
    citations: Citations {
        specification: "WebGPU specification",
        unwritten: "Output Merging",
        coverage: "Sample Masking",
        write_mask: "Color Target State",
        logic_op: "Output Merging",
        blending: "Blend State",
        conversion: "Output Merging",
    },
};

impl RuleSet {
    /// The rule set's entries.
    #[inline]
    pub const fn table(self) -> &'static Rules {
        match self {
            Self::Direct3d => &DIRECT3D,
            Self::Vulkan => &VULKAN,
            Self::VulkanFiniteMath => &VULKAN_FINITE_MATH,
            Self::WebGpu => &WEBGPU,
        }
    }
}
