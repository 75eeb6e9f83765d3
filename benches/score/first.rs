//! How many cases a run draws before a fault first shows, in each mix.

use crate::truth::failing_batches;
use blendfuzz::{
    backend::planted::Fault,
    generate::{Mix, Plan},
};

/// For each mix, about what a GPU draws in five seconds. A fault that has not shown by then counts as showing then.
const MOST_CASES: [u64; 2] = [6_000, 120_000];
const SEEDS: [u64; 2] = [1, 2];

/// The mean over some seeds, for each of [`Mix::ALL`].
pub fn cases_until_shown(fault: &Fault) -> Vec<f64> {
    let in_mix = |(&mix, most): (&Mix, u64)| {
        let until_shown = |seed| {
            let plan = Plan::run(seed).in_mix(mix);
            failing_batches(fault, plan, most).next().map_or(most, |(cases, _)| cases)
        };
        SEEDS.map(until_shown).iter().sum::<u64>() as f64 / SEEDS.len() as f64
    };
    let cases = Vec::from_iter(Mix::ALL.iter().zip(MOST_CASES).map(in_mix));
    println!("{}\tfirst shown after {cases:.0?} cases", fault.name);
    cases
}

pub fn print(faults: &[Vec<f64>]) {
    println!("\n| Mix | Cases until a fault shows: median | Nine in ten | Most |\n|---|--:|--:|--:|");
    for (index, mix) in Mix::ALL.iter().enumerate() {
        let mut cases = Vec::from_iter(faults.iter().map(|cases| cases[index]));
        cases.sort_by(f64::total_cmp);
        let [median, most_of_them, most] = [5, 9, 10].map(|tenths| cases[(cases.len() - 1) * tenths / 10]);
        println!("| {mix} | {median:.0} | {most_of_them:.0} | {most:.0} |");
    }
}
