//! Moves a target among the slots, and keeps track of where it is.

use super::Site;
use crate::{
    case::{Case, Colour, Output, Target},
    format::{Format, Scalar},
};

pub(super) fn follows_a_gap(case: &Case, slot: usize) -> bool {
    case.targets.iter().take(slot).any(Option::is_none)
}

fn remove(case: &mut Case, site: &mut Site, slot: usize) {
    case.remove_slot(slot);
    site.spot.slot -= usize::from(slot < site.spot.slot);
}

/// Adds copies of the target after the last slot, or removes the last slots but the target's.
pub(super) fn set_slot_count(case: &mut Case, site: &mut Site, count: usize) -> Option<()> {
    case.target(site.spot.slot)?;
    while case.targets.len() < count {
        case.insert_slot(case.targets.len(), site.spot.slot, true)?;
    }
    while case.targets.len() > count {
        let last = (0..case.targets.len()).rfind(|&slot| slot != site.spot.slot)?;
        remove(case, site, last);
    }
    Some(())
}

/// Pushes the target up with copies of itself, or exchanges it with a lower slot.
pub(super) fn move_to_slot(case: &mut Case, site: &mut Site, slot: usize) -> Option<()> {
    case.target(site.spot.slot)?;
    while site.spot.slot < slot {
        case.insert_slot(site.spot.slot, site.spot.slot, true)?;
        site.spot.slot += 1;
    }
    case.swap_slots(slot, site.spot.slot);
    site.spot.slot = slot;
    Some(())
}

/// Inserts an unbound slot 0, or binds copies of the target to the unbound slots below it.
pub(super) fn set_gap(case: &mut Case, site: &mut Site, wanted: bool) -> Option<()> {
    case.target(site.spot.slot)?;
    if wanted && !follows_a_gap(case, site.spot.slot) {
        case.insert_slot(0, site.spot.slot, false)?;
        site.spot.slot += 1;
    }
    while let Some(gap) = (0..site.spot.slot).find(|&slot| !wanted && case.target(slot).is_none()) {
        remove(case, site, gap);
        case.insert_slot(gap, site.spot.slot, true)?;
        site.spot.slot += 1;
    }
    Some(())
}

/// Moves a site from the depth target to the first colour target, which is added if there is none.
pub(super) fn move_to_colour(case: &mut Case, site: &mut Site) {
    if case.bound_targets().next().is_none() {
        let format = Format::R8G8B8A8Unorm;
        case.targets = vec![Some(Target::filled(format, format.nearest([0.2; 4])))];
        for draw in case.draws.iter_mut().filter(|draw| draw.output(0).is_none()) {
            draw.set_output(0, Some(Output::uniform(Scalar::Float, Colour::ONES)));
        }
    }
    site.spot.slot = case.bound_targets().next().map_or(0, |(slot, _)| slot);
}
