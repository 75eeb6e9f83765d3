//! Several runs or shards as one.

use super::{
    DeviceSummary, Finding, Listing, Run, Sighting, Standing, Status, StoreError, as_title,
    folder::unused_name, shards,
};
use crate::{backend::DeviceIdentity, generate::Plan};
use std::{
    cmp::Ordering,
    path::{Path, PathBuf},
};

/// How one finding stands on one device.
#[derive(Clone, Debug)]
pub struct DeviceOutcome {
    /// The device.
    pub device: DeviceIdentity,
    /// Its standing there, and its failures over all runs.
    pub listing: Listing,
    /// Whether it makes the exit status 1.
    pub is_red: bool,
}

/// Findings with the same symptom.
#[derive(Clone, Debug)]
pub struct FindingGroup {
    /// All of them as one, with a sighting for each device. No other group has its signature.
    pub finding: Finding,
    /// The files that they came from.
    pub files: Vec<PathBuf>,
    /// How each of `finding`'s sightings stands, in their order: new or known.
    pub outcomes: Vec<DeviceOutcome>,
}

/// Runs, shards and fuzzers' folders, taken together.
#[derive(Clone, Debug)]
pub struct Merged {
    /// What was merged.
    pub runs: Vec<Run>,
    /// The totals of each device that a summary has. Their `findings` and `finished` are empty.
    pub devices: Vec<DeviceSummary>,
    /// The findings, each once: those that turn the result red first, and portability notes last.
    pub groups: Vec<FindingGroup>,
    /// What summaries list and no finding shows: the baseline's entries that are fixed or were not
    /// retested, and any finding whose file is lost.
    pub unseen: Vec<DeviceOutcome>,
    /// Why the testing was not done in full.
    pub problems: Vec<String>,
}

/// The outcome of a sighting in a run's file. What the summary does not list is new.
fn outcome_of(run: &Run, file: &Path, finding: &Finding, sighting: &Sighting) -> DeviceOutcome {
    let devices = run.summary.iter().flat_map(|summary| &summary.devices);
    let listings =
        devices.filter(|device| device.identity == sighting.device).flat_map(|device| &device.findings);
    let listed =
        listings.filter(|listing| is_listing_of(listing, file)).min_by_key(|listing| listing.standing);
    let is_accepted = run.has_lost_summary && sighting.entry.is_some();
    let standing =
        listed.map_or(if is_accepted { Standing::Known } else { Standing::New }, |listing| listing.standing);
    DeviceOutcome {
        device: sighting.device.clone(),
        listing: Listing {
            regression: listed.and_then(|listing| listing.regression),
            ..finding.listing(sighting, standing)
        },
        is_red: standing == Standing::New && run.counts_as_failure(finding),
    }
}

fn is_listing_of(listing: &Listing, file: &Path) -> bool {
    file.file_stem().is_some_and(|stem| listing.is_shown_as(&stem.to_string_lossy()))
}

impl DeviceOutcome {
    /// Takes in the same finding and device from another run. New outranks known, and so on down.
    fn add(&mut self, other: &Self) {
        let (own, theirs) = (&self.listing, &other.listing);
        self.listing.regression = match own.standing.cmp(&theirs.standing) {
            Ordering::Less => own.regression,
            Ordering::Equal => own.regression.max(theirs.regression),
            Ordering::Greater => theirs.regression,
        };
        self.listing.standing = self.listing.standing.min(other.listing.standing);
        self.listing.failures = self.listing.failures.saturating_add(other.listing.failures);
        self.is_red |= other.is_red;
    }
}

impl FindingGroup {
    /// The most pressing of its standings.
    pub fn standing(&self) -> Standing {
        self.outcomes.iter().map(|outcome| outcome.listing.standing).min().unwrap_or(Standing::New)
    }

    /// Whether it makes the exit status 1.
    pub fn is_red(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.is_red)
    }

    /// Whether it is a portability note that fails nothing.
    pub fn is_note(&self) -> bool {
        !self.finding.kind.is_failure(false) && !self.is_red()
    }

    fn absorb(&mut self, other: Self) {
        self.finding.absorb(&other.finding);
        for outcome in other.outcomes {
            match self.outcomes.iter_mut().find(|own| own.device == outcome.device) {
                Some(own) => own.add(&outcome),
                None => self.outcomes.push(outcome),
            }
        }
        self.files.extend(other.files);
    }
}

fn groups(runs: &[Run]) -> Vec<FindingGroup> {
    let mut groups: Vec<FindingGroup> = Vec::new();
    for run in runs {
        let mut taken = Vec::new();
        for (file, finding) in &run.findings {
            let outcomes = finding.sightings.iter().map(|sighting| outcome_of(run, file, finding, sighting));
            let group = FindingGroup {
                finding: finding.clone(),
                files: vec![file.clone()],
                outcomes: outcomes.collect(),
            };
            // What a run kept apart stays apart: it had the device to ask.
            let fitting = (0..groups.len())
                .filter(|index| !taken.contains(index) && groups[*index].finding.belongs_with(finding));
            let distance = |&index: &usize| {
                (
                    groups[index].standing() != group.standing(),
                    groups[index].finding.signature != finding.signature,
                )
            };
            let index = fitting.min_by_key(distance).unwrap_or(groups.len());
            taken.push(index);
            match groups.get_mut(index) {
                Some(same) => same.absorb(group),
                None => groups.push(group),
            }
        }
    }
    let mut names = Vec::new();
    for group in &mut groups {
        let name = unused_name(&group.finding.signature, |name| names.iter().any(|used| used == name));
        group.outcomes.iter_mut().for_each(|outcome| outcome.listing.signature.clone_from(&name));
        group.finding.signature.clone_from(&name);
        names.push(name);
    }
    groups.sort_by_cached_key(|group| {
        (!group.is_red(), group.finding.kind, group.standing(), group.finding.signature.clone())
    });
    groups
}

/// Each listing that has no file, and a problem for each that should have one.
fn unseen(runs: &[Run], problems: &mut Vec<String>) -> Vec<DeviceOutcome> {
    let mut unseen: Vec<DeviceOutcome> = Vec::new();
    for (run, summary) in runs.iter().filter_map(|run| Some((run, run.summary.as_ref()?))) {
        for device in &summary.devices {
            let has_file = |listing| run.findings.iter().any(|(file, _)| is_listing_of(listing, file));
            for listing in device.findings.iter().filter(|listing| !has_file(listing)) {
                if matches!(listing.standing, Standing::New | Standing::Known) {
                    let (folder, name) = (run.path.display(), &listing.signature);
                    problems.push(format!("{folder}: the summary lists {name}, whose file is missing"));
                }
                let outcome = DeviceOutcome {
                    device: device.identity.clone(),
                    listing: Listing {
                        title: as_title(if listing.title.is_empty() {
                            &listing.summary
                        } else {
                            &listing.title
                        }),
                        ..listing.clone()
                    },
                    is_red: summary.is_red(listing),
                };
                let is_same = |own: &&mut DeviceOutcome| {
                    own.device == device.identity && own.listing.signature == listing.signature
                };
                match unseen.iter_mut().find(is_same) {
                    Some(same) => same.add(&outcome),
                    None => unseen.push(outcome),
                }
            }
        }
    }
    unseen.sort_by_key(|outcome| outcome.listing.standing);
    unseen
}

/// One device's parts of several runs, added up.
fn total(parts: &[(&Plan, &DeviceSummary)]) -> DeviceSummary {
    let (plan, first) = parts[0];
    let mut total = DeviceSummary { findings: Vec::new(), finished: Default::default(), ..first.clone() };
    for (_, part) in &parts[1..] {
        total.counts.add(&part.counts);
        total.seconds += part.seconds;
        total.swept_states += part.swept_states;
        total.unminimized += part.unminimized;
        total.worker_restarts += part.worker_restarts;
        total.gone.extend(part.gone.iter().cloned());
        total.abilities.retain(|ability| part.abilities.contains(ability));
    }
    total.gone.sort();
    total.gone.dedup();
    total.derive_figures(plan);
    total.coverage = shards::coverage(parts);
    total
}

fn totals(runs: &[Run]) -> Vec<DeviceSummary> {
    let mut by_device: Vec<Vec<(&Plan, &DeviceSummary)>> = Vec::new();
    for summary in runs.iter().filter_map(|run| run.summary.as_ref()) {
        for device in &summary.devices {
            match by_device.iter_mut().find(|parts| parts[0].1.identity == device.identity) {
                Some(parts) => parts.push((&summary.plan, device)),
                None => by_device.push(vec![(&summary.plan, device)]),
            }
        }
    }
    by_device.iter().map(|parts| total(parts)).collect()
}

impl Merged {
    /// Reads folders and merges them.
    pub fn read(folders: &[impl AsRef<Path>]) -> Result<Self, StoreError> {
        folders.iter().map(|folder| Run::read(folder.as_ref())).collect::<Result<_, _>>().map(Self::of)
    }

    /// Merges runs. Any shards among them must make up a whole search.
    pub fn of(runs: Vec<Run>) -> Self {
        let mut merged = Self::of_parts(runs);
        merged.problems.extend(shards::problems(&merged.runs));
        merged
    }

    /// Merges runs without asking for the other shards of any.
    pub fn of_parts(runs: Vec<Run>) -> Self {
        let located = |run: &Run| {
            let folder = run.path.display().to_string();
            run.problems().into_iter().map(move |problem| format!("{folder}: {problem}"))
        };
        let mut problems = runs.iter().flat_map(located).collect();
        let unseen = unseen(&runs, &mut problems);
        Self { devices: totals(&runs), groups: groups(&runs), unseen, problems, runs }
    }

    /// How each finding stands on each device.
    pub fn outcomes(&self) -> impl Iterator<Item = &DeviceOutcome> + Clone {
        self.groups.iter().flat_map(|group| &group.outcomes).chain(&self.unseen)
    }

    /// The failures that still wait in `pending/`, with their files.
    pub fn pending(&self) -> impl Iterator<Item = &(PathBuf, Finding)> + Clone {
        self.runs.iter().flat_map(|run| &run.pending)
    }

    /// The folders that do not say what was tested.
    pub fn without_summary(&self) -> Vec<String> {
        let runs = self.runs.iter().filter(|run| run.summary.is_none());
        runs.map(|run| run.path.display().to_string()).collect()
    }

    /// How many failures were not minimized, whether or not they have a file.
    pub fn unminimized(&self) -> u64 {
        let counted = self.devices.iter().map(|device| device.unminimized).sum::<u64>();
        counted.max(self.pending().count() as u64)
    }

    /// The findings, counted in a line.
    pub fn tally(&self) -> String {
        let [new, notes] = [FindingGroup::is_red, FindingGroup::is_note]
            .map(|is| self.groups.iter().filter(|group| is(group)).count());
        let (known, unminimized) = (self.groups.len() - new - notes, self.unminimized());
        format!(
            "Findings: {new} new, {known} known. Failures not minimized: {unminimized}. Portability notes: {notes}."
        )
    }

    /// The exit status of all the runs together.
    pub fn status(&self) -> Status {
        let failed = self.outcomes().any(|outcome| outcome.is_red)
            || self.unminimized() > 0
            || self.devices.iter().any(|device| !device.gone.is_empty());
        Status::of(failed, !self.problems.is_empty())
    }
}
