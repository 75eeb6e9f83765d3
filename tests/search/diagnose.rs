use blendfuzz::{
    backend::{
        BackendKind, DeviceIdentity,
        planted::{self, Planted},
    },
    campaign::Casebook,
    cause::{Cause, Field},
    diagnose::{self, Blame, Layer, StateSetting, Trial, TrialOutcome},
    generate::Plan,
    report::Standing,
    worker::{Executor, Halt, InProcess, Job},
};

fn device_with(faults: &[&str]) -> InProcess {
    InProcess(Box::new(Planted::new(faults.iter().map(|name| planted::by_name(name).unwrap()).collect())))
}

fn search(device: &mut InProcess, casebook: &mut Casebook, cases: u64) {
    for start in (0..cases).step_by(8) {
        let known = casebook.causes().to_vec();
        let job = Job {
            plan: Plan::run(3),
            positions: start..start + 8,
            batch_size: 1,
            skipped_batches: Vec::new(),
            threads: 1,
            known,
        };
        for suspect in device.search(&job).unwrap().unwrap().suspects {
            casebook.settle(device, &suspect, diagnose::DEFAULT_BUDGET, |_, _| Ok::<_, Halt>(())).unwrap();
        }
    }
}

/// What a search says of a device with these faults, one sentence to a finding, in order.
fn diagnoses(faults: &[&str], cases: u64) -> Vec<String> {
    let mut casebook = Casebook::default();
    search(&mut device_with(faults), &mut casebook, cases);
    let mut summaries: Vec<_> =
        casebook.pages().iter().map(|page| page.finding.diagnosis.summary.clone()).collect();
    summaries.sort();
    summaries
}

#[test]
fn each_kind_of_fault_is_one_finding_with_its_cause() {
    for (fault, cause) in [
        (
            "SrcBlendAlpha-DEST_ALPHA-as-INV_SRC_ALPHA",
            "SrcBlendAlpha DEST_ALPHA acts as INV_SRC_ALPHA, when BlendEnable is true",
        ),
        ("SrcBlend-ZERO-as-INV_BLEND_FACTOR", "SrcBlend ZERO acts as INV_BLEND_FACTOR"),
        ("unclamped-constant", "the constant was not clamped"),
        ("srgb-skips-decode-and-encode", "blended in encoded space"),
        ("stale-RenderTargetWriteMask", "kept the previous draw's write mask"),
        (
            "dest-alpha-sources-skip-draw",
            "nothing was written, when BlendEnable is true; SrcBlend is DEST_ALPHA;",
        ),
        ("logic-op-latched", "an earlier draw's LogicOp stayed on"),
        ("state-of-previous-target", "used the previous target's blend state"),
        (
            "small-float-source-snapped",
            "a wrong result that no explanation fits, when format is R11G11B10_FLOAT;",
        ),
    ] {
        let found = diagnoses(&[fault], 600);
        assert!(found.len() == 1 && found[0].starts_with(cause), "{fault}: {found:#?}");
    }
}

#[test]
fn two_bugs_on_one_factor_are_two_findings() {
    let found = diagnoses(&["SrcBlend-SRC_ALPHA-as-ONE", "DestBlend-SRC_ALPHA-as-DEST_COLOR"], 600);
    let causes: Vec<_> = found.iter().map(|summary| summary.split(',').next().unwrap()).collect();
    assert_eq!(causes, ["DestBlend SRC_ALPHA acts as DEST_COLOR", "SrcBlend SRC_ALPHA acts as ONE"]);
}

#[test]
fn blame_follows_where_else_the_case_fails() {
    use {BackendKind::*, StateSetting::*, TrialOutcome::*};
    let cpu = Cpu.devices().unwrap().remove(0);
    let device =
        |backend, api: &str, vendor_id| DeviceIdentity { backend, api: api.into(), vendor_id, ..cpu.clone() };
    let (raw, wgpu, gl, other_wgpu) = (
        device(Vulkan, "vulkan", 1),
        device(Wgpu, "vulkan", 1),
        device(Wgpu, "gl", 1),
        device(Wgpu, "vulkan", 2),
    );
    for (failed_on, misused, trials, layer) in [
        (&wgpu, false, vec![(&raw, Baked, Fails), (&raw, Dynamic, Fails)], Layer::Driver),
        (&raw, false, vec![(&raw, Baked, Passes), (&raw, Dynamic, Fails)], Layer::DriverDynamicState),
        (&raw, false, vec![(&raw, Baked, Fails), (&raw, Dynamic, Passes)], Layer::DriverBakedState),
        (&wgpu, false, vec![(&raw, Baked, Passes), (&other_wgpu, Baked, Fails)], Layer::Wgpu),
        (&wgpu, false, vec![(&raw, Baked, Passes), (&other_wgpu, Baked, Passes)], Layer::Unknown),
        (&wgpu, false, vec![(&raw, Baked, Untested)], Layer::Unknown),
        (&gl, false, vec![(&raw, Baked, Passes)], Layer::Unknown),
        (&raw, true, vec![(&raw, Baked, Fails)], Layer::Unknown),
    ] {
        let trials = trials.into_iter().map(|(device, state, outcome)| Trial {
            device: device.clone(),
            state,
            outcome,
        });
        let blame = Blame::weigh(failed_on, misused, trials.collect());
        assert_eq!(blame.layer, layer, "{blame:#?}");
    }
}

#[test]
fn an_accepted_bug_that_spreads_to_another_format_is_new() {
    let mut device = device_with(&["unclamped-constant"]);
    let mut first = Casebook::default();
    search(&mut device, &mut first, 300);
    let mut accepted = first.pages()[0].finding.clone();
    // As if 16-bit UNORM had passed when the bug was accepted.
    let passes = ["R16_UNORM", "R16G16_UNORM", "R16G16B16A16_UNORM"];
    let trigger = serde_json::json!({ "of": "failing", "field": "format", "fails": ["R8G8B8A8_UNORM"], "passes": passes });
    let conditions = &mut accepted.trigger.as_mut().unwrap().conditions;
    conditions.retain(|condition| condition.field != Field::Format);
    conditions.push(serde_json::from_value(trigger).unwrap());

    let mut later = Casebook::default();
    later.add(accepted, Standing::Known);
    search(&mut device, &mut later, 3000);
    assert_eq!(
        later.pages().iter().map(|page| page.standing).collect::<Vec<_>>(),
        [Standing::Known, Standing::New]
    );
}

#[test]
fn an_unexplained_variant_claims_nothing_that_its_parent_could_not_cause() {
    let cause = |conditions: serde_json::Value| -> Cause {
        serde_json::from_value(serde_json::json!({ "kind": "mismatch", "explanation": null, "trigger": { "conditions": conditions } })).unwrap()
    };
    let multisampled =
        serde_json::json!({ "of": "failing", "field": "samples", "fails": ["4"], "passes": ["1"] });
    let scissored =
        serde_json::json!({ "of": "failing", "field": "scissor", "fails": ["true"], "passes": ["false"] });
    let mut case = blendfuzz::generate::case_from_bytes(&[]);
    (case.samples, case.draws[0].scissor) = (4, true);
    let parent = cause(serde_json::json!([multisampled, scissored]));
    let variant = cause(serde_json::json!([multisampled])).within(&case, &parent);
    case.draws[0].scissor = false;
    assert!(variant.find_in(&case).is_none());
    case.draws[0].scissor = true;
    assert!(variant.find_in(&case).is_some());
}
