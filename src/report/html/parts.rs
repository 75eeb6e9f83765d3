//! What the triage page and a comparison's page both show.

use crate::{
    desc::{Enumeration, Factor},
    report::{Reason, counted},
};
use askama::Template;
use std::{collections::BTreeMap, time::SystemTime};

/// A command, with a button that copies it.
#[derive(Template)]
#[template(path = "page/command.html")]
pub(crate) struct Command {
    pub purpose: &'static str,
    pub line: String,
}

/// Why cases were left out.
#[derive(Template)]
#[template(path = "page/reasons.html")]
pub(crate) struct ReasonList(pub Vec<Reason>);

impl ReasonList {
    pub fn of(counts: &BTreeMap<String, u64>) -> Self {
        Self(Reason::grouped(counts))
    }
}

/// What a map says of one pair of factors.
pub(crate) struct Cell {
    /// How much went wrong, on any scale. `None` if the pair is known not to have been tried.
    pub weight: Option<f64>,
    /// The same in words.
    pub words: String,
}

/// One equation's source factors against its destination factors.
#[derive(Template)]
#[template(path = "page/map.html")]
pub(crate) struct FactorMap {
    equation: &'static str,
    factors: Vec<Factor>,
    rows: Vec<(Factor, Vec<(Factor, Cell)>)>,
}

impl FactorMap {
    pub fn new(is_alpha: bool, cell: impl Fn(Factor, Factor) -> Cell) -> Self {
        let factors =
            Vec::from_iter(Factor::ALL.iter().copied().filter(|it| !is_alpha || it.is_legal_for_alpha()));
        let row = |&src: &Factor| (src, factors.iter().map(|&dest| (dest, cell(src, dest))).collect());
        let rows = factors.iter().map(row).collect();
        Self { equation: if is_alpha { "alpha" } else { "colour" }, factors, rows }
    }

    /// The pairs where something went wrong, the worst first.
    fn ranked(&self) -> Vec<(Factor, Factor, &Cell)> {
        let cells =
            self.rows.iter().flat_map(|(src, row)| row.iter().map(|(dest, cell)| (*src, *dest, cell)));
        let mut ranked = Vec::from_iter(cells.filter(|(.., cell)| cell.weight > Some(0.0)));
        ranked.sort_by(|a, b| b.2.weight.unwrap_or(0.0).total_cmp(&a.2.weight.unwrap_or(0.0)));
        ranked
    }

    /// How dark to draw a cell, as a percentage. Even one failure must stand out from none.
    fn shade(&self, cell: &Cell) -> u32 {
        let weights = self.rows.iter().flat_map(|(_, row)| row).filter_map(|(_, cell)| cell.weight);
        let weight = cell.weight.filter(|&weight| weight > 0.0);
        weight.map_or(0, |weight| (25.0 + 75.0 * weight / weights.fold(0.0, f64::max)) as u32)
    }
}

/// An RFC 3339 time in UTC, to the minute. Any other text is left as it is.
pub(crate) fn to_the_minute(time: &str) -> String {
    match (humantime::parse_rfc3339(time), time.get(..10), time.get(11..16)) {
        (Ok(_), Some(day), Some(minute)) => format!("{day} {minute} UTC"),
        _ => time.into(),
    }
}

/// When a page was written, and by what.
pub(crate) fn byline() -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    format!("Written {} by blendfuzz {}.", to_the_minute(&now), crate::VERSION)
}
