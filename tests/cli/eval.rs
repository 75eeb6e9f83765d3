use crate::support::Sandbox;
use serde_json::{Value, json};

fn over() -> Value {
    json!({
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [255, 0, 0, 128] }],
        "draws": [{
            "blend": { "RenderTarget": [{ "BlendEnable": true, "SrcBlend": "SRC_ALPHA", "DestBlend": "INV_SRC_ALPHA" }] },
            "outputs": [[0, 1, 0, 0.25]]
        }]
    })
}

/// What a command prints for one document.
#[track_caller]
fn text(code: i32, command: &str, input: &Value) -> String {
    let sandbox = Sandbox::planting("");
    sandbox.write("input.json", input.to_string());
    sandbox.expect(code, &format!("{command} input.json")).stdout
}

#[track_caller]
fn answer(code: i32, command: &str, input: &Value) -> Value {
    let line = text(code, &format!("{command} --json"), input);
    assert_eq!(line.lines().count(), 1);
    serde_json::from_str(&line).unwrap()
}

#[track_caller]
fn assert_has_steps(output: &str, steps: &[&str]) {
    let mut rest = &*output.split_whitespace().collect::<Vec<_>>().join(" ");
    for step in steps {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("no {step:?} in its place in\n{output}")).1;
    }
}

#[test]
fn validate_reports_every_violation_of_an_entry() {
    let entry = json!({ "BlendEnable": true, "SrcBlendAlpha": "SRC_COLOR", "BlendOp": 9 });
    let violations = |arguments| {
        let answer = answer(1, arguments, &entry);
        assert_eq!(answer["verdict"], "invalid");
        let brief =
            |violation: &Value| json!([violation["field"], violation["found"], violation["message_id"]]);
        let mut all: Vec<_> = answer["violations"].as_array().unwrap().iter().map(brief).collect();
        all.sort_by_key(Value::to_string);
        all
    };
    let (op, factor) = ("RenderTarget[0].BlendOp", "RenderTarget[0].SrcBlendAlpha");
    assert_eq!(violations("validate"), [json!([op, "9", 113]), json!([factor, "SRC_COLOR", 114])]);
    assert_eq!(
        violations("validate --api d3d11.1"),
        [json!([op, "9", 214]), json!([factor, "SRC_COLOR", 215])]
    );
    assert!(text(1, "validate", &entry).contains("[INVALID_SRC_BLEND_ALPHA, debug layer message 114]"));
    assert_eq!(answer(1, "validate", &Value::Null)["violations"][0]["rule"], "NULL_DESC");
    assert_eq!(answer(0, "validate", &over()), json!({ "verdict": "valid" }));
}

#[test]
fn options_override_a_case_only_when_given() {
    let mut case = over();
    assert_eq!(answer(0, "validate --feature-level 9_3", &case)["verdict"], "valid");
    case["api"] = json!("d3d12");
    assert_eq!(answer(1, "validate --feature-level 9_3", &case)["violations"][0]["rule"], "API_NOT_AT_LEVEL");
    case["api"] = json!("d3d11.1");
    case["targets"][0]["format"] = json!("R8G8B8A8_UINT");
    case["draws"][0]["outputs"][0][3] = json!(1);
    assert_eq!(answer(1, "validate", &case)["verdict"], "undefined");
    assert_eq!(answer(0, "eval", &case)["verdict"], "undefined");
    assert_eq!(answer(0, "eval --api d3d12", &case)["verdict"], "invalid");
}

#[test]
fn eval_gives_each_channel_or_null() {
    let mut case = over();
    case["targets"] = json!([{ "format": "R8G8_UNORM", "dest": [100, 0, 0, 0] }, null]);
    case["draws"][0]["blend"] = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "ONE" }] });
    case["draws"][0]["outputs"][0] = json!([0.25, 0.2, 0, 0]);
    let (red, green) = (
        json!({ "expected": 164, "allowed": [[163, 164]] }),
        json!({ "expected": 51, "allowed": [[51, 51]] }),
    );
    assert_eq!(
        answer(0, "eval", &case),
        json!({ "verdict": "valid", "targets": [[red, green, null, null], null] })
    );
    assert_has_steps(&text(0, "eval", &case), &["valid", "target 0, red 164 163 to 164", "green 51 51"]);
}

#[test]
fn the_rules_decide_what_is_allowed() {
    let mut case = over();
    case["targets"][0] = json!({ "format": "R32_FLOAT", "dest": ["NaN", 0, 0, 0] });
    assert_eq!(answer(0, "eval", &case)["targets"][0][0], json!({ "expected": "NaN", "allowed": ["NaN"] }));
    assert_eq!(answer(0, "eval --rules vulkan", &case)["targets"][0][0]["allowed"], json!(["any"]));
}

#[test]
fn later_samples_and_pixels_follow_the_first() {
    let mut case = over();
    (case["samples"], case["width"], case["draws"][0]["sample_mask"]) = (json!(2), json!(2), json!(2));
    let answer = answer(0, "eval", &case);
    assert_eq!(answer["targets"][0][0]["expected"], 255);
    let others = answer["other_samples"].as_array().unwrap().iter();
    let reds: Value =
        others.map(|at| json!([at["x"], at["sample"], at["targets"][0][0]["expected"]])).collect();
    assert_eq!(reds, json!([[0, 1, 191], [1, 0, 255], [1, 1, 191]]));
}

#[test]
fn an_unreadable_line_is_named_after_those_before_it_are_printed() {
    let sandbox = Sandbox::planting("");
    for (before, bad) in [1, 2].into_iter().flat_map(|before| {
        ["{\"targets\": [", "{\"targets\": 1, \"draws\": []}", "null", "%", "\"open"].map(|bad| (before, bad))
    }) {
        let good = format!("{}\n", over());
        sandbox.write("lines", format!("{}\n{bad}\n{good}", good.repeat(before)));
        let ended = sandbox.expect(2, "eval --json lines");
        assert_eq!(ended.stdout.lines().count(), before, "{bad}");
        assert!(ended.stderr.contains(&format!("lines: line {}", before + 2)), "{}", ended.stderr);
    }
}

#[test]
fn explain_follows_a_channel_through_every_draw() {
    let subtract = json!({ "BlendEnable": true, "DestBlend": "INV_BLEND_FACTOR", "BlendOp": "REV_SUBTRACT" });
    let case = json!({
        "targets": [{ "format": "B8G8R8X8_UNORM_SRGB", "dest": [255, 0, 0, 0] }],
        "draws": [
            { "outputs": [[0, 0, 0, 0]], "sample_mask": 2 },
            { "outputs": [[0, 0, 0, 0]], "blend": { "RenderTarget": [{ "RenderTargetWriteMask": 6 }] } },
            { "outputs": [[0.25, 0, 0, 0]], "blend": { "RenderTarget": [subtract] }, "blend_factor": [-3, 0, 0, 0] },
        ]
    });
    let steps = [
        "target 0, red of B8G8R8X8_UNORM_SRGB",
        "draw 0 does not cover the sample coverage the sample mask 0x2 lacks sample 0",
        "write mask 0b0110 lacks red, which keeps code 255",
        "code 255, decoded from sRGB to 1",
        "constant red -3, clamped to 0",
        "DestBlend INV_BLEND_FACTOR = 1 − constant red = 1",
        "REV_SUBTRACT: 1 × 1 − 0.25 × 1 = 1 − 0.25 = 0.75",
        "words them backwards",
        "0.75 encoded as sRGB is code 225",
        "target 0, green",
    ];
    assert_has_steps(&text(0, "eval --explain", &case), &steps);
}

#[test]
fn explain_shows_a_logic_op_bit_by_bit() {
    let case = json!({
        "targets": [{ "format": "R8_UINT", "dest": [12, 0, 0, 0] }],
        "draws": [{ "outputs": [[300, 0, 0, 0]], "blend": { "RenderTarget": [{ "LogicOpEnable": true, "LogicOp": "XOR" }] } }]
    });
    let steps =
        ["300, saturated to 255", "0b11111111", "0b00001100", "0b11110011, by XOR", "allowed 32 or 243"];
    assert_has_steps(&text(0, "eval --explain", &case), &steps);
}

#[test]
fn a_finding_means_its_case_and_replay_explains_it() {
    let sandbox = Sandbox::planting("DestBlend-INV_SRC_ALPHA-as-ONE");
    sandbox.expect(1, "run --device cpu --no-corpus --seed 1 --cases 400 --out out");
    let file = &sandbox.files("out/findings")[0];
    sandbox.expect(0, &format!("validate {file}"));
    let by_finding = sandbox.expect(0, &format!("eval --json {file}")).stdout;
    assert_eq!(by_finding, text(0, "eval --json", &sandbox.json(file)["case"]));
    let observed = format!(
        "observed {}, which is not allowed",
        sandbox.json(file)["sightings"][0]["wrong"][0]["observed"]
    );
    for option in ["", "--recorded"] {
        let replayed = sandbox.expect(1, &format!("replay --explain {option} {file}")).stdout;
        assert_has_steps(&replayed, &["DestBlend INV_SRC_ALPHA = 1 − source alpha", "allowed", &observed]);
    }
}
