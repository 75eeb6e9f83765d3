//! What was seen when a case went wrong.

use super::DriverFault;
use crate::{
    bug::Drawn,
    case::{Image, json::Number},
    creation::Answer,
    oracle::{Allowed, Spot},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_CHANNELS: usize = 8;

/// One entry of a channel's `allowed` list.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum AllowedEntry {
    /// An inclusive range.
    Range([Number; 2]),
    /// Something that is no range.
    Word(AllowedWord),
}

/// What can be allowed besides ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AllowedWord {
    /// Any NaN.
    #[serde(rename = "NaN")]
    Nan,
    /// Anything.
    #[serde(rename = "any")]
    Any,
}

impl AllowedEntry {
    /// A set of results as JSON lists it.
    pub fn list(allowed: &Allowed) -> Vec<Self> {
        let ranges = allowed.ranges().iter().map(|&(low, high)| Self::Range([Number(low), Number(high)]));
        let words = [(allowed.allows_nan(), AllowedWord::Nan), (allowed.is_any(), AllowedWord::Any)];
        ranges
            .chain(words.into_iter().filter_map(|(present, word)| present.then_some(Self::Word(word))))
            .collect()
    }

    /// The set that a list stands for.
    pub fn set(list: &[Self]) -> Allowed {
        if list.contains(&Self::Word(AllowedWord::Any)) {
            return Allowed::ANY;
        }
        Allowed::from_ranges(list.iter().map(|entry| match entry {
            Self::Range([low, high]) => (low.0, high.0),
            Self::Word(_) => (f64::NAN, f64::NAN),
        }))
    }
}

/// A channel that held something it may not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WrongChannel {
    /// Where it is.
    #[serde(flatten)]
    pub spot: Spot,
    /// What it may hold: by Direct3D's rules for a portability note, and otherwise by the backend's.
    /// The observed value is listed here only when channels disagree on whether a sample was covered.
    pub allowed: Vec<AllowedEntry>,
    /// What it held.
    pub observed: Number,
}

/// What was seen when a case went wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// The first few wrong channels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrong: Vec<WrongChannel>,
    /// Every sample that the device left, as stored words, so that they can be judged again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pixels: Option<Image>,
    /// How the driver died or hung.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<DriverFault>,
    /// What a Direct3D runtime did when asked to create the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
}

impl Evidence {
    /// The evidence of wrong spots, or of spots that show a portability note.
    pub fn of(drawn: &Drawn, spots: &[Spot]) -> Self {
        let wrong_channel = |&spot: &Spot| {
            let by_own_rules = drawn.judgement.wrong.contains(&spot);
            let oracle = drawn.oracle().by_direct3d().filter(|_| !by_own_rules).unwrap_or(drawn.oracle());
            Some(WrongChannel {
                spot,
                allowed: AllowedEntry::list(&oracle.allowed(spot)),
                observed: Number(drawn.observed(spot)?),
            })
        };
        Self {
            wrong: spots.iter().take(MOST_CHANNELS).filter_map(wrong_channel).collect(),
            pixels: Some(drawn.image.clone()),
            ..Self::default()
        }
    }
}

impl From<DriverFault> for Evidence {
    fn from(fault: DriverFault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}
