//! What goes to a worker and what comes back: a range and the known bugs in, counts and a bounded
//! sample of failures out.

use super::{DriverFault, Evidence};
use crate::{
    bug::{Bucket, Drawn, Expectation, Failure, Kind},
    case::{Case, DynamicState},
    desc::{ALPHA, Factor},
    format::Format,
    generate::{CaseFeature, Plan},
    oracle::{FormatTally, Judgement, Note},
    validate::ValidCase,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

/// A range of cases to search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Which case has which position.
    pub plan: Plan,
    /// The positions to search.
    pub positions: Range<u64>,
    /// The most cases that go in one batch.
    pub batch_size: usize,
    /// The batches to count without drawing, by number.
    pub skipped_batches: Vec<usize>,
    /// The only batches to search, if not all.
    pub only_batches: Option<Vec<usize>>,
    /// The threads that share the work.
    pub threads: usize,
    /// Failures that these accept are only counted, and cases that would kill the driver are left out.
    pub known: Vec<Expectation>,
}

impl Job {
    /// The positions in each batch.
    pub fn batches(&self) -> Vec<Vec<u64>> {
        self.plan.batches(self.positions.clone(), self.batch_size)
    }
}

/// How many failing states had each source factor with each destination factor.
pub type FactorCounts = BTreeMap<Factor, BTreeMap<Factor, u64>>;

/// Which factors a sweep's failing states had.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailingFactors {
    /// The colour equations of states with wrong colour.
    pub colour: FactorCounts,
    /// The alpha equations of states with wrong alpha.
    pub alpha: FactorCounts,
}

impl FailingFactors {
    pub(super) fn record(&mut self, drawn: &Drawn, failure: &Failure) {
        let state = drawn.case.states()[failure.site.draw].target(failure.site.spot.slot);
        for (counts, equation, alpha) in
            [(&mut self.colour, state.colour, false), (&mut self.alpha, state.alpha, true)]
        {
            if state.blend_enable && failure.spots.iter().any(|spot| (spot.channel == ALPHA) == alpha) {
                *counts.entry(equation.src).or_default().entry(equation.dest).or_default() += 1;
            }
        }
    }

    /// Adds other counts to these.
    pub fn add(&mut self, other: &Self) {
        for (into, from) in [(&mut self.colour, &other.colour), (&mut self.alpha, &other.alpha)] {
            for (&src, dests) in from {
                dests.iter().for_each(|(&dest, count)| {
                    *into.entry(src).or_default().entry(dest).or_default() += count
                });
            }
        }
    }

    /// Whether no state failed.
    pub fn is_empty(&self) -> bool {
        self.colour.is_empty() && self.alpha.is_empty()
    }
}

/// What became of the cases of one of the user's own states.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StateTally {
    /// Cases drawn and judged, or compared.
    pub judged: u64,
    /// How often a target came out wrong, a case came out differently, or the driver could not survive one.
    pub failures: u64,
    /// The formats on which that happened.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failing_formats: BTreeSet<Format>,
    /// Why some cases were left out, if any were.
    pub left_out: Option<String>,
}

impl StateTally {
    /// Adds another tally to this one.
    pub fn add(&mut self, other: &Self) {
        self.judged += other.judged;
        self.failures += other.failures;
        self.failing_formats.extend(&other.failing_formats);
        self.left_out = self.left_out.take().or_else(|| other.left_out.clone());
    }
}

/// What became of some cases. Each is drawn, rejected or unsupported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// Cases generated.
    pub cases: u64,
    /// Those drawn and judged.
    pub drawn: u64,
    /// Those that the validator turned away, as invalid or as undefined in the backend's API.
    pub rejected: u64,
    /// Those that the device could not draw.
    pub unsupported: u64,
    /// How many of those had each reason.
    pub unsupported_reasons: BTreeMap<String, u64>,
    /// What was judged on each format.
    pub formats: BTreeMap<Format, FormatTally>,
    /// Which factors a sweep's failing states had.
    #[serde(default, skip_serializing_if = "FailingFactors::is_empty")]
    pub failing_factors: FailingFactors,
    /// How many of the judged states used each feature.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, u64>")]
    pub features: BTreeMap<CaseFeature, u64>,
    /// What became of each of the user's own states, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_states: BTreeMap<String, StateTally>,
}

impl Counts {
    /// Counts the features of an image's judged states: the general ones, and those `asked` for. State is
    /// dynamic only if it is among what the device `can_set`.
    pub(super) fn count_features(
        &mut self,
        case: &ValidCase,
        judgement: &Judgement,
        asked: &[CaseFeature],
        can_set: DynamicState,
    ) {
        let general = CaseFeature::GENERAL;
        for &feature in general.iter().chain(asked.iter().filter(|feature| !general.contains(feature))) {
            let in_draw = |(draw, &slots): (usize, &u16)| {
                let counts =
                    feature != CaseFeature::DynamicState || case.draws[draw].dynamic.intersects(can_set);
                let judged = (0..case.slot_count()).filter(|slot| counts && slots >> slot & 1 == 1);
                judged.filter(|&slot| feature.is_used(case, draw, &case.states()[draw], slot)).count() as u64
            };
            let draws = if feature.may_be_in(case) { &judgement.judged_slots[..] } else { &[] };
            *self.features.entry(feature).or_default() += draws.iter().enumerate().map(in_draw).sum::<u64>();
        }
    }

    /// Counts cases that the device could not draw.
    pub fn add_unsupported(&mut self, reason: String, count: u64) {
        self.unsupported += count;
        *self.unsupported_reasons.entry(reason).or_default() += count;
    }

    /// Adds other counts to these.
    pub fn add(&mut self, other: &Self) {
        self.cases += other.cases;
        self.drawn += other.drawn;
        self.rejected += other.rejected;
        other
            .unsupported_reasons
            .iter()
            .for_each(|(reason, &count)| self.add_unsupported(reason.clone(), count));
        other.formats.iter().for_each(|(&format, tally)| self.formats.entry(format).or_default().add(tally));
        self.failing_factors.add(&other.failing_factors);
        other
            .features
            .iter()
            .for_each(|(&feature, count)| *self.features.entry(feature).or_default() += count);
        for (name, tally) in &other.own_states {
            self.own_states.entry(name.clone()).or_default().add(tally);
        }
    }

    /// The tallies of all formats together.
    pub fn total(&self) -> FormatTally {
        let mut total = FormatTally::default();
        self.formats.values().for_each(|tally| total.add(tally));
        total
    }
}

/// How a case went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Symptom {
    /// The driver crashed or hung.
    Fatal(Kind),
    /// It left wrong pixels.
    Wrong(Bucket),
    /// It left pixels that only Direct3D refuses.
    Note(Note),
}

impl Symptom {
    /// The kind of finding that it leads to.
    pub fn kind(self) -> Kind {
        match self {
            Self::Fatal(kind) => kind,
            Self::Wrong(_) => Kind::Mismatch,
            Self::Note(_) => Kind::Portability,
        }
    }
}

/// A case that went wrong for no known cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspect {
    /// The case.
    pub case: Case,
    /// How it went wrong.
    pub symptom: Symptom,
    /// What was seen, which is all there is if it never happens again.
    pub evidence: Evidence,
    /// What its process drew just before, if it is a probe's. A search's is made again from its plan.
    #[serde(skip)]
    pub history: Vec<Arc<Case>>,
    /// The last position of its batch, if it is a search's.
    pub position: Option<u64>,
}

impl Suspect {
    /// A case with no known past.
    pub fn new(case: Case, symptom: Symptom, evidence: Evidence) -> Self {
        Self { case, symptom, evidence, history: Vec::new(), position: None }
    }

    /// A failure in an image.
    pub fn of_failure(drawn: &Drawn, failure: &Failure) -> Self {
        let (symptom, evidence) =
            (Symptom::Wrong(drawn.bucket(failure)), Evidence::of(drawn, &failure.spots));
        Self::new(Case::clone(&drawn.case), symptom, evidence)
    }

    /// A case that the driver died or hung on.
    pub fn of_fault(case: Case, fault: DriverFault) -> Self {
        Self::new(case, Symptom::Fatal(fault.kind), fault.into())
    }
}

/// What a job found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobReport {
    /// What became of its cases.
    pub counts: Counts,
    /// How many failures each of the job's known bugs accepts.
    pub known_failures: Vec<u64>,
    /// How many of the others fell in each bucket.
    pub buckets: Vec<(Bucket, u64)>,
    /// The batches that they were in, by number.
    pub failing_batches: BTreeSet<usize>,
    /// How many of those failures were sampled.
    pub sampled: usize,
    /// The sample, and a case for each new portability note.
    pub suspects: Vec<Suspect>,
}

impl JobReport {
    /// Whether some failures of unknown cause were only counted.
    pub fn overflowed(&self) -> bool {
        self.buckets.iter().map(|bucket| bucket.1).sum::<u64>() > self.sampled as u64
    }
}
