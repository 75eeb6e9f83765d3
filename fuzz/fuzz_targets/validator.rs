//! The validator, on a descriptor's raw memory.
#![no_main]

use blendfuzz::fuzzing::{self, RawDescriptor, Reach};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: RawDescriptor| -> Corpus {
    let reach = fuzzing::validator(&input).unwrap_or_else(|discrepancy| panic!("{discrepancy}"));
    if reach == Reach::Refused { Corpus::Reject } else { Corpus::Keep }
});
