//! Widens a tiny case to many values, so that a bug's showing does not rest on one lucky pixel.

use crate::{
    case::{Case, Colour, ColourSource, Output, Start, encoding_for, to_common_scale},
    cause::ValueClass,
    desc::ALPHA,
    format::{Encoding, Format, Scalar},
    generate::exact_between,
};
use fastrand::Rng;

const ROWS: u32 = 24;
const WIDEST: u32 = 4;

/// A fresh value for a channel of a row, or `None` to keep the old one. What is not ordinary is
/// kept, since the bug may need it; and some rows keep half of the rest, in case it needs 0 or 1.
fn fresh(rng: &mut Rng, row: u32, encoding: Encoding, old: f64) -> Option<f64> {
    let scaled = to_common_scale(encoding, old);
    let integer = matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_));
    let ordinary =
        if integer { (0.0..=1.0).contains(&scaled) } else { ValueClass::of(scaled) == ValueClass::Ordinary };
    // Small values keep sums from saturating, and mixed ones keep differences from vanishing.
    let highest = if rng.u8(..3) == 0 { 0.4 } else { 1.0 };
    let value = exact_between(rng, encoding, 0.0, highest);
    (ordinary && row > 0 && (row % 4 != 1 || rng.bool())).then_some(if integer {
        value.abs().min(encoding.limits().1)
    } else {
        value
    })
}

/// Which values vary over a widened case. Hardware takes some shortcuts only where a whole block of
/// pixels has the same source, so a bug may not survive the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// Sources and destinations.
    Everything,
    /// All but the sources' alpha.
    KeepingSourceAlpha,
    /// Destinations alone.
    Destinations,
    /// None: the case stays as it is.
    Nothing,
}

impl Spread {
    /// Those that widen a case, most telling first.
    pub const WIDENING: [Self; 3] = [Self::Everything, Self::KeepingSourceAlpha, Self::Destinations];

    /// A case of one short row, repeated downward with other ordinary values. Row 0 is the case
    /// itself, so pixels keep their indices. Any other case is returned as it is.
    pub fn apply(self, case: &Case) -> Case {
        let fits = case.height == 1 && case.width <= WIDEST;
        if fits && self != Self::Nothing { widen(case, self) } else { case.clone() }
    }

    fn varies_source(self, channel: usize) -> bool {
        self == Self::Everything || (self == Self::KeepingSourceAlpha && channel != ALPHA)
    }
}

fn widen(case: &Case, spread: Spread) -> Case {
    let mut wide = case.clone();
    wide.height = ROWS;
    let mut rng = Rng::with_seed(1);
    for target in wide.targets.iter_mut().flatten().filter(|target| target.start == Start::Upload) {
        let pixels = (0..ROWS).flat_map(|row| (0..case.width as usize).map(move |column| (row, column)));
        target.dest = pixels
            .map(|(row, column)| {
                let mut texel = target.dest_at(column);
                for (channel, encoding) in target.format.channels() {
                    let value = fresh(&mut rng, row, encoding, encoding.decode(texel.0[channel]));
                    texel.0[channel] = value.map_or(texel.0[channel], |value| encoding.nearest(value));
                }
                texel
            })
            .collect();
    }
    for draw in &mut wide.draws {
        let (rect, dual_source) = (draw.rect, draw.blend.RenderTarget[0].is_dual_source());
        draw.rect.height = ROWS;
        for (index, output) in draw.outputs.iter_mut().enumerate() {
            let may_vary =
                |output: &&mut Output| draw.source == ColourSource::Buffer || output.colours.len() > 1;
            let Some(output) = output.as_mut().filter(may_vary) else { continue };
            let own = case
                .target(if dual_source { 0 } else { index })
                .map(|target| target.format)
                .filter(|format| format.scalar() == output.scalar);
            let format = own.unwrap_or(if output.scalar == Scalar::Float {
                Format::R8G8B8A8Unorm
            } else {
                Format::R8G8B8A8Uint
            });
            let row_length = output.colours.len().max(rect.area());
            let old = output.colours.iter().cycle().take(row_length * ROWS as usize).enumerate();
            let vary = |(position, colour): (usize, &Colour)| {
                Colour(std::array::from_fn(|channel| {
                    let (row, word) = (
                        if spread.varies_source(channel) { (position / row_length) as u32 } else { 0 },
                        colour.0[channel],
                    );
                    fresh(&mut rng, row, encoding_for(format, channel), output.scalar.number(word))
                        .map_or(word, |value| output.scalar.word(value))
                }))
            };
            output.colours = old.map(vary).collect();
        }
    }
    wide
}
