//! Direct3D 12 through Debian's vkd3d on lavapipe. Its bugs are real, and are what these tests find.
#![cfg(all(target_os = "linux", feature = "direct3d"))]

use crate::support::{Sandbox, finish, worked_cases};
use serde_json::{Value, json};
use std::process::Command;

const ALPHA_BLEND: &str = include_str!("../../corpus/cases/alpha-blend.json");
const DUAL_SOURCE: &str = include_str!("cases/dynamic-dual-source.json");
const LOGIC_OP: &str = include_str!("cases/logic-op.json");
/// Two targets whose samples get different values, across a pass and a command list.
const MULTISAMPLED: &str = r#"{
    "width": 2, "height": 2, "samples": 4,
    "targets": [
        { "format": "R8G8B8A8_UNORM_SRGB", "dest": [255, 0, 255, 128] },
        { "format": "R16G16_UINT", "dest": [7, 9, 0, 0], "start": "clear" }
    ],
    "draws": [
        { "sample_mask": 5, "outputs": [[0, 1, 0, 1], [1, 2, 3, 4]] },
        { "sample_mask": 6, "boundary": "pass", "outputs": [[1, 1, 0, 0], [5, 6, 7, 8]] },
        { "sample_mask": 1, "boundary": "command_buffer", "outputs": [[0, 0, 1, 1], [9, 8, 7, 6]] }
    ]
}"#;
/// vkd3d keeps alpha-to-coverage on, as Vulkan does.
const COVERAGE_EXPORT: &str = r#"{
    "samples": 4,
    "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 0] }],
    "draws": [{ "blend": { "AlphaToCoverageEnable": true }, "coverage": 15, "outputs": [[1, 1, 1, 0]] }]
}"#;
/// vkd3d keeps this format in one that has alpha.
const UNUSED_BITS: &str = r#"{
    "targets": [{ "format": "B8G8R8X8_UNORM", "dest": [200, 100, 50, 0] }],
    "draws": [{ "blend": { "RenderTarget": [{ "BlendEnable": true, "DestBlend": "DEST_ALPHA" }] }, "outputs": [[0, 0, 0, 0]] }]
}"#;

fn with_case(case: &str) -> Sandbox {
    let sandbox = Sandbox::planting("");
    sandbox.write("case.json", case);
    sandbox
}

/// Builds the Direct3D 12 program of a file against vkd3d, and checks how it exits.
#[track_caller]
fn expect_of_export(sandbox: &Sandbox, code: i32, file: &str) -> String {
    sandbox.expect(0, &format!("export {file} --to d3d12 --out repro.c"));
    let build = "cc -Wall -Werror repro.c $(pkg-config --cflags --libs libvkd3d-utils) -o repro";
    finish(0, &mut sandbox.script(build));
    finish(code, &mut Command::new(sandbox.path("repro"))).stdout
}

#[test]
fn depth_overlap_and_outputs_as_written_pass_in_an_exported_program() {
    for case in worked_cases("d3d12") {
        expect_of_export(&with_case(&case), 0, "case.json");
    }
}

#[test]
fn a_layer_is_listed_only_on_request_and_with_the_driver_beneath() {
    let sandbox = Sandbox::planting("");
    let list = |options| -> Vec<Value> {
        serde_json::from_str(&sandbox.expect(0, &format!("devices --json {options}")).stdout).unwrap()
    };
    let (usual, layered) = (list(""), list("--device d3d12:vkd3d"));
    assert!(usual.iter().all(|device| device["backend"] != "d3d12"));
    let driver = usual.iter().find(|device| device["backend"] == "vulkan").unwrap();
    for key in ["name", "vendor_id", "driver_name", "driver_version", "software"] {
        assert_eq!(layered[0][key], driver[key], "{key}");
    }
    assert_eq!(layered[0]["layers"][0]["name"], "vkd3d");
    sandbox.expect(3, "devices --device d3d12:vkd3d-proton");
}

#[test]
fn a_library_that_gives_no_device_is_status_3_and_says_what_to_install() {
    let sandbox = with_case(ALPHA_BLEND);
    sandbox.write("empty.so", "");
    for (device, advice) in [("d3d11@empty.so", "install native DXVK"), ("d3d12@empty.so", "install vkd3d")] {
        let stderr = sandbox.expect(3, &format!("replay case.json --device {device}")).stderr;
        assert!(stderr.contains(advice) && stderr.contains("empty.so"), "{stderr}");
    }
}

#[test]
fn sound_cases_pass_in_the_backend_and_in_their_programs() {
    for case in [ALPHA_BLEND, DUAL_SOURCE, MULTISAMPLED] {
        let sandbox = with_case(case);
        sandbox.expect(0, "replay case.json --device d3d12");
        assert!(expect_of_export(&sandbox, 0, "case.json").contains("PASS"));
    }
}

#[test]
fn a_logic_op_reaches_the_layer_which_claims_it_and_ignores_it() {
    let sandbox = with_case(LOGIC_OP);
    sandbox.expect(1, "replay case.json --device d3d12");
    assert!(expect_of_export(&sandbox, 1, "case.json").contains("FAIL"));
}

#[test]
fn a_layers_bug_is_named_blamed_on_it_and_exported() {
    for (case, effect) in [
        (COVERAGE_EXPORT, json!({ "departure": { "difference": "coverage-export", "formats": null } })),
        (
            UNUSED_BITS,
            json!({ "model": {
                "name": "transformed", "operand": "dest", "channels": "alpha", "transform": "unused_bits"
            } }),
        ),
    ] {
        let sandbox = with_case(case);
        sandbox.expect(1, "minimize case.json --device d3d12 --out out");
        // Trying other formats may meet the layer's other bugs.
        let effects = |file: &String| sandbox.json(file)["sightings"][0]["effects"].clone();
        let files = sandbox.files("out/findings");
        let file = files.iter().find(|file| effects(file)[0]["effect"] == effect).unwrap();
        assert_eq!(effects(file).as_array().unwrap().len(), 1);
        assert_eq!(sandbox.json(file)["sightings"][0]["blame"]["layer"], "vkd3d");
        sandbox.expect(1, &format!("replay {file}"));
        assert!(expect_of_export(&sandbox, 1, file).contains("FAIL"));
    }
}

#[test]
fn illegal_states_that_a_runtime_creates_are_findings_that_a_baseline_accepts() {
    let sandbox = Sandbox::planting("");
    let run = "run --device d3d12 --no-corpus --cases 1 --jobs 1";
    sandbox.expect(1, &format!("{run} --seed 1 --out first"));
    let file = "first/findings/accepts-format_not_blendable.json";
    assert_eq!(sandbox.json(file)["kind"], "acceptance");
    assert_eq!(
        sandbox.json("first/findings/unconfirmed-accepts-invalid_write_mask.json")["kind"],
        "unconfirmed"
    );
    sandbox.expect(1, &format!("replay {file}"));
    assert!(expect_of_export(&sandbox, 1, file).contains("expected an error"));

    sandbox.expect(0, "baseline first --out baseline.toml");
    sandbox.expect(0, &format!("{run} --seed 1 --baseline baseline.toml --out second"));
}
