use crate::{
    baseline::{FAULT, OTHER_FAULT, RUN, accepting},
    support::Sandbox,
};
use blendfuzz::report::{self, Merged, Standing, Status};
use serde_json::{Value, json};

/// Runs the three shards of a search into the folders `1`, `2` and `3`.
fn shard(sandbox: &Sandbox, code: i32, search: &str) {
    for number in 1..=3 {
        sandbox.expect(code, &format!("{search} --seed 9 --shard {number}/3 --out {number}"));
    }
}

/// Merges folders, and checks that JUnit is red exactly when the status is.
fn merge(sandbox: &Sandbox, folders: &str) -> Merged {
    let merged = Merged::read(&Vec::from_iter(folders.split(' ').map(|name| sandbox.path(name)))).unwrap();
    let junit = report::junit(&merged);
    assert_eq!(
        junit.contains("<failure") || junit.contains("<error"),
        merged.status() != Status::Clean,
        "{junit}"
    );
    merged
}

#[test]
fn the_shards_of_a_run_add_up_to_the_whole() {
    let sandbox = Sandbox::planting("");
    let search = "run --device cpu --cases 301";
    shard(&sandbox, 0, search);
    sandbox.expect(0, &format!("{search} --seed 9 --out whole"));
    let [parts, whole] = ["3 1 2", "whole"].map(|folders| merge(&sandbox, folders));
    assert_eq!(parts.status(), Status::Clean, "{:?}", parts.problems);
    let figures = |merged: &Merged| {
        let counts = &merged.devices[0].counts;
        let formats = counts.formats.iter().map(|(&format, tally)| (format, tally.states, tally.pixels));
        (counts.cases, counts.drawn, counts.rejected, Vec::from_iter(formats))
    };
    assert_eq!(figures(&parts), figures(&whole));
    assert_eq!(parts.devices[0].counts.cases, 301);
    assert!(!sandbox.text("2/junit.xml").contains("<error"), "a shard's own report asks for no other shard");
}

#[test]
fn the_shards_of_a_sweep_add_up_to_the_whole() {
    let sandbox = Sandbox::planting(FAULT);
    let search = "sweep --device cpu --format R8G8B8A8_UNORM --cases 2400";
    shard(&sandbox, 1, search);
    sandbox.expect(1, &format!("{search} --seed 9 --out whole"));
    let [parts, whole, both] = ["1 2 3", "whole", "1 2 3 whole"].map(|folders| merge(&sandbox, folders));
    assert_eq!(parts.problems, [""; 0]);
    assert_eq!(parts.devices[0].states, whole.devices[0].states);
    assert!(!whole.devices[0].counts.failing_factors.is_empty());
    assert_eq!(parts.devices[0].counts.failing_factors, whole.devices[0].counts.failing_factors);
    let not_reached = |merged: &Merged| merged.devices[0].coverage.unwrap().not_reached;
    assert_eq!([not_reached(&parts), not_reached(&both)], [not_reached(&whole); 2]);
    let [group] = &parts.groups[..] else { panic!("{:?}", parts.groups) };
    assert_eq!((group.files.len(), group.finding.sightings.len()), (3, 1));
}

#[test]
fn shards_that_do_not_add_up_are_not_a_pass() {
    let sandbox = Sandbox::planting("");
    shard(&sandbox, 0, "run --device cpu --cases 120");
    let check = |folders: &str, problem: &str| {
        let merged = merge(&sandbox, folders);
        assert!(
            merged.problems.iter().any(|found| found.contains(problem)),
            "{problem}: {:?}",
            merged.problems
        );
        assert_eq!(merged.status(), Status::NotDone);
        assert!(sandbox.expect(3, &format!("baseline {folders}")).stderr.contains(problem));
    };
    check("1 3", "shard 2/3 is missing");
    check("1 2 2 3", "shard 2/3 is duplicated");
    let good = sandbox.json("2/summary.json");
    let ranges =
        |ranges: &[(u8, u8)]| Value::from_iter(ranges.iter().map(|(a, b)| json!({ "start": a, "end": b })));
    for (field, value, problem) in [
        ("/seed", json!(10), "mix seeds: 9 in"),
        ("/cases", json!(119), "mix plans"),
        ("/shard/count", json!(4), "mix plans"),
        ("/blendfuzz_version", json!("0.0.1"), "mix blendfuzz versions"),
        ("/generator", json!("0123456789abcdef"), "generate different cases"),
        ("/generator", Value::Null, "generator unknown"),
        ("/devices/0/driver_info", json!("another build"), "mix driver versions"),
        ("/devices/0/finished", ranges(&[(0, 8), (12, 40)]), "has a gap, from position 8 to 12"),
        ("/devices/0/finished", ranges(&[(0, 36)]), "stopped short, after 36 of its 40"),
        ("/devices", json!([]), "shard 2/3 is missing"),
        ("/complete", json!(false), "incomplete"),
    ] {
        sandbox.write("2/summary.json", good.to_string());
        sandbox.edit_json("2/summary.json", |summary| *summary.pointer_mut(field).unwrap() = value);
        check("1 2 3", problem);
    }
}

#[test]
fn whole_runs_merge_by_cause_and_what_no_summary_lists_is_new() {
    let mut sandbox = accepting(FAULT);
    for seed in [2, 3] {
        sandbox.expect(0, &format!("{RUN} --baseline known.toml --seed {seed} --out {seed}"));
    }
    let standings = |merged: Merged| {
        (merged.status(), Vec::from_iter(merged.groups.iter().map(|group| group.standing())))
    };
    assert_eq!(standings(merge(&sandbox, "2 3")), (Status::Clean, vec![Standing::Known]));

    sandbox.planted = OTHER_FAULT.into();
    sandbox.expect(1, &format!("{RUN} --seed 4 --out fuzzer"));
    std::fs::remove_file(sandbox.path("fuzzer/summary.json")).unwrap();
    assert_eq!(
        standings(merge(&sandbox, "2 3 fuzzer")),
        (Status::Failed, vec![Standing::New, Standing::Known])
    );

    std::fs::remove_file(sandbox.path(&sandbox.files("2/findings")[0])).unwrap();
    assert!(merge(&sandbox, "2").problems[0].contains("whose file is missing"));
}

#[test]
fn a_folder_without_results_is_never_a_pass() {
    let sandbox = accepting(FAULT);
    std::fs::create_dir_all(sandbox.path("idle/findings")).unwrap();
    sandbox.write(&sandbox.files("first/findings")[0], "{ \"signature\":");
    for (code, folder, message) in [
        (2, "absent", "absent: expected a folder of results"),
        (2, "known.toml", "known.toml: expected a folder of results"),
        (2, ".", "no summary.json or findings/"),
        (2, "first", "first/findings/destblend-"),
        (3, "idle", "nothing shows that anything was tested"),
    ] {
        for arguments in [format!("baseline {folder}"), format!("compare idle {folder}")] {
            let stderr = sandbox.expect(code, &arguments).stderr;
            assert!(stderr.contains(message), "{arguments}: {stderr}");
        }
    }
}

#[test]
fn shards_must_agree_in_their_mix() {
    let sandbox = Sandbox::planting("");
    shard(&sandbox, 0, "run --device cpu --no-corpus --cases 1500 --mix gpu");
    let whole = merge(&sandbox, "1 2 3");
    assert_eq!(
        (whole.status(), whole.devices[0].counts.cases),
        (Status::Clean, 1500),
        "{:?}",
        whole.problems
    );
    sandbox.expect(0, "run --device cpu --no-corpus --cases 1500 --seed 9 --shard 3/3 --out other");
    let problems = merge(&sandbox, "1 2 other").problems;
    assert!(problems.iter().any(|problem| problem.contains("--mix")), "{problems:?}");
}
