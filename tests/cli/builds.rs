//! Several builds of one driver in one command.
#![cfg(all(target_os = "linux", feature = "vulkan"))]

use crate::{
    baseline::{FAULT, OTHER_FAULT, accepting},
    drivers::with_manifests,
    support::{Sandbox, finish},
};
use blendfuzz::{
    backend::{OpenOptions, Selector},
    bug::Kind,
    campaign::{self, Event, Options},
    generate::Plan,
    report::{Baseline, Folder},
    worker::Launcher,
};
use serde_json::{Value, json};
use std::{collections::BTreeSet, fs, process::Command, time::Duration};

const LAVAPIPE: &str = "vulkan:10005:0000:llvmpipe";
/// A short run that is sure to have findings, since it counts portability notes.
const RUN: &str = "run --no-corpus --cases 4 --seed 1 --budget 10 --jobs 1 --fail-on portability";
const BOTH: &str = "--device vulkan@good.json --device vulkan@twin.json";

fn devices_of_entries(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let entries = Baseline::read(&sandbox.path(file)).unwrap().entries;
    Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| entry.device.to_string())))
}

#[test]
fn a_path_alone_gives_the_device() {
    let sandbox = with_manifests("");
    let selectors =
        "--device vulkan@good.json --device vulkan:llvmpipe@./good.json --device vulkan@~/twin.json";
    let mut replay = sandbox.command(&format!("replay --json case.json {selectors}"));
    let ended = finish(0, replay.env("VK_DRIVER_FILES", "broken.json").env("HOME", sandbox.path("")));
    let trials: Vec<Value> = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(
        Vec::from_iter(trials.iter().map(|trial| &trial["device"]["path"])),
        ["good.json", "~/twin.json"]
    );

    sandbox.expect(0, "replay --bisect case.json --device vulkan@good.json");
    sandbox.expect(128, &format!("replay --bisect case.json {BOTH}"));
    #[cfg(feature = "wgpu")]
    {
        sandbox.expect(0, "replay --bisect case.json --device wgpu@good.json");
        sandbox.expect(3, "replay case.json --device wgpu:gl@good.json");
    }
}

#[test]
fn a_bad_path_is_named_and_status_3() {
    let sandbox = with_manifests("");
    sandbox.write("a:b.json", sandbox.text("good.json"));
    sandbox.write("driver.so", "");
    for (selector, cause) in [
        ("vulkan@absent.json", "No such file"),
        ("vulkan@broken.json", "unbuilt.so"),
        ("vulkan@case.json", "did not load"),
        ("vulkan@driver.so", "manifest"),
        ("vulkan@.", "not a file"),
        ("vulkan@a:b.json", "list of paths"),
        ("cpu@good.json", "loads no driver"),
    ] {
        let stderr = sandbox.expect(3, &format!("replay case.json --device {selector}")).stderr;
        assert!(stderr.contains(selector.split_once('@').unwrap().1) && stderr.contains(cause), "{stderr}");
    }
    for command in ["run --cases 1", "sweep --cases 1", "minimize case.json", "gtest --gtest_list_tests"] {
        let stderr = sandbox.expect(3, &format!("{command} --device vulkan@absent.json")).stderr;
        assert!(stderr.contains("cannot load a driver from absent.json"), "{command}: {stderr}");
    }
}

#[test]
fn a_path_is_never_ignored_in_process() {
    let sandbox = with_manifests("");
    let selector: Selector = format!("vulkan@{}", sandbox.path("good.json").display()).parse().unwrap();
    let refusal = selector.open(OpenOptions::default()).err().unwrap();
    assert!(refusal.0.contains("first set VK_DRIVER_FILES"), "{refusal}");
}

#[test]
fn two_builds_stay_apart_in_every_report() {
    let sandbox = with_manifests("");
    sandbox.expect(1, &format!("{RUN} {BOTH} --out both"));
    let names = ["good.json", "twin.json"].map(|path| format!("{LAVAPIPE}@{path}"));
    let summary = sandbox.json("both/summary.json");
    assert_eq!([0, 1].map(|index| summary["devices"][index]["selector"].as_str().unwrap()), names);
    let file = &sandbox.files("both/findings")[0];
    assert_eq!(sandbox.json(file)["sightings"].as_array().unwrap().len(), 2);
    sandbox.expect(1, "triage both --html page.html");
    for report in ["both/summary.md", "both/junit.xml", "page.html"].map(|name| sandbox.text(name)) {
        assert!(report.contains("@good.json") && report.contains("@twin.json"), "{report}");
    }
    sandbox.expect(0, &format!("export {file} --device vulkan@twin.json"));
    sandbox.expect(2, &format!("export {file} --device vulkan@third.json"));

    sandbox.expect(0, "baseline both --out known.toml");
    assert_eq!(devices_of_entries(&sandbox, "known.toml"), names);
    sandbox.expect(0, &format!("{RUN} --device vulkan@twin.json --baseline known.toml --out twin"));
    assert!(sandbox.expect(0, "baseline --update known.toml twin").stdout.contains("unchanged"));
    // What one build has accepted excuses nothing in the other.
    let mut baseline = Baseline::read(&sandbox.path("known.toml")).unwrap();
    baseline.entries.retain(|entry| entry.device.to_string() == names[0]);
    baseline.entries[0].device = "vulkan".parse().unwrap();
    let twin = serde_json::from_value(summary["devices"][1].clone()).unwrap();
    assert_eq!(baseline.entries_for(&twin).count(), 0);

    // A stored path is not loaded.
    fs::copy(sandbox.path("broken.json"), sandbox.path("twin.json")).unwrap();
    let stderr = sandbox.expect(1, &format!("replay {file}")).stderr;
    assert!(stderr.contains(&names[1]) && !stderr.contains("unbuilt.so"), "{stderr}");
}

#[test]
fn the_results_of_one_build_hold_for_the_next() {
    let sandbox = with_manifests("");
    sandbox.expect(1, &format!("{RUN} --device vulkan@good.json --out old"));
    sandbox.expect(0, "baseline old --out known.toml");
    assert_eq!(devices_of_entries(&sandbox, "known.toml"), [LAVAPIPE]);
    let night = "--device vulkan@twin.json --baseline known.toml --baseline-device vulkan@good.json";
    sandbox.expect(0, &format!("{RUN} {night} --out new"));
    assert_eq!(sandbox.json("new/summary.json")["devices"].as_array().map(Vec::len), Some(1));
    sandbox.expect(0, "compare old new");
}

#[test]
fn a_baseline_device_must_have_the_baselines_driver() {
    let sandbox = accepting("");
    let night = |code, old: &str| {
        let run = "run --device cpu --no-corpus --cases 4 --baseline known.toml --baseline-device";
        sandbox.expect(code, &format!("{run} {old}")).stderr
    };
    night(0, "cpu");
    assert!(night(3, "vulkan@absent.json").contains("absent.json"));
    assert!(night(3, "vulkan:llvmpipe").contains("not a build of any driver that is tested"));
    let edit =
        |from: &str, to: &str| sandbox.write("known.toml", sandbox.text("known.toml").replace(from, to));
    edit(blendfuzz::VERSION, "0.0.9");
    assert!(night(3, "cpu").contains("the baseline's driver is 0.0.9"));
    edit("\"cpu\"", "\"cup\"");
    assert!(night(2, "cpu").contains("found \"cup\""));
}

#[test]
fn the_old_build_settles_which_findings_are_regressions() {
    let sandbox = accepting("");
    // Workers that start once the search is over are the old build, which has one of the two faults.
    let (program, faults) = (sandbox.path("worker.sh"), sandbox.path("faults"));
    let blendfuzz = env!("CARGO_BIN_EXE_blendfuzz");
    let script =
        format!("#!/bin/sh\nBLENDFUZZ_PLANT=$(cat '{}') exec '{blendfuzz}' \"$@\"\n", faults.display());
    // Another process writes it, so that no child of this one holds it open while it is run.
    finish(
        0,
        Command::new("sh").args(["-c", r#"printf %s "$0" >"$1"; chmod +x "$1""#, &script]).arg(&program),
    );
    sandbox.write("faults", format!("{FAULT},{OTHER_FAULT}"));
    let mut options = Options::new(Plan::run(1).with_cases(400));
    options.selectors = vec!["cpu".parse().unwrap()];
    options.baseline = Baseline::read(&sandbox.path("known.toml")).unwrap();
    options.baseline_devices = vec!["cpu".parse().unwrap()];
    let launcher = Launcher {
        program,
        hang_timeout: Duration::from_secs(60),
        illegal_on_hardware: false,
        stop: Default::default(),
    };
    let summary =
        campaign::run(&options, &launcher, &Folder::create(&sandbox.path("out")).unwrap(), &|event| {
            if matches!(event, Event::Reviewing) {
                sandbox.write("faults", FAULT);
            }
        });
    let listings = summary.devices[0].findings.iter().filter(|listing| listing.kind == Kind::Mismatch);
    let mut settled =
        Vec::from_iter(listings.map(|it| (it.summary.contains("INV_SRC_ALPHA acts as ONE"), it.regression)));
    settled.sort();
    assert_eq!(json!(settled), json!([[false, true], [true, false]]), "{summary:#?}");
}

#[test]
fn a_path_does_not_excuse_a_device_that_the_baseline_requires() {
    let sandbox = with_manifests("");
    sandbox.expect(1, &format!("{RUN} --device vulkan@good.json --out old"));
    let baseline = sandbox.expect(0, "baseline old").stdout;
    sandbox.write("known.toml", baseline.replace(LAVAPIPE, "vulkan:10de:2330:nvidia"));
    for command in [
        "run --no-corpus --cases 4 --seed 1 --budget 10 --jobs 1",
        "gtest --gtest_list_tests",
        "gtest --cases 4 --gtest_filter=blendfuzz.seed_1",
    ] {
        let ended = sandbox.expect(3, &format!("{command} --device vulkan@twin.json --baseline known.toml"));
        assert!((ended.stdout + &ended.stderr).contains("nvidia, which is absent"), "{command}");
    }
    sandbox.expect(0, "gtest --gtest_list_tests --device vulkan:llvmpipe@twin.json --baseline known.toml");
}

#[test]
fn printed_commands_name_the_builds() {
    let sandbox = with_manifests("");
    let stdout = sandbox.expect(1, &format!("{RUN} {BOTH} --out both")).stdout;
    let stored = sandbox.json(&sandbox.files("both/findings")[0])["replay"].to_string();
    assert!(stored.contains("@good.json") && stored.contains("@twin.json"), "{stored}");
    for text in [stdout, sandbox.text("both/junit.xml")] {
        let commands = Vec::from_iter(text.lines().filter(|line| line.contains("blendfuzz replay")));
        assert!(
            !commands.is_empty() && commands.iter().all(|line| line.contains(".json --device ")),
            "{text}"
        );
    }
}
