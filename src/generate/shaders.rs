//! Shaders that a driver has compiled for some cases, and that others with the same targets draw with again.

use super::{Aim, Dialect};
use crate::{
    case::{Case, ColourSource, DepthState, Draw, Join, Output},
    validate,
};

/// A call that stands for its shaders.
pub(super) struct Shader {
    draw: Draw,
    pub join: Join,
}

impl Shader {
    /// That of the call which makes a draw.
    pub fn of(case: &Case, draw: usize) -> Self {
        Self { draw: case.draws[draw].clone(), join: case.overlap_at(draw) }
    }

    /// Those of some cases' calls that are valid and meet an aim.
    pub fn all(cases: impl Iterator<Item = Case>, aim: &Aim, dialect: Dialect) -> Vec<Self> {
        let mut shaders = Vec::new();
        for case in cases {
            let is_usable = |&first: &usize| {
                let call = validate::admit(case.with_draws(case.call_of(first)), dialect.rules());
                call.is_ok_and(|call| call.gaps().0.is_empty() && (aim.is_empty() || aim.is_met_by(&call)))
            };
            let firsts = (0..case.draws.len()).filter(|&draw| case.draws[draw].joins == Join::None);
            shaders.extend(firsts.filter(is_usable).map(|first| Self::of(&case, first)));
        }
        shaders
    }

    pub fn is_dual_source(&self) -> bool {
        self.draw.blend.RenderTarget[0].is_dual_source()
    }

    /// Gives a draw this shader, and hard-coded colours with it.
    pub fn apply(&self, draw: &mut Draw) {
        let Draw { ref outputs, source, coverage, per_sample, discard, depth, .. } = self.draw;
        (draw.source, draw.coverage, draw.per_sample, draw.discard) = (source, coverage, per_sample, discard);
        draw.outputs.clone_from(outputs);
        if depth.export || draw.depth.export {
            draw.depth = DepthState { export: depth.export, bits: depth.bits, ..draw.depth };
        }
        if draw.output(0).is_none_or(|output| output.components < 4) {
            draw.blend.AlphaToCoverageEnable = false.into();
        }
    }

    /// Whether a draw has this shader, and a second source if it needs one.
    pub fn suits(&self, draw: &Draw) -> bool {
        let declared = |draw: &Draw| {
            let is_hard_coded = draw.source == ColourSource::Constant;
            let declaration = |output: &Output| {
                (output.scalar, output.components, is_hard_coded.then(|| output.colours[0]))
            };
            let outputs = Vec::from_iter(draw.outputs.iter().map(|output| output.as_ref().map(declaration)));
            let depth = draw.depth.export.then_some(draw.depth.bits);
            (outputs, draw.source, draw.coverage, draw.per_sample, draw.discard, depth)
        };
        declared(draw) == declared(&self.draw)
            && (self.is_dual_source() || !draw.blend.RenderTarget[0].is_dual_source())
    }
}
