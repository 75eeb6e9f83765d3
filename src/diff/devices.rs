//! Draws a plan's cases on two devices.
//!
//! The two may be builds of one driver, which cannot share a process. So each has workers of its own, and the
//! images are compared here.

use super::{
    Comparison, Death, Example, SIDES,
    channels::{Pair, Trial},
    tally::Tally,
};
use crate::{
    backend::OpenOptions,
    campaign::{Shortfall, dialect_of},
    case::Case,
    format::Format,
    generate::Plan,
    report::counted,
    worker::{Device, Halt, Launcher, StateTally, in_parallel},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

/// Each pair of workers costs two drivers' memory.
const MOST_PAIRS: usize = 4;
/// Workers are replaced this often, since drivers that compile each state keep memory for every one.
const WORKER_LIFE: Duration = Duration::from_secs(60);
/// However short the time, this many cases are tried in search of one that both devices draw.
const FEWEST_TRIES: u64 = 256;

/// What to compare, and how.
pub struct Options {
    /// The cases.
    pub plan: Plan,
    /// How long to draw them.
    pub time: Option<Duration>,
    /// How many cores to use.
    pub cores: usize,
    /// How many draws to spend on minimizing each example.
    pub budget: usize,
}

/// What has been seen so far.
struct Progress {
    result: Comparison,
    tallies: BTreeMap<Format, Tally>,
    examples: BTreeMap<Format, Example>,
}

impl Progress {
    fn record(&mut self, case: Case, trial: Trial) -> StateTally {
        match trial {
            Trial::LeftOut(reason) => {
                self.result.leave_out(reason.clone(), 1);
                StateTally { left_out: Some(reason), ..StateTally::default() }
            }
            Trial::Died(side, fault) => {
                match self.result.deaths.iter_mut().find(|death| death.device == SIDES[side]) {
                    Some(death) => death.cases += 1,
                    None => self.result.deaths.push(Death {
                        device: SIDES[side],
                        cases: 1,
                        fault,
                        case: Some(case),
                    }),
                }
                StateTally { judged: 1, failures: 1, ..StateTally::default() }
            }
            Trial::Compared(images) => {
                self.result.compared += 1;
                images
                    .tallies
                    .iter()
                    .for_each(|(&format, tally)| self.tallies.entry(format).or_default().add(tally));
                for &difference in &images.differences {
                    let rank = Example::rank(&case, difference);
                    if self
                        .examples
                        .get(&difference.format)
                        .is_none_or(|best| rank < Example::rank(&best.case, best.difference))
                    {
                        self.examples.insert(difference.format, Example::of(&images, difference));
                    }
                }
                let is_defined = images.tallies.values().any(|tally| !tally.stages.is_empty());
                StateTally {
                    judged: is_defined.into(),
                    failures: (!images.differences.is_empty()).into(),
                    failing_formats: images.differences.iter().map(|difference| difference.format).collect(),
                    left_out: None,
                }
            }
        }
    }
}

/// Does some work on every pair. An error stops the others at their next step.
fn on_every_pair(
    pairs: &mut [Pair],
    step: impl Fn(&mut Pair) -> Result<bool, Halt> + Sync,
) -> Result<(), Halt> {
    let halt = Mutex::new(None);
    let work = |pair: &mut Pair| {
        let mut born = Instant::now();
        while halt.lock().is_none() && step(pair).inspect_err(|error| *halt.lock() = Some(error.clone()))? {
            if born.elapsed() > WORKER_LIFE {
                pair.restart();
                born = Instant::now();
            }
        }
        Ok(())
    };
    in_parallel(pairs, work).map(drop)
}

/// Compares two devices. `tell` is given what is being done. Trouble after they have opened is in the result's
/// `problems`, with what was compared until then.
pub fn compare(
    launcher: &Launcher,
    devices: &[Device; 2],
    options: &Options,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Comparison, Halt> {
    let open = |side: usize| launcher.open(&devices[side], OpenOptions::default());
    let mut pairs = in_parallel(0..options.cores.clamp(1, MOST_PAIRS), |_| {
        Ok::<_, Halt>(Pair::new([open(0)?, open(1)?]))
    })?;
    let [first, second] = pairs[0].workers.each_ref().map(|worker| dialect_of(worker));
    let plan = &options.plan.clone().in_dialect(first.min(second));
    let mut result = Comparison::new(devices.each_ref().map(|device| device.identity.clone()), plan.clone());
    let mut end = plan.positions().unwrap_or(u64::MAX);
    for worker in &mut pairs[0].workers {
        let shortfall = Shortfall::of(worker, plan)?;
        result.problems.extend(shortfall.problems);
        end = if shortfall.is_total { 0 } else { end };
    }
    result.problems.dedup();

    let progress = Mutex::new(Progress { result, tallies: BTreeMap::new(), examples: BTreeMap::new() });
    let (next, started) = (AtomicU64::new(0), Instant::now());
    let searched = on_every_pair(&mut pairs, |pair| {
        let position = next.fetch_add(1, Ordering::Relaxed);
        let has_tried = || position >= FEWEST_TRIES || progress.lock().result.compared > 0;
        if position >= end || (options.time.is_some_and(|time| started.elapsed() >= time) && has_tried()) {
            return Ok(false);
        }
        let Some(case) = plan.case(position) else { return Ok(true) };
        let trial = pair.try_steadily(&case)?;
        let mut progress = progress.lock();
        let tally = progress.record(case, trial);
        if let Some(state) = plan.state(position) {
            progress.result.own_states.entry(state.name.clone()).or_default().add(&tally);
        }
        tell(&format!(
            "{} compared, with differences on {}",
            counted(progress.result.compared, "case"),
            counted(progress.examples.len(), "format")
        ));
        Ok(true)
    });

    let Progress { mut result, tallies, mut examples } = progress.into_inner();
    let waiting = Mutex::new(examples.iter_mut());
    let minimized = searched.and_then(|()| {
        on_every_pair(&mut pairs, |pair| {
            let Some((format, example)) = waiting.lock().next() else { return Ok(false) };
            tell(&format!("minimizing the example on {format}"));
            example.minimize(pair, options.budget).map(|()| true)
        })
    });
    result.problems.extend(minimized.err().map(|halt| halt.to_string()));
    result.problems.extend(plan.unreached_states(result.own_states.len()));
    for (format, tally) in tallies {
        result
            .formats
            .push(super::FormatComparison { example: examples.remove(&format), ..tally.into_result(format) });
    }
    Ok(result)
}
