//! `blendfuzz baseline`.

use super::{
    Failure,
    output::{complain, say, say_json},
};
use crate::{
    backend::DeviceIdentity,
    report::{self, Action, BaselineFile, Change, Merged, PENDING, Status, drawing_command},
};
use std::path::{Path, PathBuf};

/// Write a baseline that accepts what some runs found, or bring one up to date
#[derive(clap::Args)]
#[command(after_help = "\
Exits 3 if the runs are incomplete or have failures that are not minimized. What could be accepted is still written,
except that --out then replaces no earlier baseline.

Examples:
  blendfuzz baseline reports/run-001 --out baseline.toml
  blendfuzz baseline --update baseline.toml shard-*")]
pub(super) struct Baseline {
    /// The runs' folders
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Add new findings to this file and retire fixed ones, keeping comments, links, notes and other devices' entries
    #[arg(long, value_name = "FILE")]
    update: Option<PathBuf>,
    /// Write the baseline to this file, whole or not at all [default: the updated file, or standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// Whether writing a file afresh would lose something.
pub(super) fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

/// The baseline that `--baseline` names, or an empty one.
pub(super) fn read_for_search(path: Option<&Path>) -> Result<report::Baseline, Failure> {
    let Some(path) = path else { return Ok(report::Baseline::default()) };
    let baseline = report::Baseline::read(path)?;
    check_backends(&baseline, path, &[]).map(|()| baseline)
}

fn check_backends(
    baseline: &report::Baseline,
    path: &Path,
    devices: &[&DeviceIdentity],
) -> Result<(), Failure> {
    baseline
        .check_backends(devices)
        .map_err(|error| Failure::bad_input(format!("{}: device: {error}", path.display())))
}

fn describe(Change { action, device, subject }: &Change) -> String {
    match action {
        Action::Added | Action::Retired => format!("{device}: {action} {subject}"),
        Action::Widened => format!("{device}: {subject} now accepts more"),
        Action::Explored => format!("{device}: stored the witnesses and guards of {subject}"),
        Action::Driver => format!("{device}: the driver is now {subject}"),
        Action::Kept => {
            format!("{device}: kept {subject}, which is not shown fixed everywhere that it applies")
        }
        Action::Expected => format!("{device}: {subject} must be present from now on"),
        Action::Gained => format!("{device}: now expects {subject}"),
        Action::Lost => format!("{device}: no longer expects {subject}"),
    }
}

/// Why a baseline of some runs may lack entries.
fn problems(merged: &Merged) -> Vec<String> {
    let advice = match merged.pending().next() {
        Some((file, finding)) => {
            format!(
                "finish each file in {PENDING}/, as with: {}",
                drawing_command("minimize", file, finding.devices())
            )
        }
        None => "none of them was saved, so run again".into(),
    };
    let count = merged.unminimized();
    let unminimized =
        (count > 0).then(|| format!("{count} failures were not minimized, and have no entry; {advice}"));
    merged.problems.iter().cloned().chain(unminimized).collect()
}

impl Baseline {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let mut file = self.update.as_deref().map(BaselineFile::read).transpose()?.unwrap_or_default();
        let merged = Merged::read(&self.folders)?;
        let tested = merged.devices.iter().map(|device| &device.identity);
        let devices = Vec::from_iter(tested.chain(merged.outcomes().map(|outcome| &outcome.device)));
        self.update.iter().try_for_each(|path| check_backends(&file.baseline, path, &devices))?;
        let (changes, problems) = (file.accept(&merged), problems(&merged));
        let text = file.to_string();
        problems
            .iter()
            .for_each(|problem| complain(format_args!("warning: the baseline is incomplete: {problem}")));
        let outcome = match (&self.out, &self.update) {
            (Some(path), _) if !problems.is_empty() && has_contents(path) => {
                let reason =
                    format!("{} is unchanged, since an incomplete baseline would replace it", path.display());
                return Err(Failure::not_done(reason));
            }
            (Some(path), _) => Some((path, report::write_file(path, &text).map(|()| "written")?)),
            (None, Some(path)) if changes.iter().all(|change| change.action == Action::Kept) => {
                Some((path, "unchanged"))
            }
            (None, Some(path)) => Some((path, report::write_file(path, &text).map(|()| "updated")?)),
            (None, None) => None,
        };
        match outcome {
            _ if json => {
                say_json(&serde_json::json!({ "baseline": text, "changes": changes, "problems": problems }))
            }
            None => say(text.trim_end()),
            Some((path, outcome)) => {
                let outcome = format!("{} is {outcome}", path.display());
                say(Vec::from_iter(changes.iter().map(describe).chain([outcome])).join("\n"))
            }
        }?;
        Ok(Status::of(false, !problems.is_empty()))
    }
}
