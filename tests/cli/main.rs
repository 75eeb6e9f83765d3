//! Drives the real binary, with real worker processes.

mod baseline;
mod eval;
mod export;
mod faults;
mod formats;
mod gtest;
mod run;
mod shards;
mod support;
mod sweep;
mod triage;
