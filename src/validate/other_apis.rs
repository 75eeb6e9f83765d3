//! Whether Vulkan or WebGPU would create a state as it stands, with no translation layer between.
//!
//! Most of Direct3D's rules are theirs too. So those are checked, less the ones that an API lacks, and WebGPU's own
//! are added.

use super::{Checker, Rule, Verdict, Violations};
use crate::{
    case::{Api, Case, RuleSet},
    desc::{ALPHA, BlendDesc, Enumeration, Factor, Raw},
    format::Format,
};

/// Both APIs take a colour factor for alpha, and read its alpha.
fn with_alpha_factors(mut desc: BlendDesc) -> BlendDesc {
    let twin = |factor: Factor| {
        Factor::ALL.iter().find(|it| it.is_legal_for_alpha() && it.weight(ALPHA) == factor.weight(ALPHA))
    };
    for entry in &mut desc.RenderTarget {
        for raw in [&mut entry.SrcBlendAlpha, &mut entry.DestBlendAlpha] {
            let illegal = raw.member().filter(|factor| !factor.is_legal_for_alpha());
            *raw = illegal.and_then(twin).map_or(*raw, |&factor| Raw::from(factor));
        }
    }
    desc
}

fn is_in_webgpu(format: Format) -> bool {
    use Format::*;
    let is_three_words = matches!(format, R32G32B32Float | R32G32B32Uint | R32G32B32Sint);
    let is_packed = matches!(format, B5G6R5Unorm | B5G5R5A1Unorm | B4G4R4A4Unorm | R9G9B9E5Sharedexp);
    !is_three_words && !is_packed && !matches!(format, A8Unorm | B8G8R8X8Unorm | B8G8R8X8UnormSrgb)
}

impl Checker {
    fn webgpu_descriptor(&mut self, desc: &BlendDesc) {
        for (index, entry) in desc.entries_in_use().iter().enumerate() {
            if entry.LogicOpEnable.get() {
                let field = self.entry_field(index, "LogicOpEnable");
                self.invalid(Rule::NotInWebGpu, field, "FALSE, since WebGPU has no logic ops", "TRUE");
            }
            let (colour, alpha) = (entry.colour(), entry.alpha());
            let factors = [
                ("SrcBlend", colour.src, colour.op),
                ("DestBlend", colour.dest, colour.op),
                ("SrcBlendAlpha", alpha.src, alpha.op),
                ("DestBlendAlpha", alpha.dest, alpha.op),
            ];
            for (name, factor, op) in factors.into_iter().filter(|_| entry.BlendEnable.get()) {
                let expected = match factor {
                    Factor::One => continue,
                    _ if !op.uses_factors() => "ONE, which WebGPU demands under MIN and MAX",
                    _ if factor.is_d3d12_only() => "a factor that WebGPU has",
                    _ => continue,
                };
                self.invalid(Rule::NotInWebGpu, self.entry_field(index, name), expected, factor);
            }
        }
    }

    fn webgpu_case(&mut self, case: &Case) {
        if !matches!(case.samples, 1 | 4) {
            self.invalid(Rule::NotInWebGpu, "samples", "1 or 4", case.samples);
        }
        for (slot, target) in case.bound_targets().filter(|(_, target)| !is_in_webgpu(target.format)) {
            let expected = "a format that WebGPU renders to";
            self.invalid(Rule::NotInWebGpu, format_args!("targets[{slot}].format"), expected, target.format);
        }
        let can_cover = case.samples > 1
            && case.target(0).is_some_and(|it| it.format.has_alpha() && it.format.is_blendable());
        for (index, draw) in case.draws.iter().enumerate() {
            self.draw = Some(index);
            self.webgpu_descriptor(&draw.blend);
            if draw.blend.AlphaToCoverageEnable.get() && (!can_cover || draw.coverage.is_some()) {
                let expected = "FALSE, unless target 0 is multisampled, blendable and has alpha, and no coverage is exported";
                self.invalid(Rule::NotInWebGpu, self.desc_field("AlphaToCoverageEnable"), expected, "TRUE");
            }
        }
    }

    /// Drops what only Direct3D demands, and its debug layer's numbers.
    fn keep_shared_rules(&mut self) {
        let is_vulkan = self.rules != RuleSet::WebGpu;
        let dropped = [
            Rule::BlendWithLogicOp,
            Rule::LogicOpWithIndependentBlend,
            Rule::LogicOpOnNonUint,
            Rule::FormatPastTargetCount,
            // It is reported afresh, for every entry.
            Rule::NotInWebGpu,
        ];
        self.violations.0.retain(|violation| !dropped.contains(&violation.rule));
        for violation in &mut self.violations.0 {
            violation.message_id = None;
            // Vulkan creates the pipeline, and limits the draw by `maxFragmentDualSrcAttachments`, which may be 1.
            if is_vulkan && violation.rule == Rule::DualSourceBeyondTargetZero {
                violation.verdict = Verdict::Undefined;
            }
        }
    }
}

/// Checks a descriptor as Vulkan or WebGPU would. Optional features are assumed present.
pub fn descriptor_in(desc: &BlendDesc, rules: RuleSet) -> Violations {
    let mut checker = Checker::new(Api::D3d12, None, rules);
    checker.descriptor(&with_alpha_factors(*desc));
    checker.keep_shared_rules();
    if rules == RuleSet::WebGpu {
        checker.webgpu_descriptor(desc);
    }
    checker.violations
}

/// Checks a case as Vulkan or WebGPU would.
pub fn case_in(case: &Case, rules: RuleSet) -> Violations {
    let mut plain = Case { api: Api::D3d12, feature_level: None, ..case.clone() };
    plain.draws.iter_mut().for_each(|draw| draw.blend = with_alpha_factors(draw.blend));
    let mut checker = Checker::of_case(&plain, rules);
    checker.keep_shared_rules();
    if rules == RuleSet::WebGpu {
        checker.webgpu_case(case);
    }
    checker.violations
}
