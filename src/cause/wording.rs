//! Explanations in words.

use super::{Channels, CoverageSource, Explanation, Term};
use crate::desc::{ALPHA, WRITE_ALL};

impl Explanation {
    /// Whether the description says by itself which state is meant.
    pub fn names_its_trigger(self) -> bool {
        !matches!(
            self,
            Self::NothingWritten { .. }
                | Self::ZeroWritten { .. }
                | Self::BlendingSkipped { .. }
                | Self::Bias { .. }
        )
    }

    /// The explanation in a few words.
    pub fn describe(self) -> String {
        let letter = |channel: u8| ["red", "green", "blue", "alpha"][usize::from(channel).min(ALPHA)];
        let scope = |channels| match channels {
            Channels::Colour => " to colour",
            Channels::Alpha => " to alpha",
            Channels::All => "",
        };
        let suffix = |channels| match channels {
            Channels::Colour => "",
            Channels::Alpha => "Alpha",
            Channels::All => "[Alpha]",
        };
        match self {
            Self::FactorActsAs { factor, acts_as, term: Term::Both, channels } => {
                format!("{factor} in SrcBlend{0} or DestBlend{0} acts as {acts_as}", suffix(channels))
            }
            Self::FactorActsAs { factor, acts_as, term, channels } => {
                let field = if term == Term::Source { "SrcBlend" } else { "DestBlend" };
                format!("{field}{} {factor} acts as {acts_as}", suffix(channels))
            }
            Self::OpActsAs { op, acts_as, channels } => {
                format!("BlendOp{} {op} acts as {acts_as}", suffix(channels))
            }
            Self::LogicOpActsAs { op, acts_as } => format!("LogicOp {op} acts as {acts_as}"),
            Self::LogicOpIgnored => "the logic op was ignored".into(),
            Self::BlendingSkipped { channels } => {
                format!("the source was written{} unblended", scope(channels))
            }
            Self::BlendingNotDisabled => "blended although BlendEnable is off".into(),
            Self::ColourEquationOnAlpha => "alpha was blended with the colour equation".into(),
            Self::ColourOpOnAlpha => "alpha was blended with BlendOp in place of BlendOpAlpha".into(),
            Self::MinMaxUseFactors => "MIN and MAX applied their factors".into(),
            Self::DefaultState => "the default state was used".into(),
            Self::MaskIgnored { bits: WRITE_ALL } => "the write mask was ignored".into(),
            Self::MaskIgnored { bits } => {
                let channels: Vec<_> =
                    (0..4).filter(|channel| bits >> channel & 1 == 1).map(letter).collect();
                format!("the write mask was ignored for {}", channels.join(" and "))
            }
            Self::NothingWritten { channels } => format!("nothing was written{}", scope(channels)),
            Self::ZeroWritten { channels } => format!("zero was written{}", scope(channels)),
            Self::ChannelsSwapped { channels: [a, b] } => {
                format!("{} and {} were stored in each other's place", letter(a), letter(b))
            }
            Self::SourceChannelsSwapped { channels: [a, b] } => {
                format!("the source's {} and {} were swapped", letter(a), letter(b))
            }
            Self::NotClamped { operand } => format!(
                "the {} was not clamped",
                ["source", "destination", "constant", "second source"][operand as usize]
            ),
            Self::ResultWraps => "the result was not clamped, and wrapped".into(),
            Self::FactorsClamped => "factors were clamped to the target's range".into(),
            Self::SrgbSkipped { decode: true, encode: true } => "blended in encoded space".into(),
            Self::SrgbSkipped { decode: true, .. } => "the sRGB destination was not decoded".into(),
            Self::SrgbSkipped { .. } => "the sRGB result was not encoded".into(),
            Self::MissingAlphaIsZero => "a missing destination alpha read as 0".into(),
            Self::NanActsAsOne => "a NaN source acts as 1".into(),
            Self::IntegerAlphaCovers => "alpha-to-coverage was applied to an integer output".into(),
            Self::ConstantShuffled { read_from } => {
                format!("the constant was read in the order {}", read_from.map(letter).join(", "))
            }
            Self::ConstantIsZero => "the default constant acts as 0".into(),
            Self::CoveragesCombined => "alpha-to-coverage stayed on with exported coverage".into(),
            Self::CoverageIgnored { source: CoverageSource::AlphaToCoverage } => {
                "alpha-to-coverage was ignored".into()
            }
            Self::CoverageIgnored { source } => format!("the {source} was ignored"),
            Self::Bias { codes } => format!("the stored code was off by {codes:+}"),
            Self::Stale { piece } => format!("kept the previous draw's {piece}"),
            Self::StaysOn { piece } => format!("an earlier draw's {piece} stayed on"),
            Self::UsesNeighbour { neighbour, piece } => format!("used the {neighbour} target's {piece}"),
            Self::Legal(note) => note.difference.describe().into(),
        }
    }
}
