//! `blendfuzz replay`.

use super::{
    Failure, Supervision,
    devices::describe,
    input::Drawable,
    output::{complain, say, say_json},
};
use crate::{
    backend::{DeviceIdentity, OpenOptions, Selector},
    bug::{Drawn, Kind, Recurrence},
    campaign::{self, Replayed},
    case::Case,
    oracle::show_number,
    report::{Finding, Sighting, Status, working_of},
    validate,
    worker::{AllowedEntry, Device, Evidence, Halt, Launcher},
};
use serde::Serialize;
use std::path::PathBuf;

/// Draw a finding, a case or a libFuzzer artifact again
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz replay --explain reports/run-001/findings/NAME.json
  blendfuzz replay case.json --device wgpu
  git bisect run sh -c 'ninja -C build || exit 125; blendfuzz replay --bisect finding.json'")]
pub(super) struct Replay {
    /// The file, or - for standard input
    file: PathBuf,
    /// Draw on these devices [default: a finding's own; otherwise every Vulkan and wgpu device]
    #[arg(long = "device", value_name = "SEL")]
    devices: Vec<Selector>,
    /// Show the sum step by step for the first wrong channel
    #[arg(long)]
    explain: bool,
    /// Judge a finding's stored pixels again, with no device
    #[arg(long, conflicts_with_all = ["devices", "bisect"])]
    recorded: bool,
    /// Exit as `git bisect run` expects: 0 good, 1 bad, 125 skip, 128 abort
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    working: Vec<String>,
    #[serde(skip)]
    case: Case,
}

/// The devices to draw something on, and a sentence for each that is wanted and absent.
pub(super) fn choose_devices(
    launcher: &Launcher,
    asked: &[Selector],
    drawable: &Drawable,
) -> Result<campaign::Selection, Failure> {
    let recorded = match drawable {
        Drawable::Finding(finding) if asked.is_empty() => {
            finding.sightings.iter().map(|sighting| sighting.device.selector()).collect()
        }
        _ => Vec::new(),
    };
    let mut selection = campaign::select(launcher, if recorded.is_empty() { asked } else { &recorded })?;
    if selection.chosen.is_empty() {
        let hint = if recorded.is_empty() {
            ""
        } else {
            "\nname another with --device, or judge the stored pixels with `replay --recorded`"
        };
        return Err(Failure::not_done(selection.problems.join("\n") + hint));
    }
    // One of a finding's devices is enough.
    selection.problems.retain(|_| recorded.is_empty());
    Ok(selection)
}

/// The sighting that a device should be held to: its own, or else the first.
pub(super) fn sighting_for<'a>(finding: &'a Finding, device: &DeviceIdentity) -> &'a Sighting {
    let own = finding.sightings.iter().find(|sighting| sighting.device.selector().matches(device));
    own.unwrap_or(&finding.sightings[0])
}

/// Whether so many devices could not draw something that the test was not done. With no device named
/// for a bare case, those that cannot draw it were never asked for.
pub(super) fn too_few_tested(
    asked: &[Selector],
    drawable: &Drawable,
    untested: usize,
    devices: usize,
) -> bool {
    let every_one_counts = !asked.is_empty() || matches!(drawable, Drawable::Finding(_));
    if every_one_counts { untested > 0 } else { untested == devices }
}

/// Refuses a case that Direct3D would not create, before any device is opened.
pub(super) fn check_drawable(drawable: &Drawable) -> Result<(), Failure> {
    let violations = validate::case(drawable.case());
    if violations.verdict() == validate::Verdict::Invalid {
        Err(Failure::bad_input(format!("the case is {violations}")))
    } else {
        Ok(())
    }
}

fn replay_on(launcher: &Launcher, device: &Device, drawable: &Drawable) -> Result<Trial, Halt> {
    let (replay, is_minimal) = match drawable {
        Drawable::Finding(finding) => {
            let sighting = sighting_for(finding, &device.identity);
            (campaign::Replay::of_sighting(finding, sighting), !sighting.dynamic_state.is_empty())
        }
        other => (campaign::Replay::of_case(other.case()), false),
    };
    let campaign::Replay { case, bugs, tries, .. } = replay;
    let replayed = launcher.open(device, OpenOptions::default()).and_then(|mut executor| {
        let lacking = campaign::lacks_dynamic_state(&executor, case).filter(|_| is_minimal);
        Ok(match (replay.on(&mut executor)?, lacking) {
            (Replayed::Passed, Some(reason)) => Replayed::Untested(reason),
            (replayed, _) => replayed,
        })
    });
    let (verdict, remark, evidence) = match replayed {
        Ok(Replayed::Failed { known: Some(evidence), .. }) => {
            (Verdict::Fails, "as recorded".into(), evidence)
        }
        Ok(Replayed::Failed { mut others, .. }) => {
            let remark = if bugs.iter().all(|bug| bug.recurs == Recurrence::Never) {
                ""
            } else {
                "but not in the recorded way"
            };
            (Verdict::Fails, remark.into(), others.remove(0).evidence)
        }
        Ok(Replayed::Passed) if matches!(drawable, Drawable::Artifact(_)) => {
            let remark = "which does not show that a bug is fixed: an artifact's bytes change meaning with the generator, so replay its JSON finding";
            (Verdict::Passes, remark.into(), Evidence::default())
        }
        Ok(Replayed::Passed) => (
            Verdict::Passes,
            if tries > 1 { format!("{tries} times in a row") } else { String::new() },
            Evidence::default(),
        ),
        Ok(Replayed::Untested(reason)) | Err(Halt::Broken(reason)) => {
            (Verdict::Untested, reason, Evidence::default())
        }
        Err(halt) => return Err(halt),
    };
    Ok(Trial {
        device: device.identity.clone(),
        verdict,
        remark,
        evidence,
        working: Vec::new(),
        case: case.clone(),
    })
}

fn judge_recorded(finding: &Finding, sighting: &Sighting) -> Trial {
    let case = finding.case_of(sighting).clone();
    let image = sighting.evidence.pixels.clone().filter(|image| image.fits(&case));
    let (verdict, remark, evidence) = match (validate::admit(case.clone(), sighting.rules), image) {
        (Err(violations), _) => (Verdict::Untested, format!("the case is {violations}"), Evidence::default()),
        (_, None) => {
            (Verdict::Untested, "the finding holds no pixels of this case".into(), sighting.evidence.clone())
        }
        (Ok(case), Some(image)) => {
            let drawn = Drawn::judged(case, image);
            let mut spots = drawn.judgement.wrong.clone();
            spots.extend(drawn.judgement.notes.values().filter(|_| finding.kind == Kind::Portability));
            let (verdict, remark) = match (spots.is_empty(), drawn.judgement.is_inconclusive()) {
                (false, _) => (Verdict::Fails, "going by the stored pixels"),
                (true, false) => (Verdict::Passes, "going by the stored pixels"),
                (true, true) => (Verdict::Untested, "the rules allow any result"),
            };
            (verdict, remark.into(), Evidence::of(&drawn, &spots))
        }
    };
    Trial { device: sighting.device.clone(), verdict, remark, evidence, working: Vec::new(), case }
}

impl Replay {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let drawable = Drawable::read(&self.file, self.artifact)?;
        check_drawable(&drawable)?;
        let (mut results, problems): (Vec<_>, _) = match (&drawable, self.recorded) {
            (Drawable::Finding(finding), true) => (
                finding.sightings.iter().map(|sighting| judge_recorded(finding, sighting)).collect(),
                Vec::new(),
            ),
            (_, true) => {
                return Err(Failure::bad_input(
                    "--recorded needs a finding, since only a finding holds pixels",
                ));
            }
            (_, false) => {
                let launcher = self.supervision.launcher()?;
                let selection = choose_devices(&launcher, &self.devices, &drawable)?;
                let results = selection.chosen.iter().map(|device| replay_on(&launcher, device, &drawable));
                (results.collect::<Result<Vec<_>, _>>()?, selection.problems)
            }
        };
        for trial in results.iter_mut().filter(|_| self.explain) {
            trial.working = working_of(&trial.case, trial.device.backend.rules(), &trial.evidence);
        }
        problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        if json { say_json(&results) } else { say(Self::render(&drawable, &results)) }?;
        let count = |verdict| results.iter().filter(|result| result.verdict == verdict).count();
        let untested = too_few_tested(&self.devices, &drawable, count(Verdict::Untested), results.len());
        Ok(Status::of(count(Verdict::Fails) > 0, untested || !problems.is_empty()))
    }

    fn render(drawable: &Drawable, results: &[Trial]) -> String {
        let mut lines = Vec::new();
        if let Drawable::Finding(finding) = drawable {
            lines.push(format!("{}: {}", finding.kind, finding.diagnosis.summary));
            let blame = finding.sightings.iter().find_map(|sighting| sighting.blame.as_ref());
            lines.extend(blame.map(|blame| format!("When it was found: {}", blame.reason)));
            lines.push(String::new());
        }
        for result in results {
            let verdict = match result.verdict {
                Verdict::Passes => "passes",
                Verdict::Fails => "FAILS",
                Verdict::Untested => "not tested",
            };
            let separator = if result.remark.is_empty() { "" } else { ", " };
            lines.push(format!("{}\n  {verdict}{separator}{}", describe(&result.device), result.remark));
            lines.extend(result.evidence.wrong.iter().map(|wrong| {
                let (allowed, observed) = (AllowedEntry::set(&wrong.allowed), show_number(wrong.observed.0));
                format!("  {}: observed {observed}, allowed {allowed}", wrong.spot.describe(&result.case))
            }));
            lines.extend(
                result
                    .evidence
                    .fault
                    .iter()
                    .map(|fault| format!("  {}\n{}", fault.detail, fault.output.trim_end())),
            );
            lines.extend(result.working.iter().map(|line| format!("    {line}")));
        }
        lines.join("\n")
    }
}
