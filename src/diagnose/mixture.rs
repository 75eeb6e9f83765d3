//! A witness's state with many kinds of value side by side.
//!
//! Every other probe keeps one kind of value in all of a draw's pixels and samples. A mistake that lets them disturb
//! one another, or that treats another kind of value differently, can have a second effect that only a mixture shows.

use crate::{
    case::{Case, Colour, ColourSource, Rect, Start, encoding_for, from_common_scale},
    field::ValueClass,
    format::{Encoding, Scalar},
};
use fastrand::Rng;

/// How many pixels each of the witness's becomes, across and down. Most then lie wholly within a triangle.
const STRETCH: u32 = 12;
/// A witness with more pixels than this needs them as they are.
const MOST_PIXELS: usize = 4;

/// Another value for a channel, unless it keeps its own.
fn other_value(rng: &mut Rng, encoding: Encoding) -> Option<f64> {
    let value = match rng.u8(..8) {
        0..3 => return None,
        3 | 4 => f64::from(rng.u8(1..15)) / 15.0,
        5 => 0.0,
        6 => 1.0,
        _ => rng.choice(ValueClass::ALL)?.example(),
    };
    Some(from_common_scale(encoding, value))
}

/// A small case stretched, with values of all kinds wherever its draws and targets can have several.
pub(super) fn of(case: &Case, rng: &mut Rng) -> Option<Case> {
    let (width, height) = (case.width * STRETCH, case.height * STRETCH);
    let mut mixed = (case.pixel_count() <= MOST_PIXELS).then(|| Case { width, height, ..case.clone() })?;
    for target in mixed.targets.iter_mut().flatten() {
        let own = target.dest_at(0);
        let texel = |_| {
            let mut texel = own;
            for (channel, encoding) in target.format.channels() {
                let word = |value| encoding.unpack(encoding.pack(encoding.nearest(value)));
                texel.0[channel] = other_value(rng, encoding).map_or(own.0[channel], word);
            }
            texel
        };
        target.dest =
            if target.start == Start::Upload { (0..width * height).map(texel).collect() } else { vec![own] };
    }
    for draw in &mut mixed.draws {
        let Rect { x, y, width, height } = draw.rect;
        let [x, y, width, height] = [x, y, width, height].map(|length| length * STRETCH);
        draw.rect = Rect { x, y, width, height };
        let count = match draw.source {
            ColourSource::Buffer if draw.per_sample => draw.rect.area() * case.samples as usize,
            ColourSource::Buffer => draw.rect.area(),
            _ => 1,
        };
        for (slot, output) in draw.outputs.iter_mut().enumerate() {
            let Some(output) = output else { continue };
            let integer =
                case.target(slot).map(|target| target.format).filter(|_| output.scalar != Scalar::Float);
            let mix = |own: &Colour| {
                Colour(std::array::from_fn(|channel| {
                    let encoding = integer.map_or(Encoding::Unorm(8), |format| encoding_for(format, channel));
                    let value = other_value(rng, encoding).filter(|_| count > 1);
                    value.map_or(own.0[channel], |value| output.scalar.word(value))
                }))
            };
            output.colours = output.colours.iter().cycle().take(count).map(mix).collect();
        }
    }
    Some(mixed)
}
