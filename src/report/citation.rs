//! The rule that a wrong channel breaks, and where a specification states it.

use crate::{
    case::{RuleSet, Spot, Start},
    oracle::{Covered, Layers, Oracle},
    rules::Section,
    validate::ValidCase,
};

/// The rule of `rules` that settles a spot, as a Markdown sentence with links. `None` if the case has no such spot.
pub(super) fn rule_at(case: &ValidCase, rules: RuleSet, spot: Spot) -> Option<String> {
    let target = case.target(spot.slot).filter(|_| spot.is_in(case))?;
    let layers = Layers::of(case);
    let last =
        layers.at(spot.pixel).last().map(|&draw| Oracle::new(case, &layers).fragment(draw as usize, spot));
    let cited = &rules.table().citations;
    let (rule, sections) = match last {
        None if !case.draws.is_empty() => {
            ("A draw changes no pixel outside its viewport and scissor", cited.bounds)
        }
        None if target.start == Start::Clear => ("A clear sets every pixel of its target", cited.clear),
        None => ("A copy keeps the value of each texel", cited.copy),
        Some(fragment) if fragment.source.is_none() => {
            ("A target that the shader has no output for does not change", cited.unwritten)
        }
        Some(fragment) if fragment.covers(spot.sample, rules) != Covered::Yes => (
            "A sample is written only if it is covered, and then in every channel and target alike",
            cited.coverage,
        ),
        Some(fragment) if !fragment.state.writes(spot.channel) => {
            ("A channel that the write mask leaves out does not change", cited.write_mask)
        }
        // A minimized case has alpha-to-coverage only if its bug needs it.
        Some(fragment) if fragment.alpha_to_coverage => match (fragment.first_output, fragment.coverage) {
            (None, _) => ("Alpha-to-coverage is skipped when output 0 is an integer", cited.coverage),
            (_, Some(_)) if rules.table().coverage_export_overrides_alpha => {
                ("A shader that writes a sample mask turns alpha-to-coverage off", cited.coverage)
            }
            _ => ("Under alpha-to-coverage, an alpha of 1 or more covers every sample", cited.coverage),
        },
        Some(fragment) if fragment.logic_op.is_some() => {
            ("A logic op combines the bits of source and destination as its table says", cited.logic_op)
        }
        Some(fragment) if fragment.state.blend_enable => (
            "The result is that of the blend equation, at no less than the target's precision, \
             and factors of 1 and 0 are exact",
            cited.blending,
        ),
        Some(_) if case.draws.last().is_some_and(|draw| draw.per_sample) => {
            ("A shader that runs for each sample gives each sample its own colour", cited.sample_shading)
        }
        Some(_) => {
            ("Without blending, the output is converted to the target's format and stored", cited.conversion)
        }
    };
    let links = sections.iter().map(|Section(title, place)| format!("[{title}]({}{place})", cited.address));
    Some(format!("{rule} ({}: {}).", cited.specification, Vec::from_iter(links).join(", ")))
}
