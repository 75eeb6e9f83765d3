//! What the targets hold.

use super::Case;
use crate::format::Texel;
use serde::{Deserialize, Serialize};

/// The contents of a case's targets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Image {
    /// For each of the case's slots, every sample of every pixel, at `pixel × samples + sample`.
    /// An unbound slot is empty.
    pub targets: Vec<Vec<Texel>>,
}

impl Image {
    /// The contents before the first draw.
    pub fn start_of(case: &Case) -> Self {
        let samples = case.samples as usize;
        let contents = case.targets.iter().map(|target| match target {
            None => Vec::new(),
            Some(target) if samples == 1 && target.dest.len() > 1 => target.dest.clone(),
            Some(target) => (0..case.pixel_count() * samples).map(|i| target.dest_at(i / samples)).collect(),
        });
        Self { targets: contents.collect() }
    }

    /// Whether the image has a texel for every sample of `case`, and no more.
    pub fn fits(&self, case: &Case) -> bool {
        let count = case.pixel_count() * case.samples as usize;
        let expected = case.targets.iter().map(|target| if target.is_some() { count } else { 0 });
        self.targets.iter().map(Vec::len).eq(expected)
    }
}
