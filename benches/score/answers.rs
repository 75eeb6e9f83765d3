//! Which explanations are true of which planted fault.

use blendfuzz::{
    backend::planted::{self, Clamp, Half, Kind, KnownBug, Slot, SrgbSkip},
    cause::{Channels, Explanation, Explanation::*, Neighbour, Piece, Term},
    desc::{ALPHA, Factor, LogicOp, Operand},
};

fn channels_of(half: Half) -> Channels {
    if half == Half::Alpha { Channels::Alpha } else { Channels::Colour }
}

fn piece_of(piece: planted::Piece) -> Piece {
    use planted::Piece::*;
    match piece {
        AlphaToCoverageEnable => Piece::AlphaToCoverage,
        IndependentBlendEnable => Piece::IndependentBlendEnable,
        BlendEnable => Piece::BlendEnable,
        LogicOpEnable => Piece::LogicOpEnable,
        SrcBlend => Piece::SrcBlend,
        DestBlend => Piece::DestBlend,
        BlendOp => Piece::BlendOp,
        SrcBlendAlpha => Piece::SrcBlendAlpha,
        DestBlendAlpha => Piece::DestBlendAlpha,
        BlendOpAlpha => Piece::BlendOpAlpha,
        LogicOp => Piece::LogicOp,
        WriteMask => Piece::WriteMask,
        Equation => Piece::Equations,
        Constant => Piece::Constant,
        SampleMask => Piece::SampleMask,
    }
}

/// Whether an explanation says what the fault does.
pub fn is_right(fault: Kind, explanation: Explanation) -> bool {
    explanation
        == match fault {
            Kind::Factor { slot, written, read_as } => {
                let term = if matches!(slot, Slot::SrcBlend | Slot::SrcBlendAlpha) {
                    Term::Source
                } else {
                    Term::Dest
                };
                // For alpha, several factors mean the same.
                let meaning =
                    |factor: Factor| factor.weight(if slot.half() == Half::Alpha { ALPHA } else { 0 });
                let acts_as = match explanation {
                    FactorActsAs { acts_as, .. } if meaning(acts_as) == meaning(read_as) => acts_as,
                    _ => read_as,
                };
                FactorActsAs { factor: written, acts_as, term, channels: channels_of(slot.half()) }
            }
            Kind::Op { half, written, read_as } => {
                OpActsAs { op: written, acts_as: read_as, channels: channels_of(half) }
            }
            Kind::LogicOp { written, read_as } => LogicOpActsAs { op: written, acts_as: read_as },
            Kind::SwappedChannels(a, b) => ChannelsSwapped { channels: [a as u8, b as u8] },
            Kind::MaskBitIgnored(channel) => MaskIgnored { bits: 1 << channel },
            Kind::ClampDropped(Clamp::Source) => NotClamped { operand: Operand::Source },
            Kind::ClampDropped(Clamp::SecondSource) => NotClamped { operand: Operand::SecondSource },
            Kind::ClampDropped(Clamp::Constant) => NotClamped { operand: Operand::Constant },
            Kind::ClampDropped(Clamp::Result | Clamp::Integer) => ResultWraps,
            Kind::SnormFactorsClamped => FactorsClamped,
            Kind::SrgbSkipped(skip) => {
                SrgbSkipped { decode: skip != SrgbSkip::Encode, encode: skip != SrgbSkip::Decode }
            }
            Kind::Stale(piece) => Stale { piece: piece_of(piece) },
            Kind::Neighbour(planted::Neighbour::Previous) => {
                UsesNeighbour { neighbour: Neighbour::Previous, piece: Piece::Entry }
            }
            Kind::Neighbour(planted::Neighbour::Next) => {
                UsesNeighbour { neighbour: Neighbour::Next, piece: Piece::Entry }
            }
            Kind::Fix(_) => return false,
            Kind::Bias(codes) => Bias { codes: codes as i8 },
            Kind::Known(bug) => return is_true_of(bug, explanation),
        }
}

fn is_true_of(bug: KnownBug, explanation: Explanation) -> bool {
    use KnownBug::*;
    matches!(
        (bug, explanation),
        (LogicOpLatched, StaysOn { piece: Piece::LogicOp })
            | (
                SaturateZeroWithoutAlpha,
                FactorActsAs { factor: Factor::SrcAlphaSat, acts_as: Factor::Zero, .. }
            )
            | (SrgbNanAsOne, NanActsAsOne)
            | (AlphaRevSubtractZero, ZeroWritten { channels: Channels::Alpha })
            | (DefaultsWithSeveralTargets, DefaultState)
            | (RawConstant, NotClamped { operand: Operand::Constant })
            | (LogicOpAsCopy, LogicOpIgnored | LogicOpActsAs { acts_as: LogicOp::Copy, .. })
            | (IndependenceInverted, UsesNeighbour { neighbour: Neighbour::First, piece: Piece::Entry })
            | (A8ByColourEquation, ColourEquationOnAlpha)
            | (AlphaToCoverageDespiteExport, CoveragesCombined)
            | (DefaultConstantZero, ConstantIsZero)
            | (
                AlphaToCoverageLeaks,
                StaysOn { piece: Piece::AlphaToCoverage } | Stale { piece: Piece::AlphaToCoverage }
            )
            | (PaddingAsDestAlpha, MissingAlphaIsZero)
            | (
                ConstantFactorMisencoded,
                FactorActsAs { factor: Factor::BlendFactor, acts_as: Factor::Src1Color, .. }
            )
            | (MaskedGroupsStayOff, NothingWritten { .. })
            | (
                StateCacheCollides,
                Stale { piece: Piece::Entry | Piece::Descriptor | Piece::Equations | Piece::WriteMask }
            )
            | (DestAlphaSourcesSkipDraw, NothingWritten { channels: Channels::All })
            | (
                DualSourceOutlivesDisable,
                BlendingNotDisabled
                    | StaysOn { piece: Piece::BlendEnable }
                    | Stale { piece: Piece::BlendEnable }
            )
    )
}
