//! Faults that strike a few draws: by chance, by the device's count, or by their place in a
//! command buffer. No source gives a rate, so every rate is chosen.

use super::{
    Fix, Group, Hook, Job, Run,
    hook::Step,
    parts::{PLAIN, copy_equations, copy_mask, copy_slots},
};
use crate::{
    case::{Boundary, Colour},
    format::Texel,
    kernel::{merge::Sample, scalar},
    validate::DrawState,
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "racing-blend-enable",
        group: Group::Intermittent,
        source: commit!(mesa "8ab47b43531"),
        description: "One draw in 50, at random, gets the blend enables of the device's draw before. \
            Chosen: the rate, and which bits the racing register holds.",
        hook: Hook::Draws(|run| {
            strike(
                run,
                |step| by_chance(step, 50),
                |state, last| copy_slots(state, last, |to, from| to.blend_enable = from.blend_enable),
            )
        }),
    },
    Fix {
        name: "racing-flush-loses-draw",
        group: Group::Intermittent,
        source: commit!(mesa "9b2ebcaf4b9"),
        description: "One draw in 50, at random, writes nothing. Chosen: the rate, and that the whole draw \
            is lost.",
        hook: Hook::Draws(|run| strike(run, |step| by_chance(step, 50), |state, _| state.sample_mask = 0)),
    },
    Fix {
        name: "racing-constant-upload",
        group: Group::Intermittent,
        source: commit!(mesa "aac81387447"),
        description: "One draw in 10, at random, gets the constant of the device's draw before. Adapted: \
            the read cache that is not invalidated holds the constant.",
        hook: Hook::Draws(|run| {
            strike(run, |step| by_chance(step, 10), |state, last| state.blend_factor = last.blend_factor)
        }),
    },
    Fix {
        name: "racing-write-mask",
        group: Group::Intermittent,
        source: commit!(mesa "1f53a3e7668"),
        description: "One draw in 20, at random, gets the write masks of the device's draw before. Chosen: \
            the rate, and the effect of not breaking the batch when the masks change.",
        hook: Hook::Draws(|run| {
            strike(run, |step| by_chance(step, 20), |state, last| copy_slots(state, last, copy_mask))
        }),
    },
    Fix {
        name: "racing-first-draw",
        group: Group::Intermittent,
        source: commit!(mesa "abcf8f5b587"),
        description: "One in 10 of the draws that start a pass, at random, does not blend. Adapted: the \
            original's first draws faulted.",
        hook: Hook::Draws(|run| {
            strike(
                run,
                |step| step.starts_pass() && by_chance(step, 10),
                |state, _| state.targets.iter_mut().for_each(|target| target.blend_enable = false),
            )
        }),
    },
    Fix {
        name: "full-stream-drops-state",
        group: Group::Intermittent,
        source: commit!(mesa "66334847744"),
        description: "Every 50th draw of the device's life has no blending or logic op and writes every \
            channel. Chosen: how often the command stream fills, and that one draw suffers.",
        hook: Hook::Draws(|run| {
            strike(
                run,
                |step| step.memory.draws % 50 == 49,
                |state, _| {
                    state.targets.fill(PLAIN);
                    state.logic_op_enable = false;
                },
            )
        }),
    },
    Fix {
        name: "full-stream-drops-upper-targets",
        group: Group::Intermittent,
        source: commit!(mesa "5a70db64329"),
        description: "Every 20th draw of the device's life writes no slot above 0. Chosen: how often the \
            command stream fills, and which bindings are lost.",
        hook: Hook::Draws(|run| {
            strike(
                run,
                |step| step.memory.draws % 20 == 19,
                |state, _| state.targets[1..].iter_mut().for_each(|target| target.write_mask = 0),
            )
        }),
    },
    Fix {
        name: "tenth-draw-keeps-equations",
        group: Group::Intermittent,
        source: commit!(mesa "c63d04cb570"),
        description: "Every 10th draw of a command buffer gets the equations of the draw before. Adapted: \
            a batch holds too many states, which in the original hung.",
        hook: Hook::Draws(|run| {
            strike(run, |step| step.position % 10 == 9, |state, last| copy_slots(state, last, copy_equations))
        }),
    },
    Fix {
        name: "eighth-draw-loses-constant",
        group: Group::Intermittent,
        source: commit!(mesa "05e868925c2"),
        description: "Every 8th draw of a command buffer has a constant of zero. Chosen: when the driver \
            switches batches, and what it fails to send again.",
        hook: Hook::Draws(|run| {
            strike(run, |step| step.position % 8 == 7, |state, _| state.blend_factor = Colour::default())
        }),
    },
    Fix {
        name: "twelfth-draw-reads-empty-cache",
        group: Group::Intermittent,
        source: commit!(mesa "9b2ebcaf4b9"),
        description: "Every 12th draw of a command buffer reads the destination as zero in the first 8 \
            pixels of its rectangle. Chosen: when the colour cache is flushed too early, and \
            what it then holds.",
        hook: Hook::Texel(|job| job.position % 12 == 11, read_empty_cache),
    },
    Fix {
        name: "new-pass-overtakes-writes",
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
        name: "racing-pipeline-lookup",
        group: Group::Intermittent,
        source: commit!(vkd3d "70a40e17"),
        description: "One in 25 of the draws that change per-slot state, at random, gets that of a random \
            earlier draw of the case. Chosen: the rate, and that the unguarded look-up finds \
            another entry.",
        hook: Hook::Draws(racing_lookup),
    },
];

/// Applies `effect` to each draw that `is_struck`, given what the device's draw before asked for.
fn strike(run: Run, is_struck: fn(&mut Step) -> bool, effect: fn(&mut DrawState, &DrawState)) {
    run.each(|step| {
        if is_struck(step) {
            let last = step.memory.last.unwrap_or(*step.state);
            effect(step.state, &last);
        }
    });
}

fn by_chance(step: &mut Step, one_in: u32) -> bool {
    step.memory.rng.u32(..one_in) == 0
}

fn read_empty_cache(job: &Job, sample: Sample, _: Texel) -> Option<Texel> {
    (sample.offset < 8).then(|| scalar::merged(&job.merge, sample, Texel::default()))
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
