//! Acceptance with no device: what a run would have said of a bug that was stored.

use super::{
    Bug, Drawn, Effect, ErrorKind, Expectation, Recurrence, Subject, Witness, accepted_death,
    grouping::{have_related_needs, unusual_needs},
    screen_directly,
};
use crate::{
    case::{Case, RuleSet},
    field::{Field, Values},
    oracle::Step,
    validate,
};

impl Witness {
    /// Its case with the pixels that were stored, judged again.
    pub(super) fn recorded(&self, rules: RuleSet) -> Option<Drawn> {
        let case = validate::admit(self.case.clone()?, rules).ok()?;
        let pixels = self.pixels.clone().filter(|pixels| pixels.fits(&case))?;
        Some(Drawn::judged(case, pixels))
    }

    /// Whether it needs an earlier draw. Multisampled targets leave that open: they are filled by a draw, and
    /// the minimizer cannot put an upload in another's place.
    fn needs_an_earlier_draw(&self) -> Option<bool> {
        self.case.as_ref().filter(|case| case.samples == 1).map(|_| self.site.draw > 0)
    }

    fn has_same_state(&self, other: &Self) -> bool {
        let value = |witness: &Self, field: Field| field.get(witness.case.as_ref()?, witness.site);
        Field::ALL.iter().all(|&field| value(self, field) == value(other, field))
    }
}

/// The known bugs that accept a witness.
fn accepting(bug: &Bug, witness: &Witness, case: &Case, rules: RuleSet, known: &[Expectation]) -> Vec<usize> {
    if let Effect::Death(death) = &bug.effect {
        return Vec::from_iter(accepted_death(known, case, death));
    }
    // What the bug needs says whether its draw would pass if it were made alone.
    let passes_alone = !bug.recurs.is_always()
        || witness.site.draw > 0
        || case.pixel_count() > 1
        || matches!(bug.effect, Effect::Error { kind: ErrorKind::Stray, .. });
    let mut redraw = |case| passes_alone.then(|| Drawn::sound(case, rules))?;
    let screening = witness.recorded(rules).map(|drawn| screen_directly(known, &drawn, &mut redraw));
    let is_ruled_out = |known: &Expectation| {
        let region = known.region_at(case, Step::Draw(witness.site.draw), witness.site.spot);
        witness.needs_an_earlier_draw() == Some(false)
            && region.is_some_and(|own| own.blames_any_earlier_draw)
    };
    match screening.filter(|screening| screening.unknown.is_empty() && !screening.accepted.is_empty()) {
        Some(screening) => screening.accepted,
        None => Vec::from_iter(known.iter().position(|known| {
            known.effect.covers(&bug.effect)
                && known.recurs.is_like(bug.recurs)
                && known.reaches(case, witness.site)
                && !is_ruled_out(known)
        })),
    }
}

/// Whether one of a known bug's guards now fails, going by what exploring a witness showed.
fn fails_a_guard(witness: &Witness, guarded: &Bug, known: &[&Bug]) -> bool {
    let is_same_witness =
        !guarded.effect.is_weak() && guarded.witnesses.iter().any(|own| own.has_same_state(witness));
    witness.conditions.iter().filter(|own| own.subject == Subject::Failing).any(|own| {
        let of = |bug: &Bug| bug.condition(own.subject, own.field);
        let alike = known.iter().filter(|other| other.effect == guarded.effect);
        let excluded = of(guarded).passes - alike.fold(Values::NONE, |seen, other| seen | of(other).fails);
        let is_comparable = own.field == Field::Format || (is_same_witness && !own.field.is_input());
        is_comparable && !(excluded & (own.fails - own.passes)).is_empty()
    })
}

/// Whether a bug is a face of a known one that exploring missed. It must have the very same model, one that names
/// the state at fault, on formats where the known one fails and with related needs. Guards catch a true spread.
pub fn is_face_of(face: &Bug, known: &Bug) -> bool {
    let formats = known.condition(Subject::Failing, Field::Format).fails;
    let is_near = |witness: &Witness| {
        let format = witness.case.as_ref().and_then(|case| Field::Format.get(case, witness.site));
        // Stale state can leave the very pixels of a mistake within one draw, and is another mistake all the same.
        let is_alike = |own: &Witness| {
            own.needs_an_earlier_draw().zip(witness.needs_an_earlier_draw()).is_none_or(|(a, b)| a == b)
        };
        format.is_some_and(|format| formats.contains(format))
            && known.witnesses.iter().any(is_alike)
            && !fails_a_guard(witness, known, &[known])
    };
    !known.effect.is_vague()
        && !known.unexplored
        && known.effect.covers(&face.effect)
        && face.recurs.is_always()
        && known.recurs.is_always()
        && (have_related_needs(face, known)
            || known.witnesses.iter().any(|own| unusual_needs(own).count() == 0))
        && face.witnesses.iter().all(is_near)
}

/// Whether known bugs accept the pixels that were stored of failures that never came back.
pub fn accept_on_record(known: &[Expectation], unrepeatable: &Bug, rules: RuleSet) -> bool {
    unrepeatable.witnesses.iter().all(|witness| {
        let screening = witness.recorded(rules).map(|drawn| screen_directly(known, &drawn, &mut |_| None));
        screening.is_some_and(|own| own.unknown.is_empty() && !own.accepted.is_empty())
    })
}

/// Whether some known bugs accept all of another bug: each of its witnesses, with none of their guards
/// failing.
pub fn is_accepted(bug: &Bug, rules: RuleSet, known: &[&Bug]) -> bool {
    if bug.recurs == Recurrence::Never
        || matches!(bug.effect, Effect::Legal(_) | Effect::Departure(_) | Effect::Creation(_))
    {
        return known
            .iter()
            .any(|known| known.recurs.is_like(bug.recurs) && known.effect.covers(&bug.effect));
    }
    let expectations: Vec<_> = known.iter().map(|known| Expectation::of(known)).collect();
    bug.witnesses.iter().all(|witness| {
        // A variant from format version 1 has no case, and goes with the finding that it came in.
        let Some(case) = &witness.case else { return true };
        let accepting = accepting(bug, witness, case, rules, &expectations);
        !accepting.is_empty() && accepting.iter().all(|&index| !fails_a_guard(witness, known[index], known))
    })
}
