//! Where a search's cases come from: its plan, and on a GPU a sweep that shares a run's time.

use super::Options;
use crate::generate::{Mix, Plan, Sweep};
use std::time::Duration;

/// The sweep's part of the time, until it is done.
const USUAL_SHARE: f64 = 0.125;
/// Its part while it is too slow to be done in [`TIME_FOR_A_SWEEP`].
const LARGEST_SHARE: f64 = 0.75;
/// Somewhat less than the two minutes that are promised.
const TIME_FOR_A_SWEEP: Duration = Duration::from_secs(110);
/// How long the sweep keeps to its usual part, however slow. It must first compile its shaders, and would
/// take the time of the plan's first cases, which find most bugs.
const HEAD_START: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Plan,
    Sweep,
}

/// How far a plan has been handed out.
struct Cursor {
    next: u64,
    end: u64,
    /// The workers' time on it.
    spent: Duration,
}

/// The sweep that shares a run's time, if one does. A count of cases, or an aim at some features, leaves it none.
pub(super) fn shared_sweep(options: &Options) -> Option<Plan> {
    let plan = &options.plan;
    let is_wanted = options.shares_with_sweep && plan.mix == Mix::Gpu && plan.aim.only().is_empty();
    let sweep = Sweep::aimed(&plan.aim, false).ok().filter(|_| is_wanted && plan.positions().is_none())?;
    Some(Plan { mix: Mix::default(), ..plan.clone() }.with_sweep(sweep))
}

pub(super) struct Sources([Cursor; 2]);

impl Sources {
    /// A plan of so many positions, or of endless ones, and a sweep of so many.
    pub fn new(positions: Option<u64>, swept: u64) -> Self {
        Self([positions.unwrap_or(u64::MAX), swept].map(|end| Cursor { next: 0, end, spent: Duration::ZERO }))
    }

    /// How many of the plan's positions there are.
    pub fn end(&self) -> u64 {
        self.0[Source::Plan as usize].end
    }

    /// How many of them have been handed out.
    pub fn handed_out(&self) -> u64 {
        self.0[Source::Plan as usize].next
    }

    /// Leaves the rest of both.
    pub fn close(&mut self) {
        self.0.iter_mut().for_each(|cursor| cursor.end = cursor.next);
    }

    pub fn spend(&mut self, source: Source, time: Duration) {
        self.0[source as usize].spent += time;
    }

    /// Whose turn it is, this long after the search began.
    pub fn due(&self, elapsed: Duration) -> Source {
        let [plan, sweep] = &self.0;
        let due = elapsed.saturating_sub(HEAD_START).div_duration_f64(TIME_FOR_A_SWEEP - HEAD_START);
        let is_behind = (sweep.next as f64) < sweep.end as f64 * due;
        let allowed = (plan.spent + sweep.spent).mul_f64(if is_behind { LARGEST_SHARE } else { USUAL_SHARE });
        if sweep.next < sweep.end && sweep.spent < allowed { Source::Sweep } else { Source::Plan }
    }

    /// Hands out at most `size` positions.
    pub fn take(&mut self, source: Source, size: u64) -> std::ops::Range<u64> {
        let cursor = &mut self.0[source as usize];
        let start = cursor.next;
        cursor.next = cursor.end.min(start.saturating_add(size));
        start..cursor.next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a sweep that needs so many is done, and its share of the first half minute.
    fn simulate(seconds: u64) -> (Option<u64>, f64) {
        let (mut sources, mut early, mut done) = (Sources::new(None, seconds), 0, None);
        for second in 0..400 {
            let source = sources.due(Duration::from_secs(second));
            let taken = sources.take(source, 1);
            sources.spend(source, Duration::from_secs(1));
            early += u32::from(source == Source::Sweep && second < 30);
            done = done.or((source == Source::Sweep && taken.end == seconds).then_some(second));
        }
        (done, f64::from(early) / 30.0)
    }

    #[test]
    fn a_sweep_takes_an_eighth_of_the_time_or_up_to_three_quarters_to_be_done_in_two_minutes() {
        assert_eq!(simulate(0), (None, 0.0));
        let [quick, slow, too_slow] = [8, 80, 240].map(simulate);
        assert!(quick.0.unwrap() < 70 && quick.1 < 0.15, "{quick:?}");
        assert!(slow.0.unwrap() < 120, "{slow:?}");
        assert!(too_slow.0.is_some() && too_slow.1 < 0.8, "{too_slow:?}");
    }

    #[test]
    fn a_slow_sweep_leaves_the_first_seconds_to_the_plan() {
        let mut sources = Sources::new(None, 1000);
        sources.spend(Source::Plan, Duration::from_secs(4));
        sources.spend(Source::Sweep, Duration::from_secs(1));
        assert_eq!(sources.due(Duration::from_secs(5)), Source::Plan);
        assert_eq!(sources.due(Duration::from_secs(15)), Source::Sweep);
    }
}
