mod commands;
mod emulation;

use super::*;
use crate::{
    case::{Case, DynamicState, RuleSet, json},
    desc::{BlendOp, Enumeration, Equation, Factor},
    format::{Format, Scalar, Texel},
    validate,
};
use serde_json::{Value, json};

const FEATURES: [Feature; 5] = [
    Feature::DualSource,
    Feature::LogicOp,
    Feature::IndependentBlend,
    Feature::AlphaFactor,
    Feature::PerSampleShading,
];

/// A device without X8, A8 and `missing`, which claims to blend to integers but not to SNORM.
fn device_without(missing: &[Feature]) -> Capabilities {
    let formats =
        Format::ALL.iter().filter(|&&format| format != Format::A8Unorm && !format.name().contains('X'));
    let support =
        |format: Format| FormatSupport { blend: format.class() != FormatClass::Snorm, sample_counts: 1 | 4 };
    Capabilities {
        formats: formats.map(|&format| (format, support(format))).collect(),
        features: FEATURES.into_iter().filter(|feature| !missing.contains(feature)).collect(),
        emulations: vulkan::EMULATIONS.into(),
        dynamic: DynamicState::BLEND_FACTOR,
        max_targets: 4,
        max_dual_source_targets: 4,
    }
}

fn valid(case: Value) -> ValidCase {
    validate::admit(json::from_value(case).unwrap(), RuleSet::Vulkan).unwrap()
}

/// One draw to targets of these formats, with an output for each unless it says otherwise.
fn one_draw(formats: &[&str], entry: Value, mut draw: Value) -> ValidCase {
    draw["blend"]["RenderTarget"] = json!([entry]);
    if draw["outputs"].is_null() {
        draw["outputs"] = json!(vec![[1, 2, 3, 4]; formats.len()]);
    }
    let targets: Vec<_> = formats.iter().map(|format| json!({ "format": format })).collect();
    valid(json!({ "targets": targets, "draws": [draw] }))
}

fn only_call(case: &ValidCase, missing: &[Feature]) -> DrawCall {
    let caps = device_without(missing);
    assert_eq!(check(case, &caps), Ok(()));
    let [call] = lower(case, &caps).unwrap().calls[..] else { panic!("expected one call") };
    call
}

fn refusal(case: &ValidCase, missing: &[Feature]) -> String {
    let caps = device_without(missing);
    let reason = lower(case, &caps).unwrap_err();
    assert_eq!(check(case, &caps), Err(reason.clone()));
    reason.0
}

#[test]
fn ignored_fields_reach_the_driver() {
    let entry = json!({ "SrcBlend": "SRC1_COLOR", "BlendOp": "MAX", "LogicOp": "XOR" });
    let draw = json!({ "blend": { "AlphaToCoverageEnable": true }, "coverage": 1, "dynamic": true });
    let case = one_draw(&["R8_UNORM"], entry, draw);
    let call = only_call(&case, &[]);
    assert_eq!(call.state.targets[0], case.states()[0].targets[0]);
    assert!(call.state.alpha_to_coverage && call.state.logic_op == case.states()[0].logic_op);
    assert!(!call.shader.dual_source && call.dynamic == DynamicState::BLEND_FACTOR);
    assert_eq!(only_call(&case, &[Feature::DualSource]).state.targets[0].colour.src, Factor::SrcColor);
    assert_eq!(emulations(&case, &device_without(&[])), [].into());
}

#[test]
fn x8_holds_an_alpha_of_one_that_is_never_written_or_returned() {
    let case = one_draw(&["B8G8R8X8_UNORM"], json!({}), json!({}));
    let program = lower(&case, &device_without(&[])).unwrap();
    let attachment = program.attachments[0].as_ref().unwrap();
    assert_eq!(
        (attachment.format, &attachment.load),
        (Format::B8G8R8A8Unorm, &Load::Upload(vec![0, 0, 0, 255]))
    );
    assert_eq!(program.calls[0].state.targets[0].write_mask, 7);
    assert_eq!(attachment.texels_from_memory(&[3, 2, 1, 255]), [Texel([1, 2, 3, 0])]);
    assert_eq!(emulations(&case, &device_without(&[])), [Emulation::X8AsA8].into());
}

#[test]
fn a8_moves_to_red() {
    let entry = json!({
        "BlendEnable": true, "SrcBlendAlpha": "INV_DEST_ALPHA", "DestBlendAlpha": "BLEND_FACTOR", "RenderTargetWriteMask": 8,
    });
    let program = lower(&one_draw(&["A8_UNORM"], entry, json!({})), &device_without(&[])).unwrap();
    let target = program.calls[0].state.targets[0];
    assert_eq!(target.colour, Equation::new(Factor::InvDestColor, Factor::AlphaFactor, BlendOp::Add));
    assert_eq!(target.write_mask, 1);
    assert_eq!(program.colours, [Colour::from_floats([4.0; 4])]);
    let fetched = [Colour::from_floats([0.2, 0.0, 0.0, 1.0])];
    let attachment = program.attachments[0].as_ref().unwrap();
    assert_eq!(attachment.texels_from_fetches(&fetched, Format::R8Unorm), [Texel([0, 0, 0, 51])]);
}

#[test]
fn a_multisampled_upload_is_a_baked_draw_in_a_pass_of_its_own() {
    let targets = json!([
        { "format": "R8_UNORM", "dest": [[51, 0, 0, 0], [255, 0, 0, 0]] },
        { "format": "R8_SINT", "dest": [-3, 0, 0, 0], "start": "clear" },
    ]);
    let case = valid(json!({ "samples": 4, "width": 2, "targets": targets, "draws": [{ "dynamic": true }] }));
    let program = lower(&case, &device_without(&[])).unwrap();
    let loads: Vec<_> = program.bound_attachments().map(|(_, attachment)| attachment.load.clone()).collect();
    assert_eq!(loads, [Load::Undefined, Load::Clear(Colour([-3i32 as u32, 0, 0, 1]))]);
    assert_eq!(program.colours, [0.2, 1.0].map(|red| Colour::from_floats([red, 0.0, 0.0, 1.0])));
    let [fill, draw] = program.calls[..] else { panic!("expected two calls") };
    assert_eq!([0, 1].map(|slot| fill.state.targets[slot].write_mask), [15, 0]);
    assert!(
        fill.dynamic.is_empty() && !fill.state.targets[0].blend_enable && draw.boundary == Boundary::Pass
    );
}

#[test]
fn a_target_without_an_output_is_masked_and_blends_only_if_it_can() {
    let formats = ["R8_UNORM", "R8_UNORM", "R8_UINT", "R8_SNORM"];
    let case = one_draw(&formats, json!({ "BlendEnable": true }), json!({ "outputs": [[1, 1, 1, 1]] }));
    let targets = only_call(&case, &[]).state.targets;
    assert_eq!([0, 1, 2, 3].map(|slot| targets[slot].write_mask), [15, 0, 0, 0]);
    assert_eq!([0, 1, 2, 3].map(|slot| targets[slot].blend_enable), [true, true, false, false]);
    assert_eq!(refusal(&case, &[Feature::IndependentBlend]), "the device has no independent blending");
}

#[test]
fn unused_slots_copy_their_state_without_independent_blending() {
    let case = one_draw(&["UNKNOWN", "R8_UNORM"], json!({ "BlendEnable": true }), json!({}));
    let call = only_call(&case, &[Feature::IndependentBlend]);
    assert_eq!(call.state.targets[..2], case.states()[0].targets[..2]);
    assert_eq!(call.shader.outputs[..2], [Some(Scalar::Float); 2]);
}

#[test]
fn alpha_factor_is_broadcast_unless_the_colour_is_read_too() {
    let weighing = |dest| {
        let entry = json!({ "BlendEnable": true, "SrcBlend": "INV_ALPHA_FACTOR", "DestBlend": dest });
        one_draw(&["R8_UNORM"], entry, json!({ "blend_factor": [1, 2, 3, 4] }))
    };
    let state = only_call(&weighing("ONE"), &[Feature::AlphaFactor]).state;
    assert_eq!(
        (state.targets[0].colour.src, state.blend_factor.floats()),
        (Factor::InvBlendFactor, [4.0; 4])
    );
    assert!(refusal(&weighing("BLEND_FACTOR"), &[Feature::AlphaFactor]).contains("both ALPHA_FACTOR and"));
}

#[test]
fn dual_source_keeps_its_outputs_within_the_devices_limit() {
    let entry = json!({ "BlendEnable": true, "DestBlend": "SRC1_ALPHA" });
    let case = one_draw(&["R8_UNORM"], entry, json!({ "outputs": vec![[1, 1, 1, 1]; 3] }));
    let shader = only_call(&case, &[]).shader;
    assert!(shader.dual_source);
    assert_eq!(shader.declared_outputs().collect::<Vec<_>>(), [0, 1, 2].map(|index| (index, Scalar::Float)));
    let limited = Capabilities { max_dual_source_targets: 2, ..device_without(&[]) };
    assert!(check(&case, &limited).unwrap_err().0.contains("no further output"));
    assert_eq!(refusal(&case, &[Feature::DualSource]), "the device has no dual-source blending");
}

#[test]
fn a_missing_second_source_reaches_only_a_device_that_may_have_it() {
    let case = one_draw(&["R8_UNORM"], json!({ "BlendEnable": true, "DestBlend": "SRC1_ALPHA" }), json!({}));
    let mut caps = device_without(&[]);
    assert!(check(&case, &caps).unwrap_err().0.contains("--illegal-on-hardware"));
    caps.formats.insert(Format::D32Float, FormatSupport { blend: false, sample_counts: 1 });
    let mut depth_only = crate::case::Case::clone(&case);
    (depth_only.targets, depth_only.depth) =
        (Vec::new(), Some(crate::case::Target::of_depth(Format::D32Float, 1.0)));
    let depth_only = validate::admit(depth_only, case.rules()).unwrap();
    assert!(check(&depth_only, &caps).unwrap_err().0.contains("--illegal-on-hardware"));
    caps.features.insert(Feature::MissingSecondSource);
    assert_eq!(lower(&case, &caps).unwrap().calls[0].shader.declared_outputs().count(), 1);
}

#[test]
fn a_target_without_an_output_keeps_its_mask_from_vulkan_1_4_348() {
    let case = one_draw(&["R8_UNORM"; 2], json!({}), json!({ "outputs": [[1, 1, 1, 1]] }));
    let masks = [[1, 4, 347], [1, 4, 348], [1, 5, 0]].map(|version| {
        let caps =
            Capabilities { emulations: vulkan::emulations_at(version).collect(), ..device_without(&[]) };
        lower(&case, &caps).unwrap().calls[0].state.targets[1].write_mask
    });
    assert_eq!(masks, [0, 15, 15]);
}

#[test]
fn joined_draws_are_one_call_with_their_colours_side_by_side() {
    for (joins, strip) in [
        ("primitive", Strip { vertices: 16, instances: 1 }),
        ("instance", Strip { vertices: 4, instances: 2 }),
    ] {
        let draws = json!([{ "outputs": [[[1], [2]]] }, { "joins": joins, "outputs": [[3]] }]);
        let case = valid(json!({ "width": 2, "targets": [{ "format": "R8_UINT" }], "draws": draws }));
        let program = lower(&case, &device_without(&[])).unwrap();
        assert_eq!(Vec::from_iter(program.calls.iter().map(|call| call.strip)), [strip]);
        assert_eq!(Vec::from_iter(program.colours.iter().map(|colour| colour.0[0])), [1, 3, 2, 3]);
    }
}

#[test]
fn outputs_that_share_colours_share_their_place_in_the_buffer() {
    let draw = json!({ "rect": [1, 1, 2, 1], "outputs": [[[1, 1, 1, 1], [2, 2, 2, 2]]] });
    let case = json!({ "width": 4, "height": 2, "targets": [{ "format": "R8_UNORM" }], "draws": [draw] });
    let mut case: Case = valid(case).into_case();
    case.draws.push(case.draws[0].clone());
    case.draws[1].rect.x = 2;
    let program = lower(&validate::admit(case, RuleSet::Vulkan).unwrap(), &device_without(&[])).unwrap();
    assert_eq!(program.colours.len(), 2);
    for call in program.calls {
        let Address { origin, per_column, per_row, .. } = call.addresses[0];
        assert_eq!(origin.wrapping_add((call.rect.x + 1) * per_column + per_row), 1);
    }
}

#[test]
fn each_refusal_gives_its_reason() {
    let plain = |formats: &[&str]| one_draw(formats, json!({}), json!({}));
    let level_9 =
        json!({ "feature_level": "9_3", "targets": [{ "format": "R8G8B8A8_UNORM_SRGB" }], "draws": [] });
    for (case, reason) in [
        (plain(&["R8_UNORM"; 5]), "the device has only 4 target slots"),
        (plain(&["R32G32B32_FLOAT"]), "R32G32B32_FLOAT is never drawn on a device"),
        (
            one_draw(&["R8_SNORM"], json!({ "BlendEnable": true }), json!({})),
            "the device cannot blend to R8_SNORM",
        ),
        (one_draw(&["R8_UINT"], json!({ "LogicOpEnable": true }), json!({})), "the device has no logic ops"),
        (one_draw(&[], json!({}), json!({})), "no target is bound, so there is nothing to judge"),
        (
            one_draw(&["R8_UNORM"], json!({}), json!({ "per_sample": true })),
            "the device has no per-sample shading",
        ),
        (
            valid(json!({ "samples": 2, "targets": [{ "format": "R8_UNORM" }], "draws": [] })),
            "the device cannot render to R8_UNORM with 2 samples",
        ),
        (valid(level_9), "no device blends encoded sRGB values, as feature levels up to 9_3 do"),
    ] {
        assert_eq!(refusal(&case, &FEATURES), reason);
    }
}

#[test]
fn a_shader_reads_once_only_if_every_output_shares_its_colours() {
    let mut case = one_draw(&["R8_UNORM"; 3], json!({}), json!({})).into_case();
    for (slot, expected) in [(1, false), (2, true)] {
        case.draws[0].outputs[slot] = case.draws[0].outputs[0].clone();
        let case = validate::admit(case.clone(), RuleSet::Vulkan).unwrap();
        assert_eq!(only_call(&case, &[]).shader.one_address, expected);
    }
}

#[test]
fn dual_source_blending_keeps_within_the_devices_targets() {
    let (target, dual) =
        (json!({ "format": "R8G8B8A8_UNORM" }), json!({ "BlendEnable": true, "DestBlend": "SRC1_COLOR" }));
    let case = |targets: Value| {
        let draw = json!({ "blend": { "RenderTarget": [dual] }, "outputs": [[1, 1, 1, 1], [1, 1, 1, 1]] });
        valid(json!({ "targets": targets, "draws": [draw] }))
    };
    let limited = |max_dual_source_targets| Capabilities { max_dual_source_targets, ..device_without(&[]) };
    let third_is_bound = case(json!([target, null, target]));
    assert_eq!(
        check(&third_is_bound, &limited(2)).unwrap_err().0,
        "the device allows dual-source blending no target past slot 1"
    );
    assert_eq!(check(&third_is_bound, &limited(3)), Ok(()));
    assert_eq!([1, 2].map(|most| check(&case(json!([target, null])), &limited(most)).is_ok()), [false, true]);
}

#[test]
fn at_16_samples_no_edge_of_a_quad_touches_a_kept_pixel() {
    let mut caps = device_without(&[]);
    caps.formats.values_mut().for_each(|support| support.sample_counts |= 16);
    let draw = json!({ "rect": [1, 1, 2, 1], "outputs": [[1, 1, 1, 1]] });
    let mut case = json!({ "width": 4, "height": 2, "samples": 16, "targets": [{ "format": "R8_UNORM" }], "draws": [draw] });
    let mut by_pixel = valid(case.clone()).into_case();
    by_pixel.draws[0].source = ColourSource::Varying;
    by_pixel.draws[0].outputs[0].as_mut().unwrap().colours = [Colour::ONES; 2].into();
    for (case, calls) in [(valid(case.clone()), 2), (validate::admit(by_pixel, RuleSet::Vulkan).unwrap(), 3)]
    {
        let program = lower(&case, &caps).unwrap();
        assert_eq!(program.calls.len(), calls);
        for call in program.calls {
            assert_eq!(
                (call.viewport, call.scissor),
                (Viewport { x: -1, y: -1, width: 6, height: 4, depth_bits: 0 }, call.rect)
            );
        }
    }
    case["samples"] = 4.into();
    let call = lower(&valid(case), &caps).unwrap().calls[1];
    assert_eq!(call.viewport, Viewport { x: 1, y: 1, width: 2, height: 1, depth_bits: 0 });
}
