//! A worker with nothing else to do draws cases for one that is diagnosing.

use crate::worker::{Executor, Recent};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

const PAUSE: Duration = Duration::from_millis(5);

/// Helps in a process of its own, so that neither a search's cases nor a diagnosis's become the other's history.
#[derive(Default)]
pub(super) struct Helper {
    /// What that process has drawn, once it has begun.
    recent: Option<Recent>,
}

impl Helper {
    pub fn help_or_wait(&mut self, executor: &mut dyn Executor) {
        let Some(shared) = executor.shared_draws().filter(|shared| !shared.is_empty()) else {
            return thread::sleep(PAUSE);
        };
        let recent = self.recent.get_or_insert_with(|| {
            executor.restart();
            Recent::default()
        });
        shared.work_off(executor, recent);
    }

    pub fn finish(&mut self, executor: &mut dyn Executor) {
        if self.recent.take().is_some() {
            executor.restart();
        }
    }
}

/// Ends the helpers' loops, even if the work panics.
struct Done<'a>(&'a AtomicBool);

impl Drop for Done<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Does some work with the first executor, while the others help.
pub(super) fn with_help<E: Executor, T>(executors: &mut [E], work: impl FnOnce(&mut E) -> T) -> T {
    let (first, others) = executors.split_first_mut().expect("a device has a worker");
    let is_done = &AtomicBool::new(false);
    thread::scope(|scope| {
        let _done = Done(is_done);
        for executor in others {
            scope.spawn(move || {
                let mut helper = Helper::default();
                while !is_done.load(Ordering::Relaxed) {
                    helper.help_or_wait(executor);
                }
                helper.finish(executor);
            });
        }
        work(first)
    })
}
