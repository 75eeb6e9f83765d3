//! An attachment as an exported program describes it.

use crate::{
    case::Colour,
    format::{Format, FormatClass},
    lower::{Load, Program},
    oracle::show_number,
};

/// An attachment's format, layout in memory and starting contents.
pub(super) struct TargetView {
    pub slot: usize,
    pub format: Format,
    /// The format without its sRGB curve.
    pub linear_format: Format,
    /// Whether any draw blends to it.
    pub is_blended: bool,
    pub clear: Option<Colour>,
    /// A line of bytes for each texel that is copied in. One texel alone fills the attachment.
    pub texels: Vec<String>,
}

impl TargetView {
    pub fn all(program: &Program) -> Vec<Self> {
        let views = program.bound_attachments().map(|(slot, attachment)| Self {
            slot,
            format: attachment.format,
            linear_format: attachment.format.without_curve(),
            is_blended: program.calls.iter().any(|call| call.state.target(slot).blend_enable),
            clear: if let Load::Clear(colour) = attachment.load { Some(colour) } else { None },
            texels: match &attachment.load {
                Load::Upload(memory) => texel_lines(attachment.format, memory),
                Load::Clear(_) | Load::Undefined => Vec::new(),
            },
        });
        views.collect()
    }

    /// How the channels store numbers, by the name that the programs give it.
    pub fn encoding(&self) -> &'static str {
        match self.format.class() {
            FormatClass::Unorm | FormatClass::Srgb => "Unorm",
            FormatClass::Snorm => "Snorm",
            FormatClass::Uint => "Uint",
            FormatClass::Sint => "Sint",
            FormatClass::SmallFloat | FormatClass::Float32 => "Float",
        }
    }

    /// The widths of R, G, B and A.
    pub fn bits(&self) -> [u32; 4] {
        self.format.encodings().map(|encoding| encoding.map_or(0, |encoding| encoding.bits()))
    }
}

fn texel_lines(format: Format, memory: &[u8]) -> Vec<String> {
    let first = &memory[..format.bytes()];
    let memory = if memory.chunks(first.len()).all(|texel| texel == first) { first } else { memory };
    let lines = memory.chunks(first.len()).zip(format.unpack(memory)).map(|(bytes, texel)| {
        let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x},")).collect();
        let numbers = format.channels().map(|(channel, encoding)| encoding.number(texel.0[channel]));
        let numbers: Vec<_> = numbers.map(|number| show_number(number).to_string()).collect();
        format!("{} // {}", bytes.join(" "), numbers.join(", "))
    });
    lines.collect()
}
