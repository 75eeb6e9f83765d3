//! Shrinks a failure that needs what the process drew before it. Every try takes a fresh process.

use super::{Past, Prober, Sought};
use crate::{
    case::{Boundary, Case, Draw, Spot},
    field::Site,
    minimize::{self, Hit, Minimized},
    validate::ValidCase,
    worker::Halt,
};

/// How many processes may be started to shrink the list of earlier cases.
const MOST_RESTARTS: usize = 60;
/// How many draws may be spent on shrinking each case.
const BUDGET: usize = 400;
/// How many earlier cases are shrunk one by one.
const FEW_CASES: usize = 2;

/// A case that fails in a fresh process, once that has drawn `history`.
pub(super) struct Shrunk {
    pub history: Vec<Case>,
    pub minimized: Minimized,
}

fn shows_after(
    prober: &mut Prober,
    history: &[Case],
    case: &Case,
    sought: &Sought,
) -> Result<Option<Site>, Halt> {
    prober.past = Past::Only(history.to_vec());
    Ok(prober.probe(case.clone())?.shows(sought))
}

/// Keeps as few of some items as `suffices` allows, by halves, then quarters, and so on.
fn fewest<T: Clone>(
    mut items: Vec<T>,
    mut suffices: impl FnMut(&[T]) -> Result<bool, Halt>,
) -> Result<Vec<T>, Halt> {
    let (mut parts, mut tries) = (2, 0);
    while items.len() > 1 && parts < 2 * items.len() && tries < MOST_RESTARTS {
        let length = items.len().div_ceil(parts);
        let without = |first: usize| [&items[..first], &items[items.len().min(first + length)..]].concat();
        let mut shorter = None;
        for candidate in (0..items.len()).step_by(length).map(without) {
            tries += 1;
            if suffices(&candidate)? {
                shorter = Some(candidate);
                break;
            }
        }
        (parts, items) = shorter.map_or((2 * parts, items), |shorter| ((parts - 1).max(2), shorter));
    }
    Ok(items)
}

/// The case, led by draws that set the state of an earlier case's.
fn joined(earlier: &Case, case: &Case) -> Option<Case> {
    let own = case.draws.first()?;
    let like = |draw: &Draw| {
        let &Draw { blend, blend_factor, sample_mask, coverage, dynamic, boundary, .. } = draw;
        let mut draw = Draw { blend, blend_factor, sample_mask, coverage, dynamic, boundary, ..own.clone() };
        draw.supply_second_source();
        draw
    };
    let mut joined = case.clone();
    joined.draws[0].boundary = Boundary::CommandBuffer;
    joined.draws.splice(..0, earlier.draws.iter().map(like));
    Some(joined)
}

/// Shrinks a case and the history after which it failed. Where it can, it makes them one case, which a
/// reproducer can then show. Returns `None` if the history does not bring the failure back.
pub(super) fn shrink(
    prober: &mut Prober,
    history: Vec<Case>,
    case: &ValidCase,
    sought: &Sought,
) -> Result<Option<Shrunk>, Halt> {
    (prober.log, prober.tries) = (None, 1);
    let mut tried = [0, 1, history.len()].map(|recent| history.len().saturating_sub(recent)).to_vec();
    tried.dedup();
    let mut found = None;
    for first in tried {
        if let Some(site) = shows_after(prober, &history[first..], case, sought)? {
            found = Some((history[first..].to_vec(), site));
            break;
        }
    }
    let Some((history, mut site)) = found else { return Ok(None) };
    let mut history = fewest(history, |history| Ok(shows_after(prober, history, case, sought)?.is_some()))?;
    let mut case = case.clone();
    if let [earlier] = &history[..] {
        let suffices = |draws: &[usize]| {
            Ok(shows_after(prober, &[earlier.with_draws(draws.iter().copied())], &case, sought)?.is_some())
        };
        let earlier = earlier.with_draws(fewest(Vec::from_iter(0..earlier.draws.len()), suffices)?);
        let whole = joined(&earlier, &case).and_then(|whole| prober.admit(whole).ok());
        history = vec![earlier];
        if let Some(whole) = whole
            && let Some(at) = shows_after(prober, &[], &whole, sought)?
        {
            (history, case, site) = (Vec::new(), whole, at);
        }
    }
    prober.past = Past::Only(history.clone());
    let minimized = minimize::minimize_roughly(case, site.spot, BUDGET, |cases| {
        prober.first_showing(cases, |probe| probe.shows(sought))
    })?;
    for index in (0..history.len()).filter({
        let is_few = history.len() <= FEW_CASES;
        move |_| is_few
    }) {
        let Ok(earlier) = prober.admit(history[index].clone()) else { continue };
        let first_sufficient = |candidates: &[ValidCase]| {
            for (number, candidate) in candidates.iter().enumerate() {
                let mut trial = history.clone();
                trial[index] = Case::clone(candidate);
                if shows_after(prober, &trial, &minimized.case, sought)?.is_some() {
                    return Ok(Some(Hit { index: number, spot: first_spot(candidate) }));
                }
            }
            Ok(None)
        };
        let spot = first_spot(&earlier);
        history[index] =
            minimize::minimize_roughly(earlier, spot, BUDGET / 4, first_sufficient)?.case.into_case();
    }
    prober.past = Past::Only(history.clone());
    Ok(Some(Shrunk { history, minimized }))
}

fn first_spot(case: &Case) -> Spot {
    Site::all(case).next().unwrap_or_default().spot
}

/// Whether the draws before a site spoil it from another case too, so that the state outlives its case.
pub(super) fn outlives_its_case(
    prober: &mut Prober,
    case: &Case,
    site: Site,
    sought: &Sought,
) -> Result<bool, Halt> {
    if site.draw == 0 || site.draw >= case.draws.len() {
        return Ok(false);
    }
    let (earlier, mut later) = (case.with_draws(0..site.draw), case.with_draws(site.draw..case.draws.len()));
    later.draws[0].boundary = Boundary::None;
    let past = prober.past.clone();
    let outlives = shows_after(prober, &[earlier], &later, sought)?.is_some()
        && shows_after(prober, &[], &later, sought)?.is_none();
    prober.past = past;
    Ok(outlives)
}
