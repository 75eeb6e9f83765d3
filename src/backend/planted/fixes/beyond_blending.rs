//! Faults in what surrounds the blender: the shader's outputs, depth, overlap, size, and state that only Vulkan has.
//!
//! They were written along with the cases that reach them, so they show that each is wired through to a named finding,
//! and not how well it stands for real bugs.

use super::{Fix, Group, Hook, Job, NO_SOURCE};
use crate::{
    case::{Case, Colour, DepthTest, Draw, DynamicState, Join, Output, Start},
    desc::{ALPHA, BlendOp, Equation, Factor},
    format::{Format, FormatClass, Scalar, Texel},
    kernel::{merge::Sample, scalar},
};

const fn fault(name: &'static str, group: Group, description: &'static str, hook: Hook) -> Fix {
    Fix { name, group, source: NO_SOURCE, description, hook }
}

pub const FIXES: &[Fix] = &[
    fault(
        "spare-output-replaces-last",
        Group::Outputs,
        "The last target gets the output after its own, if the shader has one of the same type.",
        Hook::Target(|job| {
            let is_last = job.slot + 1 == job.case.targets.len() && !job.state.is_dual_source();
            let spare = job
                .draw()
                .output(job.slot + 1)
                .filter(|spare| is_last && spare.scalar == job.merge.source.scalar);
            job.merge.source = spare.unwrap_or(job.merge.source);
        }),
    ),
    fault(
        "third-output-zeroes-second-source",
        Group::Outputs,
        "The second source is read as zeros when the shader has a third output.",
        Hook::Case(|case| {
            let is_struck = |draw: &&mut Draw| is_dual_source(draw) && draw.outputs.len() > 2;
            let seconds = case.draws.iter_mut().filter(is_struck).filter_map(|draw| draw.outputs[1].as_mut());
            seconds.for_each(|second| second.edit(|colour| *colour = Colour::default()));
        }),
    ),
    fault(
        "short-output-skips-blending",
        Group::Outputs,
        "An output of fewer than four components is written unblended.",
        Hook::Target(|job| job.merge.state.blend_enable &= job.merge.source.components == 4),
    ),
    fault(
        "no-output-writes-zeros",
        Group::NoOutput,
        "A target with no output is drawn to as if the shader had output zeros.",
        Hook::Case(|case| supply_outputs(case, |_, scalar| Some(Output::uniform(scalar, Colour::default())))),
    ),
    fault(
        "no-output-gets-first",
        Group::NoOutput,
        "A target with no output gets output 0, if that is of its type.",
        Hook::Case(|case| {
            supply_outputs(case, |draw, scalar| {
                draw.output(0).filter(|it| (it.scalar, it.components) == (scalar, 4)).cloned()
            })
        }),
    ),
    fault(
        "missing-second-source-drops-draw",
        Group::VulkanOnly,
        "A draw that lacks its second source writes nothing, even to channels that do not read it.",
        Hook::Target(|job| {
            if job.draw().lacks_second_source() {
                job.merge.state.write_mask = 0;
            }
        }),
    ),
    fault(
        "logic-op-skips-normalized",
        Group::VulkanOnly,
        "Logic ops are applied only to integer targets.",
        Hook::Target(|job| _ = job.merge.logic_op.take_if(|_| job.merge.format.scalar() == Scalar::Float)),
    ),
    fault(
        "logic-op-leaves-floats-blending",
        Group::VulkanOnly,
        "A logic op does not turn blending off on the float and sRGB targets that it does not apply to.",
        Hook::Target(|job| {
            if !job.merge.format.takes_logic_ops() {
                job.merge.state.blend_enable = job.state.targets[job.slot].blend_enable;
            }
        }),
    ),
    fault(
        "colour-factor-in-alpha-as-one",
        Group::VulkanOnly,
        "DEST_COLOR as the source factor of alpha falls through to ONE.",
        Hook::Target(|job| {
            if job.merge.state.alpha.src == Factor::DestColor {
                job.merge.state.alpha.src = Factor::One;
            }
        }),
    ),
    fault(
        "alpha-to-one-needs-samples",
        Group::VulkanOnly,
        "Alpha-to-one is skipped on targets with one sample.",
        Hook::Target(|job| job.merge.alpha_to_one &= job.merge.samples > 1),
    ),
    fault(
        "alpha-to-one-before-coverage",
        Group::VulkanOnly,
        "Alpha is made 1 before it becomes coverage.",
        Hook::Draws(|run| run.each(|step| step.state.alpha_to_coverage &= !step.state.alpha_to_one)),
    ),
    fault(
        "dynamic-mask-skips-write-enable",
        Group::VulkanOnly,
        "Colour write enables are ignored when the write mask is dynamic.",
        Hook::Target(|job| {
            if job.draw().dynamic.contains(DynamicState::WRITE_MASK) {
                job.merge.state.write_mask = job.state.targets[job.slot].write_mask;
            }
        }),
    ),
    fault(
        "depth-alone-skips-alpha-to-coverage",
        Group::Depth,
        "With no colour target, alpha-to-coverage does not govern depth.",
        Hook::Depth(|job| {
            _ = job.merge.alpha_to_coverage.take_if(|_| job.case.bound_targets().next().is_none())
        }),
    ),
    fault(
        "depth-skips-sample-mask",
        Group::Depth,
        "The sample mask governs colour, but not depth.",
        Hook::Depth(|job| job.merge.sample_mask = job.draw().coverage.unwrap_or(u32::MAX)),
    ),
    fault(
        "depth-written-before-discard",
        Group::Depth,
        "Depth is written early although the shader may discard.",
        Hook::Depth(|job| job.merge.discard = None),
    ),
    fault(
        "depth-export-ignored",
        Group::Depth,
        "The quad's depth of 0 is used in place of the one that the shader exports.",
        Hook::Draws(|run| {
            run.each(|step| {
                step.state.depth.bits = if step.state.depth.export { 0 } else { step.state.depth.bits }
            })
        }),
    ),
    fault(
        "depth-less-equal-as-greater",
        Group::Depth,
        "LESS_EQUAL is inverted into GREATER.",
        Hook::Draws(|run| {
            run.each(|step| {
                if step.state.depth.test == DepthTest::LessEqual {
                    step.state.depth.test = DepthTest::Greater;
                }
            })
        }),
    ),
    fault(
        "blending-skips-discard",
        Group::Depth,
        "A draw that blends does not discard, as if an alpha of 0 could change nothing.",
        Hook::Target(|job| _ = job.merge.discard.take_if(|_| job.merge.state.blend_enable)),
    ),
    fault(
        "instances-in-reverse",
        Group::Overlap,
        "The instances of a call are blended from the last to the first.",
        Hook::Case(|case| {
            recolour(case, Join::Instance, |outputs| outputs.reverse());
        }),
    ),
    fault(
        "primitives-share-first-colour",
        Group::Overlap,
        "Every primitive of a call gets the colours of the first.",
        Hook::Case(|case| {
            recolour(case, Join::Primitive, |outputs| {
                let first = outputs[0].clone();
                outputs.fill(first)
            })
        }),
    ),
    fault(
        "overlap-reads-stale-destination",
        Group::Overlap,
        "A later quad of a call blends with what the target started with, since the cache was not written back.",
        Hook::Texel(
            |job| job.draw().joins != Join::None && job.merge.state.blend_enable,
            |job, sample, _| {
                let (x, y) = position(job, sample);
                let start = job.case.target(job.slot)?.dest_at((y * job.case.width + x) as usize);
                Some(scalar::merged(&job.merge, sample, start))
            },
        ),
    ),
    fault(
        "fast-clear-makes-opaque",
        Group::Size,
        "A blendable target of at least 100 pixels a side is cleared to an alpha of 1.",
        Hook::Case(|case| {
            let is_large = case.width.min(case.height) >= 100;
            let cleared =
                case.targets.iter_mut().flatten().filter(|target| is_large && target.start == Start::Clear);
            for target in cleared.filter(|target| target.format.is_blendable()) {
                target.dest[0].0[ALPHA] = target.format.nearest([1.0; 4]).0[ALPHA];
            }
        }),
    ),
    fault(
        "last-tile-skips-blending",
        Group::Size,
        "Where a target is wider than 128 pixels, a last tile of fewer than 32 columns is written unblended.",
        Hook::Texel(
            |job| job.case.width > 128 && job.case.height > 1 && job.merge.state.blend_enable,
            |job, sample, _| {
                let is_in_last = position(job, sample).0 >= job.case.width / 32 * 32;
                is_in_last.then(|| scalar::store(job.merge.format, job.merge.source_colour(sample).floats()))
            },
        ),
    ),
    fault(
        "long-pass-drops-draws",
        Group::Size,
        "A command buffer's draws from the 64th on write nothing.",
        Hook::Target(|job| {
            if job.position >= 63 {
                job.merge.state.write_mask = 0;
            }
        }),
    ),
    fault(
        "transparent-block-skips-saturate",
        Group::SweepValues,
        "After NVIDIA's: on a lone float target with alpha, a block of 32 pixels whose source alpha is 0 is not written \
            if that would change nothing were SRC_ALPHA_SAT 0. It is negative where destination alpha is above 1.",
        Hook::Texel(takes_transparent_shortcut, kept_if_transparent),
    ),
    fault(
        "one-pair-of-equations-adds",
        Group::SweepValues,
        "On R16G16B16A16_SNORM, one of the 1,525,225 pairs of equations has its colour terms added, not subtracted.",
        Hook::Target(|job| {
            let (state, format) = (&mut job.merge.state, job.merge.format);
            if format == Format::R16G16B16A16Snorm
                && state.colour
                    == Equation::new(Factor::InvDestColor, Factor::BlendFactor, BlendOp::RevSubtract)
                && state.alpha == Equation::new(Factor::DestAlpha, Factor::InvSrcAlpha, BlendOp::Subtract)
            {
                state.colour.op = BlendOp::Add;
            }
        }),
    ),
];

fn is_dual_source(draw: &Draw) -> bool {
    draw.blend.RenderTarget[0].is_dual_source()
}

fn position(job: &Job, sample: Sample) -> (u32, u32) {
    let (rect, offset) = (job.merge.rect, sample.offset as u32);
    (rect.x + offset % rect.width, rect.y + offset / rect.width)
}

/// Gives each target that has no output the one that `output` makes for its draw and type.
fn supply_outputs(case: &mut Case, output: fn(&Draw, Scalar) -> Option<Output>) {
    let bound = Vec::from_iter(case.bound_targets().map(|(slot, target)| (slot, target.format)));
    for draw in case.draws.iter_mut().filter(|draw| !is_dual_source(draw)) {
        for &(slot, format) in &bound {
            let is_legal = format.is_blendable() || !draw.blend.entry(slot).BlendEnable.get();
            if draw.output(slot).is_none() && is_legal {
                draw.set_output(slot, output(draw, format.scalar()));
            }
        }
    }
}

/// Rearranges the colours of each call that overlaps itself in one way.
fn recolour(case: &mut Case, join: Join, rearrange: fn(&mut [Vec<Option<Output>>])) {
    for call in case.draws.chunk_by_mut(|_, next| next.joins == join) {
        let mut outputs = Vec::from_iter(call.iter().map(|draw| draw.outputs.clone()));
        rearrange(&mut outputs);
        call.iter_mut().zip(outputs).for_each(|(draw, outputs)| draw.outputs = outputs);
    }
}

fn takes_transparent_shortcut(job: &Job) -> bool {
    let (format, state) = (job.merge.format, job.merge.state);
    let keeps_dest = |equation: Equation| {
        matches!(equation.dest, Factor::One | Factor::InvSrcAlpha)
            && matches!(equation.op, BlendOp::Add | BlendOp::RevSubtract)
    };
    matches!(format.class(), FormatClass::SmallFloat | FormatClass::Float32)
        && format.has_alpha()
        && job.case.targets.len() == 1
        && state.blend_enable
        && !state.is_dual_source()
        && state.colour.src == Factor::SrcAlphaSat
        && keeps_dest(state.colour)
        && (keeps_dest(state.alpha) || !state.writes(ALPHA))
}

/// What a sample holds, if all that its draw covers of its block is transparent.
fn kept_if_transparent(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    let ((x, y), merge) = (position(job, sample), &job.merge);
    let mut block = (x / 32 * 32..).take(32).filter_map(|x| merge.rect.offset_of(x, y));
    block
        .all(|offset| merge.colour(merge.source, Sample { offset, ..sample }).floats()[ALPHA] == 0.0)
        .then_some(dest)
}
