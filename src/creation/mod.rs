//! Holds a Direct3D runtime to the validator, and the validator to the runtime.
//!
//! A *trial* is a case with one draw, whose state is created and never drawn with. It may be illegal. Direct3D 11 gets
//! only its descriptor, and Direct3D 12 also its formats and outputs. The runtime and the validator disagree if one
//! accepts what the other refuses, or if `GetDesc1` returns another state than was created.

mod shrink;
mod trials;
mod wording;

pub use shrink::shrink;
pub use trials::trials;

use crate::{
    case::{Api, Case, choice},
    desc::{BlendDesc, RenderTargetBlendDesc},
    validate::{self, Rule, Verdict, Violation, Violations},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shrink::{ENTRY_FIELDS, EntryField};
use std::collections::BTreeSet;

/// No factor, op or mask has this number or a higher one, so those count as one value.
const FIRST_UNUSED_NUMBER: u32 = 22;

/// What a runtime did when asked to create a state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// It created it. Direct3D 11 also says, through `GetDesc1`, what it created.
    Created(Option<Box<BlendDesc>>),
    /// It returned this error.
    Refused(String),
    /// It crashed or hung, in this way.
    Died(String),
}

choice! {
    /// What a runtime does that the validator says it must not.
    Conduct {
        /// It creates a state that breaks a rule.
        Accepts = "accepts",
        /// It refuses a legal state.
        Refuses = "refuses",
        /// `GetDesc1` returns another state.
        Misreports = "misreports",
        /// It crashes or hangs, where it should create the state or return an error.
        Dies = "dies",
    }
}

/// One way in which a runtime and the validator disagree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disagreement {
    /// What the runtime does.
    pub conduct: Conduct,
    /// The rule that the state breaks, the field that is misreported, or else the fields that a legal state sets.
    pub about: String,
    /// The illegal values or formats that are accepted, or the legal values that are not.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub values: BTreeSet<String>,
    /// Whether a Microsoft document or a test that passes on Windows bears the validator out. If not, it is a note.
    pub confirmed: bool,
}

/// The rules that a trial breaks, of those that its API checks at creation.
pub fn violations(trial: &Case) -> Violations {
    match (trial.api, &trial.draws[..]) {
        (Api::D3d11_1, [draw]) => validate::descriptor(Some(&draw.blend), trial.api, None),
        _ => validate::case(trial),
    }
}

/// Whether Direct3D is known to refuse what breaks a rule in this way. `docs/validation.md` gives the sources.
fn is_confirmed(trial: &Case, violation: &Violation) -> bool {
    let index = violation.field.split_once("RenderTarget[").and_then(|(_, rest)| rest[..1].parse().ok());
    let (index, desc) = (index.unwrap_or(0usize), &trial.draws[0].blend);
    let entry = &desc.RenderTarget[index];
    let governs_a_target = trial.api != Api::D3d12 || trial.target(index).is_some();
    match violation.rule {
        Rule::InvalidWriteMask | Rule::InvalidLogicOp | Rule::SharedExponentMask => false,
        Rule::InvalidSrcBlend | Rule::InvalidDestBlend => {
            governs_a_target && entry.colour().op.uses_factors()
        }
        Rule::InvalidSrcBlendAlpha | Rule::InvalidDestBlendAlpha => {
            governs_a_target && entry.alpha().op.uses_factors()
        }
        // The tests that pass on Windows give the shader both its sources.
        Rule::DualSourceBeyondTargetZero => {
            desc.RenderTarget[0].is_dual_source() && index <= 1 && trial.draws[0].output(1).is_some()
        }
        Rule::FormatPastTargetCount | Rule::FormatNotBlendable | Rule::LogicOpOnNonUint => true,
        _ => governs_a_target,
    }
}

/// Whether Direct3D is known to accept a legal descriptor. Of ignored fields, only zeros are known to go unchecked.
fn is_known_to_be_accepted(desc: &BlendDesc) -> bool {
    let is_plain = |(index, entry): (usize, &RenderTargetBlendDesc)| {
        let is_ignored = index >= desc.entries_in_use().len();
        let is_sound = |field: &EntryField| (field.get)(entry) == 0 || (field.is_legal)(entry);
        ENTRY_FIELDS.iter().all(is_sound)
            && !(is_ignored && (entry.BlendEnable.get() || entry.LogicOpEnable.get()))
    };
    [desc.AlphaToCoverageEnable, desc.IndependentBlendEnable].iter().all(|flag| matches!(flag.0, 0 | 1))
        && desc.RenderTarget.iter().enumerate().all(is_plain)
}

impl Disagreement {
    fn new(conduct: Conduct, about: impl ToString, confirmed: bool) -> Self {
        Self { conduct, about: about.to_string(), values: BTreeSet::new(), confirmed }
    }

    /// It keeps the fields' values, so that accepting the refusal of one factor does not accept another's.
    fn of_legal(conduct: Conduct, trial: &Case, confirmed: bool) -> Self {
        let default = RenderTargetBlendDesc::default();
        let values = trial.draws[0].blend.RenderTarget.iter().flat_map(|entry| {
            let set = ENTRY_FIELDS.iter().filter(|field| (field.get)(entry) != (field.get)(&default));
            set.map(|field| format!("{} {}", field.name, (field.get)(entry)))
        });
        Self { values: values.collect(), ..Self::new(conduct, shrink::fields_set(trial), confirmed) }
    }

    fn accepted(trial: &Case, violation: &Violation) -> Self {
        let value = violation.found.split(' ').next().unwrap_or_default();
        let value = match value.parse::<u32>() {
            Ok(16..)
                if violation.rule == Rule::InvalidWriteMask || violation.rule == Rule::InvalidLogicOp =>
            {
                None
            }
            Ok(FIRST_UNUSED_NUMBER..) => Some(format!("{FIRST_UNUSED_NUMBER} or more")),
            _ => Some(value.to_owned()).filter(|_| wording::has_values(violation.rule)),
        };
        let accepted = Self::new(Conduct::Accepts, violation.rule, is_confirmed(trial, violation));
        Self { values: value.into_iter().collect(), ..accepted }
    }

    /// The fields in which `described` is not what Direct3D makes of `created`.
    fn misreported(created: &BlendDesc, described: &BlendDesc) -> Vec<Self> {
        let (expected, mut found) = (created.normalized(), Vec::new());
        let flags = |desc: &BlendDesc| {
            [
                ("AlphaToCoverageEnable", desc.AlphaToCoverageEnable),
                ("IndependentBlendEnable", desc.IndependentBlendEnable),
            ]
        };
        for ((name, expected), (_, described)) in flags(&expected).into_iter().zip(flags(described)) {
            found.extend(
                (expected != described)
                    .then(|| Self::new(Conduct::Misreports, name, expected.get() != described.get())),
            );
        }
        for (expected, described) in expected.RenderTarget.iter().zip(&described.RenderTarget) {
            for field in ENTRY_FIELDS.iter().filter(|field| (field.get)(expected) != (field.get)(described)) {
                // Nothing says what becomes of a BOOL above 1, a disabled logic op, or a factor of MIN or MAX.
                let confirmed = match field.name {
                    "BlendEnable" | "LogicOpEnable" => {
                        (field.get)(expected) == 0 || (field.get)(described) == 0
                    }
                    "LogicOp" => expected.LogicOpEnable.get(),
                    "SrcBlend" | "DestBlend" => expected.colour().op.uses_factors(),
                    "SrcBlendAlpha" | "DestBlendAlpha" => expected.alpha().op.uses_factors(),
                    _ => true,
                };
                found.push(Self::new(Conduct::Misreports, field.name, confirmed));
            }
        }
        found
    }

    /// How a runtime's answer to a trial disagrees with the validator. Where the result of drawing would be undefined,
    /// the state may be created or refused.
    pub fn all_in(trial: &Case, answer: &Answer) -> Vec<Self> {
        let (violations, Some(draw)) = (violations(trial), trial.draws.first()) else { return Vec::new() };
        let mut invalid = violations.0.iter().filter(|violation| violation.verdict == Verdict::Invalid);
        match (answer, violations.verdict()) {
            (Answer::Created(_), Verdict::Invalid) => {
                invalid.map(|violation| Self::accepted(trial, violation)).collect()
            }
            (Answer::Created(Some(described)), _) => Self::misreported(&draw.blend, described),
            (Answer::Refused(_), Verdict::Valid) => {
                vec![Self::of_legal(Conduct::Refuses, trial, is_known_to_be_accepted(&draw.blend))]
            }
            (Answer::Died(_), _) => vec![match invalid.next() {
                Some(violation) => Self::new(Conduct::Dies, violation.rule, true),
                None => Self::of_legal(Conduct::Dies, trial, true),
            }],
            (Answer::Created(None) | Answer::Refused(_), _) => Vec::new(),
        }
    }

    /// Whether what it is about can be told only from a trial that has been shrunk.
    pub fn needs_shrinking(&self) -> bool {
        matches!(self.conduct, Conduct::Refuses | Conduct::Dies)
    }

    /// Whether two differ at most in their values.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.conduct, &self.about, self.confirmed) == (other.conduct, &other.about, other.confirmed)
    }

    /// Whether it says all that another does. A confirmed one also says what its unconfirmed twin does.
    pub fn covers(&self, other: &Self) -> bool {
        (self.conduct, &self.about) == (other.conduct, &other.about)
            && (self.confirmed || !other.confirmed)
            && self.values.is_superset(&other.values)
    }

    /// Whether one mistake is likely to be behind both, as when one check serves all four factors.
    pub fn has_same_cause(&self, other: &Self) -> bool {
        (self.conduct, self.confirmed) == (other.conduct, other.confirmed)
            && wording::family(&self.about) == wording::family(&other.about)
    }
}
