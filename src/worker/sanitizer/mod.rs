//! Drivers that were built with AddressSanitizer: how a process is started for one, and what its report says.

mod launch;
mod report;

pub use launch::environment;
pub(super) use report::Report;
