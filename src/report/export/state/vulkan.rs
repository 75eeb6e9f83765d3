//! State in Vulkan's names, as the Vulkan backend sets it.

use super::{StateListing, contents, rectangle};
use crate::{
    backend::vulkan::conv,
    format::Scalar,
    lower::{self, DrawCall, vulkan::RareState},
    report::export::{
        ExportSubject,
        c::{capabilities, flag, format_name, write_mask},
        text,
    },
    validate,
};

/// `None` if Vulkan cannot draw the case.
pub(super) fn listing(subject: &ExportSubject) -> Option<StateListing> {
    let case = validate::admit(subject.case.clone(), subject.sighting()?.rules).ok()?;
    let program = lower::lower(&case, &capabilities(subject)).ok()?;
    let rare = RareState::of(&program);
    let mut listing = StateListing::new("Vulkan", &case);
    listing.field("samples", format_args!("VK_SAMPLE_COUNT_{}_BIT", program.samples));
    for (slot, attachment) in program.attachments.iter().enumerate() {
        let Some((attachment, target)) = attachment.as_ref().zip(case.target(slot)) else {
            listing.field(format_args!("pColorAttachments[{slot}]"), "VK_ATTACHMENT_UNUSED");
            continue;
        };
        listing.group(format_args!("pColorAttachments[{slot}]"));
        listing.member("format", format_name(&attachment.format));
        listing.member("starting contents", contents(target));
    }
    listing.depth_target(&case, "pDepthStencilAttachment", format_name);
    listing.draws(&case, |listing, index, draw| {
        let Some(call) = program.calls.iter().find(|call| call.draw == Some(case.call_of(index).start))
        else {
            return;
        };
        let DrawCall { state, viewport, scissor, shader, .. } = call;
        for (slot, _) in program.colour_attachments() {
            let (target, own) = (&state.targets[slot], conv::attachment_state(&state.targets[slot]));
            listing.group(format_args!("pAttachments[{slot}]"));
            listing.member("blendEnable", flag(&target.blend_enable));
            for (name, src, dst, op) in [
                ("Color", own.src_color_blend_factor, own.dst_color_blend_factor, own.color_blend_op),
                ("Alpha", own.src_alpha_blend_factor, own.dst_alpha_blend_factor, own.alpha_blend_op),
            ] {
                listing.member(format_args!("src{name}BlendFactor"), format_args!("VK_BLEND_FACTOR_{src:?}"));
                listing.member(format_args!("dst{name}BlendFactor"), format_args!("VK_BLEND_FACTOR_{dst:?}"));
                listing.member(name.to_lowercase() + "BlendOp", format_args!("VK_BLEND_OP_{op:?}"));
            }
            listing.member("colorWriteMask", write_mask(&own.color_write_mask));
            if rare.write_enables {
                listing.member("colorWriteEnable", flag(&(state.write_enables >> slot & 1 == 1)));
            }
        }
        listing.field("logicOpEnable", flag(&state.logic_op_enable));
        listing.field("logicOp", format_args!("VK_LOGIC_OP_{:?}", conv::logic_op(state.logic_op)));
        listing
            .field("blendConstants", format_args!("({})", text::values(state.blend_factor, Scalar::Float)));
        listing.field("pSampleMask[0]", format_args!("{:#x}", state.sample_mask));
        listing.field("alphaToCoverageEnable", flag(&state.alpha_to_coverage));
        listing.field("alphaToOneEnable", flag(&state.alpha_to_one));
        if program.depth.is_some() {
            let own = conv::depth_state(state.depth);
            listing.field("depthTestEnable", flag(&(own.depth_test_enable != 0)));
            listing.field("depthWriteEnable", flag(&state.depth.write));
            listing.field("depthCompareOp", format_args!("VK_COMPARE_OP_{:?}", own.depth_compare_op));
        }
        listing.field("sampleShadingEnable", flag(&shader.per_sample));
        let dynamic = conv::dynamic_states(call.dynamic, rare.along_with(call.dynamic))
            .map(|piece| format!("VK_DYNAMIC_STATE_{piece:?}"));
        listing.field("pDynamicStates", Vec::from_iter(dynamic).join(", "));
        listing.field("viewport", rectangle(viewport.x, viewport.y, viewport.width, viewport.height));
        listing.field("scissor", rectangle(scissor.x, scissor.y, scissor.width, scissor.height));
        let output = |index| match index {
            1 if shader.dual_source => "location 0, index 1".into(),
            _ => format!("location {index}"),
        };
        listing.shader(draw, output, "SampleMask[0]");
    });
    Some(listing)
}
