//! A Direct3D 11.1 device.

mod draws;
mod targets;

use super::{
    MOST_CACHED, Runtime,
    bindings::*,
    com::{CallFailed, Com, Function, call, check, create},
    dxgi_format,
    library::Adapter,
};
use crate::{
    backend::registry::{self, Registration},
    case::{Api, Case, DepthState, DepthTest, Draw},
    desc::{BlendDesc, TARGET_SLOTS},
    format::{Format, Texel},
    lower::{
        Address, Feature, Program, Shader,
        direct3d::{self, dxbc},
    },
};
use draws::Recorder;
use rustc_hash::FxHashMap;
use std::{
    ffi::c_void,
    ptr::{self, null, null_mut},
};
use targets::Targets;

type CreateDevice = unsafe extern "system" fn(
    *mut c_void,
    D3D_DRIVER_TYPE,
    *mut c_void,
    u32,
    *const D3D_FEATURE_LEVEL,
    u32,
    u32,
    *mut *mut c_void,
    *mut D3D_FEATURE_LEVEL,
    *mut *mut c_void,
) -> HRESULT;

type Context = Com<ID3D11DeviceContext_Vtbl>;

pub(in crate::backend) struct D3d11 {
    shaders: FxHashMap<Shader, [Com; 2]>,
    /// The shaders that read back each type and count of samples.
    fetch_shaders: FxHashMap<(crate::format::Scalar, u32), Com>,
    /// The constant buffer of a draw's addresses.
    addresses: Com,
    rasterizer: Com,
    immediate: Context,
    device: Com<ID3D11Device1_Vtbl>,
}

impl D3d11 {
    fn new(device: Com<ID3D11Device1_Vtbl>) -> Result<Self, CallFailed> {
        let addresses = D3D11_BUFFER_DESC {
            ByteWidth: size_of::<[Address; TARGET_SLOTS]>() as u32,
            Usage: D3D11_USAGE_DYNAMIC,
            BindFlags: D3D11_BIND_CONSTANT_BUFFER as u32,
            CPUAccessFlags: D3D11_CPU_ACCESS_WRITE as u32,
            ..Default::default()
        };
        let rasterizer = D3D11_RASTERIZER_DESC {
            FillMode: D3D11_FILL_SOLID,
            CullMode: D3D11_CULL_NONE,
            DepthClipEnable: 1,
            ScissorEnable: 1,
            MultisampleEnable: 1,
            ..Default::default()
        };
        // SAFETY: each description is whole, and each call stores the kind of object that its field holds.
        unsafe {
            Ok(Self {
                shaders: FxHashMap::default(),
                fetch_shaders: FxHashMap::default(),
                addresses: create!(device, CreateBuffer(&addresses, null()))?,
                rasterizer: create!(device, CreateRasterizerState(&rasterizer))?,
                immediate: Com::made("GetImmediateContext", device.convention, |out| {
                    call!(device, GetImmediateContext(out));
                    0
                })?,
                device,
            })
        }
    }

    fn pixel_shader(&self, code: &[u8]) -> Result<Com, CallFailed> {
        // SAFETY: the pointer and length are those of `code`.
        unsafe { create!(self.device, CreatePixelShader(code.as_ptr().cast(), code.len(), null_mut())) }
    }

    /// A draw's vertex and pixel shaders.
    fn shaders(&mut self, shader: Shader) -> Result<&[Com; 2], CallFailed> {
        if !self.shaders.contains_key(&shader) {
            let code = dxbc::vertex(&shader);
            // SAFETY: the pointer and length are those of `code`.
            let vertex = unsafe {
                create!(self.device, CreateVertexShader(code.as_ptr().cast(), code.len(), null_mut()))
            }?;
            self.shaders.insert(shader, [vertex, self.pixel_shader(&dxbc::pixel(&shader))?]);
        }
        Ok(&self.shaders[&shader])
    }

    fn depth_state(&self, state: DepthState) -> Result<Com, CallFailed> {
        let desc = D3D11_DEPTH_STENCIL_DESC {
            DepthEnable: (state.test != DepthTest::Off).into(),
            DepthWriteMask: state.write.into(),
            DepthFunc: direct3d::comparison(state.test),
            ..Default::default()
        };
        // SAFETY: the description is whole. With no stencil test, its stencil fields are not read.
        unsafe { create!(self.device, CreateDepthStencilState(&desc)) }
    }

    fn blend_state(&self, desc: &BlendDesc) -> Result<Com<ID3D11BlendState1_Vtbl>, CallFailed> {
        const { assert!(size_of::<BlendDesc>() == size_of::<D3D11_BLEND_DESC1>()) };
        // SAFETY: `BlendDesc` has the layout of the C struct.
        unsafe { create!(self.device, CreateBlendState1(ptr::from_ref(desc).cast())) }
    }
}

impl Runtime for D3d11 {
    const API: Api = Api::D3d11_1;
    const BACKEND: &'static Registration = &registry::D3D11;
    const PROVIDERS: &'static str = "install native DXVK (Debian's libdxvk-d3d11-0) or name your build as d3d11@PATH. \
        DXVK also needs SDL with a display, and a recent Vulkan driver";

    fn open(adapter: &Adapter) -> Result<Self, String> {
        let (levels, convention) =
            ([D3D_FEATURE_LEVEL_11_1, D3D_FEATURE_LEVEL_11_0], adapter.library.convention);
        let kind = if adapter.dxgi.is_some() { D3D_DRIVER_TYPE_UNKNOWN } else { D3D_DRIVER_TYPE_HARDWARE };
        // SAFETY: this is the function's type, and what it is not asked for may be null.
        let device: Result<Com, _> = unsafe {
            let create = adapter.library.function::<CreateDevice>("D3D11CreateDevice")?;
            Com::made("D3D11CreateDevice", convention, |out| {
                let (count, version) = (levels.len() as u32, D3D11_SDK_VERSION);
                create.call(
                    convention,
                    (
                        adapter.raw(),
                        kind,
                        null_mut(),
                        0,
                        levels.as_ptr(),
                        count,
                        version,
                        out,
                        null_mut(),
                        null_mut(),
                    ),
                )
            })
        };
        device.and_then(|device| Self::new(device.query()?)).map_err(|error| error.to_string())
    }

    fn device(&self) -> Result<Com, CallFailed> {
        self.device.query()
    }

    fn format_support(&self, format: Format) -> i32 {
        let mut flags = 0;
        // SAFETY: the call stores one word. It fails for a format that the device lacks.
        let known = unsafe { check!(self.device, CheckFormatSupport(dxgi_format(format), &mut flags)) };
        known.map_or(0, |()| flags.cast_signed())
    }

    fn has_samples(&self, format: Format, samples: u32) -> bool {
        let mut levels = 0;
        // SAFETY: the call stores one word.
        unsafe {
            check!(self.device, CheckMultisampleQualityLevels(dxgi_format(format), samples, &mut levels))
        }
        .is_ok_and(|()| levels > 0)
    }

    fn optional_features(&self) -> Vec<Feature> {
        let mut options = D3D11_FEATURE_DATA_D3D11_OPTIONS::default();
        let size = size_of_val(&options) as u32;
        // SAFETY: the size is the structure's, which stays zero if the call fails.
        unsafe {
            call!(
                self.device,
                CheckFeatureSupport(D3D11_FEATURE_D3D11_OPTIONS, (&raw mut options).cast(), size)
            )
        };
        Vec::from_iter((options.OutputMergerLogicOp != 0).then_some(Feature::LogicOp))
    }

    fn draw(&mut self, case: &Case, program: &Program) -> Result<Vec<Vec<Texel>>, CallFailed> {
        if self.shaders.len() > MOST_CACHED {
            self.shaders.clear();
        }
        let targets = Targets::new(self, program)?;
        let mut recorder = Recorder::new(self, &targets);
        direct3d::commands(case, program, |command| recorder.record(command))?;
        recorder.submit()?;
        let texels = targets.read_back(self, program)?;
        // SAFETY: neither call has preconditions.
        unsafe {
            call!(self.immediate, ClearState());
            check!(self.device, GetDeviceRemovedReason())?;
        }
        Ok(texels)
    }

    fn create(&mut self, _: &Case, draw: &Draw) -> Result<Option<BlendDesc>, CallFailed> {
        let (state, mut described) = (self.blend_state(&draw.blend)?, [0u32; BlendDesc::BYTES / 4]);
        // SAFETY: the array has the size and alignment of the C struct.
        unsafe { call!(state, GetDesc1(described.as_mut_ptr().cast())) };
        drop(state);
        // SAFETY: the call has no preconditions. It frees the state, which counts towards the limit until then.
        unsafe { call!(self.immediate, Flush()) };
        Ok(Some(BlendDesc::from_bytes(
            bytemuck::cast_slice(&described).try_into().expect("the sizes are equal"),
        )))
    }
}
