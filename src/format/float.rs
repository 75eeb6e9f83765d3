//! The four floating-point widths that targets store.

/// A floating-point channel's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatWidth {
    /// IEEE single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// Unsigned, with 5 exponent and 6 fraction bits.
    F11,
    /// Unsigned, with 5 exponent and 5 fraction bits.
    F10,
}

const SMALL_EXPONENT_BITS: u32 = 5;
const SMALL_MIN_NORMAL: f32 = 1.0 / (1 << 14) as f32;

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl FloatWidth {
    /// The number of stored bits.
    pub const fn bits(self) -> u32 {
        match self {
            Self::F32 => 32,
            Self::F16 => 16,
            Self::F11 => 11,
            Self::F10 => 10,
        }
    }

    /// The number of stored fraction bits.
    pub const fn fraction_bits(self) -> u32 {
        match self {
            Self::F32 => 23,
            Self::F16 => 10,
            Self::F11 => 6,
            Self::F10 => 5,
        }
    }

    /// Whether negative values can be stored.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }

    const fn max_exponent(self) -> i32 {
        if matches!(self, Self::F32) { 127 } else { 15 }
    }

    /// The largest finite value.
    #[inline]
    pub fn max(self) -> f64 {
        power_of_two(self.max_exponent()) * (2.0 - power_of_two(-(self.fraction_bits() as i32)))
    }

    /// The smallest positive value that is not denormal.
    #[inline]
    pub fn min_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent())
    }

    /// The distance between neighbouring values around `value`.
    #[inline]
    pub fn spacing(self, value: f64) -> f64 {
        let exponent = ((value.to_bits() >> 52) & 0x7ff) as i32 - 1023;
        power_of_two(exponent.max(1 - self.max_exponent()) - self.fraction_bits() as i32)
    }

    /// Rounds to the width's precision with `round`, ignoring its sign bit and its largest value.
    #[inline]
    fn quantize(self, value: f64, round: impl Fn(f64) -> f64) -> f64 {
        let spacing = self.spacing(value);
        round(value / spacing) * spacing
    }

    /// The largest value of this precision that is at most `value`, as if the width were signed.
    #[inline]
    pub fn floor(self, value: f64) -> f64 {
        let rounded = self.quantize(value, f64::floor);
        if rounded < -self.max() {
            f64::NEG_INFINITY
        } else if rounded > self.max() && value.is_finite() {
            self.max()
        } else {
            rounded
        }
    }

    /// The smallest value of this precision that is at least `value`, as if the width were signed.
    #[inline]
    pub fn ceil(self, value: f64) -> f64 {
        -self.floor(-value)
    }

    /// The nearest value that can be stored. Finite values stay finite.
    pub fn nearest(self, value: f64) -> f64 {
        if value.is_nan() {
            value
        } else if !self.is_signed() && value <= 0.0 {
            0.0
        } else if value.is_finite() {
            self.quantize(value, f64::round_ties_even).clamp(-self.max(), self.max())
        } else {
            value
        }
    }

    /// Whether the width can store exactly these bits.
    #[inline]
    pub fn holds(self, value: f32) -> bool {
        let magnitude = value.abs().to_bits();
        let dropped = 23 - self.fraction_bits();
        let fits = match magnitude >> 23 {
            _ if self == Self::F32 => true,
            113..=142 | 255 => magnitude.trailing_zeros() >= dropped,
            // A denormal loses one more bit for each step down, but must keep its leading one.
            exponent @ ..113 => {
                magnitude == 0 || (magnitude | 1 << 23).trailing_zeros() >= dropped + 113 - exponent
            }
            _ => false,
        };
        fits && (self.is_signed() || value.is_sign_positive())
    }

    /// The stored bits of a value that the width holds. A NaN keeps the top of its payload.
    #[inline]
    pub fn to_bits(self, value: f32) -> u32 {
        if self == Self::F32 {
            return value.to_bits();
        }
        let dropped = 23 - self.fraction_bits();
        let top_exponent = ((1 << SMALL_EXPONENT_BITS) - 1) << self.fraction_bits();
        let magnitude = value.abs();
        let bits = if !value.is_finite() {
            let payload = (value.to_bits() & 0x7f_ffff) >> dropped;
            let quiet = u32::from(value.is_nan() && payload == 0) << (self.fraction_bits() - 1);
            top_exponent | payload | quiet
        } else if magnitude < SMALL_MIN_NORMAL {
            (magnitude * (1 << (14 + self.fraction_bits())) as f32) as u32
        } else {
            (magnitude.to_bits() - ((127 - 15) << 23)) >> dropped
        };
        bits | u32::from(self.is_signed() && value.is_sign_negative()) << 15
    }

    /// The value of stored bits.
    #[inline]
    pub fn value_of(self, bits: u32) -> f32 {
        if self == Self::F32 {
            return f32::from_bits(bits);
        }
        let fraction = bits & ((1 << self.fraction_bits()) - 1);
        let widened = fraction << (23 - self.fraction_bits());
        let magnitude = match (bits >> self.fraction_bits()) & ((1 << SMALL_EXPONENT_BITS) - 1) {
            0 => (f32::from_bits(SMALL_MIN_NORMAL.to_bits() | widened) - SMALL_MIN_NORMAL).to_bits(),
            31 => 0x7f80_0000 | widened,
            exponent => (exponent + 127 - 15) << 23 | widened,
        };
        f32::from_bits(magnitude | (bits & 0x8000) << 16)
    }
}

#[cfg(test)]
mod tests {
    use super::FloatWidth::*;

    #[test]
    fn every_small_float_survives_a_round_trip() {
        for width in [F16, F11, F10] {
            for bits in 0..1 << width.bits() {
                let value = width.value_of(bits);
                assert_eq!(width.to_bits(value), bits);
                if !value.is_nan() {
                    let value = f64::from(value);
                    assert_eq!([width.floor(value), width.ceil(value), width.nearest(value)], [value; 3]);
                }
            }
        }
    }

    #[test]
    fn a_width_holds_just_the_values_of_its_bits() {
        for width in [F16, F11, F10] {
            let stored: std::collections::HashSet<u32> =
                (0..1 << width.bits()).map(|bits| width.value_of(bits).to_bits()).collect();
            for word in (0..1 << 20).flat_map(|high: u32| [high << 12, high << 12 | 1]) {
                assert_eq!(width.holds(f32::from_bits(word)), stored.contains(&word), "{width:?} {word:#x}");
            }
        }
    }

    #[test]
    fn known_values() {
        assert_eq!([F16.max(), F11.max(), F10.max()], [65504.0, 65024.0, 64512.0]);
        assert_eq!(F32.max(), f64::from(f32::MAX));
        assert_eq!(F16.to_bits(-2.0), 0xc000);
        assert_eq!(F11.to_bits(1.0), 0x3c0);
        assert_eq!([F16.floor(70000.0), F16.ceil(70000.0)], [65504.0, f64::INFINITY]);
        assert_eq!([F16.floor(0.1), F16.ceil(0.1)], [0.0999755859375, 0.10003662109375]);
        assert_eq!(F11.nearest(-1.0), 0.0);
    }
}
