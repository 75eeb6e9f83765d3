//! Reading and writing cases and descriptors.

use blendfuzz::{
    case::{
        json::{self, Input, Number},
        *,
    },
    desc::*,
    format::{Format, Scalar, Texel},
};
use fastrand::Rng;
use serde_json::{Value, json};

fn read(text: &str) -> Result<Input, String> {
    json::parse(text).and_then(Input::from_value).map_err(|error| error.to_string())
}

fn case(value: Value) -> Case {
    json::from_value(value).unwrap()
}

fn entry(text: &str) -> RenderTargetBlendDesc {
    match read(text) {
        Ok(Input::Descriptor(Some(desc))) => desc.RenderTarget[0],
        other => panic!("{text} gave {other:?}"),
    }
}

#[track_caller]
fn assert_refused(text: &str, message: &str) {
    let error = read(text).unwrap_err();
    assert!(error.contains(message), "{error}");
}

fn one_pixel(format: &str, dest: Value, output: Value) -> Value {
    json!({ "targets": [{ "format": format, "dest": dest }], "draws": [{ "outputs": [output] }] })
}

fn random_word(rng: &mut Rng) -> u32 {
    // The last is the one `f32` whose shortest form rounds to its neighbour by way of `f64`.
    let awkward =
        [0, 1, 0x8000_0000, 0x3f80_0000, 0x7f7f_ffff, 0xff80_0000, 0x7fc0_0000, 0x7f80_0001, 0x15ae_43fd];
    if rng.bool() { rng.choice(awkward).unwrap() } else { rng.u32(..) }
}

fn random_case(rng: &mut Rng) -> Case {
    let mut case = Case::sized(rng.u32(1..4), rng.u32(1..3));
    case.api = *rng.choice(Api::ALL).unwrap();
    case.feature_level = rng.choice(FeatureLevel::ALL).copied().filter(|_| rng.bool());
    case.num_render_targets = rng.bool().then(|| rng.u32(..=8));
    case.samples = 1 << rng.u32(..3);
    for _ in 0..rng.usize(..=8) {
        let format = *rng.choice(Format::ALL).unwrap();
        let count = if rng.bool() { 1 } else { case.pixel_count() };
        let memory: Vec<u8> = (0..count * 4).flat_map(|_| random_word(rng).to_le_bytes()).collect();
        let start = if count == 1 && rng.bool() { Start::Clear } else { Start::Upload };
        let dest = format.unpack(&memory).take(count).collect();
        case.targets.push((rng.u8(..4) > 0).then_some(Target { format, start, dest }));
    }
    case.draws = (0..rng.usize(..3)).map(|_| random_draw(rng, &case)).collect();
    case
}

fn random_draw(rng: &mut Rng, case: &Case) -> Draw {
    let colour = |rng: &mut Rng| {
        let whole = rng.bool();
        Colour([(); 4].map(|()| if whole { f32::from(rng.u8(..)).to_bits() } else { random_word(rng) }))
    };
    let bytes = std::array::from_fn(|i| {
        if i % 4 == 0 || rng.u8(..40) == 0 { rng.u8(..22) * 10 / rng.u8(1..11) } else { 0 }
    });
    let x = rng.u32(..case.width);
    let rect = Rect { x, y: 0, width: case.width - x, height: rng.u32(1..=case.height) };
    let mut draw = Draw {
        blend_factor: colour(rng),
        sample_mask: random_word(rng),
        source: *rng.choice(ColourSource::ALL).unwrap(),
        coverage: rng.bool().then(|| random_word(rng)),
        per_sample: rng.bool(),
        scissor: rng.bool(),
        boundary: *rng.choice(Boundary::ALL).unwrap(),
        dynamic: DynamicState::from_bits_truncate(random_word(rng) as u16),
        ..Draw::new(
            if rng.bool() { BlendDesc::from_bytes(&bytes) } else { BlendDesc::default() },
            Vec::new(),
            rect,
        )
    };
    for _ in 0..rng.usize(..=8) {
        let per_pixel = if draw.per_sample { case.samples as usize } else { 1 };
        let count =
            if draw.source == ColourSource::Buffer && rng.bool() { rect.area() * per_pixel } else { 1 };
        let scalar = rng.choice([Scalar::Float, Scalar::Uint, Scalar::Sint]).unwrap();
        let output = Output { scalar, components: 4, colours: (0..count).map(|_| colour(rng)).collect() };
        draw.outputs.push((rng.u8(..4) > 0).then_some(output));
    }
    draw
}

#[test]
fn every_case_survives_a_round_trip() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let case = random_case(&mut rng);
        assert_eq!(read(&json::case_file(&case)).unwrap(), Input::Case(case.clone()));
        assert_eq!(serde_json::from_str::<Case>(&serde_json::to_string(&case).unwrap()).unwrap(), case);
    }
}

#[test]
fn the_one_pixel_form_is_written_as_people_write_it() {
    let text = r#"{
  "format_version": 1,
  "api": "d3d12",
  "samples": 1,
  "targets": [
    {
      "format": "R8G8B8A8_UNORM",
      "dest": [255, 0, 0, 128]
    }
  ],
  "draws": [
    {
      "blend": {
        "RenderTarget": [
          {
            "BlendEnable": true,
            "SrcBlend": "SRC_ALPHA",
            "DestBlend": 12
          }
        ]
      },
      "blend_factor": [0.1, -0.0, "-Inf", "0x7fc00001"],
      "sample_mask": 4294967295,
      "outputs": [[0, 1, "NaN", 0.25], null]
    }
  ]
}"#;
    let case = case(json::parse(text).unwrap());
    assert_eq!(case.draws[0].blend_factor.0, [0x3dcc_cccd, 0x8000_0000, 0xff80_0000, 0x7fc0_0001]);
    assert_eq!(json::case_file(&case), text);
}

#[test]
fn numbers_are_short_and_exact() {
    for (number, text) in [
        (4_294_967_295.0, "4294967295"),
        (0.1f32.into(), "0.1"),
        (f32::MAX.into(), "3.4028235e+38"),
        (1.0 / 3.0, "0.3333333333333333"),
        (-0.0, "-0.0"),
        (f64::INFINITY, "\"Inf\""),
    ] {
        assert_eq!(serde_json::to_string(&Number(number)).unwrap(), text);
        assert_eq!(serde_json::from_str::<Number>(text).unwrap().0.to_bits(), number.to_bits());
    }
    assert!(json::from_value::<Number>(json::parse("-0").unwrap()).unwrap().0.is_sign_negative());
}

#[test]
fn dest_follows_the_format() {
    let dest =
        |format, dest| case(one_pixel(format, dest, Value::Null)).targets[0].clone().map(|t| t.dest[0]);
    assert_eq!(dest("R8G8_SNORM", json!([-128, "127", null, 999])), Some(Texel([-128i32 as u32, 127, 0, 0])));
    assert_eq!(dest("dxgi_format_r16_float", json!([0.1, 0, 0, 0])), Some(Texel([0x3dcc_c000, 0, 0, 0])));
    assert_eq!(dest("28", Value::Null), Some(Texel::default()));
    assert_eq!(dest("UNKNOWN", Value::Null), None);
    for (format, red, message) in [
        (
            "R8_UNORM",
            json!(0.5),
            "targets[0].dest: expected an integer code from 0 to 255 for red, found 0.5",
        ),
        ("R8_UNORM", json!(256), "found 256"),
        ("R8_UNORM", json!(null), "found null"),
        ("R16_FLOAT", json!(70000), "expected a number from -65504 to 65504"),
        ("R16_FLOAT", json!("0x3c00"), "all 32 bits"),
        ("R32_FLOAT", json!("1e999"), r#"found "1e999""#),
        ("R32_FLOAT", json!(1e39), "expected a number from"),
        ("R11G11B10_FLOAT", json!("-Inf"), "expected a number from 0 to 65024"),
        ("R8G8B8A8_UNROM", json!(0), r#"the nearest name is "R8G8B8A8_UNORM""#),
    ] {
        assert_refused(&one_pixel(format, json!([red, 0, 0, 0]), Value::Null).to_string(), message);
    }
}

#[test]
fn an_outputs_type_follows_its_target_and_values() {
    for (format, output, scalar, red) in [
        ("R8_UNORM", json!([1, 0, 0, 0]), Scalar::Float, 0x3f80_0000),
        ("R8_UINT", json!([300, 0, 0, 0]), Scalar::Uint, 300),
        ("R8_SINT", json!([-1, 0, 0, 0]), Scalar::Sint, u32::MAX),
        ("R8_UINT", json!([1, 0.5, 0, 0]), Scalar::Float, 0x3f80_0000),
        ("R8_UINT", json!({ "type": "float", "values": [1, 0, 0, 0] }), Scalar::Float, 0x3f80_0000),
        ("UNKNOWN", json!([1, 0, 0, 0]), Scalar::Float, 0x3f80_0000),
    ] {
        let case = case(one_pixel(format, Value::Null, output));
        assert_eq!(case.draws[0].output(0).map(|o| (o.scalar, o.colours[0].0[0])), Some((scalar, red)));
    }
}

#[test]
fn a_low_feature_level_means_direct3d_11() {
    let api = |level| case(json!({ "feature_level": level, "targets": [], "draws": [] })).api;
    assert_eq!([api("D3D_FEATURE_LEVEL_10_1"), api("11_0")], [Api::D3d11_0, Api::D3d12]);
}

#[test]
fn spellings_change_nothing() {
    let colour = Equation::new(Factor::BlendFactor, Factor::InvDestAlpha, BlendOp::RevSubtract);
    let expected = RenderTargetBlendDesc {
        RenderTargetWriteMask: 9,
        ..RenderTargetBlendDesc::blending(colour, Equation::REPLACE)
    };
    for text in [
        r#"{"BlendEnable": 1, "SrcBlend": 14, "DestBlend": 8, "BlendOp": 3, "RenderTargetWriteMask": 0x9}"#,
        r#"{"RenderTarget": [{"BlendEnable": "TRUE", "SrcBlend": "D3D12_BLEND_BLEND_FACTOR",
            "DestBlend": "D3D10_BLEND_INV_DEST_ALPHA", "BlendOp": "D3D11_BLEND_OP_REV_SUBTRACT",
            "RenderTargetWriteMask": "D3D12_COLOR_WRITE_ENABLE_RED | alpha"}]}"#,
        r#"{"renderTargets": [{"blendEnable": true, "srcBlendRgb": "BlendFactor", "dstBlendRgb": "invdstalpha",
            "blend_op": "rev_subtract", "writeMask": "0b00001001"}]}"#,
        r#"{"blendEnable": true, "srcColorBlendFactor": "VK_BLEND_FACTOR_CONSTANT_COLOR",
            "dstColorBlendFactor": "VK_BLEND_FACTOR_ONE_MINUS_DST_ALPHA",
            "colorBlendOp": "VK_BLEND_OP_REVERSE_SUBTRACT", "colorWriteMask": "0x00000009"}"#,
        "\u{feff}// note\r\n{\"BLENDENABLE\": true, /* note */ \"SrcBlend\": \"BLEND_FACTOR\",\r\n\
         \"DestBlend\": 8, \"BlendOp\": 3, \"RenderTargetWriteMask\": \"9\",\r\n}\r\n",
    ] {
        assert_eq!(entry(text), expected, "{text}");
    }
    assert_eq!(read("null"), Ok(Input::Descriptor(None)));
    assert_eq!(entry("{}"), RenderTargetBlendDesc::default());
}

#[test]
fn errors_say_where_and_what() {
    for (text, message) in [
        (r#"{"SrcBlnd": 1}"#, r#"unknown field "SrcBlnd"; the nearest name is "SrcBlend""#),
        (r#"{"drws": []}"#, r#"the nearest name is "draws""#),
        (
            r#"{"targets": [], "draws": [{"blend": {"RenderTarget": [{}, {"BlendOp": "D3D12_BLEND_OP_SUBSTRACT"}]}}]}"#,
            r#"draws[0].blend.RenderTarget[1].BlendOp: unknown blend op "D3D12_BLEND_OP_SUBSTRACT"; the nearest name is "SUBTRACT""#,
        ),
        ("{\"BlendOp\": 1,\n  \"BlendOp\": 2}", r#"line 2, column 3: repeated key "BlendOp""#),
        (
            r#"{"DestBlend": 1, "dst_blend": 1}"#,
            r#"repeated key "dst_blend": "DestBlend" also names DestBlend"#,
        ),
        (r#"{"srcColorBlendFactor": 19}"#, "srcColorBlendFactor: expected a VkBlendFactor from 0 to 18"),
        (r#"{"logicOp": 6, "colorBlendOp": 0}"#, "LogicOp: expected a name beside Vulkan's keys"),
        (r#"{"BlendEnable": true, "index": 1}"#, r#"unknown field "index"; expected one of BlendEnable,"#),
        (r#"{"SrcBlend": null}"#, "SrcBlend: expected a blend factor or a 32-bit integer, found null"),
        (r#"{"WriteMask": "0111"}"#, "expected a mask from 0 to 255"),
        (r#"{"WriteMask": 256}"#, "expected a mask from 0 to 255"),
        (r#"{"RenderTarget": [{},{},{},{},{},{},{},{},{}]}"#, "expected at most 8 entries, found 9"),
        (r#"{"novelty": 1, "format_version": 2}"#, "a newer blendfuzz wrote this file"),
        (r#"{"samples": 3, "targets": [], "draws": []}"#, "samples: expected 1, 2, 4, 8, 16 or 32, found 3"),
        (r#"{"targets": [{}], "draws": []}"#, "targets[0]: missing field `format`"),
        (
            r#"{"targets": [], "draws": [{"blend_factor": [NaN, 0, 0, 0]}]}"#,
            "line 1, column 45: expected a finite number, or \"NaN\"",
        ),
        (" // nothing\n", "found an empty input"),
        ("[]", "expected a case, a blend descriptor or a render-target entry"),
        (&"[".repeat(1 << 20), "column 513: expected at most 512 levels of nesting"),
    ] {
        assert_refused(text, message);
    }
}

#[test]
fn a_stream_is_one_document_or_lines() {
    let results = |text| -> Vec<_> {
        let read = json::parse_stream(text).map(|document| document?.read(json::from_value::<[u8; 1]>));
        read.map(|result| result.map_err(|error| error.to_string())).collect()
    };
    assert_eq!(results("[\n1\n]\n"), [Ok([1])]);
    assert_eq!(results("\u{feff}[1]\r\n\r\n// note\r\n[2]"), [Ok([1]), Ok([2])]);
    let faulty = results("[1]\n\n[true]\n[1,,]");
    assert!(faulty[1].as_ref().unwrap_err().starts_with("line 3: [0]: "), "{faulty:?}");
    assert!(faulty[2].as_ref().unwrap_err().starts_with("line 4, column 4: "), "{faulty:?}");
}

#[test]
fn text_must_be_utf8_and_bounded() {
    assert_eq!(json::read_text(&b"{}"[..]).unwrap(), "{}");
    let error = json::read_text(&b"\xff\xfe{\0}\0"[..]).unwrap_err();
    assert!(error.to_string().ends_with("save the file as UTF-8"), "{error}");
    let error = json::read_text(std::io::repeat(b' ')).unwrap_err();
    assert_eq!(error.to_string(), "expected at most 128 MiB of input, found more");
}

#[test]
fn the_schema_describes_the_wire_form() {
    let schema = schemars::schema_for!(Case).to_value();
    assert_eq!(schema["required"], json!(["targets", "draws"]));
    let entry = &schema["$defs"]["RenderTargetBlendDesc"];
    assert_eq!(entry["properties"]["SrcBlend"]["anyOf"][0], json!({ "$ref": "#/$defs/Factor" }));
    assert_eq!(entry["additionalProperties"], false);
}
