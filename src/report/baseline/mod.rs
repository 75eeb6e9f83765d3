//! The findings that a team has accepted.

mod accept;
mod layout;
mod read;
mod write;

pub use accept::{Action, Change};
pub use write::BaselineFile;

use super::{Finding, Sighting};
use crate::{
    backend::{DeviceIdentity, OpenError, Selector, registry},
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
    /// The symptom, with its values.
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
        let when = sighting.effects.first().map(Bug::circumstances).unwrap_or_default();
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
            _ => sighting
                .evidence
                .answer
                .as_ref()
                .map(|answer| answer.expected_and_observed(case))
                .unwrap_or_default(),
        };
        Self {
            title: finding.title_of(sighting),
            expected,
            observed,
            driver: sighting.device.driver_build(),
            link: String::new(),
            note: String::new(),
            when,
            device: sighting.device.model(),
            signature: finding.signature.clone(),
            kind: finding.kind,
            effects: sighting.effects.clone(),
        }
    }

    /// The entry in one sentence.
    pub fn summary(&self) -> String {
        match (self.effects.first(), &self.when[..]) {
            (Some(bug), when @ [_, ..]) => format!("{}, when {}", bug.title(), when.join("; ")),
            (Some(bug), []) if !bug.unexplored => bug.title(),
            // Format version 1 kept the whole sentence.
            _ => self.title.clone(),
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
    #[doc(hidden)]
    pub tested: Vec<Tested>,
    /// The accepted findings.
    #[doc(hidden)]
    pub entries: Vec<Entry>,
}

impl Baseline {
    /// Whether the baseline keeps a record of this very build, by its path.
    fn keeps_apart(&self, device: &DeviceIdentity) -> bool {
        self.tested.iter().any(|tested| tested.device.path().is_some() && tested.device.matches(device))
    }

    /// Whether one of the baseline's selectors is about a device. A build that is kept apart is held only to
    /// what names its path.
    fn applies_to<'a>(&self, device: &'a DeviceIdentity) -> impl Fn(&Selector) -> bool + use<'a> {
        let is_apart = self.keeps_apart(device);
        move |selector| if is_apart { selector.chooses(device) } else { selector.matches(device) }
    }

    /// A problem for each tested device that the selectors ask for, and that is not among those they chose.
    pub(crate) fn absences<'a>(
        &self,
        selectors: &[Selector],
        chosen: impl Iterator<Item = &'a DeviceIdentity> + Clone,
    ) -> Vec<String> {
        let is_asked_for = |tested: &Selector| match tested.path() {
            Some(_) => selectors.iter().any(|selector| selector.covers(tested)),
            // It stands for any build, wherever that lies.
            None => {
                selectors.is_empty()
                    || selectors.iter().any(|selector| selector.without_path().covers(tested))
            }
        };
        self.tested
            .iter()
            .map(|tested| &tested.device)
            .filter(|tested| {
                is_asked_for(tested) && !chosen.clone().any(|device| tested.matches_model(device))
            })
            .map(|tested| format!("the baseline's run tested {tested}, which is absent"))
            .collect()
    }

    /// The entries that apply to a device.
    #[doc(hidden)]
    pub fn entries_for<'a>(&'a self, device: &'a DeviceIdentity) -> impl Iterator<Item = &'a Entry> {
        let applies = self.applies_to(device);
        self.entries.iter().filter(move |entry| applies(&entry.device))
    }

    /// The entries of the driver beneath a device's layers, of bugs that may show through them.
    #[doc(hidden)]
    pub fn entries_beneath(&self, device: &DeviceIdentity) -> Vec<&Entry> {
        let Some(driver) = device.bare_driver() else { return Vec::new() };
        let applies = self.applies_to(&driver);
        self.entries.iter().filter(|entry| applies(&entry.device) && entry.kind.is_failure(false)).collect()
    }

    /// The build of a device's driver that the baseline was last brought up to date with, if it says.
    #[doc(hidden)]
    pub fn build_for(&self, device: &DeviceIdentity) -> Option<&String> {
        let applies = self.applies_to(device);
        let records = self.tested.iter().filter(|tested| applies(&tested.device));
        records.map(|tested| &tested.driver).find(|build| !build.is_empty())
    }

    /// Whether that is this very build.
    #[doc(hidden)]
    pub fn has_build_of(&self, device: &DeviceIdentity) -> bool {
        self.build_for(device) == Some(&device.driver_build())
    }

    /// Refuses a baseline whose backend is probably misspelt: blendfuzz does not have it, and nor does any of
    /// `devices`, which may be a library user's.
    #[doc(hidden)]
    pub fn check_backends(&self, devices: &[&DeviceIdentity]) -> Result<(), OpenError> {
        let of_entries = self.entries.iter().map(|entry| &entry.device);
        let backends =
            of_entries.chain(self.tested.iter().map(|tested| &tested.device)).map(Selector::backend);
        let mut unseen =
            backends.filter(|&name| devices.iter().all(|device| device.model().backend() != name));
        unseen.try_for_each(|name| registry::find(name).map(drop))
    }

    /// What a device offered in the baseline's run and does not now.
    #[doc(hidden)]
    pub fn gone_from(&self, device: &DeviceIdentity, abilities: &BTreeSet<String>) -> Vec<String> {
        // Two drivers of one GPU are each held to their own record. One that has none, perhaps because
        // it was renamed, is held to the model's.
        let is_own = self.applies_to(device);
        let has_own = self.tested.iter().any(|tested| is_own(&tested.device));
        let applies =
            |selector: &Selector| if has_own { is_own(selector) } else { selector.matches_model(device) };
        let earlier = self.tested.iter().filter(|tested| applies(&tested.device));
        earlier.flat_map(|tested| tested.abilities.difference(abilities)).cloned().collect()
    }
}
