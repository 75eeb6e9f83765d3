//! The commands that draw a program on Vulkan.

use super::pipeline::{PassLayout, PipelineKey, RareState};
use crate::{
    case::{Boundary, Colour, ColourSource, DynamicState, Rect},
    desc::{LogicOp, TARGET_SLOTS},
    lower::{Address, DrawCall, Program, Strip, Viewport},
    validate::{DrawState, TargetState},
};

/// New values for neighbouring slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots<'a, T> {
    /// The slot of the first value.
    pub first: usize,
    /// At least one value.
    pub values: &'a [T],
}

/// One thing to record. Each `Set` is the `vkCmdSet` of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "boxing the key would allocate for each draw")]
pub enum Command<'a> {
    /// Records nothing, but says that this call's commands follow.
    Label(&'a DrawCall),
    /// Begins the pass that gives each attachment its [`Load`](crate::lower::Load).
    BeginFirstPass,
    /// Begins a pass that starts from what the attachments hold.
    BeginLaterPass,
    /// Ends the pass.
    EndPass,
    /// Ends the command buffer and begins another, with only the colours bound.
    NextCommandBuffer,
    /// Binds a pipeline.
    BindPipeline(PipelineKey),
    /// Sets whether these targets blend.
    SetColorBlendEnable(Slots<'a, TargetState>),
    /// Sets these targets' equations.
    SetColorBlendEquation(Slots<'a, TargetState>),
    /// Sets these targets' write masks.
    SetColorWriteMask(Slots<'a, TargetState>),
    /// Sets whether the logic op applies.
    SetLogicOpEnable(bool),
    /// Sets the logic op.
    SetLogicOp(LogicOp),
    /// Sets the blend constant.
    SetBlendConstants(Colour),
    /// Sets the sample count to the program's.
    SetRasterizationSamples,
    /// Sets the sample mask.
    SetSampleMask(u32),
    /// Sets whether alpha becomes coverage.
    SetAlphaToCoverageEnable(bool),
    /// Sets whether alpha becomes 1.
    SetAlphaToOneEnable(bool),
    /// Sets whether each slot is written, from its bit.
    SetColorWriteEnable {
        /// The bits.
        enables: u8,
        /// The number of slots.
        slots: usize,
    },
    /// Sets the viewport.
    SetViewport(Viewport),
    /// Sets the scissor.
    SetScissor(Rect),
    /// Pushes these outputs' addresses as constants.
    PushAddresses(Slots<'a, Address>),
    /// Draws.
    Draw(Strip),
}

/// Hands `record` each command that draws a program, until it fails. Nothing is allocated.
///
/// They go into a command buffer that has the program's colours bound, and lie between the upload and the
/// readback. State is set only when it changes, since that is when a driver can leave it stale.
pub fn commands<'a, E>(
    program: &'a Program,
    mut record: impl FnMut(Command<'a>) -> Result<(), E>,
) -> Result<(), E> {
    let (layout, rare) = (PassLayout::of(program), RareState::of(program));
    let mut held = Held::default();
    record(Command::BeginFirstPass)?;
    for call in &program.calls {
        record(Command::Label(call))?;
        if call.boundary != Boundary::None {
            record(Command::EndPass)?;
            if call.boundary == Boundary::CommandBuffer {
                record(Command::NextCommandBuffer)?;
                held = Held::default();
            }
            record(Command::BeginLaterPass)?;
        }
        held.change_to(call, PipelineKey::new(call, layout, rare), &mut record)?;
        record(Command::Draw(call.strip))?;
    }
    record(Command::EndPass)
}

/// The state that a command buffer holds. It outlasts a pass.
#[derive(Default)]
struct Held<'a> {
    pipeline: Option<PipelineKey>,
    call: Option<&'a DrawCall>,
    addresses: Option<&'a [Address; TARGET_SLOTS]>,
}

impl<'a> Held<'a> {
    fn change_to<E>(
        &mut self,
        call: &'a DrawCall,
        key: PipelineKey,
        record: &mut impl FnMut(Command<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let last = self.call.replace(call);
        let change = Change {
            before: last.zip(self.pipeline.as_ref()).map(|(last, key)| (&last.state, key.dynamic)),
            after: &call.state,
            dynamic: key.dynamic,
            also_dynamic: key.also_dynamic,
            slots: key.layout.slots,
        };
        if self.pipeline.as_ref() != Some(&key) {
            record(Command::BindPipeline(key))?;
            self.pipeline = Some(key);
        }
        change.set_dynamic_state(record)?;
        if last.is_none_or(|last| last.viewport != call.viewport) {
            record(Command::SetViewport(call.viewport))?;
        }
        if last.is_none_or(|last| last.scissor != call.scissor) {
            record(Command::SetScissor(call.scissor))?;
        }
        if call.shader.source != ColourSource::Constant
            && let Some(outputs) = changed(self.addresses, &call.addresses, |address| *address)
        {
            record(Command::PushAddresses(outputs))?;
            self.addresses = Some(&call.addresses);
        }
        Ok(())
    }
}

/// The step from one call's state to the next one's.
struct Change<'a> {
    /// The last call's state, and the pieces of it that were dynamic.
    before: Option<(&'a DrawState, DynamicState)>,
    after: &'a DrawState,
    dynamic: DynamicState,
    also_dynamic: RareState,
    slots: usize,
}

impl<'a> Change<'a> {
    fn set_dynamic_state<E>(&self, record: &mut impl FnMut(Command<'a>) -> Result<(), E>) -> Result<(), E> {
        if let Some(slots) = self.by_slot(DynamicState::BLEND_ENABLE, |target| target.blend_enable) {
            record(Command::SetColorBlendEnable(slots))?;
        }
        if let Some(slots) = self.by_slot(DynamicState::EQUATION, |target| (target.colour, target.alpha)) {
            record(Command::SetColorBlendEquation(slots))?;
        }
        if let Some(slots) = self.by_slot(DynamicState::WRITE_MASK, |target| target.write_mask) {
            record(Command::SetColorWriteMask(slots))?;
        }
        if let Some(enable) = self.shared(DynamicState::LOGIC_OP_ENABLE, |state| state.logic_op_enable) {
            record(Command::SetLogicOpEnable(enable))?;
        }
        if let Some(op) = self.shared(DynamicState::LOGIC_OP, |state| state.logic_op) {
            record(Command::SetLogicOp(op))?;
        }
        if let Some(constant) = self.shared(DynamicState::BLEND_FACTOR, |state| state.blend_factor) {
            record(Command::SetBlendConstants(constant))?;
        }
        if self.shared(DynamicState::SAMPLES, |_| ()).is_some() {
            record(Command::SetRasterizationSamples)?;
        }
        if let Some(mask) = self.shared(DynamicState::SAMPLE_MASK, |state| state.sample_mask) {
            record(Command::SetSampleMask(mask))?;
        }
        if let Some(enable) = self.shared(DynamicState::ALPHA_TO_COVERAGE, |state| state.alpha_to_coverage) {
            record(Command::SetAlphaToCoverageEnable(enable))?;
        }
        if self.also_dynamic.alpha_to_one
            && let Some(enable) = self.shared(DynamicState::ALPHA_TO_COVERAGE, |state| state.alpha_to_one)
        {
            record(Command::SetAlphaToOneEnable(enable))?;
        }
        if self.also_dynamic.write_enables
            && let Some(enables) = self.shared(DynamicState::WRITE_MASK, |state| state.write_enables)
        {
            record(Command::SetColorWriteEnable { enables, slots: self.slots })?;
        }
        Ok(())
    }

    /// The last call's state, if its value of `piece` is still set. A pipeline that bakes a piece unsets it.
    #[inline]
    fn still_set(&self, piece: DynamicState) -> Option<&'a DrawState> {
        self.before.filter(|(_, dynamic)| dynamic.contains(piece)).map(|(state, _)| state)
    }

    /// The value to set for a piece that all targets share, if it needs setting.
    fn shared<T: PartialEq>(&self, piece: DynamicState, field: impl Fn(&DrawState) -> T) -> Option<T> {
        let value = self.dynamic.contains(piece).then(|| field(self.after))?;
        self.still_set(piece).is_none_or(|before| field(before) != value).then_some(value)
    }

    /// The targets whose own value of a piece needs setting.
    fn by_slot<T: PartialEq>(
        &self,
        piece: DynamicState,
        field: impl Fn(&TargetState) -> T,
    ) -> Option<Slots<'a, TargetState>> {
        let after = self.dynamic.contains(piece).then(|| &self.after.targets[..self.slots])?;
        changed(self.still_set(piece).map(|before| &before.targets), after, field)
    }
}

/// The shortest stretch of `after` that holds every change to `field`.
fn changed<'a, E, T: PartialEq>(
    before: Option<&[E; TARGET_SLOTS]>,
    after: &'a [E],
    field: impl Fn(&E) -> T,
) -> Option<Slots<'a, E>> {
    let differs = |&slot: &usize| before.is_none_or(|before| field(&before[slot]) != field(&after[slot]));
    let (first, last) = ((0..after.len()).find(differs)?, (0..after.len()).rfind(differs)?);
    Some(Slots { first, values: &after[first..=last] })
}
