//! A device in a child process, which is replaced when it dies or hangs.

use super::{
    Device, DigestJob, Digests, DriverFault, Executor, Halt, Interruption, Job, JobReport, Launcher, Outcome,
    Repeated, SharedDraws, answer_of, check_is_safe,
    process::{Process, Silence},
    serve::{Reply, Request},
};
use crate::{
    backend::{DeviceIdentity, DrawError, Environment, OpenOptions},
    bug::Kind,
    case::Case,
    creation::Answer,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

/// How often in a row a worker may be killed or stopped from outside before we give up on it.
const MOST_KILLS: u32 = 10;
/// Loading a driver can be slow, whatever timeout its draws get.
const OPENING_TIMEOUT: Duration = Duration::from_secs(60);

/// A worker is replaced after this many jobs, about a minute's worth. Drivers that compile each state
/// keep memory for every one, and a night's run would use up the machine's.
const JOBS_TO_A_WORKER: u32 = 64;

/// After this many lost devices and hangs, a GPU gets no more work. Each may harm others who use it.
const MOST_HAZARDS: u32 = 3;

/// How many times its usual limit a driver gets before it counts as hung and not as slow.
pub const HANG_GRACE: u32 = 4;

pub(super) fn out_of_turn() -> Halt {
    Halt::Broken("the worker answered out of turn; is it the same version of blendfuzz?".into())
}

/// Ends a worker whose driver refused a case, since its device must not be used again.
fn check(outcome: &Outcome, case: &ValidCase, process: &mut Process) -> Result<(), Silence> {
    match outcome {
        Outcome::Faulted(fault) => Err(Silence::Fault(process.fault(fault.kind, fault.detail.clone()))),
        Outcome::Drawn(image) if !image.fits(case) => Err(Silence::Halt(out_of_turn())),
        _ => Ok(()),
    }
}

fn died_while(doing: &str, fault: &DriverFault) -> Halt {
    if fault.is_out_of_memory() {
        return Halt::out_of_memory(fault);
    }
    Halt::Broken(
        format!("the driver failed while {doing}: {}\n{}", fault.detail, fault.output).trim_end().into(),
    )
}

impl Launcher {
    /// Starts a process and makes the first request of it, which involves no case.
    pub(super) fn greet(
        &self,
        environment: &Environment,
        request: &Request,
        doing: &str,
    ) -> Result<(Process, Reply), Halt> {
        for _ in 0..MOST_KILLS {
            let mut process = Process::start(self, environment)?;
            process.send(request);
            match process.receive(self.hang_timeout.max(OPENING_TIMEOUT)) {
                Ok(reply) => return Ok((process, reply)),
                Err(Silence::Killed) => {}
                Err(Silence::Fault(fault)) => return Err(died_while(doing, &fault)),
                Err(Silence::Halt(halt)) => return Err(halt),
            }
        }
        Err(Halt::Broken(format!("workers keep being killed or stopped while {doing}")))
    }

    fn open_process(&self, device: &Device, options: OpenOptions) -> Result<(Process, Capabilities), Halt> {
        self.check_program(device)?;
        let request = Request::Open {
            backend: device.identity.backend.clone(),
            index: device.index,
            validation: options.validation,
            hazards: options.hazards || self.illegal_on_hardware,
        };
        // A worker does not know which path its environment stands for.
        let expected = DeviceIdentity { path: None, ..device.identity.clone() };
        match self.greet(&device.environment, &request, "opening the device")? {
            (process, Reply::Opened(identity, capabilities)) if *identity == expected => {
                Ok((process, capabilities))
            }
            (_, Reply::Opened(identity, _)) => {
                Err(Halt::Broken(format!("the device is gone, and {} is in its place", identity.name)))
            }
            _ => Err(out_of_turn()),
        }
    }

    /// Opens a device in a new worker.
    pub fn open(&self, device: &Device, options: OpenOptions) -> Result<Supervised, Halt> {
        let (process, capabilities) = self.open_process(device, options)?;
        Ok(Supervised {
            launcher: self.clone(),
            device: device.clone(),
            options,
            capabilities,
            process: Some(process),
            jobs: 0,
            is_used: false,
            has_died: false,
            generation: 0,
            restarts: 0,
        })
    }
}

/// A device in a child process, which is replaced when it dies or hangs.
pub struct Supervised {
    launcher: Launcher,
    device: Device,
    options: OpenOptions,
    capabilities: Capabilities,
    process: Option<Process>,
    /// How many jobs the worker has been given.
    jobs: u32,
    /// Whether it has been given anything.
    is_used: bool,
    /// Whether the last worker ended without being asked to.
    has_died: bool,
    generation: u64,
    restarts: u64,
}

impl Supervised {
    /// Holds a conversation with the worker, and again with a new one if it is killed or stopped from outside,
    /// or runs out of memory that its earlier jobs may have used up.
    fn converse<T>(
        &mut self,
        mut talk: impl FnMut(&mut Process, Duration) -> Result<T, Silence>,
    ) -> Result<Result<T, DriverFault>, Halt> {
        for _ in 0..MOST_KILLS {
            if self.device.hazards.load(Ordering::Relaxed) >= MOST_HAZARDS {
                let reason =
                    format!("the GPU was lost or hung {MOST_HAZARDS} times, so it is given no more work");
                return Err(Halt::Broken(reason));
            }
            let mut process = match self.process.take() {
                Some(process) => process,
                None => {
                    self.restarts += u64::from(self.has_died);
                    self.launcher.open_process(&self.device, self.options)?.0
                }
            };
            (self.is_used, self.has_died) = (true, true);
            // A GPU is never given again what hung it, so it gets its grace the first time.
            let grace = if self.device.identity.software { 1 } else { HANG_GRACE };
            match talk(&mut process, self.launcher.hang_timeout.saturating_mul(grace)) {
                Ok(answer) => {
                    (self.process, self.has_died) = (Some(process), false);
                    return Ok(Ok(answer));
                }
                Err(Silence::Fault(fault)) if fault.is_out_of_memory() => {
                    let has_searched = self.jobs > 1;
                    self.restart();
                    if !has_searched {
                        return Err(Halt::out_of_memory(&fault));
                    }
                }
                Err(Silence::Fault(fault)) => {
                    self.device
                        .hazards
                        .fetch_add(fault.is_hazard_on(&self.device.identity).into(), Ordering::Relaxed);
                    self.restart();
                    return Ok(Err(fault));
                }
                Err(Silence::Halt(halt)) => return Err(halt),
                Err(Silence::Killed) => self.restart(),
            }
        }
        Err(Halt::Broken(
            "workers keep being killed or stopped from outside; is the machine out of memory?".into(),
        ))
    }

    /// Counts a job, and first replaces a worker that has had its share.
    fn begin_job(&mut self) {
        if self.jobs >= JOBS_TO_A_WORKER {
            self.restart();
        }
        self.jobs += 1;
    }

    /// Draws part of a sweep, and returns digests of the pixels.
    pub fn digest(&mut self, job: &DigestJob) -> Result<Result<Digests, DriverFault>, Halt> {
        self.begin_job();
        self.converse(|process, hang_timeout| {
            process.send(&Request::Digest(job.clone()));
            loop {
                match process.receive(hang_timeout)? {
                    Reply::Alive(_) => {}
                    Reply::Digested(digests) => {
                        return digests.map_err(|detail| Silence::Fault(process.fault(Kind::Crash, detail)));
                    }
                    _ => return Err(Silence::Halt(out_of_turn())),
                }
            }
        })
    }

    fn ask(&mut self, request: &Request) -> Result<Reply, Halt> {
        let reply = self.converse(|process, hang_timeout| {
            process.send(request);
            process.receive(hang_timeout.max(OPENING_TIMEOUT))
        })?;
        reply.map_err(|fault| died_while("idle", &fault))
    }
}

impl Executor for Supervised {
    fn identity(&self) -> &DeviceIdentity {
        &self.device.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&mut self, cases: &[ValidCase]) -> Result<Vec<Result<(), Unsupported>>, Halt> {
        match self.ask(&Request::Supports(cases.iter().map(|case| Case::clone(case)).collect()))? {
            Reply::Supports(answers) => Ok(answers),
            _ => Err(out_of_turn()),
        }
    }

    fn draw(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt> {
        self.device.cases_drawn.fetch_add(cases.len() as u64, Ordering::Relaxed);
        let mut outcomes = Vec::with_capacity(cases.len());
        while outcomes.len() < cases.len() {
            let result = self.converse(|process, hang_timeout| {
                let rest = &cases[outcomes.len()..];
                process.send(&Request::Draw(rest.iter().map(|case| Case::clone(case)).collect()));
                for case in rest {
                    let Reply::Drawn(outcome) = process.receive(hang_timeout)? else {
                        return Err(Silence::Halt(out_of_turn()));
                    };
                    check(&outcome, case, process)?;
                    outcomes.push(outcome);
                }
                Ok(())
            })?;
            outcomes.extend(result.err().map(Outcome::Faulted));
        }
        Ok(outcomes)
    }

    fn repeat(&mut self, case: &ValidCase, tries: u32) -> Result<Repeated, Halt> {
        self.device.cases_drawn.fetch_add(1, Ordering::Relaxed);
        let result = self.converse(|process, hang_timeout| {
            process.send(&Request::Repeat(Case::clone(case), tries));
            loop {
                let repeated = match process.receive(hang_timeout)? {
                    Reply::Repeating => continue,
                    Reply::Repeated(repeated) => repeated,
                    _ => return Err(Silence::Halt(out_of_turn())),
                };
                for (outcome, _) in &repeated.0 {
                    check(outcome, case, process)?;
                }
                return Ok(repeated);
            }
        })?;
        Ok(result.unwrap_or_else(|fault| Repeated(vec![(Outcome::Faulted(fault), 1)])))
    }

    fn create_state(&mut self, trial: &Case) -> Result<Result<Answer, Unsupported>, Halt> {
        if !self.launcher.illegal_on_hardware
            && let Err(reason) = check_is_safe(trial, self.identity())
        {
            return Ok(Err(reason));
        }
        let result = self.converse(|process, hang_timeout| {
            process.send(&Request::CreateState(trial.clone()));
            match process.receive(hang_timeout)? {
                Reply::Created(Err(DrawError::Failed(detail))) => {
                    Err(Silence::Fault(process.fault(Kind::Crash, detail)))
                }
                Reply::Created(result) => Ok(answer_of(result)),
                _ => Err(Silence::Halt(out_of_turn())),
            }
        })?;
        Ok(result.unwrap_or_else(|fault| Ok(Answer::Died(fault.death().how.unwrap_or(fault.detail)))))
    }

    fn restart(&mut self) {
        if std::mem::take(&mut self.is_used) {
            (self.process, self.jobs) = (None, 0);
            self.generation += 1;
        }
    }

    fn restarts(&self) -> u64 {
        self.restarts
    }

    fn generation(&self) -> u64 {
        self.generation
    }

    fn cases_drawn(&self) -> Arc<AtomicU64> {
        self.device.cases_drawn.clone()
    }

    fn shared_draws(&self) -> Option<Arc<SharedDraws>> {
        let device = &self.device;
        (device.identity.compiles_each_state || !device.identity.software)
            .then(|| device.shared_draws.clone())
    }

    fn search(&mut self, job: &Job) -> Result<Result<JobReport, Interruption>, Halt> {
        self.begin_job();
        let mut batches = Vec::new();
        let result = self.converse(|process, hang_timeout| {
            batches.clear();
            process.send(&Request::Search(job.clone()));
            loop {
                match process.receive(hang_timeout)? {
                    Reply::Alive(beat) => beat.track(&mut batches),
                    Reply::Searched(Ok(report)) => return Ok(*report),
                    Reply::Searched(Err(detail)) => {
                        return Err(Silence::Fault(process.fault(Kind::Crash, detail)));
                    }
                    _ => return Err(Silence::Halt(out_of_turn())),
                }
            }
        })?;
        Ok(result.map_err(|fault| Interruption { fault, batches }))
    }

    fn batch(&mut self, job: &Job, number: usize) -> Result<Vec<Case>, Halt> {
        match self.ask(&Request::Batch(job.clone(), number))? {
            Reply::Batch(cases) => Ok(cases),
            _ => Err(out_of_turn()),
        }
    }

    fn take_validation_messages(&mut self) -> Result<Option<Vec<String>>, Halt> {
        match self.ask(&Request::ValidationMessages)? {
            Reply::ValidationMessages(messages) => Ok(messages),
            _ => Err(out_of_turn()),
        }
    }

    fn hang_timeout(&mut self) -> Option<&mut Duration> {
        Some(&mut self.launcher.hang_timeout)
    }
}
