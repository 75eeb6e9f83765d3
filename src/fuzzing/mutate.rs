//! Mutations of the generator's bytes that keep to its records.
//!
//! A fuzzer's own mutations insert and delete bytes, which moves every later choice, and mostly land on bytes that
//! the case does not use. A driver draws only some ten cases a second, so each step here is a long one.

use crate::generate::{DRAW_BYTES, LAYOUT_BYTES, MOST_DRAWS, case_bytes};
use fastrand::Rng;

/// Scrambling replaces one byte in so many.
const SCRAMBLED: u8 = 6;

/// One step from an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    /// Replaces the input with one that a run might generate.
    StartAfresh,
    /// Keeps the targets, which decide a driver's path, and replaces the draws.
    NewDraws,
    /// Keeps one or two draws, and changes some of their choices and of the targets'.
    Scramble,
}

impl Mutation {
    const ALL: [Self; 3] = [Self::StartAfresh, Self::NewDraws, Self::Scramble];

    /// The mutated input, in whole records.
    pub fn apply(self, input: &[u8], rng: &mut Rng) -> Vec<u8> {
        let fresh = case_bytes(rng.u64(..), 0);
        let (layout, draws) = input.split_at(LAYOUT_BYTES.min(input.len()));
        let count = (draws.len() / DRAW_BYTES).min(MOST_DRAWS);
        match self {
            Self::NewDraws if count > 0 => [layout, &fresh[LAYOUT_BYTES..]].concat(),
            Self::Scramble if count > 0 => {
                let first = rng.usize(..count);
                let end = count.min(first + rng.usize(1..=2));
                let kept = layout.iter().chain(&draws[first * DRAW_BYTES..end * DRAW_BYTES]);
                kept.map(|&byte| if rng.u8(..SCRAMBLED) == 0 { rng.u8(..) } else { byte }).collect()
            }
            _ => fresh,
        }
    }
}

/// An input without one of its draws, or cut short.
fn shortened(input: &[u8], most: usize, rng: &mut Rng) -> Vec<u8> {
    let count = input.len().saturating_sub(LAYOUT_BYTES) / DRAW_BYTES;
    if count > 1 && rng.bool() {
        let dropped = LAYOUT_BYTES + rng.usize(..count) * DRAW_BYTES;
        [&input[..dropped], &input[dropped + DRAW_BYTES..]].concat()
    } else {
        input[..rng.usize(most.min(1)..=most)].to_vec()
    }
}

/// Mutates the first `size` bytes of `data` into at most `most`, as libFuzzer asks. Returns how many.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let (rng, input) = (&mut Rng::with_seed(seed.into()), &data[..size]);
    // Only `tmin` asks for fewer bytes than it gives.
    let mutated = if most < size {
        shortened(input, most, rng)
    } else {
        Mutation::ALL[rng.usize(..Mutation::ALL.len())].apply(input, rng)
    };
    let length = mutated.len().min(most);
    data[..length].copy_from_slice(&mutated[..length]);
    length
}
