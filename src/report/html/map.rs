//! Which pairs of factors failed in a sweep.

use crate::{
    backend::Selector,
    desc::{Enumeration, Factor},
    report::DeviceSummary,
};

pub(super) struct Cell {
    pub dest: Factor,
    pub failures: u64,
    /// How dark to draw it, as a percentage.
    pub shade: u32,
}

/// One device's failing states in one equation, by source and destination factor.
pub(super) struct FactorMap {
    pub device: Selector,
    pub equation: &'static str,
    pub factors: Vec<Factor>,
    pub rows: Vec<(Factor, Vec<Cell>)>,
    pub most: u64,
}

impl FactorMap {
    /// A map for each equation that had failures.
    pub fn of(device: &DeviceSummary) -> impl Iterator<Item = Self> {
        let failing = &device.counts.failing_factors;
        [("colour", &failing.colour), ("alpha", &failing.alpha)].into_iter().filter_map(
            |(equation, counts)| {
                let most = *counts.values().flat_map(|dests| dests.values()).max()?;
                let legal =
                    Factor::ALL.iter().filter(|factor| equation == "colour" || factor.is_legal_for_alpha());
                let factors: Vec<_> = legal.copied().collect();
                let cell = |src, dest| {
                    let failures = counts.get(&src).and_then(|dests| dests.get(&dest)).copied().unwrap_or(0);
                    // Even one failure must stand out from none.
                    let shade = if failures == 0 { 0.0 } else { 25.0 + 75.0 * failures as f64 / most as f64 };
                    Cell { dest, failures, shade: shade as u32 }
                };
                let row = |&src: &Factor| (src, factors.iter().map(|&dest| cell(src, dest)).collect());
                let rows = factors.iter().map(row).collect();
                Some(Self { device: device.selector.clone(), equation, factors, rows, most })
            },
        )
    }
}
