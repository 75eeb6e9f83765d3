//! Models in words.

use super::{BitChange, Channels, Earlier, ExtraStage, Model, ModelOperand, OtherSlot, Stage, Twin};
use crate::{
    field::{Field, Fields},
    oracle::{IN_ORDER, Rounding, Transform},
};
use std::fmt;

const CHANNELS: [&str; 4] = ["red", "green", "blue", "alpha"];

fn noun(fields: Fields) -> String {
    let nouns = [
        (Fields::DESCRIPTOR, "descriptor"),
        (Fields::ENTRY, "blend state"),
        (Fields::BLENDING, "BlendEnable and equations"),
        (Fields::EQUATIONS, "equations"),
        (Fields::FACTORS, "factors"),
        (Fields::COLOUR, "colour equation"),
        (Fields::ALPHA, "alpha equation"),
        (Fields::LOGIC, "logic op"),
        (Field::WriteMask.into(), "write mask"),
        (Field::BlendFactor.into(), "blend constant"),
        (Field::SampleMask.into(), "sample mask"),
        (Field::Coverage.into(), "shader's sample mask"),
        (Field::Output.into(), "shader output"),
        (Field::Start.into(), "clear colour"),
        (Field::DepthTest.into(), "depth test"),
        (Field::DepthWrite.into(), "depth write flag"),
        (Field::AlphaToOne.into(), "alpha-to-one"),
        (Field::ColourWriteEnable.into(), "colour write enable"),
    ];
    let (mut words, mut named) = (Vec::new(), Fields::of(&[]));
    for (group, noun) in nouns {
        if group.and(fields) == fields && !group.meets(named) {
            words.push(noun);
            named = named.and(group);
        }
    }
    words.extend(fields.iter().filter(|&field| !named.contains(field)).map(Field::name));
    words.join(" and ")
}

fn any_of(fields: Fields) -> String {
    match fields {
        Fields::FACTORS => "any factor field".into(),
        _ if fields == Field::DepthTest.into() => "the depth test".into(),
        _ => Vec::from_iter(fields.iter().map(Field::name)).join(" or "),
    }
}

fn order(read_from: [u8; 4]) -> String {
    read_from.map(|channel| CHANNELS[usize::from(channel & 3)]).join(", ")
}

impl Channels {
    fn of(self, noun: &str) -> String {
        if self == Self::All { noun.into() } else { format!("{noun}'s {self}") }
    }

    fn after(self, preposition: &str) -> String {
        if self == Self::All { String::new() } else { format!(" {preposition} {self}") }
    }
}

impl ModelOperand {
    fn noun(self) -> &'static str {
        match self {
            Self::Source => "the source",
            Self::Dest => "the destination",
            Self::Constant => "the blend constant",
            Self::SecondSource => "the second source",
            Self::Factor => "the factor",
            Self::Result => "the result",
            Self::Clear => "the clear colour",
            Self::CoverageOutput => "the output that alpha-to-coverage reads",
            Self::Everything => "each step of the sum",
        }
    }
}

fn predicate(transform: Transform) -> String {
    use Transform::*;
    let verb = |rounding| if rounding == Rounding::Truncated { "was truncated" } else { "was rounded" };
    match transform {
        Saturated => "was clamped to 0..1".into(),
        SaturatedSigned => "was clamped to -1..1".into(),
        NonNegative => "was raised to 0 where negative".into(),
        AtMostOne => "was capped at 1".into(),
        Absolute => "lost its sign".into(),
        Negated => "was negated".into(),
        Inverted => "was inverted".into(),
        Doubled => "was doubled".into(),
        Halved => "was halved".into(),
        Zero => "was taken as 0".into(),
        One => "was taken as 1".into(),
        Nan => "was taken as NaN".into(),
        NanToOne => "was taken as 1 where NaN".into(),
        NanToZero => "was taken as 0 where NaN".into(),
        SrgbEncoded => "was sRGB-encoded once too often".into(),
        SrgbDecoded => "was sRGB-decoded once too often".into(),
        FixedPoint { steps, saturated: true, rounding } if steps.wrapping_add(1).is_power_of_two() => {
            format!("{} to {}-bit UNORM", verb(rounding), steps.count_ones())
        }
        FixedPoint { steps, saturated, rounding } => {
            format!("{} to steps of 1/{steps}{}", verb(rounding), if saturated { " within 0..1" } else { "" })
        }
        Float { fraction_bits: 23, rounding } => format!("{} to float32", verb(rounding)),
        Float { fraction_bits, rounding } => {
            format!("{} to a float of {fraction_bits} fraction bits", verb(rounding))
        }
        Float16(rounding) => format!("{} to float16", verb(rounding)),
        FlushedBelow(power) => format!("was flushed to 0 below 2^{power}"),
        LowBits(bits) => format!("was cut to its low {bits} bits"),
        SaturatedToBits(bits) => format!("was clamped to {bits} bits"),
        Offset(codes) => format!("was off by {codes:+} codes"),
        Misrounded => "was imprecise, by one code more than the rules allow".into(),
        UnusedBits => "was read from bits that the format does not use".into(),
        Unknown => "had some other value".into(),
    }
}

fn skipped(stage: Stage, channels: Channels) -> String {
    match stage {
        Stage::Write => format!("nothing was written{}", channels.after("to")),
        Stage::Blending => format!("the source was written{} unblended", channels.after("to")),
        Stage::WriteMask => format!("the write mask was ignored{}", channels.after("for")),
        Stage::LogicOp => "the logic op was ignored".into(),
        Stage::SampleMask => "the sample mask was ignored".into(),
        Stage::ShaderCoverage => "the shader's sample mask was ignored".into(),
        Stage::AlphaToCoverage => "alpha-to-coverage was ignored".into(),
        Stage::SampleShading => "a per-sample shader ran once for the whole pixel".into(),
        Stage::SrgbDecode => "the sRGB destination was not decoded".into(),
        Stage::SrgbEncode => "the sRGB result was not encoded".into(),
        Stage::Srgb => "sRGB was neither decoded nor encoded".into(),
        Stage::SourceClamp => "the source was not clamped".into(),
        Stage::SecondSourceClamp => "the second source was not clamped".into(),
        Stage::ConstantClamp => "the blend constant was not clamped".into(),
        Stage::InputClamps => "the blender's inputs were not clamped".into(),
        Stage::ResultClamp => "the result was not clamped, and wrapped".into(),
        Stage::Clear => "the target did not get its clear colour".into(),
        Stage::DepthTest => "the depth test always passed".into(),
        Stage::DepthExport => "the shader's depth was ignored".into(),
        Stage::Discard => "the shader's discard was ignored".into(),
        Stage::AlphaToOne => "alpha-to-one was ignored".into(),
        Stage::WriteEnable => "the colour write enable was ignored".into(),
    }
}

fn bits(field: Field, change: BitChange) -> String {
    let mask = noun(field.into());
    let part = |bits| if bits == u32::MAX { String::new() } else { format!(" bits {bits:#x} of") };
    match change {
        BitChange::Set(bits) => format!("bits {bits:#x} of the {mask} were always set"),
        BitChange::Cleared(bits) => format!("bits {bits:#x} of the {mask} were always clear"),
        BitChange::ReadFrom(places) if field == Field::WriteMask => {
            format!("the write mask was read in the order {}", order(places))
        }
        BitChange::ReadFrom(places) => format!("the bits of the {mask} were read in the order {places:?}"),
        BitChange::Inverted => format!("the {mask} was inverted"),
        BitChange::Shifted(places) => format!("the {mask} was shifted by {places:+}"),
        BitChange::Reversed => format!("the bits of the {mask} were reversed"),
        BitChange::Repeated(1) => format!("bit 0 of the {mask} stood for all its bits"),
        BitChange::Repeated(low) => format!("the low {low} bits of the {mask} stood for all its bits"),
        BitChange::AnyMeansAll(bits) => format!("any set bit set all of{} the {mask}", part(bits)),
        BitChange::AllOrNothing(bits) => format!("any clear bit cleared all of{} the {mask}", part(bits)),
    }
}

fn stale(fields: Fields, from: Earlier) -> String {
    let what = noun(fields);
    match from {
        Earlier::PreviousDraw => format!("kept the previous draw's {what}"),
        Earlier::TwoDrawsBack => format!("kept the {what} from two draws back"),
        Earlier::ThreeDrawsBack => format!("kept the {what} from three draws back"),
        Earlier::FirstOfPass => format!("kept the {what} of the pass's first draw"),
        Earlier::FirstOfCommandBuffer => format!("kept the {what} of the command buffer's first draw"),
        Earlier::LastEnabled => format!("an earlier draw's {what} stayed on"),
        Earlier::AnyDraw => format!("kept an earlier draw's {what}"),
        Earlier::AnyDrawOrNone => format!("kept an earlier draw's {what}, or else the default"),
        Earlier::Process => format!("kept the {what} of a draw from earlier in the process"),
    }
}

fn wrong_slot(fields: Fields, from: OtherSlot) -> String {
    let what = if fields == Field::AlphaToCoverageEnable.into() {
        "alpha for alpha-to-coverage".into()
    } else {
        noun(fields)
    };
    match from {
        OtherSlot::First | OtherSlot::Previous | OtherSlot::Next | OtherSlot::Last => {
            format!("used the {from} target's {what}")
        }
        OtherSlot::PlaceAmongBound => format!("the nth bound target used slot n's {what}"),
        OtherSlot::NthBound => format!("slot n used the nth bound target's {what}"),
        OtherSlot::PlaceAmongDeclared => format!("the nth target with an output used slot n's {what}"),
        OtherSlot::NthDeclared => format!("slot n used the {what} of the nth target with an output"),
        OtherSlot::Mirrored => format!("the targets got their {what} in reverse order"),
        OtherSlot::Paired => format!("slots 2n and 2n+1 used each other's {what}"),
        OtherSlot::FourBelow => format!("slots 4 to 7 used the {what} of slots 0 to 3"),
        OtherSlot::OwnEntry => format!("a target used its own entry's {what} without IndependentBlendEnable"),
        OtherSlot::Any => format!("used another target's {what}"),
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ActsAs { fields, value, acts_as, inverse_too, exchanged } => {
                let names = any_of(fields);
                match (value, fields.single()) {
                    (None, _) => write!(f, "{names} acts as {}", acts_as.0),
                    (Some(value), _) if exchanged => {
                        write!(f, "{} and {} are exchanged in {names}", value.0, acts_as.0)
                    }
                    (Some(value), Some(_)) => write!(f, "{names} {} acts as {}", value.0, acts_as.0),
                    (Some(value), None) => write!(f, "{} in {names} acts as {}", value.0, acts_as.0),
                }?;
                f.write_str(if inverse_too { ", and their inverses likewise" } else { "" })
            }
            Self::Table { fields, table } => {
                let first =
                    table.pairs().take(2).map(|(value, acts_as)| format!("{} as {}", value.0, acts_as.0));
                let (count, first) = (table.pairs().count(), Vec::from_iter(first).join(" and "));
                write!(f, "{count} values of {} act as others, such as {first}", any_of(fields))
            }
            Self::Default { fields } => write!(f, "used the default {}", noun(fields)),
            Self::FixedEquation { fields, src, dest } => {
                write!(f, "used {src}, {dest} and ADD as the {}", noun(fields))
            }
            Self::Bits { field, change } => f.write_str(&bits(field, change)),
            Self::UsesTwin { fields, twin } => {
                let twin_of =
                    if twin == Twin::OtherTerm { Field::in_other_term } else { Field::in_other_equation };
                match Fields::from(Vec::from_iter(fields.iter().map(twin_of))) {
                    twins if twins != fields => {
                        write!(f, "used the {} in place of the {}", noun(twins), noun(fields))
                    }
                    _ if twin == Twin::OtherTerm => {
                        write!(f, "source and destination were exchanged in the {}", noun(fields))
                    }
                    _ => write!(f, "colour and alpha were exchanged in the {}", noun(fields)),
                }
            }
            Self::Stale { fields, from, .. } => f.write_str(&stale(fields, from)),
            Self::WrongSlot { fields, from, .. } => f.write_str(&wrong_slot(fields, from)),
            Self::WrongSample { operand: ModelOperand::CoverageOutput } => {
                f.write_str("alpha-to-coverage used the alpha of the pixel's other samples")
            }
            Self::WrongSample { operand } => write!(f, "{} came from another sample", operand.noun()),
            Self::Transformed {
                operand: ModelOperand::Result,
                channels,
                transform: stored @ (Transform::Zero | Transform::One | Transform::Nan),
            } => {
                let what = match stored {
                    Transform::Zero => "zero",
                    Transform::One => "1, or an integer's highest value,",
                    _ => "NaN",
                };
                write!(f, "{what} was written{}", channels.after("to"))
            }
            Self::Transformed { operand, channels, transform } => {
                write!(f, "{} {}", channels.of(operand.noun()), predicate(transform))
            }
            Self::Reordered { operand, read_from } => {
                let moved = Vec::from_iter((0..4).filter(|&channel| read_from[channel] != IN_ORDER[channel]));
                match moved[..] {
                    [a, b] if [read_from[a], read_from[b]] == [IN_ORDER[b], IN_ORDER[a]] => {
                        write!(f, "{}'s {} and {} were swapped", operand.noun(), CHANNELS[a], CHANNELS[b])
                    }
                    _ => write!(f, "{} was read in the order {}", operand.noun(), order(read_from)),
                }
            }
            Self::Replaced { operand, by, exchanged: true } => {
                write!(f, "{} and {} were exchanged", operand.noun(), by.noun())
            }
            Self::Replaced { operand, by, .. } => {
                write!(f, "{} was used in place of {}", by.noun(), operand.noun())
            }
            Self::Skipped { stage, channels } => f.write_str(&skipped(stage, channels)),
            Self::Added { stage } => f.write_str(match stage {
                ExtraStage::FactorsInMinMax => "MIN and MAX applied their factors",
                ExtraStage::FactorClamp => "factors were clamped to the target's range",
                ExtraStage::AlphaToCoverageWithExport => {
                    "alpha-to-coverage stayed on though the shader writes a sample mask"
                }
                ExtraStage::AlphaToOneOfInteger => "alpha-to-one was applied to an integer output",
                ExtraStage::AlphaToCoverageOfInteger => "alpha-to-coverage was applied to an integer output",
                ExtraStage::Premultiplication => "the source was premultiplied by its alpha",
                ExtraStage::SaturationOfAlpha => {
                    "SRC_ALPHA_SAT weighed alpha as it does colour, and not by 1"
                }
                ExtraStage::AlphaAsRed => "alpha was blended as the red of a format without alpha",
                ExtraStage::StaleDestination => "the destination was read as it was before the earlier draws",
                ExtraStage::EarlyDepthWrite => "depth was written for samples that the shader had left out",
                ExtraStage::ReversedOrder => "the quads of one draw call were blended in reverse order",
                ExtraStage::FirstQuadRepeated => "every quad of one draw call got the colours of the first",
                ExtraStage::ZerosWithoutOutput => "a target with no output was drawn to with zeros",
                ExtraStage::FirstOutputBroadcast => "a target with no output was drawn to with output 0",
                ExtraStage::BlendingUnderLogicOp => "blending stayed on though a logic op is enabled",
                ExtraStage::AlphaToOneFirst => "alpha-to-one was applied before alpha-to-coverage",
                ExtraStage::SecondBlend => "the draw was blended twice",
                ExtraStage::Interpolation => {
                    "factors of 1 and 0 were applied as a lerp, which loses precision"
                }
            }),
        }
    }
}
