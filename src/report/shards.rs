//! Whether shards add up to one search.
//!
//! Each device model is checked apart, so that one merge can take the shards of several kinds of machine.

use super::{Coverage, DeviceSummary, Run, Summary, run::lasting_name};
use crate::{
    backend::Selector,
    generate::{Plan, Shard},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

const MISSING_SHOWN: usize = 16;

/// One device's part of one shard.
struct Part<'a> {
    folder: &'a Path,
    summary: &'a Summary,
    device: &'a DeviceSummary,
}

impl Part<'_> {
    /// The first cases that it left out.
    fn shortfall(&self) -> Option<String> {
        let (plan, finished) = (&self.summary.plan, &self.device.finished.0);
        let ends = std::iter::once(0).chain(finished.iter().map(|range| range.end));
        let gap = ends.zip(finished).find(|(end, next)| *end < next.start);
        let done = self.device.finished.count();
        let what =
            match (gap, plan.clone().in_dialect(self.device.dialect).in_mix(self.device.mix).positions()) {
                (Some((end, next)), _) => format!("has a gap, from position {end} to {}", next.start),
                (None, Some(all)) if done < all => {
                    format!("stopped short, after {done} of its {all} positions")
                }
                _ => return None,
            };
        Some(format!("shard {} in {} {what}", plan.shard, self.folder.display()))
    }
}

fn describe(plan: &Plan) -> String {
    let kind =
        plan.sweep.as_ref().map_or("a run".into(), |sweep| format!("a sweep of {} states", sweep.states()));
    let limit = plan.cases.map(|cases| format!(" limited to {cases} cases")).unwrap_or_default();
    let aim = if plan.aim.only().is_empty() && (plan.sweep.is_some() || plan.aim.is_empty()) {
        String::new()
    } else {
        format!(" with {}", plan.aim)
    };
    let own = if plan.states.is_empty() {
        String::new()
    } else {
        format!(" of {} given states", plan.states.len())
    };
    format!("{kind}{own}{aim}{limit} in {} shards", plan.shard.count)
}

/// A sentence if the parts differ in something that they must share.
fn mix<K: PartialEq>(parts: &[Part], what: &str, of: impl Fn(&Part) -> (K, String)) -> Option<String> {
    let (first, (key, shown)) = (&parts[0], of(&parts[0]));
    let other = parts.iter().find(|part| of(part).0 != key)?;
    let (here, there) = (first.folder.display(), other.folder.display());
    Some(format!("the shards mix {what}: {shown} in {here}, {} in {there}", of(other).1))
}

fn problems_of_model(parts: &[Part]) -> Vec<String> {
    let as_text = |text: String| (text.clone(), text);
    let mixes = [
        mix(parts, "seeds", |part| as_text(part.summary.plan.seed.to_string())),
        // A fingerprint is of its plan's kind of cases, so it means nothing across plans.
        mix(parts, "plans", |part| {
            let plan = &part.summary.plan;
            ((plan.shard.count, Plan { seed: 0, shard: Shard::WHOLE, ..plan.clone() }), describe(plan))
        })
        .or_else(|| {
            mix(parts, "builds of blendfuzz that generate different cases", |part| {
                as_text(format!("generator {}", part.summary.generator.as_deref().unwrap_or("unknown")))
            })
        }),
        mix(parts, "values of --mix", |part| as_text(part.device.mix.to_string())),
        mix(parts, "blendfuzz versions", |part| as_text(part.summary.blendfuzz_version.clone())),
        mix(parts, "driver versions", |part| {
            let device = &part.device.identity;
            as_text(format!("{} ({})", device.driver_version, device.driver_info))
        }),
    ];
    let mut problems: Vec<_> = mixes.into_iter().flatten().collect();
    let mut folders = BTreeMap::new();
    for part in parts {
        let shard = part.summary.plan.shard;
        if let Some(earlier) = folders.insert((shard.count, shard.number), part.folder) {
            let (earlier, later) = (earlier.display(), part.folder.display());
            problems.push(format!("shard {shard} is duplicated, in {earlier} and {later}"));
        }
        problems.extend(part.shortfall());
    }
    let count = parts[0].summary.plan.shard.count;
    let missing = (1..=count).filter(|&number| !folders.contains_key(&(count, number)));
    problems.extend(missing.take(MISSING_SHOWN).map(|number| format!("shard {number}/{count} is missing")));
    problems
}

/// What keeps the shards among some runs from being a whole search.
pub(super) fn problems(runs: &[Run]) -> Vec<String> {
    let mut models = BTreeMap::<Selector, Vec<Part>>::new();
    for run in runs {
        let Some(summary) = run.summary.as_ref().filter(|summary| summary.plan.shard.count > 1) else {
            continue;
        };
        // A machine with two GPUs of one model has still done its shard once.
        let mut seen = BTreeSet::new();
        for device in summary.devices.iter().filter(|device| seen.insert(&device.selector)) {
            models.entry(lasting_name([run], &device.identity)).or_default().push(Part {
                folder: &run.path,
                summary,
                device,
            });
        }
    }
    let of_model = |(model, parts): (_, Vec<Part>)| {
        problems_of_model(&parts).into_iter().map(move |problem| format!("{model}: {problem}"))
    };
    models.into_iter().flat_map(of_model).collect()
}

/// The coverage of a device's widest sweep. Only the shards of one sweep are known not to overlap, so
/// only theirs are added up.
pub(super) fn coverage(parts: &[(&Plan, &DeviceSummary)]) -> Option<Coverage> {
    let together_with = |plan: &Plan| {
        let is_sibling = |other: &Plan| {
            (other.seed, other.shard.count, &other.sweep, &other.aim)
                == (plan.seed, plan.shard.count, &plan.sweep, &plan.aim)
        };
        let siblings = parts.iter().filter(|(other, _)| is_sibling(other));
        let by_shard: BTreeMap<_, _> =
            siblings.filter_map(|(plan, device)| Some((plan.shard.number, device.coverage?))).collect();
        by_shard.into_values().reduce(|total, shard| Coverage {
            space: total.space,
            share: total.share + shard.share,
            unsupported: total.unsupported + shard.unsupported,
            undefined: total.undefined + shard.undefined,
            not_reached: total.not_reached.saturating_sub(shard.space.saturating_sub(shard.not_reached)),
        })
    };
    let judged = |coverage: &Coverage| coverage.share * coverage.space as f64;
    parts.iter().filter_map(|(plan, _)| together_with(plan)).max_by(|a, b| judged(a).total_cmp(&judged(b)))
}
