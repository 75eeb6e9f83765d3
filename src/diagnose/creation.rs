//! From a runtime's answers to its disagreements with the validator, each with a minimized trial.

use super::Example;
use crate::{
    bug::{Bug, Effect, Reproduction, Witness},
    case::Case,
    creation::{self, Answer, Conduct, Disagreement},
    lower::Unsupported,
    worker::{Evidence, Executor, Halt},
};
use rustc_hash::FxHashMap;

/// A disagreement, and the trials that showed it.
pub struct Disagreed {
    /// The disagreement, with all its values.
    pub disagreement: Disagreement,
    /// Its first trial, minimized.
    pub example: Example,
    /// How many trials showed it.
    pub failures: u64,
}

impl Disagreed {
    /// It as a bug, with its example for a witness.
    pub fn bug(&self) -> Bug {
        let witness = Witness { case: Some(self.example.case.clone()), ..Witness::default() };
        Bug::new(Effect::Creation(self.disagreement.clone()), witness)
    }
}

/// Asks a runtime to create states, and gathers how it disagrees with the validator.
pub struct CreationCheck<'a> {
    executor: &'a mut dyn Executor,
    /// The disagreements that are accepted, each with the index of its bug.
    known: Vec<(usize, Disagreement)>,
    /// Trials shrink to the same few, and each death costs a process.
    answers: FxHashMap<Case, Result<Answer, Unsupported>>,
    /// The index of a known bug, for each time that it showed.
    pub accepted: Vec<usize>,
    /// The other disagreements.
    pub found: Vec<Disagreed>,
}

impl<'a> CreationCheck<'a> {
    /// A check that passes over the disagreements among `known` effects.
    pub fn new<'e>(executor: &'a mut dyn Executor, known: impl Iterator<Item = &'e Effect>) -> Self {
        let known =
            known.enumerate().filter_map(|(index, effect)| Some((index, effect.disagreement()?.clone())));
        Self {
            executor,
            known: known.collect(),
            answers: FxHashMap::default(),
            accepted: Vec::new(),
            found: Vec::new(),
        }
    }

    fn answer(&mut self, trial: &Case) -> Result<Result<Answer, Unsupported>, Halt> {
        if !self.answers.contains_key(trial) {
            self.answers.insert(trial.clone(), self.executor.create_state(trial)?);
        }
        Ok(self.answers[trial].clone())
    }

    fn disagreements(&mut self, trial: &Case) -> Result<Vec<Disagreement>, Halt> {
        Ok(self.answer(trial)?.map(|answer| Disagreement::all_in(trial, &answer)).unwrap_or_default())
    }

    fn shrunk(&mut self, trial: &Case, sought: &Disagreement) -> Result<(Case, Disagreement), Halt> {
        let is_sought = |own: &Disagreement| match sought.needs_shrinking() {
            true => own.conduct == sought.conduct,
            false => own == sought,
        };
        let shrunk = creation::shrink(trial.clone(), |candidate| {
            Ok(self.disagreements(candidate)?.iter().any(is_sought))
        })?;
        let shown = self.disagreements(&shrunk)?.into_iter().find(is_sought);
        Ok((shrunk, shown.expect("answers are remembered")))
    }

    /// Whether a trial breaks a rule that the runtime has been seen to die of.
    fn would_kill(&self, trial: &Case) -> bool {
        let all =
            self.known.iter().map(|known| &known.1).chain(self.found.iter().map(|found| &found.disagreement));
        let mut fatal = all.filter(|own| own.conduct == Conduct::Dies);
        let broken = creation::violations(trial).0;
        fatal.any(|own| broken.iter().any(|violation| violation.rule.name() == own.about))
    }

    /// Tries one state, and says why not if it cannot be.
    pub fn try_state(&mut self, trial: &Case) -> Result<Result<(), Unsupported>, Halt> {
        if self.would_kill(trial) {
            return Ok(Err(Unsupported("the runtime dies of a rule that it breaks".into())));
        }
        for shown in self.disagreements(trial)? {
            let shown = if shown.needs_shrinking() { self.shrunk(trial, &shown)?.1 } else { shown };
            if let Some((index, _)) = self.known.iter().find(|(_, known)| known.covers(&shown)) {
                self.accepted.push(*index);
            } else if let Some(found) = self.found.iter_mut().find(|found| found.disagreement.is_like(&shown))
            {
                found.disagreement.values.extend(shown.values);
                found.failures += 1;
            } else {
                let (case, disagreement) = self.shrunk(trial, &shown)?;
                let evidence = Evidence { answer: self.answer(&case)?.ok(), ..Evidence::default() };
                let reproduced = Reproduction { failed: 1, tries: 1 };
                let example =
                    Example { case, original: trial.clone(), evidence, reproduced, is_minimal: true };
                self.found.push(Disagreed { disagreement, example, failures: 1 });
            }
        }
        Ok(self.answer(trial)?.map(drop))
    }

    /// Drops the notes that say no more than a failure does, and leaves the worker that has had illegal state.
    pub fn finish(&mut self) {
        let all = Vec::from_iter(self.found.iter().map(|found| found.disagreement.clone()));
        let is_told = |note: &Disagreement| all.iter().any(|other| other.confirmed && other.covers(note));
        self.found.retain(|found| found.disagreement.confirmed || !is_told(&found.disagreement));
        self.executor.restart();
    }
}
