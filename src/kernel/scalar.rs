//! The output merger's definition, one sample at a time.

use super::merge::{Merge, Sample};
use crate::{
    case::Colour,
    desc::{ALPHA, BlendOp, Factor, LogicOp, Operand, Weight},
    format::{Encoding, FloatWidth, Format, Scalar, Texel, linear_to_srgb},
};
use std::array::from_fn;

/// The one NaN that is ever written. Every float width holds it.
pub const NAN_BITS: u32 = 0x7fc0_0000;

/// The four colours that enter the blender, in the order of [`Operand::ALL`].
pub type Operands = [[f32; 4]; 4];

/// Draws onto a target.
pub fn apply(merge: &Merge, texels: &mut [Texel]) {
    merge.update(texels, |sample, dest| merged(merge, sample, dest));
}

/// What a sample becomes, before the write mask.
pub fn merged(merge: &Merge, sample: Sample, dest: Texel) -> Texel {
    if let Some(depth) = merge.depth.filter(|_| merge.format.is_depth()) {
        return if depth.passes(dest) { Texel([depth.word, 0, 0, 0]) } else { dest };
    }
    let source = merge.source_colour(sample);
    if merge.format.scalar() != Scalar::Float {
        return per_channel(merge.format, |c, encoding| {
            logic(merge.logic_op, encoding, saturate(encoding, source.0[c]), dest.0[c])
        });
    }
    if !merge.state.blend_enable {
        let stored = store(merge.format, source.floats());
        return per_channel(merge.format, |c, encoding| {
            logic(merge.logic_op, encoding, stored.0[c], dest.0[c])
        });
    }
    store(merge.format, blend(merge, &operands(merge, sample, dest)))
}

/// A texel with `word` in each channel that the format has.
pub fn per_channel(format: Format, word: impl Fn(usize, Encoding) -> u32) -> Texel {
    let encodings = format.encodings();
    Texel(from_fn(|channel| encodings[channel].map_or(0, |encoding| word(channel, encoding))))
}

/// An integer output, limited to what the channel holds.
pub fn saturate(encoding: Encoding, word: u32) -> u32 {
    encoding.nearest(encoding.number(word))
}

/// The result of a logic op within a channel's bits, or without one the source.
pub fn logic(op: Option<LogicOp>, encoding: Encoding, source: u32, dest: u32) -> u32 {
    op.map_or(source, |op| encoding.unpack(op.apply(source, dest) & encoding.bit_mask()))
}

/// The colours that enter the blender for a sample.
pub fn operands(merge: &Merge, sample: Sample, dest: Texel) -> Operands {
    let input = |colour| clamp_input(merge.format, colour);
    Operand::ALL.map(|operand| match operand {
        Operand::Source if merge.encodes_source => {
            let source = input(merge.source_colour(sample));
            from_fn(|c| if c == ALPHA { source[c] } else { linear_to_srgb(source[c].into()) as f32 })
        }
        Operand::Source => input(merge.source_colour(sample)),
        Operand::Dest => merge.format.decode(dest).map(|value| value as f32),
        Operand::Constant => input(merge.constant),
        Operand::SecondSource => input(merge.colour(merge.second_source, sample)),
    })
}

/// The range of a normalized format, which also holds for the channels that it lacks.
#[inline]
pub fn clamp_range(format: Format) -> Option<(f32, f32)> {
    let (low, high) = format.channels().find_map(|(_, encoding)| encoding.clamp_range())?;
    Some((low as f32, high as f32))
}

/// A shader output or the constant, limited to a normalized format's range.
fn clamp_input(format: Format, colour: Colour) -> [f32; 4] {
    match clamp_range(format) {
        Some(range) => colour.floats().map(|value| clamp(value, range)),
        None => colour.floats(),
    }
}

/// A value limited to a range, with NaN as 0.
#[inline]
pub fn clamp(value: f32, (low, high): (f32, f32)) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(low, high) }
}

/// Both equations.
fn blend(merge: &Merge, operands: &Operands) -> [f32; 4] {
    blend_with(merge, operands, |factor, channel| weigh(factor, channel, operands))
}

/// Both equations, given the value of each factor in each channel.
pub fn blend_with(merge: &Merge, operands: &Operands, value: impl Fn(Factor, usize) -> f32) -> [f32; 4] {
    from_fn(|channel| {
        let equation = merge.state.equation(channel);
        let source = flush(operands[Operand::Source as usize][channel]);
        let dest = flush(operands[Operand::Dest as usize][channel]);
        let source_term = weighted(source, value(equation.src, channel));
        let dest_term = weighted(dest, value(equation.dest, channel));
        flush(match equation.op {
            BlendOp::Add => source_term + dest_term,
            BlendOp::Subtract => source_term - dest_term,
            BlendOp::RevSubtract => dest_term - source_term,
            BlendOp::Min => min(source, dest),
            BlendOp::Max => max(source, dest),
        })
    })
}

/// One term of an equation.
pub fn weighted(value: f32, weight: f32) -> f32 {
    flush(flush(value) * flush(weight))
}

/// A factor's value. On SNORM, 1 − x is not clamped and can reach 2.
pub fn weigh(factor: Factor, channel: usize, operands: &Operands) -> f32 {
    let read = |operand: Operand, channel: usize| operands[operand as usize][channel];
    match factor.weight(channel) {
        Weight::Zero => 0.0,
        Weight::One => 1.0,
        Weight::Plain(operand, channel) => read(operand, channel),
        Weight::Inverse(operand, channel) => 1.0 - read(operand, channel),
        Weight::Saturate => min(read(Operand::Source, ALPHA), 1.0 - read(Operand::Dest, ALPHA)),
    }
}

// `f32::min` and `f32::max` leave the choice between zeros to the machine.
fn min(a: f32, b: f32) -> f32 {
    if a < b || b.is_nan() { a } else { b }
}

fn max(a: f32, b: f32) -> f32 {
    if a > b || b.is_nan() { a } else { b }
}

/// A denormal becomes a zero of its sign.
fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

/// The texel that a colour is written as.
pub fn store(format: Format, colour: [f32; 4]) -> Texel {
    let colour = if format == Format::R9G9B9E5Sharedexp { share_exponent(colour) } else { colour };
    per_channel(format, |channel, encoding| encode(encoding, colour[channel]))
}

/// The word that a value is written as.
pub fn encode(encoding: Encoding, value: f32) -> u32 {
    match encoding {
        Encoding::Unorm(_) => round_to_code(encoding, clamp(value, (0.0, 1.0))),
        Encoding::Snorm(_) => round_to_code(encoding, clamp(value, (-1.0, 1.0))),
        Encoding::Float(_) if value.is_nan() => NAN_BITS,
        Encoding::Float(width) => encoding.word(toward_zero(width, value.into())),
        Encoding::Srgb | Encoding::Uint(_) | Encoding::Sint(_) => encoding.nearest(value.into()),
    }
}

/// Scales a value to a normalized encoding's codes, and rounds halves away from zero.
pub fn round_to_code(encoding: Encoding, value: f32) -> u32 {
    ((value * encoding.limits().1 as f32 + 0.5f32.copysign(value)) as i32).cast_unsigned()
}

fn toward_zero(width: FloatWidth, value: f64) -> f64 {
    if value.is_sign_negative() && !width.is_signed() {
        0.0
    } else {
        width.floor(value.abs()).copysign(value)
    }
}

/// Rounds red, green and blue to nine bits under the exponent of the largest.
fn share_exponent(colour: [f32; 4]) -> [f32; 4] {
    const LARGEST: f32 = 65408.0;
    const FINEST_STEP: f32 = 1.0 / (1 << 24) as f32;
    let colour = colour.map(|value| if value > 0.0 { value.min(LARGEST) } else { 0.0 });
    let largest = colour[0].max(colour[1]).max(colour[2]);
    let mut step = FINEST_STEP;
    while (largest / step).round_ties_even() >= 512.0 {
        step *= 2.0;
    }
    colour.map(|value| (value / step).round_ties_even() * step)
}
