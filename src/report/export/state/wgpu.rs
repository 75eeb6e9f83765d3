//! State in wgpu's names, as the wgpu backend sets it.

use super::{StateListing, contents, rectangle};
use crate::{
    backend::wgpu::conv,
    format::Scalar,
    lower::{DrawCall, webgpu::PipelineKey},
    report::export::{
        ExportSubject, text,
        wgpu::{components, format_name, lowered, write_mask},
    },
};

/// `None` if wgpu cannot draw the case.
pub(super) fn listing(subject: &ExportSubject) -> Option<StateListing> {
    let (case, _, program) = lowered(subject).ok()?;
    let mut listing = StateListing::new("wgpu", &case);
    listing.field("sample_count", program.samples);
    for (slot, attachment) in program.attachments.iter().enumerate() {
        let Some((attachment, target)) = attachment.as_ref().zip(case.target(slot)) else {
            listing.field(format_args!("color_attachments[{slot}]"), "None");
            continue;
        };
        listing.group(format_args!("color_attachments[{slot}]"));
        listing.member("format", format_name(&attachment.format));
        listing.member("starting contents", contents(target));
    }
    listing.depth_target(&case, "depth_stencil_attachment", format_name);
    listing.draws(&case, |listing, index, draw| {
        let Some(call) = program.calls.iter().find(|call| call.draw == Some(case.call_of(index).start))
        else {
            return;
        };
        let DrawCall { state, viewport, scissor, shader, .. } = call;
        for (slot, target) in conv::targets(&PipelineKey::new(&program, call)).iter().enumerate() {
            let Some(target) = target else { continue };
            listing.group(format_args!("targets[{slot}]"));
            if target.blend.is_none() {
                listing.member("blend", "None");
            }
            for (name, own) in target.blend.iter().flat_map(components) {
                let name = format!("blend.{name}");
                listing.member(
                    format_args!("{name}.src_factor"),
                    format_args!("BlendFactor::{:?}", own.src_factor),
                );
                listing.member(
                    format_args!("{name}.dst_factor"),
                    format_args!("BlendFactor::{:?}", own.dst_factor),
                );
                listing.member(
                    format_args!("{name}.operation"),
                    format_args!("BlendOperation::{:?}", own.operation),
                );
            }
            listing.member("write_mask", write_mask(&target.write_mask));
        }
        if let Some(own) = conv::depth_stencil(&PipelineKey::new(&program, call)) {
            listing.field("depth_stencil.depth_write_enabled", format_args!("{:?}", own.depth_write_enabled));
            listing.field("depth_stencil.depth_compare", format_args!("{:?}", own.depth_compare));
        }
        listing.field("multisample.mask", format_args!("{:#x}", state.sample_mask));
        listing.field("multisample.alpha_to_coverage_enabled", state.alpha_to_coverage);
        listing
            .field("blend constant", format_args!("({})", text::values(state.blend_factor, Scalar::Float)));
        listing.field("viewport", rectangle(viewport.x, viewport.y, viewport.width, viewport.height));
        listing.field("scissor", rectangle(scissor.x, scissor.y, scissor.width, scissor.height));
        let output = |index| match index {
            0 | 1 if shader.dual_source => format!("@location(0) @blend_src({index})"),
            _ => format!("@location({index})"),
        };
        listing.shader(draw, output, "@builtin(sample_mask)");
    });
    Some(listing)
}
