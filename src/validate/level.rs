//! What the feature levels below 10_1 lack. From there up, only optional capabilities differ.

use super::{Checker, Rule};
use crate::{
    case::{
        Api, Case, Draw,
        FeatureLevel::{self, *},
    },
    desc::{ALPHA, BlendDesc, Equation, Factor, RenderTargetBlendDesc},
    format::{Format, FormatClass},
};

/// The most targets that any 9_x level has, and so the entries that they compare.
const LEVEL_9_TARGETS: usize = 4;

/// The lowest levels that render to a format and that blend to it, by the functional specification's
/// format lists. Optional support counts.
fn lowest_levels(format: Format) -> (FeatureLevel, FeatureLevel) {
    use Format::*;
    match format {
        R8G8B8A8Unorm | R8G8B8A8UnormSrgb | B8G8R8A8Unorm | B8G8R8A8UnormSrgb | B8G8R8X8Unorm
        | B8G8R8X8UnormSrgb | R8G8Unorm | R8Unorm | A8Unorm | B5G6R5Unorm => (Level9_1, Level9_1),
        R16G16B16A16Float => (Level9_2, Level9_3),
        R32G32B32A32Float | R32Float | R16G16Float | R16G16B16A16Unorm | R16G16Unorm => (Level9_2, Level10_0),
        R32G32Float => (Level9_3, Level10_0),
        _ if format.class() == FormatClass::Snorm => (Level10_0, Level10_1),
        R9G9B9E5Sharedexp => (Level11_0, Level11_0),
        _ => (Level10_0, Level10_0),
    }
}

impl Checker {
    /// The device's level, if it is below `needed`.
    fn below(&self, needed: FeatureLevel) -> Option<FeatureLevel> {
        self.level.filter(|&level| level < needed)
    }

    pub(super) fn api_at_level(&mut self) {
        let api = self.api;
        let lowest = match api {
            Api::D3d11_0 => Level9_1,
            Api::D3d11_1 => Level10_0,
            Api::D3d12 => Level11_0,
        };
        if let Some(level) = self.below(lowest) {
            self.invalid(
                Rule::ApiNotAtLevel,
                "feature_level",
                format_args!("{lowest} or above for {api}"),
                level,
            );
        }
    }

    pub(super) fn descriptor_at_level(&mut self, desc: &BlendDesc) {
        let Some(level) = self.below(Level10_1) else { return };
        if level < Level10_0 && desc.AlphaToCoverageEnable.get() {
            let (field, expected) =
                (self.desc_field("AlphaToCoverageEnable"), format_args!("FALSE at level {level}"));
            self.invalid(Rule::AlphaToCoverageAtLevel, field, expected, "TRUE");
        }
        let entries = desc.entries_in_use();
        let first_blending = entries.iter().find(|entry| entry.BlendEnable.get());
        for (index, entry) in entries.iter().enumerate() {
            if level < Level10_0 && index < LEVEL_9_TARGETS {
                self.agrees_with_entry_zero(level, index, entry, &entries[0]);
            }
            let Some(first) = first_blending.filter(|_| entry.BlendEnable.get()) else { continue };
            if level < Level10_0 {
                self.equations_at_level_9(level, index, entry);
            }
            if (entry.colour(), entry.alpha()) != (first.colour(), first.alpha()) {
                let field = self.entry_field(index, "BlendEnable");
                let expected = format_args!("the same equations in every entry that blends at level {level}");
                self.invalid(Rule::IndependentEquationsAtLevel, field, expected, "others here");
            }
        }
    }

    fn agrees_with_entry_zero(
        &mut self,
        level: FeatureLevel,
        index: usize,
        entry: &RenderTargetBlendDesc,
        zero: &RenderTargetBlendDesc,
    ) {
        let expected = format_args!("the same as in entry 0 at level {level}");
        if entry.BlendEnable.get() != zero.BlendEnable.get() {
            let found = if entry.BlendEnable.get() { "TRUE" } else { "FALSE" };
            self.invalid(
                Rule::IndependentEnableAtLevel,
                self.entry_field(index, "BlendEnable"),
                expected,
                found,
            );
        }
        if level < Level9_3 && entry.RenderTargetWriteMask != zero.RenderTargetWriteMask {
            let field = self.entry_field(index, "RenderTargetWriteMask");
            self.invalid(Rule::IndependentMaskAtLevel, field, expected, entry.RenderTargetWriteMask);
        }
    }

    fn equations_at_level_9(&mut self, level: FeatureLevel, index: usize, entry: &RenderTargetBlendDesc) {
        let (colour, alpha) = (entry.colour(), entry.alpha());
        let names = ["SrcBlend", "DestBlend", "SrcBlendAlpha", "DestBlendAlpha"];
        for (name, factor) in names.into_iter().zip([colour.src, colour.dest, alpha.src, alpha.dest]) {
            if factor == Factor::SrcAlphaSat || factor.is_dual_source() {
                let expected = format_args!("a factor that level {level} has");
                self.invalid(Rule::FactorAtLevel, self.entry_field(index, name), expected, factor);
            }
        }
        // One equation serves all four channels, so SRC_COLOR pairs with SRC_ALPHA.
        let on_alpha = |e: Equation| (e.src.weight(ALPHA), e.dest.weight(ALPHA), e.op);
        if level == Level9_1 && on_alpha(colour) != on_alpha(alpha) {
            let expected = "an alpha equation that matches the colour equation at level 9_1";
            let found = format_args!("{}, {}, {}", alpha.src, alpha.dest, alpha.op);
            self.invalid(
                Rule::SeparateAlphaAtLevel,
                self.entry_field(index, "SrcBlendAlpha"),
                expected,
                found,
            );
        }
    }

    pub(super) fn targets_at_level(&mut self, case: &Case) {
        let Some(level) = self.level else { return };
        let slots = if level == Level9_3 { LEVEL_9_TARGETS } else { 1 };
        let first_bytes = case.bound_targets().next().map(|(_, target)| target.format.bytes());
        for (slot, target) in case.bound_targets() {
            let (field, format) = (format_args!("targets[{slot}].format"), target.format);
            if level < lowest_levels(format).0 {
                self.invalid(
                    Rule::FormatAtLevel,
                    field,
                    format_args!("a format that level {level} renders to"),
                    format,
                );
            }
            if level < Level10_0 && slot >= slots {
                let expected = format_args!("no target past slot {} at level {level}", slots - 1);
                self.undefined(Rule::TargetsAtLevel, field, expected, format);
            } else if level == Level9_3 && Some(format.bytes()) != first_bytes {
                self.undefined(Rule::TargetsAtLevel, field, "targets of one bit depth at level 9_3", format);
            }
        }
    }

    pub(super) fn draw_at_level(&mut self, draw: &Draw) {
        let Some(level) = self.below(Level10_1) else { return };
        if level < Level10_0 && draw.sample_mask == 0 {
            self.undefined(
                Rule::SampleMaskAtLevel,
                "sample_mask",
                format_args!("a bit set at level {level}"),
                0,
            );
        }
        for (field, used) in [("coverage", draw.coverage.is_some()), ("per_sample", draw.per_sample)] {
            if used {
                self.invalid(
                    Rule::ShaderAtLevel,
                    field,
                    "feature level 10_1 or above for such a shader",
                    level,
                );
            }
        }
    }

    pub(super) fn blends_to(&self, format: Format) -> bool {
        format.is_blendable() && self.level.is_none_or(|level| level >= lowest_levels(format).1)
    }
}
