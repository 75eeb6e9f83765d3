//! Caches whose key lacks a field, so that a draw gets what was built for an earlier one.

use super::{
    Fix, Group, Hook,
    cache::{Lifetime, Pipeline, reuse},
    parts::{PLAIN, channel_mask, copy_mask, copy_ops, copy_slots, map_factors, with_opaque_dest},
};
use crate::{
    desc::{Equation, Factor::*, LogicOp},
    validate::DrawState,
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "key-lacks-target-channels",
        group: Group::CacheKey,
        source: commit!(angle "03ef7406de"),
        description: "For the device's life, a blend state keeps its write masks cut down to the channels \
            of the formats that it first met with the same slots bound. Chosen: the cache's \
            size.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Device,
                |p| (p.state, p.formats.map(|format| format.is_some())),
                cut_masks_to_formats,
            )
        }),
    },
    Fix {
        name: "key-lacks-formats",
        group: Group::CacheKey,
        source: commit!(mesa "00989d5bfc2"),
        description: "For the device's life, a pipeline first built for a format without alpha keeps \
            DEST_ALPHA as ONE and INV_DEST_ALPHA as ZERO on every other format. Chosen: what \
            depends on the missing format.",
        hook: Hook::Draws(|run| reuse(run, Lifetime::Device, |p| (p.state, p.outputs), fold_missing_alpha)),
    },
    Fix {
        name: "key-lacks-sample-count",
        group: Group::CacheKey,
        source: "https://github.com/google/filament/pull/8901",
        description: "For the device's life, a pipeline writes only as many samples as the targets had \
            when it was first built. Chosen: the sample count, of all that the missing target \
            decides.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Device,
                |p| Pipeline { samples: 0, ..p },
                |state, first| state.sample_mask &= u32::MAX >> (32 - first.samples),
            )
        }),
    },
    Fix {
        name: "key-lacks-sample-mask",
        group: Group::CacheKey,
        source: commit!(mesa "79b36168e00"),
        description: "For the device's life, a multisampled pipeline keeps the sample mask that it was \
            first built with. Adapted: a missed recompilation becomes a missing field.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Device,
                |p| p.without(|state| state.sample_mask = 0),
                |state, first| {
                    if first.samples > 1 {
                        state.sample_mask = first.state.sample_mask;
                    }
                },
            )
        }),
    },
    Fix {
        name: "key-counts-slots-not-bindings",
        group: Group::CacheKey,
        source: commit!(mesa "bdef17b052b"),
        description: "For the device's life, a shader is keyed by its outputs and the number of slots, and \
            never writes a slot that was unbound when it was first built. Adapted: the original \
            wrote to absent targets.",
        hook: Hook::Draws(|run| reuse(run, Lifetime::Device, |p| (p.outputs, p.slots), drop_unbound_slots)),
    },
    Fix {
        name: "key-lacks-slot-count",
        group: Group::CacheKey,
        source: commit!(mesa "3e14a482daf"),
        description: "For the device's life, a shader is keyed by its outputs alone, and never writes \
            beyond the number of slots that it was first built for.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Device,
                |p| p.outputs,
                |state, first| {
                    state.targets[first.slots..].iter_mut().for_each(|target| target.write_mask = 0)
                },
            )
        }),
    },
    Fix {
        name: "key-lacks-write-masks",
        group: Group::CacheKey,
        source: "https://github.com/GPUOpen-LibrariesAndSDKs/V-EZ/issues/84",
        description: "Within a case, a pipeline that differs from an earlier one only in write masks gets \
            the earlier masks. Adapted: the original's key missed all per-target state.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Case,
                |p| p.without(|state| state.targets.iter_mut().for_each(|target| target.write_mask = 0)),
                |state, first| copy_slots(state, &first.state, copy_mask),
            )
        }),
    },
    Fix {
        name: "key-ends-after-entry-0",
        group: Group::CacheKey,
        source: commit!(mesa "847ac8ec5ff"),
        description: "Within a case, a pipeline that differs from an earlier one only in slots above 0 \
            gets the earlier state for them. Adapted: the commit's short key, used under \
            independent blending too.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Case,
                |p| p.without(|state| state.targets[1..].fill(PLAIN)),
                |state, first| state.targets[1..].copy_from_slice(&first.state.targets[1..]),
            )
        }),
    },
    Fix {
        name: "key-lacks-logic-op",
        group: Group::CacheKey,
        source: commit!(mesa "dacaf7ec06f"),
        description: "Within a command buffer, a pipeline that differs from an earlier one only in which \
            logic op it enables gets the earlier op. Adapted: the original left the field unset \
            in some keys only.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::CommandBuffer,
                |p| p.without(|state| state.logic_op = LogicOp::Noop),
                |state, first| state.logic_op = first.state.logic_op,
            )
        }),
    },
    Fix {
        name: "key-lacks-alpha-to-coverage",
        group: Group::CacheKey,
        source: commit!(angle "bd5a7f24a4"),
        description: "Within a case, a pipeline that differs from an earlier one only in alpha-to-coverage \
            gets the earlier setting. Adapted: the commit moves this field ahead of the look-up, \
            and fixed no wrong pixels.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::Case,
                |p| p.without(|state| state.alpha_to_coverage = false),
                |state, first| state.alpha_to_coverage = first.state.alpha_to_coverage,
            )
        }),
    },
    Fix {
        name: "key-lacks-blend-ops",
        group: Group::CacheKey,
        source: commit!(mesa "5f73726013f"),
        description: "Within a command buffer, a pipeline that differs from an earlier one only in blend \
            ops gets the earlier ops. Adapted: the comparison that forgot the ops becomes a \
            cache's.",
        hook: Hook::Draws(|run| {
            reuse(
                run,
                Lifetime::CommandBuffer,
                |p| p.without(|state| state.targets.iter_mut().for_each(|target| copy_ops(target, &PLAIN))),
                |state, first| copy_slots(state, &first.state, copy_ops),
            )
        }),
    },
    Fix {
        name: "key-lacks-baked-constant",
        group: Group::CacheKey,
        source: commit!(dxvk "661a8cd25"),
        description: "Within a case, a pipeline keeps the constant that it was first built with. Adapted: \
            the commit settles which pipelines take the constant dynamically, and here none \
            does.",
        hook: Hook::Draws(|run| {
            reuse(run, Lifetime::Case, |p| p, |state, first| state.blend_factor = first.constant)
        }),
    },
    Fix {
        name: "key-lacks-alpha-equation",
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
        name: "key-lacks-dual-source",
        group: Group::CacheKey,
        source: commit!(dxvk "e74411704"),
        description: "Within a case, a shader is keyed by its outputs alone, and one first built without \
            dual-source blending gives a second source of zero. Adapted: the original never built \
            the dual-source variant.",
        hook: Hook::Draws(|run| reuse(run, Lifetime::Case, |p| p.outputs, lose_second_source)),
    },
];

fn cut_masks_to_formats(state: &mut DrawState, first: &Pipeline) {
    for (target, format) in state.targets.iter_mut().zip(first.formats) {
        target.write_mask &= format.map_or(0, channel_mask);
    }
}

fn fold_missing_alpha(state: &mut DrawState, first: &Pipeline) {
    for (target, format) in state.targets.iter_mut().zip(first.formats) {
        if format.is_some_and(|format| !format.has_alpha()) {
            map_factors(target, with_opaque_dest);
        }
    }
}

fn drop_unbound_slots(state: &mut DrawState, first: &Pipeline) {
    for (target, format) in state.targets.iter_mut().zip(first.formats) {
        if format.is_none() {
            target.write_mask = 0;
        }
    }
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
