//! What a driver has compiled for some cases, and other cases can draw with again at little cost.
//!
//! Besides the shader, that is the baked state which decides whether its outputs are used, since drivers strip those
//! that are not. Equations, logic ops, constants and sample masks are left free, and so is all dynamic state.

use super::{Aim, Dialect, cases::FAMILIES, plan::mix};
use crate::{
    case::{Case, DepthState, Draw, DynamicState, Join},
    format::Format,
    validate,
};

/// A call that stands for the code compiled for it.
pub(super) struct Compiled {
    draw: Draw,
    pub join: Join,
}

/// How a case reuses the code of others that have the same layout.
#[derive(Clone, Copy)]
pub(super) struct Reuse<'a> {
    /// What its draws choose from. With none, each makes up its own.
    pub compiled: &'a [Compiled],
    /// Chooses its formats.
    pub seed: u64,
}

impl Reuse<'_> {
    /// A format that takes the same outputs as another.
    pub fn format_like(self, format: Format, aim: &Aim) -> Format {
        let shape = |own: Format| (own.scalar(), own.encodings().map(|encoding| encoding.is_some()));
        let all = if aim.formats().is_empty() { &FAMILIES[2] } else { aim.formats() };
        let alike = Vec::from_iter(all.iter().copied().filter(|&own| shape(own) == shape(format)));
        alike[(mix(&[self.seed, format as u64]) % alike.len() as u64) as usize]
    }
}

impl Compiled {
    /// That of the call which makes a draw.
    pub fn of(case: &Case, draw: usize) -> Self {
        Self { draw: case.draws[draw].clone(), join: case.overlap_at(draw) }
    }

    /// Those of some cases' calls that are valid and meet an aim.
    pub fn all(cases: impl Iterator<Item = Case>, aim: &Aim, dialect: Dialect) -> Vec<Self> {
        let mut all = Vec::new();
        for case in cases {
            let is_usable = |&first: &usize| {
                let call = validate::admit(case.with_draws(case.call_of(first)), dialect.rules());
                call.is_ok_and(|call| call.gaps().0.is_empty() && (aim.is_empty() || aim.is_met_by(&call)))
            };
            let firsts = (0..case.draws.len()).filter(|&draw| case.draws[draw].joins == Join::None);
            all.extend(firsts.filter(is_usable).map(|first| Self::of(&case, first)));
        }
        all
    }

    pub fn is_dual_source(&self) -> bool {
        self.draw.blend.RenderTarget[0].is_dual_source()
    }

    pub fn dynamic(&self) -> DynamicState {
        self.draw.dynamic
    }

    /// Whether blending must be independent, if write masks are baked and so settle that.
    pub fn is_independent(&self) -> Option<bool> {
        (!self.dynamic().contains(DynamicState::WRITE_MASK))
            .then(|| self.draw.blend.IndependentBlendEnable.get())
    }

    /// Makes a draw use this code, hard-coded colours and all.
    pub fn apply(&self, draw: &mut Draw) {
        let Draw { ref outputs, ref blend, source, coverage, per_sample, discard, depth, .. } = self.draw;
        (draw.source, draw.coverage, draw.per_sample, draw.discard) = (source, coverage, per_sample, discard);
        draw.outputs.clone_from(outputs);
        draw.depth = if depth.export || draw.depth.export {
            depth
        } else {
            DepthState { bits: draw.depth.bits, ..depth }
        };
        if self.is_independent().is_some() {
            (draw.blend.IndependentBlendEnable, draw.write_enables) =
                (blend.IndependentBlendEnable, self.draw.write_enables);
            for (entry, own) in draw.blend.RenderTarget.iter_mut().zip(&blend.RenderTarget) {
                entry.RenderTargetWriteMask = own.RenderTargetWriteMask;
            }
        }
        if !self.dynamic().contains(DynamicState::ALPHA_TO_COVERAGE) {
            draw.alpha_to_one = self.draw.alpha_to_one;
        }
        if draw.output(0).is_none_or(|output| output.components < 4) {
            draw.blend.AlphaToCoverageEnable = false.into();
        }
    }

    /// Whether a variation of its draw still uses this code.
    pub fn suits(&self, draw: &Draw) -> bool {
        let mut same = draw.clone();
        self.apply(&mut same);
        same == *draw && (self.is_dual_source() || !draw.blend.RenderTarget[0].is_dual_source())
    }
}
