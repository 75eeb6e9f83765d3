//! Runs the differential target with a driver's AddressSanitizer, and saves what that reports.

use blendfuzz::{fuzzing::LastWords, worker::sanitizer};
use std::{
    env,
    ffi::{CStr, c_char, c_void},
    io,
    os::unix::process::CommandExt,
    process::Command,
    sync::{
        OnceLock,
        mpsc::{self, Sender},
    },
    thread,
    time::Duration,
};

/// The thread that was stopped may hold a lock that saving needs.
const TIME_TO_SAVE: Duration = Duration::from_secs(10);

/// Takes a report, and answers once it is saved.
static SAVER: OnceLock<Sender<(String, Sender<()>)>> = OnceLock::new();

/// Starts the program again in this process, if the environment's driver needs a sanitizer that it lacks.
pub fn restart_if_needed() -> io::Result<()> {
    let needed = sanitizer::environment(&Vec::new());
    if needed.is_empty() {
        return Ok(());
    }
    let variables = needed.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Err(Command::new(env::current_exe()?).args(env::args_os().skip(1)).envs(variables).exec())
}

extern "C" fn on_report(report: *const c_char) {
    // SAFETY: the sanitizer passes a C string that outlives the call.
    let report = unsafe { CStr::from_ptr(report) }.to_string_lossy().into_owned();
    let (saved, wait) = mpsc::channel();
    if SAVER.get().is_some_and(|saver| saver.send((report, saved)).is_ok()) {
        let _ = wait.recv_timeout(TIME_TO_SAVE);
    }
}

/// Has each report saved before the process ends, if it has the sanitizer.
pub fn save_reports(last_words: LastWords) {
    type Register = unsafe extern "C" fn(extern "C" fn(*const c_char));
    // SAFETY: the name ends in a NUL, and `sanitizer/asan_interface.h` gives the function this type.
    let register = unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"__asan_set_error_report_callback".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Register>>(address)
    };
    let Some(register) = register else { return };
    // A report may come on a signal's small stack, and while it does no thread can start.
    let (saver, reports) = mpsc::channel::<(String, Sender<()>)>();
    thread::spawn(move || {
        for (report, _saved) in reports {
            match last_words.save(&report) {
                Ok(Some(file)) => {
                    eprintln!("the report is saved; next, run: {}", last_words.command_for(&file))
                }
                Ok(None) => {}
                Err(error) => eprintln!("error: {error}"),
            }
        }
    });
    SAVER.get_or_init(|| saver);
    // SAFETY: the callback lives as long as the process, and does not unwind.
    unsafe { register(on_report) }
}
