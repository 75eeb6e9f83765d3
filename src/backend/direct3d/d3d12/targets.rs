//! A program's textures and colours: their descriptors, how they are filled, and how they are read back.

use super::{D3d12, Device, draws::viewport, pipeline::TEXTURE};
use crate::{
    backend::direct3d::{
        Readback,
        bindings::*,
        colour_bytes,
        com::{CallFailed, Com, call, check, create},
        dxgi_format, scissor,
    },
    case::{ALL_SLOTS, Colour, DEPTH_SLOT, Rect},
    desc::TARGET_SLOTS,
    format::{Format, Texel},
    lower::{
        Attachment, Load, Program, Viewport,
        direct3d::{clear_floats, fetch_format, texture_format},
    },
};
use std::{
    ffi::c_void,
    ptr::{null, null_mut},
};

/// Each heap has a descriptor for each slot, and then one more: the colours' view, or the target of a fetch.
pub(super) const COLOURS: usize = ALL_SLOTS;
const FETCH_TARGET: usize = ALL_SLOTS;

type Resource = Com<ID3D12Resource_Vtbl>;
type Heap = Com<ID3D12DescriptorHeap_Vtbl>;

pub(super) struct Descriptors {
    for_targets: Heap,
    for_depth: Heap,
    pub for_shaders: Heap,
    /// The sizes of a target's descriptor and of a shader's.
    sizes: [usize; 2],
}

fn cpu_handle(heap: &Heap, offset: usize) -> D3D12_CPU_DESCRIPTOR_HANDLE {
    let mut start = D3D12_CPU_DESCRIPTOR_HANDLE::default();
    // SAFETY: the call stores one handle.
    unsafe { call!(heap, GetCPUDescriptorHandleForHeapStart(&mut start)) };
    D3D12_CPU_DESCRIPTOR_HANDLE { ptr: start.ptr + offset }
}

impl Descriptors {
    pub fn new(device: &Device) -> Result<Self, CallFailed> {
        let kinds = [D3D12_DESCRIPTOR_HEAP_TYPE_RTV, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV];
        let desc = |kind, flags| D3D12_DESCRIPTOR_HEAP_DESC {
            Type: kind,
            NumDescriptors: ALL_SLOTS as u32 + 1,
            Flags: flags,
            NodeMask: 0,
        };
        let visible = desc(kinds[1], D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE);
        // SAFETY: the id is that of the heaps' table.
        unsafe {
            Ok(Self {
                for_targets: create!(
                    device,
                    CreateDescriptorHeap(&desc(kinds[0], 0), &IID_ID3D12DescriptorHeap)
                )?,
                for_depth: create!(
                    device,
                    CreateDescriptorHeap(&desc(D3D12_DESCRIPTOR_HEAP_TYPE_DSV, 0), &IID_ID3D12DescriptorHeap)
                )?,
                for_shaders: create!(device, CreateDescriptorHeap(&visible, &IID_ID3D12DescriptorHeap))?,
                sizes: kinds.map(|kind| call!(device, GetDescriptorHandleIncrementSize(kind)) as usize),
            })
        }
    }

    pub fn target(&self, index: usize) -> D3D12_CPU_DESCRIPTOR_HANDLE {
        cpu_handle(&self.for_targets, index * self.sizes[0])
    }

    pub fn depth(&self) -> D3D12_CPU_DESCRIPTOR_HANDLE {
        cpu_handle(&self.for_depth, 0)
    }

    pub fn table(&self, index: usize) -> D3D12_GPU_DESCRIPTOR_HANDLE {
        let mut start = D3D12_GPU_DESCRIPTOR_HANDLE::default();
        // SAFETY: the call stores one handle.
        unsafe { call!(self.for_shaders, GetGPUDescriptorHandleForHeapStart(&mut start)) };
        D3D12_GPU_DESCRIPTOR_HANDLE { ptr: start.ptr + (index * self.sizes[1]) as u64 }
    }
}

/// The state of a target while it is drawn to.
pub(super) fn drawn_state(format: Format) -> D3D12_RESOURCE_STATES {
    if format.is_depth() { D3D12_RESOURCE_STATE_DEPTH_WRITE } else { D3D12_RESOURCE_STATE_RENDER_TARGET }
}

/// A buffer that holds a texture's rows.
struct Rows {
    buffer: Resource,
    footprint: D3D12_SUBRESOURCE_FOOTPRINT,
}

impl Rows {
    fn location(&self) -> D3D12_TEXTURE_COPY_LOCATION {
        let mut location = location_of(&self.buffer);
        location.Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT;
        location.Anonymous.PlacedFootprint =
            D3D12_PLACED_SUBRESOURCE_FOOTPRINT { Offset: 0, Footprint: self.footprint };
        location
    }
}

fn location_of(texture: &Resource) -> D3D12_TEXTURE_COPY_LOCATION {
    D3D12_TEXTURE_COPY_LOCATION {
        pResource: texture.raw(),
        Type: D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
        ..Default::default()
    }
}

/// Gives `access` the bytes of a buffer that the CPU can reach, and that the GPU is not using.
fn mapped<T>(buffer: &Resource, access: impl FnOnce(*mut u8) -> T) -> Result<T, CallFailed> {
    let mut bytes: *mut c_void = null_mut();
    // SAFETY: with no range, the whole buffer is mapped.
    unsafe {
        check!(buffer, Map(0, null(), &mut bytes))?;
        let result = access(bytes.cast());
        call!(buffer, Unmap(0, null()));
        Ok(result)
    }
}

impl D3d12 {
    fn resource(
        &self,
        heap: D3D12_HEAP_TYPE,
        desc: D3D12_RESOURCE_DESC,
        state: D3D12_RESOURCE_STATES,
    ) -> Result<Resource, CallFailed> {
        let heap = D3D12_HEAP_PROPERTIES { Type: heap, ..Default::default() };
        let desc = D3D12_RESOURCE_DESC { DepthOrArraySize: 1, MipLevels: 1, ..desc };
        // SAFETY: the descriptions are whole, and the id is that of a resource's table.
        unsafe {
            create!(self.device, CreateCommittedResource(&heap, 0, &desc, state, null(), &IID_ID3D12Resource))
        }
    }

    /// A buffer in the upload or the readback heap.
    fn buffer(&self, heap: D3D12_HEAP_TYPE, bytes: usize) -> Result<Resource, CallFailed> {
        let desc = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
            Width: bytes as u64,
            Height: 1,
            SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
            Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
            ..Default::default()
        };
        let is_upload = heap == D3D12_HEAP_TYPE_UPLOAD;
        self.resource(
            heap,
            desc,
            if is_upload { D3D12_RESOURCE_STATE_GENERIC_READ } else { D3D12_RESOURCE_STATE_COPY_DEST },
        )
    }

    fn rows(&self, heap: D3D12_HEAP_TYPE, shape: Readback) -> Result<Rows, CallFailed> {
        // Vulkan counts a pitch in texels, so a layer cannot pass on one that splits a texel of 12 bytes.
        let bytes = shape.format.bytes() as u32;
        let alignment = D3D12_TEXTURE_DATA_PITCH_ALIGNMENT * (bytes >> bytes.trailing_zeros());
        let pitch = (shape.row_bytes() as u32).next_multiple_of(alignment);
        let footprint = D3D12_SUBRESOURCE_FOOTPRINT {
            Format: shape.texture_format(),
            Width: shape.width,
            Height: shape.height,
            Depth: 1,
            RowPitch: pitch,
        };
        Ok(Rows { buffer: self.buffer(heap, pitch as usize * shape.height as usize)?, footprint })
    }

    /// A texture that is ready to be drawn to, whose view is written to the descriptor at `index`.
    fn target(&self, index: usize, format: Format, area: Rect, samples: u32) -> Result<Resource, CallFailed> {
        let desc = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
            Width: area.width.into(),
            Height: area.height,
            Format: texture_format(format, samples).0.cast_signed(),
            SampleDesc: DXGI_SAMPLE_DESC { Count: samples, Quality: 0 },
            Flags: if format.is_depth() {
                D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL
            } else {
                D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET
            },
            ..Default::default()
        };
        let texture = self.resource(D3D12_HEAP_TYPE_DEFAULT, desc, drawn_state(format))?;
        if format.is_depth() {
            self.write_depth_view(&texture, format, samples);
        } else {
            self.write_target_view(index, Some(&texture), format, samples);
        }
        Ok(texture)
    }

    fn write_depth_view(&self, texture: &Resource, format: Format, samples: u32) {
        let view = D3D12_DEPTH_STENCIL_VIEW_DESC {
            Format: dxgi_format(format),
            ViewDimension: if samples > 1 {
                D3D12_DSV_DIMENSION_TEXTURE2DMS
            } else {
                D3D12_DSV_DIMENSION_TEXTURE2D
            },
            ..Default::default()
        };
        // SAFETY: the view suits the texture.
        unsafe { call!(self.device, CreateDepthStencilView(texture.raw(), &view, self.descriptors.depth())) }
    }

    fn write_target_view(&self, index: usize, texture: Option<&Resource>, format: Format, samples: u32) {
        let view = D3D12_RENDER_TARGET_VIEW_DESC {
            Format: dxgi_format(format),
            ViewDimension: if samples > 1 {
                D3D12_RTV_DIMENSION_TEXTURE2DMS
            } else {
                D3D12_RTV_DIMENSION_TEXTURE2D
            },
            ..Default::default()
        };
        let texture = texture.map_or(null_mut(), Com::raw);
        // SAFETY: the view suits the texture. With none, it is the null descriptor of an unbound slot.
        unsafe { call!(self.device, CreateRenderTargetView(texture, &view, self.descriptors.target(index))) }
    }

    fn write_shader_view(&self, index: usize, resource: &Resource, view: D3D12_SHADER_RESOURCE_VIEW_DESC) {
        let view = D3D12_SHADER_RESOURCE_VIEW_DESC {
            Shader4ComponentMapping: D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING,
            ..view
        };
        let place = cpu_handle(&self.descriptors.for_shaders, index * self.descriptors.sizes[1]);
        // SAFETY: the view suits the resource, and no running work reads the descriptor.
        unsafe { call!(self.device, CreateShaderResourceView(resource.raw(), &view, place)) }
    }

    pub(super) fn transition(
        &self,
        resource: &Resource,
        before: D3D12_RESOURCE_STATES,
        after: D3D12_RESOURCE_STATES,
    ) {
        let mut barrier =
            D3D12_RESOURCE_BARRIER { Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION, ..Default::default() };
        barrier.Anonymous.Transition = D3D12_RESOURCE_TRANSITION_BARRIER {
            pResource: resource.raw(),
            Subresource: D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
            StateBefore: before,
            StateAfter: after,
        };
        // SAFETY: the list is recording, and the pointer is to one barrier.
        unsafe { call!(self.queue.list, ResourceBarrier(1, &barrier)) }
    }

    fn copy(&self, to: D3D12_TEXTURE_COPY_LOCATION, from: D3D12_TEXTURE_COPY_LOCATION) {
        // SAFETY: the two have one size and format.
        unsafe { call!(self.queue.list, CopyTextureRegion(&to, 0, 0, 0, &from, null())) }
    }

    /// Records the upload of a texture's packed rows, and returns the buffer that they wait in.
    fn upload(&self, texture: &Resource, shape: Readback, memory: &[u8]) -> Result<Resource, CallFailed> {
        let rows = self.rows(D3D12_HEAP_TYPE_UPLOAD, shape)?;
        mapped(&rows.buffer, |bytes| {
            for (y, row) in memory.chunks(shape.row_bytes()).enumerate() {
                // SAFETY: the buffer has a pitch's room for each row.
                unsafe { bytes.add(y * rows.footprint.RowPitch as usize).copy_from(row.as_ptr(), row.len()) }
            }
        })?;
        self.transition(texture, D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_RESOURCE_STATE_COPY_DEST);
        self.copy(location_of(texture), rows.location());
        self.transition(texture, D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_RENDER_TARGET);
        Ok(rows.buffer)
    }

    /// Records a draw of each sample's bits into a new texture.
    fn fetch(
        &mut self,
        slot: usize,
        texture: &Resource,
        format: Format,
        samples: u32,
        shape: Readback,
    ) -> Result<Resource, CallFailed> {
        let area = Rect::sized(shape.width, shape.height);
        let (fetched, pipeline) = (
            self.target(FETCH_TARGET, shape.format, area, 1)?,
            self.pipelines.for_fetch(format.scalar(), samples)?,
        );
        let view = D3D12_SHADER_RESOURCE_VIEW_DESC {
            Format: dxgi_format(fetch_format(format)),
            ViewDimension: D3D12_SRV_DIMENSION_TEXTURE2DMS,
            ..Default::default()
        };
        self.write_shader_view(slot, texture, view);
        self.transition(texture, drawn_state(format), D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
        self.bind_targets(FETCH_TARGET, 1, false);
        let list = &self.queue.list;
        // SAFETY: the list is recording, and still has the draws' heap, root signature and topology.
        unsafe {
            call!(list, SetPipelineState(pipeline));
            call!(list, SetGraphicsRootDescriptorTable(TEXTURE, self.descriptors.table(slot)));
            call!(list, RSSetViewports(1, &viewport(Viewport::of(area))));
            call!(list, RSSetScissorRects(1, &scissor(area)));
            call!(list, DrawInstanced(4, 1, 0, 0));
        }
        Ok(fetched)
    }
}

/// A program's resources. They must live until its work has been waited for.
pub(super) struct Targets {
    /// The texture and format of each bound target.
    pub textures: Vec<(Resource, Format)>,
    /// What each has been copied to.
    copies: Vec<Rows>,
    others: Vec<Resource>,
}

impl Targets {
    /// Makes the targets and their descriptors, and records their uploads and clears.
    pub fn new(runtime: &D3d12, program: &Program) -> Result<Self, CallFailed> {
        let bytes = colour_bytes(program);
        let colours = runtime.buffer(D3D12_HEAP_TYPE_UPLOAD, bytes.len())?;
        // SAFETY: the buffer is as long as the bytes.
        mapped(&colours, |into| unsafe { into.copy_from(bytes.as_ptr(), bytes.len()) })?;
        let mut view = D3D12_SHADER_RESOURCE_VIEW_DESC {
            Format: dxgi_format(Format::R32G32B32A32Uint),
            ViewDimension: D3D12_SRV_DIMENSION_BUFFER,
            ..Default::default()
        };
        view.Anonymous.Buffer.NumElements = (bytes.len() / size_of::<Colour>()) as u32;
        runtime.write_shader_view(COLOURS, &colours, view);

        let mut targets = Self { textures: Vec::new(), copies: Vec::new(), others: vec![colours] };
        for slot in
            (0..TARGET_SLOTS).filter(|&slot| program.attachments.get(slot).is_none_or(Option::is_none))
        {
            runtime.write_target_view(slot, None, Format::R8G8B8A8Unorm, program.samples);
        }
        for (slot, attachment) in program.bound_attachments() {
            let texture = runtime.target(
                slot,
                attachment.format,
                Rect::sized(program.width, program.height),
                program.samples,
            )?;
            match &attachment.load {
                Load::Clear(colour) if slot == DEPTH_SLOT => {
                    let (view, depth) = (runtime.descriptors.depth(), colour.floats()[0]);
                    // SAFETY: the list is recording, and with no rectangle the whole view is cleared.
                    unsafe {
                        call!(
                            runtime.queue.list,
                            ClearDepthStencilView(view, D3D12_CLEAR_FLAG_DEPTH, depth, 0, 0, null())
                        )
                    }
                }
                Load::Clear(colour) => {
                    let (view, colour) =
                        (runtime.descriptors.target(slot), clear_floats(attachment.format, *colour));
                    // SAFETY: the list is recording, and with no rectangle the whole view is cleared.
                    unsafe {
                        call!(runtime.queue.list, ClearRenderTargetView(view, colour.as_ptr(), 0, null()))
                    }
                }
                Load::Upload(memory) => targets.others.push(runtime.upload(
                    &texture,
                    Readback::of(program, attachment),
                    memory,
                )?),
                Load::Undefined => {}
            }
            targets.textures.push((texture, attachment.format));
        }
        Ok(targets)
    }

    /// Records the copy of every sample to where the CPU can read it.
    pub fn copy_out(&mut self, runtime: &mut D3d12, program: &Program) -> Result<(), CallFailed> {
        for ((slot, attachment), (texture, _)) in program.bound_attachments().zip(&self.textures) {
            let shape = Readback::of(program, attachment);
            let fetched = shape
                .is_fetched
                .then(|| runtime.fetch(slot, texture, attachment.format, program.samples, shape));
            let source = fetched.unwrap_or_else(|| Ok(texture.clone()))?;
            self.others.push(source.clone());
            let rows = runtime.rows(D3D12_HEAP_TYPE_READBACK, shape)?;
            runtime.transition(&source, drawn_state(shape.format), D3D12_RESOURCE_STATE_COPY_SOURCE);
            runtime.copy(rows.location(), location_of(&source));
            self.copies.push(rows);
        }
        Ok(())
    }

    /// The texels of each bound target, once the copies have been waited for.
    pub fn texels(&self, program: &Program) -> Result<Vec<Vec<Texel>>, CallFailed> {
        let read = |((_, attachment), rows): ((usize, &Attachment), &Rows)| {
            let (shape, pitch) = (Readback::of(program, attachment), rows.footprint.RowPitch as usize);
            // SAFETY: the buffer was made for this shape and pitch.
            mapped(&rows.buffer, |bytes| unsafe { shape.texels(attachment, bytes, pitch) })
        };
        program.bound_attachments().zip(&self.copies).map(read).collect()
    }
}
