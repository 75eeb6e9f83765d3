//! Drives the real binary, with real worker processes.

mod run;
mod support;
