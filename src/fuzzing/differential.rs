//! A device against the oracle, with findings saved as a run saves them.

use super::{Discrepancy, Reach, from_whole_input, guard::Guarded};
use crate::{
    backend::{Backend, DeviceIdentity, OpenOptions, Selector},
    campaign::{Casebook, Page, Stopped, sort_out},
    case::{Case, json},
    cause::{Cause, Kind},
    diagnose::{Bench, Observation},
    generate,
    report::{Baseline, FINDINGS, Finding, Folder, PENDING, Sighting, Standing, StoreError, read_findings},
    worker::{Evidence, Executor, Halt, InProcess, Suspect},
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
        Self(generate::case_from_bytes(bytes))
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

/// What ends the search for a failure's causes.
enum Settled {
    Filed(Box<Page>),
    Halted(Halt),
}

impl From<Halt> for Settled {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

/// The findings of one device that are on record.
struct Records {
    folder: Folder,
    device: DeviceIdentity,
    accepted: Vec<Finding>,
    repeats: Repeats,
}

impl Records {
    /// The folder's findings as they stand now, then the baseline's.
    fn read(&self) -> Result<Casebook, StoreError> {
        let mut casebook = Casebook::default();
        for (_, mut finding) in read_findings(&self.folder.path().join(FINDINGS))? {
            finding.sightings.retain(|sighting| sighting.device == self.device);
            if !finding.sightings.is_empty() {
                let is_accepted = self.accepted.iter().any(|accepted| accepted.has_same_cause(&finding));
                casebook.add(finding, if is_accepted { Standing::Known } else { Standing::New });
            }
        }
        for finding in &self.accepted {
            casebook.add(finding.clone(), Standing::Known);
        }
        Ok(casebook)
    }

    fn passed_over(&self, casebook: &Casebook) -> Vec<Cause> {
        let is_passed = |page: &&Page| page.standing == Standing::Known || self.repeats == Repeats::PassOver;
        casebook.pages().iter().filter(is_passed).flat_map(causes_on).collect()
    }

    fn file_of(&self, finding: &Finding) -> PathBuf {
        self.folder.path().join(FINDINGS).join(format!("{}.json", finding.signature))
    }

    fn save_pending(&self, finding: &Finding) -> Result<Option<PathBuf>, StoreError> {
        let waiting = fs::read_dir(self.folder.path().join(PENDING)).map_or(0, Iterator::count);
        (waiting < MOST_PENDING_FILES).then(|| self.folder.save_pending(finding)).transpose()
    }
}

fn causes_on(page: &Page) -> Vec<Cause> {
    page.finding.causes_of(&page.finding.sightings[0])
}

/// A baseline's findings on a device. They are not drawn again as in a run: one may kill the driver.
fn accepted_on(device: &dyn Backend, baseline: &Baseline) -> Vec<Finding> {
    let (identity, capabilities) = (device.identity(), device.capabilities());
    let findings = baseline.entries_for(identity).filter_map(|entry| {
        let (cause, variants) = entry.causes.split_first()?;
        let sighting =
            Sighting::new(identity, capabilities, &entry.case, Evidence::default(), entry.reproduced);
        let sighting = Sighting { variants: variants.to_vec(), ..sighting };
        let mut finding = Finding::new(cause.clone(), entry.case.clone(), sighting);
        finding.rename(entry.signature.clone());
        Some(finding)
    });
    findings.collect()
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
    passed_over: Vec<Cause>,
}

impl Differential {
    /// Fuzzes `device`, saving findings in the folder `out`.
    pub fn new(
        device: Box<dyn Backend>,
        out: &Path,
        baseline: &Baseline,
        repeats: Repeats,
    ) -> Result<Self, StoreError> {
        let (folder, accepted) = (Folder::join(out)?, accepted_on(&*device, baseline));
        let records = Records { folder, device: device.identity().clone(), accepted, repeats };
        let passed_over = records.passed_over(&records.read()?);
        let executor = InProcess(Box::new(Guarded::new(device, passed_over.clone())));
        Ok(Self { executor, records, passed_over })
    }

    /// Opens the device that `BLENDFUZZ_DEVICE` selects, which is `vulkan` unless set.
    pub fn device_from_environment() -> Result<Box<dyn Backend>, Box<dyn Error>> {
        let name = env::var_os("BLENDFUZZ_DEVICE").unwrap_or_else(|| "vulkan".into());
        let selector: Selector =
            name.to_string_lossy().parse().map_err(|error| format!("BLENDFUZZ_DEVICE: {error}"))?;
        Ok(selector.open(OpenOptions::default())?)
    }

    /// Fuzzes that device as `BLENDFUZZ_OUT` and `BLENDFUZZ_BASELINE` say.
    pub fn from_environment(repeats: Repeats) -> Result<Self, Box<dyn Error>> {
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let baseline = path("BLENDFUZZ_BASELINE").map(|path| Baseline::read(&path)).transpose()?;
        let out = path("BLENDFUZZ_OUT").unwrap_or_else(|| "reports/fuzz".into());
        Ok(Self::new(Self::device_from_environment()?, &out, &baseline.unwrap_or_default(), repeats)?)
    }

    /// Draws a case and judges it. A failure is saved before it is returned.
    pub fn check(&mut self, case: &Case) -> Result<Reach, Discrepancy> {
        self.try_case(case).unwrap_or_else(|stopped| Err(Discrepancy::new("cannot-go-on", stopped)))
    }

    fn try_case(&mut self, case: &Case) -> Result<Result<Reach, Discrepancy>, Stopped> {
        let mut bench = Bench::new(&mut self.executor, &self.passed_over);
        let observation = bench.observe(case.clone())?;
        match &observation {
            Observation::Untested(_) => return Ok(Ok(Reach::Refused)),
            Observation::Drawn(drawn) if drawn.judgement.wrong.is_empty() => return Ok(Ok(Reach::Passed)),
            _ => {}
        }
        let Some(suspect) = sort_out(&mut bench, case, &observation)?.1.into_iter().next() else {
            return Ok(Ok(Reach::Known));
        };
        if suspect.symptom.kind() != Kind::Mismatch {
            // A lost device must not be used again, so minimizing is left to `blendfuzz minimize`.
            let pending = self.unexplored(&suspect);
            return Ok(Err(reported(&pending, self.records.save_pending(&pending)?.as_deref())));
        }

        // Another job may have found the cause since the folder was last read.
        let casebook = self.records.read()?;
        self.passed_over = self.records.passed_over(&casebook);
        let mut bench = Bench::new(&mut self.executor, casebook.causes());
        if let Some(suspect) = sort_out(&mut bench, case, &observation)?.1.first() {
            return self.investigate(casebook, suspect);
        }
        let shown = bench.screen(&observation, case, Kind::Mismatch)?.known;
        let cause = shown
            .iter()
            .map(|&index| &casebook.causes()[index])
            .find(|cause| !self.passed_over.contains(cause));
        let page =
            cause.and_then(|cause| casebook.pages().iter().find(|page| causes_on(page).contains(cause)));
        Ok(page.map_or(Ok(Reach::Known), |Page { finding, .. }| {
            Err(reported(finding, Some(&self.records.file_of(finding))))
        }))
    }

    fn unexplored(&self, suspect: &Suspect) -> Finding {
        Finding::unexplored(suspect, None, self.executor.identity(), self.executor.capabilities())
    }

    /// Finds and saves one cause of a failure. Any other is left to a later input, to bound the time.
    fn investigate(
        &mut self,
        mut casebook: Casebook,
        suspect: &Suspect,
    ) -> Result<Result<Reach, Discrepancy>, Stopped> {
        let (pending, earlier) =
            (self.records.save_pending(&self.unexplored(suspect))?, casebook.pages().len());
        let stop = |_, page: &Page| Err(Settled::Filed(Box::new(page.clone())));
        let verdict = match casebook.settle(&mut self.executor, suspect, BUDGET, stop) {
            Ok(()) => Ok(Reach::Known),
            Err(Settled::Halted(halt)) => return Err(halt.into()),
            Err(Settled::Filed(page)) => {
                // Two jobs may have minimized one cause at the same time.
                let (is_first, now) = (casebook.pages().len() > earlier, self.records.read()?);
                let rival =
                    now.pages().iter().find(|other| is_first && other.finding.has_same_cause(&page.finding));
                let file = match rival {
                    Some(rival) => self.records.file_of(&rival.finding),
                    None => self.records.folder.record(&page.finding)?,
                };
                match page.standing {
                    Standing::Known => Ok(Reach::Known),
                    _ => Err(reported(&page.finding, Some(&file))),
                }
            }
        };
        pending.map(|file| self.records.folder.clear_pending(&file)).transpose()?;
        Ok(verdict)
    }
}
