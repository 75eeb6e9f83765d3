//! The readable cases that ship with blendfuzz.

use crate::case::{Case, json};
use include_dir::{Dir, include_dir};

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus/cases");

/// The common engine states, and a case for each kind of bug that drivers have had.
pub fn corpus() -> Vec<Case> {
    let read = |text| json::parse(text).and_then(json::from_value).expect("the built-in cases are tested");
    CASES.files().filter_map(|file| file.contents_utf8()).map(read).collect()
}
