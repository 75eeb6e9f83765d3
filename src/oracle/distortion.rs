//! What a hypothesis about a bug may do to the numbers that pass through a blender.

use super::span::Span;
use crate::{
    desc::Operand,
    format::{Encoding, FloatWidth, linear_to_srgb, srgb_to_linear},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The relative error of a few float32 operations. A faulty driver rounds too.
const NOISE: f64 = 4.0 * f32::EPSILON as f64;
/// The relative error of a driver's own sRGB curve.
const CURVE_NOISE: f64 = 1e-3;

/// Which way a value goes when it loses bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// To the nearest value.
    Nearest,
    /// Toward zero.
    Truncated,
    /// To either neighbour.
    Either,
}

impl Rounding {
    /// The whole numbers that a position may round to.
    fn apply(self, position: f64) -> (f64, f64) {
        let slack = position.abs() * NOISE;
        let (low, high) = (position - slack, position + slack);
        match self {
            Self::Nearest => (low.round(), high.round()),
            Self::Truncated => (low.trunc(), high.trunc()),
            Self::Either => (low.floor(), high.ceil()),
        }
    }
}

/// A function of one number. An integer counts as 0 to 1 over its target's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// Clamped to 0 to 1.
    Saturated,
    /// Clamped to −1 to 1.
    SaturatedSigned,
    /// Raised to 0 if negative.
    NonNegative,
    /// Lowered to 1 if above it.
    AtMostOne,
    /// Its sign lost.
    Absolute,
    /// −x.
    Negated,
    /// 1 − x, or for an integer its complement.
    Inverted,
    /// 2x.
    Doubled,
    /// x / 2.
    Halved,
    /// 0, whatever it was.
    Zero,
    /// 1, whatever it was.
    One,
    /// NaN, whatever it was.
    Nan,
    /// 1 if it was NaN.
    NanToOne,
    /// 0 if it was NaN.
    NanToZero,
    /// Put through the sRGB encoding curve.
    SrgbEncoded,
    /// Put through the sRGB decoding curve.
    SrgbDecoded,
    /// Rounded to a multiple of 1 / `steps`.
    FixedPoint {
        /// The steps from 0 to 1.
        steps: u32,
        /// Whether it is first clamped to 0 to 1.
        saturated: bool,
        /// How it is rounded.
        rounding: Rounding,
    },
    /// Rounded to a float with this many fraction bits and float32's range.
    Float {
        /// The bits after the point.
        fraction_bits: u8,
        /// How it is rounded.
        rounding: Rounding,
    },
    /// Converted to float16.
    Float16(Rounding),
    /// Made 0 if smaller in size than 2 to this power.
    FlushedBelow(i8),
    /// An integer cut to this many low bits.
    LowBits(u8),
    /// An integer clamped to what this many bits hold.
    SaturatedToBits(u8),
    /// A stored code that is off by this many.
    Offset(i8),
    /// A stored code that is at most one from an allowed code.
    Misrounded,
    /// Any value from 0 to 1, as bits that the format does not use may hold.
    UnusedBits,
    /// Any finite value.
    Unknown,
}

impl Transform {
    /// The least and greatest result for one number.
    fn of_number(self, value: f64) -> (f64, f64) {
        let exactly = |value: f64| (value, value);
        let about = |value: f64, noise: f64| (value - value.abs() * noise, value + value.abs() * noise);
        let on_grid = |value: f64, step: f64, rounding: Rounding| {
            let (low, high) = rounding.apply(value / step);
            if value.is_finite() { (low * step, high * step) } else { exactly(value) }
        };
        match self {
            Self::Saturated => exactly(value.clamp(0.0, 1.0)),
            Self::SaturatedSigned => exactly(value.clamp(-1.0, 1.0)),
            Self::NonNegative => exactly(value.max(0.0)),
            Self::AtMostOne => exactly(value.min(1.0)),
            Self::Absolute => exactly(value.abs()),
            Self::Negated => exactly(-value),
            Self::Inverted => exactly(1.0 - value),
            Self::Doubled => exactly(2.0 * value),
            Self::Halved => exactly(value / 2.0),
            Self::SrgbEncoded => about(linear_to_srgb(value.clamp(0.0, 1.0)), CURVE_NOISE),
            Self::SrgbDecoded => about(srgb_to_linear(value.clamp(0.0, 1.0)), CURVE_NOISE),
            Self::FixedPoint { steps, saturated, rounding } => {
                let value = if saturated { value.clamp(0.0, 1.0) } else { value };
                on_grid(value, 1.0 / f64::from(steps.max(1)), rounding)
            }
            Self::Float { fraction_bits, rounding } => {
                let lost = FloatWidth::F32.fraction_bits().saturating_sub(fraction_bits.into());
                on_grid(value, FloatWidth::F32.spacing(value) * f64::from(1 << lost), rounding)
            }
            Self::Float16(_) if value.abs() > FloatWidth::F16.max() => {
                let ends = [FloatWidth::F16.max(), f64::INFINITY].map(|end| end.copysign(value));
                (ends[0].min(ends[1]), ends[0].max(ends[1]))
            }
            Self::Float16(rounding) => on_grid(value, FloatWidth::F16.spacing(value), rounding),
            Self::FlushedBelow(power) if value.abs() < 2f64.powi(power.into()) => (-0.0, 0.0),
            _ => exactly(value),
        }
    }

    /// One result for a float.
    pub fn of_float(self, value: f32) -> f32 {
        let results = self.of_span(Span::point(value.into()));
        if results.nan { f32::NAN } else { results.high as f32 }
    }

    pub(super) fn of_span(self, span: Span) -> Span {
        let ends = || {
            let ends = [span.low, span.high].map(|end| self.of_number(end));
            let crosses_zero = self == Self::Absolute && span.low < 0.0 && span.high > 0.0;
            let hull = Span::new(ends[0].0, ends[0].1).hull(Span::new(ends[1].0, ends[1].1));
            if crosses_zero { hull.hull(Span::ZERO) } else { hull }
        };
        match self {
            Self::Zero => Span::ZERO,
            Self::One => Span::ONE,
            Self::Nan => Span::NAN,
            Self::Misrounded => span,
            Self::UnusedBits => Span::new(0.0, 1.0),
            Self::Unknown => Span::new(-f64::from(f32::MAX), f32::MAX.into()),
            Self::NanToOne => span.replacing_nan(1.0),
            Self::NanToZero => span.replacing_nan(0.0),
            _ => {
                let numbers = if span.has_numbers() { ends().either_zero() } else { Span::EMPTY };
                // A clamp may keep NaN or give its bound.
                let bound = match self {
                    Self::Saturated | Self::NonNegative | Self::FixedPoint { .. } => Span::ZERO,
                    Self::SaturatedSigned => Span::new(-1.0, 0.0),
                    Self::AtMostOne => Span::ONE,
                    _ => Span::EMPTY,
                };
                if span.nan { numbers.hull(bound).hull(Span::NAN) } else { numbers }
            }
        }
    }

    /// The result for an integer's word.
    pub(super) fn of_integer(self, word: u32, encoding: Encoding) -> u32 {
        let (number, highest) = (encoding.number(word), encoding.limits().1);
        let narrower = |bits: u8| match encoding {
            Encoding::Sint(_) => Encoding::Sint(bits.clamp(1, 32)),
            _ => Encoding::Uint(bits.clamp(1, 32)),
        };
        match self {
            Self::Zero => 0,
            Self::One => encoding.word(highest),
            Self::Inverted => encoding.unpack(encoding.pack(!word)),
            Self::NonNegative => encoding.word(number.max(0.0)),
            Self::Absolute => encoding.nearest(number.abs()),
            Self::LowBits(bits) => narrower(bits).unpack(narrower(bits).pack(word)),
            Self::SaturatedToBits(bits) => narrower(bits).nearest(number),
            Self::Float { fraction_bits: 23, .. } => encoding.nearest(f64::from(number as f32)),
            _ => word,
        }
    }
}

/// A place in the blender where numbers pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An input, before any clamp.
    Operand(Operand),
    /// A factor that is not `ZERO` or `ONE`.
    Factor,
    /// The result, before it is stored.
    Result,
    /// All of those, and each product.
    Everywhere,
}

/// A transform at one place, in some channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distortion {
    /// Where.
    pub place: Place,
    /// The mask of the channels.
    pub channels: u8,
    /// What.
    pub transform: Transform,
}

impl Distortion {
    #[inline]
    pub(super) fn applies(&self, place: Place, channel: usize) -> bool {
        (self.place == place || self.place == Place::Everywhere) && self.channels >> channel & 1 == 1
    }
}
