//! One way to use a device, whether it is open in this process or in a supervised child.
//!
//! Runs use a [`Supervised`] child, so that a driver's crash or hang is a finding and the run goes
//! on. Fuzz targets and libraries use [`InProcess`], which runs the same code and spawns nothing.

mod digest;
mod discovery;
mod evidence;
mod fault;
mod job;
mod judge;
pub mod memory;
mod parallel;
mod prepare;
mod process;
mod recent;
mod repeat;
pub mod sanitizer;
mod search;
mod serve;
mod shared_draws;
mod supervised;
mod system;

pub use digest::{DigestJob, Digests, FormatDigests, Stage};
pub use discovery::{Device, DeviceList, Unlisted};
pub use evidence::{AllowedEntry, AllowedWord, Evidence, WrongChannel};
pub use fault::DriverFault;
pub use job::{Counts, FactorCounts, FailingFactors, Job, JobReport, StateTally, Suspect, Symptom};
pub use judge::Judge;
pub(crate) use parallel::in_parallel;
pub use process::Launcher;
pub use recent::{History, Recent};
pub use repeat::Repeated;
pub use serve::serve;
pub use shared_draws::SharedDraws;
pub use supervised::{HANG_GRACE, Supervised};
#[cfg(feature = "cli")]
pub(crate) use system::exit_now;

use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    bug::Drawn,
    case::{Case, Image},
    creation::{self, Answer},
    lower::{Capabilities, Unsupported},
    oracle::Precedents,
    validate::{ValidCase, Verdict},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

/// Why a device can be used no further. It is never the finding of a case.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// A signal asked us to stop.
    #[error("interrupted")]
    Interrupted,
    /// The device does not open, or its worker does not work.
    #[error("{0}")]
    Broken(String),
    /// No worker can be started, for any device.
    #[error("{0}")]
    NoWorkers(String),
}

impl Halt {
    fn out_of_memory(fault: &DriverFault) -> Self {
        let said = fault.output.replace(memory::LAST_WORDS, "");
        let reason = said.lines().chain([&*fault.detail]).rfind(|line| memory::is_blamed_in(line));
        let reason = reason.map(|reason| format!(" ({})", reason.trim())).unwrap_or_default();
        Self::Broken(format!("out of memory{reason}; free some, or raise the limit on it"))
    }
}

/// What came of drawing one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// Pixels.
    Drawn(Image),
    /// The device cannot draw it.
    Unsupported(Unsupported),
    /// The driver died or hung.
    Faulted(DriverFault),
}

impl From<Result<Image, DrawError>> for Outcome {
    fn from(result: Result<Image, DrawError>) -> Self {
        match result {
            Ok(image) => Self::Drawn(image),
            Err(DrawError::Unsupported(reason)) => Self::Unsupported(reason),
            Err(DrawError::Failed(detail)) => Self::Faulted(DriverFault::refusal(detail)),
        }
    }
}

/// A job that a fault cut short.
#[derive(Clone, Debug)]
pub struct Interruption {
    /// The fault.
    pub fault: DriverFault,
    /// The numbers of the batches that were with the driver.
    pub batches: Vec<usize>,
}

/// A device that can be given work.
pub trait Executor: Send {
    /// Which device it is.
    fn identity(&self) -> &DeviceIdentity;

    /// What it can do.
    fn capabilities(&self) -> &Capabilities;

    /// Whether it can draw each case, found without drawing.
    fn supports(&mut self, cases: &[ValidCase]) -> Result<Vec<Result<(), Unsupported>>, Halt>;

    /// Draws cases, in one submission.
    fn draw(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt>;

    /// Draws a case up to `tries` times, and stops once it gives another outcome than the first time.
    fn repeat(&mut self, case: &ValidCase, tries: u32) -> Result<Repeated, Halt>;

    /// Asks its Direct3D runtime to create the state of a [trial](crate::creation), or says why it cannot.
    fn create_state(&mut self, trial: &Case) -> Result<Result<Answer, Unsupported>, Halt>;

    /// Judges what it drew for a case, or says why its [`Judge`] cannot.
    fn judge(&mut self, case: ValidCase, image: Image) -> Result<Result<Drawn, Unsupported>, Halt> {
        Ok(Ok(Drawn::judged(case, image)))
    }

    /// Makes the next draw the first of a fresh process, where the device is not in this one.
    fn restart(&mut self) {}

    /// How many workers died or hung, and were replaced.
    fn restarts(&self) -> u64 {
        0
    }

    /// A number that changes whenever the process that draws does.
    fn generation(&self) -> u64 {
        0
    }

    /// Counts the cases that the device is given one by one, as in minimizing, if any are counted.
    fn cases_drawn(&self) -> Arc<AtomicU64> {
        Arc::default()
    }

    /// Where the device's workers post cases for one another, if drawing one takes long enough to be worth it.
    fn shared_draws(&self) -> Option<Arc<SharedDraws>> {
        None
    }

    /// Generates, draws and judges a range of cases.
    fn search(&mut self, job: &Job) -> Result<Result<JobReport, Interruption>, Halt>;

    /// What one batch of a job gives the driver to draw.
    fn batch(&mut self, job: &Job, number: usize) -> Result<Vec<Case>, Halt>;

    /// What the validation layer has said since the last call, or `None` if it is not running.
    fn take_validation_messages(&mut self) -> Result<Option<Vec<String>>, Halt>;

    /// How long the device may stay silent before it counts as hung, where that can be enforced.
    fn hang_timeout(&mut self) -> Option<&mut Duration> {
        None
    }
}

/// A device that is open in this process. If its driver crashes or hangs, so does the caller.
pub struct InProcess {
    /// The device.
    pub backend: Box<dyn Backend>,
    /// What its pixels are held to.
    pub judge: Judge,
    /// What it has rightly drawn in a sweep.
    pub precedents: Precedents,
}

impl InProcess {
    /// A device that is held to its API's rules.
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self { backend, judge: Judge::Specification, precedents: Precedents::default() }
    }
}

fn batch_of(backend: &dyn Backend, judge: &Judge, job: &Job, number: usize) -> Vec<Case> {
    let positions = job.batches().into_iter().nth(number).unwrap_or_default();
    prepare::prepare(backend, judge, job, &positions, &mut Counts::default())
        .into_iter()
        .map(ValidCase::into_case)
        .collect()
}

/// Keeps state that is not valid from hardware. A layer may hand it to the driver, and take the GPU down.
fn check_is_safe(trial: &Case, device: &DeviceIdentity) -> Result<(), Unsupported> {
    if device.software || creation::violations(trial).verdict() == Verdict::Valid {
        return Ok(());
    }
    Err(Unsupported("illegal state is sent to a GPU only with --illegal-on-hardware".into()))
}

/// What came of asking a device to create a state.
fn answer_of(result: Result<Answer, DrawError>) -> Result<Answer, Unsupported> {
    match result {
        Ok(answer) => Ok(answer),
        Err(DrawError::Unsupported(reason)) => Err(reason),
        Err(DrawError::Failed(detail)) => Ok(Answer::Died(detail)),
    }
}

/// Refuses to pass on a lack of memory as the driver's fault.
fn check_memory(outcome: &Outcome) -> Result<(), Halt> {
    match outcome {
        Outcome::Faulted(fault) if fault.is_out_of_memory() => Err(Halt::out_of_memory(fault)),
        _ => Ok(()),
    }
}

impl Executor for InProcess {
    fn identity(&self) -> &DeviceIdentity {
        self.backend.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.backend.capabilities()
    }

    fn supports(&mut self, cases: &[ValidCase]) -> Result<Vec<Result<(), Unsupported>>, Halt> {
        Ok(cases.iter().map(|case| self.backend.supports(case)).collect())
    }

    fn draw(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt> {
        let outcomes = cases.iter().map(|case| self.backend.draw(case).into());
        outcomes.map(|outcome| check_memory(&outcome).map(|()| outcome)).collect()
    }

    fn repeat(&mut self, case: &ValidCase, tries: u32) -> Result<Repeated, Halt> {
        let repeated = repeat::repeat(&*self.backend, case, tries, || {});
        repeated.0.iter().try_for_each(|(outcome, _)| check_memory(outcome)).map(|()| repeated)
    }

    fn create_state(&mut self, trial: &Case) -> Result<Result<Answer, Unsupported>, Halt> {
        Ok(check_is_safe(trial, self.identity()).and_then(|()| answer_of(self.backend.create_state(trial))))
    }

    fn judge(&mut self, case: ValidCase, image: Image) -> Result<Result<Drawn, Unsupported>, Halt> {
        match self.judge.judge(case, image) {
            Ok(drawn) => Ok(Ok(drawn)),
            Err(DrawError::Unsupported(reason)) => Ok(Err(reason)),
            Err(DrawError::Failed(detail)) => {
                Err(Halt::Broken(format!("the judging device failed: {detail}")))
            }
        }
    }

    fn search(&mut self, job: &Job) -> Result<Result<JobReport, Interruption>, Halt> {
        let in_flight = Mutex::new(Vec::new());
        let result = search::search(&*self.backend, &self.judge, &self.precedents, job, &|beat| {
            beat.track(&mut in_flight.lock())
        });
        match result.map_err(DriverFault::refusal) {
            Err(fault) if fault.is_out_of_memory() => Err(Halt::out_of_memory(&fault)),
            result => Ok(result.map_err(|fault| Interruption { fault, batches: in_flight.into_inner() })),
        }
    }

    fn batch(&mut self, job: &Job, number: usize) -> Result<Vec<Case>, Halt> {
        Ok(batch_of(&*self.backend, &self.judge, job, number))
    }

    fn take_validation_messages(&mut self) -> Result<Option<Vec<String>>, Halt> {
        Ok(self.backend.take_validation_messages())
    }
}
