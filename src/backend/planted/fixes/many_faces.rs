//! Single mistakes that show in several fields.

use super::{
    Fix, Group, Hook, Job,
    parts::{CONSTANT, DEST, SOURCE, combine, map_factors, term},
};
use crate::{
    desc::{
        ALPHA, BlendOp,
        Factor::{self, *},
        Weight,
    },
    format::Texel,
    kernel::{
        merge::{Merge, Sample},
        scalar::{self, Operands},
    },
};

pub const FIXES: &[Fix] = &[
    Fix {
        name: "zero-falls-through-to-one",
        group: Group::ManyFaces,
        source: commit!(mesa "5208d2889e3"),
        description: "ZERO acts as ONE in all four factor fields.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |factor| if factor == Zero { One } else { factor })
        }),
    },
    Fix {
        name: "factor-table-lacks-a-row",
        group: Group::ManyFaces,
        source: commit!(mesa "3903e25a2cd"),
        description: "In all four factor fields, INV_BLEND_FACTOR acts as INV_ALPHA_FACTOR, that as \
            INV_SRC1_COLOR, that as INV_SRC1_ALPHA, and that as ZERO. Chosen: the value past the \
            table's end, and zero for an absent second source.",
        hook: Hook::Target(|job| map_factors(&mut job.merge.state, next_row)),
    },
    Fix {
        name: "alpha-factor-as-blend-factor",
        group: Group::ManyFaces,
        source: commit!(angle "568c82e736"),
        description: "ALPHA_FACTOR and its inverse act as BLEND_FACTOR and its inverse, which shows in \
            both colour factor fields.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |factor| match factor {
                AlphaFactor => BlendFactor,
                InvAlphaFactor => InvBlendFactor,
                _ => factor,
            })
        }),
    },
    Fix {
        name: "alpha-factor-splats-constant",
        group: Group::ManyFaces,
        source: commit!(angle "568c82e736"),
        description: "When either colour factor is ALPHA_FACTOR or its inverse, the constant's alpha \
            replaces all its channels, so BLEND_FACTOR or its inverse in the other field is \
            wrong. Adapted: the commit's emulation, where the two may be mixed.",
        hook: Hook::Operands(
            |job| {
                let colour = job.merge.state.colour;
                colour.src.is_d3d12_only() || colour.dest.is_d3d12_only()
            },
            |_, operands| operands[CONSTANT] = [operands[CONSTANT][ALPHA]; 4],
        ),
    },
    Fix {
        name: "missing-alpha-rewritten-to-one",
        group: Group::ManyFaces,
        source: commit!(mesa "f623e1742f2"),
        description: "On formats without alpha, INV_DEST_ALPHA and SRC_ALPHA_SAT are rewritten to ONE \
            along with DEST_ALPHA, in both colour factor fields. Adapted: the commit's rewrite, \
            with one value for all.",
        hook: Hook::Target(|job| {
            if !job.merge.format.has_alpha() {
                map_factors(&mut job.merge.state, |factor| {
                    if matches!(factor, InvDestAlpha | SrcAlphaSat) { One } else { factor }
                });
            }
        }),
    },
    Fix {
        name: "dest-read-skipped-by-source-alpha",
        group: Group::ManyFaces,
        source: commit!(mesa "ff5a9868c8d"),
        description: "Without MIN or MAX, where source alpha is 0 and each destination factor is ZERO or \
            SRC_ALPHA, or it is 1 and each is ZERO or INV_SRC_ALPHA, the destination is read as \
            zero although a source factor needs it. Chosen: the unread value.",
        hook: Hook::Operands(weighs_both_halves, skip_read_by_source_alpha),
    },
    Fix {
        name: "dest-read-ignores-source-factors",
        group: Group::ManyFaces,
        source: commit!(mesa "a8f85dceb5e"),
        description: "Without MIN or MAX, when both destination factors are ZERO, the destination is read \
            as zero although a source factor needs it. Adapted: the original overlooked only \
            some source factors.",
        hook: Hook::Operands(
            |job| {
                let state = job.merge.state;
                weighs_both_halves(job) && state.colour.dest == Zero && state.alpha.dest == Zero
            },
            |_, operands| operands[DEST] = [0.0; 4],
        ),
    },
    Fix {
        name: "separate-alpha-ignores-ops",
        group: Group::ManyFaces,
        source: commit!(mesa "5f73726013f"),
        description: "When the alpha equation has the same two factors as the colour equation, it gets the \
            colour equation's op too.",
        hook: Hook::Target(|job| {
            let state = &mut job.merge.state;
            if (state.colour.src, state.colour.dest) == (state.alpha.src, state.alpha.dest) {
                state.alpha.op = state.colour.op;
            }
        }),
    },
    Fix {
        name: "complementary-shortcut-wrong-factor",
        group: Group::ManyFaces,
        source: commit!(mesa "e253175c9c8"),
        description: "On float formats, when an equation subtracts and its source factor is the inverse of \
            its destination factor, the sum of source and destination is weighed by the source \
            factor in place of the other. Adapted: each equation is judged alone.",
        hook: Hook::Result(|job| scalar::clamp_range(job.merge.format).is_none(), complementary_shortcut),
    },
    Fix {
        name: "min-max-apply-factors",
        group: Group::ManyFaces,
        source: commit!(mesa "55d16c090ea"),
        description: "MIN and MAX, in either equation, compare the source and destination after \
            multiplying them by their factors.",
        hook: Hook::Result(|job| !weighs_both_halves(job), weigh_min_and_max),
    },
    Fix {
        name: "separate-alpha-needs-independence",
        group: Group::ManyFaces,
        source: commit!(mesa "5207a5f5d53"),
        description: "Without independent blending, alpha is blended by the colour equation's factors and \
            op.",
        hook: Hook::Target(|job| {
            if !job.draw().blend.IndependentBlendEnable.get() {
                job.merge.state.alpha = job.merge.state.colour;
            }
        }),
    },
    Fix {
        name: "transparent-pixels-discarded",
        group: Group::ManyFaces,
        source: commit!(mesa "6b9b3213c54"),
        description: "When the colour equation is ADD or REV_SUBTRACT with a source factor of SRC_ALPHA, \
            SRC_ALPHA_SAT or ZERO and a destination factor of INV_SRC_ALPHA or ONE, pixels with \
            a source alpha of 0 are not written. Adapted: the commit's shortcut, without its \
            test of the alpha equation.",
        hook: Hook::Texel(looks_like_no_op_when_transparent, keep_if_transparent),
    },
    Fix {
        name: "factors-cast-unconverted",
        group: Group::ManyFaces,
        source: commit!(angle "1505c7500d"),
        description: "In all four factor fields, the low byte of a factor's OpenGL number is read as a \
            Vulkan factor: SRC_ALPHA acts as SRC_COLOR, DEST_COLOR as SRC_ALPHA, and so on. \
            Chosen: the second-source factors, which the original lacked, are right.",
        hook: Hook::Target(|job| map_factors(&mut job.merge.state, cast_unconverted)),
    },
    Fix {
        name: "second-source-factors-default",
        group: Group::ManyFaces,
        source: commit!(dxvk "cf6fa603d"),
        description: "In all four factor fields, each factor that names the second source acts as ONE. \
            Adapted: the original's wrong default caught only invalid factors.",
        hook: Hook::Target(|job| {
            map_factors(&mut job.merge.state, |factor| if factor.is_dual_source() { One } else { factor })
        }),
    },
];

fn next_row(factor: Factor) -> Factor {
    match factor {
        InvBlendFactor => InvAlphaFactor,
        InvAlphaFactor => InvSrc1Color,
        InvSrc1Color => InvSrc1Alpha,
        InvSrc1Alpha => Zero,
        _ => factor,
    }
}

fn weighs_both_halves(job: &Job) -> bool {
    job.merge.state.colour.op.uses_factors() && job.merge.state.alpha.op.uses_factors()
}

fn skip_read_by_source_alpha(merge: &Merge, operands: &mut Operands) {
    let dest_factors = [merge.state.colour.dest, merge.state.alpha.dest];
    let vanishes = |(alpha, vanishing)| {
        operands[SOURCE][ALPHA] == alpha
            && dest_factors.iter().all(|&factor| factor == Zero || factor == vanishing)
    };
    if [(0.0, SrcAlpha), (1.0, InvSrcAlpha)].into_iter().any(vanishes) {
        operands[DEST] = [0.0; 4];
    }
}

fn complementary_shortcut(merge: &Merge, operands: &Operands, channel: usize, result: f32) -> f32 {
    let equation = merge.state.equation(channel);
    let Weight::Inverse(operand, read) = equation.src.weight(channel) else { return result };
    if equation.dest.weight(channel) != Weight::Plain(operand, read) {
        return result;
    }
    let source = operands[SOURCE][channel];
    let sum = (source + operands[DEST][channel]) * scalar::weigh(equation.src, channel, operands);
    match equation.op {
        BlendOp::Subtract | BlendOp::RevSubtract => combine(equation.op, source, sum),
        _ => result,
    }
}

fn weigh_min_and_max(merge: &Merge, operands: &Operands, channel: usize, result: f32) -> f32 {
    let equation = merge.state.equation(channel);
    if equation.op.uses_factors() {
        return result;
    }
    combine(
        equation.op,
        term(operands, SOURCE, equation.src, channel),
        term(operands, DEST, equation.dest, channel),
    )
}

fn looks_like_no_op_when_transparent(job: &Job) -> bool {
    let colour = job.merge.state.colour;
    job.merge.state.blend_enable
        && job.merge.format.is_blendable()
        && matches!(colour.op, BlendOp::Add | BlendOp::RevSubtract)
        && matches!(colour.src, SrcAlpha | SrcAlphaSat | Zero)
        && matches!(colour.dest, InvSrcAlpha | One)
}

fn keep_if_transparent(job: &Job, sample: Sample, dest: Texel) -> Option<Texel> {
    (job.merge.colour(job.merge.source, sample).floats()[ALPHA] == 0.0).then_some(dest)
}

fn cast_unconverted(factor: Factor) -> Factor {
    match factor {
        SrcColor => Zero,
        InvSrcColor | BlendFactor => One,
        SrcAlpha | InvBlendFactor => SrcColor,
        InvSrcAlpha | AlphaFactor => InvSrcColor,
        DestAlpha | InvAlphaFactor => DestColor,
        InvDestAlpha => InvDestColor,
        DestColor => SrcAlpha,
        InvDestColor => InvSrcAlpha,
        SrcAlphaSat => DestAlpha,
        _ => factor,
    }
}
