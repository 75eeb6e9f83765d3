//! The planted faults: none changes nothing, and each changes something.

use crate::{
    cases,
    definition::{SUM, bits, both, case},
};
use blendfuzz::{
    backend::{
        Backend,
        planted::{self, Fault, Kind, Planted, Slot},
    },
    case::{Boundary, Case, Rect, RuleSet},
    desc::{BlendOp::*, Enumeration, Equation, Factor, Factor::*, LogicOp, RenderTargetBlendDesc as Entry},
    format::{Encoding, Format::*, linear_to_srgb},
    kernel, validate,
};
use std::collections::HashSet;

/// Target 0 of a case, drawn with the named faults.
fn drawn(names: &[&str], case: Case) -> Vec<[u32; 4]> {
    let device = Planted::new(names.iter().map(|name| planted::by_name(name).expect(name)).collect());
    let image = device.draw(&validate::admit(case, RuleSet::Direct3d).unwrap()).unwrap();
    image.targets[0].iter().map(|texel| texel.0).collect()
}

/// Repeats a case's draw with each entry and boundary, a pixel to each.
fn in_a_row(mut case: Case, steps: &[(Entry, Boundary)]) -> Case {
    let first = case.draws.remove(0);
    case.width = steps.len() as u32;
    for (x, &(entry, boundary)) in (0..).zip(steps) {
        let mut draw = first.clone();
        (draw.blend.RenderTarget[0], draw.boundary, draw.rect) = (entry, boundary, Rect { x, ..first.rect });
        case.draws.push(draw);
    }
    case
}

#[test]
fn without_faults_it_is_the_kernel() {
    // A bias of nothing takes the path of faulty arithmetic.
    let devices = [Planted::new(Vec::new()), Planted::new(vec![Kind::Bias(0).into()])];
    for case in cases::valid(5, 2000, RuleSet::Direct3d) {
        for device in &devices {
            assert!(device.draw(&case).unwrap() == kernel::run_scalar(&case), "{case:?}");
        }
    }
}

#[test]
fn every_fault_changes_the_pixels_of_some_valid_case() {
    let cases = cases::valid(6, 10_000, RuleSet::Direct3d);
    let sound: Vec<_> = cases.iter().map(kernel::run).collect();
    let mut unseen = planted::catalogue();
    unseen.retain(|fault| {
        let device = Planted::new(vec![fault.clone()]);
        cases.iter().zip(&sound).all(|(case, sound)| device.draw(case).unwrap() == *sound)
    });
    assert_eq!(unseen, []);
}

#[test]
fn faults_write_only_what_formats_hold() {
    let cases = cases::valid(7, 150, RuleSet::Direct3d);
    let mut faults = planted::catalogue();
    faults.retain(|fault| !matches!(fault.kind, Kind::Factor { .. } | Kind::LogicOp { .. }));
    for faults in faults.chunks(1).chain([&faults[..]]) {
        let device = Planted::new(faults.to_vec());
        for case in &cases {
            assert!(crate::is_storable(case, &device.draw(case).unwrap()), "{faults:?} on {case:?}");
        }
    }
}

#[test]
fn the_mutants_left_out_change_nothing() {
    let left_out: HashSet<_> = planted::left_out().into_iter().map(|(name, _)| name).collect();
    let cases = cases::valid(8, 200, RuleSet::Direct3d);
    let sound: Vec<_> = cases.iter().map(kernel::run).collect();
    let mut checked = 0;
    for &slot in Slot::ALL {
        for (&written, &read_as) in Factor::ALL.iter().flat_map(|a| Factor::ALL.iter().map(move |b| (a, b))) {
            let fault = Fault::from(Kind::Factor { slot, written, read_as });
            if left_out.contains(&fault.name) {
                let device = Planted::new(vec![fault.clone()]);
                assert!(
                    cases.iter().zip(&sound).all(|(case, s)| device.draw(case).unwrap() == *s),
                    "{fault:?}"
                );
                checked += 1;
            }
        }
    }
    assert_eq!(checked + 2, left_out.len(), "only two public bugs are left out besides");
}

#[test]
fn the_larger_srgb_segment_is_within_a_hundredth_of_a_code() {
    for linear in (0..=100_000).map(|step| f64::from(step) / 100_000.0) {
        let larger = (linear.min(0.003_130_8) * 12.92).max(1.055 * linear.powf(1.0 / 2.4) - 0.055);
        assert!((larger - linear_to_srgb(linear)).abs() * Encoding::Srgb.limits().1 < 0.01, "{linear}");
    }
}

#[test]
fn names_are_distinct_single_words() {
    let planted = planted::catalogue().into_iter().map(|fault| fault.name);
    let names: Vec<_> = planted.chain(planted::left_out().into_iter().map(|(name, _)| name)).collect();
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len());
    assert!(names.iter().all(|name| !name.contains([' ', ','])));
    assert_eq!(planted::by_name("SrcBlendAlpha-SRC_ALPHA_SAT-as-ONE"), None);
}

#[test]
fn faults_of_arithmetic_give_the_values_that_they_describe() {
    let sum = || case(R8G8B8A8Unorm, both(SUM), bits([1.0, 0.0, -1.0, 0.0]), [10, 20, 30, 40]);
    assert_eq!(drawn(&["unclamped-result"], sum()), [[9, 20, 30, 40]]);
    assert_eq!(drawn(&["unclamped-source"], sum()), [[255, 20, 0, 40]]);
    assert_eq!(drawn(&["swapped-G-A", "bias+2"], sum()), [[255, 42, 32, 22]]);
    let split = Entry::blending(Equation::new(DestAlpha, DestColor, Add), SUM);
    assert_eq!(
        drawn(&["a8-by-colour-equation"], case(A8Unorm, split, bits([0.2; 4]), [0, 0, 0, 102])),
        [[0, 0, 0, 92]]
    );
}

#[test]
fn faults_of_sequence_last_as_long_as_they_describe() {
    let (xor, plain) = (Entry::logic(LogicOp::Xor), Entry::default());
    let steps = [
        (xor, Boundary::None),
        (plain, Boundary::None),
        (plain, Boundary::Pass),
        (plain, Boundary::CommandBuffer),
    ];
    let reds = |name| {
        let case = in_a_row(case(R8Uint, plain, [6, 0, 0, 0], [3, 0, 0, 0]), &steps);
        drawn(&[name], case).iter().map(|texel| texel[0]).collect::<Vec<_>>()
    };
    assert_eq!(reds("logic-op-latched"), [5, 5, 5, 6]);
    // The second draw gets the enable of the first, with its own op, NOOP.
    assert_eq!(reds("stale-LogicOpEnable"), [5, 3, 6, 6]);
}
