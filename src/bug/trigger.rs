//! Which cases a bug hits.

use crate::{
    case::{Case, choice},
    field::{DEFAULT, Field, Site, Value, Values},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A need for more formats than this is as good as none: most are for any that blends, or any integer.
const FEW_FORMATS: usize = 10;

choice! {
    /// Whose field a condition is about.
    Subject {
        /// The failing target, and the draw that fails on it.
        Failing = "failing",
        /// A draw before that one.
        EarlierDraw = "earlier_draw",
        /// Another target of that draw.
        OtherTarget = "other_target",
    }
}

impl Subject {
    /// Whether it has a value of its own for a field.
    pub fn has(self, field: Field) -> bool {
        match self {
            Self::Failing => true,
            Self::EarlierDraw => field.is_of_draw() && !field.is_input(),
            Self::OtherTarget => field.is_of_target() && !field.is_input(),
        }
    }

    /// Where it is in a minimized case that fails at `site`, if the case has it.
    pub fn site(self, case: &Case, site: Site) -> Option<Site> {
        match self {
            Self::Failing => Some(site),
            Self::EarlierDraw => {
                let changed = |earlier: &Site| {
                    Field::ALL
                        .iter()
                        .filter(|&&field| self.has(field) && field.get(case, *earlier) > Some(DEFAULT))
                        .count()
                };
                // The earlier quads of its own call have no state but its own.
                (0..case.call_of(site.draw).start.min(case.draws.len()))
                    .rev()
                    .map(|draw| Site { draw, ..site })
                    .max_by_key(changed)
            }
            Self::OtherTarget => case
                .bound_targets()
                .find(|&(slot, _)| slot != site.spot.slot)
                .map(|(slot, _)| site.in_slot(slot)),
        }
    }
}

/// What varying one field of a minimized case showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "ConditionText", into = "ConditionText")]
pub struct Condition {
    /// Whose field it is.
    pub subject: Subject,
    /// The field.
    pub field: Field,
    /// The values with which the bug showed.
    pub fails: Values,
    /// The values with which the device was right, although the bug could have shown. A value in
    /// neither set could not be drawn or hides the bug.
    pub passes: Values,
}

/// What varying one field of a minimized case showed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ConditionText {
    /// Whose field it is.
    of: Subject,
    /// The field.
    field: Field,
    /// The values with which the bug showed.
    fails: Vec<String>,
    /// The values with which the device was right, although the bug could have shown.
    passes: Vec<String>,
}

impl From<Condition> for ConditionText {
    fn from(Condition { subject, field, fails, passes }: Condition) -> Self {
        let names = |values: Values| values.names(field).into_iter().map(String::from).collect();
        Self { of: subject, field, fails: names(fails), passes: names(passes) }
    }
}

impl TryFrom<ConditionText> for Condition {
    type Error = String;

    fn try_from(ConditionText { of, field, fails, passes }: ConditionText) -> Result<Self, String> {
        let value = |name: &String| {
            field.value_named(name).ok_or_else(|| format!("expected a value of {field}, found {name:?}"))
        };
        let values = |names: Vec<String>| names.iter().map(value).collect::<Result<_, _>>();
        Ok(Self { subject: of, field, fails: values(fails)?, passes: values(passes)? })
    }
}

impl Condition {
    /// The field's value in a case that fails at `site`, if the case has this subject.
    pub fn value_in(&self, case: &Case, site: Site) -> Option<Value> {
        self.field.get(case, self.subject.site(case, site)?)
    }

    /// Whether the bug was seen only with the field changed from its default.
    pub fn is_needed(&self) -> bool {
        !self.fails.is_empty() && !self.fails.contains(DEFAULT)
    }

    /// Whether a need says something of the fault. Many only switch on the stage that any fault there needs.
    pub fn is_unusual(&self) -> bool {
        use Field::*;
        match self.field {
            BlendEnable | LogicOpEnable | Samples | Targets | IndependentBlendEnable => false,
            Format => self.fails.len() <= FEW_FORMATS,
            Slot => !self.fails.contains(1),
            _ => self.subject == Subject::Failing,
        }
    }
}

/// What is necessary for a bug to show. A field with no condition made no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    /// The fields that made a difference.
    pub conditions: Vec<Condition>,
}

impl Trigger {
    /// The conditions that the bug needs changed from their defaults.
    pub fn needs(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().filter(|condition| condition.is_needed())
    }
}
