//! Draws through wgpu, on any of its adapters.
//!
//! Shader modules and pipelines are cached up to a bound. Textures and buffers are made for each
//! case, so nothing that an earlier case wrote can show. Cases take turns on a device, because
//! wgpu's GL backend gives up on a context that another thread holds for long.

pub(crate) mod adapter;
pub(crate) mod conv;
mod draws;
mod layer;
mod pipelines;
mod readback;
mod render;

use super::{Backend, DeviceIdentity, DrawError, OpenError, OpenOptions};
use crate::{
    case::Image,
    lower::{Capabilities, Unsupported, webgpu},
    validate::ValidCase,
};
use parking_lot::Mutex;
use render::Renderer;

/// Every adapter on every API that wgpu has, in an order that is the same from run to run.
pub fn devices() -> Result<Vec<DeviceIdentity>, OpenError> {
    Ok(adapter::all(false).map(|adapter| adapter::identity(&adapter)).collect())
}

/// Opens the adapter at `index` in [`devices`].
///
/// wgpu reports the validation layer's messages through `log`, so they can be collected only in a
/// process that has no logger of its own. Only those about draws are kept: while it opens a device,
/// wgpu asks about extensions that an older layer does not know.
pub fn open(index: usize, options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    let validation = options.validation && layer::listen();
    let adapter = adapter::all(validation).nth(index);
    let adapter = adapter.ok_or_else(|| OpenError(format!("wgpu has no adapter {index}")))?;
    let renderer = Renderer::new(&adapter)?;
    let limits = adapter.limits();
    Ok(Box::new(Device {
        identity: adapter::identity(&adapter),
        capabilities: adapter::capabilities(&adapter),
        limits: webgpu::Limits {
            bytes_per_sample: limits.max_color_attachment_bytes_per_sample,
            side: limits.max_texture_dimension_2d,
        },
        under_layer: validation && adapter.get_info().backend == wgpu::Backend::Vulkan,
        turn: Mutex::new(Turn { renderer, messages: Vec::new() }),
    }))
}

struct Device {
    identity: DeviceIdentity,
    capabilities: Capabilities,
    limits: webgpu::Limits,
    under_layer: bool,
    turn: Mutex<Turn>,
}

/// What one thread at a time may use.
struct Turn {
    renderer: Renderer,
    messages: Vec<String>,
}

impl Backend for Device {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        webgpu::check(case, &self.capabilities, self.limits)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        let program = webgpu::lower(case, &self.capabilities, self.limits)?;
        let mut image = Image { targets: vec![Vec::new(); case.slot_count()] };
        let Turn { renderer, messages } = &mut *self.turn.lock();
        layer::collecting(messages, || renderer.draw(&program, &mut image)).map_err(DrawError::Failed)?;
        Ok(image)
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        self.under_layer.then(|| std::mem::take(&mut self.turn.lock().messages))
    }
}
