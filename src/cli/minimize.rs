//! `blendfuzz minimize`.

use super::{
    Failure, Supervision, choose,
    input::Drawable,
    interrupt::until_stopped,
    output::{complain, say, say_json},
};
use crate::{
    backend::{OpenOptions, Selector},
    bug::{Bug, Effect, Witness},
    campaign::{self, KnownBugs, Replay, Replayed, Shown},
    case::json,
    diagnose::{self, CreationCheck, Inquiry, Past},
    report::{Finding, Folder, PENDING, Status, StoreError, read_json},
    worker::{Device, Executor, Halt, Launcher},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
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
    /// Use these devices [default: a finding's own; otherwise every device with a driver]
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered)]
    devices: Vec<Selector>,
    /// Write the finding into this folder [default: a new one under reports/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Spend at most this many draws; a run of draws with one blend state counts as two
    #[arg(long, value_name = "DRAWS", default_value_t = diagnose::DEFAULT_BUDGET as u32)]
    budget: u32,
    /// Read the file as a fuzzer's bytes, whatever its name
    #[arg(long)]
    artifact: bool,
    #[command(flatten)]
    supervision: Supervision,
}

/// What came of one device.
enum Ending {
    Minimized,
    /// Nothing is wrong, though these legal differences from Direct3D show.
    Passes(Vec<Shown>),
    /// The device cannot draw or judge the case, for this reason.
    Untested(String),
}

/// Minimizing on one device.
struct Attempt {
    launcher: Launcher,
    device: Device,
    drawable: Arc<Drawable>,
    budget: usize,
    /// Whether the file is a run's pending failure.
    is_pending: bool,
    /// The findings so far, which outlast an interruption.
    findings: Mutex<Vec<Finding>>,
}

impl Attempt {
    fn run(&self) -> Result<Ending, Halt> {
        let identity = &self.device.identity;
        let mut executor = self.launcher.open(&self.device, OpenOptions::default())?;
        let recorded = match &*self.drawable {
            Drawable::Finding(finding) => Some((&**finding, choose::sighting_for(finding, identity))),
            _ => None,
        };
        let (mut known, capabilities) = (KnownBugs::default(), executor.capabilities().clone());
        let publish = |known: &KnownBugs| {
            let verdicts = known.verdicts(identity, &capabilities, false);
            *self.findings.lock() = verdicts.into_iter().filter_map(|verdict| verdict.finding).collect();
            Ok::<_, Halt>(())
        };
        if let Some((finding, sighting)) = recorded.filter(|(finding, _)| finding.is_of_creation()) {
            let mut check = CreationCheck::new(&mut executor, [].iter());
            if let Err(reason) = check.try_state(finding.case_of(sighting))? {
                return Ok(Ending::Untested(reason.0));
            }
            let ending = if check.found.is_empty() { Ending::Passes(Vec::new()) } else { Ending::Minimized };
            known.add_disagreements(check);
            return publish(&known).map(|()| ending);
        }
        let note = recorded.and_then(|(finding, _)| finding.note());
        let notes = Vec::from_iter(note.map(|note| Bug::new(Effect::Legal(note), Witness::default())));
        let replay = match recorded {
            Some((finding, sighting)) => Replay { bugs: &notes, ..Replay::of_sighting(finding, sighting) },
            None => Replay::of_case(self.drawable.case()),
        };
        let (case, past) = (replay.case, replay.past.clone());
        let stored = || recorded.and_then(|(finding, sighting)| finding.suspect(sighting));
        let (replayed, differences) = replay.with_differences(&mut executor)?;
        let suspects = match (replayed, recorded) {
            (Replayed::Failed { known, others }, _) => {
                Vec::from_iter(others.into_iter().chain(known.and_then(|_| stored())))
            }
            (Replayed::Untested(reason), _) => return Ok(Ending::Untested(reason)),
            // This very driver failed on it in the run, which would have gone on to learn how often it does.
            (Replayed::Passed, Some((_, sighting))) if self.is_pending && sighting.device == *identity => {
                Vec::from_iter(stored())
            }
            (Replayed::Passed, _) => Vec::new(),
        };
        if suspects.is_empty() {
            let is_minimal = recorded.is_some_and(|(finding, _)| finding.minimized);
            let lacking = campaign::lacks_dynamic_state(&executor, case).filter(|_| is_minimal);
            return Ok(lacking.map_or(Ending::Passes(differences), Ending::Untested));
        }
        let history = || if let Past::Only(history) = &past { history.clone() } else { Vec::new() };
        for suspect in &suspects {
            let inquiry = Inquiry { history: &history, ..Inquiry::new(suspect, self.budget) };
            known.settle(&mut executor, &inquiry, None, |known, _| publish(known))?;
        }
        publish(&known).map(|()| Ending::Minimized)
    }

    fn progress(&self) -> String {
        format!(
            "minimizing on {}: {} cases drawn",
            self.device.identity.selector(),
            self.device.cases_drawn()
        )
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minimized => f.write_str("minimized"),
            Self::Passes(differences) if differences.is_empty() => {
                f.write_str("the case passes, so there is nothing to minimize")
            }
            Self::Passes(differences) => {
                f.write_str("there is no failure to minimize, only a legal difference from Direct3D")?;
                differences.iter().try_for_each(|shown| write!(f, "\n  {}", shown.note.difference.describe()))
            }
            Self::Untested(reason) => f.write_str(reason),
        }
    }
}

/// The findings with what the validation layer and the other devices say of them.
fn reviewed(
    launcher: &Launcher,
    present: Vec<Device>,
    mut findings: Vec<Finding>,
) -> Result<Vec<Finding>, Halt> {
    let own = launcher.clone();
    let work =
        move || campaign::review(&own, &present, &mut Vec::from_iter(&mut findings)).map(|()| findings);
    until_stopped(
        &launcher.stop,
        || "checking under the validation layer and on the other devices".into(),
        work,
    )
}

impl Minimize {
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
        let drawable = Arc::new(Drawable::read(&self.file, self.artifact)?.checked()?);
        let pending_on = match &*drawable {
            Drawable::Finding(finding) => self.own_run().map(|_| finding.sightings[0].device.selector()),
            _ => None,
        };
        let launcher = self.supervision.launcher()?;
        let selection = choose::devices(&launcher, &self.devices, &drawable)?;
        selection.problems().iter().for_each(|problem| complain(format_args!("error: {problem}")));
        let (mut findings, mut untested) = (Vec::new(), 0);
        let (mut had_trouble, mut is_finished) = (!selection.problems().is_empty(), false);
        for device in &selection.chosen {
            let attempt = Arc::new(Attempt {
                launcher: launcher.clone(),
                device: device.clone(),
                drawable: Arc::clone(&drawable),
                budget: self.budget as usize,
                is_pending: pending_on.is_some(),
                findings: Mutex::default(),
            });
            let running = Arc::clone(&attempt);
            let ending = until_stopped(&launcher.stop, || attempt.progress(), move || running.run());
            findings.append(&mut attempt.findings.lock());
            match ending {
                Ok(Ending::Minimized) => {
                    is_finished |= pending_on.as_ref().is_some_and(|own| own.matches(&device.identity))
                }
                Ok(Ending::Passes(_)) => {}
                Ok(Ending::Untested(_)) => untested += 1,
                Err(_) => had_trouble = true,
            }
            let ending = ending.map_or_else(|halt| halt.to_string(), |ending| ending.to_string());
            complain(format_args!("{}: {ending}", device.identity.selector()));
        }
        if pending_on.is_some() && !is_finished {
            complain("the failure stays pending until it is minimized on the driver that showed it");
        }
        if findings.is_empty() {
            if matches!(*drawable, Drawable::Artifact(_)) {
                complain(
                    "that does not show that a bug is fixed: an artifact's bytes change meaning with the generator",
                );
            }
            let not_done = choose::too_few_tested(&self.devices, &drawable, untested, selection.chosen.len());
            return Ok(Status::of(false, not_done || had_trouble));
        }
        // From here on the failure stands, whatever else goes wrong.
        let report = |error: &dyn fmt::Display| complain(format_args!("error: {error}"));
        let findings = reviewed(&launcher, selection.present, findings.clone())
            .inspect_err(|halt| report(halt))
            .unwrap_or(findings);
        for finding in
            self.save(&findings, is_finished).inspect_err(|error| report(error)).unwrap_or(findings)
        {
            let case = json::to_pretty(&finding.case);
            if json {
                say_json(&finding)
            } else {
                say(format_args!(
                    "{}\nCause: {}\n{}",
                    finding.title(),
                    finding.diagnosis.summary,
                    case.trim_end()
                ))
            }?;
        }
        Ok(Status::Failed)
    }

    /// Saves findings, and returns them as saved: one for each cause.
    fn save(&self, findings: &[Finding], is_finished: bool) -> Result<Vec<Finding>, StoreError> {
        let own_run = self.own_run();
        let named = self.out.clone().or(own_run);
        let path = named.map_or_else(|| Folder::make_numbered("reports".as_ref(), "minimize"), Ok)?;
        let folder = Folder::join(&path)?;
        let files =
            findings.iter().map(|finding| folder.record(finding)).collect::<Result<BTreeSet<_>, _>>()?;
        files.iter().for_each(|file| complain(format_args!("saved {}", file.display())));
        let saved = files.iter().map(|file| read_json(file)).collect::<Result<Vec<_>, _>>()?;
        folder.amend(&saved, is_finished.then_some(&self.file)).map(|()| saved)
    }
}
