//! From a case that went wrong to its bug: make it fail again, minimize it, and explore it.

mod allowance;
mod blame;
mod creation;
mod explore;
mod fit;
mod history;
mod mixture;
mod prober;
mod stand_in;
mod variations;

pub use allowance::{Allowance, Haste};
pub use blame::{Blame, Layer, StateSetting, Trial, TrialOutcome};
pub use creation::CreationCheck;
pub use explore::widen;
pub use prober::{Observation, Past, Probe, Prober, Sought};
pub use stand_in::replay_of;

use crate::{
    bug::{self, Bug, Effect, Expectation, Kind, Recurrence, Reproduction, Subject, Witness},
    case::Case,
    desc::ALPHA,
    field::{FORMATS, Field, Site, Values},
    minimize::{self, Minimized},
    oracle::{Layers, Note},
    validate::ValidCase,
    worker::{Evidence, Executor, Halt, Outcome, Suspect, Symptom},
};

/// How many draws the minimizer may spend on a failure, unless told otherwise.
pub const DEFAULT_BUDGET: usize = 3000;
/// A note's cause is known at sight, so it is shrunk only to be readable.
const NOTE_BUDGET: usize = 100;
/// How many draws are spent on bringing back a failure that comes and goes. One that strikes a draw in
/// fifty is then missed less than once in a million.
const DRAWS_FOR_A_FLAKE: u32 = 1500;
/// How often a case is drawn again before a bug that needs a process's history accepts it.
const TRIES_FOR_ANOTHER_FLAKE: u32 = 32;

/// How many of the draws over a wrong pixel are tried in a case of their own, after those before them.
const LAYERS_TRIED_APART: usize = 3;

/// What one case showed of a bug.
#[derive(Clone, Debug)]
pub struct Example {
    /// The minimized case.
    pub case: Case,
    /// The case as the search met it.
    pub original: Case,
    /// What the minimized case showed.
    pub evidence: Evidence,
    /// How often it did.
    pub reproduced: Reproduction,
    /// Whether the minimizer finished.
    pub is_minimal: bool,
}

/// A failure that no known bug accepts.
#[derive(Clone, Debug)]
pub struct Discovery {
    /// Its bug.
    pub bug: Bug,
    /// The case to show.
    pub example: Example,
    /// Other failures that exploring it met.
    pub leads: Vec<Suspect>,
}

/// What came of investigating a suspect.
#[derive(Clone, Debug)]
pub enum Conclusion {
    /// The known bugs with these indices accept it.
    Accepted(Vec<usize>),
    /// It has a bug of its own.
    Discovered(Box<Discovery>),
}

impl Sought {
    /// What a suspect showed.
    pub fn of(suspect: &Suspect) -> Self {
        match (suspect.symptom, &suspect.evidence.fault) {
            (Symptom::Note(note), _) => Self::Note(note),
            (_, Some(fault)) => Self::Death(fault.death()),
            _ => Self::Mismatch,
        }
    }

    /// How often a case is drawn to see if it fails every time, and if not, to see if it ever does.
    fn tries(&self, case: &Case) -> (u32, u32) {
        match self {
            Self::Death(death) if death.kind == Kind::Timeout => (1, 2),
            Self::Death(_) => (3, 24),
            Self::Note(_) => (3, 3),
            Self::Mismatch => {
                let draws = case.draws.len().max(1) as u32;
                ((24 / draws).max(3), (DRAWS_FOR_A_FLAKE / draws.isqrt()).max(8))
            }
        }
    }
}

/// How a case fails in a fresh process.
enum Recurring {
    /// With this rate.
    Yes(Reproduction, Box<Probe>),
    /// The first time alone.
    OnlyAtFirst,
    No(Reproduction),
}

/// Draws a case in a fresh process until it is plain whether and how often it fails.
fn recurring(prober: &mut Prober, case: &ValidCase, sought: &Sought) -> Result<Recurring, Halt> {
    if !matches!(sought, Sought::Note(_)) {
        prober.restart();
    }
    let (few, many) = sought.tries(case);
    let (first, example) = prober.measure(case, sought, few)?;
    if let (false, Some(example)) = (first.is_flaky(), example) {
        return Ok(Recurring::Yes(first, example.into()));
    }
    Ok(match prober.measure(case, sought, many)? {
        (measured, Some(example)) => Recurring::Yes(
            Reproduction { tries: measured.tries.max(measured.failed + 1), ..measured },
            example.into(),
        ),
        _ if first.failed > 0 => Recurring::OnlyAtFirst,
        (measured, None) => Recurring::No(Reproduction { failed: 0, tries: first.tries + measured.tries }),
    })
}

/// The bugs, learnt since a suspect was seen, that accept what was seen then.
fn accepted_on_record(
    prober: &mut Prober,
    case: &ValidCase,
    suspect: &Suspect,
) -> Result<Option<Vec<usize>>, Halt> {
    let outcome = match &suspect.evidence {
        Evidence { pixels: Some(image), .. } if image.fits(case) => Outcome::Drawn(image.clone()),
        Evidence { fault: Some(fault), .. } => Outcome::Faulted(fault.clone()),
        _ => return Ok(None),
    };
    let probe = prober.screen(case.clone(), outcome)?;
    Ok((probe.unknown.is_empty() && !probe.accepted.is_empty()).then_some(probe.accepted))
}

/// The known bug that needs a process's history and accepts a suspect, which it does if the effect fits and
/// another process draws the case rightly.
fn accepted_by_passing(
    prober: &mut Prober,
    case: &ValidCase,
    suspect: &Suspect,
) -> Result<Option<usize>, Halt> {
    let Some(image) = suspect.evidence.pixels.clone().filter(|image| image.fits(case)) else {
        return Ok(None);
    };
    let drawn = prober.executor.judge(case.clone(), image)?;
    let Some(index) = drawn.ok().and_then(|drawn| bug::accepted_if_history(prober.known, &drawn)) else {
        return Ok(None);
    };
    for is_fresh in [false, true] {
        is_fresh.then(|| prober.restart());
        if prober.probe(Case::clone(case))?.unknown.is_empty() {
            // A bug that comes and goes passes too, but fails again now and then. A history would make it fail from then on.
            let (again, _) = prober.measure(case, &Sought::Mismatch, TRIES_FOR_ANOTHER_FLAKE)?;
            return Ok(Some(index).filter(|_| again.failed == 0 || !again.is_flaky()));
        }
    }
    // Its own earlier draws may be the history. They must then do the same from another case, as those of a bug
    // between draws would not.
    let Some(spot) = suspect.evidence.wrong.first().map(|wrong| wrong.spot).filter(|spot| spot.is_in(case))
    else {
        return Ok(None);
    };
    for &draw in Layers::of(case).at(spot.pixel).iter().rev().take(LAYERS_TRIED_APART) {
        let site = Site { draw: draw as usize, spot };
        if history::outlives_its_case(prober, &case.with_draws(0..=site.draw), site, &Sought::Mismatch)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A failure of which only the suspect can be told.
fn unrepeatable(suspect: &Suspect, sought: &Sought, reproduced: Reproduction) -> Conclusion {
    let effect = match sought {
        Sought::Mismatch => Effect::ANY_ERROR,
        Sought::Death(death) => Effect::Death(death.clone()),
        &Sought::Note(note) => Effect::Legal(note),
    };
    let witness = Witness {
        case: Some(suspect.case.clone()),
        pixels: suspect.evidence.pixels.clone(),
        ..Witness::default()
    };
    let (case, evidence) = (suspect.case.clone(), suspect.evidence.clone());
    let example = Example { original: case.clone(), case, evidence, reproduced, is_minimal: false };
    let bug = Bug { recurs: Recurrence::Never, ..Bug::new(effect, witness) };
    Conclusion::Discovered(Box::new(Discovery { bug, example, leads: Vec::new() }))
}

/// A minimized failure that is ready to be explored.
struct Isolated {
    minimized: Minimized,
    history: Vec<Case>,
    recurs: Recurrence,
}

/// Minimizes a failure that comes back by itself, at some rate.
fn shrink(
    prober: &mut Prober,
    case: &ValidCase,
    site: Site,
    sought: &Sought,
    rate: Reproduction,
    budget: usize,
) -> Result<(Minimized, Vec<Case>), Halt> {
    // With fewer draws, a bug that strikes at random has fewer chances.
    let by_draw =
        Reproduction { tries: rate.tries.saturating_mul(case.draws.len().clamp(1, 16) as u32), ..rate };
    prober.tries = if rate.is_flaky() {
        by_draw.tries_for(200.0).min(sought.tries(&case.with_draws([])).1 / 3)
    } else {
        1
    };
    let budget = if matches!(sought, Sought::Note(_)) {
        budget.min(NOTE_BUDGET)
    } else {
        budget + 8 * case.draws.len()
    };
    let mut drawn_before = 0;
    let minimized = minimize::minimize(case.clone(), site.spot, budget, |cases| {
        let hit = prober.first_showing(cases, |probe| probe.shows(sought))?;
        if hit.is_some() {
            drawn_before = prober.log.as_ref().map_or(0, Vec::len);
        }
        Ok::<_, Halt>(hit)
    })?;
    let mut log = prober.log.take().unwrap_or_default();
    log.truncate(drawn_before);
    prober.tries = 1;
    Ok((minimized, log))
}

fn with_history(
    prober: &mut Prober,
    history: Vec<Case>,
    case: &ValidCase,
    sought: &Sought,
) -> Result<Option<Isolated>, Halt> {
    let shrunk = history::shrink(prober, history, case, sought)?;
    Ok(shrunk.map(|history::Shrunk { history, minimized }| Isolated {
        minimized,
        history,
        recurs: Recurrence::WithHistory,
    }))
}

/// Minimizes a case that failed in this process, and checks the result in a fresh one.
fn isolate(
    prober: &mut Prober,
    case: &ValidCase,
    shown: &Probe,
    sought: &Sought,
    rate: Reproduction,
    budget: usize,
) -> Result<Option<Isolated>, Halt> {
    let (minimized, log) =
        shrink(prober, case, shown.shows(sought).unwrap_or_default(), sought, rate, budget)?;
    let witness = &minimized.generic.0;
    if let Recurring::Yes(rate, shown) = recurring(prober, witness, sought)? {
        let site = shown.shows(sought).unwrap_or_default();
        let outlives = !rate.is_flaky()
            && *sought == Sought::Mismatch
            && history::outlives_its_case(prober, witness, site, sought)?;
        let recurs = if outlives { Recurrence::WithHistory } else { Recurrence::measured(rate) };
        return Ok(Some(Isolated { minimized, history: Vec::new(), recurs }));
    }
    // The minimizer's own candidates left something behind that it needs.
    let own = log.iter().rposition(|drawn| *drawn == **witness).unwrap_or(log.len());
    with_history(prober, log[..own].to_vec(), witness, sought)
}

/// A one-pixel case with its earlier draws moved to a pixel of their own, where what they write cannot blur
/// what the last one does.
fn side_by_side(case: &Case) -> Option<Case> {
    let mut apart =
        (case.pixel_count() == 1 && case.draws.len() > 1).then(|| Case { width: 2, ..case.clone() })?;
    apart.draws.iter_mut().rev().skip(1).for_each(|draw| draw.rect.x = 1);
    Some(apart)
}

/// The formats of a note's class on which its example shows it too. Other values may show it on the rest.
fn formats_showing(prober: &mut Prober, example: &Example, note: Note) -> Result<Values, Halt> {
    let Some(wrong) = example.evidence.wrong.first() else { return Ok(Values::NONE) };
    let formats = FORMATS.iter().enumerate().filter(|(_, format)| Some(format.class()) == note.formats);
    let cases = formats.clone().map(|(_, &format)| {
        let mut case = example.case.clone();
        // A format that lacks the example's channel gets its values and its equation in red.
        if format.encodings()[wrong.spot.channel].is_none() {
            case.swap_channels(0, wrong.spot.channel);
            let entries = case.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget);
            for entry in entries.filter(|_| wrong.spot.channel == ALPHA) {
                (entry.SrcBlend, entry.DestBlend, entry.BlendOp) =
                    (entry.SrcBlendAlpha, entry.DestBlendAlpha, entry.BlendOpAlpha);
            }
        }
        case.set_format(wrong.spot.slot, format);
        case
    });
    let probes = formats.zip(prober.probe_all(cases.collect())?);
    let showing = probes.filter(|(_, probe)| probe.shows(&Sought::Note(note)).is_some());
    Ok(showing.map(|((value, _), _)| value).collect())
}

fn discover(
    prober: &mut Prober,
    suspect: &Suspect,
    sought: &Sought,
    isolated: Isolated,
) -> Result<Option<Discovery>, Halt> {
    let Isolated { minimized, history, recurs } = isolated;
    let (generic, spot) = minimized.generic;
    let needs_history = recurs == Recurrence::WithHistory;
    prober.past = if needs_history { Past::Only(history.clone()) } else { Past::Any };
    prober.tries = recurs.tries_for(1e4);
    let shown = prober.probe_until(Case::clone(&generic), |probe| probe.shows(sought).is_some())?;
    let Some(site) = shown.shows(sought) else { return Ok(None) };
    let site = if *sought == Sought::Mismatch { site } else { Site { spot, ..site } };
    // A layer hands on what its driver does with all that Vulkan leaves open. Elsewhere, a model may say more.
    let is_layered = !prober.executor.identity().layers.is_empty();
    let departure = shown
        .drawn()
        .filter(|_| is_layered && *sought == Sought::Mismatch && recurs.is_always())
        .and_then(|drawn| drawn.departure(site.spot));
    let apart = side_by_side(&generic)
        .filter(|_| *sought == Sought::Mismatch && site.draw + 1 == generic.draws.len());
    let apart = apart
        .map(|case| prober.probe_until(case, |probe| probe.failures_at(site).next().is_some()))
        .transpose()?;
    let apart = apart.as_ref().and_then(|probe| Some((probe.drawn()?, probe.failures_at(site).next()?.site)));
    let (witness_case, site) = apart.map_or((&generic, site), |(drawn, site)| (&drawn.case, site));
    let pixels = apart.map(|apart| apart.0).or(shown.drawn()).map(|drawn| drawn.image.clone());
    let witness =
        Witness { history: history.clone(), pixels, ..Witness::new(Case::clone(witness_case), site) };

    // The example has plainer values than the witness, if it fails with them.
    let plain = prober.probe_until(Case::clone(&minimized.case), |probe| probe.shows(sought).is_some())?;
    let (case, shown) =
        if plain.shows(sought).is_some() { (minimized.case, plain) } else { (generic.clone(), shown) };
    let reproduced = match recurs {
        Recurrence::Sometimes(rate) => rate,
        _ => prober.measure(&case, sought, if needs_history { 1 } else { sought.tries(&case).0.min(10) })?.0,
    };
    let evidence = shown.evidence(Some(sought));
    let example = Example {
        case: case.into_case(),
        original: suspect.case.clone(),
        evidence,
        reproduced,
        is_minimal: minimized.complete,
    };
    if let &Sought::Note(note) = sought {
        let mut witness = Witness { case: Some(example.case.clone()), ..Witness::default() };
        let formats = formats_showing(prober, &example, note)?;
        if !formats.is_empty() {
            witness.condition_mut(Subject::Failing, Field::Format).fails = formats;
        }
        let bug = Bug::new(Effect::Legal(note), witness);
        return Ok(Some(Discovery { bug, example, leads: Vec::new() }));
    }
    if let Some(note) = departure {
        let witness = Witness { case: witness.case, site: witness.site, ..Witness::default() };
        return Ok(Some(Discovery {
            bug: Bug::new(Effect::Departure(note), witness),
            example,
            leads: Vec::new(),
        }));
    }
    if needs_history {
        // Starting a process for each probe is dear, and needless if drawing the history again is enough.
        prober.restart();
        prober.past = Past::Recently(history.clone());
        if prober.measure(&generic, sought, 3)?.0.is_flaky() {
            prober.past = Past::Only(history);
        }
    }
    prober.tries = recurs.tries_for(100.0);
    let explore::Explored { bug, leads } = explore::explore(prober, witness, sought, recurs)?;
    Ok(Some(Discovery { bug, example, leads }))
}

/// A failure to be investigated.
pub struct Inquiry<'a> {
    /// The failure.
    pub suspect: &'a Suspect,
    /// Gives what its process had drawn before it, which is asked for only if the failure needs that.
    pub history: &'a dyn Fn() -> Vec<Case>,
    /// The most draws to spend on minimizing it, besides a few times its own.
    pub budget: usize,
    /// Whether known bugs must accept it as it stands, as for a guard: that it fails as they do once it is
    /// simplified is no news.
    pub is_minimal: bool,
    /// What may be spent on exploring it.
    pub allowance: Allowance,
}

impl<'a> Inquiry<'a> {
    /// An inquiry on one thread into a failure that has not been minimized, and whose process's history is lost.
    pub fn new(suspect: &'a Suspect, budget: usize) -> Self {
        Self { suspect, history: &Vec::new, budget, is_minimal: false, allowance: Allowance::default() }
    }

    /// A prober for it.
    pub fn prober<'b>(&self, executor: &'b mut dyn Executor, known: &'b [Expectation]) -> Prober<'b> {
        Prober { allowance: self.allowance, ..Prober::new(executor, known) }
    }
}

fn inquire(
    prober: &mut Prober,
    inquiry: &Inquiry,
    case: &ValidCase,
    sought: &Sought,
) -> Result<Conclusion, Halt> {
    let &Inquiry { suspect, history, budget, .. } = inquiry;
    if let Some(index) = accepted_by_passing(prober, case, suspect)? {
        return Ok(Conclusion::Accepted(vec![index]));
    }
    prober.log = Some(Vec::new());
    let (isolated, tried) = match recurring(prober, case, sought)? {
        Recurring::Yes(rate, shown) => (isolate(prober, case, &shown, sought, rate, budget)?, rate),
        Recurring::OnlyAtFirst => {
            (with_history(prober, Vec::new(), case, sought)?, Reproduction { failed: 1, tries: 2 })
        }
        Recurring::No(tried) => {
            let mut history = history();
            history.extend(suspect.history.iter().map(|case| Case::clone(case)));
            prober.restart();
            prober.prime(&history)?;
            let shown = prober.probe(Case::clone(case))?;
            let is_back = !history.is_empty() && shown.shows(sought).is_some();
            let once = Reproduction { failed: 1, tries: 1 };
            (if is_back { isolate(prober, case, &shown, sought, once, budget)? } else { None }, tried)
        }
    };
    let discovery =
        isolated.map(|isolated| discover(prober, suspect, sought, isolated)).transpose()?.flatten();
    Ok(discovery.map_or_else(
        || unrepeatable(suspect, sought, tried),
        |discovery| Conclusion::Discovered(discovery.into()),
    ))
}

/// Finds the bug behind a failure, unless a known one accepts it.
pub fn investigate(
    executor: &mut dyn Executor,
    known: &[Expectation],
    inquiry: &Inquiry,
) -> Result<Conclusion, Halt> {
    let (suspect, sought) = (inquiry.suspect, Sought::of(inquiry.suspect));
    let mut prober = Prober { is_minimal: inquiry.is_minimal, ..inquiry.prober(executor, known) };
    // A death that no known bug accepts may lie under the trigger of another.
    prober.risks_deaths = matches!(sought, Sought::Death(_));
    let case = prober
        .admit(suspect.case.clone())
        .map_err(|violations| Halt::Broken(format!("the failing case is {violations}")))?;
    if let Some(accepted) = accepted_on_record(&mut prober, &case, suspect)? {
        return Ok(Conclusion::Accepted(accepted));
    }
    if suspect.evidence.fault.as_ref().is_some_and(|fault| fault.is_hazard_on(prober.executor.identity())) {
        return Ok(unrepeatable(suspect, &sought, Reproduction::default()));
    }
    // Every candidate that hangs costs a whole timeout, so they get a shorter one.
    let usual = prober.executor.hang_timeout().copied();
    let shortened =
        usual.map(|usual| if suspect.symptom.kind() == Kind::Timeout { usual / 8 } else { usual });
    prober.executor.hang_timeout().into_iter().zip(shortened).for_each(|(timeout, value)| *timeout = value);
    let conclusion = inquire(&mut prober, inquiry, &case, &sought);
    prober.executor.hang_timeout().into_iter().zip(usual).for_each(|(timeout, value)| *timeout = value);
    conclusion
}
