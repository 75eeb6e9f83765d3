//! Causes: which cases a bug hits, and what it does to them.
//!
//! Findings, baselines and merging all go by cause, so that one bug is one finding under any seed.

mod explanation;
mod field;
mod screen;
mod trigger;
mod value;
mod wording;

pub use explanation::{Channels, CoverageSource, Explanation, Neighbour, Piece, Term};
pub use field::{Field, Site, Value};
pub use screen::{Bucket, Drawn, ErrorKind, Failure, Screening};
pub use trigger::{Condition, Match, Subject, Trigger, Values};
pub use value::{Input, ValueClass};

use crate::{
    case::{Case, choice},
    oracle::{Note, Spot},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

const LONGEST_NAME: usize = 64;

choice! {
    /// What went wrong.
    Kind {
        /// The driver died, lost its device or refused valid work.
        Crash = "crash",
        /// The driver stopped answering.
        Timeout = "timeout",
        /// A result that the backend's own rules refuse.
        Mismatch = "mismatch",
        /// A result that those rules allow and Direct3D's do not.
        Portability = "portability",
    }
}

/// One bug, or one legal difference from Direct3D.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    /// What goes wrong.
    pub kind: Kind,
    /// Which cases it hits.
    pub trigger: Trigger,
    /// What it does to them, if an explanation fits.
    pub explanation: Option<Explanation>,
}

impl From<Note> for Cause {
    fn from(note: Note) -> Self {
        Self {
            kind: Kind::Portability,
            trigger: Trigger::default(),
            explanation: Some(Explanation::Legal(note)),
        }
    }
}

impl Cause {
    /// The conditions that the bug needs changed from their defaults.
    pub fn essentials(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.trigger.conditions.iter().filter(|condition| condition.is_essential())
    }

    /// A name for the cause that is safe in file names and test names. It holds no pixel values.
    pub fn signature(&self) -> String {
        let simplest = |condition: &Condition| {
            condition.fails.names(condition.field).first().copied().unwrap_or_default()
        };
        let essentials: Vec<_> = self
            .essentials()
            .map(|condition| (condition.subject, condition.field, simplest(condition)))
            .collect();
        let words = match self.explanation {
            Some(Explanation::Legal(note)) => {
                return slug(&format!(
                    "{} {} {}",
                    self.kind,
                    note.difference,
                    note.formats.map(|class| class.label()).unwrap_or_default()
                ));
            }
            // Such a bug has many minimal cases, and which one a search meets must not rename it.
            Some(explanation) if explanation.names_its_trigger() => return slug(&explanation.describe()),
            explanation => {
                let telling = essentials
                    .iter()
                    .filter(|(_, field, _)| *field != Field::BlendEnable || essentials.len() == 1);
                let words = telling.map(|&(_, field, value)| match (field, value) {
                    (_, "true") => field.to_string(),
                    (Field::Format, _) => value.into(),
                    _ => format!("{field} {value}"),
                });
                std::iter::once(explanation.map_or(self.kind.to_string(), Explanation::describe))
                    .chain(words)
                    .collect::<Vec<_>>()
                    .join(" ")
            }
        };
        let mut name = slug(&words);
        name.truncate(LONGEST_NAME);
        // FNV-1a, since the name must not change with the platform or a library's version.
        let identity = essentials
            .iter()
            .fold(words, |text, (subject, field, value)| format!("{text};{subject} {field}={value}"));
        let hash = identity
            .bytes()
            .fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{}-{:06x}", name.trim_end_matches('-'), hash >> 8)
    }

    /// The cause, learnt from `case`, as a variant of `parent`. With no explanation to tell it from other
    /// bugs, it must not claim failures that lack what both its case and the parent have.
    pub fn within(mut self, case: &Case, parent: &Self) -> Self {
        let is_lacking = |needed: &&Condition| !self.essentials().any(|own| own.field == needed.field);
        let lacking: Vec<_> =
            parent.essentials().filter(is_lacking).filter(|_| self.explanation.is_none()).copied().collect();
        for needed in lacking {
            self.trigger.conditions.push(needed);
            if self.find_in(case).is_none() {
                self.trigger.conditions.pop();
            }
        }
        self
    }

    /// Where the trigger first matches, over every draw and target of a case.
    pub fn find_in(&self, case: &Case) -> Option<Match> {
        sites_of(case).find_map(|site| self.trigger.matches(case, site).next())
    }

    /// Whether two causes, each with the minimized case that it was learnt from, are one bug.
    pub fn is_same(&self, case: &Case, other: &Self, other_case: &Case) -> bool {
        let needs_only_what_has = |cause: &Self, case: &Case| {
            sites_of(case).any(|site| {
                cause.trigger.matches(case, site).next().is_some()
                    && (cause.explanation.is_some_and(Explanation::names_its_trigger)
                        || cause.trigger.matches_in_essence(case, site).next().is_some())
            })
        };
        let explained_alike = self.explanation == other.explanation;
        self.kind == other.kind
            && explained_alike
            && (self.kind == Kind::Portability
                || needs_only_what_has(self, other_case)
                || needs_only_what_has(other, case))
    }
}

/// A site for each draw, target and channel of a case, at the draw's first pixel.
pub fn sites_of(case: &Case) -> impl Iterator<Item = Site> {
    (0..case.draws.len().max(1)).flat_map(move |draw| {
        let pixel = case.draws.get(draw).and_then(|draw| draw.rect.pixels(case.width).next()).unwrap_or(0);
        let slots = (0..case.targets.len().max(1))
            .filter(|&slot| case.target(slot).is_some() || case.bound_targets().next().is_none());
        slots.flat_map(move |slot| {
            (0..4).map(move |channel| Site { draw, spot: Spot { slot, pixel, sample: 0, channel } })
        })
    })
}

fn slug(words: &str) -> String {
    let words = words.replace("'s", "").replace(" -", " minus ").to_ascii_lowercase();
    let parts = words.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    parts.filter(|part| !part.is_empty() && *part != "the").collect::<Vec<_>>().join("-")
}

impl fmt::Display for Cause {
    /// The cause in one sentence.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.explanation) {
            (_, Some(explanation @ Explanation::Legal(Note { formats: Some(class), .. }))) => {
                write!(f, "on {} targets, {}", class.label(), explanation.describe())
            }
            (_, Some(explanation @ Explanation::Legal(_))) => f.write_str(&explanation.describe()),
            (_, Some(explanation)) => write!(f, "{}, {}", explanation.describe(), self.trigger),
            (Kind::Crash, None) => write!(f, "the driver crashed {}", self.trigger),
            (Kind::Timeout, None) => write!(f, "the driver hung {}", self.trigger),
            (_, None) => write!(f, "a wrong result that no explanation fits, {}", self.trigger),
        }
    }
}
