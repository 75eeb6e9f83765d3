//! Mutations of the generator's bytes that keep to its records.
//!
//! A fuzzer's own mutations insert and delete bytes, which moves every later choice, and mostly land
//! on bytes that the case does not use.

use super::features::{Reading, features};
use crate::{
    case::Case,
    generate::{DRAW_BYTES, LAYOUT_BYTES, MOST_DRAWS, case_bytes, case_from_bytes},
};
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::collections::HashSet;

/// How many bytes are tried in search of one that changes a field.
const MOST_TRIES: usize = 400;

/// One step from an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    /// Changes one field, in as many draws and targets as share it.
    ChangeField,
    /// Adds a random draw. A full case loses one first.
    AddDraw,
    /// Repeats a draw. A full case loses one first.
    DuplicateDraw,
    /// Removes a draw, unless it is the only one.
    DropDraw,
    /// Replaces the input with one that a run might generate.
    StartAfresh,
}

fn draw_count(input: &[u8]) -> usize {
    input.len().saturating_sub(LAYOUT_BYTES).div_ceil(DRAW_BYTES).clamp(1, MOST_DRAWS)
}

fn differ_in_one_field(old: &Case, new: &Case) -> bool {
    let slots = |case: &Case| case.bound_targets().map(|(slot, _)| slot).collect::<Vec<_>>();
    if old.draws.len() != new.draws.len() {
        return false;
    }
    let mut changed = HashSet::new();
    for slot in slots(old) {
        for draw in 0..old.draws.len() {
            changed.extend(Reading::of(old, draw, slot).changes(&Reading::of(new, draw, slot)));
        }
    }
    changed.len() == 1 && slots(old) == slots(new)
}

fn change_field(input: &mut [u8], rng: &mut Rng) {
    let old = case_from_bytes(input);
    for _ in 0..MOST_TRIES {
        let place = rng.usize(..input.len());
        let byte = std::mem::replace(&mut input[place], rng.u8(..));
        let new = case_from_bytes(input);
        if new != old && differ_in_one_field(&old, &new) {
            return;
        }
        input[place] = byte;
    }
}

impl Mutation {
    /// The mutated input, in whole records.
    pub fn apply(self, input: &[u8], seed: u64) -> Vec<u8> {
        let (mut rng, count) = (Rng::with_seed(seed), draw_count(input));
        let mut whole = input.to_vec();
        whole.resize(LAYOUT_BYTES + count * DRAW_BYTES, 0);
        let (layout, draws) = whole.split_at(LAYOUT_BYTES);
        let mut draws: Vec<_> = draws.chunks(DRAW_BYTES).collect();
        let (fresh, chosen) = (case_bytes(seed, 0), rng.usize(..count));
        match self {
            Self::StartAfresh => return fresh,
            Self::ChangeField => {
                change_field(&mut whole, &mut rng);
                return whole;
            }
            Self::AddDraw => draws.insert(rng.usize(..=count), &fresh[LAYOUT_BYTES..][..DRAW_BYTES]),
            Self::DuplicateDraw => draws.insert(chosen, draws[chosen]),
            Self::DropDraw if count > 1 => drop(draws.remove(chosen)),
            Self::DropDraw => {}
        }
        if draws.len() > MOST_DRAWS {
            draws.remove(if chosen == 0 { MOST_DRAWS } else { 0 });
        }
        [layout, &draws.concat()].concat()
    }
}

/// Chooses a fuzzer's next input.
///
/// A driver takes far longer to compile a case than the generator takes to make one. So where a
/// mutation brings in random draws, several are made, and the one with most that is new is kept.
#[derive(Clone, Debug)]
pub struct Mutator {
    mix: &'static [Mutation],
    candidates: usize,
    /// Bounded, as there are only so many features.
    offered: FxHashSet<u64>,
}

impl Default for Mutator {
    /// The settings that measured best; see `docs/fuzzing.md`.
    fn default() -> Self {
        Self::new(Self::MIX, 8)
    }
}

impl Mutator {
    /// Half of all inputs are fresh, since small steps alone reach too little in a driver's time.
    pub const MIX: &[Mutation] = {
        use Mutation::*;
        &[
            ChangeField,
            ChangeField,
            AddDraw,
            AddDraw,
            DuplicateDraw,
            DropDraw,
            StartAfresh,
            StartAfresh,
            StartAfresh,
            StartAfresh,
            StartAfresh,
            StartAfresh,
        ]
    };

    /// A mutator that picks evenly from `mix`, and keeps the best of `candidates` random inputs.
    pub fn new(mix: &'static [Mutation], candidates: usize) -> Self {
        Self { mix, candidates, offered: FxHashSet::default() }
    }

    /// The features of an input that no earlier one had, and how much a driver must compile for it.
    fn appraise(&self, input: &[u8]) -> (FxHashSet<u64>, usize) {
        let case = case_from_bytes(input);
        let new = features(&case).into_iter().filter(|feature| !self.offered.contains(feature));
        (new.collect(), case.calls().count() * (case.bound_targets().count() + 1))
    }

    fn next(&mut self, input: &[u8], rng: &mut Rng) -> Vec<u8> {
        let mutation = self.mix[rng.usize(..self.mix.len())];
        let mut best = mutation.apply(input, rng.u64(..));
        if self.candidates > 1 && matches!(mutation, Mutation::AddDraw | Mutation::StartAfresh) {
            let (mut new, mut cost) = self.appraise(&best);
            for _ in 1..self.candidates {
                let other = mutation.apply(input, rng.u64(..));
                let (other_new, other_cost) = self.appraise(&other);
                if other_new.len() * cost > new.len() * other_cost {
                    (best, new, cost) = (other, other_new, other_cost);
                }
            }
            self.offered.extend(new);
        }
        best
    }

    /// Mutates the first `size` bytes of `data` into at most `most`, as libFuzzer asks. Returns how many.
    pub fn mutate(&mut self, data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
        let (mut rng, input) = (Rng::with_seed(seed.into()), &data[..size]);
        let mutated = if most >= size {
            self.next(input, &mut rng)
        } else if draw_count(input) > 1 && rng.bool() {
            // Only `tmin` asks for fewer bytes than it gives.
            Mutation::DropDraw.apply(input, rng.u64(..))
        } else {
            input[..rng.usize(most.min(1)..=most)].to_vec()
        };
        let length = mutated.len().min(most);
        data[..length].copy_from_slice(&mutated[..length]);
        length
    }
}
