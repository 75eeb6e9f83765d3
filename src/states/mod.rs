//! Reads a user's own blend states from the files that they already have: JSON, source code and captures.

mod capture;
mod direct3d;
mod fossilize;
mod gfxreconstruct;
mod list;
#[cfg(feature = "c-source")]
mod source;
mod vulkan;

pub use list::read_input;

use crate::{
    case::{Case, json},
    generate::Pipeline,
};
use std::{
    io::{self, Read},
    path::Path,
};

/// What to tell someone whose file is none of ours.
const KINDS_TAKEN: &str = "states are read from JSON or JSON Lines (cases, blend descriptors, render-target entries, \
    or a list of those), C or C++ source, GFXReconstruct's JSON and Fossilize's JSON, all as UTF-8 text";
const SOURCE_EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl"];
/// How much of a file is looked at to learn its kind.
const HEAD_BYTES: u64 = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a file has in the place of a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// A whole case, and whether it names its API.
    Case(Case, bool),
    /// A descriptor, with as much of its pipeline as the file gives.
    Pipeline(Box<Pipeline>),
    /// A null pointer to a descriptor.
    Null,
    /// A state that a case cannot express, for this reason.
    Inexpressible(String),
    /// Something that could not be read, for this reason.
    Unreadable(String),
}

/// One state of a file.
#[derive(Clone, Debug)]
pub struct State {
    /// What the file calls it.
    pub name: Option<String>,
    /// The line on which it starts. A file that is a single JSON state gives none.
    pub line: Option<usize>,
    /// How many of a capture's pipelines have it. The name and the line are those of the first.
    pub count: u64,
    /// What else the file says of it.
    pub remark: Option<String>,
    /// The state.
    pub content: Content,
}

impl State {
    fn new(name: Option<String>, line: Option<usize>, content: Content) -> Self {
        Self { name, line, count: 1, remark: None, content }
    }

    /// Its line and its name, as far as it has them.
    pub fn label(&self) -> Option<String> {
        // A line break in a name would pass for another state's line.
        let name = self.name.as_ref().map(|name| name.replace(['\n', '\r'], " "));
        let parts = self.line.map(|line| format!("line {line}")).into_iter().chain(name);
        parts.reduce(|line, name| format!("{line}: {name}"))
    }
}

/// Hands over each state of a file, in order, and returns notes on what was passed over. The path only helps to
/// tell the file's kind. A state that cannot be read is handed over as such, so an error is about the whole file.
pub fn read(path: &Path, mut file: impl Read, visit: &mut dyn FnMut(State)) -> Result<Vec<String>, String> {
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| error.to_string())?;
    let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head);
    let (start, whole) = (String::from_utf8_lossy(head), io::Cursor::new(head).chain(file));
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_json = extension.starts_with("json") || json::starts_as_json(&start);
    let keys = json::first_keys(&start);
    let has_any = |known: &[&str]| keys.iter().any(|key| known.contains(&key.as_str()));
    let (states, notes) = if SOURCE_EXTENSIONS.contains(&extension.as_str()) || !is_json {
        read_source(whole)?
    } else if has_any(&gfxreconstruct::KEYS) {
        gfxreconstruct::read(whole)?
    } else if has_any(&fossilize::KEYS) {
        fossilize::read(whole)?
    } else {
        let text = json::read_text(whole).map_err(|error| error.to_string())?;
        return list::read(&text, visit).map(|()| Vec::new());
    };
    states.into_iter().for_each(visit);
    Ok(notes)
}

#[cfg(feature = "c-source")]
fn read_source(file: impl Read) -> Result<(Vec<State>, Vec<String>), String> {
    let mut bytes = Vec::new();
    file.take(source::MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    // Comments come in every legacy encoding, and no value depends on them.
    source::read(&String::from_utf8_lossy(&bytes))
}

#[cfg(not(feature = "c-source"))]
fn read_source(_: impl Read) -> Result<(Vec<State>, Vec<String>), String> {
    Err(format!(
        "this is not JSON, and reading C or C++ needs a build with the `c-source` feature; {KINDS_TAKEN}"
    ))
}
