//! The right value on each point where a specification is exact, or where the APIs differ.

use blendfuzz::{
    case::{Case, Colour, RuleSet, RuleSet::*},
    desc::Enumeration,
    format::{Format, Texel},
    kernel,
    oracle::{self, Deviations, Difference, Fragment, Layers, Oracle, Spot},
    validate::{self, ValidCase},
};
use serde_json::{Value, json};

fn admitted(case: &Value, rules: RuleSet) -> ValidCase {
    validate::admit(serde_json::from_value(case.clone()).unwrap(), rules).unwrap()
}

/// What each channel of the first sample may hold.
fn allowed(case: &Value, rules: RuleSet) -> [String; 4] {
    let case = admitted(case, rules);
    Oracle::new(&case, &Layers::of(&case)).allowed_texel(Spot::default()).map(|allowed| allowed.to_string())
}

fn drawn(format: &str, dest: Value, entry: Value, output: Value) -> Value {
    json!({
        "targets": [{ "format": format, "dest": dest }],
        "draws": [{ "blend": { "RenderTarget": [entry] }, "outputs": [output] }]
    })
}

fn blending(src: &str, dest: &str) -> Value {
    json!({ "BlendEnable": true, "SrcBlend": src, "DestBlend": dest })
}

#[test]
fn factors_of_one_and_zero_keep_a_float_exactly() {
    let states = [
        ("ONE", "ZERO", 1, "0.5"),
        ("SRC_ALPHA", "INV_SRC_ALPHA", 1, "0.5"),
        ("INV_SRC_ALPHA", "SRC_ALPHA", 0, "0.5"),
        ("ZERO", "ONE", 1, "100000000"),
        ("SRC_ALPHA", "INV_SRC_ALPHA", 0, "100000000"),
    ];
    for &rules in RuleSet::ALL {
        for (src, dest, alpha, kept) in states {
            let case =
                drawn("R32_FLOAT", json!([1e8, 0, 0, 0]), blending(src, dest), json!([0.5, 0, 0, alpha]));
            assert_eq!(allowed(&case, rules)[0], kept, "{src}, {dest} by {rules}");
        }
    }
}

#[test]
fn a_lerp_by_one_is_a_fault_that_can_be_supposed() {
    let case = drawn("R32_FLOAT", json!([1e8, 0, 0, 0]), blending("ONE", "ZERO"), json!([0.5, 0, 0, 1]));
    let (case, lerp) = (admitted(&case, Vulkan), |_, _, fragment: &mut Fragment| {
        fragment.deviations |= Deviations::INTERPOLATED
    });
    let predicted = Oracle::new(&case, &Layers::of(&case)).supposing(&lerp).allowed(Spot::default());
    assert_eq!(predicted.to_string(), "-0 to 8");
}

#[test]
fn a_source_factor_of_one_round_trips_the_codes_of_every_format() {
    let normalized = Format::ALL.iter().filter(|format| format.is_blendable() && format.is_drawn());
    for (&format, &rules) in
        normalized.flat_map(|format| RuleSet::ALL.iter().map(move |rules| (format, rules)))
    {
        let template =
            drawn(&format.to_string(), json!([1, 1, 1, 1]), blending("ONE", "ZERO"), json!([0, 0, 0, 0]));
        let mut case = admitted(&template, rules).into_case();
        for (channel, encoding) in format.channels().filter(|(_, encoding)| encoding.clamp_range().is_some())
        {
            let highest = encoding.limits().1 as usize;
            for code in (0..=highest).step_by(1 + highest / 1024).map(|code| code as f64) {
                let colour = Colour::from_floats([encoding.decode(encoding.word(code)) as f32; 4]);
                case.draws[0].outputs[0].as_mut().unwrap().colours = [colour].into();
                let case = validate::admit(Case::clone(&case), rules).unwrap();
                let allowed =
                    Oracle::new(&case, &Layers::of(&case)).allowed(Spot { channel, ..Spot::default() });
                assert_eq!(allowed.ranges(), [(code, code)], "{format} by {rules}");
            }
        }
    }
}

#[test]
fn opaque_and_transparent_draws_keep_codes_too() {
    let over = || blending("SRC_ALPHA", "INV_SRC_ALPHA");
    let opaque =
        drawn("R8G8B8A8_UNORM_SRGB", json!([9, 9, 9, 9]), over(), json!([0.5775804404296506, 0, 0, 1]));
    let clear = drawn("R10G10B10A2_UNORM", json!([1001, 0, 0, 3]), over(), json!([0.3, 0, 0, 0]));
    for &rules in RuleSet::ALL {
        assert_eq!(allowed(&opaque, rules)[0], "200");
        assert_eq!(allowed(&clear, rules)[0], "1001");
    }
}

#[test]
fn an_unblended_output_reaches_a_float_target_intact_where_shaders_preserve_it() {
    let written = |format, output| drawn(format, json!([1, 1, 1, 1]), json!({}), output);
    let mut specials = written("R16G16B16A16_FLOAT", json!(["Inf", "-Inf", "NaN", "0x80000000"]));
    let denormal = written("R32_FLOAT", json!(["0x00000100", 0, 0, 0]));
    for rules in [Direct3d, Vulkan] {
        assert_eq!(allowed(&specials, rules), ["Inf", "-Inf", "NaN", "-0"]);
        assert_eq!(allowed(&denormal, rules)[0], "3.59e-43");
        assert_eq!(
            allowed(&written("R11G11B10_FLOAT", json!(["Inf", "-Inf", "NaN", 0])), rules)[..3],
            ["Inf", "0", "NaN"]
        );
    }
    let undefined = ["anything", "anything", "anything", "-0 to 0"];
    for rules in [VulkanFiniteMath, WebGpu] {
        assert_eq!(allowed(&specials, rules), undefined);
    }
    // Converting to a code is arithmetic, a clear is a command, and samples are fetched by a shader.
    assert_eq!(allowed(&written("R8_UNORM", json!(["Inf", 0, 0, 0])), Vulkan)[0], "anything");
    let cleared = json!({ "targets": [{ "format": "R16_FLOAT", "dest": ["Inf", 0, 0, 0], "start": "clear" }], "draws": [] });
    assert_eq!(allowed(&cleared, Vulkan)[0], "anything");
    specials["samples"] = 4.into();
    assert_eq!(allowed(&specials, Vulkan), undefined);
}

#[test]
fn webgpu_copies_keep_only_finite_normal_values() {
    let untouched =
        |format, dest| drawn(format, dest, json!({ "RenderTargetWriteMask": 0 }), json!([1, 1, 1, 1]));
    let specials = untouched("R32G32B32A32_FLOAT", json!(["0x00000100", "0x80000000", "Inf", "NaN"]));
    assert_eq!(allowed(&specials, Vulkan), ["3.59e-43", "-0", "Inf", "NaN"]);
    assert_eq!(allowed(&specials, WebGpu), ["-0 to 0 or 3.59e-43", "-0 to 0", "anything", "anything"]);
    let lowest = untouched("R8G8B8A8_SNORM", json!([-128, -127, -126, 0]));
    assert_eq!(allowed(&lowest, WebGpu), ["-128 to -127", "-128 to -127", "-126", "0"]);

    let written = |format, value: f64| drawn(format, json!([0, 0, 0, 0]), json!({}), json!([value, 1, 1, 1]));
    for (format, value, vulkan, webgpu) in [
        ("R16_FLOAT", 2f64.powi(-15), "3.0517578e-5", "-0 to 0 or 3.0517578e-5"),
        ("R16_FLOAT", 2f64.powi(-14), "6.1035156e-5", "6.1035156e-5"),
        ("R16_FLOAT", 1e6, "65504 to Inf", "anything"),
        ("R8_SNORM", -2.0, "-127", "-128 to -127"),
    ] {
        assert_eq!(
            [Vulkan, WebGpu].map(|rules| allowed(&written(format, value), rules)[0].clone()),
            [vulkan, webgpu]
        );
    }

    // What the upload flushed is what the blender reads.
    let scaled = drawn(
        "R16_FLOAT",
        json!([2f64.powi(-15), 0, 0, 0]),
        blending("DEST_COLOR", "ZERO"),
        json!([1024, 0, 0, 1]),
    );
    assert_eq!(allowed(&scaled, WebGpu)[0], "-0 to 0 or 0.03125");
}

#[test]
fn what_only_a_webgpu_copy_allows_is_noted_as_that() {
    let case = admitted(&drawn("R8_SNORM", json!([0, 0, 0, 0]), json!({}), json!([-2, 0, 0, 0])), WebGpu);
    let mut image = kernel::run(&case);
    image.targets[0][0].0[0] = (-128i32).cast_unsigned();
    let judgement = oracle::judge(&case, &Layers::of(&case), &image);
    assert_eq!(judgement.wrong, []);
    assert_eq!(Vec::from_iter(judgement.notes.keys().map(|note| note.difference)), [Difference::TexelCopy]);
}

#[test]
fn a_range_of_every_code_is_inconclusive() {
    let over = blending("SRC_ALPHA", "INV_SRC_ALPHA");
    let case = drawn("B5G5R5A1_UNORM", json!([0, 0, 0, 0]), over, json!([1, 1, 1, 0.5]));
    for &rules in RuleSet::ALL {
        assert_eq!(allowed(&case, rules)[..3], ["anything"; 3]);
    }
    let case = admitted(&case, Vulkan);
    let judgement = oracle::judge(&case, &Layers::of(&case), &kernel::run(&case));
    assert_eq!(judgement.tallies[&Format::B5G5R5A1Unorm].inconclusive_channels, 4);
    assert!(judgement.is_inconclusive());
}

#[test]
fn pixels_with_the_same_inputs_each_get_their_own_verdict() {
    let mut case = drawn("R8_UNORM", json!([0, 0, 0, 0]), json!({}), json!([1, 0, 0, 0]));
    (case["width"], case["height"]) = (8.into(), 1.into());
    let mut second = case["draws"][0].clone();
    (second["outputs"], second["rect"]) = (json!([[0.2, 0, 0, 0]]), json!([6, 0, 2, 1]));
    case["draws"].as_array_mut().unwrap().push(second);
    let case = admitted(&case, Vulkan);
    let mut image = kernel::run(&case);
    image.targets[0] = [255, 51, 51, 254, 51, 255, 51, 255].map(|code| Texel([code, 0, 0, 0])).into();
    let wrong = oracle::judge(&case, &Layers::of(&case), &image).wrong;
    assert_eq!(Vec::from_iter(wrong.iter().map(|spot| spot.pixel)), [1, 2, 3, 4, 7]);
}
