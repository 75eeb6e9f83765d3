//! The commands before each draw. Like the backend, they set only what has changed.

use crate::{
    backend::vulkan::{conv, draws::changed, pipeline::PipelineKey},
    case::{Boundary, Colour, ColourSource, DynamicState, Rect},
    desc::TARGET_SLOTS,
    lower::{Address, DrawCall},
    report::export::reproducer::Reproducer,
    validate::{DrawState, TargetState},
};
use ash::vk;

/// New values for neighbouring slots.
pub(super) struct Slots<T> {
    pub first: usize,
    pub values: Vec<T>,
}

impl Slots<&Address> {
    /// The addresses without the zeros at their end, which C fills in. One always stays.
    pub fn significant(&self) -> &[&Address] {
        &self.values[..=self.values.iter().rposition(|&&address| address != Address::default()).unwrap_or(0)]
    }
}

/// What is recorded for one draw. `None` is a command that is left out.
pub(super) struct Step<'a> {
    pub name: String,
    pub boundary: Boundary,
    pub pipeline: Option<usize>,
    pub blend_enables: Option<Slots<bool>>,
    pub equations: Option<Slots<vk::ColorBlendEquationEXT>>,
    pub write_masks: Option<Slots<vk::ColorComponentFlags>>,
    pub logic_op_enable: Option<bool>,
    pub logic_op: Option<vk::LogicOp>,
    pub blend_constants: Option<Colour>,
    pub sets_samples: bool,
    pub sample_mask: Option<u32>,
    pub alpha_to_coverage: Option<bool>,
    pub viewport: Option<Rect>,
    pub scissor: Option<Rect>,
    pub addresses: Option<Slots<&'a Address>>,
}

/// A call and its pipeline, with those before it in the same command buffer.
struct Change<'a> {
    now: (&'a DrawCall, &'a PipelineKey),
    before: Option<(&'a DrawCall, &'a PipelineKey)>,
    slots: usize,
}

impl Change<'_> {
    /// The state that a piece still has. A pipeline that bakes a piece unsets it.
    fn kept(&self, piece: DynamicState) -> Option<&DrawState> {
        self.before.filter(|(_, key)| key.dynamic.contains(piece)).map(|(call, _)| &call.state)
    }

    fn shared<T: PartialEq>(&self, piece: DynamicState, field: impl Fn(&DrawState) -> T) -> Option<T> {
        let (call, key) = self.now;
        let kept = self.kept(piece).map(&field);
        Some(field(&call.state)).filter(|value| key.dynamic.contains(piece) && kept.as_ref() != Some(value))
    }

    fn by_slot<F: PartialEq, T>(
        &self,
        piece: DynamicState,
        field: impl Fn(&TargetState) -> F,
        value: impl Fn(&TargetState) -> T,
    ) -> Option<Slots<T>> {
        let (call, key) = self.now;
        let range =
            changed(self.slots, self.kept(piece).map(|state| &state.targets), &call.state.targets, field)
                .filter(|_| key.dynamic.contains(piece))?;
        Some(Slots { first: range.start, values: call.state.targets[range].iter().map(value).collect() })
    }

    fn rect(&self, field: impl Fn(&DrawCall) -> Rect) -> Option<Rect> {
        Some(field(self.now.0)).filter(|&rect| self.before.is_none_or(|(call, _)| field(call) != rect))
    }
}

/// The steps of a program whose calls have these keys.
pub(super) fn of<'a>(
    repro: &'a Reproducer,
    keys: &[PipelineKey],
    mut pipeline_number: impl FnMut(PipelineKey) -> usize,
) -> Vec<Step<'a>> {
    let (mut steps, mut before, mut pushed) = (Vec::new(), None, None);
    for ((call, key), name) in repro.program.calls.iter().zip(keys).zip(repro.call_names()) {
        if call.boundary == Boundary::CommandBuffer {
            (before, pushed) = (None, None);
        }
        let change = Change { now: (call, key), before, slots: repro.program.attachments.len() };
        let addresses = changed(TARGET_SLOTS, pushed, &call.addresses, |address| *address)
            .filter(|_| call.shader.source != ColourSource::Constant)
            .map(|range| Slots { first: range.start, values: call.addresses[range].iter().collect() });
        pushed = addresses.as_ref().map_or(pushed, |_| Some(&call.addresses));
        let is_enabled = |target: &TargetState| target.blend_enable;
        steps.push(Step {
            name,
            boundary: call.boundary,
            pipeline: before.is_none_or(|(_, last)| last != key).then(|| pipeline_number(*key)),
            blend_enables: change.by_slot(DynamicState::BLEND_ENABLE, is_enabled, is_enabled),
            equations: change.by_slot(DynamicState::EQUATION, |t| (t.colour, t.alpha), conv::equation),
            write_masks: change.by_slot(DynamicState::WRITE_MASK, |t| t.write_mask, conv::write_mask),
            logic_op_enable: change.shared(DynamicState::LOGIC_OP_ENABLE, |state| state.logic_op_enable),
            logic_op: change.shared(DynamicState::LOGIC_OP, |state| conv::logic_op(state.logic_op)),
            blend_constants: change.shared(DynamicState::BLEND_FACTOR, |state| state.blend_factor),
            sets_samples: change.shared(DynamicState::SAMPLES, |_| ()).is_some(),
            sample_mask: change.shared(DynamicState::SAMPLE_MASK, |state| state.sample_mask),
            alpha_to_coverage: change
                .shared(DynamicState::ALPHA_TO_COVERAGE, |state| state.alpha_to_coverage),
            viewport: change.rect(|call| call.viewport),
            scissor: change.rect(|call| call.scissor),
            addresses,
        });
        before = Some((call, key));
    }
    steps
}
