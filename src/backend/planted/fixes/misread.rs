//! Fields that act as another value under some condition.

use super::{
    Fix, Group, Hook, Job,
    parts::{DEST, SOURCE, channel_mask, combine, is_blue_first, map_factors, term, with_opaque_dest},
};
use crate::{
    desc::{ALPHA, BlendOp, Enumeration, Equation, Factor, WRITE_ALL},
    format::Format,
    kernel::{
        merge::Merge,
        scalar::{self, Operands},
    },
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "mask-not-swizzled-for-bgra",
        group: Group::Misread,
        source: commit!(mesa "b63dd626b79"),
        description: "On formats that store blue first, the write mask's red and blue bits change places.",
        hook: Hook::Target(|job| {
            if is_blue_first(job.merge.format) {
                swap_red_and_blue_bits(job);
            }
        }),
    },
    Fix {
        name: "narrow-format-mask-in-bgra-order",
        group: Group::Misread,
        source: commit!(mesa "1e51d368eb5"),
        description: "On formats with only red, or red and green, the write mask's blue bit governs red. \
            Chosen: which of the formats that are not BGRA suffer.",
        hook: Hook::Target(|job| {
            if job.merge.format.encodings()[2].is_none() {
                swap_red_and_blue_bits(job);
            }
        }),
    },
    Fix {
        name: "saturate-applied-to-alpha",
        group: Group::Misread,
        source: commit!(mesa "ef280c95f26"),
        description: "SRC_ALPHA_SAT in the alpha equation is the smaller of source alpha and 1 minus \
            destination alpha, as for colour, in place of 1. Chosen: it applies in both alpha \
            fields.",
        hook: Hook::Result(
            |job| {
                let alpha = job.merge.state.alpha;
                alpha.op.uses_factors() && [alpha.src, alpha.dest].contains(&Factor::SrcAlphaSat)
            },
            saturate_alpha,
        ),
    },
    Fix {
        name: "dest-saturate-weighs-source",
        group: Group::Misread,
        source: commit!(mesa "48ce9289001"),
        description: "With SRC_ALPHA_SAT as DestBlend, the destination term is the source times that \
            factor, in place of the destination.",
        hook: Hook::Result(
            |job| {
                let colour = job.merge.state.colour;
                colour.op.uses_factors() && colour.dest == Factor::SrcAlphaSat
            },
            weigh_source_twice,
        ),
    },
    Fix {
        name: "full-sample-mask-as-one",
        group: Group::Misread,
        source: commit!(mesa "80c70966728"),
        description: "A sample mask with all 32 bits set is read as 1, so that only sample 0 is written.",
        hook: Hook::Target(|job| {
            if job.state.sample_mask == u32::MAX {
                job.merge.sample_mask &= 1;
            }
        }),
    },
    Fix {
        name: "sample-mask-cut-to-eight-bits",
        group: Group::Misread,
        source: commit!(mesa "80c70966728"),
        description: "With more than 8 samples, those from 8 up are never written. Adapted: the commit's \
            register of fixed width, narrower than the device's highest sample count.",
        hook: Hook::Target(|job| job.merge.sample_mask &= 0xff),
    },
    Fix {
        name: "zero-constant-masks-channel",
        group: Group::Misread,
        source: commit!(mesa "4fd2a2ac6f6"),
        description: "A channel in which the constant is zero is not written, whether or not the draw \
            blends. Adapted: the real write mask applies as well.",
        hook: Hook::Target(mask_by_constant),
    },
    Fix {
        name: "alpha-op-read-as-source-factor",
        group: Group::Misread,
        source: commit!(mesa "b2c04aa3a05"),
        description: "SrcBlendAlpha is taken from the number of BlendOpAlpha: ZERO for ADD, ONE for \
            SUBTRACT and SRC_ALPHA for REV_SUBTRACT. Chosen: the factor for ADD, whose number \
            names none.",
        hook: Hook::Target(|job| {
            let alpha = &mut job.merge.state.alpha;
            alpha.src = match alpha.op {
                BlendOp::Add => Factor::Zero,
                BlendOp::Subtract => Factor::One,
                _ => Factor::SrcAlpha,
            };
        }),
    },
    Fix {
        name: "alpha-takes-colour-factors",
        group: Group::Misread,
        source: commit!(mesa "5101215a64a"),
        description: "The alpha equation uses SrcBlend and DestBlend in place of its own factors, and \
            keeps its own op.",
        hook: Hook::Target(|job| {
            let state = &mut job.merge.state;
            (state.alpha.src, state.alpha.dest) = (state.colour.src, state.colour.dest);
        }),
    },
    Fix {
        name: "a8-dest-alpha-factors-read-one",
        group: Group::Misread,
        source: commit!(mesa "23d4a0569dc"),
        description: "On A8_UNORM, DEST_ALPHA acts as ONE and INV_DEST_ALPHA as ZERO, because the value is \
            kept in a colour channel. Chosen: the alpha that such a format reads.",
        hook: Hook::Target(|job| {
            if job.merge.format == Format::A8Unorm {
                map_factors(&mut job.merge.state, with_opaque_dest);
            }
        }),
    },
    Fix {
        name: "packed-float-mask-all-or-nothing",
        group: Group::Misread,
        source: "https://github.com/KhronosGroup/MoltenVK/commit/e6a8409b",
        description: "On R11G11B10_FLOAT, a write mask with any colour bit acts as a full one. Adapted: \
            the commit's stopgap for the shared-exponent format, on the other packed float.",
        hook: Hook::Target(|job| {
            let (format, mask) = (job.merge.format, &mut job.merge.state.write_mask);
            if format == Format::R11G11B10Float && *mask & channel_mask(format) != 0 {
                *mask = WRITE_ALL;
            }
        }),
    },
    Fix {
        name: "unseparated-alpha-adds",
        group: Group::Misread,
        source: commit!(dxvk "1aacde0d4"),
        description: "An alpha equation that is the same as the colour equation acts as ONE, ONE, ADD. \
            Adapted: equal equations stand for separate alpha blending being off.",
        hook: Hook::Target(|job| {
            let state = &mut job.merge.state;
            if state.alpha == state.colour {
                state.alpha = Equation::new(Factor::One, Factor::One, BlendOp::Add);
            }
        }),
    },
    Fix {
        name: "dest-factor-read-as-alpha-op",
        group: Group::Misread,
        source: commit!(angle "19fafa4b08"),
        description: "BlendOpAlpha is taken from the number of DestBlendAlpha: ADD for ZERO, SUBTRACT for \
            ONE and MAX for SRC_ALPHA. Adapted: Direct3D's numbers are used, and one that names \
            no op gives ADD.",
        hook: Hook::Target(|job| {
            let alpha = &mut job.merge.state.alpha;
            alpha.op = BlendOp::from_number(alpha.dest.number()).unwrap_or(BlendOp::Add);
        }),
    },
];

fn swap_red_and_blue_bits(job: &mut Job) {
    let mask = &mut job.merge.state.write_mask;
    *mask = *mask & 0b1010 | (*mask & 1) << 2 | *mask >> 2 & 1;
}

fn saturate_alpha(merge: &Merge, operands: &Operands, channel: usize, result: f32) -> f32 {
    if channel != ALPHA {
        return result;
    }
    let weighted = |operand: usize, factor| {
        let weighed_as = if factor == Factor::SrcAlphaSat { 0 } else { ALPHA };
        scalar::weighted(operands[operand][ALPHA], scalar::weigh(factor, weighed_as, operands))
    };
    let alpha = merge.state.alpha;
    combine(alpha.op, weighted(SOURCE, alpha.src), weighted(DEST, alpha.dest))
}

fn weigh_source_twice(merge: &Merge, operands: &Operands, channel: usize, result: f32) -> f32 {
    if channel == ALPHA {
        return result;
    }
    let colour = merge.state.colour;
    combine(
        colour.op,
        term(operands, SOURCE, colour.src, channel),
        term(operands, SOURCE, colour.dest, channel),
    )
}

fn mask_by_constant(job: &mut Job) {
    for (channel, value) in job.merge.constant.floats().into_iter().enumerate() {
        if value == 0.0 {
            job.merge.state.write_mask &= !(1 << channel);
        }
    }
}
