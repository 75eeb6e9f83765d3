//! Learns all that it can of a new bug from its first witness.
//!
//! 1. Each field of the witness is varied by itself, with every format. Some probes also differ in many
//!    things at once, which is where models that agree on the witness part ways.
//! 2. The [model](super::fit) that fits best is the bug's effect, if it fits well enough.
//! 3. The probes that failed give the values that the bug reaches, and those that passed give its guards.
//! 4. Each excluded value is then tried in other company, until that brings no more news. A failure that
//!    lacks what the witnesses need is another face of the bug, and becomes a witness too.

use super::{
    Observation, Past, Probe, Prober, Sought,
    fit::{self, Fit, Sample},
    variations::Variation,
};
use crate::{
    bug::{
        Bug, Condition, Drawn, Edit, Effect, ErrorKind, Expectation, Kind, Model, Recurrence, Subject,
        Supposition, Witness, model::Channels,
    },
    case::{Case, RuleSet, Spot},
    field::{DEFAULT, FORMATS, Field, Fields, Site, Value, Values},
    kernel,
    minimize::{self, Spread},
    oracle::{Covered, Fragment},
    worker::{Halt, Suspect},
};
use fastrand::Rng;

const PROBES_AT_ONCE: usize = 32;
/// How many failures of other effects are handed on, to be investigated in their turn.
const MOST_LEADS: usize = 6;
/// A model may be contradicted by one failing probe in this many, as bugs that are not known yet lie near.
const TOLERATED_CONTRADICTIONS: usize = 12;
/// How many of a model's misses are drawn again to see if another bug is behind them.
const MOST_EXCUSES: usize = 40;
/// With more effects than this known of a device, further ones get less effort. They are mostly more faces of
/// one fault that no model fits.
const THOROUGH_EXPLORATIONS: usize = 16;
const WITNESS_BUDGET: usize = 600;

/// How much drawing a bug is worth.
#[derive(Clone, Copy)]
struct Effort {
    /// Whether to try every value of a field even if the first few make no difference.
    is_thorough: bool,
    /// The probes that tell models apart.
    scrambles: usize,
    /// The most probes that try to refute exclusions, and how many in a row may bring no news.
    refutations: (usize, usize),
    witnesses: usize,
}

impl Effort {
    const FULL: Self = Self { is_thorough: true, scrambles: 120, refutations: (8000, 1200), witnesses: 16 };
    /// Where each probe is compiled or repeated.
    const SPARING: Self = Self { is_thorough: false, scrambles: 48, refutations: (240, 96), witnesses: 4 };
    /// Where each probe that fails costs a process.
    const FATAL: Self = Self { is_thorough: false, scrambles: 0, refutations: (480, 240), witnesses: 6 };
    /// Where each costs a process or a timeout.
    const LEAST: Self = Self { is_thorough: false, scrambles: 12, refutations: (0, 0), witnesses: 1 };
}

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
        let is_own = |drawn: &Drawn, spot: Spot| spot.slot == self.site.spot.slot && drawn.site(spot).draw == self.site.draw;
        self.probe.drawn().is_some_and(|drawn| !drawn.judgement.wrong.iter().any(|&spot| is_own(drawn, spot)))
    }

    fn sample(&self) -> Option<Sample<'_>> {
        let drawn = self.probe.drawn().filter(|_| !self.wrong.is_empty() || self.is_right())?;
        Some(Sample { drawn, site: self.site, wrong: &self.wrong, changed: self.edit.map(|edit| edit.field) })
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
}

/// Whether a field could make a difference. One that could not is not varied.
fn is_worth_varying(case: &Case, subject: Subject, field: Field, at: Site, site: Site) -> bool {
    let is_on = |switch: Field| switch.get(case, at) == Some(1);
    let could_matter = match field {
        _ if subject != Subject::Failing => {
            field.value_names().len() <= 3 || field.get(case, at) != field.get(case, site)
        }
        _ if Fields::EQUATIONS.contains(field) => is_on(Field::BlendEnable),
        Field::LogicOp => is_on(Field::LogicOpEnable),
        _ => true,
    };
    subject.has(field) && field.get(case, at).is_some_and(|own| own != DEFAULT || could_matter)
}

/// Whether a bug needs a kind of value, and so fails in whichever channel has it.
fn follows_values(witness: &Witness) -> bool {
    witness.needs().any(|need| need.field.is_input())
}

/// The values of a field that are tried first.
fn is_representative(field: Field, value: Value) -> bool {
    value < 3
        || value + 1 == field.value_names().len()
        || (field == Field::Format && (value < 6 || value.is_multiple_of(7)))
}

impl Explorer<'_, '_> {
    fn try_all(&mut self, cases: Vec<(Option<Edit>, Case, Site)>) -> Result<Vec<Tried>, Halt> {
        let mut tried = Vec::new();
        if self.prober.tries > 1 && *self.sought == Sought::Mismatch {
            for (edit, case, site) in cases {
                let probe = self.prober.probe_until(case, |probe| probe.failures_at(site).next().is_some())?;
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
        let is_predicted = |model| {
            tried.sample().is_some_and(|sample| sample.fit(model) <= Fit::Blank)
        };
        self.fails(tried) && self.bug.model().is_none_or(is_predicted)
    }

    /// Tries some edits. Where all draws agree in a field, it is changed in all of them first: a bug between
    /// draws may need them to agree, whatever in.
    fn try_edits(&mut self, witness: &Witness, edits: Vec<Edit>) -> Result<Vec<Tried>, Halt> {
        let case = witness.case.as_ref().expect("a new witness has its case");
        let in_every_draw = |edit: Edit| {
            let agree = |draw| {
                edit.field.get(case, Site { draw, ..witness.site }) == edit.field.get(case, witness.site)
            };
            let is_shared = case.draws.len() > 1
                && edit.field.is_of_draw()
                && edit.field != Field::Boundary
                && edit.subject != Subject::OtherTarget;
            let mut edited = (is_shared && (0..case.draws.len()).all(agree)).then(|| case.clone())?;
            let site = edit.field.set_in_every_draw(&mut edited, witness.site, edit.value)?;
            Some((Some(edit), witness.spread.apply(&edited), site))
        };
        let mut tried = self.try_all(edits.iter().copied().filter_map(in_every_draw).collect())?;
        tried.retain(|tried| self.fails(tried));
        let rest = edits.into_iter().filter(|&edit| tried.iter().all(|tried| tried.edit != Some(edit)));
        let rest = rest
            .filter_map(|edit| witness.probe(edit).map(|(case, site)| (Some(edit), case, site)))
            .collect();
        tried.extend(self.try_all(rest)?);
        Ok(tried)
    }

    /// Varies each field of a witness by itself.
    fn vary_fields(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
        let case = witness.case.as_ref().expect("a new witness has its case");
        let is_fatal = *self.sought != Sought::Mismatch;
        let mut edits = Vec::new();
        for (subject, at) in
            Subject::ALL.iter().filter_map(|&subject| Some((subject, subject.site(case, witness.site)?)))
        {
            for &field in
                Field::ALL.iter().filter(|&&field| is_worth_varying(case, subject, field, at, witness.site))
            {
                let own = field.get(case, at);
                let is_spared = self.effort.witnesses == 1
                    || (is_fatal && (field.is_input() || field.is_dynamic_switch()));
                let values = (0..field.value_names().len())
                    .filter(|&value| Some(value) != own && !(is_spared && own == Some(DEFAULT)));
                edits.extend(values.map(|value| Edit { subject, field, value }));
            }
        }
        let is_first = |edit: &Edit| {
            self.effort.is_thorough
                || is_representative(edit.field, edit.value)
                || ((edit.field == Field::Format || edit.field.is_input()) && !is_fatal)
        };
        let (first, mut rest): (Vec<_>, Vec<_>) = edits.into_iter().partition(is_first);
        let mut tried = self.try_edits(witness, first)?;
        let matters = |edit: &Edit| {
            let of_field = |tried: &&Tried| {
                tried.edit.is_some_and(|own| (own.subject, own.field) == (edit.subject, edit.field))
            };
            tried.iter().filter(of_field).any(Tried::is_right)
        };
        rest.retain(matters);
        tried.extend(self.try_edits(witness, rest)?);
        Ok(tried)
    }

    fn variation(&self, witness: &Witness) -> Variation {
        Variation::new(witness.case.as_ref().expect("a new witness has its case"), witness.site, self.rules)
    }

    /// Probes further afield: the witness mirrored, and among other equations, draws and targets.
    fn scramble(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
        let mut variations = Vec::new();
        for (equations, with_values, terms) in
            [(false, false, true), (true, true, false), (true, false, false), (true, true, true)]
        {
            let mut variation = self.variation(witness);
            terms.then(|| variation.swap_terms());
            equations.then(|| variation.swap_equations(with_values));
            variations.push(variation.clone());
            for field in Fields::FACTORS
                .iter()
                .filter(|field| field.get(&variation.case, variation.site) > Some(DEFAULT) && !terms)
            {
                variations.push(variation.clone());
                variations.last_mut().into_iter().for_each(|moved| moved.move_factor(field));
            }
            // Some formats have only the channel that the witness does not fail in.
            let lacking =
                FORMATS.iter().position(|format| format.encodings()[witness.site.spot.channel].is_none());
            let edit = lacking.map(|value| Edit { subject: Subject::Failing, field: Field::Format, value });
            if equations && !terms && edit.is_some_and(|edit| variation.edit(edit, false)) {
                variations.push(variation);
            }
        }
        for number in 0..self.effort.scrambles {
            let mut variation = self.variation(witness);
            // Floats neither saturate nor clamp away a difference.
            if number % 5 == 4 && Field::Format.get(&variation.case, variation.site) == Some(DEFAULT) {
                let value = Field::Format.value_named("R32G32B32A32_FLOAT").unwrap_or(DEFAULT);
                variation.edit(Edit { subject: Subject::Failing, field: Field::Format, value }, false);
            }
            if number >= 4 && number % 3 > 0 {
                variation.scramble(&mut self.rng);
            }
            if number % 2 == 0 && number >= 4 {
                variation.scramble_company(&mut self.rng);
            }
            if number % 6 == 3 {
                variation.swap_colours(&mut self.rng);
            }
            match number % 4 {
                _ if number < 4 => {}
                1 => variation.add_earlier_draws(&mut self.rng),
                2 if number % 8 == 2 || variation.case.targets.len() > 1 => {
                    variation.add_targets(&mut self.rng)
                }
                2 => variation.add_earlier_draws(&mut self.rng),
                3 => variation.change_fields(&mut self.rng, 4),
                _ => {}
            }
            variations.push(variation);
        }
        let cases = variations
            .into_iter()
            .map(|own| (None, witness.spread.reroll(&own.case, &mut self.rng), own.site));
        let cases = cases.collect();
        self.try_all(cases)
    }

    /// Whether a probe also fails without something that a witness needs, and so for another reason.
    fn is_another_bugs(&mut self, witness: &Witness, tried: &Tried) -> Result<bool, Halt> {
        let Some(case) = tried.case() else { return Ok(false) };
        let mut controls = Vec::new();
        for need in witness
            .needs()
            .filter(|need| need.subject == Subject::Failing && need.field != Field::BlendEnable)
        {
            let mut control = case.clone();
            let site = need.field.set(&mut control, tried.site, DEFAULT).filter(|_| control != *case);
            controls.extend(site.map(|site| (None, control, site)));
        }
        if witness.site.draw > 0 && tried.site.draw < case.draws.len() {
            controls.push((None, case.with_draws([tried.site.draw]), Site { draw: 0, ..tried.site }));
        }
        Ok(self.try_all(controls)?.iter().any(|control| self.fails(control)))
    }

    /// Whether a model accounts for the failures around a witness, apart from those of other bugs.
    fn holds_up(&mut self, model: Model, witness: &Witness, tried: &[Tried]) -> Result<bool, Halt> {
        let fits = tried
            .iter()
            .filter(|tried| !tried.wrong.is_empty())
            .filter_map(|tried| Some((tried.sample()?.fit(model), tried)));
        let fits: Vec<_> = fits.collect();
        let count = |wanted| fits.iter().filter(|(fit, _)| *fit == wanted).count();
        let (predicted, mut contradicted, mut silent) =
            (count(Fit::Predicts), count(Fit::Contradicted), count(Fit::Silent));
        let is_good = |contradicted, silent| {
            contradicted <= predicted / TOLERATED_CONTRADICTIONS && silent <= predicted / 3
        };
        for &(fit, missed) in
            fits.iter().filter(|(fit, _)| matches!(fit, Fit::Silent | Fit::Contradicted)).take(MOST_EXCUSES)
        {
            if !is_good(contradicted, silent) && self.is_another_bugs(witness, missed)? {
                *if fit == Fit::Silent { &mut silent } else { &mut contradicted } -= 1;
            }
        }
        Ok(predicted >= 3 && is_good(contradicted, silent))
    }

    fn choose_model(&mut self, witness: &Witness, tried: &[Tried]) -> Result<Option<Supposition>, Halt> {
        let Some(own) = tried.first().and_then(Tried::sample).filter(|own| !own.wrong.is_empty()) else {
            return Ok(None);
        };
        let samples: Vec<_> = tried.iter().filter_map(Tried::sample).collect();
        let mut exact = Model::exact_candidates(&own.drawn.case, own.site);
        let tiers = if self.bug.recurs == Recurrence::WithHistory {
            let (single, several) =
                Model::history_candidates().into_iter().partition(|model| model.fields().single().is_some());
            // Which bits a mask ends up with depends on the history, which is not varied.
 exact.retain(|model| !model.is_between_draws() && !matches!(model, Model::Bits { .. }));
            if witness.history.is_empty() {
                // Its own earlier draw sets the value, so a model that fixes the value fits only this once.
                exact.retain(|model| model.is_bare());
                vec![single, several, exact]
            } else {
                vec![exact, single, several]
            }
        } else {
            vec![exact, Model::low_precision_candidates()]
        };
        let known: Vec<_> = self.prober.known.iter().filter_map(|known| known.effect.model()).collect();
        for candidates in tiers {
            if let Some(variant) = fit::cheapest(candidates, &known, &own, &samples)
                && self.holds_up(variant.model(), witness, tried)?
            {
                return Ok(Some(variant));
            }
        }
        Ok(None)
    }

    /// The kind of error that most of a witness's probes show.
    fn error_of(witness: &Witness, tried: &[Tried]) -> Effect {
        let samples: Vec<_> = tried
            .iter()
            .filter(|tried| tried.edit.is_some())
            .chain(tried.first())
            .filter_map(Tried::sample)
            .collect();
        let failing = samples.iter().filter(|sample| !sample.wrong.is_empty());
        // A few probes may be another bug's.
        let is_common = |test: &dyn Fn(&Drawn, Spot) -> bool| {
            10 * failing
                .clone()
                .filter(|sample| sample.wrong.iter().any(|&spot| test(sample.drawn, spot)))
                .count()
                > failing.clone().count()
        };
        let has_draws = witness.case.as_ref().is_some_and(|case| !case.draws.is_empty());
        let kind = match [ErrorKind::Slight, ErrorKind::NotFinite, ErrorKind::Gross]
            .map(|kind| is_common(&|drawn, spot| drawn.error_at(spot) == kind))
        {
            _ if has_draws
                && tried
                    .first()
                    .and_then(|own| own.probe.drawn())
                    .is_some_and(|own| own.layers.at(witness.site.spot.pixel).is_empty()) =>
            {
                ErrorKind::Stray
            }
            [true, false, false] => ErrorKind::Slight,
            [false, true, false] => ErrorKind::NotFinite,
            _ => ErrorKind::Gross,
        };
        let own = Channels::of_equation(witness.site.spot.channel);
        let is_anywhere = follows_values(witness) || is_common(&|_, spot| !own.contains(spot.channel));
        Effect::Error { kind, channels: if is_anywhere { Channels::All } else { own } }
    }

    /// Whether a probe that passed is a guard: the bug's effect would have shown in it.
    fn is_guard(&self, witness: &Witness, own: &Tried, tried: &Tried, edit: Edit) -> bool {
        tried.is_right()
            && match (&self.bug.effect, self.variant) {
                (Effect::Death(_), _) => true,
                // The value that the bug needs may be in the very channel that is masked.
                _ if edit.field == Field::WriteMask && edit.value != DEFAULT && follows_values(witness) && !tried.is_written() => false,
                (_, Some(variant)) => tried.sample().is_some_and(|sample| sample.refutes(variant)),
                _ => {
                    edit.value == DEFAULT
                        || tried.is_written()
                        || (!own.is_written() && tried.case().is_some_and(|case| tried.site.spot.is_in(case)))
                }
            }
    }

    /// Whether a guard still passes when nothing is left to chance or to what the process drew before.
    fn confirm(&mut self, witness: &Witness, edit: Edit) -> Result<bool, Halt> {
        let Some((case, site)) = witness.probe(edit).filter(|_| !self.bug.recurs.is_always()) else { return Ok(true) };
        let mut pasts = vec![if self.bug.recurs == Recurrence::WithHistory { Past::Only(witness.history.clone()) } else { Past::Any }];
        if !witness.history.is_empty() {
            // The edit may only have parted the case from this history. Formats can be changed in both.
            let mut history = witness.history.clone();
            let Some(&format) = FORMATS.get(edit.value).filter(|_| edit.field == Field::Format) else { return Ok(false) };
            history.iter_mut().for_each(|case| (0..case.targets.len()).for_each(|slot| case.set_format(slot, format)));
            if history.iter().any(|case| self.prober.admit(case.clone()).is_err()) {
                return Ok(false);
            }
            pasts.push(Past::Only(history));
        }
        let (usual, mut passes) = ((self.prober.past.clone(), self.prober.tries), true);
        for past in pasts {
            (self.prober.past, self.prober.tries) = (past, self.bug.recurs.tries_for(1e5));
            passes = passes && self.try_all(vec![(None, case.clone(), site)])?[0].is_right();
        }
        (self.prober.past, self.prober.tries) = usual;
        Ok(passes)
    }

    /// Records what varying a witness's fields showed. `tried` begins with the witness itself.
    fn record(&mut self, witness: &mut Witness, tried: &[Tried]) -> Result<(), Halt> {
        let mut confirmations = if self.bug.recurs == Recurrence::WithHistory { 64 } else { usize::MAX };
        for (tried_edit, edit) in tried.iter().filter_map(|tried| Some((tried, tried.edit?))) {
            if self.has_effect(tried_edit) {
                witness.condition_mut(edit.subject, edit.field).fails |= Values::only(edit.value);
            } else if confirmations > 0 && self.is_guard(witness, &tried[0], tried_edit, edit) {
                confirmations -= usize::from(witness.history.is_empty() || edit.field == Field::Format);
                if self.confirm(witness, edit)? {
                    witness.condition_mut(edit.subject, edit.field).passes |= Values::only(edit.value);
                }
            } else {
                self.hand_on(tried_edit);
            }
        }
        Ok(())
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

    /// Finds the widest spread with which a witness still fails, and varies its fields.
    fn survey(&mut self, witness: &mut Witness) -> Result<Vec<Tried>, Halt> {
        let (mut tried, case) = (Vec::new(), witness.case.clone().expect("a new witness has its case"));
        for &spread in Spread::ALL
            .iter()
            .filter(|&&spread| spread == Spread::Nothing || *self.sought == Sought::Mismatch)
        {
            witness.spread = spread;
            tried = self.try_all(vec![(None, spread.apply(&case), witness.site)])?;
            if self.fails(&tried[0]) {
                break;
            }
        }
        tried.extend(self.vary_fields(witness)?);
        Ok(tried)
    }

    /// Minimizes a failure that lacks what the witnesses need, and makes it one of them.
    fn add_witness(&mut self, tried: &Tried, spot: Spot) -> Result<bool, Halt> {
        let Some(case) = tried.case().and_then(|case| self.prober.admit(case.clone()).ok()) else {
            return Ok(false);
        };
        let (reach, model, sought) = (Expectation::of(&self.bug), self.bug.model(), self.sought);
        let shows = |probe: &Probe| match (&probe.observation, model) {
            (Observation::Drawn(drawn), Some(model)) => {
                let fit = |site, wrong| Sample { drawn, site, wrong, changed: None }.fit(model);
                let is_face = |site, wrong| {
                    !reach.reaches(&drawn.case, site)
                        && fit(site, wrong) <= Fit::Blank
                };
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
        let first = self.variant;
        self.variant = model.and_then(|model| tried[0].sample()?.variant_of(model)).or(first);
        let recorded = self.record(&mut witness, &tried);
        self.variant = first;
        self.bug.witnesses.push(witness);
        recorded.map(|()| true)
    }

    /// Takes in a probe of several changes. Returns whether it brought news.
    fn learn_from(&mut self, tried: &Tried, reach: &Expectation) -> Result<bool, Halt> {
        let Some(case) = tried.case().filter(|_| self.has_effect(tried)) else {
            self.hand_on(tried);
            return Ok(false);
        };
        let site = Site { spot: tried.wrong.first().copied().unwrap_or(tried.site.spot), ..tried.site };
        if if tried.wrong.is_empty() { reach.reaches_any(case) } else { reach.reaches(case, site) } {
            return Ok(false);
        }
        let (is_vague, is_pooled) = (self.bug.effect.is_vague(), self.bug.pools_its_witnesses());
        let is_met = |need: &Condition| {
            need.subject
                .site(case, site)
                .and_then(|at| need.field.get(case, at))
                .is_some_and(|value| value != DEFAULT)
        };
        let has_needs = |witness: &Witness| {
            witness.needs().filter(|need| is_vague || need.passes.contains(DEFAULT)).all(is_met)
                && (site.draw >= witness.site.draw || self.bug.model().is_some_and(Model::is_between_draws))
        };
        let index = self.bug.witnesses.iter().position(has_needs);
        // Unrelated bugs can leave the same symptom, so such a face must keep something unusual of this one.
        let keeps_core = || self.bug.trigger().needs().any(|need| need.is_unusual() && is_met(need));
        let is_own = match index {
            _ if !is_vague => true,
            Some(index) => !self.is_another_bugs(&self.bug.witnesses[index].clone(), tried)?,
            None => *self.sought != Sought::Mismatch || (keeps_core() && self.bug.model().is_some()),
        };
        let has_room =
            self.bug.witnesses.len() < self.effort.witnesses && self.bug.recurs != Recurrence::WithHistory;
        if is_own && index.is_none() && has_room {
            return self.add_witness(tried, site.spot);
        }
        let Some(index) = index.or(Some(0).filter(|_| is_pooled && !is_vague)).filter(|_| is_own) else {
            self.hand_on(tried);
            return Ok(false);
        };
        let excluded = |bug: &Bug| Vec::from_iter(bug.trigger().conditions.iter().map(|own| own.passes));
        let before = excluded(&self.bug);
        self.bug.witnesses[index].see_failing(case, site);
        Ok(excluded(&self.bug) != before)
    }

    /// A case near a witness that holds one of the bug's guards, and in which its effect would show.
    fn challenge(&mut self) -> (Option<Edit>, Case, Site) {
        let mut tries = 0;
        loop {
            let witness = &self.bug.witnesses[self.rng.usize(..self.bug.witnesses.len())];
            let excluded = |own: &Condition| own.passes - own.fails;
            let guarded: Vec<_> = witness.conditions.iter().filter(|own| !excluded(own).is_empty()).collect();
            let mut variation = self.variation(witness);
            variation.wander(&mut self.rng);
            if let Some(own) =
                self.rng.choice(guarded).filter(|_| self.rng.u8(..8) > 0 || *self.sought != Sought::Mismatch)
            {
                let values =
                    if own.is_needed() && self.rng.bool() { Values::only(DEFAULT) } else { excluded(own) };
                let value = self.rng.choice(Vec::from_iter(values.iter())).unwrap_or(DEFAULT);
                variation.edit(Edit { subject: own.subject, field: own.field, value }, self.rng.bool());
            }
            let (case, site) = (witness.spread.reroll(&variation.case, &mut self.rng), variation.site);
            // Only a probe that could fail is worth its draw.
            let would_show = |variant| {
                let Ok(case) = self.prober.admit(case.clone()) else { return false };
                let image = kernel::run(&case);
                Sample { drawn: &Drawn::judged(case, image), site, wrong: &[], changed: None }.refutes(variant)
            };
            tries += 1;
            if tries == 6 || self.effort.is_thorough || self.variant.is_none_or(would_show) {
                return (None, case, site);
            }
        }
    }

    /// The witness on other formats, without one thing that it needs, or without a whole equation. Drivers choose
    /// their paths by format, and a format that lacks channels may be spared what they need.
    fn without_needs(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
        let needs = Vec::from_iter(witness.needs().filter(|need| need.subject == Subject::Failing && need.field != Field::Format).map(|need| need.field));
        let of_equation = |fields: Fields| Vec::from_iter(needs.iter().copied().filter(|&need| fields.contains(need)));
        let equations = [Fields::COLOUR, Fields::ALPHA].map(of_equation).into_iter().filter(|own| own.len() > 1);
        let dropped: Vec<_> = needs.iter().map(|&need| vec![need]).chain(equations).collect();
        let channels = |value: Value| FORMATS[value].encodings().map(|own| own.is_some());
        let formats = Vec::from_iter(witness.condition(Subject::Failing, Field::Format).into_iter().flat_map(|own| own.fails.iter()));
        let mut cases = Vec::new();
        for (index, &format) in formats.iter().enumerate().skip(1) {
            let is_tried = self.effort.is_thorough || formats[..index].iter().all(|&other| channels(other) != channels(format));
            for fields in dropped.iter().filter(|_| is_tried) {
                let mut variation = self.variation(witness);
                for (field, value) in [(Field::Format, format)].into_iter().chain(fields.iter().map(|&field| (field, DEFAULT))) {
                    variation.edit(Edit { subject: Subject::Failing, field, value }, false);
                }
                cases.push((None, witness.spread.apply(&variation.case), variation.site));
            }
        }
        self.try_all(cases)
    }

    fn refute(&mut self, mut tried: Vec<Tried>) -> Result<(), Halt> {
        let ((most, most_quiet), mut drawn, mut quiet) = (self.effort.refutations, 0, 0);
        loop {
            let mut reach = Expectation::of(&self.bug);
            for tried in &tried {
                if self.learn_from(tried, &reach)? {
                    (reach, quiet) = (Expectation::of(&self.bug), 0);
                }
            }
            let has_guards = self.bug.witnesses.iter().any(|witness| witness.guards().next().is_some());
            if drawn >= most
                || quiet >= if has_guards { most_quiet } else { most_quiet / 8 }
                || (!has_guards && *self.sought != Sought::Mismatch)
            {
                return Ok(());
            }
            let cases = (0..PROBES_AT_ONCE).map(|_| self.challenge()).collect();
            tried = self.try_all(cases)?;
            (drawn, quiet) = (drawn + PROBES_AT_ONCE, quiet + PROBES_AT_ONCE);
        }
    }
}

/// Tries to refute the exclusions of a bug whose witnesses were explored one by one.
pub fn widen(prober: &mut Prober, bug: Bug) -> Result<Bug, Halt> {
    let device = prober.executor.identity();
    let effort = if device.compiles_each_state() || !bug.recurs.is_always() { Effort::SPARING } else { Effort::FULL };
    let (rules, rng) = (device.backend.rules(), Rng::with_seed(bug.witnesses.len() as u64));
    prober.tries = bug.recurs.tries_for(100.0);
    let mut explorer = Explorer { prober, sought: &Sought::Mismatch, rules, effort, rng, bug, variant: None, leads: Vec::new() };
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
    let device = prober.executor.identity();
    let explored = prober.known.iter().filter(|known| known.effect.kind() == Kind::Mismatch).count();
    let (effect, effort) = match sought {
        // A driver that dies on the plainest case dies on all.
        Sought::Death(death) if is_plain || death.how.is_none() => {
            (Effect::Death(death.clone()), Effort { scrambles: 0, ..Effort::LEAST })
        }
        Sought::Death(death) => (Effect::Death(death.clone()), Effort::FATAL),
        _ if matches!(prober.past, Past::Only(_)) => (effect, Effort::LEAST),
        _ if device.compiles_each_state() || !recurs.is_always() || explored >= THOROUGH_EXPLORATIONS => {
            (effect, Effort::SPARING)
        }
        _ => (effect, Effort::FULL),
    };
    let (rules, rng) = (device.backend.rules(), Rng::with_seed(1));
    let bug = Bug { effect, recurs, unexplored: false, witnesses: Vec::new() };
    let mut explorer = Explorer { prober, sought, rules, effort, rng, bug, variant: None, leads: Vec::new() };
    let mut tried = explorer.survey(&mut witness)?;
    let single = tried.len();
    if *sought == Sought::Mismatch {
        tried.extend(explorer.scramble(&witness)?);
        explorer.variant = explorer.choose_model(&witness, &tried)?;
        explorer.bug.effect = explorer
            .variant
            .map_or_else(|| Explorer::error_of(&witness, &tried), |variant| Effect::Model(variant.model()));
    }
    explorer.record(&mut witness, &tried)?;
    if effort.witnesses > 1 {
        tried.extend(explorer.without_needs(&witness)?);
    }
    explorer.bug.witnesses.push(witness);
    explorer.refute(tried.split_off(single))?;
    Ok(Explored { bug: explorer.bug, leads: explorer.leads })
}
