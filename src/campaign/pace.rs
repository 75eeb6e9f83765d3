//! How many cases a worker is given at a time.

use std::time::Duration;

const JOB_TIME: Duration = Duration::from_secs(1);
const LARGEST_BATCH: u64 = 2048;

/// How many of a plan's cases a worker got through in a second, as last measured.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace(f64);

impl Pace {
    /// The positions for a job, in whole units.
    pub fn job_size(self, unit: u64, time_left: Duration) -> u64 {
        ((self.0 * time_left.min(JOB_TIME).as_secs_f64()) as u64).next_multiple_of(unit).max(unit)
    }

    pub fn batch_size(self, unit: u64) -> usize {
        ((self.0 / 8.0) as u64).clamp(unit, LARGEST_BATCH) as usize
    }

    /// Takes in how long a job took.
    pub fn measure(&mut self, cases: u64, took: Duration) {
        // Cases that cannot be drawn take no time, so a lucky job must not make the next one huge.
        let growth = if took < JOB_TIME / 8 { 4.0 } else { 1.5 };
        self.0 = (cases as f64 / took.as_secs_f64().max(1e-4)).min(growth * self.0.max(cases as f64));
    }
}
