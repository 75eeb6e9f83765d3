//! Generating, sweeping, minimizing and diagnosing, through the library.

mod backends;
mod blame;
mod diagnose;
mod drivers;
mod generate;
mod minimize;
mod mix;
mod precedents;
mod sweep;
mod worked;
