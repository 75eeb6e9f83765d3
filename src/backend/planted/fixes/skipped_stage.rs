//! Blending, coverage, sRGB encoding, the logic op or the write, left out under some condition.

use super::{
    Fix, Group, Hook, Job,
    parts::{PLAIN, channel_mask, factors},
};
use crate::{
    case::DynamicState,
    desc::{ALPHA, WRITE_ALL},
    format::{Format, FormatClass, Texel},
    kernel::scalar,
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "one-zero-factors-skip-blending",
        group: Group::SkippedStage,
        source: commit!(mesa "5f73726013f"),
        description: "When both equations have the factors ONE and ZERO, blending is skipped whatever the \
            ops are.",
        hook: Hook::Target(|job| {
            job.merge.state.blend_enable &= factors(&job.merge.state) != factors(&PLAIN)
        }),
    },
    Fix {
        name: "full-overwrite-skips-logic-read",
        group: Group::SkippedStage,
        source: commit!(mesa "6ace0b8bc8e"),
        description: "When a logic op writes every channel of its target, the destination is not read. \
            Chosen: it is taken as zero.",
        hook: Hook::Texel(
            |job| job.merge.logic_op.is_some() && writes_all(job),
            |job, sample, _| Some(scalar::merged(&job.merge, sample, Texel::default())),
        ),
    },
    Fix {
        name: "alpha-to-coverage-needs-target-0",
        group: Group::SkippedStage,
        source: commit!(mesa "91aa25f4625"),
        description: "Alpha-to-coverage is skipped when slot 0 is unbound. Chosen: the alpha that is not \
            exported counts as 1.",
        hook: Hook::Target(|job| {
            if job.case.target(0).is_none() {
                job.merge.alpha_to_coverage = None;
            }
        }),
    },
    Fix {
        name: "alpha-to-coverage-needs-alpha-write",
        group: Group::SkippedStage,
        source: commit!(mesa "f222cf3c6d6"),
        description: "Alpha-to-coverage is skipped when slot 0's write mask lacks alpha. Adapted: the \
            original needed all colour writes off.",
        hook: Hook::Target(|job| {
            if !job.state.targets[0].writes(ALPHA) {
                job.merge.alpha_to_coverage = None;
            }
        }),
    },
    Fix {
        name: "srgb-encoded-only-when-blending",
        group: Group::SkippedStage,
        source: commit!(mesa "868b66fce7a"),
        description: "A draw that does not blend writes to an sRGB target without the curve. Adapted: the \
            original never set the target's sRGB bit.",
        hook: Hook::Target(|job| {
            if !job.merge.state.blend_enable {
                job.merge.format = job.merge.format.without_curve();
            }
        }),
    },
    Fix {
        name: "opaque-path-skips-mask",
        group: Group::SkippedStage,
        source: commit!(mesa "7df4c88088e"),
        description: "A draw without blending onto a lone, single-sampled RGBA8 or BGRA8 UNORM target \
            ignores a partial write mask, if its rectangle's sides are multiples of 4. Chosen: \
            the formats and the block size.",
        hook: Hook::Target(|job| {
            if takes_opaque_path(job) {
                job.merge.state.write_mask = WRITE_ALL;
            }
        }),
    },
    Fix {
        name: "partial-write-needs-blending",
        group: Group::SkippedStage,
        source: commit!(angle "97b59305c0"),
        description: "A draw with neither blending nor a logic op writes nothing if its mask leaves out \
            one of the target's channels. Adapted: in the original the mask was unset for every \
            draw without blending.",
        hook: Hook::Target(|job| {
            if !job.merge.state.blend_enable && job.merge.logic_op.is_none() && !writes_all(job) {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "baked-sample-mask-skipped",
        group: Group::SkippedStage,
        source: commit!(vkd3d "639693de"),
        description: "A sample mask that is baked into the pipeline is ignored; a dynamic one and exported \
            coverage work. Adapted: the original had no dynamic mask.",
        hook: Hook::Target(|job| {
            if !job.draw().dynamic.contains(DynamicState::SAMPLE_MASK) {
                job.merge.sample_mask = job.draw().coverage.unwrap_or(u32::MAX);
            }
        }),
    },
    Fix {
        name: "multisampling-skips-logic-op",
        group: Group::SkippedStage,
        source: commit!(mesa "c23fa1ca07c"),
        description: "On multisampled targets, a logic op that reads the destination is skipped and the \
            source is written. Adapted: the original applied it once for the whole pixel.",
        hook: Hook::Target(|job| {
            if job.merge.samples > 1 {
                job.merge.logic_op.take_if(|op| op.apply(0b10, 0) != op.apply(0b10, !0));
            }
        }),
    },
    Fix {
        name: "float32-blend-result-dropped",
        group: Group::SkippedStage,
        source: commit!(mesa "145f5f60f19"),
        description: "On 32-bit float formats, blending is skipped unless both equations are the same, \
            which a special path handles. Chosen: which states reach the general path that \
            blends the wrong arrays.",
        hook: Hook::Target(|job| {
            let state = &mut job.merge.state;
            state.blend_enable &=
                job.merge.format.class() != FormatClass::Float32 || state.colour == state.alpha;
        }),
    },
    Fix {
        name: "differing-slots-skip-blending",
        group: Group::SkippedStage,
        source: "https://github.com/gfx-rs/wgpu/commit/6c8ccdeaa",
        description: "When the bound slots do not all have the same state, none of them blends, because \
            the call that enables one slot fails. Chosen: blending is off before that call.",
        hook: Hook::Target(|job| {
            let own = job.state.targets[job.slot];
            job.merge.state.blend_enable &=
                job.case.bound_targets().all(|(slot, _)| job.state.targets[slot] == own);
        }),
    },
    Fix {
        name: "coverage-export-skips-sample-mask",
        group: Group::SkippedStage,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/cda8a2cf",
        description: "When the shader exports coverage, the sample mask is ignored. Adapted: the commit \
            folds the mask into the shader's coverage, and here an export overwrites it.",
        hook: Hook::Target(|job| {
            job.merge.sample_mask = job.draw().coverage.unwrap_or(job.merge.sample_mask)
        }),
    },
];

fn writes_all(job: &Job) -> bool {
    channel_mask(job.merge.format) & !job.merge.state.write_mask == 0
}

fn takes_opaque_path(job: &Job) -> bool {
    let merge = &job.merge;
    matches!(merge.format, Format::R8G8B8A8Unorm | Format::B8G8R8A8Unorm)
        && !merge.state.blend_enable
        && merge.state.write_mask != 0
        && merge.samples == 1
        && job.case.targets.len() == 1
        && merge.rect.width.is_multiple_of(4)
        && merge.rect.height.is_multiple_of(4)
}
