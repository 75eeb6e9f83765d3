//! A sweep's shortcut must say what the oracle says.

use blendfuzz::{
    bug::Drawn,
    case::RuleSet,
    format::Format,
    generate::{self, Dialect, Plan, Sweep},
    kernel,
    oracle::{FormatTally, Precedents},
    validate::{self, ValidCase},
};

fn batches(rules: RuleSet, all_masks: bool) -> Vec<ValidCase> {
    use Format::*;
    let formats = [R8G8B8A8UnormSrgb, B5G5R5A1Unorm, R10G10B10A2Unorm, R16G16Float, R8Snorm, A8Unorm];
    let plan = Plan::run(1)
        .in_dialect(Dialect::for_rules(rules))
        .with_sweep(Sweep::new(&formats, all_masks).unwrap());
    let admit = |case| validate::admit(case, rules).ok();
    let groups = plan.batches(2000..3500, 40).into_iter().flat_map(|positions| {
        generate::packable(
            plan.cases_at(positions).filter_map(|case| Some(admit(case)?.into_case())).collect(),
        )
    });
    let stacked = |cases: Vec<_>| {
        if cases.iter().all(generate::is_stackable) { generate::stack(&cases, 3) } else { cases }
    };
    let batches = groups.map(|cases| admit(generate::pack(stacked(cases))).unwrap());
    batches.filter(|batch| !batch.states()[0].logic_op_enable).collect()
}

#[test]
fn right_images_pass_with_the_oracles_counts() {
    for (rules, all_masks) in [(RuleSet::Direct3d, false), (RuleSet::Vulkan, true)] {
        let precedents = Precedents::default();
        // The second time, every result has a precedent.
        for case in [(); 2].into_iter().flat_map(|()| batches(rules, all_masks)) {
            let image = kernel::run(&case);
            let passed = precedents.pass(&case, &image).unwrap();
            let judged = Drawn::judged(case, image).judgement;
            let counts =
                |own: &FormatTally| (own.states, own.pixels, own.channels, own.inconclusive_channels);
            assert!(passed.tallies.values().map(counts).eq(judged.tallies.values().map(counts)));
            assert_eq!(passed.judged_slots, judged.judged_slots);
        }
    }
}

#[test]
fn an_image_passes_only_if_the_oracle_finds_nothing_in_it() {
    let (precedents, mut rng, mut verdicts) = (Precedents::default(), fastrand::Rng::with_seed(1), [0; 2]);
    for case in batches(RuleSet::Vulkan, false) {
        let right = kernel::run(&case);
        precedents.pass(&case, &right).unwrap();
        for _ in 0..12 {
            let (mut image, slot) = (right.clone(), rng.usize(..case.targets.len()));
            let (channel, encoding) =
                rng.choice(Vec::from_iter(case.target(slot).unwrap().format.channels())).unwrap();
            let word = &mut image.targets[slot][rng.usize(..case.pixel_count())].0[channel];
            *word = encoding.unpack(encoding.pack(*word) ^ 1 << rng.u32(..encoding.bits().min(3)));
            let passes = precedents.pass(&case, &image).is_some();
            let judged = Drawn::judged(case.clone(), image).judgement;
            assert!(!passes || (judged.wrong.is_empty() && judged.notes.is_empty()), "{:?}", judged.wrong);
            verdicts[usize::from(passes)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
}

#[test]
fn packing_plain_states_at_once_gives_what_packing_their_cases_does() {
    let (mut compared, sweep) = (0, Sweep::new(&[Format::R16G16Float, Format::A8Unorm], true).unwrap());
    let plan = Plan::run(2).in_dialect(Dialect::Vulkan).with_sweep(sweep);
    for positions in [plan.batches(20_000..22_003, 300), plan.batches(30_000..30_003, 8)].concat() {
        let (packed, count, others) = plan.plain_states_packed(&positions).unwrap();
        let cases = Vec::from_iter(plan.cases_at(positions.into_iter().filter(|own| !others.contains(own))));
        assert_eq!(cases.len() as u64, count);
        let stacked = if generate::is_stackable(&cases[0]) { generate::stack(&cases, 8) } else { cases };
        assert_eq!(packed, generate::pack(stacked));
        compared += count;
    }
    assert!(compared > 1900, "{compared}");
}
