//! What one sample of the depth target may hold, and which draws pass the test there.

use super::{Allowed, Covered, Deviations, Fragment, span::Span};
use crate::{
    case::{DepthState, DepthTest},
    format::Encoding,
};

/// How far a quad's depth may stray on its way through the viewport and the rasterizer
/// [Vulkan, Floating-Point Computation]. An exported depth goes through neither.
const RASTERIZER_ERROR: f64 = 1e-5;

pub(super) struct DepthSample {
    pub encoding: Encoding,
    pub held: Allowed,
}

impl DepthSample {
    /// The stored numbers that a draw's depth may become.
    fn stored(&self, state: DepthState) -> Span {
        let (depth, error) = (f64::from(state.value()), if state.export { 0.0 } else { RASTERIZER_ERROR });
        let (low, high) = ((depth - error).max(0.0), (depth + error).min(1.0));
        match self.encoding {
            Encoding::Float(width) => Span::new(width.floor(low), -width.floor(-high)).either_zero(),
            encoding => Span::new((low * encoding.limits().1).floor(), (high * encoding.limits().1).ceil()),
        }
    }

    fn test(&self, test: DepthTest, own: Span) -> Covered {
        let (mut may_pass, mut may_fail) = (false, false);
        let anything = self.held.is_any().then(|| Span::new(f64::NEG_INFINITY, f64::INFINITY));
        for held in self.held.spans().chain(anything) {
            // Each test is monotonic, so the ends of the ranges settle it.
            for ordering in [own.low.partial_cmp(&held.high), own.high.partial_cmp(&held.low)] {
                *if ordering.is_some_and(|ordering| test.passes(ordering)) {
                    &mut may_pass
                } else {
                    &mut may_fail
                } = true;
            }
        }
        match (may_pass, may_fail) {
            (true, false) => Covered::Yes,
            (false, true) => Covered::No,
            _ => Covered::Maybe,
        }
    }

    /// Tests a draw that has `covered` the sample so far, writes its depth if `may_write`, and says whether it goes
    /// on to the colour targets.
    pub fn draw(&mut self, fragment: &Fragment, sample: usize, covered: Covered, may_write: bool) -> Covered {
        let state = fragment.depth;
        if state.test == DepthTest::Off {
            return covered;
        }
        let stored = self.stored(state);
        let passes = self.test(state.test, stored);
        let is_early =
            fragment.deviations.contains(Deviations::EARLY_DEPTH) && fragment.sample_mask >> sample & 1 == 1;
        let written = if is_early { passes } else { passes.min(covered) };
        if state.write && may_write && written != Covered::No {
            if written == Covered::Yes {
                self.held = Allowed::default();
            }
            self.held.insert(stored);
            self.held.settle(self.encoding);
        }
        passes.min(covered)
    }
}
