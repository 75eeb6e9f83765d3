//! What WebGPU forbids beyond what a device lacks, and a program as its shaders, pipelines and commands.

mod commands;
mod shaders;

pub use commands::{ColourTarget, Command, PipelineKey, address_table, commands};
pub use shaders::{FETCH_GROUP_SIDE, fetch_wgsl, wgsl};

use super::{Capabilities, Emulation, Program, Unsupported};
use crate::{
    format::{Format, Scalar},
    validate::{ValidCase, is_too_short_for_webgpu},
};

/// The emulations that a WebGPU device needs.
pub const EMULATIONS: [Emulation; 7] = [
    Emulation::X8AsA8,
    Emulation::A8AsR8,
    Emulation::UndeclaredOutputMasked,
    Emulation::AlphaFactorAsBlendFactor,
    Emulation::MinMaxFactorsOfOne,
    Emulation::UploadByDraw,
    Emulation::OversizedViewport,
];

/// The limits of a WebGPU device that a case can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// `maxColorAttachmentBytesPerSample`.
    pub bytes_per_sample: u32,
    /// `maxTextureDimension2D`.
    pub side: u32,
}

/// Whether [`lower`] would succeed, found without touching a pixel.
pub fn check(case: &ValidCase, caps: &Capabilities, limits: Limits) -> Result<(), Unsupported> {
    super::check(case, caps)?;
    check_restrictions(case, caps, limits)
}

/// The program that draws `case` through WebGPU. Its last colour attachment, if it has any, is bound.
pub fn lower(case: &ValidCase, caps: &Capabilities, limits: Limits) -> Result<Program, Unsupported> {
    let mut program = super::lower(case, caps)?;
    check_restrictions(case, caps, limits)?;
    // Unused slots count against dual-source blending's one target.
    program.attachments.truncate(case.bound_targets().last().map_or(0, |(slot, _)| slot + 1));
    Ok(program)
}

fn require(met: bool, reason: &str) -> Result<(), Unsupported> {
    if met { Ok(()) } else { Err(Unsupported(reason.into())) }
}

fn check_restrictions(case: &ValidCase, caps: &Capabilities, limits: Limits) -> Result<(), Unsupported> {
    let margins = if super::has_oversized_viewport(case, caps) { 2 } else { 0 };
    require(
        case.width.max(case.height) + margins <= limits.side,
        "the targets are larger than the device's textures",
    )?;

    let bytes = case.bound_targets().fold(0, |total: u32, (_, target)| {
        let (cost, alignment) = byte_cost_and_alignment(target.format);
        total.next_multiple_of(alignment) + cost
    });
    require(bytes <= limits.bytes_per_sample, "the targets exceed the device's bytes per sample")?;

    let placement = super::place(case, caps)?;
    let first = placement.storage(0);
    for (draw, state) in case.draws.iter().zip(case.states()) {
        for (slot, target) in case.bound_targets() {
            let components = draw.output(slot).map_or(4, |output| output.components);
            let is_short = components < 4
                && (placement.storage(slot).is_some_and(|storage| storage.substitute.is_some())
                    || is_too_short_for_webgpu(components, target.format, draw.blend.entry(slot)));
            require(!is_short, "WebGPU needs more components of an output")?;
        }
        let components = |index| draw.output(index).map(|output| output.components);
        require(
            !state.is_dual_source() || components(0) == components(1),
            "WebGPU needs two sources of one type",
        )?;
        if state.alpha_to_coverage {
            require(case.samples > 1, "WebGPU has no alpha-to-coverage with one sample")?;
            require(draw.coverage.is_none(), "WebGPU has no alpha-to-coverage with exported coverage")?;
            require(
                first.is_some_and(|storage| storage.blends && storage.format.has_alpha()),
                "WebGPU's alpha-to-coverage needs a blendable target 0 with alpha",
            )?;
        }
    }
    Ok(())
}

/// What a target adds to the bytes per sample, and the multiple at which it starts.
pub fn byte_cost_and_alignment(format: Format) -> (u32, u32) {
    let (bytes, channels) = (format.bytes() as u32, format.channels().count() as u32);
    match format {
        Format::R10G10B10A2Unorm | Format::R10G10B10A2Uint | Format::R11G11B10Float => (8, 4),
        _ if bytes == 4 && channels > 2 && format.scalar() == Scalar::Float => (8, 1),
        _ => (bytes, (bytes / channels).max(1)),
    }
}
