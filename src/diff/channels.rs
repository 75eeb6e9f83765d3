//! Draws one case on two devices, and compares the channels.

use super::{Legality, SIDES, tally::Tally};
use crate::{
    bug::Drawn,
    case::{Case, Spot},
    format::Format,
    validate,
    worker::{DriverFault, Executor, Halt, Outcome, Stage, Supervised},
};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// How many fresh workers of each device must draw a suspect image again. Two builds that are the same pass this
/// with different images at most once in 4 to the power of it.
const REDRAWS: usize = 4;
/// Once so many suspect images have come again, the devices really differ, and the redraws are spared.
const ENOUGH_STEADY: usize = 4;

/// A channel in which two images differ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Difference {
    pub spot: Spot,
    pub format: Format,
    /// Whether each device's API allows what that device drew.
    pub legal: [bool; 2],
}

/// The last draw that writes a spot.
pub(super) fn last_writer(drawn: &Drawn, spot: Spot) -> Option<usize> {
    let mut draws = drawn.layers.at(spot.pixel).iter().map(|&draw| draw as usize);
    draws.rfind(|&draw| drawn.case.reaches(draw, spot.slot))
}

/// What a difference in a spot is put down to.
fn stage_at(drawn: &Drawn, spot: Spot) -> Stage {
    let has_alpha_to_coverage = |&draw: &u32| drawn.case.states()[draw as usize].alpha_to_coverage;
    match last_writer(drawn, spot) {
        None => Stage::Undrawn,
        Some(_) if drawn.layers.at(spot.pixel).iter().any(has_alpha_to_coverage) => Stage::Coverage,
        Some(draw) => Stage::of(&drawn.case.states()[draw], spot.slot, spot.channel),
    }
}

/// What both devices drew for a case.
pub(super) struct Images {
    pub drawn: [Drawn; 2],
    pub tallies: BTreeMap<Format, Tally>,
    pub differences: Vec<Difference>,
}

impl Images {
    /// Whether a wrong value differs in a target that both devices got wrong, as it would if both read memory that
    /// was never set.
    fn may_be_noise(&self) -> bool {
        let is_wrong_on_both =
            |slot| self.drawn.iter().all(|drawn| drawn.judgement.wrong.iter().any(|spot| spot.slot == slot));
        self.differences.iter().any(|it| it.legal != [true; 2] && is_wrong_on_both(it.spot.slot))
    }

    fn compare(drawn: [Drawn; 2]) -> Self {
        let case = &drawn[0].case;
        let wrong = drawn.each_ref().map(|drawn| FxHashSet::from_iter(drawn.judgement.wrong.iter().copied()));
        let rule_sets = if case.rules() == drawn[1].case.rules() { &drawn[..1] } else { &drawn[..] };
        let (mut tallies, mut differences) = (BTreeMap::<_, Tally>::new(), Vec::new());
        let mut is_distinct = vec![false; case.pixel_count()];
        drawn[0].distinct_pixels(&drawn[1].image).for_each(|pixel| is_distinct[pixel] = true);
        for spot in case.spots().filter(|spot| is_distinct[spot.pixel]) {
            let format = case.target(spot.slot).expect("a spot is in a bound target").format;
            let index = spot.pixel * case.samples as usize + spot.sample;
            let [a, b] = drawn.each_ref().map(|drawn| drawn.image.targets[spot.slot][index].0[spot.channel]);
            let stage = stage_at(&drawn[0], spot);
            // Counting what was merely left alone would water down the shares.
            if stage == Stage::Undrawn && a == b {
                continue;
            }
            let tally = tallies.entry(format).or_default();
            if rule_sets.iter().any(|drawn| drawn.oracle().allowed(spot).is_any()) {
                tally.undefined += 1;
                continue;
            }
            let count = tally.stages.entry(stage).or_default();
            count.compared += 1;
            if a != b {
                count.differing += 1;
                let encoding = format.encodings()[spot.channel].expect("a spot is in a stored channel");
                let codes = match [a, b].map(|word| encoding.number(word)) {
                    [a, b] if a.is_nan() || b.is_nan() => (a.is_nan() && b.is_nan()).then_some(0),
                    [a, b] => Some(encoding.distance(a, b) as u64),
                };
                *tally.codes.entry(codes).or_default() += 1;
                let legal = wrong.each_ref().map(|wrong| !wrong.contains(&spot));
                tally.legality.add(&Legality::of(legal));
                differences.push(Difference { spot, format, legal });
            }
        }
        Self { drawn, tallies, differences }
    }
}

/// What came of giving a case to both devices.
pub(super) enum Trial {
    Compared(Box<Images>),
    /// There is nothing to compare, for this reason.
    LeftOut(String),
    /// The device on this side died or hung, and the other drew the case.
    Died(usize, DriverFault),
}

/// A worker for each device. They draw the same cases in the same order, so their histories agree too.
pub(super) struct Pair {
    pub workers: [Supervised; 2],
    /// The side that last refused a case. It is asked first, to spare the other a draw that cannot be compared.
    choosier: usize,
    /// How many images that might have been noise came again.
    steady: usize,
}

impl Pair {
    pub fn new(workers: [Supervised; 2]) -> Self {
        Self { workers, choosier: 0, steady: 0 }
    }

    /// Gives both sides a fresh worker.
    pub fn restart(&mut self) {
        self.workers.iter_mut().for_each(Executor::restart);
    }

    /// Tries a case, but leaves it out if a device does not even agree with itself on it.
    pub fn try_steadily(&mut self, case: &Case) -> Result<Trial, Halt> {
        let trial = self.try_case(case)?;
        let Trial::Compared(images) = &trial else { return Ok(trial) };
        if self.steady >= ENOUGH_STEADY || !images.may_be_noise() {
            return Ok(trial);
        }
        for _ in 0..REDRAWS {
            self.restart();
            let Trial::Compared(again) = self.try_case(case)? else { return Ok(trial) };
            if let Some(side) = (0..2).find(|&side| again.drawn[side].image != images.drawn[side].image) {
                let reason =
                    format!("both are wrong, and {} draws other pixels in another process", SIDES[side]);
                return Ok(Trial::LeftOut(reason));
            }
        }
        self.steady += 1;
        Ok(trial)
    }

    pub fn try_case(&mut self, case: &Case) -> Result<Trial, Halt> {
        let admitted =
            self.workers.each_ref().map(|worker| validate::admit(case.clone(), worker.identity().rules));
        let cases = match admitted {
            [Ok(a), Ok(b)] => [a, b],
            [Err(_), Err(_)] => {
                return Ok(Trial::LeftOut("it is invalid, or neither API defines its result".into()));
            }
            [a, _] => {
                let side = SIDES[usize::from(a.is_ok())];
                return Ok(Trial::LeftOut(format!("{side}: its API does not define the result")));
            }
        };
        let mut results = [None, None];
        for side in [self.choosier, 1 - self.choosier] {
            results[side] = Some(match self.workers[side].draw(&cases[side..=side])?.remove(0) {
                Outcome::Drawn(image) => Ok(image),
                Outcome::Faulted(fault) => Err(fault),
                Outcome::Unsupported(reason) => {
                    self.choosier = side;
                    return Ok(Trial::LeftOut(format!("{}: {reason}", SIDES[side])));
                }
            });
        }
        // A worker that died is replaced, so the other must lose its history too.
        if results.iter().flatten().any(Result::is_err) {
            self.restart();
        }
        let [first, second] = cases;
        Ok(match results.map(|result| result.expect("both sides were asked")) {
            [Ok(a), Ok(b)] => Trial::Compared(Box::new(Images::compare([
                Drawn::judged(first, a),
                Drawn::judged(second, b),
            ]))),
            [Err(_), Err(_)] => Trial::LeftOut("both drivers died or hung".into()),
            [Err(fault), _] => Trial::Died(0, fault),
            [_, Err(fault)] => Trial::Died(1, fault),
        })
    }
}
