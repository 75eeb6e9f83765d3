//! A minimized case that fails, and what came of changing it.

use super::{Condition, Subject, notation};
use crate::{
    case::{Case, Image, Spot, Start},
    field::{DEFAULT, Field, Site, Value, Values},
    minimize::Spread,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One field of a witness, given another value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Whose field it is.
    pub subject: Subject,
    /// The field.
    pub field: Field,
    /// The value.
    pub value: Value,
}

/// A minimized case that fails, and what came of changing it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "WitnessText", into = "WitnessText")]
pub struct Witness {
    /// The case. Its values are ordinary wherever the bug does not need them otherwise. Files of format
    /// version 1 have none for a variant.
    pub case: Option<Case>,
    /// What a fresh process must draw first.
    pub history: Vec<Case>,
    /// Where it fails.
    pub site: Site,
    /// Which of its values can vary while it still fails.
    pub spread: Spread,
    /// For each field that was varied, the values that failed and those that are guards.
    pub conditions: Vec<Condition>,
    /// What the device drew.
    pub pixels: Option<Image>,
}

/// A minimized case that fails, and what came of changing it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WitnessText {
    /// The case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    case: Option<Case>,
    /// What a fresh process must draw first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    history: Vec<Case>,
    /// Where it fails: the draw, slot, pixel, sample and channel.
    #[serde(default, skip_serializing_if = "is_default")]
    at: [usize; 5],
    /// Which of its values can vary while it still fails.
    #[serde(default, skip_serializing_if = "is_default")]
    spread: Spread,
    /// The values with which it still failed, as lines of `field, field: value value`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fails: Vec<String>,
    /// The guards, likewise: each value is an edit of the case with which it passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passes: Vec<String>,
    /// What the device drew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pixels: Option<Image>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl From<Witness> for WitnessText {
    fn from(
        Witness { case, history, site: Site { draw, spot }, spread, conditions, pixels }: Witness,
    ) -> Self {
        let lines = |of: fn(&Condition) -> Values| {
            notation::write(conditions.iter().map(|own| (own.subject, own.field, of(own))))
        };
        let at = [draw, spot.slot, spot.pixel, spot.sample, spot.channel];
        Self {
            case,
            history,
            at,
            spread,
            fails: lines(|own| own.fails),
            passes: lines(|own| own.passes),
            pixels,
        }
    }
}

impl TryFrom<WitnessText> for Witness {
    type Error = String;

    fn try_from(text: WitnessText) -> Result<Self, String> {
        let WitnessText {
            case,
            history,
            at: [draw, slot, pixel, sample, channel],
            spread,
            fails,
            passes,
            pixels,
        } = text;
        let site = Site { draw, spot: Spot { slot, pixel, sample, channel } };
        let is_within = |case: &Case| {
            draw < case.draws.len().max(1)
                && (slot < case.targets.len().max(1) || case.target(slot).is_some())
                && pixel < case.pixel_count()
                && sample < case.samples as usize
        };
        if channel > 3 || !case.as_ref().is_none_or(is_within) {
            return Err(format!("at: expected a place in the case, found {:?}", text.at));
        }
        let mut witness = Self { case, history, site, spread, conditions: Vec::new(), pixels };
        for (subject, field, values) in notation::read(&fails).map_err(|error| format!("fails: {error}"))? {
            witness.condition_mut(subject, field).fails |= values;
        }
        for (subject, field, values) in notation::read(&passes).map_err(|error| format!("passes: {error}"))? {
            witness.condition_mut(subject, field).passes |= values;
        }
        Ok(witness)
    }
}

impl Witness {
    /// The most histories that [`Self::histories_for`] gives.
    pub const HISTORIES: usize = 3;

    /// A case that fails at a site, of which nothing has been varied yet.
    pub fn new(case: Case, site: Site) -> Self {
        let mut witness = Self { site, ..Self::default() };
        witness.see_failing(&case, site);
        Self { case: Some(case), ..witness }
    }

    /// What is known of a field.
    pub fn condition(&self, subject: Subject, field: Field) -> Option<&Condition> {
        self.conditions.iter().find(|own| (own.subject, own.field) == (subject, field))
    }

    /// What is known of a field, to add to.
    pub fn condition_mut(&mut self, subject: Subject, field: Field) -> &mut Condition {
        let key = |subject: Subject, field: Field| (subject, field.name());
        let place =
            self.conditions.binary_search_by_key(&key(subject, field), |own| key(own.subject, own.field));
        let index = place.unwrap_or_else(|index| {
            self.conditions
                .insert(index, Condition { subject, field, fails: Values::NONE, passes: Values::NONE });
            index
        });
        &mut self.conditions[index]
    }

    /// Records all the values of a case in which the bug showed.
    pub fn see_failing(&mut self, case: &Case, site: Site) {
        for (subject, at) in
            Subject::ALL.iter().filter_map(|&subject| Some((subject, subject.site(case, site)?)))
        {
            for &field in Field::ALL.iter().filter(|&&field| subject.has(field)) {
                // A field that its own case lacks is no need of the bug.
                let is_own = self.case.is_none() || self.condition(subject, field).is_some();
                if let Some(value) = field.get(case, at).filter(|_| is_own || subject == Subject::Failing) {
                    self.condition_mut(subject, field).fails |=
                        Values::only(value) | Values::only(if is_own { value } else { DEFAULT });
                }
            }
        }
    }

    /// Whether its case has a subject, such as an earlier draw. Without its case, it may have any.
    pub fn has(&self, subject: Subject) -> bool {
        self.case.as_ref().is_none_or(|case| subject.site(case, self.site).is_some())
    }

    /// Whether its draw gives each sample a colour of its own, which the minimizer leaves only where it must.
    pub fn has_unlike_samples(&self) -> bool {
        let Some(draw) = self.case.as_ref().and_then(|case| case.draws.get(self.site.draw)) else {
            return false;
        };
        draw.outputs.iter().flatten().any(|output| match output.strides(draw.rect) {
            (samples, 1) => {
                output.colours.chunks(samples).any(|pixel| pixel.iter().any(|own| *own != pixel[0]))
            }
            _ => false,
        })
    }

    /// Whether it fails with no draw and no clear.
    pub fn is_plain_copy(&self) -> bool {
        self.case.as_ref().is_some_and(|case| {
            let is_uploaded = case.target(self.site.spot.slot).is_some_and(|own| own.start == Start::Upload);
            case.draws.is_empty() && case.samples == 1 && is_uploaded
        })
    }

    /// The conditions that it needs changed from their defaults.
    pub fn needs(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().filter(|condition| condition.is_needed())
    }

    /// The edits with which it passed.
    pub fn guards(&self) -> impl Iterator<Item = Edit> {
        let edits = |&Condition { subject, field, passes, .. }| {
            passes.iter().map(move |value| Edit { subject, field, value })
        };
        self.conditions.iter().flat_map(edits)
    }

    /// Its case with an edit, and where its site then is.
    pub fn edited(&self, Edit { subject, field, value }: Edit) -> Option<(Case, Site)> {
        let mut case = self.case.clone()?;
        let at = subject.site(&case, self.site)?;
        let moved = field.set(&mut case, at, value)?;
        Some((case, if subject == Subject::Failing { moved } else { self.site }))
    }

    /// The histories after which an edit must pass to be a guard. After the witness's own it may pass only because
    /// the case no longer resembles it, so the history also gets the edit, and the value that the edit replaces.
    pub fn histories_for(&self, Edit { subject, field, value }: Edit) -> Vec<Vec<Case>> {
        let with = |value: Value| {
            let mut history = self.history.clone();
            for case in &mut history {
                let mut sites = Vec::from_iter(Site::all(case).filter(|site| site.spot.channel == 0));
                // With fewer targets, the first to be edited is the one that stays.
                sites.sort_by_key(|site| site.spot.slot != self.site.spot.slot);
                for site in sites {
                    field.set(case, site, value);
                }
            }
            history
        };
        let replaced = self.case.as_ref().and_then(|case| field.get(case, subject.site(case, self.site)?));
        let mut histories = vec![with(value)];
        for history in [self.history.clone()].into_iter().chain(replaced.map(with)) {
            histories.extend((!histories.contains(&history)).then_some(history));
        }
        histories
    }

    /// What is drawn to try an edit: the edited case, spread over many values.
    pub fn probe(&self, edit: Edit) -> Option<(Case, Site)> {
        self.edited(edit).map(|(case, site)| (self.spread.apply(&case), site))
    }
}
