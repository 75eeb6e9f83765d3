//! Whether a known bug accepts a failure. This alone decides what is new.
//!
//! A wrong channel is accepted by a bug if both of these hold:
//!
//! 1. **The effect fits.** A model must predict the value, alone or with other known models. A bare kind
//!    of error must be of that kind.
//! 2. **The bug reaches it.** A model or a death reaches all but the excluded values. A bare kind of error
//!    reaches only values that were seen to fail. Either way the failure must have what one witness needs.
//!
//! A search meets failures unminimized, so [`screen`] takes two of the minimizer's steps before it calls
//! one new. It leaves out a later draw that only passed a wrong value on, and it puts fields that lie out
//! of reach back to their defaults, to see if the bug is there without them.
//!
//! A bug that comes and goes, or that needs other draws or pixels, may reach nearly everything. It accepts
//! a failure only if that goes away as its own would: when it is drawn again, or when its draw is made alone.

mod matcher;
mod redraws;

use super::{Death, Drawn, Effect, Expectation, Failure, Recurrence};
use crate::case::{Case, Spot};
use matcher::Matcher;
use redraws::accept_failure;

/// An image's failures, sorted.
#[derive(Debug, Default)]
pub struct Screening {
    /// For each failure that known bugs accept, the index of each of them.
    pub accepted: Vec<usize>,
    /// The rest, with only the spots that are not accepted.
    pub unknown: Vec<Failure>,
}

/// Draws a case on the same device.
pub type Redraw<'a> = &'a mut dyn FnMut(Case) -> Option<Drawn>;

fn sort(drawn: &Drawn, mut accept: impl FnMut(&mut Vec<Spot>) -> Vec<usize>) -> Screening {
    let mut screening = Screening::default();
    for Failure { mut spots, .. } in drawn.failures() {
        let accepted = accept(&mut spots);
        match spots.first() {
            Some(&spot) => screening.unknown.push(Failure { site: drawn.site(spot), spots }),
            None => screening.accepted.extend(accepted),
        }
    }
    screening
}

/// Sorts an image's failures into those that known bugs accept and the rest.
pub fn screen(known: &[Expectation], drawn: &Drawn, redraw: Redraw) -> Screening {
    sort(drawn, |spots| accept_failure(known, drawn, spots, redraw, 0))
}

/// The same for a case that is minimized already, which is taken as it stands.
pub fn screen_directly(known: &[Expectation], drawn: &Drawn, redraw: Redraw) -> Screening {
    sort(drawn, |spots| {
        let mut matcher = Matcher::new(known, drawn);
        let mut accepted = matcher.accept(spots, redraw);
        accepted.extend(matcher.accept_copied(spots, redraw));
        accepted
    })
}

/// The bug that would accept an image's failures, if they proved to need the process's history.
pub fn accepted_if_history(known: &[Expectation], drawn: &Drawn) -> Option<usize> {
    let is_waiting =
        |known: &Expectation| known.recurs == Recurrence::WithHistory && known.needs_a_fresh_process();
    known.iter().any(is_waiting).then_some(())?;
    let proven = |known: &Expectation| Expectation {
        recurs: if is_waiting(known) { Recurrence::Always } else { known.recurs },
        ..known.clone()
    };
    let Screening { accepted, unknown } =
        screen_directly(&Vec::from_iter(known.iter().map(proven)), drawn, &mut |_| None);
    accepted.into_iter().find(|&index| unknown.is_empty() && is_waiting(&known[index]))
}

/// The known bug that accepts a death on a case.
pub fn accepted_death(known: &[Expectation], case: &Case, death: &Death) -> Option<usize> {
    known.iter().position(|known| {
        matches!(&known.effect, Effect::Death(own) if own.covers(death))
            && known.recurs != Recurrence::Never
            && known.reaches_any(case)
    })
}
