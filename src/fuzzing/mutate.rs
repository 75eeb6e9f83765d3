//! libFuzzer's next input, which is generated afresh.
//!
//! Its own mutations insert and delete bytes, which moves every later choice. Changing whole records of an input that
//! reached new code finds no more than starting again, since a driver draws only some ten cases a second.

use crate::generate::{DRAW_BYTES, LAYOUT_BYTES, case_bytes};
use fastrand::Rng;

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
    let mutated = if most < size { shortened(input, most, rng) } else { case_bytes(rng.u64(..), 0) };
    let length = mutated.len().min(most);
    data[..length].copy_from_slice(&mutated[..length]);
    length
}
