//! `blendfuzz run` and `blendfuzz sweep`.

use super::{
    Failure, Supervision,
    cases::Cases,
    choose,
    output::{complain, say, say_json},
    own_states::OwnStates,
    progress::{Progress, Spinner},
    summary,
};
use crate::{
    backend::Selector,
    campaign::{self, Options},
    case::json,
    diagnose,
    diff::Recording,
    generate::{self, Mix, Plan},
    report::{Folder, Status, Summary, write_file},
    worker::{Device, Launcher},
};
use parking_lot::Mutex;
use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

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
    #[command(flatten)]
    cases: Cases,
    /// Write results here [default: a new folder under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Accept the findings in this file, and fail on any departure from it
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The build that the baseline was made with; it is not searched, and each new finding is drawn on it to learn whether that is a regression
    #[arg(long = "baseline-device", value_name = "SEL[@PATH]", value_parser = Selector::registered, requires = "baseline")]
    baseline_devices: Vec<Selector>,
    /// Count these as failures too
    #[arg(long, value_name = "KIND")]
    fail_on: Option<FailOn>,
    /// Share the cores among this many worker processes [default: what suits each device]
    #[arg(long, value_name = "N")]
    workers: Option<NonZero<u8>>,
    /// Spend at most this many draws on minimizing each failure; a run of draws with one blend state counts as two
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
  blendfuzz run --seed 7 --cases 1000000 --shard 2/8
  blendfuzz run --format R16G16B16A16_FLOAT --only dual-source
  blendfuzz run --states capture.jsonl")]
pub(super) struct Run {
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    own: OwnStates,
    /// Leave out the built-in cases that a run otherwise tries first
    #[arg(long)]
    no_corpus: bool,
    /// Weight the cases for this kind of device; a seed gives the same cases only under the same mix [default: gpu on a GPU with dynamic blend state, unless --cases is below 100000]
    #[arg(long, value_name = "KIND", conflicts_with = "states")]
    mix: Option<Mix>,
    /// Spend no time on the sweep of every pair of equations, which otherwise gets from an eighth to three quarters of a GPU's until it is done
    #[arg(long)]
    no_sweep: bool,
}

/// Try every pair of equations on every blendable format, and every logic op
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz sweep --device vulkan
  blendfuzz sweep --format R8G8B8A8_UNORM --all-masks --time 10m
  blendfuzz sweep --device vulkan --record driver.recording.json")]
pub(super) struct Sweep {
    #[command(flatten)]
    search: Search,
    /// Cross every state with the 16 write masks
    #[arg(long)]
    all_masks: bool,
    /// Then draw the same states once more, on the one device, and keep digests of them for `diff --recording`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

impl Run {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let (plan, problems) = self.own.plan(&self.search.cases)?;
        let wants_corpus = plan.shard.number == 1 && !self.no_corpus && plan.states.is_empty();
        let mut corpus = if wants_corpus { generate::corpus() } else { Vec::new() };
        corpus.retain(|case| plan.aim.is_met_by(case));
        let options = Options {
            corpus,
            problems,
            mix: self.mix,
            shares_with_sweep: !self.no_sweep,
            ..self.search.options(plan)?
        };
        self.search.execute(&options, &self.search.supervision.launcher()?, json).map(|(status, _)| status)
    }
}

impl Sweep {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let plan = self.search.cases.plan()?;
        let sweep = generate::Sweep::aimed(&plan.aim, self.all_masks).map_err(Failure::bad_input)?;
        let (options, launcher) =
            (self.search.options(plan.with_sweep(sweep))?, self.search.supervision.launcher()?);
        let Some(file) = &self.record else {
            return self.search.execute(&options, &launcher, json).map(|(status, _)| status);
        };
        // A sweep can take hours, so whatever would keep it from being recorded is found first.
        if file.is_dir() || file.parent().is_some_and(|folder| folder != "" && !folder.is_dir()) {
            return Err(Failure::bad_input(format!(
                "--record: expected a file in a folder that exists, found {}",
                file.display()
            )));
        }
        let device = choose::exactly_one(&launcher, &options.selectors, "--record")?;
        let (status, summary) = self.search.execute(&options, &launcher, json)?;
        let recorded = record(&launcher, &device, &summary, options.cores, file).inspect_err(|failure| {
            complain(format_args!("error: nothing was recorded: {}", failure.message));
        });
        Ok(Status::of(status == Status::Failed, status == Status::NotDone || recorded.is_err()))
    }
}

/// Records as much of a sweep as its search got through.
fn record(
    launcher: &Launcher,
    device: &Device,
    summary: &Summary,
    cores: usize,
    file: &Path,
) -> Result<(), Failure> {
    let searched = summary.devices.first().filter(|device| summary.complete && device.states > 0);
    let start = searched.and_then(|device| device.finished.0.first()).filter(|range| range.start == 0);
    let positions = start.ok_or_else(|| Failure::not_done("the sweep was stopped, or drew nothing"))?.end;
    let spinner = Mutex::new(Spinner::new());
    let tell = |share: f64| spinner.lock().show(&format!("recording: {:.0}%", share * 100.0));
    let plan = summary.plan.clone().in_dialect(summary.devices[0].dialect);
    let recording = Recording::make(launcher, device, &plan, positions, cores, &tell)?;
    drop(spinner);
    write_file(file, &(json::to_pretty(&recording) + "\n"))?;
    complain(format_args!("recorded in {}", file.display()));
    Ok(())
}

impl Search {
    fn options(&self, plan: Plan) -> Result<Options, Failure> {
        Ok(Options {
            selectors: self.devices.clone(),
            time: self.cases.time_for(&plan),
            baseline: super::baseline::read_for_search(self.baseline.as_deref())?,
            baseline_file: self.baseline.clone(),
            baseline_devices: self.baseline_devices.clone(),
            fail_on_portability: self.fail_on == Some(FailOn::Portability),
            budget: self.budget as usize,
            cores: self.cases.cores(),
            workers: self.workers.map(|workers| workers.get().into()),
            ..Options::new(plan)
        })
    }

    fn execute(
        &self,
        options: &Options,
        launcher: &Launcher,
        json: bool,
    ) -> Result<(Status, Summary), Failure> {
        let stem = if options.plan.sweep.is_some() { "sweep" } else { "run" };
        let folder = self
            .out
            .as_deref()
            .map_or_else(|| Folder::create_numbered("reports".as_ref(), stem), Folder::create)?;
        complain(format_args!("{stem} with seed {}, into {}", options.plan.seed, folder.path().display()));
        let progress = Progress::new();
        let summary = campaign::run(options, launcher, &folder, &|event| progress.show(event));
        drop(progress);
        summary.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let printed = if json {
            say_json(&summary)
        } else {
            say(summary::render(&summary, folder.path(), self.baseline.as_deref()))
        };
        if summary.status() != Status::Failed {
            printed?;
        }
        Ok((summary.status(), summary))
    }
}
