//! `blendfuzz diff`.

use super::{
    Failure, Supervision,
    cases::Cases,
    choose,
    devices::describe,
    output::{complain, say, say_json},
    own_states::{self, OwnStates},
    progress::Spinner,
    summary::list_reasons,
};
use crate::{
    backend::Selector,
    case::json,
    diff::{self, Comparison, FormatComparison, Part, Recording, SIDES},
    generate::{Shard, Sweep},
    report::{Folder, SUMMARY, Status, StoreError, counted, quoted, write_file},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

const RESULT: &str = "diff.json";
const PAGE: &str = "diff.html";
const EXAMPLES: &str = "examples";
/// How many factors, ops or equations are named for each format.
const NAMED: usize = 3;

/// Draw the same cases on two devices, or on one and a recording, and compare every bit
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if every bit agrees, 1 if not, and 3 if nothing could be compared.
A recording names its own cases. --format and --shard can choose among its formats.

Examples:
  blendfuzz diff --device vulkan@old/icd.json --device vulkan@new/icd.json --time 2m
  blendfuzz diff --device vulkan --device cpu --states blend_states.cpp
  blendfuzz diff --device vulkan --recording driver.recording.json")]
pub(super) struct Diff {
    /// The two devices, A and B, or with --recording just A; @PATH loads the driver from that file alone
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered, required = true)]
    devices: Vec<Selector>,
    /// Compare with what `sweep --record` kept in this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["time", "states"])]
    recording: Option<PathBuf>,
    #[command(flatten)]
    cases: Cases,
    #[command(flatten)]
    own: OwnStates,
    /// Write diff.json, diff.html and examples/ here [default: a new folder under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Spend at most this many draws on minimizing each format's example
    #[arg(long, value_name = "DRAWS", default_value_t = 400)]
    budget: u32,
    #[command(flatten)]
    supervision: Supervision,
}

fn make_folder(path: &Path) -> Result<(), StoreError> {
    fs::create_dir_all(path).map_err(|cause| StoreError::Write { path: path.into(), cause })
}

impl Diff {
    fn take_folder(&self) -> Result<PathBuf, StoreError> {
        match &self.out {
            None => Folder::make_numbered("reports".as_ref(), "diff"),
            Some(path) if [RESULT, PAGE, EXAMPLES, SUMMARY].iter().any(|name| path.join(name).exists()) => {
                Err(StoreError::Occupied(path.clone()))
            }
            Some(path) => make_folder(path).map(|()| path.clone()),
        }
    }

    /// The part of a recording that the options ask for, or how they ask for other inputs than it has.
    fn part_of(&self, recording: &Recording) -> Result<Part<'_>, String> {
        let (asked, plan) = (&self.cases, recording.plan());
        let differs = |option: &str, recorded: String| {
            Err(format!("it was made with {recorded}, so {option} does not fit it"))
        };
        if let Some(seed) = asked.seed.filter(|&seed| seed != plan.seed) {
            return differs(&format!("--seed {seed}"), format!("--seed {}", plan.seed));
        }
        if let Some(cases) = asked.cases.filter(|cases| Some(cases.get()) != plan.cases) {
            let recorded = plan.cases.map_or("no --cases".into(), |cases| format!("--cases {cases}"));
            return differs(&format!("--cases {cases}"), recorded);
        }
        let (only, recorded) = (&asked.only, plan.aim.only());
        if !only.is_empty() && BTreeSet::from_iter(only) != BTreeSet::from_iter(recorded) {
            let recorded = if recorded.is_empty() { "no --only".into() } else { plan.aim.to_string() };
            return differs(&format!("--only {}", only[0]), recorded);
        }
        let is_swept = |format| plan.sweep.iter().flat_map(Sweep::formats).any(|swept| swept == format);
        if let Some(format) = asked.formats.iter().find(|&&format| !is_swept(format)) {
            return Err(format!("it holds nothing of {format}"));
        }
        let shard = match asked.shard.filter(|&shard| shard != plan.shard) {
            Some(shard) if plan.shard != Shard::WHOLE => {
                return differs(&format!("--shard {shard}"), format!("--shard {}", plan.shard));
            }
            shard => shard.unwrap_or(Shard::WHOLE),
        };
        Ok(Part { formats: &asked.formats, shard })
    }

    fn compare(&self) -> Result<(Comparison, PathBuf), Failure> {
        let (launcher, spinner) = (self.supervision.launcher()?, Mutex::new(Spinner::new()));
        let (tell, cores) = (|doing: &str| spinner.lock().show(doing), self.cases.cores());
        let one =
            |selector| choose::exactly_one(&launcher, std::slice::from_ref(selector), "each side of a diff");
        match (&self.devices[..], &self.recording) {
            ([a], Some(path)) => {
                let recording = Recording::read(path)?;
                let part = self
                    .part_of(&recording)
                    .map_err(|reason| StoreError::Read { path: path.clone(), reason })?;
                let (device, folder) = (one(a)?, self.take_folder()?);
                Ok((diff::recheck(&launcher, &device, &recording, &part, cores, &tell)?, folder))
            }
            ([a, b], None) => {
                let (plan, problems) = self.own.plan(&self.cases)?;
                let (devices, folder) = ([one(a)?, one(b)?], self.take_folder()?);
                complain(format_args!("diff with seed {}, into {}", plan.seed, folder.display()));
                let options = diff::Options {
                    time: self.cases.time_for(&plan),
                    plan,
                    cores,
                    budget: self.budget as usize,
                };
                let mut comparison = diff::compare(&launcher, &devices, &options, &tell)?;
                comparison.problems.extend(problems);
                Ok((comparison, folder))
            }
            _ => Err(Failure::bad_input("expected --device twice, or once with --recording")),
        }
    }

    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let (mut comparison, folder) = self.compare()?;
        if let Err(error) = save(&comparison, &folder) {
            comparison.problems.push(error.to_string());
        }
        comparison.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let printed = if json { say_json(&comparison) } else { say(render(&comparison, &folder)) };
        if comparison.status() == Status::Failed {
            Ok(Status::Failed)
        } else {
            printed.map(|()| comparison.status())
        }
    }
}

fn example_file(folder: &Path, name: impl std::fmt::Display) -> PathBuf {
    folder.join(EXAMPLES).join(format!("{name}.json"))
}

fn save(comparison: &Comparison, folder: &Path) -> Result<(), StoreError> {
    write_file(&folder.join(RESULT), &(json::to_pretty(comparison) + "\n"))?;
    write_file(&folder.join(PAGE), &diff::page(comparison))?;
    let examples =
        comparison.formats.iter().filter_map(|it| Some((it.format.to_string(), &it.example.as_ref()?.case)));
    let deaths =
        comparison.deaths.iter().filter_map(|it| Some((format!("{}-dies", it.device), it.case.as_ref()?)));
    examples.chain(deaths).try_for_each(|(name, case)| {
        make_folder(&folder.join(EXAMPLES))?;
        write_file(&example_file(folder, name), &(json::case_file(case) + "\n"))
    })
}

fn render_format(format: &FormatComparison, lines: &mut Vec<String>) {
    let verdict = format.legality.map(|legality| format!("; {}", legality.verdict())).unwrap_or_default();
    lines.extend([String::new(), format!("{}: {}{verdict}", format.format, format.extent())]);
    let mut section = |label: &str, rows: Vec<String>| {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        lines.extend(
            labels
                .zip(rows)
                .filter(|(_, row)| !row.is_empty())
                .map(|(label, row)| format!("  {label:<12} {row}")),
        );
    };
    section("how far:", vec![format.widths()]);
    if format.equations.len() > NAMED || format.equations.is_empty() {
        section("most of all:", vec![format.leaders(NAMED)]);
    }
    let rest = format
        .equations
        .len()
        .checked_sub(NAMED)
        .filter(|&rest| rest > 0)
        .map(|rest| format!("and {rest} more"));
    section("changed:", format.equations.iter().take(NAMED).cloned().chain(rest).collect());
    section("example:", format.example.iter().flat_map(|example| example.lines()).collect());
}

fn render(comparison: &Comparison, folder: &Path) -> String {
    let remarks = ["", if comparison.recorded { ", as recorded" } else { "" }];
    let sides = SIDES.into_iter().zip(&comparison.devices).zip(remarks);
    let mut lines =
        Vec::from_iter(sides.map(|((side, device), remark)| format!("{side}: {}{remark}", describe(device))));
    lines.push(format!(
        "  compared:    {} on {}, from {}",
        counted(comparison.channels(), "channel"),
        counted(comparison.formats.len(), "format"),
        counted(comparison.compared, "case")
    ));
    lines.push(format!(
        "  left out:    {}, and {} where the rules allow any value",
        counted(comparison.left_out.values().sum::<u64>(), "case"),
        counted(comparison.formats.iter().map(|format| format.undefined).sum::<u64>(), "channel"),
    ));
    list_reasons(&comparison.left_out, RESULT, &mut lines);
    comparison.differing().for_each(|format| render_format(format, &mut lines));
    for death in &comparison.deaths {
        lines.push(String::new());
        lines.push(format!(
            "{} crashed, hung or refused where the other did not ({} seen): {}",
            death.device, death.cases, death.fault.detail
        ));
    }
    if !comparison.plan.states.is_empty() {
        lines.push(String::new());
        lines.extend(own_states::render(&comparison.plan, &comparison.own_states, ["agree", "differ"]));
    }
    lines.extend([String::new(), format!("{} Results are in {}.", comparison.verdict(), quoted(folder))]);
    if let Some(format) = comparison.formats.iter().find(|format| format.example.is_some()) {
        let devices = comparison
            .devices
            .iter()
            .map(|it| format!(" --device {}", quoted(it.selector().to_string().as_ref())));
        let file = quoted(&example_file(folder, format.format));
        lines.push(format!("  see why:     blendfuzz replay --explain {file}{}", String::from_iter(devices)));
    }
    if comparison.status() == Status::Failed {
        lines.push(format!("  browse all:  {}", quoted(&folder.join(PAGE))));
    }
    lines.join("\n")
}
