//! The verdict on a whole image.

use super::{Difference, Layers, Note, Oracle, SampleVerdict, Spot, sample::coarse_channels};
use crate::{
    case::{ALL_SLOTS, Colour, Image, RuleSet, Target},
    desc::WRITE_ALL,
    format::{Format, FormatClass, Texel},
    kernel,
    validate::ValidCase,
};
use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Ranges are measured on one pixel in this many. It is prime so as not to follow any layout.
const WIDTH_SAMPLING: usize = 251;

/// How much of one format was judged, and how strictly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Judgement {
    /// Every channel that holds something the case's rules refuse, pixel by pixel.
    pub wrong: Vec<Spot>,
    /// The first spot to show each legal difference from Direct3D.
    pub notes: BTreeMap<Note, Spot>,
    /// What was judged.
    pub tallies: BTreeMap<Format, FormatTally>,
    /// For each draw, a bit for each slot on which a channel was judged.
    #[doc(hidden)]
    pub judged_slots: Vec<u16>,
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

/// A bound target, with what the loop over its pixels needs at hand.
struct Bound<'a> {
    slot: usize,
    target: &'a Target,
    class: FormatClass,
    channels: u32,
    coarse_channels: u8,
    observed: &'a [Texel],
    expected: &'a [Texel],
}

struct ImageJudge<'a> {
    case: &'a ValidCase,
    layers: &'a Layers,
    oracle: Oracle<'a>,
    observed: &'a Image,
    bound: &'a [Bound<'a>],
    /// For each draw, the slots that it writes.
    written_slots: Vec<u16>,
    /// For each draw, those on which it has had a channel judged.
    judged_slots: Vec<u16>,
    tallies: [FormatTally; ALL_SLOTS],
    judgement: Judgement,
    /// The last pixel to need ranges whose inputs differed from those of the one before it.
    first_of_run: Option<usize>,
    /// In a [large](crate::case::Case::is_large) case, the first pixel under each list of draws. It stands for them
    /// all, wherever they lie.
    first_under: Option<FxHashMap<&'a [u32], usize>>,
    /// The verdicts on pixels like such a one, by that pixel, a sample's number and what each slot held there.
    verdicts: FxHashMap<(usize, usize, [Texel; ALL_SLOTS]), SampleVerdict>,
}

/// Judges what a device drew, by the rules that admitted the case.
///
/// # Panics
/// If the image does not [fit](Image::fits) the case.
pub fn judge(case: &ValidCase, layers: &Layers, observed: &Image) -> Judgement {
    assert!(observed.fits(case), "the image is not of this case");
    let expected = kernel::run(case);
    let bind = |(slot, target): (usize, _)| {
        let &Target { format, .. } = target;
        let (observed, expected) = (&observed.targets[slot][..], &expected.targets[slot][..]);
        Bound {
            slot,
            target,
            class: format.class(),
            channels: format.channels().count() as u32,
            coarse_channels: coarse_channels(format),
            observed,
            expected,
        }
    };
    let bound: Vec<_> = case.attachments().map(bind).collect();
    let slots_of = |draw| {
        bound.iter().fold(0, |slots, bound| slots | u16::from(case.reaches(draw, bound.slot)) << bound.slot)
    };
    let mut judge = ImageJudge {
        case,
        layers,
        oracle: Oracle::new(case, layers),
        observed,
        bound: &bound,
        written_slots: (0..case.draws.len()).map(slots_of).collect(),
        judged_slots: vec![0; case.draws.len()],
        tallies: Default::default(),
        judgement: Judgement::default(),
        first_of_run: None,
        first_under: case.is_large().then(FxHashMap::default),
        verdicts: FxHashMap::default(),
    };
    let mut pixel = 0;
    while pixel < case.pixel_count() {
        let copies = judge.copies_from(pixel);
        judge.pixels(pixel, copies);
        pixel += copies;
    }
    for &Bound { slot, target, .. } in &bound {
        judge.tallies[slot].states =
            judge.judged_slots.iter().filter(|&slots| slots >> slot & 1 == 1).count() as u64;
        judge.judgement.tallies.entry(target.format).or_default().add(&judge.tallies[slot]);
    }
    Judgement { judged_slots: judge.judged_slots, ..judge.judgement }
}

const NONE: [u8; ALL_SLOTS] = [0; ALL_SLOTS];

/// The channels of a sample that are in each slot's mask.
fn spots(pixel: usize, sample: usize, masks: [u8; ALL_SLOTS]) -> impl Iterator<Item = Spot> {
    let all = (0..ALL_SLOTS)
        .filter(move |&slot| masks[slot] != 0)
        .flat_map(move |slot| (0..4).map(move |channel| Spot { slot, pixel, sample, channel }));
    all.filter(move |spot| masks[spot.slot] >> spot.channel & 1 == 1)
}

impl<'a> ImageJudge<'a> {
    /// The channels that need their range worked out, and whether all are sure to be conclusive.
    /// The kernel's result always lies in range, so a channel that equals it is right, and with tame
    /// inputs it is also conclusive unless it is coarse.
    #[inline]
    fn doubtful(&self, pixel: usize, sample: usize) -> ([u8; ALL_SLOTS], bool) {
        let (case, index) = (self.case, pixel * self.case.samples as usize + sample);
        let draw = match *self.layers.at(pixel) {
            [] => None,
            [draw] if !case.states()[draw as usize].alpha_to_coverage => Some(&case.draws[draw as usize]),
            _ => return ([WRITE_ALL; ALL_SLOTS], false),
        };
        let (x, y) = case.position(pixel);
        let offset = draw.and_then(|draw| draw.rect.offset_of(x, y)).unwrap_or(0);
        let output_is_tame = |slot: usize| {
            draw.is_none_or(|draw| {
                draw.output(slot).is_none_or(|output| is_tame(output.colour_at(draw.rect, offset, sample)))
            })
        };
        let is_whole = |draw: &crate::case::Draw| {
            case.gaps().0.is_empty()
                || (!draw.lacks_second_source()
                    && draw.outputs.iter().flatten().all(|output| output.components == 4))
        };
        let shared_are_tame =
            draw.is_none_or(|draw| is_tame(draw.blend_factor) && is_whole(draw)) && output_is_tame(1);
        let (mut doubtful, mut all_tame) = (NONE, true);
        for bound in self.bound {
            let tame = match bound.class {
                FormatClass::Uint | FormatClass::Sint => draw.is_none(),
                FormatClass::SmallFloat | FormatClass::Float32
                    if !is_tame(Colour(bound.target.dest_at(pixel).0)) =>
                {
                    false
                }
                _ => shared_are_tame && output_is_tame(bound.slot) && bound.target.format.is_drawn(),
            };
            let (observed, expected) = (bound.observed[index].0, bound.expected[index].0);
            let differing = (0..4)
                .fold(0, |mask, channel| mask | u8::from(observed[channel] != expected[channel]) << channel);
            let coarse = if draw.is_some() { bound.coarse_channels } else { 0 };
            doubtful[bound.slot] = if tame { differing | coarse } else { WRITE_ALL };
            all_tame &= tame && coarse == 0;
        }
        (doubtful, all_tame)
    }

    /// How many pixels in a row get the same as this one, and hold the same.
    #[inline]
    fn copies_from(&self, pixel: usize) -> usize {
        if self.first_under.is_none() {
            return 1;
        }
        let is_copy = |&other: &usize| {
            self.layers.at(other) == self.layers.at(pixel)
                && self.observed.holds_alike(self.case.samples as usize, pixel, other)
        };
        1 + (pixel + 1..self.case.pixel_count()).take_while(is_copy).count()
    }

    /// The samples that each of some draws may cover, unless one gives them colours of their own. Two samples of a pixel
    /// that the same draws cover, and that hold the same, have the same verdict.
    #[inline]
    fn samples_covered<'d>(
        &self,
        draws: &'d [u32],
    ) -> Option<impl Iterator<Item = u32> + Clone + use<'a, 'd>> {
        let case = self.case;
        let draws = draws.iter().map(move |&draw| &case.draws[draw as usize]);
        (case.samples > 1 && !draws.clone().any(|draw| draw.per_sample))
            .then(|| draws.map(|draw| draw.sample_mask & draw.coverage.unwrap_or(u32::MAX)))
    }

    /// Judges a pixel, and counts it for each of its `copies`.
    fn pixels(&mut self, pixel: usize, copies: usize) {
        let (samples, draws) = (self.case.samples, self.layers.at(pixel));
        let mut inconclusive = [0; ALL_SLOTS];
        let (mut model, first_wrong) = (None, self.judgement.wrong.len());
        let (covering, mut distinct) =
            (self.samples_covered(draws), ArrayVec::<(usize, SampleVerdict), 4>::new());
        for sample in 0..samples as usize {
            let is_twin = |&&(other, _): &&(usize, _)| {
                let first = pixel * samples as usize;
                covering
                    .clone()
                    .is_some_and(|mut masks| masks.all(|mask| (mask >> sample ^ mask >> other) & 1 == 0))
                    && self
                        .bound
                        .iter()
                        .all(|bound| bound.observed[first + sample] == bound.observed[first + other])
            };
            let verdict = distinct.iter().find(is_twin).map(|twin| twin.1).unwrap_or_else(|| {
                let verdict = match self.doubtful(pixel, sample) {
                    (NONE, _) => SampleVerdict::default(),
                    (doubtful, tame) => match *model.get_or_insert_with(|| self.model_for(pixel)) {
                        Some(model) => self.sample_like(model, pixel, sample, doubtful, tame),
                        None => self.sample(pixel, sample, doubtful, tame),
                    },
                };
                // With more kinds of sample than fit, the rest are judged one by one.
                _ = distinct.try_push((sample, verdict));
                verdict
            });
            if verdict.wrong != NONE {
                self.judgement.wrong.extend(spots(pixel, sample, verdict.wrong));
            }
            inconclusive =
                std::array::from_fn(|slot| inconclusive[slot] + verdict.inconclusive[slot].count_ones());
        }
        if copies > 1 {
            let own = self.judgement.wrong[first_wrong..].to_vec();
            let others = (pixel + 1..pixel + copies).take_while(|_| !own.is_empty());
            self.judgement
                .wrong
                .extend(others.flat_map(|pixel| own.iter().map(move |&spot| Spot { pixel, ..spot })));
        }
        let written = draws.iter().fold(0, |slots, &draw| slots | self.written_slots[draw as usize]);
        let mut judged = 0;
        for bound in self.bound.iter().filter(|bound| written >> bound.slot & 1 == 1) {
            let (tally, channels) = (&mut self.tallies[bound.slot], bound.channels * samples);
            let conclusive = inconclusive[bound.slot] < channels;
            tally.channels += u64::from(channels) * copies as u64;
            tally.inconclusive_channels += u64::from(inconclusive[bound.slot]) * copies as u64;
            tally.pixels += u64::from(conclusive) * copies as u64;
            judged |= u16::from(conclusive) << bound.slot;
            if pixel.is_multiple_of(WIDTH_SAMPLING) {
                let allowed = self.oracle.allowed_texel(Spot { slot: bound.slot, pixel, ..Spot::default() });
                for (channel, encoding) in
                    bound.target.format.channels().filter(|&(channel, _)| !allowed[channel].is_any())
                {
                    tally.measured_channels += 1;
                    tally.measured_width += allowed[channel].width(encoding);
                }
            }
        }
        draws
            .iter()
            .for_each(|&draw| self.judged_slots[draw as usize] |= judged & self.written_slots[draw as usize]);
    }

    /// A pixel with the same inputs, whose verdicts are kept. With none, this one starts the next run.
    fn model_for(&mut self, pixel: usize) -> Option<usize> {
        if let Some(first_under) = &mut self.first_under {
            return Some(*first_under.entry(self.layers.at(pixel)).or_insert(pixel));
        }
        let model = self.first_of_run.filter(|&first| self.oracle.treats_alike(first, pixel));
        if model.is_none() {
            self.first_of_run = Some(pixel);
            if !self.verdicts.is_empty() {
                self.verdicts = FxHashMap::default();
            }
        }
        model
    }

    /// What [`Self::sample`] gives, worked out once for each result among the pixels like `model`.
    fn sample_like(
        &mut self,
        model: usize,
        pixel: usize,
        sample: usize,
        doubtful: [u8; ALL_SLOTS],
        tame: bool,
    ) -> SampleVerdict {
        let (index, mut held) = (pixel * self.case.samples as usize + sample, [Texel::default(); ALL_SLOTS]);
        self.bound.iter().for_each(|bound| held[bound.slot] = bound.observed[index]);
        if let Some(&verdict) = self.verdicts.get(&(model, sample, held)) {
            return verdict;
        }
        let verdict = self.sample(pixel, sample, doubtful, tame);
        self.verdicts.insert((model, sample, held), verdict);
        verdict
    }

    /// Judges the doubtful channels of a sample, and notes its legal differences from Direct3D.
    fn sample(
        &mut self,
        pixel: usize,
        sample: usize,
        doubtful: [u8; ALL_SLOTS],
        tame: bool,
    ) -> SampleVerdict {
        let index = pixel * self.case.samples as usize + sample;
        let observed = |slot: usize| self.observed.targets[slot][index];
        let draws = self.layers.at(pixel);
        let direct3d =
            self.oracle.by_direct3d().filter(|_| self.case.rules() != RuleSet::Direct3d && draws.len() == 1);
        let unportable =
            direct3d.map(|direct3d| direct3d.judge_sample(pixel, sample, doubtful, observed).wrong);
        // On tame inputs the other rules allow all that Direct3D does.
        if tame && unportable == Some(NONE) {
            return SampleVerdict::default();
        }
        let verdict = self.oracle.judge_sample(pixel, sample, doubtful, observed);
        if verdict.wrong != NONE {
            return verdict;
        }
        for spot in spots(pixel, sample, unportable.unwrap_or(NONE)) {
            let word = observed(spot.slot).0[spot.channel];
            if let Some(difference) =
                Difference::behind(self.case, self.oracle, draws[0] as usize, spot, word)
                && let Some(target) = self.case.target(spot.slot)
            {
                self.judgement.notes.entry(Note::new(difference, target.format.class())).or_insert(spot);
            }
        }
        verdict
    }
}
