//! From a case that went wrong to its cause: minimize it, vary it, and explain it.

mod bench;
mod blame;
mod explain;
mod kinship;
mod learn;
mod probes;

pub use bench::{Bench, Observation, Reproduction, Showing};
pub use blame::{Blame, Layer, StateSetting, Trial, TrialOutcome};
pub(crate) use kinship::is_sibling;

use crate::{
    case::Case,
    cause::{Bucket, Cause, Drawn, Field, Kind, Site},
    desc::ALPHA,
    minimize::{self, Minimized, Spread},
    oracle::{Layers, Spot},
    worker::{Evidence, Executor, Halt, Suspect, Symptom},
};
use std::time::Duration;

/// How many draws the minimizer may spend on a failure, unless told otherwise.
pub const DEFAULT_BUDGET: usize = 3000;
/// A note's cause is known at sight, so it is shrunk only to be readable.
const NOTE_BUDGET: usize = 100;
/// How often a failure that did not come back at once is tried before it counts as never returning.
const FLAKE_TRIES: u32 = 24;
const MOST_REPEATS: u32 = 16;

/// A failure with a cause that was not known.
#[derive(Clone, Debug)]
pub struct Discovery {
    /// The minimized case.
    pub case: Case,
    /// Its cause.
    pub cause: Cause,
    /// The fields that were varied to no effect.
    pub irrelevant: Vec<Field>,
    /// What the case showed.
    pub evidence: Evidence,
    /// How often it did.
    pub reproduction: Reproduction,
    /// Whether the case is as small as the minimizer can make it.
    pub minimal: bool,
    /// The known cause that this is another face of.
    pub variant_of: Option<usize>,
}

/// What came of investigating a suspect.
#[derive(Clone, Debug)]
pub enum Conclusion {
    /// The known cause with this index accounts for it.
    Known(usize),
    /// It has a cause of its own.
    Discovered(Box<Discovery>),
    /// It happened once and never again, so all that can be said is in the suspect.
    Unrepeatable(Reproduction),
}

/// How often a minimized case is drawn again to see whether it is flaky.
pub fn confirming_tries(kind: Kind) -> u32 {
    match kind {
        Kind::Timeout => 1,
        Kind::Crash | Kind::Portability => 3,
        Kind::Mismatch => 10,
    }
}

/// Finds the cause of a suspect, spending at most `budget` draws, and a few times the suspect's own,
/// on minimizing it.
pub fn investigate(
    executor: &mut dyn Executor,
    suspect: &Suspect,
    known: &[Cause],
    budget: usize,
) -> Result<Conclusion, Halt> {
    let (mut bench, symptom) = (Bench::new(executor, known), suspect.symptom);
    let kind = symptom.kind();
    if let Some(index) = known_on_record(&mut bench, suspect)? {
        return Ok(Conclusion::Known(index));
    }
    let (_, first) = bench.provoke(&suspect.case, symptom)?;
    if let (true, Some(&index)) = (first.spots.is_empty(), first.known.first()) {
        return Ok(Conclusion::Known(index));
    }
    let steady = !first.spots.is_empty()
        && (kind == Kind::Timeout
            || !bench.reproduce(&suspect.case, symptom, confirming_tries(kind) / 2)?.0.is_flaky());
    if !steady {
        let tries = if kind == Kind::Timeout { 2 } else { FLAKE_TRIES };
        let (reproduction, _) = bench.reproduce(&suspect.case, symptom, tries)?;
        if reproduction.failed == 0 {
            return Ok(Conclusion::Unrepeatable(reproduction));
        }
        bench.repeats = reproduction.tries_for(1e4).clamp(4, MOST_REPEATS);
    }
    let spot = first
        .spots
        .first()
        .or(suspect.evidence.wrong.first().map(|wrong| &wrong.spot))
        .copied()
        .unwrap_or_default();

    // Every candidate that hangs costs a whole timeout, so they get a shorter one.
    let patience = bench.executor.patience().copied();
    let set_patience = |bench: &mut Bench, value: Option<Duration>| {
        if let (Some(patience), Some(value)) = (bench.executor.patience(), value) {
            *patience = value;
        }
    };
    set_patience(
        &mut bench,
        patience.map(|patience| if kind == Kind::Timeout { patience / 8 } else { patience }),
    );
    let discovery = discover(&mut bench, suspect, spot, budget);
    set_patience(&mut bench, patience);
    let mut discovery = discovery?;

    let tries = if steady { confirming_tries(kind) } else { FLAKE_TRIES };
    let (reproduction, evidence) =
        bench.reproduce(&discovery.case, discovery_symptom(symptom, &discovery), tries)?;
    let Some(evidence) = evidence else { return Ok(Conclusion::Unrepeatable(reproduction)) };
    (discovery.reproduction, discovery.evidence) = (reproduction, evidence);
    Ok(Conclusion::Discovered(Box::new(discovery)))
}

/// The cause, learnt since a suspect was seen, that accounts for what was seen then.
fn known_on_record(bench: &mut Bench, suspect: &Suspect) -> Result<Option<usize>, Halt> {
    let observation =
        match (bench.admit(suspect.case.clone()), &suspect.evidence.pixels, &suspect.evidence.fault) {
            (Ok(case), Some(image), _) if image.fits(&case) => {
                Observation::Drawn(Box::new(Drawn::judged(case, image.clone())))
            }
            (_, _, Some(fault)) => Observation::Faulted(fault.clone()),
            _ => return Ok(None),
        };
    let showing = bench.showing(&observation, &suspect.case, suspect.symptom)?;
    Ok(showing.known.first().copied().filter(|_| showing.spots.is_empty()))
}

/// The symptom, moved to the channels that the minimized case fails in.
fn discovery_symptom(symptom: Symptom, discovery: &Discovery) -> Symptom {
    discovery.evidence.wrong.first().map_or(symptom, |wrong| in_channel(symptom, wrong.spot.channel))
}

fn in_channel(symptom: Symptom, channel: usize) -> Symptom {
    match symptom {
        Symptom::Wrong(bucket) => Symptom::Wrong(Bucket { alpha: channel == ALPHA, ..bucket }),
        other => other,
    }
}

/// Minimizes a case, and lists the known causes that simplifying it one step further leads into.
fn shrink(
    bench: &mut Bench,
    case: Case,
    spot: Spot,
    symptom: Symptom,
    budget: usize,
) -> Result<(Minimized, Vec<usize>), Halt> {
    let case =
        bench.admit(case).map_err(|violations| Halt::Broken(format!("the failing case is {violations}")))?;
    let budget = if symptom.kind() == Kind::Portability {
        budget.min(NOTE_BUDGET)
    } else {
        budget + 8 * case.draws.len()
    };
    let mut slipped = Vec::new();
    let minimized =
        minimize::minimize(case, spot, budget, |cases| bench.first_showing(cases, symptom, &mut slipped))?;
    slipped.sort_unstable();
    slipped.dedup();
    Ok((minimized, slipped))
}

fn discover(bench: &mut Bench, suspect: &Suspect, spot: Spot, budget: usize) -> Result<Discovery, Halt> {
    let mut symptom = suspect.symptom;
    let (mut minimized, mut slipped) = shrink(bench, suspect.case.clone(), spot, symptom, budget)?;
    // Wrong colour may only be a later draw's reading of wrong alpha.
    if matches!(symptom, Symptom::Wrong(bucket) if !bucket.alpha) && minimized.case.draws.len() > 1 {
        let (earlier, in_alpha) =
            (minimized.case.with_draws(0..minimized.case.draws.len() - 1), in_channel(symptom, ALPHA));
        if let Some(&spot) = bench.provoke(&earlier, in_alpha)?.1.spots.first() {
            (symptom, (minimized, slipped)) = (in_alpha, shrink(bench, earlier, spot, in_alpha, budget)?);
        }
    }
    // A bug that shows in colour as well is always reported there, wherever it was met.
    if matches!(symptom, Symptom::Wrong(bucket) if bucket.alpha) {
        let in_colour = in_channel(symptom, 0);
        for case in [Case::clone(&minimized.case)].into_iter().chain(probes::mirrors(&minimized.case, ALPHA))
        {
            let case = Spread::Everything.apply(&case);
            if let Some(&spot) = bench.provoke(&case, in_colour)?.1.spots.first() {
                (symptom, (minimized, slipped)) = (in_colour, shrink(bench, case, spot, in_colour, budget)?);
                break;
            }
        }
    }
    let last_draw = minimized.case.draws.len().saturating_sub(1);
    let covering = Layers::of(&minimized.case).at(minimized.spot.pixel).last().map(|&draw| draw as usize);
    let site = Site {
        draw: covering.filter(|_| symptom.kind() == Kind::Mismatch).unwrap_or(last_draw),
        spot: minimized.spot,
    };
    let case = minimized.case.into_case();
    let nearby: Vec<_> = slipped.iter().filter_map(|&index| bench.known[index].explanation).collect();
    let (cause, irrelevant) = match symptom {
        Symptom::Note(note) => (note.into(), Vec::new()),
        _ => learn::learn(bench, &case, site, symptom, &nearby)
            .map(|lesson| (lesson.cause, lesson.irrelevant))?,
    };
    let variant_of = kinship::parent(&cause, &case, site.spot, bench.known, &slipped);
    let (observation, showing) = bench.provoke(&case, symptom)?;
    let (evidence, reproduction) =
        (observation.evidence(&showing.spots), Reproduction { failed: 0, tries: 0 });
    Ok(Discovery { case, cause, irrelevant, evidence, reproduction, minimal: minimized.complete, variant_of })
}
