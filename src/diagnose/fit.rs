//! Chooses the model that fits what a device drew, if one does.
//!
//! Many models fit a witness, so each is tried on every probe around it. A model pays for each failure that
//! it does not predict, less for each pass where it predicts a failure, and a little for each word that
//! it takes to state. The cheapest wins.

use crate::{
    bug::{Drawn, Model, Supposition},
    case::Spot,
    field::Site,
};

const COST_OF_A_MISS: usize = 6;
const COST_OF_A_GUARD: usize = 2;
/// A prediction of "anything" is right, and says nothing.
const COST_OF_A_BLANK: usize = 1;
/// A model that fits this many of a probe's wrong channels is taken to fit the rest.
const WRONG_SPOTS_TRIED: usize = 8;
const RIGHT_SPOTS_TRIED: usize = 12;
/// How many variants may share one probe's wrong channels: one for colour and one for alpha.
const MOST_VARIANTS: usize = 2;

/// What a device drew for one probe.
pub(super) struct Sample<'a> {
    pub drawn: &'a Drawn,
    pub site: Site,
    /// The wrong channels of the site's draw and target that no known bug accepts.
    pub wrong: &'a [Spot],
}

/// What a model says of a probe that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// It predicts the wrong values.
    Predicts,
    /// It allows anything there.
    Blank,
    /// It changes nothing there.
    Silent,
    /// It predicts other wrong values.
    Contradicted,
}

fn some(spots: &[Spot], most: usize) -> impl Iterator<Item = Spot> + Clone {
    // An odd step visits every channel.
    spots.iter().copied().step_by((spots.len() / most) | 1)
}

impl Sample<'_> {
    /// The variant of a model that predicts all the wrong channels.
    pub fn variant_of(&self, model: Model) -> Option<Supposition> {
        let fits = |part: &Supposition| some(self.wrong, WRONG_SPOTS_TRIED).all(|spot| part.fits(self.drawn, spot));
        Supposition::all(model, self.drawn, *self.wrong.first()?).find(fits)
    }

    pub fn fit(&self, model: Model) -> Fit {
        let (drawn, mut spots) = (self.drawn, Vec::from_iter(some(self.wrong, WRONG_SPOTS_TRIED)));
        let mut fit = Fit::Blank;
        for _ in 0..MOST_VARIANTS {
            let Some(&first) = spots.first() else { break };
            let fitted = |part: &Supposition| spots.iter().filter(|&&spot| part.fits(drawn, spot)).count();
            let mut best = None;
            for (count, part) in Supposition::all(model, drawn, first).filter(|part| part.fits(drawn, first)).map(|part| (fitted(&part), part)) {
                best = best.filter(|&(most, _)| most >= count).or(Some((count, part)));
                if count == spots.len() {
                    break;
                }
            }
            let Some((_, part)) = best else { break };
            fit = if part.predicted(drawn, first).is_any() { fit } else { Fit::Predicts };
            spots.retain(|&spot| !part.fits(drawn, spot));
        }
        let Some(&missed) = spots.first() else { return fit };
        let allowed = drawn.oracle().allowed(missed);
        let is_silent = Supposition::all(model, drawn, missed).take(16).all(|part| part.predicted(drawn, missed) == allowed);
        if is_silent { Fit::Silent } else { Fit::Contradicted }
    }

    /// Whether a model predicts a failure in a channel that is right.
    pub fn refutes(&self, part: Supposition) -> bool {
        let (drawn, part) = (self.drawn, part.of_draw(self.site.draw));
        let mut right = drawn.spots_around(self.site);
        right.retain(|spot| !drawn.judgement.wrong.contains(spot));
        let departs = |spot| match part.model().is_loose() {
            true => part.predicted(drawn, spot) != drawn.oracle().allowed(spot) && self.wrong.is_empty(),
            false => !part.fits(drawn, spot),
        };
        some(&right, RIGHT_SPOTS_TRIED).any(departs)
    }
}

/// The candidate that fits `own` and costs least on `samples`, with its cost.
pub(super) fn cheapest(candidates: Vec<Model>, own: &Sample, samples: &[Sample]) -> Option<(Supposition, usize)> {
    let (failing, passing): (Vec<_>, Vec<_>) = samples.iter().partition(|sample| !sample.wrong.is_empty());
    let mut fitting: Vec<_> = candidates.into_iter().filter_map(|model| own.variant_of(model)).collect();
    fitting.sort_by_key(|part| part.model().complexity());
    let mut best: Option<(Supposition, usize)> = None;
    for part in fitting {
        let of_failing = failing.iter().map(|sample| match sample.fit(part.model()) {
            Fit::Predicts => usize::from(sample.refutes(part)),
            Fit::Blank => COST_OF_A_BLANK,
            Fit::Silent | Fit::Contradicted => COST_OF_A_MISS,
        });
        let of_passing = passing.iter().map(|sample| COST_OF_A_GUARD * usize::from(sample.refutes(part)));
        let is_cheaper = |cost: &usize| best.is_none_or(|(_, least)| *cost < least);
        let start = Some(part.model().complexity()).filter(is_cheaper);
        let cost = start.and_then(|start| of_failing.chain(of_passing).try_fold(start, |sum, cost| Some(sum + cost).filter(is_cheaper)));
        best = cost.map(|cost| (part, cost)).or(best);
    }
    best
}
