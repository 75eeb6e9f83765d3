//! From a baseline's TOML to its entries.

use super::{Baseline, BaselineFile, Entry, Tested};
use crate::{
    bug::Recurrence,
    case::json::{self, FormatVersion},
    report::{StoreError, migration},
    validate,
};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeSet, path::Path};
use toml_edit::{DocumentMut, Value as Toml};

/// Far above what a run records. Replays are repeated in proportion, so more would never end.
const MOST_TRIES: u32 = 100_000;

/// Parses the cases in an entry. They are strings of JSON, since TOML has no `null` and a string can be given
/// to `replay` as it is.
fn parse_cases(value: &mut Value, is_case: bool) -> Result<(), String> {
    match value {
        Value::String(text) if is_case => {
            *value = json::parse(text).map_err(|error| format!("case: {error}"))?
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| parse_cases(item, is_case))?,
        Value::Object(fields) => fields
            .iter_mut()
            .try_for_each(|(key, item)| parse_cases(item, matches!(key.as_str(), "case" | "history")))?,
        _ => {}
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format_version")]
    _version: FormatVersion<2>,
    /// Read one at a time, so that an error can name its entry.
    #[serde(default)]
    known: Vec<Value>,
    #[serde(default)]
    tested: Vec<Tested>,
}

/// TOML's values as JSON's, so that the one reader of every file gives the errors.
pub(super) fn json_of(value: &Toml) -> Value {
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

fn entry(mut value: Value, is_version_1: bool) -> Result<Entry, String> {
    parse_cases(&mut value, false)?;
    if is_version_1 {
        migration::entry(&mut value)?;
    }
    let entry: Entry = json::from_value(value).map_err(|error| error.to_string())?;
    // A state that a runtime should have refused is illegal on purpose, and is never drawn with.
    let (created, drawn): (Vec<_>, Vec<_>) =
        entry.effects.iter().partition(|bug| bug.effect.disagreement().is_some());
    let mut trials = created.iter().flat_map(|bug| &bug.witnesses).flat_map(|witness| &witness.case);
    trials.try_for_each(|trial| {
        trial.check_shape().map_err(|error| format!("the case is malformed: {error}"))
    })?;
    let witnesses = drawn.iter().flat_map(|bug| &bug.witnesses);
    let mut verdicts =
        witnesses.flat_map(|witness| witness.case.iter().chain(&witness.history)).map(validate::in_any_api);
    if let Some(violations) = verdicts.find_map(Result::err) {
        return Err(format!("the case is {violations}"));
    }
    for bug in &entry.effects {
        match bug.recurs {
            _ if bug.kind() != entry.kind && (bug.has_case() || !bug.unexplored) => {
                return Err(format!("expected effects of kind {}, found {}", entry.kind, bug.kind()));
            }
            Recurrence::Sometimes(rate) if rate.tries > MOST_TRIES => {
                return Err(format!("expected a rate of at most {MOST_TRIES} tries, found {}", rate.tries));
            }
            Recurrence::Never => {}
            _ if bug.witnesses.is_empty() => {
                return Err("expected a witness of each effect, found none".into());
            }
            _ if !bug.unexplored && bug.witnesses.iter().any(|witness| witness.case.is_none()) => {
                return Err("expected a case in each witness, found none".into());
            }
            _ => {}
        }
    }
    if entry.effects.is_empty() { Err("expected an effect, found none".into()) } else { Ok(entry) }
}

fn first_repeat<T: Ord + Copy>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.find(|&item| !seen.insert(item))
}

/// The baseline in a document, with its entries and devices in the document's order.
pub(super) fn baseline(document: &DocumentMut) -> Result<Baseline, String> {
    let mut value = json_of(&document.as_table().clone().into_inline_table().into());
    let is_version_1 = FormatVersion::<1>::is_that_of(&value);
    if is_version_1 {
        value["format_version"] = 2.into();
    }
    let Contents { known, tested, .. } = json::from_value(value).map_err(|error| error.to_string())?;
    let entries = (1..).zip(known).map(|(number, value)| {
        let name = value["signature"].as_str().map(|name| format!(" ({name})")).unwrap_or_default();
        entry(value, is_version_1).map_err(|reason| format!("known entry {number}{name}: {reason}"))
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
