//! Runs the `blendfuzz` command on the CPU device with faults planted in it.

use crate::usage::Usage;
use blendfuzz::{
    bug::Kind,
    report::{self, Finding, Summary},
};
use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

/// How many cases a run tries. A GPU draws as many in a few seconds.
pub const CASES: u32 = 4_000;
/// A run that takes more processor time is stopped, and counts as having left work.
const LONGEST_RUN: Duration = Duration::from_secs(60);
/// A run that is stuck takes none, so the clock stops it.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Listing processes and reading findings is dear, so it is done less often than asking whether a run has ended.
const TICKS_TO_A_CHECK: u32 = 10;

/// A run that has ended.
pub struct Run {
    pub folder: PathBuf,
    pub status: i32,
    pub summary: Summary,
    /// Its new findings, with their files.
    pub findings: Vec<(PathBuf, Finding)>,
    pub seconds: f64,
}

/// Whether the device says that it compiles each state, and so is explored as sparingly as a software driver.
pub static COMPILES: AtomicBool = AtomicBool::new(false);
/// The `--time` of the runs that have no baseline. It decides how far a driver that compiles each state is explored.
pub static FIRST_RUN_TIME: OnceLock<String> = OnceLock::new();

fn command(planted: &str, arguments: &[&str]) -> Command {
    let planted = if COMPILES.load(Ordering::Relaxed) { &format!("compiles,{planted}") } else { planted };
    let mut command = Command::new(env!("CARGO_BIN_EXE_blendfuzz"));
    command.args(arguments).env("BLENDFUZZ_PLANT", planted).stderr(Stdio::null());
    command
}

/// Runs the command, and returns its exit status and what it printed.
pub fn blendfuzz(planted: &str, arguments: &[&str]) -> (i32, String) {
    let output = command(planted, arguments).output().expect("the command runs");
    (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn text(path: &Path) -> &str {
    path.to_str().expect("the scratch folder's name is UTF-8")
}

fn is_news(finding: &Finding) -> bool {
    finding.kind != Kind::Portability && finding.sightings.iter().all(|sighting| sighting.entry.is_none())
}

fn has_news(folder: &Path) -> bool {
    report::read_findings(&folder.join(report::FINDINGS))
        .into_iter()
        .flatten()
        .any(|(_, finding)| is_news(&finding))
}

impl Run {
    /// Searches as `run` does, on one core and with the corpus off.
    pub fn new(planted: &str, seed: u64, folder: PathBuf, baseline: Option<&Path>) -> Self {
        let (seed, cases, started) = (seed.to_string(), CASES.to_string(), Instant::now());
        let mut arguments = vec![
            "run",
            "--device",
            "cpu",
            "--no-corpus",
            "--jobs",
            "1",
            "--seed",
            &seed,
            "--cases",
            &cases,
            "--out",
            text(&folder),
        ];
        arguments.extend(baseline.into_iter().flat_map(|file| ["--baseline", text(file)]));
        arguments.extend(
            FIRST_RUN_TIME.get().filter(|_| baseline.is_none()).into_iter().flat_map(|time| ["--time", time]),
        );
        let mut child = command(planted, &arguments).stdout(Stdio::null()).spawn().expect("the command runs");
        // One new finding settles a night's colour.
        let is_red = || baseline.is_some() && has_news(&folder);
        // Unlike the clock, processor time does not depend on the machine's load.
        let mut usage = Usage::of(child.id());
        let mut has_time = || usage.sample().0 < LONGEST_RUN && started.elapsed() < LONGEST_WAIT;
        for tick in 1.. {
            if !matches!(child.try_wait(), Ok(None))
                || (tick % TICKS_TO_A_CHECK == 0 && (!has_time() || is_red()))
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let _ = child.kill();
        let status =
            child.wait().ok().and_then(|status| status.code()).unwrap_or(if is_red() { 1 } else { -1 });
        let stored = report::Run::read(&folder).expect("a run leaves its folder");
        let summary = stored.summary.expect("a run leaves its summary");
        let findings = stored.findings.into_iter().filter(|(_, finding)| is_news(finding)).collect();
        Self { folder, status, summary, findings, seconds: started.elapsed().as_secs_f64() }
    }

    /// Whether it left a failure pending or a finding unminimized, or could not finish.
    pub fn left_work(&self) -> bool {
        self.summary.devices.iter().any(|device| device.unminimized > 0)
            || !self.summary.complete
            || !self.summary.problems.is_empty()
            || self.findings.iter().any(|(_, finding)| !finding.minimized)
    }

    pub fn signatures(&self) -> String {
        Vec::from_iter(self.findings.iter().map(|(_, finding)| finding.signature.as_str())).join(" | ")
    }
}

/// Does some work for each item, on all cores.
pub fn on_all_cores<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let result = work(item);
                    results.lock().unwrap().push(result);
                }
            });
        }
    });
    results.into_inner().unwrap()
}
