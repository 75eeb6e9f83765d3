//! Faults in the arithmetic, set between the steps of the kernel's definition.

use super::{
    Clamp, FaultKind, KnownBug, SrgbSkip,
    fixes::{Hook, Job},
};
use crate::{
    case::Colour,
    desc::{ALPHA, BlendOp, Factor, Operand, Weight},
    format::{Encoding, Format, FormatClass, Scalar, Texel, linear_to_srgb},
    kernel::{
        merge::{Merge, Sample},
        scalar::{self, Operands},
    },
};

const SOURCE: usize = Operand::Source as usize;
const DEST: usize = Operand::Dest as usize;
const CONSTANT: usize = Operand::Constant as usize;
const SECOND: usize = Operand::SecondSource as usize;

/// The faults in the arithmetic of one draw onto one target.
pub struct Faults(Vec<FaultKind>);

impl Faults {
    /// Those of `kinds` that apply, if any do.
    pub fn on(kinds: &[FaultKind], job: &Job) -> Option<Self> {
        let kinds: Vec<_> = kinds.iter().copied().filter(|&kind| applies(kind, job)).collect();
        (!kinds.is_empty()).then_some(Self(kinds))
    }

    fn has(&self, kind: FaultKind) -> bool {
        self.0.contains(&kind)
    }

    fn has_bug(&self, bug: KnownBug) -> bool {
        self.has(FaultKind::Known(bug))
    }

    fn hooks(&self) -> impl Iterator<Item = &Hook> {
        self.0.iter().filter_map(|kind| if let FaultKind::Fix(fix) = kind { Some(&fix.hook) } else { None })
    }

    /// What a sample becomes, before the write mask.
    pub fn texel(&self, job: &Job, sample: Sample, dest: Texel) -> Texel {
        self.hooks().fold(self.merged(&job.merge, sample, dest), |texel, hook| match hook {
            Hook::Texel(_, replace) => replace(job, sample, dest).unwrap_or(texel),
            _ => texel,
        })
    }

    fn merged(&self, merge: &Merge, sample: Sample, dest: Texel) -> Texel {
        if merge.format.scalar() != Scalar::Float {
            return self.merged_integers(merge, merge.colour(merge.source, sample), dest);
        }
        let operands = self.operands(merge, sample, dest);
        let result = if merge.state.blend_enable { self.blend(merge, &operands) } else { operands[SOURCE] };
        let stored = self.store(merge.format, self.swapped(result));
        scalar::per_channel(merge.format, |c, encoding| {
            scalar::logic(merge.logic_op, encoding, stored.0[c], dest.0[c])
        })
    }

    fn swapped<T>(&self, mut channels: [T; 4]) -> [T; 4] {
        for kind in &self.0 {
            if let FaultKind::SwappedChannels(a, b) = *kind {
                channels.swap(a, b);
            }
        }
        channels
    }

    fn merged_integers(&self, merge: &Merge, source: Colour, dest: Texel) -> Texel {
        let (source, dest) = (self.swapped(source.0), self.swapped(dest.0));
        let wraps = self.has(FaultKind::ClampDropped(Clamp::Integer));
        scalar::per_channel(merge.format, |c, encoding| {
            let source =
                if wraps { wrap(encoding, source[c]) } else { scalar::saturate(encoding, source[c]) };
            scalar::logic(merge.logic_op, encoding, source, dest[c])
        })
    }

    fn operands(&self, merge: &Merge, sample: Sample, dest: Texel) -> Operands {
        let mut operands = scalar::operands(merge, sample, dest);
        let raw = |output| merge.colour(output, sample).floats();
        for &kind in &self.0 {
            match kind {
                FaultKind::ClampDropped(Clamp::Source) if !merge.encodes_source => {
                    operands[SOURCE] = raw(merge.source)
                }
                FaultKind::ClampDropped(Clamp::SecondSource) => operands[SECOND] = raw(merge.second_source),
                FaultKind::ClampDropped(Clamp::Constant) | FaultKind::Known(KnownBug::RawConstant) => {
                    operands[CONSTANT] = merge.constant.floats();
                }
                FaultKind::SrgbSkipped(SrgbSkip::Decode | SrgbSkip::Both) => {
                    operands[DEST] = merge.format.without_curve().decode(dest).map(|value| value as f32);
                }
                FaultKind::Known(KnownBug::SrgbNanAsOne) => {
                    for (operand, output) in [(SOURCE, merge.source), (SECOND, merge.second_source)] {
                        let values = operands[operand].iter_mut().zip(raw(output));
                        values.filter(|(_, raw)| raw.is_nan()).for_each(|(value, _)| *value = 1.0);
                    }
                }
                FaultKind::Known(KnownBug::PaddingAsDestAlpha) => operands[DEST][ALPHA] = 0.0,
                FaultKind::Known(KnownBug::SmallFloatSourceSnapped) => {
                    operands[SOURCE] = operands[SOURCE].map(snap)
                }
                FaultKind::Known(KnownBug::A8ByColourEquation) => {
                    for operand in [SOURCE, DEST, SECOND] {
                        operands[operand][0] = operands[operand][ALPHA];
                    }
                    operands[DEST][ALPHA] = 1.0;
                }
                _ => {}
            }
        }
        for hook in self.hooks() {
            match hook {
                Hook::Output(_, change) => [SOURCE, SECOND]
                    .into_iter()
                    .for_each(|output| operands[output] = operands[output].map(change)),
                Hook::Operands(_, change) => change(merge, &mut operands),
                _ => {}
            }
        }
        operands
    }

    fn blend(&self, merge: &Merge, operands: &Operands) -> [f32; 4] {
        let mut result = scalar::blend_with(merge, operands, |factor, channel| {
            let value = scalar::weigh(factor, channel, operands);
            if factor.weight(channel) == Weight::Saturate && self.has_bug(KnownBug::SaturateZeroWithoutAlpha)
            {
                0.0
            } else if self.has(FaultKind::SnormFactorsClamped) {
                value.clamp(-1.0, 1.0)
            } else {
                value
            }
        });
        if self.has_bug(KnownBug::AlphaRevSubtractZero) {
            result[ALPHA] = 0.0;
        }
        if self.has_bug(KnownBug::A8ByColourEquation) {
            result[ALPHA] = result[0];
        }
        for hook in self.hooks() {
            if let Hook::Result(_, change) = hook {
                result = std::array::from_fn(|channel| change(merge, operands, channel, result[channel]));
            }
        }
        result
    }

    fn store(&self, format: Format, colour: [f32; 4]) -> Texel {
        let skips_curve =
            [SrgbSkip::Encode, SrgbSkip::Both].into_iter().any(|s| self.has(FaultKind::SrgbSkipped(s)));
        let format = if skips_curve { format.without_curve() } else { format };
        let mut texel = if self.has(FaultKind::ClampDropped(Clamp::Result)) {
            scalar::per_channel(format, |c, encoding| encode_unclamped(encoding, colour[c]))
        } else {
            scalar::store(format, colour)
        };
        for kind in &self.0 {
            if let FaultKind::Bias(codes) = *kind {
                texel = scalar::per_channel(format, |c, encoding| bias(encoding, texel.0[c], codes));
            }
        }
        texel
    }
}

/// Whether a fault is one of arithmetic, and its trigger holds.
fn applies(kind: FaultKind, job: &Job) -> bool {
    let merge = &job.merge;
    let (format, blends, alpha) = (merge.format, merge.state.blend_enable, merge.state.alpha);
    let is_normalized = || scalar::clamp_range(format).is_some();
    match kind {
        FaultKind::Fix(fix) => fix.hook.strikes_samples(job),
        FaultKind::SwappedChannels(..) => true,
        FaultKind::ClampDropped(Clamp::Integer) => format.scalar() != Scalar::Float,
        FaultKind::ClampDropped(_) | FaultKind::Known(KnownBug::RawConstant) => blends && is_normalized(),
        FaultKind::SnormFactorsClamped => blends && format.class() == FormatClass::Snorm,
        FaultKind::SrgbSkipped(_) | FaultKind::Known(KnownBug::SrgbNanAsOne) => {
            format.class() == FormatClass::Srgb
        }
        FaultKind::Bias(_) => is_normalized(),
        FaultKind::Known(KnownBug::SaturateZeroWithoutAlpha | KnownBug::PaddingAsDestAlpha) => {
            blends && !format.has_alpha()
        }
        FaultKind::Known(KnownBug::SmallFloatSourceSnapped) => blends && format == Format::R11G11B10Float,
        FaultKind::Known(KnownBug::A8ByColourEquation) => blends && format == Format::A8Unorm,
        FaultKind::Known(KnownBug::AlphaRevSubtractZero) => {
            blends
                && alpha.op == BlendOp::RevSubtract
                && !matches!(alpha.src, Factor::Zero | Factor::One)
                && alpha.dest != Factor::Zero
        }
        _ => false,
    }
}

fn wrap(encoding: Encoding, word: u32) -> u32 {
    encoding.unpack(encoding.pack(word))
}

fn encode_unclamped(encoding: Encoding, value: f32) -> u32 {
    if (0.0..=1.0).contains(&value) {
        return scalar::encode(encoding, value);
    }
    let value = if encoding == Encoding::Srgb { linear_to_srgb(value.into()) as f32 } else { value };
    wrap(encoding, scalar::round_to_code(encoding, value))
}

fn bias(encoding: Encoding, word: u32, codes: i32) -> u32 {
    let (lowest, highest) = encoding.limits();
    encoding.word((encoding.number(word) + f64::from(codes)).clamp(lowest.max(-highest), highest))
}

fn snap(value: f32) -> f32 {
    const TOLERANCE: f32 = 1.0 / 2048.0;
    [0.0, 1.0].into_iter().find(|exact| (value - exact).abs() <= TOLERANCE).unwrap_or(value)
}
