//! From a baseline's TOML to its entries.

use super::{Baseline, BaselineFile, Entry, Tested};
use crate::{
    case::json::{self, FormatVersion},
    report::StoreError,
    validate::{self, Verdict},
};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeSet, path::Path};
use toml_edit::{DocumentMut, Value as Toml};

/// Far above what a run records. Replays are repeated in proportion, so more would never end.
const MOST_TRIES: u32 = 100_000;

/// A case as a string of JSON. TOML has no `null`, and the string can be given to `replay` as it is.
pub(super) mod json_text {
    use crate::case::{Case, json};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(case: &Case, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{}\n", json::to_pretty(case).trim_end()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Case, D::Error> {
        json::parse(&String::deserialize(deserializer)?).and_then(json::from_value).map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format_version")]
    _version: FormatVersion,
    /// Read one at a time, so that an error can name its entry.
    #[serde(default)]
    known: Vec<Value>,
    #[serde(default)]
    tested: Vec<Tested>,
}

/// TOML's values as JSON's, so that the one reader of every file gives the errors.
fn json_of(value: &Toml) -> Value {
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(items) => items.iter().map(json_of).collect(),
        Toml::InlineTable(table) => table.iter().map(|(key, value)| (key, json_of(value))).collect(),
    }
}

fn entry(value: Value) -> Result<Entry, String> {
    let entry: Entry = json::from_value(value).map_err(|error| error.to_string())?;
    let violations = validate::case(&entry.case);
    if violations.verdict() == Verdict::Invalid {
        return Err(format!("the case is {violations}"));
    }
    if entry.reproduced.tries > MOST_TRIES {
        return Err(format!(
            "reproduced: expected at most {MOST_TRIES} tries, found {}",
            entry.reproduced.tries
        ));
    }
    match entry.causes.first() {
        Some(cause) if cause.kind != entry.kind => {
            Err(format!("expected its first cause to be of kind {}, found {}", entry.kind, cause.kind))
        }
        _ => Ok(entry),
    }
}

fn first_repeat<T: Ord + Copy>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.find(|&item| !seen.insert(item))
}

/// The baseline in a document, with its entries and devices in the document's order.
pub(super) fn baseline(document: &DocumentMut) -> Result<Baseline, String> {
    let value = json_of(&document.as_table().clone().into_inline_table().into());
    let Contents { known, tested, .. } = json::from_value(value).map_err(|error| error.to_string())?;
    let entries = (1..).zip(known).map(|(number, value)| {
        let name = value["signature"].as_str().map(|name| format!(" ({name})")).unwrap_or_default();
        entry(value).map_err(|reason| format!("known entry {number}{name}: {reason}"))
    });
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    if let Some((device, signature)) = first_repeat(entries.iter().map(Entry::key)) {
        return Err(format!("expected one entry named {signature} for {device}, found two"));
    }
    if let Some(device) = first_repeat(tested.iter().map(|tested| &tested.device)) {
        return Err(format!("expected {device} once among the tested devices, found it twice"));
    }
    Ok(Baseline { tested, entries })
}

impl Baseline {
    /// Reads a baseline's file.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        BaselineFile::read(path).map(|file| file.baseline)
    }
}
