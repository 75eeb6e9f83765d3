//! What can be wrong with a device.

use super::{Fix, KnownBug, fixes::NO_SOURCE};
use crate::{
    case::choice,
    desc::{BlendOp, Factor, LogicOp},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// A lasting name, without spaces or commas.
    pub name: String,
    /// The group that it is scored in.
    pub group: Group,
    /// What it does.
    #[doc(hidden)]
    pub kind: FaultKind,
}

impl Fault {
    /// When it strikes and what it does, unless its name says all.
    pub fn description(&self) -> Option<&'static str> {
        if let FaultKind::Fix(fix) = self.kind { Some(fix.description) } else { None }
    }

    /// The commit or report that it is modelled on, if there is one.
    pub fn source(&self) -> Option<&'static str> {
        match self.kind {
            FaultKind::Known(bug) => Some(bug.source()),
            FaultKind::Fix(fix) => Some(fix.source).filter(|&source| source != NO_SOURCE),
            _ => None,
        }
    }
}

/// What a fault does. Channels are numbered from red, 0, to alpha, 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// A bug that a public driver or translation layer had.
    Known(KnownBug),
    /// One factor is read as another. Without dual-source blending, the second source is zero.
    Factor {
        /// Where.
        slot: Slot,
        /// What the descriptor says.
        written: Factor,
        /// What the device does.
        read_as: Factor,
    },
    /// One blend op is read as another.
    Op {
        /// Where.
        half: Half,
        /// What the descriptor says.
        written: BlendOp,
        /// What the device does.
        read_as: BlendOp,
    },
    /// One logic op is read as another.
    LogicOp {
        /// What the descriptor says.
        written: LogicOp,
        /// What the device does.
        read_as: LogicOp,
    },
    /// Two channels of the result change places, before conversion and the write mask.
    SwappedChannels(usize, usize),
    /// A channel is written whatever the mask says.
    MaskBitIgnored(usize),
    /// A clamp is missing.
    ClampDropped(Clamp),
    /// Factors are clamped to 1 on SNORM targets.
    SnormFactorsClamped,
    /// The sRGB curve is not applied.
    SrgbSkipped(SrgbSkip),
    /// Each draw but the first has a piece of state as the draw before set it.
    Stale(Piece),
    /// Each slot that has this neighbour uses its state.
    Neighbour(Neighbour),
    /// Codes written to normalized targets are off by this many, as far as their range allows.
    Bias(i32),
    /// A fault modelled on a fix commit.
    Fix(&'static Fix),
}

choice! {
    /// Faults that are scored together.
    #[allow(missing_docs)]
    #[non_exhaustive]
    Group {
        /// Public bugs whose fix shows exactly what went wrong.
        KnownExact = "known-exact",
        /// Public bugs with a detail that had to be chosen.
        KnownPartial = "known-partial",
        /// Public bugs of which only the trigger is known.
        KnownInsufficient = "known-insufficient",
        Factor = "factor",
        Op = "op",
        LogicOp = "logic-op",
        SwappedChannels = "swapped-channels",
        Mask = "mask",
        Clamp = "clamp",
        Srgb = "srgb",
        Stale = "stale",
        Neighbour = "neighbour",
        Bias = "bias",
        /// State that is stale by more than one draw, or only at some point in a pass.
        StaleState = "stale-state",
        /// Outputs or per-target state that reach the wrong slot.
        WrongSlot = "wrong-slot",
        /// A cache whose key lacks a field.
        CacheKey = "cache-key",
        /// An operand or the result altered on some formats.
        Operand = "operand",
        /// Faults that strike only a few of the draws that they could.
        Intermittent = "intermittent",
        /// One mistake that shows in several fields.
        ManyFaces = "many-faces",
        /// A stage left out under some condition.
        SkippedStage = "skipped-stage",
        /// A field that acts as another value under some condition.
        Misread = "misread",
        /// Outputs that no target takes, or that lack components.
        Outputs = "outputs",
        /// Targets that the shader has no output for.
        NoOutput = "no-output",
        /// State that Direct3D lacks. A device with one of these follows Vulkan's rules.
        VulkanOnly = "vulkan-only",
        /// Depth, and discarding.
        Depth = "depth",
        /// Quads that overlap within one call.
        Overlap = "overlap",
        /// Large targets, and long runs of draws.
        Size = "size",
        /// A state so rare, or with such rare values, that it takes a sweep to meet.
        SweepValues = "sweep-values",
    }
}

impl Group {
    /// Whether the group's faults are each a [`Fix`], with a description and a source.
    pub fn is_from_fix_commits(self) -> bool {
        matches!(
            self,
            Self::StaleState
                | Self::WrongSlot
                | Self::CacheKey
                | Self::Operand
                | Self::Intermittent
                | Self::ManyFaces
                | Self::SkippedStage
                | Self::Misread
        )
    }
}

choice! {
    /// A field that holds a factor.
    #[allow(missing_docs)]
    Slot {
        SrcBlend = "SrcBlend",
        DestBlend = "DestBlend",
        SrcBlendAlpha = "SrcBlendAlpha",
        DestBlendAlpha = "DestBlendAlpha",
    }
}

choice! {
    /// One of a target's two equations, named for the field that holds its op.
    #[allow(missing_docs)]
    Half {
        Colour = "BlendOp",
        Alpha = "BlendOpAlpha",
    }
}

impl Slot {
    /// The equation that the field belongs to.
    pub fn half(self) -> Half {
        if matches!(self, Self::SrcBlend | Self::DestBlend) { Half::Colour } else { Half::Alpha }
    }
}

choice! {
    /// A place where Direct3D limits a value to the target's range.
    Clamp {
        /// The source, on normalized targets.
        Source = "source",
        /// The second source, on normalized targets.
        SecondSource = "second-source",
        /// The constant, on normalized targets.
        Constant = "constant",
        /// The result, on normalized targets. Without it, the code wraps.
        Result = "result",
        /// An integer output. Without it, the high bits are lost.
        Integer = "integer",
    }
}

choice! {
    /// Which way the sRGB curve is skipped.
    SrgbSkip {
        /// Reading the destination.
        Decode = "decode",
        /// Writing the result.
        Encode = "encode",
        /// Both.
        Both = "decode-and-encode",
    }
}

choice! {
    /// A piece of a draw's state.
    #[allow(missing_docs)]
    Piece {
        AlphaToCoverageEnable = "AlphaToCoverageEnable",
        IndependentBlendEnable = "IndependentBlendEnable",
        BlendEnable = "BlendEnable",
        LogicOpEnable = "LogicOpEnable",
        SrcBlend = "SrcBlend",
        DestBlend = "DestBlend",
        BlendOp = "BlendOp",
        SrcBlendAlpha = "SrcBlendAlpha",
        DestBlendAlpha = "DestBlendAlpha",
        BlendOpAlpha = "BlendOpAlpha",
        LogicOp = "LogicOp",
        WriteMask = "RenderTargetWriteMask",
        /// All four factors and both ops.
        Equation = "equation",
        Constant = "blend_factor",
        SampleMask = "sample_mask",
    }
}

choice! {
    /// An adjacent slot.
    Neighbour {
        /// The slot one lower.
        Previous = "previous",
        /// The slot one higher.
        Next = "next",
    }
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        let letter = |channel: usize| ["R", "G", "B", "A"][channel];
        let (group, name) = match kind {
            FaultKind::Known(bug) => (bug.group(), bug.name().into()),
            FaultKind::Factor { slot, written, read_as } => {
                (Group::Factor, format!("{slot}-{written}-as-{read_as}"))
            }
            FaultKind::Op { half, written, read_as } => (Group::Op, format!("{half}-{written}-as-{read_as}")),
            FaultKind::LogicOp { written, read_as } => {
                (Group::LogicOp, format!("LogicOp-{written}-as-{read_as}"))
            }
            FaultKind::SwappedChannels(a, b) => {
                (Group::SwappedChannels, format!("swapped-{}-{}", letter(a), letter(b)))
            }
            FaultKind::MaskBitIgnored(channel) => (Group::Mask, format!("mask-ignores-{}", letter(channel))),
            FaultKind::ClampDropped(clamp) => (Group::Clamp, format!("unclamped-{clamp}")),
            FaultKind::SnormFactorsClamped => (Group::Clamp, "clamped-snorm-factors".into()),
            FaultKind::SrgbSkipped(skip) => (Group::Srgb, format!("srgb-skips-{skip}")),
            FaultKind::Stale(piece) => (Group::Stale, format!("stale-{piece}")),
            FaultKind::Neighbour(neighbour) => (Group::Neighbour, format!("state-of-{neighbour}-target")),
            FaultKind::Bias(codes) => (Group::Bias, format!("bias{codes:+}")),
            FaultKind::Fix(fix) => (fix.group, fix.name.into()),
        };
        Self { name, group, kind }
    }
}
