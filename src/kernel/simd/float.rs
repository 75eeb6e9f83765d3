//! Blocks of float targets.

use super::{
    Lanes, Merger,
    blend::{Equations, Operands},
    repeat,
};
use crate::{
    format::{FloatWidth, Format},
    kernel::{merge::Merge, scalar::NAN_BITS},
};
use fearless_simd::{f32x16, prelude::*, u32x16};

/// 2⁻⁵⁰. If every operand is zero or at least this large, so is every factor; products are then
/// multiples of 2⁻¹²³, and so are their sums. Nothing can be denormal, and flushing is skipped.
const TINY: f32 = 1.0 / (1u64 << 50) as f32;

/// `SMALL` is for the formats narrower than `f32`.
pub struct Float<'a, S: Simd, const SMALL: bool> {
    equations: Option<Equations<S>>,
    constant: u32x16<S>,
    constant_is_tiny: bool,
    missing: u32x16<S>,
    lanes: &'a Lanes,
    is_signed: bool,
}

impl<'a, S: Simd, const SMALL: bool> Float<'a, S, SMALL> {
    #[inline(always)]
    pub fn new(simd: S, merge: &Merge, lanes: &'a Lanes) -> Self {
        let constant = repeat(simd, merge.constant.0);
        Self {
            equations: Equations::of(simd, &merge.state),
            constant,
            constant_is_tiny: any_tiny(rank(constant)),
            missing: repeat(simd, lanes.missing),
            lanes,
            is_signed: merge.format != Format::R11G11B10Float,
        }
    }

    /// Rounds toward zero to a small float. NaN gives anything.
    #[inline(always)]
    fn narrow(&self, values: f32x16<S>) -> f32x16<S> {
        let (simd, lanes) = (values.simd, self.lanes);
        let magnitude = values.abs();
        let step: f32x16<S> = repeat(simd, lanes.denormal_step[0]).bitcast();
        let per_step: f32x16<S> = repeat(simd, lanes.denormal_step[1]).bitcast();
        let highest: f32x16<S> = repeat(simd, lanes.highest).bitcast();
        let normal: f32x16<S> = (magnitude.bitcast::<u32x16<S>>() & repeat(simd, lanes.kept_bits)).bitcast();
        let normal = magnitude.simd_eq(f32::INFINITY).select(magnitude, normal.min(highest));
        let is_denormal = magnitude.simd_lt(FloatWidth::F16.min_normal() as f32);
        let narrowed = is_denormal.select((magnitude * per_step).trunc() * step, normal);
        if self.is_signed {
            narrowed.copysign(values)
        } else {
            values.simd_gt(0.0).select(narrowed, f32x16::splat(simd, 0.0))
        }
    }
}

/// Orders floats by magnitude, but with zero last.
#[inline(always)]
fn rank<S: Simd>(bits: u32x16<S>) -> u32x16<S> {
    bits + bits - 1
}

#[inline(always)]
fn any_tiny<S: Simd>(ranks: u32x16<S>) -> bool {
    let (low, high) = ranks.split();
    low.min(high).simd_lt(2 * TINY.to_bits() - 1).any_true()
}

/// Out of line, to leave the common path its registers.
#[cold]
#[inline(never)]
fn blend_flushing<S: Simd>(equations: Equations<S>, operands: Operands<S>) -> f32x16<S> {
    operands.source.simd.vectorize(
        #[inline(always)]
        || equations.blend::<true>(&operands),
    )
}

impl<S: Simd, const SMALL: bool> Merger<S> for Float<'_, S, SMALL> {
    #[inline(always)]
    fn merged(&self, source: u32x16<S>, second: Option<u32x16<S>>, dest: u32x16<S>) -> u32x16<S> {
        let mut result = source.bitcast();
        if let Some(equations) = &self.equations {
            let mut lowest = rank(source).min(rank(dest));
            if let Some(second) = second {
                lowest = lowest.min(rank(second));
            }
            let operands = Operands {
                source: result,
                dest: (dest | self.missing).bitcast(),
                constant: self.constant.bitcast(),
                second: second.unwrap_or(source).bitcast(),
            };
            result = if self.constant_is_tiny || any_tiny(lowest) {
                blend_flushing(*equations, operands)
            } else {
                equations.blend::<false>(&operands)
            };
        }
        let is_nan = result.is_nan();
        if SMALL {
            result = self.narrow(result);
        }
        is_nan.select(u32x16::splat(source.simd, NAN_BITS), result.bitcast())
    }
}
