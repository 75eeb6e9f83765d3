//! Drives the real binary, with real worker processes.

mod aim;
mod baseline;
#[cfg(target_os = "linux")]
mod browser;
mod builds;
mod diff;
mod direct3d;
mod drivers;
mod eval;
mod export;
mod faults;
mod files;
mod folders;
mod formats;
mod gtest;
mod memory;
mod processes;
mod reports;
mod run;
mod sanitizer;
mod shards;
mod signals;
mod states;
mod support;
mod sweep;
mod triage;
