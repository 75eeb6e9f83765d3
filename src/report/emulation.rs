//! An emulation as a finding stores it.

use crate::lower::Emulation;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use std::fmt;

/// Something that a device drew in place of what the case says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RecordedEmulation {
    /// One of this release's.
    Known(Emulation),
    /// Any other text that a file holds, such as a name from a later release.
    Other(String),
}

impl<'de> Deserialize<'de> for RecordedEmulation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let named = Emulation::ALL.iter().copied().find(|emulation| emulation.name() == text);
        Ok(named.or_else(|| of_old_sentence(&text)).map_or(Self::Other(text), Self::Known))
    }
}

/// Files of version 1, and the first of version 2, hold sentences. Two of them open with a slot and a format,
/// which the case says too.
fn of_old_sentence(sentence: &str) -> Option<Emulation> {
    let endings = [
        (" with alpha held at 1 and masked off.", Emulation::X8AsA8),
        (" with its alpha and alpha equation moved to red.", Emulation::A8AsR8),
        ("Multisampled targets get their starting contents from an unblended draw.", Emulation::UploadByDraw),
        (
            "Each draw reaches a pixel past the targets, and a scissor confines it.",
            Emulation::OversizedViewport,
        ),
        (
            "The blend constant's alpha is copied to its colour and read as BLEND_FACTOR.",
            Emulation::AlphaFactorAsBlendFactor,
        ),
    ];
    endings.into_iter().find_map(|(ending, emulation)| sentence.ends_with(ending).then_some(emulation))
}

impl fmt::Display for RecordedEmulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Known(emulation) => emulation.describe(),
            Self::Other(text) => text,
        })
    }
}
