//! What was tested on a device, and what was not.

use super::parts::{Cell, FactorMap, ReasonList};
use crate::{
    desc::Enumeration,
    format::{Format, Scalar},
    lower::Feature,
    report::{DeviceLabel, DeviceSummary, Merged, Summary, counted},
};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Tested<'a> {
    pub device: &'a DeviceSummary,
    pub label: DeviceLabel,
    /// The formats that were drawn to and judged, with their numbers of states.
    pub formats: Vec<(Format, u64)>,
    /// All other formats, by the reason.
    pub skipped: BTreeMap<String, Vec<Format>>,
    pub reasons: ReasonList,
    /// Which pairs of factors failed in a sweep, for each equation that had failures.
    pub maps: Vec<FactorMap>,
}

/// The formats that a search set out to draw to.
fn planned(summary: &Summary) -> Vec<Format> {
    match (&summary.plan.sweep, summary.plan.aim.formats()) {
        (Some(sweep), _) => sweep.formats().collect(),
        (None, []) => Format::ALL.into(),
        (None, named) => named.into(),
    }
}

/// Why a device judged nothing on a format that its searches set out to draw to.
fn obstacle(device: &DeviceSummary, reasons: &ReasonList, format: Format) -> String {
    let has_logic_ops = device.abilities.contains(&format!("{:?}", Feature::LogicOp));
    match reasons.0.iter().find(|reason| reason.formats.contains(&format)) {
        Some(reason) => reason.about("these formats"),
        None if !device.abilities.contains(&format.to_string()) => "the device does not offer them".into(),
        None if device.coverage.is_some() && !format.is_blendable() && !has_logic_ops => {
            "a sweep tries only logic ops on them, and the device has none".into()
        }
        None => "the search ended before it had judged a case on them".into(),
    }
}

fn maps(device: &DeviceSummary) -> Vec<FactorMap> {
    let failing = &device.counts.failing_factors;
    let equations = [(false, &failing.colour), (true, &failing.alpha)].into_iter();
    let maps = equations.filter(|(_, counts)| !counts.is_empty()).map(|(is_alpha, counts)| {
        FactorMap::new(is_alpha, |src, dest| {
            let failures = counts.get(&src).and_then(|dests| dests.get(&dest)).copied().unwrap_or(0);
            Cell { weight: Some(failures as f64), words: counted(failures, "failing state") }
        })
    });
    maps.collect()
}

impl<'a> Tested<'a> {
    pub fn of(merged: &Merged, device: &'a DeviceSummary) -> Self {
        let summaries = merged.runs.iter().filter_map(|run| run.summary.as_ref());
        let own = summaries.filter(|summary| summary.devices.iter().any(|it| it.identity == device.identity));
        let only_swept = own.clone().all(|summary| summary.plan.sweep.is_some());
        let planned = BTreeSet::from_iter(own.flat_map(planned));
        let reasons = ReasonList::of(&device.counts.unsupported_reasons);
        let (mut formats, mut skipped) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for &format in Format::ALL {
            let reason = match device.counts.formats.get(&format).filter(|tally| tally.pixels > 0) {
                Some(tally) => {
                    formats.push((format, tally.states));
                    continue;
                }
                None if !format.is_drawn() => "blendfuzz checks their states, but never draws to them".into(),
                None if planned.contains(&format) => obstacle(device, &reasons, format),
                None if only_swept && format.scalar() == Scalar::Sint => {
                    "they have neither blending nor logic ops, which is all that a sweep tries".into()
                }
                None => "--format or --only left them out".into(),
            };
            skipped.entry(reason).or_default().push(format);
        }
        Self {
            device,
            label: DeviceLabel::of(&device.identity),
            formats,
            skipped,
            reasons,
            maps: maps(device),
        }
    }
}
