//! `blendfuzz gtest`: as much of GoogleTest's command line and output as Mesa's deqp-runner uses.

use super::{Failure, Supervision, output::say, summary};
use crate::{
    backend::Selector,
    campaign::{self, Options},
    generate::{self, Plan},
    report::{Baseline, DeviceSummary, Folder, Standing, Status, Summary},
    worker::Launcher,
};
use std::{fmt, num::NonZero, path::PathBuf, str::FromStr};

const SUITE: &str = "blendfuzz.";
/// Enough for the corpus's test to show that the device judges something.
const CASES_BESIDE_THE_CORPUS: u64 = 16;

/// Act as a GoogleTest program, for Mesa's deqp-runner to drive
#[derive(clap::Args)]
#[command(after_help = "\
The test blendfuzz.seed_N does what `run --no-corpus --seed N` does, and fails on a new finding.
blendfuzz.corpus tries the built-in cases, and also fails on a fixed entry or a lost format.
A test that cannot be done ends the process with status 3, which the runner counts as a crash.

Example:
  gtest-runner run --gtest \"$(command -v blendfuzz)\" --output logs --timeout 600 -- \\
    gtest --device vulkan --baseline baseline.toml --out results")]
pub(super) struct Gtest {
    /// Test these devices: a selector that `devices` prints, or its first parts; @PATH loads the driver from that file alone
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered, required = true)]
    devices: Vec<Selector>,
    /// The seed of the first test; the others count up from it
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// How many seeded tests there are
    #[arg(long, value_name = "N", default_value_t = 16)]
    tests: u16,
    /// How many cases each tries
    #[arg(long, value_name = "N", default_value = "256")]
    cases: NonZero<u64>,
    /// Accept the findings in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Give each test a results folder in this one
    #[arg(long, value_name = "DIR", default_value = "reports/gtest")]
    out: PathBuf,
    /// List the tests
    #[arg(long = "gtest_list_tests", conflicts_with = "filter")]
    list: bool,
    /// Run these tests: whole names, separated by colons [default: all]
    #[arg(long = "gtest_filter", value_name = "NAMES", value_delimiter = ':')]
    filter: Vec<Test>,
    #[command(flatten)]
    supervision: Supervision,
}

/// A test. Its name alone says which cases it has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Corpus,
    Seed(u64),
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Corpus => f.write_str("corpus"),
            Self::Seed(seed) => write!(f, "seed_{seed}"),
        }
    }
}

impl FromStr for Test {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let test = text.strip_prefix(SUITE).and_then(|name| match name {
            "corpus" => Some(Self::Corpus),
            _ => name.strip_prefix("seed_")?.parse().ok().map(Self::Seed),
        });
        test.ok_or_else(|| format!("expected {SUITE}corpus or {SUITE}seed_N"))
    }
}

impl Test {
    /// Every test replays the baseline, and only one fails for what that shows.
    fn fails(self, summary: &Summary) -> bool {
        let has_new = |device: &DeviceSummary| {
            device.unminimized > 0
                || device
                    .findings
                    .iter()
                    .any(|listing| listing.standing == Standing::New && summary.is_red(listing))
        };
        match self {
            Self::Corpus => summary.status() == Status::Failed,
            Self::Seed(_) => summary.devices.iter().any(has_new),
        }
    }
}

impl Gtest {
    /// Runs a test, and says whether it failed.
    fn run(&self, test: Test, baseline: &Baseline, launcher: &Launcher) -> Result<bool, Failure> {
        say(format_args!("[ RUN      ] {SUITE}{test}"))?;
        let (seed, cases, corpus) = match test {
            Test::Corpus => (0, CASES_BESIDE_THE_CORPUS, generate::corpus()),
            Test::Seed(seed) => (seed, self.cases.get(), Vec::new()),
        };
        let options = Options {
            selectors: self.devices.clone(),
            baseline: baseline.clone(),
            baseline_file: self.baseline.clone(),
            // A guard that fails would fail every test.
            replays_guards: matches!(test, Test::Corpus),
            corpus,
            // The runner starts a process for each core.
            cores: 1,
            ..Options::new(Plan { cases: Some(cases), ..Plan::run(seed) })
        };
        // Numbered, because the runner repeats a test that surprises it.
        let folder = Folder::create_numbered(&self.out, &test.to_string())?;
        let summary = campaign::run(&options, launcher, &folder, &|_| {});
        // A failure might be one that the runner expects, so this must not be reported as one.
        if !summary.problems.is_empty() {
            return Err(Failure::not_done(summary.problems.join("\n")));
        }
        // The runner takes any word in square brackets for a verdict. Standard error is no better
        // a place, since it is read only at the end and would fill up.
        let text = summary::render(&summary, folder.path(), self.baseline.as_deref());
        say(text.trim_start().replace('[', "(").replace(']', ")"))?;
        let failed = test.fails(&summary);
        say(format_args!("[{}] {SUITE}{test}", if failed { "  FAILED  " } else { "       OK " }))?;
        Ok(failed)
    }

    pub fn execute(self) -> Result<Status, Failure> {
        let baseline = super::baseline::read_for_search(self.baseline.as_deref())?;
        let launcher = self.supervision.launcher()?;
        let seeded = (0..self.tests).map(|number| Test::Seed(u64::from(self.seed) + u64::from(number)));
        let all: Vec<_> = std::iter::once(Test::Corpus).chain(seeded).collect();
        if self.list {
            // This stops the runner before any of its own expectations can excuse a missing device.
            let selection = campaign::select(&launcher, &self.devices)?;
            let chosen = selection.chosen.iter().map(|device| &device.identity);
            let problems = [selection.problems(), baseline.absences(&self.devices, chosen)].concat();
            if !problems.is_empty() {
                return Err(Failure::not_done(problems.join("\n")));
            }
            say(all.iter().fold(SUITE.to_owned(), |list, test| format!("{list}\n  {test}")))?;
            return Ok(Status::Clean);
        }
        let mut failed = false;
        for &test in if self.filter.is_empty() { &all } else { &self.filter } {
            failed |= self.run(test, &baseline, &launcher)?;
        }
        Ok(Status::of(failed, false))
    }
}
