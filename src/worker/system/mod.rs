//! What differs between systems in starting a worker, keeping its replies apart from what its driver prints, and
//! telling how it ended.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub(crate) use platform::*;
