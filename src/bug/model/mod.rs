//! Models: what a bug does, exactly enough to predict the wrong pixels.
//!
//! A model is a member of a family, and most families range over the [table of fields](crate::field).
//! It says what happens and not when; that is its bug's trigger.

mod candidates;
mod predict;
mod scene;
mod table;
mod wording;

pub use table::{MISREADINGS_OF_A_TABLE, Misreadings};

pub(super) use scene::Scene;

use crate::{
    case::choice,
    desc::{ALPHA, Factor, WRITE_ALL},
    field::{Field, Fields},
    oracle::{Rounding, Transform},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of a field's value, such as `SRC_ALPHA`. It means the same in each field that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct ValueName(pub &'static str);

impl<'de> Deserialize<'de> for ValueName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let known = Field::ALL.iter().flat_map(|field| field.value_names()).find(|name| **name == text);
        let unknown = || serde::de::Error::custom(format!("expected a field's value, found {text:?}"));
        known.map(|name| Self(name)).ok_or_else(unknown)
    }
}

choice! {
    /// Some of a pixel's channels.
    Channels {
        /// All four.
        All = "all",
        /// Red, green and blue.
        Colour = "colour",
        /// Alpha.
        Alpha = "alpha",
        /// Red alone.
        Red = "red",
        /// Green alone.
        Green = "green",
        /// Blue alone.
        Blue = "blue",
    }
}

impl Channels {
    /// The channels as a write mask.
    pub fn mask(self) -> u8 {
        [WRITE_ALL, 7, 8, 1, 2, 4][self as usize]
    }

    /// Whether a channel is one of them.
    pub fn contains(self, channel: usize) -> bool {
        self.mask() >> channel & 1 == 1
    }

    /// Those that share a channel's equation.
    pub fn of_equation(channel: usize) -> Self {
        if channel == ALPHA { Self::Alpha } else { Self::Colour }
    }
}

choice! {
    /// Numbers on their way through the blender.
    ModelOperand {
        /// The shader's output.
        Source = "source",
        /// The target's contents, as the blender reads them.
        Dest = "dest",
        /// The blend constant.
        Constant = "constant",
        /// The shader's second output under dual-source blending.
        SecondSource = "second_source",
        /// A factor's value.
        Factor = "factor",
        /// The result.
        Result = "result",
        /// The colour that the target is cleared to.
        Clear = "clear",
        /// The output that alpha-to-coverage reads.
        CoverageOutput = "coverage_output",
        /// Every input, factor and product.
        Everything = "everything",
    }
}

choice! {
    /// A step that a driver may leave out.
    #[allow(missing_docs)]
    Stage {
        Write = "write",
        Blending = "blending",
        LogicOp = "logic_op",
        WriteMask = "write_mask",
        SampleMask = "sample_mask",
        ShaderCoverage = "shader_coverage",
        AlphaToCoverage = "alpha_to_coverage",
        SampleShading = "sample_shading",
        SrgbDecode = "srgb_decode",
        SrgbEncode = "srgb_encode",
        /// Both decoding and encoding.
        Srgb = "srgb",
        SourceClamp = "source_clamp",
        SecondSourceClamp = "second_source_clamp",
        ConstantClamp = "constant_clamp",
        /// The clamps of all three.
        InputClamps = "input_clamps",
        ResultClamp = "result_clamp",
        Clear = "clear",
        DepthTest = "depth_test",
        DepthExport = "depth_export",
        Discard = "discard",
        AlphaToOne = "alpha_to_one",
        WriteEnable = "write_enable",
    }
}

choice! {
    /// A step that a driver may take where the rules have none.
    #[allow(missing_docs)]
    ExtraStage {
        FactorsInMinMax = "factors_in_min_max",
        FactorClamp = "factor_clamp",
        AlphaToCoverageWithExport = "alpha_to_coverage_with_export",
        AlphaToCoverageOfInteger = "alpha_to_coverage_of_integer",
        AlphaToOneOfInteger = "alpha_to_one_of_integer",
        Premultiplication = "premultiplication",
        SaturationOfAlpha = "saturation_of_alpha",
        SecondBlend = "second_blend",
        Interpolation = "interpolation",
        /// A format of alpha alone is kept in one of red alone, and the state is not moved with it.
        AlphaAsRed = "alpha_as_red",
        /// The destination is read from a copy that is made before the first draw.
        StaleDestination = "stale_destination",
        /// Depth is written before the shader has had its say on coverage.
        EarlyDepthWrite = "early_depth_write",
        /// The quads of one call are blended from the last to the first.
        ReversedOrder = "reversed_order",
        /// Every quad of one call gets the colours of its first.
        FirstQuadRepeated = "first_quad_repeated",
        /// A target with no output gets zeros for one.
        ZerosWithoutOutput = "zeros_without_output",
        /// It gets output 0.
        FirstOutputBroadcast = "first_output_broadcast",
        /// A draw blends although a logic op is enabled.
        BlendingUnderLogicOp = "blending_under_logic_op",
        /// Alpha-to-coverage reads alpha once it has been made 1.
        AlphaToOneFirst = "alpha_to_one_first",
    }
}

choice! {
    /// Where a stale value was set.
    #[allow(missing_docs)]
    Earlier {
        PreviousDraw = "previous_draw",
        TwoDrawsBack = "two_draws_back",
        ThreeDrawsBack = "three_draws_back",
        FirstOfPass = "first_of_pass",
        FirstOfCommandBuffer = "first_of_command_buffer",
        /// The last draw that had it switched on.
        LastEnabled = "last_enabled",
        /// Any earlier draw of the case.
        AnyDraw = "any_draw",
        /// The same, or nowhere, so that the field still has its default.
        AnyDrawOrNone = "any_draw_or_none",
        /// Anything that the process drew before, so it may be any value.
        Process = "process",
    }
}

choice! {
    /// Another slot, as seen from a target.
    #[allow(missing_docs)]
    OtherSlot {
        First = "first",
        Previous = "previous",
        Next = "next",
        /// The highest bound slot.
        Last = "last",
        /// The target's place among the bound slots.
        PlaceAmongBound = "place_among_bound",
        /// For slot n, the nth bound slot.
        NthBound = "nth_bound",
        /// The target's place among the declared outputs.
        PlaceAmongDeclared = "place_among_declared",
        /// For slot n, the nth declared output.
        NthDeclared = "nth_declared",
        /// Counted from the other end.
        Mirrored = "mirrored",
        /// The other of slots 0 and 1, of 2 and 3, and so on.
        Paired = "paired",
        FourBelow = "four_below",
        /// Its own entry of the descriptor, though blending is not independent.
        OwnEntry = "own_entry",
        /// Any other.
        Any = "any",
    }
}

choice! {
    /// What a write mask is, when it is taken from a draw or slot that had no target or no output.
    BorrowedMask {
        /// The descriptor's.
        AsSet = "as_set",
        /// 0, which backends and many drivers make it there.
        Zero = "zero",
    }
}

choice! {
    /// Where a field's twin is.
    Twin {
        /// In the other of the colour and alpha equations.
        OtherEquation = "other_equation",
        /// In the other term of its equation.
        OtherTerm = "other_term",
    }
}

/// What becomes of a mask's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BitChange {
    /// These are always set.
    Set(u32),
    /// These are always clear.
    Cleared(u32),
    /// Each of the low four is read from the place given.
    ReadFrom([u8; 4]),
    /// All are flipped.
    Inverted,
    /// They move up by this many places, or down if it is negative.
    Shifted(i8),
    /// The samples' bits are in reverse order.
    Reversed,
    /// This many low bits are repeated.
    Repeated(u8),
    /// If any of these is set, all of them are.
    AnyMeansAll(u32),
    /// Unless all of these are set, none of them is.
    AllOrNothing(u32),
}

/// What a bug does. [`std::fmt::Display`] puts it in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Model {
    /// In some fields, a value acts as another.
    ActsAs {
        fields: Fields,
        /// Absent for any value.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<ValueName>,
        acts_as: ValueName,
        /// Whether 1 − the one factor also acts as 1 − the other.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        inverse_too: bool,
        /// Whether the other also acts as the one.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        exchanged: bool,
    },
    /// In some fields, several values each act as another.
    Table { fields: Fields, table: Misreadings },
    /// Some fields act as their defaults.
    Default { fields: Fields },
    /// The colour equation, the alpha equation or both act as the sum that these factors give.
    FixedEquation { fields: Fields, src: Factor, dest: Factor },
    /// A mask acts as another.
    Bits { field: Field, change: BitChange },
    /// Some fields act as their twins.
    UsesTwin { fields: Fields, twin: Twin },
    /// Some fields keep the values of an earlier draw. `output` stands for the shader's colours.
    Stale {
        fields: Fields,
        from: Earlier,
        /// Absent if no probe told.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        write_mask: Option<BorrowedMask>,
    },
    /// A target uses another slot's fields. `output` stands for its colours, and `start` for its clear.
    WrongSlot {
        fields: Fields,
        from: OtherSlot,
        /// Absent if no probe told.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        write_mask: Option<BorrowedMask>,
    },
    /// Under per-sample shading, a sample gets the operand that the shader gave another sample of its pixel.
    WrongSample { operand: ModelOperand },
    /// An operand or the result is put through a function.
    Transformed { operand: ModelOperand, channels: Channels, transform: Transform },
    /// Each channel of an operand or of the result is read from the channel given.
    Reordered { operand: ModelOperand, read_from: [u8; 4] },
    /// One input is read in place of another.
    Replaced {
        operand: ModelOperand,
        by: ModelOperand,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        exchanged: bool,
    },
    /// A stage is left out.
    Skipped { stage: Stage, channels: Channels },
    /// A stage is added.
    Added { stage: ExtraStage },
}

impl Model {
    /// One value acts as another, and no more.
    pub fn acts_as(fields: impl Into<Fields>, value: Option<&'static str>, acts_as: &'static str) -> Self {
        let (value, acts_as) = (value.map(ValueName), ValueName(acts_as));
        Self::ActsAs { fields: fields.into(), value, acts_as, inverse_too: false, exchanged: false }
    }

    /// Some fields keep the values of an earlier draw.
    pub fn stale(fields: impl Into<Fields>, from: Earlier) -> Self {
        Self::Stale { fields: fields.into(), from, write_mask: None }
    }

    /// A target uses another slot's fields.
    pub fn wrong_slot(fields: impl Into<Fields>, from: OtherSlot) -> Self {
        Self::WrongSlot { fields: fields.into(), from, write_mask: None }
    }

    /// The model with each kind of [`BorrowedMask`], if it leaves that open.
    pub fn with_each_borrowed_mask(self) -> Option<[Self; 2]> {
        let with = |mask| match self {
            Self::Stale { from: Earlier::Process, .. } => None,
            Self::Stale { fields, from, write_mask: None } => {
                Some(Self::Stale { fields, from, write_mask: mask })
            }
            Self::WrongSlot { fields, from, write_mask: None } => {
                Some(Self::WrongSlot { fields, from, write_mask: mask })
            }
            _ => None,
        };
        let both = [with(Some(BorrowedMask::AsSet))?, with(Some(BorrowedMask::Zero))?];
        self.fields().contains(Field::WriteMask).then_some(both)
    }

    /// The kind of write mask that it borrows, if that is known.
    pub fn borrowed_mask(self) -> Option<BorrowedMask> {
        match self {
            Self::Stale { write_mask, .. } | Self::WrongSlot { write_mask, .. } => write_mask,
            _ => None,
        }
    }

    /// Whether it is another model, or would be if it said which write mask it borrows.
    pub fn covers(self, other: Self) -> bool {
        self == other || self.with_each_borrowed_mask().is_some_and(|both| both.contains(&other))
    }

    /// Whether it says what one draw does to a later one.
    pub fn is_between_draws(self) -> bool {
        matches!(self, Self::Stale { .. })
    }

    /// Whether it says what becomes of a call's quads as a whole, so that it holds of all or none of them.
    pub fn is_of_call(self) -> bool {
        matches!(self, Self::Added { stage: ExtraStage::ReversedOrder | ExtraStage::FirstQuadRepeated })
    }

    /// Whether it says what one sample of a pixel does to another.
    pub fn is_between_samples(self) -> bool {
        matches!(self, Self::WrongSample { .. } | Self::Skipped { stage: Stage::SampleShading, .. })
    }

    /// Whether both keep state from earlier in the process, and this one all that the other keeps.
    pub fn keeps_all_of(self, other: Self) -> bool {
        let is_of_process = |model| matches!(model, Self::Stale { from: Earlier::Process, .. });
        is_of_process(self) && is_of_process(other) && self.fields().and(other.fields()) == self.fields()
    }

    /// Whether it says only how the result looks, as unrelated bugs may too, and names no state.
    pub fn is_bare(self) -> bool {
        use Transform::*;
        matches!(
            self,
            Self::Skipped { stage: Stage::Write | Stage::Blending, .. }
                | Self::Default { .. }
                | Self::Transformed {
                    operand: ModelOperand::Result,
                    transform: Zero | One | Nan | Offset(_) | Misrounded,
                    ..
                }
                | Self::Transformed { operand: ModelOperand::Everything, .. }
        )
    }

    /// Whether its prediction leaves room for the right result, so that it never demands a failure.
    pub fn is_loose(self) -> bool {
        use Transform::*;
        self == Self::stale(Field::BlendFactor, Earlier::Process)
            || matches!(
                self,
                Self::Added { stage: ExtraStage::AlphaToCoverageOfInteger | ExtraStage::Interpolation }
                    | Self::WrongSample { operand: ModelOperand::CoverageOutput }
                    | Self::Transformed {
                        transform: FixedPoint { rounding: Rounding::Either, .. }
                            | Float { rounding: Rounding::Either, .. }
                            | Float16(Rounding::Either)
                            | Misrounded
                            | UnusedBits,
                        ..
                    }
            )
    }

    /// Whether it can change what a target starts with by a clear.
    pub fn is_of_clear(self) -> bool {
        match self {
            Self::WrongSlot { fields, .. } => fields.contains(Field::Start),
            Self::Transformed { operand, .. } | Self::Reordered { operand, .. } => {
                operand == ModelOperand::Clear
            }
            _ => matches!(self, Self::Skipped { stage: Stage::Clear, .. }),
        }
    }

    /// The fields that it speaks of.
    pub fn fields(self) -> Fields {
        match self {
            Self::ActsAs { fields, .. }
            | Self::Table { fields, .. }
            | Self::Default { fields }
            | Self::FixedEquation { fields, .. }
            | Self::UsesTwin { fields, .. }
            | Self::Stale { fields, .. }
            | Self::WrongSlot { fields, .. } => fields,
            Self::Bits { field, .. } => field.into(),
            _ => Fields::of(&[]),
        }
    }
}
