//! The findings that a team has accepted.

use crate::{
    backend::{DeviceIdentity, Selector},
    case::Case,
    cause::{Cause, Kind},
    diagnose::Reproduction,
};
use std::collections::BTreeSet;

/// A device that the baseline's run tested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tested {
    /// Its model, driver and backend.
    pub device: Selector,
    /// The formats and features that it offered.
    pub abilities: BTreeSet<String>,
}

/// One accepted finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The devices on which it is accepted.
    pub device: Selector,
    /// Its name.
    pub signature: String,
    /// What goes wrong.
    pub kind: Kind,
    /// The cause, in one sentence.
    pub summary: String,
    /// The minimized case, which each run replays.
    pub case: Case,
    /// Its cause, then that cause's variants. A failure that never happened again has none, and is
    /// matched by its signature.
    pub causes: Vec<Cause>,
    /// How often the case failed when it was found, which says how often to replay it.
    pub reproduced: Reproduction,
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
        let earlier = self.tested.iter().filter(|tested| tested.device.matches_model(device));
        earlier.flat_map(|tested| tested.abilities.difference(abilities)).cloned().collect()
    }
}

impl Baseline {
    /// Reads a baseline's file.
    pub fn read(path: &std::path::Path) -> Result<Self, super::StoreError> {
        Err(super::StoreError::Read { path: path.into(), reason: "baseline files cannot be read yet".into() })
    }
}
