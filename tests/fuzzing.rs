//! The fuzz targets' functions, on the corpus and on seeded inputs.
#![cfg(feature = "harness")]

use blendfuzz::{
    backend::{
        Backend, DeviceIdentity, DrawError,
        cpu::Cpu,
        planted::{self, FaultKind, KnownBug, Planted},
    },
    bug::{Bug, Drawn},
    case::{Case, Image, RuleSet, json},
    desc::Factor,
    fuzzing::{self, Differential, Discrepancy, GeneratedCase, RawDescriptor, Reach, Repeats, TinyCase},
    generate::{self, DRAW_BYTES, LAYOUT_BYTES, MOST_DRAWS, case_bytes, case_from_fuzz_input},
    lower::{Capabilities, Unsupported},
    report::{Baseline, Entry, FINDINGS, Finding, PENDING, read_findings},
    validate::{self, ValidCase},
};
use fastrand::Rng;
use serde_json::json;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};
use tempfile::tempdir;

/// The files in a folder of the corpus.
fn seeds(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let seeds: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    assert!(!seeds.is_empty(), "corpus/{folder} is empty");
    seeds
}

/// Runs a target on its seeds, and on copies with a few bytes changed. Returns how many passed.
fn passes(folder: &str, copies: usize, mut target: impl FnMut(&[u8]) -> Result<Reach, Discrepancy>) -> usize {
    let mut passed = 0;
    for (path, seed) in seeds(folder) {
        let mut rng = Rng::with_seed(1);
        for copy in 0..=copies {
            let mut bytes = seed.clone();
            for _ in 0..copy.min(1 + copy % 3) {
                let most = if rng.bool() { u8::MAX } else { 21 };
                bytes[rng.usize(..seed.len())] = rng.u8(..=most);
            }
            let reach = target(&bytes).unwrap_or_else(|error| panic!("{path:?} as {bytes:?}: {error}"));
            passed += usize::from(reach == Reach::Passed);
        }
    }
    passed
}

#[test]
fn the_validator_target_is_clean() {
    assert!(passes("validator", 200, |bytes| fuzzing::validator(&RawDescriptor::from_bytes(bytes))) > 200);
}

#[test]
fn the_readers_target_is_clean() {
    for (path, bytes) in [seeds("readers"), seeds("cases")].concat() {
        assert_eq!(fuzzing::readers(str::from_utf8(&bytes).unwrap()), Ok(Reach::Passed), "{path:?}");
    }
    assert!(
        passes("readers", 200, |bytes| fuzzing::readers(&String::from_utf8_lossy(bytes)))
            > seeds("readers").len()
    );
    assert_eq!(fuzzing::readers(r#"{ "SrcBlnd": 1 }"#), Ok(Reach::Refused));
    for text in [r#"{ "SrcBlend" 1 }"#, "format_version = = 1"] {
        assert_eq!(fuzzing::readers(text), Ok(Reach::Malformed));
    }
}

#[test]
fn the_cpu_target_is_clean() {
    let target = |bytes: &[u8]| fuzzing::cpu(TinyCase::from_bytes(bytes));
    assert!(passes("cpu", 200, target) > 1000);
    let random =
        (0..50_000).map(|index| target(&case_bytes(1, 4 * index)).unwrap_or_else(|e| panic!("{index}: {e}")));
    assert!(random.filter(|&reach| reach == Reach::Passed).count() > 5000);
}

#[test]
fn the_differential_target_is_clean_on_a_sound_device() {
    let out = tempdir().unwrap();
    let mut job = job(Cpu::new(), out.path(), Repeats::Report);
    assert!(passes("differential", 10, |bytes| job.check(&GeneratedCase::from_bytes(bytes).0)) > 50);
    assert_eq!(saved(out.path(), FINDINGS), []);
}

#[test]
fn inputs_print_as_json_that_reads_back() {
    let bytes = case_bytes(2, 0);
    let read = |printed: String| json::parse(&printed).and_then(json::Input::from_value).unwrap();
    assert_eq!(
        read(format!("{:?}", GeneratedCase::from_bytes(&bytes))),
        json::Input::Case(case_from_fuzz_input(&bytes))
    );
    assert!(matches!(read(format!("{:?}", TinyCase::from_bytes(&bytes))), json::Input::Case(_)));
    assert!(matches!(
        read(format!("{:?}", RawDescriptor::from_bytes(&bytes))),
        json::Input::Descriptor(Some(_))
    ));
}

fn fails_on(device: &dyn Backend, case: &ValidCase) -> bool {
    !Drawn::judged(case.clone(), device.draw(case).unwrap()).judgement.wrong.is_empty()
}

#[test]
fn the_readable_cases_are_small_and_valid_and_catch_every_known_bug() {
    assert!(seeds("cases").iter().all(|(_, text)| text.starts_with(b"// ")), "each says what it guards");
    let admit = |case: Case| {
        validate::admit(case.clone(), RuleSet::Direct3d)
            .or_else(|_| validate::admit(case, RuleSet::Vulkan))
            .unwrap()
    };
    let cases: Vec<_> = generate::corpus().into_iter().map(admit).collect();
    assert_eq!(cases.len(), seeds("cases").len());
    assert!(cases.iter().all(|case| case.pixel_count() <= 2 && !fails_on(&Cpu::new(), case)));
    let is_missed = |bug: &&KnownBug| {
        let device = Planted::new(vec![FaultKind::Known(**bug).into()]);
        !cases.iter().any(|case| fails_on(&device, case))
    };
    assert_eq!(KnownBug::ALL.iter().find(is_missed), None);
}

#[test]
fn inputs_reach_large_targets_and_vulkans_own_state() {
    let cases = Vec::from_iter((0..2000).map(|index| case_from_fuzz_input(&case_bytes(5, 4 * index))));
    assert!(cases.iter().any(|case| case.is_large() && case.targets.len() > 1));
    assert!(cases.iter().flat_map(|case| &case.draws).any(|draw| draw.alpha_to_one));
    assert!(!case_from_fuzz_input(&[0; LAYOUT_BYTES + DRAW_BYTES]).is_large());
}

#[test]
fn the_mutator_keeps_to_the_size_that_it_is_given() {
    let mut rng = Rng::with_seed(4);
    for seed in 0..300 {
        let longest = LAYOUT_BYTES + (MOST_DRAWS + 1) * DRAW_BYTES;
        let (size, most) = (rng.usize(..longest), rng.usize(1..longest));
        let mut data: Vec<_> = (0..size.max(most)).map(|_| rng.u8(..)).collect();
        assert!((1..=most).contains(&fuzzing::mutate(&mut data, size, most, seed)));
    }
}

fn one_draw(source: &str, dest: &str, alpha: f32) -> Case {
    let case = json!({
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [204, 102, 51, 153] }],
        "draws": [{
            "blend": { "RenderTarget": [{ "BlendEnable": true, "SrcBlend": source, "DestBlend": dest }] },
            "outputs": [[0.2, 0.6, 0.8, alpha]],
        }],
    });
    json::from_value(case).unwrap()
}

fn job(device: impl Backend + 'static, out: &Path, repeats: Repeats) -> Differential {
    Differential::new(Box::new(device), out, &Baseline::default(), repeats).unwrap()
}

fn saved(out: &Path, subfolder: &str) -> Vec<Finding> {
    read_findings(&out.join(subfolder)).unwrap().into_iter().map(|(_, finding)| finding).collect()
}

/// A device that misreads two factors, is lost on a third, and counts what it is given.
#[derive(Clone)]
struct Faulty {
    device: Planted,
    cases: Arc<AtomicUsize>,
}

impl Faulty {
    fn new() -> Self {
        let faults = ["DestBlend-INV_SRC_ALPHA-as-ONE", "SrcBlend-DEST_COLOR-as-ZERO"];
        Self {
            device: Planted::new(faults.map(|name| planted::by_name(name).unwrap()).into()),
            cases: Arc::default(),
        }
    }

    fn take_count(&self) -> usize {
        self.cases.swap(0, Ordering::Relaxed)
    }
}

impl Backend for Faulty {
    fn identity(&self) -> &DeviceIdentity {
        self.device.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.device.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.device.supports(case)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.cases.fetch_add(1, Ordering::Relaxed);
        if case.states().iter().any(|state| state.targets[0].colour.dest == Factor::InvDestColor) {
            return Err(DrawError::Failed("the device was lost".into()));
        }
        self.device.draw(case)
    }
}

fn accepting(finding: &Finding, bug: Bug) -> Baseline {
    let entry = Entry { kind: bug.kind(), effects: vec![bug], ..Entry::new(finding, &finding.sightings[0]) };
    Baseline { entries: vec![entry], ..Baseline::default() }
}

#[test]
fn jobs_that_share_a_folder_minimize_a_bug_once() {
    let (out, device) = (tempdir().unwrap(), Faulty::new());
    let [mut first, mut second, mut overnight] = [Repeats::Report, Repeats::Report, Repeats::PassOver]
        .map(|repeats| job(device.clone(), out.path(), repeats));
    let found = first.check(&one_draw("SRC_ALPHA", "INV_SRC_ALPHA", 0.4)).unwrap_err();
    let [finding] = &saved(out.path(), FINDINGS)[..] else { panic!("expected one finding") };
    assert!(found.to_string().starts_with(&finding.signature) && finding.minimized, "{found}");
    assert_eq!(finding.case.draws[0].blend.RenderTarget[0].colour().src, Factor::One);
    assert_eq!(saved(out.path(), PENDING), []);

    device.take_count();
    let again = one_draw("ZERO", "INV_SRC_ALPHA", 0.6);
    assert_eq!(second.check(&again), Err(found.clone()));
    assert_eq!(overnight.check(&again), Ok(Reach::Known));
    assert_eq!(device.take_count(), 2);

    assert_ne!(overnight.check(&one_draw("DEST_COLOR", "ZERO", 0.4)).unwrap_err().signature, found.signature);
    assert_eq!(saved(out.path(), FINDINGS).len(), 2);
}

#[test]
fn a_baseline_passes_over_its_own_bugs_alone() {
    let (device, case) = (Faulty::new(), one_draw("SRC_ALPHA", "INV_SRC_ALPHA", 0.4));
    let earlier = tempdir().unwrap();
    job(device.clone(), earlier.path(), Repeats::Report).check(&case).unwrap_err();
    let finding = saved(earlier.path(), FINDINGS).remove(0);
    let witness =
        json!({ "fails": ["DestBlend: INV_SRC_ALPHA"], "passes": ["DestBlend: any but INV_SRC_ALPHA"] });
    let hang =
        json::from_value(json!({ "effect": { "death": { "kind": "timeout" } }, "witnesses": [witness] }))
            .unwrap();
    let mismatch = finding.sightings[0].effects[0].clone();
    for (bug, reach, drawn) in [(mismatch, Reach::Known, 1), (hang, Reach::Refused, 0)] {
        let (out, baseline) = (tempdir().unwrap(), accepting(&finding, bug));
        let mut job =
            Differential::new(Box::new(device.clone()), out.path(), &baseline, Repeats::Report).unwrap();
        device.take_count();
        assert_eq!((job.check(&case), device.take_count()), (Ok(reach), drawn));
        job.check(&one_draw("DEST_COLOR", "ZERO", 0.4)).unwrap_err();
        assert_eq!(saved(out.path(), FINDINGS).len(), 1);
    }
}

#[test]
fn a_lost_device_leaves_a_bounded_number_of_pending_failures_and_is_not_used_again() {
    let (out, device) = (tempdir().unwrap(), Faulty::new());
    for _ in 0..40 {
        let lost =
            job(device.clone(), out.path(), Repeats::PassOver).check(&one_draw("ONE", "INV_DEST_COLOR", 0.4));
        assert!(lost.unwrap_err().signature.starts_with("crash"));
        assert_eq!(device.take_count(), 1);
    }
    assert_eq!(saved(out.path(), PENDING).len(), 32);
}

#[test]
fn a_sanitizers_report_is_left_pending_once_with_the_case_that_was_being_drawn() {
    let out = tempdir().unwrap();
    let mut job = job(Cpu::new(), out.path(), Repeats::Report);
    let (last_words, case) = (job.last_words(), one_draw("ONE", "ONE", 0.4));
    let save = |function: &str, address: u32| {
        let report = format!(
            "==1==ERROR: AddressSanitizer: SEGV on {address}\n    #0 {address:#x} in {function} /a.c:1\n"
        );
        last_words.save(&report).unwrap()
    };
    assert_eq!(save("open", 1), None);
    job.check(&case).unwrap();
    let first = save("blend", 2).unwrap();
    assert_eq!(save("blend", 3).unwrap(), first);
    assert_ne!(save("clear", 2).unwrap(), first);
    let pending = saved(out.path(), PENDING);
    assert!(pending.len() == 2 && pending.iter().all(|finding| finding.case == case));
    let stacks = pending.iter().map(|finding| finding.sightings[0].evidence.fault.clone().unwrap().stack);
    assert!(stacks.into_iter().any(|stack| stack == ["blend at /a.c:1"]));
}
