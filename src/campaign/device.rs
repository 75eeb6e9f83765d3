//! Searches one device with several workers, investigating what they find as they go.

use super::{
    Event, Guard, KnownBugs, Options, Stopped,
    helper::{Helper, with_help},
    pace::Pace,
    queue::{Stretch, Task, Waiting, WorkQueue},
    retest,
    sources::Source,
};
use crate::{
    bug::{Kind, Recurrence},
    case::Case,
    creation,
    diagnose::{Allowance, CreationCheck, Haste, Inquiry, Observation, Prober},
    generate::Plan,
    report::{Coverage, Creations, DeviceSummary, Finding, Folder, Standing},
    validate::Verdict,
    worker::{Executor, Job, Suspect, in_parallel},
};
use parking_lot::Mutex;
use std::{
    ops::Range,
    path::PathBuf,
    sync::{
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

const TELL_EVERY: Duration = Duration::from_millis(250);
/// A GPU gives each process its turn, so every one that searches makes a probe wait. Fewer would hardly speed it up.
const SEARCHERS_ON_A_BUSY_GPU: usize = 5;
/// A second's search of a software driver can meet bugs that take ten to diagnose.
const LONGEST_PACED_JOB: Duration = Duration::from_millis(200);
const MOST_PENDING_FILES: usize = 32;
/// How many earlier cases are drawn again for a failure that needs them, where states are cheap and where
/// each is compiled.
const LONGEST_HISTORY: [usize; 2] = [4096, 256];
/// After this many failures that their history did not bring back, it is no longer tried.
const MOST_FRUITLESS_HISTORIES: usize = 4;

/// Saves the findings so far.
pub(super) type Save<'a> = &'a (dyn Fn(&KnownBugs) -> Result<(), Stopped> + Sync);

pub(super) struct DeviceSearch<'a> {
    pub options: &'a Options,
    /// The sweep that shares the plan's time.
    pub sweep: Option<Plan>,
    pub folder: &'a Folder,
    pub tell: &'a (dyn Fn(Event) + Sync),
    pub save: Save<'a>,
    pub threads: usize,
    pub allowance: Allowance,
    pub queue: Mutex<WorkQueue>,
    /// Held for the whole of an investigation.
    pub known: Mutex<KnownBugs>,
}

/// The positions that a worker's present process has searched.
#[derive(Default)]
struct Searched {
    generation: u64,
    positions: Vec<(Source, Range<u64>)>,
}

impl DeviceSearch<'_> {
    /// Replays the baseline and the corpus, then searches for `time`.
    pub fn run<E: Executor>(&self, executors: &mut [E], time: Option<Duration>) -> Result<(), Stopped> {
        with_help(executors, |executor| self.retest_baseline(executor))?;
        self.try_creation(&mut executors[0])?;
        self.try_corpus(&mut executors[0])?;
        self.queue.lock().start(time);
        let work = |executor: &mut E| self.work(executor).inspect_err(|_| self.queue.lock().abandoned = true);
        let (drawn, (going_on, ended)) = (executors[0].cases_drawn(), mpsc::channel::<()>());
        let before = drawn.load(Ordering::Relaxed);
        std::thread::scope(|scope| {
            // Diagnosing can keep every worker busy, so another thread reports on it.
            scope.spawn(move || {
                while ended.recv_timeout(TELL_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let Some(failures) = self.queue.lock().left_to_diagnose() else { continue };
                    (self.tell)(Event::Diagnosing {
                        failures,
                        draws: drawn.load(Ordering::Relaxed) - before,
                    });
                }
            });
            let _going_on = going_on;
            in_parallel(executors, work).map(drop)
        })
    }

    fn plan_of(&self, source: Source) -> &Plan {
        self.sweep.as_ref().filter(|_| source == Source::Sweep).unwrap_or(&self.options.plan)
    }

    fn derive_figures(&self, queue: &mut WorkQueue) {
        queue.summary.derive_figures(&self.options.plan);
        if let Some(sweep) = &self.sweep {
            queue.summary.coverage = Coverage::of(sweep, &queue.swept);
            queue.summary.swept_states = queue.swept.total().states;
        }
    }

    /// What the search came to, however it ended.
    pub fn finish(self) -> (DeviceSummary, KnownBugs) {
        let unsettled =
            self.queue.lock().waiting.iter().filter(|waiting| self.is_failure(&waiting.suspect)).count();
        self.derive_figures(&mut self.queue.lock());
        let (mut queue, mut known) = (self.queue.into_inner(), self.known.into_inner());
        queue.failures.iter().enumerate().for_each(|(bug, &failures)| known.count(bug, failures));
        queue.summary.unminimized += (unsettled + queue.rechecks.len()) as u64;
        (queue.summary, known)
    }

    fn is_failure(&self, suspect: &Suspect) -> bool {
        suspect.symptom.kind().is_failure(self.options.fail_on_portability)
    }

    fn retest_baseline(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let (device, mut known) = (executor.identity().clone(), self.known.lock());
        let entries: Vec<_> = self.options.baseline.entries_for(&device).collect();
        let beneath = self.options.baseline.entries_beneath(&device);
        if entries.is_empty() && beneath.is_empty() {
            return Ok(());
        }
        (self.tell)(Event::Retesting(entries.len() + beneath.len()));
        for entry in entries {
            let mut retested = retest::retest(executor, &entry.effects)?;
            self.enqueue(executor, std::mem::take(&mut retested.suspects), &[], None)?;
            known.add_entry(entry.clone(), retested);
        }
        let own_bugs = known.bugs().count();
        // A layer may avoid its driver's bug, so that it does not show is no news. Its guards are the driver's too.
        for entry in beneath {
            let retested = retest::retest(executor, &entry.effects)?;
            if retested.standing == Standing::Known {
                known.add_entry(entry.clone(), retested);
            }
        }
        self.queue.lock().publish(&known);
        (self.save)(&known)?;
        if !self.options.replays_guards {
            return Ok(());
        }
        for (index, bug) in known.bugs().enumerate().take(own_bugs) {
            let mut others = known.guarding(index);
            others.remove(index);
            for (edit, suspect) in retest::failing_guards(executor, bug, &others)? {
                self.enqueue(executor, vec![suspect], &[], Some(Guard { bug: index, edit }))?;
            }
            let deaths = retest::other_effects(executor, bug, known.expectations())?;
            self.enqueue(executor, deaths, &[], None)?;
        }
        known.explore_old_entries(|bugs, others| {
            retest::explore_afresh(executor, bugs, others, self.options.budget)
        })?;
        executor.restart();
        Ok(())
    }

    /// Holds a Direct3D runtime's answers to the validator's. One shard of a run does it.
    fn try_creation(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let (plan, mut known) = (&self.options.plan, self.known.lock());
        let runtime = executor.identity().registration().and_then(|backend| backend.runtime);
        let Some(api) =
            runtime.filter(|_| plan.sweep.is_none() && plan.states.is_empty() && plan.shard.number == 1)
        else {
            return Ok(());
        };
        let mut check = CreationCheck::new(executor, known.bugs().map(|bug| &bug.effect));
        let mut counts = Creations::default();
        for trial in creation::trials(api, plan.seed) {
            match check.try_state(&trial)? {
                Ok(()) if creation::violations(&trial).verdict() == Verdict::Invalid => counts.illegal += 1,
                Ok(()) => counts.legal += 1,
                Err(reason) => *counts.left_out.entry(reason.0).or_default() += 1,
            }
        }
        known.add_disagreements(check);
        let mut queue = self.queue.lock();
        queue.summary.creations = Some(counts);
        queue.publish(&known);
        drop(queue);
        (self.save)(&known)
    }

    fn try_corpus(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let known = self.known.lock();
        for case in &self.options.corpus {
            let probe = Prober::new(executor, known.expectations()).probe(case.clone())?;
            let suspects = probe.suspects();
            let died = matches!(probe.observation, Observation::Faulted(..)) && !suspects.is_empty();
            self.enqueue(executor, suspects, &[], None)?;
            // The rest might all die of the same, slowly.
            if died {
                break;
            }
        }
        Ok(())
    }

    /// Saves failures as pending, and puts them in line.
    fn enqueue(
        &self,
        executor: &dyn Executor,
        suspects: Vec<Suspect>,
        searched: &[(Source, Range<u64>)],
        guard: Option<Guard>,
    ) -> Result<(), Stopped> {
        for suspect in suspects {
            let file = self.save_pending(executor, &suspect);
            let waiting = Waiting {
                suspect,
                searched: searched.to_vec(),
                guard,
                file: file.as_ref().ok().cloned().flatten(),
            };
            self.queue.lock().waiting.push(waiting);
            file?;
        }
        Ok(())
    }

    pub fn save_pending(
        &self,
        executor: &dyn Executor,
        suspect: &Suspect,
    ) -> Result<Option<PathBuf>, Stopped> {
        let queue = self.queue.lock();
        let saved = || queue.waiting.iter().filter(|waiting| waiting.file.is_some());
        let is_wanted = self.is_failure(suspect)
            && saved().count() < MOST_PENDING_FILES
            && saved().all(|waiting| waiting.suspect.symptom != suspect.symptom);
        drop(queue);
        let pending = || Finding::pending(suspect, executor.identity(), executor.capabilities());
        Ok(is_wanted.then(|| self.folder.save_pending(&pending())).transpose()?)
    }

    /// Whether the search must find no more than can be diagnosed in about its time. With a baseline a failure may yet
    /// be accepted, and the run must not pass for want of searching.
    fn keeps_pace_with_diagnosis(&self) -> bool {
        self.allowance.haste == Haste::Glance && self.options.baseline.entries.is_empty()
    }

    /// How many workers may go on searching while a failure is diagnosed. The rest draw its probes.
    fn searchers_beside_a_diagnosis(&self, executor: &dyn Executor) -> usize {
        let has_probes = executor.shared_draws().is_some_and(|own| own.is_in_use());
        match () {
            () if self.keeps_pace_with_diagnosis() => 0,
            () if has_probes && !executor.identity().software => SEARCHERS_ON_A_BUSY_GPU,
            () => usize::MAX,
        }
    }

    fn work(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let (mut searched, mut paces) = (Searched::default(), [Pace::default(); 2]);
        let mut helper = Helper::default();
        let longest_job = if self.keeps_pace_with_diagnosis() { LONGEST_PACED_JOB } else { Duration::MAX };
        loop {
            let size_of = |source, time_left| {
                paces[source as usize].job_size(self.plan_of(source).unit(), longest_job.min(time_left))
            };
            let searchers = self.searchers_beside_a_diagnosis(executor);
            let mut queue = self.queue.lock();
            let (task, known) = (queue.next_task(size_of, searchers), queue.known.clone());
            drop(queue);
            if !matches!(task, Task::Wait) {
                helper.finish(executor);
            }
            match task {
                Task::Stop => return Ok(()),
                Task::Wait => helper.help_or_wait(executor),
                Task::Settle(waiting) => self.settle_waiting(executor, *waiting)?,
                Task::Search(stretch) => {
                    let (source, plan) = (stretch.source, self.plan_of(stretch.source));
                    let pace = &mut paces[source as usize];
                    let job = Job {
                        plan: plan.clone(),
                        positions: stretch.positions.clone(),
                        batch_size: stretch.batch_size.unwrap_or(pace.batch_size(plan.unit())),
                        skipped_batches: stretch.skipped_batches.clone(),
                        only_batches: stretch.only_batches.clone(),
                        threads: self.threads,
                        known,
                    };
                    let started = Instant::now();
                    let result = self.search(executor, stretch, &job, &mut searched);
                    let mut queue = self.queue.lock();
                    queue.searching -= 1;
                    queue.sources.spend(source, started.elapsed());
                    result?;
                    if job.only_batches.is_none() {
                        pace.measure(job.positions.end - job.positions.start, started.elapsed());
                    }
                }
            }
        }
    }

    fn search(
        &self,
        executor: &mut dyn Executor,
        stretch: Stretch,
        job: &Job,
        searched: &mut Searched,
    ) -> Result<(), Stopped> {
        let report = match executor.search(job)? {
            Ok(report) => report,
            Err(interruption) => return self.recover(executor, stretch, job, interruption),
        };
        if std::mem::replace(&mut searched.generation, executor.generation()) != executor.generation() {
            searched.positions.clear();
        }
        searched.positions.push((stretch.source, job.positions.clone()));
        let mut queue = self.queue.lock();
        let suspects = queue.absorb(stretch, job.batch_size, report);
        self.derive_figures(&mut queue);
        let (summary, share) = (queue.summary.clone(), queue.share_done());
        drop(queue);
        (self.tell)(Event::Progress { device: &summary, share });
        self.enqueue(executor, suspects, &searched.positions, None)
    }

    /// The cases that a failure's process drew from the same source, up to its batch: the first and the last of them,
    /// if there are too many. A cache keeps what came first, and other state what came last.
    fn history(&self, Waiting { searched, suspect, .. }: &Waiting, most: usize) -> Vec<Case> {
        let Some(((source, own), earlier)) = searched.split_last() else { return Vec::new() };
        let own = own.start..suspect.position.map_or(own.end, |last| last + 1);
        let ranges =
            earlier.iter().filter(|other| other.0 == *source).map(|other| other.1.clone()).chain([own]);
        let count = ranges.clone().map(|range| (range.end - range.start) as usize).sum::<usize>();
        let last = ranges.clone().flatten().skip(count.saturating_sub(most / 2).max(most / 2));
        self.plan_of(*source).cases_at(ranges.flatten().take(most / 2).chain(last)).collect()
    }

    fn settle_waiting(&self, executor: &mut dyn Executor, waiting: Waiting) -> Result<(), Stopped> {
        let is_note = waiting.suspect.symptom.kind() == Kind::Portability;
        let result = if is_note {
            self.settle_note(executor, &waiting.suspect)
        } else {
            self.settle(executor, &mut self.known.lock(), &waiting)
        };
        let result = result
            .and_then(|()| waiting.file.iter().try_for_each(|file| Ok(self.folder.clear_pending(file)?)));
        let mut queue = self.queue.lock();
        queue.settling &= is_note;
        queue.noting -= usize::from(is_note);
        result.inspect_err(|_| queue.waiting.push(waiting))
    }

    /// Notes cannot be mistaken for one another, so they are minimized side by side.
    fn settle_note(&self, executor: &mut dyn Executor, suspect: &Suspect) -> Result<(), Stopped> {
        let inquiry = Inquiry::new(suspect, self.options.budget);
        if let crate::diagnose::Conclusion::Discovered(note) =
            crate::diagnose::investigate(executor, &[], &inquiry)?
        {
            self.known.lock().add(note.bug, note.example, false, executor.identity().rules);
        }
        Ok(())
    }

    pub fn settle(
        &self,
        executor: &mut dyn Executor,
        known: &mut KnownBugs,
        waiting: &Waiting,
    ) -> Result<(), Stopped> {
        let is_worth_it = self.queue.lock().unrepeatable < MOST_FRUITLESS_HISTORIES;
        let longest = LONGEST_HISTORY[usize::from(executor.identity().compiles_each_state)];
        let history = || if is_worth_it { self.history(waiting, longest) } else { Vec::new() };
        let inquiry = Inquiry {
            suspect: &waiting.suspect,
            history: &history,
            budget: self.options.budget,
            is_minimal: waiting.guard.is_some(),
            allowance: self.allowance,
        };
        let mut has_found = false;
        let leads = known.settle(executor, &inquiry, waiting.guard, |known, index| {
            let expectation = &known.expectations()[index];
            has_found = true;
            let mut queue = self.queue.lock();
            let is_added = queue.known.iter().all(|known| known.name != expectation.name);
            if expectation.recurs == Recurrence::Never {
                queue.unrepeatable += 1;
            } else {
                queue.explorations_left = queue.explorations_left.saturating_sub(1);
            }
            if expectation.recurs == Recurrence::Never && !is_added {
                return Ok(());
            }
            queue.publish(known);
            drop(queue);
            is_added.then(|| (self.tell)(Event::Found(&expectation.name)));
            (self.save)(known)
        })?;
        // What an investigation drew must not spoil the search that follows.
        if has_found {
            executor.restart();
        }
        self.enqueue(executor, leads, &[], None)
    }
}
