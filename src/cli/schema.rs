//! `blendfuzz schema`.

use super::{Failure, output::say_json};
use crate::{
    case::Case,
    report::{Finding, Status, Summary},
};
use schemars::schema_for;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stored {
    /// A test case
    Case,
    /// A file in findings/ or pending/
    Finding,
    /// A run's summary.json
    Summary,
}

/// Print the JSON Schema of a kind of file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  blendfuzz schema finding > finding.schema.json")]
pub(super) struct Schema {
    /// The kind of file
    of: Stored,
}

impl Schema {
    pub fn execute(self) -> Result<Status, Failure> {
        say_json(&match self.of {
            Stored::Case => schema_for!(Case),
            Stored::Finding => schema_for!(Finding),
            Stored::Summary => schema_for!(Summary),
        })
        .map(|()| Status::Clean)
    }
}
