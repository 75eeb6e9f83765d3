//! `blendfuzz minimize`.

use super::{
    Failure, Supervision,
    input::Drawable,
    output::{complain, say, say_json},
    replay::{check_drawable, choose_devices, sighting_for, too_few_tested},
};
use crate::{
    backend::{OpenOptions, Selector},
    bug::{Bug, Effect, Witness},
    campaign::{self, KnownBugs, Replay, Replayed},
    case::json,
    diagnose::{self, Inquiry, Past},
    report::{Finding, Folder, PENDING, Status, StoreError, read_json},
    worker::{Device, Executor, Halt, Launcher, Symptom},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Shrink a failing case, finding or libFuzzer artifact, and learn its cause
#[derive(clap::Args)]
#[command(after_help = "\
A failure in a run's pending/ folder is finished in place: its finding joins the run's.
Exits 1 if the input fails and was minimized, and 0 if it does not fail.

Examples:
  blendfuzz minimize case.json --device vulkan
  blendfuzz minimize reports/run-001/pending/NAME.json")]
pub(super) struct Minimize {
    /// The file, or - for standard input
    file: PathBuf,
    /// Use these devices [default: a finding's own; otherwise every Vulkan and wgpu device]
    #[arg(long = "device", value_name = "SEL")]
    devices: Vec<Selector>,
    /// Write the finding into this folder [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Spend at most this many draws
    #[arg(long, value_name = "DRAWS", default_value_t = diagnose::DEFAULT_BUDGET as u32)]
    budget: u32,
    /// Read the file as a fuzzer's bytes, whatever its name
    #[arg(long)]
    artifact: bool,
    #[command(flatten)]
    supervision: Supervision,
}

impl Minimize {
    /// Adds the findings of one device, even if it then fails.
    fn on(
        &self,
        launcher: &Launcher,
        device: &Device,
        drawable: &Drawable,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Halt> {
        let mut executor = launcher.open(device, OpenOptions::default())?;
        let (replay, note) = match drawable {
            Drawable::Finding(finding) => {
                let sighting = sighting_for(finding, &device.identity);
                (
                    Replay { bugs: &[], ..Replay::of_sighting(finding, sighting) },
                    finding.suspect_of_note(sighting),
                )
            }
            other => (Replay::of_case(other.case()), None),
        };
        let notes = note
            .iter()
            .filter_map(|note| if let Symptom::Note(note) = note.symptom { Some(note) } else { None });
        let notes: Vec<_> = notes.map(|note| Bug::new(Effect::Legal(note), Witness::default())).collect();
        let (case, past) = (replay.case, replay.past.clone());
        let suspects: Vec<_> = match (Replay { bugs: &notes, ..replay }).on(&mut executor)? {
            Replayed::Failed { known, others } => others.into_iter().chain(known.and(note)).collect(),
            Replayed::Passed => {
                let lacking = campaign::lacks_dynamic_state(&executor, case)
                    .filter(|_| matches!(drawable, Drawable::Finding(finding) if finding.minimized));
                return lacking.map_or(Ok(()), |reason| Err(Halt::Broken(reason)));
            }
            Replayed::Untested(reason) => return Err(Halt::Broken(reason)),
        };
        let history = || if let Past::Only(history) = &past { history.clone() } else { Vec::new() };
        let mut known = KnownBugs::default();
        let settled = suspects.iter().try_for_each(|suspect| {
            let inquiry =
                Inquiry { suspect, history: &history, budget: self.budget as usize, is_minimal: false };
            known.settle(&mut executor, &inquiry, None, |_, _| Ok(())).map(drop)
        });
        let verdicts = known.verdicts(&device.identity, executor.capabilities(), false);
        findings.extend(verdicts.into_iter().filter_map(|verdict| verdict.finding));
        settled
    }

    /// The run whose `pending/` folder the file is in.
    fn own_run(&self) -> Option<PathBuf> {
        let pending = std::path::absolute(&self.file)
            .ok()?
            .parent()
            .filter(|parent| parent.ends_with(PENDING))?
            .to_owned();
        pending.parent().map(Path::to_owned).filter(|_| self.out.is_none())
    }

    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let drawable = Drawable::read(&self.file, self.artifact)?;
        check_drawable(&drawable)?;
        let launcher = self.supervision.launcher()?;
        let selection = choose_devices(&launcher, &self.devices, &drawable)?;
        selection.problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let (mut findings, mut untested) = (Vec::new(), 0);
        for device in &selection.chosen {
            let found = findings.len();
            let outcome = match self.on(&launcher, device, &drawable, &mut findings) {
                Ok(()) if findings.len() > found => "minimized".into(),
                Ok(()) => "the case passes, so there is nothing to minimize".into(),
                Err(halt) => {
                    untested += 1;
                    halt.to_string()
                }
            };
            complain(format_args!("{}: {outcome}", device.identity.selector()));
        }
        if findings.is_empty() {
            if matches!(drawable, Drawable::Artifact(_)) {
                complain(
                    "that does not show that a bug is fixed: an artifact's bytes change meaning with the generator",
                );
            }
            let not_done = too_few_tested(&self.devices, &drawable, untested, selection.chosen.len());
            return Ok(Status::of(false, not_done || !selection.problems.is_empty()));
        }
        // From here on the failure stands, whatever else goes wrong.
        let reviewed =
            campaign::review(&launcher, &selection.present, &mut findings.iter_mut().collect::<Vec<_>>());
        let saved = self.save(&findings, untested == 0);
        let errors = reviewed
            .err()
            .map(|halt| halt.to_string())
            .into_iter()
            .chain(saved.as_ref().err().map(ToString::to_string));
        errors.for_each(|error| complain(format_args!("error: {error}")));
        for finding in saved.unwrap_or(findings) {
            let case = json::to_pretty(&finding.case);
            if json {
                say_json(&finding)
            } else {
                say(format_args!("{}: {}\n{}", finding.kind, finding.diagnosis.summary, case.trim_end()))
            }?;
        }
        Ok(Status::Failed)
    }

    /// Saves findings, and returns them as saved: one for each cause.
    fn save(&self, findings: &[Finding], finished: bool) -> Result<Vec<Finding>, StoreError> {
        let own_run = self.own_run();
        let folder = self.out.as_ref().or(own_run.as_ref()).map_or_else(
            || Folder::create_numbered("reports".as_ref(), "minimize"),
            |path| Folder::join(path),
        )?;
        let files =
            findings.iter().map(|finding| folder.record(finding)).collect::<Result<BTreeSet<_>, _>>()?;
        if own_run.is_some() && finished {
            folder.clear_pending(&self.file)?;
        }
        files
            .iter()
            .inspect(|file| complain(format_args!("saved {}", file.display())))
            .map(|file| read_json(file))
            .collect()
    }
}
