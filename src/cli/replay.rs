//! `blendfuzz replay`.

use super::{
    Failure, Supervision, choose,
    devices::describe,
    input::Drawable,
    interrupt::until_stopped,
    output::{complain, say, say_json},
};
use crate::{
    backend::{DeviceIdentity, Emulation, OpenOptions, Selector},
    bug::{Drawn, Kind, Recurrence},
    campaign::{self, Replayed, Shown},
    case::{Case, json::Number},
    creation::Disagreement,
    lower,
    oracle::{Note, show_number},
    report::{Finding, Sighting, Status, counted, working_of},
    validate,
    worker::Executor,
    worker::{AllowedEntry, Device, Evidence, Halt, Launcher, WrongChannel},
};
use serde::Serialize;
use std::{path::PathBuf, sync::Arc};

/// How many channels of a pass are listed with their ranges.
const CHANNELS_SHOWN: usize = 128;

/// Draw a finding, a case or a libFuzzer artifact again
#[derive(clap::Args)]
#[command(after_help = "\
Exits 1 if the case fails, or if the file is a portability note and its difference still shows.

Examples:
  blendfuzz replay --explain reports/run-001/findings/NAME.json
  blendfuzz replay case.json --device wgpu
  git bisect run sh -c 'ninja -C build || exit 125; blendfuzz replay --bisect finding.json'")]
pub(super) struct Replay {
    /// The file, or - for standard input
    file: PathBuf,
    /// Draw on these devices [default: a finding's own; otherwise every device with a driver]
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered)]
    devices: Vec<Selector>,
    /// Show the sum step by step for the first wrong channel; for a pass, show the pixels and the first one's sum
    #[arg(long)]
    explain: bool,
    /// Judge a finding's stored pixels again, with no device
    #[arg(long, conflicts_with_all = ["devices", "bisect"])]
    recorded: bool,
    /// Draw on exactly one device, by default a Vulkan one, and exit as `git bisect run` expects: 0 good, 1 bad, 125 skip, 128 abort
    #[arg(long)]
    bisect: bool,
    /// Read the file as a fuzzer's bytes, whatever its name
    #[arg(long)]
    artifact: bool,
    #[command(flatten)]
    supervision: Supervision,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Passes,
    /// The device's API allows the result, and Direct3D does not.
    Differs,
    Fails,
    Untested,
}

/// What one device did.
#[derive(Serialize)]
struct Trial {
    device: DeviceIdentity,
    verdict: Verdict,
    remark: String,
    #[serde(flatten)]
    evidence: Evidence,
    /// The first drawn channels of a pass, with what each held and may hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    channels: Vec<WrongChannel>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    differences: Vec<Note>,
    /// What the device drew in place of what the case says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    emulation: Vec<Emulation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    working: Vec<String>,
    #[serde(skip)]
    case: Case,
}

impl Trial {
    fn new(device: &DeviceIdentity, case: &Case, verdict: Verdict, remark: impl ToString) -> Self {
        Self {
            device: device.clone(),
            verdict,
            remark: remark.to_string(),
            evidence: Evidence::default(),
            channels: Vec::new(),
            differences: Vec::new(),
            emulation: Vec::new(),
            working: Vec::new(),
            case: case.clone(),
        }
    }

    /// Adds the legal differences from Direct3D, unless there is a failure to tell of. The `sought` one goes first.
    fn noting(mut self, mut differences: Vec<Shown>, sought: Option<Note>) -> Self {
        if self.verdict == Verdict::Fails || differences.is_empty() {
            return self;
        }
        differences.sort_by_key(|shown| Some(shown.note) != sought);
        if self.verdict == Verdict::Passes {
            self.verdict = Verdict::Differs;
        }
        self.differences = differences.iter().map(|shown| shown.note).collect();
        self.evidence.wrong = differences.into_iter().flat_map(|shown| shown.wrong).collect();
        self
    }

    /// Adds what the device drew, unless that is a failure, which has its own evidence.
    fn with_pixels(mut self, drawn: &Drawn) -> Self {
        if matches!(self.verdict, Verdict::Passes | Verdict::Differs) {
            let written = drawn.case.spots().filter(|spot| {
                let mut draws = drawn.layers.at(spot.pixel).iter();
                draws.any(|&draw| drawn.case.reaches(draw as usize, spot.slot))
            });
            let channel = |spot| {
                let allowed = AllowedEntry::list(&drawn.oracle().allowed(spot));
                Some(WrongChannel { spot, allowed, observed: Number(drawn.observed(spot)?) })
            };
            self.channels = written.take(CHANNELS_SHOWN).filter_map(channel).collect();
            self.evidence.pixels = Some(drawn.image.clone());
        }
        self
    }

    fn explained(mut self, is_wanted: bool) -> Self {
        if is_wanted {
            let wrong = Vec::from_iter(self.evidence.wrong.iter().chain(&self.channels).take(1).cloned());
            let evidence = Evidence { wrong, ..self.evidence.clone() };
            self.working = working_of(&self.case, self.device.rules, &evidence);
        }
        self
    }

    fn lines(&self) -> Vec<String> {
        let verdict = match self.verdict {
            Verdict::Passes => "passes".into(),
            Verdict::Differs => {
                format!("differs from Direct3D in a way that {} allows", self.device.rules.table().api)
            }
            Verdict::Fails => "FAILS".into(),
            Verdict::Untested => "not tested".into(),
        };
        let separator = if self.remark.is_empty() { "" } else { ", " };
        let mut lines = vec![describe(&self.device), format!("  {verdict}{separator}{}", self.remark)];
        lines.extend(
            self.differences.iter().map(|note| format!("  portability note: {}", note.difference.describe())),
        );
        // A pass says nothing of a target with no output if the driver was told to leave it alone.
        let hiding = self
            .emulation
            .iter()
            .filter(|&&it| it == Emulation::UndeclaredOutputMasked && self.verdict == Verdict::Passes);
        lines.extend(hiding.map(|emulation| format!("  emulated: {}", emulation.describe())));
        let allows = if self.differences.is_empty() { "allowed" } else { "Direct3D allows" };
        let line = |channel: &WrongChannel, allows: &str| {
            let (allowed, observed) = (AllowedEntry::set(&channel.allowed), show_number(channel.observed.0));
            format!("  {}: observed {observed}, {allows} {allowed}", channel.spot.describe(&self.case))
        };
        lines.extend(self.evidence.wrong.iter().map(|wrong| line(wrong, allows)));
        // What the device's own rules allow would read as a second expected value beside Direct3D's.
        if !self.working.is_empty() && self.differences.is_empty() {
            lines.extend(self.channels.iter().map(|channel| line(channel, "allowed")));
            lines.extend((self.channels.len() == CHANNELS_SHOWN).then(|| "  --json has every pixel".into()));
        }
        lines.extend(
            self.evidence
                .fault
                .iter()
                .map(|fault| format!("  {}\n{}", fault.detail, fault.output).trim_end().into()),
        );
        lines.extend(
            self.evidence.fault.iter().flat_map(|fault| &fault.stack).map(|call| format!("    at {call}")),
        );
        if let Some((expected, observed)) =
            self.evidence.answer.as_ref().map(|it| it.expected_and_observed(&self.case))
        {
            lines.extend([format!("  expected: {expected}"), format!("  observed: {observed}")]);
        }
        lines.extend(self.working.iter().map(|line| format!("    {line}")));
        lines
    }
}

/// The difference that the file is a portability note of.
fn note_of(drawable: &Drawable) -> Option<Note> {
    if let Drawable::Finding(finding) = drawable { finding.note() } else { None }
}

fn replay_on(launcher: &Launcher, device: &Device, drawable: &Drawable) -> Result<Trial, Halt> {
    let (replay, is_minimal) = match drawable {
        Drawable::Finding(finding) => {
            let sighting = choose::sighting_for(finding, &device.identity);
            (campaign::Replay::of_sighting(finding, sighting), !sighting.dynamic_state.is_empty())
        }
        other => (campaign::Replay::of_case(other.case()), false),
    };
    let campaign::Replay { case, bugs, tries, .. } = replay;
    let mut executor = launcher.open(device, OpenOptions::default())?;
    let lacking = campaign::lacks_dynamic_state(&executor, case).filter(|_| is_minimal);
    let (replayed, drawn) = replay.with_image(&mut executor)?;
    let trial = |verdict, remark: &str| Trial::new(&device.identity, case, verdict, remark);
    let note = note_of(drawable);
    let trial = match (replayed, lacking) {
        (Replayed::Failed { others, .. }, _) if note.is_some() && others.is_empty() => {
            trial(Verdict::Differs, "as recorded")
        }
        (Replayed::Failed { known: Some(evidence), .. }, _) if note.is_none() => {
            Trial { evidence, ..trial(Verdict::Fails, "as recorded") }
        }
        (Replayed::Failed { mut others, .. }, _) => {
            let has_record = bugs.iter().any(|bug| bug.recurs != Recurrence::Never);
            let remark = if has_record { "but not in the recorded way" } else { "" };
            Trial { evidence: others.remove(0).evidence, ..trial(Verdict::Fails, remark) }
        }
        (Replayed::Untested(reason), _) | (Replayed::Passed, Some(reason)) => {
            trial(Verdict::Untested, &reason)
        }
        (Replayed::Passed, None) if matches!(drawable, Drawable::Artifact(_)) => trial(
            Verdict::Passes,
            "which does not show that a bug is fixed: an artifact's bytes change meaning with the generator, so replay its JSON finding",
        ),
        (Replayed::Passed, None) if tries > 1 => trial(Verdict::Passes, &format!("{tries} times in a row")),
        (Replayed::Passed, None) => trial(Verdict::Passes, ""),
    };
    Ok(match drawn {
        Some(drawn) => {
            let emulation = Vec::from_iter(lower::emulations(&drawn.case, executor.capabilities()));
            Trial { emulation, ..trial }.noting(Shown::all_in(&drawn), note).with_pixels(&drawn)
        }
        None => trial,
    })
}

fn judge_recorded(finding: &Finding, sighting: &Sighting) -> Trial {
    let case = finding.case_of(sighting);
    let trial = |verdict, remark: &str| Trial::new(&sighting.device, case, verdict, remark);
    if let Some(answer) = &sighting.evidence.answer {
        let verdict =
            if Disagreement::all_in(case, answer).is_empty() { Verdict::Passes } else { Verdict::Fails };
        return Trial { evidence: sighting.evidence.clone(), ..trial(verdict, "going by the stored answer") };
    }
    let image = sighting.evidence.pixels.clone().filter(|image| image.fits(case));
    let drawn = match (validate::admit(case.clone(), sighting.rules), image) {
        (Err(violations), _) => return trial(Verdict::Untested, &format!("the case is {violations}")),
        (_, None) => {
            let evidence = sighting.evidence.clone();
            return Trial {
                evidence,
                ..trial(Verdict::Untested, "the finding holds no pixels of this case")
            };
        }
        (Ok(case), Some(image)) => Drawn::judged(case, image),
    };
    // A note is about what Direct3D demands where the backend's rules may demand nothing.
    let shows_note = finding.kind == Kind::Portability && !drawn.judgement.notes.is_empty();
    let trial = match drawn.judgement.wrong.is_empty() {
        false => trial(Verdict::Fails, "going by the stored pixels"),
        true if drawn.judgement.is_inconclusive() && !shows_note => {
            trial(Verdict::Untested, "the rules allow any result")
        }
        true => trial(Verdict::Passes, "going by the stored pixels"),
    };
    Trial { evidence: Evidence::of(&drawn, &drawn.judgement.wrong), ..trial }
        .noting(Shown::all_in(&drawn), finding.note())
        .with_pixels(&drawn)
}

impl Replay {
    /// What each device did, and whether a device or a driver did not work.
    fn draw(&self, drawable: &Arc<Drawable>) -> Result<(Vec<Trial>, bool), Failure> {
        let launcher = self.supervision.launcher()?;
        let (devices, problems) = if self.bisect {
            (vec![choose::for_bisection(&launcher, &self.devices, drawable)?], Vec::new())
        } else {
            let selection = choose::devices(&launcher, &self.devices, drawable)?;
            (selection.chosen.clone(), selection.problems())
        };
        problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let (mut trials, mut had_trouble) = (Vec::new(), !problems.is_empty());
        for device in &devices {
            let work = {
                let (launcher, device, drawable, explain) =
                    (launcher.clone(), device.clone(), Arc::clone(drawable), self.explain);
                move || Ok(replay_on(&launcher, &device, &drawable)?.explained(explain))
            };
            let progress = || format!("drawing and judging on {}", device.identity.selector());
            trials.push(match until_stopped(&launcher.stop, progress, work) {
                Ok(trial) => trial,
                Err(halt) => {
                    had_trouble = true;
                    Trial::new(&device.identity, drawable.case(), Verdict::Untested, halt)
                }
            });
        }
        Ok((trials, had_trouble))
    }

    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let drawable = Arc::new(Drawable::read(&self.file, self.artifact)?.checked()?);
        let (trials, had_trouble) = match (&*drawable, self.recorded) {
            (Drawable::Finding(finding), true) => {
                let trials = finding.sightings.iter().map(|sighting| judge_recorded(finding, sighting));
                (trials.map(|trial| trial.explained(self.explain)).collect(), false)
            }
            (_, true) => {
                return Err(Failure::bad_input(
                    "--recorded needs a finding, since only a finding holds pixels",
                ));
            }
            (_, false) => self.draw(&drawable)?,
        };
        if json { say_json(&trials) } else { say(Self::render(&drawable, &trials)) }?;
        let note = note_of(&drawable);
        let is_red = |trial: &Trial| {
            trial.verdict == Verdict::Fails || note.is_some_and(|note| trial.differences.contains(&note))
        };
        let untested = trials.iter().filter(|trial| trial.verdict == Verdict::Untested).count();
        let too_few = choose::too_few_tested(&self.devices, &drawable, untested, trials.len());
        Ok(Status::of(trials.iter().any(is_red), too_few || had_trouble))
    }

    fn render(drawable: &Drawable, trials: &[Trial]) -> String {
        let mut lines = Vec::new();
        if let Drawable::Finding(finding) = drawable {
            lines.extend([finding.title().into(), format!("Cause: {}", finding.cause())]);
            let history = finding.sightings[0].history().unwrap_or_default();
            let draws = history.iter().map(|case| case.draws.len()).sum::<usize>();
            lines.extend((draws > 0).then(|| {
                format!(
                    "It shows only after {} in the same process, which `export --to markdown` lists.",
                    counted(draws, "earlier draw")
                )
            }));
            let blame = finding.sightings.iter().find_map(|sighting| sighting.blame.as_ref());
            lines.extend(blame.map(|blame| format!("When it was found: {}", blame.reason)));
            lines.push(String::new());
        }
        lines.extend(trials.iter().flat_map(Trial::lines));
        lines.join("\n")
    }
}
