//! Makes the calls that a program's commands stand for.

use super::{
    D3d12,
    pipeline::{ADDRESS_WORDS, ADDRESSES, TEXTURE},
    targets::{COLOURS, Targets, drawn_state},
};
use crate::{
    backend::direct3d::{
        bindings::*,
        com::{CallFailed, call},
        scissor,
    },
    lower::{
        Viewport,
        direct3d::{Command, D3d12State, TargetLayout},
    },
};
use std::ptr::null;

pub(super) fn viewport(area @ Viewport { x, y, width, height, .. }: Viewport) -> D3D12_VIEWPORT {
    let (x, y, width, height) = (x as f32, y as f32, width as f32, height as f32);
    D3D12_VIEWPORT {
        TopLeftX: x,
        TopLeftY: y,
        Width: width,
        Height: height,
        MinDepth: area.near(),
        MaxDepth: 1.0,
    }
}

impl D3d12 {
    /// Binds `count` targets whose descriptors start at `first`, and perhaps the depth target.
    pub(super) fn bind_targets(&self, first: usize, count: u32, has_depth: bool) {
        let depth = self.descriptors.depth();
        let depth = if has_depth { &raw const depth } else { null() };
        // SAFETY: the heap has that many descriptors in a row, and each has been written.
        unsafe {
            call!(self.queue.list, OMSetRenderTargets(count, &self.descriptors.target(first), 1, depth))
        }
    }

    pub(super) fn record(
        &mut self,
        command: Command<D3d12State>,
        targets: &Targets,
        layout: TargetLayout,
    ) -> Result<(), CallFailed> {
        let list = &self.queue.list;
        // SAFETY: the list is recording. Each pointer is to as many values as its count says, and each object lives until
        // the case's work has been waited for.
        unsafe {
            match command {
                Command::Label(_) => {}
                Command::Begin => {
                    call!(list, SetDescriptorHeaps(1, &self.descriptors.for_shaders.raw()));
                    call!(list, SetGraphicsRootSignature(self.pipelines.root_signature.raw()));
                    call!(list, SetGraphicsRootDescriptorTable(TEXTURE, self.descriptors.table(COLOURS)));
                    call!(list, IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP));
                    self.bind_targets(0, layout.count, layout.depth.is_some());
                }
                Command::BreakPass => {
                    for (texture, format) in &targets.textures {
                        self.transition(texture, drawn_state(*format), D3D12_RESOURCE_STATE_COPY_SOURCE);
                        self.transition(texture, D3D12_RESOURCE_STATE_COPY_SOURCE, drawn_state(*format));
                    }
                    self.bind_targets(0, layout.count, layout.depth.is_some());
                }
                Command::NextCommandList => self.queue.next_list()?,
                Command::Set(D3d12State::Pipeline(key)) => {
                    call!(list, SetPipelineState(self.pipelines.for_draw(key, layout)?))
                }
                Command::Set(D3d12State::BlendFactor(colour)) => {
                    call!(list, OMSetBlendFactor(colour.0.as_ptr().cast()))
                }
                Command::SetViewport(area) => call!(list, RSSetViewports(1, &viewport(area))),
                Command::SetScissor(rect) => call!(list, RSSetScissorRects(1, &scissor(rect))),
                Command::SetAddresses(values) => {
                    call!(
                        list,
                        SetGraphicsRoot32BitConstants(ADDRESSES, ADDRESS_WORDS, values.as_ptr().cast(), 0)
                    )
                }
                Command::Draw(strip) => call!(list, DrawInstanced(strip.vertices, strip.instances, 0, 0)),
            }
        }
        Ok(())
    }
}
