//! Chooses the model that fits what a device drew, if one does.
//!
//! Many models fit a witness, so each is tried on every probe around it. The one that predicts most of the
//! failures, and most exactly, wins. Among equals, the one that takes least to state does: each of its words
//! has a cost, and so has each field that its trigger must exclude.

use crate::{
    bug::{Drawn, Model, Supposition},
    case::Spot,
    field::{Field, Fields, Site},
    worker::in_parallel,
};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::{convert::Infallible, sync::OnceLock};

const COST_OF_A_MISS: usize = 1000;
/// A prediction of "anything" is never wrong, and says nothing.
const COST_OF_A_BLANK: usize = 300;
/// One that allows the right value too says little.
const COST_OF_A_HEDGE: usize = 15;
/// For each doubling of the variants that a model may choose among.
const COST_OF_A_CHOICE: usize = 40;
const COST_OF_A_GUARDED_FIELD: usize = 12;
/// For each probe in which it predicts a wrong value where there is none.
const COST_OF_A_FALSE_ALARM: usize = 1;
/// For each failing probe in which it would spoil more channels than are wrong.
const COST_OF_OVERREACH: usize = 60;
/// For each failing probe, if the model does not say why the witness needs an earlier draw.
const COST_OF_AN_IDLE_DRAW: usize = 50;
const COST_OF_A_WORD: usize = 8;
/// For a model that the device is not already known to have.
const COST_OF_NOVELTY: usize = 40;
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
    /// The one field in which it differs from the witness, if it is just one.
    changed: Option<Field>,
    /// Some of the channels around the site that are right. Every candidate is tried on them.
    right: OnceLock<Vec<Spot>>,
}

/// What a model says of a probe that fails, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It predicts the wrong values.
    Predicts,
    /// It allows the wrong values, and the right ones too.
    Hedges,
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

impl<'a> Sample<'a> {
    pub fn new(drawn: &'a Drawn, site: Site, wrong: &'a [Spot], changed: Option<Field>) -> Self {
        Self { drawn, site, wrong, changed, right: OnceLock::new() }
    }

    fn right(&self) -> &[Spot] {
        self.right.get_or_init(|| {
            let (mut right, wrong) =
                (self.drawn.spots_around(self.site), FxHashSet::from_iter(&self.drawn.judgement.wrong));
            right.retain(|spot| !wrong.contains(spot));
            some(&right, RIGHT_SPOTS_TRIED).collect()
        })
    }

    /// The variant of a model that predicts all the wrong channels.
    pub fn variant_of(&self, model: Model) -> Option<Supposition> {
        let fits =
            |part: &Supposition| some(self.wrong, WRONG_SPOTS_TRIED).all(|spot| part.fits(self.drawn, spot));
        Supposition::all(model, self.drawn, *self.wrong.first()?).find(fits)
    }

    pub fn fit(&self, model: Model) -> Fit {
        let (drawn, mut spots) = (self.drawn, Vec::from_iter(some(self.wrong, WRONG_SPOTS_TRIED)));
        let mut fit = Fit::Blank;
        for _ in 0..MOST_VARIANTS {
            let Some(&first) = spots.first() else { break };
            let fitted = |part: &Supposition| spots.iter().filter(|&&spot| part.fits(drawn, spot)).count();
            let mut best = None;
            for (count, part) in Supposition::all(model, drawn, first)
                .filter(|part| part.fits(drawn, first))
                .map(|part| (fitted(&part), part))
            {
                best = best.filter(|&(most, _)| most >= count).or(Some((count, part)));
                if count == spots.len() {
                    break;
                }
            }
            let Some((_, part)) = best else { break };
            let fit_at = |&spot: &Spot| match part.predicted(drawn, spot) {
                predicted if predicted.is_any() => Fit::Blank,
                predicted if !model.is_loose() && predicted.overlaps(&drawn.oracle().allowed(spot)) => {
                    Fit::Hedges
                }
                _ => Fit::Predicts,
            };
            fit = spots.iter().map(fit_at).fold(fit, Fit::min);
            spots.retain(|&spot| !part.fits(drawn, spot));
        }
        let Some(&missed) = spots.first() else { return fit };
        let allowed = drawn.oracle().allowed(missed);
        let is_silent = Supposition::all(model, drawn, missed)
            .take(16)
            .all(|part| part.predicted(drawn, missed) == allowed);
        if is_silent { Fit::Silent } else { Fit::Contradicted }
    }

    /// Whether a model predicts a failure in a channel that is right.
    pub fn refutes(&self, part: Supposition) -> bool {
        let (drawn, part) = (self.drawn, part.of_draw(self.site.draw));
        // Another channel may have another kind of value, which the bug spares.
        let is_alike = |spot: &Spot| {
            let inputs = Field::ALL.iter().filter(|field| field.is_input());
            let of = |field: &Field, spot| field.get(&drawn.case, Site { spot, ..self.site });
            let own = Spot { channel: self.site.spot.channel, ..*spot };
            self.wrong.is_empty()
                || spot.channel == own.channel
                || inputs.clone().all(|field| of(field, *spot) == of(field, own))
        };
        let departs = |spot| match part.model().is_loose() {
            true => part.predicted(drawn, spot) != drawn.oracle().allowed(spot) && self.wrong.is_empty(),
            false => !part.fits(drawn, spot),
        };
        self.right().iter().any(|spot| departs(*spot) && is_alike(spot))
    }

    /// What a candidate pays for this probe. `guarded` gathers the fields that its trigger must exclude.
    fn cost(&self, part: Supposition, guarded: &mut Fields) -> usize {
        let model = part.model();
        if self.wrong.is_empty() {
            return match self.changed {
                Some(field) if !guarded.contains(field) && self.refutes(part) => {
                    *guarded = guarded.and(field.into());
                    COST_OF_A_GUARDED_FIELD
                }
                None if self.refutes(part) => COST_OF_A_FALSE_ALARM,
                _ => 0,
            };
        }
        let choices = || Supposition::choices(model, self.drawn, self.site).ilog2() as usize;
        let overreach =
            || COST_OF_OVERREACH * usize::from(self.variant_of(model).is_some_and(|own| self.refutes(own)));
        match self.fit(model) {
            Fit::Predicts => COST_OF_A_CHOICE * choices() + overreach(),
            Fit::Hedges => COST_OF_A_HEDGE + overreach(),
            Fit::Blank => COST_OF_A_BLANK,
            Fit::Silent | Fit::Contradicted => COST_OF_A_MISS,
        }
    }
}

/// The candidate that fits `own` and costs least on `samples`. `known` are the models of the device's other bugs.
/// The choice does not depend on the number of threads.
pub(super) fn cheapest(
    candidates: Vec<Model>,
    known: &[Model],
    own: &Sample,
    samples: &[Sample],
    threads: usize,
) -> Option<Supposition> {
    let (failing, passing): (Vec<_>, Vec<_>) = samples.iter().partition(|sample| !sample.wrong.is_empty());
    let cost_of_words = |model: Model| {
        COST_OF_A_WORD * model.complexity()
            + COST_OF_NOVELTY * usize::from(!known.iter().any(|&known| model.covers(known)))
            + COST_OF_AN_IDLE_DRAW
                * failing.len()
                * usize::from(own.site.draw > 0 && !model.is_between_draws())
    };
    let mut fitting: Vec<_> = candidates.into_iter().filter_map(|model| own.variant_of(model)).collect();
    fitting.sort_by_key(|part| cost_of_words(part.model()));
    // The least cost so far, with the place of the first candidate to have it.
    let best = Mutex::new((usize::MAX, usize::MAX));
    let weigh = |(place, &part): (usize, &Supposition)| {
        let mut guarded = Fields::of(&[]);
        // The probes that differ most come last, and are the likeliest to end a candidate.
        let of_probes =
            failing.iter().rev().chain(&passing).map(|sample: &&Sample| sample.cost(part, &mut guarded));
        let is_cheaper = |cost: &usize| (*cost, place) < *best.lock();
        let mut costs = [cost_of_words(part.model())].into_iter().chain(of_probes);
        if let Some(cost) = costs.try_fold(0, |sum, cost| Some(sum + cost).filter(is_cheaper)) {
            let mut best = best.lock();
            *best = (cost, place).min(*best);
        }
    };
    let waiting = Mutex::new(fitting.iter().enumerate());
    let Ok(_) = in_parallel(0..threads.min(fitting.len()).max(1), |_| {
        std::iter::from_fn(|| waiting.lock().next()).for_each(weigh);
        Ok::<_, Infallible>(())
    });
    fitting.get(best.into_inner().1).copied()
}

/// A variant whose model says which write mask it borrows, if only one kind fits all that it does. A driver has one kind
/// or the other, so what the other predicts is another bug's doing.
pub(super) fn narrowed(variant: Supposition, own: &Sample, samples: &[Sample]) -> Supposition {
    let fits_as_well = |narrow: Model| {
        let mut failing = samples.iter().filter(|sample| !sample.wrong.is_empty());
        failing.all(|sample| sample.fit(narrow) <= sample.fit(variant.model()).max(Fit::Blank))
    };
    let narrow =
        variant.model().with_each_borrowed_mask().into_iter().flatten().filter(|&own| fits_as_well(own));
    match Vec::from_iter(narrow)[..] {
        [only] => own.variant_of(only).unwrap_or(variant),
        _ => variant,
    }
}
