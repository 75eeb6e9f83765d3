use crate::{
    baseline::FAULT,
    support::{Sandbox, finish},
};
use blendfuzz::{
    backend::{DeviceIdentity, StackLayer},
    bug::Bug,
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
    committed(&format!("tests/samples/v2/{name}"))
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

/// Opens a sample, and checks that writing it again loses nothing but what `moved` takes out of it.
#[track_caller]
fn open_whole<T: Serialize + DeserializeOwned>(
    version: u32,
    name: &str,
    moved: impl FnOnce(&mut Value),
) -> T {
    let mut stored = json::parse(&committed(&format!("tests/samples/v{version}/{name}"))).unwrap();
    let read: T = json::from_value(stored.clone()).unwrap();
    stored.as_object_mut().unwrap().remove("format_version").unwrap();
    moved(&mut stored);
    assert!(includes(&json::parse(&json::to_pretty(&read)).unwrap(), &stored), "{name} lost something");
    read
}

/// A sandbox with the sample of a run in `run`, and the sample baseline.
fn with_samples(version: u32) -> Sandbox {
    let (sandbox, sample) =
        (Sandbox::planting(FAULT), |name| committed(&format!("tests/samples/v{version}/{name}")));
    fs::create_dir_all(sandbox.path("run/findings")).unwrap();
    let signature = json::parse(&sample("finding.json")).unwrap()["signature"].take();
    sandbox.write(&format!("run/findings/{}.json", signature.as_str().unwrap()), sample("finding.json"));
    sandbox.write("run/summary.json", sample("summary.json"));
    sandbox.write("baseline.toml", sample("baseline.toml"));
    sandbox
}

const NIGHT: &str = "run --device cpu --no-corpus --cases 200 --seed 3 --baseline baseline.toml";

#[test]
fn the_samples_of_version_2_open_whole_and_still_work() {
    let finding: Finding = open_whole(2, "finding.json", |_| ());
    assert_eq!(open_whole::<Finding>(2, "pending.json", |_| ()).trigger, None);
    let summary: Summary = open_whole(2, "summary.json", |_| ());

    let sandbox = with_samples(2);
    let baseline = Baseline::read(&sandbox.path("baseline.toml")).unwrap();
    let effects = finding.sightings[0].effects.iter().map(Bug::pruned).collect();
    assert_eq!(baseline.entries, [Entry { effects, ..Entry::new(&finding, &finding.sightings[0]) }]);
    assert_eq!(baseline.tested[0].abilities, summary.devices[0].abilities);
    sandbox.expect(0, NIGHT);
}

#[test]
fn the_samples_of_version_1_open_whole_and_still_work() {
    let finding: Finding = open_whole(1, "finding.json", |stored| {
        stored["diagnosis"].as_object_mut().unwrap().remove("explanation").unwrap();
    });
    assert_eq!(finding.sightings[0].effects[0].title(), "DestBlend INV_SRC_ALPHA acts as ONE");
    assert_eq!(open_whole::<Case>(1, "case.json", |_| ()), finding.case);
    assert_eq!(open_whole::<Finding>(1, "pending.json", |_| ()).trigger, None);
    let summary: Summary = open_whole(1, "summary.json", |_| ());

    let sandbox = with_samples(1);
    let baseline = Baseline::read(&sandbox.path("baseline.toml")).unwrap();
    let [entry] = &baseline.entries[..] else { panic!("{baseline:?}") };
    assert_eq!((&entry.signature, &entry.title), (&finding.signature, &finding.diagnosis.summary));
    let (own, found) = (&entry.effects[0], &finding.sightings[0].effects[0]);
    assert_eq!((&own.effect, own.trigger()), (&found.effect, found.trigger()));
    assert_eq!(entry.effects[0].witnesses[0].case.as_ref(), Some(&finding.case));
    assert_eq!(baseline.tested[0].abilities, summary.devices[0].abilities);
    sandbox.expect(0, NIGHT);
    sandbox.expect(0, "compare run run");
}

#[test]
fn updating_a_baseline_of_version_1_stores_what_was_learnt_and_keeps_its_comments() {
    let mut sandbox = with_samples(1);
    sandbox
        .write("baseline.toml", sandbox.text("baseline.toml").replace("[[known]]", "# Ticket 1\n[[known]]"));
    let entry = |sandbox: &Sandbox| Baseline::read(&sandbox.path("baseline.toml")).unwrap().entries.remove(0);
    let before = entry(&sandbox);
    sandbox.planted = format!("{FAULT}@off=R16G16_UNORM");
    sandbox.expect(0, &format!("{NIGHT} --out night"));
    sandbox.expect(0, "baseline --update baseline.toml night");
    let (after, text) = (entry(&sandbox), sandbox.text("baseline.toml"));
    assert!(text.contains("format_version = 2") && text.contains("# Ticket 1\n[[known]]"), "{text}");
    assert_eq!(
        (&after.signature, before.effects[0].unexplored, after.effects[0].unexplored),
        (&before.signature, true, false)
    );
    sandbox.expect(0, NIGHT);
    sandbox.planted = FAULT.into();
    sandbox.expect(1, NIGHT);
}

#[test]
fn updating_a_baseline_of_version_1_keeps_a_variant_that_exploring_misses() {
    let mut sandbox = with_samples(1);
    let variant = r#"[[known.causes]]
kind = "mismatch"
trigger.conditions = [{ of = "failing", field = "SrcBlend", fails = ["DEST_COLOR"], passes = [] }]
explanation = { name = "factor_acts_as", factor = "DEST_COLOR", acts_as = "ZERO", term = "source", channels = "colour" }
[[tested]]"#;
    sandbox.write("baseline.toml", sandbox.text("baseline.toml").replace("[[tested]]", variant));
    sandbox.planted = format!("{FAULT},SrcBlend-DEST_COLOR-as-ZERO");
    sandbox.expect(0, &format!("{NIGHT} --out night"));
    sandbox.expect(0, "baseline --update baseline.toml night");
    sandbox.expect(0, NIGHT);
}

#[test]
fn a_run_of_version_1_adds_its_variants_to_a_baseline_that_lacks_them() {
    let sandbox = with_samples(1);
    sandbox.edit_json(&sandbox.files("run/findings")[0], |finding| {
        finding["sightings"][0]["variants"] = json!([{ "kind": "mismatch", "trigger": finding["trigger"] }]);
    });
    sandbox.expect(0, "baseline --update baseline.toml run");
    let entries = Baseline::read(&sandbox.path("baseline.toml")).unwrap().entries;
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.effects.len())), [2]);
    assert!(sandbox.expect(0, "baseline --update baseline.toml run").stdout.contains("unchanged"));
}

#[test]
fn real_findings_of_version_1_keep_their_variants_and_unlike_crashes_stay_apart() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/v1/real");
    for (file, finding) in Run::read(&folder).unwrap().findings {
        let stored = json::parse(&fs::read_to_string(&file).unwrap()).unwrap();
        let variants = stored["sightings"][0]["variants"].as_array().map_or(0, Vec::len);
        assert!(finding.sightings[0].effects.len() > variants, "{}", file.display());
    }
    let listed = finish(1, Sandbox::planting("").command("triage --json").arg(&folder)).stdout;
    let listed = json::parse(&listed).unwrap();
    assert_eq!(
        listed["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "crash").count(),
        2
    );
}

#[test]
fn emulations_that_were_stored_as_sentences_become_values() {
    let sentences = json!([
        "Target 0, B8G8R8X8_UNORM, is drawn as B8G8R8A8_UNORM with alpha held at 1 and masked off.",
        "Target 1, A8_UNORM, is drawn as R8_UNORM with its alpha and alpha equation moved to red.",
        "Target 2, B8G8R8X8_UNORM_SRGB, is drawn as B8G8R8A8_UNORM_SRGB with alpha held at 1 and masked off.",
        "Multisampled targets get their starting contents from an unblended draw.",
        "Each draw reaches a pixel past the targets, and a scissor confines it.",
        "The blend constant's alpha is copied to its colour and read as BLEND_FACTOR.",
        "Somebody's remark.",
    ]);
    let values = json!([
        "x8_as_a8",
        "a8_as_r8",
        "alpha_factor_as_blend_factor",
        "upload_by_draw",
        "oversized_viewport",
        "Somebody's remark.",
    ]);
    for version in [1, 2] {
        let mut stored = json::parse(&committed(&format!("tests/samples/v{version}/finding.json"))).unwrap();
        stored["sightings"][0]["emulation"] = sentences.clone();
        let finding: Finding = json::from_value(stored).unwrap();
        let written = json::parse(&json::to_pretty(&finding)).unwrap();
        assert_eq!(written["sightings"][0]["emulation"], values);
        assert_eq!(
            json::from_value::<Finding>(written).unwrap().sightings[0].emulation,
            finding.sightings[0].emulation
        );
    }
}

#[test]
fn a_device_from_before_stacks_were_stored_keeps_its_rules_and_layers() {
    let read = |backend: &str, finite_math: bool| -> DeviceIdentity {
        let mut device =
            json::parse(&committed("tests/samples/v1/finding.json")).unwrap()["sightings"][0]["device"]
                .take();
        (device["backend"], device["finite_math"]) = (backend.into(), finite_math.into());
        device["backend_version"] = "wgpu 31".into();
        json::from_value(device).unwrap()
    };
    let devices = [read("vulkan", false), read("vulkan", true), read("wgpu", false), read("cpu", false)];
    assert_eq!(
        devices.each_ref().map(|device| (
            device.rules.name(),
            device.compiles_each_state,
            device.layers.len()
        )),
        [("vulkan", true, 0), ("vulkan-finite-math", true, 0), ("webgpu", true, 1), ("d3d", false, 0)]
    );
    assert_eq!(devices[2].layers[0], StackLayer { name: "wgpu".into(), version: "31".into() });
}

#[test]
fn a_newer_version_is_refused_as_such() {
    for (name, file, arguments) in [
        ("../v1/case.json", "newer.json", "replay newer.json --device cpu"),
        ("finding.json", "newer.json", "replay newer.json"),
        ("pending.json", "newer.json", "minimize newer.json"),
        ("summary.json", "run/summary.json", "baseline run"),
        ("baseline.toml", "baseline.toml", "run --device cpu --baseline baseline.toml"),
    ] {
        let newer = sample(name)
            .replace("\"format_version\": ", "\"novelty\": 0, \"format_version\": 1")
            .replace("format_version = ", "novelty = 0\nformat_version = 1");
        let sandbox = with_samples(2);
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
    const TEXT: &str = "<b>a|b</b>]]>&\"'''\u{1}\u{85}\u{fffe}\u{ffff}\n# [x](y)";
    let sandbox = with_samples(1);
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
        xml.contains("<system-err>&lt;b&gt;a|b")
            && !xml.contains("<b>")
            && !xml.contains(['\u{1}', '\u{fffe}', '\u{ffff}']),
        "{xml}"
    );
    assert_eq!(
        [page.matches("a\\|b").count(), page.matches("<b>").count(), page.matches("\n# ").count()],
        [2, 0, 0]
    );
    assert!(page.contains(r"is refused: \# \[x\](y)"), "{page}");

    sandbox.write("baseline.toml", sandbox.expect(3, "baseline run").stdout);
    let entries = Baseline::read(&sandbox.path("baseline.toml")).unwrap().entries;
    assert!(entries[0].title.contains("is refused: # [x](y)"), "{}", entries[0].title);
}
