//! The closing summary: what was tested, what was not, and what to do next.

use super::{baseline::has_contents, devices::describe, own_states};
use crate::{
    bug::Kind,
    report::{
        DeviceSummary, FINDINGS, PENDING, Reason, SUMMARY, Standing, Status, Summary, counted,
        drawing_command, quoted,
    },
};
use indicatif::HumanCount;
use std::{collections::BTreeMap, path::Path};

const REASONS_SHOWN: usize = 5;
const USUAL_BASELINE: &str = "baseline.toml";

fn tested(device: &DeviceSummary, is_sweep: bool, lines: &mut Vec<String>) {
    let (counts, total) = (&device.counts, device.counts.total());
    lines.push(format!(
        "  tested:      {} and {} on {}, from {} of {}, in {:.1} s",
        counted(device.states, "state"),
        counted(device.pixels, "pixel"),
        counted(counts.formats.values().filter(|tally| tally.pixels > 0).count(), "format"),
        HumanCount(counts.drawn),
        counted(counts.cases, "case"),
        device.seconds,
    ));
    let rate = |states: u64| HumanCount((states as f64 / device.seconds.max(1e-3)) as u64);
    if let Some(coverage) = device.coverage {
        let (space, left) = (HumanCount(coverage.space), HumanCount(coverage.not_reached));
        let share = coverage.share * 100.0;
        if is_sweep {
            let rate = rate(device.states);
            lines.push(format!(
                "  coverage:    {share:.4}% of {space} states, at {rate} a second; {left} not reached"
            ));
        } else {
            let generated = device.states - device.swept_states;
            lines.push(format!(
                "  generated:   {} of those states, {} a second",
                HumanCount(generated),
                rate(generated)
            ));
            lines.push(format!(
                "  swept:       the rest, which are {share:.4}% of the sweep's {space}; {left} not reached"
            ));
        }
    }
    if let Some(creations) = &device.creations {
        lines.push(format!(
            "  created:     {} legal and {} illegal states, to see which the runtime accepts",
            creations.legal, creations.illegal
        ));
        lines.extend(
            creations
                .left_out
                .iter()
                .map(|(reason, count)| format!("               {count} left out: {reason}"))
                .filter(|line| line.contains("illegal")),
        );
    }
    lines.push(format!(
        "  not judged:  {:.1}% of channels, where the rules allow any value",
        total.inconclusive_share() * 100.0
    ));
    lines.push(format!(
        "  not tested:  {} that the API forbids or leaves undefined, and {} that the device cannot draw",
        counted(counts.rejected, "case"),
        HumanCount(counts.unsupported),
    ));
    list_reasons(&counts.unsupported_reasons, SUMMARY, lines);
    let features = counts.features.iter().map(|(feature, &count)| format!("{} {feature}", HumanCount(count)));
    if !counts.features.is_empty() {
        lines.push(format!("  states with: {}", Vec::from_iter(features).join(", ")));
    }
}

/// Lists the commonest reasons for leaving cases out. All of them are in `file`.
pub(super) fn list_reasons(reasons: &BTreeMap<String, u64>, file: &str, lines: &mut Vec<String>) {
    let reasons = Reason::grouped(reasons);
    let (shown, rest) = reasons.split_at(reasons.len().min(REASONS_SHOWN));
    lines.extend(shown.iter().map(|reason| format!("               {}: {reason}", HumanCount(reason.cases))));
    if !rest.is_empty() {
        lines.push(format!("               and {} in {file}", counted(rest.len(), "more reason")));
    }
}

fn found(summary: &Summary, device: &DeviceSummary, has_baseline: bool, lines: &mut Vec<String>) {
    for listing in device.findings.iter().filter(|listing| summary.counts_as_failure(listing.kind)) {
        let label = match listing.standing {
            Standing::New => "NEW:",
            Standing::Known => "known:",
            Standing::Fixed => "FIXED:",
            Standing::NotRetested => "not retested:",
        };
        lines.push(format!("  {label:<12} {}", listing.signature));
        if listing.standing == Standing::New {
            lines.push(format!("               {}", listing.title));
            lines.push(format!(
                "               cause: {} ({} seen)",
                listing.summary,
                HumanCount(listing.failures)
            ));
            let blame = listing.blame.as_ref().filter(|_| !device.identity.layers.is_empty());
            lines.extend(blame.map(|layer| format!("               at fault: {layer}")));
            let unknown = has_baseline.then_some(
                "may or may not be a regression: its case was not judged on the baseline's driver",
            );
            lines.extend(
                listing.regression_remark().or(unknown).map(|remark| format!("               {remark}")),
            );
        }
    }
    let notes = device
        .findings
        .iter()
        .filter(|listing| listing.kind == Kind::Portability && !summary.fail_on_portability)
        .count();
    if notes > 0 {
        lines.push(format!(
            "  portability: {} where this API allows what Direct3D does not",
            counted(notes, "note")
        ));
    }
    let unconfirmed = device.findings.iter().filter(|listing| listing.kind == Kind::Unconfirmed).count();
    if unconfirmed > 0 {
        lines.push(format!(
            "  unconfirmed: {} where the runtime breaks a rule that is not confirmed on Windows",
            counted(unconfirmed, "note")
        ));
    }
    if device.unminimized > 0 {
        lines.push(format!(
            "  UNMINIMIZED: {} not yet narrowed down; see {PENDING}/",
            counted(device.unminimized, "failure")
        ));
    }
    if !device.gone.is_empty() {
        lines.push(format!("  GONE:        {}", device.gone.join(", ")));
    }
    if device.worker_restarts > 0 {
        lines.push(format!("  restarts:    {} replaced", counted(device.worker_restarts, "worker")));
    }
}

fn next_steps(summary: &Summary, folder: &Path, baseline: Option<&Path>, lines: &mut Vec<String>) {
    let listings =
        summary.devices.iter().flat_map(|device| &device.findings).filter(|listing| summary.is_red(listing));
    let mut new: Vec<_> = listings
        .clone()
        .filter(|listing| listing.standing == Standing::New)
        .map(|listing| &listing.signature)
        .collect();
    let first = new.first().map(|&signature| {
        let shows_it = |device: &&DeviceSummary| {
            device
                .findings
                .iter()
                .any(|listing| listing.standing == Standing::New && listing.signature == *signature)
        };
        let devices = summary.devices.iter().filter(shows_it).map(|device| &device.identity);
        drawing_command("replay --explain", folder.join(FINDINGS).join(format!("{signature}.json")), devices)
    });
    let unfinished =
        summary.devices.iter().filter(|device| device.unminimized > 0).map(|device| &device.identity);
    let minimize = drawing_command("minimize", folder.join(PENDING).join("FILE"), unfinished);
    new.sort();
    new.dedup();
    let folder = quoted(folder);
    lines.push(match (summary.status(), new.len()) {
        (Status::Clean, _) => format!("Nothing new. Results are in {folder}."),
        (Status::Failed, 0) => format!("Failed. Results are in {folder}."),
        (Status::Failed, 1) => format!("1 new finding. Results are in {folder}."),
        (Status::Failed, count) => format!("{count} new findings. Results are in {folder}."),
        _ => format!("The test was not done in full. The results so far are in {folder}."),
    });
    if let Some(replay) = first {
        lines.push(format!("  see why:     {replay}"));
        lines.push(format!("  browse all:  blendfuzz triage {folder} --html triage.html"));
    }
    if summary.devices.iter().flat_map(|device| &device.findings).any(|own| own.kind == Kind::Portability) {
        lines.push(format!("  portability: blendfuzz triage {folder} --portability portability.md"));
    }
    if summary.devices.iter().any(|device| device.unminimized > 0) {
        lines.push(format!("  minimize:    {minimize}"));
    }
    if listings.count() > 0 || summary.devices.iter().any(|device| !device.gone.is_empty()) {
        lines.push(match baseline.or(Some(Path::new(USUAL_BASELINE)).filter(|usual| has_contents(usual))) {
            Some(file) => format!("  accept:      blendfuzz baseline --update {} {folder}", quoted(file)),
            None => format!("  accept:      blendfuzz baseline {folder} --out {USUAL_BASELINE}"),
        });
    }
}

/// The summary for people.
pub(super) fn render(summary: &Summary, folder: &Path, baseline: Option<&Path>) -> String {
    let mut lines = Vec::new();
    for device in &summary.devices {
        lines.extend([String::new(), describe(&device.identity)]);
        tested(device, summary.plan.sweep.is_some(), &mut lines);
        found(summary, device, baseline.is_some(), &mut lines);
        lines.extend(own_states::render(&summary.plan, &device.counts.own_states, ["pass", "fail"]));
    }
    lines.push(String::new());
    let mut drivers = summary.devices.iter().filter(|device| !device.identity.is_reference()).peekable();
    if drivers.peek().is_some() && drivers.all(|device| device.identity.software) {
        lines.push("Only software drivers were tested, and no GPU.".into());
    }
    next_steps(summary, folder, baseline, &mut lines);
    lines.join("\n")
}
