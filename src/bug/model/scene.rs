//! The place at which a model is supposed, and what lies around it: earlier draws, other slots and other samples.

use super::{Earlier, OtherSlot};
use crate::{
    case::{Boundary, Colour, DEPTH_SLOT, Join, Spot, Start},
    desc::{ALPHA, TARGET_SLOTS},
    field::{Field, Fields, Settings},
    format::Scalar,
    oracle::{Fragment, Step},
    validate::ValidCase,
};

/// How far back a stale value is sought, which keeps the work linear in a batch's size.
const LOOK_BACK: usize = 32;

/// A step at a spot of a case.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub case: &'a ValidCase,
    pub step: Step,
    pub spot: Spot,
}

impl Scene<'_> {
    pub(super) fn starts_by(self, start: Start, slot: usize) -> bool {
        self.case.target(slot).is_some_and(|target| target.start == start)
    }

    pub(super) fn lacks_alpha(self) -> bool {
        self.case.target(self.spot.slot).is_some_and(|target| target.format.encodings()[ALPHA].is_none())
    }

    /// Backends fill multisampled targets with a plain draw, which a driver's bug can strike or recall.
    pub(super) fn fills(self, slot: usize) -> bool {
        self.case.samples > 1 && self.starts_by(Start::Upload, slot)
    }

    pub(super) fn output(self, step: Step, slot: usize) -> Option<(Scalar, Colour)> {
        let Step::Draw(draw) = step else {
            let target = self.case.target(slot)?;
            return Some((target.format.scalar(), target.colour_at(self.spot.pixel)));
        };
        let ((x, y), draw) = (self.case.position(self.spot.pixel), &self.case.draws[draw]);
        let (output, offset) = (draw.output(slot)?, draw.rect.offset_of(x, y).unwrap_or(0));
        Some((output.scalar, output.colour_at(draw.rect, offset, self.spot.sample)))
    }

    /// What the step would bring, had its shader run for another sample of the pixel.
    pub(super) fn shaded_as(self, sample: usize) -> Option<Fragment> {
        let Step::Draw(draw) = self.step else { return None };
        Some(self.fragment_of(draw, sample))
    }

    pub(super) fn fragment_of(self, draw: usize, sample: usize) -> Fragment {
        let (x, y) = self.case.position(self.spot.pixel);
        let offset = self.case.draws[draw].rect.offset_of(x, y).unwrap_or(0);
        Fragment::of(self.case, draw, self.spot.slot, offset, sample)
    }

    /// A step's settings for a slot. `lowered` masks off a target that has no output, as backends do.
    pub(super) fn settings(self, step: Step, slot: usize, lowered: bool) -> Settings {
        let samples = self.case.samples;
        let (settings, is_written) = match step {
            Step::Start => (Settings::plain(samples), self.fills(slot)),
            Step::Draw(draw) => (
                Settings::of(&self.case.draws[draw], slot, samples),
                !lowered
                    || slot == DEPTH_SLOT
                    || (self.case.target(slot).is_some() && self.case.output_for(draw, slot).is_some()),
            ),
        };
        Settings { write_mask: if is_written { settings.write_mask } else { 0 }, ..settings }
    }

    /// The steps that a stale value may come from, latest first.
    pub(super) fn earlier(self, from: Earlier, fields: Fields) -> Vec<Step> {
        let Step::Draw(own) = self.step else { return Vec::new() };
        let filled = (0..self.case.targets.len()).any(|slot| self.fills(slot));
        let mut before = (0..own).rev().map(Step::Draw).chain(filled.then_some(Step::Start));
        let first_after = |boundary: Boundary| {
            let first = (0..=own).rfind(|&draw| self.case.draws[draw].boundary >= boundary);
            let at_start = if filled && boundary > Boundary::Pass { Step::Start } else { Step::Draw(0) };
            Some(first.map_or(at_start, Step::Draw)).filter(|&first| first != self.step)
        };
        let is_enabled = |step: &Step| {
            let settings = self.settings(*step, self.spot.slot, false);
            fields.iter().any(|field| field.value_names().len() == 2 && field.read(&settings) == Some(1))
        };
        // The quads of a call share their state, so whatever one keeps, all do.
        let by_quad = fields.contains(Field::Output);
        let own_call = if by_quad { own } else { self.case.call_of(own).start };
        let calls = (0..own_call).rev().filter(|&draw| by_quad || self.case.draws[draw].joins == Join::None);
        let calls = calls.take(LOOK_BACK).map(Step::Draw);
        Vec::from_iter(match from {
            Earlier::PreviousDraw => before.next(),
            Earlier::TwoDrawsBack => before.nth(1),
            Earlier::ThreeDrawsBack => before.nth(2),
            Earlier::FirstOfPass => first_after(Boundary::Pass),
            Earlier::FirstOfCommandBuffer => first_after(Boundary::CommandBuffer),
            Earlier::LastEnabled if is_enabled(&self.step) => None,
            Earlier::LastEnabled => before.take(LOOK_BACK).find(is_enabled),
            Earlier::AnyDraw | Earlier::Process => {
                return calls.chain(filled.then_some(Step::Start)).collect();
            }
            // The draw that fills a target has default state.
            Earlier::AnyDrawOrNone => {
                return calls.chain([Step::Start]).collect();
            }
        })
    }

    /// The slot that a target takes after, or `None` if the rule leaves it with none.
    pub(super) fn other_slot(self, from: OtherSlot, variant: usize) -> Option<usize> {
        let (slot, case) = (self.spot.slot, self.case);
        let mut bound = case.bound_targets().map(|(slot, _)| slot);
        let mut declared = (0..TARGET_SLOTS).filter(|&slot| self.output(self.step, slot).is_some());
        let other = match from {
            OtherSlot::First => Some(0),
            OtherSlot::Previous => Some(slot.saturating_sub(1)),
            OtherSlot::Next => Some(slot + 1),
            OtherSlot::Last => bound.last(),
            OtherSlot::PlaceAmongBound => Some(bound.filter(|&other| other < slot).count()),
            OtherSlot::NthBound => bound.nth(slot),
            OtherSlot::PlaceAmongDeclared => Some(declared.filter(|&other| other < slot).count()),
            OtherSlot::NthDeclared => declared.nth(slot),
            OtherSlot::Mirrored => case.targets.len().checked_sub(slot + 1),
            OtherSlot::Paired => Some(slot ^ 1),
            OtherSlot::FourBelow => Some(slot % 4),
            OtherSlot::OwnEntry => Some(slot),
            OtherSlot::Any => Some(variant),
        };
        other.filter(|&other| other < TARGET_SLOTS)
    }
}
