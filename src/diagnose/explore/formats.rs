//! Decides the formats on which a witness could not show its bug, by drawing stand-ins for it.

use super::{Explorer, Tried};
use crate::{
    bug::{Edit, Recurrence, Subject, Supposition, Witness},
    case::Case,
    diagnose::{
        Past,
        fit::{Fit, Sample},
        stand_in,
        variations::Variation,
    },
    field::{Field, Site, Value, Values},
    worker::Halt,
};

/// The most cases from one list that are tried on a format.
const STAND_INS: usize = 4;

/// A case on another format, with the variant of the model that it would show.
type StandIn = ((Case, Site), Supposition);

/// What the stand-ins on one format have shown so far.
struct FormatTrial {
    format: Value,
    /// Those that are yet to be drawn.
    stand_ins: std::vec::IntoIter<StandIn>,
    /// The one that showed the bug.
    failed: Option<(Case, Site)>,
    /// The first that passed where the bug would have shown.
    passed: Option<(Case, Site)>,
}

impl Explorer<'_, '_> {
    /// The probes in which the bug showed plainly. `tried` begins with the witness; the last differ most from it, and come first.
    fn plain_failures(&self, tried: &[Tried], variant: Supposition) -> Vec<(Variation, Supposition)> {
        // Under alpha-to-coverage, a target may fail for the type of another slot's output, and not for its own format.
        // A loose model cannot tell which, so it gets such probes only if its witness is one.
        let is_shared = |Sample { drawn, .. }: &Sample| {
            drawn.case.targets.len() > 1 && drawn.case.states().iter().any(|state| state.alpha_to_coverage)
        };
        let samples = tried.iter().filter_map(Tried::sample);
        let may_share =
            !variant.model().is_loose() || samples.clone().next().is_some_and(|own| is_shared(&own));
        let plain = samples.rev().filter(|own| may_share || !is_shared(own)).filter_map(|sample| {
            let variant = sample.variant_of(variant.model())?;
            let site = Site { spot: sample.wrong[0], ..sample.site };
            let mut own = Variation::new(&sample.drawn.case, site, self.rules);
            own.move_to_red();
            (sample.fit(variant.model()) == Fit::Predicts).then_some((own, variant))
        });
        plain.collect()
    }

    /// Moves some cases to each undecided format, and draws those that could show the bug there until one does.
    fn try_stand_ins(
        &mut self,
        witness: &Witness,
        bases: &[(Variation, Supposition)],
        undecided: Values,
    ) -> Result<Vec<FormatTrial>, Halt> {
        let trial = |format| {
            let on_format = |(own, variant)| Some((stand_in::on_format(witness, own, format)?, variant));
            let is_telling =
                |(probe, variant): &StandIn| stand_in::would_show(probe, self.rules, |_| [*variant]);
            let stand_ins = Vec::from_iter(
                bases.iter().cloned().filter_map(on_format).filter(is_telling).take(STAND_INS),
            );
            FormatTrial { format, stand_ins: stand_ins.into_iter(), failed: None, passed: None }
        };
        let mut trials = Vec::from_iter(undecided.iter().map(trial));
        for _ in 0..STAND_INS {
            let next = trials.iter_mut().filter(|trial| trial.failed.is_none()).filter_map(|trial| {
                let ((case, site), variant) = trial.stand_ins.next()?;
                Some(((None, case, site), (trial, variant)))
            });
            let (cases, owners): (Vec<_>, Vec<_>) = next.unzip();
            for (tried, (trial, variant)) in self.try_all(cases)?.iter().zip(owners) {
                let placed = || Some((tried.case()?.clone(), tried.site));
                if self.has_effect(tried) {
                    trial.failed = placed();
                } else if tried.is_right() && tried.sample().is_some_and(|sample| sample.refutes(variant)) {
                    trial.passed = trial.passed.take().or_else(placed);
                }
            }
        }
        Ok(trials)
    }

    /// Decides the formats on which the witness could not show the bug. It is moved to a channel that they have,
    /// and failing that, some `others` in which the bug showed plainly are moved to them. Returns the first of those to
    /// decide a format, as it was drawn there.
    pub(super) fn settle_formats(
        &mut self,
        witness: &mut Witness,
        others: &[Tried],
    ) -> Result<Option<(Case, Site)>, Halt> {
        let (Some(variant), Some(&own)) = (self.variant, witness.condition(Subject::Failing, Field::Format))
        else {
            return Ok(None);
        };
        let (mut undecided, mut decisive) = (Values::all(Field::Format) - own.fails - own.passes, None);
        for is_moved_witness in [true, false] {
            let bases = match is_moved_witness {
                _ if undecided.is_empty() => break,
                true => stand_in::moved(&self.variation(witness)).map(|own| (own, variant)).into(),
                false => self.plain_failures(others, variant),
            };
            for FormatTrial { format, failed, passed, .. } in
                self.try_stand_ins(witness, &bases, undecided)?
            {
                // A guard may be replayed as an edit of the witness, so that must not fail, even by another bug's doing.
                let edit = Some(Edit { subject: Subject::Failing, field: Field::Format, value: format });
                let is_spoilt = |own: &Tried| own.edit == edit && own.case().is_some() && !own.is_right();
                let may_guard = self.bug.recurs != Recurrence::WithHistory && !others.iter().any(is_spoilt);
                let condition = witness.condition_mut(Subject::Failing, Field::Format);
                if failed.is_some() {
                    condition.fails |= Values::only(format);
                } else if let Some((case, site)) = passed.as_ref().filter(|_| may_guard)
                    && (self.bug.recurs.is_always() || self.always_passes(case, *site, vec![Past::Any])?)
                {
                    condition.passes |= Values::only(format);
                } else {
                    continue;
                }
                undecided = undecided - Values::only(format);
                decisive = decisive.or(failed.or(passed).filter(|_| !is_moved_witness));
            }
        }
        Ok(decisive)
    }
}
