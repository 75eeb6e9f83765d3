//! Cases that any of a device's workers may draw, so that idle ones shorten a diagnosis.

use super::{Executor, Halt, History, Outcome, Recent};
use crate::validate::ValidCase;
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    slice,
    sync::mpsc,
    time::{Duration, Instant},
};

/// How long a diagnosis may go without posting, as while it minimizes or fits models, and still keep its helpers.
const LONGEST_LULL: Duration = Duration::from_secs(2);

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
pub struct SharedDraws {
    waiting: Mutex<VecDeque<Posted>>,
    last_posted: Mutex<Option<Instant>>,
}

impl SharedDraws {
    /// Whether no case is waiting.
    pub fn is_empty(&self) -> bool {
        self.waiting.lock().is_empty()
    }

    /// Whether any was posted lately, so that more are likely.
    pub fn is_in_use(&self) -> bool {
        self.last_posted.lock().is_some_and(|posted| posted.elapsed() < LONGEST_LULL)
    }

    /// Draws the waiting cases, until none is left. Whatever goes wrong is for their poster to deal with.
    pub fn work_off(&self, executor: &mut dyn Executor, recent: &mut Recent) {
        for (case, index, outcomes) in std::iter::from_fn(|| self.waiting.lock().pop_front()) {
            let outcome = draw_one(executor, recent, &case);
            if outcome.is_err() {
                // Each further case could take as long to fail.
                self.waiting.lock().clear();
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
        self.waiting.lock().extend(posted);
        *self.last_posted.lock() = Some(Instant::now());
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
