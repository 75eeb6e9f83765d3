//! Which real driver a command judges, and what `replay` says of it.
#![cfg(all(target_os = "linux", feature = "vulkan"))]

use crate::{
    baseline::{FAULT, RUN},
    support::{Ended, STRUCK_CASE, Sandbox, finish},
};
use serde_json::{Value, json};
use std::fs;

/// A sandbox with two manifests of lavapipe, one of a library that is not there, and a case that lavapipe passes.
pub fn with_manifests(planted: &str) -> Sandbox {
    let sandbox = Sandbox::planting(planted);
    let mut manifests = fs::read_dir("/usr/share/vulkan/icd.d").unwrap().map(|entry| entry.unwrap().path());
    let lavapipe =
        fs::read(manifests.find(|path| path.to_string_lossy().contains("lvp_icd")).unwrap()).unwrap();
    for name in ["good.json", "twin.json", "broken.json"] {
        sandbox.write(name, &lavapipe);
    }
    sandbox.edit_json("broken.json", |manifest| manifest["ICD"]["library_path"] = json!("./unbuilt.so"));
    sandbox.write("case.json", STRUCK_CASE);
    sandbox
}

#[track_caller]
fn on(drivers: &str, sandbox: &Sandbox, code: i32, arguments: &str) -> Ended {
    finish(code, sandbox.command(arguments).env("VK_DRIVER_FILES", drivers))
}

#[test]
fn a_named_driver_that_does_not_load_is_named_and_status_3() {
    let sandbox = with_manifests("");
    for (code, command) in [
        (3, "devices"),
        (3, "run --device vulkan --no-corpus --cases 4 --seed 1"),
        (3, "replay case.json"),
        (3, "minimize case.json --device vulkan"),
        (3, "gtest --device vulkan --gtest_list_tests"),
        (125, "replay --bisect case.json"),
    ] {
        let stderr = on("good.json:broken.json", &sandbox, code, command).stderr;
        assert!(
            stderr.contains("the driver broken.json") && stderr.contains("unbuilt.so"),
            "{command}: {stderr}"
        );
    }
    assert!(on("absent.json", &sandbox, 3, "replay case.json").stderr.contains("the driver absent.json"));
    for variable in ["VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"] {
        let mut replay = sandbox.command("replay case.json --device vulkan:llvmpipe");
        let stderr = finish(3, replay.env_remove("VK_DRIVER_FILES").env(variable, "broken.json")).stderr;
        assert!(stderr.contains(variable), "{stderr}");
    }
    on("good.json::good.json:", &sandbox, 0, "replay --bisect case.json");
    on("broken.json", &sandbox, 0, "replay case.json --device cpu");
    #[cfg(feature = "wgpu")]
    on("broken.json", &sandbox, 0, "replay case.json --device wgpu:gl:llvmpipe");
}

#[test]
fn a_bisection_judges_exactly_one_device() {
    let sandbox = with_manifests(FAULT);
    let judged = |ended: Ended| {
        let trials: Vec<Value> = serde_json::from_str(&ended.stdout).unwrap();
        Vec::from_iter(trials.iter().map(|trial| trial["device"]["backend"].clone()))
    };
    assert_eq!(judged(on("good.json", &sandbox, 0, "replay --json --bisect case.json")), ["vulkan"]);
    on("absent.json", &sandbox, 125, "replay --bisect case.json");
    assert!(on("good.json:twin.json", &sandbox, 128, "replay --bisect case.json").stderr.contains("2 fit"));
    on("good.json", &sandbox, 128, "replay --bisect case.json --device vulkan --device cpu");

    // A finding that was seen on lavapipe through every backend.
    sandbox.expect(1, &format!("{RUN} --seed 1 --out out"));
    let trials: Vec<Value> =
        serde_json::from_str(&on("good.json", &sandbox, 0, "replay --json case.json").stdout).unwrap();
    let mut finding = sandbox.json(&sandbox.files("out/findings")[0]);
    let mut sighting = finding["sightings"][0].take();
    let sightings = trials.iter().rev().map(|trial| {
        sighting["device"] = trial["device"].clone();
        sighting.clone()
    });
    finding["sightings"] = sightings.collect();
    sandbox.write("finding.json", finding.to_string());
    assert_eq!(judged(on("good.json", &sandbox, 0, "replay --json --bisect finding.json")), ["vulkan"]);
    on("absent.json", &sandbox, 125, "replay --bisect finding.json");

    sighting["device"]["backend"] = json!("wgpu");
    sighting["device"]["api"] = json!("gl");
    sandbox.edit_json("finding.json", |finding| finding["sightings"] = json!([sighting]));
    assert!(
        on("good.json", &sandbox, 128, "replay --bisect finding.json").stderr.contains("--device wgpu:gl")
    );
}

#[test]
fn a_legal_difference_from_direct3d_neither_passes_nor_fails() {
    let sandbox = with_manifests("");
    // Direct3D turns alpha-to-coverage off for a shader that exports coverage, and Vulkan does not.
    let draw =
        json!({ "blend": { "AlphaToCoverageEnable": true }, "outputs": [[1, 1, 1, 0]], "coverage": 1 });
    sandbox.write(
        "legal.json",
        json!({ "targets": [{ "format": "R8G8B8A8_UNORM" }], "draws": [draw] }).to_string(),
    );
    let says_so = |ended: Ended| {
        let told = ended.stdout;
        assert!(
            told.contains("differs from Direct3D in a way") && told.contains("Direct3D allows"),
            "{told}"
        );
        assert!(!told.contains("  passes") && !told.contains("FAILS"), "{told}");
    };
    says_so(on("good.json", &sandbox, 0, "replay legal.json --device vulkan"));
    assert!(
        on("good.json", &sandbox, 0, "replay --json legal.json --device vulkan")
            .stdout
            .contains("\"differs\"")
    );
    assert!(
        on("good.json", &sandbox, 0, "minimize legal.json --device vulkan")
            .stderr
            .contains("legal difference")
    );

    // Whether the run also meets one of lavapipe's bugs does not matter.
    let mut run =
        sandbox.command("run --device vulkan --no-corpus --cases 24 --seed 1 --budget 10 --out out");
    run.env("VK_DRIVER_FILES", "good.json").output().unwrap();
    let note = sandbox
        .files("out/findings")
        .into_iter()
        .find(|file| sandbox.json(file)["kind"] == "portability")
        .unwrap();
    says_so(on("good.json", &sandbox, 1, &format!("replay {note}")));
    says_so(sandbox.expect(1, &format!("replay --recorded {note}")));
    let formats_of = |file: &String| {
        let finding = sandbox.json(file);
        let formats = finding["trigger"]["conditions"][0]["fails"].as_array().map_or(0, Vec::len);
        if finding["kind"] == "portability" { formats } else { 0 }
    };
    let most = sandbox.files("out/findings").iter().map(formats_of).max();
    assert!(most > Some(1), "no note was tried on other formats than its own");
}
