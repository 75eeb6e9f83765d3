//! The loop that joins everything: generate, draw, judge, minimize and report, device by device.

mod aim;
mod device;
mod helper;
mod known;
mod pace;
mod queue;
mod recovery;
mod regression;
mod replay;
mod retest;
mod review;
mod select;
mod sources;

pub(crate) use aim::{Shortfall, dialect_of};
pub(crate) use retest::retest;

#[doc(hidden)]
pub use self::{
    known::{Guard, KnownBugs, ListedFinding},
    replay::{Replay, Replayed, Shown, lacks_dynamic_state},
    retest::Retest,
    review::review,
    select::{Selection, select},
};

use crate::{
    backend::{Backend, DeviceIdentity, OpenOptions, Selector},
    case::{Case, DynamicState, json::FormatVersion},
    diagnose::{self, Allowance, Haste},
    generate::{Mix, Plan},
    lower::Capabilities,
    report::{Baseline, DeviceSummary, Folder, Listing, StoreError, Summary},
    worker::{Device, Executor, Halt, InProcess, Launcher, in_parallel},
};
use device::DeviceSearch;
use parking_lot::Mutex;
use queue::WorkQueue;
use regression::OldBuilds;
use sources::Sources;
use std::{
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

/// How often the summary is saved while a run goes on, so that a killed run leaves its progress.
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// What to search, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The cases.
    pub plan: Plan,
    /// The devices that `run` searches; with none, every device of the default backends.
    #[doc(hidden)]
    pub selectors: Vec<Selector>,
    /// How long to search, over all devices.
    pub time: Option<Duration>,
    /// How to weight a run's cases, if not in the way that suits each device.
    pub mix: Option<Mix>,
    /// Whether an endless run in the GPU mix gives a sweep some of its time.
    pub shares_with_sweep: bool,
    /// The accepted findings.
    pub baseline: Baseline,
    /// The file that they came from, for the summary to name.
    pub baseline_file: Option<PathBuf>,
    /// Devices with the driver that the baseline was made with. They are not searched; each new finding is
    /// drawn on them to learn whether it is a regression.
    #[doc(hidden)]
    pub baseline_devices: Vec<Selector>,
    /// Whether to replay the baseline's guards, and not only its witnesses.
    pub replays_guards: bool,
    /// Cases to try before the plan's.
    pub corpus: Vec<Case>,
    /// Whether portability notes count as failures.
    pub fail_on_portability: bool,
    /// How many draws to spend on minimizing each failure.
    pub budget: usize,
    /// Why some of what was asked for is not in the plan. These become the summary's first problems.
    #[doc(hidden)]
    pub problems: Vec<String>,
    /// How many cores to use.
    pub cores: usize,
    /// How many worker processes share them, if not the number that suits each device.
    #[doc(hidden)]
    pub workers: Option<usize>,
}

impl Options {
    /// A search of a plan's cases on one core, with no baseline, corpus or limit on time.
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            selectors: Vec::new(),
            time: None,
            mix: None,
            shares_with_sweep: true,
            baseline: Baseline::default(),
            baseline_file: None,
            baseline_devices: Vec::new(),
            replays_guards: true,
            corpus: Vec::new(),
            fail_on_portability: false,
            budget: diagnose::DEFAULT_BUDGET,
            problems: Vec::new(),
            cores: 1,
            workers: None,
        }
    }
}

/// Something that a person watching would want to know.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A device's turn has come.
    Starting(&'a DeviceIdentity),
    /// More of it has been searched.
    Progress {
        /// Its figures so far.
        device: &'a DeviceSummary,
        /// How much of its search is done, from 0 to 1.
        share: f64,
    },
    /// Failures are being minimized and explored.
    Diagnosing {
        /// How many are left, with those in hand.
        failures: usize,
        /// How many cases have been drawn for that so far.
        draws: u64,
    },
    /// So many of the baseline's entries are being replayed on it.
    Retesting(usize),
    /// A new effect, with this signature, has been explored.
    Found(&'a str),
    /// Findings are being checked under the validation layer and on other devices.
    Reviewing,
}

/// Why work ended early.
#[derive(Debug, thiserror::Error)]
#[doc(hidden)]
pub enum Stopped {
    /// A signal came, or the device stopped working.
    #[error(transparent)]
    Halt(#[from] Halt),
    /// Results could not be saved.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// With fewer cases than this, the GPU mix would meet too few combinations of targets.
const FEWEST_CASES_OF_GPU_MIX: u64 = 100_000;

/// A search's plan, in the mix that it has on a device.
fn in_own_mix(options: &Options, device: &DeviceIdentity, capabilities: &Capabilities) -> Plan {
    let suits_gpu_mix = !device.software
        && capabilities.dynamic.contains(DynamicState::EQUATION)
        && options.plan.cases.is_none_or(|cases| cases >= FEWEST_CASES_OF_GPU_MIX);
    options.plan.clone().in_mix(options.mix.unwrap_or(if suits_gpu_mix { Mix::Gpu } else { Mix::Software }))
}

/// How many processes, with how many threads each, suit a device.
pub(crate) fn crew(
    options: &Options,
    device: &DeviceIdentity,
    capabilities: &Capabilities,
) -> (usize, usize) {
    // Drivers compile under a lock, so where states mean pipelines only processes add speed. Each
    // costs a driver's memory, which is why there are not more.
    let (is_sweep, is_dynamic) =
        (options.plan.sweep.is_some(), capabilities.dynamic.contains(DynamicState::EQUATION));
    let (suited, has_threads) = match () {
        () if device.software && !device.compiles_each_state => (1, true),
        // The second goes on sweeping while the first explores a bug.
        () if is_sweep && is_dynamic && !device.software => (2, true),
        () if is_sweep => (4, false),
        () if in_own_mix(options, device, capabilities).mix == Mix::Gpu => (8, true),
        () => (8, false),
    };
    let processes = options.workers.unwrap_or(suited.min(options.cores)).max(1);
    (processes, if has_threads { options.cores.div_ceil(processes) } else { 1 })
}

struct Campaign<'a> {
    options: &'a Options,
    folder: &'a Folder,
    tell: &'a (dyn Fn(Event) + Sync),
    summary: Summary,
    /// How the findings and entries stand, for each device in the summary.
    verdicts: Vec<Vec<ListedFinding>>,
}

/// Runs a search in worker processes, and saves its results in `folder`.
///
/// Whatever goes wrong is in the summary's `problems`, with what was done until then.
#[doc(hidden)]
pub fn run(
    options: &Options,
    launcher: &Launcher,
    folder: &Folder,
    tell: &(dyn Fn(Event) + Sync),
) -> Summary {
    conduct(options, folder, tell, |campaign| campaign.search(launcher))
}

/// Searches one device that is open in this process, such as your own [`Backend`], and saves the results in
/// `folder`. `tell` is called with news of its progress.
///
/// Nothing is spawned, so a crash or a hang is the caller's. The device cannot be opened afresh either, and so
/// is drawn on again after a draw has failed.
pub fn run_in_process(
    options: &Options,
    device: Box<dyn Backend>,
    folder: &Folder,
    tell: &(dyn Fn(Event) + Sync),
) -> Summary {
    conduct(options, folder, tell, |campaign| {
        tell(Event::Starting(device.identity()));
        campaign.search_with(vec![InProcess::new(device)], options.cores.max(1), options.time)
    })
}

/// Saves a summary before and after a search, however that ends.
fn conduct(
    options: &Options,
    folder: &Folder,
    tell: &(dyn Fn(Event) + Sync),
    search: impl FnOnce(&mut Campaign) -> Result<(), Stopped>,
) -> Summary {
    let summary = Summary {
        format_version: FormatVersion,
        blendfuzz_version: crate::VERSION.into(),
        generator: Some(options.plan.generator_fingerprint()),
        started: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
        baseline: options.baseline_file.as_ref().map(|file| file.display().to_string()),
        plan: options.plan.clone(),
        fail_on_portability: options.fail_on_portability,
        complete: false,
        problems: options.problems.clone(),
        devices: Vec::new(),
    };
    let mut campaign = Campaign { options, folder, tell, summary, verdicts: Vec::new() };
    let searched =
        folder.save_summary(&campaign.summary).map_err(Stopped::from).and_then(|()| search(&mut campaign));
    campaign.summary.complete = searched.is_ok();
    let listed = campaign.list_findings();
    campaign.summary.problems.extend(searched.err().or(listed.err()).map(|stopped| stopped.to_string()));
    if let Err(error) = folder.save_summary(&campaign.summary).map_err(|error| error.to_string())
        && !campaign.summary.problems.contains(&error)
    {
        campaign.summary.problems.push(error);
    }
    campaign.summary
}

impl Campaign<'_> {
    fn search(&mut self, launcher: &Launcher) -> Result<(), Stopped> {
        let selection = select(launcher, &self.options.selectors)?;
        let old_builds = OldBuilds::find(launcher, self.options, &selection)?;
        self.summary.problems.extend([selection.problems(), old_builds.problems.clone()].concat());
        let Selection { present, chosen, .. } = selection;
        let identities = chosen.iter().map(|device| &device.identity);
        self.summary.problems.extend(self.options.baseline.absences(&self.options.selectors, identities));
        for device in &chosen {
            (self.tell)(Event::Starting(&device.identity));
            match self.search_device(
                launcher,
                device,
                self.options.time.map(|time| time / chosen.len() as u32),
            ) {
                Err(Stopped::Halt(Halt::Broken(reason))) => {
                    self.summary.problems.push(format!("{}: {reason}", device.identity.selector()))
                }
                other => other?,
            }
            self.folder.save_summary(&self.summary)?;
        }
        let mut findings: Vec<_> =
            self.verdicts.iter_mut().flatten().filter_map(|verdict| verdict.finding.as_mut()).collect();
        if !findings.is_empty() {
            (self.tell)(Event::Reviewing);
        }
        review(launcher, &present, &mut findings)?;
        for (device, verdicts) in self.summary.devices.iter().zip(&mut self.verdicts) {
            match old_builds.settle(launcher, &device.identity, verdicts) {
                Err(Halt::Broken(reason)) => {
                    self.summary.problems.push(format!("the baseline's driver: {reason}"))
                }
                other => other?,
            }
        }
        // So that the verdict does not depend on whether a worker happened to be needed since.
        Ok(chosen.iter().try_for_each(|device| launcher.check_program(device))?)
    }

    fn search_device(
        &mut self,
        launcher: &Launcher,
        device: &Device,
        time: Option<Duration>,
    ) -> Result<(), Stopped> {
        let open = || launcher.open(device, OpenOptions::default());
        let mut executors = vec![open()?];
        let (processes, threads) = crew(self.options, &device.identity, executors[0].capabilities());
        executors.extend(in_parallel(1..processes, |_| open())?);
        self.search_with(executors, threads, time)
    }

    /// Searches the one device that the executors draw on.
    fn search_with(
        &mut self,
        mut executors: Vec<impl Executor>,
        threads: usize,
        time: Option<Duration>,
    ) -> Result<(), Stopped> {
        let (identity, capabilities) =
            (&executors[0].identity().clone(), executors[0].capabilities().clone());
        let mut summary = DeviceSummary::new(identity, &capabilities);
        summary.gone = self.options.baseline.gone_from(identity, &summary.abilities);
        summary.dialect = dialect_of(&executors[0]);
        let plan = in_own_mix(self.options, identity, &capabilities).in_dialect(summary.dialect);
        summary.mix = plan.mix;
        let options = &Options { plan, ..self.options.clone() };

        let shortfall = Shortfall::of(&mut executors[0], &options.plan)?;
        self.summary.problems.extend(shortfall.problems);

        let is_same_build = self.options.baseline.has_build_of(identity);
        let verdicts = |known: &KnownBugs| known.verdicts(identity, &capabilities, is_same_build);
        let (listings, last_saved) = (Mutex::new(Vec::new()), Mutex::new(Instant::now()));
        let save = |known: &KnownBugs| {
            let own = verdicts(known);
            let so_far: Vec<_> = self.verdicts.iter().chain([&own]).collect();
            *listings.lock() = save_findings(self.folder, &so_far)?.pop().unwrap_or_default();
            Ok(())
        };
        let tell = |event: Event| {
            let mut last_saved = last_saved.lock();
            if let (Event::Progress { device, .. }, true) = (event, last_saved.elapsed() > SAVE_EVERY) {
                let mut so_far = self.summary.clone();
                so_far.devices.push(DeviceSummary { findings: listings.lock().clone(), ..device.clone() });
                // If this fails, so will the save that counts, at the device's end.
                let _ = self.folder.save_summary(&so_far);
                *last_saved = Instant::now();
            }
            (self.tell)(event);
        };
        let positions = if shortfall.is_total { Some(0) } else { options.plan.positions() };
        let sweep = sources::shared_sweep(options);
        let sources = Sources::new(positions, sweep.as_ref().and_then(Plan::positions).unwrap_or(0));
        let queue = Mutex::new(WorkQueue::new(summary, sources));
        let folder = self.folder;
        let search = DeviceSearch {
            options,
            sweep,
            folder,
            tell: &tell,
            save: &save,
            threads,
            allowance: Allowance { threads: options.cores, haste: Haste::of(time, identity) },
            queue,
            known: Mutex::default(),
        };
        let result = search.run(&mut executors, time);
        let (mut summary, known) = search.finish();
        summary.worker_restarts = executors.iter().map(|executor| executor.restarts()).sum();
        if summary.pixels == 0 && result.is_ok() && !shortfall.is_total {
            self.summary.problems.push(format!("{}: no pixel was judged", summary.selector));
        }
        let unreached = self.options.plan.unreached_states(summary.counts.own_states.len());
        self.summary.problems.extend(unreached.map(|problem| format!("{}: {problem}", summary.selector)));
        self.summary.devices.push(summary);
        self.verdicts.push(verdicts(&known));
        result.and(self.list_findings())
    }

    /// Saves each finding as it now stands, and lists it in the summary.
    fn list_findings(&mut self) -> Result<(), Stopped> {
        let saved = save_findings(self.folder, &Vec::from_iter(&self.verdicts));
        for (index, device) in self.summary.devices.iter_mut().enumerate() {
            let unsaved = || self.verdicts[index].iter().map(|verdict| verdict.listing.clone()).collect();
            device.findings = saved.as_ref().map_or_else(|_| unsaved(), |listings| listings[index].clone());
            device
                .findings
                .sort_by(|a, b| (a.kind, a.standing, &a.signature).cmp(&(b.kind, b.standing, &b.signature)));
        }
        Ok(saved.map(drop)?)
    }
}

/// Saves some devices' findings, and returns each device's listings, named as their files are.
fn save_findings(folder: &Folder, devices: &[&Vec<ListedFinding>]) -> Result<Vec<Vec<Listing>>, StoreError> {
    let findings: Vec<_> =
        devices.iter().copied().flatten().filter_map(|verdict| verdict.finding.as_ref()).collect();
    let mut signatures = folder.replace_findings(&findings)?.into_iter();
    let mut listing = |ListedFinding { listing, finding }: &ListedFinding| {
        let signature =
            finding.as_ref().and_then(|_| signatures.next()).unwrap_or_else(|| listing.signature.clone());
        let blame =
            finding.as_ref().and_then(|finding| Some(finding.sightings[0].blame.as_ref()?.layer.clone()));
        Listing { signature, blame, ..listing.clone() }
    };
    Ok(devices.iter().map(|verdicts| verdicts.iter().map(&mut listing).collect()).collect())
}
