//! Chooses a bug's effect: the model that holds up around its witness, or else a kind of error.

use super::{Explorer, Tried, follows_values};
use crate::{
    bug::{
        Drawn, Edit, Effect, ErrorKind, Expectation, Model, Recurrence, Subject, Supposition, Witness,
        model::{Channels, Earlier},
    },
    case::Spot,
    diagnose::fit::{self, Fit},
    field::{DEFAULT, FORMATS, Field, Fields, Site},
    worker::Halt,
};

/// A model may be contradicted by one failing probe in this many, as bugs that are not known yet lie near.
const TOLERATED_CONTRADICTIONS: usize = 12;
/// How many failing probes a new model must predict.
const FEWEST_PREDICTIONS: usize = 3;
/// How many of a model's misses are drawn again to see if another bug is behind them.
const MOST_EXCUSES: usize = 40;

impl Explorer<'_, '_> {
    /// Probes further afield: the witness mirrored, and among other equations, draws and targets.
    pub(super) fn scramble(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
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
    pub(super) fn is_another_bugs(&mut self, witness: &Witness, tried: &Tried) -> Result<bool, Halt> {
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
    fn holds_up(
        &mut self,
        model: Model,
        is_known: bool,
        witness: &Witness,
        tried: &[Tried],
    ) -> Result<bool, Halt> {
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
        // A known bug has taken most of the probes that its model predicts.
        Ok((is_known || predicted >= FEWEST_PREDICTIONS) && is_good(contradicted, silent))
    }

    pub(super) fn choose_model(
        &mut self,
        witness: &Witness,
        tried: &[Tried],
    ) -> Result<Option<Supposition>, Halt> {
        let Some(own) = tried.first().and_then(Tried::sample).filter(|own| !own.wrong.is_empty()) else {
            return Ok(None);
        };
        let samples: Vec<_> = tried.iter().filter_map(Tried::sample).collect();
        let mut exact = Model::exact_candidates(&own.drawn.case, own.site);
        let between_samples = exact.iter().copied().filter(|model| model.is_between_samples());
        let between_samples = Vec::from_iter(between_samples.filter(|_| witness.has_unlike_samples()));
        // A model that the device is known to have comes first: one mistake is likelier than two.
        let is_like = |own: &&Expectation| own.recurs.is_like(self.bug.recurs) && !own.effect.is_vague();
        let familiar =
            Vec::from_iter(self.prober.known.iter().filter(is_like).filter_map(|own| own.effect.model()));
        // So does one of stale state that is stretched to the value from before any draw.
        let stretched = Vec::from_iter(familiar.iter().filter_map(|&model| match model {
            Model::Stale { fields, from: Earlier::AnyDraw, .. } if own.site.draw > 0 => {
                Some(Model::stale(fields, Earlier::AnyDrawOrNone)).filter(|wider| exact.contains(wider))
            }
            _ => None,
        }));
        let tiers = if self.bug.recurs == Recurrence::WithHistory {
            // A field can only have been kept if an earlier draw gave it another value.
            let earlier = || {
                witness
                    .history
                    .iter()
                    .chain(&witness.case)
                    .flat_map(|case| Site::all(case).map(move |at| (case, at)))
            };
            let differs = |field: Field| {
                field == Field::BlendFactor
                    || earlier().any(|(case, at)| field.get(case, at) != field.get(&own.drawn.case, own.site))
            };
            let possible =
                Model::history_candidates().into_iter().filter(|model| model.fields().iter().any(differs));
            let (single, several): (Vec<_>, Vec<_>) =
                possible.partition(|model| model.fields().single().is_some());
            // State that is kept together shows a field at a time, so a group around a known field comes first.
            let (wider, several) = several
                .into_iter()
                .partition(|model| familiar.iter().any(|&known| model.keeps_all_of(known)));
            // The history is not varied, so a model that fixes the wrong value may fit only this once.
            exact.retain(|model| model.is_bare() && witness.history.is_empty());
            vec![wider, single, several, exact]
        } else {
            exact.extend(self.tables(witness, tried)?);
            vec![exact, Model::loose_candidates(&own.drawn.case, own.site)]
        };
        // Unrelated bugs share bare symptoms, so that one is known speaks for nothing.
        let known = self.prober.known.iter().filter_map(|known| known.effect.model());
        let known = Vec::from_iter(known.filter(|model| !model.is_bare()));
        // Only a model that says why the witness needs its samples to differ goes before those.
        for candidates in [between_samples, familiar.clone(), stretched].into_iter().chain(tiers) {
            let are_familiar = candidates == familiar;
            if let Some(variant) =
                fit::cheapest(candidates, &known, &own, &samples, self.prober.allowance.threads)
                && self.holds_up(variant.model(), are_familiar, witness, tried)?
            {
                return Ok(Some(if are_familiar { variant } else { fit::narrowed(variant, &own, &samples) }));
            }
        }
        Ok(None)
    }

    /// The kind of error that most of a witness's probes show.
    pub(super) fn error_of(witness: &Witness, tried: &[Tried]) -> Effect {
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
        if !witness.history.is_empty() {
            return Effect::Error { kind: ErrorKind::Gross, channels: Channels::All };
        }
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
        let is_anywhere =
            !has_draws || follows_values(witness) || is_common(&|_, spot| !own.contains(spot.channel));
        Effect::Error { kind, channels: if is_anywhere { Channels::All } else { own } }
    }
}
