//! A draw's state once Direct3D has resolved it.

use crate::{
    case::{Colour, DepthState, Draw},
    desc::{ALPHA, Equation, LogicOp, Operand, RenderTargetBlendDesc, TARGET_SLOTS, WRITE_ALL, Weight},
    format::Format,
};

/// The state that governs one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetState {
    /// Whether the equations apply.
    pub blend_enable: bool,
    /// The equation of red, green and blue.
    pub colour: Equation,
    /// The equation of alpha.
    pub alpha: Equation,
    /// The channels that may be written; red is bit 0.
    pub write_mask: u8,
}

impl TargetState {
    /// No blending, and every channel written.
    pub const PLAIN: Self = Self {
        blend_enable: false,
        colour: Equation::REPLACE,
        alpha: Equation::REPLACE,
        write_mask: WRITE_ALL,
    };

    /// Resolves an entry.
    #[inline]
    pub fn of(entry: &RenderTargetBlendDesc) -> Self {
        Self {
            blend_enable: entry.BlendEnable.get(),
            colour: entry.colour(),
            alpha: entry.alpha(),
            write_mask: entry.RenderTargetWriteMask,
        }
    }

    /// The equation of `channel`.
    #[inline]
    pub fn equation(&self, channel: usize) -> Equation {
        if channel == ALPHA { self.alpha } else { self.colour }
    }

    /// Whether the mask lets `channel` be written.
    #[inline]
    pub fn writes(&self, channel: usize) -> bool {
        self.write_mask >> channel & 1 != 0
    }

    /// Whether the target blends with a factor that names the second source.
    #[inline]
    pub fn is_dual_source(&self) -> bool {
        self.blend_enable && (self.colour.is_dual_source() || self.alpha.is_dual_source())
    }

    /// Whether a channel reads a component beyond those that the source and the second source declare.
    pub(crate) fn lacks_input(&self, channel: usize, components: [u8; 2]) -> bool {
        let [first, second] = components.map(usize::from);
        let is_missing = |weight| match weight {
            Weight::Plain(Operand::Source, read) | Weight::Inverse(Operand::Source, read) => read >= first,
            Weight::Plain(Operand::SecondSource, read) | Weight::Inverse(Operand::SecondSource, read) => {
                read >= second
            }
            Weight::Saturate => ALPHA >= first,
            _ => false,
        };
        let Equation { src, dest, op } = self.equation(channel);
        let weighs = self.blend_enable && op.uses_factors();
        channel >= first || (weighs && (is_missing(src.weight(channel)) || is_missing(dest.weight(channel))))
    }

    /// Whether any channel that is written to a format does.
    pub(crate) fn lacks_any_input(&self, format: Format, components: [u8; 2]) -> bool {
        format.channels().any(|(channel, _)| self.writes(channel) && self.lacks_input(channel, components))
    }
}

/// A draw's state, with entry 0 spread over the targets unless blending is independent.
///
/// Fields that should be ignored keep their values, so that they reach the driver. Only values
/// that name no member become defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DrawState {
    /// The state of each slot.
    pub targets: [TargetState; TARGET_SLOTS],
    /// Whether the logic op applies, to every target.
    pub logic_op_enable: bool,
    /// The logic op.
    pub logic_op: LogicOp,
    /// Whether output 0's alpha becomes coverage.
    pub alpha_to_coverage: bool,
    /// The blend constant.
    pub blend_factor: Colour,
    /// The samples that may be written.
    pub sample_mask: u32,
    /// Whether the shader discards where output 0's alpha is 0.
    pub discard: bool,
    /// What is done with the depth target.
    pub depth: DepthState,
    /// Whether output 0's alpha becomes 1, once it has decided coverage.
    pub alpha_to_one: bool,
    /// A bit for each slot whose colour may be written at all.
    pub write_enables: u8,
}

impl DrawState {
    /// Resolves a draw's descriptor.
    pub fn of(draw: &Draw) -> Self {
        let desc = &draw.blend;
        Self {
            targets: std::array::from_fn(|slot| TargetState::of(desc.entry(slot))),
            logic_op_enable: desc.RenderTarget[0].LogicOpEnable.get(),
            logic_op: desc.RenderTarget[0].LogicOp.member().unwrap_or(LogicOp::Noop),
            alpha_to_coverage: desc.AlphaToCoverageEnable.get(),
            blend_factor: draw.blend_factor,
            sample_mask: draw.sample_mask,
            discard: draw.discard,
            depth: draw.depth,
            alpha_to_one: draw.alpha_to_one,
            write_enables: draw.write_enables,
        }
    }

    /// The state that takes effect on a slot, which may be the depth target's. Its mask is 0 where writes are disabled.
    #[inline]
    pub fn target(&self, slot: usize) -> TargetState {
        match self.targets.get(slot) {
            None => TargetState::PLAIN,
            Some(&target) if self.write_enables >> slot & 1 == 1 => target,
            Some(&target) => TargetState { write_mask: 0, ..target },
        }
    }

    /// Whether output 1 is the second source, and so not target 1's colour.
    #[inline]
    pub fn is_dual_source(&self) -> bool {
        self.targets[0].is_dual_source()
    }
}
