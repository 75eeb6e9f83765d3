//! A driver's wrong table of factors or ops.

use super::ValueName;
use crate::field::Field;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::LazyLock};

/// With this many values of one field misread, a wrong table is simpler than so many wrong entries.
pub const MISREADINGS_OF_A_TABLE: usize = 3;

/// Room for every factor, blend op and logic op.
const ROWS: usize = 40;

static NAMES: LazyLock<[ValueName; ROWS]> = LazyLock::new(|| {
    let names = [Field::SrcBlend, Field::BlendOp, Field::LogicOp].into_iter().flat_map(Field::value_names);
    Vec::from_iter(names.map(|name| ValueName(name))).try_into().expect("each value has a row")
});

/// Factors or ops, each with the one that it acts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, String>", into = "BTreeMap<String, String>")]
pub struct Misreadings([u8; ROWS]);

impl Misreadings {
    /// The table with these pairs of a value and what it acts as, or else a name that is no factor or op.
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, &'a str> {
        let row = |name| NAMES.iter().position(|own| own.0 == name).ok_or(name);
        let mut rows = std::array::from_fn(|row| row as u8);
        for (value, acts_as) in pairs {
            rows[row(value)?] = row(acts_as)? as u8;
        }
        Ok(Self(rows))
    }

    /// Each value that is misread, and what it acts as.
    pub fn pairs(self) -> impl Iterator<Item = (ValueName, ValueName)> + Clone {
        let rows = NAMES.iter().zip(self.0).map(|(&value, row)| (value, NAMES[usize::from(row)]));
        rows.filter(|(value, acts_as)| value != acts_as)
    }
}

impl From<Misreadings> for BTreeMap<String, String> {
    fn from(table: Misreadings) -> Self {
        table.pairs().map(|(value, acts_as)| (value.0.into(), acts_as.0.into())).collect()
    }
}

impl TryFrom<BTreeMap<String, String>> for Misreadings {
    type Error = String;

    fn try_from(pairs: BTreeMap<String, String>) -> Result<Self, String> {
        Self::new(pairs.iter().map(|(value, acts_as)| (value.as_str(), acts_as.as_str())))
            .map_err(|name| format!("expected a factor, a blend op or a logic op, found {name:?}"))
    }
}
