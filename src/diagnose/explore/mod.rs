//! Learns all that it can of a new bug from its first witness.
//!
//! 1. Each field of the witness is varied by itself, with every format. Some probes also differ in many
//!    things at once, which is where models that agree on the witness part ways.
//! 2. The [model](super::fit) that fits best is the bug's effect, if it fits well enough.
//! 3. The probes that failed give the values that the bug reaches, and those that passed give its guards.
//! 4. Each excluded value is then tried in other company, until that brings no more news. A failure that
//!    lacks what the witnesses need is another face of the bug, and becomes a witness too.
//! 5. Failures with other effects, in a [mixture](super::mixture) of values above all, are investigated in their turn.

mod effect;
mod effort;
mod formats;
mod refute;
mod survey;
mod table;
mod witnesses;

use super::{
    Observation, Past, Probe, Prober, Sought,
    fit::{Fit, Sample},
    variations::Variation,
};
use crate::{
    bug::{Bug, Drawn, Edit, Effect, Expectation, Kind, Model, Recurrence, Supposition, Witness},
    case::{Case, RuleSet, Spot},
    field::{Field, Site, Value},
    oracle::{Covered, Fragment},
    worker::{Halt, Suspect},
};
use effort::Effort;
use fastrand::Rng;

const PROBES_AT_ONCE: usize = 32;
/// How many failures of other effects are handed on, to be investigated in their turn.
const MOST_LEADS: usize = 6;
/// With more effects than this known of a device, further ones get less effort. They are mostly more faces of
/// one fault that no model fits.
const THOROUGH_EXPLORATIONS: usize = 16;

/// A probe, and what it was made from.
struct Tried {
    /// The one change to the witness, if it is just one.
    edit: Option<Edit>,
    site: Site,
    probe: Probe,
    /// The wrong channels of the site's draw and target that no known bug accepts.
    wrong: Vec<Spot>,
}

impl Tried {
    fn new(edit: Option<Edit>, site: Site, probe: Probe) -> Self {
        let wrong = probe.failures_at(site).flat_map(|failure| &failure.spots);
        Self { edit, site, wrong: wrong.copied().collect(), probe }
    }

    fn case(&self) -> Option<&Case> {
        match &self.probe.observation {
            Observation::Drawn(drawn) => Some(&drawn.case),
            Observation::Faulted(case, _) => Some(case),
            Observation::Untested(_) => None,
        }
    }

    /// Whether nothing at all is wrong in the site's draw and target.
    fn is_right(&self) -> bool {
        let is_own = |drawn: &Drawn, spot: Spot| {
            spot.slot == self.site.spot.slot && drawn.site(spot).draw == self.site.draw
        };
        self.probe.drawn().is_some_and(|drawn| !drawn.judgement.wrong.iter().any(|&spot| is_own(drawn, spot)))
    }

    fn sample(&self) -> Option<Sample<'_>> {
        let drawn = self.probe.drawn().filter(|_| !self.wrong.is_empty() || self.is_right())?;
        Some(Sample::new(drawn, self.site, &self.wrong, self.edit.map(|edit| edit.field)))
    }

    /// Whether the site's draw must write a definite value to the site's channel.
    fn is_written(&self) -> bool {
        let Some(drawn) = self.probe.drawn() else { return false };
        let (case, Site { draw, spot }) = (&drawn.case, self.site);
        let writes = |sample| {
            let fragment = Fragment::of(case, draw, spot.slot, 0, sample);
            fragment.source.is_some()
                && fragment.state.writes(spot.channel)
                && fragment.covers(sample, case.rules()) == Covered::Yes
        };
        spot.is_in(case)
            && draw < case.draws.len()
            && (0..case.samples as usize).any(writes)
            && !drawn.oracle().allowed(spot).is_any()
    }
}

/// A bug, and failures near it that it does not account for.
pub(super) struct Explored {
    pub bug: Bug,
    pub leads: Vec<Suspect>,
}

struct Explorer<'a, 'b> {
    prober: &'a mut Prober<'b>,
    sought: &'a Sought,
    rules: RuleSet,
    effort: Effort,
    rng: Rng,
    bug: Bug,
    /// The variant of the bug's model that its first witness showed.
    variant: Option<Supposition>,
    leads: Vec<Suspect>,
    /// Values of needed fields with which the bug showed in other company.
    also_fails: Vec<(Field, Value)>,
    /// The models of other bugs that proved to leave the same pixels.
    lookalikes: Vec<Model>,
}

/// Whether a bug needs a kind of value, and so fails in whichever channel has it.
fn follows_values(witness: &Witness) -> bool {
    witness.needs().any(|need| need.field.is_input())
}

impl<'a, 'b> Explorer<'a, 'b> {
    fn new(prober: &'a mut Prober<'b>, sought: &'a Sought, effort: Effort, bug: Bug) -> Self {
        Self {
            rules: prober.executor.identity().rules,
            rng: Rng::with_seed(bug.witnesses.len().max(1) as u64),
            prober,
            sought,
            effort,
            bug,
            variant: None,
            leads: Vec::new(),
            also_fails: Vec::new(),
            lookalikes: Vec::new(),
        }
    }

    fn try_all(&mut self, cases: Vec<(Option<Edit>, Case, Site)>) -> Result<Vec<Tried>, Halt> {
        let mut tried = Vec::new();
        if self.prober.tries > 1 && *self.sought == Sought::Mismatch {
            for (edit, case, site) in cases {
                let probe =
                    self.prober.probe_until(case, |probe| probe.failures_at(site).next().is_some())?;
                tried.push(Tried::new(edit, site, probe));
            }
            return Ok(tried);
        }
        for chunk in cases.chunks(PROBES_AT_ONCE) {
            let probes = self.prober.probe_all(chunk.iter().map(|(_, case, _)| case.clone()).collect())?;
            tried.extend(
                chunk.iter().zip(probes).map(|(&(edit, _, site), probe)| Tried::new(edit, site, probe)),
            );
        }
        Ok(tried)
    }

    /// Whether a probe failed, with this bug's effect or not.
    fn fails(&self, tried: &Tried) -> bool {
        if *self.sought == Sought::Mismatch {
            !tried.wrong.is_empty()
        } else {
            tried.probe.shows(self.sought).is_some()
        }
    }

    fn has_effect(&self, tried: &Tried) -> bool {
        let is_predicted = |model| tried.sample().is_some_and(|sample| sample.fit(model) <= Fit::Blank);
        self.fails(tried) && self.bug.model().is_none_or(is_predicted)
    }

    fn variation(&self, witness: &Witness) -> Variation {
        let case = witness.case.as_ref().expect("a new witness has its case");
        let variation = Variation::new(case, witness.site, self.rules);
        if self.effort.saves_pipelines { variation.saving_pipelines() } else { variation }
    }

    fn hand_on(&mut self, tried: &Tried) {
        if self.leads.len() < MOST_LEADS {
            let is_news = |suspect: &Suspect| {
                self.leads.iter().filter(|lead| lead.symptom == suspect.symptom).count() < 3
            };
            let suspect = tried.probe.suspects().into_iter().next().filter(is_news);
            self.leads.extend(suspect);
        }
    }
}

/// Tries to refute the exclusions of a bug whose witnesses were explored one by one.
pub fn widen(prober: &mut Prober, bug: Bug) -> Result<Bug, Halt> {
    let effort = Effort::usual(prober, bug.recurs).hastened(prober.allowance.haste);
    prober.tries = bug.recurs.tries_for(100.0);
    let mut explorer = Explorer::new(prober, &Sought::Mismatch, effort, bug);
    explorer.refute(Vec::new())?;
    Ok(explorer.bug)
}

/// Explores the bug that makes a witness show what is sought.
pub(super) fn explore(
    prober: &mut Prober,
    mut witness: Witness,
    sought: &Sought,
    recurs: Recurrence,
) -> Result<Explored, Halt> {
    let (effect, is_plain) =
        (Effect::ANY_ERROR, witness.needs().all(|need| need.field.is_input()) && witness.site.draw == 0);
    let usual = Effort::usual(prober, recurs);
    let explored = prober.known.iter().filter(|known| known.effect.kind() == Kind::Mismatch).count();
    let (effect, effort) = match sought {
        // A driver that dies on the plainest case dies on all.
        Sought::Death(death) if is_plain || death.how.is_none() => {
            (Effect::Death(death.clone()), Effort { scrambles: 0, ..Effort::LEAST })
        }
        Sought::Death(death) => (Effect::Death(death.clone()), Effort::FATAL),
        _ if matches!(prober.past, Past::Only(_)) => (effect, Effort::LEAST),
        _ if usual.is_thorough() && explored >= THOROUGH_EXPLORATIONS => (effect, Effort::SPARING),
        _ => (effect, usual),
    };
    let effort = effort.hastened(prober.allowance.haste);
    let bug = Bug { effect, recurs, unexplored: false, witnesses: Vec::new() };
    let mut explorer = Explorer::new(prober, sought, effort, bug);
    let mut tried = explorer.survey(&mut witness)?;
    let single = tried.len();
    if *sought == Sought::Mismatch {
        tried.extend(explorer.scramble(&witness)?);
        explorer.variant = explorer.choose_model(&witness, &tried)?;
        explorer.bug.effect = explorer
            .variant
            .map_or_else(|| Explorer::error_of(&witness, &tried), |variant| Effect::Model(variant.model()));
    }
    let is_familiar = |known: &Expectation| known.effect == explorer.bug.effect && !known.effect.is_vague();
    if effort.is_thorough() && explorer.prober.known.iter().any(is_familiar) {
        // It is one more face of a bug that has had its thorough exploration.
        explorer.effort = Effort::SPARING;
    }
    explorer.record(&mut witness, &tried)?;
    let mut stand_in = None;
    if effort.witnesses > 1 {
        tried.extend(explorer.without_needs(&witness)?);
        stand_in = explorer.settle_formats(&mut witness, &tried)?;
    }
    if explorer.bug.model().is_some() && recurs.is_always() && effort.seeks_other_effects {
        explorer.seek_twins(&witness)?;
        explorer.seek_initial_state(&witness)?;
    }
    // A copy has no state to vary, and what fails once draws are added may be any other bug.
    let is_broken_copy = explorer.bug.effect.is_weak() && witness.is_plain_copy();
    explorer.bug.witnesses.push(witness);
    if !is_broken_copy {
        explorer.refute(tried.split_off(single))?;
    }
    if let Some((case, site)) = stand_in.filter(|_| recurs.is_always()) {
        explorer.keep_stand_in(case, site)?;
    }
    if recurs.is_always() {
        explorer.show_in_colour()?;
    }
    if *sought == Sought::Mismatch && recurs.is_always() && effort.seeks_other_effects {
        explorer.seek_other_effects()?;
    }
    Ok(Explored { bug: explorer.bug, leads: explorer.leads })
}
