use crate::support::{STRUCK_CASE, Sandbox};
use serde_json::{Value, json};

const RECORD: &str = "sweep --device cpu --seed 1 --format R8G8B8A8_UNORM --format R16_FLOAT --only INV_SRC_ALPHA --cases 4000";

fn compared(sandbox: &Sandbox, code: i32, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.expect(code, &format!("diff --json --jobs 1 {arguments}")).stdout).unwrap()
}

#[test]
fn a_device_agrees_with_itself_even_where_it_is_wrong() {
    let sandbox = Sandbox::planting("DestBlend-INV_SRC_ALPHA-as-ONE");
    let result = compared(&sandbox, 0, "--device cpu --device cpu --seed 1 --cases 100");
    let formats = result["formats"].as_array().unwrap();
    assert!(formats.len() > 10 && formats.iter().all(|format| format["differing"] == 0), "{result}");
}

#[test]
fn nothing_to_compare_is_no_agreement() {
    let sandbox = Sandbox::planting("no-float32");
    assert_eq!(
        compared(&sandbox, 3, "--device cpu --device cpu --format R32_FLOAT --cases 8")["compared"],
        0
    );
    sandbox.expect(2, "diff --device cpu");
}

#[cfg(all(feature = "vulkan", target_os = "linux"))]
#[test]
fn the_wrong_device_is_named_with_a_small_example() {
    let sandbox = Sandbox::planting("DestBlend-DEST_COLOR-as-ZERO");
    sandbox.write("<b>.json", r#"{ "BlendEnable": true, "DestBlend": "DEST_COLOR" }"#);
    let devices = "--device vulkan:10005 --device cpu";
    let arguments =
        format!("{devices} --states <b>.json --format R8G8B8A8_UNORM --seed 1 --cases 4 --out out");
    let format = &compared(&sandbox, 1, &arguments)["formats"][0];
    assert!(format["b_wrong"].as_u64() > Some(0) && format["most_codes"].as_u64() > Some(1), "{format}");
    assert_eq!(format["a_wrong"], 0);
    assert_eq!([0, 1].map(|side| &format["example"]["values"][side]["legal"]), [true, false]);
    assert!(format["example"]["case"].get("width").is_none(), "{format}");
    sandbox.expect(1, "replay out/examples/R8G8B8A8_UNORM.json --device cpu");
    let page = sandbox.text("out/diff.html");
    assert!(page.contains("title=\"ONE, DEST_COLOR: ") && !page.contains("<b>.json"));
    sandbox.expect(2, &format!("diff {arguments}"));
}

#[test]
fn a_recording_catches_and_places_an_error_of_one_code() {
    let mut sandbox = Sandbox::planting("");
    sandbox.expect(0, &format!("{RECORD} --record kept.json"));
    sandbox.expect(0, "diff --device cpu --recording kept.json --jobs 3");
    sandbox.planted = "one-code".into();
    let result = compared(&sandbox, 1, "--device cpu --recording kept.json");
    let changes =
        result["formats"].as_array().unwrap().iter().map(|it| json!([it["format"], it["equations"]]));
    let struck = "SrcBlend SRC_ALPHA, DestBlend INV_SRC_ALPHA, BlendOp ADD";
    assert_eq!(Value::from_iter(changes), json!([["R8G8B8A8_UNORM", [struck]], ["R16_FLOAT", null]]));
    sandbox.expect(1, "diff --device cpu --recording kept.json --shard 1/2");
    sandbox.expect(0, "diff --device cpu --recording kept.json --shard 2/2");
}

#[test]
fn a_recording_of_other_inputs_is_refused_with_the_reason() {
    let sandbox = Sandbox::planting("");
    sandbox.expect(
        0,
        "sweep --device cpu --seed 1 --shard 2/3 --cases 100 --format R8_UNORM --record kept.json",
    );
    let refusal = |options: &str| {
        sandbox.expect(2, &format!("diff --device cpu --recording kept.json {options}")).stderr
    };
    sandbox.expect(0, "diff --device cpu --recording kept.json --seed 1 --shard 2/3 --cases 100");
    assert!(refusal("--seed 2").contains("made with --seed 1"));
    assert!(refusal("--shard 1/3").contains("made with --shard 2/3"));
    assert!(refusal("--only MIN").contains("made with no --only"));
    assert!(refusal("--format R16_FLOAT").contains("holds nothing of R16_FLOAT"));
    sandbox.edit_json("kept.json", |recording| recording["inputs"]["seed"] = json!(2));
    assert!(refusal("").contains("made for other inputs"));
    sandbox.edit_json("kept.json", |recording| recording["inputs"]["version"] = json!(99));
    assert!(refusal("").contains("version 99"));
}

/// If this fails, a sweep's states, pixels or digests have changed, and with them every recording that users keep.
#[test]
fn every_version_of_the_inputs_is_still_drawn() {
    for recording in
        [include_str!("../recordings/inputs-1.json"), include_str!("../recordings/inputs-2.json")]
    {
        let sandbox = Sandbox::planting("");
        sandbox.write("kept.json", recording);
        assert_eq!(
            compared(&sandbox, 0, "--device cpu --recording kept.json")["formats"].as_array().unwrap().len(),
            3
        );
    }
}

#[test]
fn replay_shows_the_pixels_of_a_pass() {
    let sandbox = Sandbox::planting("");
    sandbox.write("case.json", STRUCK_CASE);
    let explained = sandbox.expect(0, "replay case.json --device cpu --explain").stdout;
    assert!(
        explained.contains("alpha: observed 0, allowed 0") && explained.contains("which is allowed"),
        "{explained}"
    );
    let printed = sandbox.expect(0, "replay case.json --device cpu --json").stdout;
    assert!(printed.contains("\"pixels\"") && printed.contains("\"observed\": 255"), "{printed}");
}
