//! A baseline's file. An update rewrites only the values that change, so people's comments stay.

use super::{Baseline, Change, Entry, Tested, read};
use crate::report::{Merged, StoreError, read_file};
use serde::Serialize;
use serde_json::Value as Json;
use std::{collections::BTreeMap, fmt, mem, path::Path};
use toml_edit::{
    Array, ArrayOfTables, DocumentMut, Item, RawString, Table, Value,
    visit_mut::{self, VisitMut},
};

const EMPTY: &str = "\
# The findings that are accepted, and the devices that must be tested.
# `blendfuzz baseline --update FILE DIR` brings this up to date, and keeps comments.
format_version = 1
";

/// A baseline with its text.
#[derive(Clone, Debug)]
pub struct BaselineFile {
    pub(crate) baseline: Baseline,
    document: DocumentMut,
    line_ending: &'static str,
}

impl Default for BaselineFile {
    fn default() -> Self {
        Self::parse(EMPTY).expect("the empty baseline is valid")
    }
}

impl BaselineFile {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        Self::parse(&read_file(path)?).map_err(|reason| StoreError::Read { path: path.into(), reason })
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        Self::of_document(Self::parse_toml(text)?, text)
    }

    pub(crate) fn parse_toml(text: &str) -> Result<DocumentMut, String> {
        let document = text.replace("\r\n", "\n").parse::<DocumentMut>();
        document.map_err(|error| error.to_string().trim_end().to_owned())
    }

    pub(crate) fn of_document(document: DocumentMut, text: &str) -> Result<Self, String> {
        let line_ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(Self { baseline: read::baseline(&document)?, document, line_ending })
    }

    /// Does what [`Baseline::accept`] does, to the text too.
    pub fn accept(&mut self, merged: &Merged) -> Vec<Change> {
        let mut baseline = self.baseline.clone();
        let changes = baseline.accept(merged);
        self.replace(baseline);
        changes
    }

    /// Changes the text to say what `baseline` does.
    pub(crate) fn replace(&mut self, baseline: Baseline) {
        let old = mem::replace(&mut self.baseline, baseline);
        let (document, new) = (&mut self.document, &self.baseline);
        update_list(document, "known", &old.entries, &new.entries);
        update_list(document, "tested", &old.tested, &new.tested);
        InOrder(0).visit_document_mut(document);
        debug_assert_eq!(
            Self::parse(&self.to_string()).map(|file| file.baseline).as_ref(),
            Ok(&self.baseline)
        );
    }
}

impl fmt::Display for BaselineFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.document.to_string().replace('\n', self.line_ending))
    }
}

/// Makes tables print in the order that they now have, and not the order that they were read in.
struct InOrder(isize);

impl VisitMut for InOrder {
    fn visit_table_mut(&mut self, table: &mut Table) {
        table.set_position(Some(self.0));
        self.0 += 1;
        visit_mut::visit_table_mut(self, table);
    }
}

/// Something that is written as one table of a list.
trait Row {
    fn is_same_row(&self, other: &Self) -> bool;
    fn table(&self) -> Table;
    /// Changes the table of `old` to say what this does.
    fn update(&self, old: &Self, table: &mut Table);
}

impl Row for Entry {
    fn is_same_row(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    fn table(&self) -> Table {
        let mut table = table_of(self);
        if !self.causes.is_empty() {
            table["causes"] = Item::ArrayOfTables(self.causes.iter().map(table_of).collect());
        }
        table
    }

    fn update(&self, old: &Self, table: &mut Table) {
        let (before, mut after) = (old.table(), self.table());
        let mut causes = take_list(table, "causes");
        if !self.causes.starts_with(&old.causes) {
            causes.clear();
        }
        let added = take_list(&mut after, "causes").into_iter().skip(causes.len());
        causes.extend(added);
        table["causes"] = Item::ArrayOfTables(causes);
        for (key, item) in after.iter().filter(|&(key, item)| before[key].to_string() != item.to_string()) {
            if let Some((own, fresh)) = table[key].as_value_mut().zip(item.as_value()) {
                let comments = mem::take(own.decor_mut());
                own.clone_from(fresh);
                *own.decor_mut() = comments;
            }
        }
    }
}

impl Row for Tested {
    fn is_same_row(&self, other: &Self) -> bool {
        self.device == other.device
    }

    fn table(&self) -> Table {
        table_of(self)
    }

    fn update(&self, old: &Self, table: &mut Table) {
        let Some(array) = table["abilities"].as_array_mut().filter(|_| self != old) else { return };
        // The text before an item ends the line of the item before it, and then has lines of its own.
        let gaps = array.iter().map(|item| text(item.decor().prefix())).chain([text(Some(array.trailing()))]);
        let gaps: Vec<_> = gaps.map(|gap| gap.split_once('\n').unwrap_or_default()).collect();
        let comments: BTreeMap<_, _> = array
            .iter()
            .zip(gaps.windows(2))
            .map(|(item, gaps)| (item.as_str(), (gaps[0].1, gaps[1].0)))
            .collect();
        let (mut fresh, mut line_end) = (Array::new(), gaps[0].0);
        for ability in &self.abilities {
            let (above, beside) = comments.get(&Some(ability)).copied().unwrap_or_default();
            let prefix = format!("{line_end}\n{}  ", above.trim_end_matches([' ', '\t']));
            fresh.push_formatted(Value::from(ability).decorated(prefix, ""));
            line_end = beside;
        }
        fresh.set_trailing(format!("{line_end}\n{}", gaps[gaps.len() - 1].1));
        fresh.set_trailing_comma(true);
        *fresh.decor_mut() = array.decor().clone();
        *array = fresh;
    }
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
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

/// A value as a table, laid out for review: each item of a list has its own line.
fn table_of(value: &impl Serialize) -> Table {
    fn lay_out(table: &mut Table) {
        for (_, item) in table.iter_mut() {
            let holds_lists =
                |inner: &&toml_edit::InlineTable| inner.iter().any(|(_, value)| value.is_array());
            if let Some(inner) = item.as_inline_table().filter(holds_lists) {
                let mut dotted = inner.clone().into_table();
                dotted.set_dotted(true);
                lay_out(&mut dotted);
                *item = Item::Table(dotted);
            } else if let Some(array) = item.as_array_mut().filter(|array| !array.is_empty()) {
                array.iter_mut().for_each(|value| value.decor_mut().set_prefix("\n  "));
                array.set_trailing("\n");
                array.set_trailing_comma(true);
            }
        }
    }
    let table = toml_of(&serde_json::json!(value)).and_then(|value| Item::Value(value).into_table().ok());
    let mut table = table.expect("a struct is a table");
    lay_out(&mut table);
    table
}

/// Takes out a list of tables, in whichever way it is written.
fn take_list(parent: &mut Table, key: &str) -> ArrayOfTables {
    parent.get_mut(key).map(mem::take).and_then(|item| item.into_array_of_tables().ok()).unwrap_or_default()
}

/// Changes a list of tables from saying `old` to saying `new`.
fn update_list<R: Row>(document: &mut DocumentMut, key: &str, old: &[R], new: &[R]) {
    let mut tables: Vec<_> = new.iter().map(Row::table).collect();
    let mut orphaned = String::new();
    for (old, mut table) in old.iter().zip(take_list(document, key)) {
        let above = text(table.decor().prefix()).to_owned();
        let Some(index) = new.iter().position(|new| new.is_same_row(old)) else {
            // A comment that a blank line sets apart is not about this table alone.
            orphaned.extend(above.rfind("\n\n").map(|end| &above[..=end]));
            continue;
        };
        new[index].update(old, &mut table);
        if !orphaned.is_empty() {
            table.decor_mut().set_prefix(mem::take(&mut orphaned) + &above);
        }
        tables[index] = table;
    }
    orphaned += text(Some(document.trailing()));
    document.set_trailing(orphaned);
    document[key] = Item::ArrayOfTables(tables.into_iter().collect());
}
