//! Pixel values: mostly ones that tell states apart, then the troublemakers.

use crate::{
    case::{Colour, encoding_for},
    format::{Encoding, FloatWidth, Format, Scalar, Texel},
};
use fastrand::Rng;

/// A value that an encoding holds exactly, between `low` and `high` on a scale of 0 to 1.
pub fn exact_between(rng: &mut Rng, encoding: Encoding, low: f64, high: f64) -> f64 {
    let value = low + rng.f64() * (high - low);
    match encoding {
        Encoding::Uint(_) | Encoding::Sint(_) => {
            encoding.number(encoding.unpack(rng.u32(..) & encoding.bit_mask()))
        }
        // Few enough bits that many products are exact too.
        Encoding::Float(_) => encoding.decode(encoding.nearest((value * 1024.0).round() / 1024.0)),
        _ => encoding.decode(encoding.nearest(value)),
    }
}

/// A value that an encoding holds exactly, now and then outside 0 to 1 where it can.
fn exact(rng: &mut Rng, encoding: Encoding) -> f64 {
    match encoding {
        Encoding::Snorm(_) if rng.u8(..3) == 0 => exact_between(rng, encoding, -1.0, 0.0),
        Encoding::Float(_) if rng.u8(..8) == 0 => exact_between(rng, encoding, -2.0, 4.0),
        _ => exact_between(rng, encoding, 0.0, 1.0),
    }
}

/// A value that blenders and conversions get wrong.
fn troublemaker(rng: &mut Rng, encoding: Encoding) -> f64 {
    let (lowest, highest) = encoding.limits();
    if matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_)) {
        let beyond = (highest * (1.0 + 3.0 * rng.f64())).round();
        return [lowest, highest, 0.0, 1.0, highest + 1.0, lowest - 1.0, beyond, f64::from(u32::MAX)]
            [rng.u8(..8) as usize];
    }
    let sign = if rng.u8(..4) == 0 { -1.0 } else { 1.0 };
    let small = (1.0 + rng.f64()) / f64::from(1u32 << rng.u8(9..26));
    match rng.u8(..20) {
        0..=2 => 0.0,
        3..=5 => 1.0,
        6 | 7 => -2.0 * rng.f64(),
        8 | 9 => 1.0 + 2.0 * rng.f64(),
        10 => sign * small,
        11 => sign * (1.0 - small),
        12 => {
            // Halfway between two neighbours.
            let value = exact_between(rng, encoding, 0.0, 1.0);
            match encoding {
                Encoding::Float(width) => value + width.spacing(value) / 2.0,
                _ => (value + encoding.decode(encoding.nearest(value).saturating_sub(1))) / 2.0,
            }
        }
        13 => sign * FloatWidth::F32.min_normal() * rng.f64(),
        14 => sign * FloatWidth::F16.min_normal() * rng.f64(),
        15 => sign * [1000.0, 65504.0, 70000.0, 1e19, f64::from(f32::MAX)][rng.u8(..5) as usize],
        16 => sign * f64::INFINITY,
        17 => f64::NAN,
        18 => -0.0,
        _ => -1.0,
    }
}

/// How the values of one pixel, or one constant, are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// Values that the format holds exactly, which keep ranges narrow.
    Exact,
    /// Any values from 0 to 1.
    Inexact,
    /// Exact values, with troublemakers in some channels.
    Troubled,
}

impl Flavour {
    /// Mostly [`Self::Exact`].
    pub fn pick(rng: &mut Rng) -> Self {
        match rng.u8(..16) {
            0..=2 => Self::Troubled,
            3 | 4 => Self::Inexact,
            _ => Self::Exact,
        }
    }

    fn value(self, rng: &mut Rng, encoding: Encoding) -> f64 {
        match self {
            Self::Troubled if rng.bool() => troublemaker(rng, encoding),
            Self::Inexact if !matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_)) => rng.f64(),
            _ => exact(rng, encoding),
        }
    }

    /// A shader output or constant bound for `format`.
    pub fn colour(self, rng: &mut Rng, format: Format) -> Colour {
        let scalar = format.scalar();
        Colour(std::array::from_fn(|channel| match self.value(rng, encoding_for(format, channel)) {
            nan if nan.is_nan() && scalar == Scalar::Float => {
                [0x7fc0_0000, 0xffc0_0000, 0x7fc1_2345, 0x7fa0_0000][rng.u8(..4) as usize]
            }
            value => scalar.word(value),
        }))
    }

    /// What a target of `format` starts with.
    pub fn texel(self, rng: &mut Rng, format: Format) -> Texel {
        let encodings = format.encodings();
        Texel(std::array::from_fn(|channel| {
            let Some(encoding) = encodings[channel] else { return 0 };
            match self.value(rng, encoding) {
                // Only an upload can give SNORM its lowest code.
                value if value < -1.0 && matches!(encoding, Encoding::Snorm(_)) => {
                    encoding.word(encoding.limits().0)
                }
                nan if nan.is_nan() && matches!(encoding, Encoding::Float(_)) => 0x7fc0_0000,
                value => encoding.nearest(value),
            }
        }))
    }
}
