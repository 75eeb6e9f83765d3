//! State that is stale by more than one draw, or only at some point in a pass.

use super::{
    Fix, Group, Hook, Run,
    parts::{PLAIN, copy_equations, copy_mask, copy_ops, copy_slots, factors, masks},
};
use crate::{
    case::{Colour, DynamicState, Start},
    desc::{BlendOp, Equation, Factor, TARGET_SLOTS, WRITE_ALL},
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "sample-mask-waits-for-blend-change",
        group: Group::StaleState,
        source: commit!(mesa "79b36168e00"),
        description: "A dynamic sample mask takes effect only at the start of a command buffer or when \
            some slot's state changes; until then the old mask stays. Chosen: which other \
            changes refresh it.",
        hook: Hook::Draws(sample_mask_waits),
    },
    Fix {
        name: "alpha-to-coverage-stays-off-after-export",
        group: Group::StaleState,
        source: commit!(dxvk "09857dcaa"),
        description: "Alpha-to-coverage that a shader turned off by exporting coverage stays off for later \
            shaders, until the enable or the sample mask changes or a command buffer starts. \
            Adapted: only this direction is stale.",
        hook: Hook::Draws(alpha_to_coverage_stays_off),
    },
    Fix {
        name: "blending-lost-at-new-pass",
        group: Group::StaleState,
        source: commit!(mesa "97938dac36e"),
        description: "When a new pass in the same command buffer begins with the per-slot state that the \
            last ended with, blending is off until that state changes or a command buffer \
            starts. Chosen: which of the pipeline's state is lost.",
        hook: Hook::Draws(blending_lost_at_new_pass),
    },
    Fix {
        name: "constant-lost-at-new-command-buffer",
        group: Group::StaleState,
        source: commit!(mesa "66334847744"),
        description: "When a later command buffer of a case begins with the constant that the last ended \
            with, the constant is zero until it changes. Chosen: that only the constant is lost, \
            and its value.",
        hook: Hook::Draws(constant_lost_at_new_buffer),
    },
    Fix {
        name: "masks-revert-at-new-pass",
        group: Group::StaleState,
        source: commit!(mesa "05e868925c2"),
        description: "When a pass begins with the write masks that the last ended with, it gets those of \
            the last pass's first draw until the masks change. Chosen: which state is wrong, and \
            where it comes from.",
        hook: Hook::Draws(masks_revert_at_new_pass),
    },
    Fix {
        name: "equations-sent-only-if-slot-0-blends",
        group: Group::StaleState,
        source: commit!(mesa "f90ee6eb2b9"),
        description: "While slot 0 does not blend, other slots keep the equations from the command \
            buffer's last draw in which it did, or ONE, ZERO, ADD without one. Adapted: the \
            commit's shortcut, on a device with an enable for each slot.",
        hook: Hook::Draws(equations_wait_for_slot_0),
    },
    Fix {
        name: "dynamic-ops-wait-for-other-change",
        group: Group::StaleState,
        source: commit!(angle "9ddc6e36c1"),
        description: "With a dynamic equation, new blend ops take effect only when a factor or write mask \
            changes too, or a command buffer starts. Adapted: the wrong dirty bit was harmless \
            in the original.",
        hook: Hook::Draws(ops_wait),
    },
    Fix {
        name: "empty-mask-workaround-lingers",
        group: Group::StaleState,
        source: commit!(angle "ae2d0a0e86"),
        description: "After a draw with an empty write mask, that slot blends with ZERO, ONE, ADD until \
            its enable or equations change or a command buffer starts. Adapted: it is tracked \
            for each slot.",
        hook: Hook::Draws(empty_mask_lingers),
    },
    Fix {
        name: "dynamic-constant-latched-by-pass",
        group: Group::StaleState,
        source: "https://github.com/flutter/flutter/pull/192475",
        description: "A draw with a dynamic constant gets the constant of its pass's first draw. Adapted: \
            in the original nothing set the constant at all.",
        hook: Hook::Draws(constant_latched_by_pass),
    },
    Fix {
        name: "clear-leaves-full-mask",
        group: Group::StaleState,
        source: commit!(mesa "882476fea3b"),
        description: "A target that starts with a clear has every channel written from the case's first \
            draw until its write mask first changes or a second pass starts. Adapted: a clear \
            stands for the original's blit.",
        hook: Hook::Draws(clear_leaves_full_mask),
    },
    Fix {
        name: "equations-missed-while-slot-unused",
        group: Group::StaleState,
        source: commit!(angle "6f1c39b52b"),
        description: "Equations are sent when they change or a command buffer starts, but only to slots \
            that the draw outputs to; a slot that missed them keeps its older ones, at first \
            ONE, ZERO, ADD. Adapted: an undeclared output stands for an absent attachment.",
        hook: Hook::Draws(equations_missed_while_unused),
    },
    Fix {
        name: "new-output-stays-masked",
        group: Group::StaleState,
        source: commit!(angle "e00995d4d5"),
        description: "A slot that a draw had no output for stays unwritten when later draws have one, until \
            some slot's state changes or a pass starts. Adapted: an undeclared output stands for \
            a disabled draw buffer.",
        hook: Hook::Draws(new_output_stays_masked),
    },
    Fix {
        name: "clear-overwrites-constant",
        group: Group::StaleState,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/f9399f70",
        description: "When a target starts with a clear, a dynamic constant is the colour of the last such \
            clear until the constant first changes or a second pass starts. Adapted: the \
            original's clear overwrote the stencil reference.",
        hook: Hook::Draws(clear_overwrites_constant),
    },
    Fix {
        name: "shared-state-judged-redundant",
        group: Group::StaleState,
        source: commit!(angle "df95757667"),
        description: "A draw without independent blending sends nothing if slot 0 already has its state, \
            so the other slots keep what an independent draw gave them, until slot 0's state \
            changes or a command buffer starts. Adapted: the commit's shortcut, without its \
            record of per-slot calls.",
        hook: Hook::Draws(shared_state_judged_redundant),
    },
];

fn sample_mask_waits(run: Run) {
    let mut sent = u32::MAX;
    run.each(|step| {
        let is_dynamic = step.draw.dynamic.contains(DynamicState::SAMPLE_MASK);
        if !is_dynamic || step.starts_buffer() || step.changes(|state| state.targets) {
            sent = step.state.sample_mask;
        }
        step.state.sample_mask = sent;
    });
}

fn alpha_to_coverage_stays_off(run: Run) {
    let mut is_off = false;
    run.each(|step| {
        if step.starts_buffer() || step.changes(|state| (state.alpha_to_coverage, state.sample_mask)) {
            is_off = step.draw.coverage.is_some();
        }
        step.state.alpha_to_coverage &= !is_off;
    });
}

fn blending_lost_at_new_pass(run: Run) {
    let mut is_lost = false;
    run.each(|step| {
        is_lost =
            (is_lost || step.starts_pass()) && !step.starts_buffer() && !step.changes(|state| state.targets);
        step.state.targets.iter_mut().for_each(|target| target.blend_enable &= !is_lost);
    });
}

fn constant_lost_at_new_buffer(run: Run) {
    let mut is_lost = false;
    run.each(|step| {
        is_lost = (is_lost || step.starts_buffer()) && !step.changes(|state| state.blend_factor);
        if is_lost {
            step.state.blend_factor = Colour::default();
        }
    });
}

fn masks_revert_at_new_pass(run: Run) {
    let (mut first_of_pass, mut reverted) = (None, None);
    run.each(|step| {
        if step.starts_pass() {
            reverted = first_of_pass.replace(*step.state);
        }
        reverted = reverted.filter(|_| !step.changes(masks));
        if let Some(old) = &reverted {
            copy_slots(step.state, old, copy_mask);
        }
    });
}

fn equations_wait_for_slot_0(run: Run) {
    let mut sent = [PLAIN; TARGET_SLOTS];
    run.each(|step| {
        if step.state.targets[0].blend_enable {
            sent = step.state.targets;
        } else if step.starts_buffer() {
            sent = [PLAIN; TARGET_SLOTS];
        }
        step.state.targets.iter_mut().zip(&sent).for_each(|(target, sent)| copy_equations(target, sent));
    });
}

fn ops_wait(run: Run) {
    let mut sent = None;
    run.each(|step| {
        let refreshes = !step.draw.dynamic.contains(DynamicState::EQUATION)
            || step.starts_buffer()
            || step.changes(|state| (masks(state), state.targets.each_ref().map(factors)));
        match &sent {
            Some(sent) if !refreshes => copy_slots(step.state, sent, copy_ops),
            _ => sent = Some(*step.state),
        }
    });
}

fn empty_mask_lingers(run: Run) {
    const KEEP: Equation = Equation::new(Factor::Zero, Factor::One, BlendOp::Add);
    let mut lingering = [false; TARGET_SLOTS];
    run.each(|step| {
        for (slot, lingers) in lingering.iter_mut().enumerate() {
            let refreshes = step.changes(|state| {
                let target = state.targets[slot];
                (target.blend_enable, target.colour, target.alpha)
            });
            *lingers &= !refreshes && !step.starts_buffer();
            let target = &mut step.state.targets[slot];
            if *lingers {
                (target.blend_enable, target.colour, target.alpha) = (true, KEEP, KEEP);
            }
            *lingers |= target.write_mask == 0;
        }
    });
}

fn constant_latched_by_pass(run: Run) {
    let mut latched = Colour::ONES;
    run.each(|step| {
        if step.starts_pass() {
            latched = step.state.blend_factor;
        } else if step.draw.dynamic.contains(DynamicState::BLEND_FACTOR) {
            step.state.blend_factor = latched;
        }
    });
}

fn clear_leaves_full_mask(run: Run) {
    let case = run.case;
    let mut full: Vec<_> = case
        .bound_targets()
        .filter(|(_, target)| target.start == Start::Clear)
        .map(|(slot, _)| slot)
        .collect();
    let mut is_first = true;
    run.each(|step| {
        if !std::mem::take(&mut is_first) {
            full.retain(|&slot| !step.starts_pass() && !step.changes(|state| state.targets[slot].write_mask));
        }
        full.iter().for_each(|&slot| step.state.targets[slot].write_mask = WRITE_ALL);
    });
}

fn equations_missed_while_unused(run: Run) {
    let mut sent = [PLAIN; TARGET_SLOTS];
    run.each(|step| {
        for (slot, sent) in sent.iter_mut().enumerate() {
            let is_dirty = step.starts_buffer()
                || step.changes(|state| (state.targets[slot].colour, state.targets[slot].alpha));
            if is_dirty && step.draw.output(slot).is_some() {
                *sent = step.state.targets[slot];
            }
            copy_equations(&mut step.state.targets[slot], sent);
        }
    });
}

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
