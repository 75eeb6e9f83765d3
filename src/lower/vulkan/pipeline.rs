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
    /// The format of the depth attachment.
    pub depth: Option<Format>,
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
            depth: program.depth.as_ref().map(|attachment| attachment.format),
            samples: program.samples,
        }
    }
}

/// State that takes a feature of its own, and so is left alone unless a program uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RareState {
    /// Alpha-to-one, which is dynamic when alpha-to-coverage is.
    pub alpha_to_one: bool,
    /// Colour write enables, which are dynamic when write masks are.
    pub write_enables: bool,
}

impl RareState {
    /// What a program uses.
    pub fn of(program: &Program) -> Self {
        Self {
            alpha_to_one: program.calls.iter().any(|call| call.state.alpha_to_one),
            write_enables: program.calls.iter().any(|call| call.state.write_enables != u8::MAX),
        }
    }

    /// What of it is dynamic along with `dynamic`.
    pub fn along_with(self, dynamic: DynamicState) -> Self {
        Self {
            alpha_to_one: self.alpha_to_one && dynamic.contains(DynamicState::ALPHA_TO_COVERAGE),
            write_enables: self.write_enables && dynamic.contains(DynamicState::WRITE_MASK),
        }
    }
}

/// All that goes into a pipeline. Dynamic pieces hold fixed values, so they make no new pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    /// The pieces of state that commands set.
    pub dynamic: DynamicState,
    /// And these.
    pub also_dynamic: RareState,
    /// The rest.
    pub baked: DrawState,
    /// The shaders.
    pub shader: Shader,
    /// The passes that it can draw in.
    pub layout: PassLayout,
}

impl PipelineKey {
    #[inline]
    pub(super) fn new(call: &DrawCall, layout: PassLayout, rare: RareState) -> Self {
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
        baked.alpha_to_coverage &= !dynamic.contains(DynamicState::ALPHA_TO_COVERAGE);
        let also_dynamic = rare.along_with(dynamic);
        baked.alpha_to_one &= !also_dynamic.alpha_to_one;
        if also_dynamic.write_enables {
            baked.write_enables = u8::MAX;
        }
        baked.depth = baked.depth.of_pipeline();
        Self { dynamic, also_dynamic, baked, shader: call.shader, layout }
    }
}
