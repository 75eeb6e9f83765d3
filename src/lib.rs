//! Fuzzing and differential testing of Direct3D blend state.
//!
//! ```text
//! bytes or seed → generate → validate → backend (draws) → oracle (judges) → minimize → report
//! ```
//!
//! With `default-features = false` the crate needs no GPU crate, and still has [`desc`], [`case`],
//! [`validate`], [`kernel`], [`oracle`], [`generate`] and [`minimize`]. [`validate`] and [`oracle`]
//! begin with examples.
//!
//! | Feature | Adds |
//! |---|---|
//! | `vulkan` | the Vulkan backend, through ash |
//! | `wgpu` | the wgpu backend |
//! | `harness` | workers, diagnosis, reports and the search loop |
//! | `cli` | the `blendfuzz` command |
//! | `planted` | a CPU device with planted faults; not on by default |

pub mod backend;
pub mod bug;
#[cfg(feature = "harness")]
pub mod campaign;
pub mod case;
#[cfg(feature = "cli")]
pub mod cli;
pub mod desc;
#[cfg(feature = "harness")]
pub mod diagnose;
pub mod field;
pub mod format;
#[cfg(feature = "harness")]
pub mod fuzzing;
pub mod generate;
pub mod kernel;
pub mod lower;
pub mod minimize;
pub mod oracle;
#[cfg(feature = "harness")]
pub mod report;
pub mod validate;
#[cfg(feature = "harness")]
pub mod worker;

/// The version of blendfuzz.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
