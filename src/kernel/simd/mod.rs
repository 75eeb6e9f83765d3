//! The output merger on blocks of four texels.
//!
//! A block keeps the texels' own order, RGBA four times over, so nothing is transposed and a draw
//! needs almost no setting up. There is one loop for each family of formats. State is not compiled
//! into it but branched on, which costs little since a draw's blocks all take the same branches.
//!
//! Whatever handles a vector is `#[inline(always)]`: only code inlined into `dispatch!` is compiled
//! with the level's instructions.

mod blend;
mod float;
mod integer;
mod lanes;
mod normalized;
mod srgb;

use super::{
    merge::{Merge, Sample},
    scalar,
};
use crate::{
    case::{Colour, Output},
    format::{Format, FormatClass, Texel},
};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, prelude::*, u32x4, u32x16};
use float::Float;
use integer::Integer;
use lanes::Lanes;
use normalized::Normalized;

/// The number of texels in a block.
const BLOCK: usize = 4;
/// The most texels that are gathered at once.
const GATHERED: usize = 4 * BLOCK;

type Block = [u32; 4 * BLOCK];

/// Draws onto a target.
pub fn apply(level: Level, merge: &Merge, texels: &mut [Texel]) {
    // Runs and sweeps seldom meet any of these.
    let is_rare_format = merge.format == Format::R9G9B9E5Sharedexp || merge.format.is_depth();
    let is_rare_logic_op = merge.logic_op.is_some() && merge.format.class() != FormatClass::Uint;
    if merge.encodes_source || merge.alpha_to_one || is_rare_format || is_rare_logic_op {
        return scalar::apply(merge, texels);
    }
    let rect = merge.rect;
    let length = rect.width as usize * merge.samples;
    let outputs =
        [merge.source, if merge.state.is_dual_source() { merge.second_source } else { merge.source }];
    let in_step = outputs.iter().all(|output| output.colours.len() == rect.area() * merge.samples);
    let in_place = if in_step && merge.covers_all() { length - length % BLOCK } else { 0 };
    for row in 0..rect.height {
        let first = ((rect.y + row) * merge.target_width + rect.x) as usize * merge.samples;
        let (whole, rest) = texels[first..first + length].split_at_mut(in_place);
        let position = row as usize * length;
        if in_place > 0 {
            merge_blocks(level, merge, outputs.map(|output| &output.colours[position..][..in_place]), whole);
        }
        for (index, texels) in rest.chunks_mut(GATHERED).enumerate() {
            merge_gathered(level, merge, outputs, position + in_place + index * GATHERED, texels);
        }
    }
}

/// Merges a few texels through buffers: those that fill no block, share colours or may not be
/// covered. `position` is that of the first among all the samples of the rectangle.
fn merge_gathered(level: Level, merge: &Merge, outputs: [&Output; 2], position: usize, texels: &mut [Texel]) {
    let sample = |index: usize| Sample {
        offset: (position + index) >> merge.samples.trailing_zeros(),
        number: (position + index) & (merge.samples - 1),
    };
    let mut sources = [[Colour::default(); GATHERED]; 2];
    for (colours, output) in sources.iter_mut().zip(outputs) {
        let (per_pixel, per_sample) = output.strides(merge.rect);
        for (index, colour) in colours[..texels.len()].iter_mut().enumerate() {
            *colour = output.colours[sample(index).offset * per_pixel + sample(index).number * per_sample];
        }
    }
    let mut merged = [Texel::default(); GATHERED];
    merged[..texels.len()].copy_from_slice(texels);
    let padded = texels.len().next_multiple_of(BLOCK);
    merge_blocks(level, merge, sources.each_ref().map(|colours| &colours[..padded]), &mut merged[..padded]);
    for (index, texel) in texels.iter_mut().enumerate().filter(|&(index, _)| merge.covers(sample(index))) {
        *texel = merged[index];
    }
}

/// Merges whole blocks, given the source and second source of each texel.
fn merge_blocks(level: Level, merge: &Merge, sources: [&[Colour]; 2], texels: &mut [Texel]) {
    let lanes = Lanes::of(merge.format);
    let run = Run {
        sources: sources.map(cast_slice),
        dest: cast_slice_mut(texels),
        is_dual_source: merge.state.is_dual_source(),
        write_mask: merge.state.write_mask & lanes.channels,
    };
    match merge.format.class() {
        FormatClass::Unorm | FormatClass::Snorm => {
            dispatch!(level, simd => run.through(simd, &Normalized::<_, false>::new(simd, merge, lanes)));
        }
        FormatClass::Srgb => {
            dispatch!(level, simd => run.through(simd, &Normalized::<_, true>::new(simd, merge, lanes)));
        }
        FormatClass::SmallFloat => {
            dispatch!(level, simd => run.through(simd, &Float::<_, true>::new(simd, merge, lanes)));
        }
        FormatClass::Float32 => {
            dispatch!(level, simd => run.through(simd, &Float::<_, false>::new(simd, merge, lanes)));
        }
        FormatClass::Uint | FormatClass::Sint => {
            dispatch!(level, simd => run.through(simd, &Integer::new(simd, merge, lanes)));
        }
    }
}

/// A draw's state, made ready for one family of formats.
trait Merger<S: Simd> {
    /// What a block becomes, before the write mask. `second` is there under dual-source blending.
    fn merged(&self, source: u32x16<S>, second: Option<u32x16<S>>, dest: u32x16<S>) -> u32x16<S>;
}

/// Blocks in a row.
struct Run<'a> {
    sources: [&'a [Block]; 2],
    dest: &'a mut [Block],
    is_dual_source: bool,
    write_mask: u8,
}

impl Run<'_> {
    #[inline(always)]
    fn through<S: Simd>(self, simd: S, merger: &impl Merger<S>) {
        let masked = (repeat(simd, [1, 2, 4, 8]) & u32::from(self.write_mask)).simd_eq(0);
        for ((words, source), second) in self.dest.iter_mut().zip(self.sources[0]).zip(self.sources[1]) {
            let dest = u32x16::load_array_ref(simd, words);
            let second = if self.is_dual_source { Some(u32x16::load_array_ref(simd, second)) } else { None };
            let merged = merger.merged(u32x16::load_array_ref(simd, source), second, dest);
            masked.select(dest, merged).store_array(words);
        }
    }
}

/// One texel's words, for each texel of a block.
#[inline(always)]
fn repeat<S: Simd>(simd: S, words: [u32; 4]) -> u32x16<S> {
    u32x16::block_splat(u32x4::simd_from(simd, words))
}
