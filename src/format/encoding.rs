//! How one channel stores a number.

use super::FloatWidth;
use std::sync::LazyLock;

/// How one channel stores a number. Integer payloads are widths in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// Codes spread evenly over 0 to 1.
    Unorm(u8),
    /// Codes spread evenly over −1 to 1. The lowest two both mean −1.
    Snorm(u8),
    /// Eight bits along the sRGB curve.
    Srgb,
    /// Floating point.
    Float(FloatWidth),
    /// An unsigned integer.
    Uint(u8),
    /// A signed integer.
    Sint(u8),
}

/// The linear value of each sRGB code.
pub static SRGB_VALUES: LazyLock<[f64; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| srgb_to_linear(code as f64 / 255.0)));

/// The sRGB decoding curve, on 0 to 1.
pub fn srgb_to_linear(encoded: f64) -> f64 {
    // `libm` and not the platform's `pow`, so that a seed gives the same cases everywhere.
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::pow((encoded + 0.055) / 1.055, 2.4) }
}

/// The sRGB encoding curve, on 0 to 1.
pub fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055 }
}

impl Encoding {
    /// The number of stored bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Unorm(bits) | Self::Snorm(bits) | Self::Uint(bits) | Self::Sint(bits) => bits as u32,
            Self::Srgb => 8,
            Self::Float(width) => width.bits(),
        }
    }

    /// The stored bits, all set.
    #[inline]
    pub const fn bit_mask(self) -> u32 {
        u32::MAX >> (32 - self.bits())
    }

    #[inline]
    pub(super) const fn has_signed_codes(self) -> bool {
        matches!(self, Self::Snorm(_) | Self::Sint(_))
    }

    /// The lowest and highest stored number: codes, or for floats the finite values.
    #[inline]
    pub fn limits(self) -> (f64, f64) {
        match self {
            Self::Float(width) if width.is_signed() => (-width.max(), width.max()),
            Self::Float(width) => (0.0, width.max()),
            _ if self.has_signed_codes() => {
                let highest = f64::from(self.bit_mask() >> 1);
                (-highest - 1.0, highest)
            }
            _ => (0.0, self.bit_mask().into()),
        }
    }

    /// The range that inputs and results are clamped to, for normalized encodings.
    #[inline]
    pub fn clamp_range(self) -> Option<(f64, f64)> {
        match self {
            Self::Unorm(_) | Self::Srgb => Some((0.0, 1.0)),
            Self::Snorm(_) => Some((-1.0, 1.0)),
            _ => None,
        }
    }

    /// A [`super::Texel`]'s word as people read it: the code, or for floats the value.
    #[inline]
    pub fn number(self, word: u32) -> f64 {
        match self {
            Self::Float(_) => f32::from_bits(word).into(),
            _ if self.has_signed_codes() => word.cast_signed().into(),
            _ => word.into(),
        }
    }

    /// The inverse of [`Self::number`].
    #[inline]
    pub fn word(self, number: f64) -> u32 {
        match self {
            Self::Float(_) => (number as f32).to_bits(),
            _ => number as i64 as u32,
        }
    }

    /// The value that the blender reads from a word.
    #[inline]
    pub fn decode(self, word: u32) -> f64 {
        match self {
            Self::Unorm(_) | Self::Snorm(_) => (self.number(word) / self.limits().1).max(-1.0),
            Self::Srgb => SRGB_VALUES[word as usize & 255],
            _ => self.number(word),
        }
    }

    /// The word whose value is nearest. NaN becomes 0 where it cannot be stored.
    pub fn nearest(self, value: f64) -> u32 {
        let (lowest, highest) = self.limits();
        self.word(match self {
            Self::Unorm(_) => (value.clamp(0.0, 1.0) * highest).round(),
            Self::Snorm(_) => (value.clamp(-1.0, 1.0) * highest).round(),
            Self::Srgb => (linear_to_srgb(value.clamp(0.0, 1.0)) * highest).round(),
            Self::Float(width) => width.nearest(value),
            Self::Uint(_) | Self::Sint(_) => value.round().clamp(lowest, highest),
        })
    }

    /// Whether a word is one that the channel can store.
    #[inline]
    pub fn holds(self, word: u32) -> bool {
        match self {
            Self::Float(width) => width.holds(f32::from_bits(word)),
            _ => self.unpack(self.pack(word)) == word,
        }
    }

    /// A word's bits in memory.
    #[inline]
    pub fn pack(self, word: u32) -> u32 {
        match self {
            Self::Float(width) => width.to_bits(f32::from_bits(word)) & self.bit_mask(),
            _ => word & self.bit_mask(),
        }
    }

    /// The word for bits from memory.
    #[inline]
    pub fn unpack(self, bits: u32) -> u32 {
        let spare = 32 - self.bits();
        match self {
            Self::Float(width) => width.value_of(bits).to_bits(),
            _ if self.has_signed_codes() => ((bits << spare).cast_signed() >> spare).cast_unsigned(),
            _ => bits,
        }
    }

    /// How many codes apart two stored numbers lie. Neither may be NaN.
    pub fn distance(self, a: f64, b: f64) -> f64 {
        let ordinal = |number: f64| match self {
            Self::Float(width) => f64::from(width.to_bits(number.abs() as f32)).copysign(number),
            _ => number,
        };
        (ordinal(a) - ordinal(b)).abs()
    }
}
