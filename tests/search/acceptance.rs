//! Which failures a known bug accepts.

use crate::faulty::{
    device_with, drawn_as, findings_of, meddling, one_draw, replay, search, settle, settled,
};
use blendfuzz::{
    bug::{self, Bug, Effect, Expectation, Subject, Witness},
    campaign::{KnownBugs, Replay, Replayed},
    case::{Image, RuleSet, json},
    desc::{Equation, Factor},
    diagnose::{Conclusion, DEFAULT_BUDGET, Inquiry, Prober, investigate},
    field::{Field, Site, Values},
    kernel,
    validate::ValidCase,
};
use serde_json::{Value, json};

#[test]
fn the_same_model_with_the_same_needs_is_a_missed_face_unless_its_format_passed() {
    let bug_of = |fault: &str| search(&mut device_with(&[fault]), 200).bugs().next().unwrap().clone();
    let (bug, other) = (bug_of("DestBlend-INV_SRC_ALPHA-as-ONE"), bug_of("DestBlend-INV_SRC_ALPHA-as-ZERO"));
    let mut narrower = bug.clone();
    for witness in &mut narrower.witnesses {
        let formats = witness.condition_mut(Subject::Failing, Field::Format);
        let spared = Values::only(Field::Format.value_named("R16G16_UNORM").unwrap());
        (formats.fails, formats.passes) = (formats.fails - spared, spared);
    }
    assert_eq!([&bug, &other, &narrower].map(|known| bug::is_face_of(&bug, known)), [true, false, false]);
}

#[test]
fn a_bug_that_needs_an_earlier_draw_is_no_face_of_one_that_does_not_nor_the_reverse() {
    let stale =
        search(&mut device_with(&["stale-RenderTargetWriteMask"]), 200).bugs().next().unwrap().clone();
    let mut alone = stale.clone();
    for witness in &mut alone.witnesses {
        witness.case = witness.case.as_ref().map(|case| case.with_draws([witness.site.draw]));
        witness.site.draw = 0;
    }
    let pairs = [(&stale, &stale), (&stale, &alone), (&alone, &stale)];
    assert_eq!(pairs.map(|(face, known)| bug::is_face_of(face, known)), [true, false, false]);
}

#[test]
fn a_bug_that_needs_less_on_a_format_with_fewer_channels_is_known_there_too() {
    // As SwiftShader does: a target whose equations all keep the destination is skipped, even with blending off.
    let draw = |case: &ValidCase| {
        drawn_as(case, |case| {
            let is_alpha_only = case.target(0).is_some_and(|target| target.format.encodings()[0].is_none());
            for entry in case.draws.iter_mut().map(|draw| &mut draw.blend.RenderTarget[0]) {
                let keeps = |equation: Equation| (equation.src, equation.dest) == (Factor::Zero, Factor::One);
                if keeps(entry.alpha()) && (is_alpha_only || keeps(entry.colour())) {
                    entry.RenderTargetWriteMask = 0;
                }
            }
        })
    };
    let case = |format, entry: Value| {
        one_draw(format, json!({ "blend": { "RenderTarget": [entry] }, "outputs": [[1, 1, 1, 1]] }))
    };
    let both =
        json!({ "SrcBlend": "ZERO", "DestBlend": "ONE", "SrcBlendAlpha": "ZERO", "DestBlendAlpha": "ONE" });
    let found = findings_of(draw, &[case("R8G8B8A8_UNORM", both)]);
    let alpha_alone = case("A8_UNORM", json!({ "SrcBlendAlpha": "ZERO", "DestBlendAlpha": "ONE" }));
    let replayed = replay(&mut meddling(draw), &alpha_alone, &found[0].sightings[0].effects);
    assert!(
        matches!(&replayed, Replayed::Failed { known: Some(_), others } if others.is_empty()),
        "{replayed:#?}"
    );
}

#[test]
fn a_bug_of_formats_without_alpha_is_known_where_alpha_is_masked_too() {
    // Like NVIDIA's shortcut for transparent pixels, it needs every channel that is written to allow it.
    let draw = |case: &ValidCase| {
        drawn_as(case, |case| {
            let has_alpha = case.target(0).is_none_or(|target| target.format.encodings()[3].is_some());
            for entry in case.draws.iter_mut().map(|draw| &mut draw.blend.RenderTarget[0]) {
                let mut colour = entry.colour();
                if (colour.src, colour.dest) == (Factor::SrcAlpha, Factor::One)
                    && !(has_alpha && entry.RenderTargetWriteMask > 7)
                {
                    colour.src = Factor::Zero;
                }
                entry.set_equations(colour, entry.alpha());
            }
        })
    };
    let case = |format, mask| {
        let entry = json!({ "BlendEnable": true, "SrcBlend": "SRC_ALPHA", "DestBlend": "ONE", "RenderTargetWriteMask": mask });
        one_draw(format, json!({ "blend": { "RenderTarget": [entry] }, "outputs": [[0.4, 0.4, 0.4, 0.5]] }))
    };
    let found = findings_of(draw, &[case("R8G8_UNORM", 15)]);
    for format in ["R8G8B8A8_UNORM", "R16G16B16A16_SNORM", "R10G10B10A2_UNORM", "R16G16B16A16_UNORM"] {
        let mut masked = case(format, 7);
        masked["targets"][0]["dest"] = json!([100, 0, 0, 1]);
        let replayed = replay(&mut meddling(draw), &masked, &found[0].sightings[0].effects);
        assert!(matches!(&replayed, Replayed::Failed { others, .. } if others.is_empty()), "{format}");
    }
}

#[test]
fn a_bug_that_no_model_fits_accepts_nothing_on_a_format_where_it_passed() {
    fn scrambled(case: &ValidCase, formats: &[&str]) -> Image {
        let mut image = kernel::run(case);
        let is_hit =
            case.target(0).is_some_and(|target| formats.contains(&target.format.to_string().as_str()));
        if is_hit && case.draws.iter().any(|draw| draw.scissor) {
            image.targets[0].iter_mut().for_each(|texel| texel.0[0] = (texel.0[0] * 7 + 13) % 251);
        }
        image
    }
    let case = |format| one_draw(format, json!({ "outputs": [[0.4, 0, 0, 0]], "scissor": true }));
    let found = findings_of(|case| scrambled(case, &["R8G8B8A8_UNORM"]), &[case("R8G8B8A8_UNORM")]);
    assert_eq!(found[0].diagnosis.explanation, None);
    let mut spread = meddling(|case| scrambled(case, &["R8G8B8A8_UNORM", "B8G8R8A8_UNORM"]));
    for (format, is_known) in [("R8G8B8A8_UNORM", true), ("B8G8R8A8_UNORM", false)] {
        let replayed = replay(&mut spread, &case(format), &found[0].sightings[0].effects);
        assert!(
            matches!(&replayed, Replayed::Failed { others, .. } if others.is_empty() == is_known),
            "{replayed:#?}"
        );
    }
}

#[test]
fn a_broken_readback_is_one_bug_whatever_is_drawn_and_hides_no_other() {
    fn shifted(case: &ValidCase) -> Image {
        let mut image = drawn_as(case, |case| {
            case.draws.iter_mut().filter(|draw| draw.scissor).for_each(|draw| draw.sample_mask = 0)
        });
        if case.samples == 1 && case.target(0).is_some_and(|own| own.format.to_string() == "R8_UNORM") {
            image.targets[0].iter_mut().skip(1).for_each(|texel| texel.0[0] = (texel.0[0] * 7 + 13) % 251);
        }
        image
    }
    let case = |draw: Value| {
        let target = json!({ "format": "R8_UNORM", "dest": [100, 0, 0, 0] });
        json!({ "width": 3, "height": 1, "targets": [target], "draws": [draw] })
    };
    let mut device = meddling(shifted);
    let known = settled(&mut device, &case(json!({ "outputs": [[0.2, 0, 0, 0]] })));
    let bugs = Vec::from_iter(known.bugs().cloned());
    assert!(bugs.len() == 1 && bugs[0].witnesses[0].is_plain_copy(), "{bugs:#?}");
    for (scissor, is_known) in [(false, true), (true, false)] {
        let blend = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "ONE" }] });
        let blended = case(json!({ "outputs": [[0.2, 0, 0, 0]], "blend": blend, "scissor": scissor }));
        let replayed = replay(&mut device, &blended, &bugs);
        assert!(
            matches!(&replayed, Replayed::Failed { others, .. } if others.is_empty() == is_known),
            "{replayed:#?}"
        );
    }
}

#[test]
fn a_known_bug_in_one_target_accounts_for_the_coverage_that_it_confuses_in_another() {
    let mut device = device_with(&["dest-alpha-sources-skip-draw"]);
    let bugs = Vec::from_iter(search(&mut device, 600).bugs().cloned());
    let skipped = json!({ "BlendEnable": true, "SrcBlend": "DEST_ALPHA", "SrcBlendAlpha": "DEST_ALPHA" });
    let entries = json!([{ "RenderTargetWriteMask": 1 }, skipped]);
    let blend =
        json!({ "AlphaToCoverageEnable": true, "IndependentBlendEnable": true, "RenderTarget": entries });
    let target = json!({ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 255] });
    let case = json!({ "targets": [target, target], "draws": [{ "blend": blend, "outputs": [[1, 0, 0, 0.9], [1, 1, 1, 1]] }] });
    let replayed = replay(&mut device, &case, &bugs);
    assert!(
        matches!(&replayed, Replayed::Failed { known: Some(_), others } if others.is_empty()),
        "{replayed:#?}"
    );
}

/// Whether the bugs that a search finds with the first fault accept all that a case shows with every one.
fn is_accepted(faults: &[&str], case: &Value) -> bool {
    let bugs = Vec::from_iter(search(&mut device_with(&faults[..1]), 1200).bugs().cloned());
    let (case, tries) = (json::from_value(case.clone()).unwrap(), 400);
    let replayed =
        Replay { bugs: &bugs, tries, ..Replay::of_case(&case) }.on(&mut device_with(faults)).unwrap();
    let Replayed::Failed { others, .. } = replayed else { panic!("{replayed:#?}") };
    others.is_empty()
}

#[test]
fn a_known_bug_in_colour_accounts_for_depth_that_seems_to_disagree_on_coverage() {
    let draw = json!({
        "blend": { "AlphaToCoverageEnable": true },
        "outputs": [[0, 0, 0, 0.5], [1, 1, 1, 1]],
        "depth": 0.875, "depth_test": "greater", "depth_write": true,
    });
    let (target, depth) =
        (json!({ "format": "R8G8B8A8_UNORM" }), json!({ "format": "D32_FLOAT", "dest": 0.5 }));
    let case = json!({ "targets": [null, target], "depth": depth, "draws": [draw] });
    assert!(is_accepted(&["full-stream-drops-upper-targets"], &case));
}

#[test]
fn a_channel_that_a_model_leaves_unwritten_may_hold_another_code_of_its_value() {
    let draws = [0, 15].map(|mask| {
        json!({ "blend": { "RenderTarget": [{ "RenderTargetWriteMask": mask }] }, "outputs": [[0.5, 0, 0, 0]] })
    });
    let case =
        json!({ "targets": [{ "format": "R16G16_SNORM", "dest": [-32768, 0, 0, 0] }], "draws": draws });
    assert!(is_accepted(&["empty-mask-workaround-lingers"], &case));
}

#[test]
fn a_bug_of_negative_values_accepts_other_special_ones_alone_or_side_by_side() {
    let mut device = device_with(&["dest-saturate-weighs-source"]);
    let case = |format: &str, samples: u32, colours: Value| {
        let blend = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "SRC_ALPHA_SAT" }] });
        let (width, draw) =
            (colours.as_array().unwrap().len(), json!({ "blend": blend, "outputs": [colours] }));
        let target = json!({ "format": format, "dest": [0.25, 0, 0, 0] });
        json!({ "width": width, "samples": samples, "targets": [target], "draws": [draw] })
    };
    let known = settled(&mut device, &case("R32G32_FLOAT", 1, json!([[1, 0, 0, -0.6]])));
    for case in [
        case("R32G32_FLOAT", 1, json!([[1, 0, 0, -1e-6]])),
        case("R11G11B10_FLOAT", 1, json!([[0, 0, 0, "-Inf"]])),
        case("R32G32B32A32_FLOAT", 4, json!([[0.6, 0.9, 0.5, -1e-5], [0.8, 0.4, 0.1, -0.8]])),
    ] {
        let probe =
            Prober::new(&mut device, known.expectations()).probe(json::from_value(case.clone()).unwrap());
        let probe = probe.unwrap();
        assert!(probe.unknown.is_empty() && !probe.accepted.is_empty(), "{case}");
    }

    let mut straying = case("R32G32_FLOAT", 1, json!([[1, 0, 0, -0.6]]));
    (straying["width"], straying["draws"][0]["rect"]) = (json!(2), json!([0, 0, 1, 1]));
    let mut device = meddling(|case| drawn_as(case, |case| case.draws[0].rect.width = case.width));
    let probe = Prober::new(&mut device, known.expectations()).probe(json::from_value(straying).unwrap());
    assert!(!probe.unwrap().unknown.is_empty(), "a pixel that no draw covers is another bug's");
}

#[test]
fn a_bug_that_borrows_a_write_mask_as_it_is_set_does_not_accept_one_of_zero() {
    let draw = json!({ "blend": { "IndependentBlendEnable": true }, "outputs": [null, [1, 1, 1, 1]] });
    let case = json!({ "targets": [null, { "format": "R8G8B8A8_UNORM" }], "draws": [draw] });
    assert!(!is_accepted(&["state-compacted-over-unbound-slots", "output-looked-up-by-rank"], &case));
    assert!(is_accepted(&["output-looked-up-by-rank"], &case));
}

#[test]
fn a_flaky_bug_does_not_accept_a_steady_one_between_draws_that_looks_like_it() {
    // The last draw reads the destination too early, as if the one below it had been lost.
    let adding = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "ONE" }] });
    let draw = |x, boundary| json!({ "blend": adding, "outputs": [[0.2, 0, 0, 0]], "rect": [x, 0, 1, 1], "boundary": boundary });
    let draws = [draw(1, "none"), draw(0, "none"), draw(0, "pass")];
    let case = json!({ "width": 2, "targets": [{ "format": "R8G8B8A8_UNORM" }], "draws": draws });
    assert!(is_accepted(&["racing-flush-loses-draw"], &case));
    assert!(!is_accepted(&["racing-flush-loses-draw", "new-pass-overtakes-writes"], &case));
}

/// A draw whose alpha of 0 must leave its pixel alone, after one that exports its coverage to another pixel.
fn transparent_draw_after_export(targets: Value, outputs: Value) -> Value {
    let draw = |x, coverage: Option<u32>| json!({ "blend": { "AlphaToCoverageEnable": true }, "outputs": outputs, "rect": [x, 0, 1, 1], "coverage": coverage });
    json!({ "width": 2, "targets": targets, "draws": [draw(1, Some(0)), draw(0, None)] })
}

#[test]
fn a_bug_that_keeps_some_earlier_draws_state_does_not_accept_one_that_needs_no_other_draw() {
    let targets = json!([null, { "format": "R8G8B8A8_UNORM" }]);
    let case = transparent_draw_after_export(targets, json!([[1, 1, 1, 0], [1, 1, 1, 1]]));
    let faults = ["alpha-to-coverage-stays-off-after-export", "alpha-to-coverage-needs-target-0"];
    assert!(is_accepted(&faults[..1], &case));
    assert!(!is_accepted(&faults, &case));
}

#[test]
fn witnesses_that_need_different_things_do_not_add_up_to_a_bug_that_needs_nothing() {
    // The known bug needs alpha to be masked, either in the failing target or in an unbound slot 0.
    let faults = ["alpha-to-coverage-needs-alpha-write", "alpha-to-coverage-stays-off-after-export"];
    let mut case =
        transparent_draw_after_export(json!([{ "format": "R8G8B8A8_UNORM" }]), json!([[1, 1, 1, 0]]));
    assert!(!is_accepted(&faults, &case));
    case["draws"][1]["blend"]["RenderTarget"] = json!([{ "RenderTargetWriteMask": 7 }]);
    assert!(is_accepted(&faults[..1], &case));
}

#[test]
fn a_bug_that_needs_a_large_target_is_known_under_state_that_does_not_matter() {
    let mut device =
        meddling(|case| drawn_as(case, |case| case.draws.truncate(usize::from(!case.is_large()))));
    let large = |entry: Value| {
        let draw = json!({ "blend": { "RenderTarget": [entry] }, "outputs": [[1, 1, 1, 1]] });
        json!({ "width": 160, "height": 128, "targets": [{ "format": "R8G8B8A8_UNORM" }], "draws": [draw] })
    };
    let witness = Witness::new(json::from_value(large(json!({}))).unwrap(), Site::default());
    let known = [Expectation::of(&Bug::new(Effect::ANY_ERROR, witness))];
    let case = json::from_value(large(json!({ "BlendOp": "MAX" }))).unwrap();
    let probe = Prober::new(&mut device, &known).probe(case).unwrap();
    assert_eq!((probe.accepted, probe.unknown.len()), (vec![0], 0));
}

#[test]
fn a_bug_that_refuses_its_own_witness_is_not_added_again_and_gives_no_more_leads() {
    let mut device = device_with(&["SrcBlend-SRC_ALPHA-as-DEST_ALPHA"]);
    let blend = json!({ "RenderTarget": [{ "BlendEnable": true, "SrcBlend": "SRC_ALPHA" }] });
    let case = one_draw("R8G8B8A8_UNORM", json!({ "blend": blend, "outputs": [[1, 1, 1, 0.25]] }));
    let Replayed::Failed { others, .. } = replay(&mut device, &case, &[]) else { panic!("{case} passes") };
    let inquiry = Inquiry::new(&others[0], DEFAULT_BUDGET);
    let Conclusion::Discovered(found) = investigate(&mut device, &[], &inquiry).unwrap() else { panic!() };
    let refusing = found.bug.excluding(Subject::Failing, Field::BlendEnable, Values::only(1));
    let mut known = KnownBugs::default();
    known.add(refusing.clone(), found.example, false, RuleSet::Direct3d);
    assert!(settle(&mut device, &mut known, &others[0]).is_empty());
    assert_eq!(Vec::from_iter(known.bugs()), [&refusing]);
}
