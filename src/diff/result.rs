//! What a comparison found: its `diff.json`.

use super::{Example, SIDES, tally::Count};
use crate::{
    backend::DeviceIdentity,
    case::{Case, json::FormatVersion},
    format::Format,
    generate::Plan,
    report::{Status, counted},
    worker::{DriverFault, Stage, StateTally},
};
use indicatif::HumanCount;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// How many differing channels each device's own API allows.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Legality {
    /// Both values are legal.
    pub both_legal: u64,
    /// Only the first device's is wrong.
    pub a_wrong: u64,
    /// Only the second's is.
    pub b_wrong: u64,
    /// Both are wrong.
    pub both_wrong: u64,
}

impl Legality {
    /// The count of one channel.
    pub(super) fn of([a, b]: [bool; 2]) -> Self {
        let [both_legal, a_wrong, b_wrong, both_wrong] = [a && b, !a && b, a && !b, !a && !b].map(u64::from);
        Self { both_legal, a_wrong, b_wrong, both_wrong }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.both_legal += other.both_legal;
        self.a_wrong += other.a_wrong;
        self.b_wrong += other.b_wrong;
        self.both_wrong += other.both_wrong;
    }

    /// Which device is wrong, and in how many channels.
    pub fn verdict(&self) -> String {
        let counts = [
            (SIDES[0], "is", self.a_wrong),
            (SIDES[1], "is", self.b_wrong),
            ("both", "are", self.both_wrong),
        ];
        let wrong = counts.into_iter().filter(|&(.., count)| count > 0);
        let parts = Vec::from_iter(
            wrong.map(|(who, verb, count)| format!("{who} {verb} wrong in {}", HumanCount(count))),
        );
        if parts.is_empty() { "both are legal".into() } else { parts.join(", ") }
    }
}

/// How much differs where a field has one value.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    /// The field and its value, such as `SrcBlend SRC_ALPHA`.
    pub field: String,
    /// The channels compared there or, against a recording, the equations.
    pub compared: u64,
    /// Those that differ.
    pub differing: u64,
}

fn percentage(part: u64, whole: u64) -> String {
    match part as f64 / whole.max(1) as f64 * 100.0 {
        share if share > 0.0 && share < 0.1 => "<0.1%".into(),
        share => format!("{share:.1}%"),
    }
}

/// The comparison on one format.
#[derive(Clone, Debug, Serialize)]
pub struct FormatComparison {
    /// The format.
    pub format: Format,
    /// The channels compared.
    pub channels: u64,
    /// Those that differ. A recording shows only a lower bound: one for each equation that changed.
    pub differing: u64,
    /// The widest difference. A recording does not show it.
    pub most_codes: Option<u64>,
    /// The channels left out, since a device's API allows anything there.
    pub undefined: u64,
    /// How many differences fall in each range of widths. `0` is a zero's sign or a NaN's payload, and `NaN` is
    /// a NaN against a number.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub codes: Map<String, Value>,
    /// Whether the differing values are legal. A recording does not show it.
    #[serde(flatten)]
    pub legality: Option<Legality>,
    /// The factors and ops that differ most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub most_different: Vec<Share>,
    /// The equations that changed since a recording.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub equations: Vec<String>,
    /// A small case that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
    #[serde(skip)]
    pub(super) stages: FxHashMap<Stage, Count>,
}

impl FormatComparison {
    /// How much differs, in a few words.
    pub fn extent(&self) -> String {
        let (differing, channels) = (HumanCount(self.differing), HumanCount(self.channels));
        match self.most_codes {
            _ if self.differing == 0 => format!("all {channels} channels agree"),
            None => format!("{differing} of {} equations changed", HumanCount(self.stages.len() as u64)),
            Some(_) => format!(
                "{} of channels differ ({differing} of {channels})",
                percentage(self.differing, self.channels)
            ),
        }
    }

    /// How many differences have each width.
    pub fn widths(&self) -> String {
        let width = |(range, count): (&String, &Value)| {
            let count = HumanCount(count.as_u64().unwrap_or(0));
            match range.as_str() {
                "NaN" => format!("{count} as NaN against a number"),
                "0" => format!("{count} in a zero's sign or a NaN's bits"),
                "1" => format!("{count} by 1 code"),
                "17+" => format!("{count} by 17 to {}", HumanCount(self.most_codes.unwrap_or(0))),
                range => format!("{count} by {}", range.replace('-', " to ")),
            }
        };
        Vec::from_iter(self.codes.iter().map(width)).join(", ")
    }

    /// The first few of the factors and ops that differ most.
    pub fn leaders(&self, count: usize) -> String {
        let share =
            |share: &Share| format!("{} ({})", share.field, percentage(share.differing, share.compared));
        Vec::from_iter(self.most_different.iter().take(count).map(share)).join(", ")
    }
}

/// Cases that one device died or hung on, while the other drew them.
#[derive(Clone, Debug, Serialize)]
pub struct Death {
    /// `A` or `B`.
    pub device: &'static str,
    /// How many there were.
    pub cases: u64,
    /// How the first ended.
    pub fault: DriverFault,
    /// The first, where it is known.
    pub case: Option<Case>,
}

/// What a comparison found.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    format_version: FormatVersion,
    blendfuzz_version: &'static str,
    /// A and B. Against a recording, B is the device that it was made on.
    pub devices: [DeviceIdentity; 2],
    /// Whether B is a recording.
    pub recorded: bool,
    /// The cases that were asked for.
    pub plan: Plan,
    /// Why some of the comparison could not be done.
    pub problems: Vec<String>,
    /// How many cases both drew.
    pub compared: u64,
    /// How many were left out, for each reason.
    pub left_out: BTreeMap<String, u64>,
    /// The deaths of either device.
    pub deaths: Vec<Death>,
    /// What became of each of the user's own states, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub own_states: BTreeMap<String, StateTally>,
    /// Each format that was compared.
    pub formats: Vec<FormatComparison>,
}

impl Comparison {
    pub(super) fn new(devices: [DeviceIdentity; 2], plan: Plan) -> Self {
        Self {
            format_version: FormatVersion,
            blendfuzz_version: crate::VERSION,
            devices,
            recorded: false,
            plan,
            problems: Vec::new(),
            compared: 0,
            left_out: BTreeMap::new(),
            deaths: Vec::new(),
            own_states: BTreeMap::new(),
            formats: Vec::new(),
        }
    }

    pub(super) fn leave_out(&mut self, reason: String, cases: u64) {
        *self.left_out.entry(reason).or_default() += cases;
    }

    /// The formats on which something differs.
    pub fn differing(&self) -> impl Iterator<Item = &FormatComparison> {
        self.formats.iter().filter(|format| format.differing > 0)
    }

    /// The channels compared, over all formats.
    pub fn channels(&self) -> u64 {
        self.formats.iter().map(|format| format.channels).sum()
    }

    /// The exit status.
    pub fn status(&self) -> Status {
        let differs = self.differing().next().is_some() || !self.deaths.is_empty();
        Status::of(differs, self.channels() == 0 || !self.problems.is_empty())
    }

    /// The outcome in a sentence.
    pub fn verdict(&self) -> String {
        match (self.status(), self.differing().count()) {
            (Status::Clean, _) => format!("Every bit agrees, in {} channels.", HumanCount(self.channels())),
            (Status::Failed, 0) => "One device died where the other did not.".into(),
            (Status::Failed, count) => {
                format!("They differ on {count} of {}.", counted(self.formats.len(), "format"))
            }
            _ if self.channels() == 0 => "Nothing could be compared.".into(),
            _ => "No bit differs in what was compared, but the comparison was not done in full.".into(),
        }
    }
}
