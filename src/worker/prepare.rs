//! Makes the cases of one of a job's batches, and packs those that the device can draw.

use super::{Counts, Job, Judge};
use crate::{
    backend::Backend,
    bug::Effect,
    case::{Case, ColourSource},
    desc::TARGET_SLOTS,
    generate::{self, Sweep},
    lower::Feature,
    validate::{self, ValidCase},
};

/// Begins the reason for which a case is left out since a known bug would kill the driver.
pub(super) const WOULD_HIT: &str = "it would hit";

/// The packed cases of one batch, without those that cannot be drawn, which are counted.
pub(super) fn prepare(
    backend: &dyn Backend,
    judge: &Judge,
    job: &Job,
    positions: &[u64],
    counts: &mut Counts,
) -> Vec<ValidCase> {
    let Some((packed, count, others)) = at_once(backend, judge, job, positions) else {
        return case_by_case(backend, judge, job, positions, counts);
    };
    (counts.cases, counts.drawn) = (counts.cases + count, counts.drawn + count);
    [packed].into_iter().chain(case_by_case(backend, judge, job, &others, counts)).collect()
}

/// The plain states of a sweep's batch, with their count and the other positions, if the device takes them all as they
/// are. Making and checking a case for each would take a GPU's sweep as long as all the rest.
fn at_once(
    backend: &dyn Backend,
    judge: &Judge,
    job: &Job,
    positions: &[u64],
) -> Option<(ValidCase, u64, Vec<u64>)> {
    let needs_no_care = !backend.identity().compiles_each_state
        && backend.capabilities().features.contains(&Feature::AlphaFactor)
        && !job.known.iter().any(|known| matches!(known.effect, Effect::Death(_)));
    let (packed, count, others) = needs_no_care.then(|| job.plan.plain_states_packed(positions))??;
    let packed = validate::admit(packed, backend.identity().rules).ok()?;
    backend.supports(&packed).and_then(|()| judge.supports(&packed)).ok()?;
    Some((packed, count, others))
}

fn case_by_case(
    backend: &dyn Backend,
    judge: &Judge,
    job: &Job,
    positions: &[u64],
    counts: &mut Counts,
) -> Vec<ValidCase> {
    let rules = backend.identity().rules;
    let supports = |case: &ValidCase| backend.supports(case).and_then(|()| judge.supports(case));
    let mut cases = Vec::with_capacity(positions.len());
    // A software driver compiles the pixel shader again for each state, and takes twice as long over
    // one that reads a buffer. Its draws cost next to nothing.
    let compiles_states = backend.identity().compiles_each_state;
    for mut case in job.plan.cases_at(positions.iter().copied()) {
        counts.cases += 1;
        if compiles_states && job.plan.sweep.is_some() {
            case.draws.iter_mut().for_each(|draw| draw.source = ColourSource::Varying);
        }
        let Ok(case) = validate::admit(case, rules) else {
            counts.rejected += 1;
            continue;
        };
        if let Err(reason) = supports(&case) {
            counts.add_unsupported(reason.0, 1);
        } else if let Some(known) = job.known.iter().find(|known| known.would_kill(&case)) {
            counts.add_unsupported(format!("{WOULD_HIT} {}", known.name), 1);
        } else {
            cases.push(case.into_case());
        }
    }
    counts.drawn += cases.len() as u64;
    let admit = |batch: Case| validate::admit(batch, rules).expect("packing keeps cases valid");
    let packed = |cases: Vec<Case>| {
        let is_sweep = job.plan.sweep.is_some();
        if !is_sweep || Sweep::has_blocks(&cases[0]) || !cases.iter().all(generate::is_stackable) {
            return vec![admit(generate::pack(cases))];
        }
        // Without a factor for the constant's alpha, a draw can spread it only if no target reads its colour.
        let reads_constant_alpha = |case: &Case| {
            let colour = case.draws[0].blend.RenderTarget[0].colour();
            colour.op.uses_factors() && (colour.src.is_d3d12_only() || colour.dest.is_d3d12_only())
        };
        let apart = !backend.capabilities().features.contains(&Feature::AlphaFactor);
        let (some, others): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|case| apart && reads_constant_alpha(case));
        let deepest = |cases: Vec<Case>| {
            let mut batches = [TARGET_SLOTS, 4, 2]
                .into_iter()
                .map(|depth| admit(generate::pack(generate::stack(&cases, depth))));
            batches
                .find(|batch| supports(batch).is_ok())
                .unwrap_or_else(|| admit(generate::pack(cases.clone())))
        };
        [some, others].into_iter().filter(|cases| !cases.is_empty()).map(deepest).collect()
    };
    generate::packable(cases).into_iter().flat_map(packed).collect()
}
