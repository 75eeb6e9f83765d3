//! Tells running out of memory from a driver's bug.
//!
//! A driver that is refused memory may say so, but may as well follow a null pointer, hang, or drop a draw.
//! So a process that is about to report any of those first checks that memory can still be had. If not, it
//! says so and exits.
#![allow(unsafe_code)]

use super::system;
use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    bug::Drawn,
    case::{Case, Image},
    creation::Answer,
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

/// Says that memory ran out, and ends the process.
pub(super) fn exit() -> ! {
    // SAFETY: the pointer and length are those of a constant. Unlike `eprintln!`, this takes no lock.
    unsafe { libc::write(2, LAST_WORDS.as_ptr().cast(), LAST_WORDS.len() as _) };
    system::exit_now(EXIT_STATUS.load(Ordering::Relaxed))
}

/// Whether the system would refuse [`HEADROOM`] more bytes.
fn is_short() -> bool {
    system::would_refuse(HEADROOM)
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
    system::check_memory_on_crash();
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

    fn create_state(&self, case: &Case) -> Result<Answer, DrawError> {
        self.0.create_state(case)
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        self.0.take_validation_messages()
    }
}
