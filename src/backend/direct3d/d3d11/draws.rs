//! Makes the calls that a program's commands stand for.

use super::{Context, D3d11, targets::Targets};
use crate::{
    backend::direct3d::{
        bindings::*,
        com::{CallFailed, Com, call, check, create},
        scissor,
    },
    lower::{
        Strip, Viewport,
        direct3d::{Command, D3d11State},
    },
};
use std::ptr::{null, null_mut};

pub(super) struct Recorder<'a> {
    runtime: &'a mut D3d11,
    targets: &'a Targets,
    /// The first command list's commands go straight to the immediate context, and later ones here.
    deferred: Option<Context>,
}

pub(super) fn viewport(area @ Viewport { x, y, width, height, .. }: Viewport) -> D3D11_VIEWPORT {
    let (x, y, width, height) = (x as f32, y as f32, width as f32, height as f32);
    D3D11_VIEWPORT {
        TopLeftX: x,
        TopLeftY: y,
        Width: width,
        Height: height,
        MinDepth: area.near(),
        MaxDepth: 1.0,
    }
}

impl<'a> Recorder<'a> {
    pub fn new(runtime: &'a mut D3d11, targets: &'a Targets) -> Self {
        Self { runtime, targets, deferred: None }
    }

    /// Hands all that has been recorded to the driver.
    pub fn submit(&mut self) -> Result<(), CallFailed> {
        // SAFETY: the list is the context's own, and complete.
        unsafe {
            if let Some(deferred) = &self.deferred {
                let list: Com = create!(deferred, FinishCommandList(0))?;
                call!(self.runtime.immediate, ExecuteCommandList(list.raw(), 0));
            }
            call!(self.runtime.immediate, Flush());
        }
        Ok(())
    }

    pub fn record(&mut self, command: Command<D3d11State>) -> Result<(), CallFailed> {
        let context = self.deferred.as_ref().unwrap_or(&self.runtime.immediate).clone();
        let (views, addresses) = (&self.targets.views, self.runtime.addresses.raw());
        let depth = self.targets.depth_view;
        // SAFETY: each pointer is to as many values as its count says, and each object is alive and of the kind that
        // its place takes. The mapped buffer has the size of the addresses.
        unsafe {
            match command {
                Command::Label(_) => {}
                Command::Begin => {
                    let colours = self.targets.colours.raw();
                    call!(context, IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP));
                    call!(context, RSSetState(self.runtime.rasterizer.raw()));
                    call!(context, VSSetConstantBuffers(0, 1, &addresses));
                    call!(context, PSSetConstantBuffers(0, 1, &addresses));
                    call!(context, VSSetShaderResources(0, 1, &colours));
                    call!(context, PSSetShaderResources(0, 1, &colours));
                    call!(context, OMSetRenderTargets(views.len() as u32, views.as_ptr(), depth));
                }
                Command::BreakPass => {
                    call!(context, OMSetRenderTargets(0, null(), null_mut()));
                    if self.deferred.is_none() {
                        call!(context, Flush());
                    }
                    call!(context, OMSetRenderTargets(views.len() as u32, views.as_ptr(), depth));
                }
                Command::NextCommandList => {
                    self.submit()?;
                    if self.deferred.is_none() {
                        self.deferred = Some(create!(self.runtime.device, CreateDeferredContext(0))?);
                    }
                }
                Command::Set(D3d11State::Shaders(shader)) => {
                    let [vertex, pixel] = self.runtime.shaders(shader)?;
                    call!(context, VSSetShader(vertex.raw(), null(), 0));
                    call!(context, PSSetShader(pixel.raw(), null(), 0));
                }
                Command::Set(D3d11State::Blend(desc, blend_factor, sample_mask)) => {
                    let state = self.runtime.blend_state(&desc)?;
                    call!(context, OMSetBlendState(state.raw(), blend_factor.0.as_ptr().cast(), sample_mask));
                }
                Command::Set(D3d11State::Depth(state)) => {
                    let state = self.runtime.depth_state(state)?;
                    call!(context, OMSetDepthStencilState(state.raw(), 0));
                }
                Command::SetViewport(area) => call!(context, RSSetViewports(1, &viewport(area))),
                Command::SetScissor(rect) => call!(context, RSSetScissorRects(1, &scissor(rect))),
                Command::SetAddresses(values) => {
                    let mut mapped = D3D11_MAPPED_SUBRESOURCE::default();
                    check!(context, Map(addresses, 0, D3D11_MAP_WRITE_DISCARD, 0, &mut mapped))?;
                    mapped.pData.cast::<[_; _]>().write_unaligned(*values);
                    call!(context, Unmap(addresses, 0));
                }
                Command::Draw(Strip { vertices, instances: 1 }) => call!(context, Draw(vertices, 0)),
                Command::Draw(Strip { vertices, instances }) => {
                    call!(context, DrawInstanced(vertices, instances, 0, 0))
                }
            }
        }
        Ok(())
    }
}
