//! What one draw may leave in one channel: the results of every legal blender, as they are stored.

use super::{
    Allowed, Deviations, Place, Transform,
    blender::{Blender, Choices},
    channel::{Channel, reads},
    precision::{Denormals, Precision, decode},
    span::Span,
};
use crate::{
    desc::{ALPHA, BlendOp, Equation, LogicOp, Operand},
    format::{Encoding, FloatWidth, Format, linear_to_srgb},
    rules::Conversion,
    validate::TargetState,
};
use arrayvec::ArrayVec;

/// A result that may lie this many codes apart could wrap to nearly anything.
const MOST_WRAPPED_CODES: f64 = 32.0;
/// A logic op is followed through this many codes of an operand. From more it could give nearly anything.
const MOST_LOGIC_CODES: f64 = 16.0;

fn codes(allowed: &Allowed) -> impl Iterator<Item = u32> {
    allowed.spans().flat_map(|span| span.low as i64..=span.high as i64).map(|code| code as u32)
}

impl Channel<'_> {
    pub fn allowed(&self) -> Allowed {
        let mut allowed = match self.encoding {
            _ if self.format == Format::R9G9B9E5Sharedexp || self.deviates(Deviations::UNDEFINED) => {
                Allowed::ANY
            }
            _ if self.fragment.components != [4; 2] && self.lacks_input() => Allowed::ANY,
            Encoding::Uint(_) | Encoding::Sint(_) => self.integer(),
            _ if self.fragment.blends() => self.blended(),
            _ => match (self.fragment.logic_op.filter(|_| self.format.takes_logic_ops()), self.written()) {
                (Some(_), source) if source.is_any() || source.width(self.encoding) > MOST_LOGIC_CODES => {
                    Allowed::ANY
                }
                (Some(op), source) => self.combined(op, codes(&source), |_, word| word),
                (None, source) => source,
            },
        };
        allowed.settle(self.encoding);
        allowed
    }

    /// Whether the result rests on a component that the shader does not output [FS §17.6, §17.15; Vulkan, Fragment
    /// Output Interface]. Even a factor of 0 does not help, since the value may be NaN.
    fn lacks_input(&self) -> bool {
        let components = self.fragment.components;
        let state = TargetState { blend_enable: self.fragment.blends(), ..self.fragment.state };
        if self.rules.needs_every_dual_source_input && state.is_dual_source() {
            return components[1] == 0 || state.lacks_any_input(self.format, components);
        }
        state.lacks_input(self.index, components)
    }

    fn distorted_integer(&self, place: Place, word: u32) -> u32 {
        self.transforms(place, self.index)
            .fold(word, |word, transform| transform.of_integer(word, self.encoding))
    }

    fn integer(&self) -> Allowed {
        let encoding = self.encoding;
        let word = self.distorted_integer(Place::Operand(Operand::Source), self.source.0[self.index]);
        let number = |result: u32| {
            encoding.number(encoding.unpack(encoding.pack(self.distorted_integer(Place::Result, result))))
        };
        let saturated = encoding.nearest(encoding.number(word));
        let wrapped = encoding.unpack(encoding.pack(word));
        if saturated != word && !self.rules.saturates_integers {
            return Allowed::ANY;
        }
        let Some(op) = self.fragment.logic_op else {
            let stored = if self.deviates(Deviations::WRAPPED_RESULT) { wrapped } else { saturated };
            return Allowed::exactly(number(stored));
        };
        self.combined(op, [saturated, wrapped], |place, word| self.distorted_integer(place, word))
    }

    /// The results of a logic op on each of some source codes. `distorted` is what a hypothesis does to a code.
    fn combined(
        &self,
        op: LogicOp,
        sources: impl IntoIterator<Item = u32>,
        distorted: impl Fn(Place, u32) -> u32,
    ) -> Allowed {
        let (encoding, from) = (self.encoding, usize::from(self.fragment.dest_from[self.index]));
        let stored = |word| encoding.unpack(encoding.pack(word));
        let dest = match self.format.encodings()[from] {
            None => &Allowed::exactly(0.0),
            Some(held) if self.dest[from].is_any() => &Allowed::from_ranges([held.limits()]),
            Some(_) => &self.dest[from],
        };
        let mut allowed = Allowed::default();
        for source in sources {
            let result = |dest: u32| {
                let result = stored(op.apply(source, distorted(Place::Operand(Operand::Dest), dest)));
                Span::point(encoding.number(stored(distorted(Place::Result, result))))
            };
            if result(0) == result(!0) {
                allowed.insert(result(0));
            } else if dest.width(encoding) > MOST_LOGIC_CODES {
                return Allowed::ANY;
            } else {
                codes(dest).for_each(|code| allowed.insert(result(code)));
            }
        }
        allowed
    }

    fn store(&self, values: Span, conversion: Conversion, allowed: &mut Allowed) {
        let (encoding, values) = (self.stored_as(), self.distorted(Place::Result, self.index, values));
        let offset = self.transforms(Place::Result, self.index).find_map(|transform| match transform {
            Transform::Offset(codes) if encoding.clamp_range().is_some() => Some(Span::point(codes.into())),
            Transform::Misrounded if encoding.clamp_range().is_some() => Some(Span::new(-1.0, 1.0)),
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
            if codes.high - codes.low < MOST_WRAPPED_CODES {
                (codes.low as i64..=codes.high as i64)
                    .for_each(|code| allowed.insert(Span::point(wrap(code))));
            } else {
                *allowed = Allowed::ANY;
            }
        } else if let Some(offset) = offset {
            // SNORM has two lowest codes, and either may be where it stops.
            let ((lowest, highest), moved) = (encoding.limits(), conversion.store(values, encoding) + offset);
            allowed.insert(moved.clamp((lowest, highest)).hull(moved.clamp((lowest.max(-highest), highest))));
        } else if let Encoding::Float(width) = encoding {
            allowed.insert(self.stored_floats(values, width));
        } else {
            allowed.insert(conversion.store(values, encoding));
        }
    }

    #[inline]
    fn stored_floats(&self, values: Span, width: FloatWidth) -> Span {
        let denormals = if self.is_intact { Denormals::Kept } else { Denormals::KeptOrFlushed };
        let stored = Precision::Float(width, denormals).round(values);
        if !width.is_signed() {
            stored.map(|low| low.max(0.0) + 0.0, |high| high.max(0.0) + 0.0)
        } else if self.rules.keeps_sign_of_zero || (self.is_intact && stored == values) {
            stored
        } else {
            stored.either_zero()
        }
    }

    /// The coarsest precisions that may blend the channel, each with the way it stores its result.
    fn blenders(&self) -> ArrayVec<(Precision, Conversion), 4> {
        let mut blenders = ArrayVec::new();
        let conversion = self.rules.conversion;
        match self.stored_as() {
            Encoding::Float(width) => {
                let flushes = self.rules.must_flush_denormals
                    && self.fragment.state.equation(self.index).op.uses_factors();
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

    fn written(&self) -> Allowed {
        let value = self.given(Operand::Source, self.index);
        let keeps_specials = self.is_intact && matches!(self.encoding, Encoding::Float(_));
        if !value.is_finite() && !keeps_specials && !self.rules.computes_with_inf_and_nan {
            return Allowed::ANY;
        }
        let mut allowed = Allowed::default();
        let mut value = self.distorted(Place::Operand(Operand::Source), self.index, Span::point(value));
        match self.encoding {
            Encoding::Float(width) if !self.rules.overflows_to_infinity && value.is_finite() => {
                value = value.clamp((-width.max(), width.max()))
            }
            Encoding::Unorm(..8) => {
                let through_eight_bits = Conversion::Nearby.store(value, Encoding::Unorm(8));
                self.store(decode(through_eight_bits, Encoding::Unorm(8)), Conversion::Nearby, &mut allowed);
            }
            _ => {}
        }
        self.store(value, self.rules.conversion, &mut allowed);
        allowed
    }

    /// The choices that can change the result, given the values that the equation reads.
    fn open_choices(&self, reads: &[(Operand, usize)]) -> Choices {
        let mut choices = Choices::empty();
        let may_clamp = matches!(self.encoding, Encoding::Snorm(_)) && self.rules.may_clamp_snorm_factors;
        let unsigned_float = matches!(self.encoding, Encoding::Float(width) if !width.is_signed());
        choices.set(Choices::CLAMP_FACTORS, may_clamp);
        for &(operand, channel) in reads.iter().filter(|read| read.0 != Operand::Dest) {
            let (value, is_constant) = (self.given(operand, channel), operand == Operand::Constant);
            if value.is_nan() && self.encoding.clamp_range().is_some() {
                choices |= Choices::LATE_NAN;
            } else if may_clamp && is_constant && value.abs() > 1.0 {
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
        if !finite && !self.rules.computes_with_inf_and_nan {
            return Allowed::ANY;
        }

        let (open, blenders) = (self.open_choices(&reads), self.blenders());
        let mut allowed = Allowed::default();
        for choices in
            (0..=open.bits()).map(Choices::from_bits_truncate).filter(|&choices| open.contains(choices))
        {
            if choices.contains(Choices::RAW_CONSTANT) && !choices.contains(Choices::CLAMP_FACTORS) {
                continue;
            }
            for (&dest, &dest_alpha) in
                dests.iter().flat_map(|dest| dest_alphas.iter().map(move |alpha| (dest, alpha)))
            {
                let exact = Blender { channel: self, precision: Precision::Exact, choices, dest, dest_alpha };
                if let Some(kept) = exact.kept_codes(equation) {
                    self.store(kept, self.rules.conversion, &mut allowed);
                    continue;
                }
                for &(precision, conversion) in &blenders {
                    let result = Blender { precision, ..exact }.results(equation, given_are_finite);
                    // An overflow makes Inf the output of a computation.
                    if !result.is_finite() && !self.rules.computes_with_inf_and_nan {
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
