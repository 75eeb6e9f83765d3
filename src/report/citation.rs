//! The rule that a finding breaks, and where it is stated.

use super::{Finding, Sighting};
use crate::{
    bug::Kind,
    case::{Api, Case, DEPTH_SLOT, DepthTest, Join, RuleSet, Spot, Start},
    creation::{self, Answer},
    oracle::{Covered, Layers, Oracle},
    rules::Section,
    validate::{self, Rule, ValidCase, Verdict},
};

const REFERENCE: &str = "https://learn.microsoft.com/en-us/windows/win32/api/";

/// A rule, and where to read it.
pub(super) struct Citation {
    /// A sentence, without its full stop.
    pub rule: &'static str,
    /// The document's title.
    pub source: &'static str,
    /// Its sections' titles and addresses.
    pub links: Vec<(&'static str, String)>,
}

impl Citation {
    /// The rule that a sighting's first wrong channel, or its answer to creating a state, breaks.
    pub fn of(finding: &Finding, sighting: &Sighting) -> Option<Self> {
        let case = finding.case_of(sighting);
        if let Some(answer) = &sighting.evidence.answer {
            return Some(of_creation(case, answer));
        }
        let rules = if finding.kind == Kind::Portability { RuleSet::Direct3d } else { sighting.rules };
        let spot = sighting.evidence.wrong.first()?.spot;
        of_spot(&validate::admit(case.clone(), sighting.rules).ok()?, rules, spot)
    }

    fn in_specification(rules: RuleSet, rule: &'static str, sections: &[Section]) -> Self {
        let cited = &rules.table().citations;
        let links =
            sections.iter().map(|Section(title, place)| (*title, format!("{}{place}", cited.address)));
        Self { rule, source: cited.specification, links: links.collect() }
    }

    fn in_reference(rule: &'static str, Section(title, place): Section) -> Self {
        Self { rule, source: "Direct3D API reference", links: vec![(title, format!("{REFERENCE}{place}"))] }
    }
}

/// The rule that settles whether a state is created. `docs/validation.md` has all the rules.
fn of_creation(case: &Case, answer: &Answer) -> Citation {
    let pipeline =
        Section("D3D12_GRAPHICS_PIPELINE_STATE_DESC", "d3d12/ns-d3d12-d3d12_graphics_pipeline_state_desc");
    let entry = if case.api == Api::D3d12 {
        Section("D3D12_RENDER_TARGET_BLEND_DESC", "d3d12/ns-d3d12-d3d12_render_target_blend_desc")
    } else {
        Section("D3D11_RENDER_TARGET_BLEND_DESC1", "d3d11_1/ns-d3d11_1-d3d11_render_target_blend_desc1")
    };
    let cited = &RuleSet::Direct3d.table().citations;
    let specified = |rule, sections| Citation::in_specification(RuleSet::Direct3d, rule, sections);
    let broken = creation::violations(case).0.into_iter().find(|it| it.verdict == Verdict::Invalid);
    match broken.map(|violation| violation.rule) {
        None if matches!(answer, Answer::Created(_)) => Citation::in_reference(
            "GetDesc1 returns the description of the state that was created",
            Section("ID3D11BlendState1::GetDesc1", "d3d11_1/nf-d3d11_1-id3d11blendstate1-getdesc1"),
        ),
        None => Citation::in_reference("A state whose fields all have legal values is created", entry),
        Some(
            Rule::InvalidSrcBlend | Rule::InvalidDestBlend | Rule::InvalidBlendOp | Rule::InvalidBlendOpAlpha,
        ) => specified(
            "A factor or an op must be one of those listed, and no reserved number",
            &cited.blending[..1],
        ),
        Some(Rule::InvalidSrcBlendAlpha | Rule::InvalidDestBlendAlpha) => Citation::in_reference(
            "A factor for alpha must be a listed one that does not end in _COLOR",
            entry,
        ),
        Some(Rule::BlendWithLogicOp | Rule::LogicOpWithIndependentBlend | Rule::LogicOpOnNonUint) => {
            specified(
                "A logic op needs UINT targets, with blending and independent blending off",
                cited.logic_op,
            )
        }
        Some(Rule::DualSourceBeyondTargetZero) => specified(
            "Dual-source blending allows only target 0",
            &[Section("§17.6 Dual Source Color Blending", "#17.6%20Dual%20Source%20Color%20Blending")],
        ),
        Some(Rule::FormatNotBlendable | Rule::SharedExponentMask | Rule::FormatPastTargetCount) => {
            Citation::in_reference(
                "The runtime checks that the blend state suits the targets' formats",
                pipeline,
            )
        }
        Some(_) => Citation::in_reference("Each field must hold a value of its type", entry),
    }
}

/// The rule of `rules` that settles a spot. `None` if the case has no such spot.
fn of_spot(case: &ValidCase, rules: RuleSet, spot: Spot) -> Option<Citation> {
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
        Some(fragment) if fragment.discard && fragment.is_transparent => {
            ("A pixel that the shader discards changes neither colour nor depth", cited.depth)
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
        Some(fragment) if spot.slot == DEPTH_SLOT || fragment.depth.test != DepthTest::Off => (
            "Only a sample that passes the depth test is written, and its depth only if that is enabled",
            cited.depth,
        ),
        Some(_) if case.draws.iter().any(|draw| draw.joins != Join::None) => {
            ("The primitives and instances of a draw are blended in order", cited.order)
        }
        Some(fragment) if fragment.alpha_to_one && !target.format.is_blendable() => {
            ("Alpha-to-one is skipped for an integer output", cited.coverage)
        }
        Some(fragment) if fragment.alpha_to_one => {
            ("Alpha-to-one makes the alpha of output 0 one", cited.coverage)
        }
        Some(fragment) if fragment.logic_op.is_some() && !target.format.takes_logic_ops() => {
            ("Under a logic op, a float or sRGB target takes the output unblended", cited.logic_op)
        }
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
    Some(Citation::in_specification(rules, rule, sections))
}
