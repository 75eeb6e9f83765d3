//! Tries a bug's excluded values in other company, and seeks its other faces.

use super::{Explorer, MOST_LEADS, PROBES_AT_ONCE, Tried};
use crate::{
    bug::{Bug, Condition, Edit, Expectation, Model, Recurrence, Subject, Witness},
    case::Case,
    diagnose::{Sought, fit::Fit, mixture, stand_in},
    field::{DEFAULT, FORMATS, Field, Fields, Site, Value, Values},
    worker::Halt,
};
use fastrand::Rng;

/// How many of the draws before a witness's failing one are tried as the source of its stale state.
const SOURCES_OF_STALE_STATE: usize = 4;

impl Explorer<'_, '_> {
    /// Records the values with which the model's prediction came true although the witnesses seemed to need others,
    /// and tries the default there too. A witness is one way to the bug, but a trigger names what every way needs.
    fn drop_needs(&mut self, tried: &Tried, site: Site) -> Result<(), Halt> {
        let Some((model, drawn)) = self.bug.model().filter(|model| !model.is_bare()).zip(tried.probe.drawn())
        else {
            return Ok(());
        };
        let is_predicted = |tried: &Tried| tried.sample().is_some_and(|own| own.fit(model) == Fit::Predicts);
        let is_sole_cause =
            drawn.layers.at(site.spot.pixel).len() == 1 && !drawn.leaves_coverage_open(site.spot.pixel);
        // A special value that reaches a channel by way of another is still what the bug needs.
        let is_of_state = |need: &&Condition| need.subject == Subject::Failing && !need.field.is_input();
        for need in self.bug.trigger().needs().filter(is_of_state).filter(|_| is_sole_cause) {
            let is_known =
                |value| need.fails.contains(value) || self.also_fails.contains(&(need.field, value));
            let value = need.field.get(&drawn.case, site).filter(|&own| !is_known(own) && !is_known(DEFAULT));
            let Some(value) = value.filter(|_| is_predicted(tried)) else { continue };
            self.also_fails.push((need.field, value));
            let mut plainer = Case::clone(&drawn.case);
            if let Some(at) = need.field.set(&mut plainer, site, DEFAULT).filter(|_| value != DEFAULT)
                && is_predicted(&self.try_all(vec![(None, plainer, at)])?[0])
            {
                self.also_fails.push((need.field, DEFAULT));
            }
        }
        Ok(())
    }

    /// Takes in a probe of several changes. Returns whether it brought news.
    fn learn_from(&mut self, tried: &Tried, reach: &Expectation) -> Result<bool, Halt> {
        let Some(case) = tried.case().filter(|_| self.has_effect(tried)) else {
            self.hand_on(tried);
            return Ok(false);
        };
        let site = Site { spot: tried.wrong.first().copied().unwrap_or(tried.site.spot), ..tried.site };
        if if tried.wrong.is_empty() { reach.reaches_any(case) } else { reach.reaches(case, site) } {
            self.drop_needs(tried, site)?;
            return Ok(false);
        }
        // Targets that share their coverage are judged together, so another may be the one at fault.
        let is_shared = tried.probe.drawn().is_some_and(|drawn| drawn.leaves_coverage_open(site.spot.pixel));
        if is_shared && case.bound_targets().count() > 1 {
            return Ok(false);
        }
        let is_vague = self.bug.effect.is_vague();
        let is_met = |need: &Condition| need.value_in(case, site).is_some_and(|value| value != DEFAULT);
        let has_needs = |witness: &Witness| {
            witness.needs().filter(|need| is_vague || need.passes.contains(DEFAULT)).all(is_met)
                && (site.draw >= witness.site.draw || self.bug.model().is_some_and(Model::is_between_draws))
        };
        let index = self.bug.witnesses.iter().position(has_needs);
        // Unrelated bugs can leave the same symptom, so such a face must keep half of what is unusual in this one.
        let keeps_core = || {
            let met = Vec::from_iter(self.bug.trigger().needs().filter(|need| need.is_unusual()).map(is_met));
            2 * met.iter().filter(|&&is_met| is_met).count() >= met.len().max(1)
        };
        let is_cause = |&model: &Model| tried.sample().is_some_and(|own| own.fit(model) == Fit::Predicts);
        let is_own = match index {
            None if self.lookalikes.iter().any(is_cause) => false,
            _ if !is_vague => true,
            Some(index) => !self.is_another_bugs(&self.bug.witnesses[index].clone(), tried)?,
            None => *self.sought != Sought::Mismatch || (keeps_core() && self.bug.model().is_some()),
        };
        let has_room =
            self.bug.witnesses.len() < self.effort.witnesses && self.bug.recurs != Recurrence::WithHistory;
        if is_own && index.is_none() && has_room {
            return self.add_witness(tried, site.spot, &|case, site| !reach.reaches(case, site));
        }
        let Some(index) = index.or(Some(0).filter(|_| !is_vague)).filter(|_| is_own) else {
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
            let probe = (witness.spread.reroll(&variation.case, &mut self.rng), variation.site);
            // Only a probe that could fail is worth its draw.
            let would_show = |variant| stand_in::would_show(&probe, self.rules, |_| [variant]);
            // Nothing is learnt from targets that share their coverage.
            let is_shared = probe.0.bound_targets().count() > 1
                && Field::AlphaToCoverageEnable.get(&probe.0, probe.1) == Some(1);
            tries += 1;
            if tries == 6
                || (!is_shared && (self.effort.is_thorough() || self.variant.is_none_or(would_show)))
            {
                return (None, probe.0, probe.1);
            }
        }
    }

    /// The witness on other formats, without one thing that it needs, or without a whole equation. Drivers choose
    /// their paths by format, and a format that lacks channels may be spared what they need.
    pub(super) fn without_needs(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
        let needs = Vec::from_iter(
            witness
                .needs()
                .filter(|need| need.subject == Subject::Failing && need.field != Field::Format)
                .map(|need| need.field),
        );
        let of_equation =
            |fields: Fields| Vec::from_iter(needs.iter().copied().filter(|&need| fields.contains(need)));
        let equations =
            [Fields::COLOUR, Fields::ALPHA].map(of_equation).into_iter().filter(|own| own.len() > 1);
        let dropped: Vec<_> = needs.iter().map(|&need| vec![need]).chain(equations).collect();
        let channels = |value: Value| FORMATS[value].encodings().map(|own| own.is_some());
        let formats = Vec::from_iter(
            witness.condition(Subject::Failing, Field::Format).into_iter().flat_map(|own| own.fails.iter()),
        );
        let mut cases = Vec::new();
        for (index, &format) in formats.iter().enumerate().skip(1) {
            let is_tried = self.effort.is_thorough()
                || formats[..index].iter().all(|&other| channels(other) != channels(format));
            for fields in dropped.iter().filter(|_| is_tried) {
                let mut variation = self.variation(witness);
                for (field, value) in
                    [(Field::Format, format)].into_iter().chain(fields.iter().map(|&field| (field, DEFAULT)))
                {
                    variation.edit(Edit { subject: Subject::Failing, field, value }, false);
                }
                cases.push((None, witness.spread.apply(&variation.case), variation.site));
            }
        }
        self.try_all(cases)
    }

    /// The witness on the formats that passed, without the channels that its own lacks. A shortcut that looks at every
    /// channel is taken on those too once the extra ones are masked.
    fn with_channels_masked(&self, witness: &Witness) -> Vec<(Option<Edit>, Case, Site)> {
        let channels =
            |format: Value| FORMATS[format].channels().fold(0, |mask, (channel, _)| mask | 1 << channel);
        let own = self.variation(witness);
        let value_of = |field: Field| field.get(&own.case, own.site);
        let (Some(format), Some(masked)) = (value_of(Field::Format), value_of(Field::WriteMask)) else {
            return Vec::new();
        };
        let spared = self.bug.condition(Subject::Failing, Field::Format).passes;
        let on_format = |other: Value| {
            // A write mask's value has a bit for each channel that is off.
            let edits =
                [(Field::Format, other), (Field::WriteMask, masked | channels(other) & !channels(format))];
            let mut variation = own.clone();
            let is_valid = edits.into_iter().all(|(field, value)| {
                variation.edit(Edit { subject: Subject::Failing, field, value }, false)
            });
            is_valid.then(|| (None, witness.spread.apply(&variation.case), variation.site))
        };
        spared
            .iter()
            .filter(|&other| channels(other) & !channels(format) & !masked != 0)
            .filter_map(on_format)
            .collect()
    }

    /// Tries the witness's values with its factors in the other term, in varied company. One shortcut in a driver
    /// often has a face there that needs other things, and that a search would take long to meet.
    pub(super) fn seek_twins(&mut self, witness: &Witness) -> Result<(), Halt> {
        let needs = witness.needs().filter(|need| need.subject == Subject::Failing).map(|need| need.field);
        let factors = Vec::from_iter(needs.filter(|&field| Fields::FACTORS.contains(field)));
        let mut cases = Vec::new();
        for (number, &factor) in factors.iter().cycle().take(self.effort.twins).enumerate() {
            let mut variation = self.variation(witness);
            if (number / factors.len()).is_multiple_of(2) {
                variation.swap_terms();
            } else {
                variation.move_factor(factor);
            }
            let is_company = |&field: &Field| ![Field::BlendEnable, factor.in_other_term()].contains(&field);
            for field in Fields::ENTRY.iter().filter(is_company) {
                if self.rng.u8(..3) == 0 {
                    variation.edit(Edit { subject: Subject::Failing, field, value: DEFAULT }, false);
                }
            }
            variation.scramble(&mut self.rng);
            cases.push((None, witness.spread.reroll(&variation.case, &mut self.rng), variation.site));
        }
        let tried = self.try_all(cases)?;
        let others = tried.iter().filter(|tried| self.fails(tried) && !self.has_effect(tried));
        let twins = Vec::from_iter(
            others.filter_map(|tried| tried.probe.suspects().into_iter().next()).take(MOST_LEADS),
        );
        self.leads.splice(..0, twins);
        Ok(())
    }

    /// Tries a witness of stale state with no draw that sets the stale value, and that value asked for instead. A driver
    /// then keeps the state that it starts with, which is a face that no earlier draw accounts for.
    pub(super) fn seek_initial_state(&mut self, witness: &Witness) -> Result<(), Halt> {
        let (Some(Model::Stale { fields, .. }), Some(case)) = (self.bug.model(), &witness.case) else {
            return Ok(());
        };
        let (site, mut cases) = (witness.site, Vec::new());
        for source in site.draw.saturating_sub(SOURCES_OF_STALE_STATE)..site.draw {
            let mut rest = case.with_draws(source + 1..case.draws.len());
            let at = Site { draw: site.draw - source - 1, ..site };
            for field in fields.iter().filter(|field| field.is_state()) {
                if let Some(value) =
                    field.get(case, Site { draw: source, ..site }).filter(|&own| own != DEFAULT)
                {
                    field.set_in_every_draw(&mut rest, at, value);
                }
            }
            cases.push((None, witness.spread.apply(&rest), at));
        }
        let tried = self.try_all(cases)?;
        let face = tried.iter().find(|tried| self.fails(tried) && !self.has_effect(tried));
        self.leads.splice(..0, face.and_then(|tried| tried.probe.suspects().into_iter().next()));
        Ok(())
    }

    /// Draws the first witness's state with a mixture of values. What the bug does not accept of that is then investigated.
    pub(super) fn seek_other_effects(&mut self) -> Result<(), Halt> {
        if let Some(case) =
            self.bug.witnesses[0].case.as_ref().and_then(|case| mixture::of(case, &mut Rng::with_seed(1)))
        {
            self.leads.extend(self.prober.probe(case)?.suspects());
        }
        Ok(())
    }

    pub(super) fn refute(&mut self, mut tried: Vec<Tried>) -> Result<(), Halt> {
        let (most, most_quiet) = (self.effort.refutations, self.effort.quiet_refutations);
        let (mut drawn, mut quiet, mut masked_witnesses) = (0, 0, 0);
        loop {
            let mut reach = Expectation::of(&self.bug);
            for tried in &tried {
                if self.learn_from(tried, &reach)? {
                    (reach, quiet) = (Expectation::of(&self.bug), 0);
                }
            }
            if let Some(witness) = self.bug.witnesses.get(masked_witnesses).filter(|_| most > 0) {
                (tried, masked_witnesses) =
                    (self.try_all(self.with_channels_masked(witness))?, masked_witnesses + 1);
                continue;
            }
            let has_guards = self.bug.witnesses.iter().any(|witness| witness.guards().next().is_some());
            if drawn >= most
                || quiet >= if has_guards { most_quiet } else { most_quiet / 8 }
                || (!has_guards && *self.sought != Sought::Mismatch)
            {
                // Until now the needs have guided the probes.
                for (field, value) in self.also_fails.drain(..) {
                    self.bug.witnesses[0].condition_mut(Subject::Failing, field).fails |= Values::only(value);
                }
                return Ok(());
            }
            let cases = (0..PROBES_AT_ONCE).map(|_| self.challenge()).collect();
            tried = self.try_all(cases)?;
            (drawn, quiet) = (drawn + PROBES_AT_ONCE, quiet + PROBES_AT_ONCE);
        }
    }
}
