//! `blendfuzz baseline`.

use super::{
    Failure,
    output::{complain, say, say_json},
};
use crate::report::{self, Action, BaselineFile, Change, Merged, Status};
use std::path::PathBuf;

/// Print a baseline that accepts what some runs found, or bring one up to date
#[derive(clap::Args)]
#[command(after_help = "\
Exits 3 if the runs are incomplete or have failures that are not minimized. What could be accepted is still written.

Examples:
  blendfuzz baseline reports/run-001 > baseline.toml
  blendfuzz baseline --update baseline.toml shard-*")]
pub(super) struct Baseline {
    /// The runs' folders
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Add new findings to this file and retire fixed ones, keeping comments, links, notes and other devices' entries
    #[arg(long, value_name = "FILE")]
    update: Option<PathBuf>,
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

impl Baseline {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let mut file = self.update.as_deref().map(BaselineFile::read).transpose()?.unwrap_or_default();
        let merged = Merged::read(&self.folders)?;
        let changes = file.accept(&merged);
        let text = file.to_string();
        let is_changed = changes.iter().any(|change| change.action != Action::Kept);
        if let Some(path) = self.update.as_ref().filter(|_| is_changed) {
            report::write_file(path, &text)?;
        }
        let mut problems = merged.problems.clone();
        if merged.unminimized() > 0 {
            problems.push(format!(
                "{} failures were not minimized, and have no entry; `blendfuzz minimize` finishes those in {}/",
                merged.unminimized(),
                report::PENDING,
            ));
        }
        problems
            .iter()
            .for_each(|problem| complain(format_args!("warning: the baseline is incomplete: {problem}")));
        match &self.update {
            _ if json => {
                say_json(&serde_json::json!({ "baseline": text, "changes": changes, "problems": problems }))
            }
            None => say(text.trim_end()),
            Some(path) => {
                let outcome =
                    format!("{} is {}", path.display(), if is_changed { "updated" } else { "unchanged" });
                say(Vec::from_iter(changes.iter().map(describe).chain([outcome])).join("\n"))
            }
        }?;
        Ok(Status::of(false, !problems.is_empty()))
    }
}
