//! What a search does when the driver dies or hangs under it.

use super::{
    Stopped,
    device::DeviceSearch,
    queue::{Stretch, Waiting},
};
use crate::{
    bug::{Effect, Kind},
    diagnose::{Observation, Prober},
    worker::{Executor, HANG_GRACE, Halt, Interruption, Job, Suspect},
};
use std::time::{Duration, Instant};

/// After this many deaths on one stretch, the batches that it dies on are left out.
const MOST_DEATHS: u32 = 3;

impl DeviceSearch<'_> {
    /// Finds the batch that killed or hung the driver, learns why, and puts the stretch back in line.
    pub(super) fn recover(
        &self,
        executor: &mut dyn Executor,
        mut stretch: Stretch,
        job: &Job,
        interruption: Interruption,
    ) -> Result<(), Stopped> {
        let (mut known, death) = (self.known.lock(), Effect::Death(interruption.fault.death()));
        let is_hazard = interruption.fault.is_hazard_on(executor.identity());
        let mut news = known.expectations().iter().filter(|known| !job.known.contains(known));
        let learnt_since = !is_hazard && news.any(|known| known.effect.covers(&death));
        if !learnt_since && let Some(suspect) = guilty_batch(executor, job, &interruption)? {
            let waiting = Waiting {
                file: self.save_pending(executor, &suspect)?,
                suspect,
                searched: Vec::new(),
                guard: None,
            };
            let started = Instant::now();
            let result = self.settle(executor, &mut known, &waiting);
            // The other workers soon die of the same and wait here, so this is no time spent searching.
            self.queue.lock().postpone_deadline(started.elapsed());
            let cleared = result.and_then(|()| {
                waiting.file.iter().try_for_each(|file| Ok(self.folder.clear_pending(file)?))
            });
            cleared.inspect_err(|_| self.queue.lock().waiting.push(waiting))?;
        }
        stretch.deaths += u32::from(!learnt_since);
        // A GPU is never given again what hung it or lost it.
        if stretch.deaths >= MOST_DEATHS
            || (is_hazard && known.expectations().iter().any(|known| known.effect.covers(&death)))
        {
            stretch.batch_size = Some(job.batch_size);
            stretch.skipped_batches.extend(interruption.batches);
        }
        let mut queue = self.queue.lock();
        if queue.explorations_left == 0 || stretch.deaths > 8 * MOST_DEATHS {
            queue.abandoned = true;
            return Err(Halt::Broken(format!("the driver keeps dying: {}", interruption.fault.detail)).into());
        }
        queue.retries.push_back(stretch);
        Ok(())
    }
}

/// The batch to blame for a fault: one that repeats it, or else the first that was with the driver. There
/// is none if the driver was only slow, in which case it gets more time from now on.
fn guilty_batch(
    executor: &mut dyn Executor,
    job: &Job,
    interruption: &Interruption,
) -> Result<Option<Suspect>, Stopped> {
    let Interruption { fault, batches } = interruption;
    if fault.is_hazard_on(executor.identity()) {
        // The device may take no more work at all, so the cases are made here.
        let positions =
            batches.first().and_then(|&number| job.batches().into_iter().nth(number)).unwrap_or_default();
        let cases: Vec<_> = job.plan.cases_at(positions).collect();
        let prober = Prober::new(executor, &[]);
        let valid: Vec<_> = cases.into_iter().filter(|case| prober.admit(case.clone()).is_ok()).collect();
        let most_work = crate::generate::packable(valid)
            .into_iter()
            .map(crate::generate::pack)
            .max_by_key(|case| case.pixel_count());
        return Ok(most_work.map(|case| Suspect::of_fault(case, fault.clone())));
    }
    let usual = executor.hang_timeout().copied().unwrap_or_default();
    let (mut first, mut guilty, mut longest) = (None, None, Duration::ZERO);
    executor.hang_timeout().into_iter().for_each(|own| *own = usual * HANG_GRACE);
    'batches: for &number in batches {
        for case in executor.batch(job, number)? {
            let started = Instant::now();
            if let Observation::Faulted(_, fault) =
                Prober::new(executor, &[]).probe(case.clone())?.observation
            {
                guilty = Some(Suspect::of_fault(case, fault));
                break 'batches;
            }
            longest = longest.max(started.elapsed());
            first.get_or_insert(case);
        }
    }
    let only_slow = guilty.is_none() && fault.kind == Kind::Timeout && longest * HANG_GRACE > usual;
    if !only_slow {
        executor.hang_timeout().into_iter().for_each(|own| *own = usual);
    }
    Ok(guilty.or(first.filter(|_| !only_slow).map(|case| Suspect::of_fault(case, fault.clone()))))
}
