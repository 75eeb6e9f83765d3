//! Stopping on a signal, and not stopping under `nohup`.
#![cfg(unix)]

use crate::{
    processes::{is_alive, signal, wait_until, workers_of},
    support::{STRUCK_CASE, Sandbox},
};
use serde_json::json;
use std::process::Child;

/// Starts a command line, and waits until it has printed some words.
fn start(sandbox: &Sandbox, line: &str, words: &str) -> Child {
    sandbox.write("log", "");
    let child = sandbox.script(&format!("exec {line} >>log 2>&1")).spawn().unwrap();
    wait_until(words, || sandbox.text("log").contains(words));
    child
}

#[test]
fn a_signal_ends_the_run_with_a_summary() {
    for name in ["INT", "TERM", "HUP"] {
        let sandbox = Sandbox::planting("");
        // The tests may themselves be under `nohup`.
        let mut run =
            start(&sandbox, "env --default-signal $0 run --device cpu --time 1h --out out", "testing cpu");
        signal(name, run.id());
        assert_eq!(run.wait().unwrap().code(), Some(3));
        let summary = sandbox.json("out/summary.json");
        assert_eq!((&summary["complete"], &summary["problems"]), (&json!(false), &json!(["interrupted"])));
    }
}

#[test]
fn nohup_protects_a_run() {
    let sandbox = Sandbox::planting("slow");
    let mut run =
        start(&sandbox, "nohup $0 run --device cpu --no-corpus --cases 8 --seed 1 --out out", "testing cpu");
    signal("HUP", run.id());
    assert_eq!(run.wait().unwrap().code(), Some(0));
    assert_eq!(sandbox.json("out/summary.json")["complete"], true);
}

#[test]
fn replay_and_minimize_show_progress_and_stop_on_a_signal() {
    let sandbox = Sandbox::planting("hang");
    sandbox.write("case.json", STRUCK_CASE);
    for (command, progress, name, code) in [
        ("replay", "drawing and judging on cpu", "INT", 3),
        ("replay --bisect", "drawing and judging on cpu", "TERM", 125),
        ("minimize", "minimizing on cpu", "TERM", 3),
    ] {
        let mut child =
            start(&sandbox, &format!("$0 {command} case.json --device cpu --hang-timeout 1h"), progress);
        let workers = workers_of(&child);
        signal(name, child.id());
        assert_eq!(child.wait().unwrap().code(), Some(code), "{command}");
        assert!(sandbox.text("log").contains("interrupted"));
        wait_until("the workers are gone", || !workers.iter().any(is_alive));
    }
}
