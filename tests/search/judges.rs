//! Searches that another device judges, in place of the rules.

use crate::faulty::{device_with, findings, meddling, replay, search, settle};
use blendfuzz::{
    bug::{self},
    campaign::{KnownBugs, Replayed},
    field::{Field, Site},
    kernel,
    validate::ValidCase,
    worker::{InProcess, Judge},
};
use serde_json::json;

#[test]
fn a_legal_difference_is_found_minimized_and_explained_when_another_device_judges() {
    // Truncates where the kernel rounds, which the rules allow, on one format and under one op.
    let draw = |case: &ValidCase| {
        let drawn = bug::Drawn::judged(case.clone(), kernel::run(case));
        let mut image = drawn.image.clone();
        let sites = Site::all(case).filter(|site| site.spot.channel == 0);
        for spot in sites.flat_map(|site| drawn.spots_around(site)).filter(|spot| spot.channel < 3) {
            let has = |field: Field, name| field.get(case, drawn.site(spot)) == field.value_named(name);
            if has(Field::Format, "R16G16B16A16_FLOAT") && has(Field::BlendOp, "SUBTRACT") {
                let index = spot.pixel * case.samples as usize + spot.sample;
                let (own, allowed) = (drawn.observed(spot).unwrap(), drawn.oracle().allowed(spot));
                let is_rounded_up =
                    own > 0.0 && allowed.ranges().iter().any(|&(low, high)| low < own && own <= high);
                image.targets[spot.slot][index].0[spot.channel] =
                    drawn.image.targets[spot.slot][index].0[spot.channel] - u32::from(is_rounded_up);
            }
        }
        image
    };
    let entry =
        json!({ "BlendEnable": true, "SrcBlend": "SRC_ALPHA", "DestBlend": "ONE", "BlendOp": "SUBTRACT" });
    let case = json!({
        "width": 4,
        "targets": [{ "format": "R16G16B16A16_FLOAT", "dest": [0.125, 0.0625, 0.25, 1] }],
        "draws": [{ "blend": { "RenderTarget": [entry] }, "outputs": [[0.91, 0.77, 0.63, 0.7]] }],
    });
    assert!(matches!(replay(&mut meddling(draw), &case, &[]), Replayed::Passed));
    let mut device = InProcess { judge: Judge::Device(device_with(&[]).backend), ..meddling(draw) };
    let Replayed::Failed { others, .. } = replay(&mut device, &case, &[]) else { panic!("{case} passes") };
    let mut known = KnownBugs::default();
    settle(&mut device, &mut known, &others[0]);
    let found = findings(&device, &known);
    let [finding] = &found[..] else { panic!("{found:#?}") };
    let summary = &finding.diagnosis.summary;
    assert!(summary.contains("R16G16B16A16_FLOAT") && summary.contains("BlendOp is SUBTRACT"), "{summary}");
    assert_eq!((finding.case.draws.len(), finding.case.pixel_count()), (1, 1));
}

#[test]
fn a_device_that_judges_decides_alone() {
    let fault = ["DestBlend-INV_SRC_ALPHA-as-ONE"];
    let count = |own: &[&str], judge: &[&str]| {
        let mut device = InProcess { judge: Judge::Device(device_with(judge).backend), ..device_with(own) };
        search(&mut device, 100).bugs().count().min(1)
    };
    assert_eq!([count(&fault, &fault), count(&fault, &[]), count(&[], &fault)], [0, 1, 1]);
}
