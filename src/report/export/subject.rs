//! What is exported: a case, and the sighting of it if it comes from a finding.

use super::{ExportError, Language};
use crate::{
    backend::{BackendKind, DeviceIdentity, Selector},
    bug::Kind,
    case::Case,
    diagnose::StateSetting,
    report::{Finding, Sighting},
};

/// A case to export, with what is known of its failure.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub(super) case: &'a Case,
    pub(super) seen: Option<(&'a Finding, &'a Sighting)>,
}

impl<'a> Subject<'a> {
    /// A case that no device is known to fail.
    pub fn of_case(case: &'a Case) -> Self {
        Self { case, seen: None }
    }

    /// A finding as one of the selected devices showed it: one whose backend suits `language`, if any does.
    pub fn of_finding(
        finding: &'a Finding,
        device: Option<&Selector>,
        language: Option<Language>,
    ) -> Result<Self, ExportError> {
        let suited = if language == Some(Language::Wgpu) { BackendKind::Wgpu } else { BackendKind::Vulkan };
        let selected = finding
            .sightings
            .iter()
            .filter(|sighting| device.is_none_or(|selector| selector.matches(&sighting.device)))
            .map(|sighting| {
                (sighting, Self { case: finding.case_of(sighting), seen: Some((finding, sighting)) })
            });
        let best = selected.min_by_key(|(sighting, subject)| {
            (sighting.device.backend != suited, subject.raw_setting().is_err())
        });
        best.map(|(_, subject)| subject).ok_or_else(|| {
            let known = finding.sightings.iter().map(|sighting| sighting.device.selector().to_string());
            ExportError::NoSighting {
                asked: device.cloned().unwrap_or(suited.into()),
                known: known.collect::<Vec<_>>().join(", "),
            }
        })
    }

    /// The language of the program that shows the fault.
    pub fn program_language(&self) -> Language {
        if self.raw_setting().is_ok() { Language::C } else { Language::Wgpu }
    }

    /// How raw Vulkan must set the case's state to show the fault.
    pub(super) fn raw_setting(&self) -> Result<StateSetting, ExportError> {
        match self.sighting() {
            Some(Sighting { device, blame, .. }) if device.backend == BackendKind::Wgpu => blame
                .as_ref()
                .and_then(|blame| blame.raw_failure(device))
                .ok_or_else(|| ExportError::OnlyThroughWgpu(device.selector())),
            _ => Ok(StateSetting::Recorded),
        }
    }

    pub(super) fn sighting(&self) -> Option<&'a Sighting> {
        Some(self.seen?.1)
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        Some(self.seen?.0.kind)
    }

    /// The paragraphs that open a file: what is wrong, where, and whose fault it is.
    pub(super) fn introduction(&self) -> Vec<String> {
        let Some((finding, sighting)) = self.seen else {
            return vec![format!("A test of blend state, exported by blendfuzz {}.", crate::VERSION)];
        };
        let device = &sighting.device;
        let mut paragraphs = vec![
            format!("A {} finding of blendfuzz: {}.", finding.kind, finding.diagnosis.summary),
            format!("Seen on {}; driver {}; through {}.", device.name, driver(device), route(device)),
        ];
        paragraphs
            .extend(sighting.evidence.fault.iter().map(|fault| format!("What happened: {}.", fault.detail)));
        paragraphs.extend(sighting.history().filter(|history| !history.is_empty()).map(|_| {
            "The bug needs other cases drawn first in the same process, which this file does not do, so it may pass. \
             `blendfuzz replay` draws them."
                .into()
        }));
        paragraphs.extend(sighting.blame.iter().map(|blame| blame.reason.clone()));
        paragraphs
    }
}

/// A device's driver, with all that tells its builds apart.
pub(super) fn driver(device: &DeviceIdentity) -> String {
    let mut parts = vec![device.driver_name.as_str(), &device.driver_version, &device.driver_info];
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    parts.join(", ")
}

/// The way by which a device was reached.
pub(super) fn route(device: &DeviceIdentity) -> String {
    match device.backend {
        BackendKind::Vulkan => device.backend_version.clone(),
        BackendKind::Wgpu => format!("{} on {}", device.backend_version, device.api),
        BackendKind::Cpu => "the CPU kernel".into(),
    }
}
