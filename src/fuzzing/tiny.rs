//! Cases of a few samples, with every value spelled out in the input.
//!
//! The generator draws its pixels from a seed, which no fuzzer can steer. Here a fuzzer sets each bit
//! of each value, and can follow the comparisons in the kernel and the oracle.

use super::{chosen, from_whole_input, padded};
use crate::{
    case::{Api, Case, Colour, Draw, FeatureLevel, Output, RuleSet, Start, Target, json},
    desc::{BlendDesc, BlendOp, Enumeration, Equation, Factor, LogicOp, RenderTargetBlendDesc, WRITE_ALL},
    format::{Format, Scalar, Texel},
    generate::for_alpha,
    oracle::Spot,
};
use bytemuck::{Pod, Zeroable};
use std::fmt;

/// Width, samples, targets and draws. A row of five fills a SIMD block and begins another.
const SHAPES: [(u32, u32, usize, usize); 6] =
    [(1, 1, 1, 1), (1, 1, 1, 2), (1, 1, 2, 1), (5, 1, 1, 1), (1, 4, 1, 1), (1, 2, 1, 2)];

type Words = [[u8; 4]; 4];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ColourBytes {
    /// A bit for each channel that is a fraction and not a float's bits, then a bit to negate each.
    fractions: u8,
    words: Words,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EntryBytes {
    mode: u8,
    equations: [[u8; 3]; 2],
    logic_op: u8,
    unwritten: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DrawBytes {
    flags: u8,
    uncovered: [u8; 2],
    entries: [EntryBytes; 2],
    outputs: [ColourBytes; 2],
    constant: ColourBytes,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CaseBytes {
    shape: u8,
    rules: u8,
    flags: u8,
    simd: u8,
    spot: [u8; 4],
    formats: [u8; 2],
    dests: [Words; 2],
    draws: [DrawBytes; 2],
}

fn bits(byte: u8) -> [bool; 8] {
    std::array::from_fn(|bit| byte >> bit & 1 == 1)
}

/// The words as pixel `number` has them. Each pixel has its channels one further round.
fn turned(words: [u32; 4], number: usize) -> [u32; 4] {
    std::array::from_fn(|channel| words[(channel + number) % 4])
}

impl ColourBytes {
    fn colour(self, scalar: Scalar) -> Colour {
        let flags = bits(self.fractions);
        Colour(std::array::from_fn(|channel| match u32::from_le_bytes(self.words[channel]) {
            word if flags[channel] && scalar == Scalar::Float => {
                (f32::from(word as u16) / f32::from(u16::MAX)).to_bits() | u32::from(flags[4 + channel]) << 31
            }
            word => word,
        }))
    }
}

impl EntryBytes {
    fn entry(self, scalar: Scalar) -> RenderTargetBlendDesc {
        let [colour, alpha] = self.equations.map(|[src, dest, op]| {
            Equation::new(chosen(Factor::ALL, src), chosen(Factor::ALL, dest), chosen(BlendOp::ALL, op))
        });
        let alpha = Equation::new(for_alpha(alpha.src), for_alpha(alpha.dest), alpha.op);
        let enabled = self.mode % 4 != 3;
        RenderTargetBlendDesc {
            BlendEnable: (enabled && scalar == Scalar::Float).into(),
            LogicOpEnable: (enabled && scalar == Scalar::Uint).into(),
            LogicOp: chosen(LogicOp::ALL, self.logic_op).into(),
            RenderTargetWriteMask: !self.unwritten & WRITE_ALL,
            ..RenderTargetBlendDesc::blending(colour, alpha)
        }
    }
}

impl DrawBytes {
    fn draw(&self, case: &Case) -> Draw {
        let [independent, to_coverage, exports, per_sample, uniform, ..] = bits(self.flags);
        let scalar = |slot| case.target(slot).map_or(Scalar::Float, |target| target.format.scalar());
        let mut blend = BlendDesc::shared(self.entries[0].entry(scalar(0)));
        if case.targets.len() > 1 {
            blend.RenderTarget[1] = self.entries[1].entry(scalar(1));
        }
        (blend.IndependentBlendEnable, blend.AlphaToCoverageEnable) =
            (independent.into(), to_coverage.into());
        let count = if uniform { 1 } else { case.width * if per_sample { case.samples } else { 1 } };
        let output = |slot: usize| {
            let Colour(words) = self.outputs[slot].colour(scalar(slot));
            let colours = (0..count as usize).map(|number| Colour(turned(words, number))).collect();
            Some(Output::new(scalar(slot), colours))
        };
        Draw {
            blend_factor: self.constant.colour(Scalar::Float),
            sample_mask: !u32::from(self.uncovered[0]),
            coverage: exports.then_some(!u32::from(self.uncovered[1])),
            per_sample,
            ..Draw::new(blend, vec![output(0), output(1)], case.area())
        }
    }
}

/// A case, and what to check of it.
#[derive(Clone)]
pub struct TinyCase {
    pub(super) case: Case,
    pub(super) rules: RuleSet,
    /// The one spot that the oracle is asked about, since its work outweighs the rest.
    pub(super) spot: Spot,
    /// Chooses the SIMD level.
    pub(super) simd: u8,
}

impl TinyCase {
    /// Reads an input. Missing bytes are 0.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let bytes: CaseBytes = bytemuck::pod_read_unaligned(&padded::<{ size_of::<CaseBytes>() }>(bytes));
        let (width, samples, targets, draws) = chosen(&SHAPES, bytes.shape);
        let [cleared, level_9, ..] = bits(bytes.flags);
        let mut case = Case { samples, ..Case::sized(width, 1) };
        // The highest level that blends sRGB without decoding it.
        case.feature_level = level_9.then_some(FeatureLevel::Level9_3);
        case.api = Api::default_at(case.feature_level);
        for slot in 0..targets {
            let format = chosen(Format::ALL, bytes.formats[slot]);
            let (encodings, words) = (format.encodings(), bytes.dests[slot].map(u32::from_le_bytes));
            let texel = |number| {
                let words = turned(words, number);
                Texel(std::array::from_fn(|c| encodings[c].map_or(0, |e| e.unpack(words[c] & e.bit_mask()))))
            };
            let (start, count) = if cleared { (Start::Clear, 1) } else { (Start::Upload, width as usize) };
            case.targets.push(Some(Target { format, start, dest: (0..count).map(texel).collect() }));
        }
        case.draws = bytes.draws[..draws].iter().map(|draw| draw.draw(&case)).collect();
        let [slot, pixel, sample, channel] = bytes.spot.map(usize::from);
        let spot = Spot {
            slot: slot % targets,
            pixel: pixel % width as usize,
            sample: sample % samples as usize,
            channel: channel % 4,
        };
        Self { case, rules: chosen(RuleSet::ALL, bytes.rules), spot, simd: bytes.simd }
    }
}

from_whole_input!(TinyCase);

impl fmt::Debug for TinyCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spot = self.spot.describe(&self.case);
        write!(f, "// By the {} rules, at {spot}\n{}", self.rules, json::case_file(&self.case))
    }
}
