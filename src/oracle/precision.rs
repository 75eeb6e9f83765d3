//! The roundings that the rules permit: within the blender, and on the way to memory.

use super::span::Span;
use crate::{
    format::{Encoding, FloatWidth, SRGB_VALUES, srgb_to_linear},
    rules::Conversion,
};
use std::sync::LazyLock;

/// A double's own error in a position among codes. Products of 16-bit codes lie 1/65535 apart.
const DOUBLE_NOISE: f64 = 1e-9;
/// The relative error of writing a code's value as a float32.
const FLOAT32_NOISE: f64 = f32::EPSILON as f64;
/// How far from a code Direct3D lets a value lie and still convert to it [FS §3.2.3.4, .6, .8].
const CONVERSION_REACH: f64 = 0.6;
/// How many codes a decoded sRGB value may be off, measured encoded [FS §3.2.3.7].
const SRGB_DECODE_REACH: f64 = 0.5;
/// Neighbouring sRGB codes differ by at least 0.89%, and floats with this many fraction bits by at
/// most 0.78%.
const SRGB_FRACTION_BITS: u32 = 7;

/// For each sRGB code, the linear values `reach` codes below and above it.
fn srgb_bounds(reach: f64) -> [Span; 256] {
    let at = |position: f64| srgb_to_linear(position.clamp(0.0, 255.0) / 255.0);
    std::array::from_fn(|code| Span::new(at(code as f64 - reach), at(code as f64 + reach)))
}

static SRGB_CONVERTS_FROM: LazyLock<[Span; 256]> = LazyLock::new(|| srgb_bounds(CONVERSION_REACH));
static SRGB_DECODES_TO: LazyLock<[Span; 256]> = LazyLock::new(|| {
    let mut bounds = srgb_bounds(SRGB_DECODE_REACH);
    (bounds[0], bounds[255]) = (Span::ZERO, Span::ONE);
    bounds
});

/// The values that the blender may read from stored numbers.
#[inline]
pub(super) fn decode(stored: Span, encoding: Encoding) -> Span {
    match encoding {
        Encoding::Srgb => {
            stored.map(|low| SRGB_DECODES_TO[low as usize].low, |high| SRGB_DECODES_TO[high as usize].high)
        }
        Encoding::Unorm(_) | Encoding::Snorm(_) => {
            let value = |code: f64| (code / encoding.limits().1).max(-1.0);
            stored.map(value, value)
        }
        _ => stored,
    }
}

/// The codes next below and above a span of values, where within `noise` of a code is that code.
#[inline]
fn neighbouring_codes(values: Span, encoding: Encoding, noise: f64) -> Span {
    if encoding == Encoding::Srgb {
        let slack = noise + 1e-12;
        return values.map(
            |low| SRGB_VALUES.partition_point(|&value| value <= low + low * slack).saturating_sub(1) as f64,
            |high| SRGB_VALUES.partition_point(|&value| value < high - high * slack).min(255) as f64,
        );
    }
    let scale = encoding.limits().1;
    let floor = |position: f64| (position + (position.abs() * noise).min(0.25) + DOUBLE_NOISE).floor();
    values.map(|low| floor(low * scale), |high| -floor(-high * scale))
}

/// The codes that lie within Direct3D's reach of a span of values.
#[inline]
fn nearby_codes(values: Span, encoding: Encoding) -> Span {
    if encoding == Encoding::Srgb {
        return values.map(
            |low| SRGB_CONVERTS_FROM.partition_point(|bounds| bounds.high < low).min(255) as f64,
            |high| SRGB_CONVERTS_FROM.partition_point(|bounds| bounds.low <= high).saturating_sub(1) as f64,
        );
    }
    let scale = encoding.limits().1;
    values
        .map(|low| (low * scale - CONVERSION_REACH).ceil(), |high| (high * scale + CONVERSION_REACH).floor())
}

/// What becomes of float32 denormals. Smaller floats always keep theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Denormals {
    Kept,
    Flushed,
    KeptOrFlushed,
}

/// The values that a blender's registers can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    /// Those of a normalized encoding.
    Fixed(Encoding),
    /// The same, with inputs rounded to a nearby code and each factor held as the nearest binary
    /// fraction of that width, so as to shift where it would divide.
    Shifting(Encoding),
    /// Those of a float.
    Float(FloatWidth, Denormals),
    /// Those of the coarsest float that is everywhere as fine as sRGB's codes.
    AsFineAsSrgb,
    /// Every value.
    Exact,
}

impl Precision {
    /// Every result of rounding the span, in either direction, to this or a finer precision.
    #[inline]
    pub fn round(self, span: Span) -> Span {
        self.round_with(span, 0.0)
    }

    /// The same for a value that a shader gave as a float32.
    #[inline]
    pub fn round_input(self, span: Span) -> Span {
        match self {
            Self::Shifting(encoding) => nearby_codes(span, encoding)
                .map(|low| low / encoding.limits().1, |high| high / encoding.limits().1),
            _ => self.round_with(span, FLOAT32_NOISE),
        }
    }

    /// The same for a factor.
    #[inline]
    pub fn round_factor(self, span: Span) -> Span {
        match self {
            Self::Fixed(Encoding::Srgb) => span,
            Self::Shifting(encoding) => {
                let steps = encoding.limits().1 + 1.0;
                let binary = |value: f64| (value * steps).round() / steps;
                self.round(span).map(binary, binary)
            }
            _ => self.round(span),
        }
    }

    #[inline]
    fn round_with(self, span: Span, noise: f64) -> Span {
        match self {
            Self::Exact => span,
            // Only a hypothesis gets outside the curve, by leaving out a clamp.
            Self::Fixed(Encoding::Srgb) if span.low < 0.0 || span.high > 1.0 => span,
            Self::Fixed(Encoding::Srgb) => {
                let value = |code: f64| SRGB_VALUES[code as usize];
                neighbouring_codes(span, Encoding::Srgb, noise).map(value, value)
            }
            Self::Fixed(encoding) | Self::Shifting(encoding) => {
                let value = |code: f64| code / encoding.limits().1 + 0.0;
                neighbouring_codes(span, encoding, noise).map(value, value)
            }
            Self::AsFineAsSrgb => {
                let spacing = |value| {
                    FloatWidth::F32.spacing(value)
                        * f64::from(1 << (FloatWidth::F32.fraction_bits() - SRGB_FRACTION_BITS))
                };
                span.map(
                    |low| (low / spacing(low)).floor() * spacing(low),
                    |high| (high / spacing(high)).ceil() * spacing(high),
                )
            }
            Self::Float(width, denormals) => {
                let rounded = span.map(|low| width.floor(low), |high| width.ceil(high));
                if width != FloatWidth::F32 {
                    return rounded;
                }
                let flush =
                    |value: f64| if value.abs() < width.min_normal() { 0f64.copysign(value) } else { value };
                match denormals {
                    Denormals::Kept => rounded,
                    Denormals::Flushed => rounded.map(flush, flush),
                    Denormals::KeptOrFlushed => rounded.hull(rounded.map(flush, flush)),
                }
            }
        }
    }
}

/// Whether a span runs from one code's value to another's.
#[inline]
pub(super) fn ends_on_codes(values: Span, encoding: Encoding) -> bool {
    let is_code = |value| {
        let codes = neighbouring_codes(Span::point(value), encoding, FLOAT32_NOISE);
        codes.low == codes.high
    };
    values.is_finite() && is_code(values.low) && is_code(values.high)
}

impl Conversion {
    /// The codes that storing `values` may leave in a normalized channel.
    #[inline]
    pub(super) fn store(self, values: Span, encoding: Encoding) -> Span {
        let range = encoding.clamp_range().expect("only normalized channels have codes");
        self.codes(values.replacing_nan(0.0).clamp(range), encoding)
    }

    /// The codes for normalized values, which are not clamped here.
    #[inline]
    pub(super) fn codes(self, values: Span, encoding: Encoding) -> Span {
        let codes = match self {
            Self::Nearby => nearby_codes(values, encoding),
            Self::EitherNeighbour => neighbouring_codes(values, encoding, FLOAT32_NOISE),
        };
        // Codes have no −0.
        codes.map(|low| low + 0.0, |high| high + 0.0)
    }
}
