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
#[cfg(feature = "direct3d")]
mod direct3d;
mod expected;
mod markdown;
mod numbered;
mod reproducer;
mod spelling;
mod state;
mod subject;
mod target;
mod text;
#[cfg(feature = "vulkan")]
mod vkrunner;
#[cfg(feature = "wgpu")]
mod wgpu;

pub use crate::backend::registry::Language;
pub use subject::ExportSubject;

use crate::{backend::Selector, lower::Unsupported, validate::Violations};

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
    /// The program would draw in a way that is not known to show the fault.
    #[error(
        "on {device} the fault has not shown through {through}, so that program could pass; use --to {instead}"
    )]
    NotShown {
        /// The device that showed it.
        device: Selector,
        /// The backend that the program draws like.
        through: &'static str,
        /// A language that suits the finding.
        instead: Language,
    },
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
    #[error("this build cannot export to {0}; enable the cargo features `direct3d`, `vulkan` and `wgpu`")]
    NotBuilt(Language),
}

impl ExportSubject<'_> {
    /// The text of one file.
    pub fn export(&self, language: Language) -> Result<String, ExportError> {
        self.setting_for(language)?;
        if let Some(telling) = self.with_telling_contents().filter(|_| language != Language::Markdown) {
            return telling.export(language);
        }
        match language {
            #[cfg(feature = "vulkan")]
            Language::C => c::export(self),
            #[cfg(feature = "vulkan")]
            Language::Vkrunner => vkrunner::export(self),
            #[cfg(feature = "wgpu")]
            Language::Wgpu => wgpu::export(self),
            #[cfg(feature = "direct3d")]
            Language::D3d11 => direct3d::export(self, crate::case::Api::D3d11_1),
            #[cfg(feature = "direct3d")]
            Language::D3d12 => direct3d::export(self, crate::case::Api::D3d12),
            Language::Markdown => markdown::export(self),
            Language::Cpp => cpp::export(self),
            #[cfg(not(all(feature = "direct3d", feature = "wgpu")))]
            _ => Err(ExportError::NotBuilt(language)),
        }
    }
}
