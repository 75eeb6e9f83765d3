//! The sets of values that registers and targets hold, and rounding onto them.

use blendfuzz::format::{Encoding, FloatWidth};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Up,
}

impl Rounding {
    pub fn apply(self, position: f64) -> f64 {
        match self {
            Self::Nearest => position.round_ties_even(),
            Self::TowardZero => position.trunc(),
            Self::Up => position.ceil(),
        }
    }
}

pub fn from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

pub fn to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grid {
    /// Multiples of one over this number.
    Fixed(f64),
    /// The values of the sRGB codes.
    Srgb,
    /// Floats with this many fraction bits, and this largest exponent.
    Float(i32, i32),
}

impl Grid {
    pub const HALF: Self = Self::Float(10, 15);
    pub const SINGLE: Self = Self::Float(23, 127);

    pub fn of(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Srgb => Self::Srgb,
            Encoding::Float(FloatWidth::F32) => Self::SINGLE,
            Encoding::Float(width) => Self::Float(width.fraction_bits() as i32, 15),
            _ => Self::Fixed(encoding.limits().1),
        }
    }

    /// Where a value lies among the codes of a normalized grid.
    pub fn position(self, value: f64) -> f64 {
        if let Self::Fixed(steps) = self { value * steps } else { to_srgb(value) * 255.0 }
    }

    /// The value at a position.
    pub fn value(self, position: f64) -> f64 {
        if let Self::Fixed(steps) = self { position / steps + 0.0 } else { from_srgb(position / 255.0) }
    }

    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        if !value.is_finite() {
            return value;
        }
        let Self::Float(fraction_bits, top) = self else {
            // Integer hardware has none of the noise that these doubles have.
            return self.value(rounding.apply(snapped(self.position(value), 1e-9)));
        };
        let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
        let step = 2f64.powi(exponent.max(1 - top) - fraction_bits);
        let rounded = rounding.apply(value / step) * step;
        let largest = 2f64.powi(top) * (2.0 - 2f64.powi(-fraction_bits));
        let toward_zero = rounding == Rounding::TowardZero || (rounding == Rounding::Up && value < 0.0);
        if rounded.abs() <= largest {
            rounded
        } else {
            if toward_zero { largest } else { f64::INFINITY }.copysign(value)
        }
    }
}

/// A position, moved onto a code that is within `reach` of it.
pub fn snapped(position: f64, reach: f64) -> f64 {
    if (position - position.round()).abs() <= reach { position.round() } else { position }
}
