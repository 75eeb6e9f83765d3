//! The state that a device's workers share: what is left to do, and what has been done.

use super::{
    Guard, KnownBugs,
    sources::{Source, Sources},
};
use crate::{
    bug::{Expectation, Kind},
    report::DeviceSummary,
    worker::{Counts, JobReport, Suspect, Symptom},
};
use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    path::PathBuf,
    time::{Duration, Instant},
};

/// With this many failures waiting, only those with other symptoms join them. The rest are searched for again later.
const MOST_WAITING: usize = 96;
/// With this many stretches to search again, the search pauses for minimizing to catch up.
const MOST_RECHECKS: usize = 512;
/// How many bugs are explored on one device. A driver with more is broken past fuzzing.
const MOST_EXPLORATIONS: usize = 100;
/// Once the time is up, failures are minimized for as long again, or for this long if that is more.
const LEAST_OVERTIME: Duration = Duration::from_secs(300);

/// A range of positions to search.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub source: Source,
    pub positions: Range<u64>,
    /// If it has been counted, the batches that are searched again for failures that its sample left out.
    pub only_batches: Option<Vec<usize>>,
    /// How many bugs were known when those batches were last searched, and have had their failures counted.
    counted_bugs: usize,
    /// How often the known bugs had changed when it was handed out, unless some of its sample was dropped.
    revision: Option<u64>,
    /// How often the driver has died on it.
    pub deaths: u32,
    /// The batch size that its batches are numbered by, once any is named.
    pub batch_size: Option<usize>,
    pub skipped_batches: Vec<usize>,
}

/// A failure that waits to be minimized.
pub(super) struct Waiting {
    pub suspect: Suspect,
    /// The positions that its process had searched, its own last.
    pub searched: Vec<(Source, Range<u64>)>,
    /// The guard that it is, if any.
    pub guard: Option<Guard>,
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

pub(super) struct WorkQueue {
    pub summary: DeviceSummary,
    /// What to expect of the known bugs, as of their last change.
    pub known: Vec<Expectation>,
    /// How often they have changed.
    revision: u64,
    /// How many failures each of them accepted.
    pub failures: Vec<u64>,
    pub waiting: Vec<Waiting>,
    /// How many failures of unknown cause had each symptom.
    frequency: BTreeMap<Symptom, u64>,
    pub retries: VecDeque<Stretch>,
    /// Stretches with more unknown failures than they could report. A rare bug may hide among them.
    pub rechecks: Vec<Stretch>,
    pub sources: Sources,
    /// What became of the cases of a sweep that shares the time. The summary counts them too.
    pub swept: Counts,
    started: Instant,
    deadline: Option<Instant>,
    /// When minimizing ends too.
    last_call: Option<Instant>,
    /// How many more bugs may be explored.
    pub explorations_left: usize,
    /// How many failures never came back.
    pub unrepeatable: usize,
    /// Workers that are searching, and so may yet add work.
    pub searching: usize,
    /// Whether a worker is minimizing a failure. One at a time does, so that no bug is found twice.
    pub settling: bool,
    /// Workers that are minimizing a portability note.
    pub noting: usize,
    /// The device is to be left at once.
    pub abandoned: bool,
}

impl WorkQueue {
    pub fn new(summary: DeviceSummary, sources: Sources) -> Self {
        Self {
            summary,
            known: Vec::new(),
            revision: 0,
            failures: Vec::new(),
            waiting: Vec::new(),
            frequency: BTreeMap::new(),
            retries: VecDeque::new(),
            rechecks: Vec::new(),
            sources,
            swept: Counts::default(),
            started: Instant::now(),
            deadline: None,
            last_call: None,
            explorations_left: MOST_EXPLORATIONS,
            unrepeatable: 0,
            searching: 0,
            settling: false,
            noting: 0,
            abandoned: false,
        }
    }

    /// Starts the clock.
    pub fn start(&mut self, time: Option<Duration>) {
        self.started = Instant::now();
        self.deadline = time.and_then(|time| self.started.checked_add(time));
        self.last_call =
            self.deadline.zip(time).and_then(|(end, time)| end.checked_add(time.max(LEAST_OVERTIME)));
    }

    pub fn postpone_deadline(&mut self, by: Duration) {
        let last_call = self.last_call;
        self.deadline =
            self.deadline.map(|deadline| last_call.map_or(deadline, |last| last.min(deadline + by)));
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// How much of the search is done, from 0 to 1.
    pub fn share_done(&self) -> f64 {
        let by_count = self.summary.finished.count() as f64 / self.sources.end() as f64;
        let by_time = self
            .deadline
            .map_or(0.0, |deadline| self.started.elapsed().div_duration_f64(deadline - self.started));
        by_count.max(by_time).min(1.0)
    }

    /// How many failures and notes are left to minimize, if any is being.
    pub fn left_to_diagnose(&self) -> Option<usize> {
        let in_hand = usize::from(self.settling) + self.noting;
        (in_hand > 0).then_some(in_hand + self.waiting.len())
    }

    /// Gives the known bugs to the jobs that follow.
    pub fn publish(&mut self, known: &KnownBugs) {
        self.known = known.expectations().to_vec();
        self.failures.resize(self.known.len(), 0);
        self.revision += 1;
        if self.known.iter().any(Expectation::kills_everything) {
            self.sources.close();
        }
    }

    fn has_fresh_work(&self) -> bool {
        // Every device gets at least one batch, however short its time.
        let has_tried_enough = self.summary.counts.drawn > 0 || self.sources.handed_out() >= 4096;
        self.sources.handed_out() < self.sources.end() && (!self.time_left().is_zero() || !has_tried_enough)
    }

    fn needs_fresh_processes(&self) -> bool {
        self.known.iter().any(Expectation::needs_a_fresh_process)
    }

    /// Whether the search must pause. Exploring one bug clears most of a backlog, unless each failure needs a process.
    fn is_backlogged(&self) -> bool {
        self.rechecks.len() >= MOST_RECHECKS
            || (self.waiting.len() >= MOST_WAITING && self.needs_fresh_processes())
    }

    /// A guard goes first, so that its finding is known for a regression, and then the rarest failure. Notes
    /// wait until the search is over, and while a failure is diagnosed, which needs the other workers' help.
    fn most_urgent(&self, notes: bool) -> Option<usize> {
        let wanted = self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, waiting)| (waiting.suspect.symptom.kind() == Kind::Portability) == notes);
        let urgency = |waiting: &Waiting| {
            (waiting.guard.is_none(), self.frequency.get(&waiting.suspect.symptom).copied())
        };
        wanted.min_by_key(|(_, waiting)| urgency(waiting)).map(|(index, _)| index)
    }

    /// The next stretch to search again. If nothing was learnt from its sample it would only give the same, so
    /// it is halved until its sample holds all its failures.
    fn next_recheck(&mut self) -> Option<Stretch> {
        loop {
            let stretch = self.rechecks.pop()?;
            if stretch.revision != Some(self.revision) {
                return Some(stretch);
            }
            let batches = stretch.only_batches.as_deref().unwrap_or_default();
            // Failures that only a fresh process can tell apart are too many to try each.
            if batches.len() > 1 && !self.needs_fresh_processes() {
                let (first, second) = batches.split_at(batches.len() / 2);
                let half =
                    |batches: &[usize]| Stretch { only_batches: Some(batches.into()), ..stretch.clone() };
                self.retries.push_back(half(second));
                return Some(half(first));
            }
        }
    }

    fn next_fresh(&mut self, size_of: impl Fn(Source, Duration) -> u64) -> Stretch {
        let source = self.sources.due(self.started.elapsed());
        Stretch {
            source,
            positions: self.sources.take(source, size_of(source, self.time_left())),
            only_batches: None,
            counted_bugs: 0,
            revision: None,
            deaths: 0,
            batch_size: None,
            skipped_batches: Vec::new(),
        }
    }

    /// Hands out the next task. `size_of` gives the most positions for a fresh stretch, from its source and the time left.
    /// At most `searchers` workers search while a failure is diagnosed.
    pub fn next_task(&mut self, size_of: impl Fn(Source, Duration) -> u64, searchers: usize) -> Task {
        if self.abandoned {
            return Task::Stop;
        }
        let may_settle =
            self.explorations_left > 0 && self.last_call.is_none_or(|last| Instant::now() < last);
        let failure = self.most_urgent(false).filter(|_| may_settle);
        let note = self.most_urgent(true).filter(|_| !self.has_fresh_work() && !self.settling);
        if let Some(index) = failure.filter(|_| !self.settling).or(note) {
            self.settling |= Some(index) == failure;
            self.noting += usize::from(Some(index) != failure);
            return Task::Settle(Box::new(self.waiting.remove(index)));
        }
        if self.settling && self.searching >= searchers {
            return Task::Wait;
        }
        let caught_up = may_settle && failure.is_none() && !self.settling;
        let has_room = self.has_fresh_work() && (!self.is_backlogged() || !may_settle);
        let again = self.retries.pop_front().or_else(|| caught_up.then(|| self.next_recheck())?);
        match again.or_else(|| has_room.then(|| self.next_fresh(size_of))) {
            Some(stretch) => {
                self.searching += 1;
                Task::Search(Stretch { revision: Some(self.revision), ..stretch })
            }
            None if self.searching > 0 || self.settling => Task::Wait,
            None => Task::Stop,
        }
    }

    /// Takes in a job's counts, and returns those of its suspects that should wait to be minimized.
    pub fn absorb(&mut self, stretch: Stretch, batch_size: usize, mut report: JobReport) -> Vec<Suspect> {
        if stretch.only_batches.is_none() {
            self.summary.counts.add(&report.counts);
            match stretch.source {
                Source::Plan => self.summary.finished.insert(stretch.positions.clone()),
                Source::Sweep => self.swept.add(&report.counts),
            }
            self.summary.seconds = self.started.elapsed().as_secs_f64();
        }
        report
            .buckets
            .iter()
            .for_each(|&(bucket, count)| *self.frequency.entry(Symptom::Wrong(bucket)).or_default() += count);
        let unknown: u64 = report.buckets.iter().map(|bucket| bucket.1).sum();
        let is_new_note = |suspect: &Suspect| {
            matches!(suspect.symptom, Symptom::Note(_)) && !self.frequency.contains_key(&suspect.symptom)
        };
        let keeps_failures = self.explorations_left > 0;
        report.suspects.retain(|suspect| {
            is_new_note(suspect) || (keeps_failures && suspect.symptom.kind() != Kind::Portability)
        });
        report.suspects.iter().for_each(|suspect| *self.frequency.entry(suspect.symptom).or_default() += 1);
        let sampled = report.suspects.len();
        if self.waiting.len() >= MOST_WAITING && !self.needs_fresh_processes() {
            report
                .suspects
                .retain(|suspect| self.waiting.iter().all(|own| own.suspect.symptom != suspect.symptom));
        }
        let counts = self.failures.iter_mut().zip(&report.known_failures).skip(stretch.counted_bugs);
        counts.for_each(|(total, count)| *total += count);
        if !keeps_failures {
            self.summary.unminimized += unknown;
        } else if report.overflowed() || report.suspects.len() < sampled {
            self.rechecks.push(Stretch {
                only_batches: Some(report.failing_batches.into_iter().collect()),
                batch_size: Some(batch_size),
                counted_bugs: report.known_failures.len(),
                revision: stretch.revision.filter(|_| report.suspects.len() == sampled),
                deaths: 0,
                ..stretch
            });
        }
        report.suspects
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Backend, cpu::Cpu};

    #[test]
    fn only_some_workers_search_beside_a_diagnosis() {
        let searchers = |settling, most| {
            let device = Cpu::new();
            let summary = DeviceSummary::new(device.identity(), device.capabilities());
            let mut queue = WorkQueue { settling, ..WorkQueue::new(summary, Sources::new(None, 0)) };
            (0..12).filter(|_| matches!(queue.next_task(|_, _| 4, most), Task::Search(_))).count()
        };
        assert_eq!([0, 5, usize::MAX].map(|most| searchers(true, most)), [0, 5, 12]);
        assert_eq!(searchers(false, 0), 12);
    }
}
