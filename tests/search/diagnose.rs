//! What a search says of a fault: how many findings, and their causes.

use crate::faulty::{
    counting, device_with, drawn_as, findings, findings_of, meddling, meddling_under, one_draw, replay,
    search, settle, settled,
};
use blendfuzz::{
    bug::{self, Bug, Subject},
    campaign::{KnownBugs, Replayed},
    case::{Draw, DynamicState, Rect, RuleSet, Spot},
    desc::{Factor, LogicOp},
    diagnose::{self, Allowance, Conclusion, Discovery, Haste, Inquiry},
    field::{Field, Site, Values},
    format::Scalar,
    kernel,
    oracle::Layers,
    validate::ValidCase,
    worker::Executor,
};
use serde_json::json;
use std::{sync::atomic::Ordering, time::Duration};

/// What a search says of a device with these faults, one sentence to a finding, in order.
fn diagnoses(faults: &[&str], cases: u64) -> Vec<String> {
    let mut device = device_with(faults);
    let known = search(&mut device, cases);
    let mut summaries =
        Vec::from_iter(findings(&device, &known).into_iter().map(|finding| finding.diagnosis.summary));
    summaries.sort();
    summaries
}

#[test]
fn each_kind_of_fault_is_one_finding_with_its_cause() {
    for (fault, cause) in [
        (
            "SrcBlendAlpha-DEST_ALPHA-as-INV_SRC_ALPHA",
            "SrcBlendAlpha DEST_ALPHA acts as INV_SRC_ALPHA, when BlendEnable is true",
        ),
        ("unclamped-constant", "the blend constant was not clamped"),
        ("srgb-skips-decode-and-encode", "sRGB was neither decoded nor encoded"),
        ("stale-RenderTargetWriteMask", "kept the previous draw's write mask"),
        ("dest-alpha-sources-skip-draw", "nothing was written, when"),
        ("SrcBlend-ZERO-as-INV_BLEND_FACTOR", "SrcBlend ZERO acts as INV_BLEND_FACTOR"),
        ("factors-cast-unconverted", "13 values of any factor field act as others"),
        ("a8-by-colour-equation", "alpha was blended as the red of a format without alpha"),
        ("clear-overwrites-constant", "the clear colour was used in place of the blend constant"),
        ("state-of-previous-target", "used the previous target's blend state"),
    ] {
        let found = diagnoses(&[fault], 400);
        assert!(found.len() == 1 && found[0].starts_with(cause), "{fault}: {found:#?}");
    }
}

/// What exploring makes of a misread destination factor under a source alpha, and how many cases it draws.
fn explored(source_alpha: f64, compiles: bool, allowance: Allowance) -> (Discovery, usize) {
    let blend = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "INV_SRC_ALPHA" }] });
    let case = one_draw("R8G8B8A8_UNORM", json!({ "blend": blend, "outputs": [[0.2, 0, 0, source_alpha]] }));
    let (mut device, drawn) = counting(compiles, "DestBlend-INV_SRC_ALPHA-as-ZERO");
    let Replayed::Failed { others, .. } = replay(&mut device, &case, &[]) else { panic!("it passes") };
    let inquiry = Inquiry { allowance, ..Inquiry::new(&others[0], diagnose::DEFAULT_BUDGET) };
    match diagnose::investigate(&mut device, &[], &inquiry).unwrap() {
        Conclusion::Discovered(discovery) => (*discovery, drawn.load(Ordering::Relaxed)),
        accepted => panic!("{accepted:?}"),
    }
}

#[test]
fn any_number_of_threads_chooses_the_same_model() {
    // Under a source alpha of 0, many models give these pixels.
    let bug_on = |threads| explored(0.0, false, Allowance { threads, ..Allowance::default() }).0.bug;
    let alone = bug_on(1);
    assert!(alone.model().is_some());
    assert!([2, 7].into_iter().all(|threads| bug_on(threads) == alone));
}

#[test]
fn haste_saves_draws_and_keeps_the_model_and_every_format() {
    let [usual, brief, glance] = [Haste::Unhurried, Haste::Brief, Haste::Glance]
        .map(|haste| explored(0.4, true, Allowance { haste, ..Allowance::default() }));
    assert!(usual.1 > brief.1 && brief.1 > glance.1, "{} {} {}", usual.1, brief.1, glance.1);
    let gist = |bug: &Bug| (bug.effect.clone(), bug.condition(Subject::Failing, Field::Format));
    assert_eq!([gist(&brief.0.bug), gist(&glance.0.bug)], [gist(&usual.0.bug), gist(&usual.0.bug)]);
}

#[test]
fn only_a_short_run_on_a_driver_that_compiles_each_state_is_hurried() {
    let haste = |compiles, seconds: Option<u64>| {
        Haste::of(seconds.map(Duration::from_secs), counting(compiles, "unclamped-constant").0.identity())
    };
    let times = [Some(5), Some(10), Some(59), Some(60), None];
    use Haste::*;
    assert_eq!(times.map(|time| haste(true, time)), [Glance, Brief, Brief, Unhurried, Unhurried]);
    assert_eq!(times.map(|time| haste(false, time)), [Unhurried; 5]);
}

#[test]
fn faces_that_one_model_predicts_become_one_effect() {
    for (fault, cases, title) in [
        ("dynamic-ops-wait-for-other-change", 3000, "kept an earlier draw's BlendOp and BlendOpAlpha"),
        (
            "equations-sent-only-if-slot-0-blends",
            600,
            "kept an earlier draw's equations, or else the default",
        ),
        ("new-pass-overtakes-writes", 2000, "the destination was read as it was before the earlier draws"),
        ("coverage-export-shifts-outputs", 1000, "used the previous target's shader output"),
        // These show under other draws too, where the rules leave the pixel below partly open.
        ("zero-constant-masks-channel", 2000, "nothing was written"),
        ("unclamped-result", 2000, "the result was not clamped, and wrapped"),
    ] {
        let mut device = device_with(&[fault]);
        let known = search(&mut device, cases);
        let effects =
            findings(&device, &known).into_iter().flat_map(|own| own.sightings).flat_map(|own| own.effects);
        assert_eq!(Vec::from_iter(effects.map(|bug| bug.title())), [title], "{fault}");
    }
}

#[test]
fn a_trigger_does_not_name_one_field_of_several_that_would_do() {
    let faults = ["SrcBlend-DEST_ALPHA-as-ZERO", "DestBlend-DEST_ALPHA-as-ZERO"];
    let found = diagnoses(&faults, 400);
    assert!(found.len() == 1 && found[0].ends_with("acts as ZERO, when BlendEnable is true"), "{found:#?}");
}

#[test]
fn no_model_is_named_that_fits_by_chance() {
    for fault in ["small-float-source-snapped", "dest-saturate-weighs-source"] {
        let known = search(&mut device_with(&[fault]), 1500);
        let models = Vec::from_iter(known.bugs().filter(|bug| bug.has_case()).map(Bug::model));
        let is_plain = |model: &Option<bug::Model>| {
            model.is_none_or(|model| matches!(model, bug::Model::Transformed { .. }))
        };
        assert!(!models.is_empty() && models.iter().all(is_plain), "{fault}: {models:#?}");
    }
}

#[test]
fn two_bugs_on_one_factor_are_two_findings() {
    let found = diagnoses(&["SrcBlend-SRC_ALPHA-as-ONE", "DestBlend-SRC_ALPHA-as-DEST_COLOR"], 600);
    let causes: Vec<_> = found.iter().map(|summary| summary.split(',').next().unwrap()).collect();
    assert_eq!(causes, ["DestBlend SRC_ALPHA acts as DEST_COLOR", "SrcBlend SRC_ALPHA acts as ONE"]);
}

#[test]
fn a_fault_that_shows_through_many_states_is_one_finding() {
    for (fault, setting) in [("srgb-clear-encoded-twice", "clear"), ("a8-by-colour-equation", "A8_UNORM")] {
        let found = diagnoses(&[fault], 900);
        assert!(found.len() == 1 && found[0].contains(setting), "{fault}: {found:#?}");
    }
}

#[test]
fn a_fault_that_needs_the_two_equations_to_agree_is_one_finding() {
    let found = diagnoses(&["unseparated-alpha-adds"], 400);
    assert!(
        matches!(&found[..], [cause] if cause.starts_with("used ONE, ONE and ADD as the alpha equation")),
        "{found:#?}"
    );
}

#[test]
fn exploring_stale_state_finds_that_it_can_be_the_initial_state() {
    let mut device = device_with(&["equations-missed-while-slot-unused"]);
    let known = search(&mut device, 4000);
    assert_eq!(findings(&device, &known).len(), 1);
    let said =
        Vec::from_iter(known.bugs().filter(|bug| bug.has_case()).map(|bug| bug.model().unwrap().to_string()));
    assert!(
        said.iter().any(|own| own == "kept an earlier draw's equations, or else the default"),
        "{said:?}"
    );
}

#[test]
fn two_faults_on_different_formats_are_two_findings() {
    let found = diagnoses(&["srgb-clear-encoded-twice", "small-float-source-snapped"], 900);
    assert_eq!(found.len(), 2, "{found:#?}");
}

#[test]
fn one_misreading_in_both_terms_is_one_finding_that_says_what_it_needs() {
    let draw = |case: &ValidCase| {
        let faults = ["SrcBlend-DEST_ALPHA-as-ZERO", "DestBlend-DEST_ALPHA-as-ZERO"];
        let (mut image, wrong) = (kernel::run(case), device_with(&faults).backend.draw(case).unwrap());
        let layers = Layers::of(case);
        for (slot, texels) in image.targets.iter_mut().enumerate() {
            for (index, texel) in texels.iter_mut().enumerate() {
                let spot = Spot { slot, pixel: index / case.samples as usize, ..Spot::default() };
                let draw = layers.at(spot.pixel).last().map_or(0, |&draw| draw as usize);
                if Field::SourceAlpha.get(case, Site { draw, spot }) == Field::SourceAlpha.value_named("zero")
                {
                    *texel = wrong.targets[slot][index];
                }
            }
        }
        image
    };
    let cases = ["SrcBlend", "DestBlend"].map(|term| {
        let blend = json!({ "RenderTarget": [{ "BlendEnable": true, term: "DEST_ALPHA" }] });
        one_draw("R8G8B8A8_UNORM", json!({ "blend": blend, "outputs": [[0.4, 0, 0, 0]] }))
    });
    let found = findings_of(draw, &cases);
    let [finding] = &found[..] else { panic!("{found:#?}") };
    let summary = &finding.diagnosis.summary;
    // Where the source alpha is 0, the two say the same.
    let is_zero = ["acts as ZERO", "acts as SRC_ALPHA,"].iter().any(|words| summary.contains(words));
    assert!(summary.contains("DEST_ALPHA") && is_zero, "{summary}");
    assert!(summary.contains("source alpha is 0"), "{summary}");
}

#[test]
fn a_face_in_the_other_term_that_needs_other_company_is_met_by_exploring() {
    // Like NVIDIA's SRC_ALPHA_SAT: as SrcBlend, the factor is misread only if the rest keeps the destination.
    let mut device = meddling(|case| {
        drawn_as(case, |case| {
            for entry in case.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget) {
                let (mut colour, alpha) = (entry.colour(), entry.alpha());
                if colour.dest == Factor::DestAlpha {
                    colour.dest = Factor::Zero;
                } else if (colour.src, colour.dest, alpha.dest)
                    == (Factor::DestAlpha, Factor::One, Factor::One)
                {
                    colour.src = Factor::Zero;
                }
                entry.set_equations(colour, alpha);
            }
        })
    });
    let blend = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "DEST_ALPHA" }] });
    let case = one_draw("R8G8B8A8_UNORM", json!({ "blend": blend, "outputs": [[0.4, 0, 0, 0]] }));
    let Replayed::Failed { others, .. } = replay(&mut device, &case, &[]) else { panic!("{case} passes") };
    let mut known = KnownBugs::default();
    for lead in settle(&mut device, &mut known, &others[0]) {
        settle(&mut device, &mut known, &lead);
    }
    let titles = Vec::from_iter(known.bugs().map(Bug::title));
    assert!(titles.iter().any(|title| title.contains("SrcBlend")), "{titles:?}");
    assert_eq!(findings(&device, &known).len(), 1, "{titles:?}");
}

/// What a draw would write to the last sample of one of its pixels, without alpha-to-coverage.
fn last_sample_of(draw: &Draw, offset: usize) -> Draw {
    let (mut own, rect) = (draw.clone(), draw.rect);
    let (x, y) = (rect.x + offset as u32 % rect.width, rect.y + offset as u32 / rect.width);
    (own.rect, own.blend.AlphaToCoverageEnable) = (Rect { x, y, width: 1, height: 1 }, false.into());
    own.sample_mask &= 8;
    for output in own.outputs.iter_mut().flatten() {
        output.colours = [output.colour_at(rect, offset, 3)].into();
    }
    own
}

#[test]
fn an_effect_that_needs_a_pixels_samples_to_differ_is_met_by_exploring() {
    // Like lavapipe 22.3.6: a per-sample shader loses its samples to alpha-to-coverage, unless one lets another through.
    let mut device = meddling(|case| {
        drawn_as(case, |case| {
            for mut draw in std::mem::take(&mut case.draws) {
                let is_on = draw.blend.AlphaToCoverageEnable.get() && draw.coverage.is_none();
                let is_hit = is_on && case.samples == 4 && draw.per_sample;
                let alpha = |offset, sample| {
                    let output = draw.output(0).filter(|output| output.scalar == Scalar::Float)?;
                    Some(output.colour_at(draw.rect, offset, sample).floats()[3])
                };
                let is_let_through = |&offset: &usize| {
                    is_hit && [alpha(offset, 0), alpha(offset, 3)] == [Some(1.0), Some(0.0)]
                };
                let let_through = (0..draw.rect.area()).filter(is_let_through);
                case.draws.extend(let_through.map(|offset| last_sample_of(&draw, offset)));
                draw.sample_mask = if is_hit { 0 } else { draw.sample_mask };
                case.draws.push(draw);
            }
        })
    });
    let draw = json!({ "blend": { "AlphaToCoverageEnable": true }, "per_sample": true, "outputs": [[0.6, 0, 0, 1]] });
    let case = json!({ "samples": 4, "targets": [{ "format": "R8G8B8A8_UNORM" }], "draws": [draw] });
    let known = settled(&mut device, &case);
    let titles = Vec::from_iter(known.bugs().filter(|bug| bug.has_case()).map(Bug::title));
    assert!(
        titles.iter().any(|title| title.contains("the alpha of the pixel's other samples")),
        "{titles:?}"
    );
    assert_eq!(findings(&device, &known).len(), 1, "{titles:?}");
}

#[test]
fn a_bare_symptom_does_not_take_in_a_bug_that_has_a_cause() {
    // Alpha-to-coverage erases everything under a scissor, and for another reason on integer targets,
    // where only Vulkan says what should happen.
    let mut device = meddling_under(RuleSet::Vulkan, |case| {
        drawn_as(case, |case| {
            for draw in case.draws.iter_mut().filter(|draw| draw.blend.AlphaToCoverageEnable.get()) {
                if draw.scissor || draw.output(0).is_some_and(|output| output.scalar != Scalar::Float) {
                    draw.sample_mask = 0;
                }
            }
        })
    });
    let draw =
        json!({ "blend": { "AlphaToCoverageEnable": true }, "scissor": true, "outputs": [[0.6, 0, 0, 1]] });
    let known = settled(&mut device, &one_draw("R8G8B8A8_UNORM", draw));
    let found = Vec::from_iter(findings(&device, &known).into_iter().map(|own| own.diagnosis.summary));
    let has = |title| found.iter().any(|summary| summary.starts_with(title));
    assert!(has("nothing was written") && has("alpha-to-coverage was applied to an integer"), "{found:#?}");
}

#[test]
fn a_stale_noop_is_not_blamed_for_another_bug_that_writes_nothing() {
    let mut device = meddling(|case| {
        drawn_as(case, |case| {
            let mut kept = LogicOp::Noop.into();
            for draw in &mut case.draws {
                let entry = &mut draw.blend.RenderTarget[0];
                let stale = std::mem::replace(&mut kept, entry.LogicOp);
                if draw.dynamic.contains(DynamicState::LOGIC_OP) && stale.member().is_some() {
                    entry.LogicOp = stale;
                }
                if draw.scissor && draw.per_sample {
                    draw.sample_mask = 0;
                }
            }
        })
    });
    let draw = |op| {
        let blend = json!({ "RenderTarget": [{ "LogicOpEnable": true, "LogicOp": op }] });
        json!({ "blend": blend, "outputs": [[7, 0, 0, 0]], "dynamic": ["logic_op"] })
    };
    let target = json!({ "format": "R8G8B8A8_UINT", "dest": [100, 0, 0, 0] });
    let known = settled(&mut device, &json!({ "targets": [target], "draws": [draw("XOR"), draw("OR")] }));
    let stale = known.bugs().next().unwrap();
    assert!(stale.title().contains("LogicOp"), "{stale}");
    assert!(stale.trigger().needs().any(|need| need.field == Field::DynamicLogicOp), "{stale}");
}

#[test]
fn a_trigger_names_no_earlier_draw_that_one_witness_does_without() {
    let known = search(&mut device_with(&["DestBlend-INV_SRC_ALPHA-as-ONE"]), 200);
    let mut bug = known.bugs().next().unwrap().clone();
    let (alone, mut second) = (bug.to_string(), bug.witnesses[0].clone());
    let case = second.case.as_mut().unwrap();
    case.draws.push(case.draws[0].clone());
    second.site.draw = 1;
    let earlier = second.condition_mut(Subject::EarlierDraw, Field::Scissor);
    (earlier.fails, earlier.passes) = (Values::only(0), Values::only(1));
    bug.witnesses.push(second);
    assert_eq!(bug.to_string(), alone);
}

#[test]
fn bugs_with_different_special_values_on_one_format_are_two_findings() {
    // As SwiftShader does on small floats: NaN becomes 0, and infinity NaN.
    let draw = |case: &ValidCase| {
        drawn_as(case, |case| {
            let is_hit = case.target(0).is_some_and(|target| target.format.to_string().starts_with("R16G16"));
            let outputs = case.draws.iter_mut().filter_map(|draw| draw.outputs.first_mut()?.as_mut());
            for output in outputs.filter(|_| is_hit) {
                output.edit(|colour| {
                    colour.0 = colour.0.map(|word| match f32::from_bits(word) {
                        f32::INFINITY => f32::NAN.to_bits(),
                        value if value.is_nan() => 0,
                        _ => word,
                    })
                });
            }
        })
    };
    let case = |red| json!({ "targets": [{ "format": "R16G16_FLOAT" }], "draws": [{ "outputs": [[red, 1, 1, 1]] }] });
    let found = findings_of(draw, &[case("NaN"), case("Inf")]);
    let summaries = Vec::from_iter(found.iter().map(|finding| &finding.diagnosis.summary));
    assert_eq!(summaries.len(), 2, "{summaries:#?}");
}

#[test]
fn a_mask_is_shrunk_to_the_simplest_that_fails_and_the_trigger_says_which_do() {
    // As lavapipe 22.3.6 does at one sample.
    let draw = |case: &ValidCase| {
        drawn_as(case, |case| {
            let ignoring = case.draws.iter_mut().filter(|draw| case.samples == 1 && draw.sample_mask != 0);
            ignoring.for_each(|draw| draw.sample_mask = u32::MAX);
        })
    };
    let case =
        one_draw("R8G8B8A8_UNORM", json!({ "outputs": [[1, 0, 0, 0]], "sample_mask": 0xdead_beeeu32 }));
    let found = findings_of(draw, &[case]);
    assert_eq!(found[0].case.draws[0].sample_mask, 2);
    assert_eq!(
        found[0].diagnosis.summary,
        "the sample mask was ignored, when the sample mask is clear for every sample but not 0; the sample count is 1"
    );
}

#[test]
fn wrong_alpha_that_a_later_draw_turns_into_wrong_colour_is_reported_in_alpha() {
    let draw = |case: &ValidCase| device_with(&["SrcBlendAlpha-ZERO-as-ONE"]).backend.draw(case).unwrap();
    let blending = |field: &str, factor| json!({ "RenderTarget": [{ "BlendEnable": true, field: factor }] });
    let case = json!({
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 0] }],
        "draws": [
            { "blend": blending("SrcBlendAlpha", "ZERO"), "outputs": [[0, 0, 0, 1]] },
            { "blend": blending("SrcBlend", "DEST_ALPHA"), "outputs": [[1, 0, 0, 0]] },
        ],
    });
    let signatures: Vec<_> =
        findings_of(draw, &[case]).into_iter().map(|finding| finding.signature).collect();
    assert_eq!(signatures, ["srcblendalpha-zero-acts-as-one"]);
}

#[test]
fn outputs_that_pass_through_float16_are_one_finding_about_precision() {
    let found = diagnoses(&["output-truncated-to-float16"], 1500);
    assert!(found.len() == 1 && found[0].contains("truncated"), "{found:#?}");
}
