//! Draws through Vulkan 1.1 or later, with the loader opened at run time.
//!
//! Each call to draw borrows a *lane*: a command pool, buffers and images that no other call is
//! using. It records, submits once and waits. Threads share only the queue, the memory allocator and
//! bounded caches of render passes, shaders and pipelines. A call holds what it takes from a cache
//! until its work is done, so eviction never destroys an object in use.
#![allow(unsafe_code)]

mod adapter;
mod cache;
mod command_buffers;
pub(crate) mod conv;
mod device;
mod draws;
mod instance;
mod lane;
mod memory;
mod pipeline;
pub(crate) mod shader;
mod transfer;

use super::{Backend, DeviceIdentity, DrawError, OpenError, OpenOptions};
use crate::{
    case::{Image, RuleSet},
    lower::{self, Capabilities, Unsupported},
    validate::ValidCase,
};
use adapter::Adapter;
use device::Device;
use instance::Instance;
use lane::Lane;
use parking_lot::Mutex;
use pipeline::Pipelines;
use std::fmt::Debug;

/// The devices that have Vulkan 1.1 or later and can draw, in the order that [`open`] counts them.
pub fn devices() -> Result<Vec<DeviceIdentity>, OpenError> {
    let instance = Instance::new(false)?;
    Ok(Adapter::all(&instance)?.into_iter().map(|adapter| adapter.identity).collect())
}

/// Opens the device at `index` in [`devices`].
///
/// Under a validation layer that predates `VK_KHR_maintenance5`, `A8_UNORM` is emulated.
pub fn open(index: usize, options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    let instance = Instance::new(options.validation)?;
    let adapters = Adapter::all(&instance)?;
    let adapter = adapters.get(index).ok_or_else(|| {
        OpenError(format!("expected the index of one of {} Vulkan devices, found {index}", adapters.len()))
    })?;
    let features = adapter.features(&instance);
    let mut capabilities = adapter.capabilities(&instance, &features);
    capabilities.features.extend(options.hazardous_features(&adapter.identity));
    let pipelines = Pipelines::new(
        Device::open(instance, adapter, features)?,
        adapter.identity.rules == RuleSet::Vulkan,
    )?;
    Ok(Box::new(Vulkan {
        identity: adapter.identity.clone(),
        capabilities,
        idle_lanes: Mutex::default(),
        pipelines,
    }))
}

/// The device that a Direct3D layer's handles stand for.
///
/// # Safety
/// The instance must be alive, and have listed the device.
#[cfg(feature = "direct3d")]
pub(super) unsafe fn identify(
    instance: ash::vk::Instance,
    device: ash::vk::PhysicalDevice,
) -> Result<DeviceIdentity, OpenError> {
    // The layer's instance may be too old to ask for a driver's name, so the device is found again in ours.
    // SAFETY: the caller vouches for both handles.
    let theirs = unsafe {
        ash::Instance::load(instance::loader()?.static_fn(), instance).get_physical_device_properties(device)
    };
    let ours = Instance::new(false)?;
    let is_theirs = |adapter: &Adapter| {
        // SAFETY: our instance listed this device.
        let own = unsafe { ours.raw.get_physical_device_properties(adapter.raw) };
        let key = |it: &ash::vk::PhysicalDeviceProperties| {
            (it.vendor_id, it.device_id, it.device_name, it.pipeline_cache_uuid)
        };
        key(&own) == key(&theirs)
    };
    let found = Adapter::all(&ours)?.into_iter().find(is_theirs);
    found
        .map(|adapter| adapter.identity)
        .ok_or_else(|| OpenError("its Vulkan device is older than 1.1".into()))
}

struct Vulkan {
    identity: DeviceIdentity,
    capabilities: Capabilities,
    idle_lanes: Mutex<Vec<Lane>>,
    pipelines: Pipelines,
}

impl Backend for Vulkan {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        lower::check(case, &self.capabilities)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        let program = lower::lower(case, &self.capabilities)?;
        let idle = self.idle_lanes.lock().pop();
        let mut lane = idle.map_or_else(|| Lane::new(&self.pipelines), Ok)?;
        let image = lane.run(&self.pipelines, &program, case.slot_count())?;
        self.idle_lanes.lock().push(lane);
        Ok(image)
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        self.pipelines.device.instance.take_messages()
    }
}

/// What the loader or the driver would not do.
struct Failure(String);

impl From<Failure> for OpenError {
    fn from(Failure(message): Failure) -> Self {
        Self(message)
    }
}

impl From<Failure> for DrawError {
    fn from(Failure(message): Failure) -> Self {
        Self::Failed(message)
    }
}

trait OrFail<T> {
    /// Names the step that failed, and the error's code.
    fn or_fail(self, step: &str) -> Result<T, Failure>;
}

impl<T, E: Debug> OrFail<T> for Result<T, E> {
    fn or_fail(self, step: &str) -> Result<T, Failure> {
        self.map_err(|error| Failure(format!("cannot {step}: {error:?}")))
    }
}
