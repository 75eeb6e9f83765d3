//! The pipelines and commands that draw a program on WebGPU.

use crate::{
    case::{Boundary, Colour, DepthState, Join, Rect},
    desc::{Equation, TARGET_SLOTS},
    format::Format,
    lower::{Address, DrawCall, Program, Shader, Strip, Viewport},
};
use arrayvec::ArrayVec;
use std::ops::Range;

/// A pipeline's state for one attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColourTarget {
    /// The attachment's format.
    pub format: Format,
    /// The equations of colour and alpha. WebGPU has no place for them unless they apply.
    pub blend: Option<(Equation, Equation)>,
    /// The channels that may be written; red is bit 0.
    pub write_mask: u8,
}

/// All that goes into a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    /// The shaders.
    pub shader: Shader,
    /// The targets by slot; `None` is unused.
    pub targets: ArrayVec<Option<ColourTarget>, TARGET_SLOTS>,
    /// The depth attachment's format, and what is done with it.
    pub depth: Option<(Format, DepthState)>,
    /// Samples per pixel.
    pub samples: u32,
    /// The samples that may be written.
    pub sample_mask: u32,
    /// Whether output 0's alpha becomes coverage.
    pub alpha_to_coverage: bool,
}

impl PipelineKey {
    pub(crate) fn new(program: &Program, call: &DrawCall) -> Self {
        let targets = program.attachments.iter().zip(&call.state.targets).map(|(attachment, state)| {
            Some(ColourTarget {
                format: attachment.as_ref()?.format,
                blend: state.blend_enable.then_some((state.colour, state.alpha)),
                write_mask: state.write_mask,
            })
        });
        Self {
            shader: call.shader,
            targets: targets.collect(),
            depth: program
                .depth
                .as_ref()
                .map(|attachment| (attachment.format, call.state.depth.of_pipeline())),
            samples: program.samples,
            sample_mask: call.state.sample_mask,
            alpha_to_coverage: call.state.alpha_to_coverage,
        }
    }
}

/// One thing to record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "boxing the key would allocate for each draw")]
pub enum Command<'a> {
    /// Records nothing, but says that this call's commands follow.
    Label(&'a DrawCall),
    /// Begins the pass that gives each attachment its [`Load`](crate::lower::Load), and binds the table.
    BeginFirstPass,
    /// Begins a pass that starts from what the attachments hold, and binds the table.
    BeginLaterPass,
    /// Ends the pass.
    EndPass,
    /// Finishes the command buffer and begins another.
    NextCommandBuffer,
    /// Sets the pipeline.
    SetPipeline(PipelineKey),
    /// Sets the blend constant.
    SetBlendConstant(Colour),
    /// Sets the scissor.
    SetScissorRect(Rect),
    /// Sets the viewport.
    SetViewport(Viewport),
    /// Draws a strip. Its first instance is where the call's addresses start in the table. If it has several instances,
    /// a quarter of its first vertex is.
    Draw {
        /// The vertices.
        vertices: Range<u32>,
        /// The instances.
        instances: Range<u32>,
    },
}

/// What follows the program's colours in [`wgsl`](super::wgsl)'s table: each declared output's address.
pub fn address_table(program: &Program) -> Vec<Address> {
    let calls = program.calls.iter();
    calls.flat_map(|call| call.shader.declared_outputs().map(|(index, _)| call.addresses[index])).collect()
}

/// Hands `record` each command that draws a program. Nothing is allocated.
///
/// State is set only when it changes, since that is when a driver can leave it stale. None outlasts a pass.
pub fn commands<'a>(program: &'a Program, mut record: impl FnMut(Command<'a>)) {
    let (mut pipeline, mut last) = (None, None::<&DrawCall>);
    let mut start = program.colours.len() as u32;
    record(Command::BeginFirstPass);
    for call in &program.calls {
        record(Command::Label(call));
        if call.boundary != Boundary::None {
            record(Command::EndPass);
            if call.boundary == Boundary::CommandBuffer {
                record(Command::NextCommandBuffer);
            }
            record(Command::BeginLaterPass);
            (pipeline, last) = (None, None);
        }
        let key = PipelineKey::new(program, call);
        if pipeline.as_ref() != Some(&key) {
            record(Command::SetPipeline(key.clone()));
            pipeline = Some(key);
        }
        if last.is_none_or(|last| last.state.blend_factor != call.state.blend_factor) {
            record(Command::SetBlendConstant(call.state.blend_factor));
        }
        if last.is_none_or(|last| last.scissor != call.scissor) {
            record(Command::SetScissorRect(call.scissor));
        }
        if last.is_none_or(|last| last.viewport != call.viewport) {
            record(Command::SetViewport(call.viewport));
        }
        let Strip { vertices, instances } = call.strip;
        let (vertex, instance) = if call.shader.join == Join::Instance { (4 * start, 0) } else { (0, start) };
        record(Command::Draw {
            vertices: vertex..vertex + vertices,
            instances: instance..instance + instances,
        });
        start += call.shader.declared_outputs().count() as u32;
        last = Some(call);
    }
    record(Command::EndPass);
}
