//! `blendfuzz run` and `blendfuzz sweep`.

use super::{
    Failure, Supervision, duration,
    output::{complain, say, say_json},
    progress::Progress,
    summary,
};
use crate::{
    backend::Selector,
    campaign::{self, Options},
    case::{Case, json},
    diagnose,
    format::Format,
    generate::{self, Plan, Shard},
    report::{Folder, Status},
};
use std::{num::NonZero, path::PathBuf, time::Duration};

const DEFAULT_RUN_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// Results that the backend's API allows and Direct3D does not
    Portability,
}

/// The options of both.
#[derive(clap::Args)]
struct Search {
    /// Test these devices: a selector that `devices` prints, or its first parts; @PATH loads the driver from that file alone [default: every device with a driver]
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered)]
    devices: Vec<Selector>,
    /// The seed that the cases follow from [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Search this long, over all devices; failures are then minimized
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Try this many cases on each device, over all shards
    #[arg(long, value_name = "N")]
    cases: Option<NonZero<u64>>,
    /// Write results here [default: a new folder under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Accept the findings in this file, and fail on any departure from it
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The build that the baseline was made with; it is not searched, and each new finding is drawn on it to learn whether that is a regression
    #[arg(long = "baseline-device", value_name = "SEL[@PATH]", value_parser = Selector::registered, requires = "baseline")]
    baseline_devices: Vec<Selector>,
    /// Do part I of N, counted from 1; all parts need the same seed
    #[arg(long, value_name = "I/N", requires = "seed")]
    shard: Option<Shard>,
    /// Count these as failures too
    #[arg(long, value_name = "KIND")]
    fail_on: Option<FailOn>,
    /// Use this many cores [default: all]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<u8>>,
    /// Share them among this many worker processes [default: what suits each device]
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<u8>>,
    /// Spend at most this many draws on minimizing each failure
    #[arg(long, value_name = "DRAWS", default_value_t = diagnose::DEFAULT_BUDGET as u32)]
    budget: u32,
    #[command(flatten)]
    supervision: Supervision,
}

/// Fuzz devices with generated cases, for a minute unless told otherwise
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz run --time 5m --device vulkan
  blendfuzz run --time 1h --baseline baseline.toml --out results
  blendfuzz run --device vulkan@new/icd.json --baseline baseline.toml --baseline-device vulkan@old/icd.json
  blendfuzz run --seed 7 --cases 1000000 --shard 2/8")]
pub(super) struct Run {
    #[command(flatten)]
    search: Search,
    /// Leave out the built-in cases that a run otherwise tries first
    #[arg(long)]
    no_corpus: bool,
}

/// Try every pair of equations on every blendable format, and every logic op
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz sweep --device vulkan
  blendfuzz sweep --format R8G8B8A8_UNORM --all-masks --time 10m")]
pub(super) struct Sweep {
    #[command(flatten)]
    search: Search,
    /// Sweep only these formats
    #[arg(long = "format", value_name = "NAME", value_parser = json::format_named)]
    formats: Vec<Format>,
    /// Cross every state with the 16 write masks
    #[arg(long)]
    all_masks: bool,
}

impl Run {
    pub fn execute(mut self, json: bool) -> Result<Status, Failure> {
        if self.search.cases.is_none() {
            self.search.time.get_or_insert(DEFAULT_RUN_TIME);
        }
        let is_first_shard = self.search.shard.is_none_or(|shard| shard.number == 1);
        let corpus = if is_first_shard && !self.no_corpus { generate::corpus() } else { Vec::new() };
        self.search.execute(None, corpus, json)
    }
}

impl Sweep {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let sweep = generate::Sweep::new(&self.formats, self.all_masks)
            .map_err(|error| Failure::bad_input(format!("--format: {error}")))?;
        self.search.execute(Some(sweep), Vec::new(), json)
    }
}

impl Search {
    fn execute(
        self,
        sweep: Option<generate::Sweep>,
        corpus: Vec<Case>,
        json: bool,
    ) -> Result<Status, Failure> {
        let stem = if sweep.is_some() { "sweep" } else { "run" };
        // 32 bits, so that every JSON reader keeps it exact and people can type it.
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let options = Options {
            plan: Plan {
                seed,
                shard: self.shard.unwrap_or(Shard::WHOLE),
                cases: self.cases.map(NonZero::get),
                sweep,
            },
            selectors: self.devices,
            time: self.time,
            baseline: super::baseline::read_for_search(self.baseline.as_deref())?,
            baseline_devices: self.baseline_devices,
            replays_guards: true,
            corpus,
            fail_on_portability: self.fail_on == Some(FailOn::Portability),
            budget: self.budget as usize,
            cores: self.jobs.map_or(cores, |jobs| jobs.get().into()),
            workers: self.workers.map(|workers| workers.get().into()),
        };
        let launcher = self.supervision.launcher()?;
        let folder = self
            .out
            .as_deref()
            .map_or_else(|| Folder::create_numbered("reports".as_ref(), stem), Folder::create)?;
        complain(format_args!("{stem} with seed {seed}, into {}", folder.path().display()));
        let progress = Progress::new();
        let summary = campaign::run(&options, &launcher, &folder, &|event| progress.show(event));
        drop(progress);
        summary.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let printed = if json {
            say_json(&summary)
        } else {
            say(summary::render(&summary, folder.path(), self.baseline.as_deref()))
        };
        if summary.status() == Status::Failed {
            Ok(Status::Failed)
        } else {
            printed.map(|()| summary.status())
        }
    }
}
