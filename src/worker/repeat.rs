//! Draws one case many times, next to the driver, for a failure that comes and goes.

use super::Outcome;
use crate::{
    backend::Backend,
    validate::{self, ValidCase},
};
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_millis(100);

/// The first outcome with how often it came in a row, and then the one that differed, if any did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeated(pub Vec<(Outcome, u32)>);

pub(super) fn repeat(backend: &dyn Backend, case: &ValidCase, tries: u32, heartbeat: impl Fn()) -> Repeated {
    let first = match backend.draw(case) {
        Ok(image) => image,
        error => return Repeated(vec![(error.into(), 1)]),
    };
    // A bug that strikes every nth draw could fall in step with the case, and always miss the draw that
    // shows it. A stray draw now and then breaks the step.
    let stray =
        (case.draws.len() > 1).then(|| validate::admit(case.with_draws([0]), case.rules()).ok()).flatten();
    let (mut rng, mut last_beat) = (fastrand::Rng::with_seed(tries.into()), Instant::now());
    for count in 1..tries {
        let stray = stray.as_ref().filter(|_| rng.u8(..3) == 0).map(|stray| backend.draw(stray));
        match stray.filter(Result::is_err).unwrap_or_else(|| backend.draw(case)) {
            Ok(image) if image == first => {}
            other => return Repeated(vec![(Outcome::Drawn(first), count), (other.into(), 1)]),
        }
        if last_beat.elapsed() > HEARTBEAT {
            heartbeat();
            last_beat = Instant::now();
        }
    }
    Repeated(vec![(Outcome::Drawn(first), tries.max(1))])
}
