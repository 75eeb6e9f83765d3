//! Which cases a bug hits.

use super::{Field, Site, Value, field::format_of};
use crate::{
    case::{Case, choice},
    format::FormatClass,
    oracle::Spot,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fmt};

/// How far back a trigger looks for an earlier draw, which keeps matching linear in a batch's size.
const LOOK_BACK: usize = 64;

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

/// A set of one field's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Values(u64);

impl Values {
    /// Adds a value.
    pub fn insert(&mut self, value: Value) {
        self.0 |= 1 << value;
    }

    /// Removes a value.
    pub fn remove(&mut self, value: Value) {
        self.0 &= !(1 << value);
    }

    /// Whether the set has a value.
    pub fn contains(self, value: Value) -> bool {
        self.0 >> value & 1 == 1
    }

    /// The values, simplest first.
    pub fn iter(self) -> impl Iterator<Item = Value> + Clone {
        (0..64).filter(move |&value| self.contains(value))
    }

    /// The number of values.
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The values' names.
    pub fn names(self, field: Field) -> Vec<&'static str> {
        self.iter().map(|value| field.value_names()[value]).collect()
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
    /// neither set could not be drawn or hides the bug, and so rules nothing out.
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
        let values = |names: Vec<String>| {
            names.iter().try_fold(Values::default(), |mut values, name| {
                let value = field.value_names().iter().position(|known| known == name);
                values.insert(value.ok_or_else(|| format!("expected a value of {field}, found {name:?}"))?);
                Ok::<_, String>(values)
            })
        };
        Ok(Self { subject: of, field, fails: values(fails)?, passes: values(passes)? })
    }
}

impl Condition {
    /// Whether the bug needs the field changed from its default.
    pub fn is_essential(&self) -> bool {
        !self.fails.contains(0)
    }

    /// The classes of the failing formats, unless a format of one of them passed.
    fn failing_classes(&self) -> Option<Vec<&'static str>> {
        let classes =
            |values: Values| values.iter().map(|value| format_of(value).class()).collect::<BTreeSet<_>>();
        let failing = classes(self.fails);
        failing
            .is_disjoint(&classes(self.passes))
            .then(|| failing.into_iter().map(FormatClass::label).collect())
    }

    /// Whether the field was seen to make a difference.
    pub fn is_telling(&self) -> bool {
        self.is_essential() || self.passes.count() > 0
    }

    /// The share of the field's values that the condition rules out.
    fn strictness(&self) -> f64 {
        self.passes.count() as f64 / self.field.value_names().len() as f64
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = match self.subject {
            Subject::Failing => "",
            Subject::EarlierDraw => "an earlier draw's ",
            Subject::OtherTarget => "another target's ",
        };
        let mut ruled_out = self.passes;
        if self.is_essential() {
            ruled_out.insert(0);
        }
        let classes =
            (self.field == Field::Format && self.fails.count() > 3).then(|| self.failing_classes()).flatten();
        let (verb, names) = match classes {
            Some(classes) => ("is any", classes),
            None if self.fails.count() > ruled_out.count() + 1 => ("is not", ruled_out.names(self.field)),
            None => ("is", self.fails.names(self.field)),
        };
        write!(f, "{owner}{} {verb} {}", self.field, names.join(" or "))
    }
}

/// Which cases a bug hits. A field with no condition made no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    /// The fields that made a difference.
    pub conditions: Vec<Condition>,
    /// Whether the bug shows as well with the colour and alpha equations exchanged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub either_equation: bool,
}

/// Where a trigger matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// The site of each [`Subject`].
    sites: [Site; 3],
    /// Whether it matched with the colour and alpha equations exchanged.
    pub mirrored: bool,
}

impl Match {
    /// Where the conditions about a subject hold.
    pub fn site(self, subject: Subject) -> Site {
        self.sites[subject as usize]
    }
}

impl Trigger {
    /// The ways in which the trigger matches at a site: as it stands, mirrored, both or neither.
    pub fn matches(&self, case: &Case, site: Site) -> impl Iterator<Item = Match> {
        self.matches_where(case, site, |condition, value| !condition.passes.contains(value))
    }

    /// The same, asking only for the fields that the bug needs changed from their defaults.
    pub fn matches_in_essence(&self, case: &Case, site: Site) -> impl Iterator<Item = Match> {
        self.matches_where(case, site, |condition, value| {
            !condition.is_essential() || (value != 0 && !condition.passes.contains(value))
        })
    }

    fn matches_where(
        &self,
        case: &Case,
        site: Site,
        accepts: fn(&Condition, Value) -> bool,
    ) -> impl Iterator<Item = Match> {
        [false, true].into_iter().filter(|&mirrored| !mirrored || self.either_equation).filter_map(
            move |mirrored| {
                let of =
                    |subject| self.conditions.iter().filter(move |condition| condition.subject == subject);
                let holds = |subject, site: Site| {
                    of(subject).all(|condition| {
                        let field = if mirrored { condition.field.mirrored() } else { condition.field };
                        !is_knowable(field, case, site, mirrored)
                            || field.get(case, site).is_none_or(|value| accepts(condition, value))
                    })
                };
                let find = |subject, mut sites: &mut dyn Iterator<Item = Site>| match of(subject).next() {
                    Some(_) => (&mut sites).find(|&other| holds(subject, other)),
                    None => Some(site),
                };
                let mut earlier =
                    (site.draw.saturating_sub(LOOK_BACK)..site.draw).rev().map(|draw| Site { draw, ..site });
                let slots = case.bound_targets().map(|(slot, _)| slot).filter(|&slot| slot != site.spot.slot);
                let mut others = slots.map(|slot| Site { spot: Spot { slot, ..site.spot }, ..site });
                holds(Subject::Failing, site).then_some(())?;
                Some(Match {
                    sites: [
                        site,
                        find(Subject::EarlierDraw, &mut earlier)?,
                        find(Subject::OtherTarget, &mut others)?,
                    ],
                    mirrored,
                })
            },
        )
    }

    /// Changes the one field that the trigger is strictest about, so that it no longer matches and
    /// as much else as possible stays visible. Returns whether there was such a field.
    pub fn take_out(&self, case: &mut Case, matched: Match) -> bool {
        // A draw's own fields come first: the others change every draw in a batch.
        let rank = |condition: &Condition| {
            (condition.is_essential(), condition.field.is_of_draw(), condition.strictness())
        };
        let movable = |condition: &&Condition| condition.passes.count() > 0 && condition.field != Field::Slot;
        let mut conditions: Vec<_> = self.conditions.iter().filter(movable).collect();
        conditions.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        conditions.iter().any(|condition| {
            let field = if matched.mirrored { condition.field.mirrored() } else { condition.field };
            let site = matched.site(condition.subject);
            // ZERO would hide whatever else is wrong with its term.
            let hides = |&value: &Value| field.value_names()[value] == "ZERO";
            let value = condition.passes.iter().min_by_key(hides);
            value.is_some_and(|value| field.set(case, site, value).is_some())
        })
    }
}

/// Whether the case alone tells the value that a field has at a site.
fn is_knowable(field: Field, case: &Case, site: Site, mirrored: bool) -> bool {
    let (x, y) = case.position(site.spot.pixel);
    let earlier = &case.draws[site.draw.saturating_sub(LOOK_BACK)..site.draw.min(case.draws.len())];
    match field {
        Field::DestValue | Field::DestAlpha
            if earlier.iter().any(|draw| draw.rect.offset_of(x, y).is_some()) =>
        {
            false
        }
        // Which channels are meant is lost when the equations trade places.
        Field::WriteMask => !mirrored,
        _ => true,
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut conditions = self.conditions.iter().filter(|condition| condition.is_telling()).peekable();
        if conditions.peek().is_none() {
            return f.write_str("in every state tried");
        }
        for (index, condition) in conditions.enumerate() {
            write!(f, "{}{condition}", if index == 0 { "when " } else { "; " })?;
        }
        Ok(())
    }
}
