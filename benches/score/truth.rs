//! What a fault really does, from cases that no search in the score has seen.

use blendfuzz::{
    backend::{
        Backend,
        planted::{Fault, Planted},
    },
    bug::{Bug, Drawn, Expectation, Failure, Model, Supposition},
    case::RuleSet,
    format::Format,
    generate::{self, Plan},
    validate,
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
    let (mut spots, mut variants) = (failure.spots.clone(), 0);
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

impl Truth {
    pub fn of(fault: &Fault) -> Self {
        let (device, plan) = (Planted::new(vec![fault.clone()]), Plan::run(SEED));
        let admit = |case| validate::admit(case, RuleSet::Direct3d).ok();
        let batches = plan.batches(0..MOST_CASES, 1).into_iter().filter_map(|positions| {
            let cases: Vec<_> = positions
                .into_iter()
                .filter_map(|position| Some(admit(plan.case(position)?)?.into_case()))
                .collect();
            let batch = admit(generate::pack(Some(cases).filter(|cases| !cases.is_empty())?))?;
            let image = device.draw(&batch).ok()?;
            Some(Drawn::judged(batch, image))
        });
        Self(batches.filter(|drawn| !drawn.judgement.wrong.is_empty()).take(ENOUGH_BATCHES).collect())
    }

    /// The failures that no later draw has passed over.
    fn failures(&self) -> impl Iterator<Item = (&Drawn, Failure)> {
        let all =
            self.0.iter().flat_map(|drawn| drawn.failures().into_iter().map(move |failure| (drawn, failure)));
        all.filter(|(drawn, failure)| drawn.layers.at(failure.site.spot.pixel).len() <= 1)
    }

    /// The formats that the fault shows on.
    pub fn formats(&self) -> Vec<Format> {
        let formats = self
            .failures()
            .filter_map(|(drawn, failure)| Some(drawn.case.target(failure.site.spot.slot)?.format));
        BTreeSet::from_iter(formats).into_iter().collect()
    }

    /// The verdict on some bugs' models, with the share of failures that they predict.
    pub fn judge(&self, bugs: &[&Bug]) -> (Named, f64) {
        let models: Vec<_> =
            bugs.iter().filter_map(|bug| Some((bug.model()?, Expectation::of(bug)))).collect();
        let (mut total, mut predicted, mut claims) = (0, 0, vec![(0, 0); models.len()]);
        for (drawn, failure) in self.failures() {
            let spot = failure.site.spot;
            let fits: Vec<_> = models.iter().map(|(model, _)| predicts(*model, drawn, &failure)).collect();
            for (((model, reach), fits), (claimed, missed)) in models.iter().zip(&fits).zip(&mut claims) {
                let speaks = Supposition::all(*model, drawn, spot)
                    .any(|part| part.predicted(drawn, spot) != drawn.oracle().allowed(spot));
                if speaks && reach.reaches(&drawn.case, failure.site) {
                    *claimed += 1;
                    *missed += usize::from(!fits);
                }
            }
            total += 1;
            predicted += usize::from(fits.contains(&true));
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
