use arbitrary::{Arbitrary, Unstructured};
use blendfuzz::{
    case::{Api, Case, DEPTH_SLOT, RuleSet, json},
    desc::BlendDesc,
    field::{Field, Site},
    generate::{self, Dialect, Plan, Shard},
    kernel,
    validate::{self, Verdict},
};
use std::collections::HashSet;

fn cases(seed: u64, count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(move |index| Plan::run(seed).case(index).unwrap())
}

#[test]
fn cases_are_well_shaped_and_mostly_valid() {
    let verdicts: Vec<_> = cases(1, 2000)
        .inspect(|case| case.check_shape().unwrap())
        .map(|case| validate::case(&case).verdict())
        .collect();
    let count = |verdict| verdicts.iter().filter(|&&other| other == verdict).count();
    assert!(count(Verdict::Valid) > 1780 && count(Verdict::Invalid) > 0 && count(Verdict::Undefined) > 0);
    assert_eq!(validate::case(&generate::case_from_bytes(&[])).verdict(), Verdict::Valid);
}

#[test]
fn a_seed_gives_the_same_cases_on_every_machine() {
    let text: String = cases(7, 200).map(|case| json::case_file(&case)).collect();
    let digest = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    // A change to the generator changes this; a change of machine must not.
    assert_eq!(digest, 8_051_838_038_428_410_531);
}

#[test]
fn every_value_of_every_field_comes_up() {
    let mut seen = HashSet::new();
    let plan = Plan::run(2).in_dialect(Dialect::Vulkan);
    for case in (0..40_000).filter_map(|index| plan.case(index)) {
        seen.extend(
            Site::all(&case)
                .chain(case.depth.as_ref().map(|_| Site::default().in_slot(DEPTH_SLOT)))
                .flat_map(|site| Field::ALL.iter().map(move |&field| (field, site)))
                .filter_map(|(field, site)| Some((field, field.get(&case, site)?))),
        );
    }
    let all =
        Field::ALL.iter().flat_map(|&field| (0..field.value_names().len()).map(move |value| (field, value)));
    let missing: Vec<_> = all
        .filter(|pair| !seen.contains(pair))
        .map(|(field, value)| (field, field.value_names()[value]))
        .collect();
    assert_eq!(missing, []);
}

#[test]
fn each_dialect_keeps_to_its_api_and_uses_what_that_adds() {
    let count = |dialect, is_wanted: &dyn Fn(Case) -> bool| {
        let plan = Plan::run(3).in_dialect(dialect);
        (0..1000).filter(|&index| is_wanted(plan.case(index).unwrap())).count()
    };
    let is_drawn_by = |rules| move |case| validate::admit(case, rules).is_ok();
    assert!(
        count(Dialect::D3d11, &|case| case.api == Api::D3d11_1 && is_drawn_by(RuleSet::Direct3d)(case)) > 900
    );
    assert!(count(Dialect::BasicD3d12, &|case| json::case_file(&case).contains("ALPHA_FACTOR")) < 5);
    for (dialect, rules, plainer) in [
        (Dialect::Vulkan, RuleSet::Vulkan, RuleSet::WebGpu),
        (Dialect::WebGpu, RuleSet::WebGpu, RuleSet::Direct3d),
    ] {
        let [own, other] = [rules, plainer].map(|rules| count(dialect, &is_drawn_by(rules)));
        assert!(
            own > 750
                && count(dialect, &|case| is_drawn_by(rules)(case.clone()) && !is_drawn_by(plainer)(case))
                    > 20,
            "{own} {other}"
        );
    }
}

#[test]
fn some_draws_write_only_high_slots() {
    let is_high = |case: &Case| {
        let written = |draw: &blendfuzz::case::Draw| {
            let mut slots = case.bound_targets().map(|(slot, _)| slot);
            slots.find(|&slot| {
                draw.output(slot).is_some() && draw.blend.entry(slot).RenderTargetWriteMask != 0
            })
        };
        case.draws.iter().any(|draw| written(draw) >= Some(4))
    };
    assert!(cases(5, 1000).filter(is_high).count() > 20);
}

#[test]
fn a_few_cases_are_large_in_every_way() {
    let large =
        Vec::from_iter(cases(6, 12_000).filter(|case| case.width.max(case.height) > 64 && case.is_large()));
    assert!((80..180).contains(&large.len()), "{}", large.len());
    large.iter().for_each(|case| case.check_shape().unwrap());
    let any = |test: fn(&Case) -> bool| large.iter().any(test);
    assert!(
        any(|case| case.width > 1900)
            && any(|case| case.width % 2 == 1)
            && any(|case| case.draws.len() > 100)
    );
    assert!(any(|case| case.draws[0].rect == case.area()) && any(|case| case.draws[0].rect != case.area()));
    // What a compositor draws, which drivers rasterize a whole tile at a time.
    assert!(any(|case| {
        matches!(&case.targets[..], [Some(only)] if only.format == blendfuzz::format::Format::B8G8R8A8Unorm)
            && case.draws[0].source == blendfuzz::case::ColourSource::Varying
            && case.draws[0].rect.width.min(case.draws[0].rect.height) > 128
    }));
}

#[test]
fn raw_descriptors_are_legal_and_illegal() {
    let verdict = |index| {
        let desc = BlendDesc::arbitrary(&mut Unstructured::new(
            &generate::case_bytes(3, index)[generate::LAYOUT_BYTES..],
        ))
        .unwrap();
        validate::descriptor(Some(&desc), Api::D3d12, None).verdict()
    };
    let valid = (0..1000).filter(|&index| verdict(index) == Verdict::Valid).count();
    assert!((100..900).contains(&valid), "{valid}");
}

#[test]
fn a_batch_draws_what_its_cases_draw() {
    let plan = Plan::run(4);
    for positions in plan.batches(0..200, 1) {
        let valid: Vec<_> = positions
            .iter()
            .filter_map(|&position| validate::admit(plan.case(position)?, RuleSet::Direct3d).ok())
            .collect();
        let valid = Vec::from_iter(valid.into_iter().filter(|case| !case.is_large()));
        if valid.is_empty() {
            continue;
        }
        let batch = generate::pack(valid.iter().map(|case| Case::clone(case)).collect());
        let together = kernel::run(&validate::admit(batch, RuleSet::Direct3d).unwrap());
        let apart: Vec<_> = valid.iter().map(kernel::run).collect();
        for (slot, texels) in together.targets.iter().enumerate() {
            assert!(texels.iter().eq(apart.iter().flat_map(|image| &image.targets[slot])), "{positions:?}");
        }
    }
}

#[test]
fn shards_split_the_cases_with_no_overlap() {
    for (cases, count) in [(101, 3), (8, 5), (64, 4)] {
        let plans = (1..=count).map(|number| {
            let mut plan = Plan::run(0).with_cases(cases);
            plan.shard = Shard { number, count };
            plan
        });
        let mut indices: Vec<_> = plans
            .flat_map(|plan| (0..plan.positions().unwrap()).map(move |position| plan.index(position)))
            .collect();
        indices.sort_unstable();
        assert!(indices.into_iter().eq(0..cases));
    }
}
