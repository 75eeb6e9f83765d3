//! Judges a sweep's images by results that have been judged before.
//!
//! A sweep draws every state on the same pixels, and what a channel may hold depends only on its own equation. So
//! millions of pairs of equations have a few thousand results, and most need only be compared with an earlier one.

use super::{FormatTally, Judgement, Layers, Oracle, Spot};
use crate::{
    case::{ALL_SLOTS, Image},
    desc::{BlendOp, Enumeration, Equation, Factor},
    format::{Encoding, Format, Texel},
    validate::ValidCase,
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::{
    cell::LazyCell,
    sync::{Arc, OnceLock},
};

/// One more than the highest number of a factor, and of an op.
const FACTORS: usize = Factor::ALL[Factor::ALL.len() - 1] as usize + 1;
const OPS: usize = BlendOp::ALL[BlendOp::ALL.len() - 1] as usize + 1;

/// What one channel of a draw's pixels held, all of which was allowed.
struct Precedent {
    words: Vec<u32>,
    /// A bit for each pixel where anything was.
    inconclusive: u128,
    /// The width of one pixel's range, in codes.
    width: Option<f64>,
}

/// A format's precedents, by equation and channel. A channel that is not written has the first place.
type Table = Vec<[OnceLock<Box<Precedent>>; 4]>;

fn place(equation: Option<Equation>) -> usize {
    equation
        .map_or(0, |Equation { src, dest, op }| (src as usize * FACTORS + dest as usize) * OPS + op as usize)
}

/// The results that one device has rightly given in a sweep.
#[derive(Default)]
pub struct Precedents {
    /// By format, pixels to a draw, and whether Direct3D had to allow them too.
    tables: Mutex<FxHashMap<(Format, u32, bool), Arc<Table>>>,
}

impl Precedent {
    /// Judges a channel of some pixels from `first` on, unless one is wrong or needs a portability note.
    fn of(oracle: Oracle, first: Spot, encoding: Encoding, texels: &[Texel], sampled: usize) -> Option<Self> {
        let (Spot { slot, channel, .. }, mut wanted, mut inconclusive) = (first, [0; ALL_SLOTS], 0);
        wanted[slot] = 1 << channel;
        for (offset, &texel) in texels.iter().enumerate() {
            let judge = |oracle: Oracle| oracle.judge_sample(first.pixel + offset, 0, wanted, |_| texel);
            let verdict = judge(oracle);
            if verdict.wrong[slot] != 0 || oracle.by_direct3d().is_some_and(|own| judge(own).wrong[slot] != 0)
            {
                return None;
            }
            inconclusive |= u128::from(verdict.inconclusive[slot] != 0) << offset;
        }
        let allowed = oracle.allowed(Spot { pixel: first.pixel + sampled % texels.len(), ..first });
        Some(Self {
            words: texels.iter().map(|texel| texel.0[channel]).collect(),
            inconclusive,
            width: (!allowed.is_any()).then(|| allowed.width(encoding)),
        })
    }
}

impl Precedents {
    /// The verdict on a batch of a sweep whose channels are [independent](crate::generate::Sweep::has_independent_channels),
    /// if nothing in it is wrong or worth a note. Otherwise [`judge`](super::judge) must say what is.
    pub fn pass(&self, case: &ValidCase, observed: &Image) -> Option<Judgement> {
        let (format, pixels) = (case.target(0)?.format, case.draws.first()?.rect.width);
        if case.states()[0].logic_op_enable || !observed.fits(case) {
            return None;
        }
        let empty = || Arc::new((0..FACTORS * FACTORS * OPS).map(|_| Default::default()).collect());
        let key = (format, pixels, case.is_defined_by_direct3d());
        let table = self.tables.lock().entry(key).or_insert_with(empty).clone();
        let layers = LazyCell::new(|| Layers::of(case));
        let (mut tally, mut judged_slots) = (FormatTally::default(), vec![0; case.draws.len()]);
        for (slot, target) in case.bound_targets() {
            let (texels, mut end) = (&observed.targets[slot], 0);
            for (draw, state) in
                case.states().iter().enumerate().filter(|&(draw, _)| case.reaches(draw, slot))
            {
                let (state, rect) = (state.target(slot), case.draws[draw].rect);
                let first = (rect.y * case.width + rect.x) as usize;
                (texels[end..first] == target.dest[end..first]).then_some(())?;
                end = first + pixels as usize;
                let (own, mut all_inconclusive) = (&texels[first..end], u128::MAX);
                for (channel, encoding) in format.channels() {
                    let place = place(state.writes(channel).then(|| state.equation(channel)));
                    let (cell, spot) =
                        (&table[place][channel], Spot { slot, pixel: first, sample: 0, channel });
                    let is_same = |known: &&Precedent| {
                        known
                            .words
                            .iter()
                            .zip(own)
                            .fold(0, |bits, (word, texel)| bits | word ^ texel.0[channel])
                            == 0
                    };
                    let fresh;
                    let precedent = match cell.get().map(Box::as_ref).filter(is_same) {
                        Some(known) => known,
                        None => {
                            let oracle = Oracle::new(case, &layers);
                            fresh = cell.set(Precedent::of(oracle, spot, encoding, own, place / OPS)?.into());
                            fresh.as_ref().err().or(cell.get())?
                        }
                    };
                    all_inconclusive &= precedent.inconclusive;
                    tally.channels += u64::from(pixels);
                    tally.inconclusive_channels += u64::from(precedent.inconclusive.count_ones());
                    tally.measured_channels += u64::from(precedent.width.is_some());
                    tally.measured_width += precedent.width.unwrap_or(0.0);
                }
                let conclusive = pixels - all_inconclusive.count_ones();
                tally.pixels += u64::from(conclusive);
                tally.states += u64::from(conclusive > 0);
                judged_slots[draw] |= u16::from(conclusive > 0) << slot;
            }
            (texels[end..] == target.dest[end..]).then_some(())?;
        }
        Some(Judgement { tallies: [(format, tally)].into(), judged_slots, ..Judgement::default() })
    }
}
