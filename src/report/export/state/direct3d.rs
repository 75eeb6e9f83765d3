//! State in Direct3D's names.

use super::{StateListing, contents, rectangle};
use crate::{
    case::{Api, Case, Rect},
    desc::RenderTargetBlendDesc,
    format::Scalar,
    report::export::{
        spelling::{Spelling, flag},
        text,
    },
};

pub(super) fn listing(case: &Case, api: Api) -> StateListing {
    let spelling = Spelling { api, is_cpp: true };
    let mut listing = StateListing::new(if api == Api::D3d12 { "Direct3D 12" } else { "Direct3D 11" }, case);
    listing.field("SampleDesc.Count", case.samples);
    case.num_render_targets.iter().for_each(|count| listing.field("NumRenderTargets", count));
    for (slot, target) in case.targets.iter().enumerate() {
        let Some(target) = target else {
            listing.field(format_args!("Render target {slot}"), "NULL");
            continue;
        };
        listing.group(format_args!("Render target {slot}"));
        listing.member("Format", format_args!("DXGI_FORMAT_{}", target.format));
        listing.member("starting contents", contents(target));
    }
    listing.depth_target(case, "Depth target", |format| format!("DXGI_FORMAT_{format}"));
    listing.draws(case, |listing, _, draw| {
        let blend = &draw.blend;
        listing.field("AlphaToCoverageEnable", flag(&blend.AlphaToCoverageEnable));
        listing.field("IndependentBlendEnable", flag(&blend.IndependentBlendEnable));
        for (slot, entry) in blend.RenderTarget.iter().enumerate() {
            let governs = blend.IndependentBlendEnable.get() && case.target(slot).is_some();
            if slot == 0 || governs || *entry != RenderTargetBlendDesc::default() {
                listing.group(format_args!("RenderTarget[{slot}]"));
                spelling.fields(entry).into_iter().for_each(|(name, value)| listing.member(name, value));
            }
        }
        listing.field("BlendFactor", format_args!("({})", text::values(draw.blend_factor, Scalar::Float)));
        listing.field("SampleMask", format_args!("{:#x}", draw.sample_mask));
        for (name, value) in case.depth.iter().flat_map(|_| spelling.depth_fields(draw.depth)) {
            listing.field(name, value);
        }
        // The CPU draws Vulkan's states too.
        if draw.alpha_to_one {
            listing.field("alphaToOneEnable, of Vulkan", "TRUE");
        }
        if draw.write_enables != u8::MAX {
            listing.field(
                "pColorWriteEnables, of Vulkan, a bit for each slot",
                format_args!("{:#x}", draw.write_enables),
            );
        }
        let Rect { x, y, width, height } = draw.rect;
        listing.field(if draw.scissor { "scissor" } else { "viewport" }, rectangle(x, y, width, height));
        listing.shader(draw, |index| format!("SV_Target{index}"), "SV_Coverage");
    });
    listing
}
