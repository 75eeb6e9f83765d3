use arbitrary::{Arbitrary, Unstructured};
use blendfuzz::{
    case::{Api, Case, RuleSet, json},
    desc::BlendDesc,
    field::{Field, Site},
    generate::{self, Plan, Shard},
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
    assert!(count(Verdict::Valid) > 1850 && count(Verdict::Invalid) > 0 && count(Verdict::Undefined) > 0);
    assert_eq!(validate::case(&generate::case_from_bytes(&[])).verdict(), Verdict::Valid);
}

#[test]
fn a_seed_gives_the_same_cases_on_every_machine() {
    let text: String = cases(7, 200).map(|case| json::case_file(&case)).collect();
    let digest = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    // A change to the generator changes this; a change of machine must not.
    assert_eq!(digest, 18_324_689_862_830_110_407);
}

#[test]
fn every_value_of_every_field_comes_up() {
    let mut seen = HashSet::new();
    for case in cases(2, 40_000) {
        seen.extend(
            Site::all(&case)
                .flat_map(|site| Field::ALL.iter().map(move |&field| (field, site)))
                .filter_map(|(field, site)| Some((field, field.get(&case, site)?))),
        );
    }
    let all =
        Field::ALL.iter().flat_map(|&field| (0..field.value_names().len()).map(move |value| (field, value)));
    let is_illegal = |&(field, value): &(Field, usize)| {
        matches!(field, Field::SrcBlendAlpha | Field::DestBlendAlpha)
            && field.value_names()[value].ends_with("COLOR")
    };
    let missing: Vec<_> = all
        .filter(|pair| !seen.contains(pair) && !is_illegal(pair))
        .map(|(field, value)| (field, field.value_names()[value]))
        .collect();
    assert_eq!(missing, []);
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
