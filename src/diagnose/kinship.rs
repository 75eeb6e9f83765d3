//! Tells a new bug from another face of a known one.

use crate::{
    case::Case,
    cause::{Cause, Condition, Field, Kind, sites_of},
    minimize::folded_draws,
    oracle::Spot,
};

/// As many as there are sRGB or small float formats.
const FEW_FORMATS: usize = 4;

/// The known cause that `cause` is another face of. It was learnt from `case`, which fails at `spot`
/// and which one simplification turns into each of the causes in `slipped`.
pub(super) fn parent(
    cause: &Cause,
    case: &Case,
    spot: Spot,
    known: &[Cause],
    slipped: &[usize],
) -> Option<usize> {
    let is_near = |&index: &usize| {
        let other = &known[index];
        cause.kind == other.kind
            && (is_explained_alike(cause, other)
                || (adds_nothing(cause, other) && needs_all_of(case, spot, other)))
    };
    slipped.iter().copied().find(is_near)
}

fn is_explained_alike(cause: &Cause, known: &Cause) -> bool {
    let both = cause.explanation.zip(known.explanation);
    both.is_some_and(|(own, known)| own.is_like(known) || own.is_like(known.mirrored()))
}

/// Whether a cause has no explanation that sets it apart. Where the known bug's effect is a mystery,
/// it may well write zero, say, in some states.
fn adds_nothing(cause: &Cause, known: &Cause) -> bool {
    cause.explanation.is_none_or(|own| !own.names_its_trigger() && known.explanation.is_none())
}

/// Whether a case has all that a known bug needs, in one draw or spread over two.
fn needs_all_of(case: &Case, spot: Spot, known: &Cause) -> bool {
    let has_all = |case: &Case| {
        sites_of(case).any(|site| known.trigger.matches_in_essence(case, site).next().is_some())
    };
    known.essentials().next().is_some() && (has_all(case) || folded_draws(case, spot).iter().any(has_all))
}

/// Whether two unexplained bugs keep to the same few formats, and differ only in how they mix source
/// and destination. Each mix is then likely one way to see the same wrong value. This is weaker
/// evidence than [`parent`]'s, so it must never make a failure count as accepted.
pub fn is_sibling(cause: &Cause, known: &Cause) -> bool {
    let setting = |cause: &Cause| -> Vec<Condition> {
        // A mask that covers part of a pixel needs several samples for its own sake.
        let has_mask = cause
            .essentials()
            .any(|condition| matches!(condition.field, Field::SampleMask | Field::Coverage));
        let mixes = |field: Field| field.is_mixing() || (has_mask && field == Field::Samples);
        cause.essentials().filter(|condition| !mixes(condition.field)).copied().collect()
    };
    let agree = |(own, other): (&Condition, &Condition)| {
        (own.subject, own.field) == (other.subject, other.field)
            && own.fails.iter().any(|value| other.fails.contains(value))
            && !own.fails.iter().any(|value| other.passes.contains(value))
            && !other.fails.iter().any(|value| own.passes.contains(value))
    };
    let (own, other) = (setting(cause), setting(known));
    (cause.kind, known.kind, known.explanation) == (Kind::Mismatch, Kind::Mismatch, None)
        && adds_nothing(cause, known)
        && own
            .iter()
            .any(|condition| condition.field == Field::Format && condition.fails.count() <= FEW_FORMATS)
        && own.len() == other.len()
        && own.iter().zip(&other).all(agree)
}
