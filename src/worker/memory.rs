//! Tells running out of memory from a driver's bug.
//!
//! A driver that is refused memory may say so, but may as well follow a null pointer, hang, or drop a draw.
//! So a process that is about to report any of those first checks that memory can still be had. If not, it
//! says so and exits.
#![allow(unsafe_code)]

use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    bug::Drawn,
    case::Image,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicU8, Ordering},
};

/// With less than this left, an allocation may have failed. It is the size of the largest case's targets.
const HEADROOM: usize = 128 << 20;

/// What a process prints as it exits for lack of memory.
pub(super) const LAST_WORDS: &str = "error: blendfuzz ran out of memory\n";

static EXIT_STATUS: AtomicU8 = AtomicU8::new(3);

/// Ends the process at once. Exit handlers are skipped, since a driver's may hang or allocate.
pub(super) fn exit_now(status: u8) -> ! {
    // SAFETY: the call has no preconditions, and may be made from a signal handler.
    unsafe { libc::_exit(status.into()) }
}

/// Says that memory ran out, and ends the process.
pub(super) fn exit() -> ! {
    // SAFETY: the pointer and length are those of a constant. Unlike `eprintln!`, this takes no lock.
    unsafe { libc::write(2, LAST_WORDS.as_ptr().cast(), LAST_WORDS.len() as _) };
    exit_now(EXIT_STATUS.load(Ordering::Relaxed))
}

/// Whether the system would refuse [`HEADROOM`] more bytes.
#[cfg(unix)]
fn is_short() -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is removed untouched. Unlike `malloc`, this works in a signal handler.
    unsafe {
        let block = libc::mmap(std::ptr::null_mut(), HEADROOM, access, kind, -1, 0);
        block == libc::MAP_FAILED || libc::munmap(block, HEADROOM) != 0
    }
}

/// Whether the system would refuse [`HEADROOM`] more bytes.
#[cfg(not(unix))]
fn is_short() -> bool {
    let layout = Layout::new::<[u8; HEADROOM]>();
    // SAFETY: the layout is not empty, and the block is freed with the layout that it was made with.
    unsafe {
        let block = std::ptr::NonNull::new(std::hint::black_box(System.alloc(layout)));
        block.map(|block| System.dealloc(block.as_ptr(), layout)).is_none()
    }
}

/// Ends the process if so little memory is left that an allocation may have failed.
pub fn exit_if_short() {
    if is_short() {
        exit()
    }
}

/// Makes the process exit with `status` if it runs out of memory, or crashes while short of it.
pub fn exit_when_out(status: u8) {
    EXIT_STATUS.store(status, Ordering::Relaxed);
    #[cfg(unix)]
    for signal in super::process::CRASH_SIGNALS {
        extern "C" fn on_crash(signal: libc::c_int) {
            exit_if_short();
            // SAFETY: the call has no preconditions. `SA_RESETHAND` has made the signal fatal again.
            unsafe { libc::raise(signal) };
        }
        // SAFETY: all zeros is a valid `sigaction`, and the handler makes only plain system calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_crash as extern "C" fn(libc::c_int) as libc::sighandler_t;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Checks memory if a driver calls `exit`, which a worker never does itself.
pub(super) fn check_at_exit() {
    extern "C" fn on_exit() {
        exit_if_short();
    }
    // SAFETY: the function lives as long as the process, and does not call `exit`.
    unsafe { libc::atexit(on_exit) };
}

/// Whether an error's text blames a lack of memory, as Vulkan, GL, Direct3D, LLVM, C, C++ or Rust would.
pub(super) fn is_blamed_in(text: &str) -> bool {
    const PHRASES: [&str; 7] = [
        "outofmemory",
        "outofhostmemory",
        "outofdevicememory",
        "notenoughmemory",
        "badalloc",
        "memoryallocationof",
        "cannotallocatememoryfor",
    ];
    let letters = text.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    // Followed by a cause, these words only say which step failed.
    letters.ends_with("cannotallocatememory") || PHRASES.iter().any(|phrase| letters.contains(phrase))
}

/// The system's allocator, except that a refusal ends the process as [`exit_when_out`] asked, and not with
/// an abort that looks like a crash.
pub struct ExitingAllocator;

fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { exit() } else { block }
}

// SAFETY: every call goes to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for ExitingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

/// A worker's device, which ends the process instead of returning a failure that a lack of memory may explain.
pub(super) struct MemoryChecked(pub Box<dyn Backend>);

impl Backend for MemoryChecked {
    fn identity(&self) -> &DeviceIdentity {
        self.0.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.0.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.0.supports(case)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        let result = self.0.draw(case);
        let is_wrong = |image: &Image| !Drawn::judged(case.clone(), image.clone()).judgement.wrong.is_empty();
        match &result {
            Ok(image) if is_short() && is_wrong(image) => exit(),
            Err(DrawError::Failed(detail)) if is_short() || is_blamed_in(detail) => {
                eprintln!("{detail}");
                exit()
            }
            _ => result,
        }
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        self.0.take_validation_messages()
    }
}
