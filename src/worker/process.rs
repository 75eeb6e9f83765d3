//! One child process and the pipes to it.

use super::{
    Device, DriverFault, Halt, sanitizer,
    serve::{Reply, Request},
    system,
};
use crate::{backend::Environment, bug::Kind};
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    path::PathBuf,
    process::{Child, Command},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant, SystemTime},
};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// How much of the end of a driver's output is read. A sanitizer's report must fit.
const OUTPUT_BYTES: usize = 1 << 17;
/// How many times its timeout a worker gets while it keeps using the processor.
const BUSY_GRACE: u32 = 8;
const POLL: Duration = Duration::from_millis(50);
/// How long a silent worker gets to say that it is short of memory.
const MEMORY_CHECK: Duration = Duration::from_millis(100);

/// How to start workers.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// A program that calls `worker::serve` when given the argument `worker`, as `blendfuzz` does.
    pub program: PathBuf,
    /// How long a worker may stay silent before it counts as hung.
    pub hang_timeout: Duration,
    /// Whether a Direct3D runtime on a real GPU may be asked to create illegal state.
    pub illegal_on_hardware: bool,
    /// Once this is set, all work ends with [`Halt::Interrupted`].
    pub stop: Arc<AtomicBool>,
}

/// What tells the program's file from another that takes its place: its length and time of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ProgramStamp(u64, Option<SystemTime>);

impl Launcher {
    fn cannot_start(&self, reason: impl std::fmt::Display) -> Halt {
        Halt::NoWorkers(format!("cannot start workers from {}: {reason}", self.program.display()))
    }

    /// `None` for a program that is not there, or is found through `PATH`.
    pub(super) fn program_stamp(&self) -> Option<ProgramStamp> {
        self.program.metadata().ok().map(|file| ProgramStamp(file.len(), file.modified().ok()))
    }

    /// Checks that the program is still the one that listed a device. Another may generate and judge differently.
    pub fn check_program(&self, device: &Device) -> Result<(), Halt> {
        if self.program_stamp() == device.listed_by {
            Ok(())
        } else {
            Err(self.cannot_start("the file was deleted or replaced while it ran"))
        }
    }
}

/// Why a reply did not come.
pub(super) enum Silence {
    /// The driver died or hung.
    Fault(DriverFault),
    /// Something outside killed or stopped the process, so no case is to blame.
    Killed,
    Halt(Halt),
}

pub(super) struct Process {
    /// Gone only once the process is dropped.
    child: Option<Child>,
    requests: Sender<Vec<u8>>,
    replies: Receiver<Vec<u8>>,
    output: Arc<Mutex<VecDeque<u8>>>,
    output_reader: JoinHandle<()>,
    stop: Arc<AtomicBool>,
    system: System,
}

impl Process {
    pub fn start(launcher: &Launcher, environment: &Environment) -> Result<Self, Halt> {
        let system = System::new().map_err(|error| launcher.cannot_start(error))?;
        let mut command = Command::new(&launcher.program);
        command.arg("worker");
        for (name, value) in environment.iter().chain(&sanitizer::environment(environment)) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (mut printed, output) = io::pipe().map_err(|error| launcher.cannot_start(error))?;
        let (mut child, replied) =
            system::spawn(command, output).map_err(|error| launcher.cannot_start(error))?;
        let mut stdin = child.stdin.take().expect("it is piped");

        // Writing has its own thread too, so that a frozen worker cannot block us on a full pipe.
        let (requests, outgoing) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || outgoing.iter().try_for_each(|line| stdin.write_all(&line)));
        let (incoming, replies) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(replied)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| incoming.send(line))
        });
        let output = Arc::new(Mutex::new(VecDeque::new()));
        let tail = Arc::clone(&output);
        let output_reader = thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = printed.read(&mut chunk) {
                let mut tail = tail.lock();
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(OUTPUT_BYTES);
                tail.drain(..excess);
            }
        });
        Ok(Self {
            child: Some(child),
            requests,
            replies,
            output,
            output_reader,
            stop: Arc::clone(&launcher.stop),
            system,
        })
    }

    /// If the worker is dead, the next [`Self::receive`] says how.
    pub fn send(&mut self, request: &Request) {
        let mut line = serde_json::to_vec(request).expect("requests are plain data");
        line.push(b'\n');
        let _ = self.requests.send(line);
    }

    fn child(&mut self) -> &mut Child {
        self.child.as_mut().expect("the process has not been dropped")
    }

    /// What the system says of the worker now.
    fn inspect(&mut self) -> Option<&sysinfo::Process> {
        let (pid, wanted) = (Pid::from_u32(self.child().id()), ProcessRefreshKind::nothing().without_tasks());
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted.with_cpu());
        self.system.process(pid)
    }

    /// The next reply. A silent worker that keeps computing may only be slow or starved, so it is
    /// given longer than one that sits idle. One that was stopped meanwhile has not had its time.
    pub fn receive(&mut self, hang_timeout: Duration) -> Result<Reply, Silence> {
        let started = Instant::now();
        let (mut used, mut was_stopped) = (None, false);
        for half in 1..=2 * BUSY_GRACE {
            let used_before = used;
            // Counting polls, and not the clock, keeps a suspended machine from looking like a hang.
            for _ in 0..=(hang_timeout / 2).div_duration_f64(POLL) as u64 {
                if let Some(reply) = self.poll(POLL)? {
                    return Ok(reply);
                }
                if let Some(worker) = self.inspect() {
                    was_stopped |= matches!(worker.status(), ProcessStatus::Stop | ProcessStatus::Tracing);
                    used = Some(worker.accumulated_cpu_time());
                }
            }
            if half > 1 && used == used_before {
                break;
            }
        }
        if was_stopped {
            return Err(Silence::Killed);
        }
        let detail = format!("no answer in {:.1?}", started.elapsed());
        self.send(&Request::CheckMemory);
        self.poll(MEMORY_CHECK)?.ok_or_else(|| Silence::Fault(self.fault(Kind::Timeout, detail)))
    }

    fn poll(&mut self, time: Duration) -> Result<Option<Reply>, Silence> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Silence::Halt(Halt::Interrupted));
        }
        match self.replies.recv_timeout(time).map(|line| serde_json::from_slice(&line)) {
            Ok(Ok(Reply::Broken(reason))) => Err(Silence::Halt(Halt::Broken(reason))),
            Ok(Ok(reply)) => Ok(Some(reply)),
            // It died partway through the line.
            Ok(Err(error)) if error.is_eof() => Err(self.cause_of_death()),
            Ok(Err(error)) => {
                Err(Silence::Halt(Halt::Broken(format!("cannot read the worker's reply: {error}"))))
            }
            Err(RecvTimeoutError::Disconnected) => Err(self.cause_of_death()),
            Err(RecvTimeoutError::Timeout) => Ok(None),
        }
    }

    fn cause_of_death(&mut self) -> Silence {
        let started = Instant::now();
        while matches!(self.child().try_wait(), Ok(None)) && started.elapsed() < Duration::from_secs(5) {
            thread::sleep(Duration::from_millis(1));
        }
        match self.child().try_wait() {
            Ok(Some(status)) => system::own_death(status).map_or(Silence::Killed, |how| {
                Silence::Fault(self.fault(Kind::Crash, format!("the worker ended with {how}")))
            }),
            _ => Silence::Fault(self.fault(Kind::Crash, "the worker closed its channel".into())),
        }
    }

    /// Ends the process, for a fault of its driver.
    pub fn fault(&mut self, kind: Kind, detail: String) -> DriverFault {
        DriverFault::of_worker(kind, detail, &self.last_words())
    }

    /// Ends the process, and returns the end of what it printed.
    pub fn last_words(&mut self) -> String {
        let _ = self.child().kill();
        let started = Instant::now();
        while !self.output_reader.is_finished() && started.elapsed() < Duration::from_secs(1) {
            thread::sleep(Duration::from_millis(1));
        }
        let mut tail = self.output.lock();
        String::from_utf8_lossy(tail.make_contiguous()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A process stuck in a kernel driver may never die, so another thread does the waiting.
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            thread::spawn(move || child.wait());
        }
    }
}
