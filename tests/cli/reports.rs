//! What a finding says to a person: its title, its file, its report, its sum and the tables over many.

use crate::support::{Sandbox, finish};
use blendfuzz::{
    case::json,
    report::{Finding, Run},
};
use serde_json::{Value, json};
use std::{fs, path::Path};

/// A finding of format version 1, whose case showed `seen` through `backend`.
fn finding(kind: &str, backend: &str, case: Value, seen: Value) -> Value {
    let mut sighting = json!({
        "device": {
            "backend": backend, "api": "vulkan", "name": "Some GPU", "vendor_id": 1, "device_id": 2,
            "driver_name": "some driver", "driver_version": "1.2", "driver_info": "", "backend_version": "9",
            "software": false
        },
        "blendfuzz_version": "0.1.0", "dynamic_state": ["logic_op"], "emulation": [], "failures": 1,
        "validation": "clean", "rules": if backend == "wgpu" { "webgpu" } else { "vulkan" },
        "reproduced": { "failed": 3, "tries": 3 },
    });
    sighting.as_object_mut().unwrap().extend(seen.as_object().unwrap().clone());
    json!({
        "format_version": 1, "signature": "a-bug", "kind": kind, "replay": "", "minimized": true, "trigger": null,
        "diagnosis": { "summary": "it is wrong", "explanation": null, "fields_that_matter": [], "fields_that_do_not": [] },
        "case": case, "original": case, "sightings": [sighting]
    })
}

/// Evidence that red is wrong at a slot, pixel and sample.
fn wrong([slot, pixel, sample]: [u32; 3], allowed: Value, observed: Value) -> Value {
    json!({ "wrong": [{
        "slot": slot, "pixel": pixel, "sample": sample, "channel": 0, "allowed": [allowed], "observed": observed
    }] })
}

fn overflow(kind: &str, allowed: Value, observed: &str) -> Value {
    let case = json!({ "targets": [{ "format": "R16G16B16A16_FLOAT" }], "draws": [{ "outputs": [[1e6, 0, 0, 0]] }] });
    finding(kind, "vulkan", case, wrong([0, 0, 0], allowed, json!(observed)))
}

fn spill() -> Value {
    let draw = json!({ "outputs": [[1, 0, 0, 0]], "rect": [1, 0, 1, 1], "scissor": true });
    let case = json!({ "samples": 2, "width": 2, "targets": [{ "format": "R8_UNORM" }], "draws": [draw] });
    let mut seen = wrong([0, 0, 1], json!([0, 0]), json!(255));
    seen["pixels"] = json!({ "targets": [[[0, 0, 0, 0], [255, 0, 0, 0], [255, 0, 0, 0], [255, 0, 0, 0]]] });
    finding("mismatch", "vulkan", case, seen)
}

fn lost_clear() -> Value {
    let target = json!({ "format": "R8_UNORM", "start": "clear", "dest": [255, 0, 0, 0] });
    let case = json!({ "targets": [null, target], "draws": [] });
    finding("mismatch", "wgpu", case, wrong([1, 0, 0], json!([255, 255]), json!(0)))
}

fn death(kind: &str, detail: &str) -> Value {
    let case = json!({ "targets": [{ "format": "R8_UNORM" }], "draws": [{ "outputs": [[1, 0, 0, 0]], "coverage": 1 }] });
    finding(kind, "vulkan", case, json!({ "fault": { "kind": kind, "detail": detail, "output": "" } }))
}

const COMPILE_ERROR: &str = "In create_pipeline\n  shader: 0:33(2): error: uint is no array\n";

fn read(finding: Value) -> Finding {
    json::from_value(finding).unwrap()
}

fn printed(finding: &Value, code: i32, command: &str) -> String {
    let sandbox = Sandbox::planting("");
    sandbox.write("finding.json", finding.to_string());
    sandbox.expect(code, &format!("{command} finding.json")).stdout
}

fn report(finding: &Value) -> String {
    printed(finding, 0, "export --to markdown")
}

/// Checks for each part, however it is spaced.
#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "no {part} in\n{text}"));
}

#[test]
fn a_title_states_the_symptom_with_its_values_and_renames_nothing() {
    for (mut stored, title) in [
        (
            overflow("mismatch", json!([65504, "Inf"]), "NaN"),
            "Writing 1000000 to R16G16B16A16_FLOAT stores NaN; expected 65504 or Inf",
        ),
        (spill(), "A pixel outside the scissor of a draw with 2 samples becomes 255; expected 0"),
        (lost_clear(), "A clear of R8_UNORM with a lower slot unbound reads back as 0; expected 255"),
        (
            death("crash", "the worker ended with signal: 11 (SIGSEGV)"),
            "Drawing to R8_UNORM with shader sample mask 0x1 crashes (SIGSEGV)",
        ),
        (
            death("crash", "ERROR_DEVICE_LOST"),
            "Drawing to R8_UNORM with shader sample mask 0x1 loses the device",
        ),
        (death("timeout", "no answer"), "Drawing to R8_UNORM with shader sample mask 0x1 hangs"),
        (death("crash", COMPILE_ERROR), "A draw with shader sample mask 0x1 is refused: uint is no array"),
    ] {
        stored["title"] = json!("Other words");
        let finding = read(stored);
        assert_eq!((finding.title(), finding.signature.as_str()), (title, "a-bug"));
    }
    let long = read(death("crash", &"é word ".repeat(40)));
    assert!(long.title().chars().count() <= 100 && long.title().ends_with('…'), "{}", long.title());
}

#[test]
fn each_real_finding_has_a_short_title_and_a_file_that_leads_with_it() {
    let reports = Path::new(env!("CARGO_MANIFEST_DIR")).join("reports");
    let folders = fs::read_dir(reports).unwrap().map(|entry| entry.unwrap().path());
    let findings =
        folders.filter(|path| path.join("findings").is_dir()).map(|path| Run::read(&path).unwrap());
    let findings = Vec::from_iter(findings.flat_map(|run| run.findings));
    assert!(findings.len() > 15);
    for (file, finding) in findings {
        let (title, text) = (finding.title(), finding.file_text());
        assert!(title.chars().count() <= 100 && !title.contains("no model"), "{}: {title}", file.display());
        assert!(!title.ends_with('…'), "{}: {title}", file.display());
        assert!(text.lines().nth(2).unwrap().starts_with("  \"title\": "), "{text}");
        assert!(text.lines().rev().nth(1).unwrap().starts_with("  \"original\": {"), "{text}");
        assert_eq!(read(json::parse(&text).unwrap()).file_text(), text);
        assert_eq!(read(json::parse(&text).unwrap()).original, finding.original);
    }
}

#[test]
fn a_report_has_the_state_in_the_failing_apis_names_and_links_to_the_rule() {
    let on_vulkan = report(&spill());
    assert_has(
        &on_vulkan,
        &[
            "format = VK_FORMAT_R8_UNORM",
            "dstAlphaBlendFactor = VK_BLEND_FACTOR_ZERO",
            "scissor = 1×1 at (1, 0)",
            "[Scissor Test](https://docs.vulkan.org/spec/latest/chapters/fragops.html#fragops-scissor)",
            "#include <vulkan/vulkan.h>",
        ],
    );
    assert!(!on_vulkan.contains("Attach the") && !on_vulkan.contains("export FILE"), "{on_vulkan}");
    #[cfg(feature = "wgpu")]
    assert_has(
        &report(&lost_clear()),
        &["# wgpu 9 on Vulkan (Some GPU): ", "color_attachments[0] = None", "R8Unorm"],
    );

    let mut through_a_layer = overflow("mismatch", json!([65504, 65504]), "NaN");
    let sighting = &mut through_a_layer["sightings"][0];
    sighting["rules"] = json!("d3d");
    let layered = json!({
        "backend": "d3d11", "rules": "d3d", "compiles_each_state": false,
        "layers": [{ "name": "dxvk", "version": "2.7" }]
    });
    sighting["device"].as_object_mut().unwrap().extend(layered.as_object().unwrap().clone());
    assert_has(
        &report(&through_a_layer),
        &[
            "# dxvk 2.7 on Vulkan (Some GPU): Writing",
            "SrcBlend = D3D11_BLEND_ONE",
            "#3.2%20Data%20Conversion)",
        ],
    );
}

fn real_report(file: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("reports").join(file);
    report(&json::parse(&fs::read_to_string(path).unwrap()).unwrap())
}

#[test]
fn a_layers_report_says_how_to_run_on_that_layer() {
    let on_gl = real_report("wined3d-10.0-gl/findings/srgb-was-neither-decoded-nor-encoded.json");
    assert_has(
        &on_gl,
        &[
            "# wined3d 10.0 on GL (llvmpipe): sRGB was neither decoded nor encoded with a lower slot unbound",
            "WINE_D3D_CONFIG=renderer=gl wine a.exe",
            "replay case.json --device d3d11:wined3d:gl`",
            "It also showed with other choices of: the sample count, ",
        ],
    );
    assert!(!on_gl.split("<summary>repro.c").next().unwrap().contains("dxvk"), "{on_gl}");
}

#[test]
fn a_program_for_a_lost_clear_does_not_expect_the_zeros_of_new_memory() {
    let report = real_report("wined3d-10.0-vulkan/findings/mismatch-start-clear-91a771.json");
    assert_has(
        &report,
        &[
            "| target 0, pixel (0, 0), red | 0 | 255 |",
            "not with the zeros",
            r#"{ "34", "119", "68", "204" }"#,
        ],
    );
}

#[test]
fn a_report_on_creating_a_state_links_to_the_rule_and_lists_every_value() {
    assert_has(
        &real_report("vkd3d-2.1/findings/accepts-format_not_blendable.json"),
        &[
            "**The rule broken.**",
            "ns-d3d12-d3d12_graphics_pipeline_state_desc)",
            "R8_SINT, R8_UINT, ",
            "R16G16_UINT",
        ],
    );
    assert_has(
        &real_report("dxvk-3.1.1/findings/accepts-invalid_dest_blend.json"),
        &["#17.1%20Blend%20State)"],
    );
}

#[test]
fn a_refusal_is_not_called_a_crash_and_shows_its_message() {
    let refused = report(&death("crash", COMPILE_ERROR));
    assert_has(&refused, &["| Kind | refusal |", "shader: 0:33(2): error: uint is no array"]);
    assert!(!refused.split("## How to reproduce").next().unwrap().contains("crashed"), "{refused}");
}

#[test]
fn the_sum_shows_the_rectangle_the_samples_the_unbound_slot_and_the_earlier_draw() {
    assert_has(
        &printed(&spill(), 1, "replay --recorded --explain"),
        &[
            "draw 0 has a scissor of 1×1 at (1, 0), and must not touch this pixel",
            "samples 0 to 1 hold 0, 255",
        ],
    );
    assert_has(&report(&lost_clear()), &["slots 0 is unbound; 1 is R8_UNORM"]);
    let draw = |op| {
        let blend = json!({ "RenderTarget": [{ "LogicOpEnable": true, "LogicOp": op }] });
        json!({ "blend": blend, "outputs": [[0, 0, 0, 0]], "dynamic": ["logic_op"] })
    };
    let case = json!({ "targets": [{ "format": "R8_UINT" }], "draws": [draw("SET"), draw("CLEAR")] });
    let stale = finding("mismatch", "vulkan", case, wrong([0, 0, 0], json!([0, 0]), json!(255)));
    assert_has(&report(&stale), &["changes LogicOp from SET to CLEAR dynamic state logic_op"]);
}

#[test]
fn a_devices_portability_is_one_table_with_one_expected_value() {
    let mut note = overflow("portability", json!([65504, 65504]), "Inf");
    note["trigger"] = json!({ "conditions": [] });
    note["diagnosis"]["explanation"] =
        json!({ "name": "legal", "difference": "overflow", "formats": "small_float" });
    assert_has(
        &report(&note),
        &["expected 65504 allowed 65504, by Direct3D's rules", "by Direct3D, but is by Vulkan"],
    );

    let sandbox = Sandbox::planting("");
    fs::create_dir_all(sandbox.path("my run/findings")).unwrap();
    sandbox.write("my run/findings/note.json", note.to_string());
    sandbox.write("my run/findings/spill.json", spill().to_string());
    finish(1, sandbox.command("triage --portability table.md --index index.md").arg("my run"));
    let (table, index) = (sandbox.text("table.md"), sandbox.text("index.md"));
    assert_has(
        &table,
        &[
            "## Vulkan, Some GPU, 1.2",
            "if it was blended | Stores another value | R16G16B16A16_FLOAT | [Writing 1000000",
            "stores Inf; Direct3D requires 65504](my%20run/findings/note.json)",
        ],
    );
    assert_has(&index, &["becomes 255; expected 0](my%20run/findings/spill.json) | wrong result |"]);
    assert!(!table.contains("spill") && !index.contains("note.json"), "{table}{index}");
}
