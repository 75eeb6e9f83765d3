//! `--states`: the user's own states, in place of generated ones.

use super::{Failure, cases::Cases};
use crate::{generate::Plan, worker::StateTally};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(clap::Args)]
pub(super) struct OwnStates {
    /// Draw the states in these files
    #[arg(long, value_name = "FILE", hide = true)]
    states: Vec<PathBuf>,
}

impl OwnStates {
    pub fn plan(&self, cases: &Cases) -> Result<(Plan, Vec<String>), Failure> {
        Ok((cases.plan()?, Vec::new()))
    }
}

pub(super) fn render(_: &Plan, _: &BTreeMap<String, StateTally>, _: [&str; 2]) -> Vec<String> {
    Vec::new()
}
