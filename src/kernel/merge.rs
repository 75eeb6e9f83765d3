//! What one draw does to one target, gathered from a case.

use crate::{
    case::{Colour, Image, Output, Rect},
    desc::{ALPHA, LogicOp},
    format::{Format, FormatClass, Scalar, Texel},
    validate::{DrawState, TargetState, ValidCase},
};

/// One draw onto one target.
#[derive(Clone, Copy)]
pub(crate) struct Merge<'a> {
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
        let (format, source) = (case.target(slot)?.format, case.output_for(index, slot)?);
        let draw = &case.draws[index];
        let overridden = draw.coverage.is_some() && case.rules().table().coverage_export_overrides_alpha;
        let encodes_source = case.blends_srgb_encoded()
            && state.targets[slot].blend_enable
            && format.class() == FormatClass::Srgb;
        Some(Self {
            format: if encodes_source { format.without_curve() } else { format },
            state: state.targets[slot],
            logic_op: (state.logic_op_enable && format.scalar() == Scalar::Uint).then_some(state.logic_op),
            constant: state.blend_factor,
            source,
            second_source: draw.output(1).unwrap_or(source),
            sample_mask: state.sample_mask & draw.coverage.unwrap_or(u32::MAX),
            alpha_to_coverage: draw
                .output(0)
                .filter(|output| state.alpha_to_coverage && !overridden && output.scalar == Scalar::Float),
            encodes_source,
            rect: draw.rect,
            target_width: case.width,
            samples: case.samples as usize,
        })
    }

    /// Calls `apply` for each draw and each target that it writes, in order, with the draw's index.
    pub fn for_each(
        case: &'a ValidCase,
        states: &[DrawState],
        image: &mut Image,
        mut apply: impl FnMut(usize, Self, &mut [Texel]),
    ) {
        for (index, state) in states.iter().enumerate() {
            for (slot, texels) in image.targets.iter_mut().enumerate() {
                if let Some(merge) = Self::of(case, index, state, slot) {
                    apply(index, merge, texels);
                }
            }
        }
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
        self.sample_mask >> sample.number & 1 != 0 && self.alpha_to_coverage.is_none_or(reaches)
    }

    /// Whether the draw writes every sample, whatever the shader gives.
    #[inline]
    pub fn covers_all(&self) -> bool {
        self.alpha_to_coverage.is_none() && self.sample_mask.trailing_ones() as usize >= self.samples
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
