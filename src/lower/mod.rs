//! Turns a case into the state of an API like Vulkan, or says why a device cannot draw it.
//!
//! All [`Emulation`] is here, so backends and reproducers draw the same thing, and none applies unless
//! the device's [`Capabilities`] allow it. Nothing else is hidden: fields that should be ignored reach
//! the driver wherever the API permits them, and the shader declares every output that the case does.
//!
//! [`vulkan`], [`webgpu`] and `direct3d` turn the resulting [`Program`] into that API's commands.

mod attachment;
mod capabilities;
#[cfg(feature = "direct3d")]
pub mod direct3d;
mod emulation;
mod program;
mod state;
#[cfg(test)]
mod tests;
pub mod vulkan;
pub mod webgpu;

pub use attachment::{Attachment, Load};
pub use capabilities::{Capabilities, Feature, FormatSupport};
pub use emulation::Emulation;
pub use program::{Address, DrawCall, Program, Shader, Strip, Viewport};

use crate::{
    case::{Boundary, Case, Colour, ColourSource, DepthTest, Draw, FeatureLevel, Join, Output, Start},
    format::FormatClass,
    validate::ValidCase,
};
use attachment::Substitute;
use rustc_hash::FxHashMap;
use state::{DeviceState, Placement, broadcast_alpha};
use std::collections::BTreeSet;

/// The most colours that one program may hold: 128 MiB, which every device can bind.
const MAX_COLOURS: usize = 1 << 23;
/// The most calls whose addresses fit as much.
const MAX_CALLS: usize = (1 << 20) - 1;

/// Why a device cannot draw a case. Runs count cases by this text, so it names no draw or slot.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{0}")]
pub struct Unsupported(pub String);

/// Whether [`lower`] would succeed, found without touching a pixel.
pub fn check(case: &ValidCase, caps: &Capabilities) -> Result<(), Unsupported> {
    let placement = place(case, caps)?;
    placement.filling_draw()?;
    (0..case.draws.len()).try_for_each(|draw| placement.state(draw, drop).map(drop))
}

/// The program that draws `case` on a device.
pub fn lower(case: &ValidCase, caps: &Capabilities) -> Result<Program, Unsupported> {
    let placement = place(case, caps)?;
    let mut colours = ColourBuffer::default();
    let mut calls = Vec::with_capacity(case.draws.len() + 1);
    if let Some((draw, state)) = placement.filling_draw()? {
        let mut call = call_without_outputs(case, &draw, state, caps);
        for (slot, target) in case.bound_targets().filter(|(_, target)| target.start == Start::Upload) {
            let Some(storage) = placement.storage(slot) else { continue };
            let first = colours.append(target.dest.iter().map(|&texel| storage.colour_of(texel)));
            call.shader.outputs[slot] = Some(storage.format.scalar());
            call.addresses[slot] = Address::new(first, draw.rect, (usize::from(target.dest.len() > 1), 0));
        }
        calls.push(call);
    }
    let filled_by_draw = !calls.is_empty();
    let mut index = 0;
    for draws in case.calls() {
        let draw = &draws[0];
        let mut call = call_without_outputs(case, draw, placement.state(index, drop)?, caps);
        call.draw = Some(index);
        call.shader.join = case.overlap_at(index);
        call.strip = Strip::of(call.shader.join, draws.len() as u32);
        if index == 0 && filled_by_draw {
            call.boundary = call.boundary.max(Boundary::Pass);
        }
        for slot in 0..draw.outputs.len() {
            let is_second_source = slot == 1 && call.shader.dual_source;
            let in_red =
                placement.storage(slot).is_some_and(|it| it.substitute == Some(Substitute::AlphaInRed));
            colours.declare(&mut call, slot, draws, in_red && !is_second_source);
        }
        call.shader.one_address = draw.source == ColourSource::Buffer && has_one_address(&call);
        if is_drawn_by_pixel(draws) {
            calls.extend(call.by_pixel(is_scissored(case, draw, caps)))
        } else {
            calls.push(call)
        }
        index += draws.len();
    }
    let attachments = placement.slots.iter().zip(&case.targets);
    let attachments = attachments.map(|(&storage, target)| Some(storage?.attachment(target.as_ref()?, case)));
    Ok(Program {
        width: case.width,
        height: case.height,
        samples: case.samples,
        attachments: attachments.collect(),
        depth: placement
            .depth
            .zip(case.depth.as_ref())
            .map(|(storage, target)| storage.attachment(target, case)),
        colours: colours.colours,
        calls,
    })
}

/// The emulations that [`lower`] applies to a case, found without touching a pixel.
pub fn emulations(case: &ValidCase, caps: &Capabilities) -> BTreeSet<Emulation> {
    let Ok(placement) = place(case, caps) else { return BTreeSet::new() };
    let substitutes = placement.slots.iter().flatten().filter_map(|storage| storage.substitute);
    let mut applied: BTreeSet<_> = substitutes.map(Substitute::emulation).collect();
    if matches!(placement.filling_draw(), Ok(Some(_))) {
        applied.insert(Emulation::UploadByDraw);
    }
    if has_oversized_viewport(case, caps) {
        applied.insert(Emulation::OversizedViewport);
    }
    for draw in 0..case.draws.len() {
        // A draw that is refused has nothing more to add.
        let _ = placement.state(draw, |emulation| applied.extend([emulation]));
    }
    applied
}

fn place<'a>(case: &'a ValidCase, caps: &'a Capabilities) -> Result<Placement<'a>, Unsupported> {
    if case.feature_level.is_some_and(|level| level <= FeatureLevel::Level9_3)
        && case.bound_targets().any(|(_, target)| target.format.class() == FormatClass::Srgb)
    {
        return Err(Unsupported(
            "no device blends encoded sRGB values, as feature levels up to 9_3 do".into(),
        ));
    }
    let colours = |draws: &[Draw]| {
        let longest = (0..draws[0].outputs.len()).filter_map(|index| longest_output(draws, index));
        longest.map(|output| output.colours.len() * draws.len()).sum::<usize>()
    };
    let drawn_texels = case.bound_targets().filter(|_| case.samples > 1).map(|(_, target)| target.dest.len());
    if case.calls().map(colours).chain(drawn_texels).sum::<usize>() > MAX_COLOURS {
        return Err(Unsupported(format!("the draws output more than {MAX_COLOURS} colours")));
    }
    let calls = case.calls().map(|draws| if is_drawn_by_pixel(draws) { draws[0].rect.area() } else { 1 });
    if calls.sum::<usize>() > MAX_CALLS {
        return Err(Unsupported(format!("the case takes more than {MAX_CALLS} draw calls")));
    }
    Placement::new(case, caps)
}

/// Of the 16 standard sample positions, one lies on the pixel's left edge and one on its top edge.
/// Vulkan does not say on which side of a polygon's edge such a sample falls, so no edge of the quad
/// may touch a pixel that is kept. A scissor works on whole pixels.
fn has_oversized_viewport(case: &Case, caps: &Capabilities) -> bool {
    case.samples >= 16 && caps.allows(Emulation::OversizedViewport)
}

fn is_scissored(case: &Case, draw: &Draw, caps: &Capabilities) -> bool {
    draw.scissor || has_oversized_viewport(case, caps)
}

fn is_drawn_by_pixel(draws: &[Draw]) -> bool {
    draws[0].source == ColourSource::Varying
        && draws.iter().flat_map(|draw| draw.outputs.iter().flatten()).any(|output| output.colours.len() > 1)
}

/// Of the outputs that one call's draws have at an index, that with the most colours.
fn longest_output(draws: &[Draw], index: usize) -> Option<&Output> {
    draws.iter().filter_map(|draw| draw.output(index)).max_by_key(|output| output.colours.len())
}

fn call_without_outputs(
    case: &Case,
    draw: &Draw,
    DeviceState { state, dual_source }: DeviceState,
    caps: &Capabilities,
) -> DrawCall {
    let shader = Shader {
        dual_source,
        source: draw.source,
        coverage: draw.coverage,
        per_sample: draw.per_sample,
        discards: draw.discard,
        depth: draw.depth.export.then_some(draw.depth.bits),
        ..Shader::default()
    };
    let (dynamic, area) = (draw.dynamic & caps.dynamic, case.area());
    let viewport = match draw.scissor {
        _ if has_oversized_viewport(case, caps) => Viewport::around(area),
        true => Viewport::of(area),
        false => Viewport::of(draw.rect),
    };
    let lies_at_depth = draw.depth.test != DepthTest::Off && !draw.depth.export;
    DrawCall {
        draw: None,
        boundary: draw.boundary,
        rect: draw.rect,
        strip: Strip::of(Join::None, 1),
        viewport: Viewport { depth_bits: if lies_at_depth { draw.depth.bits } else { 0 }, ..viewport },
        scissor: if is_scissored(case, draw, caps) { draw.rect } else { area },
        shader,
        addresses: Default::default(),
        state,
        dynamic,
    }
}

fn has_one_address(call: &DrawCall) -> bool {
    let mut addresses = call.shader.declared_outputs().map(|(index, _)| call.addresses[index]);
    let first = addresses.next();
    first.is_some() && addresses.next() == first && addresses.all(|address| Some(address) == first)
}

/// Gathers colours, keeping one copy of those that outputs share.
#[derive(Default)]
struct ColourBuffer {
    colours: Vec<Colour>,
    firsts: FxHashMap<(*const Colour, bool), u32>,
}

impl ColourBuffer {
    fn append(&mut self, colours: impl Iterator<Item = Colour>) -> u32 {
        let first = self.colours.len() as u32;
        self.colours.extend(colours);
        first
    }

    /// Declares an output of a call's draws, if they have it.
    fn declare(&mut self, call: &mut DrawCall, index: usize, draws: &[Draw], broadcast: bool) {
        let Some(output) = longest_output(draws, index) else { return };
        let adapt = |&colour: &Colour| if broadcast { broadcast_alpha(colour) } else { colour };
        call.shader.outputs[index] = Some(output.scalar);
        call.shader.missing[index] = 4 - output.components;
        if call.shader.source == ColourSource::Constant {
            call.shader.constants[index] = adapt(&output.colours[0]);
            return;
        }
        if draws.len() > 1 {
            // The quads' colours for one place lie side by side.
            let (rect, (per_pixel, per_sample)) = (call.rect, output.strides(call.rect));
            let places =
                (0..output.colours.len()).map(|place| (place / per_pixel.max(1), place % per_pixel.max(1)));
            let first = self.append(places.flat_map(|(offset, sample)| {
                let outputs = draws.iter().filter_map(move |draw| draw.output(index));
                outputs.map(move |output| adapt(&output.colour_at(rect, offset, sample)))
            }));
            call.addresses[index] =
                Address::new(first, rect, (per_pixel * draws.len(), per_sample * draws.len()));
            return;
        }
        let next = self.colours.len() as u32;
        let first = *self.firsts.entry((output.colours.as_ptr(), broadcast)).or_insert(next);
        if first == next {
            self.append(output.colours.iter().map(adapt));
        }
        call.addresses[index] = Address::new(first, call.rect, output.strides(call.rect));
    }
}
