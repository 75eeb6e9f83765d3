use crate::support::Sandbox;
use serde_json::{Value, json};
use std::fs;

const FAULT: &str = "DestBlend-INV_SRC_ALPHA-as-ONE";
const RUN: &str = "run --device cpu --no-corpus --cases 400";

fn listed(sandbox: &Sandbox, code: i32, folders: &str) -> Value {
    serde_json::from_str(&sandbox.expect(code, &format!("triage --json {folders}")).stdout).unwrap()
}

fn page(sandbox: &Sandbox, folders: &str) -> String {
    sandbox.expect(1, &format!("triage {folders} --html page.html"));
    fs::read_to_string(sandbox.path("page.html")).unwrap()
}

#[test]
fn runs_are_grouped_by_cause_with_new_findings_first() {
    let mut sandbox = Sandbox::planting(FAULT);
    sandbox.expect(1, &format!("{RUN} --seed 1 --out a"));
    sandbox.expect(1, &format!("{RUN} --seed 2 --out b"));
    for folder in ["a", "b"] {
        let mut summary = sandbox.json(format!("{folder}/summary.json"));
        summary["devices"][0]["findings"][0]["standing"] = json!("known");
        sandbox.write(&format!("{folder}/summary.json"), summary.to_string());
    }
    sandbox.expect(0, "triage a b");
    sandbox.planted = "alpha-rev-subtract-zero".into();
    sandbox.expect(1, &format!("{RUN} --seed 3 --out c"));

    let listed = listed(&sandbox, 1, "a b c");
    let findings = listed["findings"].as_array().unwrap();
    let brief: Value =
        findings.iter().map(|finding| json!([finding["standing"], finding["files"]])).collect();
    let files = |folder| sandbox.files(&format!("{folder}/findings"));
    assert_eq!(brief, json!([["new", files("c")], ["known", [files("a")[0], files("b")[0]]]]));
    let text = sandbox.expect(1, "triage a b c").stdout;
    assert!(text.find("NEW mismatch").unwrap() < text.find("known mismatch").unwrap(), "{text}");
    assert!(text.contains("Findings: 1 new, 1 known."), "{text}");
}

#[test]
fn a_missing_shard_or_an_unwritten_report_is_never_a_pass() {
    let sandbox = Sandbox::planting("");
    for shard in [1, 2] {
        sandbox.expect(0, &format!("{RUN} --seed 1 --shard {shard}/2 --out {shard}"));
    }
    assert!(sandbox.expect(3, "triage 1").stdout.contains("NOT DONE"));
    assert_eq!(listed(&sandbox, 0, "1 2")["devices"][0]["cases"], 400);
    let stderr = sandbox.expect(3, "triage 1 2 --html absent/page.html --junit j.xml --markdown m.md").stderr;
    assert!(stderr.contains("cannot write absent/page.html"), "{stderr}");
    assert!(fs::read_to_string(sandbox.path("j.xml")).unwrap().contains("<testsuites"));
    assert!(fs::read_to_string(sandbox.path("m.md")).unwrap().contains("nothing new"));
    assert!(sandbox.expect(2, "triage 1 absent").stderr.contains("absent"));
}

#[test]
fn a_sweeps_page_marks_the_fields_and_factors_that_fail() {
    let sandbox = Sandbox::planting(FAULT);
    sandbox.expect(1, "sweep --device cpu --format R8G8B8A8_UNORM --cases 4000 --seed 1 --out out");
    let page = page(&sandbox, "out");
    assert!(page.contains("<mark>DestBlend</mark>") && !page.contains("<mark>SrcBlendAlpha</mark>"));
    assert!(page.contains("INV_SRC_ALPHA = 1 − source alpha") && page.contains("aria-label=\"observed: #"));
    let cells = page.split("<td style=\"--shade: ").skip(1).map(|cell| cell.split_once('>').unwrap().0);
    let shaded: Vec<_> = cells.filter(|cell| !cell.starts_with("0%")).collect();
    assert!(!shaded.is_empty() && shaded.iter().all(|cell| cell.contains(", INV_SRC_ALPHA: ")), "{shaded:?}");
    assert!(!page.contains(" src=") && !page.contains("<link"), "the page must need no network");
}

#[test]
fn markup_from_a_driver_or_a_file_stays_text() {
    const MARKUP: &str = "\"'></pre></script><img src=x onerror=alert(1)>\u{1b}[2J";
    let sandbox = Sandbox::planting(FAULT);
    sandbox.expect(1, &format!("{RUN} --seed 1 --out out"));
    let file = &sandbox.files("out/findings")[0];
    let (mut finding, mut summary) = (sandbox.json(file), sandbox.json("out/summary.json"));
    let sighting = &mut finding["sightings"][0];
    for name in ["name", "driver_name", "driver_version", "driver_info"] {
        (sighting["device"][name], summary["devices"][0][name]) = (json!(MARKUP), json!(MARKUP));
    }
    sighting["fault"] = json!({ "kind": "crash", "detail": MARKUP, "output": MARKUP, "stack": [MARKUP] });
    (summary["started"], summary["baseline"]) = (json!(MARKUP), json!(MARKUP));
    summary["devices"][0]["unsupported_reasons"] = json!({ MARKUP: 1 });
    sighting["validation"] = json!({ "messages": [MARKUP] });
    sighting["blame"] = json!({ "layer": "driver", "reason": MARKUP, "trials": [] });
    (sighting["emulation"], sighting["dynamic_state"]) = (json!([MARKUP]), json!([MARKUP]));
    (finding["signature"], finding["diagnosis"]["summary"]) = (json!(MARKUP), json!(MARKUP));
    (summary["problems"], summary["devices"][0]["gone"]) = (json!([MARKUP]), json!([MARKUP]));
    sandbox.write(file, finding.to_string());
    sandbox.write("out/summary.json", summary.to_string());
    fs::rename(sandbox.path("out"), sandbox.path("<img>;x")).unwrap();

    let page = page(&sandbox, "<img>;x");
    assert!(page.matches("&#60;img src=x onerror=alert(1)&#62;").count() >= 20);
    assert!(!page.contains("<img") && !page.contains("\"'>"));
    assert_eq!(page.matches("</script>").count(), 1);
    assert!(
        page.contains("blendfuzz export &#39;&#60;img&#62;;x/findings/"),
        "commands must quote their files"
    );
    assert!(!sandbox.expect(1, "triage <img>;x").stdout.contains('\u{1b}'));
}

#[test]
fn a_pending_failure_is_shown_even_if_its_evidence_is_not_of_its_case() {
    let sandbox = Sandbox::planting(FAULT);
    sandbox.expect(1, &format!("{RUN} --seed 1 --out out"));
    let mut finding = sandbox.json(&sandbox.files("out/findings")[0]);
    (finding["minimized"], finding["trigger"]) = (json!(false), Value::Null);
    fs::create_dir_all(sandbox.path("edited/pending")).unwrap();
    for part in ["slot", "pixel", "sample", "channel"] {
        let mut edited = finding.clone();
        edited["sightings"][0]["wrong"][0][part] = json!(99);
        sandbox.write(&format!("edited/pending/{part}.json"), edited.to_string());
    }
    assert_eq!(listed(&sandbox, 1, "edited")["pending"][0]["file"], "edited/pending/channel.json");
    assert_eq!(page(&sandbox, "edited").matches("blendfuzz minimize edited/pending/").count(), 4);
}
