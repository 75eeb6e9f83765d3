//! Seeded cases that reach every corner of the kernel, whether or not a driver could draw them.

use blendfuzz::{
    case::{Boundary, Case, Colour, Draw, DynamicState, FeatureLevel, Output, Rect, RuleSet, Start, Target},
    desc::{BlendDesc, Enumeration, Equation, Factor, RenderTargetBlendDesc},
    format::{Format, Scalar, Texel},
    validate::{self, ValidCase},
};
use fastrand::Rng;
use std::array::from_fn;

/// The valid ones among `attempts` cases.
pub fn valid(seed: u64, attempts: usize, rules: RuleSet) -> Vec<ValidCase> {
    let mut rng = Rng::with_seed(seed);
    let formats = Format::ALL.iter().cycle().take(attempts);
    let cases: Vec<_> =
        formats.filter_map(|&format| validate::admit(case(&mut rng, format), rules).ok()).collect();
    assert!(cases.len() > attempts / 2, "only {} of {attempts} cases are valid", cases.len());
    cases
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

fn float(rng: &mut Rng, nasty: bool) -> f32 {
    let special =
        [0.0, 1.0, 0.5, 2.0, 65504.0, 70000.0, f32::MAX, f32::MIN_POSITIVE, 1e-40, f32::INFINITY, f32::NAN];
    let magnitude = match rng.u32(..if nasty { 8 } else { 3 }) {
        0 | 1 => return rng.f32(),
        2 => rng.f32() * 1.5,
        3 | 4 => pick(rng, &special),
        5 => rng.u32(..512) as f32 / 510.0,
        6 => (1.0 + rng.f32()) * 2f32.powi(rng.i32(-70..20)),
        _ => f32::from_bits(rng.u32(..)),
    };
    if rng.bool() { -magnitude } else { magnitude }
}

fn texel(rng: &mut Rng, format: Format, nasty: bool) -> Texel {
    Texel(format.encodings().map(|encoding| match encoding {
        None => 0,
        Some(encoding) if rng.bool() => encoding.unpack(rng.u32(..) & encoding.bit_mask()),
        Some(encoding) => encoding.unpack(encoding.pack(encoding.nearest(float(rng, nasty).into()))),
    }))
}

fn colour(rng: &mut Rng, scalar: Scalar, nasty: bool) -> Colour {
    Colour(from_fn(|_| match scalar {
        Scalar::Float => float(rng, nasty).to_bits(),
        _ => (rng.i32(..) >> rng.u32(..32)).cast_unsigned(),
    }))
}

fn entry(rng: &mut Rng, blends: bool, dual_source: bool) -> RenderTargetBlendDesc {
    let mut equation = |for_alpha: bool| {
        let fits =
            |f: &Factor| (dual_source || !f.is_dual_source()) && (!for_alpha || f.is_legal_for_alpha());
        let factors: Vec<_> = Factor::ALL.iter().copied().filter(fits).collect();
        let ops = if dual_source && !one_in(rng, 16) { &Enumeration::ALL[..3] } else { Enumeration::ALL };
        Equation::new(pick(rng, &factors), pick(rng, &factors), pick(rng, ops))
    };
    let (colour, alpha) = (equation(false), equation(true));
    let alike = colour.src.is_legal_for_alpha() && colour.dest.is_legal_for_alpha() && one_in(rng, 3);
    RenderTargetBlendDesc {
        BlendEnable: (blends && !one_in(rng, 6)).into(),
        RenderTargetWriteMask: if rng.bool() { 15 } else { rng.u8(..16) },
        ..RenderTargetBlendDesc::blending(colour, if alike { colour } else { alpha })
    }
}

fn draw(rng: &mut Rng, case: &Case, nasty: bool) -> Draw {
    let mut scalars: Vec<_> = case.bound_targets().map(|(_, target)| target.format.scalar()).collect();
    let all_are = |scalar| scalars.iter().all(|&other| other == scalar);
    let dual_source = scalars == [Scalar::Float] && one_in(rng, 3);
    let mut blend = BlendDesc::default();
    for (slot, &scalar) in scalars.iter().enumerate() {
        blend.RenderTarget[slot] = entry(rng, scalar == Scalar::Float, dual_source);
    }
    if all_are(Scalar::Uint) && !one_in(rng, 4) {
        blend.RenderTarget[0].LogicOpEnable = true.into();
        blend.RenderTarget[0].LogicOp = pick::<blendfuzz::desc::LogicOp>(rng, Enumeration::ALL).into();
    } else {
        blend.IndependentBlendEnable = (!all_are(Scalar::Float) || rng.bool()).into();
    }
    blend.AlphaToCoverageEnable = (scalars[0] == Scalar::Float && one_in(rng, 5)).into();
    scalars.extend(dual_source.then_some(Scalar::Float));

    let (x, y) = (rng.u32(..case.width), rng.u32(..case.height));
    let part = Rect { x, y, width: rng.u32(1..=case.width - x), height: rng.u32(1..=case.height - y) };
    let rect = pick(rng, &[part, case.area()]);
    let per_sample = one_in(rng, 3);
    let counts = [1, rect.area(), rect.area() * if per_sample { case.samples as usize } else { 1 }];
    let outputs = scalars.iter().enumerate().map(|(slot, &scalar)| {
        let colours = (0..pick(rng, &counts)).map(|_| colour(rng, scalar, nasty)).collect();
        (slot < 2 || !one_in(rng, 5)).then_some(Output { scalar, components: 4, colours })
    });
    let outputs = outputs.collect();
    Draw {
        blend_factor: if one_in(rng, 8) { Colour::ONES } else { colour(rng, Scalar::Float, nasty) },
        sample_mask: if one_in(rng, 6) { rng.u32(..) } else { u32::MAX },
        coverage: one_in(rng, 8).then(|| rng.u32(..)),
        per_sample,
        boundary: pick(rng, Boundary::ALL),
        dynamic: DynamicState::from_bits_truncate(rng.u16(..)),
        ..Draw::new(blend, outputs, rect)
    }
}

fn case(rng: &mut Rng, first_format: Format) -> Case {
    let nasty = rng.bool();
    let mut case = Case::sized(rng.u32(1..=13), rng.u32(1..=3));
    case.samples = pick(rng, &[1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 4, 32]);
    for slot in 0..pick(rng, &[1, 1, 1, 1, 2, 3, 8]) {
        let format = if slot == 0 { first_format } else { pick(rng, Format::ALL) };
        let start = pick(rng, &[Start::Upload, Start::Upload, Start::Clear]);
        let count = if start == Start::Clear { 1 } else { case.pixel_count() };
        let dest = (0..count).map(|_| texel(rng, format, nasty)).collect();
        case.targets.push(Some(Target { format, start, dest }));
    }
    case.feature_level = one_in(rng, 16).then_some(FeatureLevel::Level9_3);
    for _ in 0..rng.u32(1..=3) {
        let mut next = draw(rng, &case, nasty);
        // Some faults need two draws that differ in little.
        if let Some(previous) = case.draws.last().filter(|_| one_in(rng, 4)) {
            let mask = next.blend.RenderTarget[0].RenderTargetWriteMask;
            next = previous.clone();
            next.blend.RenderTarget[0].RenderTargetWriteMask = mask;
        }
        case.draws.push(next);
    }
    case
}
