//! The rules that a descriptor can break by itself.

use super::{Checker, Rule};
use crate::{
    case::Api,
    desc::{BlendDesc, RenderTargetBlendDesc, WRITE_ALL},
};
use std::fmt::{self, Display};

impl Checker {
    /// The path of a descriptor's field.
    pub(super) fn desc_field(&self, name: &'static str) -> impl Display + use<> {
        let prefix = if self.draw.is_some() { "blend." } else { "" };
        fmt::from_fn(move |f| write!(f, "{prefix}{name}"))
    }

    /// The path of an entry's field.
    pub(super) fn entry_field(&self, index: usize, name: &'static str) -> impl Display + use<> {
        let entries = self.desc_field("RenderTarget");
        fmt::from_fn(move |f| write!(f, "{entries}[{index}].{name}"))
    }

    pub(super) fn descriptor(&mut self, desc: &BlendDesc) {
        self.descriptor_at_level(desc);
        let dual_source = desc.RenderTarget[0].is_dual_source();
        for (index, entry) in desc.entries_in_use().iter().enumerate() {
            if entry.BlendEnable.get() {
                self.equations(index, entry);
            }
            if entry.LogicOpEnable.get() {
                self.logic_op(index, desc);
            }
            if entry.RenderTargetWriteMask > WRITE_ALL {
                let field = self.entry_field(index, "RenderTargetWriteMask");
                self.invalid(
                    Rule::InvalidWriteMask,
                    field,
                    "a mask of at most 15",
                    entry.RenderTargetWriteMask,
                );
            }
            // Direct3D 12 refuses these whatever is bound. In Direct3D 11 it depends on the targets.
            if self.api == Api::D3d12
                && index > 0
                && entry.BlendEnable.get()
                && (dual_source || entry.is_dual_source())
            {
                let field = self.entry_field(index, "BlendEnable");
                self.invalid(
                    Rule::DualSourceBeyondTargetZero,
                    field,
                    "dual-source blending in entry 0 alone",
                    "blending here too",
                );
            }
        }
        if dual_source {
            let entry = &desc.RenderTarget[0];
            for (name, op) in [("BlendOp", entry.colour().op), ("BlendOpAlpha", entry.alpha().op)] {
                if !op.uses_factors() {
                    let expected = "ADD, SUBTRACT or REV_SUBTRACT with dual-source factors";
                    self.undefined(Rule::DualSourceWithMinMax, self.entry_field(0, name), expected, op);
                }
            }
        }
    }

    fn equations(&mut self, index: usize, entry: &RenderTargetBlendDesc) {
        for (rule, name, raw, is_alpha) in [
            (Rule::InvalidSrcBlend, "SrcBlend", entry.SrcBlend, false),
            (Rule::InvalidDestBlend, "DestBlend", entry.DestBlend, false),
            (Rule::InvalidSrcBlendAlpha, "SrcBlendAlpha", entry.SrcBlendAlpha, true),
            (Rule::InvalidDestBlendAlpha, "DestBlendAlpha", entry.DestBlendAlpha, true),
        ] {
            let expected = match raw.member() {
                None => "a blend factor",
                Some(factor) if !self.is_direct3d() => {
                    self.beyond_direct3d |= is_alpha && !factor.is_legal_for_alpha();
                    continue;
                }
                Some(factor) if factor.is_d3d12_only() && self.api != Api::D3d12 => {
                    "a factor that Direct3D 11 has"
                }
                Some(factor) if is_alpha && !factor.is_legal_for_alpha() => "a factor that reads no colour",
                Some(_) => continue,
            };
            self.invalid(rule, self.entry_field(index, name), expected, raw);
        }
        for (rule, name, raw) in [
            (Rule::InvalidBlendOp, "BlendOp", entry.BlendOp),
            (Rule::InvalidBlendOpAlpha, "BlendOpAlpha", entry.BlendOpAlpha),
        ] {
            if raw.member().is_none() {
                self.invalid(rule, self.entry_field(index, name), "a blend op, 1 to 5", raw);
            }
        }
    }

    fn logic_op(&mut self, index: usize, desc: &BlendDesc) {
        let (entry, first) = (&desc.RenderTarget[index], &desc.RenderTarget[0]);
        let enable = self.entry_field(index, "LogicOpEnable");
        if !self.is_direct3d() && (!first.LogicOpEnable.get() || first.LogicOp != entry.LogicOp) {
            let expected = "the logic op of entry 0, which governs every target";
            self.invalid(Rule::LogicOpsDiffer, &enable, expected, entry.LogicOp);
        }
        if self.api == Api::D3d11_0 {
            self.invalid(
                Rule::LogicOpNotInApi,
                &enable,
                "FALSE, since Direct3D 11.0 has no logic ops",
                "TRUE",
            );
        }
        if entry.BlendEnable.get() {
            self.invalid(Rule::BlendWithLogicOp, &enable, "FALSE while BlendEnable is TRUE", "TRUE");
        }
        if desc.IndependentBlendEnable.get() {
            self.invalid(
                Rule::LogicOpWithIndependentBlend,
                &enable,
                "FALSE while IndependentBlendEnable is TRUE",
                "TRUE",
            );
        }
        if entry.LogicOp.member().is_none() {
            self.invalid(
                Rule::InvalidLogicOp,
                self.entry_field(index, "LogicOp"),
                "a logic op, 0 to 15",
                entry.LogicOp,
            );
        }
    }
}
