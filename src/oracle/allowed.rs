//! The set of results that one channel may hold.

use super::span::{Span, greater, lesser};
use crate::format::Encoding;
use arrayvec::ArrayVec;
use std::fmt;

const MOST_RANGES: usize = 4;

/// The stored numbers that a channel may hold: codes, or values for float formats.
///
/// Where the rules allow two behaviours there are two ranges, and the gap between them is refused.
#[derive(Clone, Debug, Default)]
pub struct Allowed {
    /// Inclusive, sorted and apart. One more than is kept, to merge from.
    ranges: ArrayVec<(f64, f64), { MOST_RANGES + 1 }>,
    nan: bool,
    any: bool,
}

/// −0 and +0 are different results.
impl PartialEq for Allowed {
    fn eq(&self, other: &Self) -> bool {
        let bits = |&(low, high): &(f64, f64)| (low.to_bits(), high.to_bits());
        (self.nan, self.any) == (other.nan, other.any)
            && self.ranges.iter().map(bits).eq(other.ranges.iter().map(bits))
    }
}

impl Allowed {
    /// The rules promise nothing.
    pub const ANY: Self = Self { ranges: ArrayVec::new_const(), nan: false, any: true };

    pub(super) const NONE: Self = Self { ranges: ArrayVec::new_const(), nan: false, any: false };

    /// Exactly one stored number, or any NaN.
    #[inline]
    pub fn exactly(number: f64) -> Self {
        let mut allowed = Self::default();
        allowed.insert(Span::point(number));
        allowed
    }

    /// The set of some inclusive ranges. A range of NaNs stands for NaN.
    pub fn from_ranges(ranges: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut allowed = Self::default();
        ranges.into_iter().for_each(|(low, high)| allowed.insert(Span::point(low).hull(Span::point(high))));
        allowed
    }

    /// The inclusive ranges, in order. −0 lies below +0.
    pub fn ranges(&self) -> &[(f64, f64)] {
        &self.ranges
    }

    /// Whether a NaN is allowed.
    pub fn allows_nan(&self) -> bool {
        self.nan
    }

    /// Whether anything is allowed, so that the channel proves nothing.
    pub fn is_any(&self) -> bool {
        self.any
    }

    /// Whether a stored number is allowed.
    #[inline]
    pub fn contains(&self, number: f64) -> bool {
        let within =
            |&(low, high): &(f64, f64)| low.total_cmp(&number).is_le() && number.total_cmp(&high).is_le();
        self.any || if number.is_nan() { self.nan } else { self.ranges.iter().any(within) }
    }

    /// Whether some result is in both sets.
    pub fn overlaps(&self, other: &Self) -> bool {
        let starts_within = |a: &Self, b: &Self| a.ranges.iter().any(|&(low, _)| b.contains(low));
        self.any
            || other.any
            || (self.nan && other.nan)
            || starts_within(self, other)
            || starts_within(other, self)
    }

    /// How many codes the ranges' ends lie apart, summed over the ranges.
    pub fn width(&self, encoding: Encoding) -> f64 {
        self.ranges.iter().map(|&(low, high)| encoding.distance(low, high)).sum()
    }

    #[inline]
    pub(super) fn insert(&mut self, span: Span) {
        self.nan |= span.nan;
        match span.has_numbers() {
            true if self.ranges.is_empty() => self.ranges.push((span.low, span.high)),
            true => self.merge(span.low, span.high),
            false => {}
        }
    }

    fn merge(&mut self, mut low: f64, mut high: f64) {
        self.ranges.retain(|&mut (other_low, other_high)| {
            let apart = other_high < low || high < other_low;
            if !apart {
                (low, high) = (lesser(low, other_low), greater(high, other_high));
            }
            apart
        });
        self.ranges.insert(self.ranges.partition_point(|range| range.0 < low), (low, high));
        if self.ranges.len() > MOST_RANGES {
            let gap = |index: usize| self.ranges[index].0 - self.ranges[index - 1].1;
            let nearest = (1..self.ranges.len()).min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap_or(1);
            self.ranges[nearest - 1].1 = self.ranges.remove(nearest).1;
        }
    }

    pub(super) fn unite(&mut self, other: &Self) {
        self.any |= other.any;
        other.spans().for_each(|span| self.insert(span));
    }

    /// Joins ranges with no code between them, and owns up if nothing is left to refuse.
    pub(super) fn settle(&mut self, encoding: Encoding) {
        for index in (1..self.ranges.len()).rev() {
            let (below, above) = (self.ranges[index - 1].1, self.ranges[index].0);
            if encoding.distance(below, above) <= 1.0 && below.is_finite() && above.is_finite() {
                self.ranges[index - 1].1 = self.ranges.remove(index).1;
            }
        }
        let (lowest, highest) = encoding.limits();
        // SNORM's two lowest codes are one value.
        let lowest = if matches!(encoding, Encoding::Snorm(_)) { -highest } else { lowest };
        if self.any || self.ranges.first().is_some_and(|&(low, high)| low <= lowest && high >= highest) {
            *self = Self::ANY;
        }
    }

    /// Whether an infinity or a NaN is among the results.
    pub(super) fn has_inf_or_nan(&self) -> bool {
        self.spans().any(|span| !span.is_finite())
    }

    /// Adds what a copy that keeps only values may make of the finite results [WebGPU, Texel Copies].
    pub(super) fn add_equivalents(&mut self, encoding: Encoding) {
        let reaches = |range| self.spans().any(|span| span.within(range).is_some());
        let lowest = encoding.limits().0;
        let equivalents = match encoding {
            Encoding::Snorm(_) if reaches((lowest, lowest + 1.0)) => Span::new(lowest, lowest + 1.0),
            Encoding::Float(width) => {
                let largest_subnormal = width.min_normal().next_down();
                if !reaches((-largest_subnormal, largest_subnormal)) {
                    return;
                }
                if width.is_signed() { Span::ZERO.either_zero() } else { Span::ZERO }
            }
            _ => return,
        };
        self.insert(equivalents);
        self.settle(encoding);
    }

    /// The ranges, then NaN.
    #[inline]
    pub(super) fn spans(&self) -> impl Iterator<Item = Span> + Clone {
        self.ranges.iter().map(|&(low, high)| Span::new(low, high)).chain(self.nan.then_some(Span::NAN))
    }
}

/// A stored number as people read it.
pub fn show_number(number: f64) -> impl fmt::Display {
    fmt::from_fn(move |f| match number.abs() {
        magnitude if magnitude == f64::INFINITY => f.write_str(if number < 0.0 { "-Inf" } else { "Inf" }),
        magnitude if magnitude.fract() == 0.0 && magnitude <= f64::from(u32::MAX) => write!(f, "{number}"),
        _ => write!(f, "{:?}", number as f32),
    })
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.any {
            return f.write_str("anything");
        }
        for (index, span) in self.spans().enumerate() {
            f.write_str(if index == 0 { "" } else { " or " })?;
            match span {
                Span { nan: true, .. } => f.write_str("NaN")?,
                Span { low, high, .. } if low.total_cmp(&high).is_eq() => write!(f, "{}", show_number(low))?,
                Span { low, high, .. } => write!(f, "{} to {}", show_number(low), show_number(high))?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_between_two_behaviours_is_refused() {
        let mut allowed = Allowed::exactly(100.0);
        allowed.insert(Span::new(3.0, 4.0));
        allowed.insert(Span::new(5.0, 6.0));
        allowed.settle(Encoding::Unorm(8));
        assert_eq!(allowed.to_string(), "3 to 6 or 100");
        assert!(!allowed.contains(50.0) && !allowed.contains(f64::NAN));
    }

    #[test]
    fn too_many_ranges_lose_their_smallest_gap() {
        let mut allowed = Allowed::default();
        [0.0, 40.0, 10.0, 13.0, 90.0].into_iter().for_each(|code| allowed.insert(Span::point(code)));
        assert_eq!(allowed.to_string(), "0 or 10 to 13 or 40 or 90");
    }
}
