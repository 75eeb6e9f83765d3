//! What one draw does to one target, gathered from a case.

use crate::{
    case::{Colour, DEPTH_SLOT, DepthState, DepthTest, Image, Output, Rect},
    desc::{ALPHA, LogicOp},
    format::{Format, FormatClass, Scalar, Texel},
    validate::{DrawState, TargetState, ValidCase},
};
use std::sync::LazyLock;

/// Stands for the source of a draw onto the depth target, which has none.
static NO_OUTPUT: LazyLock<Output> = LazyLock::new(|| Output::uniform(Scalar::Float, Colour::default()));

/// A draw's depth, as a depth target would store it.
#[derive(Clone, Copy)]
pub(crate) struct Depth {
    pub test: DepthTest,
    pub word: u32,
}

impl Depth {
    pub fn of(state: DepthState, format: Format) -> Self {
        Self { test: state.test, word: format.nearest([state.value().into(); 4]).0[0] }
    }

    /// Depths are never negative, so the bits of floats are in the order of their values, as codes are.
    #[inline]
    pub fn passes(self, held: Texel) -> bool {
        self.test.passes(self.word.cmp(&held.0[0]))
    }
}

/// One draw onto one target.
#[derive(Clone, Copy)]
pub(crate) struct Merge<'a> {
    #[cfg_attr(not(feature = "planted"), expect(dead_code, reason = "only planted faults ask"))]
    pub slot: usize,
    pub format: Format,
    pub state: TargetState,
    pub logic_op: Option<LogicOp>,
    pub constant: Colour,
    pub source: &'a Output,
    /// Output 1. Where the shader has none, no factor reads it, and the source stands in.
    pub second_source: &'a Output,
    /// The samples that the sample mask and exported coverage leave.
    pub sample_mask: u32,
    /// The output whose alpha becomes coverage.
    pub alpha_to_coverage: Option<&'a Output>,
    /// The output whose alpha discards where it is 0.
    pub discard: Option<&'a Output>,
    /// Whether the source's alpha becomes 1.
    pub alpha_to_one: bool,
    /// The depth that is tested, if one is.
    pub depth: Option<Depth>,
    /// For a colour target, what the depth target holds before the draw.
    pub held_depths: Option<&'a [Texel]>,
    /// Whether the source's colour is sRGB-encoded first. `format` then has no curve of its own.
    pub encodes_source: bool,
    pub rect: Rect,
    pub target_width: u32,
    pub samples: usize,
}

/// One sample of a draw's rectangle.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// Its pixel's position within the rectangle.
    pub offset: usize,
    /// Its number within the pixel.
    pub number: usize,
}

impl<'a> Merge<'a> {
    /// What a draw does to a slot under `state`, unless it leaves the slot alone.
    #[inline]
    pub fn of(case: &'a ValidCase, index: usize, state: &DrawState, slot: usize) -> Option<Self> {
        let format = case.target(slot)?.format;
        let source = match slot {
            DEPTH_SLOT => state.depth.writes().then(|| &*NO_OUTPUT)?,
            _ => case.output_for(index, slot)?,
        };
        let mut own = state.target(slot);
        own.blend_enable &= !state.logic_op_enable;
        let tested = case.depth.as_ref().filter(|_| state.depth.test != DepthTest::Off);
        let draw = &case.draws[index];
        let overridden = draw.coverage.is_some() && case.rules().table().coverage_export_overrides_alpha;
        let encodes_source =
            case.blends_srgb_encoded() && own.blend_enable && format.class() == FormatClass::Srgb;
        Some(Self {
            slot,
            format: if encodes_source { format.without_curve() } else { format },
            state: own,
            logic_op: (state.logic_op_enable && format.takes_logic_ops()).then_some(state.logic_op),
            constant: state.blend_factor,
            source,
            second_source: draw.output(1).unwrap_or(source),
            sample_mask: state.sample_mask & draw.coverage.unwrap_or(u32::MAX),
            alpha_to_coverage: draw
                .output(0)
                .filter(|output| state.alpha_to_coverage && !overridden && output.scalar == Scalar::Float),
            discard: draw.output(0).filter(|_| state.discard),
            alpha_to_one: state.alpha_to_one && slot == 0 && source.scalar == Scalar::Float,
            depth: tested.map(|target| Depth::of(state.depth, target.format)),
            held_depths: None,
            encodes_source,
            rect: draw.rect,
            target_width: case.width,
            samples: case.samples as usize,
        })
    }

    /// Calls `apply` for each draw and each target that it writes, in order, with the draw's index.
    pub fn for_each(
        case: &ValidCase,
        states: &[DrawState],
        image: &mut Image,
        mut apply: impl FnMut(usize, Merge, &mut [Texel]),
    ) {
        let (colours, depth) = image.targets.split_at_mut(case.slot_count().min(DEPTH_SLOT));
        for (index, state) in states.iter().enumerate() {
            let held_depths = depth.first().map(Vec::as_slice);
            for (slot, texels) in colours.iter_mut().enumerate() {
                if let Some(merge) = Merge::of(case, index, state, slot) {
                    apply(index, Merge { held_depths, ..merge }, texels);
                }
            }
            if let Some(merge) = Merge::of(case, index, state, DEPTH_SLOT) {
                apply(index, merge, &mut depth[0]);
            }
        }
    }

    /// The source as it goes on to be blended or stored.
    #[inline]
    pub fn source_colour(&self, sample: Sample) -> Colour {
        let Colour([red, green, blue, alpha]) = self.colour(self.source, sample);
        Colour([red, green, blue, if self.alpha_to_one { 1f32.to_bits() } else { alpha }])
    }

    /// What the shader gives an output for a sample.
    #[inline]
    pub fn colour(&self, output: &Output, sample: Sample) -> Colour {
        output.colour_at(self.rect, sample.offset, sample.number)
    }

    /// Whether the draw writes a sample. Alpha covers the lowest `alpha × samples` of them.
    #[inline]
    pub fn covers(&self, sample: Sample) -> bool {
        let reaches = |output| {
            self.colour(output, sample).floats()[ALPHA] * self.samples as f32 >= sample.number as f32 + 0.5
        };
        let passes = |(depth, held): (Depth, &[Texel])| {
            let (row, column) =
                (sample.offset as u32 / self.rect.width, sample.offset as u32 % self.rect.width);
            let pixel = ((self.rect.y + row) * self.target_width + self.rect.x + column) as usize;
            depth.passes(held[pixel * self.samples + sample.number])
        };
        self.sample_mask >> sample.number & 1 != 0
            && self.alpha_to_coverage.is_none_or(reaches)
            && self.discard.is_none_or(|output| self.colour(output, sample).0[ALPHA] != 0)
            && self.depth.zip(self.held_depths).is_none_or(passes)
    }

    /// Whether the draw writes every sample, whatever the shader gives.
    #[inline]
    pub fn covers_all(&self) -> bool {
        self.alpha_to_coverage.or(self.discard).is_none()
            && self.depth.is_none()
            && self.sample_mask.trailing_ones() as usize >= self.samples
    }

    /// Replaces each covered texel with what `merged` makes of it, in the channels of the mask.
    pub fn update(&self, texels: &mut [Texel], mut merged: impl FnMut(Sample, Texel) -> Texel) {
        for (offset, pixel) in self.rect.pixels(self.target_width).enumerate() {
            for number in 0..self.samples {
                let (sample, texel) = (Sample { offset, number }, &mut texels[pixel * self.samples + number]);
                if self.covers(sample) {
                    let result = merged(sample, *texel);
                    for channel in (0..4).filter(|&channel| self.state.writes(channel)) {
                        texel.0[channel] = result.0[channel];
                    }
                }
            }
        }
    }
}
