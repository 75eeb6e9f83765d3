//! The triage page: one file that needs no network. The templates escape all text.

mod fields;
pub(crate) mod parts;
mod pixel;
mod row;
mod tested;

use super::{
    DeviceLabel, DeviceOutcome, Merged, Standing, Status, Validation, counted, folder::unused_name, quoted,
    thousands,
};
use crate::generate::Shard;
use askama::Template;
use parts::{Command, byline, to_the_minute};
use row::Row;
use std::collections::BTreeSet;
use tested::Tested;

#[derive(Template)]
#[template(path = "triage/page.html")]
struct Page<'a> {
    merged: &'a Merged,
    verdict: &'static str,
    rows: Vec<Row<'a>>,
    tested: Vec<Tested<'a>>,
    /// The way to the folder that the commands' relative paths start from.
    change_folder: Option<Command>,
}

impl Page<'_> {
    fn count(&self, status: &str) -> usize {
        self.rows.iter().filter(|row| row.status == status).count()
    }

    /// The devices that show any finding.
    fn devices(&self) -> BTreeSet<&DeviceLabel> {
        self.rows.iter().flat_map(|row| &row.seen).map(|seen| &seen.label).collect()
    }

    /// The baselines that the runs were held to.
    fn baselines(&self) -> BTreeSet<&str> {
        self.merged.runs.iter().filter_map(|run| run.summary.as_ref()?.baseline.as_deref()).collect()
    }

    /// When the latest of the runs began.
    fn last_start(&self) -> Option<String> {
        let starts = self.merged.runs.iter().filter_map(|run| run.summary.as_ref()?.started.as_deref());
        starts.max().map(to_the_minute)
    }

    /// What links call a finding that no longer shows, unless they lead to a row or an earlier entry.
    fn anchor_of_unseen(&self, outcome: &DeviceOutcome) -> Option<String> {
        let signature = &outcome.listing.signature;
        let first = self.merged.unseen.iter().find(|other| other.listing.signature == *signature)?;
        let anchor = format!("finding-{signature}");
        (std::ptr::eq(first, outcome) && self.rows.iter().all(|row| row.anchor != anchor)).then_some(anchor)
    }
}

/// The triage page of some runs. Its commands run from this process's working folder.
pub fn html(merged: &Merged) -> String {
    let mut rows = Vec::from_iter(merged.groups.iter().map(|group| Row::of_group(merged, group)));
    let mut names = Vec::new();
    for stored in merged.pending() {
        let name = unused_name(&stored.1.signature, |name| names.iter().any(|used| used == name));
        rows.push(Row::of_pending(stored, &name));
        names.push(name);
    }
    rows.sort_by_key(Row::rank);
    let verdict = match merged.status() {
        Status::Clean => "nothing new",
        Status::Failed => "failed",
        Status::BadInput | Status::NotDone => "not done in full",
    };
    let tested = merged.devices.iter().map(|device| Tested::of(merged, device)).collect();
    let change_folder = std::env::current_dir()
        .ok()
        .map(|folder| Command { purpose: "Go to that folder", line: format!("cd {}", quoted(&folder)) });
    Page { merged, verdict, rows, tested, change_folder }.to_string()
}
