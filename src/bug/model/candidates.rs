//! The members of each family that could be at work at a site, and how much each takes to state.

use super::{
    BitChange, Channels, Earlier, ExtraStage, Model, ModelOperand, OtherSlot, Stage, Twin, ValueName,
};
use crate::{
    case::{Case, Start},
    desc::{ALPHA, Factor},
    field::{Field, Fields, Scope, Site},
    oracle::{IN_ORDER, Rounding, Transform},
};

/// The factors of the sums that drivers have paths for, besides the default.
const HARD_WIRED: [(Factor, Factor); 4] = {
    use Factor::*;
    [(One, One), (One, InvSrcAlpha), (SrcAlpha, InvSrcAlpha), (SrcAlpha, One)]
};

/// The fields that drivers keep, compare or send together.
const GROUPS: [Fields; 12] = [
    Fields::of(&[Field::SrcBlend, Field::DestBlend]),
    Fields::of(&[Field::SrcBlendAlpha, Field::DestBlendAlpha]),
    Fields::COLOUR,
    Fields::ALPHA,
    Fields::OPS,
    Fields::FACTORS,
    Fields::EQUATIONS,
    Fields::BLENDING,
    Fields::ENTRY,
    Fields::LOGIC,
    Fields::DESCRIPTOR,
    Fields::DESCRIPTOR.and(Fields::of(&[Field::BlendFactor, Field::SampleMask])),
];

/// State that few cases use. A model speaks of it only where one does.
const RARE: Fields =
    Fields::of(&[Field::DepthTest, Field::DepthWrite, Field::AlphaToOne, Field::ColourWriteEnable]);
/// What a shader does, which a driver may leave out but cannot take for other state.
const OF_SHADER: Fields = Fields::of(&[Field::Discard, Field::DepthExport]);

fn state_fields() -> impl Iterator<Item = Field> + Clone {
    Field::ALL.iter().copied().filter(|&field| field.is_state() && !OF_SHADER.contains(field))
}

fn groups() -> impl Iterator<Item = Fields> + Clone {
    state_fields().map(Fields::from).chain(GROUPS)
}

/// Every way to fill four channels from four, but the right one.
fn orders() -> impl Iterator<Item = [u8; 4]> + Clone {
    (0..=u8::MAX)
        .map(|digits| [0, 2, 4, 6].map(|shift| digits >> shift & 3))
        .filter(|order| *order != IN_ORDER)
}

fn misreadings(case: &Case, site: Site, models: &mut Vec<Model>) {
    let is_enumerated =
        |field: &Field| !matches!(field, Field::BlendFactor | Field::SampleMask | Field::Coverage);
    for field in state_fields().filter(is_enumerated) {
        let Some(own) = field.get(case, site).map(|own| ValueName(field.value_names()[own])) else {
            continue;
        };
        let with = |other: Field| Fields::of(&[field, other]);
        let mut sets = vec![field.into(), with(field.in_other_term()), with(field.in_other_equation())];
        sets.extend(Fields::FACTORS.contains(field).then_some(Fields::FACTORS));
        sets.dedup();
        let others = field.value_names().iter().map(|name| ValueName(name)).filter(|&other| other != own);
        for (acts_as, &fields) in others.flat_map(|other| sets.iter().map(move |fields| (other, fields))) {
            models.push(Model::acts_as(fields, None, acts_as.0));
            let has_inverses =
                own.inverse().is_some_and(|inverse| inverse != acts_as) && acts_as.inverse().is_some();
            for (inverse_too, exchanged) in [(false, false), (false, true), (true, false), (true, true)] {
                if field.value_names().len() > 2 && (has_inverses || !inverse_too) {
                    // A pair is named the same whichever member was met.
                    let is_inverse = own.0.starts_with("INV_") || own.0 == "ZERO";
                    let flipped = own.inverse().zip(acts_as.inverse()).filter(|_| inverse_too && is_inverse);
                    let (value, acts_as) = flipped.unwrap_or((own, acts_as));
                    let (value, acts_as) =
                        if exchanged && acts_as.0 < value.0 { (acts_as, value) } else { (value, acts_as) };
                    models.push(Model::ActsAs {
                        fields,
                        value: Some(value),
                        acts_as,
                        inverse_too,
                        exchanged,
                    });
                }
            }
        }
    }
    models.extend(GROUPS.map(|fields| Model::Default { fields }));
    for fields in [Fields::COLOUR, Fields::ALPHA, Fields::EQUATIONS] {
        models.extend(HARD_WIRED.map(|(src, dest)| Model::FixedEquation { fields, src, dest }));
    }
    for fields in groups().filter(|fields| fields.iter().all(|field| Fields::EQUATIONS.contains(field))) {
        models.extend(Twin::ALL.iter().map(|&twin| Model::UsesTwin { fields, twin }));
    }
}

fn mask_changes(models: &mut Vec<Model>) {
    use BitChange::*;
    let either =
        [Inverted, Shifted(1), Shifted(-1), Repeated(1), AnyMeansAll(u32::MAX), AllOrNothing(u32::MAX)];
    let of_channels = orders().map(ReadFrom).chain([AnyMeansAll(7), AllOrNothing(7)]).chain((1..15).map(Set));
    models.extend(of_channels.chain(either).map(|change| Model::Bits { field: Field::WriteMask, change }));
    let upper = [1, 2, 4, 8, 16].map(|low| u32::MAX << low);
    let single = (0..8).map(|bit| 1 << bit);
    let forced = upper.into_iter().chain(single).flat_map(|bits| [Set(bits), Cleared(bits)]);
    for change in
        forced.chain([2, 4, 8, 16].map(Repeated)).chain([Reversed, ReadFrom([0, 2, 1, 3])]).chain(either)
    {
        models.extend([Field::SampleMask, Field::Coverage].map(|field| Model::Bits { field, change }));
    }
}

fn transforms() -> Vec<Transform> {
    use Transform::*;
    let mut all = vec![
        Saturated,
        SaturatedSigned,
        NonNegative,
        AtMostOne,
        Absolute,
        Zero,
        One,
        Negated,
        Inverted,
        Doubled,
        Halved,
        NanToOne,
        NanToZero,
        Nan,
        SrgbEncoded,
        SrgbDecoded,
    ];
    for rounding in [Rounding::Nearest, Rounding::Truncated] {
        all.push(Float16(rounding));
        all.extend(
            [2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 16].map(|fraction_bits| Float { fraction_bits, rounding }),
        );
        for steps in (2..=16).flat_map(|bits| [(1 << bits) - 1, 1 << bits]) {
            all.extend([false, true].map(|saturated| FixedPoint { steps, saturated, rounding }));
        }
    }
    all.push(Float { fraction_bits: 23, rounding: Rounding::Nearest });
    all.extend((-24..=-4).map(FlushedBelow));
    all.extend([8, 10, 16, 24, 31].into_iter().flat_map(|bits| [LowBits(bits), SaturatedToBits(bits)]));
    all
}

fn operand_changes(case: &Case, site: Site, models: &mut Vec<Model>) {
    use ModelOperand::*;
    let is_on = |field: Field| field.get(case, site) == Some(1);
    let is_read = |operand: &&ModelOperand| match operand {
        Source | Result => site.draw < case.draws.len(),
        Dest => is_on(Field::BlendEnable) || is_on(Field::LogicOpEnable),
        Constant | Factor => is_on(Field::BlendEnable),
        SecondSource => Field::SecondSourceValue.get(case, site).is_some(),
        Clear => case.target(site.spot.slot).is_some_and(|target| target.start == Start::Clear),
        CoverageOutput => is_on(Field::AlphaToCoverageEnable),
        Everything => false,
    };
    let transforms = transforms();
    for &operand in ModelOperand::ALL.iter().filter(is_read) {
        for channels in [Channels::All, Channels::Colour, Channels::Alpha] {
            models.extend(transforms.iter().map(|&transform| Model::Transformed {
                operand,
                channels,
                transform,
            }));
        }
        models.extend(
            orders().filter(|_| operand != Factor).map(|read_from| Model::Reordered { operand, read_from }),
        );
        if operand == Constant {
            models.push(Model::Replaced { operand, by: Clear, exchanged: false });
        }
        if is_on(Field::PerSample) && matches!(operand, Source | SecondSource | CoverageOutput) {
            models.push(Model::WrongSample { operand });
        }
        for by in [Source, SecondSource, Constant].into_iter().filter(|&by| by != operand) {
            models.extend([false, true].map(|exchanged| Model::Replaced { operand, by, exchanged }));
        }
    }
    for &channels in Channels::ALL {
        let offsets = [1, -1, 2, -2, 3, -3, 4, -4].map(Transform::Offset);
        let transforms = offsets.into_iter().chain([Transform::Zero, Transform::One]);
        models.extend(transforms.map(|transform| Model::Transformed {
            operand: Result,
            channels,
            transform,
        }));
    }
}

impl Model {
    /// The models that make exact predictions and could be at work at a site.
    pub fn exact_candidates(case: &Case, site: Site) -> Vec<Self> {
        let mut models = Vec::new();
        let plain_stages = Stage::ALL.iter().map(|&stage| (stage, Channels::All));
        let by_channel = Channels::ALL[1..]
            .iter()
            .flat_map(|&channels| [(Stage::Write, channels), (Stage::WriteMask, channels)]);
        let by_equation = [Channels::Colour, Channels::Alpha].map(|channels| (Stage::Blending, channels));
        let stages = plain_stages.chain(by_channel).chain(by_equation);
        models.extend(stages.map(|(stage, channels)| Self::Skipped { stage, channels }));
        models.extend(ExtraStage::ALL.iter().map(|&stage| Self::Added { stage }));
        for fields in groups().chain([Field::Output.into(), Field::IndependentBlendEnable.into()]) {
            let has_default = fields.iter().all(Field::is_state);
            let within_case = Earlier::ALL
                .iter()
                .filter(|&&from| from != Earlier::Process && (has_default || from != Earlier::AnyDrawOrNone));
            models.extend(within_case.map(|&from| Self::stale(fields, from)));
        }
        let of_slots = groups().filter(|fields| fields.iter().all(|field| field.scope() == Scope::Entry));
        let [output, clear, coverage] =
            [Field::Output, Field::Start, Field::AlphaToCoverageEnable].map(Fields::from);
        let joint =
            [output.and(Field::WriteMask.into()), Fields::ENTRY.and(output), Fields::ENTRY.and(clear)];
        for fields in of_slots.chain([output, clear, coverage]).chain(joint) {
            models.extend(OtherSlot::ALL.iter().map(|&from| Self::wrong_slot(fields, from)));
        }
        // A minimized case has other slots only if its bug needs them.
        let has_slots = case.targets.len() > 1 || Field::IndependentBlendEnable.get(case, site) == Some(1);
        models.retain(|model| has_slots || !matches!(model, Self::WrongSlot { .. }));
        if !has_slots && Field::SpareOutput.get(case, site) == Some(1) {
            models.push(Self::wrong_slot(output, OtherSlot::Next));
        }
        let draws_use = |field: Field| {
            (0..case.draws.len()).any(|draw| {
                (0..case.targets.len().max(1))
                    .any(|slot| field.get(case, Site { draw, ..site }.in_slot(slot)) > Some(0))
            })
        };
        let unused = Fields::from(Vec::from_iter(RARE.iter().filter(|&field| !draws_use(field))));
        misreadings(case, site, &mut models);
        models.retain(|model| !model.fields().meets(unused));
        mask_changes(&mut models);
        operand_changes(case, site, &mut models);
        models
    }

    /// The models that say only how far a result may be off, the narrowest first. Most are of a blender that has too
    /// few bits.
    pub fn loose_candidates(case: &Case, site: Site) -> Vec<Self> {
        let rounding = Rounding::Either;
        let fixed = |bits: u32| Transform::FixedPoint { steps: (1 << bits) - 1, saturated: false, rounding };
        let floats = [16, 10, 7, 6, 5].map(|fraction_bits| Transform::Float { fraction_bits, rounding });
        let fine = [Transform::Float16(rounding)].into_iter().chain([16, 12, 10, 8].map(fixed));
        let coarse = [6, 5].map(fixed).into_iter().chain(floats);
        let of_all = |operand, transform| Self::Transformed { operand, channels: Channels::All, transform };
        let of = |transform| {
            [ModelOperand::Result, ModelOperand::Everything].map(|operand| of_all(operand, transform))
        };
        let lacks_alpha = case
            .target(site.spot.slot)
            .is_some_and(|target| target.format.encodings()[crate::desc::ALPHA].is_none());
        let unused_bits = Self::Transformed {
            operand: ModelOperand::Dest,
            channels: Channels::Alpha,
            transform: Transform::UnusedBits,
        };
        fine.flat_map(of)
            .chain([of_all(ModelOperand::Result, Transform::Misrounded)])
            .chain(coarse.flat_map(of))
            .chain(lacks_alpha.then_some(unused_bits))
            .collect()
    }

    /// The models of a value that outlives the case that set it, those of single fields first.
    pub fn history_candidates() -> Vec<Self> {
        let is_countable =
            |fields: &Fields| !fields.contains(Field::AlphaToCoverageEnable) || fields.single().is_some();
        groups()
            .filter(is_countable)
            .filter(|fields| !fields.meets(RARE))
            .map(|fields| Self::stale(fields, Earlier::Process))
            .collect()
    }

    /// How much the model takes to state. Of two that fit equally, the simpler is the likelier.
    pub fn complexity(self) -> usize {
        let breadth = |fields: Fields| fields.iter().count().min(3) - 1;
        let part = |channels| usize::from(channels != Channels::All);
        let moved = |order: [u8; 4]| {
            let is_permutation = (0..4).all(|channel| order.contains(&channel));
            (0..=ALPHA).filter(|&channel| usize::from(order[channel]) != channel).count().div_ceil(2)
                + 2 * usize::from(!is_permutation)
        };
        match self {
            Self::Skipped { channels, .. } => part(channels),
            Self::Added { .. } => 0,
            Self::WrongSample { .. } => 1,
            Self::Stale { fields, from: Earlier::AnyDraw | Earlier::Process, .. } => 3 + breadth(fields),
            Self::Stale { fields, from: Earlier::AnyDrawOrNone, .. } => 6 + breadth(fields),
            Self::WrongSlot { fields, from: OtherSlot::Any | OtherSlot::OwnEntry, .. } => 4 + breadth(fields),
            Self::Stale { fields, .. } | Self::WrongSlot { fields, .. } | Self::UsesTwin { fields, .. } => {
                1 + breadth(fields)
            }
            Self::ActsAs { fields, value, inverse_too, exchanged, .. } => {
                1 + breadth(fields)
                    + usize::from(value.is_none())
                    + usize::from(inverse_too)
                    + usize::from(exchanged)
            }
            Self::Table { fields, table } => 2 + breadth(fields) + table.pairs().count(),
            Self::Default { fields } => 2 + breadth(fields),
            Self::FixedEquation { fields, .. } => 4 + breadth(fields),
            Self::Bits { change: BitChange::ReadFrom(order), .. } => 1 + moved(order),
            Self::Bits { .. } | Self::Replaced { .. } => 2,
            Self::Transformed { transform: Transform::NanToOne | Transform::NanToZero, channels, .. } => {
                1 + part(channels)
            }
            Self::Transformed { channels, .. } => 2 + part(channels),
            Self::Reordered { read_from, .. } => 1 + moved(read_from),
        }
    }
}
