//! The findings that a team has accepted.

mod accept;
mod read;
mod write;

pub use accept::{Action, Change};
pub use write::BaselineFile;

use super::{Finding, Sighting};
use crate::{
    backend::{DeviceIdentity, Selector},
    case::Case,
    cause::{Cause, Kind},
    diagnose::Reproduction,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A device that the baseline's run tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tested {
    /// Its model, driver and backend.
    pub device: Selector,
    /// The formats and features that it offered.
    pub abilities: BTreeSet<String>,
}

/// One accepted finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The devices on which it is accepted.
    pub device: Selector,
    /// Its name.
    pub signature: String,
    /// What goes wrong.
    pub kind: Kind,
    /// The cause, in one sentence.
    pub summary: String,
    /// How often the case failed when it was found, which says how often to replay it.
    pub reproduced: Reproduction,
    /// The minimized case, which each run replays.
    #[serde(with = "read::json_text")]
    pub case: Case,
    /// Its cause, then that cause's variants. A failure that never happened again has none, and
    /// accepts only its own case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
}

impl Entry {
    /// The entry that accepts a finding on the model, driver and backend of one of its sightings.
    pub fn new(finding: &Finding, sighting: &Sighting) -> Self {
        Self {
            device: sighting.device.selector(),
            signature: finding.signature.clone(),
            kind: finding.kind,
            summary: finding.diagnosis.summary.replace(char::is_control, " "),
            reproduced: sighting.reproduced,
            case: finding.case_of(sighting).clone(),
            causes: finding.causes_of(sighting),
        }
    }

    /// Whether two entries are one bug, whatever their devices.
    pub fn has_same_cause(&self, other: &Self) -> bool {
        let is_among_others =
            |own: &Cause| other.causes.iter().any(|cause| own.is_same(&self.case, cause, &other.case));
        let have_no_causes = self.causes.is_empty() && other.causes.is_empty();
        self.causes.iter().any(is_among_others) || (have_no_causes && self.signature == other.signature)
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
