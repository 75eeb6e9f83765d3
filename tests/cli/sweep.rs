use crate::support::Sandbox;
use serde_json::json;

#[test]
fn a_sweep_says_exactly_what_it_covered() {
    let sandbox = Sandbox::planting("");
    sandbox.expect(0, "sweep --device cpu --format r8_uint --format R32G32_UINT --all-masks --out logic");
    let coverage = &sandbox.json("logic/summary.json")["devices"][0]["coverage"];
    assert_eq!(
        coverage,
        &json!({ "space": 512, "share": 1.0, "unsupported": 0, "undefined": 0, "not_reached": 0 })
    );

    sandbox.expect(0, "sweep --device cpu --format R8_UNORM --cases 4000 --seed 1 --out part");
    let device = &sandbox.json("part/summary.json")["devices"][0];
    let [space, undefined, not_reached] =
        ["space", "undefined", "not_reached"].map(|name| device["coverage"][name].as_u64().unwrap());
    let states = device["states"].as_u64().unwrap();
    assert_eq!((space, states + undefined + not_reached), (1_525_225, 1_525_225));
    // A few states get three blocks of 32 pixels in place of 16 pixels.
    let further = device["pixels"].as_u64().unwrap() - 16 * states;
    assert!(further.is_multiple_of(80) && (1..states / 50).contains(&(further / 80)), "{device}");
}

#[test]
fn a_common_bug_is_one_finding_and_a_rare_one_behind_it_is_still_found() {
    let sandbox = Sandbox::planting("BlendOp-ADD-as-SUBTRACT,dest-alpha-sources-skip-draw");
    sandbox.expect(1, "sweep --device cpu --format R8G8B8A8_UNORM --cases 20000 --seed 1 --out out");
    let findings = &sandbox.json("out/summary.json")["devices"][0]["findings"];
    let [common, rare] = &findings.as_array().unwrap()[..] else { panic!("{findings:#}") };
    assert!(common["summary"].as_str().unwrap().starts_with("BlendOp ADD acts as SUBTRACT"), "{common}");
    assert!(rare["summary"].as_str().unwrap().starts_with("nothing was written"), "{rare}");
    assert!(common["failures"].as_u64().unwrap() > 20 * rare["failures"].as_u64().unwrap());
}

#[test]
fn a_sweep_finds_a_shortcut_for_transparent_blocks_as_one_finding() {
    let sandbox = Sandbox::planting("transparent-block-skips-saturate");
    let formats = "--format R16G16B16A16_FLOAT,R32G32B32A32_FLOAT";
    sandbox.expect(
        1,
        &format!("sweep --device cpu --seed 1 {formats} --only SRC_ALPHA_SAT --cases 20000 --out out"),
    );
    assert_eq!(sandbox.json("out/summary.json")["devices"][0]["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_sweep_finds_a_fault_in_one_exact_pair_of_equations() {
    let sandbox = Sandbox::planting("one-pair-of-equations-adds");
    sandbox.expect(1, "sweep --device cpu --format R16G16B16A16_SNORM --only INV_DEST_COLOR --out out");
    let findings = &sandbox.json("out/summary.json")["devices"][0]["findings"];
    let [finding] = &findings.as_array().unwrap()[..] else { panic!("{findings:#}") };
    assert!(finding["summary"].as_str().unwrap().contains("REV_SUBTRACT acts as ADD"), "{finding}");
}

#[test]
fn a_run_in_the_gpu_mix_shares_its_time_with_a_sweep_and_no_other_does() {
    let sandbox = Sandbox::planting("");
    let device = |options: &str| {
        let told = sandbox
            .expect(0, &format!("run --device cpu --no-corpus --format R8_UNORM {options} --out out"))
            .stdout;
        let device = sandbox.json("out/summary.json")["devices"][0].clone();
        std::fs::remove_dir_all(sandbox.path("out")).unwrap();
        assert_eq!(told.contains("swept:"), device["swept_states"] != 0, "{told}");
        device
    };
    let shared = device("--mix gpu --time 4s");
    let [swept, states] = ["swept_states", "states"].map(|name| shared[name].as_u64().unwrap());
    assert!(0 < swept && swept < states, "{shared}");
    assert_eq!((&shared["mix"], &shared["coverage"]["space"]), (&json!("gpu"), &json!(1_525_225)));
    for options in ["--time 1s", "--mix gpu --time 1s --no-sweep", "--mix gpu --cases 500"] {
        let device = device(options);
        assert!(device["swept_states"] == 0 && device["coverage"].is_null(), "{options}");
    }
}
