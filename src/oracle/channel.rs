//! What one draw may leave in one channel.

use super::{
    Allowed, Deviations, Fragment, Place, Transform,
    blender::{Blender, Choices},
    precision::{Conversion, Denormals, Precision, decode},
    span::Span,
};
use crate::{
    case::{Colour, RuleSet},
    desc::{ALPHA, BlendOp, Equation, Operand, Weight},
    format::{Encoding, FloatWidth, Format, linear_to_srgb},
};
use arrayvec::ArrayVec;

/// One channel of one target, under one draw that writes it.
pub(super) struct Channel<'a> {
    pub rules: RuleSet,
    pub format: Format,
    pub index: usize,
    pub encoding: Encoding,
    /// Whether sRGB blends encoded values, as at feature level 9_3.
    pub blends_encoded: bool,
    pub fragment: &'a Fragment,
    pub source: Colour,
    /// What the texel may hold before the draw.
    pub dest: &'a [Allowed; 4],
    /// A result whose being allowed is all that is asked, so that the work may stop once it is.
    pub sought: Option<f64>,
}

impl Channel<'_> {
    pub fn allowed(&self) -> Allowed {
        let mut allowed = match self.encoding {
            _ if self.format == Format::R9G9B9E5Sharedexp || self.deviates(Deviations::UNDEFINED) => {
                Allowed::ANY
            }
            Encoding::Uint(_) | Encoding::Sint(_) => self.integer(),
            _ if self.fragment.state.blend_enable && self.fragment.logic_op.is_none() => self.blended(),
            _ => self.written(),
        };
        allowed.settle(self.encoding);
        allowed
    }

    pub fn deviates(&self, deviation: Deviations) -> bool {
        self.fragment.deviations.contains(deviation)
    }

    #[inline]
    fn transforms(&self, place: Place, channel: usize) -> impl Iterator<Item = Transform> {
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

    fn distorted_integer(&self, place: Place, word: u32) -> u32 {
        self.transforms(place, self.index)
            .fold(word, |word, transform| transform.of_integer(word, self.encoding))
    }

    pub fn is_direct3d(&self) -> bool {
        self.rules == RuleSet::Direct3d
    }

    fn integer(&self) -> Allowed {
        let encoding = self.encoding;
        let word = self.distorted_integer(Place::Operand(Operand::Source), self.source.0[self.index]);
        let number = |result: u32| {
            encoding.number(encoding.unpack(encoding.pack(self.distorted_integer(Place::Result, result))))
        };
        let saturated = encoding.nearest(encoding.number(word));
        let wrapped = encoding.unpack(encoding.pack(word));
        if saturated != word && !self.is_direct3d() {
            return Allowed::ANY;
        }
        let Some(op) = self.fragment.logic_op else {
            let stored = if self.deviates(Deviations::WRAPPED_RESULT) { wrapped } else { saturated };
            return Allowed::exactly(number(stored));
        };
        let missing = Allowed::exactly(0.0);
        let from = usize::from(self.fragment.dest_from[self.index]);
        let dest = if self.format.encodings()[from].is_some() { &self.dest[from] } else { &missing };
        let mut allowed = Allowed::default();
        for source in [saturated, wrapped] {
            let result = |dest: u32| {
                let dest = self.distorted_integer(Place::Operand(Operand::Dest), dest);
                Span::point(number(encoding.unpack(encoding.pack(op.apply(source, dest)))))
            };
            if result(0) == result(!0) {
                allowed.insert(result(0));
            } else if dest.is_any() || dest.width(encoding) > 16.0 {
                return Allowed::ANY;
            }
            for span in dest.spans().filter(|span| span.high - span.low <= 16.0) {
                (span.low as i64..=span.high as i64).for_each(|code| allowed.insert(result(code as u32)));
            }
        }
        allowed
    }

    /// The encoding that the result is stored by.
    pub fn stored_as(&self) -> Encoding {
        let as_unorm = self.blends_encoded || self.deviates(Deviations::NO_SRGB_ENCODE);
        if self.encoding == Encoding::Srgb && as_unorm { Encoding::Unorm(8) } else { self.encoding }
    }

    fn store(&self, values: Span, conversion: Conversion, allowed: &mut Allowed) {
        let (encoding, values) = (self.stored_as(), self.distorted(Place::Result, self.index, values));
        let offset = self.transforms(Place::Result, self.index).find_map(|transform| match transform {
            Transform::Offset(codes) if encoding.clamp_range().is_some() => Some(Span::point(codes.into())),
            _ => None,
        });
        if self.deviates(Deviations::WRAPPED_RESULT) && encoding.clamp_range().is_some() && values.is_finite()
        {
            let (values, encoding) = match encoding {
                Encoding::Srgb => (values.map(linear_to_srgb, linear_to_srgb), Encoding::Unorm(8)),
                _ => (values, encoding),
            };
            let codes = conversion.codes(values.clamp((-32.0, 32.0)), encoding);
            let wrap = |code: i64| encoding.number(encoding.unpack(encoding.pack(code as u32)));
            (codes.low as i64..=codes.high as i64)
                .take(64)
                .for_each(|code| allowed.insert(Span::point(wrap(code))));
        } else if let Some(offset) = offset {
            // SNORM has two lowest codes, and either may be where it stops.
            let ((lowest, highest), moved) = (encoding.limits(), conversion.store(values, encoding) + offset);
            allowed.insert(moved.clamp((lowest, highest)).hull(moved.clamp((lowest.max(-highest), highest))));
        } else {
            allowed.insert(conversion.store(values, encoding));
        }
    }

    /// The coarsest precisions that may blend the channel, each with the way it stores its result.
    fn blenders(&self) -> ArrayVec<(Precision, Conversion), 4> {
        let mut blenders = ArrayVec::new();
        let conversion = Conversion::of(self.rules);
        match self.stored_as() {
            Encoding::Float(width) => {
                let flushes =
                    self.is_direct3d() && self.fragment.state.equation(self.index).op.uses_factors();
                let denormals = if flushes { Denormals::Flushed } else { Denormals::KeptOrFlushed };
                blenders.push((Precision::Float(width, denormals), conversion));
            }
            encoding => {
                blenders.push((Precision::Fixed(encoding), conversion));
                // These are finer, but their values fall between the codes, so they err differently.
                if encoding.bits() < 8 {
                    blenders.push((Precision::Fixed(Encoding::Unorm(8)), conversion));
                }
                let finer = match encoding {
                    Encoding::Srgb => Precision::AsFineAsSrgb,
                    Encoding::Unorm(..8) => Precision::Shifting(Encoding::Unorm(8)),
                    _ => Precision::Shifting(encoding),
                };
                blenders.push((finer, conversion));
                if encoding.bits() <= 10 {
                    blenders.push((
                        Precision::Float(FloatWidth::F16, Denormals::KeptOrFlushed),
                        Conversion::Nearby,
                    ));
                }
            }
        }
        blenders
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

    fn written(&self) -> Allowed {
        let value = self.given(Operand::Source, self.index);
        if !value.is_finite() && !self.is_direct3d() {
            return Allowed::ANY;
        }
        let mut allowed = Allowed::default();
        let mut value = self.distorted(Place::Operand(Operand::Source), self.index, Span::point(value));
        match self.encoding {
            // Conversion rounds toward zero, so a finite value never becomes infinite [FS §3.2.2].
            Encoding::Float(width) if self.is_direct3d() && value.is_finite() => {
                value = value.clamp((-width.max(), width.max()))
            }
            Encoding::Unorm(..8) => {
                let through_eight_bits = Conversion::Nearby.store(value, Encoding::Unorm(8));
                self.store(decode(through_eight_bits, Encoding::Unorm(8)), Conversion::Nearby, &mut allowed);
            }
            _ => {}
        }
        self.store(value, Conversion::of(self.rules), &mut allowed);
        allowed
    }

    /// What the blender may read from a channel of the destination, a span for each behaviour.
    fn dest_values(&self, channel: usize) -> ArrayVec<Span, 5> {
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

    /// The choices that can change the result, given the values that the equation reads.
    fn open_choices(&self, reads: &[(Operand, usize)]) -> Choices {
        let mut choices = Choices::empty();
        let vulkan_snorm = matches!(self.encoding, Encoding::Snorm(_)) && !self.is_direct3d();
        let unsigned_float = matches!(self.encoding, Encoding::Float(width) if !width.is_signed());
        choices.set(Choices::CLAMP_FACTORS, vulkan_snorm);
        for &(operand, channel) in reads.iter().filter(|read| read.0 != Operand::Dest) {
            let (value, is_constant) = (self.given(operand, channel), operand == Operand::Constant);
            if value.is_nan() && self.encoding.clamp_range().is_some() {
                choices |= Choices::LATE_NAN;
            } else if vulkan_snorm && is_constant && value.abs() > 1.0 {
                choices |= Choices::RAW_CONSTANT;
            } else if unsigned_float && value < 0.0 {
                choices |= if is_constant { Choices::UNSIGNED_CONSTANT } else { Choices::UNSIGNED_SOURCES };
            }
        }
        choices
    }

    fn blended(&self) -> Allowed {
        let equation = self.fragment.state.equation(self.index);
        let weighs = self.deviates(Deviations::WEIGHTED_MIN_MAX);
        let reads =
            reads(if weighs { Equation { op: BlendOp::Add, ..equation } } else { equation }, self.index);
        let dests = self.dest_values(self.index);
        let reads_dest_alpha = self.index != ALPHA && reads.contains(&(Operand::Dest, ALPHA));
        let dest_alphas =
            if reads_dest_alpha { self.dest_values(ALPHA) } else { ArrayVec::from_iter([Span::ONE]) };
        let given_is_finite = |&(operand, channel): &(Operand, usize)| {
            operand == Operand::Dest || self.given(operand, channel).is_finite()
        };
        let given_are_finite = reads.iter().all(given_is_finite);
        let finite = given_are_finite && dests.iter().chain(&dest_alphas).all(|span| span.is_finite());
        if !finite && !self.is_direct3d() {
            return Allowed::ANY;
        }

        let open = self.open_choices(&reads);
        let mut allowed = Allowed::default();
        for choices in
            (0..=open.bits()).map(Choices::from_bits_truncate).filter(|&choices| open.contains(choices))
        {
            if choices.contains(Choices::RAW_CONSTANT) && !choices.contains(Choices::CLAMP_FACTORS) {
                continue;
            }
            for (precision, conversion) in self.blenders() {
                for (&dest, &dest_alpha) in
                    dests.iter().flat_map(|dest| dest_alphas.iter().map(move |alpha| (dest, alpha)))
                {
                    let blender = Blender { channel: self, precision, choices, dest, dest_alpha };
                    let regroups = given_are_finite && matches!(self.encoding, Encoding::Float(_));
                    let mut result = blender.evaluate(equation, regroups && finite);
                    // An earlier draw may have left either an infinity or a number that can be regrouped.
                    let numbers = |span: Span| span.within(self.encoding.limits());
                    if regroups
                        && !finite
                        && let Some((dest, dest_alpha)) = numbers(dest).zip(numbers(dest_alpha))
                    {
                        result =
                            result.hull(Blender { dest, dest_alpha, ..blender }.evaluate(equation, true));
                    }
                    // An overflow makes Inf the output of a computation, which Vulkan need not support.
                    if !result.is_finite() && !self.is_direct3d() {
                        return Allowed::ANY;
                    }
                    self.store(result, conversion, &mut allowed);
                    if self.sought.is_some_and(|sought| allowed.contains(sought)) {
                        return allowed;
                    }
                }
            }
        }
        // Both of SNORM's lowest codes mean −1, so a blender that changes nothing may leave either.
        let lowest = self.encoding.limits().0;
        if matches!(self.encoding, Encoding::Snorm(_))
            && self.dest[self.index].contains(lowest)
            && allowed.contains(lowest + 1.0)
        {
            allowed.insert(Span::point(lowest));
        }
        allowed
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
