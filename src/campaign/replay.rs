//! Draws one given case again.

use crate::{
    bug::{self, Bug, Drawn, Expectation, Kind, Subject},
    case::{Case, DynamicState},
    creation::{Answer, Disagreement},
    diagnose::{Observation, Past, Probe, Prober, Sought},
    field::Field,
    lower::{self, Emulation, Unsupported},
    oracle::Note,
    report::{Finding, Sighting, dynamic_in, dynamic_names},
    worker::{Evidence, Executor, Halt, Suspect, WrongChannel},
};

/// What came of drawing a case again.
#[derive(Clone, Debug)]
pub enum Replayed {
    /// It was judged, and nothing was wrong.
    Passed,
    /// It failed, in at least one of these ways.
    Failed {
        /// What showed of the bugs that were looked for.
        known: Option<Evidence>,
        /// Failures that those do not accept.
        others: Vec<Suspect>,
    },
    /// It could not be drawn or judged, for this reason.
    Untested(String),
}

impl Replayed {
    /// What a runtime's answer to a [trial](crate::creation) comes to.
    pub fn of_answer(trial: &Case, answer: Result<Answer, Unsupported>) -> Self {
        match answer {
            Err(reason) => Self::Untested(reason.0),
            Ok(answer) if Disagreement::all_in(trial, &answer).is_empty() => Self::Passed,
            Ok(answer) => Self::Failed {
                known: Some(Evidence { answer: Some(answer), ..Evidence::default() }),
                others: Vec::new(),
            },
        }
    }
}

/// A legal difference from Direct3D that an image shows.
#[derive(Clone, Debug)]
pub struct Shown {
    /// The difference.
    pub note: Note,
    /// The first channel that shows it, with what Direct3D allows there.
    pub wrong: Vec<WrongChannel>,
}

impl Shown {
    /// Each difference in an image.
    pub fn all_in(drawn: &Drawn) -> Vec<Self> {
        let notes = drawn.judgement.notes.iter();
        notes.map(|(&note, &spot)| Self { note, wrong: Evidence::of(drawn, &[spot]).wrong }).collect()
    }
}

/// A case to draw again.
#[derive(Clone, Debug)]
pub struct Replay<'a> {
    /// The case.
    pub case: &'a Case,
    /// What the process must have drawn before it.
    pub past: Past,
    /// The bugs to look for.
    pub bugs: &'a [Bug],
    /// How often it must pass to count as passing.
    pub tries: u32,
}

/// Why a device cannot set a case's state as the case asks, if it cannot. A minimized case asks for
/// dynamic state only where its bug needs it, so a pass without it proves nothing.
pub fn lacks_dynamic_state(executor: &dyn Executor, case: &Case) -> Option<String> {
    let asked = case.draws.iter().map(|draw| draw.dynamic).collect::<DynamicState>();
    let lacking = asked - dynamic_in(case, executor.capabilities());
    (!lacking.is_empty())
        .then(|| format!("the device cannot set {} dynamically", dynamic_names(lacking).join(", ")))
}

/// Whether a bug spoils a target that has no output, and this device was told to leave that target alone.
fn hides_one_of(bugs: &[Bug], drawn: &Drawn, executor: &dyn Executor) -> bool {
    let spoils_it = |bug: &Bug| {
        bug.kind() == Kind::Mismatch
            && !bug.unexplored
            && bug.condition(Subject::Failing, Field::Output).is_needed()
    };
    bugs.iter().any(spoils_it)
        && lower::emulations(&drawn.case, executor.capabilities())
            .contains(&Emulation::UndeclaredOutputMasked)
}

impl<'a> Replay<'a> {
    /// A case by itself, drawn once.
    pub fn of_case(case: &'a Case) -> Self {
        Self { case, past: Past::Any, bugs: &[], tries: 1 }
    }

    /// A finding as one of its sightings showed it.
    pub fn of_sighting(finding: &'a Finding, sighting: &'a Sighting) -> Self {
        let past = sighting.history().map_or(Past::Any, |history| Past::Only(history.to_vec()));
        Self {
            case: finding.case_of(sighting),
            past,
            bugs: &sighting.effects,
            tries: sighting.reproduced.tries_for(1e5),
        }
    }

    /// Draws the case until it fails or its tries are spent.
    pub fn on(self, executor: &mut dyn Executor) -> Result<Replayed, Halt> {
        self.with_differences(executor).map(|(replayed, _)| replayed)
    }

    /// Does the same, and also says how the last image legally differs from Direct3D's.
    pub fn with_differences(self, executor: &mut dyn Executor) -> Result<(Replayed, Vec<Shown>), Halt> {
        let (replayed, drawn) = self.with_image(executor)?;
        Ok((replayed, drawn.as_deref().map(Shown::all_in).unwrap_or_default()))
    }

    /// Does the same, and also returns the last image.
    pub fn with_image(self, executor: &mut dyn Executor) -> Result<(Replayed, Option<Box<Drawn>>), Halt> {
        if self.bugs.iter().any(|bug| bug.effect.disagreement().is_some()) {
            return Ok((Replayed::of_answer(self.case, executor.create_state(self.case)?), None));
        }
        let known: Vec<_> = self.bugs.iter().map(Expectation::of).collect();
        let notes: Vec<_> = self.bugs.iter().filter_map(Bug::note).map(Sought::Note).collect();
        let shown_note = |probe: &Probe| notes.iter().find(|note| probe.shows(note).is_some());
        let mut prober = Prober {
            tries: self.tries,
            past: self.past,
            is_minimal: true,
            risks_deaths: true,
            ..Prober::new(executor, &known)
        };
        let probe =
            prober.probe_until(self.case.clone(), |probe| !probe.passed() || shown_note(probe).is_some())?;
        // Replaying its history in a fresh process is the proof that such a bug asks for.
        let is_by_history = !probe.unknown.is_empty()
            && probe.drawn().is_some_and(|drawn| bug::accepted_if_history(&known, drawn).is_some());
        let others = if is_by_history { Vec::new() } else { probe.suspects() };
        let known = match shown_note(&probe) {
            _ if is_by_history || !probe.accepted.is_empty() => Some(probe.evidence(None)),
            note => note.map(|note| probe.evidence(Some(note))),
        };
        let replayed = match &probe.observation {
            Observation::Untested(reason) => Replayed::Untested(reason.clone()),
            _ if known.is_some() || !others.is_empty() => Replayed::Failed { known, others },
            // A note is about what Direct3D demands where the backend's rules demand nothing.
            Observation::Drawn(drawn) if notes.is_empty() && drawn.judgement.is_inconclusive() => {
                Replayed::Untested(format!("the {} rules allow any result", drawn.case.rules()))
            }
            Observation::Drawn(drawn) if hides_one_of(self.bugs, drawn, prober.executor) => {
                Replayed::Untested(Emulation::UndeclaredOutputMasked.describe().into())
            }
            _ => Replayed::Passed,
        };
        Ok((replayed, if let Observation::Drawn(drawn) = probe.observation { Some(drawn) } else { None }))
    }
}
