//! `blendfuzz minimize`.

use super::{
    Failure, Supervision,
    input::Drawable,
    output::{complain, say, say_json},
    replay::{check_drawable, choose_devices, sighting_for},
};
use crate::{
    backend::{OpenOptions, Selector},
    campaign::{self, Casebook, Replayed, Stopped},
    case::json,
    cause::Kind,
    diagnose,
    report::{Finding, Folder, PENDING, Status},
    worker::{Device, Launcher},
};
use std::path::{Path, PathBuf};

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
    /// The findings of one device, or why it could not draw the case.
    fn on(
        &self,
        launcher: &Launcher,
        device: &Device,
        drawable: &Drawable,
    ) -> Result<Result<Vec<Finding>, String>, Stopped> {
        let mut executor = launcher.open(device, OpenOptions::default())?;
        let (case, causes, tries, note) = match drawable {
            Drawable::Finding(finding) => {
                let sighting = sighting_for(finding, &device.identity);
                let note = (finding.kind == Kind::Portability).then(|| finding.suspect_of(sighting));
                let causes = if note.is_some() { finding.causes_of(sighting) } else { Vec::new() };
                (finding.case_of(sighting), causes, sighting.reproduced.tries_for(1e4), note)
            }
            other => (other.case(), Vec::new(), 1, None),
        };
        let suspects = match campaign::replay(&mut executor, case, &causes, tries)? {
            Replayed::Failed { known, others } => others.into_iter().chain(known.and(note)).collect(),
            Replayed::Passed => Vec::new(),
            Replayed::Untested(reason) => return Ok(Err(reason)),
        };
        let mut casebook = Casebook::default();
        for suspect in suspects {
            casebook.settle(&mut executor, &suspect, self.budget as usize, |_, _| Ok::<_, Stopped>(()))?;
        }
        Ok(Ok(casebook.pages().iter().map(|page| page.finding.clone()).collect()))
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
        let (mut findings, mut tested) = (Vec::new(), false);
        for device in &selection.chosen {
            let result = self.on(&launcher, device, &drawable)?;
            tested |= result.is_ok();
            let outcome = match &result {
                Ok(found) if found.is_empty() => "the case passes, so there is nothing to minimize",
                Ok(_) => "minimized",
                Err(reason) => reason,
            };
            complain(format_args!("{}: {outcome}", device.identity.selector()));
            findings.extend(result.unwrap_or_default());
        }
        if findings.is_empty() {
            if matches!(drawable, Drawable::Artifact(_)) && tested {
                complain(
                    "that does not show that a bug is fixed: an artifact's bytes change meaning with the generator",
                );
            }
            return Ok(Status::of(false, !tested || !selection.problems.is_empty()));
        }
        campaign::review(&launcher, &selection.present, &mut findings.iter_mut().collect::<Vec<_>>())?;

        let own_run = self.own_run();
        let folder = self.out.as_ref().or(own_run.as_ref()).map_or_else(
            || Folder::create_numbered("reports".as_ref(), "minimize"),
            |path| Folder::join(path),
        )?;
        let mut files =
            findings.iter().map(|finding| folder.record(finding)).collect::<Result<Vec<_>, _>>()?;
        if own_run.is_some() {
            folder.clear_pending(&self.file)?;
        }
        files.sort();
        files.dedup();
        for file in files {
            let finding: Finding = crate::report::read_json(&file)?;
            complain(format_args!("saved {}", file.display()));
            if json {
                say_json(&finding)
            } else {
                say(format_args!(
                    "{}: {}\n{}",
                    finding.kind,
                    finding.diagnosis.summary,
                    json::to_pretty(&finding.case).trim_end()
                ))
            }?;
        }
        Ok(Status::Failed)
    }
}
