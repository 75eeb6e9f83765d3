//! The validator, on a descriptor's raw memory.

use super::{Discrepancy, Reach, chosen, from_whole_input, padded};
use crate::{
    case::{Api, FeatureLevel, json},
    desc::{BlendDesc, Factor, Raw, RenderTargetBlendDesc, WRITE_ALL},
    validate::{self, Verdict},
};
use std::fmt;

/// A descriptor with more violations than this shows nothing that several with fewer do not, and
/// wording them all is most of the work.
const MOST_VIOLATIONS: usize = 3;

/// A byte for the API, a byte for the feature level, then the C struct.
#[derive(Clone, Copy)]
pub struct RawDescriptor {
    api: Api,
    level: Option<FeatureLevel>,
    desc: BlendDesc,
}

impl RawDescriptor {
    /// Reads an input. Missing bytes are 0.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let [api, level, memory @ ..] = padded::<{ 2 + BlendDesc::BYTES }>(bytes);
        Self {
            api: chosen(Api::ALL, api),
            level: level.checked_sub(1).map(|level| chosen(FeatureLevel::ALL, level)),
            desc: BlendDesc::from_bytes(&memory),
        }
    }
}

from_whole_input!(RawDescriptor);

impl fmt::Debug for RawDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = self.level.map_or("the highest", FeatureLevel::name);
        write!(f, "// API: {}; feature level: {level}\n{}", self.api, json::to_pretty(&self.desc))
    }
}

/// Whether each number that the entry uses names something that can stand there.
fn is_meaningful(entry: &RenderTargetBlendDesc) -> bool {
    let suits_alpha = |raw: Raw<Factor>| raw.member().is_some_and(Factor::is_legal_for_alpha);
    let has_equations = entry.SrcBlend.member().and(entry.DestBlend.member()).is_some()
        && entry.BlendOp.member().and(entry.BlendOpAlpha.member()).is_some()
        && suits_alpha(entry.SrcBlendAlpha)
        && suits_alpha(entry.DestBlendAlpha);
    let operation = match (entry.BlendEnable.get(), entry.LogicOpEnable.get()) {
        (true, logic) => has_equations && !logic,
        (false, logic) => !logic || entry.LogicOp.member().is_some(),
    };
    operation && entry.RenderTargetWriteMask <= WRITE_ALL
}

/// Checks that nothing meaningless is accepted, and that ignored fields change no violation.
pub fn validator(&RawDescriptor { api, level, desc }: &RawDescriptor) -> Result<Reach, Discrepancy> {
    let violations = validate::descriptor(Some(&desc), api, level);
    if violations.0.len() > MOST_VIOLATIONS {
        return Ok(Reach::Refused);
    }
    if violations.verdict() != Verdict::Invalid && !desc.entries_in_use().iter().all(is_meaningful) {
        let detail = format_args!("expected invalid, found {violations}");
        return Err(Discrepancy::new("meaningless-descriptor-accepted", detail));
    }
    let normalized = validate::descriptor(Some(&desc.normalized()), api, level);
    if normalized != violations {
        let detail = format_args!("expected {normalized}\nfound {violations}");
        return Err(Discrepancy::new("ignored-field-changes-violations", detail));
    }
    Ok(Reach::Passed)
}
