//! What a sample may hold once every draw has passed over it.

use super::{
    Allowed, Covered, Deviations, Fragment, IN_ORDER, channel::Channel, depth::DepthSample, span::Span,
};
use crate::{
    case::{ALL_SLOTS, DEPTH_SLOT, RuleSet, Spot, Start, Target},
    desc::{ALPHA, WRITE_ALL},
    format::{Encoding, Format, Texel},
    validate::ValidCase,
};
use arrayvec::ArrayVec;

/// Something that writes to a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The upload or clear that gives it its starting contents.
    Start,
    /// The draw with this index.
    Draw(usize),
}

/// Edits what a step brings to a spot's sample.
pub type Hypothesis<'a> = &'a dyn Fn(Step, Spot, &mut Fragment);

/// The draws that cover each pixel of a case.
pub struct Layers {
    starts: Vec<u32>,
    draws: Vec<u32>,
}

impl Layers {
    /// Indexes a case's draws by pixel.
    pub fn of(case: &ValidCase) -> Self {
        let mut starts = vec![0; case.pixel_count() + 1];
        for draw in &case.draws {
            draw.rect.pixels(case.width).for_each(|pixel| starts[pixel] += 1);
        }
        (1..starts.len()).for_each(|pixel| starts[pixel] += starts[pixel - 1]);
        let mut draws = vec![0; starts[case.pixel_count()] as usize];
        for (index, draw) in case.draws.iter().enumerate().rev() {
            draw.rect.pixels(case.width).for_each(|pixel| {
                starts[pixel] -= 1;
                draws[starts[pixel] as usize] = index as u32;
            });
        }
        Self { starts, draws }
    }

    /// The indices of the draws over a pixel, in order.
    #[inline]
    pub fn at(&self, pixel: usize) -> &[u32] {
        &self.draws[self.starts[pixel] as usize..self.starts[pixel + 1] as usize]
    }
}

/// How many of the driver's coverage choices on a sample are followed separately. Later ones are
/// merged, which allows more.
const MOST_CHOICES: usize = 4;

/// One way for the driver to decide the draws whose coverage is its choice.
#[derive(Clone, Copy)]
struct Outcome<'a> {
    choices: &'a [u32],
    covered: u32,
}

impl Outcome<'_> {
    const UNDECIDED: Self = Self { choices: &[], covered: 0 };

    fn decide(self, draw: u32) -> Covered {
        match self.choices.iter().position(|&choice| choice == draw) {
            Some(bit) if self.covered >> bit & 1 == 1 => Covered::Yes,
            Some(_) => Covered::No,
            None => Covered::Maybe,
        }
    }
}

/// What writes a texel.
#[derive(Clone, Copy)]
enum Writer {
    Draw,
    /// A draw that may not cover the sample.
    PossibleDraw,
    /// A clear or a filling draw, which may store the intended bits or convert their value.
    Start,
    /// The same, gone wrong as a hypothesis says.
    SpoiledStart,
}

/// The channels where one draw of ordinary values can leave every code allowed: those of one or two
/// bits, and those that a 1-bit alpha weighs.
#[inline]
pub(super) fn coarse_channels(format: Format) -> u8 {
    match format.encodings()[ALPHA].map(Encoding::bits) {
        Some(1) => WRITE_ALL,
        Some(2) => 1 << ALPHA,
        _ => 0,
    }
}

/// The verdict on one sample across all targets. Each entry is a slot's mask of channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleVerdict {
    /// The channels that hold something they may not.
    pub wrong: [u8; ALL_SLOTS],
    /// The channels where anything was allowed.
    pub inconclusive: [u8; ALL_SLOTS],
}

/// Answers what a case's samples may hold.
#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    case: &'a ValidCase,
    layers: &'a Layers,
    rules: RuleSet,
    exact_copies: bool,
    /// Whether any encoding of an allowed value will do.
    by_value: bool,
    hypothesis: Option<Hypothesis<'a>>,
}

impl<'a> Oracle<'a> {
    /// An oracle by the rules that admitted the case.
    pub fn new(case: &'a ValidCase, layers: &'a Layers) -> Self {
        let rules = case.rules();
        Self {
            case,
            layers,
            rules,
            exact_copies: rules.table().exact_copies,
            by_value: false,
            hypothesis: None,
        }
    }

    /// The same oracle by other rules, which must define the case too.
    pub(crate) fn by(self, rules: RuleSet) -> Self {
        Self { rules, exact_copies: rules.table().exact_copies, ..self }
    }

    /// The same oracle for a device whose uploads and readbacks keep every bit.
    pub(super) fn with_exact_copies(self) -> Self {
        Self { exact_copies: true, ..self }
    }

    /// The same oracle, which also allows what reading a result and writing it back may make of it.
    pub(crate) fn by_value(self) -> Self {
        Self { by_value: true, ..self }
    }

    /// The same oracle by Direct3D's rules, if they define the case.
    pub fn by_direct3d(self) -> Option<Self> {
        self.case.is_defined_by_direct3d().then(|| self.by(RuleSet::Direct3d))
    }

    /// The same oracle for a device that behaves as `hypothesis` says.
    #[doc(hidden)]
    pub fn supposing(self, hypothesis: Hypothesis<'a>) -> Self {
        Self { hypothesis: Some(hypothesis), ..self }
    }

    /// What a draw brings to a spot that it covers.
    #[inline]
    #[doc(hidden)]
    pub fn fragment(&self, draw: usize, spot: Spot) -> Fragment {
        let (x, y) = self.case.position(spot.pixel);
        let offset = self.case.draws[draw].rect.offset_of(x, y).expect("the draw covers the pixel");
        let mut fragment = Fragment::of(self.case, draw, spot.slot, offset, spot.sample);
        if let Some(hypothesis) = self.hypothesis {
            hypothesis(Step::Draw(draw), spot, &mut fragment);
        }
        fragment
    }

    /// Whether two pixels start the same and get the same from the same draws, so that they may hold
    /// the same. A hypothesis may tell any two apart.
    #[doc(hidden)]
    pub fn treats_alike(&self, a: usize, b: usize) -> bool {
        let gives_the_same = |&draw: &u32| {
            let draw = &self.case.draws[draw as usize];
            let mut varying = draw.outputs.iter().flatten().filter(|output| output.colours.len() > 1);
            varying.all(|output| {
                let colour = |pixel, sample| {
                    let (x, y) = self.case.position(pixel);
                    draw.rect.offset_of(x, y).map(|offset| output.colour_at(draw.rect, offset, sample))
                };
                (0..self.case.samples as usize).all(|sample| colour(a, sample) == colour(b, sample))
            })
        };
        self.hypothesis.is_none()
            && self.case.bound_targets().all(|(_, target)| target.dest_at(a) == target.dest_at(b))
            && self.layers.at(a) == self.layers.at(b)
            && self.layers.at(a).iter().all(gives_the_same)
    }

    /// What a spot may hold. Empty where the slot is unbound or the format lacks the channel.
    pub fn allowed(&self, spot: Spot) -> Allowed {
        std::mem::take(&mut self.texel(spot, 1 << spot.channel, Outcome::UNDECIDED, None)[spot.channel])
    }

    /// What each channel of a spot's texel may hold.
    pub fn allowed_texel(&self, spot: Spot) -> [Allowed; 4] {
        self.texel(spot, WRITE_ALL, Outcome::UNDECIDED, None)
    }

    /// Judges the `wanted` channels of one sample, in each slot, against what `observed` gives for
    /// the slot. One coverage mask serves all targets and channels, so they must agree on it.
    #[doc(hidden)]
    pub fn judge_sample(
        &self,
        pixel: usize,
        sample: usize,
        wanted: [u8; ALL_SLOTS],
        observed: impl Fn(usize) -> Texel,
    ) -> SampleVerdict {
        let spot = Spot { slot: 0, pixel, sample, channel: 0 };
        let choices = self.choices(spot);
        let mut best: Option<(u32, SampleVerdict)> = None;
        for covered in (0..1 << choices.len()).rev() {
            let mut verdict = SampleVerdict::default();
            for (slot, target) in self.case.attachments().filter(|&(slot, _)| wanted[slot] != 0) {
                let texel = observed(slot);
                let allowed = self.texel(
                    Spot { slot, ..spot },
                    wanted[slot],
                    Outcome { choices: &choices, covered },
                    Some(texel),
                );
                for (channel, encoding) in
                    target.format.channels().filter(|(channel, _)| wanted[slot] >> channel & 1 == 1)
                {
                    verdict.wrong[slot] |=
                        u8::from(!allowed[channel].contains(encoding.number(texel.0[channel]))) << channel;
                    verdict.inconclusive[slot] |= u8::from(allowed[channel].is_any()) << channel;
                }
            }
            let wrong = verdict.wrong.iter().map(|channels| channels.count_ones()).sum();
            if wrong == 0 {
                return verdict;
            } else if best.is_none_or(|(fewest, _)| wrong < fewest) {
                best = Some((wrong, verdict));
            }
        }
        best.unwrap_or_default().1
    }

    /// What a spot's texel may hold under each way that the driver can decide its sample's coverage.
    /// The entries line up across slots, and one of them must fit every target.
    #[doc(hidden)]
    pub fn alternatives(&self, spot: Spot) -> Vec<[Allowed; 4]> {
        let choices = self.choices(spot);
        let outcomes = (0..1 << choices.len()).rev().map(|covered| Outcome { choices: &choices, covered });
        outcomes.map(|outcome| self.texel(spot, WRITE_ALL, outcome, None)).collect()
    }

    /// The draws that may or may not cover a spot's sample.
    fn choices(&self, spot: Spot) -> ArrayVec<u32, MOST_CHOICES> {
        let spot = Spot { slot: 0, ..spot };
        let is_choice = |draw: &u32| {
            self.case.states()[*draw as usize].alpha_to_coverage
                && self.fragment(*draw as usize, spot).covers(spot.sample, self.rules) == Covered::Maybe
        };
        self.layers.at(spot.pixel).iter().copied().filter(is_choice).take(MOST_CHOICES).collect()
    }

    /// With `sought`, a channel's set may be cut short once it holds that texel's value.
    fn texel(&self, spot: Spot, wanted: u8, outcome: Outcome, sought: Option<Texel>) -> [Allowed; 4] {
        let Some(target) = self.case.target(spot.slot) else { return Default::default() };
        let mut held = self.start(target, spot);
        let (draws, is_depth) = (self.layers.at(spot.pixel), spot.slot == DEPTH_SLOT);
        let mut depth = self.case.depth.as_ref().and_then(|target| {
            // A hypothesis about a colour target's clear is none about the depth target's.
            let starter = Self { hypothesis: self.hypothesis.filter(|_| is_depth), ..*self };
            let [held, ..] = starter.start(target, spot);
            Some(DepthSample { encoding: target.format.encodings()[0]?, held })
        });
        // A set that is cut short cannot be seen to cover every code.
        let sought = sought.filter(|_| draws.len() == 1 && coarse_channels(target.format) & wanted == 0);
        for (position, &draw) in draws.iter().enumerate() {
            let fragment = self.fragment(draw as usize, spot);
            let covered = match fragment.covers(spot.sample, self.rules) {
                Covered::Maybe => outcome.decide(draw),
                covered => covered,
            };
            let may_write = !is_depth || fragment.state.writes(0);
            let covered = depth
                .as_mut()
                .map_or(covered, |depth| depth.draw(&fragment, spot.sample, covered, may_write));
            if is_depth {
                continue;
            }
            // A later draw may read alpha, and under a hypothesis any channel.
            let read_later = if self.hypothesis.is_some() { WRITE_ALL } else { 1 << ALPHA };
            let needed = if position + 1 == draws.len() { wanted } else { wanted | read_later };
            let writer = if covered == Covered::Maybe { Writer::PossibleDraw } else { Writer::Draw };
            if covered != Covered::No && fragment.deviations.contains(Deviations::TWICE) {
                self.write(target.format, &fragment, WRITE_ALL, writer, None, &mut held);
            }
            if covered != Covered::No && fragment.deviations.contains(Deviations::STALE_DEST) {
                self.write_over_start(target, spot, &fragment, covered, &mut held);
            } else if covered != Covered::No {
                self.write(target.format, &fragment, needed, writer, sought, &mut held);
            }
        }
        if let Some(depth) = depth.filter(|_| is_depth) {
            held[0] = depth.held;
        }
        self.fetch(target.format, &mut held);
        // A hypothesis that gives Inf or NaN where the rules do not would otherwise explain any result.
        let may_be_replaced = |channel: usize| {
            self.hypothesis.is_none()
                || Self { hypothesis: None, ..*self }.texel(spot, 1 << channel, outcome, None)[channel]
                    .is_any()
        };
        self.copy(target.format, may_be_replaced, &mut held);
        for (channel, encoding) in target.format.channels().filter(|_| self.by_value) {
            held[channel].add_equivalents(encoding);
        }
        held
    }

    /// A shader reads multisampled targets back. It gets −1 from both of SNORM's lowest codes, and a logic op can
    /// leave either.
    #[inline]
    fn fetch(&self, format: Format, held: &mut [Allowed; 4]) {
        if self.case.samples == 1 {
            return;
        }
        for (channel, encoding) in format.channels() {
            let lowest = encoding.limits().0;
            if matches!(encoding, Encoding::Snorm(_)) && held[channel].contains(lowest) {
                held[channel].insert(Span::point(lowest + 1.0));
                held[channel].settle(encoding);
            }
        }
    }

    /// An upload or a readback. `may_be_replaced` says in which channels Inf and NaN can become anything.
    #[inline]
    fn copy(&self, format: Format, may_be_replaced: impl Fn(usize) -> bool, held: &mut [Allowed; 4]) {
        if self.exact_copies {
            return;
        }
        for (channel, encoding) in format.channels() {
            if held[channel].has_inf_or_nan() && may_be_replaced(channel) {
                held[channel] = Allowed::ANY;
            }
            held[channel].add_equivalents(encoding);
        }
    }

    /// Channels go in order, so colour reads the alpha from before the draw.
    fn write(
        &self,
        format: Format,
        fragment: &Fragment,
        wanted: u8,
        writer: Writer,
        sought: Option<Texel>,
        held: &mut [Allowed; 4],
    ) {
        let Some(source) = fragment.source else { return };
        if fragment.alpha_to_one && format.is_blendable() {
            return self.write_opaque(format, fragment, wanted, writer, held);
        }
        let blends_encoded = self.case.blends_srgb_encoded();
        let rules = self.rules.table();
        let is_intact = matches!(writer, Writer::Draw | Writer::PossibleDraw)
            && !fragment.blends()
            && rules.intact_outputs.holds_with(self.case.samples);
        let before = ([fragment.stored_from, fragment.dest_from] != [IN_ORDER; 2]).then(|| held.clone());
        for (index, encoding) in
            format.channels().filter(|&(index, _)| fragment.state.writes(index) && wanted >> index & 1 == 1)
        {
            let dest = before.as_ref().unwrap_or(held);
            let channel = Channel {
                rules,
                format,
                index: fragment.stored_from[index].into(),
                encoding,
                blends_encoded,
                is_intact,
                fragment,
                source,
                dest,
                sought: sought.map(|texel| encoding.number(texel.0[index])),
            };
            let result = channel.allowed();
            if matches!(writer, Writer::PossibleDraw | Writer::Start) {
                held[index].unite(&result);
                held[index].settle(encoding);
            } else {
                held[index] = result;
            }
        }
    }

    /// A draw under alpha-to-one.
    #[cold]
    fn write_opaque(
        &self,
        format: Format,
        fragment: &Fragment,
        wanted: u8,
        writer: Writer,
        held: &mut [Allowed; 4],
    ) {
        let [first, second] = fragment.with_alpha_of_one().map(|fragment| {
            let mut result = held.clone();
            self.write(
                format,
                &Fragment { alpha_to_one: false, ..fragment },
                wanted,
                writer,
                None,
                &mut result,
            );
            result
        });
        *held = first;
        for (channel, encoding) in format.channels() {
            held[channel].unite(&second[channel]);
            held[channel].settle(encoding);
        }
    }

    /// A draw that reads what the target started with, whatever it holds by now.
    #[cold]
    fn write_over_start(
        &self,
        target: &Target,
        spot: Spot,
        fragment: &Fragment,
        covered: Covered,
        held: &mut [Allowed; 4],
    ) {
        let mut result = self.start(target, spot);
        self.write(target.format, fragment, WRITE_ALL, Writer::Draw, None, &mut result);
        for (index, encoding) in target.format.channels().filter(|&(index, _)| fragment.state.writes(index)) {
            if covered == Covered::Maybe {
                result[index].unite(&held[index]);
                result[index].settle(encoding);
            }
            held[index] = std::mem::take(&mut result[index]);
        }
    }

    /// An upload copies bits. A clear, or the draw that fills a multisampled target, converts floats.
    fn start(&self, target: &Target, spot: Spot) -> [Allowed; 4] {
        let (format, dest) = (target.format, target.dest_at(spot.pixel));
        // Filled in place, since a set is too large to move cheaply.
        let mut held = [const { Allowed::NONE }; 4];
        for (channel, encoding) in format.channels() {
            held[channel].insert(Span::point(encoding.number(dest.0[channel])));
        }
        let is_copied = target.start == Start::Upload && self.case.samples == 1;
        if is_copied {
            self.copy(format, |_| true, &mut held);
            if self.hypothesis.is_none() {
                return held;
            }
        }
        let plain = Fragment::plain(target.colour_at(spot.pixel));
        let mut fragment = plain;
        if let Some(hypothesis) = self.hypothesis {
            hypothesis(Step::Start, spot, &mut fragment);
        }
        if fragment != plain {
            // What the step leaves unwritten was never set.
            let mut spoiled = [Allowed::ANY; 4];
            if fragment.covers(spot.sample, self.rules) == Covered::Yes {
                self.write(format, &fragment, WRITE_ALL, Writer::SpoiledStart, None, &mut spoiled);
            }
            return spoiled;
        }
        if format.is_blendable() && !is_copied {
            self.write(format, &plain, WRITE_ALL, Writer::Start, None, &mut held);
        }
        held
    }
}
