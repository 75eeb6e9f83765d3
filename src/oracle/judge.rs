//! The verdict on a whole image.

use super::{Difference, Layers, Note, Oracle, Spot};
use crate::{
    case::{Colour, Image, RuleSet},
    desc::{TARGET_SLOTS, WRITE_ALL},
    format::{Format, FormatClass},
    kernel,
    validate::ValidCase,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Ranges are measured on one pixel in this many. It is prime so as not to follow any layout.
const WIDTH_SAMPLING: usize = 251;

/// How much of one format was judged, and how strictly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FormatTally {
    /// Blend states drawn and judged, one for each target and draw.
    pub states: u64,
    /// Drawn pixels of which at least one channel was judged.
    pub pixels: u64,
    /// Channels of drawn samples.
    pub channels: u64,
    /// Those among them where anything was allowed.
    pub inconclusive_channels: u64,
    /// How many channels' ranges were measured.
    pub measured_channels: u64,
    /// The sum of those ranges' widths, in codes.
    pub measured_width: f64,
}

impl FormatTally {
    /// Adds another tally to this one.
    pub fn add(&mut self, other: &Self) {
        self.states += other.states;
        self.pixels += other.pixels;
        self.channels += other.channels;
        self.inconclusive_channels += other.inconclusive_channels;
        self.measured_channels += other.measured_channels;
        self.measured_width += other.measured_width;
    }

    /// How many codes a range's ends lay apart, on average.
    pub fn mean_width(&self) -> f64 {
        self.measured_width / self.measured_channels.max(1) as f64
    }

    /// The share of channels where anything was allowed.
    pub fn inconclusive_share(&self) -> f64 {
        self.inconclusive_channels as f64 / self.channels.max(1) as f64
    }
}

/// The verdict on an image.
#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// Every channel that holds something the case's rules refuse, pixel by pixel.
    pub wrong: Vec<Spot>,
    /// The first spot to show each legal difference from Direct3D.
    pub notes: BTreeMap<Note, Spot>,
    /// What was judged.
    pub tallies: BTreeMap<Format, FormatTally>,
}

impl Judgement {
    /// Whether something was drawn, and anything was allowed in all of it.
    pub fn is_inconclusive(&self) -> bool {
        self.tallies.values().any(|tally| tally.channels > 0)
            && self.tallies.values().all(|tally| tally.pixels == 0)
    }
}

/// Whether a colour is too ordinary to overflow or leave a result undefined.
#[inline]
fn is_tame(colour: Colour) -> bool {
    colour.0.iter().all(|word| word & 0x7fff_ffff <= 64f32.to_bits())
}

struct Judge<'a> {
    case: &'a ValidCase,
    layers: &'a Layers,
    oracle: Oracle<'a>,
    observed: &'a Image,
    expected: Image,
    /// For each draw, the slots on which it has had a channel judged.
    judged_slots: Vec<u8>,
    tallies: [FormatTally; TARGET_SLOTS],
    judgement: Judgement,
}

/// Judges what a device drew, by the rules that admitted the case.
///
/// # Panics
/// If the image does not [fit](Image::fits) the case.
pub fn judge(case: &ValidCase, layers: &Layers, observed: &Image) -> Judgement {
    assert!(observed.fits(case), "the image is not of this case");
    let mut judge = Judge {
        case,
        layers,
        oracle: Oracle::new(case, layers),
        observed,
        expected: kernel::run(case),
        judged_slots: vec![0; case.draws.len()],
        tallies: Default::default(),
        judgement: Judgement::default(),
    };
    (0..case.pixel_count()).for_each(|pixel| judge.pixel(pixel));
    for (slot, target) in case.bound_targets() {
        judge.tallies[slot].states =
            judge.judged_slots.iter().filter(|&slots| slots >> slot & 1 == 1).count() as u64;
        judge.judgement.tallies.entry(target.format).or_default().add(&judge.tallies[slot]);
    }
    judge.judgement
}

impl Judge<'_> {
    /// The channels that need their range worked out. The kernel's result always lies in range, so
    /// a channel that equals it is right, and with tame inputs it is also conclusive.
    #[inline]
    fn doubtful(&self, pixel: usize, sample: usize) -> [u8; TARGET_SLOTS] {
        let (case, index) = (self.case, pixel * self.case.samples as usize + sample);
        let draw = match *self.layers.at(pixel) {
            [] => None,
            [draw] if !case.states()[draw as usize].alpha_to_coverage => Some(&case.draws[draw as usize]),
            _ => return [WRITE_ALL; TARGET_SLOTS],
        };
        let (x, y) = case.position(pixel);
        let offset = draw.and_then(|draw| draw.rect.offset_of(x, y)).unwrap_or(0);
        let output_is_tame = |slot: usize| {
            draw.is_none_or(|draw| {
                draw.output(slot).is_none_or(|output| is_tame(output.colour_at(draw.rect, offset, sample)))
            })
        };
        let shared_are_tame = draw.is_none_or(|draw| is_tame(draw.blend_factor)) && output_is_tame(1);
        let mut doubtful = [0; TARGET_SLOTS];
        for (slot, target) in case.bound_targets() {
            let tame = match target.format.class() {
                FormatClass::Uint | FormatClass::Sint => draw.is_none(),
                FormatClass::SmallFloat | FormatClass::Float32
                    if !is_tame(Colour(target.dest_at(pixel).0)) =>
                {
                    false
                }
                _ => shared_are_tame && output_is_tame(slot) && target.format.is_drawn(),
            };
            let (observed, expected) =
                (self.observed.targets[slot][index].0, self.expected.targets[slot][index].0);
            let differing = (0..4)
                .fold(0, |mask, channel| mask | u8::from(observed[channel] != expected[channel]) << channel);
            doubtful[slot] = if tame { differing } else { WRITE_ALL };
        }
        doubtful
    }

    fn pixel(&mut self, pixel: usize) {
        let (case, draws) = (self.case, self.layers.at(pixel));
        let mut conclusive = 0u8;
        let mut inconclusive = [0; TARGET_SLOTS];
        for sample in 0..case.samples as usize {
            let doubtful = self.doubtful(pixel, sample);
            let open =
                if doubtful == [0; TARGET_SLOTS] { doubtful } else { self.sample(pixel, sample, doubtful) };
            for (slot, target) in case.bound_targets() {
                inconclusive[slot] += open[slot].count_ones();
                conclusive |= u8::from(
                    open[slot] == 0 || (open[slot].count_ones() as usize) < target.format.channels().count(),
                ) << slot;
            }
        }
        for (slot, target) in case.bound_targets() {
            let mut writers = draws
                .iter()
                .map(|&draw| draw as usize)
                .filter(|&draw| case.output_for(draw, slot).is_some())
                .peekable();
            if writers.peek().is_none() {
                continue;
            }
            let tally = &mut self.tallies[slot];
            tally.channels += target.format.channels().count() as u64 * u64::from(case.samples);
            tally.inconclusive_channels += u64::from(inconclusive[slot]);
            if conclusive >> slot & 1 == 1 {
                tally.pixels += 1;
                writers.for_each(|draw| self.judged_slots[draw] |= 1 << slot);
            }
            if pixel.is_multiple_of(WIDTH_SAMPLING) {
                let allowed = self.oracle.allowed_texel(Spot { slot, pixel, ..Spot::default() });
                for (channel, encoding) in
                    target.format.channels().filter(|&(channel, _)| !allowed[channel].is_any())
                {
                    tally.measured_channels += 1;
                    tally.measured_width += allowed[channel].width(encoding);
                }
            }
        }
    }

    /// Judges the doubtful channels of a sample, and returns those where anything was allowed.
    fn sample(&mut self, pixel: usize, sample: usize, doubtful: [u8; TARGET_SLOTS]) -> [u8; TARGET_SLOTS] {
        let index = pixel * self.case.samples as usize + sample;
        let observed = |slot: usize| self.observed.targets[slot][index];
        let spots = |masks: [u8; TARGET_SLOTS]| {
            let all = (0..TARGET_SLOTS)
                .flat_map(move |slot| (0..4).map(move |channel| Spot { slot, pixel, sample, channel }));
            all.filter(move |spot| masks[spot.slot] >> spot.channel & 1 == 1)
        };
        let verdict = self.oracle.judge_sample(pixel, sample, doubtful, observed);
        if verdict.wrong != [0; TARGET_SLOTS] {
            self.judgement.wrong.extend(spots(verdict.wrong));
        } else if let (&[draw], Some(direct3d)) = (self.layers.at(pixel), self.oracle.by_direct3d())
            && self.case.rules() != RuleSet::Direct3d
        {
            for spot in spots(direct3d.judge_sample(pixel, sample, doubtful, observed).wrong) {
                let word = observed(spot.slot).0[spot.channel];
                if let Some(difference) =
                    Difference::behind(self.case, self.oracle, draw as usize, spot, word)
                    && let Some(target) = self.case.target(spot.slot)
                {
                    self.judgement.notes.entry(Note::new(difference, target.format.class())).or_insert(spot);
                }
            }
        }
        verdict.inconclusive
    }
}
