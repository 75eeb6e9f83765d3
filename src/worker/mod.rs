//! One way to use a device, whether it is open in this process or in a supervised child.
//!
//! Runs use a [`Supervised`] child, so that a driver's crash or hang is a finding and the run goes
//! on. Fuzz targets and libraries use [`InProcess`], which runs the same code and spawns nothing.

mod evidence;
mod fault;
mod job;
mod parallel;
mod process;
mod repeat;
mod search;
mod serve;
mod supervised;

pub use evidence::{AllowedEntry, AllowedWord, Evidence, WrongChannel};
pub use fault::Fault;
pub use job::{Counts, FactorCounts, FailingFactors, Job, JobReport, Suspect, Symptom};
pub(crate) use parallel::in_parallel;
pub use process::Launcher;
pub use repeat::Repeated;
pub use serve::serve;
pub use supervised::{Device, Discovery, Supervised};

use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    case::{Case, Image},
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Why a device can be used no further. It is never the finding of a case.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// A signal asked us to stop.
    #[error("interrupted")]
    Interrupted,
    /// The device does not open, or its worker does not work.
    #[error("{0}")]
    Broken(String),
}

/// What came of drawing one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// Pixels.
    Drawn(Image),
    /// The device cannot draw it.
    Unsupported(Unsupported),
    /// The driver died or hung.
    Faulted(Fault),
}

impl From<Result<Image, DrawError>> for Outcome {
    fn from(result: Result<Image, DrawError>) -> Self {
        match result {
            Ok(image) => Self::Drawn(image),
            Err(DrawError::Unsupported(reason)) => Self::Unsupported(reason),
            Err(DrawError::Failed(detail)) => Self::Faulted(Fault::refusal(detail)),
        }
    }
}

/// A job that a fault cut short.
#[derive(Clone, Debug)]
pub struct Interruption {
    /// The fault.
    pub fault: Fault,
    /// The numbers of the batches that were with the driver.
    pub batches: Vec<usize>,
}

/// A device that can be given work.
pub trait Executor: Send {
    /// Which device it is.
    fn identity(&self) -> &DeviceIdentity;

    /// What it can do.
    fn capabilities(&self) -> &Capabilities;

    /// Draws cases, in one submission.
    fn draw(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt>;

    /// Draws a case up to `tries` times, and stops once it gives another outcome than the first time.
    fn repeat(&mut self, case: &ValidCase, tries: u32) -> Result<Repeated, Halt>;

    /// Makes the next draw the first of a fresh process, where the device is not in this one.
    fn restart(&mut self) {}

    /// A number that changes whenever the process that draws does.
    fn generation(&self) -> u64 {
        0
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
pub struct InProcess(pub Box<dyn Backend>);

fn batch_of(backend: &dyn Backend, job: &Job, number: usize) -> Vec<Case> {
    let positions = job.batches().into_iter().nth(number).unwrap_or_default();
    search::prepare(backend, job, &positions, &mut Counts::default())
        .into_iter()
        .map(ValidCase::into_case)
        .collect()
}

impl Executor for InProcess {
    fn identity(&self) -> &DeviceIdentity {
        self.0.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.0.capabilities()
    }

    fn draw(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt> {
        Ok(cases.iter().map(|case| self.0.draw(case).into()).collect())
    }

    fn repeat(&mut self, case: &ValidCase, tries: u32) -> Result<Repeated, Halt> {
        Ok(repeat::repeat(&*self.0, case, tries, || {}))
    }

    fn search(&mut self, job: &Job) -> Result<Result<JobReport, Interruption>, Halt> {
        let in_flight = Mutex::new(Vec::new());
        let result = search::search(&*self.0, job, &|beat| beat.track(&mut in_flight.lock()));
        Ok(result
            .map_err(|error| Interruption { fault: Fault::refusal(error), batches: in_flight.into_inner() }))
    }

    fn batch(&mut self, job: &Job, number: usize) -> Result<Vec<Case>, Halt> {
        Ok(batch_of(&*self.0, job, number))
    }

    fn take_validation_messages(&mut self) -> Result<Option<Vec<String>>, Halt> {
        Ok(self.0.take_validation_messages())
    }
}
