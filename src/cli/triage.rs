//! `blendfuzz triage`.

use super::{
    Failure,
    devices::describe,
    output::{complain, say, say_json},
};
use crate::{
    case::json::FormatVersion,
    report::{self, DeviceOutcome, FindingGroup, Merged, Sighting, Standing, Status, StoreError, Validation},
};
use indicatif::HumanCount;
use serde_json::{Value, json};
use std::{fs, path::PathBuf};

/// Merge runs or shards, and list findings with the same symptom together
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz triage reports/run-001 --html triage.html
  blendfuzz triage shards/* --junit junit.xml --markdown summary.md
  blendfuzz triage reports/run-001 --portability portability.md

The exit status is that of the runs together, and 3 if a shard is missing.")]
pub(super) struct Triage {
    /// The folders of runs, sweeps or fuzzers
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Write one page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a short Markdown summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write a Markdown index of the findings by their titles, with links to their files
    #[arg(long, value_name = "FILE")]
    index: Option<PathBuf>,
    /// Write a Markdown table for each device of how it legally differs from Direct3D
    #[arg(long, value_name = "FILE")]
    portability: Option<PathBuf>,
}

fn sightings(group: &FindingGroup) -> impl Iterator<Item = (&Sighting, &DeviceOutcome)> {
    group.finding.sightings.iter().zip(&group.outcomes)
}

fn as_json(merged: &Merged) -> Value {
    let finding = |group: &FindingGroup| {
        let devices = sightings(group).map(|(sighting, outcome)| {
            json!({
                "device": sighting.device,
                "selector": sighting.device.selector(),
                "standing": outcome.listing.standing,
                "regression": outcome.listing.regression,
                "failures": outcome.listing.failures,
                "reproduced": sighting.reproduced,
                "flaky": sighting.reproduced.is_flaky(),
                "validation": sighting.validation,
                "blame": sighting.blame,
            })
        });
        json!({
            "signature": group.finding.signature,
            "title": group.finding.title(),
            "kind": group.finding.kind,
            "standing": group.standing(),
            "fails_the_run": group.is_red(),
            "summary": group.finding.diagnosis.summary,
            "files": Value::from_iter(group.files.iter().map(|file| file.display().to_string())),
            "devices": Value::from_iter(devices),
        })
    };
    let unseen = merged.unseen.iter().map(|DeviceOutcome { device, listing, .. }| {
        json!({ "signature": listing.signature, "standing": listing.standing, "selector": device.selector() })
    });
    let pending = merged.pending().map(|(file, finding)| {
        json!({ "file": file.display().to_string(), "kind": finding.kind, "title": finding.title(), "summary": finding.diagnosis.summary })
    });
    json!({
        "format_version": FormatVersion::<1>,
        "findings": Value::from_iter(merged.groups.iter().map(finding)),
        "unseen": Value::from_iter(unseen),
        "unminimized": merged.unminimized(),
        "pending": Value::from_iter(pending),
        "problems": merged.problems,
        "devices": merged.devices,
    })
}

fn label(standing: Standing) -> &'static str {
    match standing {
        Standing::New => "NEW",
        Standing::Known => "known",
        Standing::Fixed => "FIXED",
        Standing::NotRetested => "not retested",
    }
}

fn in_full(group: &FindingGroup) -> Vec<String> {
    let finding = &group.finding;
    let kind = if finding.sightings[0].is_refusal() { "refusal" } else { finding.kind.name() };
    let mut lines = vec![
        format!("{} {kind}: {}", label(group.standing()), finding.signature),
        format!("  {}", finding.title()),
        format!("  cause: {}", finding.cause()),
    ];
    for (sighting, DeviceOutcome { listing, .. }) in sightings(group) {
        let reproduced = sighting.reproduced;
        let flaky = reproduced
            .is_flaky()
            .then(|| format!("; flaky, failed {} of {} tries", reproduced.failed, reproduced.tries));
        lines.push(format!("  on {}", describe(&sighting.device)));
        lines.push(format!(
            "     {}; {} seen{}",
            listing.standing,
            HumanCount(listing.failures),
            flaky.unwrap_or_default()
        ));
        lines.extend(listing.regression_remark().map(|remark| format!("     {remark}")));
        lines.extend(sighting.other_faces().iter().map(|face| format!("     also shows as: {face}")));
        lines.extend(sighting.blame.iter().map(|blame| format!("     {}", blame.reason)));
        if let Validation::Messages(messages) = &sighting.validation {
            lines
                .extend(messages.first().map(|message| format!("     the validation layer said: {message}")));
        }
    }
    lines.extend(group.files.iter().map(|file| format!("  in {}", file.display())));
    lines
}

fn headed(heading: String, items: impl Iterator<Item = String>) -> Vec<String> {
    let items: Vec<_> = items.map(|item| format!("  {item}")).collect();
    if items.is_empty() { items } else { [vec![heading], items].concat() }
}

fn as_text(merged: &Merged) -> String {
    let (notes, findings): (Vec<_>, Vec<_>) = merged.groups.iter().partition(|group| group.is_note());
    let tested = merged
        .devices
        .iter()
        .map(|device| format!("{}: {}", describe(&device.identity), report::counted(device.states, "state")));
    let unknown = merged.without_summary().into_iter();
    let tested = tested.chain(unknown.map(|folder| format!("not known for {folder}, which has no summary")));
    let unseen = merged.unseen.iter().map(|DeviceOutcome { device, listing, .. }| {
        format!("{}: {} on {}", label(listing.standing), listing.signature, device.selector())
    });
    let losers = merged.devices.iter().filter(|device| !device.gone.is_empty());
    let gone = losers.map(|device| format!("GONE from {}: {}", device.selector, device.gone.join(", ")));
    let pending = merged.pending().map(|(file, finding)| {
        let minimize = report::drawing_command("minimize", file, finding.devices());
        format!("{}: {minimize}", finding.title())
    });
    let briefly = |group: &&FindingGroup| {
        let devices: Vec<_> =
            group.outcomes.iter().map(|outcome| outcome.device.selector().to_string()).collect();
        format!("{} ({}, on {})", group.finding.title(), group.finding.signature, devices.join(", "))
    };
    let mut blocks = vec![headed("Tested:".into(), tested)];
    blocks.extend(findings.iter().map(|group| in_full(group)));
    blocks.extend([
        headed("Expected, and not seen:".into(), unseen.chain(gone)),
        headed("Pending:".into(), pending),
        headed(
            "Portability notes, which are legal differences from Direct3D:".into(),
            notes.iter().map(briefly),
        ),
        headed("NOT DONE:".into(), merged.problems.iter().cloned()),
        vec![merged.tally()],
    ]);
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n")).collect::<Vec<_>>().join("\n\n")
}

impl Triage {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let merged = Merged::read(&self.folders)?;
        if json { say_json(&as_json(&merged)) } else { say(as_text(&merged)) }?;
        let renderers = [report::html, report::junit, report::markdown, report::index, report::portability];
        let mut status = merged.status();
        for (file, render) in
            [self.html, self.junit, self.markdown, self.index, self.portability].into_iter().zip(renderers)
        {
            // Written in place, since the name may be a pipe's, and the text can be made again.
            if let Some(path) = file
                && let Err(cause) = fs::write(&path, render(&merged))
            {
                complain(format_args!("error: {}", StoreError::Write { path, cause }));
                status = Status::of(status == Status::Failed, true);
            }
        }
        Ok(status)
    }
}
