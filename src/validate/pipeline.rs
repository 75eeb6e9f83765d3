//! The rules that need the formats and the shader.

use super::{Checker, Rule, TargetState, Verdict};
use crate::{
    case::{Api, Case, Draw, RuleSet},
    format::{Format, Scalar},
};
use rustc_hash::FxHashSet;

const D3D11_STATE_LIMIT: usize = 4096;

fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Float => "a float output",
        Scalar::Uint => "a uint output",
        Scalar::Sint => "an int output",
    }
}

impl Checker {
    pub(super) fn case(&mut self, case: &Case) {
        self.api_at_level();
        self.targets_at_level(case);
        if let Some(count) = case.num_render_targets {
            for (slot, target) in case.bound_targets().filter(|&(slot, _)| slot >= count as usize) {
                let expected = format_args!("no format past NumRenderTargets {count}");
                self.invalid(
                    Rule::FormatPastTargetCount,
                    format_args!("targets[{slot}].format"),
                    expected,
                    target.format,
                );
            }
        }
        if self.checks_late() && case.draws.len() > D3D11_STATE_LIMIT {
            let distinct =
                case.draws.iter().map(|draw| draw.blend.normalized()).collect::<FxHashSet<_>>().len();
            if distinct > D3D11_STATE_LIMIT {
                self.invalid(Rule::TooManyStates, "draws", "at most 4096 distinct blend states", distinct);
            }
        }
        for (index, draw) in case.draws.iter().enumerate() {
            self.draw = Some(index);
            self.descriptor(&draw.blend);
            for (slot, target) in case.bound_targets() {
                self.target(draw, slot, target.format);
            }
            self.outputs(draw);
            self.state_of_vulkan(draw);
            self.draw_at_level(draw);
        }
        self.draw = None;
    }

    fn target(&mut self, draw: &Draw, slot: usize, format: Format) {
        let (index, entry) = (draw.blend.entry_index(slot), draw.blend.entry(slot));
        let output = draw.output(slot);
        // Direct3D 12 overlooks a target that the shader does not write.
        let checked = output.is_some() || self.checks_late();
        let found = format_args!("{format} at slot {slot}");
        if checked && entry.BlendEnable.get() && !self.blends_to(format) {
            self.at_draw(
                Rule::FormatNotBlendable,
                self.entry_field(index, "BlendEnable"),
                "a blendable format",
                found,
            );
        }
        if checked && entry.LogicOpEnable.get() && format.scalar() != Scalar::Uint {
            self.at_draw(
                Rule::LogicOpOnNonUint,
                self.entry_field(index, "LogicOpEnable"),
                "a UINT format",
                found,
            );
        }
        let dual_source = draw.blend.RenderTarget[0].is_dual_source();
        if checked && slot > 0 && (dual_source || self.api != Api::D3d12 && entry.is_dual_source()) {
            let expected = "only target 0 under dual-source blending";
            self.at_draw(Rule::DualSourceBeyondTargetZero, self.desc_field("RenderTarget"), expected, found);
        }
        if let Some(output) = output.filter(|output| output.scalar != format.scalar()) {
            let expected = format_args!("{} for {format}", type_name(format.scalar()));
            self.undefined(
                Rule::OutputTypeMismatch,
                format_args!("outputs[{slot}]"),
                expected,
                type_name(output.scalar),
            );
        }
        if slot == 0 || !dual_source {
            self.components(draw, slot, format);
        }
        if format == Format::R9G9B9E5Sharedexp && !matches!(entry.RenderTargetWriteMask & 7, 0 | 7) {
            let field = self.entry_field(index, "RenderTargetWriteMask");
            self.at_draw(
                Rule::SharedExponentMask,
                field,
                "red, green and blue together or not at all",
                entry.RenderTargetWriteMask,
            );
        }
    }

    fn components(&mut self, draw: &Draw, slot: usize, format: Format) {
        let Some(output) = draw.output(slot) else { return };
        let second = draw.output(1).filter(|_| slot == 0).map_or(4, |second| second.components);
        if (output.components, second) == (4, 4) {
            return;
        }
        let mut state = TargetState::of(draw.blend.entry(slot));
        state.blend_enable &= !draw.blend.RenderTarget[0].LogicOpEnable.get();
        for (index, components, found) in
            [(slot, [output.components, 4], output.components), (1, [4, second], second)]
        {
            if state.lacks_any_input(format, components) {
                let expected = format_args!("each component that is read in writing to {format}");
                self.gap(Rule::OutputComponentMissing, format_args!("outputs[{index}]"), expected, found);
            }
        }
    }

    fn state_of_vulkan(&mut self, draw: &Draw) {
        let rule = if self.rules == RuleSet::WebGpu { Rule::NotInWebGpu } else { Rule::NotInDirect3d };
        let api = self.rules.table().api;
        if draw.alpha_to_one {
            self.invalid(rule, "alpha_to_one", format_args!("false, since {api} has no alpha-to-one"), true);
        }
        if draw.write_enables != u8::MAX {
            let expected = format_args!("true, since {api} has no colour write enables");
            self.invalid(rule, "color_write_enable", expected, false);
        }
    }

    fn outputs(&mut self, draw: &Draw) {
        if draw.blend.RenderTarget[0].is_dual_source() {
            for index in 0..2 {
                let (field, both) =
                    (format_args!("outputs[{index}]"), "both sources for dual-source blending");
                match draw.output(index).map(|output| output.scalar) {
                    Some(Scalar::Float) => {}
                    Some(scalar) => self.undefined(
                        Rule::OutputTypeMismatch,
                        field,
                        "a float output for dual-source blending",
                        type_name(scalar),
                    ),
                    None if index == 1 => self.gap(Rule::DualSourceOutputMissing, field, both, "no output"),
                    None => self.undefined(Rule::DualSourceOutputMissing, field, both, "no output"),
                }
            }
        }
        if draw.blend.AlphaToCoverageEnable.get() {
            let expected = "a float output for alpha-to-coverage";
            let verdict = if self.is_direct3d() { Verdict::Undefined } else { Verdict::Invalid };
            let mut without_alpha = |found: &str| {
                self.report(verdict, Rule::AlphaToCoverageWithoutOutput, &"outputs[0]", &expected, &found)
            };
            match draw.output(0) {
                None => without_alpha("no output"),
                Some(output) if output.components < 4 => without_alpha("one without alpha"),
                Some(output) if output.scalar == Scalar::Float => {}
                Some(output) => self.undefined(
                    Rule::AlphaToCoverageFromInteger,
                    "outputs[0]",
                    expected,
                    type_name(output.scalar),
                ),
            }
        }
    }
}
