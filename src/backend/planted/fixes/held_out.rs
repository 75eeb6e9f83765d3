//! Faults of every group that the diagnosis has never been tuned on. Once it is, they belong with the others.

use super::{
    Fix, Group, Hook, Job, Run,
    cache::{Lifetime, reuse},
    parts::{DEST, PLAIN, factors, map_factors},
};
use crate::{
    case::{Colour, DynamicState},
    desc::{ALPHA, BlendOp, Equation, Factor::*, LogicOp, WRITE_ALL},
    format::{Encoding, Format, FormatClass, Texel},
    kernel::{merge::Sample, scalar},
    validate::{DrawState, TargetState},
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "held-out-dynamic-sample-mask-needs-sample-shading",
        group: Group::StaleState,
        source: commit!(dxvk "e2b4060d4"),
        description: "A dynamic sample mask is sent only for a per-sample shader, so other draws keep the \
            mask that their command buffer last had. Adapted: the original left the state unset.",
        hook: Hook::Draws(sample_mask_needs_sample_shading),
    },
    Fix {
        name: "held-out-new-shader-loses-constant",
        group: Group::StaleState,
        source: commit!(dxmt "b36cba7"),
        description: "After the shader's source of colours changes, the constant is zero until it changes \
            or a pass starts. Adapted: the original did not send a new shader its bindings.",
        hook: Hook::Draws(new_shader_loses_constant),
    },
    Fix {
        name: "held-out-split-loses-logic-op",
        group: Group::StaleState,
        source: commit!(vkd3d "071db500"),
        description: "A logic op that is carried over into a new command buffer is off there until it \
            changes. Adapted: the original did not bind its stream outputs again.",
        hook: Hook::Draws(split_loses_logic_op),
    },
    Fix {
        name: "held-out-key-lacks-dynamic-flags",
        group: Group::CacheKey,
        source: commit!(vkd3d "0e9a1555"),
        description: "Within a case, a draw with dynamic write masks finds an earlier pipeline with full \
            masks baked in, and writes every channel. Adapted: the commit's flags were for other state.",
        hook: Hook::Draws(key_lacks_dynamic_flags),
    },
    Fix {
        name: "held-out-shorter-key-compares-equal",
        group: Group::CacheKey,
        source: commit!(dxvk "2097f566e"),
        description: "Within a case, a shader whose outputs begin as all those of an earlier one gets that \
            shader, and its further targets stay unwritten. Adapted: outputs stand for the key's stages.",
        hook: Hook::Draws(shorter_key_compares_equal),
    },
    Fix {
        name: "held-out-key-lacks-logic-variant",
        group: Group::CacheKey,
        source: commit!(vkd3d "a36b987b"),
        description: "Within a case, a pipeline that differs from an earlier one only in having a logic op, \
            or in which, gets the earlier one's. Adapted: the original's variant was for shading rates.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Case,
                |p| p.without(|state| (state.logic_op_enable, state.logic_op) = (false, LogicOp::Noop)),
                |state, first| {
                    (state.logic_op_enable, state.logic_op) =
                        (first.state.logic_op_enable, first.state.logic_op)
                },
            )
        }),
    },
    Fix {
        name: "held-out-only-four-slots-keep-a-draw",
        group: Group::WrongSlot,
        source: commit!(swiftshader "bc63cf9c5"),
        description: "A draw that writes none of slots 0 to 3 writes no other slot either.",
        hook: Hook::Target(|job| {
            if !(0..4).any(|slot| job.case.target(slot).is_some() && job.state.targets[slot].write_mask != 0)
            {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "held-out-idle-factors-take-output-1",
        group: Group::WrongSlot,
        source: commit!(dxmt "39adbe9"),
        description: "When slot 0's factors name the second source, output 1 is taken for that although \
            blending is off. Chosen: slot 1 stays untouched.",
        hook: Hook::Target(|job| {
            if job.slot == 1 && factors(&job.state.targets[0]).iter().any(|factor| factor.is_dual_source()) {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "held-out-1010102-dest-not-extended",
        group: Group::Operand,
        source: commit!(swiftshader "3716c2068"),
        description: "When blending to R10G10B10A2_UNORM, the destination's bits are shifted up and not \
            repeated, so full colour is 1023/1024 and full alpha 3/4.",
        hook: Hook::Operands(
            |job| job.merge.format == Format::R10G10B10A2Unorm,
            |_, operands| {
                for (channel, value) in operands[DEST].iter_mut().enumerate() {
                    *value *= if channel == ALPHA { 0.75 } else { 1023.0 / 1024.0 };
                }
            },
        ),
    },
    Fix {
        name: "held-out-lowest-snorm-dest-not-clamped",
        group: Group::Operand,
        source: commit!(swiftshader "5c883d3c1"),
        description: "The lowest code of an SNORM destination enters the blender as just below -1. Adapted: \
            the original read textures and vertices so.",
        hook: Hook::Texel(
            |job| job.merge.state.blend_enable && job.merge.format.class() == FormatClass::Snorm,
            blend_with_unclamped_dest,
        ),
    },
    Fix {
        name: "held-out-rg8-dest-not-read",
        group: Group::Operand,
        source: commit!(swiftshader "e4bdbc3c8"),
        description: "When blending to R8G8_UNORM, the destination is never read. Chosen: it is 0 in all \
            four channels.",
        hook: Hook::Operands(
            |job| job.merge.format == Format::R8G8Unorm,
            |_, operands| operands[DEST] = [0.0; 4],
        ),
    },
    Fix {
        name: "held-out-internal-pipeline-stays-bound",
        group: Group::Intermittent,
        source: commit!(vkd3d "5c971f21"),
        description: "Before one in 8 passes, at random, the driver binds a pipeline of its own. Draws then \
            get no blending and a full mask until some slot's state changes. Adapted: the \
            original's was a compute pipeline.",
        hook: Hook::Draws(internal_pipeline_stays_bound),
    },
    Fix {
        name: "held-out-zero-term-passes-the-other-through",
        group: Group::ManyFaces,
        source: commit!(swiftshader "07eb16778"),
        description: "In both equations, ADD with one factor of ZERO gives the other operand, whatever its \
            factor. Adapted: the earlier choice of a pass-through op, with the commit's meaning for it.",
        hook: Hook::Target(|job| {
            for equation in [&mut job.merge.state.colour, &mut job.merge.state.alpha] {
                match (equation.op, equation.src, equation.dest) {
                    (BlendOp::Add, Zero, Zero) => {}
                    (BlendOp::Add, Zero, _) => equation.dest = One,
                    (BlendOp::Add, _, Zero) => equation.src = One,
                    _ => {}
                }
            }
        }),
    },
    Fix {
        name: "held-out-negated-term-taken-for-zero",
        group: Group::ManyFaces,
        source: commit!(swiftshader "4d65934f6"),
        description: "In both equations, subtracting from a term whose factor is ZERO gives 0, as if every \
            format clamped negative results.",
        hook: Hook::Target(|job| {
            for equation in [&mut job.merge.state.colour, &mut job.merge.state.alpha] {
                if let (BlendOp::Subtract, Zero, _) | (BlendOp::RevSubtract, _, Zero) =
                    (equation.op, equation.src, equation.dest)
                {
                    *equation = Equation::new(Zero, Zero, BlendOp::Add);
                }
            }
        }),
    },
    Fix {
        name: "held-out-alpha-factors-unhandled",
        group: Group::ManyFaces,
        source: commit!(vkd3d "7834a5b3"),
        description: "In all four factor fields, ALPHA_FACTOR and INV_ALPHA_FACTOR both act as ZERO.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |factor| match factor {
                AlphaFactor | InvAlphaFactor => Zero,
                _ => factor,
            })
        }),
    },
    Fix {
        name: "held-out-inverse-constant-read-from-alpha",
        group: Group::Misread,
        source: commit!(dxmt "53f4ead"),
        description: "In both colour factors, INV_BLEND_FACTOR acts as INV_ALPHA_FACTOR.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |own| if own == InvBlendFactor { InvAlphaFactor } else { own })
        }),
    },
    Fix {
        name: "held-out-a8-masked-by-red-bit",
        group: Group::Misread,
        source: commit!(vkd3d "42e3adc2"),
        description: "A8_UNORM is written if the write mask has red, and not if it has alpha. Chosen: the \
            commit's other half, the equations, is right.",
        hook: Hook::Target(|job| {
            if job.merge.format == Format::A8Unorm {
                job.merge.state.write_mask = (job.merge.state.write_mask & 1) << ALPHA;
            }
        }),
    },
    Fix {
        name: "held-out-unset-dynamic-constant",
        group: Group::Misread,
        source: commit!(swiftshader "f43948c7a"),
        description: "A dynamic constant that was never set is whatever the memory held. Adapted: all ones \
            stands for unset, and the memory always holds the same.",
        hook: Hook::Target(|job| {
            if job.draw().dynamic.contains(DynamicState::BLEND_FACTOR) && job.merge.constant == Colour::ONES {
                job.merge.constant = Colour::from_floats([0.3, 0.0, 0.85, 0.1]);
            }
        }),
    },
    Fix {
        name: "held-out-sample-shading-not-inferred",
        group: Group::SkippedStage,
        source: commit!(swiftshader "38db55ab5"),
        description: "A per-sample shader runs once a pixel, as sample 0. Chosen: alpha-to-coverage still \
            reads each sample's alpha.",
        hook: Hook::Texel(
            |job| job.draw().per_sample,
            |job, sample, dest| Some(scalar::merged(&job.merge, Sample { number: 0, ..sample }, dest)),
        ),
    },
    Fix {
        name: "held-out-one-sample-skips-alpha-to-coverage",
        group: Group::SkippedStage,
        source: commit!(swiftshader "8c0e550cd"),
        description: "At one sample, alpha-to-coverage has no threshold. Chosen: every alpha then covers.",
        hook: Hook::Target(|job| {
            job.merge.alpha_to_coverage = job.merge.alpha_to_coverage.filter(|_| job.case.samples > 1)
        }),
    },
];

fn sample_mask_needs_sample_shading(run: Run) {
    let mut sent = u32::MAX;
    run.each(|step| {
        if step.starts_buffer() {
            sent = u32::MAX;
        }
        if step.draw.per_sample || !step.draw.dynamic.contains(DynamicState::SAMPLE_MASK) {
            sent = step.state.sample_mask;
        }
        step.state.sample_mask = sent;
    });
}

fn new_shader_loses_constant(run: Run) {
    let (mut source, mut is_lost) = (None, false);
    run.each(|step| {
        is_lost |= source.replace(step.draw.source) != Some(step.draw.source);
        is_lost &= !step.starts_pass() && !step.changes(|state| state.blend_factor);
        if is_lost {
            step.state.blend_factor = Colour::default();
        }
    });
}

fn split_loses_logic_op(run: Run) {
    let mut is_lost = false;
    run.each(|step| {
        is_lost |= step.starts_buffer();
        is_lost &= !step.changes(|state| (state.logic_op_enable, state.logic_op));
        step.state.logic_op_enable &= !is_lost;
    });
}

fn key_lacks_dynamic_flags(run: Run) {
    let mut baked = Vec::new();
    run.each(|step| {
        let key = DrawState { blend_factor: Colour::ONES, ..*step.state };
        let targets = key.targets.map(|target| TargetState { write_mask: WRITE_ALL, ..target });
        if !step.draw.dynamic.contains(DynamicState::WRITE_MASK) {
            baked.push(key);
        } else if baked.contains(&DrawState { targets, ..key }) {
            step.state.targets = targets;
        }
    });
}

fn shorter_key_compares_equal(run: Run) {
    let mut shaders: Vec<Vec<_>> = Vec::new();
    run.each(|step| {
        let own = Vec::from_iter(step.draw.outputs.iter().map(|output| Some(output.as_ref()?.scalar)));
        match shaders.iter().find(|earlier| own.starts_with(earlier)) {
            Some(earlier) => {
                let lacking = step.state.targets.iter_mut().take(own.len()).skip(earlier.len());
                lacking.for_each(|target| target.write_mask = 0);
            }
            None => shaders.push(own),
        }
    });
}

fn blend_with_unclamped_dest(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    let merge = &job.merge;
    let mut operands = scalar::operands(merge, sample, dest);
    let code = |encoding: Encoding, word| (encoding.number(word) / encoding.limits().1) as f32;
    for (channel, encoding) in merge.format.channels() {
        operands[DEST][channel] = code(encoding, dest.0[channel]);
    }
    let colour =
        scalar::blend_with(merge, &operands, |factor, channel| scalar::weigh(factor, channel, &operands));
    Some(scalar::store(merge.format, colour))
}

fn internal_pipeline_stays_bound(run: Run) {
    let mut is_bound = false;
    run.each(|step| {
        is_bound |= step.starts_pass() && step.memory.rng.u32(..8) == 0;
        is_bound &= !step.changes(|state| state.targets);
        if is_bound {
            step.state.targets.fill(PLAIN);
        }
    });
}
