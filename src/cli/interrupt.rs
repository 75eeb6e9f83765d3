//! Stopping when a signal asks for it.

use super::progress::Spinner;
use crate::worker::Halt;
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

/// A flag that SIGINT, SIGTERM and SIGHUP set from now on, instead of ending the process.
#[cfg(unix)]
pub(super) fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    let register = |signal| signal_hook::flag::register(signal, Arc::clone(&stop));
    register(libc::SIGINT)?;
    register(libc::SIGTERM)?;
    if !is_ignored(libc::SIGHUP) {
        register(libc::SIGHUP)?;
    }
    Ok(stop)
}

/// A flag that Ctrl-C and Ctrl-Break set from now on, instead of ending the process. `signal_hook` would ask the C
/// runtime for `SIG_GET`, which Wine's takes for a handler's address.
#[cfg(windows)]
#[allow(unsafe_code)]
pub(super) fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    static STOP: std::sync::LazyLock<Arc<AtomicBool>> = std::sync::LazyLock::new(Arc::default);
    extern "system" fn on_event(_: u32) -> i32 {
        STOP.store(true, Ordering::Relaxed);
        1
    }
    // SAFETY: the handler lives as long as the process, and runs on a thread of its own.
    match unsafe { windows_sys::Win32::System::Console::SetConsoleCtrlHandler(Some(on_event), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(Arc::clone(&STOP)),
    }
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
