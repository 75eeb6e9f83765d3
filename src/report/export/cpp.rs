//! A case's descriptors as C++, with the Direct3D calls that set them.

use super::{ExportError, ExportSubject, text};
use crate::{
    case::{Api, Case, Colour},
    desc::{BlendDesc, Bool, Enumeration, Factor, Raw, RenderTargetBlendDesc, WRITE_ALL},
    validate::{self, Rule},
};
use askama::Template;

#[derive(Template)]
#[template(path = "export/descriptors.cpp", escape = "none")]
struct Source<'a> {
    header: String,
    case: &'a Case,
    /// What the API's names start with.
    prefix: &'static str,
    /// What ends the names that Direct3D 11.1 revised.
    revision: &'static str,
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let case = subject.case;
    let violations = validate::case(case);
    if violations.0.iter().any(|violation| violation.rule == Rule::MalformedCase) {
        return Err(violations.into());
    }
    // State that Direct3D refuses is written too: to see that it does is a reason to export it.
    let mut notes = subject.introduction();
    notes.extend((!violations.0.is_empty()).then(|| format!("In Direct3D the case is {violations}")));
    let prefix = if case.api == Api::D3d12 { "D3D12" } else { "D3D11" };
    let revision = if case.api == Api::D3d11_1 { "1" } else { "" };
    Ok(Source { header: text::comment("//", &notes), case, prefix, revision }.to_string())
}

impl Source<'_> {
    /// A member's name, or a cast where the API has none for the number.
    fn member<E: Enumeration>(&self, kind: &str, value: Raw<E>, exists: impl Fn(&E) -> bool) -> String {
        match value.member().filter(exists) {
            Some(member) => format!("{}_{kind}_{}", self.prefix, member.name()),
            None => format!("static_cast<{}_{kind}>({})", self.prefix, value.number()),
        }
    }

    fn write_mask(&self, mask: u8) -> String {
        let names = ["RED", "GREEN", "BLUE", "ALPHA"].into_iter().enumerate();
        let names: Vec<_> = match mask {
            WRITE_ALL => vec!["ALL"],
            1..WRITE_ALL => names.filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, name)| name).collect(),
            _ => return mask.to_string(),
        };
        names
            .iter()
            .map(|name| format!("{}_COLOR_WRITE_ENABLE_{name}", self.prefix))
            .collect::<Vec<_>>()
            .join(" | ")
    }

    /// An entry's fields and their values, in the order of the struct.
    fn fields(&self, entry: &RenderTargetBlendDesc) -> Vec<(&'static str, String)> {
        let exists = |factor: &Factor| self.case.api == Api::D3d12 || !factor.is_d3d12_only();
        let factor = |value| self.member("BLEND", value, exists);
        let op = |value| self.member("BLEND_OP", value, |_| true);
        let mut fields = vec![
            ("BlendEnable", flag(&entry.BlendEnable)),
            ("LogicOpEnable", flag(&entry.LogicOpEnable)),
            ("SrcBlend", factor(entry.SrcBlend)),
            ("DestBlend", factor(entry.DestBlend)),
            ("BlendOp", op(entry.BlendOp)),
            ("SrcBlendAlpha", factor(entry.SrcBlendAlpha)),
            ("DestBlendAlpha", factor(entry.DestBlendAlpha)),
            ("BlendOpAlpha", op(entry.BlendOpAlpha)),
            ("LogicOp", self.member("LOGIC_OP", entry.LogicOp, |_| true)),
            ("RenderTargetWriteMask", self.write_mask(entry.RenderTargetWriteMask)),
        ];
        fields.retain(|(name, _)| self.case.api != Api::D3d11_0 || !name.starts_with("LogicOp"));
        fields
    }

    fn default_fields(&self) -> Vec<(&'static str, String)> {
        self.fields(&RenderTargetBlendDesc::default())
    }

    fn target_count(&self) -> usize {
        self.case.num_render_targets.map_or(self.case.targets.len(), |count| count as usize)
    }
}

/// Entry 0, and those that differ from Direct3D's default.
fn spelled_entries(desc: &BlendDesc) -> impl Iterator<Item = (usize, &RenderTargetBlendDesc)> {
    let entries = desc.RenderTarget.iter().enumerate();
    entries.filter(|&(index, entry)| index == 0 || *entry != RenderTargetBlendDesc::default())
}

fn flag(value: &Bool) -> String {
    match *value {
        Bool::FALSE => "FALSE".into(),
        Bool::TRUE => "TRUE".into(),
        Bool(other) => other.to_string(),
    }
}

fn floats(colour: &Colour) -> String {
    text::list(colour.floats().map(|value| match value {
        _ if value.is_nan() => "NAN".into(),
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ => format!("{value:?}f"),
    }))
}
