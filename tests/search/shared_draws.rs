//! Cases that several workers draw between them.

use crate::faulty::device_with;
use blendfuzz::{
    case::RuleSet,
    generate::Plan,
    kernel, validate,
    worker::{Outcome, Recent, SharedDraws},
};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

#[test]
fn each_outcome_comes_back_in_the_place_of_its_case() {
    let cases = Vec::from_iter(Plan::run(1).cases_at(0..200));
    let cases =
        Vec::from_iter(cases.into_iter().filter_map(|case| validate::admit(case, RuleSet::Direct3d).ok()));
    let (shared, is_done) = (SharedDraws::default(), AtomicBool::new(false));
    let outcomes = thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut helper = device_with(&[]);
                while !is_done.load(Ordering::Relaxed) {
                    shared.work_off(&mut helper, &mut Recent::default());
                    thread::yield_now();
                }
            });
        }
        let outcomes = shared.draw(&mut device_with(&[]), &mut Recent::default(), &cases);
        is_done.store(true, Ordering::Relaxed);
        outcomes.unwrap()
    });
    assert_eq!(outcomes.len(), cases.len());
    for (case, (outcome, _)) in cases.iter().zip(outcomes) {
        assert!(matches!(outcome, Outcome::Drawn(image) if image == kernel::run(case)));
    }
}
