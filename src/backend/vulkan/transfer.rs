//! Moves a program's colours and starting contents to the device, and its samples back.
//!
//! One host buffer holds the colours and then a region for each attachment, which serves both ways.

use super::{
    Failure, conv,
    device::Device,
    memory::{Buffer, IdleTargets, ImageKind, Target, whole_image},
    pipeline::{Pipeline, Pipelines},
    shader::FETCH_GROUP_SIDE,
};
use crate::{
    case::{ALL_SLOTS, Colour, Image},
    lower::{Attachment, Load, Program},
};
use ash::vk::{self, AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stage};
use std::{ops::Range, sync::Arc};

/// A multiple of every texel size, 12 included, and of any device's alignment for storage buffers.
const REGION_ALIGNMENT: usize = 768;

/// A use of an image, as a barrier names it.
#[derive(Clone, Copy)]
pub(super) struct Usage(pub Stage, pub Access, pub Layout);

const UNUSED: Usage = Usage(Stage::TOP_OF_PIPE, Access::empty(), Layout::UNDEFINED);
const COPIED_TO: Usage = Usage(Stage::TRANSFER, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL);
const COPIED_FROM: Usage = Usage(Stage::TRANSFER, Access::TRANSFER_READ, Layout::TRANSFER_SRC_OPTIMAL);
const FETCHED: Usage = Usage(Stage::COMPUTE_SHADER, Access::SHADER_READ, Layout::SHADER_READ_ONLY_OPTIMAL);
pub(super) const DRAWN: Usage = Usage(
    Stage::COLOR_ATTACHMENT_OUTPUT,
    Access::from_raw(Access::COLOR_ATTACHMENT_READ.as_raw() | Access::COLOR_ATTACHMENT_WRITE.as_raw()),
    Layout::COLOR_ATTACHMENT_OPTIMAL,
);
pub(super) const TESTED: Usage = Usage(
    Stage::from_raw(Stage::EARLY_FRAGMENT_TESTS.as_raw() | Stage::LATE_FRAGMENT_TESTS.as_raw()),
    Access::from_raw(
        Access::DEPTH_STENCIL_ATTACHMENT_READ.as_raw() | Access::DEPTH_STENCIL_ATTACHMENT_WRITE.as_raw(),
    ),
    Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
);

/// The buffers, images and descriptor sets that one call to draw needs.
pub(super) struct Storage {
    pub host: Buffer,
    pub colours: Buffer,
    pub idle_targets: IdleTargets,
    pub colour_set: vk::DescriptorSet,
    pub fetch_sets: [vk::DescriptorSet; ALL_SLOTS],
}

struct Bound<'a> {
    slot: usize,
    attachment: &'a Attachment,
    target: Target,
    region: Range<usize>,
}

impl Bound<'_> {
    fn is_depth(&self) -> bool {
        self.attachment.format.is_depth()
    }

    fn is_uploaded(&self) -> bool {
        matches!(self.attachment.load, Load::Upload(_))
    }
}

/// A program whose data is in place in a [`Storage`].
pub(super) struct Transfer<'a> {
    device: &'a Device,
    program: &'a Program,
    storage: &'a mut Storage,
    bound: Vec<Bound<'a>>,
}

impl<'a> Transfer<'a> {
    /// # Safety
    ///
    /// The storage must be from this device and in no pending work.
    pub unsafe fn stage(
        device: &'a Arc<Device>,
        storage: &'a mut Storage,
        program: &'a Program,
    ) -> Result<Self, Failure> {
        let colours: &[u8] = bytemuck::cast_slice(&program.colours);
        let (extent, samples) = (extent(program), program.samples);
        let (mut bound, mut end) = (Vec::new(), colours.len());
        for (slot, attachment) in program.bound_attachments() {
            let (format, fetch_format) = (attachment.format, attachment.format.without_curve());
            let target =
                storage.idle_targets.take(device, ImageKind { format, fetch_format, extent, samples })?;
            let pixel_bytes =
                if samples > 1 { samples as usize * size_of::<Colour>() } else { format.bytes() };
            let start = end.next_multiple_of(REGION_ALIGNMENT);
            end = start + (extent.width * extent.height) as usize * pixel_bytes;
            bound.push(Bound { slot, attachment, target, region: start..end });
        }
        storage.host.fit(end)?;
        storage.colours.fit(colours.len())?;
        let host = storage.host.bytes()?;
        host[..colours.len()].copy_from_slice(colours);
        for bound in &bound {
            if let Load::Upload(texels) = &bound.attachment.load {
                host[bound.region.clone()].copy_from_slice(texels);
            }
        }
        let transfer = Self { device, program, storage, bound };
        transfer.write_descriptors(colours.len());
        Ok(transfer)
    }

    fn write_descriptors(&self, colour_bytes: usize) {
        let write = |set, binding, ty| {
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(ty)
        };
        let write_buffer = |set, buffer: &Buffer, range: &Range<usize>| {
            let (offset, range) = (range.start as u64, range.len() as u64);
            let info = [vk::DescriptorBufferInfo { buffer: buffer.handle(), offset, range }];
            let write = write(set, 0, vk::DescriptorType::STORAGE_BUFFER).buffer_info(&info);
            // SAFETY: the set is idle, and the range is aligned, not empty and within the buffer.
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        };
        write_buffer(
            self.storage.colour_set,
            &self.storage.colours,
            &(0..colour_bytes.max(size_of::<Colour>())),
        );
        for bound in self.bound.iter().filter(|_| self.program.samples > 1) {
            let set = self.storage.fetch_sets[bound.slot];
            write_buffer(set, &self.storage.host, &bound.region);
            let info = [vk::DescriptorImageInfo::default()
                .image_view(bound.target.fetch_view())
                .image_layout(FETCHED.2)];
            let write = write(set, 1, vk::DescriptorType::SAMPLED_IMAGE).image_info(&info);
            // SAFETY: the set is idle, and a multisampled target is made for sampling.
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        }
    }

    /// The attachments' views, in the order of their slots.
    pub fn views(&self) -> Vec<vk::ImageView> {
        self.bound.iter().map(|bound| bound.target.view.handle).collect()
    }

    /// Records the copies in, and leaves every attachment ready to be drawn to.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, outside a pass.
    pub unsafe fn record_upload(&self, commands: vk::CommandBuffer) {
        let host = self.storage.host.handle();
        let size = size_of_val(self.program.colours.as_slice()) as u64;
        // SAFETY: `stage` sized the buffers, and the transitions give each copy its layout.
        unsafe {
            self.transition(commands, UNUSED, COPIED_TO, Bound::is_uploaded);
            for bound in self.bound.iter().filter(|bound| bound.is_uploaded()) {
                let image = bound.target.image.handle;
                self.device.cmd_copy_buffer_to_image(commands, host, image, COPIED_TO.2, &[self.copy(bound)]);
            }
            if size > 0 {
                let whole = vk::BufferCopy::default().size(size);
                self.device.cmd_copy_buffer(commands, host, self.storage.colours.handle(), &[whole]);
                let shaders = (Stage::VERTEX_SHADER | Stage::FRAGMENT_SHADER, Access::SHADER_READ);
                self.barrier(commands, (Stage::TRANSFER, Access::TRANSFER_WRITE), shaders);
            }
            self.transition(commands, COPIED_TO, DRAWN, Bound::is_uploaded);
            self.transition(commands, UNUSED, DRAWN, |bound| !bound.is_uploaded() && !bound.is_depth());
            self.transition(commands, UNUSED, TESTED, Bound::is_depth);
        }
    }

    /// Records the copies out, and adds any pipeline that they bind to `in_use`.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, after the last pass.
    pub unsafe fn record_readback(
        &self,
        commands: vk::CommandBuffer,
        pipelines: &Pipelines,
        in_use: &mut Vec<Pipeline>,
    ) -> Result<(), Failure> {
        let (device, &Program { width, height, samples, .. }) = (self.device, self.program);
        let host = (Stage::HOST, Access::HOST_READ);
        if samples == 1 {
            // SAFETY: `stage` sized the regions. The transitions before and after the passes chain,
            // so each copy out follows the copy in from its region.
            unsafe {
                self.transition(commands, DRAWN, COPIED_FROM, |bound| !bound.is_depth());
                self.transition(commands, TESTED, COPIED_FROM, Bound::is_depth);
                for bound in &self.bound {
                    let (image, buffer) = (bound.target.image.handle, self.storage.host.handle());
                    device.cmd_copy_image_to_buffer(
                        commands,
                        image,
                        COPIED_FROM.2,
                        buffer,
                        &[self.copy(bound)],
                    );
                }
                self.barrier(commands, (Stage::TRANSFER, Access::TRANSFER_WRITE), host);
            }
            return Ok(());
        }
        let (layout, compute) = (pipelines.fetch_bindings.pipeline.handle, vk::PipelineBindPoint::COMPUTE);
        let sizes = [width, height, samples, 0];
        // SAFETY: `stage` wrote each set, `in_use` keeps the pipelines alive, and the shader writes
        // one colour for each sample, which is the size of the region.
        unsafe {
            self.transition(commands, DRAWN, FETCHED, |bound| !bound.is_depth());
            self.transition(commands, TESTED, FETCHED, Bound::is_depth);
            for bound in &self.bound {
                let pipeline = pipelines.fetch(bound.attachment.format.scalar())?;
                device.cmd_bind_pipeline(commands, compute, pipeline.handle);
                in_use.push(pipeline);
                device.cmd_bind_descriptor_sets(
                    commands,
                    compute,
                    layout,
                    0,
                    &[self.storage.fetch_sets[bound.slot]],
                    &[],
                );
                device.cmd_push_constants(
                    commands,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytemuck::bytes_of(&sizes),
                );
                device.cmd_dispatch(
                    commands,
                    width.div_ceil(FETCH_GROUP_SIDE),
                    height.div_ceil(FETCH_GROUP_SIDE),
                    samples,
                );
            }
            self.barrier(commands, (Stage::COMPUTE_SHADER, Access::SHADER_WRITE), host);
        }
        Ok(())
    }

    /// What was read back, for a case with this many slots. The targets become idle.
    pub fn finish(self, slots: usize) -> Result<Image, Failure> {
        let host = self.storage.host.bytes()?;
        let mut targets = vec![Vec::new(); slots];
        for Bound { slot, attachment, region, .. } in &self.bound {
            let memory = &host[region.clone()];
            targets[*slot] = match self.program.samples {
                1 => attachment.texels_from_memory(memory),
                _ => attachment
                    .texels_from_fetches(bytemuck::cast_slice(memory), attachment.format.without_curve()),
            };
        }
        self.storage.idle_targets.give_back(self.bound.into_iter().map(|bound| bound.target));
        Ok(Image { targets })
    }

    fn copy(&self, bound: &Bound) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(conv::aspect(bound.attachment.format))
            .layer_count(1);
        vk::BufferImageCopy::default()
            .buffer_offset(bound.region.start as u64)
            .image_subresource(layers)
            .image_extent(extent(self.program).into())
    }

    /// `commands` must be recording, outside a pass.
    unsafe fn barrier(&self, commands: vk::CommandBuffer, from: (Stage, Access), to: (Stage, Access)) {
        let barrier = [vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1)];
        // SAFETY: the caller vouches for the command buffer.
        unsafe {
            self.device.cmd_pipeline_barrier(commands, from.0, to.0, Default::default(), &barrier, &[], &[])
        };
    }

    /// `commands` must be recording, outside a pass, and `from` be the chosen images' last use.
    unsafe fn transition(
        &self,
        commands: vk::CommandBuffer,
        from: Usage,
        to: Usage,
        chosen: impl Fn(&Bound<'a>) -> bool,
    ) {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(from.1)
            .dst_access_mask(to.1)
            .old_layout(from.2)
            .new_layout(to.2)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        let chosen = self.bound.iter().filter(|bound| chosen(bound));
        let barriers: Vec<_> = chosen
            .map(|bound| {
                barrier
                    .image(bound.target.image.handle)
                    .subresource_range(whole_image(bound.attachment.format))
            })
            .collect();
        if !barriers.is_empty() {
            // SAFETY: the caller vouches for the command buffer and the layouts.
            unsafe {
                self.device.cmd_pipeline_barrier(
                    commands,
                    from.0,
                    to.0,
                    Default::default(),
                    &[],
                    &[],
                    &barriers,
                )
            };
        }
    }
}

pub(super) fn extent(program: &Program) -> vk::Extent2D {
    vk::Extent2D { width: program.width, height: program.height }
}
