//! The triage page: one file that needs no network. The templates escape all text.

mod fields;
mod map;
mod pixel;

use super::{Finding, FindingGroup, Merged, Sighting, Standing, Status, Validation, working_of};
use crate::case::json;
use askama::Template;
use fields::Fields;
use map::FactorMap;
use pixel::Pixel;
use std::path::Path;

/// A case longer than this, in bytes, is left in its file.
const LONGEST_CASE: usize = 8000;

/// A finding as one device showed it.
struct Seen<'a> {
    sighting: &'a Sighting,
    pixel: Option<Pixel>,
    fields: Vec<Fields>,
    working: Vec<String>,
    /// What a Direct3D runtime should have done with the state, and what it did.
    answer: Option<(String, String)>,
    case: Option<String>,
}

impl<'a> Seen<'a> {
    fn of(finding: &Finding, sighting: &'a Sighting) -> Self {
        let case = finding.case_of(sighting);
        Self {
            sighting,
            pixel: Pixel::first_wrong(finding, sighting),
            fields: Fields::of(finding, sighting),
            working: working_of(case, sighting.rules, &sighting.evidence),
            answer: sighting.evidence.answer.as_ref().map(|answer| answer.expected_and_observed(case)),
            case: Some(json::to_pretty(case)).filter(|text| text.len() <= LONGEST_CASE),
        }
    }
}

/// A row of the table, and what it opens into.
struct Row<'a> {
    finding: &'a Finding,
    /// `new`, `known`, `pending` or `note`.
    status: &'static str,
    seen: Vec<Seen<'a>>,
    commands: Vec<(&'static str, String)>,
}

impl<'a> Row<'a> {
    fn new(finding: &'a Finding, status: &'static str, file: &Path) -> Self {
        let drawing = |action| super::drawing_command(action, file, finding.devices());
        let file = super::quoted(file);
        let mut commands = vec![
            ("Draw it again", drawing("replay --explain")),
            ("Judge the stored pixels", format!("blendfuzz replay --recorded --explain {file}")),
            ("Print a reproducer", format!("blendfuzz export {file}")),
            ("Print a bug report", format!("blendfuzz export {file} --to markdown")),
        ];
        commands.extend((!finding.minimized).then(|| ("Minimize it", drawing("minimize"))));
        let seen = finding.sightings.iter().map(|sighting| Seen::of(finding, sighting)).collect();
        Self { finding, status, seen, commands }
    }

    fn of_group(group: &'a FindingGroup) -> Self {
        let status = match group.standing() {
            _ if group.is_note() => "note",
            Standing::New => "new",
            _ => "known",
        };
        Self::new(&group.finding, status, &group.files[0])
    }

    /// Where the status sorts: the most pressing first.
    fn rank(&self) -> usize {
        ["new", "pending", "known"].iter().take_while(|status| **status != self.status).count()
    }

    fn failures(&self) -> u64 {
        self.finding.sightings.iter().fold(0, |sum, sighting| sum.saturating_add(sighting.failures))
    }

    fn is_flaky(&self) -> bool {
        self.finding.sightings.iter().any(|sighting| sighting.reproduced.is_flaky())
    }

    /// The layers that its sightings blame.
    fn blame(&self) -> String {
        let blames = self.finding.sightings.iter().filter_map(|sighting| sighting.blame.as_ref());
        let mut layers: Vec<_> = blames.map(|blame| blame.layer.to_string()).collect();
        layers.sort();
        layers.dedup();
        layers.join(", ")
    }
}

#[derive(Template)]
#[template(path = "triage/page.html")]
struct Page<'a> {
    merged: &'a Merged,
    verdict: &'static str,
    rows: Vec<Row<'a>>,
    maps: Vec<FactorMap>,
}

/// The triage page of some runs.
pub fn html(merged: &Merged) -> String {
    let pending = merged.pending().map(|(file, finding)| Row::new(finding, "pending", file));
    let mut rows: Vec<_> = merged.groups.iter().map(Row::of_group).chain(pending).collect();
    rows.sort_by_key(Row::rank);
    let verdict = match merged.status() {
        Status::Clean => "nothing new",
        Status::Failed => "failed",
        Status::BadInput | Status::NotDone => "not done in full",
    };
    let maps = merged.devices.iter().flat_map(FactorMap::of).collect();
    Page { merged, verdict, rows, maps }.to_string()
}
