//! A finding's row in the list, and what it opens into.

use super::{fields::Fields, parts::Command, pixel::Pixel};
use crate::{
    bug::{Bug, Effect},
    case::json,
    diagnose::Layer,
    oracle::show_number,
    report::{
        DeviceLabel, Finding, FindingGroup, Listing, Merged, Sighting, Standing, citation::Citation, quoted,
        title, working_of,
    },
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// A case longer than this, in bytes, is left in its file.
const LONGEST_CASE: usize = 8000;

/// A finding as one device showed it.
pub(super) struct Seen<'a> {
    pub sighting: &'a Sighting,
    pub label: DeviceLabel,
    pub title: String,
    /// How it stands on this device. A pending failure has no standing.
    pub listing: Option<&'a Listing>,
    pub file: &'a Path,
    pub pixel: Option<Pixel>,
    pub fields: Vec<Fields>,
    pub formats: Vec<String>,
    pub working: Vec<String>,
    pub rule: Option<Citation>,
    /// What a Direct3D runtime should have done with the state, and what it did.
    pub answer: Option<(String, String)>,
    pub case: Option<String>,
    pub commands: Vec<Command>,
}

/// The commands for one device's sighting in a file.
fn commands((path, stored): &(PathBuf, Finding), sighting: &Sighting) -> Vec<Command> {
    let (file, device) = (quoted(path), &sighting.device);
    let is_ambiguous = stored.sightings.len() > 1 || device.path.is_some();
    let option = (is_ambiguous && device.registration().is_some())
        .then(|| format!(" --device {}", quoted(device.selector().to_string().as_ref())));
    let on_device = format!("{file}{}", option.unwrap_or_default());
    let has_record = sighting.evidence.pixels.is_some() || sighting.evidence.answer.is_some();
    let commands = [
        (!stored.minimized).then(|| ("Minimize it", format!("minimize {on_device}"))),
        Some(("Draw it again", format!("replay --explain {on_device}"))),
        has_record.then(|| ("Explain it with no device", format!("replay --recorded --explain {file}"))),
        Some(("Print a reproducer", format!("export {on_device}"))),
        Some(("Print a bug report", format!("export {on_device} --to markdown"))),
    ];
    let command = |(purpose, rest)| Command { purpose, line: format!("blendfuzz {rest}") };
    commands.into_iter().flatten().map(command).collect()
}

impl<'a> Seen<'a> {
    /// `stored` is the file that the sighting came from, with its contents.
    fn of(finding: &Finding, sighting: &'a Sighting, stored: &'a (PathBuf, Finding)) -> Self {
        let case = finding.case_of(sighting);
        Self {
            sighting,
            label: DeviceLabel::of(&sighting.device),
            title: finding.title_of(sighting),
            listing: None,
            file: &stored.0,
            pixel: Pixel::first_wrong(finding, sighting),
            fields: Fields::of(finding, sighting),
            formats: finding.formats_of(sighting),
            working: working_of(case, sighting.rules, &sighting.evidence),
            rule: Citation::of(finding, sighting),
            answer: sighting.evidence.answer.as_ref().map(|answer| answer.expected_and_observed(case)),
            case: Some(json::to_pretty(case)).filter(|text| text.len() <= LONGEST_CASE),
            commands: commands(stored, sighting),
        }
    }

    /// The layer that is blamed, or else the driver, whatever its build and whatever reaches it.
    fn owner(&self) -> (&str, &str, u32) {
        let device = &self.sighting.device;
        match self.sighting.blame.as_ref().map(|blame| &blame.layer) {
            Some(Layer::Named(layer)) => (layer, "", 0),
            _ => (&device.api, &device.driver_name, device.vendor_id),
        }
    }
}

pub(super) struct Row<'a> {
    pub finding: &'a Finding,
    /// What links call it. This does not change with its status.
    pub anchor: String,
    /// `new`, `known`, `pending` or `note`.
    pub status: &'static str,
    pub seen: Vec<Seen<'a>>,
}

impl<'a> Row<'a> {
    pub fn of_pending(stored: &'a (PathBuf, Finding), name: &str) -> Self {
        let finding = &stored.1;
        let seen = finding.sightings.iter().map(|sighting| Seen::of(finding, sighting, stored)).collect();
        Self { finding, anchor: format!("pending-{name}"), status: "pending", seen }
    }

    pub fn of_group(merged: &'a Merged, group: &'a FindingGroup) -> Self {
        let status = match group.standing() {
            _ if group.is_note() => "note",
            Standing::New => "new",
            _ => "known",
        };
        let finding = &group.finding;
        let files = merged.runs.iter().flat_map(|run| &run.findings);
        let files = Vec::from_iter(files.filter(|(file, _)| group.files.contains(file)));
        let seen = finding.sightings.iter().zip(&group.outcomes).map(|(sighting, outcome)| {
            let stored = files.iter().find(|(_, own)| own.devices().any(|device| *device == sighting.device));
            let stored = stored.expect("a group's sightings come from its files");
            Seen { listing: Some(&outcome.listing), ..Seen::of(finding, sighting, stored) }
        });
        Self { finding, anchor: format!("finding-{}", finding.signature), status, seen: seen.collect() }
    }

    /// Where the status sorts: the most pressing first.
    pub fn rank(&self) -> usize {
        ["new", "pending", "known"].iter().take_while(|status| **status != self.status).count()
    }

    /// What is known of its cause, less what the title already says.
    pub fn cause(&self) -> Option<String> {
        let cause = title::capitalized(&self.finding.cause());
        let (what, when) =
            cause.split_once(", when ").map_or((&*cause, None), |(what, when)| (what, Some(when)));
        let effect = self.seen[0].sighting.effects.first().map(|bug| &bug.effect);
        let is_mere_symptom =
            matches!(effect, Some(Effect::Death(_) | Effect::Error { .. })) && when.is_some();
        if is_mere_symptom || self.finding.title().starts_with(what) {
            when.map(|when| format!("When {when}"))
        } else {
            Some(cause)
        }
    }

    pub fn kind(&self) -> &'static str {
        self.finding.kind_in_words(self.seen[0].sighting)
    }

    pub fn failures(&self) -> u64 {
        self.finding.sightings.iter().fold(0, |sum, sighting| sum.saturating_add(sighting.failures))
    }

    pub fn is_flaky(&self) -> bool {
        self.finding.sightings.iter().any(|sighting| sighting.reproduced.is_flaky())
    }

    pub fn is_regression(&self) -> bool {
        let mut listings = self.seen.iter().filter_map(|seen| seen.listing);
        listings.any(|listing| listing.standing == Standing::New && listing.regression == Some(true))
    }

    /// How many different drivers and layers have it.
    pub fn owners(&self) -> usize {
        BTreeSet::from_iter(self.seen.iter().map(Seen::owner)).len()
    }

    /// The layers that its sightings blame.
    pub fn blame(&self) -> String {
        let blames = self.finding.sightings.iter().filter_map(|sighting| sighting.blame.as_ref());
        Vec::from_iter(BTreeSet::from_iter(blames.map(|blame| blame.layer.to_string()))).join(", ")
    }

    /// What the first wrong channel should hold, and what it does.
    pub fn values(&self) -> Option<(String, String)> {
        let sighting = self.seen[0].sighting;
        let wrong = sighting.evidence.wrong.first()?;
        let expected = title::expected(self.finding.case_of(sighting), wrong);
        Some((expected, show_number(wrong.observed.0).to_string()))
    }

    /// What the filter searches besides the text of the row itself.
    pub fn keywords(&self) -> String {
        let mut words =
            vec![self.finding.signature.clone(), self.finding.cause(), self.finding.kind.to_string()];
        for Seen { sighting, title, formats, file, .. } in &self.seen {
            let device = &sighting.device;
            words.extend(
                [title, &device.name, &device.driver_name, &device.driver_version].map(String::clone),
            );
            words.extend([device.selector().to_string(), file.display().to_string()]);
            words.extend(formats.iter().chain(&sighting.dynamic_state).cloned());
            words.extend(sighting.other_faces().iter().map(Bug::title));
            if let Some(fault) = &sighting.evidence.fault {
                words.extend(fault.stack.iter().chain([&fault.detail]).cloned());
            }
        }
        let fields = self.seen.iter().flat_map(|seen| &seen.fields).flat_map(|fields| &fields.rows);
        words.extend(fields.filter(|row| row.matters).map(|row| format!("{} {}", row.field, row.value)));
        Vec::from_iter(BTreeSet::from_iter(words)).join(" ")
    }
}
