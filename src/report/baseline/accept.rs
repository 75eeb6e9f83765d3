//! Brings a baseline into line with some runs.

use super::{Baseline, Entry, Tested};
use crate::{
    backend::{DeviceIdentity, Selector},
    case::choice,
    report::{Merged, Standing, folder::unused_name},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

choice! {
    /// What was done to a baseline.
    Action {
        /// A finding was accepted.
        Added = "added",
        /// An entry gained another face of its bug.
        Widened = "widened",
        /// A fixed entry was removed.
        Retired = "retired",
        /// A fixed entry stays, since it also applies to a device that did not show it fixed.
        Kept = "kept",
        /// A device must be present from now on.
        Expected = "expected",
        /// A device offers more.
        Gained = "gained",
        /// A device offers less, and that is accepted.
        Lost = "lost",
    }
}

/// One thing that was done to a baseline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// What was done.
    pub action: Action,
    /// The devices concerned.
    pub device: Selector,
    /// An entry's signature, some abilities, or a device's name.
    pub subject: String,
}

impl Change {
    fn to(entry: &Entry, action: Action) -> Self {
        Self { action, device: entry.device.clone(), subject: entry.signature.clone() }
    }
}

/// What the replays of an entry came to, in each run and on each device.
fn replays<'a>(entry: &Entry, merged: &'a Merged) -> Vec<(&'a DeviceIdentity, Standing)> {
    let devices = merged.runs.iter().flat_map(|run| &run.summary).flat_map(|summary| &summary.devices);
    let listings = devices
        .filter(|device| entry.device.matches(&device.identity))
        .flat_map(|device| device.findings.iter().map(move |listing| (&device.identity, listing)));
    listings
        .filter(|(_, listing)| listing.signature == entry.signature && listing.standing != Standing::New)
        .map(|(device, listing)| (device, listing.standing))
        .collect()
}

impl Baseline {
    /// Retires what some runs showed fixed, accepts what they found, and records their devices.
    pub fn accept(&mut self, merged: &Merged) -> Vec<Change> {
        let mut changes = self.retire(merged);
        for run in &merged.runs {
            for (_, finding) in run.findings.iter().filter(|(_, finding)| run.counts_as_failure(finding)) {
                for sighting in &finding.sightings {
                    let change = self.add(Entry::new(finding, sighting), &sighting.device);
                    changes.extend(change.filter(|change| !changes.contains(change)));
                }
            }
        }
        changes.extend(self.refresh_devices(merged));
        self.entries.sort_by(|a, b| a.key().cmp(&b.key()));
        self.tested.sort_by(|a, b| a.device.cmp(&b.device));
        changes
    }

    fn retire(&mut self, merged: &Merged) -> Vec<Change> {
        let mut changes = Vec::new();
        self.entries.retain(|entry| {
            let replays = replays(entry, merged);
            let is_fixed = |&(_, standing): &(_, Standing)| standing == Standing::Fixed;
            // Someone may have widened the entry to devices that these runs did not have.
            let mut concerned = self.tested.iter().filter(|tested| entry.device.covers(&tested.device));
            let stays = !replays.iter().all(is_fixed)
                || !concerned.all(|tested| replays.iter().any(|(device, _)| tested.device.matches(device)));
            let was_fixed = replays.iter().any(is_fixed);
            changes.extend(
                was_fixed.then(|| Change::to(entry, if stays { Action::Kept } else { Action::Retired })),
            );
            stays || !was_fixed
        });
        changes
    }

    fn add(&mut self, mut entry: Entry, device: &DeviceIdentity) -> Option<Change> {
        let is_same = |own: &&mut Entry| own.device.matches(device) && own.has_same_cause(&entry);
        if let Some(own) = self.entries.iter_mut().find(is_same) {
            entry.causes.retain(|cause| !own.causes.contains(cause));
            let change = (!entry.causes.is_empty()).then(|| Change::to(own, Action::Widened));
            own.causes.extend(entry.causes);
            return change;
        }
        entry.signature =
            unused_name(&entry.signature, |name| self.entries_for(device).any(|own| own.signature == name));
        let change = Change::to(&entry, Action::Added);
        self.entries.push(entry);
        Some(change)
    }

    fn refresh_devices(&mut self, merged: &Merged) -> Vec<Change> {
        // Where the runs had several versions of a driver, only what they all offer can be expected.
        let mut models = BTreeMap::<Selector, (&DeviceIdentity, BTreeSet<String>)>::new();
        for device in &merged.devices {
            let first = || (&device.identity, device.abilities.clone());
            let (_, abilities) = models.entry(device.identity.selector()).or_insert_with(first);
            abilities.retain(|ability| device.abilities.contains(ability));
        }
        let mut changes = Vec::new();
        for (device, (identity, abilities)) in models {
            if !self.tested.iter().any(|tested| tested.device.matches(identity)) {
                changes.push(Change {
                    action: Action::Expected,
                    device: device.clone(),
                    subject: identity.name.clone(),
                });
                self.tested.push(Tested { device, abilities: abilities.clone() });
            }
            for tested in self.tested.iter_mut().filter(|tested| tested.device.matches(identity)) {
                let differences = [
                    (Action::Gained, &abilities - &tested.abilities),
                    (Action::Lost, &tested.abilities - &abilities),
                ];
                for (action, names) in differences.into_iter().filter(|(_, names)| !names.is_empty()) {
                    let subject = Vec::from_iter(names).join(", ");
                    changes.push(Change { action, device: tested.device.clone(), subject });
                }
                tested.abilities.clone_from(&abilities);
            }
        }
        changes
    }
}
