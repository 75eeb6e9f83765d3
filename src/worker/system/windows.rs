//! Workers on Windows.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io::{self, PipeWriter, Read, Write},
    os::windows::{
        io::{AsRawHandle, FromRawHandle},
        process::CommandExt,
    },
    process::{Child, Command, ExitStatus, Stdio},
    ptr::{null, null_mut},
};
use windows_sys::Win32::{
    Foundation::{
        DUPLICATE_SAME_ACCESS, DuplicateHandle, STATUS_ACCESS_VIOLATION, STATUS_CONTROL_C_EXIT,
        STATUS_STACK_BUFFER_OVERRUN,
    },
    System::{
        Diagnostics::Debug::{
            EXCEPTION_POINTERS, SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
            SetUnhandledExceptionFilter,
        },
        Memory::{MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree},
        Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS, GetCurrentProcess, TerminateProcess},
    },
};

/// The status of C's `abort`.
const ABORTED: i32 = 3;

/// Starts a worker that prints to `output`, and returns it with its replies. Its standard input is a pipe.
///
/// Each C runtime in a process keeps its own copy of the standard handles, so a worker cannot take standard output back
/// from its driver. Replies get a pipe of their own, whose handle is the first line of the worker's input.
pub fn spawn(mut command: Command, output: PipeWriter) -> io::Result<(Child, impl Read + Send + 'static)> {
    // With no console it gets no Ctrl-C or Ctrl-Break, which are for the supervisor to handle.
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
    let ((replies, ours), mut theirs) = (io::pipe()?, null_mut());
    let mut child = command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output).spawn()?;
    // SAFETY: the three handles are open, and the copy is the worker's to close.
    let is_copied = unsafe {
        DuplicateHandle(
            GetCurrentProcess(),
            ours.as_raw_handle(),
            child.as_raw_handle(),
            &mut theirs,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        )
    };
    // Either fails only if the worker is dead already, which the end of its replies then tells.
    if is_copied != 0 {
        let _ = writeln!(child.stdin.as_ref().expect("it is piped"), "{}", theirs.addr());
    } else {
        let _ = child.kill();
    }
    Ok((child, replies))
}

/// The worker's end of its replies.
pub fn replies() -> io::Result<impl Write + Send + 'static> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let handle = line.trim().parse().map_err(|_| io::Error::other("only blendfuzz itself starts workers"))?;
    // SAFETY: the supervisor made this handle for the process, and nothing else in it knows the number.
    Ok(unsafe { File::from_raw_handle(std::ptr::without_provenance_mut(handle)) })
}

/// How a worker died of its own doing, or `None` if something outside ended it.
///
/// Whoever ends a process chooses its status: `taskkill` gives 1, and PowerShell −1. So only exceptions and `abort` are
/// put down to the driver.
pub fn own_death(status: ExitStatus) -> Option<String> {
    match status.code()? {
        // Rust and the Universal C Runtime abort with the second.
        ABORTED | STATUS_STACK_BUFFER_OVERRUN => Some("an abort (SIGABRT)".into()),
        STATUS_ACCESS_VIOLATION => Some("an access violation (SIGSEGV)".into()),
        STATUS_CONTROL_C_EXIT | -1 | 0.. => None,
        exception => Some(format!("exception {exception:#010x}")),
    }
}

fn terminate(status: u32) -> ! {
    loop {
        // SAFETY: the call has no preconditions.
        unsafe { TerminateProcess(GetCurrentProcess(), status) };
    }
}

/// Ends the process at once. Libraries are not told, since a driver may hang or allocate as it is unloaded.
pub fn exit_now(status: u8) -> ! {
    terminate(status.into())
}

/// Whether the system would refuse so many more bytes.
pub fn would_refuse(bytes: usize) -> bool {
    // SAFETY: the block is new, and is freed untouched. Unlike the heap, this takes no lock that a crash may have left held.
    unsafe {
        let block = VirtualAlloc(null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
        block.is_null() || VirtualFree(block, 0, MEM_RELEASE) == 0
    }
}

/// Makes a crash first check whether memory is short, and then end the process with no dialog or debugger, which would
/// look like a hang.
pub fn check_memory_on_crash() {
    unsafe extern "system" fn on_crash(exception: *const EXCEPTION_POINTERS) -> i32 {
        crate::worker::memory::exit_if_short();
        // SAFETY: the system passes a whole record.
        terminate(unsafe { (*(*exception).ExceptionRecord).ExceptionCode }.cast_unsigned())
    }
    // SAFETY: the filter lives as long as the process.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
        SetUnhandledExceptionFilter(Some(on_crash));
    }
}
