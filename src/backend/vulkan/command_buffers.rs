//! A lane's command buffers, kept from one case to the next.

use super::{Failure, OrFail, device::Owned};
use ash::vk;

/// Command buffers beyond these are freed after the case that needed them.
const IDLE_COMMAND_BUFFERS: usize = 64;

pub(super) struct CommandBuffers {
    pool: Owned<vk::CommandPool>,
    buffers: Vec<vk::CommandBuffer>,
    /// How many of the buffers have been begun since the last reset.
    begun: usize,
}

impl CommandBuffers {
    pub fn new(pool: Owned<vk::CommandPool>) -> Self {
        Self { pool, buffers: Vec::new(), begun: 0 }
    }

    /// The buffers that have been begun since the last reset, in order.
    pub fn begun(&self) -> &[vk::CommandBuffer] {
        &self.buffers[..self.begun]
    }

    pub fn begin(&mut self) -> Result<vk::CommandBuffer, Failure> {
        let device = &self.pool.device;
        if self.begun == self.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.pool.handle)
                .command_buffer_count(1);
            // SAFETY: the pool is borrowed mutably, so no other thread uses it.
            self.buffers.extend(
                unsafe { device.allocate_command_buffers(&info) }.or_fail("allocate a command buffer")?,
            );
        }
        let buffer = self.buffers[self.begun];
        self.begun += 1;
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new or has been reset.
        unsafe { device.begin_command_buffer(buffer, &info) }.or_fail("begin a command buffer")?;
        Ok(buffer)
    }

    /// No buffer may be pending.
    pub unsafe fn reset(&mut self) -> Result<(), Failure> {
        let (device, pool) = (&self.pool.device, self.pool.handle);
        self.begun = 0;
        // SAFETY: the buffers are from this pool, and the caller vouches that they are idle.
        unsafe {
            if self.buffers.len() > IDLE_COMMAND_BUFFERS {
                device.free_command_buffers(pool, &self.buffers.split_off(IDLE_COMMAND_BUFFERS));
            }
            device
                .reset_command_pool(pool, vk::CommandPoolResetFlags::empty())
                .or_fail("reset a command pool")
        }
    }
}
