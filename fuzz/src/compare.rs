//! Measures a way of choosing inputs: it draws them on `BLENDFUZZ_DEVICE` for `CPU_SECONDS`, then counts
//! the features that they reached and the planted faults that they would have shown.
//!
//! `MUTATOR` is a row of the table in `docs/fuzzing.md`. `COUNTERS` is 1 for feature counters, or 0.
#![no_main]

use blendfuzz::{
    backend::{
        Backend,
        planted::{self, Group, Planted},
    },
    case::{Case, RuleSet},
    bug::Drawn,
    fuzzing::{self, Differential, GeneratedCase, Mutation::*, Mutator},
    kernel, validate,
};
use rustix::time::{ClockId, clock_gettime};
use std::{
    collections::HashSet,
    env, process,
    sync::{LazyLock, Mutex},
};

/// The misread factors and logic ops are many and alike, so one in this many is planted.
const SAMPLING: usize = 8;

static DEVICE: LazyLock<Box<dyn Backend>> =
    LazyLock::new(|| Differential::device_from_environment().expect("the device opens"));
static DRAWN: Mutex<Vec<Case>> = Mutex::new(Vec::new());

static MUTATOR: LazyLock<Mutex<Option<Mutator>>> = LazyLock::new(|| {
    Mutex::new(match setting("MUTATOR").as_str() {
        "bytes" => None,
        "blind" => Some(Mutator::new(&[StartAfresh], 1)),
        "structure" => {
            Some(Mutator::new(&[ChangeField, ChangeField, AddDraw, AddDraw, DuplicateDraw, DropDraw], 1))
        }
        "mixed" => Some(Mutator::new(Mutator::MIX, 1)),
        "chosen" => Some(Mutator::default()),
        other => panic!("MUTATOR: expected bytes, blind, structure, mixed or chosen, found {other}"),
    })
});

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn report(cases: &[Case]) {
    let features: HashSet<_> = cases.iter().flat_map(fuzzing::features).collect();
    let (alike, mut unseen): (Vec<_>, Vec<_>) = planted::catalogue()
        .into_iter()
        .filter(|fault| !fault.group.is_from_fix_commits())
        .partition(|fault| matches!(fault.group, Group::Factor | Group::LogicOp));
    unseen.extend(alike.into_iter().step_by(SAMPLING));
    let mut unseen: Vec<_> = unseen.into_iter().map(|fault| Planted::new(vec![fault])).collect();
    let planted = unseen.len();
    for case in cases.iter().filter_map(|case| validate::admit(case.clone(), RuleSet::Direct3d).ok()) {
        let sound = kernel::run(&case);
        unseen.retain(|device| {
            let image = device.draw(&case).expect("the CPU draws every valid case");
            image == sound || Drawn::judged(case.clone(), image).judgement.wrong.is_empty()
        });
    }
    println!(
        "{} cases, {} features, {} of {planted} faults",
        cases.len(),
        features.len(),
        planted - unseen.len()
    );
}

libfuzzer_sys::fuzz_target!(|input: GeneratedCase| {
    if let Ok(case) = validate::admit(input.0.clone(), DEVICE.identity().rules)
        && let Ok(image) = DEVICE.draw(&case)
    {
        std::hint::black_box(Drawn::judged(case, image));
        if setting("COUNTERS") == "1" {
            blendfuzz_fuzz::count_features(&input.0);
        }
        DRAWN.lock().expect("a panic ends the process").push(input.0);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    // Here and not in the target, where libFuzzer would take an exit for a crash.
    if clock_gettime(ClockId::ProcessCPUTime).tv_sec >= setting("CPU_SECONDS").parse().expect("a number") {
        report(&DRAWN.lock().expect("a panic ends the process"));
        process::exit(0);
    }
    match &mut *MUTATOR.lock().expect("a panic ends the process") {
        Some(mutator) => mutator.mutate(data, size, most, seed),
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});
