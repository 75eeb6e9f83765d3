//! Known bugs, and the two questions that are asked of them.
//!
//! - **Is this failure accepted?** [`screen`] and [`accepted_death`] say, and so decide the exit status.
//! - **Which bugs are shown as one finding?** [`group`] says. It draws nothing and accepts nothing.
//!
//! A [`Bug`] has an [`Effect`], which is what it does, and [`Witness`]es, which are minimized cases that
//! fail. Each witness records the values with which it still failed, and its *guards*: those with which
//! it passed, although the effect predicted a failure.

mod accept;
mod compare;
mod drawn;
mod effect;
mod expectation;
mod grouping;
mod merging;
pub mod model;
mod notation;
mod trigger;
mod witness;
mod wording;

pub use accept::{Screening, accepted_death, accepted_if_history, screen, screen_directly};
pub use compare::{accept_on_record, is_accepted, is_face_of};
pub use drawn::{Bucket, Drawn, Failure, Supposition};
pub use effect::{Death, Effect, ErrorKind, Kind, Recurrence, Reproduction};
pub use expectation::Expectation;
pub use grouping::{accounts_for, defies_models, group, has_same_symptom, rank};
pub use merging::{common_model, includes};
pub use model::Model;
#[cfg(feature = "harness")]
pub(crate) use notation::fill;
pub use trigger::{Condition, Subject, Trigger};
pub use witness::{Edit, Witness};
pub use wording::{adjective, noun};

use crate::{
    field::{DEFAULT, Field, Values},
    oracle::Note,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One effect, with the evidence of when it strikes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bug {
    /// What it does.
    pub effect: Effect,
    /// When a case that shows it shows it again.
    #[serde(default, skip_serializing_if = "Recurrence::is_always")]
    pub recurs: Recurrence,
    /// Whether it comes from a file of format version 1, and has not been explored since. It then reaches
    /// every value that did not pass, and has no guards to replay.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unexplored: bool,
    /// The cases that show it, the first found first.
    #[serde(default)]
    pub witnesses: Vec<Witness>,
}

impl Bug {
    /// A bug that recurs always, with one witness.
    pub fn new(effect: Effect, witness: Witness) -> Self {
        Self { effect, recurs: Recurrence::Always, unexplored: false, witnesses: vec![witness] }
    }

    /// What goes wrong.
    pub fn kind(&self) -> Kind {
        self.effect.kind()
    }

    /// The model, if one predicts its pixels.
    pub fn model(&self) -> Option<Model> {
        self.effect.model()
    }

    /// The legal difference from Direct3D that it is, if it is no bug at all.
    pub fn note(&self) -> Option<Note> {
        if let Effect::Legal(note) = self.effect { Some(note) } else { None }
    }

    /// Whether it can be drawn again. A variant from format version 1 has only its trigger.
    pub fn has_case(&self) -> bool {
        self.witnesses.iter().any(|witness| witness.case.is_some())
    }

    /// What all the witnesses together showed of a field. Its `passes` are the *excluded* values: those
    /// that made a guard, and that no failure had.
    pub fn condition(&self, subject: Subject, field: Field) -> Condition {
        let (mut fails, mut passes) = (Values::NONE, Values::NONE);
        for witness in &self.witnesses {
            let own = witness.condition(subject, field);
            fails |= own.map_or(Values::only(DEFAULT), |own| own.fails);
            passes |= own.map_or(Values::NONE, |own| own.passes);
        }
        Condition { subject, field, fails, passes: passes - fails }
    }

    /// What is necessary for the bug to show: the fields with a value that is excluded, or that every
    /// witness needs changed from its default.
    pub fn trigger(&self) -> Trigger {
        let all =
            Subject::ALL.iter().flat_map(|&subject| Field::ALL.iter().map(move |&field| (subject, field)));
        let conditions = all.map(|(subject, field)| self.condition(subject, field));
        let matters = |condition: &Condition| condition.is_needed() || !condition.passes.is_empty();
        Trigger { conditions: conditions.filter(matters).collect() }
    }

    /// Whether a failure may lack what each witness needs, and have one value from this and another from that. Witnesses
    /// that need different things would then add up to a bug that needs nothing, and so accepts any that looks like it.
    pub fn pools_its_witnesses(&self) -> bool {
        match self.effect.is_vague() {
            true => self.trigger().needs().any(Condition::is_unusual),
            // Only a steady bug has its missed faces accepted afterwards.
            false => !self.recurs.is_always(),
        }
    }

    /// The fields that were varied to no effect.
    pub fn irrelevant_fields(&self) -> Vec<Field> {
        let is_irrelevant = |&field: &Field| {
            let mut tried =
                self.witnesses.iter().filter_map(|witness| witness.condition(Subject::Failing, field));
            tried.clone().any(|own| own.fails.len() > 1)
                && tried.all(|own| own.passes.is_empty() && !own.is_needed())
        };
        Field::ALL.iter().copied().filter(is_irrelevant).collect()
    }

    /// The bug as it would be had each witness passed with some values of a field.
    pub fn excluding(&self, subject: Subject, field: Field, values: Values) -> Self {
        let mut bug = self.clone();
        for own in bug.witnesses.iter_mut().map(|witness| witness.condition_mut(subject, field)) {
            (own.fails, own.passes) = (own.fails - values, own.passes | values);
        }
        bug
    }

    /// The bug with only what accepting and retesting it take.
    pub fn pruned(&self) -> Self {
        let mut pruned = self.clone();
        if self.recurs == Recurrence::Never {
            pruned.witnesses.clear();
        }
        let has_guards = |own: &Condition| {
            self.witnesses
                .iter()
                .filter_map(|witness| witness.condition(own.subject, own.field))
                .any(|other| other.is_needed() || !other.passes.is_empty())
        };
        for witness in &mut pruned.witnesses {
            witness.pixels = None;
            witness.conditions.retain(|own| {
                let is_seen = self.effect.is_weak()
                    && own.subject == Subject::Failing
                    && own.fails != Values::only(DEFAULT);
                is_seen || own.field == Field::Format || has_guards(own)
            });
        }
        pruned
    }
}
