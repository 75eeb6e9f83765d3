//! A finding as it is stored: one fault, the case that shows it, and where it was seen.

use super::{Listing, RecordedEmulation, Standing, drawing_command, migration, title::title};
use crate::{
    backend::DeviceIdentity,
    bug::{self, Bug, Drawn, Effect, Kind, Model, Recurrence, Reproduction, Subject, Trigger, Witness},
    case::{
        Case, DynamicState, RuleSet,
        json::{self, FormatVersion},
    },
    diagnose::{Blame, Example},
    field::Field,
    lower::{self, Capabilities},
    oracle::Note,
    validate,
    worker::{Evidence, Suspect, Symptom},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the Khronos validation layer said of a case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    /// The case has not been drawn under it.
    #[default]
    NotTried,
    /// It is not installed, or does not apply to the backend.
    Absent,
    /// It said nothing.
    Clean,
    /// It said this, so the failure may be no fault of the driver.
    Messages(Vec<String>),
}

/// What the driver does, where that can be said exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Explanation {
    /// A bug's model.
    Model(Model),
    /// A portability note's difference.
    Legal(LegalDifference),
}

/// A legal difference from Direct3D, named as models are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum LegalDifference {
    /// The difference.
    Legal(Note),
}

/// What is wrong, in words and for machines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnosis {
    /// The cause, in one sentence.
    pub summary: String,
    /// The model that predicted fresh draws on the device, if one did.
    pub explanation: Option<Explanation>,
    /// The fields that make a difference, each as a phrase.
    pub fields_that_matter: Vec<String>,
    /// The fields that were varied to no effect.
    pub fields_that_do_not: Vec<Field>,
}

/// A finding as one device and backend showed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    /// The device.
    pub device: DeviceIdentity,
    /// The version of blendfuzz that saw it.
    pub blendfuzz_version: String,
    /// The pieces of state that were set dynamically. The rest was baked into pipelines.
    pub dynamic_state: Vec<String>,
    /// The rules that judged it.
    pub rules: RuleSet,
    /// How the case's formats and state were emulated.
    pub emulation: BTreeSet<RecordedEmulation>,
    /// This device's minimized case, where it differs from the finding's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// What was seen.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// How often the case failed when drawn again.
    pub reproduced: Reproduction,
    /// How many failures of the search had this cause.
    pub failures: u64,
    /// What the validation layer said.
    pub validation: Validation,
    /// Which layer is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    /// The signature of the baseline's entry that accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// Each effect that the fault had on this device, with its witnesses and guards. The finding is named for
    /// the first. A pending failure has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Bug>,
}

/// One fault, with all that is needed to reproduce it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Finding")]
pub struct Finding {
    /// The version of this format.
    pub format_version: FormatVersion<2>,
    /// The symptom, with its values, in at most 100 characters. It is made afresh whenever the file is read.
    #[serde(default)]
    pub(super) title: String,
    /// A name made from the cause. It is the file's name too.
    pub signature: String,
    /// What goes wrong.
    pub kind: Kind,
    /// The command that replays it, from the run's folder.
    pub replay: String,
    /// Why it goes wrong.
    pub diagnosis: Diagnosis,
    /// The minimized case.
    pub case: Case,
    /// Whether the minimizer finished.
    pub minimized: bool,
    /// What is necessary for it to show. Absent while the failure is pending, or if it never happened again.
    pub trigger: Option<Trigger>,
    /// Each device and backend that showed it.
    #[serde(deserialize_with = "at_least_one")]
    pub sightings: Vec<Sighting>,
    /// The case as the search met it.
    pub original: Case,
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Finding {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Current(#[serde(deserialize_with = "Finding::deserialize")] Finding);
        let mut value = serde_json::Value::deserialize(deserializer)?;
        if FormatVersion::<1>::is_that_of(&value) {
            migration::finding(&mut value).map_err(serde::de::Error::custom)?;
        }
        json::from_value(value).map(|Current(finding)| finding.titled()).map_err(serde::de::Error::custom)
    }
}

fn at_least_one<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Sighting>, D::Error> {
    let sightings = Vec::deserialize(deserializer)?;
    if sightings.is_empty() {
        Err(serde::de::Error::invalid_length(0, &"at least one sighting"))
    } else {
        Ok(sightings)
    }
}

/// The names of pieces of dynamic state, as a case's JSON spells them.
pub fn dynamic_names(pieces: DynamicState) -> Vec<String> {
    pieces.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect()
}

/// The pieces of state that a device sets dynamically for a case.
pub fn dynamic_in(case: &Case, capabilities: &Capabilities) -> DynamicState {
    case.draws.iter().map(|draw| draw.dynamic & capabilities.dynamic).collect()
}

/// The emulations that a device applies to a case.
pub fn emulation_in(case: &Case, rules: RuleSet, capabilities: &Capabilities) -> BTreeSet<RecordedEmulation> {
    let applied = validate::admit(case.clone(), rules).map(|case| lower::emulations(&case, capabilities));
    applied.into_iter().flatten().map(RecordedEmulation::Known).collect()
}

impl Sighting {
    /// A sighting of `case` on a device, not yet validated or blamed.
    fn new(
        device: &DeviceIdentity,
        capabilities: &Capabilities,
        case: &Case,
        evidence: Evidence,
        reproduced: Reproduction,
    ) -> Self {
        let rules = device.rules;
        Self {
            device: device.clone(),
            blendfuzz_version: crate::VERSION.into(),
            dynamic_state: dynamic_names(dynamic_in(case, capabilities)),
            rules,
            emulation: emulation_in(case, rules, capabilities),
            case: None,
            evidence,
            reproduced,
            failures: 1,
            validation: Validation::NotTried,
            blame: None,
            entry: None,
            effects: Vec::new(),
        }
    }

    /// Whether valid work was refused, and nothing crashed.
    pub fn is_refusal(&self) -> bool {
        self.evidence.fault.as_ref().is_some_and(|fault| fault.death().is_refusal())
    }

    /// Whether a sanitizer in the driver reported it, so that it may show on no other build.
    pub(super) fn is_sanitizer_report(&self) -> bool {
        self.evidence.fault.as_ref().is_some_and(|fault| fault.death().sanitizer_report().is_some())
    }

    /// The effects besides the one that the finding is named for.
    pub fn other_faces(&self) -> &[Bug] {
        self.effects.get(1..).unwrap_or_default()
    }

    /// What a fresh process must draw before the case, if it needs a fresh one.
    pub fn history(&self) -> Option<&[Case]> {
        let bug = self.effects.first().filter(|bug| bug.recurs == Recurrence::WithHistory)?;
        Some(&bug.witnesses.first()?.history)
    }
}

impl Diagnosis {
    /// What there is to say of a bug.
    pub(super) fn of(bug: &Bug) -> Self {
        Self {
            summary: bug.to_string(),
            explanation: Explanation::of(bug),
            fields_that_matter: bug.trigger().conditions.iter().map(ToString::to_string).collect(),
            fields_that_do_not: bug.irrelevant_fields(),
        }
    }
}

impl Explanation {
    pub(super) fn of(bug: &Bug) -> Option<Self> {
        bug.model().map(Self::Model).or(bug.note().map(|note| Self::Legal(LegalDifference::Legal(note))))
    }
}

impl Finding {
    /// Whether a document is meant as a finding.
    #[doc(hidden)]
    pub fn is_meant_by(document: &serde_json::Value) -> bool {
        document.get("sightings").or(document.get("signature")).is_some()
    }

    fn unnamed(kind: Kind, diagnosis: Diagnosis, case: Case, sighting: Sighting) -> Self {
        Self {
            format_version: FormatVersion,
            title: String::new(),
            signature: String::new(),
            kind,
            diagnosis,
            replay: String::new(),
            original: case.clone(),
            case,
            minimized: false,
            trigger: None,
            sightings: vec![sighting],
        }
    }

    /// The finding of some bugs that are one fault's faces. It is named for the first, which `example` shows.
    ///
    /// # Panics
    /// If there are none.
    pub fn new(
        effects: Vec<Bug>,
        example: Example,
        device: &DeviceIdentity,
        capabilities: &Capabilities,
    ) -> Self {
        let Example { case, original, evidence, reproduced, is_minimal } = example;
        let (first, sighting) =
            (&effects[0], Sighting::new(device, capabilities, &case, evidence, reproduced));
        let trigger = (first.recurs != Recurrence::Never).then(|| first.trigger());
        let mut finding = Self {
            original,
            minimized: is_minimal,
            trigger,
            ..Self::unnamed(first.kind(), Diagnosis::of(first), case, sighting)
        };
        finding.rename(first.signature());
        finding.sightings[0].effects = effects;
        finding.titled()
    }

    /// A failure that has not been minimized.
    pub fn pending(suspect: &Suspect, device: &DeviceIdentity, capabilities: &Capabilities) -> Self {
        let (name, what) = match suspect.symptom {
            Symptom::Fatal(kind) => (kind.to_string(), format!("a {kind}")),
            Symptom::Note(note) => {
                let note = Bug::new(Effect::Legal(note), Witness::default());
                (note.signature(), note.title())
            }
            Symptom::Wrong(bucket) => {
                let channels = if bucket.alpha { "alpha" } else { "colour" };
                (
                    format!("mismatch-{}-{channels}", bucket.format).to_ascii_lowercase(),
                    format!("wrong {channels} on {}", bucket.format),
                )
            }
        };
        let explanation = if let Symptom::Note(note) = suspect.symptom {
            Some(Explanation::Legal(LegalDifference::Legal(note)))
        } else {
            None
        };
        let summary = format!("{what}, not yet minimized");
        let diagnosis = Diagnosis {
            summary,
            explanation,
            fields_that_matter: Vec::new(),
            fields_that_do_not: Vec::new(),
        };
        let sighting = Sighting::new(
            device,
            capabilities,
            &suspect.case,
            suspect.evidence.clone(),
            Reproduction::default(),
        );
        let mut finding = Self::unnamed(suspect.symptom.kind(), diagnosis, suspect.case.clone(), sighting);
        finding.rename(name);
        finding.titled()
    }

    fn titled(self) -> Self {
        Self { title: self.title_of(&self.sightings[0]), ..self }
    }

    /// The symptom, with its values, in at most 100 characters.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The title, with the values that one of its sightings saw.
    pub fn title_of(&self, sighting: &Sighting) -> String {
        title(self.kind, self.case_of(sighting), sighting, &self.diagnosis.summary)
    }

    /// The cause in a sentence, in today's words. A pending failure has only those that were stored.
    pub fn cause(&self) -> String {
        self.sightings[0].effects.first().map_or_else(|| self.diagnosis.summary.clone(), ToString::to_string)
    }

    /// Its kind as a report words it. A refusal is stored as a crash, but is none.
    pub fn kind_in_words(&self, sighting: &Sighting) -> &'static str {
        match self.kind {
            _ if sighting.is_refusal() => "refusal",
            Kind::Crash => "crash",
            Kind::Timeout => "hang",
            Kind::Mismatch => "wrong result",
            Kind::Portability => "legal difference from Direct3D",
            Kind::Acceptance => "wrong answer to creating a state",
            Kind::Description => "wrong description of a state",
            Kind::Unconfirmed => "breaks a rule that is not confirmed on Windows",
        }
    }

    /// The text of its file. What only programs read is folded into single lines.
    pub fn file_text(&self) -> String {
        let mut folded =
            vec!["original", "pixels", "conditions", "wrong", "witnesses", "trials", "fields_that_do_not"];
        folded.extend((!self.minimized).then_some("case"));
        json::to_pretty_folding(self, &folded)
    }

    /// Gives the finding another signature.
    pub fn rename(&mut self, signature: String) {
        self.replay = drawing_command("replay", format!("findings/{signature}.json"), self.devices());
        self.signature = signature;
    }

    /// The devices that showed it.
    pub(crate) fn devices(&self) -> impl Iterator<Item = &DeviceIdentity> + Clone {
        self.sightings.iter().map(|sighting| &sighting.device)
    }

    /// The minimized case of a sighting.
    pub fn case_of<'a>(&'a self, sighting: &'a Sighting) -> &'a Case {
        sighting.case.as_ref().unwrap_or(&self.case)
    }

    /// The formats on which a sighting is known to show, its own case's first.
    pub fn formats_of(&self, sighting: &Sighting) -> Vec<String> {
        let case = self.case_of(sighting);
        let own = match sighting.evidence.wrong.first() {
            Some(wrong) => case.target(wrong.spot.slot),
            None => case.bound_targets().next().map(|(_, target)| target),
        };
        let mut formats = Vec::from_iter(own.map(|target| target.format.to_string()));
        let witnesses = sighting.effects.iter().flat_map(|bug| &bug.witnesses);
        let tried = witnesses.filter_map(|witness| witness.condition(Subject::Failing, Field::Format));
        for name in tried.flat_map(|condition| condition.fails.names(Field::Format)) {
            formats.extend((!formats.iter().any(|listed| listed == name)).then(|| name.to_owned()));
        }
        formats
    }

    /// A sighting as a summary lists it.
    pub fn listing(&self, sighting: &Sighting, standing: Standing) -> Listing {
        let (signature, summary) = (self.signature.clone(), self.diagnosis.summary.clone());
        Listing {
            standing,
            kind: self.kind,
            signature,
            title: self.title_of(sighting),
            summary,
            failures: sighting.failures,
            regression: None,
            blame: sighting.blame.as_ref().map(|blame| blame.layer.clone()),
        }
    }

    /// Whether two findings should be shown as one. On one device that is for [`bug::group`] to say. Across
    /// devices they must have the same symptom.
    pub fn belongs_with(&self, other: &Self) -> bool {
        let pairs =
            self.sightings.iter().flat_map(|own| other.sightings.iter().map(move |theirs| (own, theirs)));
        let mut pairs = pairs.filter(|(own, theirs)| !own.effects.is_empty() && !theirs.effects.is_empty());
        pairs.any(|(own, theirs)| {
            if own.device == theirs.device {
                bug::group(&[&own.effects, &theirs.effects], own.rules).len() == 1
            } else {
                bug::has_same_symptom(&own.effects[0], &theirs.effects[0])
            }
        })
    }

    /// Takes over the sightings of a finding that belongs with it. Where both have one of a device, it gains
    /// the effects that it does not accept yet.
    pub fn absorb(&mut self, other: &Self) {
        for sighting in &other.sightings {
            let case = Some(other.case_of(sighting)).filter(|case| **case != self.case).cloned();
            let Some(own) = self.sightings.iter_mut().find(|own| own.device == sighting.device) else {
                self.sightings.push(Sighting { case, ..sighting.clone() });
                // The command that replays it must reach the new device too.
                self.rename(self.signature.clone());
                continue;
            };
            own.failures = own.failures.saturating_add(sighting.failures);
            let known: Vec<_> = own.effects.iter().collect();
            let news: Vec<_> = sighting
                .effects
                .iter()
                .filter(|bug| {
                    !(known.contains(bug) || (bug.has_case() && bug::is_accepted(bug, own.rules, &known)))
                })
                .cloned()
                .collect();
            own.effects.extend(news);
        }
    }

    /// The legal difference from Direct3D that it is, if it is a portability note.
    pub fn note(&self) -> Option<Note> {
        match self.diagnosis.explanation? {
            Explanation::Legal(LegalDifference::Legal(note)) => Some(note),
            Explanation::Model(_) => None,
        }
    }

    /// Whether its case's state is to be created and not drawn with, and so may be illegal.
    pub fn is_of_creation(&self) -> bool {
        self.sightings[0].evidence.answer.is_some()
    }

    /// What a sighting recorded, as a failure to be investigated again.
    pub fn suspect(&self, sighting: &Sighting) -> Option<Suspect> {
        let (case, evidence) = (self.case_of(sighting).clone(), sighting.evidence.clone());
        if let Some(note) = self.note() {
            return Some(Suspect::new(case, Symptom::Note(note), evidence));
        }
        if let Some(fault) = evidence.fault {
            return Some(Suspect::of_fault(case, fault));
        }
        let image = evidence.pixels.filter(|image| image.fits(&case))?;
        let drawn = Drawn::judged(validate::admit(case, sighting.rules).ok()?, image);
        drawn.failures().first().map(|failure| Suspect::of_failure(&drawn, failure))
    }
}
