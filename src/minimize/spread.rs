//! Widens a tiny case to many values, so that a bug's showing does not rest on one lucky pixel.

use crate::{
    case::{Case, Colour, ColourSource, Output, Start, choice, encoding_for, to_common_scale},
    field::ValueClass,
    format::{Encoding, Format, Scalar},
    generate::exact_between,
};
use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many pixels a single sample is spread over.
const ROWS: u32 = 24;
/// The fewest rows, however many samples a pixel has.
const FEWEST_ROWS: u32 = 6;
const WIDEST: u32 = 4;

choice! {
    /// Which values vary over a widened case. Hardware takes some shortcuts only where a whole block of
    /// pixels has the same source, so a bug may not survive the widest.
    #[derive(Default)]
    Spread {
        /// Sources and destinations.
        #[default]
        Everything = "everything",
        /// Destinations alone.
        Destinations = "destinations",
        /// None: the case stays as it is.
        Nothing = "nothing",
    }
}

/// Another value of the same kind, since the bug may need that kind.
fn fresh(rng: &mut Rng, encoding: Encoding, old: f64, stored: bool) -> Option<f64> {
    let class_of = |value| ValueClass::in_channel(to_common_scale(encoding, value), Some(encoding), stored);
    let is_integer = matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_));
    let (low, high) = match class_of(old) {
        // Small values keep sums from saturating, and mixed ones keep differences from vanishing.
        ValueClass::Ordinary => (0.0, [0.02, 0.4, 0.4, 1.0, 1.0, 1.0, 1.0, 1.0][rng.usize(..8)]),
        ValueClass::Negative => (-1.0, 0.0),
        ValueClass::AboveOne if !is_integer => (1.0, 4.0),
        ValueClass::BelowMinusOne if !is_integer => (-4.0, -1.0),
        ValueClass::NearZero => (0.0, old * 4.0),
        _ => return None,
    };
    // Exact values keep ranges narrow, and the others show lost precision.
    let is_exact = is_integer || (rng.u8(..3) > 0 && matches!(class_of(old), ValueClass::Ordinary));
    let value =
        if is_exact { exact_between(rng, encoding, low, high) } else { low + rng.f64() * (high - low) };
    let value = if is_integer { value.abs().copysign(old) } else { value };
    let value = if stored { encoding.decode(encoding.nearest(value)) } else { value };
    (class_of(value) == class_of(old)).then_some(value)
}

impl Spread {
    /// A case of one short row, repeated downward with other values of the same kinds. Row 0 is the case
    /// itself, so pixels keep their indices. Any other case is returned as it is.
    pub fn apply(self, case: &Case) -> Case {
        let fits = case.height == 1 && case.width <= WIDEST;
        if fits && self != Self::Nothing { self.widen(case, &mut Rng::with_seed(1), 1) } else { case.clone() }
    }

    /// The same, with other values in row 0 and in those inputs that have one value for a whole draw.
    pub fn reroll(self, case: &Case, rng: &mut Rng) -> Case {
        let fits = case.height == 1 && case.width <= WIDEST;
        if !fits || self == Self::Nothing {
            return case.clone();
        }
        let mut wide = self.widen(case, rng, 0);
        let seed = rng.u64(..);
        for draw in &mut wide.draws {
            // Draws with equal constants keep them equal, since a change may hide a stale state.
            let vary = |(channel, word): (usize, u32)| {
                let mut rng = Rng::with_seed(seed ^ u64::from(word) << 2 ^ channel as u64);
                fresh(&mut rng, Encoding::Unorm(8), Scalar::Float.number(word), false)
                    .map_or(word, |value| Scalar::Float.word(value))
            };
            draw.blend_factor =
                Colour(std::array::from_fn(|channel| vary((channel, draw.blend_factor.0[channel]))));
        }
        wide
    }

    /// The first `kept_rows` keep their values.
    fn widen(self, case: &Case, rng: &mut Rng, kept_rows: usize) -> Case {
        let mut wide = case.clone();
        wide.height =
            (ROWS / case.samples / case.bound_targets().count().clamp(1, 2) as u32).max(FEWEST_ROWS);
        let (width, rows) = (case.width as usize, wide.height as usize);
        for target in wide.targets.iter_mut().flatten() {
            let count = if target.start == Start::Upload { rows * width } else { 1 };
            let vary = |pixel: usize| {
                let mut texel = target.dest_at(pixel % width);
                for (channel, encoding) in target.format.channels().filter(|_| pixel / width >= kept_rows) {
                    let value = fresh(rng, encoding, encoding.decode(texel.0[channel]), true);
                    texel.0[channel] = value.map_or(texel.0[channel], |value| encoding.nearest(value));
                }
                texel
            };
            target.dest = (0..count).map(vary).collect();
        }
        for draw in &mut wide.draws {
            let (rect, dual_source) = (draw.rect, draw.blend.RenderTarget[0].is_dual_source());
            draw.rect.height = rows as u32;
            for (index, output) in draw.outputs.iter_mut().enumerate() {
                let Some(Output { scalar, components, colours }) = output else { continue };
                let own = case.target(if dual_source { 0 } else { index }).map(|target| target.format);
                let stand_in =
                    if *scalar == Scalar::Float { Format::R8G8B8A8Unorm } else { Format::R8G8B8A8Uint };
                let format = own.filter(|format| format.scalar() == *scalar).unwrap_or(stand_in);
                let row_length = colours.len().max(rect.area());
                let is_uniform =
                    colours.len() == 1 && (draw.source != ColourSource::Buffer || self != Self::Everything);
                let vary = |(position, colour): (usize, &Colour)| {
                    let varies = self == Self::Everything && position / row_length >= kept_rows;
                    Colour(std::array::from_fn(|channel| {
                        let word = colour.0[channel];
                        let value = (varies && channel < usize::from(*components))
                            .then(|| fresh(rng, encoding_for(format, channel), scalar.number(word), false));
                        value.flatten().map_or(word, |value| scalar.word(value))
                    }))
                };
                let count = if is_uniform { 1 } else { row_length * rows };
                *colours = colours.iter().cycle().take(count).enumerate().map(vary).collect();
            }
        }
        wide
    }
}
