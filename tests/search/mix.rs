//! The GPU mix of a run's cases.

use blendfuzz::{
    case::{Case, ColourSource, DynamicState, RuleSet},
    format::Format,
    generate::{self, Aim, CaseFeature, Dialect, Mix, Plan},
    validate,
};
use std::collections::HashSet;

fn plan(dialect: Dialect) -> Plan {
    Plan::run(5).in_dialect(dialect).in_mix(Mix::Gpu)
}

/// A unit that comes after a run's first seconds.
const LATE_UNIT: u64 = 1000;

fn late_units(plan: &Plan, units: u64) -> Vec<Case> {
    plan.cases_at(LATE_UNIT * plan.unit()..(LATE_UNIT + units) * plan.unit()).collect()
}

#[test]
fn a_case_follows_from_its_position_alone() {
    let plan = plan(Dialect::Vulkan);
    let together = Vec::from_iter(plan.cases_at(0..2 * plan.unit()));
    assert!((0..).zip(&together).all(|(position, case)| plan.case(position).as_ref() == Some(case)));
}

#[test]
fn batches_pack_and_nearly_all_cases_are_valid() {
    for (dialect, rules) in [(Dialect::Vulkan, RuleSet::Vulkan), (Dialect::D3d11, RuleSet::Direct3d)] {
        let (plan, mut valid) = (plan(dialect), 0);
        let count = 16 * plan.unit();
        for positions in plan.batches(0..count, 1) {
            let cases = plan.cases_at(positions).inspect(|case| case.check_shape().unwrap());
            let cases = cases.filter_map(|case| Some(validate::admit(case, rules).ok()?.into_case()));
            for cases in generate::packable(cases.collect()) {
                let formats =
                    |case: &Case| Vec::from_iter(case.attachments().map(|(slot, own)| (slot, own.format)));
                assert!(cases.iter().all(|case| formats(case) == formats(&cases[0])));
                valid += cases.len() as u64;
                validate::admit(generate::pack(cases), rules).unwrap();
            }
        }
        assert!(100 * valid > 85 * count, "{valid} of {count} in {dialect}");
    }
}

#[test]
fn a_unit_has_few_shaders_and_many_states() {
    let plan = plan(Dialect::Vulkan);
    let cases = late_units(&plan, 240);
    let (mut shaders, mut states, mut layouts) = (HashSet::new(), HashSet::new(), HashSet::new());
    let (mut draws, mut baked, mut hard_coded) = (0, 0, 0);
    for (case, position) in cases.iter().zip(0..) {
        layouts.insert(Vec::from_iter(case.bound_targets().map(|(_, target)| target.format)));
        for draw in case.calls().map(|call| &call[0]) {
            let is_hard_coded = draw.source == ColourSource::Constant;
            let outputs = draw.outputs.iter().map(|output| {
                output.as_ref().map(|output| (output.components, is_hard_coded.then(|| output.colours[0])))
            });
            let shader = (Vec::from_iter(outputs), draw.source, draw.coverage, draw.per_sample, draw.discard);
            shaders.insert((position / plan.unit(), shader));
            states.insert((draw.blend, draw.blend_factor));
            draws += 1;
            baked += usize::from(!draw.dynamic.contains(DynamicState::EQUATION));
            hard_coded += usize::from(is_hard_coded);
        }
    }
    let counts = format!("{draws} {} {} {} {baked} {hard_coded}", shaders.len(), states.len(), layouts.len());
    assert!(shaders.len() < 240 * 4 && 10 * states.len() > 6 * draws && layouts.len() > 240, "{counts}");
    assert!(3 * baked > draws && 20 * hard_coded > draws, "{counts}");
}

#[test]
fn a_run_begins_with_many_more_layouts_to_a_case() {
    let plan = plan(Dialect::Vulkan);
    let layouts = |first: u64| {
        let cases = plan.cases_at(first * plan.unit()..(first + 10) * plan.unit());
        cases
            .map(|case| (case.targets.len(), case.samples, case.depth.is_some()))
            .collect::<HashSet<_>>()
            .len()
    };
    assert!(layouts(0) > 2 * layouts(LATE_UNIT), "{} and {}", layouts(0), layouts(LATE_UNIT));
}

#[test]
fn an_aim_holds_for_the_cases_that_reuse_shaders() {
    let formats = [Format::R8G8B8A8Unorm, Format::R16G16B16A16Float, Format::R8Unorm];
    for only in
        ["dual-source", "alpha-to-coverage", "dynamic-state", "SRC_ALPHA_SAT", "several-targets", "depth"]
    {
        let mut plan = plan(Dialect::Vulkan);
        plan.aim = Aim::new(&formats, &[only.parse::<CaseFeature>().unwrap()]).unwrap();
        let cases = late_units(&plan, 32);
        assert!(
            cases.iter().flat_map(Case::bound_targets).all(|(_, target)| formats.contains(&target.format))
        );
        let met = cases.iter().filter(|case| plan.aim.is_met_by(case)).count();
        assert!(10 * met > 8 * cases.len(), "{only}: {met} of {}", cases.len());
    }
}
