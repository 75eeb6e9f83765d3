//! An open device, and handles that destroy themselves.

use super::{
    Failure, OrFail,
    adapter::{Adapter, Features},
    instance::Instance,
};
use ash::{ext, prelude::VkResult, vk};
use gpu_allocator::{
    AllocationSizes,
    vulkan::{Allocator, AllocatorCreateDesc},
};
use parking_lot::Mutex;
use std::{ops::Deref, sync::Arc};

const DEVICE_BLOCK_BYTES: u64 = 32 << 20;
const HOST_BLOCK_BYTES: u64 = 16 << 20;

/// Fields are dropped in order: memory, then the device, then the instance.
pub(super) struct Device {
    pub allocator: Mutex<Allocator>,
    raw: RawDevice,
    pub instance: Instance,
    pub dynamic_2: ext::extended_dynamic_state2::Device,
    pub dynamic_3: ext::extended_dynamic_state3::Device,
    pub write_enable: ext::color_write_enable::Device,
    pub queue_family: u32,
    queue: Mutex<vk::Queue>,
}

struct RawDevice(ash::Device);

impl Drop for RawDevice {
    fn drop(&mut self) {
        // SAFETY: every object holds the `Device`, so none is left, and no submission outlives its call.
        unsafe { self.0.destroy_device(None) };
    }
}

impl Deref for Device {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.raw.0
    }
}

impl Device {
    pub fn open(instance: Instance, adapter: &Adapter, features: Features) -> Result<Arc<Self>, Failure> {
        let raw = RawDevice(adapter.create_device(&instance, features)?);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.0.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: AllocationSizes::new(DEVICE_BLOCK_BYTES, HOST_BLOCK_BYTES),
        });
        Ok(Arc::new(Self {
            allocator: Mutex::new(allocator.or_fail("create a memory allocator")?),
            dynamic_2: ext::extended_dynamic_state2::Device::new(&instance.raw, &raw.0),
            dynamic_3: ext::extended_dynamic_state3::Device::new(&instance.raw, &raw.0),
            write_enable: ext::color_write_enable::Device::new(&instance.raw, &raw.0),
            queue_family: adapter.queue_family,
            // SAFETY: the device was created with one queue of this family.
            queue: Mutex::new(unsafe { raw.0.get_device_queue(adapter.queue_family, 0) }),
            raw,
            instance,
        }))
    }

    /// Takes ownership of an object that was just created on this device.
    pub fn own<H: Handle>(self: &Arc<Self>, created: VkResult<H>) -> Result<Owned<H>, Failure> {
        Ok(Owned { handle: created.or_fail(H::CREATION)?, device: self.clone() })
    }

    /// Submits command buffers and waits until they are done, however long that takes.
    ///
    /// # Safety
    ///
    /// They must be ready to execute, with all that they use alive. The fence must be unsignalled
    /// and in no other use.
    pub unsafe fn run(&self, commands: &[vk::CommandBuffer], fence: vk::Fence) -> Result<(), Failure> {
        let submit = [vk::SubmitInfo::default().command_buffers(commands)];
        // SAFETY: the lock guards the queue, and the caller vouches for the rest.
        unsafe {
            let queue = self.queue.lock();
            self.queue_submit(*queue, &submit, fence).or_fail("submit the draws")?;
            drop(queue);
            self.wait_for_fences(&[fence], true, u64::MAX).or_fail("finish the draws")?;
            self.reset_fences(&[fence]).or_fail("reset a fence")
        }
    }
}

/// A Vulkan object that is destroyed when dropped. Whoever submits work that uses it holds it until
/// that work is done.
pub(super) struct Owned<H: Handle> {
    pub handle: H,
    pub device: Arc<Device>,
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the object was made on this device, has one owner, and is in no pending work.
        unsafe { self.handle.destroy(&self.device) };
    }
}

pub(super) trait Handle: Copy {
    /// Completes "cannot …" when creation fails.
    const CREATION: &str;

    /// # Safety
    ///
    /// The object must belong to `device`, and never be used again.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! handles {
    ($($type:ident $destroy:ident $noun:literal,)*) => {$(
        impl Handle for vk::$type {
            const CREATION: &str = concat!("create ", $noun);

            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller vouches for it.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

handles! {
    Buffer destroy_buffer "a buffer",
    CommandPool destroy_command_pool "a command pool",
    DescriptorPool destroy_descriptor_pool "a descriptor pool",
    DescriptorSetLayout destroy_descriptor_set_layout "a descriptor set layout",
    Fence destroy_fence "a fence",
    Framebuffer destroy_framebuffer "a framebuffer",
    Image destroy_image "an image",
    ImageView destroy_image_view "an image view",
    Pipeline destroy_pipeline "a pipeline",
    PipelineLayout destroy_pipeline_layout "a pipeline layout",
    RenderPass destroy_render_pass "a render pass",
    ShaderModule destroy_shader_module "a shader module",
}
