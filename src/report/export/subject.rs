//! What is exported: a case, and the sighting of it if it comes from a finding.

use super::{ExportError, Language};
use crate::{
    backend::{
        DeviceIdentity, Selector,
        registry::{self, Registration},
    },
    bug::Kind,
    case::Case,
    diagnose::StateSetting,
    report::{Finding, Sighting},
};

/// A case to export, with what is known of its failure.
#[derive(Clone, Copy)]
pub struct ExportSubject<'a> {
    pub(super) case: &'a Case,
    pub(super) seen: Option<(&'a Finding, &'a Sighting)>,
}

impl<'a> ExportSubject<'a> {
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
        let suited = language.and_then(drawn_like).unwrap_or(registry::PRIMARY);
        let selected = finding
            .sightings
            .iter()
            .filter(|sighting| device.is_none_or(|selector| selector.matches(&sighting.device)))
            .map(|sighting| {
                (sighting, Self { case: finding.case_of(sighting), seen: Some((finding, sighting)) })
            });
        let best = selected.min_by_key(|(sighting, subject)| {
            (sighting.device.backend != suited.name, subject.setting_through(suited).is_none())
        });
        best.map(|(_, subject)| subject).ok_or_else(|| {
            let known = finding.sightings.iter().map(|sighting| sighting.device.selector().to_string());
            ExportError::NoSighting {
                asked: device.cloned().unwrap_or(suited.into()),
                known: known.collect::<Vec<_>>().join(", "),
            }
        })
    }

    /// The language of a program that shows the fault, if there is one: on the bare driver if it shows there,
    /// and otherwise through the backend that found it.
    pub fn program_language(&self) -> Option<Language> {
        let own = self.sighting().and_then(|sighting| sighting.device.registration());
        let backends = [registry::PRIMARY].into_iter().chain(own).chain(registry::ALL.iter().copied());
        let mut showing = backends.filter(|backend| self.setting_through(backend).is_some());
        showing.find_map(|backend| backend.programs.first().copied())
    }

    /// The language to use when none is asked for.
    pub fn usual_language(&self) -> Language {
        self.program_language().unwrap_or(Language::Markdown)
    }

    /// How a backend must set the case's state to show the fault, if it is known to show it on the same driver.
    fn setting_through(&self, backend: &Registration) -> Option<StateSetting> {
        match self.sighting() {
            Some(Sighting { device, blame, .. }) if device.backend != backend.name => {
                let mut failures = blame.as_ref()?.failures_on(device);
                failures.find(|trial| trial.device.backend == backend.name).map(|trial| trial.state)
            }
            _ => Some(StateSetting::Recorded),
        }
    }

    /// How an export must set the case's state to show the fault.
    pub(super) fn setting_for(&self, language: Language) -> Result<StateSetting, ExportError> {
        let Some((backend, sighting)) = drawn_like(language).zip(self.sighting()) else {
            return Ok(StateSetting::Recorded);
        };
        self.setting_through(backend).ok_or_else(|| ExportError::NotShown {
            device: sighting.device.selector(),
            through: backend.title,
            instead: self.usual_language(),
        })
    }

    /// What a program says if it [needs a sanitizer](Self::needs_sanitizer).
    pub(super) const NEEDS_SANITIZER: &'static str = "Run it on a driver that was built with AddressSanitizer, and with the sanitizer in the program too. On another build it may pass.";

    /// What a program says of [`Self::with_telling_contents`].
    pub(super) const OTHER_CONTENTS: &'static str = "The program fills its targets with other values, and not with the zeros that new memory holds anyway.";

    /// The same with its bug's witness for a case, if it only clears or uploads zeros. In a new process those are
    /// read back even if they are lost.
    pub(super) fn with_telling_contents(&self) -> Option<Self> {
        let is_blank = |case: &Case| {
            case.bound_targets().flat_map(|(_, target)| &target.dest).all(|texel| texel.0 == [0; 4])
        };
        let case = self.sighting()?.effects.first()?.witnesses.first()?.case.as_ref()?;
        let are_undrawn = self.case.draws.is_empty() && case.draws.is_empty();
        (are_undrawn && is_blank(self.case) && !is_blank(case)).then_some(Self { case, ..*self })
    }

    pub(super) fn sighting(&self) -> Option<&'a Sighting> {
        Some(self.seen?.1)
    }

    /// What a Direct3D runtime should have done with the state and what it did, if that is what was found.
    pub(super) fn answer(&self) -> Option<(String, String)> {
        Some(self.sighting()?.evidence.answer.as_ref()?.expected_and_observed(self.case))
    }

    /// Whether a program shows the fault only with AddressSanitizer in it and in the driver.
    pub(super) fn needs_sanitizer(&self) -> bool {
        self.sighting().is_some_and(Sighting::is_sanitizer_report)
    }

    /// The command that builds the C program.
    pub(super) fn c_compilation(&self) -> &'static str {
        if self.needs_sanitizer() { "cc -fsanitize=address repro.c -lvulkan" } else { "cc repro.c -lvulkan" }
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
            format!("{}.", finding.title_of(sighting)),
            format!("Found by blendfuzz. Its diagnosis: {}.", finding.cause()),
            format!("Seen on {}; driver {}; through {}.", device.name, driver(device), route(device)),
        ];
        paragraphs
            .extend(sighting.evidence.fault.iter().map(|fault| format!("What happened: {}.", fault.detail)));
        paragraphs.extend(self.needs_sanitizer().then(|| Self::NEEDS_SANITIZER.into()));
        paragraphs.extend(sighting.history().filter(|history| !history.is_empty()).map(|_| {
            "The bug needs other cases drawn first in the same process, which this file does not do, so it may pass. \
             `blendfuzz replay` draws them."
                .into()
        }));
        paragraphs.extend((self.case != finding.case_of(sighting)).then(|| Self::OTHER_CONTENTS.into()));
        paragraphs.extend(sighting.blame.iter().map(|blame| blame.reason.clone()));
        paragraphs
    }
}

/// The backend that a language's programs draw like. The other languages only describe.
fn drawn_like(language: Language) -> Option<&'static Registration> {
    registry::ALL.iter().copied().find(|backend| backend.programs.contains(&language))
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
    if device.is_reference() || device.backend_version.is_empty() {
        return format!("the {} backend", device.backend);
    }
    let layers = device.installed_layers().map(|layer| format!("{} {}", layer.name, layer.version));
    let api = (device.api != device.backend)
        .then(|| registry::api_title(&device.api).unwrap_or(&device.api).to_owned());
    Vec::from_iter([device.backend_version.clone()].into_iter().chain(layers).chain(api)).join(" on ")
}
