//! How soon a fault first shows, in each mix, if its cases were drawn at a GPU's rates.

use crate::truth::{Truth, failing_batches};
use blendfuzz::{
    backend::planted::Fault,
    bug::Drawn,
    format::Format,
    generate::{Mix, Plan},
};

/// How many cases a second an H100 draws that have shaders of their own, and how many that reuse them. See
/// `docs/performance.md`.
const LEADERS_A_SECOND: f64 = 1_150.0;
const FOLLOWERS_A_SECOND: f64 = 33_000.0;
/// A fault that has not shown by then counts as showing then.
const MOST_SECONDS: f64 = 6.0;
/// The first failure is a matter of luck, so a time is the mean over at least this many seeds.
const FEWEST_SEEDS: u64 = 2;

/// The seconds until a fault shows in each of [`Mix::ALL`], as the mean over some seeds.
type Times = [f64; 2];

pub struct Shown {
    anywhere: Times,
    /// On one of its formats, chosen at random. Real bugs are often that narrow.
    on_one_format: Option<Times>,
}

/// The time at which each of a run's cases has been drawn, up to the limit.
fn clock(mix: Mix) -> Vec<f64> {
    let costs = (0..).map(|index| 1.0 / if mix.leads(index) { LEADERS_A_SECOND } else { FOLLOWERS_A_SECOND });
    let ends = costs.scan(0.0, |elapsed, cost| {
        *elapsed += cost;
        Some(*elapsed)
    });
    ends.take_while(|&elapsed| elapsed < MOST_SECONDS).collect()
}

fn times(fault: &Fault, format: Option<Format>, seeds: u64) -> Times {
    let shows = |drawn: &Drawn| {
        let mut targets = drawn.judgement.wrong.iter().filter_map(|spot| drawn.case.target(spot.slot));
        targets.any(|target| format.is_none_or(|format| format == target.format))
    };
    [Mix::Software, Mix::Gpu].map(|mix| {
        let clock = clock(mix);
        let until_shown = |seed| {
            let mut failing = failing_batches(fault, Plan::run(seed).in_mix(mix), clock.len() as u64);
            failing.find(|(_, drawn)| shows(drawn)).map_or(MOST_SECONDS, |(last, _)| clock[last as usize])
        };
        (1..=seeds).map(until_shown).sum::<f64>() / seeds as f64
    })
}

pub fn shown(fault: &Fault, seeds: u64) -> Shown {
    let formats = Truth::of(fault).formats();
    let format = fastrand::Rng::with_seed(fault.name.len() as u64).choice(formats);
    let anywhere = times(fault, None, seeds.max(FEWEST_SEEDS));
    // These take ten times as many cases.
    let on_one_format = format.map(|format| times(fault, Some(format), FEWEST_SEEDS));
    println!("{}\tshown after {anywhere:.3?} s\ton {format:?} after {on_one_format:.3?} s", fault.name);
    Shown { anywhere, on_one_format }
}

pub fn print(faults: &[Shown]) {
    println!(
        "\n| Fault | Mix | Seconds: median | Mean | Nine in ten | Never shown | Sooner than in the other mix |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    let anywhere = Vec::from_iter(faults.iter().map(|fault| fault.anywhere));
    let on_one_format = Vec::from_iter(faults.iter().filter_map(|fault| fault.on_one_format));
    for (name, all) in [("as it is", anywhere), ("on one format", on_one_format)] {
        for (index, mix) in Mix::ALL.iter().enumerate().filter(|_| !all.is_empty()) {
            let mut own = Vec::from_iter(all.iter().map(|times| times[index]));
            own.sort_by(f64::total_cmp);
            let [median, most] = [5, 9].map(|tenths| own[(own.len() - 1) * tenths / 10]);
            let (count, mean) = (own.len(), own.iter().sum::<f64>() / own.len() as f64);
            let missed = own.iter().filter(|&&seconds| seconds == MOST_SECONDS).count();
            let sooner = all.iter().filter(|times| times[index] < times[1 - index]).count();
            println!(
                "| {name} | {mix} | {median:.3} | {mean:.3} | {most:.2} | {missed} | {sooner} of {count} |"
            );
        }
    }
}
