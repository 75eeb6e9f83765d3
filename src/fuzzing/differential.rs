//! A device against the oracle, with findings saved as a run saves them.

use super::{Discrepancy, LastWords, Reach, from_whole_input, guard::Guarded, last_words::LastCase};
use crate::{
    backend::{Backend, DeviceIdentity, OpenOptions, Selector, registry},
    bug::{self, Bug, Expectation},
    campaign::Stopped,
    case::{Case, json},
    diagnose::{self, Conclusion, Inquiry, Observation, Prober},
    generate,
    report::{Baseline, FINDINGS, Finding, Folder, PENDING, StoreError, read_findings, read_json},
    worker::{Executor, InProcess, Outcome, Suspect},
};
use std::{
    env,
    error::Error,
    fmt, fs,
    path::{Path, PathBuf},
};

/// The draws spent on minimizing one failure. With those that learn its trigger, they must fit well
/// inside libFuzzer's `-timeout` on a driver that compiles each state.
const BUDGET: usize = 600;
/// A driver that dies in the minimizer leaves its failure pending, and may do so all night.
const MOST_PENDING_FILES: usize = 32;

/// The case that the generator makes of an input.
#[derive(Clone)]
pub struct GeneratedCase(pub Case);

impl GeneratedCase {
    /// Reads an input as `replay` and `minimize` read an artifact.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(generate::case_from_fuzz_input(bytes))
    }
}

from_whole_input!(GeneratedCase);

impl fmt::Debug for GeneratedCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&json::case_file(&self.0))
    }
}

/// What becomes of a failure whose cause is in the folder already. It is never minimized again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    /// It is reported, so that an artifact reproduces.
    Report,
    /// It is passed over, so that a long run keeps its speed.
    PassOver,
}

/// The bugs of one device that are on record.
struct Records {
    folder: Folder,
    device: DeviceIdentity,
    /// The baseline's. They are not drawn again as in a run: one may kill the driver.
    accepted: Vec<Bug>,
    repeats: Repeats,
}

/// The baseline's bugs, and then the folder's as they stood when it was read.
struct Known {
    expectations: Vec<Expectation>,
    /// For each, what to report if it shows. Those that are passed over come first, and have nothing.
    reports: Vec<Option<Discrepancy>>,
}

impl Known {
    fn passed_over(&self) -> &[Expectation] {
        &self.expectations[..self.reports.partition_point(Option::is_none)]
    }
}

impl Records {
    fn read(&self) -> Result<Known, StoreError> {
        let mut bugs: Vec<_> = self.accepted.iter().map(|bug| (Expectation::of(bug), None)).collect();
        for (file, finding) in read_findings(&self.folder.path().join(FINDINGS))? {
            let report = (self.repeats == Repeats::Report).then(|| reported(&finding, Some(&file)));
            let own = finding.sightings.iter().filter(|sighting| sighting.device == self.device);
            bugs.extend(
                own.flat_map(|sighting| &sighting.effects).map(|bug| (Expectation::of(bug), report.clone())),
            );
        }
        let (expectations, reports) = bugs.into_iter().unzip();
        Ok(Known { expectations, reports })
    }

    fn save_pending(&self, finding: &Finding) -> Result<Option<PathBuf>, StoreError> {
        let waiting = fs::read_dir(self.folder.path().join(PENDING)).map_or(0, Iterator::count);
        (waiting < MOST_PENDING_FILES).then(|| self.folder.save_pending(finding)).transpose()
    }
}

fn reported(finding: &Finding, file: Option<&Path>) -> Discrepancy {
    let signature = file
        .and_then(Path::file_stem)
        .map_or(finding.signature.as_str().into(), |stem| stem.to_string_lossy());
    let place = file.map(|file| format!("\nsaved as {}", file.display())).unwrap_or_default();
    Discrepancy::new(signature, format_args!("{}{place}", finding.diagnosis.summary))
}

/// A device that stays open between inputs, and a folder that other jobs may share.
pub struct Differential {
    executor: InProcess,
    records: Records,
    known: Known,
    last_case: LastCase,
}

impl Differential {
    /// Fuzzes `device`, saving findings in the folder `out`.
    pub fn new(
        device: Box<dyn Backend>,
        out: &Path,
        baseline: &Baseline,
        repeats: Repeats,
    ) -> Result<Self, StoreError> {
        let entries =
            baseline.entries_for(device.identity()).chain(baseline.entries_beneath(device.identity()));
        let accepted = entries.flat_map(|entry| entry.effects.clone()).collect();
        let records =
            Records { folder: Folder::join(out)?, device: device.identity().clone(), accepted, repeats };
        let known = records.read()?;
        let last_case = LastCase::default();
        let guarded = Guarded::new(device, known.passed_over().to_vec(), last_case.clone());
        Ok(Self { executor: InProcess::new(Box::new(guarded)), records, known, last_case })
    }

    /// What saves a sanitizer's report in the same folder.
    pub fn last_words(&self) -> LastWords {
        LastWords {
            out: self.records.folder.path().into(),
            device: self.records.device.clone(),
            capabilities: self.executor.capabilities().clone(),
            case: self.last_case.clone(),
        }
    }

    /// The selector in `BLENDFUZZ_DEVICE`, which is the primary backend unless set.
    pub fn selector_from_environment() -> Result<Selector, Box<dyn Error>> {
        let Some(text) = env::var_os("BLENDFUZZ_DEVICE") else { return Ok(registry::PRIMARY.into()) };
        Ok(Selector::registered(&text.to_string_lossy())
            .map_err(|error| format!("BLENDFUZZ_DEVICE: {error}"))?)
    }

    /// Fuzzes its device as `BLENDFUZZ_OUT` and `BLENDFUZZ_BASELINE` say. If it has a path, first apply
    /// [`Selector::environment`].
    pub fn from_environment(repeats: Repeats) -> Result<Self, Box<dyn Error>> {
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let baseline = path("BLENDFUZZ_BASELINE").map(|path| Baseline::read(&path)).transpose()?;
        let out = path("BLENDFUZZ_OUT").unwrap_or_else(|| "reports/fuzz".into());
        let device = Self::selector_from_environment()?.open(OpenOptions::default())?;
        Ok(Self::new(device, &out, &baseline.unwrap_or_default(), repeats)?)
    }

    /// Draws a case and judges it. A failure is saved before it is returned.
    pub fn check(&mut self, case: &Case) -> Result<Reach, Discrepancy> {
        self.try_case(case).unwrap_or_else(|stopped| Err(Discrepancy::new("cannot-go-on", stopped)))
    }

    fn try_case(&mut self, case: &Case) -> Result<Result<Reach, Discrepancy>, Stopped> {
        let probe = Prober::new(&mut self.executor, self.known.passed_over()).probe(case.clone())?;
        let suspect = probe.suspects().into_iter().next();
        let drawn = match (probe.observation, suspect) {
            (Observation::Untested(_), _) => return Ok(Ok(Reach::Refused)),
            (_, None) => return Ok(Ok(if probe.accepted.is_empty() { Reach::Passed } else { Reach::Known })),
            (Observation::Drawn(drawn), _) => drawn,
            // A lost device must not be used again, so minimizing is left to `blendfuzz minimize`.
            (Observation::Faulted(..), Some(suspect)) => {
                let pending = self.pending(&suspect);
                return Ok(Err(reported(&pending, self.records.save_pending(&pending)?.as_deref())));
            }
        };
        // Another job may have found the bug since the folder was last read.
        self.known = self.records.read()?;
        let probe = Prober::new(&mut self.executor, &self.known.expectations)
            .screen(drawn.case, Outcome::Drawn(drawn.image))?;
        match probe.suspects().first() {
            Some(suspect) => self.investigate(suspect),
            None => Ok(self.verdict_on(&probe.accepted)),
        }
    }

    fn verdict_on(&self, shown: &[usize]) -> Result<Reach, Discrepancy> {
        shown.iter().find_map(|&index| self.known.reports[index].clone()).map_or(Ok(Reach::Known), Err)
    }

    fn pending(&self, suspect: &Suspect) -> Finding {
        Finding::pending(suspect, self.executor.identity(), self.executor.capabilities())
    }

    /// Finds and saves one bug of a failure. Any other is left to a later input, to bound the time.
    fn investigate(&mut self, suspect: &Suspect) -> Result<Result<Reach, Discrepancy>, Stopped> {
        let pending = self.records.save_pending(&self.pending(suspect))?;
        let inquiry = Inquiry::new(suspect, BUDGET);
        let verdict = match diagnose::investigate(&mut self.executor, &self.known.expectations, &inquiry)? {
            Conclusion::Accepted(shown) => self.verdict_on(&shown),
            Conclusion::Discovered(found)
                if self.known.passed_over().iter().any(|known| known.takes_in(&found.bug))
                    || self.records.accepted.iter().any(|known| bug::is_face_of(&found.bug, known)) =>
            {
                Ok(Reach::Known)
            }
            Conclusion::Discovered(found) => {
                let finding = Finding::new(
                    vec![found.bug],
                    found.example,
                    self.executor.identity(),
                    self.executor.capabilities(),
                );
                let file = self.records.folder.record(&finding)?;
                Err(reported(&read_json(&file)?, Some(&file)))
            }
        };
        pending.map(|file| self.records.folder.clear_pending(&file)).transpose()?;
        Ok(verdict)
    }
}
