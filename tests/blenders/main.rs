//! The oracle raises no false alarm, and its ranges are still tight.

mod blender;
mod cases;
mod grid;
mod rules;

use blender::{Blender, Habits, Order, Registers};
use blendfuzz::{
    case::{Api, Case, Colour, FeatureLevel, Image, RuleSet},
    desc::{BlendOp, Equation, Factor, Raw},
    format::{Encoding, Format},
    generate::Flavour,
    kernel,
    oracle::{self, Layers, Oracle, Spot},
    report::working,
    validate::{self, ValidCase},
};
use cases::{any, assortment, first_valid, generated, layered, samples};
use fastrand::Rng;
use grid::Rounding;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

fn blenders() -> impl Strategy<Value = Blender> {
    use {Order::*, Registers::*, Rounding::*};
    let registers = select(&[Target, EightBits, SixteenBits, Half, Single]);
    let (rounding, order) = (select(&[Nearest, TowardZero, Up]), select(&[Serial, Fused, DotProduct, Lerp]));
    let habits = (0..=Habits::all().bits()).prop_map(Habits::from_bits_truncate);
    (registers, rounding, order, habits, select(&[0.0, -1.0, 1.0])).prop_map(
        |(registers, rounding, order, habits, lean)| Blender { registers, rounding, order, habits, lean },
    )
}

/// The sum of the first channel that lies outside its ranges, with no short cut taken.
fn first_outside(case: &ValidCase, image: &Image) -> Option<String> {
    let layers = Layers::of(case);
    let oracle = Oracle::new(case, &layers);
    samples(case).find_map(|(spot, index)| {
        let allowed = oracle.allowed_texel(spot);
        case.target(spot.slot)?.format.channels().find_map(|(channel, encoding)| {
            let held = encoding.number(image.targets[spot.slot][index].0[channel]);
            (!allowed[channel].contains(held))
                .then(|| working(case, Spot { channel, ..spot }, Some(held)).join("\n"))
        })
    })
}

/// Changes every field that should not matter.
fn scramble_ignored(case: &mut Case, rng: &mut Rng) {
    let bound: Vec<_> = case.bound_targets().map(|(slot, _)| slot).collect();
    // These are legal in any slot of any API, and change nothing about the shader or the constant.
    let plain = |factor: Factor| factor.is_legal_for_alpha() && factor <= Factor::SrcAlphaSat;
    for draw in &mut case.draws {
        let (desc, mut reads_constant) = (draw.blend, false);
        for (index, entry) in draw.blend.RenderTarget.iter_mut().enumerate() {
            let governs = bound.iter().any(|&slot| desc.entry_index(slot) == index);
            let [colour, alpha] =
                [(entry.colour(), 0b0111), (entry.alpha(), 0b1000)].map(|(equation, mask)| {
                    let other = Equation::new(any(rng, plain), any(rng, plain), equation.op);
                    if !governs || entry.RenderTargetWriteMask & mask == 0 {
                        Equation { op: any(rng, |op: BlendOp| op.uses_factors()), ..other }
                    } else if equation.op.uses_factors() {
                        reads_constant |=
                            equation.src >= Factor::BlendFactor || equation.dest >= Factor::BlendFactor;
                        equation
                    } else {
                        other
                    }
                });
            entry.set_equations(colour, alpha);
            if !entry.BlendEnable.get() || index >= desc.entries_in_use().len() {
                (entry.SrcBlend, entry.DestBlendAlpha, entry.BlendOp) =
                    (Raw::new(rng.u32(..30)), Raw::new(rng.u32(..30)), Raw::new(rng.u32(..8)));
            }
            if !entry.LogicOpEnable.get() {
                entry.LogicOp = Raw::new(rng.u32(..20));
            }
            if !governs {
                entry.RenderTargetWriteMask = rng.u8(..16);
            }
        }
        if !reads_constant {
            draw.blend_factor =
                Colour([f32::NAN.to_bits(), rng.u32(..), rng.u32(..), f32::INFINITY.to_bits()]);
        }
        draw.sample_mask ^= rng.u32(..).unbounded_shl(case.samples);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn every_legal_blender_passes(seed: u64, blender in blenders()) {
        for case in RuleSet::ALL.iter().flat_map(|&rules| assortment(seed, rules)) {
            let image = blender.draw(&case);
            let wrong = oracle::judge(&case, &Layers::of(&case), &image).wrong;
            prop_assert!(wrong.is_empty(), "{:?}\n{}", wrong[0], first_outside(&case, &image).unwrap_or_default());
        }
    }

    #[test]
    fn the_kernels_result_is_allowed(seed: u64, rules in select(RuleSet::ALL)) {
        let cases = assortment(seed, rules);
        let at_level_9 = cases.iter().filter_map(|case| {
            let case = Case { api: Api::D3d11_0, feature_level: Some(FeatureLevel::Level9_3), ..Case::clone(case) };
            validate::admit(case, rules).ok()
        });
        for case in at_level_9.chain(cases.clone()) {
            let outside = first_outside(&case, &kernel::run(&case));
            prop_assert!(outside.is_none(), "{}", outside.unwrap_or_default());
        }
    }

    #[test]
    fn ignored_fields_change_nothing(seed: u64, rules in select(RuleSet::ALL)) {
        let rng = &mut Rng::with_seed(seed);
        let case = generated(rng, rules);
        let mut scrambled = Case::clone(&case);
        scramble_ignored(&mut scrambled, rng);
        scrambled.mend_joins();
        let scrambled = validate::admit(scrambled, rules)?;
        prop_assert_eq!(kernel::run(&case), kernel::run(&scrambled));
        let layers = Layers::of(&case);
        let (before, after) = (Oracle::new(&case, &layers), Oracle::new(&scrambled, &layers));
        for (spot, _) in samples(&case) {
            prop_assert_eq!(before.allowed_texel(spot), after.allowed_texel(spot));
        }
    }
}

#[test]
fn ranges_on_eight_bit_targets_average_at_most_one_code() {
    for &rules in RuleSet::ALL {
        let (rng, mut widths) = (&mut Rng::with_seed(1), Vec::new());
        for _ in 0..2000 {
            let case =
                first_valid(rules, || layered(rng, Format::R8G8B8A8Unorm, 1, |_| Flavour::Exact)).unwrap();
            let layers = Layers::of(&case);
            for allowed in
                samples(&case).flat_map(|(spot, _)| Oracle::new(&case, &layers).allowed_texel(spot))
            {
                assert!(!allowed.is_any());
                widths.push(allowed.width(Encoding::Unorm(8)));
            }
        }
        let mean = widths.iter().sum::<f64>() / widths.len() as f64;
        println!("by {rules} rules, a range's ends lie {mean:.3} codes apart");
        assert!(mean <= 1.0);
    }
}

#[test]
fn a_sum_may_be_regrouped_after_a_draw_that_might_have_left_an_infinity() {
    let case = serde_json::from_value(json!({
        "targets": [{ "format": "R32_FLOAT", "dest": [1e9, 0, 0, 0] }],
        "draws": [
            { "blend": { "AlphaToCoverageEnable": true }, "outputs": [["Inf", 0, 0, 0.25]] },
            {
                "blend": { "RenderTarget": [{ "BlendEnable": true, "SrcBlend": "SRC_ALPHA", "DestBlend": "INV_SRC_ALPHA" }] },
                "outputs": [[1, 0, 0, 0.999]]
            }
        ]
    }));
    let case = validate::admit(case.unwrap(), RuleSet::Direct3d).unwrap();
    let (registers, rounding, habits) = (Registers::Single, Rounding::Nearest, Habits::empty());
    let [serial, lerp] = [Order::Serial, Order::Lerp]
        .map(|order| Blender { registers, rounding, order, habits, lean: 0.0 }.draw(&case));
    assert_ne!(serial, lerp);
    assert_eq!(first_outside(&case, &lerp), None);
}
