//! What a model makes of the fragment that a step brings to a sample.
//!
//! A model that leaves something open, such as which earlier draw a value came from, has several
//! *variants*. Each makes one exact prediction.

use super::{
    BitChange, BorrowedMask, Channels, Earlier, ExtraStage, Model, ModelOperand, OtherSlot, Scene, Stage,
    Twin, ValueName,
};
use crate::{
    case::{Colour, DEPTH_SLOT, DepthTest, Start},
    desc::{self, ALPHA, Enumeration, Equation, Factor, LogicOp, WRITE_ALL, Weight},
    field::{Field, Fields, Settings},
    format::Scalar,
    oracle::{Deviations, Distortion, Fragment, Place, Step, Transform},
    validate::TargetState,
};
use arrayvec::ArrayVec;
use std::ops::{Range, RangeInclusive};

/// A fragment while models work on it.
struct Prediction<'a> {
    scene: Scene<'a>,
    settings: Settings,
    fragment: &'a mut Fragment,
}

impl BitChange {
    fn apply(self, mask: u32, width: u32) -> u32 {
        let every = u32::MAX >> (32 - width);
        match self {
            Self::Set(bits) => mask | bits,
            Self::Cleared(bits) => mask & !bits,
            Self::ReadFrom(places) => {
                (0..4).fold(mask & !15, |read, bit| read | (mask >> (places[bit] & 3) & 1) << bit)
            }
            Self::Inverted => !mask,
            Self::Shifted(places @ 0..) => mask.unbounded_shl(places.unsigned_abs().into()),
            Self::Shifted(places) => mask.unbounded_shr(places.unsigned_abs().into()),
            Self::Reversed => mask.reverse_bits() >> (32 - width),
            Self::Repeated(low) => {
                (0..32).fold(0, |read, bit| read | (mask >> (bit % u32::from(low.max(1))) & 1) << bit)
            }
            Self::AnyMeansAll(bits) if mask & bits & every != 0 => mask | bits,
            Self::AllOrNothing(bits) if !mask & bits & every != 0 => mask & !bits,
            Self::AnyMeansAll(_) | Self::AllOrNothing(_) => mask,
        }
    }
}

impl ValueName {
    /// The factor that is 1 − this one.
    pub fn inverse(self) -> Option<Self> {
        let factor = Factor::ALL.iter().find(|factor| factor.name() == self.0)?;
        let inverse = match factor.weight(0) {
            Weight::Zero => Weight::One,
            Weight::One => Weight::Zero,
            Weight::Plain(operand, channel) => Weight::Inverse(operand, channel),
            Weight::Inverse(operand, channel) => Weight::Plain(operand, channel),
            Weight::Saturate => return None,
        };
        Factor::ALL.iter().find(|other| other.weight(0) == inverse).map(|other| Self(other.name()))
    }
}

/// The fields whose values a [`Earlier::Process`] variant counts through, each with how many it has.
/// Colour and alpha are judged apart, so they can share one count.
fn unknown_values(fields: Fields) -> impl Iterator<Item = (Field, usize)> {
    let follows =
        move |field: Field| Fields::ALPHA.contains(field) && fields.contains(field.in_other_equation());
    fields.iter().filter(move |&field| field.is_state() && !follows(field)).map(move |field| match field {
        // Each channel or sample is either written or not.
        Field::SampleMask | Field::Coverage => (field, 2),
        Field::WriteMask if fields.single().is_none() => (field, 2),
        _ => (field, field.value_names().len()),
    })
}

impl Prediction<'_> {
    fn deviate(&mut self, deviations: Deviations) {
        self.fragment.deviations |= deviations;
    }

    fn distort(&mut self, place: Place, channels: Channels, transform: Transform) {
        self.fragment.distort(Distortion { place, channels: channels.mask(), transform });
    }

    fn input(&mut self, operand: ModelOperand) -> Option<&mut Colour> {
        match operand {
            ModelOperand::Source | ModelOperand::Clear => self.fragment.source.as_mut(),
            ModelOperand::SecondSource => Some(&mut self.fragment.second_source),
            ModelOperand::Constant => Some(&mut self.settings.blend_factor),
            ModelOperand::CoverageOutput => self.fragment.first_output.as_mut(),
            _ => None,
        }
    }

    fn take_output(&mut self, output: Option<(Scalar, Colour)>) {
        let own = self.scene.case.target(self.scene.spot.slot).map(|target| target.format.scalar());
        match output.filter(|output| Some(output.0) == own && self.fragment.source.is_some()) {
            Some((_, colour)) => self.fragment.source = Some(colour),
            None if output.is_none() && self.fragment.source.is_none() => {}
            None => self.leave_undefined(),
        }
    }

    /// Takes all that the shader outputs from another run of it.
    fn take_colours(
        &mut self,
        Fragment { source, second_source, first_output, is_transparent, .. }: Fragment,
    ) {
        *self.fragment = Fragment { source, second_source, first_output, is_transparent, ..*self.fragment };
    }

    /// Takes the colours of another of the call's quads, which `choose` picks from the call's draws and this one.
    fn take_quad(&mut self, choose: fn(Range<usize>, usize) -> usize) {
        if let Step::Draw(draw) = self.scene.step {
            let other = choose(self.scene.case.call_of(draw), draw);
            self.take_colours(self.scene.fragment_of(other, self.scene.spot.sample));
        }
    }

    /// Draws a colour to a target that has no output, if there is one of its type.
    fn supply_output(&mut self, colour: impl FnOnce(Scalar) -> Option<Colour>) {
        let (scene, slot) = (self.scene, self.scene.spot.slot);
        let target = scene.case.target(slot).filter(|_| self.fragment.source.is_none());
        if let Some(colour) = target.and_then(|target| colour(target.format.scalar())) {
            self.fragment.source = Some(colour);
            self.settings.write_mask = scene.settings(scene.step, slot, false).write_mask;
        }
    }

    fn leave_undefined(&mut self) {
        if self.fragment.source.is_none() {
            self.settings.write_mask = WRITE_ALL;
        }
        self.deviate(Deviations::UNDEFINED);
    }

    fn take(&mut self, fields: Fields, from: &Settings) {
        let was_dual_source = self.settings.target().is_dual_source();
        fields.iter().for_each(|field| field.copy(&mut self.settings, from));
        if self.settings.target().is_dual_source() && !was_dual_source {
            self.distort(Place::Operand(desc::Operand::SecondSource), Channels::All, Transform::Unknown);
        }
    }

    fn misread(&mut self, fields: Fields, pairs: &[(Option<ValueName>, ValueName)]) {
        for field in fields.iter() {
            let own = field.read(&self.settings).map(|own| ValueName(field.value_names()[own]));
            let read_as = pairs.iter().find(|(value, _)| value.is_none() || *value == own);
            if let Some(value) = read_as.and_then(|(_, acts_as)| field.value_named(acts_as.0)) {
                field.write(&mut self.settings, value);
            }
        }
    }

    fn change_bits(&mut self, field: Field, change: BitChange) {
        let settings = &mut self.settings;
        match field {
            Field::WriteMask => {
                settings.write_mask = change.apply(settings.write_mask.into(), 4) as u8 & WRITE_ALL
            }
            Field::SampleMask => settings.sample_mask = change.apply(settings.sample_mask, settings.samples),
            _ => settings.coverage = settings.coverage.map(|mask| change.apply(mask, settings.samples)),
        }
    }

    fn use_twins(&mut self, fields: Fields, twin: Twin, weighs_min_max: bool) {
        // Drivers give MIN and MAX factors of 1, which another op then inherits.
        if weighs_min_max {
            for equation in [&mut self.settings.colour, &mut self.settings.alpha] {
                if !equation.op.uses_factors() {
                    (equation.src, equation.dest) = (Factor::One, Factor::One);
                }
            }
            self.deviate(Deviations::WEIGHTED_MIN_MAX);
        }
        let Settings { colour, alpha, .. } = self.settings;
        let swapped = |equation: Equation| Equation::new(equation.dest, equation.src, equation.op);
        let (colour, alpha) = match twin {
            Twin::OtherEquation => (alpha, colour),
            Twin::OtherTerm => (swapped(colour), swapped(alpha)),
        };
        self.take(fields, &Settings { colour, alpha, ..self.settings });
    }

    fn recall_from_process(&mut self, fields: Fields, mut variant: usize) {
        let mut recalled = self.settings;
        for (field, count) in unknown_values(fields) {
            let value = variant % count;
            variant /= count;
            match field {
                Field::WriteMask if count == 2 => recalled.write_mask = [WRITE_ALL, 0][value],
                Field::Coverage => recalled.coverage = Some([u32::MAX, 0][value]),
                Field::BlendFactor => {
                    self.distort(Place::Operand(desc::Operand::Constant), Channels::All, Transform::Unknown);
                }
                _ => [field, field.in_other_equation()]
                    .into_iter()
                    .for_each(|field| field.write(&mut recalled, value)),
            }
        }
        self.take(fields, &recalled);
    }

    fn recall(&mut self, fields: Fields, from: Earlier, variant: usize) {
        let (scene, slot) = (self.scene, self.scene.spot.slot);
        let Some(&step) = scene.earlier(from, fields).get(variant / 2) else { return };
        self.take(fields, &scene.settings(step, slot, variant % 2 == 1));
        if fields.contains(Field::Output) {
            self.take_output(scene.output(step, slot));
        }
        if let (true, Step::Draw(own), Step::Draw(earlier)) =
            (fields.contains(Field::IndependentBlendEnable), scene.step, step)
        {
            let index = scene.case.draws[earlier].blend.entry_index(slot);
            self.settings = self.settings.with_entry(&scene.case.draws[own].blend.RenderTarget[index]);
        }
    }

    fn use_slot(&mut self, fields: Fields, from: OtherSlot, variant: usize) {
        let (scene, slot) = (self.scene, self.scene.spot.slot);
        let other = scene.other_slot(from, variant / 2);
        if let (OtherSlot::OwnEntry, Step::Draw(draw)) = (from, scene.step) {
            let entry = &scene.case.draws[draw].blend.RenderTarget[slot];
            return self.take(fields, &self.settings.with_entry(entry));
        }
        let Some(other) = other else { return self.leave_undefined() };
        if other == slot {
            return;
        }
        if scene.step == Step::Start && fields.contains(Field::Start) {
            match [slot, other].map(|slot| scene.starts_by(Start::Clear, slot)) {
                [_, true] if !scene.fills(slot) => return self.take_output(scene.output(Step::Start, other)),
                [true, _] => return self.leave_undefined(),
                _ => {}
            }
        }
        if scene.step == Step::Start && !scene.fills(slot) {
            return;
        }
        self.take(fields, &scene.settings(scene.step, other, variant % 2 == 1));
        if fields.contains(Field::Output) {
            self.take_output(scene.output(scene.step, other));
        }
        if fields.contains(Field::AlphaToCoverageEnable) {
            let output = scene.output(scene.step, other).filter(|output| output.0 == Scalar::Float);
            self.fragment.first_output =
                Some(output.map_or(Colour::from_floats([0.5; 4]), |output| output.1));
        }
    }

    /// The variants turn the samples round by each distance, and then exchange them in each pattern.
    fn use_sample(&mut self, operand: ModelOperand, variant: usize) {
        let (scene, own, count) = (self.scene, self.scene.spot.sample, self.scene.case.samples as usize);
        let other = scene.shaded_as(if variant < count { own + variant } else { own ^ variant } % count);
        match (operand, other) {
            (ModelOperand::Source, Some(other)) => self.fragment.source = other.source,
            (ModelOperand::SecondSource, Some(other)) => self.fragment.second_source = other.second_source,
            // Which samples an alpha covers is the driver's choice, so only alphas that all agree still settle it.
            (ModelOperand::CoverageOutput, _) => {
                let alphas = (0..count)
                    .filter_map(|sample| Some(scene.shaded_as(sample)?.first_output?.floats()[ALPHA]));
                let all_in = |range: RangeInclusive<f32>| alphas.clone().all(|alpha| range.contains(&alpha));
                let all_alike =
                    alphas.clone().zip(alphas.clone().skip(1)).all(|(a, b)| a.to_bits() == b.to_bits());
                if !(all_alike || all_in(1.0..=f32::MAX) || all_in(f32::MIN..=0.0)) {
                    self.fragment.first_output = Some(Colour::from_floats([0.5; 4]));
                }
            }
            _ => {}
        }
    }

    fn skip(&mut self, stage: Stage, channels: Channels, variant: usize) {
        let settings = &mut self.settings;
        match stage {
            Stage::Write => settings.write_mask &= !channels.mask(),
            Stage::Blending if channels == Channels::All => settings.blend_enable = false,
            Stage::Blending if channels == Channels::Alpha => settings.alpha = Equation::REPLACE,
            Stage::Blending => settings.colour = Equation::REPLACE,
            Stage::LogicOp => settings.logic_op = LogicOp::Copy,
            Stage::WriteMask => settings.write_mask |= channels.mask(),
            Stage::SampleMask => settings.sample_mask = u32::MAX,
            Stage::ShaderCoverage => settings.coverage = settings.coverage.map(|_| u32::MAX),
            Stage::AlphaToCoverage => settings.alpha_to_coverage = false,
            Stage::SampleShading => {
                self.scene.shaded_as(variant).into_iter().for_each(|other| self.take_colours(other))
            }
            Stage::DepthTest if settings.depth.test == DepthTest::Off => {}
            Stage::DepthTest => settings.depth.test = DepthTest::Always,
            Stage::DepthExport if settings.depth.export => {
                (settings.depth.export, settings.depth.bits) = (false, 0)
            }
            Stage::DepthExport => {}
            Stage::Discard => settings.discard = false,
            Stage::AlphaToOne => settings.alpha_to_one = false,
            Stage::WriteEnable => settings.write_enable = true,
            Stage::SrgbDecode => self.deviate(Deviations::NO_SRGB_DECODE),
            Stage::SrgbEncode => self.deviate(Deviations::NO_SRGB_ENCODE),
            Stage::Srgb => self.deviate(Deviations::NO_SRGB_DECODE | Deviations::NO_SRGB_ENCODE),
            Stage::SourceClamp => self.deviate(Deviations::UNCLAMPED_SOURCE),
            Stage::SecondSourceClamp => self.deviate(Deviations::UNCLAMPED_SECOND_SOURCE),
            Stage::ConstantClamp => self.deviate(Deviations::UNCLAMPED_CONSTANT),
            Stage::InputClamps => self.deviate(
                Deviations::UNCLAMPED_SOURCE
                    | Deviations::UNCLAMPED_SECOND_SOURCE
                    | Deviations::UNCLAMPED_CONSTANT,
            ),
            Stage::ResultClamp => self.deviate(Deviations::WRAPPED_RESULT),
            Stage::Clear => self.leave_undefined(),
        }
    }

    fn blend_alpha_as_red(&mut self) {
        let target = self.scene.case.target(self.scene.spot.slot);
        if target.is_none_or(|target| target.format.encodings()[0].is_some()) {
            return;
        }
        let Fragment { source, second_source, stored_from, dest_from, .. } = self.fragment;
        source.iter_mut().chain([second_source]).for_each(|colour| colour.0[0] = colour.0[ALPHA]);
        (stored_from[ALPHA], dest_from[0]) = (0, ALPHA as u8);
        for factor in [&mut self.settings.colour.src, &mut self.settings.colour.dest] {
            *factor = match *factor {
                Factor::DestAlpha => Factor::One,
                Factor::InvDestAlpha | Factor::SrcAlphaSat => Factor::Zero,
                other => other,
            };
        }
    }

    fn add(&mut self, stage: ExtraStage) {
        match stage {
            ExtraStage::FactorsInMinMax => self.deviate(Deviations::WEIGHTED_MIN_MAX),
            ExtraStage::FactorClamp => self.deviate(Deviations::CLAMPED_FACTORS),
            ExtraStage::AlphaToCoverageWithExport => self.deviate(Deviations::COVERAGES_COMBINED),
            ExtraStage::SaturationOfAlpha => self.deviate(Deviations::SATURATED_ALPHA),
            ExtraStage::Interpolation => self.deviate(Deviations::INTERPOLATED),
            ExtraStage::AlphaAsRed => self.blend_alpha_as_red(),
            ExtraStage::StaleDestination => self.deviate(Deviations::STALE_DEST),
            ExtraStage::EarlyDepthWrite => self.deviate(Deviations::EARLY_DEPTH),
            ExtraStage::ReversedOrder => self.take_quad(|call, own| call.start + call.end - 1 - own),
            ExtraStage::FirstQuadRepeated => self.take_quad(|call, _| call.start),
            ExtraStage::ZerosWithoutOutput => self.supply_output(|_| Some(Colour::default())),
            ExtraStage::FirstOutputBroadcast => {
                let first = self.scene.output(self.scene.step, 0);
                self.supply_output(|scalar| first.filter(|first| first.0 == scalar).map(|first| first.1));
            }
            ExtraStage::BlendingUnderLogicOp => self.settings.logic_op_enable &= !self.settings.blend_enable,
            ExtraStage::AlphaToOneFirst => self.settings.alpha_to_coverage &= !self.settings.alpha_to_one,
            ExtraStage::SecondBlend => self.deviate(Deviations::TWICE),
            // What an integer alpha would cover is anyone's guess, so any coverage fits.
            ExtraStage::AlphaToCoverageOfInteger if self.scene.step != Step::Start => {
                self.fragment.first_output.get_or_insert(Colour::from_floats([0.5; 4]));
            }
            ExtraStage::AlphaToCoverageOfInteger => {}
            ExtraStage::AlphaToOneOfInteger => {
                let target = self.scene.case.target(self.scene.spot.slot);
                let is_integer = target.is_some_and(|target| target.format.scalar() != Scalar::Float);
                if let Some(source) =
                    self.fragment.source.as_mut().filter(|_| is_integer && self.settings.alpha_to_one)
                {
                    source.0[ALPHA] = 1;
                }
            }
            ExtraStage::Premultiplication => {
                if let Some(source) = &mut self.fragment.source {
                    let [red, green, blue, alpha] = source.floats();
                    *source = Colour::from_floats([red * alpha, green * alpha, blue * alpha, alpha]);
                }
            }
        }
    }

    fn transform(&mut self, operand: ModelOperand, channels: Channels, transform: Transform) {
        let place = match operand {
            ModelOperand::Source | ModelOperand::Clear => Place::Operand(desc::Operand::Source),
            ModelOperand::Dest => Place::Operand(desc::Operand::Dest),
            ModelOperand::Constant => Place::Operand(desc::Operand::Constant),
            ModelOperand::SecondSource => Place::Operand(desc::Operand::SecondSource),
            ModelOperand::Factor => Place::Factor,
            ModelOperand::Result => Place::Result,
            ModelOperand::Everything => Place::Everywhere,
            ModelOperand::CoverageOutput => {
                let alpha = self.fragment.first_output.as_mut().map(|output| &mut output.0[ALPHA]);
                return alpha
                    .into_iter()
                    .for_each(|alpha| *alpha = transform.of_float(f32::from_bits(*alpha)).to_bits());
            }
        };
        self.distort(place, channels, transform);
    }

    fn apply(&mut self, model: Model, variant: usize) {
        match model {
            Model::ActsAs { fields, value, acts_as, inverse_too, exchanged } => {
                let inverse =
                    value.filter(|_| inverse_too).and_then(|value| value.inverse().zip(acts_as.inverse()));
                let mut pairs = ArrayVec::<_, 4>::from_iter([(value, acts_as)]);
                pairs.extend(inverse.map(|(value, acts_as)| (Some(value), acts_as)));
                let reversed = pairs.iter().filter_map(|&(value, acts_as)| Some((Some(acts_as), value?)));
                pairs.extend(ArrayVec::<_, 2>::from_iter(reversed.filter(|_| exchanged)));
                self.misread(fields, &pairs);
            }
            Model::Table { fields, table } => self.misread(
                fields,
                &Vec::from_iter(table.pairs().map(|(value, acts_as)| (Some(value), acts_as))),
            ),
            Model::Default { fields } => self.take(fields, &Settings::plain(self.settings.samples)),
            Model::FixedEquation { fields, src, dest } => {
                let fixed = Equation::new(src, dest, desc::BlendOp::Add);
                self.take(fields, &Settings { colour: fixed, alpha: fixed, ..self.settings })
            }
            Model::Bits { field, change } => self.change_bits(field, change),
            Model::UsesTwin { fields, twin } => self.use_twins(fields, twin, variant == 1),
            Model::Stale { fields, from: Earlier::Process, .. } => self.recall_from_process(fields, variant),
            Model::Stale { fields, from, .. } => self.recall(fields, from, variant),
            Model::WrongSlot { fields, from, .. } => self.use_slot(fields, from, variant),
            Model::WrongSample { operand } => self.use_sample(operand, variant),
            // The 1 that stands for an alpha that the format lacks need not go the way of stored values.
            Model::Transformed { transform: Transform::UnusedBits, .. } if !self.scene.lacks_alpha() => {}
            Model::Transformed { operand: ModelOperand::Dest, transform, .. } if variant == 1 => {
                self.transform(ModelOperand::Dest, Channels::Colour, transform)
            }
            Model::Transformed { operand, channels, transform } => {
                self.transform(operand, channels, transform)
            }
            Model::Reordered { operand, read_from } => {
                let read_from = read_from.map(|channel| channel & 3);
                match (operand, self.input(operand)) {
                    (_, Some(colour)) => {
                        *colour = Colour(read_from.map(|channel| colour.0[usize::from(channel)]))
                    }
                    (ModelOperand::Dest, _) => self.fragment.dest_from = read_from,
                    (ModelOperand::Result, _) => self.fragment.stored_from = read_from,
                    _ => {}
                }
            }
            // Each target may have its own clear colour.
            Model::Replaced { operand, by: ModelOperand::Clear, .. } => {
                let target = self.scene.case.target(variant).filter(|target| target.start == Start::Clear);
                let floats =
                    target.map(|target| target.format.decode(target.dest_at(0)).map(|value| value as f32));
                self.input(operand)
                    .into_iter()
                    .zip(floats)
                    .for_each(|(own, floats)| *own = Colour::from_floats(floats));
            }
            Model::Replaced { operand, by, exchanged } => {
                let colours = [operand, by].map(|operand| self.input(operand).copied());
                let moves = [(operand, colours[1])].into_iter().chain(exchanged.then_some((by, colours[0])));
                for (operand, colour) in moves {
                    self.input(operand).into_iter().zip(colour).for_each(|(own, colour)| *own = colour);
                }
            }
            Model::Skipped { stage, channels } => self.skip(stage, channels, variant),
            Model::Added { stage } => self.add(stage),
        }
    }
}

impl Settings {
    fn target(&self) -> TargetState {
        let &Self { blend_enable, colour, alpha, write_mask, write_enable, .. } = self;
        TargetState { blend_enable, colour, alpha, write_mask: if write_enable { write_mask } else { 0 } }
    }
}

impl Model {
    /// Whether the model can act on a step at all.
    pub(in crate::bug) fn acts_on(self, scene: Scene) -> bool {
        match (scene.step, self) {
            (_, Self::WrongSlot { .. }) => scene.spot.slot != DEPTH_SLOT,
            (Step::Draw(_), _) => !self.is_of_clear(),
            (Step::Start, _) if self.is_of_clear() => scene.starts_by(Start::Clear, scene.spot.slot),
            (Step::Start, _) => scene.fills(scene.spot.slot),
        }
    }

    /// The variants that may make different predictions in a scene.
    pub(in crate::bug) fn variants(self, scene: Scene) -> impl Iterator<Item = usize> + Clone + use<> {
        // An odd variant takes another draw's or slot's write mask as backends lower it.
        let mask = self.borrowed_mask();
        let step = if self.fields().contains(Field::WriteMask) && mask.is_none() { 1 } else { 2 };
        let (count, step) = match self {
            Self::UsesTwin { fields, .. } if fields.meets(Fields::OPS) => (2, 1),
            Self::Stale { fields, from: Earlier::Process, .. } => {
                (unknown_values(fields).map(|(_, count)| count).product(), 1)
            }
            Self::Stale { fields, from, .. } => (2 * scene.earlier(from, fields).len().max(1), step),
            Self::WrongSlot { from: OtherSlot::Any, .. } => (2 * scene.case.targets.len(), step),
            Self::WrongSlot { .. } => (2, step),
            Self::Replaced { by: ModelOperand::Clear, .. } => (scene.case.targets.len(), 1),
            Self::Transformed { operand: ModelOperand::Dest, channels: Channels::All, .. }
                if scene.lacks_alpha() =>
            {
                (2, 1)
            }
            Self::WrongSample { .. } if !self.is_loose() => (2 * scene.case.samples as usize, 1),
            Self::Skipped { stage: Stage::SampleShading, .. } => (scene.case.samples as usize, 1),
            _ => (1, 1),
        };
        (usize::from(mask == Some(BorrowedMask::Zero))..count).step_by(step)
    }

    /// Makes a fragment what some models, each in one variant, would make it in turn.
    pub(in crate::bug) fn predict(
        models: impl Iterator<Item = (Self, usize)>,
        scene: Scene,
        fragment: &mut Fragment,
    ) {
        let mut models = models.filter(|(model, _)| model.acts_on(scene)).peekable();
        if models.peek().is_none() {
            return;
        }
        let settings = match scene.step {
            Step::Start => Settings::plain(scene.case.samples),
            step => scene.settings(step, scene.spot.slot, true),
        };
        let mut prediction = Prediction { scene, settings, fragment };
        models.for_each(|(model, variant)| prediction.apply(model, variant));
        let Prediction { settings, fragment, .. } = prediction;
        (fragment.state, fragment.constant) = (settings.target(), settings.blend_factor);
        fragment.logic_op = settings.logic_op_enable.then_some(settings.logic_op);
        (fragment.sample_mask, fragment.coverage) = (settings.sample_mask, settings.coverage);
        (fragment.alpha_to_coverage, fragment.alpha_to_one) =
            (settings.alpha_to_coverage, settings.alpha_to_one);
        (fragment.discard, fragment.depth) = (settings.discard, settings.depth);
        // Only its write mask keeps a driver from storing an output that the shader lacks.
        if fragment.source.is_none() && fragment.state.write_mask != 0 {
            fragment.source = Some(Colour::default());
            fragment.deviations |= Deviations::UNDEFINED;
        }
    }
}
