//! Brings every sample of a target back to the CPU.

use super::pipelines::Pipelines;
use crate::{
    case::Colour,
    format::Texel,
    lower::{Attachment, webgpu::FETCH_GROUP_SIDE},
};
use wgpu::BufferUsages;

/// A target's contents on their way back.
pub struct Readback<'a> {
    attachment: &'a Attachment,
    buffer: wgpu::Buffer,
    /// The bytes of a copied row, without padding. Samples that a shader fetched have no rows.
    row_bytes: Option<u32>,
}

fn padded(row_bytes: u32) -> u32 {
    row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

impl<'a> Readback<'a> {
    /// Records the commands that fill a buffer, which is mapped once they have run.
    pub fn record(
        device: &wgpu::Device,
        pipelines: &mut Pipelines,
        encoder: &mut wgpu::CommandEncoder,
        attachment: &'a Attachment,
        texture: &wgpu::Texture,
    ) -> Self {
        let create = |size: u32, usage| {
            let descriptor =
                wgpu::BufferDescriptor { label: None, size: size.into(), usage, mapped_at_creation: false };
            device.create_buffer(&descriptor)
        };
        let (width, height, samples) = (texture.width(), texture.height(), texture.sample_count());
        let row_bytes = (samples == 1).then(|| width * attachment.format.bytes() as u32);
        let size = height * row_bytes.map_or(width * samples * size_of::<Colour>() as u32, padded);
        let buffer = create(size, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
        if let Some(row_bytes) = row_bytes {
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded(row_bytes)), ..Default::default() };
            let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        } else {
            let fetched = create(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
            let view = texture.create_view(&wgpu::TextureViewDescriptor {
                format: Some(texture.format().remove_srgb_suffix()),
                usage: Some(wgpu::TextureUsages::TEXTURE_BINDING),
                ..Default::default()
            });
            let pipeline = pipelines.fetch(attachment.format.scalar());
            let resources = [wgpu::BindingResource::TextureView(&view), fetched.as_entire_binding()];
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &pipelines.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
            pass.dispatch_workgroups(width.div_ceil(FETCH_GROUP_SIDE), height.div_ceil(FETCH_GROUP_SIDE), 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&fetched, 0, &buffer, 0, None);
        }
        // A failure to map shows when the buffer is read.
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., |_| {});
        Self { attachment, buffer, row_bytes }
    }

    /// The texels, once the device has finished.
    pub fn texels(&self) -> Result<Vec<Texel>, wgpu::MapRangeError> {
        let memory = self.buffer.get_mapped_range(..)?;
        Ok(match self.row_bytes {
            Some(length) => {
                let rows = memory.chunks(padded(length) as usize).map(|row| &row[..length as usize]);
                self.attachment.texels_from_memory(&rows.collect::<Vec<_>>().concat())
            }
            None => {
                let fetched: Vec<Colour> = bytemuck::pod_collect_to_vec(&memory);
                self.attachment.texels_from_fetches(&fetched, self.attachment.format.without_curve())
            }
        })
    }
}
