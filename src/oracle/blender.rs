//! One legal blender's arithmetic, on intervals.

use super::{
    Deviations, Place,
    channel::Channel,
    precision::{Precision, decode, ends_on_codes},
    span::Span,
};
use crate::{
    desc::{ALPHA, BlendOp, Equation, Factor, Operand, Weight},
    format::Encoding,
    rules::Conversion,
};

bitflags::bitflags! {
    /// Points on which the rules leave a blender a choice. Each choice gets a range of its own.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Choices: u8 {
        /// A NaN input to a normalized target stays NaN until the result is stored.
        const LATE_NAN = 1;
        /// SNORM factors are clamped to −1 to 1.
        const CLAMP_FACTORS = 1 << 1;
        /// With that, the constant is clamped only as a factor.
        const RAW_CONSTANT = 1 << 2;
        /// Negative shader outputs become 0 on the way to an unsigned float.
        const UNSIGNED_SOURCES = 1 << 3;
        /// So does a negative constant.
        const UNSIGNED_CONSTANT = 1 << 4;
    }
}

/// One legal blender: a precision, and a side taken on each choice.
#[derive(Clone, Copy)]
pub(super) struct Blender<'a> {
    pub channel: &'a Channel<'a>,
    pub precision: Precision,
    pub choices: Choices,
    pub dest: Span,
    pub dest_alpha: Span,
}

impl Blender<'_> {
    #[inline]
    fn input(&self, operand: Operand, index: usize) -> Span {
        let channel = self.channel;
        // At the target's precision, alpha has its own.
        let precision = match (self.precision, channel.format.encodings()[index]) {
            (Precision::Fixed(own), alpha) if index == ALPHA && own == channel.stored_as() => {
                Precision::Fixed(alpha.unwrap_or(if own == Encoding::Srgb {
                    Encoding::Unorm(8)
                } else {
                    own
                }))
            }
            _ => self.precision,
        };
        let (unclamped, unsigned) = match operand {
            Operand::Dest => {
                let dest = if index == channel.index { self.dest } else { self.dest_alpha };
                let dest = channel.distorted(Place::Operand(operand), index, dest);
                // Decoding sRGB has its own tolerance, which already reaches toward both neighbours.
                return if precision == Precision::Fixed(Encoding::Srgb) {
                    dest
                } else {
                    precision.round(dest)
                };
            }
            Operand::Source => (channel.deviates(Deviations::UNCLAMPED_SOURCE), Choices::UNSIGNED_SOURCES),
            Operand::SecondSource => {
                (channel.deviates(Deviations::UNCLAMPED_SECOND_SOURCE), Choices::UNSIGNED_SOURCES)
            }
            Operand::Constant => (
                channel.deviates(Deviations::UNCLAMPED_CONSTANT)
                    || self.choices.contains(Choices::RAW_CONSTANT),
                Choices::UNSIGNED_CONSTANT,
            ),
        };
        let mut value =
            channel.distorted(Place::Operand(operand), index, Span::point(channel.given(operand, index)));
        if let Some(range) = channel.encoding.clamp_range() {
            value = if self.choices.contains(Choices::LATE_NAN) { value } else { value.replacing_nan(0.0) };
            value = if unclamped { value } else { value.clamp(range) };
        } else if self.choices.contains(unsigned) {
            value = value.clamp((0.0, f64::INFINITY));
        }
        if channel.stored_as() == Encoding::Srgb && matches!(precision, Precision::Float(..)) && !unclamped {
            // The input may be converted to the target's format first, and read back as a destination is.
            let encoding = if index == ALPHA { Encoding::Unorm(8) } else { Encoding::Srgb };
            value = value.hull(decode(
                Conversion::EitherNeighbour.codes(Span { nan: false, ..value }, encoding),
                encoding,
            ));
        }
        precision.round_input(value)
    }

    #[inline]
    fn factor(&self, weight: Weight) -> Span {
        let factor = match weight {
            Weight::Zero => return Span::ZERO,
            Weight::One => return Span::ONE,
            Weight::Plain(operand, index) => self.input(operand, index),
            Weight::Inverse(operand, index) => Span::ONE - self.input(operand, index),
            Weight::Saturate => {
                self.input(Operand::Source, ALPHA).min(Span::ONE - self.input(Operand::Dest, ALPHA))
            }
        };
        let factor =
            self.precision.round_factor(self.channel.distorted(Place::Factor, self.channel.index, factor));
        let clamps = self.choices.contains(Choices::CLAMP_FACTORS)
            || self.channel.deviates(Deviations::CLAMPED_FACTORS);
        self.channel.encoding.clamp_range().filter(|_| clamps).map_or(factor, |range| factor.clamp(range))
    }

    #[inline]
    fn product(&self, value: Span, factor: Span) -> Span {
        if factor == Span::ONE {
            return value;
        }
        self.precision.round(self.channel.distorted(Place::Everywhere, self.channel.index, value * factor))
    }

    /// The source's term and the destination's: each a value with the op's sign, and its weight.
    #[inline]
    fn terms(&self, equation: Equation) -> [(Span, Weight); 2] {
        let index = self.channel.index;
        let (source, dest) = (self.input(Operand::Source, index), self.input(Operand::Dest, index));
        let weight = |factor| match factor {
            Factor::SrcAlphaSat if self.channel.deviates(Deviations::SATURATED_ALPHA) => Weight::Saturate,
            _ => Factor::weight(factor, index),
        };
        [
            (if equation.op == BlendOp::RevSubtract { -source } else { source }, weight(equation.src)),
            (if equation.op == BlendOp::Subtract { -dest } else { dest }, weight(equation.dest)),
        ]
    }

    /// The operand that a factor of 1 keeps and nothing is added to, if it lies on a normalized
    /// target's codes. No legal precision may lose it.
    #[inline]
    pub fn kept_codes(&self, equation: Equation) -> Option<Span> {
        let encoding = self.channel.stored_as();
        encoding.clamp_range().filter(|_| equation.op.uses_factors())?;
        let [source, dest] = self.terms(equation).map(|(value, weight)| (value, self.factor(weight)));
        let mut orders = [(source, dest), (dest, source)].into_iter();
        let ((kept, _), _) =
            orders.find(|&((_, factor), other)| factor == Span::ONE && other.0 * other.1 == Span::ZERO)?;
        ends_on_codes(kept, encoding).then_some(kept)
    }

    /// The equation's results, in every legal order of evaluation. Only finite floats are regrouped.
    #[inline]
    pub fn results(&self, equation: Equation, given_are_finite: bool) -> Span {
        let encoding = self.channel.encoding;
        let regroups = given_are_finite && matches!(encoding, Encoding::Float(_));
        let dests_are_finite = self.dest.is_finite() && self.dest_alpha.is_finite();
        let results = self.evaluate(equation, regroups && dests_are_finite);
        if !regroups || dests_are_finite {
            return results;
        }
        // An earlier draw may have left either an infinity or a number that can be regrouped.
        let numbers = self.dest.within(encoding.limits()).zip(self.dest_alpha.within(encoding.limits()));
        numbers.map_or(results, |(dest, dest_alpha)| {
            results.hull(Self { dest, dest_alpha, ..*self }.evaluate(equation, true))
        })
    }

    fn evaluate(&self, equation: Equation, regroups: bool) -> Span {
        let terms = self.terms(equation);
        if !equation.op.uses_factors() {
            let weighs = self.channel.deviates(Deviations::WEIGHTED_MIN_MAX);
            let [source, dest] = terms
                .map(|(value, weight)| if weighs { self.product(value, self.factor(weight)) } else { value });
            return if equation.op == BlendOp::Min { source.min(dest) } else { source.max(dest) };
        }
        let products = terms.map(|(value, weight)| match self.precision {
            // The sRGB grid has no negative half, so round before the sign goes on.
            Precision::Fixed(Encoding::Srgb) if value.low < 0.0 => -self.product(-value, self.factor(weight)),
            _ => self.product(value, self.factor(weight)),
        });
        let sum = self.sum(products[0], products[1]);
        if !regroups {
            return sum;
        }
        let factors = terms.map(|(_, weight)| self.factor(weight));
        if !factors.iter().all(|factor| [Span::ZERO, Span::ONE].contains(factor)) {
            sum.hull(self.regrouped(terms, products))
        } else if self.channel.deviates(Deviations::INTERPOLATED) && factors[0] != factors[1] {
            let [(source, source_weight), (dest, dest_weight)] = terms;
            self.interpolation(dest, source, source_weight).hull(self.interpolation(
                source,
                dest,
                dest_weight,
            ))
        } else {
            sum
        }
    }

    #[inline]
    fn interpolation(&self, from: Span, to: Span, weight: Weight) -> Span {
        self.sum(from, self.product(self.sum(to, -from), self.factor(weight)))
    }

    #[inline]
    fn sum(&self, a: Span, b: Span) -> Span {
        // Fixed-point addition is exact, and an sRGB sum is rounded as it is stored.
        if matches!(self.precision, Precision::Fixed(_) | Precision::Shifting(_)) {
            a + b
        } else {
            self.precision.round(a + b)
        }
    }

    /// The same sum in the other orders that floating-point blenders use.
    fn regrouped(&self, terms: [(Span, Weight); 2], products: [Span; 2]) -> Span {
        let [(source, source_weight), (dest, dest_weight)] = terms;
        // x·(1 − f) as x − x·f.
        let expanded = [0, 1].map(|term| match terms[term] {
            (value, Weight::Inverse(operand, index)) => {
                products[term].hull(self.sum(value, -self.product(value, self.input(operand, index))))
            }
            _ => products[term],
        });
        let factored = match (source_weight, dest_weight) {
            (Weight::Plain(a, i), Weight::Inverse(b, j)) if (a, i) == (b, j) => {
                self.interpolation(dest, source, source_weight)
            }
            (Weight::Inverse(a, i), Weight::Plain(b, j)) if (a, i) == (b, j) => {
                self.interpolation(source, dest, dest_weight)
            }
            _ if source_weight == dest_weight => {
                self.product(self.sum(source, dest), self.factor(source_weight))
            }
            _ => Span::EMPTY,
        };
        self.sum(expanded[0], expanded[1]).hull(factored)
    }
}
