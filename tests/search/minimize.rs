use blendfuzz::{
    backend::{
        Backend,
        planted::{self, Planted},
    },
    bug::Drawn,
    case::{RuleSet, json},
    desc::Factor,
    generate::Plan,
    kernel,
    minimize::{Hit, Minimized, minimize},
    oracle::Spot,
    validate::{self, ValidCase},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use std::convert::Infallible;

fn wrong_spot(device: &Planted, case: &ValidCase) -> Option<Spot> {
    Drawn::judged(case.clone(), device.draw(case).unwrap()).judgement.wrong.first().copied()
}

/// The faults that one draw on one target shows, or two draws on it.
fn mutants() -> Vec<planted::Fault> {
    use planted::Group::*;
    let is_known =
        |fault: &planted::Fault| matches!(fault.group, KnownExact | KnownPartial | KnownInsufficient);
    planted::catalogue()
        .into_iter()
        .filter(|fault| fault.description().is_none() || is_known(fault))
        .collect()
}

/// The first failure of a seed, minimized, and how many draws the device was given, of which a run with one state counts as two.
fn minimized(device: &Planted, seed: u64, budget: usize) -> (Minimized, usize) {
    let cases =
        (0..).filter_map(|index| validate::admit(Plan::run(seed).case(index)?, RuleSet::Direct3d).ok());
    let (spot, case) = cases.take(20_000).find_map(|case| Some((wrong_spot(device, &case)?, case))).unwrap();
    let counted = |case: &ValidCase| {
        case.draws.chunk_by(|a, b| a.blend == b.blend).map(|run| run.len().min(2)).sum::<usize>()
    };
    let mut draws = 0;
    let first_failing = |candidates: &[ValidCase]| {
        let mut tried = candidates.iter().enumerate().inspect(|(_, case)| draws += counted(case));
        Ok::<_, Infallible>(
            tried.find_map(|(index, case)| Some(Hit { index, spot: wrong_spot(device, case)? })),
        )
    };
    (minimize(case, spot, budget, first_failing).unwrap(), draws)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_minimized_case_is_one_pixel_and_still_fails(fault in proptest::sample::select(mutants()), seed: u64) {
        let device = Planted::new(vec![fault]);
        let (result, _) = minimized(&device, seed, 3000);
        prop_assert!(result.complete && wrong_spot(&device, &result.case).is_some());
        prop_assert_eq!((result.case.pixel_count(), result.case.bound_targets().count()), (1, 1));
    }

    #[test]
    fn any_budget_is_kept_and_leaves_a_failing_case(budget in 0..60usize, seed: u64) {
        let device = Planted::new(vec![planted::by_name("stale-DestBlend").unwrap()]);
        let (result, draws) = minimized(&device, seed, budget);
        // A few draws are always granted, to crop the case.
        prop_assert!(draws <= budget + 16 && wrong_spot(&device, &result.case).is_some());
    }
}

#[test]
fn a_large_case_is_cropped_before_anything_else_is_tried() {
    let draw = serde_json::json!({ "outputs": [[1, 0, 0, 1]] });
    let targets = serde_json::json!([{ "format": "R8_UNORM" }]);
    let case =
        serde_json::json!({ "width": 1024, "height": 1024, "targets": targets, "draws": vec![draw; 20] });
    let case = validate::admit(serde_json::from_value(case).unwrap(), RuleSet::Direct3d).unwrap();
    let mut largest = 0;
    let first_failing = |candidates: &[ValidCase]| {
        let mut tried = candidates.iter().inspect(|case| largest = largest.max(case.pixel_count()));
        let index = tried.position(|case| !case.draws.is_empty());
        Ok::<_, Infallible>(index.map(|index| Hit { index, spot: Spot::default() }))
    };
    assert_eq!(minimize(case, Spot::default(), 100, first_failing).unwrap().case.draws.len(), 1);
    assert!(largest < 100, "a candidate of {largest} pixels was drawn");
}

#[test]
fn a_draw_that_only_leaves_a_needed_value_becomes_the_targets_start() {
    let saturating = json!({ "RenderTarget": [{ "BlendEnable": true, "SrcBlend": "SRC_ALPHA_SAT" }] });
    let draws =
        [json!({ "outputs": [[0, 0, 0, 2]] }), json!({ "blend": saturating, "outputs": [[1, 0, 0, 0]] })];
    let case = json!({ "targets": [{ "format": "R16G16B16A16_FLOAT" }], "draws": draws });
    let admit = |case| validate::admit(case, RuleSet::Direct3d).unwrap();
    let saturates_over_more_than_one = |case: &ValidCase| {
        let (target, (last, earlier)) = (case.target(0)?, case.draws.split_last()?);
        let met = kernel::run(&admit(case.with_draws(0..earlier.len()))).targets[0][0];
        Some(
            last.blend.RenderTarget[0].colour().src == Factor::SrcAlphaSat
                && target.format.decode(met)[3] > 1.0,
        )
    };
    let first_failing = |cases: &[ValidCase]| {
        let index = cases.iter().position(|case| saturates_over_more_than_one(case) == Some(true));
        Ok::<_, Infallible>(index.map(|index| Hit { index, spot: Spot::default() }))
    };
    let result =
        minimize(admit(json::from_value(case).unwrap()), Spot::default(), 3000, first_failing).unwrap();
    assert_eq!(result.case.draws.len(), 1);
}
