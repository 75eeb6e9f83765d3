//! Whether Vulkan or WebGPU would create a state as it stands, with no translation layer between.
//!
//! That asks more of WebGPU than [`admit`](super::admit) does, which lets through what lowering can emulate.

use super::{Checker, Rule, Verdict, Violations};
use crate::{
    case::{Api, Case, Draw, Output, RuleSet},
    desc::{ALPHA, BlendDesc, Factor, Operand, RenderTargetBlendDesc, Weight},
    format::Format,
};

/// Whether WebGPU refuses an output of so many components: it must have each of the format's, and an alpha if the
/// colour equation names one.
pub fn is_too_short_for_webgpu(components: u8, format: Format, entry: &RenderTargetBlendDesc) -> bool {
    let reads_alpha = |weight| match weight {
        Weight::Plain(operand, ALPHA) | Weight::Inverse(operand, ALPHA) => {
            matches!(operand, Operand::Source | Operand::SecondSource)
        }
        weight => weight == Weight::Saturate,
    };
    let needs_alpha = entry.BlendEnable.get()
        && [entry.colour().src, entry.colour().dest].iter().any(|factor| reads_alpha(factor.weight(0)));
    format.channels().any(|(channel, _)| channel >= components.into()) || (needs_alpha && components < 4)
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
            if entry.LogicOpEnable.get() && !self.rules.table().has_logic_ops {
                let expected = "FALSE, since WebGPU has no logic ops";
                self.invalid(Rule::NotInWebGpu, self.entry_field(index, "LogicOpEnable"), expected, "TRUE");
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
            self.webgpu_outputs(case, draw);
        }
    }

    fn webgpu_outputs(&mut self, case: &Case, draw: &Draw) {
        for (slot, target) in case.bound_targets() {
            let Some(Output { components, .. }) = draw.output(slot) else { continue };
            if is_too_short_for_webgpu(*components, target.format, draw.blend.entry(slot)) {
                let expected = "each component of the format, and alpha if a colour factor reads it";
                self.invalid(Rule::NotInWebGpu, format_args!("outputs[{slot}]"), expected, components);
            }
        }
        let components = |index| draw.output(index).map(|output| output.components);
        if draw.blend.RenderTarget[0].is_dual_source()
            && (components(0) != components(1) || draw.outputs.iter().flatten().count() != 2)
        {
            let expected = "just two outputs, of one type, for dual-source blending";
            self.invalid(Rule::NotInWebGpu, "outputs", expected, "others");
        }
    }
}

/// Checks a descriptor as Vulkan or WebGPU would. Optional features are assumed present.
pub fn descriptor_in(desc: &BlendDesc, rules: RuleSet) -> Violations {
    let mut checker = Checker::new(Api::D3d12, None, rules);
    checker.descriptor(desc);
    if rules == RuleSet::WebGpu {
        checker.webgpu_descriptor(desc);
    }
    checker.violations
}

/// Checks a case as the API of `rules` would.
pub fn case_in(case: &Case, rules: RuleSet) -> Violations {
    let mut checker = Checker::of_case(case, rules);
    if rules == RuleSet::WebGpu {
        checker.webgpu_case(case);
    }
    checker.all()
}

/// Refuses a case that neither Direct3D nor Vulkan would take. WebGPU takes nothing that Vulkan does not.
pub fn in_any_api(case: &Case) -> Result<(), Violations> {
    let by_direct3d = super::case(case);
    let is_drawn_by_vulkan = || Checker::of_case(case, RuleSet::Vulkan).violations.0.is_empty();
    if by_direct3d.verdict() != Verdict::Invalid || is_drawn_by_vulkan() { Ok(()) } else { Err(by_direct3d) }
}
