//! A case's whole state, defaults included, in the names of the API that it was drawn through.

mod direct3d;
#[cfg(feature = "vulkan")]
mod vulkan;
#[cfg(feature = "wgpu")]
mod wgpu;

use super::{ExportSubject, Language, text};
use crate::{
    case::{Api, Boundary, Case, ColourSource, Draw, Join, Output, Rect, Target},
    format::Format,
    oracle::show_number,
};
use std::fmt::Display;

/// Only a case that has not been minimized has more draws, colours or texels than this.
const MOST_LISTED: usize = 8;

/// State, as lines of names and values under headings.
pub(super) struct StateListing {
    /// Whose names they are.
    pub api: &'static str,
    pub lines: Vec<String>,
}

impl StateListing {
    pub fn of(subject: &ExportSubject) -> Self {
        let backend = subject.sighting().and_then(|sighting| sighting.device.registration());
        let in_own_names = match backend.and_then(|backend| backend.programs.first()) {
            #[cfg(feature = "vulkan")]
            Some(Language::C) => vulkan::listing(subject),
            #[cfg(feature = "wgpu")]
            Some(Language::Wgpu) => wgpu::listing(subject),
            Some(Language::D3d11) => Some(direct3d::listing(subject.case, Api::D3d11_1)),
            Some(Language::D3d12) => Some(direct3d::listing(subject.case, Api::D3d12)),
            _ => None,
        };
        in_own_names.unwrap_or_else(|| direct3d::listing(subject.case, subject.case.api))
    }

    fn new(api: &'static str, case: &Case) -> Self {
        Self { api, lines: vec![format!("Targets of {}×{} pixels", case.width, case.height)] }
    }

    fn field(&mut self, name: impl Display, value: impl Display) {
        self.lines.push(format!("  {name} = {value}"));
    }

    /// Opens a group of fields.
    fn group(&mut self, name: impl Display) {
        self.lines.push(format!("  {name}"));
    }

    fn member(&mut self, name: impl Display, value: impl Display) {
        self.field(format_args!("  {name}"), value);
    }

    /// Lists the depth target, if there is one, under `name`.
    fn depth_target(&mut self, case: &Case, name: &str, format: impl Fn(&Format) -> String) {
        if let Some(target) = &case.depth {
            self.group(name);
            self.member("format", format(&target.format));
            self.member("starting contents", contents(target));
        }
    }

    /// Lists each draw's state, as `list` words it.
    fn draws(&mut self, case: &Case, mut list: impl FnMut(&mut Self, usize, &Draw)) {
        for (index, draw) in case.draws.iter().enumerate().take(MOST_LISTED) {
            let place = match draw.boundary {
                _ if draw.joins == Join::Primitive => ", as the next two triangles of the same call",
                _ if draw.joins == Join::Instance => ", as the next instance of the same call",
                Boundary::None if index > 0 => ", in the same pass",
                Boundary::None => "",
                Boundary::Pass => ", in a new pass",
                Boundary::CommandBuffer => ", in a new command buffer",
            };
            self.lines.extend([String::new(), format!("Draw {index}{place}")]);
            list(self, index, draw);
        }
        match case.draws.len() {
            0 => self.lines.extend([String::new(), "Nothing is drawn.".into()]),
            count if count > MOST_LISTED => {
                self.lines.push(format!("\n{} more draws are in the case below.", count - MOST_LISTED));
            }
            _ => {}
        }
    }

    /// Lists what a draw's shader writes. `output` names an output, and `mask` the sample mask.
    fn shader(&mut self, draw: &Draw, output: impl Fn(usize) -> String, mask: &str) {
        let source = match draw.source {
            ColourSource::Buffer => "reads its colours from a buffer",
            ColourSource::Varying => "gets its colours from the vertex shader",
            ColourSource::Constant => "has its colours hard-coded",
        };
        let has_colours = draw.outputs.iter().any(Option::is_some);
        let rate = if draw.per_sample { " runs for each sample, and" } else { "" };
        self.group(format_args!(
            "The shader{rate} {}",
            if has_colours { source } else { "writes no colour" }
        ));
        for (index, own) in draw.outputs.iter().enumerate() {
            own.iter().for_each(|own| self.member(output(index), colours(own, draw.rect)));
        }
        draw.coverage.iter().for_each(|coverage| self.member(mask, format_args!("{coverage:#x}")));
        if draw.discard {
            self.member("discards", format_args!("where the alpha of {} is 0", output(0)));
        }
        if draw.depth.export {
            self.member("exported depth", draw.depth.value());
        } else if draw.depth.test != crate::case::DepthTest::Off {
            self.field("depth of the quad", draw.depth.value());
        }
    }
}

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = if items.len() > MOST_LISTED { ", …" } else { "" };
    Vec::from_iter(items.take(MOST_LISTED)).join(", ") + more
}

fn colours(output: &Output, rect: Rect) -> String {
    let each = match output.strides(rect) {
        (0, _) => "",
        (_, 0) => ", pixel by pixel",
        _ => ", sample by sample",
    };
    let declared = |&colour| {
        let values = text::values(colour, output.scalar);
        format!("({})", Vec::from_iter(values.split(", ").take(output.components.into())).join(", "))
    };
    some_of(output.colours.iter().map(declared)) + each
}

/// What a target holds before the first draw.
fn contents(target: &Target) -> String {
    let texels = target.dest.iter().map(|texel| {
        let channels = target.format.channels();
        let numbers =
            channels.map(|(channel, encoding)| show_number(encoding.number(texel.0[channel])).to_string());
        format!("({})", Vec::from_iter(numbers).join(", "))
    });
    format!("{}, by {}", some_of(texels), target.start)
}

fn rectangle(x: impl Display, y: impl Display, width: u32, height: u32) -> String {
    format!("{width}×{height} at ({x}, {y})")
}
