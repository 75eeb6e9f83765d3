//! The root signature, and pipelines.

use super::Device;
use crate::{
    backend::direct3d::{
        MOST_CACHED,
        bindings::*,
        com::{CallFailed, Com, Function, call, create},
        dxgi_format,
    },
    case::DepthTest,
    desc::{BlendDesc, TARGET_SLOTS},
    format::{Format, Scalar},
    lower::{
        Address, Shader,
        direct3d::{PipelineKey, TargetLayout, comparison, dxbc},
    },
};
use rustc_hash::FxHashMap;
use std::{collections::hash_map::Entry, ffi::c_void, ptr::null_mut};

type Serialize = unsafe extern "system" fn(
    *const D3D12_ROOT_SIGNATURE_DESC,
    D3D_ROOT_SIGNATURE_VERSION,
    *mut *mut c_void,
    *mut *mut c_void,
) -> HRESULT;

/// The root parameters: the addresses at `b0`, and a table of `t0`.
pub(super) const ADDRESSES: u32 = 0;
pub(super) const TEXTURE: u32 = 1;
pub(super) const ADDRESS_WORDS: u32 = (size_of::<[Address; TARGET_SLOTS]>() / 4) as u32;

pub(super) struct Pipelines {
    for_draws: FxHashMap<(PipelineKey, TargetLayout), Com>,
    for_fetches: FxHashMap<(Scalar, u32), Com>,
    pub root_signature: Com,
    device: Device,
}

fn bytecode(code: &[u8]) -> D3D12_SHADER_BYTECODE {
    D3D12_SHADER_BYTECODE { pShaderBytecode: code.as_ptr().cast(), BytecodeLength: code.len() }
}

impl Pipelines {
    pub fn new(device: &Device, serialize: Serialize) -> Result<Self, CallFailed> {
        let range = D3D12_DESCRIPTOR_RANGE {
            RangeType: D3D12_DESCRIPTOR_RANGE_TYPE_SRV,
            NumDescriptors: 1,
            ..Default::default()
        };
        let mut parameters =
            [D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE]
                .map(|kind| D3D12_ROOT_PARAMETER { ParameterType: kind, ..Default::default() });
        parameters[ADDRESSES as usize].Anonymous.Constants.Num32BitValues = ADDRESS_WORDS;
        parameters[TEXTURE as usize].Anonymous.DescriptorTable =
            D3D12_ROOT_DESCRIPTOR_TABLE { NumDescriptorRanges: 1, pDescriptorRanges: &range };
        let desc = D3D12_ROOT_SIGNATURE_DESC {
            NumParameters: 2,
            pParameters: parameters.as_ptr(),
            ..Default::default()
        };
        // SAFETY: the description points to values that outlive the call, and the blob outlives the use of its bytes.
        let root_signature = unsafe {
            let blob = Com::<ID3DBlob_Vtbl>::made("D3D12SerializeRootSignature", device.convention, |out| {
                serialize.call(device.convention, (&desc, D3D_ROOT_SIGNATURE_VERSION_1, out, null_mut()))
            })?;
            let (bytes, length) = (call!(blob, GetBufferPointer()), call!(blob, GetBufferSize()));
            create!(device, CreateRootSignature(0, bytes, length, &IID_ID3D12RootSignature))?
        };
        Ok(Self {
            for_draws: FxHashMap::default(),
            for_fetches: FxHashMap::default(),
            root_signature,
            device: device.clone(),
        })
    }

    /// Bounds the cache. No work may be running.
    pub fn trim(&mut self) {
        if self.for_draws.len() > MOST_CACHED {
            self.for_draws.clear();
        }
    }

    fn create_with(
        &self,
        key: &PipelineKey,
        pixel_shader: &[u8],
        layout: TargetLayout,
    ) -> Result<Com, CallFailed> {
        let vertex_shader = dxbc::vertex(&key.shader);
        let desc = D3D12_GRAPHICS_PIPELINE_STATE_DESC {
            pRootSignature: self.root_signature.raw(),
            VS: bytecode(&vertex_shader),
            PS: bytecode(pixel_shader),
            // SAFETY: the two have one layout, and any number is a value of the C struct's fields.
            BlendState: unsafe { std::mem::transmute::<BlendDesc, D3D12_BLEND_DESC>(key.blend) },
            SampleMask: key.sample_mask,
            RasterizerState: D3D12_RASTERIZER_DESC {
                FillMode: D3D12_FILL_MODE_SOLID,
                CullMode: D3D12_CULL_MODE_NONE,
                DepthClipEnable: 1,
                MultisampleEnable: 1,
                ..Default::default()
            },
            DepthStencilState: key.depth.map_or_else(Default::default, |state| D3D12_DEPTH_STENCIL_DESC {
                DepthEnable: (state.test != DepthTest::Off).into(),
                DepthWriteMask: state.write.into(),
                DepthFunc: comparison(state.test),
                ..Default::default()
            }),
            DSVFormat: layout.depth.map_or(0, dxgi_format),
            PrimitiveTopologyType: D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
            NumRenderTargets: layout.count,
            RTVFormats: layout.formats.map(|format| format.map_or(0, dxgi_format)),
            SampleDesc: DXGI_SAMPLE_DESC { Count: layout.samples, Quality: 0 },
            ..Default::default()
        };
        // SAFETY: the shaders outlive the call.
        unsafe { create!(self.device, CreateGraphicsPipelineState(&desc, &IID_ID3D12PipelineState)) }
    }

    pub fn create(&self, key: &PipelineKey, layout: TargetLayout) -> Result<Com, CallFailed> {
        self.create_with(key, &dxbc::pixel(&key.shader), layout)
    }

    /// A draw's pipeline, which lives until the next [`Self::trim`].
    pub fn for_draw(&mut self, key: PipelineKey, layout: TargetLayout) -> Result<*mut c_void, CallFailed> {
        if let Entry::Occupied(cached) = self.for_draws.entry((key, layout)) {
            return Ok(cached.get().raw());
        }
        let pipeline = self.create(&key, layout)?;
        Ok(self.for_draws.entry((key, layout)).or_insert(pipeline).raw())
    }

    /// The pipeline that reads back a multisampled target.
    pub fn for_fetch(&mut self, scalar: Scalar, samples: u32) -> Result<*mut c_void, CallFailed> {
        if !self.for_fetches.contains_key(&(scalar, samples)) {
            let key = PipelineKey {
                shader: Shader::default(),
                blend: BlendDesc::default(),
                sample_mask: u32::MAX,
                depth: None,
            };
            let formats = std::array::from_fn(|slot| (slot == 0).then_some(Format::R32G32B32A32Uint));
            let pipeline = self.create_with(
                &key,
                &dxbc::fetch(scalar, samples),
                TargetLayout { formats, count: 1, depth: None, samples: 1 },
            )?;
            self.for_fetches.insert((scalar, samples), pipeline);
        }
        Ok(self.for_fetches[&(scalar, samples)].raw())
    }
}
