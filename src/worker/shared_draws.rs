//! Cases that any of a device's workers may draw, so that idle ones shorten a diagnosis.

use super::{Executor, Halt, Outcome};
use crate::validate::ValidCase;
use parking_lot::Mutex;
use std::{collections::VecDeque, slice, sync::mpsc};

/// A case, its place among those that were posted with it, and where its outcome goes.
type Posted = (ValidCase, usize, mpsc::Sender<(usize, Result<Outcome, Halt>)>);

/// The cases that wait for one of a device's workers.
#[derive(Debug, Default)]
pub struct SharedDraws(Mutex<VecDeque<Posted>>);

impl SharedDraws {
    /// Whether no case is waiting.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Draws the waiting cases, until none is left. Whatever goes wrong is for their poster to deal with.
    pub fn work_off(&self, executor: &mut dyn Executor) {
        for (case, index, outcomes) in std::iter::from_fn(|| self.0.lock().pop_front()) {
            let outcome = executor.draw(slice::from_ref(&case)).map(|mut outcomes| outcomes.remove(0));
            if outcome.is_err() {
                // Each further case could take as long to fail.
                self.0.lock().clear();
            }
            _ = outcomes.send((index, outcome));
        }
    }

    /// Draws cases that do not depend on one another, with the help of any worker that [offers](Self::work_off).
    pub fn draw(&self, executor: &mut dyn Executor, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt> {
        let (sender, receiver) = mpsc::channel();
        let posted = cases.iter().enumerate().map(move |(index, case)| (case.clone(), index, sender.clone()));
        self.0.lock().extend(posted);
        self.work_off(executor);
        let mut outcomes = vec![None; cases.len()];
        for (index, outcome) in receiver {
            outcomes[index] = Some(outcome?);
        }
        // An error that went to another poster may have cleared some.
        let settle = |(outcome, case): (Option<Outcome>, _)| match outcome {
            Some(outcome) => Ok(outcome),
            None => Ok(executor.draw(slice::from_ref(case))?.remove(0)),
        };
        outcomes.into_iter().zip(cases).map(settle).collect()
    }
}
