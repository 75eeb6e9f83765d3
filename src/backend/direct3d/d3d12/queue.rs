//! The command list, and waiting for its work.

use super::Device;
use crate::backend::direct3d::{
    bindings::*,
    com::{CallFailed, Com, call, check, create},
};
use std::{ptr::null_mut, thread, time::Duration};

/// Libraries differ in what they take for an event, so the fence is polled.
const POLL: Duration = Duration::from_micros(50);

pub(super) struct Queue {
    /// It is always recording.
    pub list: Com<ID3D12GraphicsCommandList_Vtbl>,
    allocator: Com<ID3D12CommandAllocator_Vtbl>,
    queue: Com<ID3D12CommandQueue_Vtbl>,
    fence: Com<ID3D12Fence_Vtbl>,
    signalled: u64,
}

impl Queue {
    pub fn new(device: &Device) -> Result<Self, CallFailed> {
        let direct = D3D12_COMMAND_LIST_TYPE_DIRECT;
        let queue = D3D12_COMMAND_QUEUE_DESC { Type: direct, ..Default::default() };
        // SAFETY: each id is that of the table in its field.
        unsafe {
            let allocator: Com<_> =
                create!(device, CreateCommandAllocator(direct, &IID_ID3D12CommandAllocator))?;
            Ok(Self {
                list: create!(
                    device,
                    CreateCommandList(0, direct, allocator.raw(), null_mut(), &IID_ID3D12GraphicsCommandList)
                )?,
                allocator,
                queue: create!(device, CreateCommandQueue(&queue, &IID_ID3D12CommandQueue))?,
                fence: create!(device, CreateFence(0, 0, &IID_ID3D12Fence))?,
                signalled: 0,
            })
        }
    }

    fn execute(&self) -> Result<(), CallFailed> {
        // SAFETY: the list is recording, and is closed before it is executed.
        unsafe {
            check!(self.list, Close())?;
            call!(self.queue, ExecuteCommandLists(1, &self.list.raw()));
        }
        Ok(())
    }

    fn begin(&self) -> Result<(), CallFailed> {
        // SAFETY: a closed list may be reset while its work runs.
        unsafe { check!(self.list, Reset(self.allocator.raw(), null_mut())) }
    }

    /// Submits the list, and starts another.
    pub fn next_list(&self) -> Result<(), CallFailed> {
        self.execute().and_then(|()| self.begin())
    }

    /// Does the same, and between them waits for all work to end.
    pub fn finish(&mut self, device: &Device) -> Result<(), CallFailed> {
        let executed = self.execute();
        self.signalled += 1;
        // SAFETY: the allocator is reset only once its lists have run.
        unsafe {
            check!(self.queue, Signal(self.fence.raw(), self.signalled))?;
            while call!(self.fence, GetCompletedValue()) < self.signalled {
                check!(device, GetDeviceRemovedReason())?;
                thread::sleep(POLL);
            }
            executed.and(check!(device, GetDeviceRemovedReason()))?;
            check!(self.allocator, Reset())?;
        }
        self.begin()
    }
}
