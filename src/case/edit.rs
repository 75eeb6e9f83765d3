//! Edits that keep a case's parts fitting together.

use super::{Case, Colour, Draw, Output, Rect, Target};
use crate::{
    desc::{RenderTargetBlendDesc, TARGET_SLOTS},
    format::{Encoding, Format, Scalar, Texel},
};

/// A second source that differs in every channel, for draws that gain a dual-source factor.
const SECOND_SOURCE: [f32; 4] = [0.2, 0.8, 0.6, 0.4];

/// The encoding that suits a channel of values bound for `format`, which may lack the channel.
pub fn encoding_for(format: Format, channel: usize) -> Encoding {
    let fallback = || match format.channels().next() {
        Some((_, Encoding::Srgb)) | None => Encoding::Unorm(8),
        Some((_, encoding)) => encoding,
    };
    format.encodings()[channel].unwrap_or_else(fallback)
}

/// A channel's value on a scale that every format shares: integers run from 0 to 1 as well.
pub fn to_common_scale(encoding: Encoding, value: f64) -> f64 {
    if matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_)) {
        value / encoding.limits().1
    } else {
        value
    }
}

/// The inverse of [`to_common_scale`].
pub fn from_common_scale(encoding: Encoding, value: f64) -> f64 {
    if matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_)) {
        value * encoding.limits().1
    } else {
        value
    }
}

impl Scalar {
    /// The number in a word of this type.
    pub fn number(self, word: u32) -> f64 {
        match self {
            Self::Float => f32::from_bits(word).into(),
            Self::Uint => word.into(),
            Self::Sint => word.cast_signed().into(),
        }
    }

    /// The word of this type that is nearest to a number.
    pub fn word(self, number: f64) -> u32 {
        match self {
            Self::Float => (number as f32).to_bits(),
            Self::Uint => number.round() as u32,
            Self::Sint => (number.round() as i32).cast_unsigned(),
        }
    }
}

impl Output {
    /// Edits every colour.
    pub fn edit(&mut self, mut edit: impl FnMut(&mut Colour)) {
        for colour in std::sync::Arc::make_mut(&mut self.colours) {
            edit(colour);
            colour.0[self.components.min(4).into()..].fill(0);
        }
    }

    /// Declares more or fewer components. Those that are new hold 1.
    pub fn set_components(&mut self, components: u8) {
        let (old, one) = (std::mem::replace(&mut self.components, components), self.scalar.word(1.0));
        self.edit(|colour| colour.0[old.into()..].fill(one));
    }
}

impl Draw {
    /// Declares or removes an output.
    pub fn set_output(&mut self, index: usize, output: Option<Output>) {
        if self.outputs.len() <= index {
            self.outputs.resize(index + 1, None);
        }
        self.outputs[index] = output;
        while self.outputs.last().is_some_and(Option::is_none) {
            self.outputs.pop();
        }
    }

    /// Makes an edit, and declares a second source if the edit leaves the draw in need of one.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Self)) {
        let did_without = self.lacks_second_source();
        edit(self);
        if !did_without {
            self.supply_second_source();
        }
    }

    /// Declares a second source if the draw blends with one and has none.
    pub fn supply_second_source(&mut self) {
        if self.lacks_second_source() {
            self.set_output(1, Some(Output::uniform(Scalar::Float, Colour::from_floats(SECOND_SOURCE))));
        }
    }

    /// Edits the colour write enables, slot by slot.
    pub fn edit_write_enables(&mut self, edit: impl FnOnce(&mut [bool; TARGET_SLOTS])) {
        let mut enables = std::array::from_fn(|slot| self.write_enables >> slot & 1 == 1);
        edit(&mut enables);
        self.write_enables = enables.into_iter().rfold(0, |bits, enable| bits << 1 | u8::from(enable));
    }

    /// Gives outputs that have a colour for each sample `samples` of them to a pixel.
    pub fn resample(&mut self, samples: usize) {
        for output in self.outputs.iter_mut().flatten() {
            if let (stride, 1) = output.strides(self.rect) {
                output.colours = output
                    .colours
                    .chunks(stride)
                    .flat_map(|pixel| pixel.iter().cycle().take(samples))
                    .copied()
                    .collect();
            }
        }
    }

    /// The draw cut down to `part`, which lies within its rectangle.
    fn cut_to(&self, part: Rect) -> Self {
        let cut = |output: &Output| {
            let (stride, _) = output.strides(self.rect);
            let relative = Rect { x: part.x - self.rect.x, y: part.y - self.rect.y, ..part };
            let colours = relative
                .pixels(self.rect.width)
                .flat_map(|offset| &output.colours[offset * stride..][..stride]);
            if stride == 0 {
                output.clone()
            } else {
                Output { colours: colours.copied().collect(), ..*output }
            }
        };
        Self {
            rect: part,
            outputs: self.outputs.iter().map(|output| output.as_ref().map(cut)).collect(),
            ..self.clone()
        }
    }
}

impl Rect {
    /// The pixels in both rectangles, if there are any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = (self.x + self.width).min(other.x + other.width).saturating_sub(x);
        let height = (self.y + self.height).min(other.y + other.height).saturating_sub(y);
        (width > 0 && height > 0).then_some(Self { x, y, width, height })
    }
}

impl Case {
    /// The case with just some of its draws.
    pub fn with_draws(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let draws = indices.into_iter().map(|index| self.draws[index].clone()).collect();
        let mut case = Self { targets: self.targets.clone(), depth: self.depth.clone(), draws, ..*self };
        case.mend_joins();
        case
    }

    /// The part of the case within `window`. A draw that misses the window keeps its first pixel,
    /// which goes to the window's top right corner, since its state may still matter.
    pub fn cropped(&self, window: Rect) -> Self {
        let crop_target = |target: &Target| {
            let dest = if target.dest.len() == 1 {
                target.dest.clone()
            } else {
                window.pixels(self.width).map(|pixel| target.dest[pixel]).collect()
            };
            Target { dest, ..*target }
        };
        let crop_draw = |draw: &Draw| match draw.rect.intersection(window) {
            Some(part) => Draw {
                rect: Rect { x: part.x - window.x, y: part.y - window.y, ..part },
                ..draw.cut_to(part)
            },
            None => Draw {
                rect: Rect { x: window.width - 1, ..Rect::sized(1, 1) },
                ..draw.cut_to(Rect { width: 1, height: 1, ..draw.rect })
            },
        };
        Self {
            width: window.width,
            height: window.height,
            targets: self.targets.iter().map(|target| target.as_ref().map(crop_target)).collect(),
            depth: self.depth.clone(),
            draws: self.draws.iter().map(crop_draw).collect(),
            ..*self
        }
    }

    /// Removes a slot with its outputs and entries. Later slots move down.
    pub fn remove_slot(&mut self, slot: usize) {
        if slot >= self.targets.len() {
            return;
        }
        self.targets.remove(slot);
        let remove = |draw: &mut Draw| {
            if slot < draw.outputs.len() {
                draw.outputs.remove(slot);
            }
            if draw.blend.IndependentBlendEnable.get() {
                draw.blend.RenderTarget[slot] = RenderTargetBlendDesc::default();
                draw.blend.RenderTarget[slot..].rotate_left(1);
            }
            draw.edit_write_enables(|enables| {
                enables[slot] = true;
                enables[slot..].rotate_left(1);
            });
        };
        self.draws.iter_mut().for_each(|draw| draw.edit(remove));
    }

    /// Inserts a slot at `at`, which is unbound or a copy of another with its outputs and entries.
    /// Later slots move up. Returns `None` if there is no room.
    pub fn insert_slot(&mut self, at: usize, copy_of: usize, bound: bool) -> Option<()> {
        let has_room = |length: usize| length < TARGET_SLOTS;
        (has_room(self.targets.len().max(copy_of))
            && self.draws.iter().all(|draw| has_room(draw.outputs.len())))
        .then_some(())?;
        self.targets.insert(at, self.target(copy_of).filter(|_| bound).cloned());
        for draw in &mut self.draws {
            let feeds_coverage = at == 0 && draw.reads_first_alpha();
            let output = if feeds_coverage && !bound {
                draw.output(0)
            } else {
                draw.output(copy_of).filter(|_| bound)
            };
            let output = output.cloned();
            if at < draw.outputs.len() {
                draw.outputs.insert(at, None);
            }
            draw.set_output(at, output);
            if draw.blend.IndependentBlendEnable.get() {
                let entry = draw.blend.RenderTarget[copy_of];
                draw.blend.RenderTarget[at..].rotate_right(1);
                draw.blend.RenderTarget[at] = entry;
            }
            draw.edit_write_enables(|enables| {
                let enable = enables[copy_of];
                enables[at..].rotate_right(1);
                enables[at] = enable;
            });
        }
        Some(())
    }

    /// Removes every slot but one, which becomes slot 0.
    pub fn keep_only_slot(&mut self, slot: usize) {
        (0..self.targets.len())
            .rev()
            .filter(|&other| other != slot)
            .for_each(|other| self.remove_slot(other));
    }

    /// Exchanges two slots, with their outputs and entries.
    pub fn swap_slots(&mut self, a: usize, b: usize) {
        if a.max(b) < self.targets.len() {
            self.targets.swap(a, b);
            for draw in &mut self.draws {
                let outputs = [a, b].map(|slot| draw.output(slot).cloned());
                [b, a].into_iter().zip(outputs).for_each(|(slot, output)| draw.set_output(slot, output));
                let entries = [a, b].map(|slot| draw.blend.entry_index(slot));
                draw.blend.RenderTarget.swap(entries[0], entries[1]);
                draw.edit_write_enables(|enables| enables.swap(a, b));
            }
        }
    }

    /// Changes a target's format, carrying its contents and outputs over as nearly as it can.
    pub fn set_format(&mut self, slot: usize, format: Format) {
        let Some(Some(target)) = self.targets.get_mut(slot) else { return };
        let old = std::mem::replace(&mut target.format, format);
        let rescale = |channel, value| {
            from_common_scale(
                encoding_for(format, channel),
                to_common_scale(encoding_for(old, channel), value),
            )
        };
        for texel in &mut target.dest {
            let values = old.decode(*texel);
            // A channel that the old format lacked takes after one that it had.
            let lender = |channel: usize| {
                if old.encodings()[channel].is_some() {
                    channel
                } else {
                    old.channels().next().map_or(0, |first| first.0)
                }
            };
            let Texel(words) = format.nearest(std::array::from_fn(|channel| {
                from_common_scale(
                    encoding_for(format, channel),
                    to_common_scale(encoding_for(old, lender(channel)), values[lender(channel)]),
                )
            }));
            // A round trip through memory drops the part of a NaN's payload that does not fit.
            *texel = Texel(std::array::from_fn(|c| {
                format.encodings()[c].map_or(0, |e| e.unpack(e.pack(words[c])))
            }));
        }
        if (old.scalar(), format.scalar()) != (Scalar::Float, Scalar::Float) {
            for output in self.draws.iter_mut().filter_map(|draw| draw.outputs.get_mut(slot)?.as_mut()) {
                let scalar = std::mem::replace(&mut output.scalar, format.scalar());
                output.edit(|colour| {
                    colour.0 =
                        std::array::from_fn(|c| format.scalar().word(rescale(c, scalar.number(colour.0[c]))))
                });
            }
        }
    }

    /// Gives the depth target a format, adding one that is cleared to 1 if there is none, or removes it with all depth state.
    pub fn set_depth_format(&mut self, format: Option<Format>) {
        let depth = self.depth.as_ref().map_or(1.0, |target| target.format.decode(target.dest[0])[0]);
        self.depth = format.map(|format| Target::of_depth(format, depth));
        if format.is_none() {
            self.draws.iter_mut().for_each(|draw| draw.depth = super::DepthState::OFF);
        }
    }

    /// Changes the sample count. Each pixel keeps the colours of its first samples.
    pub fn set_samples(&mut self, samples: u32) {
        self.samples = samples;
        for draw in &mut self.draws {
            draw.resample(samples as usize);
        }
    }

    /// Exchanges two channels in every colour and write mask, where the formats have both.
    pub fn swap_channels(&mut self, a: usize, b: usize) {
        for target in self.targets.iter_mut().flatten() {
            if let (Some(first), Some(second)) = (target.format.encodings()[a], target.format.encodings()[b])
            {
                for Texel(words) in &mut target.dest {
                    (words[a], words[b]) =
                        (first.nearest(second.decode(words[b])), second.nearest(first.decode(words[a])));
                }
            }
        }
        for draw in &mut self.draws {
            draw.blend_factor.0.swap(a, b);
            draw.outputs.iter_mut().flatten().for_each(|output| output.edit(|colour| colour.0.swap(a, b)));
            for mask in draw.blend.RenderTarget.iter_mut().map(|entry| &mut entry.RenderTargetWriteMask) {
                let differ = (*mask >> a ^ *mask >> b) & 1;
                *mask ^= differ << a | differ << b;
            }
        }
    }
}
