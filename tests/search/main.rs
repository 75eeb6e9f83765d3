//! Generating, sweeping, minimizing and diagnosing, through the library.

mod acceptance;
mod backends;
mod blame;
mod diagnose;
mod drivers;
mod faulty;
mod generate;
mod judges;
mod minimize;
mod mix;
mod precedents;
mod shared_draws;
mod sweep;
mod worked;
