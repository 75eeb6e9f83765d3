//! A finding: one cause, the case that shows it, and where it was seen.

use crate::{
    backend::DeviceIdentity,
    case::{Case, DynamicState, RuleSet, json::FormatVersion},
    cause::{Cause, Explanation, Field, Kind, Trigger},
    diagnose::{Blame, Discovery, Reproduction},
    lower::{self, Capabilities},
    validate,
    worker::{Evidence, Suspect, Symptom},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// What is wrong, in words and for machines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnosis {
    /// The cause, in one sentence.
    pub summary: String,
    /// The explanation that fitted fresh draws on the device, if one did.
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
    pub emulation: Vec<String>,
    /// This device's minimized case, where it differs from the finding's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// This device's trigger, where it differs from the finding's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// Other faces of the same bug.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Cause>,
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
}

/// One cause, with all that is needed to reproduce it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    /// The version of this format.
    pub format_version: FormatVersion,
    /// A name made from the cause. It is the file's name too.
    pub signature: String,
    /// What goes wrong.
    pub kind: Kind,
    /// Why.
    pub diagnosis: Diagnosis,
    /// The command that replays it, from the run's folder.
    pub replay: String,
    /// The minimized case.
    pub case: Case,
    /// Whether the minimizer finished.
    pub minimized: bool,
    /// Which cases it hits. Absent while the failure is pending, or if it never happened again.
    pub trigger: Option<Trigger>,
    /// Each device and backend that showed it.
    #[serde(deserialize_with = "at_least_one")]
    pub sightings: Vec<Sighting>,
    /// The case as the search met it.
    pub original: Case,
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

impl Sighting {
    /// A sighting of `case` on a device, not yet validated or blamed.
    pub fn new(
        device: &DeviceIdentity,
        capabilities: &Capabilities,
        case: &Case,
        evidence: Evidence,
        reproduced: Reproduction,
    ) -> Self {
        let rules = device.backend.rules();
        let emulation =
            validate::admit(case.clone(), rules).map(|case| lower::emulations(&case, capabilities));
        Self {
            device: device.clone(),
            blendfuzz_version: crate::VERSION.into(),
            dynamic_state: dynamic_names(dynamic_in(case, capabilities)),
            rules,
            emulation: emulation.ok().filter(|_| device.api != "cpu").unwrap_or_default(),
            case: None,
            trigger: None,
            variants: Vec::new(),
            evidence,
            reproduced,
            failures: 1,
            validation: Validation::NotTried,
            blame: None,
        }
    }
}

impl Finding {
    /// The finding of a cause, with its minimized case.
    pub fn new(cause: Cause, case: Case, sighting: Sighting) -> Self {
        let mut finding = Self {
            format_version: FormatVersion,
            signature: String::new(),
            kind: cause.kind,
            diagnosis: Diagnosis {
                summary: cause.to_string(),
                explanation: cause.explanation,
                fields_that_matter: cause.trigger.conditions.iter().map(ToString::to_string).collect(),
                fields_that_do_not: Vec::new(),
            },
            replay: String::new(),
            original: case.clone(),
            case,
            minimized: true,
            trigger: None,
            sightings: vec![sighting],
        };
        finding.rename(cause.signature());
        finding.trigger = Some(cause.trigger);
        finding
    }

    /// The finding of an investigation.
    pub fn discovered(
        discovery: Discovery,
        original: &Case,
        device: &DeviceIdentity,
        capabilities: &Capabilities,
    ) -> Self {
        let sighting =
            Sighting::new(device, capabilities, &discovery.case, discovery.evidence, discovery.reproduction);
        let mut finding = Self {
            original: original.clone(),
            minimized: discovery.minimal,
            ..Self::new(discovery.cause, discovery.case, sighting)
        };
        finding.diagnosis.fields_that_do_not = discovery.irrelevant;
        finding
    }

    /// A failure whose cause has not been learnt: it is pending, or was tried again and did not return.
    pub fn unexplored(
        suspect: &Suspect,
        retried: Option<Reproduction>,
        device: &DeviceIdentity,
        capabilities: &Capabilities,
    ) -> Self {
        let reproduced = retried.unwrap_or(Reproduction { failed: 0, tries: 0 });
        let sighting =
            Sighting::new(device, capabilities, &suspect.case, suspect.evidence.clone(), reproduced);
        let cause = Cause { kind: suspect.symptom.kind(), trigger: Trigger::default(), explanation: None };
        let mut finding =
            Self { minimized: false, trigger: None, ..Self::new(cause, suspect.case.clone(), sighting) };
        let (name, what) = match suspect.symptom {
            Symptom::Fatal(kind) => (kind.to_string(), format!("a {kind}")),
            Symptom::Note(note) => (Cause::from(note).signature(), Cause::from(note).to_string()),
            Symptom::Wrong(bucket) => {
                let channels = if bucket.alpha { "alpha" } else { "colour" };
                (
                    format!("mismatch-{}-{channels}", bucket.format).to_ascii_lowercase(),
                    format!("wrong {channels} on {}", bucket.format),
                )
            }
        };
        finding.diagnosis.summary = match retried {
            Some(Reproduction { tries, .. }) => format!("{what}, seen once and not again in {tries} tries"),
            None => format!("{what}, not yet minimized"),
        };
        finding.rename(if retried.is_some() { format!("once-{name}") } else { name });
        finding
    }

    /// Gives the finding another signature.
    pub fn rename(&mut self, signature: String) {
        self.replay = format!("blendfuzz replay findings/{signature}.json");
        self.signature = signature;
    }

    /// The minimized case of a sighting.
    pub fn case_of<'a>(&'a self, sighting: &'a Sighting) -> &'a Case {
        sighting.case.as_ref().unwrap_or(&self.case)
    }

    /// The cause of a sighting, if it has been learnt.
    pub fn cause_of(&self, sighting: &Sighting) -> Option<Cause> {
        let trigger = sighting.trigger.as_ref().or(self.trigger.as_ref())?.clone();
        Some(Cause { kind: self.kind, trigger, explanation: self.diagnosis.explanation })
    }

    /// That cause, then its variants.
    pub fn causes_of(&self, sighting: &Sighting) -> Vec<Cause> {
        self.cause_of(sighting).into_iter().chain(sighting.variants.iter().cloned()).collect()
    }

    /// Whether two findings are one bug, whatever their seeds and devices.
    pub fn has_same_cause(&self, other: &Self) -> bool {
        if self.trigger.is_none() || other.trigger.is_none() {
            return self.trigger == other.trigger && self.signature == other.signature;
        }
        let faces = |finding: &Self| -> Vec<(Cause, Case)> {
            let of = |sighting| {
                finding
                    .causes_of(sighting)
                    .into_iter()
                    .map(move |cause| (cause, finding.case_of(sighting).clone()))
            };
            finding.sightings.iter().flat_map(of).collect()
        };
        let theirs = faces(other);
        faces(self).iter().any(|(cause, case)| {
            theirs.iter().any(|(other, other_case)| cause.is_same(case, other, other_case))
        })
    }

    /// Takes over the sightings of another finding of the same cause. Each replaces an earlier one
    /// of its device.
    pub fn absorb(&mut self, other: &Self) {
        for sighting in &other.sightings {
            let case = Some(other.case_of(sighting)).filter(|case| **case != self.case).cloned();
            let trigger = other
                .cause_of(sighting)
                .map(|cause| cause.trigger)
                .filter(|trigger| Some(trigger) != self.trigger.as_ref());
            let sighting = Sighting { case, trigger, ..sighting.clone() };
            match self.sightings.iter_mut().find(|own| own.device == sighting.device) {
                Some(own) => *own = sighting,
                None => self.sightings.push(sighting),
            }
        }
    }

    /// The failure of a sighting, to be investigated again.
    pub fn suspect_of(&self, sighting: &Sighting) -> Suspect {
        let case = self.case_of(sighting).clone();
        let symptom = match (self.kind, self.diagnosis.explanation) {
            (_, Some(Explanation::Legal(note))) => Symptom::Note(note),
            (Kind::Crash | Kind::Timeout, _) => Symptom::Fatal(self.kind),
            _ => Symptom::wrong_at(
                &case,
                sighting.evidence.wrong.first().map(|wrong| wrong.spot).unwrap_or_default(),
            ),
        };
        Suspect { case, symptom, evidence: sighting.evidence.clone() }
    }
}
