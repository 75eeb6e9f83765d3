//! The blend equations on a block.

use super::repeat;
use crate::{
    desc::{BlendOp, Equation, Factor},
    validate::TargetState,
};
use fearless_simd::{f32x16, mask32x16, prelude::*, u8x64, u32x16};

/// The four colours that enter the blender.
#[derive(Clone, Copy)]
pub struct Operands<S: Simd> {
    pub source: f32x16<S>,
    pub dest: f32x16<S>,
    pub constant: f32x16<S>,
    pub second: f32x16<S>,
}

/// A target's two equations.
#[derive(Clone, Copy)]
pub struct Equations<S: Simd> {
    colour: Equation,
    alpha: Equation,
    is_alpha: mask32x16<S>,
}

impl<S: Simd> Equations<S> {
    /// The equations, if they apply.
    #[inline(always)]
    pub fn of(simd: S, state: &TargetState) -> Option<Self> {
        let is_alpha = repeat(simd, [1, 1, 1, 0]).simd_eq(0);
        state.blend_enable.then_some(Self { colour: state.colour, alpha: state.alpha, is_alpha })
    }

    /// Blends a block. `FLUSH` may be left off where no denormal can arise or show.
    #[inline(always)]
    pub fn blend<const FLUSH: bool>(&self, operands: &Operands<S>) -> f32x16<S> {
        let (colour, alpha) = (self.colour, self.alpha);
        let values = [flush::<S, FLUSH>(operands.source), flush::<S, FLUSH>(operands.dest)];
        let terms = [
            flush::<S, FLUSH>(values[0] * flush::<S, FLUSH>(self.weigh(colour.src, alpha.src, operands))),
            flush::<S, FLUSH>(values[1] * flush::<S, FLUSH>(self.weigh(colour.dest, alpha.dest, operands))),
        ];
        let mut result = combine(colour.op, values, terms);
        if alpha.op != colour.op {
            result = self.is_alpha.select(combine(alpha.op, values, terms), result);
        }
        flush::<S, FLUSH>(result)
    }

    #[inline(always)]
    fn weigh(&self, colour: Factor, alpha: Factor, operands: &Operands<S>) -> f32x16<S> {
        let weight = self.factor(colour, operands);
        if alpha == colour { weight } else { self.is_alpha.select(self.factor(alpha, operands), weight) }
    }

    /// A factor's value in all four channels.
    #[inline(always)]
    fn factor(&self, factor: Factor, operands: &Operands<S>) -> f32x16<S> {
        let Operands { source, dest, constant, second } = *operands;
        let one = f32x16::splat(source.simd, 1.0);
        match factor {
            Factor::Zero => f32x16::splat(source.simd, 0.0),
            Factor::One => one,
            Factor::SrcColor => source,
            Factor::InvSrcColor => one - source,
            Factor::SrcAlpha => alpha(source),
            Factor::InvSrcAlpha => one - alpha(source),
            Factor::DestAlpha => alpha(dest),
            Factor::InvDestAlpha => one - alpha(dest),
            Factor::DestColor => dest,
            Factor::InvDestColor => one - dest,
            Factor::SrcAlphaSat => self.is_alpha.select(one, alpha(min(source, one - dest))),
            Factor::BlendFactor => constant,
            Factor::InvBlendFactor => one - constant,
            Factor::Src1Color => second,
            Factor::InvSrc1Color => one - second,
            Factor::Src1Alpha => alpha(second),
            Factor::InvSrc1Alpha => one - alpha(second),
            Factor::AlphaFactor => alpha(constant),
            Factor::InvAlphaFactor => one - alpha(constant),
        }
    }
}

#[inline(always)]
fn combine<S: Simd>(op: BlendOp, [source, dest]: [f32x16<S>; 2], terms: [f32x16<S>; 2]) -> f32x16<S> {
    match op {
        BlendOp::Add => terms[0] + terms[1],
        BlendOp::Subtract => terms[0] - terms[1],
        BlendOp::RevSubtract => terms[1] - terms[0],
        BlendOp::Min => min(source, dest),
        BlendOp::Max => (source.simd_gt(dest) | dest.is_nan()).select(source, dest),
    }
}

/// The machines' own minimum instructions disagree on NaNs and between zeros.
#[inline(always)]
fn min<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    (a.simd_lt(b) | b.is_nan()).select(a, b)
}

/// Each texel's alpha, in all of its channels.
#[inline(always)]
fn alpha<S: Simd>(colours: f32x16<S>) -> f32x16<S> {
    let bytes = u32x16::splat(colours.simd, u32::from_ne_bytes([12, 13, 14, 15]));
    colours.swizzle_dyn_within_blocks(bytes.bitcast::<u8x64<S>>())
}

#[inline(always)]
fn flush<S: Simd, const FLUSH: bool>(values: f32x16<S>) -> f32x16<S> {
    if !FLUSH {
        return values;
    }
    let signs = values.bitcast::<u32x16<S>>() & (1 << 31);
    values.abs().simd_lt(f32::MIN_POSITIVE).select(signs.bitcast(), values)
}
