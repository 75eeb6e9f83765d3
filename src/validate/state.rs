//! A draw's state once Direct3D has resolved it.

use crate::{
    case::{Colour, Draw},
    desc::{ALPHA, Equation, LogicOp, RenderTargetBlendDesc, TARGET_SLOTS},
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
        }
    }

    /// Whether output 1 is the second source, and so not target 1's colour.
    #[inline]
    pub fn is_dual_source(&self) -> bool {
        self.targets[0].is_dual_source()
    }
}
