//! A place in a case's targets.

use super::{Case, DEPTH_SLOT, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One channel of one sample of one target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Spot {
    /// The target's slot, which is 8 for the depth target.
    pub slot: usize,
    /// The pixel's index, counted row by row.
    pub pixel: usize,
    /// The sample's index.
    pub sample: usize,
    /// The channel: 0 for red, up to 3 for alpha.
    pub channel: usize,
}

impl Case {
    /// Every channel of every sample, target by target.
    #[doc(hidden)]
    pub fn spots(&self) -> impl Iterator<Item = Spot> {
        let samples = self.samples as usize;
        self.attachments().flat_map(move |(slot, target)| {
            (0..self.pixel_count() * samples).flat_map(move |index| {
                let (pixel, sample) = (index / samples, index % samples);
                target.format.channels().map(move |(channel, _)| Spot { slot, pixel, sample, channel })
            })
        })
    }
}

impl Spot {
    /// Whether a case has this spot. One that was read from a file may lie anywhere.
    pub fn is_in(self, case: &Case) -> bool {
        let has_channel =
            |target: &Target| target.format.channels().any(|(channel, _)| channel == self.channel);
        case.target(self.slot).is_some_and(has_channel)
            && self.pixel < case.pixel_count()
            && self.sample < case.samples as usize
    }

    /// The spot in words, leaving out what a case has only one of.
    pub fn describe(self, case: &Case) -> String {
        let (x, y) = case.position(self.pixel);
        let channel = ["red", "green", "blue", "alpha"].get(self.channel).unwrap_or(&"no channel");
        let pixel = if case.pixel_count() > 1 { format!(", pixel ({x}, {y})") } else { String::new() };
        let sample = if case.samples > 1 { format!(", sample {}", self.sample) } else { String::new() };
        match self.slot {
            DEPTH_SLOT => format!("depth{pixel}{sample}"),
            slot => format!("target {slot}{pixel}{sample}, {channel}"),
        }
    }
}
