//! Draws cases on a device and says whether they show a symptom.

use crate::{
    case::Case,
    cause::{Cause, Drawn, Kind},
    desc::ALPHA,
    minimize::Hit,
    oracle::Spot,
    validate::{self, ValidCase},
    worker::{Evidence, Executor, Fault, Halt, Outcome, Symptom},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// More than any rate that blendfuzz measures calls for, and few enough to end for an edited file.
const MOST_TRIES: u32 = 1000;

/// What a device did with a case.
pub enum Observation {
    /// The case is not valid, or the device cannot draw it, for this reason.
    Untested(String),
    /// It left pixels.
    Drawn(Box<Drawn>),
    /// It died or hung.
    Faulted(Fault),
}

/// How often a case failed when it was drawn again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reproduction {
    /// The times it failed.
    pub failed: u32,
    /// The times it was drawn.
    pub tries: u32,
}

impl Reproduction {
    /// Whether the failure comes and goes.
    pub fn is_flaky(self) -> bool {
        self.failed < self.tries
    }

    /// How many passes in a row would be one chance in `odds` if the bug were still there.
    pub fn tries_for(self, odds: f64) -> u32 {
        if !self.is_flaky() {
            return 1;
        }
        // Counting two more passes allows for the rate having been measured on few tries.
        let rate = f64::from(self.failed.max(1)) / (f64::from(self.tries) + 2.0);
        ((odds.ln() / -(1.0 - rate).ln()).ceil() as u32).min(MOST_TRIES)
    }
}

/// What a case showed of a symptom.
#[derive(Default)]
pub struct Showing {
    /// Where it showed, for no known cause. A crash shows at a spot that means nothing.
    pub spots: Vec<Spot>,
    /// The known causes that showed.
    pub known: Vec<usize>,
}

/// A device, with what is known of it.
pub struct Bench<'a> {
    /// The device.
    pub executor: &'a mut dyn Executor,
    /// Failures with these causes are not counted as the symptom showing.
    pub known: &'a [Cause],
    /// How often to draw a case that passes, which is more than once for a flaky failure.
    pub repeats: u32,
}

impl<'a> Bench<'a> {
    /// A bench that draws each case once.
    pub fn new(executor: &'a mut dyn Executor, known: &'a [Cause]) -> Self {
        Self { executor, known, repeats: 1 }
    }

    /// Admits a case by the device's rules.
    pub fn admit(&self, case: Case) -> Result<ValidCase, validate::Violations> {
        validate::admit(case, self.executor.identity().backend.rules())
    }

    /// Draws cases, in one submission, and judges them.
    pub fn observe_all(&mut self, cases: Vec<ValidCase>) -> Result<Vec<Observation>, Halt> {
        let outcomes = self.executor.draw(&cases)?;
        let observe = |(case, outcome)| match outcome {
            Outcome::Drawn(image) => Observation::Drawn(Box::new(Drawn::judged(case, image))),
            Outcome::Unsupported(reason) => Observation::Untested(reason.0),
            Outcome::Faulted(fault) => Observation::Faulted(fault),
        };
        Ok(cases.into_iter().zip(outcomes).map(observe).collect())
    }

    /// Draws a case and judges it.
    pub fn observe(&mut self, case: Case) -> Result<Observation, Halt> {
        match self.admit(case) {
            Ok(case) => Ok(self.observe_all(vec![case])?.remove(0)),
            Err(violations) => Ok(Observation::Untested(format!("the case is {violations}"))),
        }
    }

    /// What an observation shows of failures of a kind, in any channel.
    pub fn screen(&mut self, observation: &Observation, case: &Case, kind: Kind) -> Result<Showing, Halt> {
        match observation {
            Observation::Faulted(fault) if fault.kind == kind => {
                let known = Vec::from_iter(
                    self.known.iter().position(|cause| cause.kind == kind && cause.find_in(case).is_some()),
                );
                let slot = case.bound_targets().next().map_or(0, |(slot, _)| slot);
                Ok(Showing {
                    spots: Vec::from_iter(known.is_empty().then_some(Spot { slot, ..Spot::default() })),
                    known,
                })
            }
            Observation::Drawn(drawn) if kind == Kind::Mismatch && !drawn.judgement.wrong.is_empty() => {
                let mut halt = None;
                let screening = drawn.screen(self.known, |case| match self.observe(case) {
                    Ok(Observation::Drawn(redrawn)) => Some(*redrawn),
                    other => {
                        halt = other.err();
                        None
                    }
                });
                let spots = screening.unknown.into_iter().flat_map(|failure| failure.spots).collect();
                halt.map_or(Ok(Showing { spots, known: screening.known }), Err)
            }
            _ => Ok(Showing::default()),
        }
    }

    /// What an observation shows of one symptom.
    pub fn showing(
        &mut self,
        observation: &Observation,
        case: &Case,
        symptom: Symptom,
    ) -> Result<Showing, Halt> {
        let mut showing = self.screen(observation, case, symptom.kind())?;
        match (symptom, observation) {
            (Symptom::Note(note), Observation::Drawn(drawn)) => {
                showing.spots.extend(drawn.judgement.notes.get(&note))
            }
            (Symptom::Wrong(bucket), _) => {
                showing.spots.retain(|spot| (spot.channel == ALPHA) == bucket.alpha)
            }
            _ => {}
        }
        Ok(showing)
    }

    /// Draws a case until it shows the symptom, at most `repeats` times.
    pub fn provoke(&mut self, case: &Case, symptom: Symptom) -> Result<(Observation, Showing), Halt> {
        let mut left = self.repeats;
        loop {
            let observation = self.observe(case.clone())?;
            let showing = self.showing(&observation, case, symptom)?;
            left -= 1;
            if left == 0 || !showing.spots.is_empty() || matches!(observation, Observation::Untested(_)) {
                return Ok((observation, showing));
            }
        }
    }

    /// The first of some cases to show the symptom. Known causes that earlier ones showed in its
    /// place are added to `slipped`.
    pub fn first_showing(
        &mut self,
        cases: &[ValidCase],
        symptom: Symptom,
        slipped: &mut Vec<usize>,
    ) -> Result<Option<Hit>, Halt> {
        // Drawing past the first failure is waste, which is dear where states compile or workers die.
        let cheap = !self.executor.identity().software && !matches!(symptom, Symptom::Fatal(_));
        let at_once = if cheap { cases.len().max(1) } else { 1 };
        for (number, chunk) in cases.chunks(at_once).enumerate() {
            for _ in 0..self.repeats {
                for (index, observation) in self.observe_all(chunk.to_vec())?.iter().enumerate() {
                    let showing = self.showing(observation, &chunk[index], symptom)?;
                    if let Some(&spot) = showing.spots.first() {
                        return Ok(Some(Hit { index: number * at_once + index, spot }));
                    }
                    slipped.extend(showing.known);
                }
            }
        }
        Ok(None)
    }

    /// Draws a case `tries` times, and returns how often it showed the symptom and what was seen.
    pub fn reproduce(
        &mut self,
        case: &Case,
        symptom: Symptom,
        tries: u32,
    ) -> Result<(Reproduction, Option<Evidence>), Halt> {
        let (mut failed, mut evidence) = (0, None);
        for _ in 0..tries {
            let observation = self.observe(case.clone())?;
            let spots = self.showing(&observation, case, symptom)?.spots;
            if !spots.is_empty() {
                failed += 1;
                evidence = evidence.or_else(|| Some(observation.evidence(&spots)));
            }
        }
        Ok((Reproduction { failed, tries }, evidence))
    }
}

impl Observation {
    /// The evidence of a failure at some spots.
    pub fn evidence(&self, spots: &[Spot]) -> Evidence {
        match self {
            Self::Drawn(drawn) => Evidence::of(drawn, spots),
            Self::Faulted(fault) => fault.clone().into(),
            Self::Untested(_) => Evidence::default(),
        }
    }
}
