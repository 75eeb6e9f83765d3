//! Values worked by hand from Direct3D's specification.

use blendfuzz::{
    case::{Case, Colour, Draw, FeatureLevel, Output, Rect, RuleSet, Target},
    desc::{BlendDesc, BlendOp::*, Equation, Factor::*, LogicOp, RenderTargetBlendDesc as Entry},
    format::{Format, Format::*, Texel},
    kernel, validate,
};

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;
pub const SUM: Equation = Equation::new(One, One, Add);

pub fn both(equation: Equation) -> Entry {
    Entry::blending(equation, equation)
}

pub fn bits(values: [f32; 4]) -> [u32; 4] {
    values.map(f32::to_bits)
}

fn signed(codes: [i32; 4]) -> [u32; 4] {
    codes.map(i32::cast_unsigned)
}

pub fn case(format: Format, entry: Entry, source: [u32; 4], dest: [u32; 4]) -> Case {
    let outputs = vec![Some(Output::uniform(format.scalar(), Colour(source)))];
    Case {
        targets: vec![Some(Target::filled(format, Texel(dest)))],
        draws: vec![Draw::new(BlendDesc::shared(entry), outputs, Rect::sized(1, 1))],
        ..Case::sized(1, 1)
    }
}

fn samples(case: Case, rules: RuleSet) -> Vec<Texel> {
    kernel::run_scalar(&validate::admit(case, rules).unwrap()).targets.remove(0)
}

fn drawn(format: Format, entry: Entry, source: [u32; 4], dest: [u32; 4]) -> [u32; 4] {
    samples(case(format, entry, source, dest), RuleSet::Direct3d)[0].0
}

#[test]
fn subtract_takes_the_destination_from_the_source() {
    let entry = Entry::blending(Equation::new(One, One, Subtract), Equation::new(One, One, RevSubtract));
    assert_eq!(drawn(R8G8B8A8Unorm, entry, bits([1.0, 0.0, 1.0, 0.0]), [55, 55, 0, 55]), [200, 0, 255, 55]);
}

#[test]
fn normalized_inputs_are_clamped_before_blending() {
    let entry = both(Equation::new(One, One, Subtract));
    assert_eq!(drawn(R8G8B8A8Unorm, entry, bits([7.0, INF, 0.5, 0.0]), [5, 6, 0, 0]), [250, 249, 128, 0]);
    assert_eq!(drawn(R8G8Unorm, both(SUM), bits([NAN, -1.0, 0.0, 0.0]), [9, 8, 0, 0]), [9, 8, 0, 0]);
}

#[test]
fn snorm_factors_reach_two_and_the_lowest_code_is_never_written() {
    let entry = both(Equation::new(Zero, InvSrcAlpha, Add));
    let result = drawn(R8G8B8A8Snorm, entry, bits([0.0, 0.0, 0.0, -1.0]), signed([30, -30, -128, 100]));
    assert_eq!(result, signed([60, -60, -127, 127]));
    assert_eq!(drawn(R8Snorm, Entry::default(), bits([-0.5; 4]), [0; 4]), signed([-64, 0, 0, 0]));
}

#[test]
fn missing_alpha_reads_one_and_masked_channels_still_feed_factors() {
    let mut entry = both(Equation::new(DestAlpha, Zero, Add));
    assert_eq!(drawn(B8G8R8X8Unorm, entry, bits([1.0; 4]), [0; 4]), [255, 255, 255, 0]);
    entry.RenderTargetWriteMask = 0b0101;
    assert_eq!(drawn(B8G8R8A8Unorm, entry, bits([1.0; 4]), [1, 2, 3, 40]), [40, 2, 40, 40]);
}

#[test]
fn srgb_blends_linearly_except_at_level_9() {
    let mut half = case(R8G8B8A8UnormSrgb, both(SUM), bits([0.5, 0.0, 0.125, 0.5]), [0, 77, 99, 0]);
    assert_eq!(samples(half.clone(), RuleSet::Direct3d)[0].0, [188, 77, 137, 128]);
    (half.api, half.feature_level) = (blendfuzz::case::Api::D3d11_0, Some(FeatureLevel::Level9_3));
    assert_eq!(samples(half, RuleSet::Direct3d)[0].0, [188, 77, 198, 128]);
}

#[test]
fn float32_blending_flushes_denormals_and_plain_writes_keep_them() {
    let source = bits([1e-40, -1e-40, 1e-30, 1e-30]);
    assert_eq!(drawn(R32G32B32A32Float, Entry::default(), source, [0; 4]), source);
    let entry = both(Equation::new(One, SrcAlpha, Add));
    let result = drawn(R32G32B32A32Float, entry, source, bits([0.0, -0.0, 0.0, 1e-10]));
    assert_eq!(result, bits([0.0, -0.0, 1e-30, 1e-30]));
}

#[test]
fn nan_passes_a_zero_factor_but_not_min_or_max() {
    let (source, dest) = (bits([-NAN, INF, 1.0, 1.0]), bits([2.0, 2.0, NAN, 2.0]));
    let keep = both(Equation::new(Zero, One, Add));
    assert_eq!(drawn(R32G32B32A32Float, keep, source, dest), bits([NAN, NAN, NAN, 2.0]));
    let extremes = Entry::blending(Equation::new(Zero, Zero, Min), Equation::new(Zero, Zero, Max));
    assert_eq!(drawn(R32G32B32A32Float, extremes, source, dest), bits([2.0, 2.0, 1.0, 2.0]));
}

#[test]
fn small_floats_round_toward_zero() {
    let source = bits([70000.0, -2049.9, INF, 1e-7]);
    let result = drawn(R16G16B16A16Float, Entry::default(), source, [0; 4]);
    assert_eq!(result, bits([65504.0, -2048.0, INF, 2f32.powi(-24)]));
    let result = drawn(R11G11B10Float, both(SUM), bits([-1.0, -5.0, 1e9, 0.0]), bits([3.0, 3.0, 0.0, 0.0]));
    assert_eq!(result, bits([2.0, 0.0, 64512.0, 0.0]));
}

#[test]
fn a_shared_exponent_follows_the_largest_channel() {
    let result = drawn(R9G9B9E5Sharedexp, Entry::default(), bits([300.3, 1.7, -1.0, 1.0]), [0; 4]);
    assert_eq!(result, bits([300.0, 2.0, 0.0, 0.0]));
}

#[test]
fn integers_saturate_even_before_a_logic_op() {
    let result = drawn(R8G8B8A8Sint, Entry::default(), signed([300, -300, -5, 5]), [0; 4]);
    assert_eq!(result, signed([127, -128, -5, 5]));
    let result = drawn(R10G10B10A2Uint, Entry::logic(LogicOp::Equiv), [1024, 0, 5, 4], [7, 0, 5, 1]);
    assert_eq!(result, [7, 1023, 1023, 1]);
}

#[test]
fn exported_coverage_turns_alpha_to_coverage_off_in_direct3d_alone() {
    let covered = |alpha: f32, coverage, rules| {
        let mut case = case(R8Unorm, Entry::default(), bits([1.0, 0.0, 0.0, alpha]), [0; 4]);
        case.samples = 4;
        case.draws[0].blend.AlphaToCoverageEnable = true.into();
        (case.draws[0].sample_mask, case.draws[0].coverage) = (0b1110, coverage);
        samples(case, rules).iter().map(|texel| texel.0[0] / 255).collect::<Vec<_>>()
    };
    assert_eq!(covered(0.7, None, RuleSet::Direct3d), [0, 1, 1, 0]);
    assert_eq!(covered(NAN, None, RuleSet::Direct3d), [0; 4]);
    assert_eq!(covered(0.7, Some(0b1101), RuleSet::Direct3d), [0, 0, 1, 1]);
    assert_eq!(covered(0.7, Some(0b1101), RuleSet::Vulkan), [0, 0, 1, 0]);
}
