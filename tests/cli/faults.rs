//! What happens to a run when its workers, its driver, its disk or its own process fail.
#![cfg(target_os = "linux")]

use crate::{
    processes::{is_alive, signal, wait_until, workers_of},
    support::{STRUCK_CASE, Sandbox, finish},
};
use blendfuzz::{
    backend::{OpenOptions, registry},
    generate::Plan,
    worker::{Executor, Job, Launcher},
};
use serde_json::{Value, json};
use std::{
    fs,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

const RUN: &str = "run --device cpu --no-corpus --seed 1 --out out";
const FAULT: &str = "SrcBlend-SRC_ALPHA-as-DEST_ALPHA";

fn only_finding(sandbox: &Sandbox) -> Value {
    let files = sandbox.files("out/findings");
    assert_eq!(files.len(), 1, "{files:?}");
    assert_eq!(sandbox.files("out/pending"), [""; 0]);
    sandbox.json(&files[0])
}

fn assert_accounted_for(sandbox: &Sandbox, cases: u64) -> Value {
    let device = sandbox.json("out/summary.json")["devices"][0].take();
    let parts = ["drawn", "rejected", "unsupported"].map(|name| device[name].as_u64().unwrap());
    assert_eq!(
        (parts.iter().sum::<u64>(), &device["finished"]),
        (cases, &json!([{ "start": 0, "end": cases }]))
    );
    device
}

fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    sandbox
        .command(&format!("{RUN} {arguments}"))
        .stdout(Stdio::null())
        .stderr(fs::File::create(sandbox.path("log")).unwrap())
        .spawn()
        .unwrap()
}

#[test]
fn a_dying_or_hanging_driver_is_narrowed_to_its_case_and_the_run_goes_on() {
    for (mishap, kind, detail) in [
        ("abort", "crash", "SIGABRT"),
        ("segfault", "crash", "SIGSEGV"),
        ("device-lost", "crash", "the device was lost"),
        ("hang", "timeout", "no answer"),
    ] {
        let mut sandbox = Sandbox::planting(mishap);
        sandbox.expect(1, &format!("{RUN} --cases 200 --hang-timeout 2s"));
        let finding = only_finding(&sandbox);
        assert_eq!(finding["kind"], kind);
        let guilty = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "DEST_COLOR" }] });
        assert_eq!(finding["case"]["draws"][0]["blend"], guilty, "{mishap}");
        let fault = &finding["sightings"][0]["fault"];
        assert!(fault["detail"].as_str().unwrap().contains(detail), "{fault}");
        assert_eq!(fault["output"].as_str().unwrap().contains("assertion failed"), mishap == "abort");
        if cfg!(target_env = "gnu") && detail.starts_with("SIG") {
            let stack = fault["stack"].as_array().unwrap();
            assert!(stack.iter().any(|call| call.as_str().unwrap().contains("blendfuzz(+0x")), "{fault}");
            assert!(!fault["output"].as_str().unwrap().contains("+0x"), "{fault}");
        }
        assert!(assert_accounted_for(&sandbox, 200)["drawn"].as_u64().unwrap() > 120);

        let replay = format!("replay --hang-timeout 2s {}", sandbox.files("out/findings")[0]);
        sandbox.expect(1, &replay);
        sandbox.planted.clear();
        sandbox.expect(0, &replay);
    }
}

#[test]
fn a_real_gpu_that_is_lost_is_not_made_to_fail_again_and_the_third_time_ends_the_run() {
    let sandbox = Sandbox::planting("hardware,device-lost");
    sandbox.expect(1, &format!("{RUN} --time 1h --jobs 1"));
    let summary = sandbox.json("out/summary.json");
    assert!(summary["problems"].to_string().contains("lost or hung 3 times"), "{summary}");
    assert!(summary["devices"][0]["worker_restarts"].as_u64().unwrap() <= 3, "{summary}");
    let finding = sandbox.json(&sandbox.files("out/findings")[0]);
    assert_eq!((&finding["kind"], &finding["minimized"]), (&json!("crash"), &json!(false)));
}

#[test]
fn a_real_gpu_that_hangs_is_not_given_the_batch_again() {
    let sandbox = Sandbox::planting("hardware,hang");
    sandbox.write("struck.json", STRUCK_CASE);
    let run = "run --device cpu --no-corpus --jobs 1 --hang-timeout 250ms --out out --seed 1";
    sandbox.expect(1, &format!("{run} --cases 1 --states struck.json"));
    let summary = sandbox.json("out/summary.json");
    assert_eq!(summary["devices"][0]["worker_restarts"], 1, "{summary}");
    assert_eq!(only_finding(&sandbox)["kind"], "timeout");
}

#[test]
fn two_faults_between_targets_at_once_are_both_minimized() {
    let sandbox = Sandbox::planting("slot-0-mask-for-all,output-0-broadcast");
    sandbox.expect(1, "run --device cpu --no-corpus --seed 1 --out out --cases 100");
    assert_eq!(sandbox.files("out/pending"), [""; 0]);
    let told = sandbox.expect(1, "triage out").stdout;
    assert!(
        ["first target's write mask", "shader output"].iter().all(|cause| told.contains(cause))
            && !told.contains("blend state"),
        "{told}"
    );
}

#[test]
fn a_driver_that_always_dies_ends_the_run() {
    let sandbox = Sandbox::planting("always-abort");
    sandbox.expect(1, &format!("{RUN} --time 1h"));
    assert_eq!(only_finding(&sandbox)["kind"], "crash");
}

#[test]
fn a_driver_that_dies_as_it_loads_is_reported_and_skipped_by_a_bisection() {
    let sandbox = Sandbox::planting("abort-on-load");
    assert!(sandbox.expect(3, &format!("{RUN} --cases 4")).stderr.contains("failed while listing devices"));
    sandbox.write("case.json", r#"{ "targets": [], "draws": [] }"#);
    sandbox.expect(125, "replay --bisect case.json --device cpu");
}

#[test]
fn a_slow_driver_is_not_a_hung_one() {
    let sandbox = Sandbox::planting("slow");
    sandbox.expect(0, &format!("{RUN} --cases 8 --hang-timeout 1s"));
    assert!(assert_accounted_for(&sandbox, 8)["worker_restarts"].as_u64().unwrap() > 0);
}

#[test]
fn a_driver_that_keeps_computing_is_waited_for() {
    let sandbox = Sandbox::planting("busy");
    sandbox.expect(0, &format!("{RUN} --cases 4 --hang-timeout 1s"));
    assert_eq!(assert_accounted_for(&sandbox, 4)["worker_restarts"], 0);
}

#[test]
fn what_a_driver_prints_cannot_corrupt_the_channel() {
    let sandbox = Sandbox::planting(&format!("chatter,{FAULT}"));
    sandbox.expect(1, &format!("{RUN} --cases 200"));
    assert_eq!(only_finding(&sandbox)["kind"], "mismatch");
    assert_eq!(assert_accounted_for(&sandbox, 200)["worker_restarts"], 0);
}

#[test]
fn a_failure_that_comes_and_goes_is_a_finding_and_replays() {
    let sandbox = Sandbox::planting(&format!("flaky,{FAULT}"));
    sandbox.expect(1, &format!("{RUN} --cases 200"));
    let file = &sandbox.files("out/findings")[0];
    let reproduced = &sandbox.json(file)["sightings"][0]["reproduced"];
    assert!(
        (1..reproduced["tries"].as_u64().unwrap()).contains(&reproduced["failed"].as_u64().unwrap()),
        "{reproduced}"
    );
    sandbox.expect(1, &format!("replay {file}"));
}

#[test]
fn workers_killed_from_outside_are_replaced_and_blame_nothing() {
    let sandbox = Sandbox::planting("slow");
    let mut run = start(&sandbox, "--cases 16");
    for _ in 0..3 {
        sleep(Duration::from_millis(400));
        workers_of(&run).iter().for_each(|worker| signal("KILL", worker));
    }
    assert_eq!(run.wait().unwrap().code(), Some(0));
    assert!(assert_accounted_for(&sandbox, 16)["worker_restarts"].as_u64().unwrap() > 0);
}

#[test]
fn a_worker_that_is_stopped_or_signalled_from_outside_is_not_the_drivers_fault() {
    for name in ["STOP", "XCPU", "USR1"] {
        let sandbox = Sandbox::planting("slow");
        let mut run = start(&sandbox, "--cases 16 --hang-timeout 4s --jobs 1");
        let is_searching = || sandbox.text("log").contains("testing cpu");
        wait_until("the search begins", is_searching);
        sleep(Duration::from_millis(500));
        workers_of(&run).iter().for_each(|worker| signal(name, worker));
        assert_eq!(run.wait().unwrap().code(), Some(0), "{name}: {}", sandbox.text("log"));
        assert!(assert_accounted_for(&sandbox, 16)["worker_restarts"].as_u64().unwrap() > 0, "{name}");
    }
}

#[test]
fn a_run_whose_program_is_deleted_or_replaced_is_not_complete() {
    for change in ["rm copy", "cp \"$0\" newer; mv newer copy"] {
        let sandbox = Sandbox::planting("slow");
        let script = format!(
            "cp \"$0\" copy; ./copy {RUN} --cases 16 --jobs 1 2>log &
             until grep -qs testing log; do sleep 0.01; done; {change}; wait $!"
        );
        finish(3, &mut sandbox.script(&script));
        let summary = sandbox.json("out/summary.json");
        assert_eq!(summary["complete"], false);
        assert!(summary["problems"].to_string().contains("deleted or replaced"), "{summary}");
    }
}

#[test]
fn after_sigkill_every_file_parses_no_worker_lives_and_what_was_pending_can_be_finished() {
    let mut sandbox = Sandbox::planting("hang");
    let mut run = start(&sandbox, "--time 1h --hang-timeout 1s");
    wait_until("a failure is pending", || {
        !sandbox.files("out/pending").is_empty() && !workers_of(&run).is_empty()
    });
    sleep(Duration::from_millis(300));
    let workers = workers_of(&run);
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("the workers are gone", || !workers.iter().any(is_alive));
    assert_eq!(sandbox.json("out/summary.json")["complete"], false);
    let pending = sandbox.files("out/pending").remove(0);
    assert_eq!(sandbox.json(&pending)["minimized"], false);

    // The same cases abort this device, which is quicker to minimize.
    sandbox.planted = "abort".into();
    sandbox.expect(1, &format!("minimize {pending}"));
    assert_eq!(only_finding(&sandbox)["minimized"], true);
}

#[test]
fn a_disk_that_takes_no_more_is_exit_3_and_leaves_no_broken_file() {
    let sandbox = Sandbox::planting("");
    // A limit on file size fails a write partway, as a full disk does.
    let mut limited = sandbox.script(&format!("trap '' XFSZ; ulimit -f 1; blendfuzz {RUN} --cases 100"));
    assert!(finish(3, &mut limited).stderr.contains("cannot write out/summary.json"));
    assert_eq!(sandbox.json("out/summary.json")["complete"], false);
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let sandbox = Sandbox::planting("slow");
    let mut first = start(&sandbox, "--time 1h");
    wait_until("the first has begun", || sandbox.path("out/summary.json").exists());
    assert!(sandbox.expect(3, &format!("{RUN} --cases 4")).stderr.contains("another run is writing"));
    first.kill().unwrap();
    first.wait().unwrap();
}

#[test]
fn a_long_search_replaces_its_worker_and_counts_no_restart() {
    let sandbox = Sandbox::planting("");
    let (program, log) = (sandbox.path("logging-worker"), sandbox.path("starts"));
    let script =
        format!("#!/bin/sh\necho >>'{}'\nexec '{}' \"$@\"\n", log.display(), env!("CARGO_BIN_EXE_blendfuzz"));
    // Another process writes it, so that no child of this one holds it open while it is run.
    finish(
        0,
        Command::new("sh").args(["-c", r#"printf %s "$0" >"$1"; chmod +x "$1""#, &script]).arg(&program),
    );
    let launcher = Launcher {
        program,
        hang_timeout: Duration::from_secs(60),
        illegal_on_hardware: false,
        stop: Default::default(),
    };
    let device = launcher.discover(&[&registry::CPU]).unwrap().devices.remove(0);
    let mut worker = launcher.open(&device, OpenOptions::default()).unwrap();
    let starts_before = sandbox.text("starts").len();
    for start in 0..150 {
        let positions = start..start + 1;
        let job = Job {
            plan: Plan::run(1),
            positions,
            batch_size: 1,
            skipped_batches: Vec::new(),
            only_batches: None,
            threads: 1,
            known: Vec::new(),
        };
        assert_eq!(worker.search(&job).unwrap().unwrap().counts.cases, 1);
    }
    assert_eq!((sandbox.text("starts").len() - starts_before, worker.restarts()), (2, 0));
}
