//! The state that a device's workers share: what is left to do, and what has been done.

use crate::{
    cause::{Cause, Kind},
    report::DeviceSummary,
    worker::{Job, JobReport, Suspect, Symptom},
};
use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    path::PathBuf,
    time::Instant,
};

/// With this many failures waiting, the search pauses for them to be minimized.
const MOST_WAITING: usize = 96;

/// A range of positions to search.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub positions: Range<u64>,
    /// It has been counted, and is searched again only for failures that its sample left out.
    pub is_recheck: bool,
    /// How often the driver has died on it.
    pub deaths: u32,
    /// The batch size that `skipped_batches` are numbered by, once there are any.
    pub batch_size: Option<usize>,
    pub skipped_batches: Vec<usize>,
}

impl Stretch {
    fn new(positions: Range<u64>, is_recheck: bool) -> Self {
        Self { positions, is_recheck, deaths: 0, batch_size: None, skipped_batches: Vec::new() }
    }
}

/// A failure that waits to be minimized.
pub(super) struct Waiting {
    pub suspect: Suspect,
    /// Its file in `pending/`.
    pub file: Option<PathBuf>,
}

/// What a worker should do next.
pub(super) enum Task {
    Search(Stretch),
    Settle(Box<Waiting>),
    Wait,
    Stop,
}

pub(super) struct Board {
    pub summary: DeviceSummary,
    /// The casebook's causes, as of its last change.
    pub causes: Vec<Cause>,
    /// How many failures each of those accounts for.
    pub failures: Vec<u64>,
    pub waiting: Vec<Waiting>,
    /// How many failures of unknown cause had each symptom.
    pub frequency: BTreeMap<Symptom, u64>,
    pub retries: VecDeque<Stretch>,
    /// Stretches with more unknown failures than they could report. A rare bug may hide among them.
    pub rechecks: Vec<Stretch>,
    pub next: u64,
    pub end: u64,
    pub deadline: Option<Instant>,
    /// How many more causes may be sought.
    pub investigations_left: usize,
    /// Workers that are searching, and so may yet add work.
    pub searching: usize,
    /// Whether a worker is minimizing a failure. One at a time does, so that no bug is found twice.
    pub settling: bool,
    /// The device is to be left at once.
    pub abandoned: bool,
}

impl Board {
    fn has_fresh_work(&self) -> bool {
        // Every device gets at least one batch, however short its time.
        let in_time = self.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let has_tried_enough = self.summary.counts.drawn > 0 || self.next >= 4096;
        self.next < self.end && (in_time || !has_tried_enough)
    }

    /// The rarest failure goes first. Notes wait until the search is over.
    fn most_urgent(&self, notes: bool) -> Option<usize> {
        let wanted = self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, waiting)| (waiting.suspect.symptom.kind() == Kind::Portability) == notes);
        wanted.min_by_key(|(_, waiting)| self.frequency.get(&waiting.suspect.symptom)).map(|(index, _)| index)
    }

    /// Hands out the next task. A fresh stretch has at most `size` positions.
    pub fn next_task(&mut self, size: u64) -> Task {
        if self.abandoned {
            return Task::Stop;
        }
        let may_settle = self.investigations_left > 0;
        let failure = self.most_urgent(false).filter(|_| may_settle);
        let note = self.most_urgent(true).filter(|_| !self.has_fresh_work());
        if let Some(index) = failure.filter(|_| !self.settling).or(note) {
            self.settling |= Some(index) == failure;
            return Task::Settle(Box::new(self.waiting.swap_remove(index)));
        }
        let caught_up = may_settle && failure.is_none() && !self.settling;
        let stretch =
            self.retries.pop_front().or_else(|| if caught_up { self.rechecks.pop() } else { None }).or_else(
                || {
                    (self.has_fresh_work() && (self.waiting.len() < MOST_WAITING || !may_settle)).then(|| {
                        let start = self.next;
                        self.next = self.end.min(start.saturating_add(size));
                        Stretch::new(start..self.next, false)
                    })
                },
            );
        match stretch {
            Some(stretch) => {
                self.searching += 1;
                Task::Search(stretch)
            }
            None if self.searching > 0 || self.settling => Task::Wait,
            None => Task::Stop,
        }
    }

    /// Takes in a job's counts, and returns those of its suspects that should wait to be minimized.
    pub fn absorb(&mut self, stretch: &Stretch, job: &Job, mut report: JobReport) -> Vec<Suspect> {
        if !stretch.is_recheck {
            self.summary.counts.add(&report.counts);
            self.summary.finished.insert(job.positions.clone());
        }
        report
            .buckets
            .iter()
            .for_each(|&(bucket, count)| *self.frequency.entry(Symptom::Wrong(bucket)).or_default() += count);
        let unknown: u64 = report.buckets.iter().map(|bucket| bucket.1).sum();
        let is_new_note = |suspect: &Suspect| {
            matches!(suspect.symptom, Symptom::Note(_)) && !self.frequency.contains_key(&suspect.symptom)
        };
        let keeps_failures = self.investigations_left > 0;
        report.suspects.retain(|suspect| {
            is_new_note(suspect) || (keeps_failures && suspect.symptom.kind() != Kind::Portability)
        });
        report.suspects.iter().for_each(|suspect| *self.frequency.entry(suspect.symptom).or_default() += 1);
        // With nothing learnt since, a recheck of a recheck would only return the same sample.
        let worth_rechecking = !stretch.is_recheck || !report.suspects.is_empty();
        if report.overflowed() && keeps_failures && worth_rechecking {
            self.rechecks.push(Stretch { is_recheck: true, deaths: 0, ..stretch.clone() });
        } else {
            self.summary.unminimized += if keeps_failures { 0 } else { unknown };
            self.failures.iter_mut().zip(&report.known_failures).for_each(|(total, count)| *total += count);
        }
        report.suspects
    }
}
