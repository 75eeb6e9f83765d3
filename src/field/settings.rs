//! A draw's state as one target meets it.

use crate::{
    case::{Colour, DEPTH_SLOT, DepthState, Draw},
    desc::{Equation, LogicOp, RenderTargetBlendDesc, WRITE_ALL},
};

/// A draw's state as one target meets it. Cases are edited through it, and so are the predictions of
/// a model, so that one row of the table serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Settings {
    pub blend_enable: bool,
    pub colour: Equation,
    pub alpha: Equation,
    pub write_mask: u8,
    pub logic_op_enable: bool,
    pub logic_op: LogicOp,
    pub alpha_to_coverage: bool,
    pub blend_factor: Colour,
    pub sample_mask: u32,
    pub coverage: Option<u32>,
    pub discard: bool,
    pub depth: DepthState,
    pub alpha_to_one: bool,
    pub write_enable: bool,
    /// The targets' sample count, which gives the masks their meaning.
    pub samples: u32,
}

impl Settings {
    /// Direct3D's defaults.
    pub fn plain(samples: u32) -> Self {
        Self {
            blend_enable: false,
            colour: Equation::REPLACE,
            alpha: Equation::REPLACE,
            write_mask: WRITE_ALL,
            logic_op_enable: false,
            logic_op: LogicOp::Noop,
            alpha_to_coverage: false,
            blend_factor: Colour::ONES,
            sample_mask: u32::MAX,
            coverage: None,
            discard: false,
            depth: DepthState::OFF,
            alpha_to_one: false,
            write_enable: true,
            samples,
        }
    }

    /// What a draw sets for the target at `slot`.
    pub fn of(draw: &Draw, slot: usize, samples: u32) -> Self {
        let first = &draw.blend.RenderTarget[0];
        let shared = Self {
            logic_op_enable: first.LogicOpEnable.get(),
            logic_op: first.LogicOp.member().unwrap_or(LogicOp::Noop),
            alpha_to_coverage: draw.blend.AlphaToCoverageEnable.get(),
            blend_factor: draw.blend_factor,
            sample_mask: draw.sample_mask,
            coverage: draw.coverage,
            discard: draw.discard,
            depth: draw.depth,
            alpha_to_one: draw.alpha_to_one,
            ..Self::plain(samples)
        };
        if slot == DEPTH_SLOT {
            return shared;
        }
        Self {
            write_enable: draw.write_enables >> slot & 1 == 1,
            ..shared.with_entry(draw.blend.entry(slot))
        }
    }

    /// The same with another of the descriptor's entries.
    pub fn with_entry(self, entry: &RenderTargetBlendDesc) -> Self {
        Self {
            blend_enable: entry.BlendEnable.get(),
            colour: entry.colour(),
            alpha: entry.alpha(),
            write_mask: entry.RenderTargetWriteMask,
            ..self
        }
    }

    /// Makes a draw set these for the target at `slot`.
    pub fn store(self, draw: &mut Draw, slot: usize) {
        draw.edit(|draw| {
            if slot != DEPTH_SLOT {
                let entry = draw.blend.entry_mut(slot);
                (entry.BlendEnable, entry.RenderTargetWriteMask) =
                    (self.blend_enable.into(), self.write_mask);
                entry.set_equations(self.colour, self.alpha);
                draw.edit_write_enables(|enables| enables[slot] = self.write_enable);
            }
            // Vulkan has one logic op, so the entries that repeat it must go on doing so.
            let in_use = draw.blend.entries_in_use().len();
            for (index, entry) in draw.blend.RenderTarget[..in_use].iter_mut().enumerate() {
                if index == 0 || entry.LogicOpEnable.get() {
                    (entry.LogicOpEnable, entry.LogicOp) =
                        (self.logic_op_enable.into(), self.logic_op.into());
                }
            }
            draw.blend.AlphaToCoverageEnable = self.alpha_to_coverage.into();
            (draw.blend_factor, draw.sample_mask, draw.coverage) =
                (self.blend_factor, self.sample_mask, self.coverage);
            (draw.discard, draw.depth, draw.alpha_to_one) = (self.discard, self.depth, self.alpha_to_one);
        })
    }
}
