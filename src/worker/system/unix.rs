//! Workers on Unix.
#![allow(unsafe_code)]

use filedescriptor::{FileDescriptor, StdioDescriptor};
use std::{
    io::{self, PipeWriter, Read, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus, Stdio},
};

/// The signals that a program brings on itself. Any other comes from a person or from a limit on resources.
const CRASH_SIGNALS: [libc::c_int; 7] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGSYS, libc::SIGTRAP];

/// Starts a worker that prints to `output`, and returns it with its replies. Its standard input is a pipe.
pub fn spawn(mut command: Command, output: PipeWriter) -> io::Result<(Child, impl Read + Send + 'static)> {
    // Ctrl-C is for the supervisor to handle. A worker that died of it would lose its work.
    let mut child =
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(output).spawn()?;
    let replies = child.stdout.take().expect("it is piped");
    Ok((child, replies))
}

/// The worker's end of its replies. They keep the real standard output, and what a driver prints there joins its errors.
pub fn replies() -> io::Result<impl Write + Send + 'static> {
    FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout).map_err(io::Error::other)
}

/// How a worker died of its own doing, or `None` if something outside ended it.
pub fn own_death(status: ExitStatus) -> Option<String> {
    status.signal().is_none_or(|signal| CRASH_SIGNALS.contains(&signal)).then(|| status.to_string())
}

/// Ends the process at once. Exit handlers are skipped, since a driver's may hang or allocate.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: the call has no preconditions, and may be made from a signal handler.
    unsafe { libc::_exit(status.into()) }
}

/// Whether the system would refuse so many more bytes.
pub fn would_refuse(bytes: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is removed untouched. Unlike `malloc`, this works in a signal handler.
    unsafe {
        let block = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        block == libc::MAP_FAILED || libc::munmap(block, bytes) != 0
    }
}

/// Prints the crashing thread's calls from a signal handler.
///
/// Unwinding may fault on a broken stack, or wait for a lock that the driver holds. So a copy of the process
/// does it, with a time limit, and the worker still dies of its own signal whatever becomes of the copy.
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod stack {
    use crate::worker::fault::FRAME_MARK;
    use std::ptr::null_mut;

    const MOST_FRAMES: usize = 24;
    /// `print`, the handler, and the system's entry to it.
    const OWN_FRAMES: usize = 3;

    /// The first `backtrace` loads the unwinder, which a signal handler must not do.
    pub fn prepare() {
        // SAFETY: the buffer has room for the one frame asked for.
        unsafe { libc::backtrace(&mut null_mut(), 1) };
    }

    #[inline(never)]
    pub fn print() {
        let mut frames = [null_mut(); OWN_FRAMES + MOST_FRAMES];
        // SAFETY: the raw `clone` is a `fork` that runs no handlers and takes no locks. The copy allocates nothing
        // and never returns, and each buffer is passed with its own length.
        unsafe {
            match libc::syscall(
                libc::SYS_clone,
                libc::c_long::from(libc::SIGCHLD),
                0usize,
                0usize,
                0usize,
                0usize,
            ) {
                0 => {
                    libc::prctl(libc::PR_SET_DUMPABLE, 0usize);
                    libc::signal(libc::SIGALRM, libc::SIG_DFL);
                    libc::alarm(1);
                    let count = libc::backtrace(frames.as_mut_ptr(), frames.len() as libc::c_int);
                    for frame in frames.iter().take(count as usize).skip(OWN_FRAMES) {
                        libc::write(libc::STDERR_FILENO, FRAME_MARK.as_ptr().cast(), FRAME_MARK.len());
                        libc::backtrace_symbols_fd(frame, 1, libc::STDERR_FILENO);
                    }
                    libc::_exit(0)
                }
                ..0 => {}
                copy => _ = libc::waitpid(copy as libc::pid_t, null_mut(), 0),
            }
        }
    }
}

/// Other systems have no unwinder that a signal handler can use.
#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod stack {
    pub fn prepare() {}
    pub fn print() {}
}

/// Makes a crash first check whether memory is short, and print its stack.
pub fn check_memory_on_crash() {
    stack::prepare();
    extern "C" fn on_crash(signal: libc::c_int) {
        crate::worker::memory::exit_if_short();
        stack::print();
        // SAFETY: the call has no preconditions. `SA_RESETHAND` has made the signal fatal again.
        unsafe { libc::raise(signal) };
    }
    for signal in CRASH_SIGNALS {
        // SAFETY: all zeros is a valid `sigaction`, and the handler makes only plain system calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_crash as extern "C" fn(libc::c_int) as libc::sighandler_t;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}
