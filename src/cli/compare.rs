//! `blendfuzz compare`.

use super::{
    Failure, Supervision,
    output::{complain, say, say_json},
};
use crate::{
    backend::{DeviceIdentity, OpenOptions},
    campaign,
    report::{Compared, Comparison, Entry, Fate, Merged, Run, Standing, Status},
    worker::{Halt, Launcher},
};
use std::path::{Path, PathBuf};

/// List what is new, fixed and unchanged from one run to another
#[derive(clap::Args)]
#[command(after_help = "\
A finding that the second run lacks is fixed only if that run replayed it from a baseline, or if it
passes now on the second run's driver. Without that driver here, it is not retested.
Exits 1 if anything is new, and 3 if the second run is incomplete or lacks a device of the first.

Example:
  blendfuzz compare last-night tonight")]
pub(super) struct Compare {
    /// The earlier run's folder
    #[arg(value_name = "DIR")]
    first: PathBuf,
    /// The later run's folder
    #[arg(value_name = "DIR")]
    second: PathBuf,
    #[command(flatten)]
    supervision: Supervision,
}

/// Replays an entry, if this machine has the very driver. Another build would show nothing about it.
fn retest(launcher: &Launcher, identity: &DeviceIdentity, entry: &Entry) -> Result<Standing, Halt> {
    let selection = campaign::select(launcher, &[identity.selector()])?;
    let is_same_build = |other: &DeviceIdentity| {
        (&other.driver_version, &other.driver_info) == (&identity.driver_version, &identity.driver_info)
    };
    let Some(device) = selection.chosen.iter().find(|device| is_same_build(&device.identity)) else {
        return Ok(Standing::NotRetested);
    };
    Ok(campaign::retest(&mut launcher.open(device, OpenOptions::default())?, &entry.effects)?.standing)
}

fn render(comparison: &Comparison) -> String {
    let label = |fate: Fate| fate.name().replace('_', " ");
    let mut lines = Vec::new();
    for model in comparison.findings.chunk_by(|a, b| a.entry.device == b.entry.device) {
        lines.push(model[0].entry.device.to_string());
        for Compared { fate, summary, entry } in model {
            lines.push(format!("  {:<13} {}", label(*fate) + ":", entry.signature));
            lines.extend((*fate == Fate::New).then(|| format!("                {summary}")));
        }
    }
    if comparison.unminimized > 0 {
        lines
            .push(format!("The second run has {} failures that were not minimized.", comparison.unminimized));
    }
    let counts = Fate::ALL.iter().map(|&fate| format!("{} {}", comparison.count(fate), label(fate)));
    lines.push(Vec::from_iter(counts).join(", ") + ".");
    lines.join("\n")
}

impl Compare {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let read = |folder: &Path| Run::read(folder).map(|run| Merged::of_parts(vec![run]));
        let (first, second) = (read(&self.first)?, read(&self.second)?);
        first.problems.iter().for_each(|problem| complain(format_args!("warning: {problem}")));
        let launcher = self.supervision.launcher()?;
        let comparison =
            Comparison::of(&first, &second, |device, entry| match retest(&launcher, device, entry) {
                Err(Halt::Broken(reason)) => {
                    complain(format_args!("warning: cannot replay {}: {reason}", entry.signature));
                    Ok(Standing::NotRetested)
                }
                other => other,
            })?;
        comparison.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        if json { say_json(&comparison) } else { say(render(&comparison)) }?;
        Ok(comparison.status())
    }
}
