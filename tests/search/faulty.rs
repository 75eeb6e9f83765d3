//! CPU devices with faults, and searches of them.

use blendfuzz::{
    backend::{
        Backend, DeviceIdentity, DrawError,
        planted::{self, Planted},
    },
    bug::Bug,
    campaign::{KnownBugs, Replay, Replayed},
    case::{Case, Image, RuleSet, json},
    diagnose::{self, Inquiry},
    generate::Plan,
    kernel,
    lower::{Capabilities, Unsupported},
    report::Finding,
    validate::ValidCase,
    worker::{Executor, Halt, InProcess, Job, Suspect},
};
use serde_json::{Value, json};
use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

pub fn device_with(faults: &[&str]) -> InProcess {
    InProcess::new(Box::new(Planted::new(
        faults.iter().map(|name| planted::by_name(name).unwrap()).collect(),
    )))
}

pub fn settle(device: &mut InProcess, known: &mut KnownBugs, suspect: &Suspect) -> Vec<Suspect> {
    let inquiry = Inquiry::new(suspect, diagnose::DEFAULT_BUDGET);
    known.settle(device, &inquiry, None, |_, _| Ok::<_, Halt>(())).unwrap()
}

pub fn search(device: &mut InProcess, cases: u64) -> KnownBugs {
    let mut known = KnownBugs::default();
    for start in (0..cases).step_by(8) {
        let job = Job {
            plan: Plan::run(3),
            positions: start..start + 8,
            batch_size: 1,
            skipped_batches: Vec::new(),
            only_batches: None,
            threads: 1,
            known: known.expectations().to_vec(),
        };
        for suspect in device.search(&job).unwrap().unwrap().suspects {
            settle(device, &mut known, &suspect);
        }
    }
    known
}

pub fn findings(device: &InProcess, known: &KnownBugs) -> Vec<Finding> {
    let verdicts = known.verdicts(device.identity(), device.capabilities(), false);
    verdicts.into_iter().filter_map(|verdict| verdict.finding).collect()
}

/// A CPU device that draws something else than it is given.
struct Meddling<F>(Box<dyn Backend>, F, DeviceIdentity);

impl<F: Fn(&ValidCase) -> Image + Send + Sync> Backend for Meddling<F> {
    fn identity(&self) -> &DeviceIdentity {
        &self.2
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

pub fn meddling(draw: fn(&ValidCase) -> Image) -> InProcess {
    meddling_under(RuleSet::Direct3d, draw)
}

pub fn meddling_under(rules: RuleSet, draw: fn(&ValidCase) -> Image) -> InProcess {
    let backend = device_with(&[]).backend;
    let mut identity = backend.identity().clone();
    identity.rules = rules;
    InProcess::new(Box::new(Meddling(backend, draw, identity)))
}

/// A device with a fault, which may say that it compiles each state, and the count of the cases that it has drawn.
pub fn counting(compiles: bool, fault: &str) -> (InProcess, Arc<AtomicUsize>) {
    let (faulty, count) = (device_with(&[fault]).backend, Arc::new(AtomicUsize::new(0)));
    let (mut identity, own) = (faulty.identity().clone(), count.clone());
    identity.compiles_each_state = compiles;
    let draw = move |case: &ValidCase| {
        own.fetch_add(1, Ordering::Relaxed);
        faulty.draw(case).unwrap()
    };
    (InProcess::new(Box::new(Meddling(device_with(&[]).backend, draw, identity))), count)
}

pub fn replay(device: &mut InProcess, case: &Value, bugs: &[Bug]) -> Replayed {
    Replay { bugs, ..Replay::of_case(&json::from_value(case.clone()).unwrap()) }.on(device).unwrap()
}

/// The findings of some failing cases, met in order.
pub fn findings_of(draw: fn(&ValidCase) -> Image, cases: &[Value]) -> Vec<Finding> {
    let (mut device, mut known) = (meddling(draw), KnownBugs::default());
    for case in cases {
        let Replayed::Failed { others, .. } = replay(&mut device, case, &[]) else { panic!("{case} passes") };
        settle(&mut device, &mut known, &others[0]);
    }
    findings(&device, &known)
}

/// What the kernel draws for a case after an edit.
pub fn drawn_as(case: &ValidCase, edit: impl Fn(&mut Case)) -> Image {
    let mut edited = Case::clone(case);
    edit(&mut edited);
    kernel::run(&blendfuzz::validate::admit(edited, case.rules()).unwrap())
}

pub fn one_draw(format: &str, draw: Value) -> Value {
    json!({ "targets": [{ "format": format, "dest": [100, 0, 0, 200] }], "draws": [draw] })
}

/// Settles a failing case, and every lead that comes of it.
pub fn settled(device: &mut InProcess, case: &Value) -> KnownBugs {
    let Replayed::Failed { others: mut waiting, .. } = replay(device, case, &[]) else {
        panic!("{case} passes")
    };
    let mut known = KnownBugs::default();
    while let Some(suspect) = waiting.pop() {
        waiting.extend(settle(device, &mut known, &suspect));
    }
    known
}
