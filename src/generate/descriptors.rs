//! Descriptors: legal ones weighted as drivers' shortcuts are, and raw ones that may be anything.

use super::choices::Choices;
use crate::desc::{
    BlendDesc, BlendOp, Bool, Enumeration, Equation, Factor, LogicOp, Raw, RenderTargetBlendDesc, WRITE_ALL,
};
use arbitrary::{Arbitrary, Result, Unstructured};
use arrayvec::ArrayVec;

/// The bytes that one entry is made from.
pub(super) const ENTRY_BYTES: usize = 20;

/// What engines use, and so what drivers special-case.
pub(super) const COMMON: [(Factor, Factor); 10] = {
    use Factor::*;
    [
        (SrcAlpha, InvSrcAlpha),
        (One, InvSrcAlpha),
        (One, One),
        (SrcAlpha, One),
        (DestColor, Zero),
        (Zero, SrcColor),
        (One, InvSrcColor),
        (InvDestAlpha, One),
        (DestAlpha, Zero),
        (SrcAlphaSat, One),
    ]
};

/// Which factors an entry may use.
#[derive(Clone, Copy)]
pub(super) struct Vocabulary {
    pub dual_source: bool,
    pub d3d12: bool,
}

/// The factor that means the same as `factor` does for alpha, and is legal there.
pub fn for_alpha(factor: Factor) -> Factor {
    let same = |other: &&Factor| other.is_legal_for_alpha() && other.weight(3) == factor.weight(3);
    if factor.is_legal_for_alpha() { factor } else { *Factor::ALL.iter().find(same).unwrap_or(&factor) }
}

/// 1 − `factor`, where that is a factor.
fn complement(factor: Factor) -> Factor {
    let number = factor.number();
    // Each factor is followed by its inverse; SRC_ALPHA_SAT and two reserved numbers break the step.
    Factor::from_number(if (number < 12) == (number % 2 == 1) { number + 1 } else { number - 1 })
        .unwrap_or(factor)
}

fn equation(choices: &mut Choices, vocabulary: Vocabulary, alpha: bool) -> Equation {
    let usable = |factor: &Factor| {
        (vocabulary.dual_source || !factor.is_dual_source())
            && (vocabulary.d3d12 || !factor.is_d3d12_only())
            && (!alpha || factor.is_legal_for_alpha())
    };
    let factors: ArrayVec<_, 19> = Factor::ALL.iter().copied().filter(usable).collect();
    let (src, dest) = (choices.one_of(&factors), choices.one_of(&factors));
    let (common, plain) = (
        choices.one_of(&COMMON),
        choices.one_of(&[
            (Factor::One, Factor::Zero),
            (Factor::Zero, Factor::One),
            (Factor::One, Factor::One),
            (Factor::Zero, Factor::Zero),
        ]),
    );
    let (src, dest) = choices.weighted(&[
        (12, plain),
        (12, common),
        (14, (plain.0, dest)),
        (14, (src, plain.1)),
        (8, (src, complement(src))),
        (4, (src, src)),
        (36, (src, dest)),
    ]);
    use BlendOp::*;
    let op = choices.weighted(&[(40, Add), (21, Subtract), (21, RevSubtract), (9, Min), (9, Max)]);
    if alpha { Equation::new(for_alpha(src), for_alpha(dest), op) } else { Equation::new(src, dest, op) }
}

/// A legal entry. With `may_blend` off, its equations are there only to be ignored.
pub(super) fn entry(mut choices: Choices, vocabulary: Vocabulary, may_blend: bool) -> RenderTargetBlendDesc {
    let enable = !choices.chance(15) && may_blend;
    let mut colour = equation(&mut choices, vocabulary, false);
    let mut alpha = equation(&mut choices, vocabulary, true);
    if choices.chance(25) {
        alpha = Equation::new(for_alpha(colour.src), for_alpha(colour.dest), colour.op);
    }
    // Direct3D leaves this undefined and Vulkan does not, so a few are kept.
    if !choices.chance(15) && (colour.is_dual_source() || alpha.is_dual_source()) {
        for equation in [&mut colour, &mut alpha].into_iter().filter(|equation| !equation.op.uses_factors()) {
            equation.op = BlendOp::Add;
        }
    }
    let mut entry = RenderTargetBlendDesc::blending(colour, alpha);
    entry.BlendEnable = enable.into();
    entry.LogicOp = choices.one_of(LogicOp::ALL).into();
    let mask = choices.byte() & WRITE_ALL;
    entry.RenderTargetWriteMask = if choices.chance(30) { mask } else { WRITE_ALL };
    if choices.chance(10) && !enable {
        // As a zeroed struct has them.
        (entry.SrcBlend, entry.DestBlend, entry.BlendOp) = (Raw::new(0), Raw::new(0), Raw::new(0));
        (entry.SrcBlendAlpha, entry.DestBlendAlpha, entry.BlendOpAlpha) =
            (Raw::new(0), Raw::new(0), Raw::new(0));
    }
    entry
}

impl<'a, E: Enumeration> Arbitrary<'a> for Raw<E> {
    /// Mostly a member, sometimes a number near the members', and now and then any number.
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Ok(match u8::arbitrary(input)? {
            byte @ ..224 => E::ALL[usize::from(byte) % E::ALL.len()].into(),
            byte @ ..250 => Self::new(u32::from(byte - 224)),
            _ => Self::new(input.arbitrary()?),
        })
    }
}

impl<'a> Arbitrary<'a> for Bool {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Ok(match u8::arbitrary(input)? {
            byte @ ..240 => Self((byte & 1).into()),
            _ => Self(input.arbitrary()?),
        })
    }
}

impl<'a> Arbitrary<'a> for RenderTargetBlendDesc {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Ok(Self {
            BlendEnable: input.arbitrary()?,
            // Rare, since almost every other field conflicts with it.
            LogicOpEnable: if input.ratio(7u8, 8)? { Bool::FALSE } else { input.arbitrary()? },
            SrcBlend: input.arbitrary()?,
            DestBlend: input.arbitrary()?,
            BlendOp: input.arbitrary()?,
            SrcBlendAlpha: input.arbitrary()?,
            DestBlendAlpha: input.arbitrary()?,
            BlendOpAlpha: input.arbitrary()?,
            LogicOp: input.arbitrary()?,
            RenderTargetWriteMask: u8::arbitrary(input)
                .map(|byte| if byte < 240 { byte & WRITE_ALL } else { byte })?,
        })
    }
}

impl<'a> Arbitrary<'a> for BlendDesc {
    /// A raw descriptor, legal or not.
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Ok(Self {
            AlphaToCoverageEnable: input.arbitrary()?,
            IndependentBlendEnable: input.arbitrary()?,
            RenderTarget: input.arbitrary()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desc::Weight;

    #[test]
    fn a_complement_is_one_minus_the_factor() {
        for &factor in Factor::ALL {
            let expected = match factor.weight(0) {
                Weight::Zero => Weight::One,
                Weight::One => Weight::Zero,
                Weight::Plain(operand, channel) => Weight::Inverse(operand, channel),
                Weight::Inverse(operand, channel) => Weight::Plain(operand, channel),
                Weight::Saturate => Weight::Saturate,
            };
            assert_eq!(complement(factor).weight(0), expected, "{factor}");
        }
    }
}
