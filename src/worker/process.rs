//! One child process and the pipes to it.

use super::{
    Fault, Halt,
    serve::{Reply, Request},
};
use crate::bug::Kind;
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

/// How much of the end of a driver's output is kept.
const OUTPUT_BYTES: usize = 4096;
/// How many times its timeout a worker gets while it keeps using the processor.
const BUSY_GRACE: u32 = 8;
const POLL: Duration = Duration::from_millis(50);

/// How to start workers.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// A program that calls [`super::serve`] when given the argument `worker`, as `blendfuzz` does.
    pub program: PathBuf,
    /// How long a worker may stay silent before it counts as hung.
    pub hang_timeout: Duration,
    /// Once this is set, all work ends with [`Halt::Interrupted`].
    pub stop: Arc<AtomicBool>,
}

/// Why a reply did not come.
pub(super) enum Silence {
    /// The driver died or hung.
    Fault(Fault),
    /// Something outside killed the process, so no case is to blame.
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
}

impl Process {
    pub fn start(launcher: &Launcher, driver_file: Option<&Path>) -> Result<Self, Halt> {
        let mut command = Command::new(&launcher.program);
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(driver_file.map(|file| ("VK_DRIVER_FILES", file)));
        // Ctrl-C is for us to handle. A worker that died of it would look like a crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command
            .spawn()
            .map_err(|error| Halt::Broken(format!("cannot start {}: {error}", launcher.program.display())))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) = pipes else {
            unreachable!("all three are piped")
        };

        // Writing has its own thread too, so that a frozen worker cannot block us on a full pipe.
        let (requests, outgoing) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || outgoing.iter().try_for_each(|line| stdin.write_all(&line)));
        let (incoming, replies) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).split(b'\n').map_while(Result::ok).try_for_each(|line| incoming.send(line))
        });
        let output = Arc::new(Mutex::new(VecDeque::new()));
        let tail = Arc::clone(&output);
        let output_reader = thread::spawn(move || {
            let mut chunk = [0; OUTPUT_BYTES];
            while let Ok(length @ 1..) = stderr.read(&mut chunk) {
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

    /// The processor time that the worker has used, as text, where the system tells.
    fn processor_time(&mut self) -> Option<String> {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", self.child().id())).ok()?;
        Some(status.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).collect())
    }

    /// The next reply. A silent worker that keeps computing may only be slow or starved, so it is
    /// given longer than one that sits idle.
    pub fn receive(&mut self, hang_timeout: Duration) -> Result<Reply, Silence> {
        let started = Instant::now();
        let mut used = None;
        for half in 1..=2 * BUSY_GRACE {
            if let Some(reply) = self.poll(hang_timeout / 2)? {
                return Ok(reply);
            }
            let used_before = std::mem::replace(&mut used, self.processor_time());
            if half > 1 && used == used_before {
                break;
            }
        }
        Err(Silence::Fault(self.fault(Kind::Timeout, format!("no answer in {:.1?}", started.elapsed()))))
    }

    fn poll(&mut self, hang_timeout: Duration) -> Result<Option<Reply>, Silence> {
        // Counting polls, and not the clock, keeps a suspended machine from looking like a hang.
        for _ in 0..=hang_timeout.div_duration_f64(POLL) as u64 {
            if self.stop.load(Ordering::Relaxed) {
                return Err(Silence::Halt(Halt::Interrupted));
            }
            match self.replies.recv_timeout(POLL).map(|line| serde_json::from_slice(&line)) {
                Ok(Ok(Reply::Broken(reason))) => return Err(Silence::Halt(Halt::Broken(reason))),
                Ok(Ok(reply)) => return Ok(Some(reply)),
                // It died partway through the line.
                Ok(Err(error)) if error.is_eof() => return Err(self.cause_of_death()),
                Ok(Err(error)) => {
                    return Err(Silence::Halt(Halt::Broken(format!(
                        "cannot read the worker's reply: {error}"
                    ))));
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.cause_of_death()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(None)
    }

    fn cause_of_death(&mut self) -> Silence {
        let started = Instant::now();
        while matches!(self.child().try_wait(), Ok(None)) && started.elapsed() < Duration::from_secs(5) {
            thread::sleep(Duration::from_millis(1));
        }
        match self.child().try_wait() {
            Ok(Some(status)) if was_killed(status) => Silence::Killed,
            Ok(Some(status)) => {
                Silence::Fault(self.fault(Kind::Crash, format!("the worker ended with {status}")))
            }
            _ => Silence::Fault(self.fault(Kind::Crash, "the worker closed its channel".into())),
        }
    }

    /// Ends the process and collects its last words.
    pub fn fault(&mut self, kind: Kind, detail: String) -> Fault {
        let _ = self.child().kill();
        let started = Instant::now();
        while !self.output_reader.is_finished() && started.elapsed() < Duration::from_secs(1) {
            thread::sleep(Duration::from_millis(1));
        }
        let mut tail = self.output.lock();
        Fault { kind, detail, output: String::from_utf8_lossy(tail.make_contiguous()).into_owned() }
    }
}

/// Whether the signal is one that people and the out-of-memory killer send, and drivers do not raise.
fn was_killed(status: ExitStatus) -> bool {
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    let signal = status.code().and(None::<i32>);
    const SIGHUP_INT_KILL_TERM: [i32; 4] = [1, 2, 9, 15];
    signal.is_some_and(|signal| SIGHUP_INT_KILL_TERM.contains(&signal))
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
