//! Lays an entry out for review: words first, and then what machines read, in few and short lines.

use super::Entry;
use crate::{bug::fill, case::Case};
use serde_json::{Value as Json, json};
use toml_edit::{Array, Item, Table, Value};

/// The longest line.
pub(super) const WIDTH: usize = 110;

/// Takes out of a case's JSON the fields that it would have without them.
fn drop_defaults(case: &mut Json) {
    let defaults = json!({ "api": "d3d12", "samples": 1, "blend_factor": [1, 1, 1, 1], "sample_mask": u32::MAX, "blend": { "RenderTarget": [{}] } });
    let drop = |object: &mut Json| {
        object
            .as_object_mut()
            .into_iter()
            .for_each(|object| object.retain(|key, value| defaults.get(key) != Some(value)))
    };
    let has_level = case.get("feature_level").is_some();
    case["draws"].as_array_mut().into_iter().flatten().for_each(drop);
    // Below feature level 11_0 the default API is another.
    if !has_level {
        drop(case);
    }
}

/// A case as a string of JSON, wrapped.
fn case_text(case: &Case) -> Value {
    let mut json = json!(case);
    drop_defaults(&mut json);
    // No string in a case holds a comma or a quote of either kind.
    let parts =
        Vec::from_iter(json.to_string().replace("\":", "\": ").split_inclusive(',').map(String::from));
    let text = format!("'''\n{}'''", fill(parts, " ", WIDTH - 3).join("\n"));
    text.parse().expect("the text is a literal string")
}

/// A JSON value as TOML, which says `null` by leaving a key out.
fn toml_of(value: &Json) -> Option<Value> {
    Some(match value {
        Json::Null => return None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map(Value::from).or(number.as_f64().map(Value::from))?,
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().filter_map(toml_of).collect(),
        Json::Object(fields) => {
            fields.iter().filter_map(|(key, value)| Some((key, toml_of(value)?))).collect()
        }
    })
}

/// Breaks an array that is too long for one line into several, each as full as it can be.
fn wrap(array: &mut Array, key: &str) {
    if key.len() + array.to_string().len() + 3 <= WIDTH {
        return;
    }
    let mut column = WIDTH;
    for value in array.iter_mut() {
        let length = value.to_string().trim().len() + 2;
        let fits = column + length <= WIDTH;
        column = if fits { column + length } else { length + 1 };
        value.decor_mut().set_prefix(if fits { " " } else { "\n  " });
    }
    array.set_trailing("\n");
    array.set_trailing_comma(true);
}

/// Adds an object's fields to a table. An object that is too long for a line is spread over dotted keys.
fn fill_table(table: &mut Table, object: &Json) {
    for (key, json) in object.as_object().into_iter().flatten() {
        let Some(mut value) = toml_of(json) else { continue };
        value.as_array_mut().into_iter().for_each(|array| wrap(array, key));
        let is_nested =
            json.as_object().is_some_and(|fields| fields.len() == 1 && fields.values().all(Json::is_object));
        table[key] = if is_nested || (json.is_object() && value.to_string().len() > WIDTH - 20) {
            let mut dotted = Table::new();
            dotted.set_dotted(true);
            fill_table(&mut dotted, json);
            Item::Table(dotted)
        } else {
            Item::Value(value)
        };
    }
}

/// A value's fields as a table, but for some.
fn table_without(mut object: Json, keys: &[&str]) -> Table {
    let mut table = Table::new();
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|key, _| !keys.contains(&key.as_str())));
    fill_table(&mut table, &object);
    table
}

pub(super) fn entry(entry: &Entry) -> Table {
    let of_witness = |witness: &crate::bug::Witness| {
        let mut table = Table::new();
        table.decor_mut().set_prefix("");
        if !witness.history.is_empty() {
            table["history"] = toml_edit::value(Array::from_iter(witness.history.iter().map(case_text)));
        }
        table.extend(witness.case.as_ref().map(|case| ("case", case_text(case))));
        table.extend(table_without(json!(witness), &["case", "history"]));
        table
    };
    let of_bug = |bug: &crate::bug::Bug| {
        let mut table = table_without(json!(bug), &["witnesses"]);
        table.decor_mut().set_prefix("");
        table["witnesses"] = Item::ArrayOfTables(bug.witnesses.iter().map(of_witness).collect());
        table
    };
    let mut table = table_without(json!(entry), &["effects"]);
    table["effects"] = Item::ArrayOfTables(entry.effects.iter().map(of_bug).collect());
    table
}
