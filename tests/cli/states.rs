use crate::support::Sandbox;
use blendfuzz::{
    case::Api,
    desc::{BlendOp, Equation, Factor, RenderTargetBlendDesc},
    format::Format,
    generate::Pipeline,
    states::{self, Content, State},
};
use serde_json::{Value, json};
use std::{fs, path::Path};

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/states").join(name)).unwrap()
}

/// The file's kind is left to be told from its text.
fn read(text: &str) -> Result<Vec<State>, String> {
    let mut all = Vec::new();
    states::read("-".as_ref(), text.as_bytes(), &mut |state| all.push(state)).map(|_| all)
}

#[track_caller]
fn pipeline(state: &State) -> &Pipeline {
    let Content::Pipeline(pipeline) = &state.content else { panic!("{state:?}") };
    pipeline
}

fn blending(src: Factor, dest: Factor) -> RenderTargetBlendDesc {
    RenderTargetBlendDesc::blending(Equation::new(src, dest, BlendOp::Add), Equation::REPLACE)
}

fn over() -> RenderTargetBlendDesc {
    blending(Factor::SrcAlpha, Factor::InvSrcAlpha)
}

/// `o` for source-over, `a` for additive, and `?` for any other.
fn initials(text: &str) -> String {
    let initial = |state: &State| match pipeline(state).blend.normalized().RenderTarget[0] {
        entry if entry == over() => 'o',
        entry if entry == blending(Factor::One, Factor::One) => 'a',
        _ => '?',
    };
    read(text).unwrap().iter().map(initial).collect()
}

/// The exit status is checked, and each state's name and verdict returned.
#[track_caller]
fn verdicts(code: i32, options: &str, text: &str) -> Vec<Value> {
    let sandbox = Sandbox::planting("");
    sandbox.write("input", text);
    let ended = sandbox.expect(code, &format!("validate --json {options} input"));
    ended.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(lines: &[Value], key: &str) -> Value {
    lines.iter().map(|line| line[key].clone()).collect()
}

#[test]
fn a_list_names_and_places_each_state() {
    let text = sample("list.json");
    assert_eq!(initials(&text), "oa?");
    let lines = verdicts(1, "", &text);
    assert_eq!(column(&lines, "name"), json!(["over", "additive", "item 3"]));
    assert_eq!(column(&lines, "line"), json!([3, 4, 5]));
    assert_eq!(lines[2]["violations"][0]["message_id"], 215, "it is spelt for Direct3D 11");
    assert_eq!(verdicts(1, "--api d3d12", &text)[2]["violations"][0]["message_id"], 114);
}

#[test]
fn an_unreadable_state_hides_no_other() {
    let lines = verdicts(2, "", "{\"name\": \"a\"}\n{\"SrcBlnd\": 1}\n%\n{\"name\": \"d\"}");
    assert_eq!(column(&lines, "verdict"), json!(["valid", "unreadable", "unreadable", "valid"]));
}

#[test]
fn a_file_of_another_kind_is_told_which_are_taken() {
    for text in ["BlendState Glow { BlendEnable[0] = true; };", r#"{"index": 41, "colour": "red"}"#] {
        let error = read(text).unwrap_err();
        assert!(error.contains("GFXReconstruct") && !error.contains("nearest"), "{error}");
    }
}

#[test]
fn each_api_is_asked_by_its_own_rules() {
    let text = r#"{"BlendEnable": true, "SrcBlendAlpha": "DEST_COLOR"}
        {"BlendEnable": true, "BlendOp": "MIN"}
        {"BlendEnable": true, "LogicOpEnable": true}
        {"BlendEnable": true, "SrcBlend": 12}"#;
    for (rules, expected) in [
        ("d3d", ["invalid", "valid", "invalid", "invalid"]),
        ("vulkan", ["valid", "valid", "valid", "invalid"]),
        ("webgpu", ["valid", "invalid", "invalid", "invalid"]),
    ] {
        assert_eq!(
            column(&verdicts(1, &format!("--rules {rules}"), text), "verdict"),
            json!(expected),
            "{rules}"
        );
    }
}

#[test]
fn gfxreconstruct_gives_each_distinct_state_with_its_pipeline() {
    let text = sample("gfxreconstruct.jsonl");
    let all = read(&text).unwrap();
    let vulkan = pipeline(&all[0]);
    assert_eq!(vulkan.formats, Some(vec![None, Some(Format::R11G11B10Float)]));
    assert_eq!((vulkan.samples, vulkan.sample_mask), (Some(4), Some(5)));
    assert_eq!(vulkan.blend_factor, Some([0.5, 0.0, 0.0, 1.0].map(f32::to_bits)));
    assert_eq!(
        vulkan.blend.entry(1).colour(),
        Equation::new(Factor::InvBlendFactor, Factor::One, BlendOp::RevSubtract)
    );
    assert_eq!(vulkan.blend.entry(1).RenderTargetWriteMask, 5);
    let stream = pipeline(&all[3]);
    assert_eq!((stream.api, &stream.formats), (Some(Api::D3d12), &Some(vec![Some(Format::R16G16Float)])));

    let lines = verdicts(1, "", &text);
    assert_eq!(column(&lines, "verdict"), json!(["valid", "invalid", "unchecked", "valid", "invalid"]));
    assert_eq!(column(&lines, "line"), json!([3, 5, 6, 8, 9]));
    assert_eq!(
        (&lines[4]["pipelines"], &lines[4]["violations"][0]["rule"]),
        (&json!(2), &json!("FORMAT_NOT_BLENDABLE"))
    );

    let contents = |text: &str| Vec::from_iter(read(text).unwrap().into_iter().map(|state| state.content));
    let as_list = Value::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(contents(&format!("\u{feff}{as_list:#}")), contents(&text));
    let cut = contents(&text[..text.len() - 20]);
    assert_eq!(cut[5], Content::Unreadable("the capture is cut short at line 10".into()));
}

#[test]
fn fossilize_is_read_by_vulkans_numbers() {
    let text = sample("fossilize.json");
    let all = read(&text.repeat(2)).unwrap();
    let first = pipeline(&all[0]);
    assert_eq!((first.blend.RenderTarget[0], first.blend.AlphaToCoverageEnable.get()), (over(), true));
    assert_eq!(
        (&first.formats, first.samples, all[0].count),
        (&Some(vec![Some(Format::B8G8R8A8UnormSrgb)]), Some(4), 2)
    );
    assert_eq!(pipeline(&all[1]).formats, Some(vec![Some(Format::R16G16B16A16Float)]));
    assert_eq!(column(&verdicts(1, "", &text), "verdict"), json!(["valid", "invalid", "unchecked"]));
    assert_eq!(
        column(&verdicts(3, "--rules vulkan", &text), "verdict"),
        json!(["valid", "valid", "unchecked"])
    );
}

#[test]
fn a_run_accounts_for_every_state() {
    let sandbox = Sandbox::planting("DestBlend-INV_SRC_ALPHA-as-ONE");
    ["list.json", "fossilize.json"].into_iter().for_each(|name| sandbox.write(name, sample(name)));
    let printed = sandbox
        .expect(1, "run --device cpu --seed 1 --cases 24 --states list.json --states fossilize.json")
        .stdout;
    for line in [
        "fail:        list.json: line 3: over",
        "pass:        list.json: line 4: additive",
        "6 states: 1 pass, 2 fail, 3 not tested",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
    let sandbox = Sandbox::planting("");
    sandbox.write("list.json", sample("list.json"));
    assert!(
        sandbox
            .expect(3, "run --device cpu --cases 4 --states list.json")
            .stderr
            .contains("1 of the states were not reached")
    );
    sandbox.expect(3, "run --device cpu --states list.json --only logic-op");
}

#[test]
fn a_command_that_needs_a_case_says_so_of_a_descriptor() {
    let sandbox = Sandbox::planting("");
    sandbox.write("entry.json", r#"{ "BlendEnable": true }"#);
    sandbox.write("list.json", sample("list.json"));
    for command in ["eval", "replay", "minimize", "export --to c"] {
        for file in ["entry.json", "list.json"] {
            assert!(
                sandbox.expect(2, &format!("{command} {file}")).stderr.contains("found a descriptor"),
                "{command}"
            );
        }
    }
}

#[cfg(feature = "c-source")]
mod source {
    use super::*;

    #[test]
    fn every_way_of_writing_a_state_gives_its_values() {
        for (file, expected) in [("initialisers.cpp", "ooooaa"), ("assignments.cpp", "oaaoaaooaa")] {
            for ending in ["\n", "\r\n", " \t\n", "\r"] {
                assert_eq!(initials(&sample(file).replace('\n', ending)), expected, "{file} with {ending:?}");
            }
        }
        let all = read(&sample("initialisers.cpp")).unwrap();
        assert_eq!(all[0].label().unwrap(), "line 10: States::overBraced");
        let apis = [Api::D3d12, Api::D3d11_0, Api::D3d11_1];
        assert_eq!([0, 1, 2].map(|index| pipeline(&all[index]).api), apis.map(Some));
    }

    #[test]
    fn a_value_that_is_not_known_is_reported_with_its_line() {
        let text = sample("unknowns.cpp");
        let marked =
            Vec::from_iter((1..).zip(text.lines()).filter(|(_, line)| line.ends_with("// reported")));
        let all = read(&text).unwrap();
        assert_eq!(all.len(), marked.len(), "{all:?}");
        for (state, (line, _)) in all.iter().zip(marked) {
            let is_reported =
                matches!(&state.content, Content::Unreadable(it) if it.contains(&format!("line {line}: `")));
            assert!(is_reported, "line {line}: {state:?}");
        }
        let table = read("const D3D12_BLEND_DESC all[2] = { make(0), Other::second };").unwrap();
        assert!(
            table.len() == 2 && table.iter().all(|it| matches!(it.content, Content::Unreadable(_))),
            "{table:?}"
        );
    }

    #[test]
    fn a_pipeline_keeps_the_formats_that_are_written_out() {
        let text = "D3D12_GRAPHICS_PIPELINE_STATE_DESC pso = { .BlendState = CD3DX12_BLEND_DESC(D3D12_DEFAULT),
            .SampleMask = UINT_MAX, .NumRenderTargets = 1, .RTVFormats = { DXGI_FORMAT_R8_UINT }, .SampleDesc = { 4, 0 } };";
        let all = read(text).unwrap();
        assert_eq!(
            (&pipeline(&all[0]).formats, pipeline(&all[0]).samples),
            (&Some(vec![Some(Format::R8Uint)]), Some(4))
        );
    }

    #[test]
    fn code_that_is_cut_anywhere_or_nests_without_end_does_no_harm() {
        let text = sample("assignments.cpp") + &sample("initialisers.cpp");
        for end in (0..text.len()).step_by(41) {
            assert!(read(&text[..end]).is_ok_and(|all| !all.is_empty()) || end < 700, "{end}");
        }
        let deep = format!("D3D11_BLEND_DESC desc = {{ {}1{} }};", "(".repeat(20_000), ")".repeat(20_000));
        assert!(matches!(&read(&deep).unwrap()[0].content, Content::Unreadable(it) if it.contains("nests")));
    }
}

#[test]
fn what_cannot_be_known_is_reported_and_not_guessed() {
    let mut texts = vec![
        r#"{ "pAttachments": [{ "BlendEnable": true, "srcAlphaBlendFactor": "SRC_COLR", "colorWriteMask": 15 }] }"#,
        r#"{ "pAttachments": [{ "blendEnable": false, "colorWriteMask": 15 }], "logicOpEnabled": true }"#,
        r#"{ "BlendState": {}, "RtvFormats": ["R8G8B8A8_UINT"] }"#,
        r#"{ "BlendState": {}, "RTVFormats": "R8G8B8A8_UINT" }"#,
        r#"{ "BlendState": {}, "SampleDesc": 4 }"#,
    ];
    if cfg!(feature = "c-source") {
        texts.extend([
            "void f() { CD3D11_BLEND_DESC d(D3D11_DEFAULT); Fill(&d); device->CreateBlendState(&d, &s); }",
            "void Pick(D3D11_BLEND &factor);
             void f() {
                 CD3D11_BLEND_DESC d(D3D11_DEFAULT);
                 d.RenderTarget[0].BlendEnable = TRUE;
                 Pick(d.RenderTarget[0].SrcBlend);
                 device->CreateBlendState(&d, &s);
             }",
            "static D3D11_BLEND_DESC g;
             void init() { Fill(&g); }
             void f() { g.RenderTarget[0].BlendEnable = TRUE; device->CreateBlendState(&g, &s); }",
        ]);
    }
    for text in texts {
        let last = read(text).map(|mut states| states.pop().unwrap().content);
        assert!(matches!(last, Ok(Content::Unreadable(_)) | Err(_)), "{text}: {last:?}");
    }
}
