//! Counts of the channels that were compared on one format.

use super::{FormatComparison, Legality, Share};
use crate::{
    desc::{Equation, Factor},
    format::Format,
    worker::Stage,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// How many of the factors and ops that differ most are named.
const MOST_NAMED: usize = 8;
/// They are ranked as if this many more channels had agreed, so that one that was hardly drawn does not lead.
const UNSEEN_AGREEMENTS: u64 = 64;

/// How many things were compared, and how many of them differ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub compared: u64,
    pub differing: u64,
}

impl Count {
    pub fn add(&mut self, other: Self) {
        self.compared += other.compared;
        self.differing += other.differing;
    }

    pub fn share(self) -> f64 {
        self.differing as f64 / self.compared.max(1) as f64
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub stages: FxHashMap<Stage, Count>,
    /// Channels that were left out, since a device's API allows anything there.
    pub undefined: u64,
    /// How many differences were each number of codes wide. Those of a NaN from a number are under `None`.
    pub codes: BTreeMap<Option<u64>, u64>,
    pub legality: Legality,
}

/// The factors of an equation, unless its op ignores them.
pub(super) fn factors(equation: Equation) -> Option<(Factor, Factor)> {
    equation.op.uses_factors().then_some((equation.src, equation.dest))
}

/// The fields that make up a stage, each with its value.
fn fields(stage: Stage) -> Vec<String> {
    let (equation, half) = match stage {
        Stage::Colour(equation) => (equation, ""),
        Stage::Alpha(equation) => (equation, "Alpha"),
        other => return vec![other.to_string()],
    };
    let factors = factors(equation)
        .map(|(src, dest)| [format!("SrcBlend{half} {src}"), format!("DestBlend{half} {dest}")]);
    factors.into_iter().flatten().chain([format!("BlendOp{half} {}", equation.op)]).collect()
}

/// A range of distances, such as `3-4`. Ranges double in width.
fn range_of(codes: Option<u64>) -> String {
    match codes {
        None => "NaN".into(),
        Some(codes @ ..=2) => codes.to_string(),
        Some(codes @ ..=16) => format!("{}-{}", codes.next_power_of_two() / 2 + 1, codes.next_power_of_two()),
        Some(_) => "17+".into(),
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        other.stages.iter().for_each(|(&stage, &count)| self.stages.entry(stage).or_default().add(count));
        other.codes.iter().for_each(|(&codes, count)| *self.codes.entry(codes).or_default() += count);
        self.undefined += other.undefined;
        self.legality.add(&other.legality);
    }

    fn most_different(&self) -> Vec<Share> {
        let mut counts = BTreeMap::<String, Count>::new();
        for (&stage, &count) in &self.stages {
            fields(stage).into_iter().for_each(|field| counts.entry(field).or_default().add(count));
        }
        let mut counts = Vec::from_iter(counts.into_iter().filter(|(_, count)| count.differing > 0));
        let weight = |count: &Count| count.differing as f64 / (count.compared + UNSEEN_AGREEMENTS) as f64;
        counts.sort_by(|(_, a), (_, b)| weight(b).total_cmp(&weight(a)));
        let share = |(field, Count { compared, differing })| Share { field, compared, differing };
        counts.into_iter().take(MOST_NAMED).map(share).collect()
    }

    pub fn into_result(self, format: Format) -> FormatComparison {
        let mut total = Count::default();
        self.stages.values().for_each(|&count| total.add(count));
        let mut codes = serde_json::Map::new();
        for (&distance, count) in &self.codes {
            let sum = codes.entry(range_of(distance)).or_insert(0.into());
            *sum = (sum.as_u64().unwrap_or(0) + count).into();
        }
        FormatComparison {
            format,
            channels: total.compared,
            differing: total.differing,
            most_codes: Some(self.codes.keys().flatten().copied().max().unwrap_or(0)),
            undefined: self.undefined,
            codes,
            legality: Some(self.legality),
            most_different: self.most_different(),
            equations: Vec::new(),
            example: None,
            stages: self.stages,
        }
    }
}
