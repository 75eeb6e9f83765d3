//! A program's textures and colours: how they are filled, and read back.

use super::{D3d11, draws::viewport};
use crate::{
    backend::direct3d::{
        Readback,
        bindings::*,
        colour_bytes,
        com::{CallFailed, Com, call, check, create},
        dxgi_format, scissor,
    },
    case::{Colour, Rect},
    desc::BlendDesc,
    format::{Format, Texel},
    lower::{
        Attachment, Load, Program, Shader, Viewport,
        direct3d::{clear_floats, dxbc, fetch_format, texture_format},
    },
};
use std::{
    ffi::c_void,
    ptr::{self, null, null_mut},
};

pub(super) struct Targets {
    /// The texture and view of each bound target.
    bound: Vec<(Com, Com)>,
    /// Those views by slot, with null where nothing is bound.
    pub views: Vec<*mut c_void>,
    /// The view of the depth target, or null.
    pub depth_view: *mut c_void,
    /// The view of the colours that shaders read.
    pub colours: Com,
}

fn texture_desc(format: DXGI_FORMAT, width: u32, height: u32, samples: u32) -> D3D11_TEXTURE2D_DESC {
    D3D11_TEXTURE2D_DESC {
        Width: width,
        Height: height,
        MipLevels: 1,
        ArraySize: 1,
        Format: format,
        SampleDesc: DXGI_SAMPLE_DESC { Count: samples, Quality: 0 },
        Usage: D3D11_USAGE_DEFAULT,
        BindFlags: (D3D11_BIND_RENDER_TARGET | if samples > 1 { D3D11_BIND_SHADER_RESOURCE } else { 0 })
            as u32,
        ..Default::default()
    }
}

impl D3d11 {
    /// A texture and its view, with an attachment's starting contents.
    fn target(&self, program: &Program, attachment: &Attachment) -> Result<(Com, Com), CallFailed> {
        let (format, samples) = (attachment.format, program.samples);
        let desc = texture_desc(
            texture_format(format, samples).0.cast_signed(),
            program.width,
            program.height,
            samples,
        );
        if let (true, Load::Clear(colour)) = (format.is_depth(), &attachment.load) {
            return self.depth_target(desc, format, colour.floats()[0]);
        }
        let view = D3D11_RENDER_TARGET_VIEW_DESC {
            Format: dxgi_format(format),
            ViewDimension: if samples > 1 {
                D3D11_RTV_DIMENSION_TEXTURE2DMS
            } else {
                D3D11_RTV_DIMENSION_TEXTURE2D
            },
            ..Default::default()
        };
        // SAFETY: the descriptions are whole, and an upload holds every row of the texture.
        unsafe {
            let texture: Com = create!(self.device, CreateTexture2D(&desc, null()))?;
            let view: Com = create!(self.device, CreateRenderTargetView(texture.raw(), &view))?;
            match &attachment.load {
                Load::Clear(colour) => {
                    call!(
                        self.immediate,
                        ClearRenderTargetView(view.raw(), clear_floats(format, *colour).as_ptr())
                    )
                }
                Load::Upload(memory) => {
                    let pitch = program.width * format.bytes() as u32;
                    call!(
                        self.immediate,
                        UpdateSubresource(texture.raw(), 0, null(), memory.as_ptr().cast(), pitch, 0)
                    )
                }
                Load::Undefined => {}
            }
            Ok((texture, view))
        }
    }

    fn depth_target(
        &self,
        mut desc: D3D11_TEXTURE2D_DESC,
        format: Format,
        depth: f32,
    ) -> Result<(Com, Com), CallFailed> {
        desc.BindFlags = desc.BindFlags & !D3D11_BIND_RENDER_TARGET as u32 | D3D11_BIND_DEPTH_STENCIL as u32;
        let view = D3D11_DEPTH_STENCIL_VIEW_DESC {
            Format: dxgi_format(format),
            ViewDimension: if desc.SampleDesc.Count > 1 {
                D3D11_DSV_DIMENSION_TEXTURE2DMS
            } else {
                D3D11_DSV_DIMENSION_TEXTURE2D
            },
            ..Default::default()
        };
        // SAFETY: the descriptions are whole, and the view suits the texture.
        unsafe {
            let texture: Com = create!(self.device, CreateTexture2D(&desc, null()))?;
            let view: Com = create!(self.device, CreateDepthStencilView(texture.raw(), &view))?;
            call!(self.immediate, ClearDepthStencilView(view.raw(), D3D11_CLEAR_DEPTH, depth, 0));
            Ok((texture, view))
        }
    }

    fn colour_view(&self, bytes: &[u8]) -> Result<Com, CallFailed> {
        let desc = D3D11_BUFFER_DESC {
            ByteWidth: bytes.len() as u32,
            Usage: D3D11_USAGE_IMMUTABLE,
            BindFlags: D3D11_BIND_SHADER_RESOURCE as u32,
            ..Default::default()
        };
        let data = D3D11_SUBRESOURCE_DATA { pSysMem: bytes.as_ptr().cast(), ..Default::default() };
        let mut view = D3D11_SHADER_RESOURCE_VIEW_DESC {
            Format: dxgi_format(Format::R32G32B32A32Uint),
            ViewDimension: D3D_SRV_DIMENSION_BUFFER,
            ..Default::default()
        };
        view.Anonymous.Buffer.Anonymous2.NumElements = (bytes.len() / size_of::<Colour>()) as u32;
        // SAFETY: the buffer is as long as its data, and the view as the buffer.
        unsafe {
            let buffer: Com = create!(self.device, CreateBuffer(&desc, &data))?;
            create!(self.device, CreateShaderResourceView(buffer.raw(), &view))
        }
    }

    /// A texture with the bits of each sample of a multisampled one.
    fn fetched(
        &mut self,
        texture: &Com,
        format: Format,
        samples: u32,
        into: &D3D11_TEXTURE2D_DESC,
    ) -> Result<Com, CallFailed> {
        let key = (format.scalar(), samples);
        if !self.fetch_shaders.contains_key(&key) {
            self.fetch_shaders.insert(key, self.pixel_shader(&dxbc::fetch(key.0, samples))?);
        }
        let vertex = self.shaders(Shader::default())?[0].raw();
        let source = D3D11_SHADER_RESOURCE_VIEW_DESC {
            Format: dxgi_format(fetch_format(format)),
            ViewDimension: D3D_SRV_DIMENSION_TEXTURE2DMS,
            ..Default::default()
        };
        let plain = self.blend_state(&BlendDesc::default())?;
        let (context, area) = (&self.immediate, Rect::sized(into.Width, into.Height));
        // SAFETY: each pointer is to one value, and each object is alive and of the kind that its place takes.
        unsafe {
            let fetched: Com = create!(self.device, CreateTexture2D(into, null()))?;
            let target: Com = create!(self.device, CreateRenderTargetView(fetched.raw(), null()))?;
            let source: Com = create!(self.device, CreateShaderResourceView(texture.raw(), &source))?;
            call!(context, ClearState());
            // A runtime may keep the last draw's sample mask through that, which would pass for a fault of the case.
            call!(context, OMSetBlendState(plain.raw(), null(), u32::MAX));
            call!(context, IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP));
            call!(context, RSSetState(self.rasterizer.raw()));
            call!(context, RSSetViewports(1, &viewport(Viewport::of(area))));
            call!(context, RSSetScissorRects(1, &scissor(area)));
            call!(context, OMSetRenderTargets(1, &target.raw(), null_mut()));
            call!(context, VSSetShader(vertex, null(), 0));
            call!(context, PSSetShader(self.fetch_shaders[&key].raw(), null(), 0));
            call!(context, PSSetShaderResources(0, 1, &source.raw()));
            call!(context, Draw(4, 0));
            Ok(fetched)
        }
    }
}

impl Targets {
    pub fn new(runtime: &D3d11, program: &Program) -> Result<Self, CallFailed> {
        let (mut bound, mut views) = (Vec::new(), vec![ptr::null_mut(); program.attachments.len()]);
        let mut depth_view = null_mut();
        for (slot, attachment) in program.bound_attachments() {
            let (texture, view) = runtime.target(program, attachment)?;
            *(if attachment.format.is_depth() { &mut depth_view } else { &mut views[slot] }) = view.raw();
            bound.push((texture, view));
        }
        Ok(Self { bound, views, depth_view, colours: runtime.colour_view(colour_bytes(program))? })
    }

    /// The texels of each bound target.
    pub fn read_back(&self, runtime: &mut D3d11, program: &Program) -> Result<Vec<Vec<Texel>>, CallFailed> {
        let mut copies = Vec::new();
        for ((_, attachment), (texture, _)) in program.bound_attachments().zip(&self.bound) {
            let readback = Readback::of(program, attachment);
            let desc = texture_desc(readback.texture_format(), readback.width, readback.height, 1);
            let fetched = readback
                .is_fetched
                .then(|| runtime.fetched(texture, attachment.format, program.samples, &desc));
            let source = fetched.unwrap_or_else(|| Ok(texture.clone()))?;
            let staging = D3D11_TEXTURE2D_DESC {
                Usage: D3D11_USAGE_STAGING,
                BindFlags: 0,
                CPUAccessFlags: D3D11_CPU_ACCESS_READ as u32,
                ..desc
            };
            // SAFETY: the two textures have one size and format.
            unsafe {
                let staging: Com = create!(runtime.device, CreateTexture2D(&staging, null()))?;
                call!(runtime.immediate, CopyResource(staging.raw(), source.raw()));
                copies.push((attachment, readback, staging));
            }
        }
        let read = |(attachment, readback, staging): (&Attachment, Readback, Com)| {
            let mut mapped = D3D11_MAPPED_SUBRESOURCE::default();
            // SAFETY: mapping waits for the copy, and the rows are read before they are unmapped.
            unsafe {
                check!(runtime.immediate, Map(staging.raw(), 0, D3D11_MAP_READ, 0, &mut mapped))?;
                let texels = readback.texels(attachment, mapped.pData.cast(), mapped.RowPitch as usize);
                call!(runtime.immediate, Unmap(staging.raw(), 0));
                Ok(texels)
            }
        };
        copies.into_iter().map(read).collect()
    }
}
