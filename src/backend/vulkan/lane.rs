//! Runs one program at a time, with objects of its own that it keeps for the next.

use super::{
    Failure, OrFail,
    command_buffers::CommandBuffers,
    conv,
    device::Owned,
    draws::{DrawRecorder, Frame},
    memory::{Buffer, IdleTargets},
    pipeline::Pipelines,
    transfer::{Storage, Transfer, extent},
};
use crate::{
    case::{ALL_SLOTS, Image},
    lower::{
        Load, Program,
        vulkan::{self, PassLayout},
    },
};
use ash::vk;

pub(super) struct Lane {
    storage: Storage,
    commands: CommandBuffers,
    fence: Owned<vk::Fence>,
    /// Holds the storage's sets.
    _descriptors: Owned<vk::DescriptorPool>,
}

impl Lane {
    pub fn new(pipelines: &Pipelines) -> Result<Self, Failure> {
        let device = &pipelines.device;
        let mut layouts = [pipelines.fetch_bindings.set.handle; ALL_SLOTS + 1];
        layouts[ALL_SLOTS] = pipelines.draw_bindings.set.handle;
        let count = layouts.len() as u32;
        let sizes = [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::SAMPLED_IMAGE]
            .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: count });
        let descriptors = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        // SAFETY: the layouts are alive, and the pool has room for a set of each.
        unsafe {
            let descriptors = device.own(device.create_descriptor_pool(&descriptors, None))?;
            let sets = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(descriptors.handle)
                .set_layouts(&layouts);
            let sets = device.allocate_descriptor_sets(&sets).or_fail("allocate descriptor sets")?;
            let pool = device.own(device.create_command_pool(&pool, None))?;
            Ok(Self {
                storage: Storage {
                    host: Buffer::on_host(device)?,
                    colours: Buffer::on_device(device)?,
                    idle_targets: IdleTargets::default(),
                    colour_set: sets[ALL_SLOTS],
                    fetch_sets: std::array::from_fn(|slot| sets[slot]),
                },
                commands: CommandBuffers::new(pool),
                fence: device.own(device.create_fence(&vk::FenceCreateInfo::default(), None))?,
                _descriptors: descriptors,
            })
        }
    }

    /// Draws a program for a case with this many slots. After a failure the lane must be dropped.
    pub fn run(&mut self, pipelines: &Pipelines, program: &Program, slots: usize) -> Result<Image, Failure> {
        let (device, colour_set) = (&pipelines.device, self.storage.colour_set);
        // SAFETY: the lane's last submission was waited for.
        let transfer = unsafe { Transfer::stage(device, &mut self.storage, program) }?;

        let (mut loads, mut clears) = ([vk::AttachmentLoadOp::LOAD; ALL_SLOTS], Vec::new());
        for (slot, attachment) in program.bound_attachments() {
            let uint32;
            (loads[slot], uint32) = match attachment.load {
                Load::Clear(colour) => (vk::AttachmentLoadOp::CLEAR, colour.0),
                Load::Upload(_) => (vk::AttachmentLoadOp::LOAD, [0; 4]),
                Load::Undefined => (vk::AttachmentLoadOp::DONT_CARE, [0; 4]),
            };
            // A depth and a stencil of 0 lie where red and green do.
            clears.push(vk::ClearValue { color: vk::ClearColorValue { uint32 } });
        }
        let layout = PassLayout::of(program);
        let (first_pass, later_pass) = (pipelines.pass(layout, loads)?, pipelines.resuming_pass(layout)?);
        let views = transfer.views();
        let framebuffer = vk::FramebufferCreateInfo::default()
            .render_pass(first_pass.handle)
            .attachments(&views)
            .width(program.width)
            .height(program.height)
            .layers(1);
        // SAFETY: the views have the pass's formats and sample count, and the program's size.
        let framebuffer = device.own(unsafe { device.create_framebuffer(&framebuffer, None) })?;
        let pass = vk::RenderPassBeginInfo::default()
            .framebuffer(framebuffer.handle)
            .render_area(extent(program).into());
        let frame = Frame {
            first_pass: pass.render_pass(first_pass.handle).clear_values(&clears),
            later_pass: pass.render_pass(later_pass.handle),
            samples: conv::samples(program.samples),
            colours: colour_set,
        };

        let mut in_use = Vec::new();
        // SAFETY: each command goes to the one buffer that is recording, and transfers lie outside the
        // passes. All that they use is held here until `run` has waited for them.
        unsafe {
            let first = self.commands.begin()?;
            transfer.record_upload(first);
            let mut recorder = DrawRecorder::new(pipelines, frame, &mut self.commands, first, &mut in_use);
            vulkan::commands(program, |command| recorder.record(command))?;
            let last = recorder.buffer;
            transfer.record_readback(last, pipelines, &mut in_use)?;
            device.end_command_buffer(last).or_fail("record the draws")?;
            device.run(self.commands.begun(), self.fence.handle)?;
            self.commands.reset()?;
        }
        drop(framebuffer);
        transfer.finish(slots)
    }
}
