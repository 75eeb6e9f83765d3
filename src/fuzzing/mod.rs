//! What the targets in `fuzz/` do with an input. `docs/fuzzing.md` says how to run them.
//!
//! Everything here returns a verdict; only the targets panic. Each input type prints as JSON, which
//! is what `cargo fuzz fmt` shows.

mod cpu;
mod differential;
mod guard;
mod last_words;
mod mutate;
mod readers;
mod tiny;
mod validator;

pub use cpu::cpu;
pub use differential::{Differential, GeneratedCase, Repeats};
pub use last_words::LastWords;
pub use mutate::mutate;
pub use readers::readers;
pub use tiny::TinyCase;
pub use validator::{RawDescriptor, validator};

use std::fmt::Display;

/// How far an input got that showed nothing new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It is not even JSON or TOML, so only a parser that is not ours saw it.
    Malformed,
    /// It was turned away before the last check.
    Refused,
    /// It went through every check.
    Passed,
    /// It failed for a cause that is passed over.
    Known,
}

/// Something that must not happen. The signature comes first, since a target panics in one place
/// and whatever groups its crashes has nothing else to go by.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{signature}: {detail}")]
pub struct Discrepancy {
    /// A name for the cause.
    pub signature: String,
    /// What was expected and found.
    pub detail: String,
}

impl Discrepancy {
    fn new(signature: impl Display, detail: impl Display) -> Self {
        Self { signature: signature.to_string(), detail: detail.to_string() }
    }
}

/// The first `N` bytes, with zeros for those that are missing.
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let (mut record, length) = ([0; N], bytes.len().min(N));
    record[..length].copy_from_slice(&bytes[..length]);
    record
}

/// The option that a byte chooses.
fn chosen<T: Copy>(options: &[T], byte: u8) -> T {
    options[usize::from(byte) % options.len()]
}

/// Lets a type with `from_bytes` be a target's input.
macro_rules! from_whole_input {
    ($type:ty) => {
        impl<'a> arbitrary::Arbitrary<'a> for $type {
            fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
                input.bytes(input.len()).map(Self::from_bytes)
            }
        }
    };
}
use from_whole_input;
