//! Builds and runs what `export` prints.

use crate::support::{Ended, Sandbox, finish, worked_cases};
use serde_json::{Value, json};
use std::{path::Path, process::Command};

const MIXED_TARGETS: &str = include_str!("cases/mixed-targets.json");
const DYNAMIC_DUAL_SOURCE: &str = include_str!("cases/dynamic-dual-source.json");
const LOGIC_OP: &str = include_str!("cases/logic-op.json");
const MULTISAMPLED: &str = include_str!("cases/multisampled.json");
const ALPHA_BLEND: &str = include_str!("../../corpus/cases/alpha-blend.json");
const NO_DRAWS: &str = r#"{ "targets": [{ "format": "R16G16_SNORM", "dest": [-5, 9, 0, 0] }], "draws": [] }"#;
/// Direct3D's MAX drops the NaN. Vulkan allows anything, and lavapipe keeps it.
const MAX_OF_NAN: &str = r#"{
    "targets": [{ "format": "R32_FLOAT", "dest": ["NaN", 0, 0, 0] }],
    "draws": [{ "blend": { "RenderTarget": [{ "BlendEnable": true, "BlendOp": "MAX" }] }, "outputs": [[0.5, 0, 0, 0]] }]
}"#;
const HOSTILE: &str = "a */ b \\\nBOOM ??/\nBOOM \"q\" %s%n ```` <b>|\u{202e} \\";

const LAVAPIPE: &str = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";

fn with_input(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::planting("");
    sandbox.write("input.json", text);
    sandbox
}

fn export(text: impl AsRef<[u8]>, code: i32, options: &str) -> Ended {
    with_input(text).expect(code, &format!("export input.json {options}"))
}

/// A finding of `case`, as a device would have shown it through `backend`.
fn finding(kind: &str, backend: &str, case: &str) -> Value {
    let case = blendfuzz::case::json::parse(case).unwrap();
    json!({
        "format_version": 1, "signature": "a-bug", "kind": kind, "replay": "", "minimized": true, "trigger": null,
        "diagnosis": { "summary": "red is wrong", "explanation": null, "fields_that_matter": [], "fields_that_do_not": [] },
        "case": case, "original": case,
        "sightings": [{
            "device": {
                "backend": backend, "api": "vulkan", "name": "Some GPU", "vendor_id": 1, "device_id": 2,
                "driver_name": "some driver", "driver_version": "1.2", "driver_info": "", "backend_version": "9",
                "software": false
            },
            "blendfuzz_version": "0.1.0", "dynamic_state": [], "emulation": [], "failures": 1, "validation": "clean",
            "rules": if backend == "wgpu" { "webgpu" } else { "vulkan" },
            "reproduced": { "failed": 3, "tries": 3 },
            "wrong": [{ "slot": 0, "pixel": 0, "sample": 0, "channel": 0, "allowed": [[191, 192]], "observed": 7 }]
        }]
    })
}

/// Records that a finding's case also fails through another backend, on the same driver.
fn also_fails_through(finding: &mut Value, backend: &str) {
    let mut device = finding["sightings"][0]["device"].clone();
    device["backend"] = backend.into();
    let trials = json!([{ "device": device, "state": "as recorded", "outcome": "fails" }]);
    finding["sightings"][0]["blame"] = json!({ "layer": "driver", "reason": "", "trials": trials });
}

fn hostile_finding(kind: &str) -> String {
    let mut finding = finding(kind, "vulkan", ALPHA_BLEND);
    finding["diagnosis"]["summary"] = HOSTILE.into();
    finding["sightings"][0]["device"]["name"] = HOSTILE.into();
    finding["sightings"][0]["fault"] = json!({ "kind": "crash", "detail": HOSTILE, "output": HOSTILE });
    finding["sightings"][0]["reproduced"]["failed"] = 2.into();
    also_fails_through(&mut finding, "wgpu");
    finding.to_string()
}

/// An exported program, built.
struct Program(Sandbox);

impl Program {
    fn build(name: &str, source: &str, compiler: &mut Command) -> Self {
        let sandbox = Sandbox::planting("");
        sandbox.write(name, source);
        finish(0, compiler.args(["-o", "repro"]).current_dir(sandbox.path("")));
        Self(sandbox)
    }

    fn from_c(source: &str) -> Self {
        Self::build(
            "repro.c",
            source,
            Command::new("cc").args(["-Wall", "-Wextra", "-Werror", "repro.c", "-lvulkan"]),
        )
    }

    /// Links the crates that cargo has built for this package, so that none is compiled again.
    fn from_rust(source: &str) -> Self {
        let crates = ["wgpu", "pollster"];
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--frozen", "--message-format=json"]);
        let messages = finish(0, cargo.args(crates.map(|name| format!("--package={name}")))).stdout;
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition", "2024", "-D", "warnings", "main.rs"]);
        for message in messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let name = message["target"]["name"].as_str().filter(|name| crates.contains(name));
            if let Some((name, library)) = name.zip(message["filenames"][0].as_str()) {
                rustc.arg(format!("--extern={name}={library}"));
                rustc.arg("-L").arg(Path::new(library).with_file_name("deps"));
            }
        }
        Self::build("main.rs", source, &mut rustc)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.0.path("repro"));
        command.env("VK_DRIVER_FILES", LAVAPIPE);
        command
    }

    #[track_caller]
    fn expect(&self, code: i32) -> String {
        finish(code, &mut self.command()).stdout
    }
}

fn c_of(text: impl AsRef<[u8]>) -> String {
    export(text, 0, "--to c").stdout
}

/// The lowest and highest red that Vulkan and WebGPU allow for [`ALPHA_BLEND`].
fn allowed_red() -> [u32; 2] {
    let printed = with_input(ALPHA_BLEND).expect(0, "eval input.json --rules vulkan --json").stdout;
    let result: Value = serde_json::from_str(&printed).unwrap();
    serde_json::from_value(result["targets"][0][0]["allowed"][0].clone()).unwrap()
}

/// What a program prints for [`ALPHA_BLEND`] once its destination factor is ONE.
fn wrong_red() -> String {
    let [low, high] = allowed_red();
    format!("red: expected {low} to {high}, observed 255  <-- WRONG")
}

#[track_caller]
fn edited(source: &str, from: &str, to: &str) -> String {
    assert!(source.contains(from), "no {from} in\n{source}");
    source.replacen(from, to, 1)
}

#[test]
fn every_kind_of_case_passes_in_c_and_is_clean_under_the_validation_layer() {
    for case in [MIXED_TARGETS, DYNAMIC_DUAL_SOURCE, LOGIC_OP, MULTISAMPLED, NO_DRAWS] {
        let program = Program::from_c(&c_of(case));
        let mut command = program.command();
        command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").env("VK_LOADER_DEBUG", "layer");
        command.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
        let ended = finish(0, &mut command);
        assert!(
            ended.stderr.contains("Insert instance layer \"VK_LAYER_KHRONOS_validation\""),
            "{}",
            ended.stderr
        );
        let is_own =
            |line: &str| ["* device 0", "target ", "PASS"].iter().any(|start| line.starts_with(start));
        assert!(ended.stdout.lines().all(is_own), "{}", ended.stdout);
    }
}

#[test]
fn depth_overlap_and_vulkans_own_states_pass_in_c_and_in_wgpu() {
    for case in worked_cases("vulkan") {
        let program = Program::from_c(&c_of(&case));
        let printed =
            finish(0, program.command().env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")).stdout;
        assert!(!printed.contains("Validation Error"), "{case}\n{printed}");
    }
    // Each takes seconds to link.
    for case in worked_cases("wgpu").iter().rev().take(2) {
        Program::from_rust(&export(case, 0, "--to wgpu").stdout).expect(0);
    }
}

#[test]
fn no_program_begins_a_pass_with_no_attachment() {
    let case = r#"{ "targets": [], "draws": [{ "blend": { "AlphaToCoverageEnable": true }, "outputs": [[1, 1, 1, 1]] }] }"#;
    for language in ["c", "wgpu", "d3d11", "d3d12", "vkrunner"] {
        assert!(export(case, 2, &format!("--to {language}")).stderr.contains("no target is bound"));
    }
}

#[test]
fn a_wrong_result_exits_1_with_what_was_expected_and_observed() {
    let source = edited(&c_of(ALPHA_BLEND), "FACTOR_ONE_MINUS_SRC_ALPHA", "FACTOR_ONE");
    let printed = Program::from_c(&source).expect(1);
    assert!(printed.contains(&wrong_red()), "{printed}");
}

#[test]
fn targets_must_agree_on_a_sample_that_the_driver_may_cover() {
    let case = r#"{
        "samples": 4,
        "targets": [{ "format": "R8_UNORM" }, { "format": "R8_UNORM" }],
        "draws": [{ "blend": { "AlphaToCoverageEnable": true }, "outputs": [[1, 0, 0, 0.5], [1, 0, 0, 0]] }]
    }"#;
    // Target 1 then stays 0, which is right for any sample taken alone.
    let source = edited(&c_of(case), "{ 1.0f, 0.0f, 0.0f, 0.0f }", "{ 0 }");
    let printed = Program::from_c(&source).expect(1);
    assert!(printed.contains("FAIL: 2 of 4 samples wrong"), "{printed}");
}

#[test]
fn a_portability_note_is_judged_by_direct3d_where_its_bare_case_proves_nothing() {
    let source = c_of(finding("portability", "vulkan", MAX_OF_NAN).to_string());
    assert!(source.contains("judged by Direct3D's rules"));
    assert!(Program::from_c(&source).expect(1).contains("red: expected 0.5, observed nan"));
    assert!(Program::from_c(&c_of(MAX_OF_NAN)).expect(3).contains("the rules allow any result"));
}

#[test]
fn what_cannot_run_exits_3_and_names_what_it_lacks() {
    let program = Program::from_c(&c_of(ALPHA_BLEND));
    let ended = finish(3, program.command().env("VK_DRIVER_FILES", program.0.path("absent.json")));
    assert!(ended.stdout.contains("needs a Vulkan driver"), "{}", ended.stdout);
    assert!(finish(3, program.command().arg("1")).stdout.contains("the index of a device"));
    finish(0, program.command().arg("0"));

    let many_samples = r#"{ "samples": 32, "targets": [{ "format": "R8_UNORM" }], "draws": [] }"#;
    assert!(Program::from_c(&c_of(many_samples)).expect(3).contains("needs 32 samples"));
    // With no emulation on record, the device had the format itself.
    let a8 = finding("mismatch", "vulkan", r#"{ "targets": [{ "format": "A8_UNORM" }], "draws": [] }"#);
    assert!(Program::from_c(&c_of(a8.to_string())).expect(3).contains("needs VK_KHR_maintenance5"));
}

#[test]
fn a_crash_or_a_hang_exits_1_and_survival_0() {
    let source = c_of(hostile_finding("timeout"));
    Program::from_c(&source).expect(0);
    let crashing = edited(&source, "vkCmdDraw(cmd, 4, 1, 0, 0);", "abort();");
    assert!(Program::from_c(&crashing).expect(1).contains("the driver crashed"));
    let hanging = edited(&source, "vkCmdDraw(cmd, 4, 1, 0, 0);", "ualarm(1000 * !!alarm(0), 0); sleep(5);");
    assert!(Program::from_c(&hanging).expect(1).contains("the driver hangs"));
}

#[test]
fn state_is_dynamic_as_recorded_and_set_only_when_it_changes() {
    let mut finding = finding("mismatch", "vulkan", DYNAMIC_DUAL_SOURCE);
    finding["sightings"][0]["dynamic_state"] = json!(["equation", "write_mask"]);
    let source = c_of(finding.to_string());
    let calls = [
        "SetColorBlendEquationEXT",
        "SetColorWriteMaskEXT",
        "SetBlendConstants",
        "SetScissor",
        "SetViewport",
    ];
    assert_eq!(calls.map(|call| source.matches(call).count()), [3, 2, 0, 1, 4]);
}

#[test]
fn a_program_emulates_what_its_finding_records() {
    let case = r#"{ "targets": [{ "format": "A8_UNORM" }], "draws": [{ "outputs": [[1, 1, 1, 1]],
        "blend": { "RenderTarget": [{ "BlendEnable": true, "SrcBlend": "ALPHA_FACTOR", "SrcBlendAlpha": "ALPHA_FACTOR" }] } }] }"#;
    let old = "Target 0, A8_UNORM, is drawn as R8_UNORM with its alpha and alpha equation moved to red.";
    for (recorded, format, factor) in [
        (&[][..], "A8_UNORM_KHR", "CONSTANT_ALPHA"),
        (&["a8_as_r8"], "R8_UNORM", "CONSTANT_ALPHA"),
        (&[old], "R8_UNORM", "CONSTANT_ALPHA"),
        (&["a8_as_r8", "alpha_factor_as_blend_factor"], "R8_UNORM", "CONSTANT_COLOR"),
    ] {
        let mut finding = finding("mismatch", "vulkan", case);
        finding["sightings"][0]["emulation"] = json!(recorded);
        let source = c_of(finding.to_string());
        for part in [format!(".format = VK_FORMAT_{format},"), format!("VK_BLEND_FACTOR_{factor}")] {
            assert!(source.contains(&part), "no {part} for {recorded:?} in\n{source}");
        }
        let report = export(finding.to_string(), 0, "--to markdown").stdout;
        assert_eq!(report.contains("A8 targets are drawn as R8"), !recorded.is_empty(), "{report}");
    }
}

#[test]
fn a_fault_that_only_wgpu_shows_is_exported_on_wgpu() {
    let mut finding = finding("mismatch", "wgpu", ALPHA_BLEND);
    for language in ["c", "vkrunner"] {
        assert!(export(finding.to_string(), 2, &format!("--to {language}")).stderr.contains("--to wgpu"));
    }
    assert!(export(finding.to_string(), 0, "").stdout.contains("use wgpu::"));

    also_fails_through(&mut finding, "vulkan");
    assert!(export(finding.to_string(), 0, "").stdout.contains("#include <vulkan/vulkan.h>"));
    assert!(export(finding.to_string(), 2, "--device vulkan").stderr.contains("wgpu:vulkan:0001:0002"));
}

#[test]
fn a_finding_becomes_no_program_that_is_not_known_to_show_it() {
    let on_vulkan = finding("mismatch", "vulkan", ALPHA_BLEND);
    assert!(export(on_vulkan.to_string(), 2, "--to wgpu").stderr.contains("use --to c"));

    let mut on_another_build = finding("mismatch", "wgpu", ALPHA_BLEND);
    also_fails_through(&mut on_another_build, "vulkan");
    on_another_build["sightings"][0]["blame"]["trials"][0]["device"]["path"] = "other.json".into();
    export(on_another_build.to_string(), 2, "--to c");

    let mut of_a_library_user = finding("mismatch", "mine", ALPHA_BLEND);
    let device = &mut of_a_library_user["sightings"][0]["device"];
    (device["rules"], device["compiles_each_state"]) = ("vulkan".into(), false.into());
    for finding in [of_a_library_user, finding("mismatch", "cpu", ALPHA_BLEND)].map(|it| it.to_string()) {
        for language in ["c", "vkrunner", "wgpu"] {
            assert!(export(&finding, 2, &format!("--to {language}")).stderr.contains("use --to markdown"));
        }
        let report = export(&finding, 0, "").stdout;
        assert!(report.starts_with("# Some GPU") && !report.contains("--to c"), "{report}");
    }
}

#[test]
fn the_wgpu_program_builds_and_gives_the_same_verdicts() {
    let rust_of = |text: &str| export(text, 0, "--to wgpu").stdout;
    assert!(Program::from_rust(&rust_of(MULTISAMPLED)).expect(0).ends_with("PASS\n"));
    let source = edited(&rust_of(&hostile_finding("timeout")), "OneMinusSrcAlpha", "One");
    let program = Program::from_rust(&source);
    assert!(program.expect(1).contains(&wrong_red()));
    finish(3, program.command().arg("99"));
}

#[test]
fn a_report_says_what_is_wrong_and_how_to_see_it() {
    let report = export(finding("mismatch", "vulkan", ALPHA_BLEND).to_string(), 0, "--to markdown").stdout;
    assert!(report.starts_with("# Some GPU: Blending "), "{report}");
    for part in [
        "some driver, 1.2",
        "3 of 3 tries",
        "| target 0, red | 191 or 192 | 7 |",
        "Vulkan specification: [Blending](https://",
    ] {
        assert!(report.contains(part), "no {part} in\n{report}");
    }
    let case = report.split_once("```json").unwrap().1.split_once("```").unwrap().0;
    assert_eq!(c_of(case), c_of(ALPHA_BLEND));
}

#[test]
fn foreign_text_stays_text() {
    let finding = hostile_finding("crash");
    for (language, marker) in [("c", "//"), ("wgpu", "//"), ("cpp", "//"), ("vkrunner", "#")] {
        let text = export(&finding, 0, &format!("--to {language}")).stdout;
        let header = text.split_once("\n\n").unwrap().0;
        assert_eq!(header.matches("BOOM").count(), 6, "{header}");
        assert!(header.lines().all(|line| line.starts_with(marker) && !line.ends_with('\\')), "{header}");
        assert!(!header.contains("??") && !text.contains('\u{202e}'), "{header}");
    }
    let report = export(&finding, 0, "--to markdown").stdout;
    let (before, rest) = report.split_once("`````text\n").unwrap();
    assert!(rest.starts_with(&format!("{HOSTILE}\n`````\n")), "{report}");
    assert!(!before.contains("<b>") && !before.contains("``") && !before.contains("\nBOOM"), "{report}");
}

#[test]
fn descriptors_are_spelled_in_the_cases_api_legal_or_not() {
    let source = export(LOGIC_OP, 0, "--to cpp").stdout;
    let parts = [
        "D3D11_BLEND_DESC1 blend_desc_0()",
        "desc.RenderTarget[0].LogicOp = D3D11_LOGIC_OP_XOR;",
        "D3D11_COLOR_WRITE_ENABLE_RED | D3D11_COLOR_WRITE_ENABLE_GREEN | D3D11_COLOR_WRITE_ENABLE_ALPHA;",
        "CreateBlendState1",
    ];
    assert!(parts.iter().all(|part| source.contains(part)), "{source}");
    let illegal = edited(ALPHA_BLEND, "\"INV_SRC_ALPHA\"", "99");
    assert!(export(&illegal, 0, "--to cpp").stdout.contains("DestBlend = static_cast<D3D12_BLEND>(99);"));
    assert!(export(&illegal, 2, "--to c").stderr.contains("DestBlend"));
}

#[test]
fn a_vkrunner_script_probes_the_allowed_range_or_is_refused() {
    let script = export(ALPHA_BLEND, 0, "--to vkrunner").stdout;
    // vkrunner reads this property as an integer.
    assert!(script.contains("\nblendEnable 1\n"), "{script}");
    assert!(script.contains("dstColorBlendFactor VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA\n"), "{script}");
    let number_after = |start: &str| -> f64 {
        script.split_once(start).unwrap().1.split([' ', ',']).next().unwrap().parse().unwrap()
    };
    let (centre, tolerance) = (number_after("1, 1) ("), number_after("\ntolerance "));
    let passing = (0..=255).filter(|&code| (f64::from(code) / 255.0 - centre).abs() <= tolerance);
    let [low, high] = allowed_red();
    assert_eq!(Vec::from_iter(passing), Vec::from_iter(low..=high));

    let denormal = edited(ALPHA_BLEND, "0.25", "1e-45");
    assert!(export(denormal, 0, "--to vkrunner").stdout.contains("push uvec4 0 0 1065353216 0 1\n"));

    let refusal = export(DYNAMIC_DUAL_SOURCE, 2, "--to vkrunner").stderr;
    assert!(refusal.contains("the blend constant") && refusal.contains("dynamic state"), "{refusal}");
    assert!(export(MULTISAMPLED, 2, "--to vkrunner").stderr.contains("multisampling"));
}

#[test]
fn reproducers_keep_the_quads_edges_off_16_samples() {
    let case = r#"{ "width": 4, "height": 2, "samples": 16, "targets": [{ "format": "R8_UNORM", "start": "clear" }],
        "draws": [{ "rect": [1, 1, 2, 1], "outputs": [[1, 1, 1, 1]] }] }"#;
    let c = export(case, 0, "--to c").stdout;
    assert!(
        c.contains("(VkViewport){ -1, -1, 6, 4, 0.0f, 1 }") && c.contains("{ { 1, 1 }, { 2, 1 } }"),
        "{c}"
    );
    if cfg!(feature = "wgpu") {
        let rust = export(case, 0, "--to wgpu").stdout;
        assert!(
            rust.contains("set_viewport(-1.0, -1.0, 6.0, 4.0,")
                && rust.contains("set_scissor_rect(1, 1, 2, 1)")
        );
    }
}

#[test]
fn a_c_program_asks_for_what_its_expected_values_rest_on() {
    let specials = r#"{ "width": 2, "targets": [{ "format": "R16G16B16A16_FLOAT" }],
        "draws": [{ "outputs": [[["Inf", "-Inf", "NaN", 0], ["Inf", "-Inf", "NaN", "0x80000000"]]] }] }"#;
    let (source, requirement) = (export(specials, 0, "--to c").stdout, "require(preserves_specials");
    assert!(source.contains(requirement) && !export(ALPHA_BLEND, 0, "--to c").stdout.contains(requirement));
    Program::from_c(&source).expect(0);

    let dual = r#"{ "targets": [{ "format": "R8_UNORM" }, null, { "format": "R8_UNORM" }], "draws": [{
        "blend": { "RenderTarget": [{ "BlendEnable": true, "DestBlend": "SRC1_COLOR" }] },
        "outputs": [[1, 1, 1, 1], [1, 1, 1, 1]] }] }"#;
    Program::from_c(&export(dual, 0, "--to c").stdout).expect(3);
}
