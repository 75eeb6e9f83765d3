//! Folders that have lost something, or that gain findings after their run.

use crate::{
    baseline::{FAULT, RUN, accepting},
    support::{STRUCK_CASE, Sandbox},
};
use serde_json::json;
use std::fs;

#[track_caller]
fn assert_not_done(sandbox: &Sandbox, folder: &str, problem: &str) {
    for command in ["triage DIR", "baseline DIR", "compare DIR first", "compare first DIR"] {
        let ended = sandbox.expect(3, &command.replace("DIR", folder));
        assert!((ended.stdout + &ended.stderr).contains(problem), "{command}: {}", ended.stderr);
    }
}

#[test]
fn a_run_that_has_lost_its_summary_is_not_done() {
    let sandbox = accepting(FAULT);
    for (folder, lost) in
        [("copied", &["summary.json", ".run"][..]), ("bare", &["summary.json", "summary.md", "junit.xml"])]
    {
        sandbox.expect(0, &format!("{RUN} --seed 1 --baseline known.toml --out {folder}"));
        lost.iter().for_each(|name| fs::remove_file(sandbox.path(folder).join(name)).unwrap());
        assert_not_done(&sandbox, folder, "has lost its summary.json");
    }
}

#[test]
fn a_summary_that_shows_no_testing_is_not_done() {
    let sandbox = accepting("");
    sandbox.expect(0, &format!("{RUN} --seed 1 --out idle"));
    sandbox.edit_json("idle/summary.json", |summary| summary["devices"][0]["pixels"] = json!(0));
    assert_not_done(&sandbox, "idle", "no pixel was judged");
    sandbox.edit_json("idle/summary.json", |summary| summary["devices"] = json!([]));
    assert_not_done(&sandbox, "idle", "lists no device");
}

#[test]
fn compare_takes_all_of_a_runs_shards_or_is_not_done() {
    let sandbox = accepting("");
    for number in 1..=3 {
        sandbox.expect(0, &format!("{RUN} --seed 1 --shard {number}/3 --out {number}"));
    }
    assert_not_done(&sandbox, "1", "shard 2/3 is missing");
    sandbox.expect(0, "compare first --with 1 2 3");
    sandbox.expect(0, "compare 1 2 3 --with first");
    sandbox.expect(2, "compare 1 2 3");
}

#[test]
fn a_folder_from_minimize_needs_no_summary() {
    let sandbox = Sandbox::planting("DestBlend-DEST_COLOR-as-ZERO");
    sandbox.write("case.json", STRUCK_CASE);
    for (option, folder) in [("--out own", "own"), ("", "reports/minimize-001")] {
        sandbox.expect(1, &format!("minimize case.json --device cpu {option}"));
        assert!(!sandbox.path(folder).join(".run").exists());
        let triage = format!("triage {folder} --junit {folder}/junit.xml --markdown {folder}/summary.md");
        for _ in 0..2 {
            assert!(!sandbox.expect(1, &triage).stdout.contains("NOT DONE"));
            sandbox.expect(0, &format!("baseline {folder}"));
            sandbox.expect(0, &format!("compare {folder} {folder}"));
        }
    }
}

#[test]
fn minimizing_into_an_unmarked_run_does_not_hide_its_lost_summary() {
    let mut sandbox = accepting("");
    sandbox.expect(0, &format!("{RUN} --seed 1 --out old"));
    for name in ["old/summary.json", "old/.run"] {
        fs::remove_file(sandbox.path(name)).unwrap();
    }
    sandbox.planted = "DestBlend-DEST_COLOR-as-ZERO".into();
    sandbox.write("case.json", STRUCK_CASE);
    sandbox.expect(1, "minimize case.json --device cpu --out old");
    assert!(sandbox.expect(3, "baseline old").stderr.contains("has lost its summary.json"));
}

/// A finished run that counts so many unminimized failures, two of which are pending.
fn with_pending(count: u32) -> Sandbox {
    let sandbox = accepting("");
    let mut pending: serde_json::Value =
        serde_json::from_str(include_str!("../samples/v2/pending.json")).unwrap();
    sandbox.edit_json("first/summary.json", |summary| {
        summary["devices"][0]["unminimized"] = json!(count);
        for (key, value) in pending["sightings"][0]["device"].as_object_mut().unwrap() {
            *value = summary["devices"][0][key].clone();
        }
    });
    fs::create_dir_all(sandbox.path("first/pending")).unwrap();
    for name in ["a", "b"] {
        sandbox.write(&format!("first/pending/{name}.json"), pending.to_string());
    }
    sandbox
}

#[test]
fn minimizing_what_is_pending_clears_its_count_in_every_report() {
    // On a device that no longer fails, the failure is kept as one that never came back.
    for planted in [FAULT, ""] {
        let mut sandbox = with_pending(2);
        sandbox.planted = planted.into();
        sandbox.expect(1, "minimize first/pending/a.json");
        assert!(sandbox.expect(3, "baseline first").stderr.contains("minimize first/pending/b.json"));
        sandbox.expect(1, "minimize first/pending/b.json");
        assert!(sandbox.expect(0, "baseline first").stdout.contains("[[known]]"));
        assert!(
            sandbox.expect(1, "triage first").stdout.contains("1 new, 0 known. Failures not minimized: 0")
        );
        assert_eq!(sandbox.json("first/summary.json")["devices"][0]["findings"][0]["standing"], "new");
        let junit = sandbox.text("first/junit.xml");
        assert!(junit.contains("<failure") && !junit.contains("minimize"), "{junit}");
    }
}

#[test]
fn failures_that_were_only_counted_are_not_asked_for_and_not_forgotten() {
    let mut sandbox = with_pending(5);
    sandbox.planted = FAULT.into();
    for file in sandbox.files("first/pending") {
        sandbox.expect(1, &format!("minimize {file}"));
    }
    let stderr = sandbox.expect(3, "baseline first").stderr;
    assert!(stderr.contains("3 more failures were counted") && !stderr.contains("minimize"), "{stderr}");
}

#[test]
fn the_command_for_a_pending_failure_names_its_build() {
    let sandbox = with_pending(2);
    sandbox.edit_json("first/pending/a.json", |pending| {
        pending["sightings"][0]["device"]["path"] = json!("icd.json")
    });
    let triage = sandbox.expect(1, "triage first --junit junit.xml").stdout;
    for text in [triage, sandbox.text("junit.xml"), sandbox.expect(3, "baseline first").stderr] {
        let names_it = |line: &str| line.contains("a.json --device ") && line.contains("@icd.json");
        assert!(text.lines().any(names_it), "{text}");
    }
}
