//! Records draw calls into one command buffer, setting only what has changed.

use super::{
    Failure, conv,
    pipeline::{DRAW_STAGES, PassLayout, Pipeline, PipelineKey, Pipelines},
};
use crate::{
    case::{ColourSource, DynamicState, Rect},
    desc::TARGET_SLOTS,
    lower::{Address, DrawCall, Program},
    validate::TargetState,
};
use ash::vk;
use std::ops::Range;

/// A command buffer that is being recorded, and the state that it holds.
pub(super) struct DrawRecorder<'a> {
    pipelines: &'a Pipelines,
    program: &'a Program,
    layout: PassLayout,
    pub commands: vk::CommandBuffer,
    /// The last call, and its pipeline's key.
    last: Option<(&'a DrawCall, PipelineKey)>,
    pushed: Option<&'a [Address; TARGET_SLOTS]>,
}

impl<'a> DrawRecorder<'a> {
    /// Sets the state that no draw changes.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, on this thread alone, whenever the recorder is used. `colours`
    /// must be a set of the draw layout that holds the program's colours.
    pub unsafe fn new(
        pipelines: &'a Pipelines,
        program: &'a Program,
        commands: vk::CommandBuffer,
        colours: vk::DescriptorSet,
    ) -> Self {
        let (device, layout) = (&pipelines.device, pipelines.draw_bindings.pipeline.handle);
        // SAFETY: the caller vouches for the command buffer and the set.
        unsafe {
            device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                0,
                &[colours],
                &[],
            );
        }
        Self { pipelines, program, layout: PassLayout::of(program), commands, last: None, pushed: None }
    }

    /// Records a call, and adds any pipeline that it binds to `in_use`.
    ///
    /// # Safety
    ///
    /// A render pass over the program's attachments must have begun.
    pub unsafe fn draw(&mut self, call: &'a DrawCall, in_use: &mut Vec<Pipeline>) -> Result<(), Failure> {
        let (device, commands) = (&self.pipelines.device, self.commands);
        let key = PipelineKey::new(call, self.layout);
        if self.last.as_ref().is_none_or(|(_, last)| *last != key) {
            let pipeline = self.pipelines.graphics(&key)?;
            // SAFETY: the command buffer is recording, and `in_use` keeps the pipeline alive.
            unsafe { device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.handle) };
            in_use.push(pipeline);
        }
        self.set_target_state(call, key.dynamic);
        self.set_shared_state(call, key.dynamic);
        let reads_addresses = call.shader.source != ColourSource::Constant;
        // SAFETY: the command buffer is in a compatible pass, the rectangle lies within it, the
        // addresses fill the push-constant range, and all dynamic state has been set.
        unsafe {
            if self.last.as_ref().is_none_or(|(last, _)| last.viewport != call.viewport) {
                device.cmd_set_viewport(commands, 0, &[viewport(call.viewport)]);
            }
            if self.last.as_ref().is_none_or(|(last, _)| last.scissor != call.scissor) {
                device.cmd_set_scissor(commands, 0, &[scissor(call.scissor)]);
            }
            if reads_addresses
                && let Some(range) = changed(TARGET_SLOTS, self.pushed, &call.addresses, |a| *a)
            {
                let offset = (range.start * size_of::<Address>()) as u32;
                let layout = self.pipelines.draw_bindings.pipeline.handle;
                let bytes = bytemuck::cast_slice(&call.addresses[range]);
                device.cmd_push_constants(commands, layout, DRAW_STAGES, offset, bytes);
                self.pushed = Some(&call.addresses);
            }
            device.cmd_draw(commands, 4, 1, 0, 0);
        }
        self.last = Some((call, key));
        Ok(())
    }

    /// The last call, if its value of `piece` is still set. A pipeline that bakes a piece unsets it.
    fn still_set(&self, piece: DynamicState) -> Option<&'a DrawCall> {
        self.last.as_ref().filter(|(_, key)| key.dynamic.contains(piece)).map(|&(call, _)| call)
    }

    fn changed_slots<T: PartialEq>(
        &self,
        call: &DrawCall,
        dynamic: DynamicState,
        piece: DynamicState,
        field: impl Fn(&TargetState) -> T,
    ) -> Option<Range<usize>> {
        let before = self.still_set(piece).map(|last| &last.state.targets);
        dynamic
            .contains(piece)
            .then(|| changed(self.program.attachments.len(), before, &call.state.targets, field))?
    }

    fn set_target_state(&self, call: &DrawCall, dynamic: DynamicState) {
        let (three, commands) = (&self.pipelines.device.dynamic_3, self.commands);
        let targets = call.state.targets.each_ref();
        // SAFETY: the command buffer is recording, a piece is dynamic only if its feature is enabled,
        // and no range is empty.
        unsafe {
            if let Some(slots) =
                self.changed_slots(call, dynamic, DynamicState::BLEND_ENABLE, |t| t.blend_enable)
            {
                let enables = targets.map(|target| target.blend_enable.into());
                three.cmd_set_color_blend_enable(commands, slots.start as u32, &enables[slots]);
            }
            if let Some(slots) =
                self.changed_slots(call, dynamic, DynamicState::EQUATION, |t| (t.colour, t.alpha))
            {
                three.cmd_set_color_blend_equation(
                    commands,
                    slots.start as u32,
                    &targets.map(conv::equation)[slots],
                );
            }
            if let Some(slots) = self.changed_slots(call, dynamic, DynamicState::WRITE_MASK, |t| t.write_mask)
            {
                three.cmd_set_color_write_mask(
                    commands,
                    slots.start as u32,
                    &targets.map(conv::write_mask)[slots],
                );
            }
        }
    }

    fn set_shared_state(&self, call: &DrawCall, dynamic: DynamicState) {
        let (device, commands, state) = (&self.pipelines.device, self.commands, &call.state);
        let samples = conv::samples(self.program.samples);
        macro_rules! is_stale {
            ($piece:ident, $field:ident) => {
                dynamic.contains(DynamicState::$piece)
                    && self
                        .still_set(DynamicState::$piece)
                        .is_none_or(|last| last.state.$field != state.$field)
            };
        }
        // SAFETY: the command buffer is recording, and a piece is dynamic only if its feature is enabled.
        unsafe {
            if is_stale!(LOGIC_OP_ENABLE, logic_op_enable) {
                device.dynamic_3.cmd_set_logic_op_enable(commands, state.logic_op_enable);
            }
            if is_stale!(LOGIC_OP, logic_op) {
                device.dynamic_2.cmd_set_logic_op(commands, conv::logic_op(state.logic_op));
            }
            if is_stale!(BLEND_FACTOR, blend_factor) {
                device.cmd_set_blend_constants(commands, &state.blend_factor.floats());
            }
            if dynamic.contains(DynamicState::SAMPLES) && self.still_set(DynamicState::SAMPLES).is_none() {
                device.dynamic_3.cmd_set_rasterization_samples(commands, samples);
            }
            if is_stale!(SAMPLE_MASK, sample_mask) {
                device.dynamic_3.cmd_set_sample_mask(commands, samples, &[state.sample_mask]);
            }
            if is_stale!(ALPHA_TO_COVERAGE, alpha_to_coverage) {
                device.dynamic_3.cmd_set_alpha_to_coverage_enable(commands, state.alpha_to_coverage);
            }
        }
    }
}

/// The shortest range of the first `count` entries that holds every change to `field`.
pub(crate) fn changed<E, T: PartialEq>(
    count: usize,
    before: Option<&[E; TARGET_SLOTS]>,
    after: &[E; TARGET_SLOTS],
    field: impl Fn(&E) -> T,
) -> Option<Range<usize>> {
    let differs = |&index: &usize| before.is_none_or(|before| field(&before[index]) != field(&after[index]));
    Some((0..count).find(differs)?..(0..count).rfind(differs)? + 1)
}

fn viewport(rect: Rect) -> vk::Viewport {
    let [x, y, width, height] = [rect.x, rect.y, rect.width, rect.height].map(|pixels| pixels as f32);
    vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }
}

fn scissor(Rect { x, y, width, height }: Rect) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x: x.cast_signed(), y: y.cast_signed() },
        extent: vk::Extent2D { width, height },
    }
}
