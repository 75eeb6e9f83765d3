use blendfuzz::{
    backend::{
        Backend, BackendKind, DeviceIdentity, DrawError,
        planted::{self, Planted},
    },
    campaign::{Casebook, Replayed, replay},
    case::{Image, json},
    cause::{Cause, Field, Site},
    diagnose::{self, Blame, Layer, StateSetting, Trial, TrialOutcome},
    generate::Plan,
    kernel,
    lower::{Capabilities, Unsupported},
    oracle::Spot,
    report::{Finding, Standing},
    validate::ValidCase,
    worker::{Executor, Halt, InProcess, Job},
};
use serde_json::json;

fn device_with(faults: &[&str]) -> InProcess {
    InProcess(Box::new(Planted::new(faults.iter().map(|name| planted::by_name(name).unwrap()).collect())))
}

fn search(device: &mut InProcess, casebook: &mut Casebook, cases: u64) {
    search_from(3, device, casebook, cases);
}

fn search_from(seed: u64, device: &mut InProcess, casebook: &mut Casebook, cases: u64) {
    for start in (0..cases).step_by(8) {
        let known = casebook.causes().to_vec();
        let job = Job {
            plan: Plan::run(seed),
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

fn first_finding(device: &mut InProcess, cases: u64) -> Finding {
    let mut casebook = Casebook::default();
    search(device, &mut casebook, cases);
    casebook.pages()[0].finding.clone()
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
fn a_fault_that_shows_through_many_states_is_one_finding() {
    for (fault, setting) in
        [("srgb-clear-encoded-twice", "start is clear"), ("a8-by-colour-equation", "format is A8_UNORM")]
    {
        let found = diagnoses(&[fault], 900);
        assert!(found.len() == 1 && found[0].contains(setting), "{fault}: {found:#?}");
    }
}

#[test]
fn two_unexplained_faults_on_different_formats_are_two_findings() {
    let found = diagnoses(&["srgb-clear-encoded-twice", "small-float-source-snapped"], 900);
    assert_eq!(found.len(), 2, "{found:#?}");
}

#[test]
fn no_explanation_is_named_that_fits_by_chance() {
    for (fault, seed, cases, allowed) in [
        ("state-cache-collides", 5, 8, "kept the previous draw's"),
        ("small-float-source-snapped", 4, 400, "none"),
        ("a8-by-colour-equation", 4, 600, "alpha was blended with the colour equation"),
    ] {
        let mut casebook = Casebook::default();
        search_from(seed, &mut device_with(&[fault]), &mut casebook, cases);
        assert!(!casebook.pages().is_empty(), "{fault}");
        for explanation in casebook.pages().iter().filter_map(|page| page.finding.diagnosis.explanation) {
            assert!(explanation.describe().starts_with(allowed), "{fault}: {explanation:?}");
        }
    }
}

/// A CPU device that draws something else than it is given.
struct Meddling(Box<dyn Backend>, fn(&ValidCase) -> Image);

impl Backend for Meddling {
    fn identity(&self) -> &DeviceIdentity {
        self.0.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.0.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.0.supports(case)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        Ok(self.1(case))
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        None
    }
}

/// The findings of some failing cases, met in order.
fn findings_of(draw: fn(&ValidCase) -> Image, cases: &[serde_json::Value]) -> Vec<Finding> {
    let (mut device, mut casebook) =
        (InProcess(Box::new(Meddling(device_with(&[]).0, draw))), Casebook::default());
    for case in cases {
        let case = json::from_value(case.clone()).unwrap();
        let Replayed::Failed { others, .. } = replay(&mut device, &case, &[], 1).unwrap() else { panic!() };
        casebook.settle(&mut device, &others[0], diagnose::DEFAULT_BUDGET, |_, _| Ok::<_, Halt>(())).unwrap();
    }
    casebook.pages().iter().map(|page| page.finding.clone()).collect()
}

#[test]
fn a_shortcut_for_transparent_pixels_is_one_finding_that_says_so() {
    let draw = |case: &ValidCase| {
        let faults = ["SrcBlend-DEST_ALPHA-as-ZERO", "DestBlend-DEST_ALPHA-as-ZERO"];
        let (mut image, wrong) = (kernel::run(case), device_with(&faults).0.draw(case).unwrap());
        for (slot, texels) in image.targets.iter_mut().enumerate() {
            for (index, texel) in texels.iter_mut().enumerate() {
                let spot = Spot { slot, pixel: index / case.samples as usize, ..Spot::default() };
                if Field::SourceOpacity.get(case, Site { draw: 0, spot }) == Some(1) {
                    *texel = wrong.targets[slot][index];
                }
            }
        }
        image
    };
    let cases = ["SrcBlend", "DestBlend"].map(|term| {
        json!({
            "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [100, 0, 0, 200] }],
            "draws": [{ "blend": { "RenderTarget": [{ "BlendEnable": true, term: "DEST_ALPHA" }] }, "outputs": [[0.4, 0, 0, 0]] }],
        })
    });
    let [finding] = &findings_of(draw, &cases)[..] else { panic!("{:#?}", findings_of(draw, &cases)) };
    let summary = &finding.diagnosis.summary;
    assert!(summary.starts_with("DEST_ALPHA in SrcBlend or DestBlend acts as ZERO"), "{summary}");
    assert!(summary.ends_with("source_opacity is transparent"), "{summary}");
}

#[test]
fn a_bug_that_an_earlier_draw_can_set_off_is_reported_where_it_is_set_outright() {
    // Per-sample shading stays on once asked for, and with a scissor it spoils the result.
    let draw = |case: &ValidCase| {
        let mut image = kernel::run(case);
        let mut from_per_sample = case.draws.iter().skip_while(|draw| !draw.per_sample);
        if from_per_sample.any(|draw| draw.scissor) {
            image.targets.iter_mut().flatten().for_each(|texel| texel.0[0] ^= 32);
        }
        image
    };
    let case = json!({
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 0] }],
        "draws": [{ "outputs": [[0, 0, 0, 0]], "per_sample": true }, { "outputs": [[1, 0, 0, 0]], "scissor": true }],
    });
    let findings = findings_of(draw, &[case]);
    let sizes =
        findings.iter().map(|finding| (finding.case.draws.len(), finding.sightings[0].variants.len()));
    assert_eq!(sizes.collect::<Vec<_>>(), [(1, 1)], "{findings:#?}");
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
    let mut accepted = first_finding(&mut device, 300);
    // As if 16-bit UNORM had passed when the bug was accepted.
    let passes = ["R16_UNORM", "R16G16_UNORM", "R16G16B16A16_UNORM"];
    let trigger =
        json!({ "of": "failing", "field": "format", "fails": ["R8G8B8A8_UNORM"], "passes": passes });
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
        serde_json::from_value(
            json!({ "kind": "mismatch", "explanation": null, "trigger": { "conditions": conditions } }),
        )
        .unwrap()
    };
    let multisampled = json!({ "of": "failing", "field": "samples", "fails": ["4"], "passes": ["1"] });
    let scissored = json!({ "of": "failing", "field": "scissor", "fails": ["true"], "passes": ["false"] });
    let mut case = blendfuzz::generate::case_from_bytes(&[]);
    (case.samples, case.draws[0].scissor) = (4, true);
    let parent = cause(json!([multisampled, scissored]));
    let variant = cause(json!([multisampled])).within(&case, &parent);
    case.draws[0].scissor = false;
    assert!(variant.find_in(&case).is_none());
    case.draws[0].scissor = true;
    assert!(variant.find_in(&case).is_some());
}

#[test]
fn a_known_bug_in_one_target_accounts_for_the_coverage_that_it_confuses_in_another() {
    let fault = "dest-alpha-sources-skip-draw";
    let (mut device, mut casebook) = (device_with(&[fault]), Casebook::default());
    search(&mut device, &mut casebook, 600);
    let skipped = json!({ "BlendEnable": true, "SrcBlend": "DEST_ALPHA", "SrcBlendAlpha": "DEST_ALPHA" });
    let entries = json!([{ "RenderTargetWriteMask": 1 }, skipped]);
    let blend =
        json!({ "AlphaToCoverageEnable": true, "IndependentBlendEnable": true, "RenderTarget": entries });
    let target = json!({ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 255] });
    let case = json!({ "targets": [target, target], "draws": [{ "blend": blend, "outputs": [[1, 0, 0, 0.9], [1, 1, 1, 1]] }] });
    let replayed = replay(&mut device, &json::from_value(case).unwrap(), casebook.causes(), 1).unwrap();
    assert!(
        matches!(&replayed, Replayed::Failed { known: Some(_), others } if others.is_empty()),
        "{replayed:#?}"
    );
}

#[test]
fn an_accepted_bug_does_not_accept_another_on_its_format() {
    let mut device = device_with(&["a8-by-colour-equation"]);
    let mut accepted = first_finding(&mut device, 600);
    let conditions = &mut accepted.trigger.as_mut().unwrap().conditions;
    conditions.retain(|condition| condition.field == Field::Format);
    let covering =
        json!({ "of": "failing", "field": "AlphaToCoverageEnable", "fails": ["true"], "passes": ["false"] });
    conditions.push(serde_json::from_value(covering).unwrap());
    (accepted.diagnosis.explanation, accepted.sightings[0].variants) = (None, Vec::new());

    let mut later = Casebook::default();
    later.add(accepted, Standing::Known);
    search(&mut device, &mut later, 600);
    assert!(later.pages().iter().any(|page| page.standing == Standing::New));
}

#[test]
fn wrong_alpha_that_a_later_draw_turns_into_wrong_colour_is_reported_in_alpha() {
    let draw = |case: &ValidCase| device_with(&["SrcBlendAlpha-ZERO-as-ONE"]).0.draw(case).unwrap();
    let blending = |field: &str, factor| json!({ "RenderTarget": [{ "BlendEnable": true, field: factor }] });
    let case = json!({
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 0] }],
        "draws": [
            { "blend": blending("SrcBlendAlpha", "ZERO"), "outputs": [[0, 0, 0, 1]] },
            { "blend": blending("SrcBlend", "DEST_ALPHA"), "outputs": [[1, 0, 0, 0]] },
        ],
    });
    let signatures: Vec<_> =
        findings_of(draw, &[case]).into_iter().map(|finding| finding.signature).collect();
    assert_eq!(signatures, ["srcblendalpha-zero-acts-as-one"]);
}
