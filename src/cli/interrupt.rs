//! Stopping when a signal asks for it.

use super::progress::Spinner;
use crate::worker::Halt;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::{
    io, panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

const POLL: Duration = Duration::from_millis(50);

/// Whether the process was started with a signal ignored, as `nohup` does with SIGHUP.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// A flag that SIGINT, SIGTERM and SIGHUP, or Ctrl-C and Ctrl-Break, set from now on, instead of ending the process.
pub(super) fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    let register = |signal| signal_hook::flag::register(signal, Arc::clone(&stop));
    register(SIGINT)?;
    register(SIGTERM)?;
    #[cfg(windows)]
    register(signal_hook::consts::SIGBREAK)?;
    #[cfg(unix)]
    if !is_ignored(libc::SIGHUP) {
        register(libc::SIGHUP)?;
    }
    Ok(stop)
}

/// Waits for work that may compute for long, and shows its `progress` meanwhile. Once `stop` is set it waits no
/// more, and the work is left to end with the process, so it must not write any file.
pub(super) fn until_stopped<T: Send + 'static>(
    stop: &AtomicBool,
    progress: impl Fn() -> String,
    work: impl FnOnce() -> Result<T, Halt> + Send + 'static,
) -> Result<T, Halt> {
    if stop.load(Ordering::Relaxed) {
        return Err(Halt::Interrupted);
    }
    let (sender, result) = mpsc::channel();
    let thread = thread::spawn(move || drop(sender.send(work())));
    let mut spinner = Spinner::new();
    while !stop.load(Ordering::Relaxed) {
        match result.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => spinner.show(&progress()),
            Err(RecvTimeoutError::Disconnected) => {
                panic::resume_unwind(thread.join().expect_err("only a panic sends no result"))
            }
        }
    }
    Err(Halt::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_never_looks_at_the_flag_is_not_waited_for() {
        let stop = Arc::new(AtomicBool::new(false));
        let signal = Arc::clone(&stop);
        let endless = move || -> Result<(), Halt> {
            signal.store(true, Ordering::Relaxed);
            loop {
                thread::park();
            }
        };
        assert_eq!(until_stopped(&stop, String::new, endless), Err(Halt::Interrupted));
    }
}
