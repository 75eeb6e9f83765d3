//! The device that `BLENDFUZZ_DEVICE` selects, against the oracle.
#![no_main]

use blendfuzz::fuzzing::{GeneratedCase, Reach};
use blendfuzz_fuzz::{MUTATOR, count_features, device, open_device};

// SAFETY: libFuzzer runs `init` before it starts any thread.
libfuzzer_sys::fuzz_target!(init: unsafe { open_device() }, |input: GeneratedCase| {
    if device().check(&input.0).unwrap_or_else(|discrepancy| panic!("{discrepancy}")) != Reach::Refused {
        count_features(&input.0);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    MUTATOR.with_borrow_mut(|mutator| mutator.mutate(data, size, most, seed))
});
