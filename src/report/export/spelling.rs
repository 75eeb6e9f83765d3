//! A descriptor's fields as Direct3D's headers spell them.

use super::text;
use crate::{
    case::{Api, Colour, DepthState, DepthTest},
    desc::{Bool, Enumeration, Factor, LogicOp, Raw, RenderTargetBlendDesc, WRITE_ALL},
};

/// The names of one version of Direct3D, in C or in C++.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    pub api: Api,
    pub is_cpp: bool,
}

impl Spelling {
    /// What the API's names start with.
    pub fn prefix(self) -> &'static str {
        if self.api == Api::D3d12 { "D3D12" } else { "D3D11" }
    }

    /// What ends the names that Direct3D 11.1 revised.
    pub fn revision(self) -> &'static str {
        if self.api == Api::D3d11_1 { "1" } else { "" }
    }

    /// A member's name, or its number where the headers have none.
    fn member<E: Enumeration>(self, kind: &str, value: Raw<E>, exists: impl Fn(&E) -> bool) -> String {
        match (value.member().filter(exists), self.prefix()) {
            (Some(member), prefix) => format!("{prefix}_{kind}_{}", member.name()),
            (None, prefix) if self.is_cpp => format!("static_cast<{prefix}_{kind}>({})", value.number()),
            (None, prefix) => {
                let name =
                    value.member().map(|member| format!(" /* {} */", member.name())).unwrap_or_default();
                format!("({prefix}_{kind}){}{name}", value.number())
            }
        }
    }

    fn write_mask(self, mask: u8) -> String {
        let names = ["RED", "GREEN", "BLUE", "ALPHA"].into_iter().enumerate();
        let names: Vec<_> = match mask {
            WRITE_ALL => vec!["ALL"],
            1..WRITE_ALL => names.filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, name)| name).collect(),
            _ => return mask.to_string(),
        };
        Vec::from_iter(names.iter().map(|name| format!("{}_COLOR_WRITE_ENABLE_{name}", self.prefix())))
            .join(" | ")
    }

    /// An entry's fields and their values, in the order of the struct.
    pub fn fields(self, entry: &RenderTargetBlendDesc) -> Vec<(&'static str, String)> {
        // The C programs must build with mingw's and vkd3d's headers, which may predate ALPHA_FACTOR.
        let exists = |factor: &Factor| (self.api == Api::D3d12 && self.is_cpp) || !factor.is_d3d12_only();
        let factor = |value| self.member("BLEND", value, exists);
        let op = |value| self.member("BLEND_OP", value, |_| true);
        // Nor do they name Direct3D 12's later logic ops.
        let is_named = |op: &LogicOp| self.api != Api::D3d12 || self.is_cpp || *op == LogicOp::Noop;
        let mut fields = vec![
            ("BlendEnable", flag(&entry.BlendEnable)),
            ("LogicOpEnable", flag(&entry.LogicOpEnable)),
            ("SrcBlend", factor(entry.SrcBlend)),
            ("DestBlend", factor(entry.DestBlend)),
            ("BlendOp", op(entry.BlendOp)),
            ("SrcBlendAlpha", factor(entry.SrcBlendAlpha)),
            ("DestBlendAlpha", factor(entry.DestBlendAlpha)),
            ("BlendOpAlpha", op(entry.BlendOpAlpha)),
            ("LogicOp", self.member("LOGIC_OP", entry.LogicOp, is_named)),
            ("RenderTargetWriteMask", self.write_mask(entry.RenderTargetWriteMask)),
        ];
        fields.retain(|(name, _)| self.api != Api::D3d11_0 || !name.starts_with("LogicOp"));
        fields
    }

    /// The fields of a depth-stencil descriptor that a draw sets, and their values.
    pub fn depth_fields(self, state: DepthState) -> [(&'static str, String); 3] {
        let (prefix, func) = (self.prefix(), if self.api == Api::D3d12 { "FUNC_" } else { "" });
        let test = if state.test == DepthTest::Off { DepthTest::Less } else { state.test };
        [
            ("DepthEnable", flag(&(state.test != DepthTest::Off).into())),
            (
                "DepthWriteMask",
                format!("{prefix}_DEPTH_WRITE_MASK_{}", if state.write { "ALL" } else { "ZERO" }),
            ),
            ("DepthFunc", format!("{prefix}_COMPARISON_{func}{}", test.name().to_uppercase())),
        ]
    }

    pub fn default_fields(self) -> Vec<(&'static str, String)> {
        self.fields(&RenderTargetBlendDesc::default())
    }
}

pub(super) fn flag(value: &Bool) -> String {
    match *value {
        Bool::FALSE => "FALSE".into(),
        Bool::TRUE => "TRUE".into(),
        Bool(other) => other.to_string(),
    }
}

/// A colour as four float expressions.
pub(super) fn floats(colour: &Colour) -> String {
    text::list(colour.floats().map(|value| match value {
        _ if value.is_nan() => "NAN".into(),
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ => format!("{value:?}f"),
    }))
}
