//! What ties the differential target to libFuzzer's process.

#[cfg(target_os = "linux")]
mod sanitizer;

use blendfuzz::fuzzing::{Differential, Repeats};
use std::{
    env,
    error::Error,
    process,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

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

/// Points the loader at the path in `BLENDFUZZ_DEVICE`, if it has one, and brings in that driver's sanitizer.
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
    #[cfg(target_os = "linux")]
    sanitizer::restart_if_needed()?;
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
        #[cfg(target_os = "linux")]
        sanitizer::save_reports(device().last_words());
    }
}

/// The open device.
pub fn device() -> MutexGuard<'static, Differential> {
    DEVICE.lock().unwrap_or_else(PoisonError::into_inner)
}
