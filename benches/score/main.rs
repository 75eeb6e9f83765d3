//! Plants faults in the CPU device, and measures what `blendfuzz run` makes of them. `docs/score.md` gives the
//! method.
//!
//! `cargo bench --bench score -- [singles] [mixes] [nights] [first] [--compiles [--time T]] [--seeds N] [--keep DIR] [NAME-PART...]`

mod first;
mod harness;
mod nights;
mod truth;
#[path = "../common/usage.rs"]
mod usage;

use blendfuzz::backend::planted::{self, Fault, Group};
use harness::{Run, blendfuzz, on_all_cores, text};
use nights::{News, Night};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::atomic::Ordering,
};
use truth::{Named, Truth};

/// How many of the mutants stand for each of their groups, which would otherwise outweigh all the rest.
const MUTANTS_OF_A_GROUP: usize = 2;
/// Faults with this prefix were written against frozen code, and are scored only when asked for.
const HELD_OUT: &str = "held-out";
const PAIRS: usize = 12;
const TRIPLES: usize = 6;
const DEATHS: usize = 6;

/// What a run made of one fault.
struct Single {
    kind: &'static str,
    findings: usize,
    named: Named,
    left_work: bool,
}

fn kind_of(fault: &Fault) -> &'static str {
    match fault.group {
        group if group.is_from_fix_commits() => group.name(),
        Group::KnownExact | Group::KnownPartial | Group::KnownInsufficient => "known",
        group if fault.description().is_some() => group.name(),
        _ => "mutants",
    }
}

fn faults(wanted: &[String]) -> Vec<Fault> {
    let mut all = planted::catalogue();
    all.retain(|fault| {
        !fault.name.starts_with(HELD_OUT) || wanted.iter().any(|part| part.starts_with(HELD_OUT))
    });
    // A run is not meant to meet these. `tests/cli/sweep.rs` holds a sweep to them.
    all.retain(|fault| fault.group != Group::SweepValues);
    if !wanted.is_empty() {
        all.retain(|fault| wanted.iter().any(|part| fault.name.contains(part) || kind_of(fault) == part));
        return all;
    }
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let mut counts = BTreeMap::<_, usize>::new();
    all.retain(|fault| {
        let count = counts.entry(fault.group).or_default();
        *count += 1;
        kind_of(fault) != "mutants" || *count <= MUTANTS_OF_A_GROUP
    });
    all.sort_by(|a, b| (a.group, &a.name).cmp(&(b.group, &b.name)));
    all
}

fn single(fault: &Fault, seed: u64, scratch: &Path) -> (Single, Run, Truth) {
    let (run, truth) =
        (Run::new(&fault.name, seed, scratch.join(format!("{}-{seed}", fault.name)), None), Truth::of(fault));
    let bugs: Vec<_> = run.findings.iter().flat_map(|(_, finding)| &finding.sightings[0].effects).collect();
    let ((named, share), left_work) = (truth.judge(&bugs), run.left_work());
    let remark = if left_work { "\tunminimized" } else { "" };
    let counts = format!("{} findings\t{} effects", run.findings.len(), bugs.len());
    println!(
        "{}\t{seed}\t{:.1} s\t{counts}\t{named:?} {share:.2}\t{}{remark}",
        fault.name,
        run.seconds,
        run.signatures()
    );
    (Single { kind: kind_of(fault), findings: run.findings.len(), named, left_work }, run, truth)
}

fn print_singles(singles: &[&Single]) {
    println!(
        "\n| Kind | Trials | Found | Findings for each | Exactly one | Most | Cause named | Wrongly | Unminimized |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    singles.iter().for_each(|&single| kinds.entry(single.kind).or_default().push(single));
    for (kind, own) in kinds.into_iter().chain([("all", singles.to_vec())]) {
        let count = |test: &dyn Fn(&Single) -> bool| own.iter().filter(|single| test(single)).count();
        let (found, findings) = (count(&|own| own.findings > 0), own.iter().map(|own| own.findings));
        println!(
            "| {kind} | {} | {found} | {:.2} | {} | {} | {} | {} | {} |",
            own.len(),
            findings.clone().sum::<usize>() as f64 / found.max(1) as f64,
            count(&|own| own.findings == 1),
            findings.max().unwrap_or(0),
            count(&|own| own.named == Named::Rightly),
            count(&|own| own.named == Named::Wrongly),
            count(&|own| own.left_work),
        );
    }
}

/// Whether each fault can be given a finding of its own, from those whose case it fails.
fn most_matched(shown: &[Vec<usize>], taken: &mut Vec<usize>) -> usize {
    let Some((own, rest)) = shown.split_first() else { return 0 };
    let mut most = most_matched(rest, taken);
    for &finding in own {
        if !taken.contains(&finding) {
            taken.push(finding);
            most = most.max(1 + most_matched(rest, taken));
            taken.pop();
        }
    }
    most
}

/// Plants several faults at once. Returns how many there were, how many got a finding of their own, how many
/// findings there were, and whether work was left.
fn mix(faults: &[&Fault], seed: u64, scratch: &Path) -> [usize; 4] {
    let planted = Vec::from_iter(faults.iter().map(|fault| fault.name.as_str())).join(",");
    let run = Run::new(&planted, seed, scratch.join(format!("{planted}-{seed}")), None);
    let shown_by = |fault: &&Fault| {
        let fails = |&index: &usize| blendfuzz(&fault.name, &["replay", text(&run.findings[index].0)]).0 == 1;
        Vec::from_iter((0..run.findings.len()).filter(fails))
    };
    let apart = most_matched(&Vec::from_iter(faults.iter().map(shown_by)), &mut Vec::new());
    println!(
        "{planted}\t{seed}\t{:.1} s\t{apart} told apart\t{} findings\t{}",
        run.seconds,
        run.findings.len(),
        run.signatures()
    );
    [faults.len(), apart, run.findings.len(), run.left_work().into()]
}

fn print_mixes(mixes: &[[usize; 4]]) {
    println!(
        "\n| Planted at once | Trials | Faults | With a finding of their own | Findings | Unminimized |\n|---|--:|--:|--:|--:|--:|"
    );
    for size in [2, 3] {
        let own = mixes.iter().filter(|mix| mix[0] == size);
        let [faults, apart, findings, left] =
            [0, 1, 2, 3].map(|column| own.clone().map(|mix| mix[column]).sum::<usize>());
        println!("| {size} | {} | {faults} | {apart} | {findings} | {left} |", own.count());
    }
}

fn print_nights(nights: &[&Night]) {
    println!("\n| Besides the accepted fault | Should be | Nights | Right |\n|---|---|--:|--:|");
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    nights.iter().for_each(|night| kinds.entry(night.news).or_default().push(night.is_right));
    for (news, own) in kinds {
        let colour = if news == News::Nothing { "green" } else { "red" };
        println!(
            "| {news:?} | {colour} | {} | {} |",
            own.len(),
            own.iter().filter(|&&is_right| is_right).count()
        );
    }
}

fn main() -> ExitCode {
    let (mut seeds, mut kept, mut parts, mut names) = (1, None, Vec::new(), Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--seeds" => {
                seeds = arguments.next().and_then(|count| count.parse().ok()).expect("--seeds takes a number")
            }
            "--compiles" => harness::COMPILES.store(true, Ordering::Relaxed),
            "--time" => _ = harness::FIRST_RUN_TIME.set(arguments.next().expect("--time takes a duration")),
            "--keep" => kept = arguments.next().map(PathBuf::from),
            "singles" | "mixes" | "nights" | "first" => parts.push(argument),
            _ => names.push(argument),
        }
    }
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|own| own == part);
    let (temporary, faults) = (tempfile::tempdir().expect("a scratch folder can be made"), faults(&names));
    let scratch = kept.as_deref().unwrap_or(temporary.path());
    let mut rng = fastrand::Rng::with_seed(2);
    let mut several = |count: usize| {
        let mut all: Vec<_> = faults.iter().collect();
        rng.shuffle(&mut all);
        all.truncate(count);
        all
    };
    let mut has_failed = false;

    let trials = (1..=seeds)
        .flat_map(|seed| faults.iter().map(move |fault| (fault, seed)))
        .filter(|_| wants("singles") || wants("nights"));
    let other_than = |(fault, seed): (&Fault, u64)| {
        // A device with Vulkan's own state follows Vulkan's rules, which allow some of the other faults.
        let is_a_bug_too =
            |other: &Fault| fault.group != Group::VulkanOnly || other.group == Group::VulkanOnly;
        several(faults.len())
            .into_iter()
            .find(|other| *other != fault && is_a_bug_too(other))
            .cloned()
            .map(|other| (other, seed))
    };
    let trials: Vec<_> = trials.clone().zip(trials.map(other_than)).collect();
    let results = on_all_cores(&trials, |((fault, seed), other)| {
        let (single, run, truth) = single(fault, *seed, scratch);
        let other = other.as_ref().filter(|_| wants("nights") && single.findings > 0);
        let nights = other.map(|(other, _)| nights::of(fault, &truth, &run, other, *seed, scratch));
        (single, nights.unwrap_or_default())
    });
    let is_enumerated =
        |fault: &&Fault| matches!(fault.group, Group::Factor | Group::Op | Group::LogicOp) && wants("nights");
    let deaths: Vec<_> = (1..=seeds)
        .flat_map(|seed| faults.iter().filter(is_enumerated).take(DEATHS).map(move |fault| (fault, seed)))
        .collect();
    let deaths =
        on_all_cores(&deaths, |(fault, seed)| nights::of_death(fault, &Truth::of(fault), *seed, scratch));
    let sizes = (1..=seeds).flat_map(|seed| {
        [vec![2; PAIRS], vec![3; TRIPLES]].concat().into_iter().map(move |size| (size, seed))
    });
    let mixes: Vec<_> = sizes.filter(|_| wants("mixes")).map(|(size, seed)| (several(size), seed)).collect();
    let mixes = on_all_cores(&mixes, |(faults, seed)| mix(faults, *seed, scratch));

    if wants("first") {
        first::print(&on_all_cores(&faults, |fault| first::shown(fault, seeds)));
    }
    if wants("singles") {
        print_singles(&Vec::from_iter(results.iter().map(|(single, _)| single)));
        has_failed |= results.iter().any(|(single, _)| single.named == Named::Wrongly || single.left_work);
    }
    if wants("mixes") {
        print_mixes(&mixes);
    }
    if wants("nights") {
        let nights: Vec<_> =
            results.iter().flat_map(|(_, nights)| nights).chain(deaths.iter().flatten()).collect();
        print_nights(&nights);
        has_failed |= nights.iter().any(|night| !night.is_right);
    }
    ExitCode::from(u8::from(has_failed))
}
