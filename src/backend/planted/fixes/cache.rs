//! A cache of pipelines, with the key left to the fault.

use super::{
    Run,
    hook::Step,
    parts::{PLAIN, copy_equations},
};
use crate::{
    case::Colour,
    desc::{LogicOp, TARGET_SLOTS},
    format::{Format, Scalar},
    validate::DrawState,
};
use rustc_hash::FxHashMap;
use std::{
    array::from_fn,
    hash::{DefaultHasher, Hash, Hasher},
};

/// The number of entries at which a cache is emptied.
const CAPACITY: usize = 4096;

/// The pipeline that was first built for each key, by the key's hash.
pub type Cache = FxHashMap<u64, Pipeline>;

/// How long a cache keeps its entries.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Device,
    Case,
    CommandBuffer,
}

/// All that a draw's pipeline is built from. Its hash is a sound key.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    /// The draw's state, with the constant and whatever has no effect set to defaults.
    pub state: DrawState,
    /// No part of the key, since it is set by a command.
    pub constant: Colour,
    pub formats: [Option<Format>; TARGET_SLOTS],
    pub outputs: [Option<Scalar>; TARGET_SLOTS],
    pub slots: usize,
    pub samples: u32,
}

impl Hash for Pipeline {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.state, self.formats, self.outputs, self.slots, self.samples).hash(hasher);
    }
}

impl Pipeline {
    fn of(step: &Step) -> Self {
        let slots = step.case.targets.len().min(TARGET_SLOTS);
        let mut state = DrawState { blend_factor: Colour::ONES, ..*step.state };
        state.targets[slots..].fill(PLAIN);
        state
            .targets
            .iter_mut()
            .filter(|target| !target.blend_enable)
            .for_each(|target| copy_equations(target, &PLAIN));
        if !state.logic_op_enable {
            state.logic_op = LogicOp::Noop;
        }
        Self {
            state,
            constant: step.state.blend_factor,
            formats: from_fn(|slot| step.case.target(slot).map(|target| target.format)),
            outputs: from_fn(|slot| step.draw.output(slot).map(|output| output.scalar)),
            slots,
            samples: step.case.samples,
        }
    }

    /// The pipeline with a piece of state blanked.
    pub fn without(mut self, blank: fn(&mut DrawState)) -> Self {
        blank(&mut self.state);
        self
    }
}

/// Looks each draw up by `key`. On a hit, `inherit` gives it something of the pipeline found.
pub fn reuse<K: Hash>(
    run: Run,
    lifetime: Lifetime,
    key: fn(Pipeline) -> K,
    inherit: fn(&mut DrawState, &Pipeline),
) {
    if lifetime == Lifetime::Case {
        run.memory.cache.clear();
    }
    run.each(|step| {
        if step.memory.cache.len() >= CAPACITY
            || (lifetime == Lifetime::CommandBuffer && step.starts_buffer())
        {
            step.memory.cache.clear();
        }
        let (pipeline, mut hasher) = (Pipeline::of(step), DefaultHasher::new());
        key(pipeline).hash(&mut hasher);
        step.memory
            .cache
            .entry(hasher.finish())
            .and_modify(|first| inherit(step.state, first))
            .or_insert(pipeline);
    });
}
