//! Turns a finding or a case into something that needs no blendfuzz: a program, a script or a report.
//!
//! No device is opened. A case is lowered as the device that showed it had it lowered, and what it
//! may produce is worked out by the oracle and written into the program as a table.
#![cfg_attr(
    not(feature = "vulkan"),
    allow(dead_code, reason = "the C program, which is left out, uses all of the shared parts")
)]

#[cfg(feature = "vulkan")]
mod c;
mod cpp;
mod expected;
mod markdown;
mod numbered;
mod reproducer;
mod subject;
mod target;
mod text;
#[cfg(feature = "vulkan")]
mod vkrunner;
#[cfg(feature = "wgpu")]
mod wgpu;

pub use subject::Subject;

use crate::{backend::Selector, case::choice, lower::Unsupported, validate::Violations};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// What an export is written in.
    Language {
        /// A C program on raw Vulkan
        C = "c",
        /// A Rust program on wgpu
        Wgpu = "wgpu",
        /// A bug report
        Markdown = "markdown",
        /// The Direct3D descriptors, and the calls that set them
        Cpp = "cpp",
        /// A .shader_test script, where that format can express the case
        Vkrunner = "vkrunner",
    }
}

/// Why something cannot be exported.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The selector matches none of the finding's devices.
    #[error("expected one of the finding's devices ({known}), found {asked}")]
    NoSighting {
        /// The selector.
        asked: Selector,
        /// Those of the finding's devices.
        known: String,
    },
    /// Raw Vulkan was asked for, and is not known to show the fault.
    #[error("on {0} the fault has shown only through wgpu, so raw Vulkan would pass; use --to wgpu")]
    OnlyThroughWgpu(Selector),
    /// The case has no defined result.
    #[error("the case is {0}")]
    Case(#[from] Violations),
    /// No device can draw the case through the language's API.
    #[error("the case cannot be drawn: {0}")]
    Unsupported(#[from] Unsupported),
    /// The case uses what a vkrunner script lacks.
    #[error("vkrunner cannot express {}; use --to c", .0.join(", "))]
    BeyondVkrunner(Vec<&'static str>),
    /// The language needs a backend that was not built.
    #[error("this build cannot export to {0}; enable the cargo features `vulkan` and `wgpu`")]
    NotBuilt(Language),
}

impl Subject<'_> {
    /// The text of one file.
    pub fn export(&self, language: Language) -> Result<String, ExportError> {
        match language {
            #[cfg(feature = "vulkan")]
            Language::C => c::export(self),
            #[cfg(feature = "vulkan")]
            Language::Vkrunner => vkrunner::export(self),
            #[cfg(feature = "wgpu")]
            Language::Wgpu => wgpu::export(self),
            Language::Markdown => markdown::export(self),
            Language::Cpp => cpp::export(self),
            #[cfg(not(all(feature = "vulkan", feature = "wgpu")))]
            _ => Err(ExportError::NotBuilt(language)),
        }
    }
}
