//! Records the commands that lowering gives.

use super::{conv, pipelines::Pipelines};
use crate::{
    case::{DEPTH_SLOT, Rect},
    format::Scalar,
    lower::{Load, Program, Viewport, webgpu::Command},
};
use std::mem;

pub struct DrawRecorder<'a> {
    device: &'a wgpu::Device,
    pipelines: &'a mut Pipelines,
    program: &'a Program,
    /// The attachments, by slot.
    views: &'a [Option<wgpu::TextureView>],
    table: &'a wgpu::BindGroup,
    pass: Option<wgpu::RenderPass<'static>>,
    encoder: wgpu::CommandEncoder,
    finished: Vec<wgpu::CommandBuffer>,
}

impl<'a> DrawRecorder<'a> {
    pub fn new(
        device: &'a wgpu::Device,
        pipelines: &'a mut Pipelines,
        program: &'a Program,
        views: &'a [Option<wgpu::TextureView>],
        table: &'a wgpu::BindGroup,
    ) -> Self {
        let encoder = device.create_command_encoder(&Default::default());
        Self { device, pipelines, program, views, table, pass: None, encoder, finished: Vec::new() }
    }

    pub fn record(&mut self, command: Command) {
        match command {
            Command::Label(_) => {}
            Command::BeginFirstPass => self.begin_pass(true),
            Command::BeginLaterPass => self.begin_pass(false),
            Command::EndPass => self.pass = None,
            Command::NextCommandBuffer => {
                let next = self.device.create_command_encoder(&Default::default());
                self.finished.push(mem::replace(&mut self.encoder, next).finish());
            }
            Command::SetPipeline(key) => {
                let pipeline = self.pipelines.render(key);
                self.pass().set_pipeline(&pipeline);
            }
            Command::SetBlendConstant(colour) => {
                self.pass().set_blend_constant(conv::colour(colour, Scalar::Float))
            }
            Command::SetScissorRect(Rect { x, y, width, height }) => {
                self.pass().set_scissor_rect(x, y, width, height);
            }
            Command::SetViewport(area @ Viewport { x, y, width, height, .. }) => {
                self.pass().set_viewport(x as f32, y as f32, width as f32, height as f32, area.near(), 1.0);
            }
            Command::Draw { vertices, instances } => self.pass().draw(vertices, instances),
        }
    }

    /// The command buffers that are complete, and the encoder of the last, which is still open.
    pub fn finish(self) -> (Vec<wgpu::CommandBuffer>, wgpu::CommandEncoder) {
        (self.finished, self.encoder)
    }

    fn pass(&mut self) -> &mut wgpu::RenderPass<'static> {
        self.pass.as_mut().expect("lowering sets state and draws only within a pass")
    }

    fn begin_pass(&mut self, is_first: bool) {
        let attachments = self.program.attachments.iter().zip(self.views).map(|(attachment, view)| {
            let (attachment, view) = attachment.as_ref().zip(view.as_ref())?;
            let load = match attachment.load {
                Load::Clear(colour) if is_first => {
                    wgpu::LoadOp::Clear(conv::colour(colour, attachment.format.scalar()))
                }
                _ => wgpu::LoadOp::Load,
            };
            let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
            Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
        });
        let color_attachments = &attachments.collect::<Vec<_>>();
        let depth_stencil_attachment = self.program.depth.as_ref().and_then(|attachment| {
            let load = match attachment.load {
                Load::Clear(colour) if is_first => wgpu::LoadOp::Clear(colour.floats()[0]),
                _ => wgpu::LoadOp::Load,
            };
            let depth_ops = Some(wgpu::Operations { load, store: wgpu::StoreOp::Store });
            Some(wgpu::RenderPassDepthStencilAttachment {
                view: self.views[DEPTH_SLOT].as_ref()?,
                depth_ops,
                stencil_ops: None,
            })
        });
        let descriptor =
            wgpu::RenderPassDescriptor { color_attachments, depth_stencil_attachment, ..Default::default() };
        let pass = self.pass.insert(self.encoder.begin_render_pass(&descriptor).forget_lifetime());
        pass.set_bind_group(0, self.table, &[]);
    }
}
