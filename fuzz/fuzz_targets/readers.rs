//! The readers of every kind of file, with round trips.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    blendfuzz::fuzzing::readers(text).unwrap_or_else(|discrepancy| panic!("{discrepancy}"));
});
