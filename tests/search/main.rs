//! Generating, sweeping, minimizing and diagnosing, through the library.

mod diagnose;
mod drivers;
mod generate;
mod minimize;
mod sweep;
