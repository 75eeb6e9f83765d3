//! Drives the real binary, with real worker processes.

mod eval;
mod run;
mod support;
mod triage;
