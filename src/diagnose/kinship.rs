//! Tells a new bug from another face of a known one.

use crate::{
    case::Case,
    cause::{Cause, Condition, Explanation, Field, Kind, sites_of},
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
                || (adds_nothing(cause, other)
                    && (needs_all_of(case, spot, other) || reaches_further_back(case, other))))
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

/// Whether state that is known to outlive its draw may, in this case, have outlived another too.
fn reaches_further_back(case: &Case, known: &Cause) -> bool {
    case.draws.len() > 2 && known.explanation.is_some_and(Explanation::is_between_draws)
}

/// Whether two unexplained bugs keep to the same few formats, and are alike in what else they need.
/// This is weaker evidence than [`parent`]'s, so it must never make a failure count as accepted.
pub fn is_sibling(cause: &Cause, known: &Cause) -> bool {
    let shared = || cause.essentials().filter(|own| known.essentials().any(|other| agree(own, other)));
    let shares_few_formats =
        shared().any(|own| own.field == Field::Format && own.fails.count() <= FEW_FORMATS);
    let is_alike = match cause.kind {
        // Each mix of source and destination is likely one more way to see the same wrong value.
        Kind::Mismatch => {
            let (own, other) = (setting(cause), setting(known));
            own.len() == other.len() && own.iter().zip(other).all(|(own, other)| agree(own, other))
        }
        // A death looks the same whatever its cause, so one more need in common must do.
        _ => shared().any(|own| own.field != Field::Format && own.field != Field::BlendEnable),
    };
    cause.kind == known.kind
        && known.explanation.is_none()
        && adds_nothing(cause, known)
        && shares_few_formats
        && is_alike
}

fn agree(own: &Condition, other: &Condition) -> bool {
    (own.subject, own.field) == (other.subject, other.field)
        && own.fails.iter().any(|value| other.fails.contains(value))
        && !own.fails.iter().any(|value| other.passes.contains(value))
        && !other.fails.iter().any(|value| own.passes.contains(value))
}

/// What a bug needs besides a way of mixing source and destination.
fn setting(cause: &Cause) -> Vec<&Condition> {
    // A mask that covers part of a pixel needs several samples for its own sake.
    let has_mask =
        cause.essentials().any(|condition| matches!(condition.field, Field::SampleMask | Field::Coverage));
    let mixes = |field: Field| field.is_mixing() || (has_mask && field == Field::Samples);
    cause.essentials().filter(|condition| !mixes(condition.field)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn crash(needs: &[(&str, &str)]) -> Cause {
        let condition = |(field, value): &(&str, &str)| json!({ "of": "failing", "field": field, "fails": [value], "passes": [] });
        let conditions: Vec<_> = needs.iter().map(condition).collect();
        serde_json::from_value(
            json!({ "kind": "crash", "explanation": null, "trigger": { "conditions": conditions } }),
        )
        .unwrap()
    }

    #[test]
    fn crashes_are_siblings_only_with_a_format_and_another_need_in_common() {
        let (bgra, undeclared) = (("format", "B8G8R8A8_UNORM"), ("output", "undeclared"));
        let known = crash(&[bgra, ("coverage", "none"), undeclared]);
        assert!(is_sibling(&crash(&[bgra, ("targets", "several"), undeclared]), &known));
        assert!(!is_sibling(&crash(&[bgra, ("scissor", "true")]), &known));
        assert!(!is_sibling(&crash(&[("format", "A8_UNORM"), undeclared]), &known));
    }
}
