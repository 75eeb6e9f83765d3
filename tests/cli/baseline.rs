use crate::support::Sandbox;
use blendfuzz::report::Baseline;
use serde_json::json;

pub const FAULT: &str = "DestBlend-INV_SRC_ALPHA-as-ONE";
/// Another bug, on the same factor and the same formats.
pub const SIMILAR_FAULT: &str = "DestBlend-INV_SRC_ALPHA-as-ZERO";
pub const OTHER_FAULT: &str = "alpha-rev-subtract-zero";
/// One that needs what the process drew before.
const CACHE_FAULT: &str = "key-lacks-sample-count";
pub const RUN: &str = "run --device cpu --no-corpus --cases 400 --jobs 1";

/// A sandbox whose run `first` found the planted faults, and whose `known.toml` accepts them.
pub fn accepting(planted: &str) -> Sandbox {
    let sandbox = Sandbox::planting(planted);
    sandbox.expect((!planted.is_empty()).into(), &format!("{RUN} --seed 1 --out first"));
    sandbox.write("known.toml", sandbox.expect(0, "baseline first").stdout);
    sandbox
}

/// The same after a longer run, for a fault that shows seldom or in several ways.
fn accepting_all_faces(planted: &str) -> Sandbox {
    let sandbox = Sandbox::planting(planted);
    sandbox.expect(1, "run --device cpu --no-corpus --cases 4000 --jobs 1 --seed 1 --out first");
    sandbox.write("known.toml", sandbox.expect(0, "baseline first").stdout);
    sandbox
}

/// Runs against `known.toml`, checks that every report has the colour of the exit status, and returns
/// the standings of the findings that are no portability notes.
#[track_caller]
fn night(sandbox: &Sandbox, code: i32, seed: u32) -> Vec<String> {
    sandbox.expect(code, &format!("{RUN} --baseline known.toml --seed {seed} --out {seed}"));
    let junit = sandbox.text(&format!("{seed}/junit.xml"));
    assert_eq!((junit.contains("<failure"), junit.contains("<error")), (code == 1, code == 3), "{junit}");
    assert_eq!(
        sandbox.text(&format!("{seed}/summary.md")).starts_with("## blendfuzz: nothing new"),
        code == 0
    );
    let summary = sandbox.json(format!("{seed}/summary.json"));
    let listings = summary["devices"][0]["findings"].as_array().unwrap().iter();
    let failures = listings.filter(|listing| listing["kind"] != "portability");
    failures.map(|listing| listing["standing"].as_str().unwrap().into()).collect()
}

fn edit(sandbox: &Sandbox, change: impl FnOnce(&str) -> String) {
    let text = sandbox.text("known.toml");
    let changed = change(&text);
    assert_ne!(changed, text);
    sandbox.write("known.toml", changed);
}

#[test]
fn known_bugs_are_green_under_new_seeds() {
    let sandbox = accepting(&format!("{FAULT},{OTHER_FAULT}"));
    for seed in 2..5 {
        assert_eq!(night(&sandbox, 0, seed), ["known", "known"]);
    }
}

#[test]
fn a_known_crash_is_green() {
    assert_eq!(night(&accepting("abort"), 0, 2), ["known"]);
}

#[test]
fn another_bug_on_the_same_factor_is_new() {
    let mut sandbox = accepting(FAULT);
    sandbox.planted = SIMILAR_FAULT.into();
    let standings = night(&sandbox, 1, 2);
    assert!(standings[0] == "new" && !standings.contains(&"known".into()), "{standings:?}");
    assert!(sandbox.expect(0, "baseline --update known.toml 2").stdout.contains("cpu: added"));
    assert_eq!(night(&sandbox, 0, 3)[0], "known");
}

#[test]
fn a_flaky_bug_that_spreads_to_a_format_which_a_witness_does_not_suit_is_new() {
    for (fault, format) in
        [("full-stream-drops-state", "R8G8_UNORM"), ("racing-pipeline-lookup", "R32G32B32A32_UINT")]
    {
        let mut sandbox = accepting_all_faces(&format!("{fault}@off={format}"));
        let night = format!("{RUN} --baseline known.toml --format {format} --seed 2 --out");
        sandbox.expect(0, &format!("{night} same"));
        sandbox.planted = fault.into();
        sandbox.expect(1, &format!("{night} spread"));
    }
}

#[test]
fn a_spread_that_a_search_would_seldom_meet_is_caught_by_a_guard() {
    for (fault, format) in [
        ("alpha-to-coverage-despite-export", "R8G8_UINT"),
        ("alpha-to-one-before-coverage", "R8G8B8A8_UINT"),
        ("logic-op-latched", "B4G4R4A4_UNORM"),
        ("no-output-gets-first", "R16G16_UINT"),
        ("depth-less-equal-as-greater", "R8G8_UNORM"),
    ] {
        let mut sandbox = accepting_all_faces(&format!("{fault}@off={format}"));
        assert_eq!(night(&sandbox, 0, 2), ["known"]);
        sandbox.planted = fault.into();
        assert!(night(&sandbox, 1, 3).contains(&"new".into()), "{fault}");
    }
}

#[test]
fn a_driver_that_compiles_each_state_is_explored_enough_to_catch_a_spread() {
    for (fault, format) in [(FAULT, "R16G16_UNORM"), ("alpha-to-coverage-despite-export", "R8G8_UINT")] {
        let mut sandbox = accepting_all_faces(&format!("compiles,{fault}@off={format}"));
        assert_eq!(sandbox.json("first/summary.json")["devices"][0]["compiles_each_state"], true);
        assert_eq!(night(&sandbox, 0, 2), ["known"]);
        sandbox.planted = format!("compiles,{fault}");
        assert!(night(&sandbox, 1, 3).contains(&"new".into()), "{fault}");
    }
}

#[test]
fn another_effect_on_one_format_of_a_bug_that_needs_history_is_new() {
    let fault = "key-lacks-sample-mask";
    let mut sandbox = accepting_all_faces(fault);
    assert_eq!(night(&sandbox, 0, 2), ["known"]);
    sandbox.planted = format!("{fault},{fault}@garbage@on=B4G4R4A4_UNORM");
    assert!(night(&sandbox, 1, 3).contains(&"new".into()));
}

#[test]
fn a_bug_that_needs_history_does_not_accept_one_that_comes_and_goes() {
    let mut sandbox = accepting_all_faces("key-lacks-target-channels");
    assert_eq!(night(&sandbox, 0, 2), ["known"]);
    sandbox.planted += ",racing-constant-upload";
    assert!(night(&sandbox, 1, 3).contains(&"new".into()));
}

#[test]
fn an_entry_that_cannot_be_replayed_is_neither_fixed_nor_retired() {
    let mut sandbox = accepting(&format!("{FAULT},no-float32"));
    edit(&sandbox, |text| text.replace(r#""format": "R8G8B8A8_UNORM""#, r#""format": "R32G32B32A32_FLOAT""#));
    sandbox.planted = "no-float32".into();
    assert_eq!(night(&sandbox, 0, 2), ["not_retested"]);
    assert_eq!(sandbox.expect(0, "baseline --update known.toml 2").stdout, "known.toml is unchanged\n");
}

#[test]
fn a_known_bug_on_one_more_format_is_a_regression() {
    let mut sandbox = accepting(&format!("{FAULT}@off=R16G16_UNORM"));
    sandbox.planted = FAULT.into();
    let printed = sandbox.expect(1, &format!("{RUN} --baseline known.toml --seed 2 --out 2")).stdout;
    assert!(printed.contains("a regression") && !printed.contains("not a regression"), "{printed}");
    let listing = &sandbox.json("2/summary.json")["devices"][0]["findings"][0];
    assert_eq!((&listing["standing"], &listing["regression"]), (&json!("new"), &json!(true)));
    assert!(listing["summary"].as_str().unwrap().contains("R16G16_UNORM"), "{listing}");

    sandbox.expect(1, &format!("{RUN} --seed 3 --out bare"));
    for later in ["2", "bare"] {
        assert!(sandbox.expect(1, &format!("compare first {later}")).stdout.contains("1 new, 0 fixed"));
    }
    sandbox.expect(0, "baseline --update known.toml 2");
    assert!(night(&sandbox, 0, 4).iter().all(|standing| standing == "known"));
}

#[test]
fn a_bug_that_needs_earlier_cases_accepts_neither_another_nor_its_own_spread() {
    const LONG_RUN: &str = "run --device cpu --no-corpus --cases 1500 --jobs 1";
    let spared = format!("{CACHE_FAULT}@off=R16G16_UNORM");
    let mut sandbox = Sandbox::planting(&spared);
    sandbox.expect(1, &format!("{LONG_RUN} --seed 1 --out first"));
    sandbox.write("known.toml", sandbox.expect(0, "baseline first").stdout);
    sandbox.expect(0, &format!("{LONG_RUN} --baseline known.toml --seed 2 --out same"));
    sandbox.planted = format!("{spared},key-lacks-alpha-equation");
    sandbox.expect(1, &format!("{LONG_RUN} --baseline known.toml --seed 2 --out another"));
    sandbox.planted = CACHE_FAULT.into();
    let spread =
        sandbox.expect(1, "run --device cpu --no-corpus --cases 1 --baseline known.toml --out spread");
    assert!(spread.stdout.contains("R16G16_UNORM"), "{}", spread.stdout);
}

#[test]
fn a_bug_that_the_baselines_own_driver_has_is_no_regression() {
    let mut sandbox = accepting("");
    sandbox.planted = FAULT.into();
    let regression = |sandbox: &Sandbox, seed| {
        assert_eq!(night(sandbox, 1, seed), ["new"]);
        sandbox.json(format!("{seed}/summary.json"))["devices"][0]["findings"][0]["regression"].take()
    };
    assert_eq!(regression(&sandbox, 2), false);
    edit(&sandbox, |text| text.replace("driver = \"", "driver = \"older than "));
    assert_eq!(regression(&sandbox, 3), json!(null));
}

#[test]
fn garbage_under_a_known_bugs_trigger_is_new() {
    let mut sandbox = accepting(FAULT);
    sandbox.planted = format!("{FAULT},{FAULT}@garbage@on=R8G8_UNORM");
    assert_eq!(night(&sandbox, 1, 2), ["new", "known"]);
}

#[test]
fn another_death_under_a_known_crashs_trigger_is_new() {
    let mut sandbox = accepting("abort");
    sandbox.planted = "segfault".into();
    assert_eq!(night(&sandbox, 1, 2)[0], "new");
    assert!(sandbox.text("2/summary.md").contains("SIGSEGV"));
}

#[test]
fn an_entry_opens_with_what_a_reviewer_needs_and_keeps_its_link_and_note() {
    let mut sandbox = accepting(FAULT);
    let text = sandbox.text("known.toml");
    let entry = text.split_once("[[known]]\n").unwrap().1;
    let keys: Vec<_> = entry.lines().take(6).map(|line| line.split_once(" = ").unwrap().0).collect();
    assert_eq!(keys, ["title", "expected", "observed", "driver", "link", "note"]);
    assert!(text.lines().all(|line| line.len() <= 110), "{text}");

    edit(&sandbox, |text| {
        text.replace("link = \"\"", "link = \"https://example.com/1\"")
            .replace("note = \"\"", "note = 'a \"known\" one'")
    });
    sandbox.planted = format!("{FAULT},{OTHER_FAULT}");
    night(&sandbox, 1, 2);
    sandbox.expect(0, "baseline --update known.toml 2");
    let entries = Baseline::read(&sandbox.path("known.toml")).unwrap().entries;
    let remarks: Vec<_> = entries.iter().map(|entry| (entry.link.as_str(), entry.note.as_str())).collect();
    assert_eq!(remarks, [("https://example.com/1", "a \"known\" one"), ("", "")]);
}

#[test]
fn a_bug_that_moves_to_other_formats_keeps_its_link() {
    let mut sandbox = accepting(&format!("{FAULT}@on=R8G8B8A8_UNORM"));
    edit(&sandbox, |text| text.replace("link = \"\"", "link = \"ticket 1\""));
    sandbox.planted = format!("{FAULT}@off=R8G8B8A8_UNORM");
    assert_eq!(night(&sandbox, 1, 2), ["new", "fixed"]);
    sandbox.expect(0, "baseline --update known.toml 2");
    assert!(sandbox.text("known.toml").contains("link = \"ticket 1\""));
}

#[test]
fn a_fixed_entry_is_red_until_retired_and_then_its_return_is_new() {
    let mut sandbox = accepting(FAULT);
    sandbox.planted.clear();
    assert_eq!(night(&sandbox, 1, 2), ["fixed"]);
    assert!(sandbox.expect(0, "baseline --update known.toml 2").stdout.contains("cpu: retired destblend-"));
    assert!(night(&sandbox, 0, 3).is_empty());
    sandbox.planted = FAULT.into();
    assert_eq!(night(&sandbox, 1, 4), ["new"]);
}

#[test]
fn an_entry_is_not_retired_while_another_run_still_shows_it() {
    let mut sandbox = accepting(FAULT);
    night(&sandbox, 0, 2);
    sandbox.planted.clear();
    night(&sandbox, 1, 3);
    assert!(sandbox.expect(0, "baseline --update known.toml 2 3").stdout.contains("cpu: kept destblend-"));
    assert_eq!(night(&sandbox, 1, 4), ["fixed"]);
}

#[test]
fn another_vendors_entry_accepts_nothing_of_ours_and_survives_an_update() {
    let sandbox = accepting(FAULT);
    edit(&sandbox, |text| text.replace("\"cpu\"", "\"vulkan:1002:73bf:radv\""));
    assert_eq!(night(&sandbox, 1, 2), ["new"]);
    sandbox.expect(0, "baseline --update known.toml 2");
    let text = sandbox.text("known.toml");
    let devices: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("device = ")).collect();
    assert_eq!(devices, ["\"vulkan:1002:73bf:radv\"", "\"cpu\""].repeat(2));
    assert_eq!(night(&sandbox, 0, 3), ["known"]);
}

#[test]
fn an_absent_device_is_not_a_pass() {
    let sandbox = accepting("");
    edit(&sandbox, |text| format!("{text}\n[[tested]]\ndevice = \"cpu:abcd:0001\"\nabilities = []\n"));
    night(&sandbox, 3, 2);
    assert!(sandbox.text("2/summary.md").contains("cpu:abcd:0001, which is absent"));
    assert!(sandbox.expect(3, "baseline --update known.toml 2").stderr.contains("incomplete"));
}

#[test]
fn a_format_that_has_gone_is_red_until_accepted() {
    let mut sandbox = accepting("");
    sandbox.planted = "no-float32".into();
    night(&sandbox, 1, 2);
    assert!(sandbox.text("2/summary.md").contains("R32_FLOAT"));
    assert!(sandbox.expect(0, "baseline --update known.toml 2").stdout.contains("no longer expects R32"));
    night(&sandbox, 0, 3);
}

#[test]
fn comments_and_line_endings_survive_an_update() {
    let mut sandbox = accepting(&format!("{FAULT},{OTHER_FAULT}"));
    let kept = [
        "# Our drivers\n\n# Ticket 2\n[[known]]\ntitle = ",
        "kind = \"mismatch\" # sadly\n",
        "  # What we ship\n  \"R8G8B8A8_UNORM\", # above all\n",
        "# The end\n",
    ];
    edit(&sandbox, |text| {
        let [head, first, second] = text.split("[[known]]").collect::<Vec<_>>()[..] else { panic!("{text}") };
        let text = format!(
            "{head}# Our drivers\n\n# Ticket 1\n[[known]]{first}# Ticket 2\n[[known]]{second}# The end\n"
        );
        let (entries, tested) = text.split_once("[[tested]]").unwrap();
        let entries = entries.replace("kind = \"mismatch\"\n", kept[1]);
        let text = format!(
            "{entries}[[tested]]{}",
            tested.replace("\"R8G8B8A8_UNORM\",", &format!("\n{}", kept[2]))
        );
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    });
    let before = sandbox.text("known.toml");
    assert!(sandbox.expect(0, "baseline --update known.toml first").stdout.contains("unchanged"));
    assert_eq!(sandbox.text("known.toml"), before);

    sandbox.planted = format!("{OTHER_FAULT},stale-BlendOp,no-float32");
    assert_eq!(night(&sandbox, 1, 2), ["new", "known", "fixed"]);
    sandbox.expect(0, "baseline --update known.toml 2");
    let after = sandbox.text("known.toml");
    assert!(kept.iter().all(|kept| after.contains(&kept.replace('\n', "\r\n"))), "{after}");
    assert!(!after.contains("Ticket 1") && !after.contains("R32_FLOAT\""), "{after}");
    assert_eq!(night(&sandbox, 0, 3), ["known", "known"]);
}

#[test]
fn a_broken_baseline_is_refused_by_entry_and_left_alone() {
    let sandbox = accepting(FAULT);
    let good = sandbox.text("known.toml");
    let entry = &good[good.find("[[known]]").unwrap()..good.find("[[tested]]").unwrap()];
    for (from, to, message) in [
        ("title =", "titel =", "known entry 1 (destblend-"),
        ("fails =", "fials =", "unknown field `fials`"),
        ("DestBlend: INV_SRC_ALPHA", "DestBlend: INV_ALPHA", "INV_ALPHA"),
        ("[[tested]]", "[[tsted]]", "unknown field `tsted`"),
        ("[[tested]]", "[[tested]", "line"),
        ("\"DestBlend\": \"INV_SRC_ALPHA\"", "\"DestBlend\": 99", "): the case is invalid"),
        ("device = \"cpu\"", "device = \"metal\"", "vulkan, wgpu, d3d11, d3d12 or cpu"),
        (entry, &entry.repeat(2), "found two"),
        ("format_version = 2", "", "format_version"),
    ] {
        let broken = good.replacen(from, to, 1);
        sandbox.write("known.toml", &broken);
        for arguments in ["baseline --update known.toml first", "run --device cpu --baseline known.toml"] {
            let stderr = sandbox.expect(2, arguments).stderr;
            assert!(stderr.contains("known.toml: ") && stderr.contains(message), "{to}: {stderr}");
        }
        assert_eq!(sandbox.text("known.toml"), broken);
    }
}

#[test]
fn compare_calls_a_finding_fixed_only_after_a_passing_replay() {
    let mut sandbox = accepting(FAULT);
    let fates = |sandbox: &Sandbox, code, second: &str| {
        let printed = sandbox.expect(code, &format!("compare first {second} --json")).stdout;
        let comparison: serde_json::Value = serde_json::from_str(&printed).unwrap();
        Vec::from_iter(
            comparison["findings"].as_array().unwrap().iter().map(|finding| finding["fate"].clone()),
        )
    };
    sandbox.expect(1, &format!("{RUN} --seed 2 --out same"));
    assert_eq!(fates(&sandbox, 0, "same"), ["unchanged"]);

    sandbox.planted = OTHER_FAULT.into();
    sandbox.expect(1, &format!("{RUN} --seed 2 --out other"));
    assert_eq!(night(&sandbox, 1, 3), ["new", "fixed"]);
    assert_eq!(fates(&sandbox, 1, "other"), ["new", "fixed"]);
    assert!(sandbox.expect(1, "compare first other").stdout.contains("1 new, 1 fixed, 0 not retested"));

    // A run may miss a bug that is still there.
    sandbox.planted = FAULT.into();
    assert_eq!(fates(&sandbox, 1, "other"), ["new", "unchanged"]);
    assert_eq!(fates(&sandbox, 1, "3"), ["new", "fixed"]);

    sandbox.planted.clear();
    sandbox.edit_json("other/summary.json", |summary| {
        summary["devices"][0]["driver_version"] = json!("elsewhere")
    });
    assert_eq!(fates(&sandbox, 1, "other"), ["new", "not_retested"]);
    sandbox.expect(3, "run --device cpu:absent --out nothing");
    assert_eq!(fates(&sandbox, 3, "nothing"), ["not_retested"]);
}

#[test]
fn a_spread_to_an_integer_format_is_new_though_the_witness_blends() {
    let fault = "state-compacted-over-unbound-slots";
    let mut sandbox = accepting(&format!("{fault}@off=R16G16_UINT"));
    assert_eq!(night(&sandbox, 0, 2), ["known"]);
    sandbox.planted = fault.into();
    sandbox.expect(1, &format!("{RUN} --baseline known.toml --seed 3 --format R16G16_UINT --out spread"));
}

#[test]
fn a_bug_that_needs_earlier_cases_does_not_accept_one_between_draws() {
    let mut sandbox = accepting(CACHE_FAULT);
    sandbox.planted = format!("{CACHE_FAULT},key-lacks-alpha-to-coverage");
    sandbox.expect(
        1,
        "run --device cpu --no-corpus --cases 2000 --jobs 1 --baseline known.toml --seed 2 --out both",
    );
    assert!(sandbox.files("both/findings").iter().any(|name| name.contains("alphatocoverage")));
}
