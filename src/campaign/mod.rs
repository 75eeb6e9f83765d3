//! The loop that joins everything: generate, draw, judge, minimize and report, device by device.

mod board;
mod casebook;
mod hunt;
mod replay;
mod review;

pub use casebook::{Casebook, Page};
pub use replay::{Replayed, lacks_dynamic_state, replay, sort_out};
pub use review::review;

use crate::{
    backend::{BackendKind, DeviceIdentity, OpenOptions, Selector},
    case::{Case, DynamicState, json::FormatVersion},
    generate::Plan,
    lower::Capabilities,
    report::{Baseline, DeviceSummary, Finding, Folder, Listing, Standing, StoreError, Summary},
    worker::{Device, Executor, Halt, Launcher, in_parallel},
};
use hunt::Hunt;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

/// How often the summary is saved while a run goes on, so that a killed run leaves its progress.
const SAVE_EVERY: Duration = Duration::from_secs(10);

/// What to search, and how.
#[derive(Clone, Debug)]
pub struct Options {
    /// The cases.
    pub plan: Plan,
    /// The devices; with none, every Vulkan and wgpu device.
    pub selectors: Vec<Selector>,
    /// How long to search, over all devices.
    pub time: Option<Duration>,
    /// The accepted findings.
    pub baseline: Baseline,
    /// Cases to try before the plan's.
    pub corpus: Vec<Case>,
    /// Whether portability notes count as failures.
    pub fail_on_portability: bool,
    /// How many draws to spend on minimizing each failure.
    pub budget: usize,
    /// How many cores to use.
    pub cores: usize,
    /// How many worker processes share them, if not the number that suits each device.
    pub workers: Option<usize>,
}

/// Something that a person watching would want to know.
#[derive(Clone, Copy, Debug)]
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
    /// A new bug has been minimized.
    Found(&'a Finding),
    /// Findings are being checked under the validation layer and on other devices.
    Reviewing,
}

/// Why work ended early.
#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    /// A signal came, or the device stopped working.
    #[error(transparent)]
    Halt(#[from] Halt),
    /// Results could not be saved.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The devices present, and which of them some selectors choose.
pub struct Selection {
    /// Every device of the backends that were listed.
    pub present: Vec<Device>,
    /// Those chosen.
    pub chosen: Vec<Device>,
    /// A sentence for each selector that matches nothing, and each driver that died listing.
    pub problems: Vec<String>,
}

/// Finds the devices that selectors choose. With none, that is every Vulkan and wgpu device.
pub fn select(launcher: &Launcher, selectors: &[Selector]) -> Result<Selection, Halt> {
    let wants = |backend| selectors.iter().any(|selector| selector.backend() == backend);
    let wants_gpu = selectors.is_empty() || wants(BackendKind::Vulkan) || wants(BackendKind::Wgpu);
    let backends = BackendKind::ALL
        .iter()
        .copied()
        .filter(|&backend| if backend == BackendKind::Cpu { wants(backend) } else { wants_gpu });
    let discovery = launcher.discover(&backends.collect::<Vec<_>>())?;
    let is_chosen = |device: &&Device| {
        selectors.is_empty() || selectors.iter().any(|selector| selector.matches(&device.identity))
    };
    let chosen: Vec<_> = discovery.devices.iter().filter(is_chosen).cloned().collect();
    let found = discovery.devices.iter().map(|device| format!("found {}", device.identity.selector()));
    let context: String = found.chain(discovery.problems).map(|line| format!("\n  {line}")).collect();
    let unmatched =
        selectors.iter().filter(|selector| !chosen.iter().any(|device| selector.matches(&device.identity)));
    let mut problems: Vec<_> =
        unmatched.map(|selector| format!("no device matches {selector}{context}")).collect();
    if selectors.is_empty() && chosen.is_empty() {
        problems.push(format!("no Vulkan or wgpu device was found; install a driver, such as Debian's mesa-vulkan-drivers{context}"));
    }
    let deaths = discovery.deaths.into_iter().filter(|&(backend, _)| selectors.is_empty() || wants(backend));
    problems.extend(deaths.map(|(_, death)| death));
    Ok(Selection { present: discovery.devices, chosen, problems })
}

/// How many processes, with how many threads each, suit a device.
fn crew(options: &Options, device: &DeviceIdentity, capabilities: &Capabilities) -> (usize, usize) {
    // Drivers compile under a lock, so where states mean pipelines only processes add speed. Each
    // costs a driver's memory, which is why there are not more.
    let needs_no_pipelines = options.plan.sweep.is_some()
        && !device.software
        && capabilities.dynamic.contains(DynamicState::EQUATION);
    let suited = match () {
        () if device.backend == BackendKind::Cpu || needs_no_pipelines => 1,
        () if options.plan.sweep.is_some() => 4,
        () => 8,
    };
    let processes = options.workers.unwrap_or(suited.min(options.cores)).max(1);
    let shares_a_device = device.backend == BackendKind::Cpu || needs_no_pipelines;
    (processes, if shares_a_device { options.cores.div_ceil(processes) } else { 1 })
}

struct Campaign<'a> {
    options: &'a Options,
    launcher: &'a Launcher,
    folder: &'a Folder,
    tell: &'a (dyn Fn(Event) + Sync),
    summary: Summary,
    /// The pages of each device in the summary.
    pages: Vec<Vec<Page>>,
}

/// Runs a search and saves its results in `folder`.
///
/// Whatever goes wrong is in the summary's `problems`, with what was done until then.
pub fn run(
    options: &Options,
    launcher: &Launcher,
    folder: &Folder,
    tell: &(dyn Fn(Event) + Sync),
) -> Summary {
    let summary = Summary {
        format_version: FormatVersion,
        blendfuzz_version: crate::VERSION.into(),
        plan: options.plan.clone(),
        fail_on_portability: options.fail_on_portability,
        complete: false,
        problems: Vec::new(),
        devices: Vec::new(),
    };
    let mut campaign = Campaign { options, launcher, folder, tell, summary, pages: Vec::new() };
    let searched = campaign.search();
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
    fn search(&mut self) -> Result<(), Stopped> {
        self.folder.save_summary(&self.summary)?;
        let Selection { present, chosen, problems } = select(self.launcher, &self.options.selectors)?;
        self.summary.problems = problems;
        for tested in &self.options.baseline.tested {
            let is_asked_for = self.options.selectors.is_empty()
                || self.options.selectors.iter().any(|selector| selector.covers(&tested.device));
            if is_asked_for && !chosen.iter().any(|device| tested.device.matches_model(&device.identity)) {
                self.summary
                    .problems
                    .push(format!("the baseline's run tested {}, which is absent", tested.device));
            }
        }
        for device in &chosen {
            (self.tell)(Event::Starting(&device.identity));
            match self.search_device(device, self.options.time.map(|time| time / chosen.len() as u32)) {
                Err(Stopped::Halt(Halt::Broken(reason))) => {
                    self.summary.problems.push(format!("{}: {reason}", device.identity.selector()))
                }
                other => other?,
            }
            self.folder.save_summary(&self.summary)?;
        }
        let shown = self
            .pages
            .iter_mut()
            .flatten()
            .filter(|page| matches!(page.standing, Standing::New | Standing::Known));
        let mut findings: Vec<_> = shown.map(|page| &mut page.finding).collect();
        if !findings.is_empty() {
            (self.tell)(Event::Reviewing);
        }
        Ok(review(self.launcher, &present, &mut findings)?)
    }

    fn search_device(&mut self, device: &Device, time: Option<Duration>) -> Result<(), Stopped> {
        let open = || self.launcher.open(device, OpenOptions::default());
        let mut executors = vec![open()?];
        let (processes, threads) = crew(self.options, &device.identity, executors[0].capabilities());
        executors.extend(in_parallel(1..processes, |_| open())?);
        let mut summary = DeviceSummary::new(&device.identity, executors[0].capabilities());
        summary.gone = self.options.baseline.gone_from(&device.identity, &summary.abilities);

        let last_saved = Mutex::new(Instant::now());
        let tell = |event: Event| {
            let mut last_saved = last_saved.lock();
            if let (Event::Progress { device, .. }, true) = (event, last_saved.elapsed() > SAVE_EVERY) {
                let mut so_far = self.summary.clone();
                so_far.devices.push(device.clone());
                // If this fails, so will the save that counts, at the device's end.
                let _ = self.folder.save_summary(&so_far);
                *last_saved = Instant::now();
            }
            (self.tell)(event);
        };
        let mut hunt = Hunt::new(self.options, self.folder, &tell, summary, threads);
        let result = hunt.run(&mut executors, time);
        let (mut summary, casebook) = hunt.finish();
        summary.worker_restarts = executors.iter().map(|executor| executor.restarts()).sum();
        if summary.pixels == 0 && result.is_ok() {
            self.summary.problems.push(format!("{}: no pixel was judged", summary.selector));
        }
        self.summary.devices.push(summary);
        self.pages.push(casebook.pages().to_vec());
        result
    }

    /// Saves each finding as it now stands, and lists it in the summary under its file's name.
    fn list_findings(&mut self) -> Result<(), Stopped> {
        let mut result = Ok(());
        for (device, pages) in self.summary.devices.iter_mut().zip(&self.pages) {
            device.findings.clear();
            for page in pages {
                let saved = matches!(page.standing, Standing::New | Standing::Known)
                    .then(|| self.folder.record(&page.finding))
                    .transpose();
                let name = saved
                    .as_ref()
                    .ok()
                    .and_then(|file| Some(file.as_ref()?.file_stem()?.to_string_lossy().into_owned()));
                device.findings.push(Listing {
                    signature: name.unwrap_or_else(|| page.finding.signature.clone()),
                    ..page.listing()
                });
                result = result.and(saved.map(drop));
            }
            device
                .findings
                .sort_by(|a, b| (a.kind, a.standing, &a.signature).cmp(&(b.kind, b.standing, &b.signature)));
        }
        Ok(result?)
    }
}
