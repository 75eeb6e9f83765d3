//! The readers of every kind of file, with round trips.
#![no_main]

use blendfuzz::fuzzing::{self, Reach};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|text: &str| -> Corpus {
    let reach = fuzzing::readers(text).unwrap_or_else(|discrepancy| panic!("{discrepancy}"));
    // Kept, the parsers' many ways to fail would crowd out the inputs that reach our readers.
    if reach == Reach::Malformed { Corpus::Reject } else { Corpus::Keep }
});
