//! The kinds of value that blenders treat differently.

use crate::{
    case::{Case, ColourSource, Spot, choice, encoding_for, from_common_scale, to_common_scale},
    desc::Operand,
    format::{Encoding, FloatWidth, Scalar},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Nearer than this to 0 or 1 is where shortcuts in drivers begin.
const NEAR: f64 = 1.0 / 1024.0;

choice! {
    /// A kind of value. Integers count as 0 to 1 over their target's range.
    ValueClass {
        /// Between 0 and 1, and near neither.
        Ordinary = "ordinary",
        /// 0.
        Zero = "zero",
        /// 1.
        One = "one",
        /// From −1 to below 0.
        Negative = "negative",
        /// Above 1, or too large for an integer target.
        AboveOne = "above_one",
        /// Below −1.
        BelowMinusOne = "below_minus_one",
        /// Just off 0, on either side.
        NearZero = "near_zero",
        /// Just under 1.
        NearOne = "near_one",
        /// −0.
        NegativeZero = "negative_zero",
        /// A float32 denormal.
        Denormal = "denormal",
        /// Above the range of the smallest floats.
        Huge = "huge",
        /// Below it.
        HugeNegative = "huge_negative",
        /// +Inf.
        Infinite = "infinite",
        /// −Inf.
        NegativeInfinite = "negative_infinite",
        /// NaN.
        Nan = "nan",
    }
}

impl ValueClass {
    /// The class of a value.
    pub fn of(value: f64) -> Self {
        match value.abs() {
            size if size.is_nan() => Self::Nan,
            f64::INFINITY if value < 0.0 => Self::NegativeInfinite,
            f64::INFINITY => Self::Infinite,
            0.0 if value.is_sign_negative() => Self::NegativeZero,
            0.0 => Self::Zero,
            _ if value == 1.0 => Self::One,
            size if size < f64::from(f32::MIN_POSITIVE) => Self::Denormal,
            size if size < NEAR => Self::NearZero,
            _ if value > FloatWidth::F10.max() => Self::Huge,
            _ if value < -FloatWidth::F10.max() => Self::HugeNegative,
            _ if value < -1.0 => Self::BelowMinusOne,
            _ if value < 0.0 => Self::Negative,
            _ if value > 1.0 => Self::AboveOne,
            _ if value < 1.0 && value > 1.0 - NEAR => Self::NearOne,
            _ => Self::Ordinary,
        }
    }

    /// The class of a value that is bound for a channel, or `stored` in it.
    pub fn in_channel(value: f64, encoding: Option<Encoding>, stored: bool) -> Self {
        let integer = matches!(encoding, Some(Encoding::Uint(_) | Encoding::Sint(_)));
        match Self::of(value) {
            // One bit holds nothing else.
            _ if stored && encoding.is_some_and(|encoding| encoding.bits() == 1) => Self::Ordinary,
            Self::NearZero | Self::NearOne if integer => Self::Ordinary,
            Self::Huge if integer => Self::AboveOne,
            Self::HugeNegative if integer => Self::BelowMinusOne,
            class => class,
        }
    }

    /// A simple value of the class.
    pub fn example(self) -> f64 {
        match self {
            // Exact in 4, 8 and 16 bits, and not its own inverse.
            Self::Ordinary => 7.0 / 15.0,
            Self::Zero => 0.0,
            Self::One => 1.0,
            Self::Negative => -0.6,
            Self::AboveOne => 1.5,
            Self::NearZero => NEAR / 8.0,
            Self::NearOne => 1.0 - NEAR / 8.0,
            Self::NegativeZero => -0.0,
            Self::Denormal => f64::from(f32::MIN_POSITIVE) / 2.0,
            Self::BelowMinusOne => -1.5,
            Self::Huge => 1e6,
            Self::HugeNegative => -1e6,
            Self::NegativeInfinite => f64::NEG_INFINITY,
            Self::Infinite => f64::INFINITY,
            Self::Nan => f64::NAN,
        }
    }
}

/// One channel of one operand, over all the pixels of a draw or a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputChannel {
    /// The operand.
    pub operand: Operand,
    /// The draw; a destination has none of its own.
    pub draw: usize,
    /// The target's slot.
    pub slot: usize,
    /// The channel.
    pub channel: usize,
}

impl InputChannel {
    fn output_index(self) -> usize {
        if self.operand == Operand::SecondSource { 1 } else { self.slot }
    }

    /// The value at a spot's pixel and sample, with integers scaled to run from 0 to 1.
    pub fn get(self, case: &Case, spot: Spot) -> Option<f64> {
        if self.operand == Operand::Dest {
            let target = case.target(self.slot)?;
            let encoding = target.format.encodings()[self.channel]?;
            return Some(to_common_scale(
                encoding,
                encoding.decode(target.dest_at(spot.pixel).0[self.channel]),
            ));
        }
        let draw = case.draws.get(self.draw)?;
        if self.operand == Operand::Constant {
            return Some(draw.blend_factor.floats()[self.channel].into());
        }
        if self.operand == Operand::SecondSource && !draw.blend.RenderTarget[0].is_dual_source() {
            return None;
        }
        let output =
            draw.output(self.output_index()).filter(|output| self.channel < output.components.into())?;
        let (x, y) = case.position(spot.pixel);
        let colour = output.colour_at(draw.rect, draw.rect.offset_of(x, y).unwrap_or(0), spot.sample);
        let number = output.scalar.number(colour.0[self.channel]);
        Some(match case.target(self.output_index()) {
            Some(target) if output.scalar != Scalar::Float => {
                to_common_scale(encoding_for(target.format, self.channel), number)
            }
            _ => number,
        })
    }

    /// Sets the value everywhere, as nearly as its type allows.
    pub fn set(self, case: &mut Case, value: f64) {
        // The draws of one call share their blend constant and their shader.
        let is_hard_coded =
            case.draws.get(self.draw).is_some_and(|draw| draw.source == ColourSource::Constant);
        let is_shared = self.operand == Operand::Constant || (is_hard_coded && self.operand != Operand::Dest);
        let draws = if is_shared { case.call_of(self.draw) } else { self.draw..self.draw + 1 };
        draws.for_each(|draw| Self { draw, ..self }.set_alone(case, value));
    }

    fn set_alone(self, case: &mut Case, value: f64) {
        let encoding =
            case.target(self.output_index()).map(|target| encoding_for(target.format, self.channel));
        let number = encoding.map_or(value, |encoding| from_common_scale(encoding, value));
        match (self.operand, case.draws.get_mut(self.draw)) {
            (Operand::Dest, _) => {
                if let Some(Some(target)) = case.targets.get_mut(self.slot)
                    && let Some(encoding) = target.format.encodings()[self.channel]
                {
                    target.dest.iter_mut().for_each(|texel| texel.0[self.channel] = encoding.nearest(number));
                }
            }
            (Operand::Constant, Some(draw)) => draw.blend_factor.0[self.channel] = Scalar::Float.word(value),
            (_, Some(draw)) => {
                if let Some(Some(output)) = draw.outputs.get_mut(self.output_index()) {
                    let word =
                        output.scalar.word(if output.scalar == Scalar::Float { value } else { number });
                    output.edit(|colour| colour.0[self.channel] = word);
                }
            }
            (_, None) => {}
        }
    }

    /// Every input that a case has, each once.
    pub fn all(case: &Case) -> Vec<Self> {
        let dests = case.bound_targets().flat_map(|(slot, target)| {
            target.format.channels().map(move |(channel, _)| Self {
                operand: Operand::Dest,
                draw: 0,
                slot,
                channel,
            })
        });
        let drawn = case.draws.iter().enumerate().flat_map(|(index, draw)| {
            let outputs = (0..draw.outputs.len())
                .filter(|&slot| draw.output(slot).is_some())
                .map(|slot| (Operand::Source, slot));
            let operands = outputs.chain([(Operand::Constant, 0)]);
            operands.flat_map(move |(operand, slot)| {
                (0..4).map(move |channel| Self { operand, draw: index, slot, channel })
            })
        });
        dests.chain(drawn).collect()
    }

    /// The class of the value at a spot.
    pub fn class(self, case: &Case, spot: Spot) -> Option<ValueClass> {
        let target = case.target(self.output_index()).filter(|_| self.operand != Operand::Constant);
        let encoding = target.map(|target| encoding_for(target.format, self.channel));
        Some(ValueClass::in_channel(self.get(case, spot)?, encoding, self.operand == Operand::Dest))
    }
}
