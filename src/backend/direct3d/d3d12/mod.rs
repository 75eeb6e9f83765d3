//! A Direct3D 12 device.

mod draws;
mod pipeline;
mod queue;
mod targets;

use super::{
    Runtime,
    bindings::*,
    com::{CallFailed, Com, Function, call},
    dxgi_format,
    library::Adapter,
};
use crate::{
    backend::registry::{self, Registration},
    case::{Api, Case, Draw},
    desc::BlendDesc,
    format::{Format, Texel},
    lower::{
        Feature, Program,
        direct3d::{self, PipelineKey, TargetLayout},
    },
};
use pipeline::Pipelines;
use queue::Queue;
use std::{ffi::c_void, ptr};
use targets::{Descriptors, Targets};

type CreateDevice =
    unsafe extern "system" fn(*mut c_void, D3D_FEATURE_LEVEL, *const GUID, *mut *mut c_void) -> HRESULT;

type Device = Com<ID3D12Device_Vtbl>;

pub(in crate::backend) struct D3d12 {
    queue: Queue,
    pipelines: Pipelines,
    descriptors: Descriptors,
    device: Device,
}

impl D3d12 {
    /// The answer to a query, or what was asked where the runtime does not know the feature.
    ///
    /// # Safety
    /// `T` must be the feature's structure.
    unsafe fn query<T>(&self, feature: D3D12_FEATURE, mut data: T) -> T {
        // SAFETY: the size is the structure's.
        unsafe {
            call!(
                self.device,
                CheckFeatureSupport(feature, ptr::from_mut(&mut data).cast(), size_of::<T>() as u32)
            )
        };
        data
    }
}

impl Runtime for D3d12 {
    const API: Api = Api::D3d12;
    const BACKEND: &'static Registration = &registry::D3D12;
    const PROVIDERS: &'static str = "install vkd3d (Debian's libvkd3d-utils1) or name your build of it or of vkd3d-proton \
        as d3d12@PATH. They also need a Vulkan driver, such as Debian's mesa-vulkan-drivers";

    fn open(adapter: &Adapter) -> Result<Self, String> {
        let convention = adapter.library.convention;
        // SAFETY: these are the functions' types, and the id is that of the device's table.
        let (device, serialize) = unsafe {
            let create = adapter.library.function::<CreateDevice>("D3D12CreateDevice")?;
            let make = |out| {
                create.call(convention, (adapter.raw(), D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, out))
            };
            (
                Device::made("D3D12CreateDevice", convention, make),
                adapter.library.function("D3D12SerializeRootSignature")?,
            )
        };
        let new = |device: Device| {
            Ok(Self {
                queue: Queue::new(&device)?,
                pipelines: Pipelines::new(&device, serialize)?,
                descriptors: Descriptors::new(&device)?,
                device,
            })
        };
        device.and_then(new).map_err(|error| error.to_string())
    }

    fn device(&self) -> Result<Com, CallFailed> {
        self.device.query()
    }

    fn format_support(&self, format: Format) -> i32 {
        let asked = D3D12_FEATURE_DATA_FORMAT_SUPPORT { Format: dxgi_format(format), ..Default::default() };
        // SAFETY: this is the feature's structure.
        unsafe { self.query(D3D12_FEATURE_FORMAT_SUPPORT, asked) }.Support1
    }

    fn has_samples(&self, format: Format, samples: u32) -> bool {
        let asked = D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS {
            Format: dxgi_format(format),
            SampleCount: samples,
            ..Default::default()
        };
        // SAFETY: this is the feature's structure.
        unsafe { self.query(D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS, asked) }.NumQualityLevels > 0
    }

    fn optional_features(&self) -> Vec<Feature> {
        // SAFETY: these are the features' structures.
        let (first, thirteenth) = unsafe {
            (
                self.query(D3D12_FEATURE_D3D12_OPTIONS, D3D12_FEATURE_DATA_D3D12_OPTIONS::default()),
                self.query(D3D12_FEATURE_D3D12_OPTIONS13, D3D12_FEATURE_DATA_D3D12_OPTIONS13::default()),
            )
        };
        let offered = [
            (Feature::LogicOp, first.OutputMergerLogicOp),
            (Feature::AlphaFactor, thirteenth.AlphaBlendFactorSupported),
        ];
        offered.into_iter().filter(|(_, flag)| *flag != 0).map(|(feature, _)| feature).collect()
    }

    fn draw(&mut self, case: &Case, program: &Program) -> Result<Vec<Vec<Texel>>, CallFailed> {
        self.pipelines.trim();
        let mut targets = Targets::new(self, program)?;
        let layout = TargetLayout::of(case);
        let recorded = direct3d::commands(case, program, |command| self.record(command, &targets, layout))
            .and_then(|()| targets.copy_out(self, program));
        // Earlier lists may be running, and their textures must outlive them.
        recorded.and(self.queue.finish(&self.device))?;
        targets.texels(program)
    }

    fn create(&mut self, case: &Case, draw: &Draw) -> Result<Option<BlendDesc>, CallFailed> {
        self.pipelines.create(&PipelineKey::for_creation(draw), TargetLayout::of(case)).map(|_| None)
    }
}
