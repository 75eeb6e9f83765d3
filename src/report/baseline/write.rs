//! A baseline's file. An update rewrites only the values that change, so people's comments stay.

use super::{Baseline, Change, Entry, Tested, layout, read};
use crate::report::{Merged, StoreError, read_file};
use std::{collections::BTreeMap, fmt, mem, path::Path};
use toml_edit::{
    Array, ArrayOfTables, Decor, DocumentMut, Item, RawString, Table, Value,
    visit::{self, Visit},
    visit_mut::{self, VisitMut},
};
use toml_parser::{Source, lexer::TokenKind};

const EMPTY: &str = "\
# The findings that are accepted, and the devices that must be tested.
# `blendfuzz baseline --update FILE DIR` brings this up to date, and keeps comments, `link` and `note`.
format_version = 2
";

/// The most keys and list items in a baseline, which is room for thousands of entries. Each takes half a
/// kilobyte to parse, so they are counted first.
const MOST_VALUES: usize = 1 << 19;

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
        let marks = [TokenKind::Comma, TokenKind::Equals, TokenKind::Dot, TokenKind::LeftSquareBracket];
        if Source::new(text).lex().filter(|token| marks.contains(&token.kind())).nth(MOST_VALUES).is_some() {
            return Err(format!("expected a baseline of at most {MOST_VALUES} values, found more"));
        }
        match text.replace("\r\n", "\n").parse::<DocumentMut>() {
            Ok(document) if document.is_empty() => {
                Err("the baseline is empty; write one with `blendfuzz baseline DIR --out FILE`".into())
            }
            parsed => parsed.map_err(|error| error.to_string().trim_end().to_owned()),
        }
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
        let version = document["format_version"].as_value_mut().expect("the baseline was read");
        let is_outdated = version.as_integer() != Some(2);
        let comments = mem::take(version.decor_mut());
        *version = 2.into();
        *version.decor_mut() = comments;
        update_list(document, "known", &old.entries, &new.entries, is_outdated);
        update_list(document, "tested", &old.tested, &new.tested, is_outdated);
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
trait Row: PartialEq {
    fn is_same_row(&self, other: &Self) -> bool;
    fn table(&self) -> Table;
    /// Changes an outdated table to say what this does, and keeps its comments.
    fn update(&self, table: &mut Table);
}

impl Row for Entry {
    fn is_same_row(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    fn table(&self) -> Table {
        layout::entry(self)
    }

    fn update(&self, table: &mut Table) {
        rewrite(table, self.table());
    }
}

impl Row for Tested {
    fn is_same_row(&self, other: &Self) -> bool {
        self.device == other.device
    }

    fn table(&self) -> Table {
        let mut table = Table::new();
        table["device"] = toml_edit::value(self.device.to_string());
        table["driver"] = toml_edit::value(&self.driver);
        table["abilities"] = toml_edit::value(self.abilities_like(&Array::new()));
        table
    }

    fn update(&self, table: &mut Table) {
        let abilities = table.get_mut("abilities").and_then(Item::as_array_mut).map(|old| {
            let abilities = self.abilities_like(old);
            *old = Array::new();
            abilities
        });
        rewrite(table, self.table());
        table["abilities"]
            .as_array_mut()
            .into_iter()
            .zip(abilities)
            .for_each(|(own, commented)| *own = commented);
    }
}

impl Tested {
    /// The abilities, several to a line, with the comments that they have in `old`.
    fn abilities_like(&self, old: &Array) -> Array {
        // The text before an item ends the line of the item before it, and then has lines of its own.
        let gaps = old.iter().map(|item| text(item.decor().prefix())).chain([text(Some(old.trailing()))]);
        let gaps: Vec<_> = gaps.map(|gap| gap.split_once('\n').unwrap_or_default()).collect();
        let comments: BTreeMap<_, _> = old
            .iter()
            .zip(gaps.windows(2))
            .map(|(item, gaps)| (item.as_str(), (gaps[0].1, gaps[1].0)))
            .collect();
        let (mut fresh, mut line_end, mut column) = (Array::new(), gaps[0].0, layout::WIDTH);
        for ability in &self.abilities {
            let (above, beside) = comments.get(&Some(ability)).copied().unwrap_or_default();
            let (above, length) = (above.trim_end_matches([' ', '\t']), ability.len() + 4);
            let is_commented = [above, beside, line_end].iter().any(|comment| comment.contains('#'));
            let prefix = if is_commented || column + length > layout::WIDTH {
                format!("{line_end}\n{above}  ")
            } else {
                " ".into()
            };
            column = if prefix == " " { column + length } else { length + 1 };
            fresh.push_formatted(Value::from(ability).decorated(prefix, ""));
            line_end = beside;
        }
        fresh.set_trailing(format!("{line_end}\n{}", gaps[gaps.len() - 1].1));
        fresh.set_trailing_comma(true);
        *fresh.decor_mut() = old.decor().clone();
        fresh
    }
}

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// Gathers comments, a line each.
#[derive(Default)]
struct Comments(String);

impl Comments {
    fn add(&mut self, raw: Option<&RawString>) {
        self.0.extend(
            text(raw)
                .lines()
                .map(str::trim)
                .filter(|line| line.starts_with('#'))
                .flat_map(|line| [line, "\n"]),
        );
    }

    fn add_around(&mut self, decor: &Decor) {
        [decor.prefix(), decor.suffix()].into_iter().for_each(|raw| self.add(raw));
    }
}

impl Visit<'_> for Comments {
    fn visit_table_like(&mut self, table: &dyn toml_edit::TableLike) {
        for (name, item) in table.iter() {
            table.key(name).into_iter().for_each(|key| self.add_around(key.leaf_decor()));
            self.visit_item(item);
        }
    }

    fn visit_table(&mut self, table: &Table) {
        self.add_around(table.decor());
        visit::visit_table(self, table);
    }

    fn visit_value(&mut self, value: &Value) {
        self.add_around(value.decor());
        self.add(value.as_array().map(Array::trailing));
        visit::visit_value(self, value);
    }
}

/// Makes a table say what `fresh` does. A line that says the same stays as it is, with its comments. The
/// comments of the others move to the top.
fn rewrite(table: &mut Table, mut fresh: Table) {
    let mut old = mem::take(table);
    *fresh.decor_mut() = mem::take(old.decor_mut());
    for (mut key, item) in fresh.iter_mut() {
        let is_same = |own: &Item| {
            own.as_value()
                .zip(item.as_value())
                .is_some_and(|(own, new)| read::json_of(own) == read::json_of(new))
        };
        if old.get(&key).is_some_and(is_same)
            && let Some((old_key, own)) = old.remove_entry(&key)
        {
            (*key.leaf_decor_mut(), *item) = (old_key.leaf_decor().clone(), own);
        }
    }
    let mut moved = Comments::default();
    moved.visit_table(&old);
    let above = fresh.decor().prefix().and_then(RawString::as_str).unwrap_or("\n").to_owned();
    fresh.decor_mut().set_prefix(above + &moved.0);
    *table = fresh;
}

/// Takes out a list of tables, in whichever way it is written.
fn take_list(parent: &mut Table, key: &str) -> ArrayOfTables {
    parent.get_mut(key).map(mem::take).and_then(|item| item.into_array_of_tables().ok()).unwrap_or_default()
}

/// Changes a list of tables from saying `old` to saying `new`.
fn update_list<R: Row>(document: &mut DocumentMut, key: &str, old: &[R], new: &[R], is_outdated: bool) {
    let mut tables: Vec<_> = new.iter().map(Row::table).collect();
    let mut orphaned = String::new();
    for (old, mut table) in old.iter().zip(take_list(document, key)) {
        let above = text(table.decor().prefix()).to_owned();
        let Some(index) = new.iter().position(|new| new.is_same_row(old)) else {
            // A comment that a blank line sets apart is not about this table alone.
            orphaned.extend(above.rfind("\n\n").map(|end| &above[..=end]));
            continue;
        };
        if is_outdated || new[index] != *old {
            new[index].update(&mut table);
        }
        if !orphaned.is_empty() {
            let above = text(table.decor().prefix()).to_owned();
            table.decor_mut().set_prefix(mem::take(&mut orphaned) + &above);
        }
        tables[index] = table;
    }
    orphaned += text(Some(document.trailing()));
    document.set_trailing(orphaned);
    document[key] = Item::ArrayOfTables(tables.into_iter().collect());
}
