//! Where a known bug reaches, in the form that failures are matched against.

use super::{Bug, Effect, ErrorKind, Model, Recurrence, Subject, Witness, model::Earlier};
use crate::{
    case::{Case, Spot},
    field::{DEFAULT, Field, Fields, Scope, Site, Value, ValueClass, Values},
    oracle::Step,
};
use serde::{Deserialize, Serialize};

/// How far back an earlier draw is sought, which keeps matching linear in a batch's size.
const LOOK_BACK: usize = 32;

/// The values of one field that a bug reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Limit {
    subject: Subject,
    field: Field,
    reached: Values,
}

/// The cases that a bug reaches from one witness.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Region {
    limits: Vec<Limit>,
    /// How many draws the witness needs before the failing one, for a reason that no model gives.
    earlier_draws: usize,
    /// Whether the witness needs such draws or more than one pixel, or fails only now and then. Its
    /// fields then say too little, and a failure must also go away as this bug's would.
    pub needs_more_than_its_draw: bool,
    /// Whether the witness keeps the state of an earlier draw, and its model does not say which. Among many draws some
    /// would do for any failure, so that must go away too without them.
    pub blames_any_earlier_draw: bool,
    /// Whether the witness only copies a target in and out, and no model says how that goes wrong. It then
    /// says nothing of any draw.
    is_plain_copy: bool,
}

/// What to expect of a known bug.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expectation {
    /// The bug's signature.
    pub name: String,
    /// What it does.
    pub effect: Effect,
    /// When it recurs.
    pub recurs: Recurrence,
    pub(super) regions: Vec<Region>,
}

impl Region {
    fn of(bug: &Bug, witness: &Witness, stands_alone: bool) -> Self {
        // Drawing outside one's rectangle is as distinctive as a model.
        let is_stray = matches!(bug.effect, Effect::Error { kind: ErrorKind::Stray, .. });
        let by_evidence =
            bug.effect.is_weak() && !is_stray && !bug.unexplored && bug.recurs != Recurrence::WithHistory;
        let limit = |(subject, field): (Subject, Field)| {
            let (own, all) = (witness.condition(subject, field), bug.condition(subject, field));
            // Most kinds of value cannot show on the witness's format, so only those that passed are out of reach.
            let is_open = field.is_input() && !own.is_some_and(|own| own.is_needed());
            let reached = match (by_evidence && subject == Subject::Failing && !is_open, stands_alone) {
                (true, true) => own.map_or(Values::only(DEFAULT), |own| own.fails),
                (true, false) => all.fails,
                (false, true) => {
                    let needed =
                        own.map_or(Values::NONE, |own| (own.passes - own.fails) & Values::only(DEFAULT));
                    Values::all(field) - all.passes - needed
                }
                (false, false) => Values::all(field) - all.passes,
            };
            (reached != Values::all(field)).then_some(Limit { subject, field, reached })
        };
        let fields =
            Subject::ALL.iter().flat_map(|&subject| Field::ALL.iter().map(move |&field| (subject, field)));
        let is_own = |&(subject, field): &(Subject, Field)| {
            subject == Subject::Failing || witness.condition(subject, field).is_some()
        };
        let is_told = bug.unexplored
            || bug.recurs == Recurrence::WithHistory
            || bug
                .model()
                .is_some_and(|model| model.is_between_draws() || model.is_of_clear() || model.is_of_call());
        let earlier_draws = if is_told { 0 } else { witness.site.draw };
        let has_pixels = witness.case.as_ref().is_some_and(|case| case.pixel_count() > 1)
            && bug.model().is_none_or(|model| model.is_bare());
        let is_flaky = matches!(bug.recurs, Recurrence::Sometimes(_));
        Self {
            limits: fields.filter(is_own).filter_map(limit).collect(),
            earlier_draws,
            needs_more_than_its_draw: earlier_draws > 0 || (has_pixels && !is_told) || is_flaky,
            blames_any_earlier_draw: witness.site.draw > 0
                && matches!(
                    bug.model(),
                    Some(Model::Stale { from: Earlier::AnyDraw | Earlier::AnyDrawOrNone, .. })
                ),
            is_plain_copy: by_evidence && witness.is_plain_copy(),
        }
    }

    fn limits_of(&self, subject: Subject) -> impl Iterator<Item = &Limit> + Clone {
        self.limits.iter().filter(move |limit| limit.subject == subject)
    }

    /// Whether the case has the earlier draws and the other target that the witness needs.
    fn has_company(&self, case: &Case, site: Site) -> bool {
        let holds = |subject, at: Site| {
            self.limits_of(subject)
                .all(|limit| limit.field.get(case, at).is_none_or(|value| limit.reached.contains(value)))
        };
        let some = |subject, sites: &mut dyn Iterator<Item = Site>| {
            let mut sites = sites.peekable();
            // With none to be had, the defaults stand in.
            let by_default = self.limits_of(subject).all(|limit| limit.reached.contains(DEFAULT));
            if sites.peek().is_none() { by_default } else { sites.any(|at| holds(subject, at)) }
        };
        let mut earlier =
            (site.draw.saturating_sub(LOOK_BACK)..site.draw).rev().map(|draw| Site { draw, ..site });
        let mut others = case
            .bound_targets()
            .filter(|&(slot, _)| slot != site.spot.slot)
            .map(|(slot, _)| site.in_slot(slot));
        // The draw that fills multisampled targets comes before all others.
        site.draw + usize::from(case.samples > 1) >= self.earlier_draws
            && some(Subject::EarlierDraw, &mut earlier)
            && some(Subject::OtherTarget, &mut others)
    }

    /// The failing draw's and target's fields whose values lie outside the region.
    fn outside<'a>(&'a self, case: &'a Case, step: Step, spot: Spot) -> impl Iterator<Item = &'a Limit> {
        self.limits_of(Subject::Failing).filter(move |limit| {
            let value = match step {
                Step::Start if limit.field.is_of_draw() => Some(DEFAULT).filter(|_| !limit.field.is_input()),
                Step::Start => limit.field.get(case, Site { draw: 0, spot }),
                // The case does not tell what an earlier draw left there.
                Step::Draw(draw)
                    if limit.field.is_input()
                        && limit.field.scope() == Scope::Target
                        && is_drawn_over(case, draw, spot) =>
                {
                    None
                }
                Step::Draw(draw) => limit.field.get(case, Site { draw, spot }),
            };
            value.is_some_and(|value| !limit.reached.contains(value))
        })
    }

    pub fn holds(&self, case: &Case, step: Step, spot: Spot) -> bool {
        let draw = if let Step::Draw(draw) = step { draw } else { 0 };
        (step == Step::Start || !self.is_plain_copy)
            && self.outside(case, step, spot).next().is_none()
            && self.has_company(case, Site { draw, spot })
    }

    /// The changes that would bring a site into the region: a field is put back to its default or to a plain negative
    /// value, or given the value of an earlier draw, which a driver may have kept. The format never changes: every
    /// format was tried, so another is news.
    pub fn way_in(&self, case: &Case, site: Site) -> Option<Vec<(Field, Value)>> {
        let change = |&Limit { field, reached, .. }: &Limit| {
            // A descriptor that lingers has models of its own.
            let may_linger = field.is_of_draw() && !field.is_input() && !Fields::DESCRIPTOR.contains(field);
            let earlier = (site.draw.saturating_sub(LOOK_BACK)..site.draw).filter(|_| may_linger);
            // A bug of negative values goes away with an ordinary one.
            let input = field.input(site).and_then(|input| input.get(case, site.spot));
            let of_its_sign = input.filter(|&value| value < 0.0).map(|_| ValueClass::Negative as Value);
            let mut values = of_its_sign
                .into_iter()
                .chain([DEFAULT])
                .chain(earlier.filter_map(|draw| field.get(case, Site { draw, ..site })));
            Some((field, values.find(|&value| field != Field::Format && reached.contains(value))?))
        };
        let fields: Vec<_> =
            self.outside(case, Step::Draw(site.draw), site.spot).map(change).collect::<Option<_>>()?;
        // With several values from earlier draws, any failure in a long batch would find a way in.
        let borrowed = fields.iter().filter(|(field, value)| *value != DEFAULT && !field.is_input()).count();
        (!fields.is_empty() && !self.is_plain_copy && borrowed <= 1 && self.has_company(case, site))
            .then_some(fields)
    }
}

fn is_drawn_over(case: &Case, draw: usize, spot: Spot) -> bool {
    let ((x, y), draw) = (case.position(spot.pixel), draw.min(case.draws.len()));
    case.draws[draw.saturating_sub(LOOK_BACK)..draw].iter().any(|draw| draw.rect.offset_of(x, y).is_some())
}

impl Expectation {
    /// What to expect of a bug.
    pub fn of(bug: &Bug) -> Self {
        let witnesses = bug.witnesses.iter().filter(|_| bug.recurs != Recurrence::Never);
        let stands_alone = !bug.pools_its_witnesses();
        let mut regions: Vec<_> = witnesses.map(|witness| Region::of(bug, witness, stands_alone)).collect();
        regions.dedup();
        Self { name: bug.signature(), effect: bug.effect.clone(), recurs: bug.recurs, regions }
    }

    /// The region that holds a step at a spot, if any does. One that asks for no further proof comes first.
    pub(super) fn region_at(&self, case: &Case, step: Step, spot: Spot) -> Option<&Region> {
        let holds = |region: &&Region| match (&self.effect, step) {
            // A clear is no draw's doing, but it may take one to bring the fault out.
            (Effect::Model(model), Step::Start) if model.is_of_clear() => {
                region.outside(case, step, spot).all(|limit| limit.field.is_of_draw())
            }
            _ => region.holds(case, step, spot),
        };
        self.regions
            .iter()
            .filter(holds)
            .min_by_key(|region| (region.needs_more_than_its_draw, region.blames_any_earlier_draw))
    }

    /// Whether the bug reaches a site.
    pub fn reaches(&self, case: &Case, site: Site) -> bool {
        let step = if site.draw < case.draws.len() { Step::Draw(site.draw) } else { Step::Start };
        self.region_at(case, step, site.spot).is_some()
    }

    /// Whether it has no model and needs a certain factor or op, and a site lies within its reach apart from inputs that
    /// are not ordinary, 0 or 1.
    pub(super) fn reaches_but_for_special_values(&self, case: &Case, site: Site) -> bool {
        let is_special = |limit: &Limit| {
            limit.field.is_input() && limit.field.get(case, site) > Some(ValueClass::One as Value)
        };
        let needs_state =
            |limit: &Limit| Fields::EQUATIONS.contains(limit.field) && !limit.reached.contains(DEFAULT);
        let reaches = |region: &Region| {
            !region.needs_more_than_its_draw
                && region.limits_of(Subject::Failing).any(needs_state)
                && region.outside(case, Step::Draw(site.draw), site.spot).all(is_special)
                && region.has_company(case, site)
        };
        self.effect.is_weak() && self.regions.iter().any(reaches)
    }

    /// Whether it was seen to spoil a mere copy to a target like a spot's.
    pub(super) fn breaks_copies_to(&self, case: &Case, spot: Spot) -> bool {
        let has_format = |region: &Region| {
            region.outside(case, Step::Start, spot).all(|limit| limit.field != Field::Format)
        };
        case.samples == 1
            && spot.slot != crate::case::DEPTH_SLOT
            && self.regions.iter().any(|region| region.is_plain_copy && has_format(region))
    }

    /// Whether it reaches any draw and target of a case.
    pub fn reaches_any(&self, case: &Case) -> bool {
        Site::all(case).any(|site| self.reaches(case, site))
    }

    /// Whether drawing a case is sure to kill or hang the driver.
    pub fn would_kill(&self, case: &Case) -> bool {
        // A death that needs more than its fields say could be anywhere, and must not empty the search.
        let is_told = |region: &Region| {
            !region.needs_more_than_its_draw
                || region.limits.iter().any(|limit| !limit.reached.contains(DEFAULT))
        };
        matches!(self.effect, Effect::Death(_))
            && self.regions.iter().any(|region| {
                is_told(region)
                    && Site::all(case).any(|site| region.holds(case, Step::Draw(site.draw), site.spot))
            })
    }

    /// Whether the driver dies on every case.
    pub fn kills_everything(&self) -> bool {
        let is_boundless = |region: &Region| region.limits.is_empty() && !region.needs_more_than_its_draw;
        matches!(self.effect, Effect::Death(_)) && self.regions.iter().any(is_boundless)
    }

    /// Whether only a fresh process can tell its failures from other bugs'.
    pub fn needs_a_fresh_process(&self) -> bool {
        self.recurs == Recurrence::Never
            || (self.recurs == Recurrence::WithHistory
                && !self.effect.model().is_some_and(Model::is_between_draws))
    }

    /// Whether a bug that was just found is more of this one, which no single draw could tell: both never come
    /// back, or this one needs a process's history and reaches the other's case.
    pub fn takes_in(&self, bug: &Bug) -> bool {
        let is_reached =
            |witness: &Witness| witness.case.as_ref().is_some_and(|case| self.reaches(case, witness.site));
        match (self.recurs, bug.recurs) {
            (Recurrence::Never, Recurrence::Never) => self.effect.covers(&bug.effect),
            (Recurrence::WithHistory, Recurrence::WithHistory | Recurrence::Never) => {
                self.effect.is_weak()
                    && bug.kind() == self.effect.kind()
                    && bug.witnesses.iter().all(is_reached)
            }
            _ => false,
        }
    }

    pub(super) fn error_kind(&self) -> Option<ErrorKind> {
        if let Effect::Error { kind, .. } = self.effect { Some(kind) } else { None }
    }
}
