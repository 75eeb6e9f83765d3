//! Searches one device with several workers, minimizing what they find as they go.

use super::{
    Casebook, Event, Options, Page, Stopped,
    board::{Board, Stretch, Task, Waiting},
    replay::sort_out,
};
use crate::{
    cause::{Cause, Kind},
    diagnose::{Bench, Observation},
    report::{DeviceSummary, Finding, Folder, Standing},
    worker::{Executor, Fault, Halt, Interruption, Job, Suspect, Symptom, in_parallel},
};
use parking_lot::Mutex;
use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

const JOB_TIME: Duration = Duration::from_secs(1);
const LARGEST_BATCH: u64 = 4096;
const MOST_PENDING_FILES: usize = 32;
/// How many causes are sought on one device. A driver with more is broken past fuzzing.
const MOST_INVESTIGATIONS: usize = 100;
/// After this many deaths on one stretch, the batches that it dies on are left out.
const MOST_DEATHS: u32 = 3;
/// How much longer a batch that timed out is given, to tell slow from hung.
const GRACE: u32 = 4;

pub(super) struct Hunt<'a> {
    options: &'a Options,
    folder: &'a Folder,
    tell: &'a (dyn Fn(Event) + Sync),
    threads: usize,
    started: Instant,
    board: Mutex<Board>,
    /// Held for the whole of an investigation.
    casebook: Mutex<Casebook>,
}

impl<'a> Hunt<'a> {
    pub fn new(
        options: &'a Options,
        folder: &'a Folder,
        tell: &'a (dyn Fn(Event) + Sync),
        summary: DeviceSummary,
        threads: usize,
    ) -> Self {
        let board = Board {
            summary,
            causes: Vec::new(),
            failures: Vec::new(),
            waiting: Vec::new(),
            frequency: Default::default(),
            retries: Default::default(),
            rechecks: Vec::new(),
            next: 0,
            end: options.plan.positions().unwrap_or(u64::MAX),
            deadline: None,
            investigations_left: MOST_INVESTIGATIONS,
            searching: 0,
            settling: false,
            abandoned: false,
        };
        Self {
            options,
            folder,
            tell,
            threads,
            started: Instant::now(),
            board: Mutex::new(board),
            casebook: Mutex::default(),
        }
    }

    /// Replays the baseline's cases and the corpus, then searches for `time`.
    pub fn run<E: Executor>(&mut self, executors: &mut [E], time: Option<Duration>) -> Result<(), Stopped> {
        self.replay_known_cases(&mut executors[0])?;
        self.started = Instant::now();
        self.board.lock().deadline = time.and_then(|time| self.started.checked_add(time));
        let work = |executor: &mut E| self.work(executor).inspect_err(|_| self.board.lock().abandoned = true);
        in_parallel(executors, work).map(drop)
    }

    /// What the hunt came to, however it ended.
    pub fn finish(self) -> (DeviceSummary, Casebook) {
        let mut board = self.board.into_inner();
        let mut casebook = self.casebook.into_inner();
        board.failures.iter().enumerate().for_each(|(cause, &failures)| casebook.count(cause, failures));
        let is_failure = |waiting: &&Waiting| {
            self.options.fail_on_portability || waiting.suspect.symptom.kind() != Kind::Portability
        };
        board.summary.unminimized +=
            (board.waiting.iter().filter(is_failure).count() + board.rechecks.len()) as u64;
        board.summary.derive_figures(&self.options.plan);
        (board.summary, casebook)
    }

    fn replay_known_cases(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let (device, mut casebook) = (executor.identity().clone(), self.casebook.lock());
        for entry in self.options.baseline.entries_for(&device) {
            let (page, suspects) = casebook.retest(executor, entry)?;
            self.save(&casebook.pages()[page])?;
            self.enqueue(executor, suspects)?;
        }
        self.publish(&casebook);
        for case in &self.options.corpus {
            let mut bench = Bench::new(executor, casebook.causes());
            let observation = bench.observe(case.clone())?;
            let (_, suspects) = sort_out(&mut bench, case, &observation)?;
            let died = matches!(observation, Observation::Faulted(_)) && !suspects.is_empty();
            self.enqueue(executor, suspects)?;
            // The rest might all die of the same, slowly.
            if died {
                break;
            }
        }
        Ok(())
    }

    fn publish(&self, casebook: &Casebook) {
        let mut board = self.board.lock();
        board.causes = casebook.causes().to_vec();
        board.failures.resize(casebook.causes().len(), 0);
        let is_fatal = |kind| matches!(kind, Kind::Crash | Kind::Timeout);
        let kills_everything = |cause: &Cause| is_fatal(cause.kind) && cause.trigger.conditions.is_empty();
        if board.causes.iter().any(kills_everything) {
            board.end = board.next;
        }
    }

    /// Saves a finding, and lists it in the summaries that are saved on the way.
    fn save(&self, page: &Page) -> Result<(), Stopped> {
        let mut listing = page.listing();
        if matches!(page.standing, Standing::New | Standing::Known) {
            let file = self.folder.record(&page.finding)?;
            listing.signature = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        let listings = &mut self.board.lock().summary.findings;
        listings.retain(|other| other.signature != listing.signature);
        listings.push(listing);
        Ok(())
    }

    /// Saves failures as pending, and puts them in line.
    fn enqueue(&self, executor: &dyn Executor, suspects: Vec<Suspect>) -> Result<(), Stopped> {
        for suspect in suspects {
            let file = self.save_pending(executor, &suspect);
            self.board.lock().waiting.push(Waiting { suspect, file: file.as_ref().ok().cloned().flatten() });
            file?;
        }
        Ok(())
    }

    fn save_pending(&self, executor: &dyn Executor, suspect: &Suspect) -> Result<Option<PathBuf>, Stopped> {
        let board = self.board.lock();
        let saved = || board.waiting.iter().filter(|waiting| waiting.file.is_some());
        let is_wanted = (suspect.symptom.kind() != Kind::Portability || self.options.fail_on_portability)
            && saved().count() < MOST_PENDING_FILES
            && saved().all(|waiting| waiting.suspect.symptom != suspect.symptom);
        drop(board);
        let pending = || Finding::unexplored(suspect, None, executor.identity(), executor.capabilities());
        Ok(is_wanted.then(|| self.folder.save_pending(&pending())).transpose()?)
    }

    fn work(&self, executor: &mut dyn Executor) -> Result<(), Stopped> {
        let unit = self.options.plan.unit();
        // Cases to a second, as last measured.
        let mut rate = 0.0;
        loop {
            let mut board = self.board.lock();
            let time_left = board.deadline.map_or(JOB_TIME, |deadline| {
                deadline.saturating_duration_since(Instant::now()).min(JOB_TIME)
            });
            let size = ((rate * time_left.as_secs_f64()) as u64).next_multiple_of(unit).max(unit);
            let (task, known) = (board.next_task(size), board.causes.clone());
            drop(board);
            match task {
                Task::Stop => return Ok(()),
                Task::Wait => std::thread::sleep(Duration::from_millis(10)),
                Task::Settle(waiting) => self.settle_waiting(executor, *waiting)?,
                Task::Search(stretch) => {
                    let batch_size = stretch
                        .batch_size
                        .unwrap_or(((rate / 8.0) as u64).clamp(unit, LARGEST_BATCH) as usize);
                    let (positions, skipped_batches) =
                        (stretch.positions.clone(), stretch.skipped_batches.clone());
                    let job = Job {
                        plan: self.options.plan.clone(),
                        positions,
                        batch_size,
                        skipped_batches,
                        threads: self.threads,
                        known,
                    };
                    let started = Instant::now();
                    let result = self.search(executor, stretch, &job);
                    self.board.lock().searching -= 1;
                    result?;
                    // Cases that cannot be drawn take no time, so a lucky job must not make the next one huge.
                    let cases = (job.positions.end - job.positions.start) as f64;
                    let measured = cases / started.elapsed().as_secs_f64().max(1e-4);
                    let growth = if started.elapsed() < JOB_TIME / 8 { 4.0 } else { 1.5 };
                    rate = measured.min(growth * cases.max(rate));
                }
            }
        }
    }

    fn search(&self, executor: &mut dyn Executor, stretch: Stretch, job: &Job) -> Result<(), Stopped> {
        let report = match executor.search(job)? {
            Ok(report) => report,
            Err(interruption) => return self.recover(executor, stretch, job, interruption),
        };
        let mut board = self.board.lock();
        let suspects = board.absorb(&stretch, job, report);
        if !stretch.is_recheck {
            board.summary.seconds = self.started.elapsed().as_secs_f64();
        }
        board.summary.derive_figures(&self.options.plan);
        let by_count = board.summary.finished.count() as f64 / board.end as f64;
        let by_time = board
            .deadline
            .map_or(0.0, |deadline| self.started.elapsed().div_duration_f64(deadline - self.started));
        let (summary, share) = (board.summary.clone(), by_count.max(by_time).min(1.0));
        drop(board);
        (self.tell)(Event::Progress { device: &summary, share });
        self.enqueue(executor, suspects)
    }

    fn settle_waiting(&self, executor: &mut dyn Executor, waiting: Waiting) -> Result<(), Stopped> {
        let is_note = waiting.suspect.symptom.kind() == Kind::Portability;
        let result = if is_note {
            self.settle_note(executor, &waiting.suspect)
        } else {
            self.settle(executor, &mut self.casebook.lock(), &waiting.suspect)
        };
        let result = result
            .and_then(|()| waiting.file.iter().try_for_each(|file| Ok(self.folder.clear_pending(file)?)));
        let mut board = self.board.lock();
        board.settling &= is_note;
        result.inspect_err(|_| board.waiting.push(waiting))
    }

    /// Notes cannot be mistaken for one another, so they are minimized side by side.
    fn settle_note(&self, executor: &mut dyn Executor, suspect: &Suspect) -> Result<(), Stopped> {
        Casebook::default().settle(executor, suspect, self.options.budget, |_, page| {
            self.casebook.lock().add(page.finding.clone(), Standing::New);
            self.save(page)
        })
    }

    fn settle(
        &self,
        executor: &mut dyn Executor,
        casebook: &mut Casebook,
        suspect: &Suspect,
    ) -> Result<(), Stopped> {
        let known_pages = casebook.pages().len();
        let result = casebook.settle(executor, suspect, self.options.budget, |index, page| {
            let mut board = self.board.lock();
            board.investigations_left = board.investigations_left.saturating_sub(1);
            drop(board);
            self.save(page)?;
            if index >= known_pages && page.finding.sightings[0].variants.is_empty() {
                (self.tell)(Event::Found(&page.finding));
            }
            Ok(())
        });
        self.publish(casebook);
        result
    }

    /// Finds the batch that killed or hung the driver, learns why, and puts the stretch back in line.
    fn recover(
        &self,
        executor: &mut dyn Executor,
        mut stretch: Stretch,
        job: &Job,
        interruption: Interruption,
    ) -> Result<(), Stopped> {
        let mut casebook = self.casebook.lock();
        let learnt_since =
            casebook.causes()[job.known.len()..].iter().any(|cause| cause.kind == interruption.fault.kind);
        if !learnt_since && let Some(suspect) = self.guilty_batch(executor, job, &interruption)? {
            let file = self.save_pending(executor, &suspect)?;
            let started = Instant::now();
            let result = self.settle(executor, &mut casebook, &suspect);
            // The other workers soon die of the same and wait here, so this is no time spent searching.
            self.board.lock().deadline.iter_mut().for_each(|deadline| *deadline += started.elapsed());
            let cleared =
                result.and_then(|()| file.iter().try_for_each(|file| Ok(self.folder.clear_pending(file)?)));
            cleared.inspect_err(|_| self.board.lock().waiting.push(Waiting { suspect, file }))?;
        }
        stretch.deaths += u32::from(!learnt_since);
        if stretch.deaths >= MOST_DEATHS {
            stretch.batch_size = Some(job.batch_size);
            stretch.skipped_batches.extend(interruption.batches);
        }
        let mut board = self.board.lock();
        if board.investigations_left == 0 || stretch.deaths > 8 * MOST_DEATHS {
            board.abandoned = true;
            return Err(Halt::Broken(format!("the driver keeps dying: {}", interruption.fault.detail)).into());
        }
        board.retries.push_back(stretch);
        Ok(())
    }

    /// The batch to blame for a fault: one that repeats it, or else the first that was with the
    /// driver. There is none if the driver was only slow, in which case it gets more time from now on.
    fn guilty_batch(
        &self,
        executor: &mut dyn Executor,
        job: &Job,
        interruption: &Interruption,
    ) -> Result<Option<Suspect>, Stopped> {
        let suspect = |case, fault: &Fault| Suspect {
            case,
            symptom: Symptom::Fatal(fault.kind),
            evidence: fault.clone().into(),
        };
        let patience = executor.patience().copied().unwrap_or_default();
        let (mut first, mut guilty, mut longest) = (None, None, Duration::ZERO);
        executor.patience().into_iter().for_each(|own| *own = patience * GRACE);
        'batches: for &number in &interruption.batches {
            for case in executor.batch(job, number)? {
                let started = Instant::now();
                if let Observation::Faulted(fault) = Bench::new(executor, &[]).observe(case.clone())? {
                    guilty = Some(suspect(case, &fault));
                    break 'batches;
                }
                longest = longest.max(started.elapsed());
                first.get_or_insert(case);
            }
        }
        let only_slow =
            guilty.is_none() && interruption.fault.kind == Kind::Timeout && longest * GRACE > patience;
        if !only_slow {
            executor.patience().into_iter().for_each(|own| *own = patience);
        }
        Ok(guilty.or(first.filter(|_| !only_slow).map(|case| suspect(case, &interruption.fault))))
    }
}
