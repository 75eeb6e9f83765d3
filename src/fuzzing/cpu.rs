//! The CPU alone: the two kernels, the oracle and equivalent states, each against the others.

use super::{Discrepancy, Reach, TinyCase, chosen};
use crate::{
    case::{Case, Draw, Image},
    desc::{ALPHA, BlendOp, Equation, Factor, LogicOp, RenderTargetBlendDesc},
    format::{Format, Scalar},
    kernel::{self, Level},
    oracle::{Layers, Oracle, Spot},
    validate::{self, ValidCase},
};
use std::sync::LazyLock;

static LEVELS: LazyLock<Vec<Level>> = LazyLock::new(kernel::levels);

/// Another factor that Direct3D gives the same value, or else this one.
fn synonym(factor: Factor, channel: usize, format: Format) -> Factor {
    match factor {
        Factor::DestAlpha if !format.has_alpha() => Factor::One,
        Factor::InvDestAlpha if !format.has_alpha() => Factor::Zero,
        Factor::SrcAlphaSat if channel == ALPHA => Factor::One,
        Factor::AlphaFactor if channel == ALPHA => Factor::BlendFactor,
        Factor::InvAlphaFactor if channel == ALPHA => Factor::InvBlendFactor,
        other => other,
    }
}

/// Says the same in other words, for a target of `format`.
fn reword(entry: &mut RenderTargetBlendDesc, format: Format) {
    let reworded = |Equation { src, dest, op }, channel| match op {
        BlendOp::Min | BlendOp::Max => Equation::new(Factor::One, Factor::One, op),
        _ => Equation::new(synonym(src, channel, format), synonym(dest, channel, format), op),
    };
    entry.set_equations(reworded(entry.colour(), 0), reworded(entry.alpha(), ALPHA));
    let logic_op = entry.LogicOp.member().filter(|_| entry.LogicOpEnable.get());
    if let Some(op @ (LogicOp::Copy | LogicOp::Noop)) = logic_op {
        entry.LogicOpEnable = false.into();
        entry.RenderTargetWriteMask *= u8::from(op == LogicOp::Copy);
    }
}

/// The case with equivalent states: ignored fields are reset, and each target has an entry of its own
/// where Direct3D allows that. A logic op that only Vulkan allows stays as it is.
fn equivalent(case: &Case) -> Case {
    let restate = |draw: &mut Draw| {
        let mut blend = draw.blend.normalized();
        let has_logic_op = blend.RenderTarget[0].LogicOpEnable.get();
        let is_integer = case.bound_targets().all(|(_, target)| target.format.scalar() == Scalar::Uint);
        if has_logic_op && (!is_integer || draw.blend.IndependentBlendEnable.get()) {
            return;
        }
        blend.IndependentBlendEnable = (!has_logic_op).into();
        blend.RenderTarget[case.targets.len()..].fill(RenderTargetBlendDesc::default());
        for (slot, target) in case.bound_targets() {
            reword(&mut blend.RenderTarget[slot], target.format);
        }
        draw.blend = blend;
    };
    let mut case = case.clone();
    case.draws.iter_mut().for_each(restate);
    case
}

/// [`crate::oracle::judge`] would accept the kernel's result on sight, so this asks for the range.
fn check_range(case: &ValidCase, image: &Image, spot: Spot) -> Result<(), Discrepancy> {
    let Some(target) = case.target(spot.slot) else { return Ok(()) };
    let Some(encoding) = target.format.encodings()[spot.channel] else { return Ok(()) };
    let texel = image.targets[spot.slot][spot.pixel * case.samples as usize + spot.sample];
    let (found, allowed) =
        (encoding.number(texel.0[spot.channel]), Oracle::new(case, &Layers::of(case)).allowed(spot));
    if allowed.contains(found) {
        return Ok(());
    }
    Err(Discrepancy::new(
        format_args!("kernel-outside-{}-range-{}", case.rules(), target.format),
        format_args!("{}: expected {allowed}, found {found}", spot.describe(case)),
    ))
}

/// Checks that SIMD and an equivalent state both give the scalar kernel's result, bit for bit, and
/// that the oracle allows it.
pub fn cpu(TinyCase { case, rules, spot, simd }: TinyCase) -> Result<Reach, Discrepancy> {
    let Ok(case) = validate::admit(case, rules) else { return Ok(Reach::Refused) };
    let expected = kernel::run_scalar(&case);
    let compare = |signature: &str, found: Image| {
        let differ = || Discrepancy::new(signature, format_args!("expected {expected:?}, found {found:?}"));
        (found == expected).then_some(()).ok_or_else(differ)
    };
    compare("simd-differs-from-scalar", kernel::run_at(chosen(&LEVELS, simd), &case))?;
    check_range(&case, &expected, spot)?;
    // A low feature level may refuse entries that now differ.
    if let Ok(twin) = validate::admit(equivalent(&case), rules) {
        compare("equivalent-state-differs", kernel::run_scalar(&twin))?;
    }
    Ok(Reach::Passed)
}
