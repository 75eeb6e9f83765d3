//! The planted faults: none changes nothing, and each changes something.

use crate::{
    cases,
    definition::{SUM, bits, both, case},
};
use blendfuzz::{
    backend::{
        Backend,
        planted::{self, Fault, FaultKind, Group, Planted, Slot},
    },
    case::{Boundary, Case, Rect, RuleSet},
    desc::{BlendOp::*, Enumeration, Equation, Factor, Factor::*, LogicOp, RenderTargetBlendDesc as Entry},
    format::{Encoding, Format::*, linear_to_srgb},
    generate::{self, Dialect, Plan},
    kernel,
    oracle::{self, Layers},
    validate::{self, ValidCase},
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
    let devices = [Planted::new(Vec::new()), Planted::new(vec![FaultKind::Bias(0).into()])];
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
    // These are held to more below: the oracle must reject them, on generated cases.
    unseen.retain(|fault| fault.description().is_none());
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
    faults.retain(|fault| !matches!(fault.kind, FaultKind::Factor { .. } | FaultKind::LogicOp { .. }));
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
            let fault = Fault::from(FaultKind::Factor { slot, written, read_as });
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

fn from_fix_commits() -> Vec<Fault> {
    planted::catalogue().into_iter().filter(|fault| fault.group.is_from_fix_commits()).collect()
}

/// The valid ones among a run's first cases, packed into batches as a run packs them.
fn batches(seed: u64, cases: u64, rules: RuleSet) -> impl Iterator<Item = ValidCase> {
    let plan = Plan::run(seed).in_dialect(Dialect::for_rules(rules));
    let admit = move |case| validate::admit(case, rules).ok();
    let groups = plan.batches(0..cases, usize::MAX).into_iter().flat_map(move |positions| {
        let valid = positions.into_iter().filter_map(|position| admit(plan.case(position)?));
        generate::packable(valid.map(ValidCase::into_case).collect())
    });
    groups.filter_map(move |cases| admit(generate::pack(cases)))
}

#[test]
fn the_oracle_rejects_every_described_fault_on_some_generated_case() {
    let described = planted::catalogue()
        .into_iter()
        .filter(|fault| fault.description().is_some() && fault.group != Group::SweepValues);
    let mut unseen: Vec<_> = described.map(|fault| (fault.name.clone(), Planted::new(vec![fault]))).collect();
    for rules in [RuleSet::Direct3d, RuleSet::Vulkan] {
        for case in batches(1, 20_000, rules) {
            let (sound, layers) = (kernel::run(&case), Layers::of(&case));
            unseen.retain(|(_, device)| {
                let image = (device.identity().rules == rules).then(|| device.draw(&case).unwrap());
                image.is_none_or(|image| {
                    image == sound || oracle::judge(&case, &layers, &image).wrong.is_empty()
                })
            });
            if unseen.iter().all(|(_, device)| device.identity().rules != rules) {
                break;
            }
        }
    }
    assert_eq!(Vec::from_iter(unseen.iter().map(|(name, _)| name)), [""; 0], "these were never rejected");
}

#[test]
fn the_kernels_agree_on_generated_cases_and_the_oracle_accepts_them() {
    let slow_path = Planted::new(vec![FaultKind::Bias(0).into()]);
    for rules in [RuleSet::Direct3d, RuleSet::Vulkan, RuleSet::WebGpu] {
        for case in batches(4, 1500, rules).filter(|case| case.pixel_count() < 50_000) {
            let image = kernel::run(&case);
            assert!(
                image == kernel::run_scalar(&case) && image == slow_path.draw(&case).unwrap(),
                "{case:?}"
            );
            assert_eq!(oracle::judge(&case, &Layers::of(&case), &image).wrong, [], "{rules}");
        }
    }
}

#[test]
fn faults_from_fix_commits_are_described_and_credited() {
    let faults = from_fix_commits();
    for fault in &faults {
        assert!(fault.description().is_some_and(|text| text.ends_with('.')), "{fault:?}");
        assert!(fault.source().is_some_and(|source| source.starts_with("https://")), "{fault:?}");
    }
    for &group in Group::ALL.iter().filter(|group| group.is_from_fix_commits()) {
        assert!(faults.iter().filter(|fault| fault.group == group).count() >= 8, "{group}");
    }
}

#[test]
fn faults_from_fix_commits_leave_a_plain_draw_alone() {
    let plain = case(R8G8B8A8Unorm, Entry::default(), bits([0.2, 0.4, 0.6, 1.0]), [1, 2, 3, 4]);
    for fault in from_fix_commits().iter().filter(|fault| fault.group != Group::Intermittent) {
        assert_eq!(drawn(&[&fault.name], plain.clone()), drawn(&[], plain.clone()), "{fault:?}");
    }
}

#[test]
fn combined_faults_are_storable_and_the_same_on_every_new_device() {
    let (faults, cases) = (
        from_fix_commits(),
        batches(2, 1200, RuleSet::Direct3d).filter(|case| !case.is_large()).collect::<Vec<_>>(),
    );
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let triple: Vec<_> = (0..3).map(|_| faults[rng.usize(..faults.len())].clone()).collect();
        let devices = [Planted::new(triple.clone()), Planted::new(triple.clone())];
        for case in (0..8).map(|_| &cases[rng.usize(..cases.len())]) {
            let image = devices[0].draw(case).unwrap();
            assert!(crate::is_storable(case, &image), "{triple:?} on {case:?}");
            assert!(image == devices[1].draw(case).unwrap(), "{triple:?} on {case:?}");
        }
    }
}

#[test]
fn a_device_remembers_across_cases_and_a_new_one_does_not() {
    let sum = case(R8G8B8A8Unorm, both(SUM), bits([0.2; 4]), [10, 20, 30, 40]);
    let sum = validate::admit(sum, RuleSet::Direct3d).unwrap();
    for _ in 0..2 {
        let device = Planted::new(vec![planted::by_name("full-stream-drops-state").unwrap()]);
        let wrong: Vec<_> = (1..=120).filter(|_| device.draw(&sum).unwrap() != kernel::run(&sum)).collect();
        assert_eq!(wrong, [50, 100]);
    }
}
