//! Which bugs are shown as one finding.
//!
//! Exploration finds a fault's faces one at a time, each with the simplest effect that fits it. A finding
//! joins the faces that one fault accounts for most simply:
//!
//! - **One effect.** They have the same effect, or one's model predicts the other's witnesses too.
//! - **One table.** Their models are alike, such as one misreading in two fields.
//! - **One fix.** They go away under the same change: one strikes only where the other does, or they need
//!   the same unusual things.
//!
//! An effect that names no state, such as "nothing was written", counts only together with related needs.

use super::{
    Bug, Condition, Drawn, Effect, Expectation, Kind, Model, Recurrence, Subject, Supposition, Witness,
    merging::covers,
    model::{MISREADINGS_OF_A_TABLE, OtherSlot, Stage, ValueName},
};
use crate::{
    case::RuleSet,
    field::{DEFAULT, Field, Fields, Site, Values},
};

/// With this many unlike effects, one fault that no model fits is simpler than all of them.
const UNLIKE_EFFECTS: usize = 3;
/// How many of a witness's channels two models are compared on.
const SPOTS_COMPARED: usize = 48;

pub(super) fn unusual_needs(witness: &Witness) -> impl Iterator<Item = &Condition> + Clone {
    witness.needs().filter(|need| need.is_unusual())
}

fn is_shared(need: &Condition, other: &Witness) -> bool {
    let shared = |own: &Condition| {
        own.is_needed() && 2 * (own.fails & need.fails).len() >= own.fails.len().min(need.fails.len())
    };
    other.condition(need.subject, need.field).is_some_and(shared)
}

/// Whether both witnesses have a draw, or neither. A broken copy or clear shows under any state, and so would seem
/// to be a face of every bug on its formats.
fn agree_in_drawing(a: &Witness, b: &Witness) -> bool {
    // Multisampled targets are filled and read by draws.
    let draws =
        |witness: &Witness| witness.case.as_ref().map(|case| !case.draws.is_empty() || case.samples > 1);
    draws(a).zip(draws(b)).is_none_or(|(a, b)| a == b)
}

/// Whether a witness's case has all that another witness needs, of which something is unusual.
fn meets_needs(witness: &Witness, of: &Witness) -> bool {
    let has = |need: &Condition| {
        let value = witness.case.as_ref().and_then(|case| need.value_in(case, witness.site));
        value.is_some_and(|value| need.fails.contains(value))
    };
    unusual_needs(of).count() > 0 && of.needs().all(has) && agree_in_drawing(witness, of)
}

/// The witnesses that say where a bug is. If no model vouches for it, one that needs all that an earlier one does,
/// and more, may be where two bugs meet, and must not join them.
fn telling_witnesses(bug: &Bug) -> impl Iterator<Item = &Witness> {
    let is_telling = |&(index, witness): &(usize, &Witness)| {
        !bug.effect.is_weak() || !bug.witnesses[..index].iter().any(|earlier| meets_needs(witness, earlier))
    };
    bug.witnesses.iter().enumerate().filter(is_telling).map(|(_, witness)| witness)
}

fn any_witnesses(a: &Bug, b: &Bug, test: impl Fn(&Witness, &Witness) -> bool) -> bool {
    let is_weak = a.effect.is_weak() || b.effect.is_weak();
    let are_related =
        |a: &Witness, b: &Witness| (!is_weak || agree_in_drawing(a, b)) && (test(a, b) || test(b, a));
    telling_witnesses(a).any(|a| telling_witnesses(b).any(|b| are_related(a, b)))
}

/// Whether at least half of what one needs is needed by the other, or neither needs anything unusual.
pub(super) fn have_related_needs(a: &Bug, b: &Bug) -> bool {
    any_witnesses(a, b, |a, b| {
        let (needs, shared) =
            (unusual_needs(a).count(), unusual_needs(a).filter(|need| is_shared(need, b)).count());
        if needs == 0 { unusual_needs(b).count() == 0 } else { 2 * shared >= needs }
    })
}

/// Whether both were seen to pass without the same unusual things, apart from the state that their models
/// speak of.
fn have_one_fix(a: &Bug, b: &Bug) -> bool {
    // A loose model demands no failure, so its needs have no guards. The minimizer saw it pass without them.
    let is_loose = [a, b].iter().any(|bug| bug.model().is_some_and(Model::is_loose));
    let is_guarded = |need: &&Condition| {
        (need.passes.contains(DEFAULT) || is_loose)
            && !need.field.is_input()
            && !Fields::ENTRY.contains(need.field)
    };
    let share_needs = |a: &Witness, b: &Witness| {
        let all_shared = |a, b| unusual_needs(a).filter(is_guarded).all(|need| is_shared(need, b));
        unusual_needs(a).any(|need| is_guarded(&need))
            && all_shared(a, b)
            && all_shared(b, a)
            && !need_other_values(a, b)
    };
    // Imprecision spares some formats, and so seems to need the others.
    if a.effect.is_imprecision() != b.effect.is_imprecision() {
        return false;
    }
    if a.effect.is_vague() || b.effect.is_vague() {
        return any_witnesses(a, b, share_needs);
    }
    // A later witness may be one in which the other bug sets this one off.
    a.witnesses.first().zip(b.witnesses.first()).is_some_and(|(a, b)| share_needs(a, b) || share_needs(b, a))
}

/// Whether each needs special values, and not the same ones. Two bugs on one format, one with NaN and one with
/// infinities, have nothing else in common.
fn need_other_values(a: &Witness, b: &Witness) -> bool {
    let [own, other] = [a, b].map(|witness| {
        unusual_needs(witness)
            .filter(|need| need.field.is_input() && !witness.has_unlike_samples())
            .fold(Values::NONE, |all, need| all | need.fails)
    });
    !own.is_empty() && !other.is_empty() && (own & other).is_empty()
}

/// The widened case of a witness, with the right pixels.
fn sound(witness: &Witness, rules: RuleSet) -> Option<Drawn> {
    Drawn::sound(witness.spread.apply(witness.case.as_ref()?), rules)
}

/// Whether a model predicts each wrong value of an image.
pub(super) fn predicts_recorded(model: Model, drawn: &Drawn) -> bool {
    let wrong = &drawn.judgement.wrong;
    let fits = |part: Supposition| {
        wrong.iter().all(|&spot| part.fits(drawn, spot) && !part.predicted(drawn, spot).is_any())
    };
    wrong.first().is_some_and(|&first| Supposition::all(model, drawn, first).any(fits))
}

/// Whether a model predicts what a bug does to a witness.
fn predicts(model: Model, bug: &Bug, witness: &Witness, rules: RuleSet) -> bool {
    let Some(own) = bug.model() else {
        return witness.recorded(rules).is_some_and(|drawn| predicts_recorded(model, &drawn));
    };
    sound(witness, rules).and_then(|drawn| agree(own, model, &drawn, witness.site, false)) == Some(true)
}

/// Whether another model predicts the same wrong values as `own` at a site of a sound image, or `None` if `own`
/// predicts none. With `may_hedge`, the other may allow the right values too, and say what it likes of other spots.
pub(super) fn agree(own: Model, other: Model, drawn: &Drawn, site: Site, may_hedge: bool) -> Option<bool> {
    let spots = drawn.spots_around(site);
    let spots: Vec<_> = spots.iter().step_by((spots.len() / SPOTS_COMPARED) | 1).copied().collect();
    let fails = |part: &Supposition| spots.iter().any(|&spot| !part.fits(drawn, spot));
    let variants = |model| Supposition::all(model, drawn, site.spot).take(SPOTS_COMPARED);
    let mut failing = variants(own).filter(fails).peekable();
    failing.peek()?;
    Some(failing.any(|own| {
        let compared = spots.iter().filter(|&&spot| !may_hedge || !own.fits(drawn, spot));
        let predictions = Vec::from_iter(compared.map(|&spot| (spot, own.predicted(drawn, spot))));
        variants(other).filter(|other| may_hedge || fails(other)).any(|other| {
            predictions.iter().all(|(spot, predicted)| other.predicted(drawn, *spot).overlaps(predicted))
        })
    }))
}

/// Whether `face` shows only where `bug` is at work, and has no model that sets it apart.
fn strikes_within(face: &Bug, bug: &Bug, rules: RuleSet) -> bool {
    let is_vague = |bug: &Bug| bug.model().is_none_or(Model::is_bare);
    let within = |witness: &Witness| {
        let Some(case) = &witness.case else { return false };
        let has_needs = || telling_witnesses(bug).any(|own| meets_needs(witness, own));
        let is_struck = |model| {
            let Some(drawn) = sound(witness, rules) else { return false };
            let spots = drawn.spots_around(witness.site);
            let mut variants = Supposition::all(model, &drawn, witness.site.spot).take(SPOTS_COMPARED);
            variants.any(|part| spots.iter().take(SPOTS_COMPARED).any(|&spot| !part.fits(&drawn, spot)))
        };
        match bug.model().filter(|model| !model.is_bare()) {
            Some(model) => {
                is_vague(face)
                    && is_struck(model)
                    && (Expectation::of(bug).reaches(case, witness.site) || has_needs())
            }
            None => has_needs(),
        }
    };
    telling_witnesses(face).any(within)
}

/// Whether two models look like one mistake, made in two places.
pub(super) fn are_alike(a: Model, b: Model) -> bool {
    use Model::*;
    let is_clamp = |stage| {
        matches!(
            stage,
            Stage::SourceClamp | Stage::SecondSourceClamp | Stage::ConstantClamp | Stage::InputClamps
        )
    };
    match (a, b) {
        (
            ActsAs { fields, value, acts_as, .. },
            ActsAs { fields: other_fields, value: other_value, acts_as: other_acts_as, .. },
        ) => {
            let (own, other) = ([value, Some(acts_as)], [other_value, Some(other_acts_as)]);
            let inverse = own.map(|name| name.and_then(ValueName::inverse));
            let is_pair =
                [own, inverse].iter().any(|&[a, b]| b.is_some() && (other == [a, b] || other == [b, a]));
            (is_pair && value.is_some()) || (fields.meets(other_fields) && acts_as == other_acts_as)
        }
        (Table { .. }, Table { .. } | ActsAs { .. }) | (ActsAs { .. }, Table { .. }) => {
            a.fields().meets(b.fields())
        }
        (Stale { fields, .. }, Stale { fields: other, .. }) => fields.meets(other),
        (WrongSlot { fields, from, .. }, WrongSlot { fields: other_fields, from: other_from, .. }) => {
            from == other_from
                || (fields.meets(other_fields) && (from == OtherSlot::Any || other_from == OtherSlot::Any))
        }
        (Skipped { stage, .. }, Skipped { stage: other, .. }) => {
            stage == other || (is_clamp(stage) && is_clamp(other))
        }
        (Transformed { transform, .. }, Transformed { transform: other, .. }) => transform == other,
        (Reordered { read_from, .. }, Reordered { read_from: other, .. }) => read_from == other,
        _ => a == b,
    }
}

/// Whether two bugs misread one value, and would both be predicted if it acted as the same. Their trigger may leave
/// no way to tell: where source alpha must be 0, `SRC_ALPHA` is `ZERO`.
fn misread_alike(a: &Bug, b: &Bug, rules: RuleSet) -> bool {
    let Some((Model::ActsAs { fields, value, .. }, Model::ActsAs { value: Some(other), acts_as, .. })) =
        a.model().zip(b.model())
    else {
        return false;
    };
    value == Some(other) && covers(Model::acts_as(fields, Some(other.0), acts_as.0), a, rules)
}

/// Whether two bugs have the same symptom. Unlike [`group`], this never joins different effects, so it may
/// be asked of bugs on different devices.
pub fn has_same_symptom(a: &Bug, b: &Bug) -> bool {
    if matches!(a.effect, Effect::Creation(_) | Effect::Departure(_)) {
        return a.effect == b.effect;
    }
    // A report names the code at fault, whatever led there.
    if a.effect.is_sanitizer_report() && a.effect == b.effect {
        return true;
    }
    let is_never = |bug: &Bug| bug.recurs == Recurrence::Never;
    let says_enough = a.note().is_some() || is_never(a) || a.model().is_some_and(|model| !model.is_bare());
    (a.effect.covers(&b.effect) || b.effect.covers(&a.effect))
        && is_never(a) == is_never(b)
        && (says_enough || (have_related_needs(a, b) && share_a_format(a, b)))
}

/// Whether some format failed for both, as far as each recorded its formats.
fn share_a_format(a: &Bug, b: &Bug) -> bool {
    let [own, other] = [a, b].map(|bug| bug.condition(Subject::Failing, Field::Format));
    !(own.is_needed() && other.is_needed() && (own.fails & other.fails).is_empty())
}

/// Whether one bug's model predicts another's witnesses, and is likely to be at work in them.
pub fn accounts_for(a: &Bug, b: &Bug, rules: RuleSet) -> bool {
    let is_predicted = |model| b.witnesses.iter().all(|witness| predicts(model, b, witness, rules));
    let is_reached = |witness: &Witness| {
        witness.case.as_ref().is_some_and(|case| Expectation::of(a).reaches(case, witness.site))
    };
    let are_as_flaky = matches!(a.recurs, Recurrence::Sometimes(_)) && a.recurs.is_like(b.recurs);
    let is_near = |model: Model| {
        have_related_needs(a, b) || are_as_flaky || (!model.is_bare() && b.witnesses.iter().any(is_reached))
    };
    a.model().is_some_and(|model| is_near(model) && is_predicted(model))
}

/// Whether a fault's faces have so many unlike effects that their models must fit by chance.
pub fn defies_models(faces: &[&Bug]) -> bool {
    let is_like = |a: &Bug, b: &Bug| match (a.model(), b.model()) {
        (Some(a), Some(b)) => {
            are_alike(a, b) || matches!((a, b), (Model::ActsAs { .. }, Model::ActsAs { .. }))
        }
        (a, b) => a == b,
    };
    let unlike = faces
        .iter()
        .enumerate()
        .filter(|&(index, face)| !faces[..index].iter().any(|earlier| is_like(earlier, face)));
    unlike.count() >= UNLIKE_EFFECTS
}

pub(super) fn are_one_fault(a: &Bug, b: &Bug, rules: RuleSet) -> bool {
    if let Some((a, b)) = a.effect.disagreement().zip(b.effect.disagreement()) {
        return a.has_same_cause(b);
    }
    if a.effect.departure().or(b.effect.departure()).is_some() {
        let difference = |bug: &Bug| bug.effect.departure().map(|note| note.difference);
        return difference(a) == difference(b);
    }
    if a.effect.is_sanitizer_report() && a.effect == b.effect {
        return true;
    }
    let is_explored_mismatch = |bug: &Bug| bug.kind() == Kind::Mismatch && bug.recurs != Recurrence::Never;
    let is_flaky = |bug: &Bug| matches!(bug.recurs, Recurrence::Sometimes(_));
    let are_alike = a
        .model()
        .zip(b.model())
        .is_some_and(|(own, other)| are_alike(own, other) && (!own.is_bare() || have_related_needs(a, b)));
    let are_vague = [a, b].iter().all(|bug| matches!(bug.effect, Effect::Error { .. }));
    has_same_symptom(a, b) && (is_flaky(a) == is_flaky(b) || a.model().is_some_and(|model| !model.is_bare()))
        || (is_explored_mismatch(a) && is_explored_mismatch(b) && is_flaky(a) == is_flaky(b))
            && (are_alike
                || (a.strikes_by_chance() && b.strikes_by_chance())
                || (are_vague && have_related_needs(a, b))
                || have_one_fix(a, b)
                || [(a, b), (b, a)].into_iter().any(|(a, b)| {
                    accounts_for(a, b, rules) || strikes_within(a, b, rules) || misread_alike(a, b, rules)
                }))
}

/// Where a bug stands among a finding's faces: the one that says most comes first.
pub fn rank(bug: &Bug) -> impl Ord + use<> {
    let needs = bug.witnesses.first().map(|witness| (witness.case.is_none(), witness.needs().count()));
    let breadth = bug.model().map(|model| std::cmp::Reverse(model.fields().iter().count()));
    (bug.model().is_none(), bug.model().is_some_and(Model::is_bare), breadth, needs, bug.signature())
}

/// Sorts sets of one device's bugs into findings. Returns, for each finding, the sets that it joins.
pub fn group(sets: &[&[Bug]], rules: RuleSet) -> Vec<Vec<usize>> {
    let misread =
        |bug: &Bug| bug.model().filter(|model| matches!(model, Model::ActsAs { .. })).map(Model::fields);
    let is_of_one_table = |a: &Bug, b: &Bug| {
        let Some(fields) = misread(a).filter(|fields| misread(b).is_some_and(|other| fields.meets(other)))
        else {
            return false;
        };
        let others = sets.iter().copied().flatten().filter_map(misread);
        others.filter(|other| fields.meets(*other)).count() >= MISREADINGS_OF_A_TABLE
    };
    let are_joined = |a: usize, b: usize| {
        sets[a].iter().any(|a| sets[b].iter().any(|b| is_of_one_table(a, b) || are_one_fault(a, b, rules)))
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in 0..sets.len() {
        let joined = groups.extract_if(.., |group| group.iter().any(|&other| are_joined(index, other)));
        let mut group: Vec<_> = joined.flatten().chain([index]).collect();
        group.sort_unstable();
        groups.push(group);
    }
    groups.sort();
    groups
}
