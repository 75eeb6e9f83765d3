//! The last cases that a process drew, which go with a failure in case it needs them.

use crate::case::Case;
use std::{collections::VecDeque, sync::Arc};

const MOST_CASES: usize = 16;

/// What a process drew just before some case, oldest first.
pub type History = Vec<Arc<Case>>;

/// The last cases that a process drew.
#[derive(Debug, Default)]
pub struct Recent(VecDeque<Arc<Case>>);

impl Recent {
    /// Notes that a case is about to be drawn, and returns those that came just before it.
    pub fn note(&mut self, case: &Case) -> History {
        let history = Vec::from_iter(self.0.iter().cloned());
        self.0.drain(..usize::from(history.len() == MOST_CASES));
        self.0.push_back(case.clone().into());
        history
    }
}
