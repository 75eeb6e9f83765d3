use crate::{baseline::FAULT, support::Sandbox};
use blendfuzz::{
    case::{Case, json},
    report::{Baseline, Entry, Finding, Merged, Run, Status, Summary, junit, markdown},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{fs, path::Path};

fn committed(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn sample(name: &str) -> String {
    committed(&format!("tests/samples/v1/{name}"))
}

/// Whether `whole` says all that `part` does. It may have fields that were added since.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(part)) => {
            part.iter().all(|(key, value)| includes(&whole[key], value))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| includes(whole, part))
        }
        _ => whole == part,
    }
}

#[track_caller]
fn open_whole<T: Serialize + DeserializeOwned>(name: &str) -> T {
    let mut stored = json::parse(&sample(name)).unwrap();
    let read: T = json::from_value(stored.clone()).unwrap();
    stored.as_object_mut().unwrap().remove("format_version").unwrap();
    assert!(includes(&json::parse(&json::to_pretty(&read)).unwrap(), &stored), "{name} lost something");
    read
}

/// A sandbox with the sample of a run in `run`, and the sample baseline.
fn with_samples() -> Sandbox {
    let sandbox = Sandbox::planting(FAULT);
    fs::create_dir_all(sandbox.path("run/findings")).unwrap();
    let signature = open_whole::<Finding>("finding.json").signature;
    sandbox.write(&format!("run/findings/{signature}.json"), sample("finding.json"));
    sandbox.write("run/summary.json", sample("summary.json"));
    sandbox.write("baseline.toml", sample("baseline.toml"));
    sandbox
}

#[test]
fn the_samples_of_version_1_open_whole_and_still_work() {
    let finding = open_whole::<Finding>("finding.json");
    assert_eq!(open_whole::<Case>("case.json"), finding.case);
    assert_eq!(open_whole::<Finding>("pending.json").trigger, None);
    let summary = open_whole::<Summary>("summary.json");

    let sandbox = with_samples();
    let baseline = Baseline::read(&sandbox.path("baseline.toml")).unwrap();
    assert_eq!(baseline.entries, [Entry::new(&finding, &finding.sightings[0])]);
    assert_eq!(baseline.tested[0].abilities, summary.devices[0].abilities);
    sandbox.expect(0, "run --device cpu --no-corpus --cases 200 --seed 3 --baseline baseline.toml");
}

#[test]
fn a_newer_version_is_refused_as_such() {
    for (name, file, arguments) in [
        ("case.json", "newer.json", "replay newer.json --device cpu"),
        ("finding.json", "newer.json", "replay newer.json"),
        ("pending.json", "newer.json", "minimize newer.json"),
        ("summary.json", "run/summary.json", "baseline run"),
        ("baseline.toml", "baseline.toml", "run --device cpu --baseline baseline.toml"),
    ] {
        let newer = sample(name)
            .replace("\"format_version\": 1", "\"novelty\": 0, \"format_version\": 2")
            .replace("format_version = 1", "novelty = 0\nformat_version = 2");
        let sandbox = with_samples();
        sandbox.write(file, newer);
        let stderr = sandbox.expect(2, arguments).stderr;
        assert!(stderr.contains(file) && stderr.contains("a newer blendfuzz wrote this file"), "{stderr}");
    }
}

#[test]
fn the_committed_schemas_are_current() {
    for name in ["case", "finding", "summary"] {
        let printed = Sandbox::planting("").expect(0, &format!("schema {name}")).stdout;
        let file = format!("docs/schemas/{name}.schema.json");
        assert!(printed == committed(&file), "run `blendfuzz schema {name} > {file}`");
    }
}

#[test]
fn a_pending_failure_is_red_and_leaves_a_baseline_incomplete() {
    let sandbox = Sandbox::planting("");
    sandbox.expect(0, "run --device cpu --cases 8 --seed 1 --out run");
    fs::create_dir_all(sandbox.path("run/pending")).unwrap();
    sandbox.write("run/pending/left.json", sample("pending.json"));
    let merged = Merged::read(&[sandbox.path("run")]).unwrap();
    assert_eq!(merged.status(), Status::Failed);
    assert!(junit(&merged).contains("<failure") && markdown(&merged).contains("left.json"));
    assert!(sandbox.expect(3, "baseline run").stderr.contains("not minimized"));
    sandbox.expect(1, "compare run run");
}

#[test]
fn a_drivers_text_stays_text() {
    const TEXT: &str = "<b>a|b</b>]]>&\"'''\u{1}\u{85}\n# [x](y)";
    let sandbox = with_samples();
    let file = &sandbox.files("run/findings")[0];
    sandbox.edit_json("run/summary.json", |summary| {
        (summary["devices"][0]["name"], summary["problems"]) = (json!(TEXT), json!([TEXT]));
    });
    sandbox.edit_json(file, |finding| {
        (finding["sightings"][0]["device"]["name"], finding["diagnosis"]["summary"]) =
            (json!(TEXT), json!(TEXT));
        finding["sightings"][0]["fault"] = json!({ "kind": "crash", "detail": TEXT, "output": TEXT });
    });
    let merged = Merged::of(vec![Run::read(&sandbox.path("run")).unwrap()]);
    let (xml, page) = (junit(&merged), markdown(&merged));
    assert!(
        xml.contains("<system-err>&lt;b&gt;a|b") && !xml.contains("<b>") && !xml.contains('\u{1}'),
        "{xml}"
    );
    assert_eq!(
        [page.matches("a\\|b").count(), page.matches("<b>").count(), page.matches("\n# ").count()],
        [3, 0, 0]
    );

    sandbox.write("baseline.toml", sandbox.expect(3, "baseline run").stdout);
    let entries = Baseline::read(&sandbox.path("baseline.toml")).unwrap().entries;
    assert_eq!(entries[0].summary, TEXT.replace(char::is_control, " "));
}
