//! Plants each catalogued fault in turn and measures how well a run finds it.
//!
//! `cargo bench --bench score -- [--seeds N] [NAME-PART...]`

mod answers;

use blendfuzz::{
    backend::planted::{self, Fault, Planted},
    campaign::Casebook,
    case::Case,
    diagnose,
    generate::Plan,
    worker::{Executor, Halt, InProcess, Job},
};
use std::{
    collections::BTreeMap,
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

const MOST_CASES: u64 = 100_000;
/// How long the search goes on after the first finding, to see whether the fault gives a second.
const FURTHER_CASES: u64 = 400;
/// Or until this many causes have been learnt, variants included.
const MOST_CAUSES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Named {
    Right,
    Nothing,
    Wrong,
}

struct Score {
    /// After how many cases the fault was found.
    found_after: Option<u64>,
    findings: usize,
    named: Named,
    /// Whether the first finding is one pixel.
    one_pixel: bool,
    remark: String,
}

fn size(case: &Case) -> String {
    format!("{}px {}t {}d", case.pixel_count(), case.bound_targets().count(), case.draws.len())
}

/// Searches as a run does, batch by batch, with the corpus off.
fn score(fault: &Fault, seed: u64) -> Result<Score, Halt> {
    let mut device = InProcess(Box::new(Planted::new(vec![fault.clone()])));
    let (plan, mut casebook) = (Plan::run(seed), Casebook::default());
    let (mut position, mut found_after) = (0, None);
    while position < found_after.map_or(MOST_CASES, |found| found + FURTHER_CASES)
        && casebook.causes().len() < MOST_CAUSES
    {
        let positions = position..position + plan.unit();
        position = positions.end;
        let job = Job {
            plan: plan.clone(),
            positions,
            batch_size: 1,
            skipped_batches: Vec::new(),
            threads: 1,
            known: casebook.causes().to_vec(),
        };
        for suspect in device.search(&job)?.expect("the planted device never dies").suspects {
            casebook.settle(&mut device, &suspect, diagnose::DEFAULT_BUDGET, |_, _| Ok::<_, Halt>(()))?;
            found_after.get_or_insert(position);
        }
    }
    let findings: Vec<_> = casebook.pages().iter().map(|page| &page.finding).collect();
    let explanations = findings.iter().filter_map(|finding| finding.diagnosis.explanation);
    let named = match explanations
        .map(|explanation| answers::is_right(fault.kind, explanation))
        .reduce(|a, b| a && b)
    {
        Some(true) => Named::Right,
        Some(false) => Named::Wrong,
        None => Named::Nothing,
    };
    let remarks: Vec<_> =
        findings.iter().map(|finding| format!("{} {}", size(&finding.case), finding.signature)).collect();
    let one_pixel = findings.first().is_some_and(|finding| finding.case.pixel_count() == 1);
    Ok(Score { found_after, findings: findings.len(), named, one_pixel, remark: remarks.join(" | ") })
}

fn print_row(group: &str, scores: &[&Score]) {
    let count = |wanted: &dyn Fn(&Score) -> bool| scores.iter().filter(|score| wanted(score)).count();
    let mut cases: Vec<_> = scores.iter().filter_map(|score| score.found_after).collect();
    cases.sort_unstable();
    println!(
        "| {group} | {} | {} | {} | {} | {} | {} | {} | {} | {} |",
        scores.len(),
        cases.len(),
        count(&|score| score.found_after.is_some_and(|cases| cases <= 500)),
        cases.get(cases.len() / 2).unwrap_or(&0),
        cases.last().unwrap_or(&0),
        count(&|score| score.findings == 1),
        count(&|score| score.one_pixel),
        count(&|score| score.named == Named::Right),
        count(&|score| score.named == Named::Wrong),
    );
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench").peekable();
    let seeds: u64 = arguments
        .next_if_eq("--seeds")
        .and_then(|_| arguments.next())
        .map_or(5, |count| count.parse().expect("--seeds takes a number"));
    let parts: Vec<_> = arguments.collect();
    let wanted = |fault: &Fault| {
        parts.is_empty()
            || parts.iter().any(|part| fault.name.contains(part) || fault.group.name().starts_with(part))
    };
    let faults: Vec<_> = planted::catalogue().into_iter().filter(wanted).collect();
    let trials: Vec<_> = (1..=seeds).flat_map(|seed| faults.iter().map(move |fault| (fault, seed))).collect();

    println!("fault\tseed\tfound after\tfindings\tcause named\tpixels, targets, draws and signature of each");
    let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::<_, Vec<_>>::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(&(fault, seed)) = trials.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let score = score(fault, seed).expect("nothing interrupts a device in this process");
                    let found = score.found_after.map_or("never".into(), |cases| cases.to_string());
                    println!(
                        "{}\t{seed}\t{found}\t{}\t{:?}\t{}",
                        fault.name, score.findings, score.named, score.remark
                    );
                    results.lock().unwrap().entry(fault.group).or_default().push(score);
                }
            });
        }
    });

    if parts.is_empty() {
        println!("\nLeft out:");
        planted::left_out().iter().for_each(|(name, reason)| println!("{name}\t{reason}"));
    }
    let results = results.into_inner().unwrap();
    println!(
        "\n| Faults | Trials | Found | Within 500 | Median cases | Most cases | One finding | One pixel | Right cause | Wrong cause |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    results.iter().for_each(|(group, scores)| print_row(group.name(), &scores.iter().collect::<Vec<_>>()));
    let all: Vec<_> = results.values().flatten().collect();
    print_row("all", &all);
    ExitCode::from(u8::from(
        all.iter().any(|score| score.found_after.is_none() || score.named == Named::Wrong),
    ))
}
