//! Accepts failures that are not plain as they stand, by drawing simpler cases.

use super::{
    Redraw,
    matcher::{EARLIER_DRAWS, MOST_REFUSALS, Matcher},
};
use crate::{
    bug::{Drawn, Effect, Expectation, Failure, Kind, Recurrence, Supposition},
    case::{Case, Spot},
    field::Site,
};
use rustc_hash::FxHashSet;

/// How many failures' worth of redraws one failure may lead to.
const MOST_DEPTH: usize = 4;
/// How many of a pixel's draws are added one by one, to find the first that goes wrong.
const MOST_LAYERS: usize = 24;
/// With fewer draws over a pixel, a model can be supposed of each and of all, which is every way to strike them.
const DRAWS_OF_A_PILE: usize = 3;
/// How often a pile is drawn again before its failure counts as steady.
const TRIES_OF_A_PILE: usize = 6;

impl Matcher<'_> {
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
            let mut matcher = Matcher::new(self.known, &folded);
            let mut bugs = matcher.accept_unminimized(&mut wrong, redraw);
            bugs.extend(matcher.accept_reduced(&mut wrong, redraw));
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

    /// Removes the spots under a pile of draws that come out right another time, if a known bug that comes and goes
    /// reaches them. It may have struck any number of the draws, which no model follows.
    fn accept_piled_up(&self, spots: &mut Vec<Spot>, redraw: Redraw) -> Option<usize> {
        let is_piled = |spot: &Spot| self.drawn.layers.at(spot.pixel).len() >= DRAWS_OF_A_PILE;
        let first = spots.first().copied().filter(is_piled)?;
        let (index, _) = self.candidates().find(|(_, known)| {
            matches!(known.recurs, Recurrence::Sometimes(_))
                && known.effect.kind() == Kind::Mismatch
                && self.reaches(known, first)
        })?;
        let count = spots.len();
        for _ in 0..TRIES_OF_A_PILE {
            let Some(again) = (!spots.is_empty()).then(|| redraw(Case::clone(&self.drawn.case))).flatten()
            else {
                break;
            };
            let wrong = FxHashSet::from_iter(again.judgement.wrong);
            spots.retain(|spot| !is_piled(spot) || wrong.contains(spot));
        }
        (spots.len() < count).then_some(index)
    }

    /// Removes the spots that a known bug spoils even when the target is only copied in and out. What the draws did
    /// there cannot be told.
    pub fn accept_copied(&self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
        let mut accepted = Vec::new();
        let is_suspected =
            |spot: &Spot| self.candidates().any(|(_, known)| known.breaks_copies_to(&self.drawn.case, *spot));
        let copies = spots.first().copied().filter(is_suspected).map(|spot| self.drawn.copies(spot.slot));
        for copy in copies.into_iter().flatten() {
            let Some(copied) = (!spots.is_empty()).then(|| redraw(copy)).flatten() else { break };
            let mut wrong = copied.judgement.wrong.clone();
            let mut spoilt = FxHashSet::from_iter(wrong.iter().map(|spot| spot.pixel));
            let bugs = Matcher::new(self.known, &copied).accept(&mut wrong, redraw);
            wrong.iter().for_each(|spot| _ = spoilt.remove(&spot.pixel));
            if spots.extract_if(.., |spot| spoilt.contains(&spot.pixel)).count() > 0 {
                accepted.extend(bugs);
            }
        }
        accepted
    }

    /// Does what [`Self::accept`] does, and also removes the spots that only special values keep out of the reach of a
    /// bug with no model. Whether such a value hides the bug depends on all the others, so a witness says little of it.
    fn accept_unminimized(&mut self, spots: &mut Vec<Spot>, redraw: Redraw) -> Vec<usize> {
        let mut accepted = self.accept(spots, redraw);
        spots.retain(|&spot| {
            if self.drawn.layers.at(spot.pixel).is_empty() {
                return true;
            }
            let site = self.drawn.site(spot);
            let bug = self.candidates().find(|(_, known)| {
                known.reaches_but_for_special_values(&self.drawn.case, site) && self.error_fits(known, spot)
            });
            accepted.extend(bug.map(|(index, _)| index));
            bug.is_none()
        });
        accepted
    }

    /// Whether a known bug shows in a site's draw and target, and nothing new does.
    fn shows_at(&self, index: usize, case: &Case, at: Site, redraw: Redraw) -> bool {
        (0..self.known[index].recurs.tries_for(20.0)).any(|_| {
            let Some(drawn) = redraw(case.clone()) else { return false };
            let is_own =
                |failure: &Failure| (failure.site.draw, failure.site.spot.slot) == (at.draw, at.spot.slot);
            let mut wrong =
                drawn.failures().into_iter().filter(is_own).flat_map(|failure| failure.spots).collect();
            let accepted = Matcher::new(self.known, &drawn).accept_unminimized(&mut wrong, redraw);
            accepted.contains(&index) && wrong.is_empty()
        })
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
            let excerpt = self.drawn.excerpt(first, if needs_earlier { EARLIER_DRAWS } else { 0 })?;
            // The excerpt of a large case is small, and the bug may need the size.
            let whole = self.drawn.case.is_large().then(|| (self.drawn.case.with_draws(0..=site.draw), site));
            let shows = [excerpt].into_iter().chain(whole).any(|(mut case, mut at)| {
                for &(field, value) in &fields {
                    at = field.set_in_every_draw(&mut case, at, value).unwrap_or(at);
                }
                self.shows_at(index, &case, at, redraw)
            });
            shows.then(|| spots.retain(|&spot| way_in(spot).is_none() || !effect_fits(spot)))?;
            Some(index)
        })
    }
}

pub(super) fn accept_failure(
    known: &[Expectation],
    drawn: &Drawn,
    spots: &mut Vec<Spot>,
    redraw: Redraw,
    depth: usize,
) -> Vec<usize> {
    let mut matcher = Matcher::new(known, drawn);
    let mut accepted = matcher.accept_unminimized(spots, redraw);
    if depth < MOST_DEPTH && matcher.candidates().any(|(_, known)| known.effect.kind() == Kind::Mismatch) {
        if depth == 0 {
            accepted.extend(matcher.accept_piled_up(spots, redraw));
            accepted.extend(matcher.accept_from_below(spots, redraw));
        }
        accepted.extend(matcher.accept_copied(spots, redraw));
        if let Some(index) = spots.first().and_then(|&first| matcher.spoiler_of(first)) {
            spots.retain(|&spot| matcher.spoiler_of(spot).is_none());
            accepted.push(index);
        }
        // Spots that are removed may have used up the refusals and kept others from being tried, so the rest are tried again.
        if let Some(below) =
            matcher.accept_layer_by_layer(spots, redraw, depth).filter(|bugs| !bugs.is_empty())
        {
            accepted.extend(below.into_iter().chain(matcher.accept_unminimized(spots, redraw)));
        }
        for _ in 0..MOST_DEPTH {
            let Some(index) = matcher.accept_reduced(spots, redraw) else { break };
            accepted.extend([index].into_iter().chain(matcher.accept_unminimized(spots, redraw)));
        }
    }
    accepted.sort_unstable();
    accepted.dedup();
    accepted
}
