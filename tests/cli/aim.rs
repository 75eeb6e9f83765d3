use crate::support::Sandbox;
use serde_json::Value;

fn searched(sandbox: &Sandbox, code: i32, arguments: &str) -> Value {
    let summary: Value =
        serde_json::from_str(&sandbox.expect(code, &format!("{arguments} --device cpu --json")).stdout)
            .unwrap();
    summary["devices"][0].clone()
}

#[test]
fn nearly_every_state_is_one_that_was_asked_for() {
    let sandbox = Sandbox::planting("");
    let features = [
        "dual-source",
        "logic-op",
        "multisample",
        "alpha-to-coverage",
        "several-targets",
        "depth",
        "overlap",
        "INV_DEST_ALPHA",
        "MAX",
        "XOR",
    ];
    for (command, feature) in
        features.map(|it| ("run", it)).into_iter().chain([("sweep", "multisample"), ("sweep", "XOR")])
    {
        let device = searched(&sandbox, 0, &format!("{command} --only {feature} --seed 1 --cases 160"));
        let (asked, all) =
            (device["features"][feature].as_f64().unwrap(), device["states"].as_f64().unwrap());
        assert!(all > 0.0 && asked >= 0.9 * all, "{command} --only {feature}: {asked} of {all}");
    }
    let device = searched(&sandbox, 0, "run --only large --seed 1 --cases 8 --no-corpus");
    assert_eq!(device["features"]["large"], device["states"]);
    let device =
        searched(&sandbox, 0, "run --format R16G16B16A16_FLOAT --only dual-source --seed 1 --cases 160");
    assert_eq!(Vec::from_iter(device["formats"].as_object().unwrap().keys()), ["R16G16B16A16_FLOAT"]);
    assert!(device["drawn"].as_u64().unwrap() > 100, "{device}");
}

#[test]
fn an_aim_that_cannot_be_met_is_never_a_pass() {
    let sandbox = Sandbox::planting("no-float32");
    for (code, aim, reason) in [
        (3, "--format R32_FLOAT --format R8_UNORM", "cannot meet --format R32_FLOAT"),
        (3, "--format A8_UNORM --only SRC_COLOR", "lacks the channels"),
        (3, "--format R8_UNORM --only logic-op", "expected a UINT format"),
        (2, "--format R8_UINT --only MAX", "cannot be blended"),
        (2, "--only dual-sorce", "the nearest name is \"dual-source\""),
    ] {
        let ended = sandbox.expect(code, &format!("run --device cpu --cases 40 {aim}"));
        assert!(ended.stderr.contains(reason), "{}", ended.stderr);
    }
}

#[test]
fn an_aimed_run_still_replays_the_rest_of_its_baseline() {
    let mut sandbox = Sandbox::planting("DestBlend-INV_SRC_ALPHA-as-ONE");
    sandbox.expect(1, "run --device cpu --no-corpus --seed 1 --cases 400 --out first");
    sandbox.expect(0, "baseline first --out baseline.toml");
    let aimed = "run --only logic-op --cases 40 --baseline baseline.toml";
    assert_eq!(searched(&sandbox, 0, aimed)["findings"][0]["standing"], "known");
    sandbox.planted.clear();
    assert_eq!(searched(&sandbox, 1, aimed)["findings"][0]["standing"], "fixed");
}
