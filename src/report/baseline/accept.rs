//! Brings a baseline into line with some runs.

use super::{Baseline, Entry, Tested};
use crate::{
    backend::{DeviceIdentity, Selector},
    bug::{self, Bug},
    case::choice,
    report::{Merged, Sighting, Standing, folder::unused_name, run::lasting_name},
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
        /// An entry from format version 1 was replaced by what exploring it showed.
        Explored = "explored",
        /// A fixed entry was removed.
        Retired = "retired",
        /// A fixed entry stays, since it also applies to a device that did not show it fixed.
        Kept = "kept",
        /// A device must be present from now on.
        Expected = "expected",
        /// A device has another build of its driver.
        Driver = "driver",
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
    /// An entry's signature, some abilities, a driver's build, or a device's name.
    pub subject: String,
}

impl Change {
    fn to(entry: &Entry, action: Action) -> Self {
        Self { action, device: entry.device.clone(), subject: entry.signature.clone() }
    }
}

/// What the replays of an entry came to, in each run and on each device.
fn replays<'a>(
    baseline: &Baseline,
    entry: &Entry,
    merged: &'a Merged,
) -> Vec<(&'a DeviceIdentity, Standing)> {
    let devices = merged.runs.iter().flat_map(|run| &run.summary).flat_map(|summary| &summary.devices);
    let listings = devices
        .filter(|device| baseline.applies_to(&device.identity)(&entry.device))
        .flat_map(|device| device.findings.iter().map(move |listing| (&device.identity, listing)));
    listings
        .filter(|(_, listing)| listing.signature == entry.signature && listing.standing != Standing::New)
        .map(|(device, listing)| (device, listing.standing))
        .collect()
}

impl Baseline {
    /// Retires what some runs showed fixed, accepts what they found, and records their devices.
    #[doc(hidden)]
    pub fn accept(&mut self, merged: &Merged) -> Vec<Change> {
        let (before, mut changes) = (self.entries.clone(), self.retire(merged));
        // First, since it decides which builds are kept apart.
        let of_devices = self.refresh_devices(merged);
        for run in &merged.runs {
            for (_, finding) in run.findings.iter().filter(|(_, finding)| run.counts_as_failure(finding)) {
                for sighting in &finding.sightings {
                    let entry = Entry {
                        device: self.name_for(&sighting.device, merged),
                        ..Entry::new(finding, sighting)
                    };
                    let change = self.add(entry, sighting, &changes);
                    changes.extend(change.filter(|change| !changes.contains(change)));
                }
            }
        }
        // A bug that moves to another format is retired and added again, and its ticket still holds.
        for entry in &mut self.entries {
            // So does the model's, for a build that is kept apart from now on.
            let of_model = (&entry.device.without_path(), entry.signature.as_str());
            if let Some(old) =
                [entry.key(), of_model].iter().find_map(|key| before.iter().find(|old| old.key() == *key))
            {
                (entry.link, entry.note) = (old.link.clone(), old.note.clone());
            }
        }
        changes.extend(of_devices);
        self.entries.sort_by(|a, b| a.key().cmp(&b.key()));
        self.tested.sort_by(|a, b| a.device.cmp(&b.device));
        changes
    }

    /// The selector that a device's entries and record get.
    fn name_for(&self, device: &DeviceIdentity, merged: &Merged) -> Selector {
        if self.keeps_apart(device) { device.selector() } else { lasting_name(&merged.runs, device) }
    }

    fn retire(&mut self, merged: &Merged) -> Vec<Change> {
        let (mut changes, mut entries) = (Vec::new(), std::mem::take(&mut self.entries));
        entries.retain(|entry| {
            let replays = replays(self, entry, merged);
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
        self.entries = entries;
        changes
    }

    /// Accepts what the baseline does not yet accept of a sighting. `earlier` are this update's changes so far.
    fn add(&mut self, mut entry: Entry, sighting: &Sighting, earlier: &[Change]) -> Option<Change> {
        let (device, rules) = (&sighting.device, sighting.rules);
        let is_apart = entry.device.path().is_some();
        let applies = |own: &Entry| own.device.matches(device) && (!is_apart || own.device.path().is_some());
        let is_old = |effects: &[Bug]| effects.iter().all(|bug| bug.unexplored);
        let is_its_own = |own: &&mut Entry| applies(own) && sighting.entry.as_ref() == Some(&own.signature);
        if let Some(own) = self
            .entries
            .iter_mut()
            .find(is_its_own)
            .filter(|own| is_old(&own.effects) && !is_old(&entry.effects))
        {
            let effects = entry.effects.iter().map(Bug::pruned).collect();
            let Entry { link, note, device, signature, .. } = own.clone();
            *own = Entry { link, note, device, signature, effects, ..entry };
            return Some(Change::to(own, Action::Explored));
        }
        let beneath = self.entries_beneath(device);
        let known: Vec<_> = self
            .entries
            .iter()
            .filter(|own| applies(own))
            .chain(beneath)
            .flat_map(|own| &own.effects)
            .collect();
        let is_news = |bug: &&Bug| {
            !(known.contains(&&bug.pruned()) || (bug.has_case() && bug::is_accepted(bug, rules, &known)))
        };
        let news = Vec::from_iter(entry.effects.iter().filter(is_news).map(Bug::pruned));
        news.first()?;
        // Variants from format version 1 have no case, and so go with the entry that accepts their finding.
        let is_parent = |own: &&mut Entry| {
            applies(own) && bug::is_accepted(&entry.effects[0], rules, &Vec::from_iter(&own.effects))
        };
        let has_case = news.iter().any(Bug::has_case);
        if let Some(own) = self.entries.iter_mut().find(is_parent).filter(|_| !has_case) {
            own.effects.extend(news);
            return (!earlier.contains(&Change::to(own, Action::Added)))
                .then(|| Change::to(own, Action::Widened));
        }
        entry.effects = if has_case { news } else { entry.effects.iter().map(Bug::pruned).collect() };
        // A new effect is a new entry, even if it strikes where an accepted one does.
        let is_same = |own: &&mut Entry| {
            let is_fresh = earlier.contains(&Change::to(own, Action::Added));
            let has_symptom = |bug| own.effects.iter().any(|own| bug::has_same_symptom(own, bug));
            let is_one_fault = is_fresh && bug::group(&[&own.effects, &entry.effects], rules).len() == 1;
            applies(own) && !is_old(&own.effects) && (is_one_fault || entry.effects.iter().all(has_symptom))
        };
        if let Some(own) = self.entries.iter_mut().find(is_same) {
            own.effects.extend(entry.effects);
            return (!earlier.contains(&Change::to(own, Action::Added)))
                .then(|| Change::to(own, Action::Widened));
        }
        entry.signature = unused_name(&entry.signature, |name| {
            self.entries.iter().any(|own| applies(own) && own.signature == name)
        });
        let change = Change::to(&entry, Action::Added);
        self.entries.push(entry);
        Some(change)
    }

    fn refresh_devices(&mut self, merged: &Merged) -> Vec<Change> {
        // Where the runs had several versions of a driver, only what they all offer can be expected.
        let mut models = BTreeMap::<Selector, (&DeviceIdentity, BTreeSet<String>)>::new();
        for device in &merged.devices {
            let first = || (&device.identity, device.abilities.clone());
            let (_, abilities) = models.entry(self.name_for(&device.identity, merged)).or_insert_with(first);
            abilities.retain(|ability| device.abilities.contains(ability));
        }
        let mut changes = Vec::new();
        for (device, (identity, abilities)) in models {
            let is_apart = device.path().is_some();
            let is_own = |tested: &Tested| {
                tested.device.matches(identity) && tested.device.path().is_some() == is_apart
            };
            if !self.tested.iter().any(is_own) {
                changes.push(Change {
                    action: Action::Expected,
                    device: device.clone(),
                    subject: identity.name.clone(),
                });
                self.tested.push(Tested {
                    device,
                    driver: identity.driver_build(),
                    abilities: abilities.clone(),
                });
            }
            for tested in self.tested.iter_mut().filter(|tested| is_own(tested)) {
                let differences = [
                    (Action::Gained, &abilities - &tested.abilities),
                    (Action::Lost, &tested.abilities - &abilities),
                ];
                for (action, names) in differences.into_iter().filter(|(_, names)| !names.is_empty()) {
                    let subject = Vec::from_iter(names).join(", ");
                    changes.push(Change { action, device: tested.device.clone(), subject });
                }
                tested.abilities.clone_from(&abilities);
                let subject = identity.driver_build();
                if std::mem::replace(&mut tested.driver, subject.clone()) != subject {
                    changes.push(Change { action: Action::Driver, device: tested.device.clone(), subject });
                }
            }
        }
        changes
    }
}
