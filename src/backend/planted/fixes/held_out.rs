//! Faults of every group, written without sight of the diagnosis and kept apart to test it.

use super::{
    Fix, Group, Hook, Job, Run,
    cache::{Lifetime, Pipeline, reuse},
    parts::{CONSTANT, DEST, SOURCE, channel_mask, copy_slots, map_factors, with_opaque_dest},
};
use crate::{
    case::{Boundary, Colour, DynamicState, Start},
    desc::{
        ALPHA, BlendOp, Enumeration, Equation,
        Factor::{self, *},
        TARGET_SLOTS, WRITE_ALL,
    },
    format::{Format, Texel},
    kernel::{merge::Sample, scalar},
    validate::DrawState,
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "held-out-new-output-stays-masked",
        group: Group::StaleState,
        source: commit!(angle "e00995d4d5"),
        description: "A slot that a draw had no output for stays unwritten when later draws have one, until \
            some slot's state changes or a pass starts. Adapted: an undeclared output stands for \
            a disabled draw buffer.",
        hook: Hook::Draws(new_output_stays_masked),
    },
    Fix {
        name: "held-out-clear-overwrites-constant",
        group: Group::StaleState,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/f9399f70",
        description: "When a target starts with a clear, a dynamic constant is the colour of the last such \
            clear until the constant first changes or a second pass starts. Adapted: the \
            original's clear overwrote the stencil reference.",
        hook: Hook::Draws(clear_overwrites_constant),
    },
    Fix {
        name: "held-out-shared-state-judged-redundant",
        group: Group::StaleState,
        source: commit!(angle "df95757667"),
        description: "A draw without independent blending sends nothing if slot 0 already has its state, \
            so the other slots keep what an independent draw gave them, until slot 0's state \
            changes or a command buffer starts. Adapted: the commit's shortcut, without its \
            record of per-slot calls.",
        hook: Hook::Draws(shared_state_judged_redundant),
    },
    Fix {
        name: "held-out-output-1-always-second-source",
        group: Group::WrongSlot,
        source: commit!(dxvk "dbd7db332"),
        description: "Output 1 goes to slot 0 as its second source even without dual-source blending, and \
            never reaches slot 1. Chosen: slot 1 stays untouched.",
        hook: Hook::Target(|job| {
            if job.slot == 1 {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "held-out-missing-alpha-judged-by-slot-0",
        group: Group::WrongSlot,
        source: commit!(dxvk "f360f2653"),
        description: "When slot 0's format has no alpha, DEST_ALPHA acts as ONE and INV_DEST_ALPHA as ZERO \
            on every slot. Adapted: the commit's rewrite, with slot 0's flag read for all slots.",
        hook: Hook::Target(|job| {
            if job.case.target(0).is_some_and(|target| !target.format.has_alpha()) {
                map_factors(&mut job.merge.state, with_opaque_dest);
            }
        }),
    },
    Fix {
        name: "held-out-output-looked-up-by-rank",
        group: Group::WrongSlot,
        source: commit!(angle "a15472a3e0"),
        description: "A target above an unbound slot is written only if the shader also declares the \
            output numbered by its place among the bound targets. Adapted: the original confused \
            the indices of attachments and draw buffers.",
        hook: Hook::Target(|job| {
            let rank = job.case.bound_targets().filter(|&(slot, _)| slot < job.slot).count();
            if job.draw().output(rank).is_none() {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "held-out-key-lacks-alpha-equation",
        group: Group::CacheKey,
        source: commit!(angle "fe34780f46"),
        description: "For the device's life, a pipeline that differs from an earlier one only in alpha \
            equations gets the earlier ones. Adapted: the original's short length reached only \
            the hash, and cut off other fields.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Device,
                |p| {
                    p.without(|state| {
                        state.targets.iter_mut().for_each(|target| target.alpha = Equation::REPLACE)
                    })
                },
                |state, first| copy_slots(state, &first.state, |to, from| to.alpha = from.alpha),
            )
        }),
    },
    Fix {
        name: "held-out-key-lacks-dual-source",
        group: Group::CacheKey,
        source: commit!(dxvk "e74411704"),
        description: "Within a case, a shader is keyed by its outputs alone, and one first built without \
            dual-source blending gives a second source of zero. Adapted: the original never built \
            the dual-source variant.",
        hook: Hook::Draws(|run| reuse(run, Lifetime::Case, |p| p.outputs, lose_second_source)),
    },
    Fix {
        name: "held-out-constant-clamped-when-set",
        group: Group::Operand,
        source: commit!(angle "166875eb84"),
        description: "The constant is clamped to 0 to 1 whatever the format, which shows on float and \
            SNORM targets.",
        hook: Hook::Operands(
            |job| scalar::clamp_range(job.merge.format) != Some((0.0, 1.0)),
            |_, operands| {
                operands[CONSTANT] = operands[CONSTANT].map(|value| scalar::clamp(value, (0.0, 1.0)))
            },
        ),
    },
    Fix {
        name: "held-out-565-dest-read-reversed",
        group: Group::Operand,
        source: commit!(angle "e04b719876"),
        description: "When blending to B5G6R5_UNORM, the destination's red and blue change places. \
            Adapted: the original reversed them in its pixel functions, for writing too.",
        hook: Hook::Operands(
            |job| job.merge.format == Format::B5G6R5Unorm,
            |_, operands| operands[DEST].swap(0, 2),
        ),
    },
    Fix {
        name: "held-out-a8-takes-source-red",
        group: Group::Operand,
        source: "https://github.com/HansKristian-Work/vkd3d-proton/commit/78c952ee",
        description: "On A8_UNORM, the source's red stands in for its alpha, whether or not the draw \
            blends. Chosen: the alpha equation and the mask's alpha bit still apply.",
        hook: Hook::Texel(|job| job.merge.format == Format::A8Unorm, take_red_as_alpha),
    },
    Fix {
        name: "held-out-new-pass-overtakes-writes",
        group: Group::Intermittent,
        source: commit!(angle "2613cdba80"),
        description: "Every 3rd draw of a command buffer, if it starts a pass, reads the destination as it \
            was before the case's first draw. Chosen: when the missing barrier matters, and how \
            old the contents are.",
        hook: Hook::Texel(
            |job| job.position % 3 == 2 && job.draw().boundary == Boundary::Pass,
            read_starting_contents,
        ),
    },
    Fix {
        name: "held-out-racing-pipeline-lookup",
        group: Group::Intermittent,
        source: "https://github.com/HansKristian-Work/vkd3d-proton/commit/70a40e17",
        description: "One in 25 of the draws that change per-slot state, at random, gets that of a random \
            earlier draw of the case. Chosen: the rate, and that the unguarded look-up finds \
            another entry.",
        hook: Hook::Draws(racing_lookup),
    },
    Fix {
        name: "held-out-factors-cast-unconverted",
        group: Group::ManyFaces,
        source: commit!(angle "1505c7500d"),
        description: "In all four factor fields, the low byte of a factor's OpenGL number is read as a \
            Vulkan factor: SRC_ALPHA acts as SRC_COLOR, DEST_COLOR as SRC_ALPHA, and so on. \
            Chosen: the second-source factors, which the original lacked, are right.",
        hook: Hook::Target(|job| map_factors(&mut job.merge.state, cast_unconverted)),
    },
    Fix {
        name: "held-out-second-source-factors-default",
        group: Group::ManyFaces,
        source: commit!(dxvk "cf6fa603d"),
        description: "In all four factor fields, each factor that names the second source acts as ONE. \
            Adapted: the original's wrong default caught only invalid factors.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |factor| if factor.is_dual_source() { One } else { factor })
        }),
    },
    Fix {
        name: "held-out-differing-slots-skip-blending",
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
        name: "held-out-coverage-export-skips-sample-mask",
        group: Group::SkippedStage,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/cda8a2cf",
        description: "When the shader exports coverage, the sample mask is ignored. Adapted: the commit \
            folds the mask into the shader's coverage, and here an export overwrites it.",
        hook: Hook::Target(|job| {
            job.merge.sample_mask = job.draw().coverage.unwrap_or(job.merge.sample_mask)
        }),
    },
    Fix {
        name: "held-out-packed-float-mask-all-or-nothing",
        group: Group::Misread,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/e6a8409b",
        description: "On R11G11B10_FLOAT, a write mask with any colour bit acts as a full one. Adapted: \
            the commit's stopgap for the shared-exponent format, on the other packed float.",
        hook: Hook::Target(|job| {
            let (format, mask) = (job.merge.format, &mut job.merge.state.write_mask);
            if format == Format::R11G11B10Float && *mask & channel_mask(format) != 0 {
                *mask = WRITE_ALL;
            }
        }),
    },
    Fix {
        name: "held-out-unseparated-alpha-adds",
        group: Group::Misread,
        source: commit!(dxvk "1aacde0d4"),
        description: "An alpha equation that is the same as the colour equation acts as ONE, ONE, ADD. \
            Adapted: equal equations stand for separate alpha blending being off.",
        hook: Hook::Target(|job| {
            let state = &mut job.merge.state;
            if state.alpha == state.colour {
                state.alpha = Equation::new(One, One, BlendOp::Add);
            }
        }),
    },
    Fix {
        name: "held-out-dest-factor-read-as-alpha-op",
        group: Group::Misread,
        source: commit!(angle "19fafa4b08"),
        description: "BlendOpAlpha is taken from the number of DestBlendAlpha: ADD for ZERO, SUBTRACT for \
            ONE and MAX for SRC_ALPHA. Adapted: Direct3D's numbers are used, and one that names \
            no op gives ADD.",
        hook: Hook::Target(|job| {
            let alpha = &mut job.merge.state.alpha;
            alpha.op = BlendOp::from_number(alpha.dest.number()).unwrap_or(BlendOp::Add);
        }),
    },
];

fn new_output_stays_masked(run: Run) {
    let mut masked = [false; TARGET_SLOTS];
    run.each(|step| {
        let refreshes = step.starts_pass() || step.changes(|state| state.targets);
        for (slot, is_masked) in masked.iter_mut().enumerate() {
            *is_masked = (*is_masked && !refreshes) || step.draw.output(slot).is_none();
            if *is_masked && step.draw.output(slot).is_some() {
                step.state.targets[slot].write_mask = 0;
            }
        }
    });
}

fn clear_overwrites_constant(run: Run) {
    let cleared = run.case.bound_targets().filter(|(_, target)| target.start == Start::Clear).last();
    let mut left = cleared.map(|(_, target)| {
        Colour::from_floats(target.format.decode(target.dest_at(0)).map(|value| value as f32))
    });
    let mut is_first = true;
    run.each(|step| {
        if !std::mem::take(&mut is_first) && (step.starts_pass() || step.changes(|state| state.blend_factor))
        {
            left = None;
        }
        if let Some(colour) = left.filter(|_| step.draw.dynamic.contains(DynamicState::BLEND_FACTOR)) {
            step.state.blend_factor = colour;
        }
    });
}

fn shared_state_judged_redundant(run: Run) {
    let mut sent = None;
    run.each(|step| {
        let refreshes = step.draw.blend.IndependentBlendEnable.get()
            || step.starts_buffer()
            || step.changes(|state| state.targets[0]);
        match sent {
            Some(sent) if !refreshes => step.state.targets = sent,
            _ => sent = Some(step.state.targets),
        }
    });
}

fn lose_second_source(state: &mut DrawState, first: &Pipeline) {
    if !first.state.is_dual_source() {
        map_factors(&mut state.targets[0], |factor| match factor {
            Src1Color | Src1Alpha => Zero,
            InvSrc1Color | InvSrc1Alpha => One,
            _ => factor,
        });
    }
}

fn take_red_as_alpha(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    let merge = &job.merge;
    let mut operands = scalar::operands(merge, sample, dest);
    operands[SOURCE][ALPHA] = operands[SOURCE][0];
    let colour = if merge.state.blend_enable {
        scalar::blend_with(merge, &operands, |factor, channel| scalar::weigh(factor, channel, &operands))
    } else {
        operands[SOURCE]
    };
    Some(scalar::store(merge.format, colour))
}

fn read_starting_contents(job: &Job, sample: Sample, _: Texel) -> Option<Texel> {
    let (rect, offset) = (job.merge.rect, sample.offset as u32);
    let pixel = (rect.y + offset / rect.width) * job.merge.target_width + rect.x + offset % rect.width;
    Some(scalar::merged(&job.merge, sample, job.case.target(job.slot)?.dest_at(pixel as usize)))
}

fn racing_lookup(run: Run) {
    let mut built = Vec::new();
    run.each(|step| {
        if step.changes(|state| state.targets) {
            let earlier = built.len();
            built.push(step.state.targets);
            if earlier > 0 && step.memory.rng.u32(..25) == 0 {
                step.state.targets = built[step.memory.rng.usize(..earlier)];
            }
        }
    });
}

fn cast_unconverted(factor: Factor) -> Factor {
    match factor {
        SrcColor => Zero,
        InvSrcColor | BlendFactor => One,
        SrcAlpha | InvBlendFactor => SrcColor,
        InvSrcAlpha | AlphaFactor => InvSrcColor,
        DestAlpha | InvAlphaFactor => DestColor,
        InvDestAlpha => InvDestColor,
        DestColor => SrcAlpha,
        InvDestColor => InvSrcAlpha,
        SrcAlphaSat => DestAlpha,
        _ => factor,
    }
}
