//! The findings that a team has accepted.

mod accept;
mod layout;
mod read;
mod write;

pub use accept::{Action, Change};
pub use write::BaselineFile;

use super::{Finding, Sighting};
use crate::{
    backend::{DeviceIdentity, Selector},
    bug::{Bug, Kind},
    oracle::show_number,
    worker::AllowedEntry,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A device that the baseline's run tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tested {
    /// Its model, driver and backend.
    pub device: Selector,
    /// The build of the driver that was last accepted. Files of format version 1 do not say.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub driver: String,
    /// The formats and features that it offered.
    pub abilities: BTreeSet<String>,
}

/// One accepted finding. What a reviewer wants comes first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// What goes wrong, in a few words.
    pub title: String,
    /// What its case should give.
    #[serde(default)]
    pub expected: String,
    /// What it gave.
    #[serde(default)]
    pub observed: String,
    /// The build of the driver that it was seen on.
    #[serde(default)]
    pub driver: String,
    /// For people to fill in: where it is tracked.
    #[serde(default)]
    pub link: String,
    /// For people to fill in: anything else.
    #[serde(default)]
    pub note: String,
    /// What is necessary for it to show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
    /// The devices on which it is accepted.
    pub device: Selector,
    /// Its name.
    pub signature: String,
    /// The kind of failure.
    pub kind: Kind,
    /// What is accepted, and what each run replays.
    pub effects: Vec<Bug>,
}

impl Entry {
    /// The entry that accepts a finding on the model, driver and backend of one of its sightings.
    pub fn new(finding: &Finding, sighting: &Sighting) -> Self {
        let (title, when) = match sighting.effects.first().filter(|bug| !bug.unexplored) {
            Some(bug) => (bug.title(), bug.circumstances()),
            None => (finding.diagnosis.summary.clone(), Vec::new()),
        };
        let case = finding.case_of(sighting);
        let (expected, observed) = match (sighting.evidence.wrong.first(), &sighting.evidence.fault) {
            (_, Some(fault)) => {
                ("the draws complete".into(), fault.death().how.unwrap_or_else(|| "no answer".into()))
            }
            (Some(wrong), _) => {
                let format = case
                    .target(wrong.spot.slot)
                    .map(|target| format!(" of {}", target.format))
                    .unwrap_or_default();
                let expected =
                    format!("{} in {}{format}", AllowedEntry::set(&wrong.allowed), wrong.spot.describe(case));
                (expected, show_number(wrong.observed.0).to_string())
            }
            _ => Default::default(),
        };
        Self {
            title: title.replace(char::is_control, " "),
            expected,
            observed,
            driver: sighting.device.driver_build(),
            link: String::new(),
            note: String::new(),
            when,
            device: sighting.device.selector(),
            signature: finding.signature.clone(),
            kind: finding.kind,
            effects: sighting.effects.clone(),
        }
    }

    /// The entry in one sentence.
    pub fn summary(&self) -> String {
        if self.when.is_empty() {
            self.title.clone()
        } else {
            format!("{}, when {}", self.title, self.when.join("; "))
        }
    }

    /// What no other entry of a baseline has, and what they are sorted by.
    fn key(&self) -> (&Selector, &str) {
        (&self.device, &self.signature)
    }
}

/// The findings that a team has accepted, and the devices that it expects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// The devices that must be present.
    pub tested: Vec<Tested>,
    /// The accepted findings.
    pub entries: Vec<Entry>,
}

impl Baseline {
    /// The entries that apply to a device.
    pub fn entries_for<'a>(&'a self, device: &'a DeviceIdentity) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(move |entry| entry.device.matches(device))
    }

    /// Whether the baseline was last brought up to date with this very build of a device's driver.
    pub fn has_build_of(&self, device: &DeviceIdentity) -> bool {
        let build = device.driver_build();
        self.tested
            .iter()
            .any(|tested| tested.device.matches(device) && !build.is_empty() && tested.driver == build)
    }

    /// What a device offered in the baseline's run and does not now.
    pub fn gone_from(&self, device: &DeviceIdentity, abilities: &BTreeSet<String>) -> Vec<String> {
        // Two drivers of one GPU are each held to their own record. One that has none, perhaps because
        // it was renamed, is held to the model's.
        let has_own = self.tested.iter().any(|tested| tested.device.matches(device));
        let applies = if has_own { Selector::matches } else { Selector::matches_model };
        let earlier = self.tested.iter().filter(|tested| applies(&tested.device, device));
        earlier.flat_map(|tested| tested.abilities.difference(abilities)).cloned().collect()
    }
}
