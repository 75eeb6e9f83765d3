//! What ties the differential target to libFuzzer's process.

use blendfuzz::{
    case::Case,
    fuzzing::{self, Differential, Mutator, Repeats},
};
use std::{
    cell::RefCell,
    env,
    error::Error,
    process,
    sync::{
        LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU8, Ordering},
    },
};

/// libFuzzer clears these before each input, a word at a time, and counts them as coverage.
#[repr(align(8))]
struct Counters([AtomicU8; 1 << 16]);

// SAFETY: libFuzzer reads and zeroes the section's bytes, on the thread that runs inputs, and any
// byte is a valid counter.
#[cfg_attr(target_os = "linux", unsafe(link_section = "__libfuzzer_extra_counters"))]
static COUNTERS: Counters = Counters([const { AtomicU8::new(0) }; _]);

/// Adds a case's features to the input's coverage.
pub fn count_features(case: &Case) {
    for feature in fuzzing::features(case) {
        COUNTERS.0[feature as usize % COUNTERS.0.len()].store(1, Ordering::Relaxed);
    }
}

thread_local! {
    /// The mutator, which remembers the features that it has offered.
    pub static MUTATOR: RefCell<Mutator> = RefCell::default();
}

static DEVICE: LazyLock<Mutex<Differential>> = LazyLock::new(|| {
    // Where crashes are ignored, a panic for a finding that is saved already would only restart the job.
    let ignores_crashes = env::args_os().any(|argument| argument == "-ignore_crashes=1");
    let repeats = if ignores_crashes { Repeats::PassOver } else { Repeats::Report };
    Mutex::new(Differential::from_environment(repeats).unwrap_or_else(give_up))
});

fn give_up<T>(error: Box<dyn Error>) -> T {
    eprintln!("error: {error}");
    process::exit(3)
}

/// Points the loader at the path in `BLENDFUZZ_DEVICE`, if it has one.
///
/// # Safety
/// The process must have no other thread.
unsafe fn choose_driver() -> Result<(), Box<dyn Error>> {
    for (name, value) in Differential::selector_from_environment()?.environment()? {
        // SAFETY: with no other thread, nothing reads the environment meanwhile.
        unsafe {
            match value {
                Some(value) => env::set_var(name, value),
                None => env::remove_var(name),
            }
        }
    }
    Ok(())
}

/// Opens the device before any input, so that its absence ends a `-fork` run and blames no input.
///
/// # Safety
/// The process must have no other thread.
pub unsafe fn open_device() {
    // `cargo fuzz fmt` sets this, and draws nothing.
    if env::var_os("RUST_LIBFUZZER_DEBUG_PATH").is_none() {
        // SAFETY: the caller has no other thread.
        unsafe { choose_driver() }.unwrap_or_else(give_up);
        LazyLock::force(&DEVICE);
    }
}

/// The open device.
pub fn device() -> MutexGuard<'static, Differential> {
    DEVICE.lock().unwrap_or_else(PoisonError::into_inner)
}
