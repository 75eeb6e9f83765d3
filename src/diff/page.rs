//! A comparison's page: one file that needs no network. The template escapes all text.

use super::{
    Comparison, Example, FormatComparison, SIDES,
    tally::{Count, factors},
};
use crate::{
    case::json,
    report::{
        DeviceLabel, Status, counted,
        html::parts::{Cell, Command, FactorMap, ReasonList, byline},
        quoted, thousands,
    },
    worker::Stage,
};
use askama::Template;
use std::{collections::BTreeMap, fmt::Display};

/// A case longer than this, in bytes, is left in its file.
const LONGEST_CASE: usize = 8000;
/// How many of a format's changed equations are listed.
const MOST_EQUATIONS: usize = 50;

/// The share that differs in one equation, by source and destination factor, over all formats.
fn map(comparison: &Comparison, is_alpha: bool, unit: &str) -> FactorMap {
    let mut counts = BTreeMap::<_, Count>::new();
    for (&stage, &count) in comparison.formats.iter().flat_map(|format| &format.stages) {
        if let (Stage::Colour(equation), false) | (Stage::Alpha(equation), true) = (stage, is_alpha)
            && let Some(pair) = factors(equation)
        {
            counts.entry(pair).or_default().add(count);
        }
    }
    FactorMap::new(is_alpha, |src, dest| match counts.get(&(src, dest)).filter(|count| count.compared > 0) {
        None => Cell { weight: None, words: "not compared".into() },
        Some(count) => Cell {
            weight: Some(count.share()),
            words: format!("{} of {}", thousands(count.differing), counted(count.compared, unit)),
        },
    })
}

#[derive(Template)]
#[template(path = "diff/page.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    maps: [FactorMap; 2],
    /// What the maps count.
    unit: &'static str,
}

impl Page<'_> {
    /// The formats that differ, with those on which a device is wrong first.
    fn worst_first(&self) -> Vec<&FormatComparison> {
        let mut formats = Vec::from_iter(self.comparison.differing());
        formats.sort_by_key(|it| it.legality.is_some_and(|legality| legality.both_legal == it.differing));
        formats
    }

    /// The command that draws a file of `examples/` on both devices.
    fn replay(&self, name: impl Display) -> Command {
        let selectors = self.comparison.devices.iter().map(|device| device.selector().to_string());
        let options = selectors.map(|selector| format!(" --device {}", quoted(selector.as_ref())));
        let line = format!("blendfuzz replay --explain examples/{name}.json{}", String::from_iter(options));
        Command { purpose: "Draw it on both", line }
    }
}

fn case_text(example: &Example) -> Option<String> {
    Some(json::to_pretty(&example.case)).filter(|text| text.len() <= LONGEST_CASE)
}

/// The page of a comparison.
pub fn page(comparison: &Comparison) -> String {
    let unit = if comparison.recorded { "equation" } else { "channel" };
    let maps = [false, true].map(|is_alpha| map(comparison, is_alpha, unit));
    Page { comparison, maps, unit }.to_string()
}
