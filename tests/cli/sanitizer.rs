//! A driver that was built with AddressSanitizer, from its manifest to a reproducer.
#![cfg(all(target_os = "linux", feature = "vulkan"))]

use crate::support::{STRUCK_CASE, Sandbox, finish};
use serde_json::{Value, json};
use std::process::Command;

const OVERFLOW: &str = "AddressSanitizer: heap-buffer-overflow in overflow, called from create_pipelines";
/// A case that has no state in common with [`STRUCK_CASE`].
const XOR: &str = r#"{
    "targets": [{ "format": "R32_UINT", "dest": [3, 0, 0, 0] }],
    "draws": [{ "blend": { "RenderTarget": [{ "LogicOpEnable": true, "LogicOp": "XOR" }] }, "outputs": [[1, 0, 0, 0]] }]
}"#;

fn compile(sandbox: &Sandbox, command: &str) -> String {
    finish(0, &mut sandbox.script(command)).stdout
}

fn with_driver() -> Sandbox {
    let sandbox = Sandbox::planting("");
    sandbox.write("driver.c", include_str!("sanitized_driver.c"));
    compile(&sandbox, "cc -shared -fPIC -g -fsanitize=address driver.c -o driver.so -Wl,-z,nodelete");
    let manifest = json!({
        "file_format_version": "1.0.0",
        "ICD": { "library_path": "./driver.so", "api_version": "1.3.0" },
        "sanitizer": { "runtime": compile(&sandbox, "cc -print-file-name=libasan.so").trim() },
    });
    sandbox.write("icd.json", manifest.to_string());
    sandbox.write("overflow.json", STRUCK_CASE);
    sandbox
}

#[test]
fn workers_get_the_runtime_however_the_driver_is_chosen() {
    let sandbox = with_driver();
    let by_path = sandbox.expect(1, "replay overflow.json --device vulkan@icd.json").stdout;
    assert!(by_path.contains(OVERFLOW) && by_path.contains("driver.c:"), "{by_path}");
    let mut by_variable = sandbox.command("replay overflow.json --device vulkan");
    assert!(finish(1, by_variable.env("VK_DRIVER_FILES", "icd.json")).stdout.contains(OVERFLOW));

    sandbox.edit_json("icd.json", |manifest| manifest["sanitizer"]["runtime"] = json!("./absent.so"));
    assert!(sandbox.expect(3, "replay overflow.json --device vulkan@icd.json").stderr.contains("absent.so"));
}

#[test]
fn each_report_is_one_finding_with_its_stack() {
    let mut sandbox = Sandbox::planting("");
    sandbox.write("blend.json", STRUCK_CASE);
    sandbox.write("xor.json", XOR);
    for (planted, case, findings) in [
        ("heap-buffer-overflow", "blend", 1),
        ("LogicOp-XOR-as-OR@heap-buffer-overflow", "xor", 1),
        ("heap-use-after-free", "blend", 2),
    ] {
        sandbox.planted = planted.into();
        sandbox.expect(1, &format!("minimize {case}.json --device cpu --out out --budget 20"));
        assert_eq!(sandbox.files("out/findings").len(), findings, "{planted}");
    }
    for file in sandbox.files("out/findings") {
        let finding = sandbox.json(file);
        assert!(finding["title"].as_str().unwrap().ends_with(" in blend"), "{}", finding["title"]);
        assert_eq!(
            finding["sightings"][0]["fault"]["stack"],
            json!(["blend at /planted.c:7:3", "draw at /planted.c:20:5"])
        );
    }
}

#[test]
fn a_reports_program_is_built_with_the_sanitizer_and_shows_it() {
    // Minimizing on the stand-in takes a minute, so a planted finding is given its device and its report.
    let (mut sandbox, file) = (with_driver(), "finding.json");
    sandbox.planted = "heap-buffer-overflow".into();
    let json = |arguments| serde_json::from_str::<Value>(&sandbox.expect(1, arguments).stdout).unwrap();
    let mut finding = json("minimize --json overflow.json --device cpu --budget 20");
    let trials = json("replay --json overflow.json --device vulkan@icd.json");
    for part in ["device", "fault"] {
        finding["sightings"][0][part] = trials[0][part].clone();
    }
    finding["sightings"][0]["rules"] = json!("vulkan");
    sandbox.write(file, finding.to_string());

    let report = sandbox.expect(0, &format!("export {file} --to markdown")).stdout;
    assert!(report.contains("allocated by thread") && report.contains("| Kind | crash |"), "{report}");
    sandbox.expect(0, &format!("export {file} --to c --out repro.c"));
    let source = sandbox.text("repro.c");
    let command = source.lines().find_map(|line| line.strip_prefix("//     ")?.split_once(" && ")).unwrap().0;
    compile(&sandbox, command);
    let on = |code, manifest: &str| {
        let mut program = Command::new(sandbox.path("a.out"));
        finish(code, program.env("VK_DRIVER_FILES", sandbox.path(manifest))).stderr
    };
    assert!(on(1, "icd.json").contains("heap-buffer-overflow"));
    on(0, &format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH));
}
