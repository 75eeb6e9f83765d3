//! The pixels with which a sweep tells every state from its neighbours.

use super::exact_between;
use crate::{
    case::{Colour, Output, encoding_for},
    desc::ALPHA,
    format::{Format, Texel},
};
use fastrand::Rng;
use std::{cell::RefCell, collections::HashMap, rc::Rc};

const PIXELS: usize = 16;

const LOW: (f64, f64) = (0.10, 0.24);
const MIDDLE: (f64, f64) = (0.30, 0.44);
const HIGH: (f64, f64) = (0.74, 0.92);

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

/// The values of a sweep's pixels on one format. They do not depend on the seed, so what is shown
/// of their power holds for every sweep.
pub(super) struct SweepValues {
    pub dest: Vec<Texel>,
    pub sources: [Output; 2],
    pub constant: Colour,
}

impl SweepValues {
    /// Each thread keeps its own, since threads that share reference counts slow each other.
    pub fn of(format: Format) -> Rc<Self> {
        thread_local!(static MADE: RefCell<HashMap<Format, Rc<SweepValues>>> = RefCell::default());
        MADE.with_borrow_mut(|made| made.entry(format).or_insert_with(|| Rc::new(Self::new(format))).clone())
    }

    fn new(format: Format) -> Self {
        let mut rng = Rng::with_seed(0);
        let mut values = |range: &dyn Fn(usize, usize) -> (f64, f64)| -> Vec<[f64; 4]> {
            let mut value = |pixel, channel| {
                let (low, high) = range(pixel, channel);
                exact_between(&mut rng, encoding_for(format, channel), low, high)
            };
            (0..PIXELS).map(|pixel| std::array::from_fn(|channel| value(pixel, channel))).collect()
        };
        // Alpha meets each arrangement of colour in a different arrangement of its own.
        let arrangement = |pixel: usize, channel: usize| {
            let turn = if channel == ALPHA { pixel + pixel / 8 * 3 } else { pixel + 3 * channel };
            ARRANGEMENTS[turn % 8]
        };
        let source = values(&|pixel, channel| arrangement(pixel, channel)[0]);
        let dest = values(&|pixel, channel| arrangement(pixel, channel)[1]);
        let second =
            values(&|pixel, channel| [HIGH, LOW, MIDDLE, (0.55, 0.68)][(pixel / 8 + pixel + channel) % 4]);
        let constant =
            values(&|_, channel| [(0.62, 0.66), (0.2, 0.24), (0.8, 0.84), (0.28, 0.3)][channel])[0];
        let scalar = format.scalar();
        let output = |values: &[[f64; 4]]| Output {
            scalar,
            colours: values.iter().map(|colour| Colour(colour.map(|value| scalar.word(value)))).collect(),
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
