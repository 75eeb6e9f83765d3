//! Drives the real binary, with real worker processes.

mod baseline;
mod eval;
mod export;
mod formats;
mod gtest;
mod faults;
mod run;
mod shards;
mod support;
mod triage;
mod sweep;
