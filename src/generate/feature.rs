//! What a case can be asked to use.

use crate::{
    case::{Case, DEPTH_SLOT, DepthTest, Join, json},
    desc::{BlendOp, Enumeration, Equation, Factor, LogicOp},
    format::Format,
    validate::DrawState,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range, str::FromStr};

/// Something that a draw may use on a target. It is written as `--only` takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub enum CaseFeature {
    /// A factor that reads the second source.
    DualSource,
    /// Any logic op.
    LogicOp,
    /// More than one sample.
    Multisample,
    /// Alpha-to-coverage.
    AlphaToCoverage,
    /// State that is set by a command.
    DynamicState,
    /// More than one bound target.
    SeveralTargets,
    /// A depth test.
    Depth,
    /// Several quads in one call.
    Overlap,
    /// Targets of a real size.
    Large,
    /// This factor, in an equation whose op uses factors.
    WithFactor(Factor),
    /// This blend op.
    WithBlendOp(BlendOp),
    /// This logic op.
    WithLogicOp(LogicOp),
}

/// Which of the colour equation, 0, and the alpha equation, 1, decide something that a format stores.
pub(super) fn stored_halves(format: Format) -> Range<usize> {
    usize::from(format.encodings()[0].is_none())..1 + usize::from(format.has_alpha())
}

impl CaseFeature {
    /// The features that every search counts.
    pub const GENERAL: [Self; 9] = [
        Self::DualSource,
        Self::LogicOp,
        Self::Multisample,
        Self::AlphaToCoverage,
        Self::DynamicState,
        Self::SeveralTargets,
        Self::Depth,
        Self::Overlap,
        Self::Large,
    ];

    /// Whether it is a matter of the blend equations.
    pub(super) fn is_of_equations(self) -> bool {
        matches!(self, Self::DualSource | Self::WithFactor(_) | Self::WithBlendOp(_))
    }

    pub(super) fn is_in(self, equation: Equation) -> bool {
        match self {
            Self::DualSource => equation.is_dual_source(),
            Self::WithFactor(factor) => {
                equation.op.uses_factors() && (equation.src == factor || equation.dest == factor)
            }
            Self::WithBlendOp(op) => equation.op == op,
            _ => false,
        }
    }

    /// Whether any of a case's draws could use it, which is quicker to ask than of each.
    #[cfg(feature = "harness")]
    pub(crate) fn may_be_in(self, case: &Case) -> bool {
        match self {
            Self::Multisample => case.samples > 1,
            Self::Depth => case.depth.is_some(),
            Self::Overlap => case.draws.iter().any(|draw| draw.joins != Join::None),
            Self::Large => case.is_large(),
            _ => true,
        }
    }

    /// Whether one of a case's draws, which has this state, uses it on a slot.
    #[inline]
    pub fn is_used(self, case: &Case, draw: usize, state: &DrawState, slot: usize) -> bool {
        match self {
            Self::LogicOp | Self::WithLogicOp(_) if slot == DEPTH_SLOT => false,
            Self::DualSource | Self::WithFactor(_) | Self::WithBlendOp(_) => {
                let target = state.target(slot);
                let mut halves = [target.colour, target.alpha].into_iter().zip(0..);
                let is_stored =
                    |half| case.target(slot).is_some_and(|it| stored_halves(it.format).contains(&half));
                target.blend_enable && halves.any(|(equation, half)| self.is_in(equation) && is_stored(half))
            }
            Self::LogicOp => state.logic_op_enable,
            Self::WithLogicOp(op) => state.logic_op_enable && state.logic_op == op,
            Self::Multisample => case.samples > 1,
            Self::AlphaToCoverage => state.alpha_to_coverage,
            Self::DynamicState => !case.draws[draw].dynamic.is_empty(),
            Self::SeveralTargets => case.bound_targets().nth(1).is_some(),
            Self::Depth => state.depth.test != DepthTest::Off,
            Self::Overlap => case.overlap_at(draw) != Join::None,
            Self::Large => case.is_large(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::DualSource => "dual-source",
            Self::LogicOp => "logic-op",
            Self::Multisample => "multisample",
            Self::AlphaToCoverage => "alpha-to-coverage",
            Self::DynamicState => "dynamic-state",
            Self::SeveralTargets => "several-targets",
            Self::Depth => "depth",
            Self::Overlap => "overlap",
            Self::Large => "large",
            Self::WithFactor(factor) => factor.name(),
            Self::WithBlendOp(op) => op.name(),
            Self::WithLogicOp(op) => op.name(),
        }
    }
}

impl fmt::Display for CaseFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CaseFeature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = Self::GENERAL
            .into_iter()
            .chain(Factor::ALL.iter().copied().map(Self::WithFactor))
            .chain(BlendOp::ALL.iter().copied().map(Self::WithBlendOp))
            .chain(LogicOp::ALL.iter().copied().map(Self::WithLogicOp));
        let prefixes = ["blend", "blendfactor", "blendop", "logicop"];
        json::member("feature", text, &prefixes, all.map(|feature| (feature.name(), feature)))
            .map_err(|error| error.to_string())
    }
}

impl From<CaseFeature> for String {
    fn from(feature: CaseFeature) -> Self {
        feature.name().into()
    }
}

impl TryFrom<String> for CaseFeature {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
