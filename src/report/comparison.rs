//! What changed from one run to another, for each finding and each device model.

use super::{Entry, Merged, Standing, Status, run::lasting_name};
use crate::{
    backend::{DeviceIdentity, Selector},
    bug::{self, Bug},
    case::{RuleSet, choice},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

choice! {
    /// What became of a finding from the first run to the second.
    Fate {
        /// Only the second run has it.
        New = "new",
        /// The first run has it, and its case has passed since.
        Fixed = "fixed",
        /// Only the first run has it, and nothing shows that it is gone.
        NotRetested = "not_retested",
        /// It still shows.
        Unchanged = "unchanged",
    }
}

/// One finding on one device model.
#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    /// What became of it.
    pub fate: Fate,
    /// The finding, in one sentence.
    pub summary: String,
    /// The finding, as a baseline would hold it.
    #[serde(flatten)]
    pub entry: Entry,
}

/// Two runs, side by side.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Each finding on each model.
    pub findings: Vec<Compared>,
    /// The second run's failures that were not minimized, any of which may be new.
    pub unminimized: u64,
    /// Why a run is not whole, or the second does not stand for all that the first tested.
    pub problems: Vec<String>,
}

/// The devices that a run tested or has findings of.
fn devices(merged: &Merged) -> impl Iterator<Item = &DeviceIdentity> {
    merged
        .devices
        .iter()
        .map(|device| &device.identity)
        .chain(merged.outcomes().map(|outcome| &outcome.device))
}

fn entries(merged: &Merged, with_notes: bool, name: impl Fn(&DeviceIdentity) -> Selector) -> Vec<Entry> {
    let findings = merged.groups.iter().map(|group| &group.finding);
    let findings = findings.filter(|finding| finding.kind.is_failure(with_notes));
    let sightings =
        findings.flat_map(|finding| finding.sightings.iter().map(move |sighting| (finding, sighting)));
    sightings
        .map(|(finding, sighting)| Entry { device: name(&sighting.device), ..Entry::new(finding, sighting) })
        .collect()
}

impl Comparison {
    /// Compares two runs. Portability notes are left out unless the second run fails on them.
    ///
    /// A finding that the second run neither shows nor lists as fixed goes to `retest`, with the second
    /// run's device of its model. That says how a replay on just that driver stands.
    pub fn of<E>(
        first: &Merged,
        second: &Merged,
        mut retest: impl FnMut(&DeviceIdentity, &Entry) -> Result<Standing, E>,
    ) -> Result<Self, E> {
        let with_notes =
            second.runs.iter().flat_map(|run| &run.summary).any(|summary| summary.fail_on_portability);
        // If either run keeps a model's builds apart, both must.
        let name = |device: &DeviceIdentity| {
            let mut builds =
                devices(first).chain(devices(second)).filter(|other| other.model() == device.model());
            let runs = || first.runs.iter().chain(&second.runs);
            if builds.any(|build| lasting_name(runs(), build).path().is_some()) {
                device.selector()
            } else {
                device.model()
            }
        };
        let (before, after) = (entries(first, with_notes, name), entries(second, with_notes, name));
        let successor = |model: &Selector| devices(second).find(|device| name(device) == *model);
        let accepts = |entries: &[Entry], model: &Selector, bug: &Bug| {
            let known =
                entries.iter().filter(|entry| entry.device == *model).flat_map(|entry| &entry.effects);
            let known = Vec::from_iter(known);
            let device = successor(model).or_else(|| devices(first).find(|device| name(device) == *model));
            let rules = device.map_or(RuleSet::default(), |device| device.rules);
            bug::is_accepted(bug, rules, &known) || known.iter().any(|known| bug::is_face_of(bug, known))
        };
        let compared = |fate, entry: &Entry| {
            let effects = entry.effects.iter().map(Bug::pruned).collect();
            Compared { fate, summary: entry.summary(), entry: Entry { effects, ..entry.clone() } }
        };
        let mut findings = Vec::new();
        let (unchanged, new): (Vec<_>, Vec<_>) = after
            .iter()
            .partition(|entry| entry.effects.iter().all(|bug| accepts(&before, &entry.device, bug)));
        findings.extend(new.iter().map(|entry| compared(Fate::New, entry)));
        findings.extend(unchanged.iter().map(|entry| compared(Fate::Unchanged, entry)));
        let is_listed = |entry: &&Entry| {
            let is_shown_by = |later: &Entry| {
                let has_symptom = |bug: &Bug| entry.effects.iter().any(|own| bug::has_same_symptom(own, bug));
                later.effects.iter().any(|bug| {
                    accepts(std::slice::from_ref(entry), &later.device, bug)
                        || (later.device == entry.device && has_symptom(bug))
                })
            };
            unchanged.iter().copied().any(is_shown_by)
        };
        for entry in before.iter().filter(|entry| !is_listed(entry)) {
            let is_listed_fixed = second.unseen.iter().any(|outcome| {
                outcome.listing.standing == Standing::Fixed
                    && (&name(&outcome.device), &outcome.listing.signature)
                        == (&entry.device, &entry.signature)
            });
            let standing = match successor(&entry.device) {
                _ if is_listed_fixed => Standing::Fixed,
                _ if entry.effects.iter().take(1).any(|bug| accepts(&after, &entry.device, bug)) => {
                    Standing::Known
                }
                Some(device) => retest(device, entry)?,
                None => Standing::NotRetested,
            };
            let fate = match standing {
                Standing::Fixed => Fate::Fixed,
                Standing::New | Standing::Known => Fate::Unchanged,
                Standing::NotRetested => Fate::NotRetested,
            };
            findings.push(compared(fate, entry));
        }
        findings.sort_by(|a, b| (&a.entry.device, a.fate).cmp(&(&b.entry.device, b.fate)));
        let models: BTreeSet<_> = first.devices.iter().map(|device| name(&device.identity)).collect();
        let absent = models.into_iter().filter(|model| successor(model).is_none());
        let absent = absent.map(|model| format!("the first run tested {model}, and the second did not"));
        let of_runs = [("first", first), ("second", second)].into_iter().flat_map(|(which, run)| {
            run.problems.iter().map(move |problem| format!("the {which} run: {problem}"))
        });
        let problems = of_runs.chain(absent).collect();
        Ok(Self { findings, unminimized: second.unminimized(), problems })
    }

    /// How many findings had a fate.
    pub fn count(&self, fate: Fate) -> usize {
        self.findings.iter().filter(|finding| finding.fate == fate).count()
    }

    /// The exit status: 1 for anything new.
    pub fn status(&self) -> Status {
        Status::of(self.count(Fate::New) > 0 || self.unminimized > 0, !self.problems.is_empty())
    }
}
