//! Reads the files that commands are given.

use super::{Failure, output::complain};
use crate::{
    case::{Case, json},
    generate,
    report::Finding,
    states::{self, Content, State},
    validate,
};
use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The beginnings of the names that libFuzzer gives its artifacts.
const ARTIFACT_PREFIXES: [&str; 6] = ["crash-", "timeout-", "oom-", "leak-", "slow-unit-", "minimized-from-"];
const SHA1_DIGITS: usize = 40;
const LONGEST_ARTIFACT: u64 = 1 << 20;

/// What messages call a file, or standard input for `-`.
pub(super) fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// An error in a file.
pub(super) fn unreadable(path: &Path, reason: impl Display) -> Failure {
    Failure::bad_input(format!("{}: {reason}", name_of(path)))
}

/// What a command that needs a case says of a state without one.
pub(super) const NOT_A_CASE: &str =
    "expected a case, with targets and draws, found a descriptor; `validate` and `run --states` take those";

fn open(path: &Path) -> Result<Box<dyn Read>, Failure> {
    Ok(if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| unreadable(path, error))?)
    })
}

/// The text of a file, or of standard input for `-`.
pub(super) fn read_text(path: &Path) -> Result<String, Failure> {
    json::read_text(open(path)?).map_err(|error| unreadable(path, error))
}

/// Hands over each state in a file of any kind, and prints the reader's notes.
pub(super) fn read_states(
    path: &Path,
    mut visit: impl FnMut(State) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut visited = Ok(());
    let notes = states::read(path, open(path)?, &mut |state| {
        if visited.is_ok() {
            visited = visit(state);
        }
    });
    for note in notes.map_err(|reason| unreadable(path, reason))? {
        complain(format_args!("note: {}: {note}", name_of(path)));
    }
    visited
}

/// The error for a text that is not the case that was needed. If it holds descriptors, that is the better message.
pub(super) fn not_a_case(path: &Path, text: &str, error: impl Display) -> Failure {
    let mut first = None;
    let _ = states::read(path, text.as_bytes(), &mut |state| _ = first.get_or_insert(state.content));
    match first {
        Some(Content::Pipeline(_) | Content::Null) => unreadable(path, NOT_A_CASE),
        _ => unreadable(path, error),
    }
}

/// Something that can be drawn.
pub(super) enum Drawable {
    Finding(Box<Finding>),
    Case(Case),
    /// The case that a fuzzer's bytes stand for, under today's generator.
    Artifact(Case),
}

impl Drawable {
    /// Reads a finding or a case; or, if the file is named as libFuzzer names them or `artifact` says
    /// so, a fuzzer's bytes. Any bytes are an artifact, so the content cannot be what tells.
    pub fn read(path: &Path, artifact: bool) -> Result<Self, Failure> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let hash = ARTIFACT_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        if artifact || (hash.len() == SHA1_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            let mut bytes = Vec::new();
            open(path)?
                .take(LONGEST_ARTIFACT)
                .read_to_end(&mut bytes)
                .map_err(|error| unreadable(path, error))?;
            return Ok(Self::Artifact(generate::case_from_fuzz_input(&bytes)));
        }
        let read = |value: serde_json::Value| {
            if Finding::is_meant_by(&value) {
                json::from_value(value).map(Self::Finding)
            } else {
                json::from_value(value).map(Self::Case)
            }
        };
        let text = read_text(path)?;
        json::parse(&text).and_then(read).map_err(|error| not_a_case(path, &text, error))
    }

    /// Refuses a case that no API would take, before any device is opened.
    pub fn checked(self) -> Result<Self, Failure> {
        let is_only_created = matches!(&self, Self::Finding(finding) if finding.is_of_creation() && self.case().check_shape().is_ok());
        match validate::in_any_api(self.case()) {
            Err(violations) if !is_only_created => {
                Err(Failure::bad_input(format!("the case is {violations}")))
            }
            _ => Ok(self),
        }
    }

    /// The case to draw.
    pub fn case(&self) -> &Case {
        match self {
            Self::Finding(finding) => &finding.case,
            Self::Case(case) | Self::Artifact(case) => case,
        }
    }
}
