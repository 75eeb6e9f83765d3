//! Reads findings and baselines of format version 1 as today's.
//!
//! Version 1 stored a *cause*: an explanation, if one fitted, and a trigger. The explanation becomes the model
//! that says the same, and the trigger a witness's conditions, so its `passes` are excluded values. The bug is
//! marked as unexplored, since those passes were not drawn as guards are.

use super::{Diagnosis, finding::Explanation};
use crate::{
    bug::{
        Bug, Condition, Death, Effect, Kind, Model, Recurrence, Reproduction, Subject, Witness,
        model::{BitChange, Channels, Earlier, ExtraStage, ModelOperand, OtherSlot, Stage, Twin, ValueName},
    },
    case::{Case, Spot, json},
    field::{Field, Fields, Site, Values},
    minimize::Spread,
    oracle::{IN_ORDER, Note, Transform},
    worker::Evidence,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct OldCause {
    kind: Kind,
    trigger: OldTrigger,
    explanation: Option<OldExplanation>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct OldTrigger {
    conditions: Vec<OldCondition>,
    #[serde(default)]
    either_equation: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct OldCondition {
    of: Subject,
    field: String,
    fails: Vec<String>,
    passes: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
enum OldExplanation {
    FactorActsAs { factor: ValueName, acts_as: ValueName, term: String, channels: Channels },
    OpActsAs { op: ValueName, acts_as: ValueName, channels: Channels },
    LogicOpActsAs { op: ValueName, acts_as: ValueName },
    LogicOpIgnored,
    BlendingSkipped { channels: Channels },
    BlendingNotDisabled,
    ColourEquationOnAlpha,
    ColourOpOnAlpha,
    MinMaxUseFactors,
    DefaultState,
    MaskIgnored { bits: u8 },
    NothingWritten { channels: Channels },
    ZeroWritten { channels: Channels },
    SourceChannelsSwapped { channels: [u8; 2] },
    ChannelsSwapped { channels: [u8; 2] },
    NotClamped { operand: ModelOperand },
    ResultWraps,
    FactorsClamped,
    SrgbSkipped { decode: bool, encode: bool },
    MissingAlphaIsZero,
    NanActsAsOne,
    ConstantIsZero,
    ConstantShuffled { read_from: [u8; 4] },
    CoveragesCombined,
    IntegerAlphaCovers,
    CoverageIgnored { source: String },
    Bias { codes: i8 },
    Stale { piece: String },
    StaysOn { piece: String },
    UsesNeighbour { neighbour: OtherSlot, piece: String },
    Legal(Note),
}

fn fields_of(piece: &str) -> Result<Fields, String> {
    Ok(match piece {
        "write mask" => Field::WriteMask.into(),
        "blend constant" => Field::BlendFactor.into(),
        "sample mask" => Field::SampleMask.into(),
        "alpha-to-coverage" => Field::AlphaToCoverageEnable.into(),
        "colour equation" => Fields::COLOUR,
        "alpha equation" => Fields::ALPHA,
        "equations" => Fields::EQUATIONS,
        "blend state" => Fields::ENTRY,
        "descriptor" => Fields::DESCRIPTOR,
        name => {
            Field::named(name).ok_or_else(|| format!("expected a piece of state, found {name:?}"))?.into()
        }
    })
}

impl OldExplanation {
    /// The effect that says the same. `mirrored` exchanges colour and alpha.
    fn effect(self, mirrored: bool) -> Result<Effect, String> {
        let side = |channels| match (channels, mirrored) {
            (Channels::Colour, true) => Channels::Alpha,
            (Channels::Alpha, true) => Channels::Colour,
            _ => channels,
        };
        let in_equations = |fields: &[Field], channels| {
            let both = fields
                .iter()
                .flat_map(|&field| [(Channels::Alpha, field), (Channels::Colour, field.in_other_equation())]);
            Fields::from(Vec::from_iter(
                both.filter(|(not, _)| side(channels) != *not).map(|(_, field)| field),
            ))
        };
        let swapped = |[a, b]: [u8; 2]| {
            IN_ORDER.map(|channel| {
                if channel == a {
                    b
                } else if channel == b {
                    a
                } else {
                    channel
                }
            })
        };
        let skipped = |stage| Model::Skipped { stage, channels: Channels::All };
        let transformed = |operand, channels, transform| Model::Transformed { operand, channels, transform };
        Ok(Effect::Model(match self {
            Self::FactorActsAs { factor, acts_as, term, channels } => {
                let terms = [("dest", Field::SrcBlend), ("source", Field::DestBlend)]
                    .into_iter()
                    .filter(|(not, _)| term != *not);
                Model::acts_as(
                    in_equations(&Vec::from_iter(terms.map(|term| term.1)), channels),
                    Some(factor.0),
                    acts_as.0,
                )
            }
            Self::OpActsAs { op, acts_as, channels } => {
                Model::acts_as(in_equations(&[Field::BlendOp], channels), Some(op.0), acts_as.0)
            }
            Self::LogicOpActsAs { op, acts_as } => Model::acts_as(Field::LogicOp, Some(op.0), acts_as.0),
            Self::LogicOpIgnored => skipped(Stage::LogicOp),
            Self::BlendingSkipped { channels } => {
                Model::Skipped { stage: Stage::Blending, channels: side(channels) }
            }
            Self::BlendingNotDisabled => Model::acts_as(Field::BlendEnable, None, "true"),
            Self::ColourEquationOnAlpha => {
                Model::UsesTwin { fields: Fields::ALPHA, twin: Twin::OtherEquation }
            }
            Self::ColourOpOnAlpha => {
                Model::UsesTwin { fields: Field::BlendOpAlpha.into(), twin: Twin::OtherEquation }
            }
            Self::MinMaxUseFactors => Model::Added { stage: ExtraStage::FactorsInMinMax },
            Self::DefaultState => Model::Default { fields: Fields::ENTRY },
            Self::MaskIgnored { bits } => match Channels::ALL.iter().find(|channels| channels.mask() == bits)
            {
                Some(&channels) => Model::Skipped { stage: Stage::WriteMask, channels },
                None => Model::Bits { field: Field::WriteMask, change: BitChange::Set(bits.into()) },
            },
            Self::NothingWritten { channels } => {
                Model::Skipped { stage: Stage::Write, channels: side(channels) }
            }
            Self::ZeroWritten { channels } => {
                transformed(ModelOperand::Result, side(channels), Transform::Zero)
            }
            Self::SourceChannelsSwapped { channels } => {
                Model::Reordered { operand: ModelOperand::Source, read_from: swapped(channels) }
            }
            Self::ChannelsSwapped { channels } => {
                Model::Reordered { operand: ModelOperand::Result, read_from: swapped(channels) }
            }
            Self::NotClamped { operand: ModelOperand::SecondSource } => skipped(Stage::SecondSourceClamp),
            Self::NotClamped { operand: ModelOperand::Constant } => skipped(Stage::ConstantClamp),
            Self::NotClamped { .. } => skipped(Stage::SourceClamp),
            Self::ResultWraps => skipped(Stage::ResultClamp),
            Self::FactorsClamped => Model::Added { stage: ExtraStage::FactorClamp },
            Self::SrgbSkipped { decode: true, encode: true } => skipped(Stage::Srgb),
            Self::SrgbSkipped { decode, .. } => {
                skipped(if decode { Stage::SrgbDecode } else { Stage::SrgbEncode })
            }
            Self::MissingAlphaIsZero => transformed(ModelOperand::Dest, Channels::Alpha, Transform::Zero),
            Self::NanActsAsOne => transformed(ModelOperand::Everything, Channels::All, Transform::NanToOne),
            Self::ConstantIsZero => transformed(ModelOperand::Constant, Channels::All, Transform::Zero),
            Self::ConstantShuffled { read_from } => {
                Model::Reordered { operand: ModelOperand::Constant, read_from }
            }
            Self::CoveragesCombined => Model::Added { stage: ExtraStage::AlphaToCoverageWithExport },
            Self::IntegerAlphaCovers => Model::Added { stage: ExtraStage::AlphaToCoverageOfInteger },
            Self::CoverageIgnored { source } => skipped(match source.as_str() {
                "sample mask" => Stage::SampleMask,
                "alpha-to-coverage" => Stage::AlphaToCoverage,
                _ => Stage::ShaderCoverage,
            }),
            Self::Bias { codes } => {
                transformed(ModelOperand::Result, Channels::All, Transform::Offset(codes))
            }
            Self::Stale { piece } => Model::stale(fields_of(&piece)?, Earlier::PreviousDraw),
            Self::StaysOn { piece } => Model::stale(
                if piece == "LogicOp" { Fields::LOGIC } else { fields_of(&piece)? },
                Earlier::LastEnabled,
            ),
            Self::UsesNeighbour { neighbour, piece } => Model::wrong_slot(fields_of(&piece)?, neighbour),
            Self::Legal(note) => return Ok(Effect::Legal(note)),
        }))
    }
}

fn field_of(name: &str) -> Result<Field, String> {
    let field = if name == "source_opacity" { Some(Field::SourceAlpha) } else { Field::named(name) };
    field.ok_or_else(|| format!("expected a field, found {name:?}"))
}

/// The values that one of version 1 has been split into.
fn values_of(field: Field, name: &str) -> Result<Values, String> {
    let named = |names: &[&str]| names.iter().map(|name| field.value_named(name)).collect::<Option<Values>>();
    let transparent = || named(&["zero", "negative_zero", "denormal"]);
    let values = match (field, name) {
        (Field::Targets, "one") | (Field::Slot, "first") => Some(Values::only(0)),
        (Field::Targets, "several") | (Field::Slot, "later") => Some(Values::all(field) - Values::only(0)),
        (Field::SampleMask | Field::Coverage, "all") => named(&["all", "every_sample"]),
        (Field::SampleMask | Field::Coverage, "some") => named(&["some_samples"]),
        (Field::SampleMask | Field::Coverage, "none") => named(&["zero", "no_sample"]),
        (_, "ordinary") => named(&["ordinary", "zero", "one"]),
        (_, "transparent") => transparent(),
        (_, "opaque") => named(&["one"]),
        (_, "partial") => {
            transparent().zip(named(&["one"])).map(|(zero, one)| Values::all(field) - zero - one)
        }
        _ => named(&[name]),
    };
    values.ok_or_else(|| format!("expected a value of {field}, found {name:?}"))
}

impl OldCause {
    fn witness(&self, mirrored: bool, example: &Witness) -> Result<Witness, String> {
        let mut witness = example.clone();
        // Which channels a write mask means is lost when the equations trade places.
        for old in
            self.trigger.conditions.iter().filter(|old| !mirrored || old.field != Field::WriteMask.name())
        {
            let field = field_of(&old.field)?;
            let values = |names: &[String]| {
                names
                    .iter()
                    .try_fold(Values::NONE, |all, name| values_of(field, name).map(|values| all | values))
            };
            let (fails, passes) = (values(&old.fails)?, values(&old.passes)?);
            let own = witness.condition_mut(old.of, if mirrored { field.in_other_equation() } else { field });
            *own = Condition {
                fails: (own.fails | fails) - own.passes - passes,
                passes: own.passes | passes,
                ..*own
            };
        }
        Ok(witness)
    }

    /// Its bug and, if it showed in either equation, that bug's mirror image.
    fn bugs(
        &self,
        example: &Witness,
        death: Option<Death>,
        reproduced: Reproduction,
    ) -> Result<Vec<Bug>, String> {
        let of = |mirrored: bool| {
            let effect = match (self.kind, self.explanation.clone()) {
                (Kind::Crash | Kind::Timeout, _) => {
                    Effect::Death(death.clone().unwrap_or(Death { kind: self.kind, how: None }))
                }
                (_, Some(explanation)) => explanation.effect(mirrored)?,
                (_, None) => Effect::ANY_ERROR,
            };
            let witness =
                self.witness(mirrored, &if mirrored { Witness::default() } else { example.clone() })?;
            Ok(Bug {
                effect,
                recurs: Recurrence::measured(reproduced),
                unexplored: true,
                witnesses: vec![witness],
            })
        };
        let mut bugs = [false, true]
            .into_iter()
            .take(1 + usize::from(self.trigger.either_equation))
            .map(of)
            .collect::<Result<Vec<_>, String>>()?;
        bugs.dedup_by(|mirror, own| {
            mirror.effect == own.effect && mirror.witnesses[0].conditions == own.witnesses[0].conditions
        });
        Ok(bugs)
    }
}

/// The bugs of a cause and its variants. With no cause, the case failed once and never again.
fn bugs(
    kind: Kind,
    causes: &[OldCause],
    case: Case,
    evidence: Evidence,
    reproduced: Reproduction,
) -> Result<Vec<Bug>, String> {
    let first_target =
        Spot { slot: case.bound_targets().next().map_or(0, |(slot, _)| slot), ..Spot::default() };
    let spot = evidence
        .wrong
        .first()
        .map(|wrong| wrong.spot)
        .filter(|spot| spot.is_in(&case))
        .unwrap_or(first_target);
    let site = Site { draw: case.draws.len().saturating_sub(1), spot };
    let example = Witness {
        case: Some(case),
        site,
        spread: Spread::Nothing,
        pixels: evidence.pixels,
        ..Witness::default()
    };
    let death = evidence.fault.map(|fault| fault.death()).filter(|death| death.kind == kind);
    let Some((cause, variants)) = causes.split_first() else {
        let effect = if matches!(kind, Kind::Crash | Kind::Timeout) {
            Effect::Death(death.unwrap_or(Death { kind, how: None }))
        } else {
            Effect::ANY_ERROR
        };
        return Ok(vec![Bug { recurs: Recurrence::Never, ..Bug::new(effect, example) }]);
    };
    if cause.kind != kind {
        return Err(format!("expected its first cause to be of kind {kind}, found {}", cause.kind));
    }
    let mut bugs = cause.bugs(&example, death.clone(), reproduced)?;
    for variant in variants {
        bugs.extend(variant.bugs(&Witness::default(), death.clone(), reproduced)?);
    }
    Ok(bugs)
}

fn read<T: DeserializeOwned>(object: &Value, key: &str) -> Result<T, String> {
    json::from_value(object[key].clone()).map_err(|error| format!("{key}: {error}"))
}

/// Reads a key and removes it.
fn take<T: DeserializeOwned>(object: &mut Value, key: &str) -> Result<T, String> {
    let value = read(object, key);
    object.as_object_mut().and_then(|object| object.shift_remove(key));
    value
}

/// Makes a finding of version 1 one of version 2.
pub(super) fn finding(old: &mut Value) -> Result<(), String> {
    let (kind, case, trigger): (_, Case, Option<OldTrigger>) =
        (read(old, "kind")?, read(old, "case")?, take(old, "trigger")?);
    let mut diagnosis: Value = read(old, "diagnosis")?;
    let explanation: Option<OldExplanation> = take(&mut diagnosis, "explanation")?;
    let irrelevant = take::<Vec<String>>(&mut diagnosis, "fields_that_do_not")?
        .iter()
        .map(|name| field_of(name))
        .collect::<Result<_, _>>()?;
    let mut first = None;
    for sighting in
        old["sightings"].as_array_mut().into_iter().flatten().filter(|sighting| sighting.is_object())
    {
        let trigger = take::<Option<OldTrigger>>(sighting, "trigger")?.or(trigger.clone());
        let own = trigger.map(|trigger| OldCause { kind, trigger, explanation: explanation.clone() });
        let causes: Vec<_> = own
            .into_iter()
            .chain(take::<Option<Vec<_>>>(sighting, "variants")?.unwrap_or_default())
            .collect();
        let reproduced: Reproduction = read(sighting, "reproduced")?;
        // A failure that was never tried again is still pending.
        if !causes.is_empty() || reproduced.tries > 0 {
            let case = read::<Option<Case>>(sighting, "case")?.unwrap_or_else(|| case.clone());
            let evidence =
                json::from_value(sighting.clone()).map_err(|error| format!("sightings: {error}"))?;
            let bugs = bugs(kind, &causes, case, evidence, reproduced)?;
            first.get_or_insert_with(|| bugs[0].clone());
            sighting["effects"] = json!(bugs);
        }
    }
    old["diagnosis"] = json!(Diagnosis {
        summary: read(&diagnosis, "summary")?,
        explanation: first.as_ref().and_then(Explanation::of),
        fields_that_matter: read(&diagnosis, "fields_that_matter")?,
        fields_that_do_not: irrelevant,
    });
    old["trigger"] = json!(
        first.filter(|_| trigger.is_some()).map(|bug| json!({ "conditions": bug.witnesses[0].conditions }))
    );
    old["format_version"] = 2.into();
    Ok(())
}

/// Makes a baseline's entry of version 1 one of version 2. Its case has been parsed.
pub(super) fn entry(old: &mut Value) -> Result<(), String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct OldEntry {
        device: Value,
        signature: String,
        kind: Kind,
        summary: String,
        reproduced: Reproduction,
        case: Case,
        #[serde(default)]
        causes: Vec<OldCause>,
    }
    let OldEntry { device, signature, kind, summary, reproduced, case, causes } =
        json::from_value(old.take()).map_err(|error| error.to_string())?;
    let effects = bugs(kind, &causes, case, Evidence::default(), reproduced)?;
    *old = json!({ "title": summary, "device": device, "signature": signature, "kind": kind, "effects": effects });
    Ok(())
}
