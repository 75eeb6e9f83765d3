//! The device that `BLENDFUZZ_DEVICE` selects, against the oracle.
#![no_main]

use blendfuzz::fuzzing::{self, GeneratedCase};
use blendfuzz_fuzz::{device, open_device};

// SAFETY: libFuzzer runs `init` before it starts any thread.
libfuzzer_sys::fuzz_target!(init: unsafe { open_device() }, |input: GeneratedCase| {
    device().check(&input.0).unwrap_or_else(|discrepancy| panic!("{discrepancy}"));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    fuzzing::mutate(data, size, most, seed)
});
