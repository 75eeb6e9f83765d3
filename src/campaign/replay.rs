//! Draws one given case again.

use crate::{
    case::Case,
    cause::{Cause, Drawn, Explanation, Failure, Kind},
    diagnose::{Bench, Observation},
    report::{dynamic_in, dynamic_names},
    worker::{Evidence, Executor, Halt, Suspect, Symptom},
};

/// What came of drawing a case again.
#[derive(Clone, Debug)]
pub enum Replayed {
    /// It was judged, and nothing was wrong.
    Passed,
    /// It failed, in at least one of these ways.
    Failed {
        /// What showed of the causes that were looked for.
        known: Option<Evidence>,
        /// Failures that those do not account for.
        others: Vec<Suspect>,
    },
    /// It could not be drawn or judged, for this reason.
    Untested(String),
}

/// Why a device cannot set a case's state as the case asks, if it cannot. A minimized case asks for
/// dynamic state only where its bug needs it, so a pass without it proves nothing.
pub fn lacks_dynamic_state(executor: &dyn Executor, case: &Case) -> Option<String> {
    let asked = case.draws.iter().map(|draw| draw.dynamic).collect::<crate::case::DynamicState>();
    let lacking = asked - dynamic_in(case, executor.capabilities());
    (!lacking.is_empty())
        .then(|| format!("the device cannot set {} dynamically", dynamic_names(lacking).join(", ")))
}

/// The suspects in an observation, and the evidence of `causes` if they show.
pub fn sort_out(
    bench: &mut Bench,
    case: &Case,
    observation: &Observation,
) -> Result<(Option<Evidence>, Vec<Suspect>), Halt> {
    let kind = if let Observation::Faulted(fault) = observation { fault.kind } else { Kind::Mismatch };
    let showing = bench.screen(observation, case, kind)?;
    let Observation::Drawn(drawn) = observation else {
        let evidence = observation.evidence(&[]);
        let suspect =
            Suspect { case: case.clone(), symptom: Symptom::Fatal(kind), evidence: evidence.clone() };
        return Ok((
            (!showing.known.is_empty()).then_some(evidence),
            Vec::from_iter((!showing.spots.is_empty()).then_some(suspect)),
        ));
    };
    let suspect = |failure: Failure| Suspect {
        case: case.clone(),
        symptom: Symptom::Wrong(drawn.bucket(&failure)),
        evidence: Evidence::of(drawn, &failure.spots),
    };
    let unknown = |mut failure: Failure| {
        failure.spots.retain(|spot| showing.spots.contains(spot));
        failure.site = drawn.site(*failure.spots.first()?);
        Some(failure)
    };
    let mut suspects: Vec<_> =
        drawn.failures().into_iter().filter_map(unknown).take(8).map(suspect).collect();
    suspects.dedup_by_key(|suspect| suspect.symptom);
    let known = if showing.known.is_empty() {
        note_among(drawn, bench.known)
    } else {
        Some(Evidence::of(drawn, &drawn.judgement.wrong))
    };
    Ok((known, suspects))
}

fn note_among(drawn: &Drawn, causes: &[Cause]) -> Option<Evidence> {
    let mut notes = drawn.judgement.notes.iter();
    let (_, &spot) = notes
        .find(|&(&note, _)| causes.iter().any(|cause| cause.explanation == Some(Explanation::Legal(note))))?;
    Some(Evidence::of(drawn, &[spot]))
}

/// Draws a case until it fails, at most `tries` times, looking for `causes`.
pub fn replay(
    executor: &mut dyn Executor,
    case: &Case,
    causes: &[Cause],
    tries: u32,
) -> Result<Replayed, Halt> {
    let mut bench = Bench::new(executor, causes);
    for _ in 0..tries.max(1) {
        let observation = bench.observe(case.clone())?;
        if let Observation::Untested(reason) = observation {
            return Ok(Replayed::Untested(reason));
        }
        let (known, others) = sort_out(&mut bench, case, &observation)?;
        if known.is_some() || !others.is_empty() {
            return Ok(Replayed::Failed { known, others });
        }
        // A note is about what Direct3D demands where the backend's rules demand nothing.
        let seeks_note = causes.iter().any(|cause| cause.kind == Kind::Portability);
        if let Observation::Drawn(drawn) = &observation
            && !seeks_note
            && drawn.judgement.is_inconclusive()
        {
            return Ok(Replayed::Untested(format!("the {} rules allow any result", drawn.case.rules())));
        }
    }
    Ok(Replayed::Passed)
}
