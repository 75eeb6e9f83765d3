//! Outputs and per-target state that reach the wrong slot.

use super::{
    Fix, Group, Hook, Job,
    parts::{channel_mask, copy_equations, copy_mask, map_factors, with_opaque_dest},
};
use crate::{case::Output, desc::WRITE_ALL, validate::TargetState};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "state-compacted-over-unbound-slots",
        group: Group::WrongSlot,
        source: commit!(mesa "cce65471b86"),
        description: "A target above an unbound slot gets the state of the slot that it would have if the \
            bound targets were packed together. Adapted: the commit's compaction, applied to the \
            targets and not to their state.",
        hook: Hook::Target(|job| {
            let rank = job.case.bound_targets().take_while(|&(slot, _)| slot < job.slot).count();
            job.merge.state = job.state.targets[rank];
        }),
    },
    Fix {
        name: "outputs-compacted-over-gaps",
        group: Group::WrongSlot,
        source: commit!(mesa "41dabdc4753"),
        description: "When the shader skips an output, slot n gets the nth output that it does declare, or \
            is not written if there are too few. Chosen: slots without an output of their own \
            stay untouched.",
        hook: Hook::Target(|job| route(job, job.draw().outputs.iter().flatten().nth(job.slot))),
    },
    Fix {
        name: "slots-beyond-bound-count-dropped",
        group: Group::WrongSlot,
        source: "https://github.com/shadps4-emu/shadPS4/pull/3449",
        description: "The number of bound targets is taken as the number of slots, so with a gap the \
            highest targets are not written. Chosen: the effect, which the change only suspects.",
        hook: Hook::Target(|job| {
            if job.slot >= job.case.bound_targets().count() {
                job.merge.state.write_mask = 0;
            }
        }),
    },
    Fix {
        name: "unused-entries-govern-their-slots",
        group: Group::WrongSlot,
        source: commit!(mesa "64af1d92489"),
        description: "Without independent blending, each slot above 0 uses its own entry of the \
            descriptor, which should be ignored, in place of entry 0.",
        hook: Hook::Target(|job| {
            let blend = &job.draw().blend;
            if job.slot > 0 && !blend.IndependentBlendEnable.get() {
                job.merge.state = TargetState::of(&blend.RenderTarget[job.slot]);
            }
        }),
    },
    Fix {
        name: "shared-state-blends-only-slot-0",
        group: Group::WrongSlot,
        source: commit!(mesa "97ddeed949c"),
        description: "Without independent blending, slots above 0 do not blend, though they do get entry \
            0's write mask.",
        hook: Hook::Target(|job| {
            job.merge.state.blend_enable &= job.slot == 0 || job.draw().blend.IndependentBlendEnable.get();
        }),
    },
    Fix {
        name: "slot-0-mask-for-all",
        group: Group::WrongSlot,
        source: commit!(mesa "f795735f425"),
        description: "Every slot uses slot 0's write mask. Adapted: the original took the rest of the \
            state from slot 0 too.",
        hook: Hook::Target(|job| copy_mask(&mut job.merge.state, &job.state.targets[0])),
    },
    Fix {
        name: "slot-0-equations-for-all",
        group: Group::WrongSlot,
        source: commit!(mesa "dc79b884024"),
        description: "Every slot that blends uses slot 0's equations, even if slot 0 does not blend; \
            enables and write masks are each slot's own.",
        hook: Hook::Target(|job| copy_equations(&mut job.merge.state, &job.state.targets[0])),
    },
    Fix {
        name: "coverage-export-shifts-outputs",
        group: Group::WrongSlot,
        source: commit!(mesa "ab7bd7093df"),
        description: "When the shader exports coverage, each slot above 0 gets the output one below its \
            own, or is not written if that is undeclared. Chosen: the direction, and that slot 0 \
            is right.",
        hook: Hook::Target(|job| {
            if job.draw().coverage.is_some() && job.slot > 0 {
                route(job, job.draw().output(job.slot - 1));
            }
        }),
    },
    Fix {
        name: "output-0-broadcast",
        group: Group::WrongSlot,
        source: commit!(mesa "b5b87c4ed1d"),
        description: "When the shader declares output 0, every slot that is written gets it in place of \
            its own output. Adapted: the original broadcast only for shaders marked so, and \
            hung.",
        hook: Hook::Target(|job| job.merge.source = job.draw().output(0).unwrap_or(job.merge.source)),
    },
    Fix {
        name: "second-source-overwrites-first",
        group: Group::WrongSlot,
        source: commit!(mesa "27a8aab8829"),
        description: "Under dual-source blending, output 1 is both the source and the second source. \
            Chosen: which of the two aliased outputs wins.",
        hook: Hook::Target(|job| {
            if job.case.states()[job.index].is_dual_source() {
                job.merge.source = job.merge.second_source;
            }
        }),
    },
    Fix {
        name: "upper-slots-wrap-to-lower-state",
        group: Group::WrongSlot,
        source: commit!(mesa "97ddeed949c"),
        description: "Slots 4 to 7 use the state of slots 0 to 3. Adapted: the commit's hardware has state \
            for four targets, and here it offers eight.",
        hook: Hook::Target(|job| {
            if job.slot >= 4 {
                job.merge.state = job.state.targets[job.slot - 4];
            }
        }),
    },
    Fix {
        name: "mask-judged-full-by-slot-0-format",
        group: Group::WrongSlot,
        source: commit!(mesa "8c84a82383f"),
        description: "Without independent blending, a write mask that covers all the channels of slot 0's \
            format is taken as full on every other slot.",
        hook: Hook::Target(mask_judged_by_slot_0),
    },
    Fix {
        name: "output-1-always-second-source",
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
        name: "missing-alpha-judged-by-slot-0",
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
        name: "output-looked-up-by-rank",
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
];

/// Gives a slot another output, whose bits it reads as its own type. Without one it is not written.
fn route<'a>(job: &mut Job<'a>, output: Option<&'a Output>) {
    match output {
        Some(output) => job.merge.source = output,
        None => job.merge.state.write_mask = 0,
    }
}

fn mask_judged_by_slot_0(job: &mut Job) {
    let Some(first) = job.case.target(0) else { return };
    let mask = &mut job.merge.state.write_mask;
    if !job.case.draws[job.index].blend.IndependentBlendEnable.get()
        && channel_mask(first.format) & !*mask == 0
    {
        *mask = WRITE_ALL;
    }
}
