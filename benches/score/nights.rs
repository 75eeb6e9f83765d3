//! Nightly checks: a fault is accepted, and then planted again, alone or with another.

use crate::{
    harness::{Run, blendfuzz, text},
    truth::Truth,
};
use blendfuzz::backend::planted::Fault;
use std::path::Path;

/// What a night has besides the accepted fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    Nothing,
    AnotherBug,
    OneMoreFormat,
    GarbageUnderItsTrigger,
    AnotherDeath,
}

/// A night, and whether it had the colour that it should.
pub struct Night {
    pub news: News,
    pub is_right: bool,
}

/// Accepts what a run found, and runs a night for each of `nights`.
fn after(first: &Run, nights: &[(News, String)], seed: u64) -> Vec<Night> {
    let baseline = first.folder.with_extension("toml");
    std::fs::write(&baseline, blendfuzz("", &["baseline", text(&first.folder)]).1)
        .expect("the scratch folder takes files");
    let night = |(number, (news, planted)): (u64, &(News, String))| {
        let run = Run::new(
            planted,
            100 * seed + number,
            first.folder.with_extension(format!("night-{number}")),
            Some(&baseline),
        );
        // A night that is red only because an entry is fixed has not seen the news.
        let is_right = if *news == News::Nothing {
            run.status == 0
        } else {
            run.status == 1 && !run.findings.is_empty()
        };
        if !is_right {
            println!("night\t{planted}\t{news:?}\texit {}\t{}", run.status, run.signatures());
        }
        Night { news: *news, is_right }
    };
    (1..).zip(nights).map(night).collect()
}

/// The nights that follow a run which found `fault`. `other` is found by itself too.
pub fn of(fault: &Fault, truth: &Truth, first: &Run, other: &Fault, seed: u64, scratch: &Path) -> Vec<Night> {
    let (name, formats) = (&fault.name, truth.formats());
    let format =
        fastrand::Rng::with_seed(seed + name.len() as u64).choice(&formats).filter(|_| formats.len() > 1);
    let mut planted = vec![
        (News::Nothing, name.clone()),
        (News::Nothing, name.clone()),
        (News::AnotherBug, format!("{name},{}", other.name)),
    ];
    if first.findings.iter().all(|(_, finding)| finding.diagnosis.explanation.is_some()) {
        let limit = format.map(|format| format!("@on={format}")).unwrap_or_default();
        planted.push((News::GarbageUnderItsTrigger, format!("{name},{name}@garbage{limit}")));
    }
    let mut nights = after(first, &planted, seed);
    if let Some(format) = format {
        let spared = Run::new(
            &format!("{name}@off={format}"),
            seed,
            scratch.join(format!("{name}-{seed}-spared")),
            None,
        );
        nights.extend(after(&spared, &[(News::OneMoreFormat, name.clone())], seed));
    }
    nights
}

/// The nights after a crash wherever `fault` would strike has been accepted.
pub fn of_death(fault: &Fault, truth: &Truth, seed: u64, scratch: &Path) -> Vec<Night> {
    let (name, abort) = (&fault.name, format!("{}@abort", fault.name));
    let first = Run::new(&abort, seed, scratch.join(format!("{name}-{seed}-abort")), None);
    let mut planted = vec![(News::Nothing, abort.clone()), (News::AnotherDeath, format!("{name}@segfault"))];
    planted.extend(
        truth
            .formats()
            .last()
            .map(|format| (News::AnotherDeath, format!("{name}@device-lost@on={format},{abort}"))),
    );
    after(&first, &planted, seed)
}
