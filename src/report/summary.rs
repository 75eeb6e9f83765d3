//! What a run tested, what it did not, and what it found.

use super::{Finding, dynamic_names};
use crate::{
    backend::{DeviceIdentity, Selector},
    bug::Kind,
    case::{choice, json::FormatVersion},
    diagnose::Layer,
    format::Format,
    generate::{CaseFeature, Dialect, Mix, Plan},
    lower::Capabilities,
    worker::Counts,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing new.
    Clean = 0,
    /// A new failure, a departure from the baseline, a replay that fails or an input that is not valid.
    Failed = 1,
    /// Bad usage or an unreadable file.
    BadInput = 2,
    /// The test could not be done.
    NotDone = 3,
}

impl Status {
    /// A failure wins over not having finished.
    #[doc(hidden)]
    pub fn of(failed: bool, not_done: bool) -> Self {
        match (failed, not_done) {
            (true, _) => Self::Failed,
            (false, true) => Self::NotDone,
            (false, false) => Self::Clean,
        }
    }
}

choice! {
    /// How a cause stands against the baseline, on one device.
    #[non_exhaustive]
    Standing {
        /// The baseline does not have it.
        New = "new",
        /// The baseline has it, and it still shows.
        Known = "known",
        /// The baseline has it, and its case now passes.
        Fixed = "fixed",
        /// The baseline has it, and its case could not be judged as recorded.
        NotRetested = "not_retested",
    }
}

/// A cause that a device showed, or that the baseline expects of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Listing {
    /// How it stands against the baseline.
    pub standing: Standing,
    /// What goes wrong.
    pub kind: Kind,
    /// Its name: that of its file in `findings/` if it showed, and otherwise its baseline entry's.
    pub signature: String,
    /// The symptom, with its values, in at most 100 characters. Version 0.1.0 wrote none.
    #[serde(default)]
    pub title: String,
    /// The cause, in one sentence.
    pub summary: String,
    /// How many failures had this cause.
    pub failures: u64,
    /// True if its case is known to pass on the baseline's driver. False if it is known to fail there, or the
    /// driver's build is the same. Null if neither is known.
    #[serde(default)]
    pub regression: Option<bool>,
    /// Where the fault lies, once that has been tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub blame: Option<Layer>,
}

impl Listing {
    /// Whether it is of a finding that showed, and so has a file, with this name.
    pub(super) fn is_shown_as(&self, name: &str) -> bool {
        matches!(self.standing, Standing::New | Standing::Known) && self.signature == name
    }

    /// What is known of whether a new finding came with the driver, for people.
    #[doc(hidden)]
    pub fn regression_remark(&self) -> Option<&'static str> {
        match self.regression.filter(|_| self.standing == Standing::New)? {
            true => Some("a regression: this passed on the baseline's driver"),
            false => Some("not a regression: the baseline's driver has it too"),
        }
    }
}

/// Ranges of positions, sorted and with neighbours joined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finished(pub Vec<Range<u64>>);

impl Finished {
    /// Adds a range.
    pub fn insert(&mut self, mut range: Range<u64>) {
        self.0.retain(|other| {
            let apart = other.end < range.start || range.end < other.start;
            if !apart {
                range = range.start.min(other.start)..range.end.max(other.end);
            }
            apart
        });
        self.0.insert(self.0.partition_point(|other| other.start < range.start), range);
    }

    /// The number of positions.
    pub fn count(&self) -> u64 {
        self.0.iter().map(|range| range.end.saturating_sub(range.start)).sum()
    }
}

/// How strictly a format was judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Strictness {
    /// How many codes a range's ends lay apart, on average over a sample.
    pub mean_width: f64,
    /// The share of channels where anything was allowed.
    pub inconclusive_share: f64,
}

/// How much of a sweep's space one device covered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Coverage {
    /// The states in the whole space, over all shards.
    pub space: u64,
    /// The share of them drawn and judged.
    pub share: f64,
    /// States that the device cannot draw; `unsupported_reasons` says why.
    pub unsupported: u64,
    /// States that the backend's API leaves undefined.
    pub undefined: u64,
    /// States that this search did not reach, or left to other shards.
    pub not_reached: u64,
}

impl Coverage {
    /// That of a plan's sweep, from what became of its cases.
    pub(crate) fn of(plan: &Plan, counts: &Counts) -> Option<Self> {
        let space = plan.sweep.as_ref()?.states();
        // Each of these has a sweep draw every state to one more target.
        let copies = [CaseFeature::SeveralTargets, CaseFeature::Depth].iter().filter(|&&it| plan.aim.has(it));
        Some(Self {
            space,
            share: (counts.total().states / (copies.count() as u64 + 1)) as f64 / space.max(1) as f64,
            unsupported: counts.unsupported,
            undefined: counts.rejected,
            not_reached: space.saturating_sub(counts.cases),
        })
    }
}

/// How many states a Direct3D runtime was asked to create, to see whether it agrees with the validator.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Creations {
    /// Those that the validator lets be created.
    pub legal: u64,
    /// Those that it does not.
    pub illegal: u64,
    /// How many were not sent, for each reason.
    pub left_out: BTreeMap<String, u64>,
}

/// One device's part of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DeviceSummary {
    /// The device.
    #[serde(flatten)]
    pub identity: DeviceIdentity,
    /// How `--device` and baselines name it.
    pub selector: Selector,
    /// The API that its cases were written for.
    #[serde(default)]
    pub dialect: Dialect,
    /// How its generated cases were weighted.
    #[serde(default)]
    pub mix: Mix,
    /// Blend states drawn and judged, one for each target and draw.
    pub states: u64,
    /// Those of them that came from a sweep which shared a run's time.
    #[serde(default)]
    pub swept_states: u64,
    /// Pixels drawn and judged.
    pub pixels: u64,
    /// The search's wall-clock time.
    pub seconds: f64,
    /// The causes that it showed, and those that the baseline expects.
    pub findings: Vec<Listing>,
    /// Failures of unknown cause that were not minimized. The first are in `pending/`.
    pub unminimized: u64,
    /// What the baseline's run could test on it and this one cannot.
    pub gone: Vec<String>,
    /// How many workers were replaced.
    pub worker_restarts: u64,
    /// How much of a sweep's space it covered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// What its Direct3D runtime was asked to create.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub creations: Option<Creations>,
    /// The positions in the shard whose cases are all accounted for.
    #[doc(hidden)]
    pub finished: Finished,
    /// What became of those cases.
    #[serde(flatten)]
    #[doc(hidden)]
    pub counts: Counts,
    /// How strictly each format was judged.
    pub strictness: BTreeMap<Format, Strictness>,
    /// The formats and features that it offers.
    pub abilities: BTreeSet<String>,
}

/// The formats and features that a device offers, by name.
pub fn abilities(capabilities: &Capabilities) -> BTreeSet<String> {
    let formats = capabilities.formats.iter().map(|(format, support)| (format.to_string(), support.blend));
    let formats = formats
        .flat_map(|(name, blends)| blends.then(|| format!("blending {name}")).into_iter().chain([name]));
    let samples =
        capabilities.sample_counts().filter(|&count| count > 1).map(|count| format!("{count} samples"));
    let features = capabilities.features.iter().map(|feature| format!("{feature:?}"));
    let dynamic = dynamic_names(capabilities.dynamic).into_iter().map(|piece| format!("dynamic {piece}"));
    formats
        .chain(samples)
        .chain(features)
        .chain(dynamic)
        .chain([format!("{} targets", capabilities.max_targets)])
        .collect()
}

impl DeviceSummary {
    /// A device on which nothing has been done yet.
    #[doc(hidden)]
    pub fn new(identity: &DeviceIdentity, capabilities: &Capabilities) -> Self {
        Self {
            identity: identity.clone(),
            selector: identity.selector(),
            dialect: Dialect::default(),
            mix: Mix::default(),
            states: 0,
            swept_states: 0,
            pixels: 0,
            seconds: 0.0,
            findings: Vec::new(),
            unminimized: 0,
            gone: Vec::new(),
            worker_restarts: 0,
            coverage: None,
            creations: None,
            finished: Finished::default(),
            counts: Counts::default(),
            strictness: BTreeMap::new(),
            abilities: abilities(capabilities),
        }
    }

    /// Works out the figures that follow from the counts.
    #[doc(hidden)]
    pub fn derive_figures(&mut self, plan: &Plan) {
        let total = self.counts.total();
        (self.states, self.pixels) = (total.states, total.pixels);
        let strictness = self.counts.formats.iter().map(|(&format, tally)| {
            (
                format,
                Strictness { mean_width: tally.mean_width(), inconclusive_share: tally.inconclusive_share() },
            )
        });
        self.strictness = strictness.collect();
        if plan.sweep.is_some() {
            self.coverage = Coverage::of(&plan.clone().in_dialect(self.dialect), &self.counts);
        }
    }
}

/// What a run or a sweep did: its `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this format.
    pub format_version: FormatVersion,
    /// The version of blendfuzz that ran it.
    pub blendfuzz_version: String,
    /// A fingerprint of the generator. A seed gives the same cases only where this is the same. Version 0.1.0
    /// wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generator: Option<String>,
    /// When the search began, in UTC as RFC 3339 writes it. Version 0.1.0 wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
    /// The file of the baseline that it was held to, as that was named. Version 0.1.0 wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    /// The seed, the shard and the cases.
    #[serde(flatten)]
    pub plan: Plan,
    /// Whether portability notes count as failures.
    pub fail_on_portability: bool,
    /// Whether the run came to its end. If not, it was interrupted or killed, or is still going.
    pub complete: bool,
    /// Why some testing could not be done.
    pub problems: Vec<String>,
    /// Each device tested.
    pub devices: Vec<DeviceSummary>,
}

impl Summary {
    /// Whether findings of a kind count as failures in this run.
    pub fn counts_as_failure(&self, kind: Kind) -> bool {
        kind.is_failure(self.fail_on_portability)
    }

    /// Whether a listing turns the run red.
    pub fn is_red(&self, listing: &Listing) -> bool {
        matches!(listing.standing, Standing::New | Standing::Fixed) && self.counts_as_failure(listing.kind)
    }

    /// Lists a finding that was made after the run, on each of its devices that does not list it yet.
    pub(super) fn add_finding(&mut self, finding: &Finding) {
        for sighting in &finding.sightings {
            let device = self.devices.iter_mut().find(|device| device.identity == sighting.device);
            let is_unlisted = |device: &&mut DeviceSummary| {
                !device.findings.iter().any(|listing| listing.is_shown_as(&finding.signature))
            };
            if let Some(device) = device.filter(is_unlisted) {
                device.findings.push(finding.listing(sighting, Standing::New));
            }
        }
    }

    /// Counts one of a device's pending failures as minimized. With the last, those that were only counted
    /// can never be, which is a problem.
    pub(super) fn count_minimized(&mut self, identity: &DeviceIdentity, was_last: bool) {
        let mut twins = Vec::from_iter(self.devices.iter_mut().filter(|device| device.identity == *identity));
        if let Some(device) = twins.iter_mut().find(|device| device.unminimized > 0) {
            device.unminimized -= 1;
        }
        for device in twins.into_iter().filter(|device| was_last && device.unminimized > 0) {
            self.problems.push(format!(
                "{}: {} more failures were counted but not saved; run again to learn if they have other causes",
                device.selector,
                std::mem::take(&mut device.unminimized),
            ));
        }
    }

    /// The run's exit status.
    pub fn status(&self) -> Status {
        let is_red = |device: &DeviceSummary| {
            device.unminimized > 0
                || !device.gone.is_empty()
                || device.findings.iter().any(|listing| self.is_red(listing))
        };
        Status::of(self.devices.iter().any(is_red), !self.complete || !self.problems.is_empty())
    }
}
