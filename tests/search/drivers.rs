//! Generated cases on a real software driver.

use blendfuzz::{
    backend::{OpenOptions, Selector},
    generate::{Dialect, Plan, Sweep},
    worker::{Executor, InProcess, Job},
};

fn search(selector: &str, plan: Plan, cases: u64) -> blendfuzz::worker::JobReport {
    let mut device = InProcess::new(
        selector.parse::<Selector>().unwrap().open(OpenOptions::default().with_validation(true)).unwrap(),
    );
    let job = Job {
        plan,
        positions: 0..cases,
        batch_size: 16,
        skipped_batches: Vec::new(),
        only_batches: None,
        threads: 2,
        known: Vec::new(),
    };
    let report = device.search(&job).unwrap().unwrap();
    assert_eq!(device.take_validation_messages().unwrap(), Some(Vec::new()), "{selector}");
    report
}

#[test]
fn generated_cases_are_clean_under_the_validation_layer() {
    assert!(search("vulkan:llvmpipe", Plan::run(1).in_dialect(Dialect::Vulkan), 120).counts.drawn > 60);
}

#[test]
fn a_sweep_raises_no_alarm_through_either_backend() {
    for selector in ["vulkan:llvmpipe", "wgpu:vulkan:llvmpipe"] {
        let blendable: Vec<_> = <blendfuzz::format::Format as blendfuzz::desc::Enumeration>::ALL
            .iter()
            .copied()
            .filter(|format| format.is_drawn() && format.is_blendable())
            .collect();
        let report =
            search(selector, Plan::run(1).with_sweep(Sweep::new(&blendable, false).unwrap()), 29 * 8);
        assert!(
            report.counts.total().states > 100 && report.buckets.is_empty(),
            "{selector}: {:?}",
            report.buckets
        );
    }
}
