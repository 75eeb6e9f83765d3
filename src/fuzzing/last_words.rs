//! Saves a sanitizer's report as the fuzzer's process dies.
//!
//! libFuzzer's artifact is not enough: the fatal case may be one of the minimizer's, or need what was drawn before.

use crate::{
    backend::DeviceIdentity,
    case::Case,
    lower::Capabilities,
    report::{Finding, Folder, PENDING, StoreError, drawing_command, read_findings},
    worker::{DriverFault, Suspect},
};
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The case that a device was last given.
pub(super) type LastCase = Arc<Mutex<Option<Case>>>;

/// What another thread needs to save a report, while the one that draws is stopped.
#[derive(Clone)]
pub struct LastWords {
    pub(super) out: PathBuf,
    pub(super) device: DeviceIdentity,
    pub(super) capabilities: Capabilities,
    pub(super) case: LastCase,
}

impl LastWords {
    /// The command that makes a finding of a saved report.
    pub fn command_for(&self, pending: &Path) -> String {
        drawing_command("minimize", pending, [&self.device])
    }

    /// Saves a report as a pending failure of the last case, unless the same report is pending. Returns the file
    /// that has it, or `None` if no case has been drawn or the text is no report.
    pub fn save(&self, report: &str) -> Result<Option<PathBuf>, StoreError> {
        let Some((case, fault)) = self.case.lock().clone().zip(DriverFault::of_sanitizer(report)) else {
            return Ok(None);
        };
        let folder = Folder::join(&self.out)?;
        let is_same = |(_, pending): &(PathBuf, Finding)| {
            let sighting = &pending.sightings[0];
            sighting.device == self.device
                && sighting.evidence.fault.as_ref().is_some_and(|own| own.death() == fault.death())
        };
        if let Some((file, _)) = read_findings(&self.out.join(PENDING))?.into_iter().find(is_same) {
            return Ok(Some(file));
        }
        folder
            .save_pending(&Finding::pending(
                &Suspect::of_fault(case, fault),
                &self.device,
                &self.capabilities,
            ))
            .map(Some)
    }
}
