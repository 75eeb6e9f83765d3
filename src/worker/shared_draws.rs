//! Cases that any of a device's workers may draw, so that idle ones shorten a diagnosis.

use super::{Executor, Halt, History, Outcome, Recent};
use crate::validate::ValidCase;
use parking_lot::Mutex;
use std::{collections::VecDeque, slice, sync::mpsc};

/// A case, its place among those that were posted with it, and where its outcome goes.
type Posted = (ValidCase, usize, mpsc::Sender<(usize, Result<(Outcome, History), Halt>)>);

fn draw_one(
    executor: &mut dyn Executor,
    recent: &mut Recent,
    case: &ValidCase,
) -> Result<(Outcome, History), Halt> {
    let history = recent.note(case);
    Ok((executor.draw(slice::from_ref(case))?.remove(0), history))
}

/// The cases that wait for one of a device's workers.
#[derive(Debug, Default)]
pub struct SharedDraws(Mutex<VecDeque<Posted>>);

impl SharedDraws {
    /// Whether no case is waiting.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Draws the waiting cases, until none is left. Whatever goes wrong is for their poster to deal with.
    pub fn work_off(&self, executor: &mut dyn Executor, recent: &mut Recent) {
        for (case, index, outcomes) in std::iter::from_fn(|| self.0.lock().pop_front()) {
            let outcome = draw_one(executor, recent, &case);
            if outcome.is_err() {
                // Each further case could take as long to fail.
                self.0.lock().clear();
            }
            _ = outcomes.send((index, outcome));
        }
    }

    /// Draws cases that do not depend on one another, with the help of any worker that [offers](Self::work_off).
    /// Each outcome comes with the history of the process that drew it.
    pub fn draw(
        &self,
        executor: &mut dyn Executor,
        recent: &mut Recent,
        cases: &[ValidCase],
    ) -> Result<Vec<(Outcome, History)>, Halt> {
        let (sender, receiver) = mpsc::channel();
        let posted = cases.iter().enumerate().map(move |(index, case)| (case.clone(), index, sender.clone()));
        self.0.lock().extend(posted);
        self.work_off(executor, recent);
        let mut outcomes = vec![None; cases.len()];
        for (index, outcome) in receiver {
            outcomes[index] = Some(outcome?);
        }
        // An error that went to another poster may have cleared some.
        let settle =
            |(outcome, case): (Option<_>, _)| outcome.map_or_else(|| draw_one(executor, recent, case), Ok);
        outcomes.into_iter().zip(cases).map(settle).collect()
    }
}
