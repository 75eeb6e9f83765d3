//! An operand or the result clamped, quantized or reordered, on some formats only.

use super::{
    Fix, Group, Hook, Job,
    parts::{CONSTANT, DEST, SOURCE, is_blue_first, widest_bits},
};
use crate::{
    desc::ALPHA,
    format::{FloatWidth, Format, FormatClass, Texel},
    kernel::{merge::Sample, scalar},
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "constant-in-eight-bits",
        group: Group::Operand,
        source: commit!(mesa "76adf041f25"),
        description: "On formats with a channel wider than 8 bits, the constant is clamped to 0 to 1 and \
            rounded to 8 bits. Adapted: the original's wider register was not written at all.",
        hook: Hook::Operands(
            |job| widest_bits(job.merge.format) > 8,
            |_, operands| {
                operands[CONSTANT] = operands[CONSTANT].map(|value| (unit(value) * 255.0).round() / 255.0)
            },
        ),
    },
    Fix {
        name: "output-truncated-to-float16",
        group: Group::Operand,
        source: "https://gitlab.freedesktop.org/mesa/mesa/-/blob/main/src/amd/common/ac_shader_util.c",
        description: "On normalized formats of up to 10 bits, outputs pass through float16, rounded toward zero. \
            Adapted: this is how AMD's hardware is driven, and no commit changes it.",
        hook: Hook::Output(
            |job| scalar::clamp_range(job.merge.format).is_some() && widest_bits(job.merge.format) <= 10,
            |value| (FloatWidth::F16.floor(value.abs().into()) as f32).copysign(value),
        ),
    },
    Fix {
        name: "constant-not-swizzled-for-bgra",
        group: Group::Operand,
        source: commit!(mesa "629003b5b84"),
        description: "On formats that store blue first, the constant's red and blue change places.",
        hook: Hook::Operands(
            |job| is_blue_first(job.merge.format),
            |_, operands| operands[CONSTANT].swap(0, 2),
        ),
    },
    Fix {
        name: "half-float-source-clamped",
        group: Group::Operand,
        source: commit!(mesa "3de9fa8ff47"),
        description: "When blending to 16-bit float formats, the source is clamped to 0 to 1. Chosen: that \
            the clamp reaches only the source.",
        hook: Hook::Operands(
            |job| is_half(job.merge.format),
            |_, operands| operands[SOURCE] = operands[SOURCE].map(unit),
        ),
    },
    Fix {
        name: "float-result-clamped",
        group: Group::Operand,
        source: commit!(mesa "23ccab39cd6"),
        description: "When blending to any float format, the result is clamped to 0 to 1.",
        hook: Hook::Result(
            |job| scalar::clamp_range(job.merge.format).is_none(),
            |_, _, _, result| unit(result),
        ),
    },
    Fix {
        name: "small-float-denormals-flushed",
        group: Group::Operand,
        source: commit!(mesa "155139059ba"),
        description: "When blending to floats of 16 bits or fewer, a result below the format's smallest \
            normal number becomes zero. Chosen: the destination is still read exactly.",
        hook: Hook::Result(
            |job| job.merge.format.class() == FormatClass::SmallFloat,
            |_, _, _, result| {
                if f64::from(result.abs()) < FloatWidth::F16.min_normal() { 0.0 } else { result }
            },
        ),
    },
    Fix {
        name: "snorm8-constant-loses-sign",
        group: Group::Operand,
        source: commit!(mesa "e85bef8b128"),
        description: "On 8-bit SNORM formats, a negative channel of the constant is read as its magnitude. \
            Chosen: what the missing signed encoding gives.",
        hook: Hook::Operands(
            |job| job.merge.format.class() == FormatClass::Snorm && widest_bits(job.merge.format) == 8,
            |_, operands| operands[CONSTANT] = operands[CONSTANT].map(f32::abs),
        ),
    },
    Fix {
        name: "ten-bit-integers-clamped-as-sixteen",
        group: Group::Operand,
        source: commit!(mesa "066a117be77"),
        description: "On R10G10B10A2_UINT, the output is clamped to 65535 and then loses the bits that the \
            channel lacks.",
        hook: Hook::Texel(|job| job.merge.format == Format::R10G10B10A2Uint, clamp_as_sixteen_bits),
    },
    Fix {
        name: "narrow-formats-lose-source-alpha",
        group: Group::Operand,
        source: commit!(mesa "545a3cbb011"),
        description: "When blending to R8_UNORM or R8G8_UNORM, source alpha is 1. Adapted: these stand for \
            the original's luminance format.",
        hook: Hook::Operands(
            |job| matches!(job.merge.format, Format::R8Unorm | Format::R8G8Unorm),
            |_, operands| operands[SOURCE][ALPHA] = 1.0,
        ),
    },
    Fix {
        name: "packed-constant-rotated",
        group: Group::Operand,
        source: commit!(mesa "c57be490994"),
        description: "On UNORM formats with no channel wider than 8 bits, the constant's red, green, blue \
            and alpha are read from its green, blue, alpha and red. Adapted: only the formats \
            that use the packed constant.",
        hook: Hook::Operands(
            |job| job.merge.format.class() == FormatClass::Unorm && widest_bits(job.merge.format) <= 8,
            |_, operands| operands[CONSTANT].rotate_left(1),
        ),
    },
    Fix {
        name: "float32-constant-in-half-precision",
        group: Group::Operand,
        source: commit!(mesa "6459e780ae4"),
        description: "On 32-bit float formats, the constant is rounded to a 16-bit float. Chosen: what is \
            used while the 32-bit registers go unwritten.",
        hook: Hook::Operands(
            |job| job.merge.format.class() == FormatClass::Float32,
            |_, operands| {
                operands[CONSTANT] =
                    operands[CONSTANT].map(|value| FloatWidth::F16.nearest(value.into()) as f32)
            },
        ),
    },
    Fix {
        name: "snorm-dest-clamped-at-zero",
        group: Group::Operand,
        source: commit!(mesa "ff1948a1be4"),
        description: "When blending to SNORM formats, a negative destination is read as 0. Adapted: the \
            commit's clamp of the destination, on formats that its hardware lacked.",
        hook: Hook::Operands(
            |job| job.merge.format.class() == FormatClass::Snorm,
            |_, operands| operands[DEST] = operands[DEST].map(unit),
        ),
    },
    Fix {
        name: "constant-clamped-when-set",
        group: Group::Operand,
        source: commit!(angle "166875eb84"),
        description: "The constant is clamped to 0 to 1 whatever the format, which shows on float and \
            SNORM targets.",
        hook: Hook::Operands(
            |job| scalar::clamp_range(job.merge.format) != Some((0.0, 1.0)),
            |_, operands| {
                operands[CONSTANT] = operands[CONSTANT].map(|value| scalar::clamp(value, (0.0, 1.0)))
            },
        ),
    },
    Fix {
        name: "565-dest-read-reversed",
        group: Group::Operand,
        source: commit!(angle "e04b719876"),
        description: "When blending to B5G6R5_UNORM, the destination's red and blue change places. \
            Adapted: the original reversed them in its pixel functions, for writing too.",
        hook: Hook::Operands(
            |job| job.merge.format == Format::B5G6R5Unorm,
            |_, operands| operands[DEST].swap(0, 2),
        ),
    },
    Fix {
        name: "a8-takes-source-red",
        group: Group::Operand,
        source: commit!(vkd3d "78c952ee"),
        description: "On A8_UNORM, the source's red stands in for its alpha, whether or not the draw \
            blends. Chosen: the alpha equation and the mask's alpha bit still apply.",
        hook: Hook::Texel(|job| job.merge.format == Format::A8Unorm, take_red_as_alpha),
    },
];

fn unit(value: f32) -> f32 {
    scalar::clamp(value, (0.0, 1.0))
}

fn is_half(format: Format) -> bool {
    format.class() == FormatClass::SmallFloat && widest_bits(format) == 16
}

fn clamp_as_sixteen_bits(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    let merge = &job.merge;
    let source = merge.colour(merge.source, sample).0;
    Some(scalar::per_channel(merge.format, |channel, encoding| {
        let word = source[channel].min(u16::MAX.into()) & encoding.bit_mask();
        scalar::logic(merge.logic_op, encoding, word, dest.0[channel])
    }))
}

fn take_red_as_alpha(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    let merge = &job.merge;
    let mut operands = scalar::operands(merge, sample, dest);
    operands[SOURCE][ALPHA] = operands[SOURCE][0];
    let colour = if merge.state.blend_enable {
        scalar::blend_with(merge, &operands, |factor, channel| scalar::weigh(factor, channel, &operands))
    } else {
        operands[SOURCE]
    };
    Some(scalar::store(merge.format, colour))
}
