//! What a fault really does, from cases that no search in the score has seen.

use blendfuzz::{
    backend::{
        Backend,
        planted::{Fault, Planted},
    },
    bug::{Bug, Drawn, Expectation, Failure, Model, Subject, Supposition},
    case::Spot,
    format::Format,
    generate::{self, Dialect, Plan},
    kernel, validate,
};
use std::collections::BTreeSet;

const SEED: u64 = 0x5eed;
const MOST_CASES: u64 = 40_000;
const ENOUGH_BATCHES: usize = 150;

/// Whether findings name a fault's cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    /// Their models predict nine in ten of its failures, and none of them is wrong.
    Rightly,
    No,
    /// One of them predicts other wrong values than the fault gives, in one in five of the failures that it
    /// claims.
    Wrongly,
}

/// Batches that a fault spoils.
pub struct Truth(Vec<Drawn>);

/// Whether a model predicts each of a failure's wrong values.
fn predicts(model: Model, drawn: &Drawn, failure: &Failure) -> bool {
    // A large target repeats a few pixels, so some of its spots stand for all.
    let spots = failure.spots.iter().copied().step_by((failure.spots.len() / 2048) | 1);
    let (mut spots, mut variants) = (Vec::from_iter(spots), 0);
    // Colour and alpha may each take one of a model's variants.
    while let (Some(&first), 0..2) = (spots.first(), variants) {
        let fitting = Supposition::all(model, drawn, first).filter(|part| part.fits(drawn, first));
        let Some(best) =
            fitting.max_by_key(|part| spots.iter().take(24).filter(|&&spot| part.fits(drawn, spot)).count())
        else {
            break;
        };
        spots.retain(|&spot| !best.fits(drawn, spot));
        variants += 1;
    }
    spots.is_empty()
}

/// Whether two models, both at work, predict each of a failure's wrong values.
fn predict_together(models: [Model; 2], drawn: &Drawn, failure: &Failure) -> bool {
    let [own, other] =
        models.map(|model| Vec::from_iter(Supposition::all(model, drawn, failure.site.spot).take(4)));
    let fit = |a: Supposition, b| failure.spots.iter().all(|&spot| a.fits_with(b, drawn, spot));
    models[0] != models[1] && own.iter().any(|&a| other.iter().any(|&b| fit(a, b) || fit(b, a)))
}

/// The batches that a fault spoils among a run's first cases, each with the index of its last case.
pub fn failing_batches(fault: &Fault, plan: Plan, cases: u64) -> impl Iterator<Item = (u64, Drawn)> {
    let device = Planted::new(vec![fault.clone()]);
    let rules = device.identity().rules;
    let (plan, admit) =
        (plan.in_dialect(Dialect::for_rules(rules)), move |case| validate::admit(case, rules).ok());
    let batches = plan.batches(0..cases, 1).into_iter().flat_map(move |positions| {
        let last = positions[positions.len() - 1];
        let cases = plan.cases_at(positions).filter_map(|case| Some(admit(case)?.into_case()));
        generate::packable(cases.collect()).into_iter().map(move |cases| (last, cases))
    });
    batches.filter_map(move |(last, cases)| {
        let batch = admit(generate::pack(cases))?;
        let image = device.draw(&batch).ok()?;
        Some((last, Drawn::judged(batch, image))).filter(|(_, drawn)| !drawn.judgement.wrong.is_empty())
    })
}

impl Truth {
    pub fn of(fault: &Fault) -> Self {
        let batches = failing_batches(fault, Plan::run(SEED), MOST_CASES);
        Self(batches.take(ENOUGH_BATCHES).map(|(_, drawn)| drawn).collect())
    }

    /// The failures in pixels that have one draw, or all of them for a fault that needs several there.
    fn failures(&self) -> impl Iterator<Item = (&Drawn, Failure)> {
        let all =
            self.0.iter().flat_map(|drawn| drawn.failures().into_iter().map(move |failure| (drawn, failure)));
        let is_plain =
            |(drawn, failure): &(&Drawn, Failure)| drawn.layers.at(failure.site.spot.pixel).len() <= 1;
        let needs_several = !all.clone().any(|own| is_plain(&own));
        all.filter(move |own| needs_several || is_plain(own))
    }

    /// The formats that the fault spoils. A sound target can get the blame where it shares its coverage with one of those.
    pub fn formats(&self) -> Vec<Format> {
        let spoilt = self.failures().filter(|(drawn, failure)| {
            let Spot { slot, pixel, sample, .. } = failure.site.spot;
            let index = pixel * drawn.case.samples as usize + sample;
            !drawn.case.states()[failure.site.draw].alpha_to_coverage
                || kernel::run(&drawn.case).targets[slot][index] != drawn.image.targets[slot][index]
        });
        let formats =
            spoilt.filter_map(|(drawn, failure)| Some(drawn.case.target(failure.site.spot.slot)?.format));
        BTreeSet::from_iter(formats.filter(|format| !format.is_depth())).into_iter().collect()
    }

    /// The verdict on some bugs' models, with the share of failures that they predict.
    pub fn judge(&self, bugs: &[&Bug]) -> (Named, f64) {
        let models: Vec<_> =
            bugs.iter().filter_map(|bug| Some((bug.model()?, Expectation::of(bug), bug.trigger()))).collect();
        let (mut total, mut predicted, mut claims) = (0, 0, vec![(0, 0); models.len()]);
        // What a case's first draw kept from the draw before cannot be checked, as that lies in another case.
        let looks_back =
            |bug: &&Bug| !bug.recurs.is_always() && bug.model().is_some_and(Model::is_between_draws);
        let first = usize::from(bugs.iter().any(looks_back));
        for (drawn, failure) in self.failures().filter(|(_, failure)| failure.site.draw >= first) {
            let (site, mut is_predicted) = (failure.site, false);
            for ((model, reach, trigger), (claimed, missed)) in models.iter().zip(&mut claims) {
                let speaks = Supposition::all(*model, drawn, site.spot)
                    .any(|part| part.predicted(drawn, site.spot) != drawn.oracle().allowed(site.spot));
                let fits = predicts(*model, drawn, &failure)
                    || (speaks
                        && models.iter().any(|other| predict_together([*model, other.0], drawn, &failure)));
                let is_stated = trigger
                    .conditions
                    .iter()
                    .filter(|own| own.subject == Subject::Failing)
                    .all(|own| own.field.get(&drawn.case, site).is_none_or(|value| own.admits(value)));
                if speaks && is_stated && reach.reaches(&drawn.case, site) {
                    *claimed += 1;
                    *missed += usize::from(!fits);
                }
                is_predicted |= fits;
            }
            total += 1;
            predicted += usize::from(is_predicted);
        }
        let named = match () {
            () if claims.iter().any(|&(claimed, missed)| missed > 1 && 5 * missed > claimed) => {
                Named::Wrongly
            }
            () if total > 0 && 10 * predicted >= 9 * total => Named::Rightly,
            () => Named::No,
        };
        (named, predicted as f64 / f64::from(total.max(1) as u32))
    }
}
