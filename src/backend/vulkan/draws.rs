//! Records the commands that lowering gives.

use super::{
    Failure, OrFail,
    command_buffers::CommandBuffers,
    conv,
    pipeline::{DRAW_STAGES, Pipeline, Pipelines},
};
use crate::{
    case::Rect,
    desc::TARGET_SLOTS,
    lower::{
        Address, Viewport,
        vulkan::{Command, Slots},
    },
    validate::TargetState,
};
use arrayvec::ArrayVec;
use ash::vk;

/// What a program's commands draw to and read from.
pub(super) struct Frame<'a> {
    pub first_pass: vk::RenderPassBeginInfo<'a>,
    pub later_pass: vk::RenderPassBeginInfo<'a>,
    pub samples: vk::SampleCountFlags,
    /// A set of the draw layout that holds the program's colours.
    pub colours: vk::DescriptorSet,
}

pub(super) struct DrawRecorder<'a> {
    pipelines: &'a Pipelines,
    frame: Frame<'a>,
    buffers: &'a mut CommandBuffers,
    /// The one that is recording.
    pub buffer: vk::CommandBuffer,
    /// Keeps alive each pipeline that is bound.
    in_use: &'a mut Vec<Pipeline>,
}

impl<'a> DrawRecorder<'a> {
    /// # Safety
    ///
    /// `buffer` must be one of `buffers`, and recording. The frame's objects must outlive the work.
    pub unsafe fn new(
        pipelines: &'a Pipelines,
        frame: Frame<'a>,
        buffers: &'a mut CommandBuffers,
        buffer: vk::CommandBuffer,
        in_use: &'a mut Vec<Pipeline>,
    ) -> Self {
        let recorder = Self { pipelines, frame, buffers, buffer, in_use };
        recorder.bind_colours();
        recorder
    }

    fn bind_colours(&self) {
        let (device, layout) = (&self.pipelines.device, self.pipelines.draw_bindings.pipeline.handle);
        let (point, sets) = (vk::PipelineBindPoint::GRAPHICS, [self.frame.colours]);
        // SAFETY: the caller of `new` vouches for the command buffer and the set.
        unsafe { device.cmd_bind_descriptor_sets(self.buffer, point, layout, 0, &sets, &[]) };
    }

    /// # Safety
    ///
    /// `command` must be the next of [`commands`](crate::lower::vulkan::commands), for the frame's program
    /// as it was lowered for this device.
    #[inline]
    pub unsafe fn record(&mut self, command: Command) -> Result<(), Failure> {
        let (device, buffer, frame) = (&self.pipelines.device, self.buffer, &self.frame);
        let (three, inline) = (&device.dynamic_3, vk::SubpassContents::INLINE);
        // SAFETY: the buffer is recording. Lowering draws only within a pass and with all state set, makes a
        // piece dynamic only if its feature is enabled, and gives no empty range.
        unsafe {
            match command {
                Command::Label(_) => {}
                Command::BeginFirstPass => device.cmd_begin_render_pass(buffer, &frame.first_pass, inline),
                Command::BeginLaterPass => device.cmd_begin_render_pass(buffer, &frame.later_pass, inline),
                Command::EndPass => device.cmd_end_render_pass(buffer),
                Command::NextCommandBuffer => {
                    device.end_command_buffer(buffer).or_fail("record the draws")?;
                    self.buffer = self.buffers.begin()?;
                    self.bind_colours();
                }
                Command::BindPipeline(key) => {
                    let pipeline = self.pipelines.graphics(&key)?;
                    device.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::GRAPHICS, pipeline.handle);
                    self.in_use.push(pipeline);
                }
                Command::SetColorBlendEnable(Slots { first, values }) => {
                    let enables = each(values, |target| target.blend_enable.into());
                    three.cmd_set_color_blend_enable(buffer, first as u32, &enables);
                }
                Command::SetColorBlendEquation(Slots { first, values }) => {
                    three.cmd_set_color_blend_equation(buffer, first as u32, &each(values, conv::equation));
                }
                Command::SetColorWriteMask(Slots { first, values }) => {
                    three.cmd_set_color_write_mask(buffer, first as u32, &each(values, conv::write_mask));
                }
                Command::SetLogicOpEnable(enable) => three.cmd_set_logic_op_enable(buffer, enable),
                Command::SetLogicOp(op) => device.dynamic_2.cmd_set_logic_op(buffer, conv::logic_op(op)),
                Command::SetBlendConstants(colour) => {
                    device.cmd_set_blend_constants(buffer, &colour.floats())
                }
                Command::SetRasterizationSamples => {
                    three.cmd_set_rasterization_samples(buffer, frame.samples)
                }
                Command::SetSampleMask(mask) => three.cmd_set_sample_mask(buffer, frame.samples, &[mask]),
                Command::SetAlphaToCoverageEnable(enable) => {
                    three.cmd_set_alpha_to_coverage_enable(buffer, enable)
                }
                Command::SetAlphaToOneEnable(enable) => three.cmd_set_alpha_to_one_enable(buffer, enable),
                Command::SetColorWriteEnable { enables, slots } => {
                    let set = device.write_enable.fp().cmd_set_color_write_enable_ext;
                    set(buffer, slots as u32, conv::write_enables(enables).as_ptr())
                }
                Command::SetViewport(rect) => device.cmd_set_viewport(buffer, 0, &[viewport(rect)]),
                Command::SetScissor(rect) => device.cmd_set_scissor(buffer, 0, &[scissor(rect)]),
                Command::PushAddresses(Slots { first, values }) => {
                    let layout = self.pipelines.draw_bindings.pipeline.handle;
                    let offset = (first * size_of::<Address>()) as u32;
                    device.cmd_push_constants(
                        buffer,
                        layout,
                        DRAW_STAGES,
                        offset,
                        bytemuck::cast_slice(values),
                    );
                }
                Command::Draw(strip) => device.cmd_draw(buffer, strip.vertices, strip.instances, 0, 0),
            }
        }
        Ok(())
    }
}

fn each<T>(targets: &[TargetState], convert: impl Fn(&TargetState) -> T) -> ArrayVec<T, TARGET_SLOTS> {
    targets.iter().map(convert).collect()
}

fn viewport(area @ Viewport { x, y, width, height, .. }: Viewport) -> vk::Viewport {
    let (x, y, width, height) = (x as f32, y as f32, width as f32, height as f32);
    vk::Viewport { x, y, width, height, min_depth: area.near(), max_depth: 1.0 }
}

fn scissor(Rect { x, y, width, height }: Rect) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x: x.cast_signed(), y: y.cast_signed() },
        extent: vk::Extent2D { width, height },
    }
}
