//! Faults modelled on the commits that fixed real drivers and translation layers.
//!
//! A fault is one [`Fix`] in a table, and a file of them is one more member of [`TABLES`]. Each
//! entry names its own group, so a table may mix groups.
//!
//! A description says what the fault does here. Its last words say how that stands to the source:
//! "chosen" marks a detail that the source leaves open, and "adapted" a change to the mistake or
//! its trigger.

/// The address of a commit in a project that several faults come from.
macro_rules! commit {
    (mesa $hash:literal) => {
        concat!("https://gitlab.freedesktop.org/mesa/mesa/-/commit/", $hash)
    };
    (angle $hash:literal) => {
        concat!("https://github.com/google/angle/commit/", $hash)
    };
    (swiftshader $hash:literal) => {
        concat!("https://github.com/google/swiftshader/commit/", $hash)
    };
    (vkd3d $hash:literal) => {
        concat!("https://github.com/HansKristian-Work/vkd3d-proton/commit/", $hash)
    };
    (dxmt $hash:literal) => {
        concat!("https://github.com/3Shain/dxmt/commit/", $hash)
    };
    (dxvk $hash:literal) => {
        concat!("https://github.com/doitsujin/dxvk/commit/", $hash)
    };
}

mod beyond_blending;
mod cache;
mod cache_key;
mod held_out;
mod hook;
mod intermittent;
mod many_faces;
mod misread;
mod operand;
mod parts;
mod skipped_stage;
mod stale_state;
mod wrong_slot;

pub(super) use hook::{Hook, Job, Memory, Run, positions};

use super::Group;
use std::{
    fmt,
    hash::{Hash, Hasher},
};

const TABLES: &[&[Fix]] = &[
    stale_state::FIXES,
    wrong_slot::FIXES,
    cache_key::FIXES,
    operand::FIXES,
    intermittent::FIXES,
    many_faces::FIXES,
    skipped_stage::FIXES,
    misread::FIXES,
    held_out::FIXES,
    beyond_blending::FIXES,
];

/// The source of a fault that is modelled on no commit.
pub(super) const NO_SOURCE: &str = "";

/// A fault modelled on a fix commit. Its name is its identity.
pub struct Fix {
    pub(super) name: &'static str,
    pub(super) group: Group,
    pub(super) source: &'static str,
    pub(super) description: &'static str,
    pub(super) hook: Hook,
}

/// The entries of every table.
pub(super) fn all() -> impl Iterator<Item = &'static Fix> {
    TABLES.iter().copied().flatten()
}

impl PartialEq for Fix {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Fix {}

impl Hash for Fix {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

impl fmt::Debug for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
