//! One channel under one draw, and the values that go into it.

use super::{Allowed, Deviations, Fragment, Place, Transform, precision::decode, span::Span};
use crate::{
    case::Colour,
    desc::{ALPHA, Equation, Operand, Weight},
    format::{Encoding, Format, linear_to_srgb},
    rules::Rules,
};
use arrayvec::ArrayVec;

/// One channel of one target, under one draw that writes it.
pub(super) struct Channel<'a> {
    pub rules: &'static Rules,
    pub format: Format,
    pub index: usize,
    pub encoding: Encoding,
    /// Whether sRGB blends encoded values, as at feature level 9_3.
    pub blends_encoded: bool,
    /// Whether the source is stored unblended, and is read back unchanged if the target can hold it.
    pub is_intact: bool,
    pub fragment: &'a Fragment,
    pub source: Colour,
    /// What the texel may hold before the draw.
    pub dest: &'a [Allowed; 4],
    /// A result whose being allowed is all that is asked, so that the work may stop once it is.
    pub sought: Option<f64>,
}

impl Channel<'_> {
    pub fn deviates(&self, deviation: Deviations) -> bool {
        self.fragment.deviations.contains(deviation)
    }

    /// What a hypothesis does at a place.
    #[inline]
    pub fn transforms(&self, place: Place, channel: usize) -> impl Iterator<Item = Transform> {
        let distortions = self.fragment.distortions.iter().map_while(Option::as_ref);
        distortions
            .filter(move |distortion| distortion.applies(place, channel))
            .map(|distortion| distortion.transform)
    }

    /// What a hypothesis makes of the values at a place.
    #[inline]
    pub fn distorted(&self, place: Place, channel: usize, values: Span) -> Span {
        self.transforms(place, channel).fold(values, |values, transform| transform.of_span(values))
    }

    /// The encoding that the result is stored by.
    pub fn stored_as(&self) -> Encoding {
        let as_unorm = self.blends_encoded || self.deviates(Deviations::NO_SRGB_ENCODE);
        if self.encoding == Encoding::Srgb && as_unorm { Encoding::Unorm(8) } else { self.encoding }
    }

    /// A channel of the source, the second source or the constant, as the shader or program gave it.
    pub fn given(&self, operand: Operand, channel: usize) -> f64 {
        let colour = match operand {
            Operand::SecondSource => self.fragment.second_source,
            Operand::Constant => self.fragment.constant,
            _ => self.source,
        };
        let value = f64::from(colour.floats()[channel]);
        let encoded = self.blends_encoded
            && operand == Operand::Source
            && channel != ALPHA
            && self.encoding == Encoding::Srgb;
        if encoded { linear_to_srgb(value.clamp(0.0, 1.0)) } else { value }
    }

    /// What the blender may read from a channel of the destination, a span for each behaviour.
    pub fn dest_values(&self, channel: usize) -> ArrayVec<Span, 5> {
        let channel = usize::from(self.fragment.dest_from[channel]);
        let Some(encoding) = self.format.encodings()[channel] else {
            return ArrayVec::from_iter([if channel == ALPHA { Span::ONE } else { Span::ZERO }]);
        };
        let as_unorm = self.blends_encoded || self.deviates(Deviations::NO_SRGB_DECODE);
        let encoding = if encoding == Encoding::Srgb && as_unorm { Encoding::Unorm(8) } else { encoding };
        if self.dest[channel].is_any() {
            let everything = Span { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true };
            return ArrayVec::from_iter([encoding
                .clamp_range()
                .map_or(everything, |(low, high)| Span::new(low, high))]);
        }
        self.dest[channel].spans().map(|stored| decode(stored, encoding)).collect()
    }
}

/// The operands and channels that an equation reads for `channel`.
pub fn reads(equation: Equation, channel: usize) -> ArrayVec<(Operand, usize), 6> {
    let mut reads = ArrayVec::from_iter([(Operand::Source, channel), (Operand::Dest, channel)]);
    for factor in [equation.src, equation.dest].into_iter().filter(|_| equation.op.uses_factors()) {
        match factor.weight(channel) {
            Weight::Zero | Weight::One => {}
            Weight::Plain(operand, channel) | Weight::Inverse(operand, channel) => {
                reads.push((operand, channel))
            }
            Weight::Saturate => reads.extend([(Operand::Source, ALPHA), (Operand::Dest, ALPHA)]),
        }
    }
    reads
}
