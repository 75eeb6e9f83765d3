//! A comparison's page: one file that needs no network. The template escapes all text.

use super::{
    Comparison, SIDES,
    tally::{Count, factors},
};
use crate::{
    case::json,
    desc::{Enumeration, Factor},
    worker::Stage,
};
use askama::Template;
use std::collections::BTreeMap;

/// A case longer than this, in bytes, is left in its file.
const LONGEST_CASE: usize = 8000;
/// How many of a format's changed equations are listed.
const MOST_EQUATIONS: usize = 50;

struct Cell {
    dest: Factor,
    count: Count,
    /// How dark to draw it, as a percentage.
    shade: u32,
}

/// The share that differs in one equation, by source and destination factor, over all formats.
struct FactorMap {
    equation: &'static str,
    factors: Vec<Factor>,
    rows: Vec<(Factor, Vec<Cell>)>,
    /// The highest share, as a percentage.
    most: f64,
}

impl FactorMap {
    fn of(comparison: &Comparison, is_alpha: bool) -> Self {
        let mut counts = BTreeMap::<_, Count>::new();
        for (&stage, &count) in comparison.formats.iter().flat_map(|format| &format.stages) {
            if let (Stage::Colour(equation), false) | (Stage::Alpha(equation), true) = (stage, is_alpha)
                && let Some(pair) = factors(equation)
            {
                counts.entry(pair).or_default().add(count);
            }
        }
        let most = counts.values().map(|count| count.share()).fold(0.0, f64::max);
        let factors =
            Vec::from_iter(Factor::ALL.iter().copied().filter(|it| !is_alpha || it.is_legal_for_alpha()));
        let cell = |src, dest| {
            let count = counts.get(&(src, dest)).copied().unwrap_or_default();
            // Even one difference must stand out from none.
            let shade = if count.differing == 0 { 0.0 } else { 20.0 + 80.0 * count.share() / most };
            Cell { dest, count, shade: shade as u32 }
        };
        let rows =
            factors.iter().map(|&src| (src, factors.iter().map(|&dest| cell(src, dest)).collect())).collect();
        Self { equation: if is_alpha { "alpha" } else { "colour" }, factors, rows, most: most * 100.0 }
    }
}

#[derive(Template)]
#[template(path = "diff/page.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    maps: [FactorMap; 2],
    /// What the maps count.
    unit: &'static str,
}

fn case_text(example: &super::Example) -> Option<String> {
    Some(json::to_pretty(&example.case)).filter(|text| text.len() <= LONGEST_CASE)
}

/// The page of a comparison.
pub fn page(comparison: &Comparison) -> String {
    let maps = [false, true].map(|is_alpha| FactorMap::of(comparison, is_alpha));
    let unit = if comparison.recorded { "equations" } else { "channels" };
    Page { comparison, maps, unit }.render().expect("the page shows only plain data")
}
