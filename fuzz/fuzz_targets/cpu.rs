//! The two kernels, the oracle and equivalent states, each against the others.
#![no_main]

use blendfuzz::fuzzing::{self, TinyCase};

libfuzzer_sys::fuzz_target!(|input: TinyCase| {
    fuzzing::cpu(input).unwrap_or_else(|discrepancy| panic!("{discrepancy}"));
});
