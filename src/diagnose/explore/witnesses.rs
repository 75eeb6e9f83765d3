//! Gives a bug further witnesses: for its other faces, and for formats that the first does not suit.

use super::{Explorer, Tried};
use crate::{
    bug::{Edit, Expectation, Model, Subject, Witness},
    case::{Case, DEPTH_SLOT, Spot, Target},
    diagnose::{
        Observation, Probe,
        fit::{Fit, Sample},
        stand_in,
    },
    field::{DEFAULT, Field, Site},
    minimize,
    worker::Halt,
};

const WITNESS_BUDGET: usize = 600;

impl Explorer<'_, '_> {
    /// Minimizes a failure for as long as it `is_wanted`, and makes it one of the witnesses.
    pub(super) fn add_witness(
        &mut self,
        tried: &Tried,
        spot: Spot,
        is_wanted: &dyn Fn(&Case, Site) -> bool,
    ) -> Result<bool, Halt> {
        let Some(case) = tried.case().and_then(|case| self.prober.admit(case.clone()).ok()) else {
            return Ok(false);
        };
        let (reach, model, sought) = (Expectation::of(&self.bug), self.bug.model(), self.sought);
        let shows = |probe: &Probe| match (&probe.observation, model) {
            (Observation::Drawn(drawn), Some(model)) => {
                let fit = |site, wrong| Sample::new(drawn, site, wrong, None).fit(model);
                let is_face = |site, wrong| is_wanted(&drawn.case, site) && fit(site, wrong) <= Fit::Blank;
                probe
                    .unknown
                    .iter()
                    .find(|failure| is_face(failure.site, &failure.spots))
                    .map(|failure| failure.site)
            }
            (Observation::Faulted(case, _), _) => probe.shows(sought).filter(|_| !reach.reaches_any(case)),
            _ => None,
        };
        let minimized =
            minimize::minimize(case, spot, WITNESS_BUDGET, |cases| self.prober.first_showing(cases, shows))?;
        let probe = self.prober.probe(Case::clone(&minimized.generic.0))?;
        let Some(site) = shows(&probe) else { return Ok(false) };
        let mut witness = Witness {
            pixels: probe.drawn().map(|drawn| drawn.image.clone()),
            ..Witness::new(minimized.generic.0.into_case(), site)
        };
        let tried = self.survey(&mut witness)?;
        // If it fails without a need and the model then has nothing to say, the need only made another bug look like
        // this one. So a stale NOOP can be blamed for any draw that writes nothing.
        let is_unaccounted = |tried: &&Tried| {
            let is_silent = |model| tried.sample().is_some_and(|own| own.fit(model) == Fit::Silent);
            tried.edit.is_some_and(|edit| edit.value == DEFAULT)
                && self.fails(tried)
                && model.is_some_and(is_silent)
        };
        if let Some(plainer) = tried.iter().find(is_unaccounted) {
            self.leads.splice(..0, plainer.probe.suspects().into_iter().take(1));
            return Ok(false);
        }
        // A model that says nothing of why this fails must not take in what, met first, would have had a cause.
        let says_little =
            |own: Model| own.is_bare() || (witness.has_unlike_samples() && !own.is_between_samples());
        if model.is_some_and(says_little)
            && let Some(cause) = self.choose_model(&witness, &tried)?.filter(|own| !says_little(own.model()))
        {
            self.lookalikes.push(cause.model());
            self.leads.splice(..0, tried[0].probe.suspects().into_iter().take(1));
            return Ok(false);
        }
        let first = self.variant;
        self.variant = model.and_then(|model| tried[0].sample()?.variant_of(model)).or(first);
        let recorded = self.record(&mut witness, &tried);
        self.variant = first;
        self.bug.witnesses.push(witness);
        self.bug.drop_chance_guards();
        recorded.map(|()| true)
    }

    /// Makes a witness of a case that decided a format which the first witness does not suit. Nights replay only edits of
    /// witnesses, and a search may seldom meet the bug there.
    pub(super) fn keep_stand_in(&mut self, case: Case, site: Site) -> Result<(), Halt> {
        let first = &self.bug.witnesses[0];
        let usual = first.case.as_ref().and_then(|case| Field::Format.get(case, first.site));
        let (Some(model), Some(usual), Some(format), rules) =
            (self.bug.model(), usual, Field::Format.get(&case, site), self.rules)
        else {
            return Ok(());
        };
        let on = |format, case: &Case, site| {
            let mut case = case.clone();
            Field::Format.set(&mut case, site, format).map(|site| (case, site))
        };
        let suits = |case: &Case, site| {
            on(format, case, site).is_some_and(|probe| stand_in::could_show(model, &probe, rules))
        };
        if self.bug.witnesses.iter().any(|own| own.case.as_ref().is_some_and(|case| suits(case, own.site))) {
            return Ok(());
        }
        let both = [usual, format].into_iter().filter_map(|format| on(format, &case, site));
        let tried = self.try_all(both.map(|(case, site)| (None, case, site)).collect())?;
        self.add_first_failing(&tried, &suits)
    }

    /// Makes a witness in a colour target, if the first is in the depth target and so has no format to vary.
    pub(super) fn show_in_colour(&mut self) -> Result<(), Halt> {
        let (first, rules) = (&self.bug.witnesses[0], self.rules);
        let Some(model) = self.bug.model().filter(|_| first.site.spot.slot == DEPTH_SLOT) else {
            return Ok(());
        };
        // Colour shows a wrong depth only where it changes the outcome of the test.
        let with_start = |depth: f64| {
            let (mut case, site) =
                first.edited(Edit { subject: Subject::Failing, field: Field::Aspect, value: DEFAULT })?;
            case.depth = Some(Target::of_depth(case.depth?.format, depth));
            Some((first.spread.apply(&case), site))
        };
        let telling = [1.0, 0.75, 0.25, 0.0]
            .into_iter()
            .filter_map(with_start)
            .filter(|probe| stand_in::could_show(model, probe, rules));
        let tried = self.try_all(telling.map(|(case, site)| (None, case, site)).collect())?;
        self.add_first_failing(&tried, &|_, site| site.spot.slot != DEPTH_SLOT)
    }

    fn add_first_failing(
        &mut self,
        tried: &[Tried],
        is_wanted: &dyn Fn(&Case, Site) -> bool,
    ) -> Result<(), Halt> {
        match tried.iter().find(|tried| self.has_effect(tried)) {
            Some(failing) => self.add_witness(failing, failing.wrong[0], is_wanted).map(drop),
            None => Ok(()),
        }
    }
}
