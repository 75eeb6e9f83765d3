//! What tells one Vulkan pipeline from another.

use crate::{
    case::{Colour, DynamicState},
    desc::{Equation, LogicOp, TARGET_SLOTS},
    format::Format,
    lower::{DrawCall, Program, Shader},
    validate::DrawState,
};

/// All that makes render passes compatible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassLayout {
    /// The format in each slot that is in use.
    pub formats: [Option<Format>; TARGET_SLOTS],
    /// The number of slots, in use or not.
    pub slots: usize,
    /// Samples per pixel.
    pub samples: u32,
}

impl PassLayout {
    /// The layout of a program's passes.
    pub fn of(program: &Program) -> Self {
        let format = |slot: usize| Some(program.attachments.get(slot)?.as_ref()?.format);
        Self {
            formats: std::array::from_fn(format),
            slots: program.attachments.len(),
            samples: program.samples,
        }
    }
}

/// All that goes into a pipeline. Dynamic pieces hold fixed values, so they make no new pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    /// The pieces of state that commands set.
    pub dynamic: DynamicState,
    /// The rest.
    pub baked: DrawState,
    /// The shaders.
    pub shader: Shader,
    /// The passes that it can draw in.
    pub layout: PassLayout,
}

impl PipelineKey {
    #[inline]
    pub(super) fn new(call: &DrawCall, layout: PassLayout) -> Self {
        let mut dynamic = call.dynamic;
        if layout.slots == 0 {
            // Their commands cannot be given zero attachments.
            dynamic -= DynamicState::BLEND_ENABLE | DynamicState::EQUATION | DynamicState::WRITE_MASK;
        }
        let mut baked = call.state;
        for target in &mut baked.targets {
            target.blend_enable &= !dynamic.contains(DynamicState::BLEND_ENABLE);
            if dynamic.contains(DynamicState::EQUATION) {
                (target.colour, target.alpha) = (Equation::REPLACE, Equation::REPLACE);
            }
            if dynamic.contains(DynamicState::WRITE_MASK) {
                target.write_mask = 0;
            }
        }
        baked.logic_op_enable &= !dynamic.contains(DynamicState::LOGIC_OP_ENABLE);
        if dynamic.contains(DynamicState::LOGIC_OP) {
            baked.logic_op = LogicOp::Noop;
        }
        if dynamic.contains(DynamicState::BLEND_FACTOR) {
            baked.blend_factor = Colour::default();
        }
        if dynamic.contains(DynamicState::SAMPLE_MASK) {
            baked.sample_mask = u32::MAX;
        }
        if dynamic.contains(DynamicState::ALPHA_TO_COVERAGE) {
            // The validation layer reads this ignored value to learn why output 0 has no attachment.
            baked.alpha_to_coverage = call.shader.outputs[0].is_some() && layout.formats[0].is_none();
        }
        Self { dynamic, baked, shader: call.shader, layout }
    }
}
