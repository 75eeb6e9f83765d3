//! `blendfuzz compare`.

use super::{
    Failure, Supervision,
    interrupt::until_stopped,
    output::{complain, say, say_json},
};
use crate::{
    backend::{DeviceIdentity, OpenOptions, Selector},
    campaign,
    report::{Compared, Comparison, Entry, Fate, Merged, Standing, Status, counted},
    worker::{Halt, Launcher},
};
use std::path::PathBuf;

/// List what is new, fixed and unchanged from one run to another
#[derive(clap::Args)]
#[command(after_help = "\
A finding that the second run lacks is fixed only if that run replayed it from a baseline, or if it
passes now on the second run's driver. Without that driver here, it is not retested.
Exits 1 if anything is new, and 3 if a run is incomplete or lacks a shard, or the second lacks a device of the first.

Examples:
  blendfuzz compare last-night tonight
  blendfuzz compare last-night/shard-* --with tonight/shard-*")]
pub(super) struct Compare {
    /// The earlier run's folder, and then the later run's
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The later run's folders, if a run has several shards; those before are then all the earlier run's
    #[arg(long, num_args = 1.., value_name = "DIR")]
    with: Vec<PathBuf>,
    /// Look for the later run's driver among these devices, which one that it had from a path needs [default: the system's]
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered)]
    devices: Vec<Selector>,
    #[command(flatten)]
    supervision: Supervision,
}

/// Replays an entry, if this machine has the very driver. Another build would show nothing about it.
fn retest(
    launcher: &Launcher,
    asked: &[Selector],
    identity: &DeviceIdentity,
    entry: &Entry,
) -> Result<Standing, Halt> {
    let model = [identity.model()];
    let selection = campaign::select(launcher, if asked.is_empty() { &model } else { asked })?;
    let is_same_build = |other: &DeviceIdentity| {
        identity.selector().matches(other) && other.driver_build() == identity.driver_build()
    };
    let Some(device) = selection.chosen.iter().find(|device| is_same_build(&device.identity)) else {
        return Ok(Standing::NotRetested);
    };
    Ok(campaign::retest(&mut launcher.open(device, OpenOptions::default())?, &entry.effects)?.standing)
}

fn compare(
    launcher: &Launcher,
    asked: &[Selector],
    first: &Merged,
    second: &Merged,
) -> Result<Comparison, Halt> {
    let mut problems =
        if asked.is_empty() { Vec::new() } else { campaign::select(launcher, asked)?.problems() };
    let mut comparison =
        Comparison::of(first, second, |device, entry| match retest(launcher, asked, device, entry) {
            Err(Halt::Broken(reason)) => {
                problems.push(format!("cannot replay {}: {reason}", entry.signature));
                Ok(Standing::NotRetested)
            }
            other => other,
        })?;
    comparison.problems.extend(problems);
    Ok(comparison)
}

fn render(comparison: &Comparison) -> String {
    let label = |fate: Fate| fate.name().replace('_', " ");
    let mut lines = Vec::new();
    for model in comparison.findings.chunk_by(|a, b| a.entry.device == b.entry.device) {
        lines.push(model[0].entry.device.to_string());
        for Compared { fate, summary, entry } in model {
            lines.push(format!("  {:<13} {}", label(*fate) + ":", entry.signature));
            if *fate == Fate::New {
                lines.push(format!("                {}", entry.title));
                lines.push(format!("                cause: {summary}"));
            }
        }
    }
    if comparison.unminimized > 0 {
        lines.push(format!(
            "The second run has {} not yet minimized.",
            counted(comparison.unminimized, "failure")
        ));
    }
    let counts = Fate::ALL.iter().map(|&fate| format!("{} {}", comparison.count(fate), label(fate)));
    lines.push(Vec::from_iter(counts).join(", ") + ".");
    lines.join("\n")
}

impl Compare {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let (first, second) = match (&self.folders[..], &self.with[..]) {
            (both @ [_, _], []) => both.split_at(1),
            (_, []) => {
                return Err(Failure::bad_input(
                    "expected two folders, or the earlier run's shards, --with, and the later run's",
                ));
            }
            sides => sides,
        };
        let (first, second) = (Merged::read(first)?, Merged::read(second)?);
        let launcher = self.supervision.launcher()?;
        let own = launcher.clone();
        let comparison = until_stopped(
            &launcher.stop,
            || "comparing".into(),
            move || compare(&own, &self.devices, &first, &second),
        )?;
        comparison.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        if json { say_json(&comparison) } else { say(render(&comparison)) }?;
        Ok(comparison.status())
    }
}
