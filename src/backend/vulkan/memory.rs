//! Buffers and images, with their memory.

use super::{
    Failure, OrFail, conv,
    device::{Device, Owned},
};
use crate::format::Format;
use ash::vk;
use gpu_allocator::{
    MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme},
};
use std::sync::Arc;

const SMALLEST_BUFFER: usize = 64 << 10;
/// A buffer above this size is given up as soon as a smaller one would do.
const LARGEST_IDLE_BUFFER: usize = 16 << 20;
const IDLE_IMAGES: usize = 64;
const IDLE_IMAGE_BYTES: u64 = 8 << 20;

pub(super) fn whole_image(format: Format) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(conv::aspect(format)).level_count(1).layer_count(1)
}

struct Memory {
    allocation: Allocation,
    device: Arc<Device>,
}

impl Memory {
    fn new(
        device: &Arc<Device>,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Self, Failure> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let allocation = device.allocator.lock().allocate(&request).or_fail("allocate memory")?;
        Ok(Self { allocation, device: device.clone() })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Freeing fails only for an allocation that came from another allocator.
        let _ = self.device.allocator.lock().free(std::mem::take(&mut self.allocation));
    }
}

/// A buffer for transfers and shader storage.
pub(super) struct Buffer {
    raw: Owned<vk::Buffer>,
    memory: Memory,
    size: usize,
    location: MemoryLocation,
}

impl Buffer {
    /// A buffer in the device's own memory.
    pub fn on_device(device: &Arc<Device>) -> Result<Self, Failure> {
        Self::new(device, SMALLEST_BUFFER, MemoryLocation::GpuOnly)
    }

    /// A mapped buffer in coherent memory, which is cached if the device has any such.
    pub fn on_host(device: &Arc<Device>) -> Result<Self, Failure> {
        Self::new(device, SMALLEST_BUFFER, MemoryLocation::GpuToCpu)
    }

    fn new(device: &Arc<Device>, size: usize, location: MemoryLocation) -> Result<Self, Failure> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the size is not zero, and the new buffer is bound once, to memory that suits it.
        unsafe {
            let raw = device.own(device.create_buffer(&info, None))?;
            let memory =
                Memory::new(device, device.get_buffer_memory_requirements(raw.handle), location, true)?;
            let (block, offset) = (memory.allocation.memory(), memory.allocation.offset());
            device.bind_buffer_memory(raw.handle, block, offset).or_fail("bind a buffer's memory")?;
            Ok(Self { raw, memory, size, location })
        }
    }

    /// Makes room for `size` bytes. The contents and the handle may change.
    pub fn fit(&mut self, size: usize) -> Result<(), Failure> {
        let roomy = size.next_multiple_of(size.next_power_of_two().div_ceil(8)).max(SMALLEST_BUFFER);
        if self.size < size || self.size > roomy.max(LARGEST_IDLE_BUFFER) {
            *self = Self::new(&self.raw.device, roomy, self.location)?;
        }
        Ok(())
    }

    pub fn handle(&self) -> vk::Buffer {
        self.raw.handle
    }

    pub fn bytes(&mut self) -> Result<&mut [u8], Failure> {
        self.memory.allocation.mapped_slice_mut().ok_or_else(|| Failure("a host buffer is not mapped".into()))
    }
}

/// The Vulkan format of one that the device's capabilities list.
pub(super) fn native(format: Format) -> vk::Format {
    conv::format(format).expect("capabilities list only formats that Vulkan has")
}

/// Sizes are exact, because drivers take their fast paths only when a whole image is cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ImageKind {
    pub format: Format,
    pub fetch_format: Format,
    pub extent: vk::Extent2D,
    pub samples: u32,
}

/// A render target.
pub(super) struct Target {
    pub view: Owned<vk::ImageView>,
    fetch_view: Option<Owned<vk::ImageView>>,
    pub image: Owned<vk::Image>,
    memory: Memory,
    kind: ImageKind,
}

impl Target {
    fn new(device: &Arc<Device>, kind: ImageKind) -> Result<Self, Failure> {
        let (usage, flags) = conv::image_usage(kind.format, kind.samples > 1);
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(vk::ImageType::TYPE_2D)
            .format(native(kind.format))
            .extent(kind.extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(conv::samples(kind.samples))
            .usage(usage);
        // SAFETY: the device reported this format, usage and sample count, and every device has the
        // size. The image is bound once, to memory that suits it, before it is viewed.
        unsafe {
            let image = device.own(device.create_image(&info, None))?;
            let requirements = device.get_image_memory_requirements(image.handle);
            let memory = Memory::new(device, requirements, MemoryLocation::GpuOnly, false)?;
            let (block, offset) = (memory.allocation.memory(), memory.allocation.offset());
            device.bind_image_memory(image.handle, block, offset).or_fail("bind an image's memory")?;
            let view_as = |format| {
                let info = vk::ImageViewCreateInfo::default()
                    .image(image.handle)
                    .view_type(vk::ImageViewType::TYPE_2D)
                    .format(native(format))
                    .subresource_range(whole_image(format));
                device.own(device.create_image_view(&info, None))
            };
            let fetch_view = (!flags.is_empty()).then(|| view_as(kind.fetch_format)).transpose()?;
            Ok(Self { view: view_as(kind.format)?, fetch_view, image, memory, kind })
        }
    }

    pub fn fetch_view(&self) -> vk::ImageView {
        self.fetch_view.as_ref().unwrap_or(&self.view).handle
    }
}

/// Targets that are not in use, oldest first.
#[derive(Default)]
pub(super) struct IdleTargets(Vec<Target>);

impl IdleTargets {
    pub fn take(&mut self, device: &Arc<Device>, kind: ImageKind) -> Result<Target, Failure> {
        match self.0.iter().rposition(|target| target.kind == kind) {
            Some(index) => Ok(self.0.remove(index)),
            None => Target::new(device, kind),
        }
    }

    pub fn give_back(&mut self, targets: impl Iterator<Item = Target>) {
        self.0.extend(targets);
        let mut bytes = 0;
        let kept = self.0.iter().rev().take(IDLE_IMAGES).take_while(|target| {
            bytes += target.memory.allocation.size();
            bytes <= IDLE_IMAGE_BYTES
        });
        let surplus = self.0.len() - kept.count();
        self.0.drain(..surplus);
    }
}
