//! Small pieces that faults of several kinds are built from.

use crate::{
    desc::{BlendOp, Equation, Factor, Operand, TARGET_SLOTS, WRITE_ALL},
    format::Format,
    kernel::scalar::{self, Operands},
    validate::{DrawState, TargetState},
};

pub const SOURCE: usize = Operand::Source as usize;
pub const DEST: usize = Operand::Dest as usize;
pub const CONSTANT: usize = Operand::Constant as usize;

/// No blending, and every channel written.
pub const PLAIN: TargetState = TargetState {
    blend_enable: false,
    colour: Equation::REPLACE,
    alpha: Equation::REPLACE,
    write_mask: WRITE_ALL,
};

/// The write mask of the channels that a format has.
pub fn channel_mask(format: Format) -> u8 {
    format.channels().map(|(channel, _)| 1 << channel).sum()
}

/// The width of a format's widest channel.
pub fn widest_bits(format: Format) -> u32 {
    format.channels().map(|(_, encoding)| encoding.bits()).max().unwrap_or(0)
}

/// Whether blue lies below red in memory.
pub fn is_blue_first(format: Format) -> bool {
    format.encodings()[2].is_some() && format.shifts()[2] < format.shifts()[0]
}

/// Each slot's write mask.
pub fn masks(state: &DrawState) -> [u8; TARGET_SLOTS] {
    state.targets.map(|target| target.write_mask)
}

/// Applies `copy` to each slot's state and the same slot's in `from`.
pub fn copy_slots(state: &mut DrawState, from: &DrawState, copy: impl Fn(&mut TargetState, &TargetState)) {
    state.targets.iter_mut().zip(&from.targets).for_each(|(to, from)| copy(to, from));
}

pub fn copy_mask(to: &mut TargetState, from: &TargetState) {
    to.write_mask = from.write_mask;
}

pub fn copy_equations(to: &mut TargetState, from: &TargetState) {
    (to.colour, to.alpha) = (from.colour, from.alpha);
}

pub fn copy_ops(to: &mut TargetState, from: &TargetState) {
    (to.colour.op, to.alpha.op) = (from.colour.op, from.alpha.op);
}

pub fn factors(target: &TargetState) -> [Factor; 4] {
    [target.colour.src, target.colour.dest, target.alpha.src, target.alpha.dest]
}

/// Passes all four factors through a table.
pub fn map_factors(target: &mut TargetState, table: impl Fn(Factor) -> Factor) {
    for equation in [&mut target.colour, &mut target.alpha] {
        (equation.src, equation.dest) = (table(equation.src), table(equation.dest));
    }
}

/// One channel of an operand, times a factor.
pub fn term(operands: &Operands, operand: usize, factor: Factor, channel: usize) -> f32 {
    scalar::weighted(operands[operand][channel], scalar::weigh(factor, channel, operands))
}

/// Combines two terms.
pub fn combine(op: BlendOp, source: f32, dest: f32) -> f32 {
    match op {
        BlendOp::Add => source + dest,
        BlendOp::Subtract => source - dest,
        BlendOp::RevSubtract => dest - source,
        BlendOp::Min if source < dest || dest.is_nan() => source,
        BlendOp::Max if source > dest || dest.is_nan() => source,
        BlendOp::Min | BlendOp::Max => dest,
    }
}

/// The factor that stands for this one where destination alpha is always 1.
pub fn with_opaque_dest(factor: Factor) -> Factor {
    match factor {
        Factor::DestAlpha => Factor::One,
        Factor::InvDestAlpha => Factor::Zero,
        _ => factor,
    }
}
