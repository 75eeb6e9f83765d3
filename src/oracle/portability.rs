//! Names the legal difference between APIs that a result shows.

use super::{Deviations, Fragment, Layers, Oracle, Spot, reads};
use crate::{
    case::{RuleSet, choice},
    desc::{ALPHA, Operand},
    format::{Encoding, FormatClass},
    validate::ValidCase,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// A way in which Vulkan and WebGPU allow what Direct3D does not.
    #[non_exhaustive]
    Difference {
        /// Alpha-to-coverage stays on when the shader exports coverage.
        CoverageExport = "coverage-export",
        /// An integer output too large for its target has no defined result.
        OversizedInteger = "oversized-integer",
        /// A NaN input has no defined result.
        Nan = "nan",
        /// An infinite input has no defined result.
        Infinity = "infinity",
        /// SNORM factors may be clamped.
        SnormFactorClamp = "snorm-factor-clamp",
        /// The sign of zero may be lost.
        SignedZero = "signed-zero",
        /// Float32 denormals may be flushed or kept.
        Denormal = "denormal",
        /// A result too large for its target may become infinite, or after blending anything.
        Overflow = "overflow",
        /// A float sum was regrouped where its factors are 1 and 0. Only stored findings have this: it is
        /// a mismatch.
        Regrouping = "regrouping",
        /// A conversion may round to the farther neighbour.
        Rounding = "rounding",
        /// An upload or a readback keeps only finite, normal values, and not their bits.
        TexelCopy = "texel-copy",
    }
}

/// A legal difference from Direct3D, on a class of formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// The difference.
    pub difference: Difference,
    /// The class of formats, unless the difference has nothing to do with the format.
    pub formats: Option<FormatClass>,
}

impl Note {
    pub(super) fn new(difference: Difference, class: FormatClass) -> Self {
        Self { difference, formats: (difference != Difference::CoverageExport).then_some(class) }
    }

    /// The difference that makes `word` wrong by Direct3D's rules and right by Vulkan's, at a spot that one draw
    /// covers.
    pub(crate) fn of_departure(case: &ValidCase, layers: &Layers, spot: Spot, word: u32) -> Option<Self> {
        let (&[draw], RuleSet::Direct3d) = (layers.at(spot.pixel), case.rules()) else { return None };
        let (format, vulkan) =
            (case.target(spot.slot)?.format, Oracle::new(case, layers).by(RuleSet::VulkanFiniteMath));
        vulkan.allowed(spot).contains(format.encodings()[spot.channel]?.number(word)).then_some(())?;
        Some(match Difference::behind(case, vulkan, draw as usize, spot, word)? {
            // On some formats it shows so seldom that the night which first met it would be red.
            difference @ Difference::Rounding => Self { difference, formats: None },
            difference => Self::new(difference, format.class()),
        })
    }
}

impl Difference {
    /// The difference, in a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::CoverageExport => {
                "alpha-to-coverage stays on when the shader exports coverage; Direct3D turns it off"
            }
            Self::OversizedInteger => {
                "an integer output too large for its target does not saturate as in Direct3D"
            }
            Self::Nan => "a NaN input is not handled as Direct3D specifies",
            Self::Infinity => "an infinite input is not handled as Direct3D specifies",
            Self::SnormFactorClamp => "SNORM factors are clamped to -1..1; in Direct3D 1 - x reaches 2",
            Self::SignedZero => "the sign of zero is not kept as in Direct3D",
            Self::Denormal => "float32 denormals are not flushed or kept as in Direct3D",
            Self::Overflow => "a result too large for its target is not stored as Direct3D specifies",
            Self::Regrouping => "a factor of 1 does not keep its operand exactly, as it must in Direct3D",
            Self::Rounding => "a conversion rounds farther than Direct3D's 0.6 of a code",
            Self::TexelCopy => {
                "a subnormal, Inf, NaN or SNORM -1 changes, as it may when WebGPU copies texels; Direct3D keeps it"
            }
        }
    }

    /// Why Direct3D refuses `word`, which `own` allows, at a spot that only `draw` covers.
    pub(super) fn behind(case: &ValidCase, own: Oracle, draw: usize, spot: Spot, word: u32) -> Option<Self> {
        let (target, direct3d) = (case.target(spot.slot)?, own.by_direct3d()?);
        let encoding = target.format.encodings()[spot.channel]?;
        let (fragment, observed) = (direct3d.fragment(draw, spot), encoding.number(word));
        // It only disagrees on coverage with another channel, which holds the difference.
        if direct3d.allowed(spot).contains(observed) {
            return None;
        }
        if fragment.alpha_to_coverage && fragment.coverage.is_some() {
            return Some(Self::CoverageExport);
        }
        let coverage_alpha =
            fragment.first_output.filter(|_| fragment.alpha_to_coverage).map(|output| output.floats()[ALPHA]);
        let dest = target.format.decode(target.dest_at(spot.pixel)).map(|value| value as f32);
        let mut inputs = Vec::from_iter(coverage_alpha);
        if encoding.clamp_range().is_some() || matches!(encoding, Encoding::Float(_)) {
            let reads = reads(fragment.state.equation(spot.channel), spot.channel);
            let count = if fragment.state.blend_enable { reads.len() } else { 2 };
            inputs.extend(reads[..count].iter().map(|&(operand, channel)| match operand {
                Operand::Source => fragment.source.unwrap_or_default().floats()[channel],
                Operand::Dest => dest[channel],
                Operand::Constant => fragment.constant.floats()[channel],
                Operand::SecondSource => fragment.second_source.floats()[channel],
            }));
        }
        let clamp_factors =
            |_, _, fragment: &mut Fragment| fragment.deviations |= Deviations::CLAMPED_FACTORS;
        Some(match encoding {
            _ if inputs.iter().any(|value| value.is_nan()) => Self::Nan,
            _ if inputs.iter().any(|value| value.is_infinite()) => Self::Infinity,
            _ if !own.with_exact_copies().allowed(spot).contains(observed) => Self::TexelCopy,
            Encoding::Uint(_) | Encoding::Sint(_) => Self::OversizedInteger,
            Encoding::Snorm(_) if direct3d.supposing(&clamp_factors).allowed(spot).contains(observed) => {
                Self::SnormFactorClamp
            }
            Encoding::Snorm(_) if inputs.iter().any(|value| value.abs() > 1.0) => Self::SnormFactorClamp,
            Encoding::Float(_) if observed == 0.0 && direct3d.allowed(spot).contains(-observed) => {
                Self::SignedZero
            }
            Encoding::Float(_) if !observed.is_finite() || own.allowed(spot).is_any() => Self::Overflow,
            Encoding::Float(_) => Self::Denormal,
            _ => Self::Rounding,
        })
    }
}
