//! Generates, draws and judges a range of cases, next to the driver.

use super::{
    Counts, Evidence, Job, JobReport, Judge, StateTally, Suspect, Symptom, in_parallel,
    prepare::{WOULD_HIT, prepare},
};
use crate::{
    backend::{Backend, DrawError},
    bug::{self, Drawn, Effect, Expectation, Failure},
    case::Case,
    field::Site,
    generate::Sweep,
    oracle::{Judgement, Precedents},
    validate::{self, ValidCase},
};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many failures of unknown cause a job reports from one bucket, and in all.
const SUSPECTS_TO_A_BUCKET: usize = 2;
const SUSPECTS_TO_A_JOB: usize = 24;
/// How many draws before a failing one go with it, in case their state matters.
const EARLIER_DRAWS: usize = 6;

/// The reason for which a batch is left out since the driver does not survive it.
const KEPT_DYING: &str = "the driver kept dying on its batch";

/// A sign of life from a job.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Heartbeat {
    /// The batch with this number is about to reach the driver.
    Started(usize),
    /// It has been judged.
    Finished(usize),
}

impl Heartbeat {
    /// Keeps a list of the batches that are with the driver.
    pub fn track(self, in_flight: &mut Vec<usize>) {
        match self {
            Self::Started(number) => in_flight.push(number),
            Self::Finished(number) => in_flight.retain(|&other| other != number),
        }
    }
}

/// Runs a job on its threads.
pub fn search(
    backend: &dyn Backend,
    judge: &Judge,
    precedents: &Precedents,
    job: &Job,
    heartbeat: &(dyn Fn(Heartbeat) + Sync),
) -> Result<JobReport, DrawError> {
    let batches = job.batches();
    let has_precedents = matches!(judge, Judge::Specification)
        && job.plan.sweep.as_ref().is_some_and(Sweep::has_independent_channels);
    let searcher = Searcher {
        backend,
        judge,
        precedents: has_precedents.then_some(precedents),
        job,
        report: Mutex::new(JobReport { known_failures: vec![0; job.known.len()], ..JobReport::default() }),
    };
    // The batches of a unit share their shaders, which two threads would both compile. Those of the last are shared
    // out all the same, so that no thread is left idle.
    let (numbers, unit_of) =
        (job.only_batches.clone().unwrap_or_else(|| (0..batches.len()).collect()), |number: &usize| {
            batches[*number][0] / job.plan.unit()
        });
    let last = numbers.last().map(unit_of);
    let units = Mutex::new(numbers.chunk_by(|a, b| unit_of(a) == unit_of(b) && Some(unit_of(b)) != last));
    let has_failed = AtomicBool::new(false);
    let work = |_| {
        let own = std::iter::from_fn(|| units.lock().next()).flatten();
        for &number in own.take_while(|_| !has_failed.load(Ordering::Relaxed)) {
            heartbeat(Heartbeat::Started(number));
            searcher
                .batch(number, &batches[number])
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
            heartbeat(Heartbeat::Finished(number));
        }
        Ok::<_, DrawError>(())
    };
    in_parallel(0..job.threads.min(numbers.len()).max(1), work)?;
    Ok(searcher.report.into_inner())
}

struct Searcher<'a> {
    backend: &'a dyn Backend,
    judge: &'a Judge,
    precedents: Option<&'a Precedents>,
    job: &'a Job,
    report: Mutex<JobReport>,
}

impl Searcher<'_> {
    fn draw(&self, case: ValidCase) -> Result<Drawn, DrawError> {
        self.backend.draw(&case).and_then(|image| self.judge.judge(case, image))
    }

    fn redraw(&self, case: Case) -> Option<Drawn> {
        let is_safe = !self.job.known.iter().any(|known| known.would_kill(&case));
        self.draw(validate::admit(case, self.backend.identity().rules).ok().filter(|_| is_safe)?).ok()
    }

    fn batch(&self, number: usize, positions: &[u64]) -> Result<(), DrawError> {
        let (mut counts, skipped) = (Counts::default(), self.job.skipped_batches.contains(&number));
        let batches = prepare(self.backend, self.judge, self.job, positions, &mut counts);
        if skipped {
            let lost = std::mem::take(&mut counts.drawn);
            counts.add_unsupported(KEPT_DYING.into(), lost);
        }
        let (own_state, mut tally) = (self.job.plan.state(positions[0]), StateTally::default());
        for batch in batches.into_iter().filter(|_| !skipped) {
            let image = self.backend.draw(&batch)?;
            if let Some(judgement) = self.precedents.and_then(|precedents| precedents.pass(&batch, &image)) {
                self.count(&batch, &judgement, &mut counts);
                continue;
            }
            let drawn = self.judge.judge(batch, image)?;
            self.count(&drawn.case, &drawn.judgement, &mut counts);
            for failure in own_state.map(|_| drawn.failures()).unwrap_or_default() {
                tally.failures += 1;
                tally
                    .failing_formats
                    .extend(drawn.case.target(failure.site.spot.slot).map(|target| target.format));
            }
            self.collect_notes(&drawn);
            if !drawn.judgement.wrong.is_empty() {
                self.collect_failures(&drawn, number, positions[positions.len() - 1], &mut counts);
            }
        }
        if let Some(state) = own_state {
            let undefined = (counts.rejected > 0).then(|| "the device's API gives it no result".into());
            let reasons = &counts.unsupported_reasons;
            let fatal =
                reasons.iter().filter(|(reason, _)| reason.starts_with(WOULD_HIT) || *reason == KEPT_DYING);
            tally.failures += fatal.map(|(_, count)| count).sum::<u64>();
            tally.left_out = reasons.keys().next().cloned().or(undefined);
            tally.judged = if counts.total().states > 0 { counts.drawn } else { 0 };
            counts.own_states.insert(state.name.clone(), tally);
        }
        self.report.lock().counts.add(&counts);
        Ok(())
    }

    fn count(&self, case: &ValidCase, judgement: &Judgement, counts: &mut Counts) {
        judgement
            .tallies
            .iter()
            .for_each(|(&format, tally)| counts.formats.entry(format).or_default().add(tally));
        counts.count_features(case, judgement, self.job.plan.aim.only(), self.backend.capabilities().dynamic);
    }

    fn collect_notes(&self, drawn: &Drawn) {
        for (&note, &spot) in &drawn.judgement.notes {
            let is_this = |known: &Expectation| known.effect == Effect::Legal(note);
            if let Some(index) = self.job.known.iter().position(is_this) {
                self.report.lock().known_failures[index] += 1;
                continue;
            }
            let symptom = Symptom::Note(note);
            let is_reported =
                |report: &JobReport| report.suspects.iter().any(|suspect| suspect.symptom == symptom);
            if is_reported(&self.report.lock()) {
                continue;
            }
            let draw = drawn.site(spot).draw;
            // Coverage may be dithered by position, which cropping would change.
            let case = if drawn.leaves_coverage_open(spot.pixel) {
                drawn.case.with_draws([draw])
            } else {
                drawn.alone(draw, spot.pixel)
            };
            // A bug between draws can leave a value that is legal by chance, which is no difference of rules.
            if self.redraw(case.clone()).is_some_and(|alone| alone.judgement.notes.contains_key(&note)) {
                // Another thread may have reported it during the redraw.
                let mut report = self.report.lock();
                if !is_reported(&report) {
                    report.suspects.push(Suspect::new(case, symptom, Evidence::default()));
                }
            }
        }
    }

    fn collect_failures(&self, drawn: &Drawn, number: usize, position: u64, counts: &mut Counts) {
        if self.job.plan.sweep.is_some() {
            drawn.failures().iter().for_each(|failure| counts.failing_factors.record(drawn, failure));
        }
        let screening = bug::screen(&self.job.known, drawn, &mut |case| self.redraw(case));
        let mut report = self.report.lock();
        screening.accepted.into_iter().for_each(|index| report.known_failures[index] += 1);
        report.failing_batches.extend((!screening.unknown.is_empty()).then_some(number));
        let mut sampled = Vec::new();
        for failure in screening.unknown {
            let bucket = drawn.bucket(&failure);
            let seen = report.buckets.iter().position(|entry| entry.0 == bucket).unwrap_or_else(|| {
                report.buckets.push((bucket, 0));
                report.buckets.len() - 1
            });
            report.buckets[seen].1 += 1;
            if report.buckets[seen].1 <= SUSPECTS_TO_A_BUCKET as u64 && report.sampled < SUSPECTS_TO_A_JOB {
                report.sampled += 1;
                sampled.push(failure);
            }
        }
        drop(report);
        let mut whole_batch_sent = false;
        for failure in sampled {
            // A failure that shows only in its batch is still a failure, so the batch goes instead.
            let whole_batch = || {
                (!std::mem::replace(&mut whole_batch_sent, true))
                    .then(|| Suspect::of_failure(drawn, &failure))
            };
            let suspect = self.isolated(drawn, failure.site).or_else(whole_batch);
            self.report
                .lock()
                .suspects
                .extend(suspect.map(|own| Suspect { position: Some(position), ..own }));
        }
    }

    /// The smallest excerpt around a site that fails by itself, and that no known bug accepts.
    fn isolated(&self, drawn: &Drawn, site: Site) -> Option<Suspect> {
        [0, EARLIER_DRAWS].into_iter().find_map(|earlier| {
            let (case, at) = drawn.excerpt(site.spot, earlier)?;
            let alone = self.redraw(case)?;
            let unknown = bug::screen(&self.job.known, &alone, &mut |case| self.redraw(case)).unknown;
            let is_same =
                |failure: &&Failure| (failure.site.draw, failure.site.spot.slot) == (at.draw, at.spot.slot);
            unknown.iter().find(is_same).map(|failure| Suspect::of_failure(&alone, failure))
        })
    }
}
