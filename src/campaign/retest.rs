//! Tries a baseline's entries again: their witnesses, which should fail, and their guards, which should pass.

use super::{Replay, Replayed, lacks_dynamic_state};
use crate::{
    bug::{self, Bug, Edit, Effect, Expectation, Kind, Recurrence, Reproduction, Subject, Witness},
    case::{Case, Start},
    diagnose::{self, Conclusion, Example, Inquiry, Past, Probe, Prober},
    field::{DEFAULT, Field, Site, Values},
    minimize::Spread,
    report::Standing,
    validate,
    worker::{Executor, Halt, Suspect},
};

/// The odds against calling a bug fixed that is still there.
const ODDS: f64 = 1e5;
/// On how many formats a crash is replayed on a software driver, and on a GPU.
const MOST_CRASHES: [usize; 2] = [64, 4];

/// What replaying an entry's witnesses showed.
pub struct Retest {
    /// Known, fixed or not retested.
    pub standing: Standing,
    /// The first witness that failed as recorded.
    pub example: Option<Example>,
    /// Those that failed in some other way.
    pub suspects: Vec<Suspect>,
}

/// What a process must have drawn before a bug's witness.
fn past_of(bug: &Bug, witness: &Witness) -> Past {
    if bug.recurs == Recurrence::WithHistory { Past::Only(witness.history.clone()) } else { Past::Any }
}

fn witnesses(bugs: &[Bug]) -> impl Iterator<Item = (&Bug, &Witness, &Case)> {
    let repeatable = bugs.iter().filter(|bug| bug.recurs != Recurrence::Never);
    repeatable.flat_map(|bug| {
        bug.witnesses.iter().filter_map(move |witness| Some((bug, witness, witness.case.as_ref()?)))
    })
}

/// Replays the witnesses of an entry's bugs. It is fixed if they all pass.
pub fn retest(executor: &mut dyn Executor, bugs: &[Bug]) -> Result<Retest, Halt> {
    let (mut example, mut suspects, mut all_pass) = (None, Vec::new(), witnesses(bugs).next().is_some());
    for (bug, witness, case) in witnesses(bugs) {
        let replay = Replay { case, past: past_of(bug, witness), bugs, tries: bug.recurs.tries_for(ODDS) };
        let mut replayed = replay.clone().on(executor)?;
        if !matches!(replayed, Replayed::Failed { known: Some(_), .. } | Replayed::Untested(_)) {
            executor.restart();
            replayed = replay.on(executor)?;
        }
        all_pass &= matches!(replayed, Replayed::Passed) && lacks_dynamic_state(executor, case).is_none();
        if let Replayed::Failed { known, others } = replayed {
            let reproduced = if let Recurrence::Sometimes(rate) = bug.recurs {
                rate
            } else {
                Reproduction { failed: 1, tries: 1 }
            };
            let of = |evidence| Example {
                case: case.clone(),
                original: case.clone(),
                evidence,
                reproduced,
                is_minimal: true,
            };
            example = example.or(known.map(of));
            suspects.extend(others);
        }
    }
    let standing = match example {
        Some(_) => Standing::Known,
        None if all_pass => Standing::Fixed,
        None => Standing::NotRetested,
    };
    Ok(Retest { standing, example, suspects })
}

/// The failures in a guard's own draw and target. Others may be struck by the bug that it guards.
fn failures_of(probe: Probe, site: Site) -> Option<Suspect> {
    let unknown = probe.failures_at(site).cloned().collect();
    Probe { unknown, ..probe }.suspects().into_iter().next()
}

/// Draws edits of a bug's witnesses, each with its history, which matters only if the bug needs one.
fn probe_edits<'a>(
    prober: &mut Prober,
    bug: &Bug,
    edits: impl Iterator<Item = (&'a Vec<Case>, &'a Case)>,
) -> Result<Vec<Probe>, Halt> {
    if bug.recurs != Recurrence::WithHistory {
        return prober.probe_all(edits.map(|(_, case)| case.clone()).collect());
    }
    prober.restart();
    let after_history = |(history, case): (&Vec<Case>, &Case)| {
        prober.past = Past::Recently(history.clone());
        prober.probe(case.clone())
    };
    edits.map(after_history).collect()
}

/// Replays a bug's guards, and returns those that fail in a fresh process too and that no `other` bug accepts.
pub fn failing_guards(
    executor: &mut dyn Executor,
    bug: &Bug,
    others: &[Expectation],
) -> Result<Vec<(Edit, Suspect)>, Halt> {
    let mut failing: Vec<(Edit, Suspect)> = Vec::new();
    let mut prober = Prober { tries: bug.recurs.tries_for(1e3), ..Prober::new(executor, others) };
    let (has_history, rules) = (bug.recurs == Recurrence::WithHistory, prober.executor.identity().rules);
    let witnesses = witnesses(std::slice::from_ref(bug)).filter(|_| !bug.unexplored);
    // Each kind of history gets its own process, since a cache keeps only what came first.
    let rounds =
        witnesses.flat_map(|(_, witness, _)| (0..Witness::HISTORIES).map(move |round| (witness, round)));
    for (witness, round) in rounds {
        let guard = |edit| {
            Some((
                edit,
                witness.histories_for(edit).into_iter().nth(round)?,
                diagnose::replay_of(bug, witness, edit, rules)?,
            ))
        };
        let guards: Vec<_> = witness.guards().filter_map(guard).collect();
        let probes =
            probe_edits(&mut prober, bug, guards.iter().map(|(_, history, (case, _))| (history, case)))?;
        for ((edit, history, (case, site)), probe) in guards.into_iter().zip(probes) {
            // One of a field's guards stands for the rest, which exploring its failure will try.
            let is_told = failing.iter().filter(|(other, _)| other.field == edit.field).count() >= 2;
            if !is_told && failures_of(probe, site).is_some() {
                prober.restart();
                prober.past = if has_history { Past::Only(history.clone()) } else { Past::Any };
                let suspect = failures_of(prober.probe(case)?, site);
                let history = history.into_iter().map(Into::into).collect();
                failing.extend(suspect.map(|suspect| (edit, Suspect { history, ..suspect })));
            }
        }
    }
    Ok(failing)
}

/// A multisampled case whose target is cleared, not filled by a draw. A model may say that the bug struck that draw,
/// and then allows anything.
fn cleared(case: &Case, site: Site) -> Option<Case> {
    let mut cleared = (case.samples > 1).then(|| case.clone())?;
    Field::Start.set(&mut cleared, site, Start::Clear as usize)?;
    (cleared != *case).then_some(cleared)
}

/// Replays cases that a bug was seen on, and returns those that now fail in another way: its witnesses on each
/// format, and for a crash other cases too, since a search leaves them out.
pub fn other_effects(
    executor: &mut dyn Executor,
    bug: &Bug,
    known: &[Expectation],
) -> Result<Vec<Suspect>, Halt> {
    let is_crash = bug.kind() == Kind::Crash;
    let is_replayed =
        !bug.unexplored && (bug.model().is_some() || (is_crash && bug.recurs != Recurrence::WithHistory));
    let most = if is_crash { MOST_CRASHES[usize::from(!executor.identity().software)] } else { usize::MAX };
    let (mut on_formats, mut others, mut formats) = (Vec::new(), Vec::new(), Values::NONE);
    let rules = executor.identity().rules;
    for (_, witness, case) in witnesses(std::slice::from_ref(bug)).filter(|_| is_replayed) {
        for own in witness.conditions.iter().filter(|own| own.subject == Subject::Failing) {
            // Exploring a crash tries only some formats, unless the format matters.
            let values = match own.field {
                Field::Format if is_crash => {
                    Values::all(own.field) - bug.condition(own.subject, own.field).passes
                }
                _ => own.fails - own.passes,
            };
            let edits = values.iter().map(|value| Edit { subject: own.subject, field: own.field, value });
            for (edit @ Edit { value, .. }, edited) in
                edits.filter_map(|edit| Some((edit, diagnose::replay_of(bug, witness, edit, rules)?.0)))
            {
                let is_new = edited != *case && validate::admit(edited.clone(), rules).is_ok();
                // A crash's witness is one pixel, whose values may hide the bug on another format.
                let edited = if is_crash { Spread::Everything.apply(&edited) } else { edited };
                match own.field {
                    // Each crash costs a process, so one witness stands for all on a format.
                    Field::Format if is_new && !(is_crash && formats.contains(value)) => {
                        formats |= Values::only(value);
                        let history = witness.histories_for(edit).swap_remove(0);
                        let cleared = cleared(&edited, witness.site).filter(|_| !is_crash);
                        on_formats.extend(cleared.map(|cleared| (history.clone(), cleared)));
                        on_formats.push((history, edited));
                    }
                    Field::Format => {}
                    _ => others.extend((is_new && is_crash).then_some((Vec::new(), edited))),
                }
            }
        }
    }
    let some = |cases: Vec<(Vec<Case>, Case)>, most: usize| {
        let step = cases.len().div_ceil(most).max(1);
        cases.into_iter().step_by(step)
    };
    let mut prober =
        Prober { risks_deaths: is_crash, tries: bug.recurs.tries_for(20.0), ..Prober::new(executor, known) };
    let edits = Vec::from_iter(some(on_formats, most).chain(some(others, most.div_ceil(4))));
    let probes = probe_edits(&mut prober, bug, edits.iter().map(|(history, case)| (history, case)))?;
    let is_as_known =
        |probe: &&Probe| probe.drawn().is_some_and(|drawn| bug::accepted_if_history(known, drawn).is_some());
    Ok(probes.iter().filter(|probe| !is_as_known(probe)).flat_map(Probe::suspects).take(8).collect())
}

/// The case of a variant from format version 1, which stored only its trigger.
fn case_of_variant(variant: &Witness, of: &Witness) -> Option<Case> {
    let mut made = of.clone();
    for own in &variant.conditions {
        let (case, site) = (made.case.as_ref()?, made.site);
        let is_met = own.value_in(case, site).is_some_and(|value| own.fails.contains(value));
        let edit = Edit {
            subject: own.subject,
            field: own.field,
            value: own.fails.iter().next().unwrap_or(DEFAULT),
        };
        if let Some((case, site)) = made.edited(edit).filter(|_| !is_met) {
            (made.case, made.site) = (Some(case), site);
        }
    }
    made.case.map(|case| Spread::Everything.apply(&case))
}

/// Explores an entry from format version 1 as if its bugs had just been found. `others` are the bugs of the
/// other entries. A variant that does not turn up again is kept as it is: its case is only a guess.
pub fn explore_afresh(
    executor: &mut dyn Executor,
    bugs: &[Bug],
    others: &[Expectation],
    budget: usize,
) -> Result<Option<(Vec<Bug>, Example)>, Halt> {
    let Some((_, first, _)) = witnesses(bugs).next() else { return Ok(None) };
    let (mut learnt, mut known, mut shown) = (Vec::new(), others.to_vec(), Vec::new());
    let faces = bugs
        .iter()
        .filter(|bug| !matches!(bug.effect, Effect::Legal(_)))
        .flat_map(|bug| bug.witnesses.iter().map(move |witness| (bug, witness)));
    for (bug, witness) in faces {
        let Some(case) = witness.case.clone().or_else(|| case_of_variant(witness, first)) else { continue };
        let mut prober =
            Prober { tries: bug.recurs.tries_for(1e3), risks_deaths: true, ..Prober::new(executor, &known) };
        let probe = prober.probe(case)?;
        shown.extend((!probe.accepted.is_empty() || !probe.suspects().is_empty()).then_some(bug));
        let Some(suspect) = probe.suspects().into_iter().next() else { continue };
        let inquiry = Inquiry::new(&suspect, budget);
        if let Conclusion::Discovered(found) = diagnose::investigate(executor, &known, &inquiry)?
            && found.bug.recurs != Recurrence::Never
        {
            known.push(Expectation::of(&found.bug));
            learnt.push((found.bug, found.example));
        }
    }
    learnt.sort_by_key(|(bug, _)| bug::rank(bug));
    let (mut effects, examples): (Vec<_>, Vec<_>) = learnt.into_iter().unzip();
    let is_replaced = |old: &Bug| {
        shown.contains(&old)
            && (old.model().is_none() || effects.iter().any(|own| old.effect.covers(&own.effect)))
    };
    let kept = Vec::from_iter(bugs.iter().filter(|old| !old.has_case() && !is_replaced(old)).cloned());
    effects.extend(kept);
    Ok(examples.into_iter().next().map(|example| (effects, example)))
}
