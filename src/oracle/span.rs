//! Interval arithmetic that keeps infinities, NaN and the sign of zero.

use std::ops::{Add, Mul, Neg, Sub};

/// Every value from `low` to `high`, where −0 lies below +0, and perhaps NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
    pub nan: bool,
}

#[inline]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

#[inline]
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b || (a == b && a.is_sign_positive()) { a } else { b }
}

/// What `a + b` lost to rounding: Knuth's two-sum.
#[inline]
fn sum_error(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    (a - (sum - b_part)) + (b - b_part)
}

impl Span {
    pub const EMPTY: Self = Self::new(f64::INFINITY, f64::NEG_INFINITY);
    pub const NAN: Self = Self { nan: true, ..Self::EMPTY };
    pub const ZERO: Self = Self::new(0.0, 0.0);
    pub const ONE: Self = Self::new(1.0, 1.0);

    #[inline]
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high, nan: false }
    }

    #[inline]
    pub fn point(value: f64) -> Self {
        if value.is_nan() { Self::NAN } else { Self::new(value, value) }
    }

    #[inline]
    pub fn has_numbers(self) -> bool {
        self.low <= self.high
    }

    #[inline]
    pub fn is_finite(self) -> bool {
        !self.nan && self.low.is_finite() && self.high.is_finite()
    }

    /// The numbers that lie in a range, if any do.
    pub fn within(self, (low, high): (f64, f64)) -> Option<Self> {
        Some(Self::new(greater(self.low, low), lesser(self.high, high))).filter(|part| part.has_numbers())
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self {
            low: lesser(self.low, other.low),
            high: greater(self.high, other.high),
            nan: self.nan || other.nan,
        }
    }

    /// Moves the ends, by functions that never decrease.
    #[inline]
    pub fn map(self, low: impl FnOnce(f64) -> f64, high: impl FnOnce(f64) -> f64) -> Self {
        if self.has_numbers() {
            Self { low: low(self.low), high: high(self.high), nan: self.nan }
        } else {
            self
        }
    }

    #[inline]
    pub fn clamp(self, (lowest, highest): (f64, f64)) -> Self {
        let clamp = |value: f64| value.clamp(lowest, highest);
        self.map(clamp, clamp)
    }

    /// The span with `value` in place of NaN.
    #[inline]
    pub fn replacing_nan(self, value: f64) -> Self {
        if self.nan { Self { nan: false, ..self }.hull(Self::point(value)) } else { self }
    }

    /// The span with both zeros, if it has either.
    #[inline]
    pub fn either_zero(self) -> Self {
        self.map(|low| if low == 0.0 { -0.0 } else { low }, |high| if high == 0.0 { 0.0 } else { high })
    }

    /// The smaller operand. A NaN gives way to the other one, and zeros count as equal.
    #[inline]
    pub fn min(self, other: Self) -> Self {
        let mut result = Span { nan: self.nan && other.nan, ..Self::EMPTY };
        if self.has_numbers() && other.has_numbers() {
            let smaller = Self::new(self.low.min(other.low), self.high.min(other.high));
            result = result.hull(smaller.either_zero());
        }
        for (maybe_nan, survivor) in [(self, other), (other, self)] {
            if maybe_nan.nan {
                result = result.hull(Self { nan: false, ..survivor });
            }
        }
        result
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    /// The hull of `operation` at the four corners, where its extremes lie.
    fn corners(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let mut result = Span { nan: self.nan || other.nan, ..Self::EMPTY };
        if self.has_numbers() && other.has_numbers() {
            for a in [self.low, self.high] {
                for b in [other.low, other.high] {
                    result = result.hull(Self::point(operation(a, b)));
                }
            }
        }
        result
    }
}

impl Neg for Span {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low, nan: self.nan }
    }
}

impl Add for Span {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        if !(self.is_finite() && other.is_finite()) {
            let sum = self.corners(other, |a, b| a + b);
            return sum.map(
                |low| if low.is_finite() { low.next_down() } else { low },
                |high| if high.is_finite() { high.next_up() } else { high },
            );
        }
        // A double drops the 1e-30 from 1 − 1e-30, yet a blender that truncates must feel it.
        let (low, high) = (self.low + other.low, self.high + other.high);
        Self::new(
            if sum_error(self.low, other.low) < 0.0 { low.next_down() } else { low },
            if sum_error(self.high, other.high) > 0.0 { high.next_up() } else { high },
        )
    }
}

impl Sub for Span {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Span {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let finite = self.is_finite() && other.is_finite();
        if finite && self.low.is_sign_positive() && other.low.is_sign_positive() {
            return Self::new(self.low * other.low, self.high * other.high);
        }
        let mut product = self.corners(other, |a, b| a * b);
        for (a, b) in [(self, other), (other, self)] {
            // Corners miss a zero within one span, and the finite values within the other.
            if a.low <= 0.0
                && a.high >= 0.0
                && b.has_numbers()
                && (b.low.is_infinite() || b.high.is_infinite())
            {
                product.nan = true;
                if b.low < b.high {
                    product = product.hull(Self::ZERO.either_zero());
                }
            }
        }
        product
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    #[test]
    fn special_values_follow_ieee() {
        assert_eq!(Span::ZERO * Span::point(INF), Span::NAN);
        assert_eq!(Span::point(INF) - Span::point(INF), Span::NAN);
        assert!((Span::point(-0.0) + Span::ZERO).low.is_sign_positive());
        assert!((Span::point(-2.0) * Span::ZERO).high.is_sign_negative());
        assert_eq!(Span::NAN.max(Span::ONE), Span::ONE);
        assert_eq!(Span::NAN.min(Span::NAN), Span::NAN);
    }

    #[test]
    fn zero_inside_a_span_meets_infinity() {
        let product = Span::new(-1.0, 1.0) * Span::point(INF);
        assert_eq!(product, Span { low: -INF, high: INF, nan: true });
        assert_eq!(Span::ZERO * Span::new(-INF, INF), Span { nan: true, ..Span::ZERO });
    }

    #[test]
    fn a_term_too_small_for_a_double_still_counts() {
        let difference = Span::ONE - Span::point(1e-30);
        assert!(difference.low < 1.0 && difference.high == 1.0);
    }
}
