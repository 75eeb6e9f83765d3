//! Whether a known bug accepts a failure. This alone decides what is new.
//!
//! A wrong channel is accepted by a bug if both of these hold:
//!
//! 1. **The effect fits.** A model must predict the value, alone or with other known models. A bare kind
//!    of error must be of that kind.
//! 2. **The bug reaches it.** A model or a death reaches all but the excluded values. A bare kind of error
//!    reaches only values that were seen to fail. Either way the failure must have what one witness needs.
//!
//! A search meets failures unminimized, so [`screen`] takes two of the minimizer's steps before it calls
//! one new. It leaves out a later draw that only passed a wrong value on, and it puts fields that lie out
//! of reach back to their defaults, to see if the bug is there without them.
//!
//! A bug that comes and goes, or that needs other draws or pixels, may reach nearly everything. It accepts
//! a failure only if that goes away when its draw is made alone, which another bug's would not.

use super::{
    Death, Drawn, Effect, ErrorKind, Expectation, Failure, Model, Recurrence, Supposition,
    expectation::Region,
    model::{Earlier, Scene},
};
use crate::{
    case::{Case, Spot, Start},
    desc::ALPHA,
    field::Site,
    oracle::{Fragment, Step},
};
use arrayvec::ArrayVec;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// How many models may be at work in one pixel.
const MOST_TOGETHER: usize = 3;
/// How many variants of each are tried when several are.
const VARIANTS_TOGETHER: usize = 8;
/// How many different predictions may account for one failure. With more, some would fit by chance.
const MOST_CLAIMS: usize = 6;
/// After this many unaccepted spots in a channel, the rest of the channel is not tried.
const MOST_REFUSALS: usize = 4;
/// How many earlier draws go with a failure that a bug between draws may have caused.
const EARLIER_DRAWS: usize = 8;
/// How often a draw is made alone before a failure counts as steady.
const TRIES_ALONE: u32 = 24;
/// How many failures' worth of redraws one failure may lead to.
const MOST_DEPTH: usize = 4;
/// How many of a pixel's draws are added one by one, to find the first that goes wrong.
const MOST_LAYERS: usize = 24;

/// An image's failures, sorted.
#[derive(Debug, Default)]
pub struct Screening {
    /// For each failure that known bugs accept, the index of each of them.
    pub accepted: Vec<usize>,
    /// The rest, with only the spots that are not accepted.
    pub unknown: Vec<Failure>,
}

/// Draws a case on the same device.
pub type Redraw<'a> = &'a mut dyn FnMut(Case) -> Option<Drawn>;

/// A way in which known bugs may have caused a wrong value.
#[derive(Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "claims are many and brief, and a box would cost each an allocation"
)]
enum Claim {
    /// These bugs' models, in this order.
    Models(ArrayVec<(usize, Supposition), MOST_TOGETHER>),
    /// This bug's kind of error.
    Error(usize),
    /// This bug's departure from Direct3D.
    Departure(usize),
}

struct Matcher<'a> {
    known: &'a [Expectation],
    drawn: &'a Drawn,
    /// The bugs that a redraw has ruled out.
    ruled_out: Vec<usize>,
}

impl Matcher<'_> {
    fn candidates(&self) -> impl Iterator<Item = (usize, &Expectation)> + Clone {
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

    fn reaches(&self, known: &Expectation, spot: Spot) -> bool {
        self.regions(known, spot).next().is_some()
    }

    fn error_fits(&self, known: &Expectation, spot: Spot) -> bool {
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

    fn fits(&self, claim: &Claim, spot: Spot) -> bool {
        let (case, is_shared) = (&self.drawn.case, self.drawn.leaves_coverage_open(spot.pixel));
        match claim {
            Claim::Models(parts) => self.drawn.fits(spot, &|step, at: Spot, fragment: &mut Fragment| {
                let predict = |channel, fragment: &mut Fragment| {
                    let spot = Spot { channel, ..at };
                    let reached = parts
                        .iter()
                        .filter(|(index, _)| self.known[*index].region_at(case, step, spot).is_some());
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
            }),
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
            .then_some(Model::Stale { fields, from: Earlier::Process })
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
        departures.chain(alone.chain(together).map(Claim::Models)).chain(errors)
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
    fn spoiler_of(&self, spot: Spot) -> Option<usize> {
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
                Claim::Error(index) | Claim::Departure(index) => vec![index],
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
        let tries = if known.recurs.is_always() { 1 } else { TRIES_ALONE };
        self.regions(known, spot).any(|(step, region)| match step {
            _ if !region.needs_more_than_its_draw => true,
            Step::Start => drawn.layers.at(spot.pixel).is_empty(),
            Step::Draw(draw) => (0..tries).any(|_| {
                redraw(drawn.alone(draw, spot.pixel)).is_some_and(|alone| others(&alone, 0).is_empty())
            }),
        })
    }

    /// Removes the spots that known bugs accept as they stand, and returns those bugs.
    fn accept(&mut self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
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

    /// Removes the spots of which known bugs accept the last draw, given what the earlier ones did leave. The rules
    /// may allow those much, and a model's prediction for all of that would say too little.
    fn accept_folded(&self, spots: &mut Vec<Spot>, before: &Drawn, redraw: Redraw) -> Vec<usize> {
        let mut accepted = Vec::new();
        let mut refusals = 0;
        spots.retain(|&spot| {
            let is_own = |wrong: &&Spot| (wrong.slot, wrong.sample) == (spot.slot, spot.sample);
            let was_right =
                !before.judgement.wrong.iter().filter(is_own).any(|wrong| wrong.pixel == spot.pixel);
            let folded =
                (was_right && refusals < MOST_REFUSALS).then(|| self.drawn.folded(spot, before)).flatten();
            let Some(folded) = folded else { return true };
            let mut wrong = Vec::from_iter(folded.judgement.wrong.iter().filter(is_own).copied());
            let bugs = Matcher { known: self.known, drawn: &folded, ruled_out: Vec::new() }
                .accept(&mut wrong, redraw);
            let is_left = bugs.is_empty() || !wrong.is_empty();
            refusals += usize::from(is_left);
            accepted.extend(bugs.into_iter().filter(|_| !is_left));
            is_left
        });
        accepted
    }

    /// Removes the spots whose pixels were wrong, for a known reason, before their last draw or in it.
    fn accept_layer_by_layer(
        &self,
        spots: &mut Vec<Spot>,
        redraw: Redraw,
        depth: usize,
    ) -> Option<Vec<usize>> {
        let first = *spots.first()?;
        let [.., _, last] = *self.drawn.layers.at(first.pixel) else { return None };
        let before = redraw(self.drawn.case.with_draws(0..last as usize))?;
        let (mut accepted, _) = self.accept_earlier(spots, &before, redraw, depth);
        accepted.extend(self.accept_folded(spots, &before, redraw));
        Some(accepted)
    }

    /// Removes the spots that were wrong for a known reason after the draws of `before`. Also says whether any was
    /// wrong then for no known reason.
    fn accept_earlier(
        &self,
        spots: &mut Vec<Spot>,
        before: &Drawn,
        redraw: Redraw,
        depth: usize,
    ) -> (Vec<usize>, bool) {
        // Spots in one place pass wrong values on to each other.
        let place = |spot: &Spot| {
            (spot.pixel, spot.sample, (!self.drawn.leaves_coverage_open(spot.pixel)).then_some(spot.slot))
        };
        let places = |spots: &[Spot]| FxHashSet::from_iter(spots.iter().map(place));
        let own = places(spots);
        let mut wrong: Vec<_> =
            before.judgement.wrong.iter().filter(|wrong| own.contains(&place(wrong))).copied().collect();
        let all = places(&wrong);
        let accepted = accept_failure(self.known, before, &mut wrong, redraw, depth + 1);
        let left = places(&wrong);
        spots.retain(|spot| !all.contains(&place(spot)) || left.contains(&place(spot)));
        (accepted, !left.is_empty())
    }

    /// Removes the spots of a pixel with many draws that went wrong for a known reason, going up from its first draw.
    /// Taking them off one by one from the last would not get that far.
    fn accept_from_below(&self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
        let layers = spots.first().map_or(&[][..], |first| self.drawn.layers.at(first.pixel));
        let mut accepted = Vec::new();
        for &next in layers.iter().skip(1).take(MOST_LAYERS).filter(|_| layers.len() > MOST_DEPTH) {
            let Some(before) = redraw(self.drawn.case.with_draws(0..next as usize)) else { break };
            let (bugs, is_unknown) = self.accept_earlier(spots, &before, redraw, 0);
            accepted.extend(bugs);
            if is_unknown || spots.is_empty() {
                break;
            }
        }
        accepted
    }

    /// Removes the spots that a known bug spoils even when the target is only copied in and out. What the draws did
    /// there cannot be told.
    fn accept_copied(&self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
        let mut accepted = Vec::new();
        let is_suspected =
            |spot: &Spot| self.candidates().any(|(_, known)| known.breaks_copies_to(&self.drawn.case, *spot));
        let copies = spots.first().copied().filter(is_suspected).map(|spot| self.drawn.copies(spot.slot));
        for copy in copies.into_iter().flatten() {
            let Some(copied) = (!spots.is_empty()).then(|| redraw(copy)).flatten() else { break };
            let mut wrong = copied.judgement.wrong.clone();
            let mut spoilt = FxHashSet::from_iter(wrong.iter().map(|spot| spot.pixel));
            let bugs = Matcher { known: self.known, drawn: &copied, ruled_out: Vec::new() }
                .accept(&mut wrong, redraw);
            wrong.iter().for_each(|spot| _ = spoilt.remove(&spot.pixel));
            if spots.extract_if(.., |spot| spoilt.contains(&spot.pixel)).count() > 0 {
                accepted.extend(bugs);
            }
        }
        accepted
    }

    /// Removes the spots that a bug's effect fits, if the bug also shows with the fields that lie out of
    /// its reach brought [within it](Region::way_in).
    fn accept_reduced(&self, spots: &mut Vec<Spot>, redraw: Redraw) -> Option<usize> {
        let first = *spots.first()?;
        let site = self.drawn.site(first);
        self.candidates().find_map(|(index, known)| {
            let effect_fits = |spot| match known.effect {
                Effect::Model(model) => {
                    Supposition::all(model, self.drawn, spot).any(|part| part.fits(self.drawn, spot))
                }
                _ => self.error_fits(known, spot),
            };
            let way_in = |spot| {
                known
                    .regions
                    .iter()
                    .filter_map(|region| region.way_in(&self.drawn.case, Site { spot, ..site }))
                    .min_by_key(Vec::len)
            };
            let fields = way_in(first).filter(|_| effect_fits(first))?;
            let needs_earlier = known.regions.iter().any(|region| region.needs_more_than_its_draw)
                || matches!(known.effect, Effect::Model(model) if model.is_between_draws());
            let (mut case, mut at) =
                self.drawn.excerpt(first, if needs_earlier { EARLIER_DRAWS } else { 0 })?;
            for (field, value) in fields {
                at = field.set_in_every_draw(&mut case, at, value).unwrap_or(at);
            }
            let shows = (0..known.recurs.tries_for(20.0)).any(|_| {
                let Some(reduced) = redraw(case.clone()) else { return false };
                let is_own =
                    |wrong: &&Spot| wrong.slot == at.spot.slot && reduced.site(**wrong).draw == at.draw;
                let mut wrong = reduced.judgement.wrong.iter().filter(is_own).copied().collect();
                let mut matcher = Matcher { known: self.known, drawn: &reduced, ruled_out: Vec::new() };
                matcher.accept(&mut wrong, redraw).contains(&index) && wrong.is_empty()
            });
            shows.then(|| spots.retain(|&spot| way_in(spot).is_none() || !effect_fits(spot)))?;
            Some(index)
        })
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

fn accept_failure(
    known: &[Expectation],
    drawn: &Drawn,
    spots: &mut Vec<Spot>,
    redraw: Redraw,
    depth: usize,
) -> Vec<usize> {
    let mut matcher = Matcher { known, drawn, ruled_out: Vec::new() };
    let mut accepted = matcher.accept(spots, redraw);
    if depth < MOST_DEPTH
        && matcher.candidates().any(|(_, known)| known.effect.kind() == super::Kind::Mismatch)
    {
        if depth == 0 {
            accepted.extend(matcher.accept_from_below(spots, redraw));
        }
        accepted.extend(matcher.accept_copied(spots, redraw));
        if let Some(index) = spots.first().and_then(|&first| matcher.spoiler_of(first)) {
            spots.retain(|&spot| matcher.spoiler_of(spot).is_none());
            accepted.push(index);
        }
        if let Some(below) =
            matcher.accept_layer_by_layer(spots, redraw, depth).filter(|bugs| !bugs.is_empty())
        {
            // The spots that are gone may have used up the refusals, and kept others from being tried.
            accepted.extend(below.into_iter().chain(matcher.accept(spots, redraw)));
        }
        accepted.extend((0..MOST_DEPTH).map_while(|_| matcher.accept_reduced(spots, redraw)));
    }
    accepted.sort_unstable();
    accepted.dedup();
    accepted
}

fn sort(drawn: &Drawn, mut accept: impl FnMut(&mut Vec<Spot>) -> Vec<usize>) -> Screening {
    let mut screening = Screening::default();
    for Failure { mut spots, .. } in drawn.failures() {
        let accepted = accept(&mut spots);
        match spots.first() {
            Some(&spot) => screening.unknown.push(Failure { site: drawn.site(spot), spots }),
            None => screening.accepted.extend(accepted),
        }
    }
    screening
}

/// Sorts an image's failures into those that known bugs accept and the rest.
pub fn screen(known: &[Expectation], drawn: &Drawn, redraw: Redraw) -> Screening {
    sort(drawn, |spots| accept_failure(known, drawn, spots, redraw, 0))
}

/// The same for a case that is minimized already, which is taken as it stands.
pub fn screen_directly(known: &[Expectation], drawn: &Drawn, redraw: Redraw) -> Screening {
    sort(drawn, |spots| {
        let mut matcher = Matcher { known, drawn, ruled_out: Vec::new() };
        let mut accepted = matcher.accept(spots, redraw);
        accepted.extend(matcher.accept_copied(spots, redraw));
        accepted
    })
}

/// The bug that would accept an image's failures, if they proved to need the process's history.
pub fn accepted_if_history(known: &[Expectation], drawn: &Drawn) -> Option<usize> {
    let is_waiting =
        |known: &Expectation| known.recurs == Recurrence::WithHistory && known.needs_a_fresh_process();
    known.iter().any(is_waiting).then_some(())?;
    let proven = |known: &Expectation| Expectation {
        recurs: if is_waiting(known) { Recurrence::Always } else { known.recurs },
        ..known.clone()
    };
    let Screening { accepted, unknown } =
        screen_directly(&Vec::from_iter(known.iter().map(proven)), drawn, &mut |_| None);
    accepted.into_iter().find(|&index| unknown.is_empty() && is_waiting(&known[index]))
}

/// The known bug that accepts a death on a case.
pub fn accepted_death(known: &[Expectation], case: &Case, death: &Death) -> Option<usize> {
    known.iter().position(|known| {
        matches!(&known.effect, Effect::Death(own) if own.covers(death))
            && known.recurs != Recurrence::Never
            && known.reaches_any(case)
    })
}
