//! The rules by name, and what breaking one looks like.

use crate::case::{Api, RuleSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! rules {
    ($($(#[$doc:meta])* $rule:ident $name:literal $d3d11:expr, $d3d12:expr;)*) => {
        /// A rule of an API. The names are stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$doc])* #[serde(rename = $name)] $rule,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &'static [Self] = &[$(Self::$rule),*];

            /// The rule's stable name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$rule => $name,)* }
            }

            /// The id of the debug layer's message, where it has one.
            pub fn message_id(self, api: Api) -> Option<u32> {
                match self { $(Self::$rule => if api == Api::D3d12 { $d3d12 } else { $d3d11 },)* }
            }
        }
    };
}

rules! {
    /// The descriptor pointer must not be null.
    NullDesc "NULL_DESC" Some(220), None;
    /// `SrcBlend` must be a factor of the API.
    InvalidSrcBlend "INVALID_SRC_BLEND" Some(212), Some(111);
    /// `DestBlend` must be a factor of the API.
    InvalidDestBlend "INVALID_DEST_BLEND" Some(213), Some(112);
    /// `BlendOp` must be a blend op.
    InvalidBlendOp "INVALID_BLEND_OP" Some(214), Some(113);
    /// `SrcBlendAlpha` must be a factor of the API that reads no colour.
    InvalidSrcBlendAlpha "INVALID_SRC_BLEND_ALPHA" Some(215), Some(114);
    /// `DestBlendAlpha` must be a factor of the API that reads no colour.
    InvalidDestBlendAlpha "INVALID_DEST_BLEND_ALPHA" Some(216), Some(115);
    /// `BlendOpAlpha` must be a blend op.
    InvalidBlendOpAlpha "INVALID_BLEND_OP_ALPHA" Some(217), Some(116);
    /// The write mask must be at most 15, even with blending off.
    InvalidWriteMask "INVALID_WRITE_MASK" Some(218), Some(117);
    /// An enabled `LogicOp` must be a logic op.
    InvalidLogicOp "INVALID_LOGIC_OP" Some(3_145_941), Some(403);
    /// An entry cannot enable both blending and a logic op.
    BlendWithLogicOp "BLEND_WITH_LOGIC_OP" Some(3_145_941), Some(403);
    /// A logic op needs `IndependentBlendEnable` off.
    LogicOpWithIndependentBlend "LOGIC_OP_WITH_INDEPENDENT_BLEND" Some(3_145_941), Some(403);
    /// Direct3D 11.0 has no logic ops.
    LogicOpNotInApi "LOGIC_OP_NOT_IN_API" None, None;
    /// A Direct3D 11 device holds at most 4096 distinct blend states.
    TooManyStates "TOO_MANY_STATES" Some(219), None;
    /// Blending needs a blendable format.
    FormatNotBlendable "FORMAT_NOT_BLENDABLE" Some(376), Some(676);
    /// Dual-source blending allows only target 0.
    DualSourceBeyondTargetZero "DUAL_SOURCE_BEYOND_TARGET_0" Some(377), Some(675);
    /// Dual-source blending is not defined with `MIN` or `MAX`.
    DualSourceWithMinMax "DUAL_SOURCE_WITH_MIN_MAX" None, None;
    /// Dual-source blending needs outputs 0 and 1.
    DualSourceOutputMissing "DUAL_SOURCE_OUTPUT_MISSING" None, None;
    /// Logic ops need UINT targets.
    LogicOpOnNonUint "LOGIC_OP_ON_NON_UINT" Some(3_146_079), Some(678);
    /// Slots past `NumRenderTargets` must have no format.
    FormatPastTargetCount "FORMAT_PAST_TARGET_COUNT" None, Some(655);
    /// An output's type must suit its target's format.
    OutputTypeMismatch "OUTPUT_TYPE_MISMATCH" None, Some(677);
    /// An output must declare each component that a written channel reads.
    OutputComponentMissing "OUTPUT_COMPONENT_MISSING" None, None;
    /// A shared-exponent target's red, green and blue are written together or not at all.
    SharedExponentMask "SHARED_EXPONENT_MASK" None, Some(1382);
    /// Alpha-to-coverage needs the alpha of output 0.
    AlphaToCoverageWithoutOutput "ALPHA_TO_COVERAGE_WITHOUT_OUTPUT" None, None;
    /// Nothing says how the alpha of an integer output 0 becomes coverage.
    AlphaToCoverageFromInteger "ALPHA_TO_COVERAGE_FROM_INTEGER" None, None;
    /// Direct3D 12 needs feature level 11_0, and `D3D11_BLEND_DESC1` needs 10_0.
    ApiNotAtLevel "API_NOT_AT_LEVEL" None, None;
    /// Alpha-to-coverage needs level 10_0.
    AlphaToCoverageAtLevel "ALPHA_TO_COVERAGE_AT_LEVEL" Some(1_048_600), None;
    /// Below level 10_0, the first four entries must agree on `BlendEnable`.
    IndependentEnableAtLevel "INDEPENDENT_ENABLE_AT_LEVEL" Some(1_048_612), None;
    /// Below level 9_3, the first four entries must have one write mask.
    IndependentMaskAtLevel "INDEPENDENT_MASK_AT_LEVEL" Some(1_048_613), None;
    /// Below level 10_1, the entries that blend must have the same equations.
    IndependentEquationsAtLevel "INDEPENDENT_EQUATIONS_AT_LEVEL" None, None;
    /// At level 9_1, alpha has no equation of its own.
    SeparateAlphaAtLevel "SEPARATE_ALPHA_AT_LEVEL" Some(1_048_622), None;
    /// `SRC_ALPHA_SAT` and the dual-source factors need level 10_0.
    FactorAtLevel "FACTOR_AT_LEVEL" Some(1_048_624), None;
    /// A sample mask of zero needs level 10_0.
    SampleMaskAtLevel "SAMPLE_MASK_AT_LEVEL" Some(1_048_629), None;
    /// The level must render to the format.
    FormatAtLevel "FORMAT_AT_LEVEL" None, None;
    /// Levels 9_1 and 9_2 have one target, and 9_3 has four of one bit depth.
    TargetsAtLevel "TARGETS_AT_LEVEL" None, None;
    /// Exported coverage and per-sample shading need level 10_1.
    ShaderAtLevel "SHADER_AT_LEVEL" None, None;
    /// Vulkan has one logic op for all targets.
    LogicOpsDiffer "LOGIC_OPS_DIFFER" None, None;
    /// Direct3D cannot express the state.
    NotInDirect3d "NOT_IN_DIRECT3D" None, None;
    /// WebGPU cannot express the state.
    NotInWebGpu "NOT_IN_WEBGPU" None, None;
    /// The case's sizes and counts must fit together.
    MalformedCase "MALFORMED_CASE" None, None;
}

impl Rule {
    /// Whether `rules` give a result for what Direct3D refuses or leaves undefined under this rule.
    pub(super) fn is_waived_by(self, rules: RuleSet) -> bool {
        match self {
            Self::BlendWithLogicOp
            | Self::LogicOpWithIndependentBlend
            | Self::LogicOpNotInApi
            | Self::LogicOpOnNonUint
            | Self::FormatPastTargetCount
            | Self::TooManyStates => !rules.table().has_direct3d_limits,
            Self::NotInDirect3d => rules.table().has_alpha_to_one_and_write_enables,
            Self::DualSourceWithMinMax => rules.table().defines_dual_source_min_max,
            Self::AlphaToCoverageFromInteger => rules.table().skips_integer_alpha_to_coverage,
            _ => false,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What an API makes of a descriptor or a case. Later members are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It is accepted and its result is specified.
    Valid,
    /// No call fails, but the result is not specified.
    Undefined,
    /// Creating the state or the pipeline fails.
    Invalid,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Valid => "valid",
            Self::Undefined => "undefined",
            Self::Invalid => "invalid",
        })
    }
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// The path of the field at fault, such as `RenderTarget[0].SrcBlend`.
    pub field: String,
    /// What was expected and what was found, as a sentence.
    pub message: String,
    /// What the rule asks for.
    pub expected: String,
    /// What is there.
    pub found: String,
    /// The id of the debug layer's message.
    pub message_id: Option<u32>,
    /// What breaking the rule makes of the input.
    pub verdict: Verdict,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} [{}", self.field, self.message, self.rule)?;
        if let Some(id) = self.message_id {
            write!(f, ", debug layer message {id}")?;
        }
        f.write_str("]")
    }
}

/// Every rule that an input breaks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Violations(pub Vec<Violation>);

impl Violations {
    /// The worst verdict among them.
    pub fn verdict(&self) -> Verdict {
        self.0.iter().map(|violation| violation.verdict).max().unwrap_or(Verdict::Valid)
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.verdict().fmt(f)?;
        self.0.iter().try_for_each(|violation| write!(f, "\n  {violation}"))
    }
}

impl std::error::Error for Violations {}
