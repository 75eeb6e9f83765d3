//! Draws that overlap within one call.
//!
//! Each quad of such a call is a draw of its own in a case, since the result must be that of drawing them in order.
//! Only lowering makes one call of them.

use super::{Boundary, Case, ColourSource, Draw, Output, choice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;

choice! {
    /// How a draw shares a call with the draw before, from which it then differs only in its colours.
    #[derive(Default)]
    #[non_exhaustive]
    Join {
        /// It has a call of its own.
        #[default]
        None = "none",
        /// It is the call's next two triangles.
        Primitive = "primitive",
        /// It is the call's next instance.
        Instance = "instance",
    }
}

impl Draw {
    /// Whether one call can make it after `earlier`, in the way that it asks.
    fn can_follow(&self, earlier: &Self) -> bool {
        let state =
            |draw: &Self| Self { outputs: Vec::new(), joins: Join::None, boundary: Boundary::None, ..*draw };
        let is_hard_coded = self.source == ColourSource::Constant;
        let declaration =
            |output: &Output| (output.scalar, output.components, is_hard_coded.then(|| output.colours[0]));
        let mut outputs = 0..self.outputs.len().max(earlier.outputs.len());
        self.boundary == Boundary::None
            && [Join::None, self.joins].contains(&earlier.joins)
            && state(self) == state(earlier)
            && outputs
                .all(|index| self.output(index).map(declaration) == earlier.output(index).map(declaration))
    }
}

impl Case {
    /// The draws that one call makes, of which `draw` is one.
    pub fn call_of(&self, draw: usize) -> Range<usize> {
        let starts_call = |&index: &usize| self.draws.get(index).is_none_or(|it| it.joins == Join::None);
        let first = (0..=draw).rfind(starts_call).unwrap_or(0);
        first..(draw + 1..self.draws.len()).find(starts_call).unwrap_or(self.draws.len()).max(draw + 1)
    }

    /// The draws of each call, in order.
    pub fn calls(&self) -> impl Iterator<Item = &[Draw]> + Clone {
        self.draws.chunk_by(|_, next| next.joins != Join::None)
    }

    /// How a draw's call overlaps itself, whether or not the draw is its first.
    pub fn overlap_at(&self, draw: usize) -> Join {
        self.draws
            .iter()
            .skip(draw)
            .take(2)
            .map(|draw| draw.joins)
            .find(|&join| join != Join::None)
            .unwrap_or_default()
    }

    /// Whether a draw asks to join one that it cannot.
    pub(super) fn joins_wrongly(&self, index: usize) -> bool {
        let draw = &self.draws[index];
        draw.joins != Join::None && !(index > 0 && draw.can_follow(&self.draws[index - 1]))
    }

    /// Gives a call of its own to each draw that an edit has parted from the one that it joined.
    pub fn mend_joins(&mut self) {
        for index in 0..self.draws.len() {
            if self.joins_wrongly(index) {
                self.draws[index].joins = Join::None;
            }
        }
    }
}
