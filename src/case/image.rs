//! What the targets hold.

use super::Case;
use crate::format::Texel;
use serde::{Deserialize, Serialize};

/// The contents of a case's targets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Image {
    /// For each of the case's slots, every sample of every pixel, at `pixel × samples + sample`.
    /// An unbound slot is empty. A depth target is at [`DEPTH_SLOT`](super::DEPTH_SLOT).
    pub targets: Vec<Vec<Texel>>,
}

impl Image {
    /// The contents before the first draw.
    pub fn start_of(case: &Case) -> Self {
        let samples = case.samples as usize;
        let contents = (0..case.slot_count()).map(|slot| match case.target(slot) {
            None => Vec::new(),
            Some(target) if samples == 1 && target.dest.len() > 1 => target.dest.clone(),
            Some(target) => (0..case.pixel_count() * samples).map(|i| target.dest_at(i / samples)).collect(),
        });
        Self { targets: contents.collect() }
    }

    /// Whether two pixels hold the same in every sample of every target.
    #[inline]
    pub(crate) fn holds_alike(&self, samples: usize, a: usize, b: usize) -> bool {
        let mut bound = self.targets.iter().filter(|texels| !texels.is_empty());
        bound.all(|texels| texels[a * samples..][..samples] == texels[b * samples..][..samples])
    }

    /// Whether the image has a texel for every sample of `case`, and no more.
    pub fn fits(&self, case: &Case) -> bool {
        let count = case.pixel_count() * case.samples as usize;
        let expected = (0..case.slot_count()).map(|slot| if case.target(slot).is_some() { count } else { 0 });
        self.targets.iter().map(Vec::len).eq(expected)
    }
}
