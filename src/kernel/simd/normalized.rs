//! Blocks of UNORM, SNORM and sRGB targets.
//!
//! Every value here is within ±4 and ends as a code, so neither a denormal nor the sign of a zero
//! can show.

use super::{
    Lanes, Merger,
    blend::{Equations, Operands},
    repeat,
    srgb::CURVE,
};
use crate::kernel::merge::Merge;
use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

pub struct Normalized<S: Simd, const SRGB: bool> {
    equations: Option<Equations<S>>,
    constant: f32x16<S>,
    floor: f32x16<S>,
    highest: f32x16<S>,
    missing: f32x16<S>,
}

impl<S: Simd, const SRGB: bool> Normalized<S, SRGB> {
    #[inline(always)]
    pub fn new(simd: S, merge: &Merge, lanes: &Lanes) -> Self {
        let floor = f32x16::splat(simd, lanes.floor);
        Self {
            equations: Equations::of(simd, &merge.state),
            constant: clamp_input(repeat(simd, merge.constant.0), floor),
            floor,
            highest: repeat(simd, lanes.highest).bitcast(),
            missing: repeat(simd, lanes.missing).bitcast(),
        }
    }

    #[inline(always)]
    fn decode(&self, codes: u32x16<S>) -> f32x16<S> {
        let values = if SRGB {
            f32x16::simd_from(codes.simd, CURVE.decode(codes.to_array()))
        } else {
            (codes.bitcast::<i32x16<S>>().to_float::<f32x16<S>>() / self.highest).max(self.floor)
        };
        values + self.missing
    }

    #[inline(always)]
    fn encode(&self, values: f32x16<S>) -> u32x16<S> {
        let values = values.max(self.floor).min(1.0);
        if SRGB {
            return u32x16::simd_from(values.simd, CURVE.encode(values.to_array()));
        }
        let half = f32x16::splat(values.simd, 0.5).copysign(values);
        (values * self.highest + half).to_int::<i32x16<S>>().bitcast()
    }
}

#[inline(always)]
fn clamp_input<S: Simd>(bits: u32x16<S>, floor: f32x16<S>) -> f32x16<S> {
    let values: f32x16<S> = bits.bitcast();
    values.is_nan().select(f32x16::splat(bits.simd, 0.0), values).max(floor).min(1.0)
}

impl<S: Simd, const SRGB: bool> Merger<S> for Normalized<S, SRGB> {
    #[inline(always)]
    fn merged(&self, source: u32x16<S>, second: Option<u32x16<S>>, dest: u32x16<S>) -> u32x16<S> {
        let source = clamp_input(source, self.floor);
        let mut result = source;
        if let Some(equations) = &self.equations {
            let second = if let Some(second) = second { clamp_input(second, self.floor) } else { source };
            let operands = Operands { source, dest: self.decode(dest), constant: self.constant, second };
            result = equations.blend::<false>(&operands);
        }
        self.encode(result)
    }
}
