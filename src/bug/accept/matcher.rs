//! Matches wrong values, as they stand, with what known bugs predict.

use super::Redraw;
use crate::{
    bug::{
        Drawn, Effect, ErrorKind, Expectation, Model, Recurrence, Supposition,
        expectation::Region,
        model::{Earlier, Scene},
    },
    case::{Spot, Start},
    desc::ALPHA,
    oracle::{Fragment, Step},
};
use arrayvec::ArrayVec;
use std::collections::VecDeque;

/// How many models may be at work in one pixel.
const MOST_TOGETHER: usize = 3;
/// How many variants of each are tried when several are.
const VARIANTS_TOGETHER: usize = 8;
/// How many different predictions may account for one failure. With more, some would fit by chance.
const MOST_CLAIMS: usize = 6;
/// After this many unaccepted spots in a channel, the rest of the channel is not tried.
pub(super) const MOST_REFUSALS: usize = 4;
/// How often a draw is made again before a failure counts as steady.
const TRIES_AGAIN: u32 = 24;
/// How many earlier draws go with a failure that a bug between draws may have caused.
pub(super) const EARLIER_DRAWS: usize = 8;

/// A way in which known bugs may have caused a wrong value.
#[derive(Clone)]
enum Claim {
    /// These bugs' models, in this order.
    Models(ArrayVec<(usize, Supposition), MOST_TOGETHER>),
    /// This bug's model in only some of the targets that it reaches, with a bit for each slot. They then disagree with
    /// the sound ones on coverage, and any may get the blame.
    SomeTargets(usize, Supposition, u16),
    /// This bug's kind of error.
    Error(usize),
    /// This bug's departure from Direct3D.
    Departure(usize),
}

pub(super) struct Matcher<'a> {
    pub known: &'a [Expectation],
    pub drawn: &'a Drawn,
    /// The bugs that a redraw has ruled out.
    ruled_out: Vec<usize>,
}

impl<'a> Matcher<'a> {
    pub fn new(known: &'a [Expectation], drawn: &'a Drawn) -> Self {
        Self { known, drawn, ruled_out: Vec::new() }
    }
}

impl Matcher<'_> {
    pub fn candidates(&self) -> impl Iterator<Item = (usize, &Expectation)> + Clone {
        let is_usable = |(index, known): &(usize, &Expectation)| {
            !known.needs_a_fresh_process() && !self.ruled_out.contains(index)
        };
        self.known.iter().enumerate().filter(is_usable)
    }

    /// The steps and spots whose fields may be to blame for a spot.
    fn places(&self, spot: Spot) -> impl Iterator<Item = (Step, Spot)> {
        let is_shared = self.drawn.leaves_coverage_open(spot.pixel);
        let slots = self
            .drawn
            .case
            .attachments()
            .map(|(slot, _)| slot)
            .filter(move |&slot| is_shared || slot == spot.slot);
        slots
            .flat_map(move |slot| self.drawn.steps(spot.pixel).map(move |step| (step, Spot { slot, ..spot })))
    }

    /// The draws that a bug reaches and that miss a spot, and so may have strayed onto it.
    fn strays(&self, known: &Expectation, spot: Spot) -> Vec<usize> {
        let covering = self.drawn.layers.at(spot.pixel);
        let others = (0..self.drawn.case.draws.len()).filter(|&draw| !covering.contains(&(draw as u32)));
        others.filter(|&draw| known.region_at(&self.drawn.case, Step::Draw(draw), spot).is_some()).collect()
    }

    /// The steps at which a bug reaches a spot, each with the region that holds it.
    fn regions<'a>(&'a self, known: &'a Expectation, spot: Spot) -> impl Iterator<Item = (Step, &'a Region)> {
        let case = &self.drawn.case;
        // A plain copy is to blame only where nothing else happened.
        let is_copied = |spot: Spot| {
            case.samples == 1 && case.target(spot.slot).is_some_and(|target| target.start == Start::Upload)
        };
        let is_innocent = move |step, spot: Spot| {
            step == Step::Start
                && known.effect.is_weak()
                && is_copied(spot)
                && !self.drawn.layers.at(spot.pixel).is_empty()
        };
        let places = self.places(spot).filter(move |&(step, spot)| !is_innocent(step, spot));
        places.filter_map(|(step, spot)| Some((step, known.region_at(case, step, spot)?)))
    }

    pub fn reaches(&self, known: &Expectation, spot: Spot) -> bool {
        self.regions(known, spot).next().is_some()
    }

    pub fn error_fits(&self, known: &Expectation, spot: Spot) -> bool {
        let Effect::Error { kind, channels } = known.effect else { return false };
        let is_shared = self.drawn.leaves_coverage_open(spot.pixel);
        is_shared
            || (channels.contains(spot.channel)
                && (kind >= ErrorKind::Gross
                    || kind.covers(self.drawn.error_at(spot))
                    || self.is_disturbed(spot)))
    }

    /// Whether a known model changes a spot, so that its distance from the right value says nothing.
    fn is_disturbed(&self, spot: Spot) -> bool {
        let changes =
            |part: Supposition| part.predicted(self.drawn, spot) != self.drawn.oracle().allowed(spot);
        self.candidates().any(|(_, known)| {
            let variants = |model| Supposition::all(model, self.drawn, spot).take(VARIANTS_TOGETHER);
            known.recurs.is_always()
                && known
                    .effect
                    .model()
                    .is_some_and(|model| self.reaches(known, spot) && variants(model).any(changes))
        })
    }

    /// Whether a spot holds what it would if some models struck wherever they reach in some slots.
    fn models_fit(&self, parts: &[(usize, Supposition)], spot: Spot, slots: u16) -> bool {
        let (case, is_shared) = (&self.drawn.case, self.drawn.leaves_coverage_open(spot.pixel));
        self.drawn.fits_by_value(spot, &|step, at: Spot, fragment: &mut Fragment| {
            let predict = |channel, fragment: &mut Fragment| {
                let spot = Spot { channel, ..at };
                let reached = parts.iter().filter(|(index, _)| {
                    slots >> at.slot & 1 == 1 && self.known[*index].region_at(case, step, spot).is_some()
                });
                Model::predict(
                    reached.filter_map(|(_, part)| part.at(step)),
                    Scene { case, step, spot },
                    fragment,
                );
            };
            let right = *fragment;
            predict(spot.channel, fragment);
            // Channels that share their coverage are judged together, and a bug may reach only some of them.
            for channel in (0..=ALPHA).filter(|&other| is_shared && other != spot.channel) {
                let (mut own, bit) = (right, 1 << channel);
                predict(channel, &mut own);
                fragment.state.write_mask = fragment.state.write_mask & !bit | own.state.write_mask & bit;
            }
        })
    }

    fn fits(&self, claim: &Claim, spot: Spot) -> bool {
        match claim {
            Claim::Models(parts) => self.models_fit(parts, spot, u16::MAX),
            &Claim::SomeTargets(index, part, slots) => self.models_fit(&[(index, part)], spot, slots),
            &Claim::Departure(index) => self.drawn.departure(spot) == self.known[index].effect.departure(),
            &Claim::Error(index) => {
                let known = &self.known[index];
                let may_stray = known.error_kind() >= Some(ErrorKind::Stray);
                self.error_fits(known, spot)
                    && ((known.error_kind() != Some(ErrorKind::Stray) && self.reaches(known, spot))
                        || (may_stray && !self.strays(known, spot).is_empty()))
            }
        }
    }

    /// What a stale value that comes and goes does to a case's first draw: it may be that of another case.
    fn across_cases(&self, known: &Expectation, spot: Spot) -> Option<Model> {
        let Effect::Model(Model::Stale { fields, .. }) = known.effect else { return None };
        let is_first = self.drawn.layers.at(spot.pixel).first() == Some(&0);
        (is_first && matches!(known.recurs, Recurrence::Sometimes(_)))
            .then_some(Model::stale(fields, Earlier::Process))
    }

    /// The ways in which a model could be at work in one of the targets that share a spot's coverage, or in all but its own.
    fn in_some_targets(&self, spot: Spot) -> Vec<Claim> {
        let mut claims = Vec::new();
        let models =
            self.candidates().filter_map(|(index, known)| Some((index, known, known.effect.model()?)));
        for (index, known, model) in models.filter(|_| self.drawn.leaves_coverage_open(spot.pixel)) {
            let reached =
                self.places(spot).filter(|&(step, at)| known.region_at(&self.drawn.case, step, at).is_some());
            let mut reached = Vec::from_iter(reached.map(|(_, at)| at));
            reached.dedup();
            let all_others =
                reached.iter().find(|at| at.slot != spot.slot).map(|&at| (at, !(1 << spot.slot)));
            for (at, slots) in all_others.into_iter().chain(reached.iter().map(|&at| (at, 1 << at.slot))) {
                let parts = Supposition::all(model, self.drawn, at).take(VARIANTS_TOGETHER);
                claims.extend(parts.map(|part| Claim::SomeTargets(index, part, slots)));
            }
        }
        claims
    }

    /// Departures, then each model alone, then several together, and last the bare kinds of error.
    fn claims(&self, spot: Spot) -> impl Iterator<Item = Claim> {
        let modelled = self.candidates().filter_map(|(index, known)| match known.effect {
            Effect::Model(model) if self.reaches(known, spot) => {
                let models = [model].into_iter().chain(self.across_cases(known, spot));
                let parts = models.flat_map(|model| Supposition::all(model, self.drawn, spot));
                Some(Vec::from_iter(parts.map(|part| (index, part))))
            }
            _ => None,
        });
        let mut modelled: Vec<_> = modelled.filter(|parts| !parts.is_empty()).collect();
        modelled.sort_by_key(|parts| !self.known[parts[0].0].recurs.is_always());
        // Supposing a model is dear, and most known ones have nothing to say of a spot.
        let is_at_work =
            move |part: &(usize, Supposition)| self.places(spot).any(|place| self.changes(part.1, place));
        let alone = modelled.concat().into_iter().filter(is_at_work).map(|part| ArrayVec::from_iter([part]));
        let together = std::iter::once(modelled).flat_map(move |mut modelled| {
            modelled.retain(|parts| parts.iter().take(VARIANTS_TOGETHER).any(is_at_work));
            combinations(&modelled)
        });
        let errors = self
            .candidates()
            .filter(|(_, known)| known.effect.is_weak())
            .map(|(index, _)| Claim::Error(index));
        let departures = self.candidates().filter(|(_, known)| known.effect.departure().is_some());
        let departures = departures.map(|(index, _)| Claim::Departure(index));
        let in_some_targets = std::iter::once(spot).flat_map(|spot| self.in_some_targets(spot));
        departures.chain(alone.chain(together).map(Claim::Models)).chain(in_some_targets).chain(errors)
    }

    /// Whether a model changes what a step brings to a spot.
    fn changes(&self, part: Supposition, (step, spot): (Step, Spot)) -> bool {
        let (Step::Draw(draw), true) = (step, part.at(step).is_some()) else {
            return part.at(step).is_some();
        };
        let before = self.drawn.oracle().fragment(draw, spot);
        let mut after = before;
        Model::predict(part.at(step).into_iter(), Scene { case: &self.drawn.case, step, spot }, &mut after);
        if self.drawn.layers.at(spot.pixel).len() == 1 && !self.drawn.leaves_coverage_open(spot.pixel) {
            // The other equation reaches this channel only through a later draw.
            match spot.channel {
                ALPHA => after.state.colour = before.state.colour,
                _ => after.state.alpha = before.state.alpha,
            }
        }
        after != before && before.source.is_some() || after.source != before.source
    }

    /// The known bug that is sure to spoil another draw or target that a spot depends on.
    pub fn spoiler_of(&self, spot: Spot) -> Option<usize> {
        let (case, own) = (&self.drawn.case, (Step::Draw(self.drawn.site(spot).draw), spot.slot));
        let others = self.places(spot).filter(|&(step, at)| step != Step::Start && (step, at.slot) != own);
        let spoils = |known: &Expectation, model: Model, (step, at): (Step, Spot)| {
            let is_definite = |part: Supposition| {
                let channels = case.target(at.slot).into_iter().flat_map(|target| target.format.channels());
                channels
                    .map(|(channel, _)| Spot { channel, ..at })
                    .any(|at| part.predicted(self.drawn, at) != self.drawn.oracle().allowed(at))
            };
            let mut variants = Supposition::all(model, self.drawn, at)
                .filter(|part| part.is_only_of(step))
                .take(VARIANTS_TOGETHER)
                .peekable();
            known.region_at(case, step, at).is_some_and(|region| !region.needs_more_than_its_draw)
                && variants.peek().is_some()
                && variants.all(is_definite)
        };
        others.into_iter().find_map(|place| {
            let is_spoiler = |known: &Expectation| {
                known.recurs.is_always()
                    && known.effect.model().is_some_and(|model| spoils(known, model, place))
            };
            self.candidates().find(|(_, known)| is_spoiler(known)).map(|(index, _)| index)
        })
    }

    /// Removes the spots that known bugs accept, and returns each bug with a spot that it accepted.
    fn remove_accepted(&self, spots: &mut Vec<Spot>) -> Vec<(usize, Spot)> {
        let (mut waiting, mut accepted) = (VecDeque::from(std::mem::take(spots)), Vec::new());
        let (mut claims, mut refusals) = (0, [0; 4]);
        while let Some(&first) = waiting.front() {
            let sample: Vec<_> = waiting
                .iter()
                .step_by((waiting.len() / 8) | 1)
                .filter(|spot| (spot.channel == ALPHA) == (first.channel == ALPHA))
                .collect();
            let mut best: Option<(usize, Claim)> = None;
            let is_open = claims < MOST_CLAIMS && refusals[first.channel] < MOST_REFUSALS;
            for claim in is_open
                .then(|| self.claims(first))
                .into_iter()
                .flatten()
                .filter(|claim| self.fits(claim, first))
            {
                let fitted = sample.iter().filter(|&&&spot| self.fits(&claim, spot)).count();
                if best.as_ref().is_none_or(|(most, _)| fitted > *most) {
                    best = Some((fitted, claim));
                }
                if fitted == sample.len() {
                    break;
                }
            }
            let Some((_, claim)) = best else {
                refusals[first.channel] += 1;
                spots.extend(waiting.pop_front());
                continue;
            };
            claims += 1;
            waiting.retain(|&spot| !self.fits(&claim, spot));
            let bugs = match claim {
                Claim::Models(parts) => parts.iter().map(|part| part.0).collect(),
                Claim::SomeTargets(index, ..) | Claim::Error(index) | Claim::Departure(index) => vec![index],
            };
            accepted.extend(bugs.into_iter().map(|index| (index, first)));
        }
        accepted
    }

    /// Whether a failure goes away, as this bug's would, without what the bug needs besides its fields.
    fn goes_away(&self, index: usize, spot: Spot, redraw: Redraw) -> bool {
        let (known, drawn) = (&self.known[index], self.drawn);
        let others = |redrawn: &Drawn, pixel: usize| {
            let is_here = |wrong: &&Spot| (wrong.slot, wrong.pixel) == (spot.slot, pixel);
            let mut wrong = redrawn.judgement.wrong.iter().filter(is_here).copied().collect();
            let ruled_out = (0..self.known.len())
                .filter(|&other| other == index || !self.known[other].recurs.is_always());
            Matcher { known: self.known, drawn: redrawn, ruled_out: ruled_out.collect() }
                .remove_accepted(&mut wrong);
            wrong
        };
        if known.error_kind() >= Some(ErrorKind::Stray)
            && (known.error_kind() == Some(ErrorKind::Stray) || !self.reaches(known, spot))
        {
            let strays = self.strays(known, spot);
            let without =
                drawn.case.with_draws((0..drawn.case.draws.len()).filter(|draw| !strays.contains(draw)));
            return redraw(without).is_some_and(|redrawn| others(&redrawn, spot.pixel).is_empty());
        }
        if known.effect.departure().is_some() {
            return true;
        }
        let is_drawn_on = self.regions(known, spot).any(|(step, _)| step != Step::Start);
        if let (Recurrence::Sometimes(_), true) = (known.recurs, is_drawn_on) {
            // Alone, a steady bug between draws would go away too.
            let Some((excerpt, at)) = drawn.excerpt(spot, EARLIER_DRAWS) else { return false };
            // Cropping piles the earlier draws on the top right pixel.
            let (last, is_piled_on) = (drawn.site(spot).draw, at.spot.pixel + 1 == excerpt.width as usize);
            let (excerpt, pixel) = if is_piled_on {
                (drawn.case.with_draws(last - at.draw..=last), spot.pixel)
            } else {
                (excerpt, at.spot.pixel)
            };
            return (0..TRIES_AGAIN).any(|number| {
                // An odd draw keeps a bug that counts draws from striking the same one each time.
                (number % 2 == 1).then(|| redraw(drawn.alone(last, spot.pixel)));
                redraw(excerpt.clone()).is_some_and(|again| others(&again, pixel).is_empty())
            });
        }
        let tries = if known.recurs.is_always() { 1 } else { TRIES_AGAIN };
        // A multisampled target may be filled by a draw, which stays when the others go.
        let can_be_alone = drawn.case.samples == 1;
        self.regions(known, spot).any(|(step, region)| match step {
            _ if !(region.needs_more_than_its_draw || (region.blames_any_earlier_draw && can_be_alone)) => {
                true
            }
            Step::Start => drawn.layers.at(spot.pixel).is_empty(),
            Step::Draw(draw) => (0..tries).any(|_| {
                redraw(drawn.alone(draw, spot.pixel)).is_some_and(|alone| others(&alone, 0).is_empty())
            }),
        })
    }

    /// Removes the spots that known bugs accept as they stand, and returns those bugs.
    pub fn accept(&mut self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
        loop {
            let mut rest = spots.clone();
            let mut accepted = self.remove_accepted(&mut rest);
            accepted.sort_by_key(|accepted| accepted.0);
            accepted.dedup_by_key(|accepted| accepted.0);
            match accepted.iter().find(|&&(index, spot)| !self.goes_away(index, spot, redraw)) {
                Some(&(index, _)) => self.ruled_out.push(index),
                None => {
                    *spots = rest;
                    return accepted.into_iter().map(|accepted| accepted.0).collect();
                }
            }
        }
    }
}

/// Two or three of some bugs at once, each in a few variants, and in both orders.
fn combinations(bugs: &[Vec<(usize, Supposition)>]) -> Vec<ArrayVec<(usize, Supposition), MOST_TOGETHER>> {
    let mut all = vec![ArrayVec::<_, MOST_TOGETHER>::new()];
    for parts in bugs.iter().take(2 * MOST_TOGETHER) {
        for index in 0..all.len() {
            for &part in parts.iter().take(VARIANTS_TOGETHER) {
                let mut longer = all[index].clone();
                all.extend(longer.try_push(part).is_ok().then_some(longer));
            }
        }
    }
    all.retain(|parts| parts.len() > 1);
    all.sort_by_key(ArrayVec::len);
    all.into_iter().flat_map(|parts| [parts.iter().rev().copied().collect(), parts]).collect()
}
