//! Shrinks a failing case to one pixel, default fields and simple values.
//!
//! The minimizer knows nothing of devices or bugs. It offers valid candidates to a predicate, several
//! at a time, and keeps the first that still fails.

mod candidates;
mod spread;

pub use spread::Spread;

use crate::{
    case::{Case, RuleSet},
    oracle::Spot,
    validate::{self, ValidCase},
};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// How many candidates the predicate is offered at once.
const CANDIDATES_AT_ONCE: usize = 16;
/// How many draws in a row with one blend state count against the budget.
const LONGEST_COUNTED_RUN: usize = 2;
/// Above this many samples to a draw, pixels cost more than draws, and so go first.
const LARGE_DRAW: usize = 1 << 14;

/// The first candidate that still fails.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// Its place among those offered.
    pub index: usize,
    /// Where it fails, which guides cropping. Any spot will do for a crash.
    pub spot: Spot,
}

/// A shrunken case.
#[derive(Clone, Debug)]
pub struct Minimized {
    /// The case, which is valid and still fails.
    pub case: ValidCase,
    /// Where it fails.
    pub spot: Spot,
    /// The case before its values were made 0 and 1, and where that fails. Its values are ordinary wherever
    /// the bug allows, so fewer explanations fit it by chance.
    pub generic: (ValidCase, Spot),
    /// How many draws the candidates counted as in all.
    pub draws: usize,
    /// Whether every simplification was tried before the budget ran out.
    pub complete: bool,
}

/// Shrinks `case`, which fails at `spot`, until candidates with `budget` draws in all have been tried.
///
/// `first_failing` gets candidates, best first, and names the first that fails in the same way. Its
/// error ends the work.
pub fn minimize<E>(
    case: ValidCase,
    spot: Spot,
    budget: usize,
    first_failing: impl FnMut(&[ValidCase]) -> Result<Option<Hit>, E>,
) -> Result<Minimized, E> {
    let mut run = Shrinker::new(case, spot, budget, first_failing);
    run.crop_large_draws()?;
    run.exhaust(&[candidates::fewer_draws])?;
    run.adopt_first(candidates::failing_draw_last(&run.best.case, run.best.spot))?;
    run.exhaust(&[candidates::fewer_draws, candidates::fewer_pixels, candidates::fewer_targets])?;
    run.adopt_first(candidates::in_red(&run.best.case, run.best.spot))?;
    run.exhaust(&[candidates::tamer_values])?;
    // On one pixel, simplifying a field often hides the bug by chance, and the field would then seem
    // to matter. So fields are simplified on many pixels.
    run.adopt_first(
        [Spread::Everything, Spread::Destinations].map(|spread| spread.apply(&run.best.case)).into(),
    )?;
    let of_state = [
        candidates::plainer_fields,
        candidates::fewer_draws,
        candidates::fewer_targets,
        candidates::simpler_fields,
        candidates::simpler_masks,
        candidates::folded_draws,
    ];
    run.exhaust(&of_state)?;
    if run.adopt_first(candidates::earlier_results_uploaded(&run.best.case))? {
        run.exhaust(&of_state)?;
    }
    // The budget must not leave the case larger than it need be.
    run.budget = run.budget.max(run.best.draws + 2 * run.best.case.draws.len().min(8));
    run.exhaust(&[
        candidates::fewer_pixels,
        candidates::fewer_draws,
        candidates::uniform_values,
        candidates::tamer_values,
        candidates::plainer_fields,
    ])?;
    run.adopt_first(candidates::generic_values(&run.best.case, run.best.spot))?;
    run.best.generic = (run.best.case.clone(), run.best.spot);
    run.exhaust(&[candidates::simpler_values])?;
    Ok(run.best)
}

/// Does what [`minimize`] does, but leaves values as they are and tries no value but a field's default.
/// It is for when each try is dear.
pub fn minimize_roughly<E>(
    case: ValidCase,
    spot: Spot,
    budget: usize,
    first_failing: impl FnMut(&[ValidCase]) -> Result<Option<Hit>, E>,
) -> Result<Minimized, E> {
    let mut run = Shrinker::new(case, spot, budget, first_failing);
    run.crop_large_draws()?;
    run.exhaust(&[
        candidates::fewer_draws,
        candidates::fewer_pixels,
        candidates::fewer_targets,
        candidates::plainer_fields,
    ])?;
    run.best.generic = (run.best.case.clone(), run.best.spot);
    Ok(run.best)
}

/// How many draws a candidate counts as. A long run of one blend state costs a driver no more than a short one.
fn cost(case: &Case) -> usize {
    let runs = case.draws.chunk_by(|a, b| a.blend == b.blend);
    runs.map(|run| run.len().min(LONGEST_COUNTED_RUN)).sum::<usize>().max(1)
}

/// Lists simplifications of a case that fails at a spot, best first.
type Pass = fn(&Case, Spot) -> Vec<Case>;

struct Shrinker<F> {
    rules: RuleSet,
    best: Minimized,
    budget: usize,
    first_failing: F,
    /// Hashes of the candidates that were invalid or passed.
    refused: FxHashSet<u64>,
}

impl<E, F: FnMut(&[ValidCase]) -> Result<Option<Hit>, E>> Shrinker<F> {
    fn new(case: ValidCase, spot: Spot, budget: usize, first_failing: F) -> Self {
        let best = Minimized { generic: (case.clone(), spot), case, spot, draws: 0, complete: true };
        Self { rules: best.case.rules(), best, budget, first_failing, refused: FxHashSet::default() }
    }

    fn crop_large_draws(&mut self) -> Result<(), E> {
        let is_large =
            |case: &Case| case.pixel_count() * case.samples as usize > LARGE_DRAW * case.draws.len().max(1);
        while is_large(&self.best.case)
            && self.adopt_first(candidates::fewer_pixels(&self.best.case, self.best.spot))?
        {}
        Ok(())
    }

    /// Applies each pass until it gains nothing, and starts over while any gains.
    fn exhaust(&mut self, passes: &[Pass]) -> Result<(), E> {
        // Two fields can be tied, so that simplifying either undoes the other.
        let mut visited = FxHashSet::default();
        let mut gained = true;
        while std::mem::take(&mut gained) {
            for pass in passes {
                loop {
                    visited.insert(FxBuildHasher.hash_one(&*self.best.case));
                    let mut candidates = pass(&self.best.case, self.best.spot);
                    candidates.retain(|candidate| !visited.contains(&FxBuildHasher.hash_one(candidate)));
                    if !self.adopt_first(candidates)? {
                        break;
                    }
                    gained = true;
                }
            }
        }
        Ok(())
    }

    fn adopt_first(&mut self, candidates: Vec<Case>) -> Result<bool, E> {
        let mut candidates = candidates.into_iter();
        loop {
            let (mut offered, mut hashes, mut planned) = (Vec::new(), Vec::new(), self.best.draws);
            for candidate in candidates.by_ref().filter(|candidate| *candidate != *self.best.case) {
                let hash = FxBuildHasher.hash_one(&candidate);
                if self.refused.contains(&hash) || hashes.contains(&hash) {
                    continue;
                }
                if let Ok(candidate) = validate::admit(candidate, self.rules) {
                    planned += cost(&candidate);
                    if planned > self.budget {
                        break;
                    }
                    offered.push(candidate);
                    hashes.push(hash);
                }
                if offered.len() == CANDIDATES_AT_ONCE {
                    break;
                }
            }
            let is_within_budget = planned <= self.budget;
            if offered.is_empty() {
                self.best.complete &= is_within_budget || planned == self.best.draws;
                return Ok(false);
            }
            let hit = (self.first_failing)(&offered)?;
            let passed = hit.map_or(offered.len(), |hit| hit.index);
            self.best.draws += offered.iter().take(passed + 1).map(|case| cost(case)).sum::<usize>();
            self.refused.extend(&hashes[..passed]);
            if let Some(hit) = hit {
                (self.best.case, self.best.spot) = (offered.swap_remove(hit.index), hit.spot);
                return Ok(true);
            }
            // Only now is a candidate that the budget held back known to have been wanted.
            self.best.complete &= is_within_budget;
        }
    }
}
