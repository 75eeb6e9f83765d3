//! Reads the files that commands are given.

use super::Failure;
use crate::{
    case::{Case, json},
    generate,
    report::Finding,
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

/// An error in a file, or in standard input for `-`.
pub(super) fn unreadable(path: &Path, reason: impl Display) -> Failure {
    let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
    Failure::bad_input(format!("{name}: {reason}"))
}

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

/// Whether a document is meant as a finding.
pub(super) fn is_finding(value: &serde_json::Value) -> bool {
    value.get("sightings").or(value.get("signature")).is_some()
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
            return Ok(Self::Artifact(generate::case_from_bytes(&bytes)));
        }
        let read = |value: serde_json::Value| {
            if is_finding(&value) {
                json::from_value(value).map(Self::Finding)
            } else {
                json::from_value(value).map(Self::Case)
            }
        };
        json::parse(&read_text(path)?).and_then(read).map_err(|error| unreadable(path, error))
    }

    /// Refuses a case that Direct3D would not create, before any device is opened.
    pub fn checked(self) -> Result<Self, Failure> {
        let violations = validate::case(self.case());
        let is_only_created = matches!(&self, Self::Finding(finding) if finding.is_of_creation() && self.case().check_shape().is_ok());
        if violations.verdict() == validate::Verdict::Invalid && !is_only_created {
            return Err(Failure::bad_input(format!("the case is {violations}")));
        }
        Ok(self)
    }

    /// The case to draw.
    pub fn case(&self) -> &Case {
        match self {
            Self::Finding(finding) => &finding.case,
            Self::Case(case) | Self::Artifact(case) => case,
        }
    }
}
