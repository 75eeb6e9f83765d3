//! The pixels with which a sweep tells every state from its neighbours.

use super::exact_between;
use crate::{
    case::{Colour, Output, encoding_for},
    desc::ALPHA,
    format::{Encoding, FloatWidth, Format, Texel},
};
use fastrand::Rng;
use rustc_hash::FxHashMap;
use std::{cell::RefCell, rc::Rc};

pub(super) const PIXELS: usize = 16;
/// The length of a block, which is that of the widest group of pixels that GPUs treat as one. Blocks start at
/// multiples of it.
const BLOCK: usize = 32;

const LOW: (f64, f64) = (0.10, 0.24);
const MIDDLE: (f64, f64) = (0.30, 0.44);
const HIGH: (f64, f64) = (0.74, 0.92);
const NEGATIVE: (f64, f64) = (-0.7, -0.3);
const ABOVE_ONE: (f64, f64) = (1.2, 1.7);

/// Where the source and the destination lie. A sum of large terms saturates, and a difference shows
/// only with the right one larger, so each arrangement comes round in every channel.
const ARRANGEMENTS: [[(f64, f64); 2]; 8] = [
    [HIGH, LOW],
    [LOW, HIGH],
    [MIDDLE, MIDDLE],
    [HIGH, HIGH],
    [HIGH, MIDDLE],
    [MIDDLE, HIGH],
    [MIDDLE, LOW],
    [LOW, MIDDLE],
];

/// The same where either or both lie outside 0 to 1.
const WILD_ARRANGEMENTS: [[(f64, f64); 2]; 4] =
    [[ABOVE_ONE, MIDDLE], [NEGATIVE, HIGH], [MIDDLE, ABOVE_ONE], [HIGH, NEGATIVE]];

/// Which values a state is drawn with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variety {
    /// From 0 to 1, as in version 1 of the inputs.
    Unit,
    /// Eight such pixels, four that go beyond, and two each with a source alpha of 0 and of 1.
    Wide,
    /// A block of those, a block whose source alpha is 0, and one where it is 1.
    Blocks,
}

impl Variety {
    /// Where a channel's source and destination lie.
    fn ranges(self, pixel: usize, channel: usize) -> [(f64, f64); 2] {
        // Alpha meets each arrangement of colour in a different arrangement of its own.
        let turn = if channel == ALPHA { pixel + pixel / 8 * 3 } else { pixel + 3 * channel };
        let (tame, wild) = (ARRANGEMENTS[turn % 8], WILD_ARRANGEMENTS[(turn + pixel / 4) % 4]);
        let flat = |alpha, dest| if channel == ALPHA { [(alpha, alpha), dest] } else { tame };
        // In this order, an alpha of one bit still meets every combination of source, second source and destination.
        let dest_alpha = [NEGATIVE, ABOVE_ONE, tame[1], ABOVE_ONE][pixel % 4];
        match (pixel / BLOCK, pixel % PIXELS) {
            _ if self == Self::Unit => tame,
            (0, ..8) => tame,
            (0, ..12) => wild,
            (0, ..14) | (1, _) => flat(0.0, dest_alpha),
            _ => flat(1.0, dest_alpha),
        }
    }
}

/// The values of a sweep's pixels on one format. They do not depend on the seed, so what is shown
/// of their power holds for every sweep.
pub(super) struct SweepValues {
    pub dest: Vec<Texel>,
    pub sources: [Output; 2],
    pub constant: Colour,
}

impl SweepValues {
    /// Each thread keeps its own, since threads that share reference counts slow each other.
    pub fn of(format: Format, variety: Variety) -> Rc<Self> {
        thread_local!(static MADE: RefCell<FxHashMap<(Format, Variety), Rc<SweepValues>>> = RefCell::default());
        let make = || Rc::new(Self::new(format, variety));
        MADE.with_borrow_mut(|made| made.entry((format, variety)).or_insert_with(make).clone())
    }

    fn new(format: Format, variety: Variety) -> Self {
        let pixels = if variety == Variety::Blocks { 3 * BLOCK } else { PIXELS };
        let mut rng = Rng::with_seed(0);
        let mut values = |range: &dyn Fn(usize, usize) -> (f64, f64)| -> Vec<[f64; 4]> {
            let mut value = |pixel, channel| match range(pixel, channel) {
                // The format may not hold it, but the shader's output does.
                (low, high) if low < 0.0 || high > 1.0 => {
                    exact_between(&mut rng, Encoding::Float(FloatWidth::F16), low, high)
                }
                (low, high) => exact_between(&mut rng, encoding_for(format, channel), low, high),
            };
            (0..pixels).map(|pixel| std::array::from_fn(|channel| value(pixel, channel))).collect()
        };
        let source = values(&|pixel, channel| variety.ranges(pixel, channel)[0]);
        let dest = values(&|pixel, channel| variety.ranges(pixel, channel)[1]);
        let second = values(&|pixel, channel| match (variety, (pixel / 8 + pixel + channel) % 4) {
            (Variety::Wide, turn @ ..2) if (8..12).contains(&pixel) => [ABOVE_ONE, NEGATIVE][turn],
            (_, turn) => [HIGH, LOW, MIDDLE, (0.55, 0.68)][turn],
        });
        // A constant has one value for each channel, so red and alpha stay tame to tell its factors from 0 and 1.
        let constant = values(&|_, channel| match channel {
            1 if variety != Variety::Unit && format.encodings()[2].is_some() => (-0.24, -0.2),
            2 if variety != Variety::Unit => (1.2, 1.24),
            _ => [(0.62, 0.66), (0.2, 0.24), (0.8, 0.84), (0.28, 0.3)][channel],
        })[0];
        let scalar = format.scalar();
        let output = |values: &[[f64; 4]]| {
            Output::new(
                scalar,
                values.iter().map(|colour| Colour(colour.map(|value| scalar.word(value)))).collect(),
            )
        };
        Self {
            dest: dest.into_iter().map(|colour| format.nearest(colour)).collect(),
            sources: [output(&source), output(&second)],
            constant: if format.is_blendable() {
                Colour::from_floats(constant.map(|value| value as f32))
            } else {
                Colour::ONES
            },
        }
    }
}
