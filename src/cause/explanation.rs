//! What a bug does to the cases that it hits.

use crate::{
    case::{Colour, choice},
    desc::{ALPHA, BlendOp, Equation, Factor, LogicOp, Operand, WRITE_ALL},
    format::Scalar,
    oracle::{Deviations, Fragment, Note},
    validate::{DrawState, TargetState, ValidCase},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// The channels of one equation, or of both.
    Channels {
        /// Red, green and blue.
        Colour = "colour",
        /// Alpha.
        Alpha = "alpha",
        /// All four.
        All = "all",
    }
}

impl Channels {
    fn mask(self) -> u8 {
        match self {
            Self::Colour => 7,
            Self::Alpha => 8,
            Self::All => WRITE_ALL,
        }
    }

    fn equations(self, state: &mut TargetState) -> impl Iterator<Item = &mut Equation> {
        let colour = (self != Self::Alpha).then_some(&mut state.colour);
        colour.into_iter().chain((self != Self::Colour).then_some(&mut state.alpha))
    }
}

choice! {
    /// The factor of one term, or of both.
    Term {
        /// The source's.
        Source = "source",
        /// The destination's.
        Dest = "dest",
        /// Either.
        Both = "both",
    }
}

choice! {
    /// A piece of a draw's state.
    #[allow(missing_docs)]
    Piece {
        BlendEnable = "BlendEnable",
        SrcBlend = "SrcBlend",
        DestBlend = "DestBlend",
        BlendOp = "BlendOp",
        SrcBlendAlpha = "SrcBlendAlpha",
        DestBlendAlpha = "DestBlendAlpha",
        BlendOpAlpha = "BlendOpAlpha",
        WriteMask = "write mask",
        LogicOpEnable = "LogicOpEnable",
        LogicOp = "LogicOp",
        Constant = "blend constant",
        SampleMask = "sample mask",
        AlphaToCoverage = "alpha-to-coverage",
        ColourEquation = "colour equation",
        AlphaEquation = "alpha equation",
        Equations = "equations",
        IndependentBlendEnable = "IndependentBlendEnable",
        /// A target's whole entry.
        Entry = "blend state",
        /// The whole descriptor.
        Descriptor = "descriptor",
    }
}

impl Piece {
    fn contains(self, part: Self) -> bool {
        use Piece::*;
        let parts: &[Self] = match self {
            ColourEquation => &[SrcBlend, DestBlend, BlendOp],
            AlphaEquation => &[SrcBlendAlpha, DestBlendAlpha, BlendOpAlpha],
            Equations => &[ColourEquation, AlphaEquation],
            Entry => &[BlendEnable, Equations, WriteMask],
            Descriptor => &[Entry, LogicOpEnable, LogicOp, AlphaToCoverage, IndependentBlendEnable],
            _ => &[],
        };
        self == part || parts.iter().any(|own| own.contains(part))
    }

    /// Gives a fragment this piece of `from`, at `slot`. `own` is the fragment's own draw.
    fn copy(self, from: &DrawState, slot: usize, own: &DrawState, to: &mut Fragment) {
        let (entry, state) = (from.targets[slot], &mut to.state);
        match self {
            Self::BlendEnable => state.blend_enable = entry.blend_enable,
            Self::SrcBlend => state.colour.src = entry.colour.src,
            Self::DestBlend => state.colour.dest = entry.colour.dest,
            Self::BlendOp => state.colour.op = entry.colour.op,
            Self::SrcBlendAlpha => state.alpha.src = entry.alpha.src,
            Self::DestBlendAlpha => state.alpha.dest = entry.alpha.dest,
            Self::BlendOpAlpha => state.alpha.op = entry.alpha.op,
            Self::WriteMask => state.write_mask = entry.write_mask,
            Self::LogicOpEnable => to.logic_op = from.logic_op_enable.then_some(own.logic_op),
            Self::LogicOp => to.logic_op = own.logic_op_enable.then_some(from.logic_op),
            Self::Constant => to.constant = from.blend_factor,
            Self::SampleMask => to.sample_mask = from.sample_mask,
            Self::AlphaToCoverage => to.alpha_to_coverage = from.alpha_to_coverage,
            Self::ColourEquation => state.colour = entry.colour,
            Self::AlphaEquation => state.alpha = entry.alpha,
            Self::Equations => (state.colour, state.alpha) = (entry.colour, entry.alpha),
            Self::Entry | Self::IndependentBlendEnable => *state = entry,
            Self::Descriptor => {
                (*state, to.alpha_to_coverage) = (entry, from.alpha_to_coverage);
                to.logic_op = from.logic_op_enable.then_some(from.logic_op);
            }
        }
    }
}

choice! {
    /// Another slot, as seen from a target.
    Neighbour {
        /// Slot 0.
        First = "first",
        /// The slot below.
        Previous = "previous",
        /// The slot above.
        Next = "next",
    }
}

choice! {
    /// Something that keeps samples from being written.
    CoverageSource {
        /// The sample mask.
        SampleMask = "sample mask",
        /// Alpha-to-coverage.
        AlphaToCoverage = "alpha-to-coverage",
        /// The coverage that the shader exports.
        Shader = "shader's coverage",
    }
}

/// What a bug does to the cases that it hits. [`Self::describe`] puts each in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "name", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Explanation {
    FactorActsAs {
        factor: Factor,
        acts_as: Factor,
        term: Term,
        channels: Channels,
    },
    OpActsAs {
        op: BlendOp,
        acts_as: BlendOp,
        channels: Channels,
    },
    LogicOpActsAs {
        op: LogicOp,
        acts_as: LogicOp,
    },
    LogicOpIgnored,
    BlendingSkipped {
        channels: Channels,
    },
    BlendingNotDisabled,
    ColourEquationOnAlpha,
    ColourOpOnAlpha,
    MinMaxUseFactors,
    DefaultState,
    MaskIgnored {
        bits: u8,
    },
    NothingWritten {
        channels: Channels,
    },
    ZeroWritten {
        channels: Channels,
    },
    SourceChannelsSwapped {
        channels: [u8; 2],
    },
    ChannelsSwapped {
        channels: [u8; 2],
    },
    NotClamped {
        operand: Operand,
    },
    ResultWraps,
    FactorsClamped,
    SrgbSkipped {
        decode: bool,
        encode: bool,
    },
    MissingAlphaIsZero,
    NanActsAsOne,
    ConstantIsZero,
    ConstantShuffled {
        read_from: [u8; 4],
    },
    CoveragesCombined,
    IntegerAlphaCovers,
    CoverageIgnored {
        source: CoverageSource,
    },
    Bias {
        codes: i8,
    },
    Stale {
        piece: Piece,
    },
    StaysOn {
        piece: Piece,
    },
    UsesNeighbour {
        neighbour: Neighbour,
        piece: Piece,
    },
    /// No bug, but a legal difference from Direct3D.
    Legal(Note),
}

impl Explanation {
    /// The same with the colour and alpha equations exchanged.
    pub fn mirrored(mut self) -> Self {
        if let Self::FactorActsAs { channels, .. }
        | Self::OpActsAs { channels, .. }
        | Self::BlendingSkipped { channels }
        | Self::NothingWritten { channels }
        | Self::ZeroWritten { channels } = &mut self
        {
            *channels = match *channels {
                Channels::Colour => Channels::Alpha,
                Channels::Alpha => Channels::Colour,
                Channels::All => Channels::All,
            };
        }
        self
    }

    /// Whether two explanations say that the driver does the same thing, if in different places.
    pub fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (
                Self::FactorActsAs { factor, acts_as, .. },
                Self::FactorActsAs { factor: other_factor, acts_as: other_acts_as, .. },
            ) => (factor, acts_as) == (other_factor, other_acts_as),
            (Self::Stale { piece }, Self::Stale { piece: other }) => {
                piece.contains(other) || other.contains(piece)
            }
            _ => self == other,
        }
    }

    /// Whether it says what one draw does to a later one.
    pub fn is_between_draws(self) -> bool {
        matches!(self, Self::Stale { .. } | Self::StaysOn { .. })
    }

    /// Whether it says that one factor or op is read as another.
    pub fn is_misreading(self) -> bool {
        matches!(self, Self::FactorActsAs { .. } | Self::OpActsAs { .. } | Self::LogicOpActsAs { .. })
    }

    /// Makes the fragment that `draw` brings to `slot` what the bug would make it.
    pub fn apply(self, case: &ValidCase, draw: usize, slot: usize, fragment: &mut Fragment) {
        let (own, earlier) = (&case.states()[draw], &case.states()[..draw]);
        let state = &mut fragment.state;
        match self {
            Self::FactorActsAs { factor, acts_as, term, channels } => {
                for equation in channels.equations(state) {
                    for (used, skipped) in
                        [(&mut equation.src, Term::Dest), (&mut equation.dest, Term::Source)]
                    {
                        if *used == factor && term != skipped {
                            *used = acts_as;
                        }
                    }
                }
            }
            Self::OpActsAs { op, acts_as, channels } => {
                channels
                    .equations(state)
                    .filter(|equation| equation.op == op)
                    .for_each(|equation| equation.op = acts_as);
            }
            Self::LogicOpActsAs { op, acts_as } => {
                fragment.logic_op = fragment.logic_op.map(|used| if used == op { acts_as } else { used })
            }
            Self::LogicOpIgnored => fragment.logic_op = fragment.logic_op.map(|_| LogicOp::Copy),
            Self::BlendingSkipped { channels: Channels::All } => state.blend_enable = false,
            Self::BlendingSkipped { channels } => {
                channels.equations(state).for_each(|equation| *equation = Equation::REPLACE)
            }
            Self::BlendingNotDisabled => state.blend_enable = true,
            Self::ColourEquationOnAlpha => state.alpha = state.colour,
            Self::ColourOpOnAlpha => {
                // Alpha keeps the weights that its own op gave it, which under MIN and MAX are 1.
                for equation in Channels::All.equations(state).filter(|equation| !equation.op.uses_factors())
                {
                    (equation.src, equation.dest) = (Factor::One, Factor::One);
                }
                state.alpha.op = state.colour.op;
                fragment.deviations |= Deviations::WEIGHTED_MIN_MAX;
            }
            Self::DefaultState => (state.blend_enable, state.write_mask) = (false, WRITE_ALL),
            Self::MaskIgnored { bits } => state.write_mask |= bits,
            Self::NothingWritten { channels } => state.write_mask &= !channels.mask(),
            Self::ZeroWritten { channels } if state.blend_enable => {
                channels
                    .equations(state)
                    .for_each(|equation| *equation = Equation::new(Factor::Zero, Factor::Zero, BlendOp::Add));
            }
            Self::ZeroWritten { channels } => {
                fragment.logic_op = fragment.logic_op.map(|_| LogicOp::Copy);
                let zeroed = |source: Colour| {
                    Colour(std::array::from_fn(
                        |c| if channels.mask() >> c & 1 == 1 { 0 } else { source.0[c] },
                    ))
                };
                fragment.source = fragment.source.map(zeroed);
            }
            Self::ChannelsSwapped { channels: [a, b] } => {
                fragment.stored_from.swap(usize::from(a).min(ALPHA), usize::from(b).min(ALPHA))
            }
            Self::SourceChannelsSwapped { channels: [a, b] } => {
                fragment
                    .source
                    .iter_mut()
                    .for_each(|source| source.0.swap(usize::from(a).min(ALPHA), usize::from(b).min(ALPHA)));
            }
            Self::NanActsAsOne
                if case.target(slot).is_some_and(|target| target.format.scalar() == Scalar::Float) =>
            {
                for colour in fragment.source.iter_mut().chain([&mut fragment.second_source]) {
                    *colour = Colour::from_floats(
                        colour.floats().map(|value| if value.is_nan() { 1.0 } else { value }),
                    );
                }
            }
            Self::ConstantIsZero if fragment.constant == Colour::ONES => {
                fragment.constant = Colour::default()
            }
            Self::ConstantShuffled { read_from } => {
                fragment.constant =
                    Colour(read_from.map(|channel| fragment.constant.0[usize::from(channel).min(ALPHA)]))
            }
            Self::CoverageIgnored { source: CoverageSource::SampleMask } => fragment.sample_mask = u32::MAX,
            Self::CoverageIgnored { source: CoverageSource::AlphaToCoverage } => {
                fragment.alpha_to_coverage = false
            }
            Self::CoverageIgnored { source: CoverageSource::Shader } => {
                fragment.coverage = fragment.coverage.map(|_| u32::MAX)
            }
            // What an integer alpha would cover is anyone's guess, so any coverage fits.
            Self::IntegerAlphaCovers => {
                fragment.first_output = fragment.first_output.or(Some(Colour::from_floats([0.5; 4])))
            }
            Self::Bias { codes } => fragment.bias = codes,
            Self::Stale { piece: Piece::IndependentBlendEnable } => {
                if let Some(previous) = draw.checked_sub(1) {
                    *state = TargetState::of(
                        &case.draws[draw].blend.RenderTarget[case.draws[previous].blend.entry_index(slot)],
                    );
                }
            }
            Self::Stale { piece } => {
                earlier.last().into_iter().for_each(|previous| piece.copy(previous, slot, own, fragment))
            }
            Self::StaysOn { piece: Piece::BlendEnable } => {
                state.blend_enable |= earlier.iter().any(|state| state.targets[slot].blend_enable)
            }
            Self::StaysOn { piece: Piece::AlphaToCoverage } => {
                fragment.alpha_to_coverage |= earlier.iter().any(|state| state.alpha_to_coverage)
            }
            Self::StaysOn { .. } => {
                let last_enabled = earlier.iter().rfind(|state| state.logic_op_enable);
                fragment.logic_op = fragment.logic_op.or(last_enabled.map(|state| state.logic_op));
            }
            Self::UsesNeighbour { neighbour, piece } => {
                let other = match neighbour {
                    Neighbour::First => 0,
                    Neighbour::Previous => slot.saturating_sub(1),
                    Neighbour::Next => (slot + 1).min(own.targets.len() - 1),
                };
                piece.copy(own, other, own, fragment);
            }
            _ => fragment.deviations |= self.deviations(),
        }
    }

    fn deviations(self) -> Deviations {
        let only_if = |wanted, deviation| if wanted { deviation } else { Deviations::empty() };
        match self {
            Self::NotClamped { operand: Operand::Source } => Deviations::UNCLAMPED_SOURCE,
            Self::NotClamped { operand: Operand::SecondSource } => Deviations::UNCLAMPED_SECOND_SOURCE,
            Self::NotClamped { operand: Operand::Constant } => Deviations::UNCLAMPED_CONSTANT,
            Self::ResultWraps => Deviations::WRAPPED_RESULT,
            Self::MinMaxUseFactors => Deviations::WEIGHTED_MIN_MAX,
            Self::FactorsClamped => Deviations::CLAMPED_FACTORS,
            Self::SrgbSkipped { decode, encode } => {
                only_if(decode, Deviations::NO_SRGB_DECODE) | only_if(encode, Deviations::NO_SRGB_ENCODE)
            }
            Self::MissingAlphaIsZero => Deviations::MISSING_ALPHA_IS_ZERO,
            Self::CoveragesCombined => Deviations::COVERAGES_COMBINED,
            _ => Deviations::empty(),
        }
    }
}
