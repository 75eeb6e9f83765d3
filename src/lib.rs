//! Checks Direct3D blend states, and the pixels that a device draws with them.
//!
//! To test installed GPU drivers, use the `blendfuzz` command. The library is for testing your own code, such
//! as a translation layer, an emulator or a software rasterizer.
//!
//! | To | Use | `cargo run --example` |
//! |---|---|---|
//! | learn whether Direct3D accepts a blend descriptor | [`desc::BlendDesc`], [`validate::descriptor`] | `validate_descriptor` |
//! | learn whether pixels that you drew are right | [`case::Case`], [`validate::admit`], [`oracle::judge`] | `judge_pixels` |
//! | search your own device for bugs | [`backend::Backend`], `campaign::run_in_process` | `own_backend` |
//!
//! A [`Case`](case::Case) is a few draws onto small render targets. Build one in code, read one with
//! [`case::json`], or have [`generate`] make them. [`validate::admit`] turns it into a
//! [`ValidCase`](validate::ValidCase) if its states are legal and its result is defined. Specifications allow
//! a range of results: the [`oracle`] knows that range, and the [`kernel`] computes one result within it on the
//! CPU. [`minimize`] shrinks a case that fails.
//!
//! # Features
//!
//! With `default-features = false` the crate needs no GPU crate, and does all of the above except search.
//!
//! | Feature | Adds |
//! |---|---|
//! | `harness` | searching a device (`campaign`), and the results (`report`) |
//! | `vulkan` | the Vulkan backend, through ash |
//! | `wgpu` | the wgpu backend |
//! | `direct3d` | the `d3d11` and `d3d12` backends |
//! | `cli` | the `blendfuzz` command |
//! | `c-source` | reading blend states from C and C++ source; building it takes a C compiler |
//! | `planted` | a CPU device with planted faults; not on by default |
//!
//! # Stability
//!
//! Items that are hidden from this documentation serve blendfuzz's own command, tests and fuzz targets, and
//! are not a stable interface.

pub mod backend;
#[doc(hidden)]
pub mod bug;
#[cfg(feature = "harness")]
pub mod campaign;
pub mod case;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod creation;
pub mod desc;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod diagnose;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod field;
pub mod format;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod fuzzing;
pub mod generate;
pub mod kernel;
#[doc(hidden)]
pub mod lower;
pub mod minimize;
pub mod oracle;
#[cfg(feature = "harness")]
pub mod report;
pub mod rules;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod states;
pub mod validate;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod worker;

/// The version of blendfuzz.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
