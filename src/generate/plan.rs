//! Which case has which index, for a run or a sweep.

use super::{
    Aim, CaseFeature, DRAW_BYTES, Dialect, LAYOUT_BYTES, Mix, OwnState, Subject, Sweep, cases,
    compiled::{Compiled, Reuse},
    large,
    mix::CASES_TO_A_LAYOUT,
    pack,
};
use crate::case::Case;
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, ops::Range, str::FromStr};

/// How many cases stand for the generator in its fingerprint.
const FINGERPRINTED_CASES: u64 = 256;

/// Mixes numbers into a seed (SplitMix64's finalizer).
pub fn mix(parts: &[u64]) -> u64 {
    parts.iter().fold(0x9e37_79b9_7f4a_7c15, |state: u64, part| {
        let mut z = state.wrapping_add(*part).wrapping_add(0x9e37_79b9_7f4a_7c15);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    })
}

/// The bytes that case `index` of a run is made from, in the software mix.
pub fn case_bytes(seed: u64, index: u64) -> Vec<u8> {
    bytes_in_layout(seed, index / CASES_TO_A_LAYOUT, index)
}

fn bytes_in_layout(seed: u64, layout: u64, index: u64) -> Vec<u8> {
    let (mut layout, mut draws) =
        (Rng::with_seed(mix(&[seed, 0, layout])), Rng::with_seed(mix(&[seed, 1, index])));
    let count = [1, 1, 2, 2, 3, 3, 4, 6][draws.u8(..8) as usize];
    // Not `Rng::fill`, whose bytes depend on the machine's endianness.
    let bytes = |rng: &mut Rng, length: usize| {
        (0..length / 8).flat_map(|_| rng.u64(..).to_le_bytes()).collect::<Vec<_>>()
    };
    [bytes(&mut layout, LAYOUT_BYTES), bytes(&mut draws, count * DRAW_BYTES)].concat()
}

/// The case that a fuzzer's input stands for.
pub fn case_from_bytes(bytes: &[u8]) -> Case {
    Case::arbitrary(&mut Unstructured::new(bytes)).expect("missing bytes read as zeros")
}

/// One machine's part of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Which part, from 1.
    pub number: u32,
    /// Of how many.
    pub count: u32,
}

impl Shard {
    /// The only part.
    pub const WHOLE: Self = Self { number: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or_else(|| format!("expected I/N with I from 1 to N, such as 2/8, found {text:?}"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The cases of a search. Case *i* follows from the plan and *i* alone.
///
/// Shards take turns at *units* of consecutive cases, so that those which share their targets stay together. A *position*
/// counts only the shard's own cases, from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// The seed.
    pub seed: u64,
    /// This machine's part.
    pub shard: Shard,
    /// The number of cases over all shards, if limited.
    pub cases: Option<u64>,
    /// The states to enumerate; absent for a run, which generates its cases.
    pub sweep: Option<Sweep>,
    /// The API that the cases are written for. A search takes that of each device.
    #[serde(default, skip_serializing_if = "Dialect::is_default")]
    #[doc(hidden)]
    pub dialect: Dialect,
    /// How a run's cases are weighted. A search takes what suits each device.
    #[serde(default, skip_serializing_if = "Mix::is_default")]
    #[doc(hidden)]
    pub mix: Mix,
    /// The formats and features that the cases are steered to.
    #[serde(default, skip_serializing_if = "Aim::is_empty")]
    #[doc(hidden)]
    pub aim: Aim,
    /// The user's own states, which take turns in place of generated ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub states: Vec<OwnState>,
    /// Those of the user's states that are not drawn, by name, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[doc(hidden)]
    pub undrawn_states: BTreeMap<String, String>,
}

impl Plan {
    /// An endless run.
    pub fn run(seed: u64) -> Self {
        Self {
            seed,
            shard: Shard::WHOLE,
            cases: None,
            sweep: None,
            dialect: Dialect::default(),
            mix: Mix::default(),
            aim: Aim::default(),
            states: Vec::new(),
            undrawn_states: BTreeMap::new(),
        }
    }

    /// This plan, ending after so many cases.
    pub fn with_cases(self, cases: u64) -> Self {
        Self { cases: Some(cases), ..self }
    }

    /// This plan, with a sweep's states in place of generated cases.
    pub fn with_sweep(self, sweep: Sweep) -> Self {
        Self { sweep: Some(sweep.in_dialect(self.dialect)), ..self }
    }

    /// This plan, with cases for another API.
    pub fn in_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, sweep: self.sweep.map(|sweep| sweep.in_dialect(dialect)), ..self }
    }

    /// This plan, with its cases weighted in another way. Only generated cases of ordinary size have a choice.
    pub fn in_mix(self, mix: Mix) -> Self {
        let has_choice = self.sweep.is_none() && self.states.is_empty() && !self.aim.has(CaseFeature::Large);
        Self { mix: if has_choice { mix } else { Mix::default() }, ..self }
    }

    /// The number of cases in a unit.
    #[doc(hidden)]
    pub fn unit(&self) -> u64 {
        if self.sweep.is_some() { Sweep::UNIT } else { self.mix.cases_to_a_unit() }
    }

    /// The number of positions in this shard, if the plan ends.
    pub fn positions(&self) -> Option<u64> {
        let has_only_cases = !self.states.is_empty()
            && self.states.iter().all(|state| matches!(state.subject, Subject::Case(_)));
        let one_round = has_only_cases.then(|| self.states.len() as u64 * self.unit());
        let total =
            [self.cases, self.sweep.as_ref().map(Sweep::indices), one_round].into_iter().flatten().min()?;
        let round = self.unit() * u64::from(self.shard.count);
        let last = (total % round).saturating_sub(self.unit() * u64::from(self.shard.number - 1));
        Some(total / round * self.unit() + last.min(self.unit()))
    }

    /// The index, over all shards, of the case at a position.
    #[doc(hidden)]
    pub fn index(&self, position: u64) -> u64 {
        let unit = position / self.unit() * u64::from(self.shard.count) + u64::from(self.shard.number - 1);
        unit * self.unit() + position % self.unit()
    }

    /// The user's state that has its turn at a position.
    #[doc(hidden)]
    pub fn state(&self, position: u64) -> Option<&OwnState> {
        let turn = (self.index(position) / self.unit()).checked_rem(self.states.len() as u64)?;
        Some(&self.states[turn as usize])
    }

    /// A problem if some of the user's states that are this shard's were not `reached`.
    #[doc(hidden)]
    pub fn unreached_states(&self, reached: usize) -> Option<String> {
        let turns = (0..self.states.len() as u64)
            .filter(|turn| turn % u64::from(self.shard.count) + 1 == u64::from(self.shard.number));
        let missed = turns.count().saturating_sub(reached);
        (missed > 0).then(|| format!("{missed} of the states were not reached; give more --time or --cases"))
    }

    /// The case at a position. A few positions may have none, to fill a unit.
    pub fn case(&self, position: u64) -> Option<Case> {
        self.cases_at([position]).next()
    }

    /// The cases at some positions. Those of one batch are made faster together.
    #[doc(hidden)]
    pub fn cases_at(&self, positions: impl IntoIterator<Item = u64>) -> impl Iterator<Item = Case> {
        let mut compiled: Option<(u64, Vec<Compiled>)> = None;
        positions.into_iter().filter_map(move |position| {
            let (index, unit) = (self.index(position), self.unit());
            match (&self.sweep, self.state(position)) {
                (Some(sweep), _) => sweep.case(self.seed, index),
                (None, Some(OwnState { subject, .. })) => {
                    let round = index / unit / self.states.len() as u64;
                    let is_first = round == 0 && index.is_multiple_of(unit);
                    (is_first || matches!(subject, Subject::Pipeline(_)))
                        .then(|| subject.case(&self.aim, round, mix(&[self.seed, 2, index])))
                }
                (None, None) if self.mix.leads(index) => {
                    let (case, luck) = (self.generated(index, None), mix(&[self.seed, 3, index]));
                    let is_large = luck.is_multiple_of(large::rarity(&case, self.mix))
                        || self.aim.has(CaseFeature::Large);
                    Some(if is_large { large::enlarge(&case, &mut Rng::with_seed(luck)) } else { case })
                }
                (None, None) => {
                    let seed = mix(&[self.seed, 4, self.mix.batch_of(index)]);
                    compiled.take_if(|(own, _)| *own != seed);
                    let (_, compiled) = compiled.get_or_insert_with(|| {
                        let leaders = self.mix.family_of(index).map(|own| self.generated(own, None));
                        (seed, Compiled::for_batch(leaders, seed, &self.aim, self.dialect))
                    });
                    Some(self.generated(index, Some(Reuse { compiled, seed })))
                }
            }
        })
    }

    /// What [stacking](super::stack) and [packing](super::pack) make of the plain states in one of a sweep's batches. Also
    /// returns how many those are, and the positions of the others.
    #[doc(hidden)]
    pub fn plain_states_packed(&self, positions: &[u64]) -> Option<(Case, u64, Vec<u64>)> {
        let sweep = self.sweep.as_ref().filter(|sweep| sweep.has_independent_channels())?;
        let (mut entries, mut first, mut others) = (Vec::with_capacity(positions.len()), None, Vec::new());
        for &position in positions {
            match sweep.state(self.seed, self.index(position)) {
                Some((_, entry)) if Sweep::is_plain(&entry) => {
                    first = first.or_else(|| self.case(position));
                    entries.push(entry);
                }
                _ => others.push(position),
            }
        }
        Some((pack::pack_states(&first?, &entries), entries.len() as u64, others))
    }

    fn generated(&self, index: u64, reuse: Option<Reuse>) -> Case {
        let bytes = bytes_in_layout(self.seed, self.mix.family_of(index).start / CASES_TO_A_LAYOUT, index);
        cases::build(&mut Unstructured::new(&bytes), &self.aim, self.dialect, reuse)
    }

    /// A hash of a fixed sample of cases. It changes with the generator, whatever the version number says.
    #[doc(hidden)]
    pub fn generator_fingerprint(&self) -> String {
        let plan = Self { sweep: self.sweep.clone(), aim: self.aim.clone(), ..Self::run(0) }
            .in_dialect(Dialect::Vulkan)
            .in_mix(Mix::Gpu);
        let positions = plan.positions().unwrap_or(u32::MAX.into()).max(1);
        let cases = (0..FINGERPRINTED_CASES).map(|number| plan.case(mix(&[number]) % positions));
        let bytes = cases.flat_map(|case| serde_json::to_vec(&case).expect("cases are plain data"));
        format!("{:016x}", bytes.fold(0, |hash, byte| mix(&[hash, byte.into()])))
    }

    /// Splits positions into lists whose cases share their targets' formats. A sweep's have about `most`.
    #[doc(hidden)]
    pub fn batches(&self, positions: Range<u64>, most: usize) -> Vec<Vec<u64>> {
        let unit = self.unit();
        let Some(sweep) = &self.sweep else {
            let batch_of = |position: u64| self.mix.batch_of(self.index(position));
            return Vec::from_iter(positions)
                .chunk_by(|&a, &b| batch_of(a) == batch_of(b))
                .map(Vec::from)
                .collect();
        };
        let mut batches: Vec<Vec<u64>> = Vec::new();
        let mut open = rustc_hash::FxHashMap::default();
        for number in positions.start / unit..positions.end.div_ceil(unit) {
            let cases = (number * unit).max(positions.start)..((number + 1) * unit).min(positions.end);
            let batch = open.entry(sweep.batch_key(self.seed, self.index(cases.start))).or_insert(usize::MAX);
            if batches.get(*batch).is_none_or(|batch| batch.len() >= most) {
                *batch = batches.len();
                batches.push(Vec::new());
            }
            batches[*batch].extend(cases);
        }
        batches
    }
}
