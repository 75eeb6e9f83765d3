//! Records and submits a program.

use super::{adapter, conv, draws::DrawRecorder, pipelines::Pipelines, readback::Readback};
use crate::{
    backend::OpenError,
    case::Image,
    lower::{Attachment, Load, Program, webgpu},
};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
};
use wgpu::util::DeviceExt;

pub struct Renderer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipelines: Pipelines,
    /// The first error or loss of the device that wgpu has reported and no draw has returned.
    failure: mpsc::Receiver<String>,
}

impl Renderer {
    pub fn new(adapter: &wgpu::Adapter) -> Result<Self, OpenError> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter::features(adapter),
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| OpenError(format!("cannot open {}: {error}", adapter.get_info().name)))?;
        // Later errors follow from the first, so a full channel drops them.
        let (errors, failure) = mpsc::sync_channel(1);
        let losses = errors.clone();
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            drop(errors.try_send(error.to_string()))
        }));
        device.set_device_lost_callback(move |_, why| {
            drop(losses.try_send(format!("the device was lost: {why}")))
        });
        Ok(Self { pipelines: Pipelines::new(&device), device, queue, failure })
    }

    /// Draws a program, and puts each attachment's texels in `image`.
    pub fn draw(&mut self, program: &Program, image: &mut Image) -> Result<(), String> {
        // wgpu panics at the errors that it takes for fatal.
        let outcome =
            catch_unwind(AssertUnwindSafe(|| self.submit(program, image))).unwrap_or_else(|panic| {
                let text =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Err(format!("wgpu panicked: {}", text.unwrap_or("no message")))
            });
        self.failure.try_recv().map_or(outcome, Err)
    }

    fn submit(&mut self, program: &Program, image: &mut Image) -> Result<(), String> {
        let mut textures = vec![None; program.slot_count()];
        for (slot, attachment) in program.bound_attachments() {
            textures[slot] = Some(self.texture(program, attachment));
        }
        let views: Vec<_> =
            textures.iter().map(|slot| Some(slot.as_ref()?.create_view(&Default::default()))).collect();
        let addresses = webgpu::address_table(program);
        let table =
            self.table([bytemuck::cast_slice(&program.colours), bytemuck::cast_slice(&addresses)].concat());
        let bindings =
            self.pipelines.bind(&self.pipelines.bindings, [wgpu::BindingResource::TextureView(&table)]);

        let mut recorder = DrawRecorder::new(&self.device, &mut self.pipelines, program, &views, &bindings);
        webgpu::commands(program, |command| recorder.record(command));
        let (mut command_buffers, mut encoder) = recorder.finish();

        let mut readbacks = Vec::new();
        for ((slot, attachment), texture) in program.bound_attachments().zip(textures.iter().flatten()) {
            let readback =
                Readback::record(&self.device, &mut self.pipelines, &mut encoder, attachment, texture);
            readbacks.push((slot, readback));
        }
        command_buffers.push(encoder.finish());
        self.queue.submit(command_buffers);
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| error.to_string())?;
        for (slot, readback) in readbacks {
            image.targets[slot] = readback.texels().map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn texture(&self, program: &Program, attachment: &Attachment) -> wgpu::Texture {
        let format = conv::attachment_format(attachment.format);
        let linear = [format.remove_srgb_suffix()];
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: program.width, height: program.height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: program.samples,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: conv::texture_usages(program.samples),
            view_formats: if program.samples > 1 && linear != [format] { &linear } else { &[] },
            texture_binding_view_dimension: None,
        };
        match &attachment.load {
            Load::Upload(memory) => {
                self.device.create_texture_with_data(&self.queue, &descriptor, Default::default(), memory)
            }
            Load::Clear(_) | Load::Undefined => self.device.create_texture(&descriptor),
        }
    }

    /// A texture that holds entries of four words, row by row.
    fn table(&self, mut entries: Vec<[u32; 4]>) -> wgpu::TextureView {
        let width = entries.len().clamp(1, self.device.limits().max_texture_dimension_2d as usize);
        entries.resize(entries.len().max(1).next_multiple_of(width), [0; 4]);
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: width as u32,
                height: (entries.len() / width) as u32,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba32Uint,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let contents = bytemuck::cast_slice(&entries);
        self.device
            .create_texture_with_data(&self.queue, &descriptor, Default::default(), contents)
            .create_view(&Default::default())
    }
}
