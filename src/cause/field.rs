//! Everything about a case that can be varied by itself, read and written in one way.

use super::{Input, ValueClass};
use crate::{
    case::{Boundary, Case, Colour, ColourSource, Draw, DynamicState, Output, Start, Target, choice},
    desc::{ALPHA, BlendOp, Enumeration, Factor, LogicOp, Operand, Raw, TARGET_SLOTS, WRITE_ALL},
    format::Format,
    oracle::Spot,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

choice! {
    /// Something about a case that can be varied by itself. Descriptor fields keep Direct3D's names,
    /// and the others those of a case's JSON.
    #[allow(missing_docs)]
    Field {
        Format = "format",
        Samples = "samples",
        Start = "start",
        /// Whether there are other slots, bound or not.
        Targets = "targets",
        /// Whether the target is at slot 0.
        Slot = "slot",
        BlendEnable = "BlendEnable",
        SrcBlend = "SrcBlend",
        DestBlend = "DestBlend",
        BlendOp = "BlendOp",
        SrcBlendAlpha = "SrcBlendAlpha",
        DestBlendAlpha = "DestBlendAlpha",
        BlendOpAlpha = "BlendOpAlpha",
        LogicOpEnable = "LogicOpEnable",
        LogicOp = "LogicOp",
        WriteMask = "RenderTargetWriteMask",
        AlphaToCoverageEnable = "AlphaToCoverageEnable",
        IndependentBlendEnable = "IndependentBlendEnable",
        SampleMask = "sample_mask",
        Coverage = "coverage",
        PerSample = "per_sample",
        Scissor = "scissor",
        /// Whether the shader declares the target's output.
        Output = "output",
        Source = "source",
        Boundary = "boundary",
        DynamicBlendEnable = "dynamic.blend_enable",
        DynamicEquation = "dynamic.equation",
        DynamicWriteMask = "dynamic.write_mask",
        DynamicLogicOpEnable = "dynamic.logic_op_enable",
        DynamicLogicOp = "dynamic.logic_op",
        DynamicBlendFactor = "dynamic.blend_factor",
        DynamicSampleMask = "dynamic.sample_mask",
        DynamicAlphaToCoverage = "dynamic.alpha_to_coverage",
        DynamicSamples = "dynamic.samples",
        /// The kind of value in the failing channel of the source.
        SourceValue = "source_value",
        SourceAlpha = "source_alpha",
        DestValue = "dest_value",
        DestAlpha = "dest_alpha",
        ConstantValue = "constant_value",
        ConstantAlpha = "constant_alpha",
        SecondSourceValue = "second_source_value",
        SecondSourceAlpha = "second_source_alpha",
        /// Whether the source's alpha is exactly 0 or 1, where hardware takes shortcuts.
        SourceOpacity = "source_opacity",
    }
}

/// A spot, and the draw whose fields are meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The draw's index. Past the last draw, only the target's fields exist.
    pub draw: usize,
    /// The spot.
    pub spot: Spot,
}

/// A field's value, as its position in [`Field::value_names`]. Lower is simpler, and 0 is the default.
pub type Value = usize;

/// The members of an enumeration with `first` in front.
fn led_by<E: Enumeration>(first: &[E]) -> Vec<E> {
    first.iter().chain(E::ALL.iter().filter(|member| !first.contains(member))).copied().collect()
}

static SRC_FACTORS: LazyLock<Vec<Factor>> =
    LazyLock::new(|| led_by(&[Factor::One, Factor::Zero, Factor::SrcAlpha, Factor::InvSrcAlpha]));
static DEST_FACTORS: LazyLock<Vec<Factor>> =
    LazyLock::new(|| led_by(&[Factor::Zero, Factor::One, Factor::SrcAlpha, Factor::InvSrcAlpha]));
static LOGIC_OPS: LazyLock<Vec<LogicOp>> = LazyLock::new(|| led_by(&[LogicOp::Noop]));
static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    use Format::*;
    let mut formats = led_by(&[
        R8G8B8A8Unorm,
        R8G8B8A8UnormSrgb,
        R16G16B16A16Float,
        R32G32B32A32Float,
        R8G8B8A8Snorm,
        R8G8B8A8Uint,
    ]);
    formats.retain(|format| format.is_drawn());
    formats
});

/// The format that a value of [`Field::Format`] stands for.
pub(super) fn format_of(value: Value) -> Format {
    FORMATS[value]
}

fn position<T: PartialEq>(values: &[T], value: T) -> Option<Value> {
    values.iter().position(|candidate| *candidate == value)
}

/// 0 if a mask has all of a case's samples, 1 if it has some, and 2 if none.
fn mask_value(mask: u32, samples: u32) -> Value {
    let all = u32::MAX >> (32 - samples);
    usize::from(mask & all != all) + usize::from(mask & all == 0)
}

const EXAMPLE_MASKS: [u32; 3] = [u32::MAX, 0x5555_5555, 0];
/// The first is exact in 4, 8 and 16 bits, and differs from its own inverse.
const EXAMPLE_OPACITIES: [f64; 3] = [7.0 / 15.0, 0.0, 1.0];

impl Field {
    /// Whether the field belongs to a draw, and not to the targets.
    pub fn is_of_draw(self) -> bool {
        self > Self::Slot && !matches!(self, Self::DestValue | Self::DestAlpha)
    }

    /// Whether each target has its own value of the field.
    pub fn is_of_target(self) -> bool {
        matches!(self, Self::Format | Self::Start | Self::WriteMask | Self::Output)
            || (Self::BlendEnable..=Self::BlendOpAlpha).contains(&self)
    }

    /// Whether the field says how much of the source and of the destination reach the result. One bug
    /// in either shows through many such fields.
    pub fn is_mixing(self) -> bool {
        (Self::BlendEnable..=Self::AlphaToCoverageEnable).contains(&self)
            || matches!(self, Self::SampleMask | Self::Coverage | Self::Output)
    }

    /// The piece of dynamic state that the field switches.
    fn dynamic_piece(self) -> Option<DynamicState> {
        let switches = Self::DynamicBlendEnable..=Self::DynamicSamples;
        switches
            .contains(&self)
            .then(|| DynamicState::from_bits_truncate(1 << (self as u8 - Self::DynamicBlendEnable as u8)))
    }

    /// The input whose kind of value the field is.
    pub fn input(self, site: Site) -> Option<Input> {
        let field = if self == Self::SourceOpacity { Self::SourceAlpha } else { self };
        let index = (field as usize).checked_sub(Self::SourceValue as usize)?;
        let channel = if index % 2 == 1 { ALPHA } else { site.spot.channel };
        Some(Input { operand: Operand::ALL[index / 2], draw: site.draw, slot: site.spot.slot, channel })
    }

    /// The same field of the other equation.
    pub fn mirrored(self) -> Self {
        match self {
            Self::SrcBlend => Self::SrcBlendAlpha,
            Self::DestBlend => Self::DestBlendAlpha,
            Self::BlendOp => Self::BlendOpAlpha,
            Self::SrcBlendAlpha => Self::SrcBlend,
            Self::DestBlendAlpha => Self::DestBlend,
            Self::BlendOpAlpha => Self::BlendOp,
            other => other,
        }
    }

    /// The names of the field's values, simplest first.
    pub fn value_names(self) -> &'static [&'static str] {
        static NAMES: LazyLock<Vec<Vec<&str>>> =
            LazyLock::new(|| Field::ALL.iter().map(|field| field.list_names()).collect());
        &NAMES[self as usize]
    }

    fn list_names(self) -> Vec<&'static str> {
        fn names<E: Enumeration>(members: &[E]) -> Vec<&'static str> {
            members.iter().map(|member| member.name()).collect()
        }
        match self {
            Self::Format => names(&FORMATS),
            Self::Samples => vec!["1", "2", "4", "8", "16", "32"],
            Self::Start => Start::ALL.iter().map(|start| start.name()).collect(),
            Self::Targets => vec!["one", "several"],
            Self::Slot => vec!["first", "later"],
            Self::SrcBlend | Self::SrcBlendAlpha => names(&SRC_FACTORS),
            Self::DestBlend | Self::DestBlendAlpha => names(&DEST_FACTORS),
            Self::BlendOp | Self::BlendOpAlpha => names(BlendOp::ALL),
            Self::LogicOp => names(&LOGIC_OPS),
            Self::WriteMask => "RGBA GBA RBA BA RGA GA RA A RGB GB RB B RG G R none".split(' ').collect(),
            Self::SampleMask => vec!["all", "some", "none"],
            Self::Coverage => vec!["absent", "all", "some", "none"],
            Self::Output => vec!["declared", "undeclared"],
            Self::Source => ColourSource::ALL.iter().map(|source| source.name()).collect(),
            Self::Boundary => Boundary::ALL.iter().map(|boundary| boundary.name()).collect(),
            Self::SourceOpacity => vec!["partial", "transparent", "opaque"],
            _ if self >= Self::SourceValue => ValueClass::ALL.iter().map(|class| class.name()).collect(),
            _ => vec!["false", "true"],
        }
    }

    /// The field's value at a site, if it has a legal one.
    pub fn get(self, case: &Case, site: Site) -> Option<Value> {
        let slot = site.spot.slot;
        match self {
            Self::Format => position(&FORMATS, case.target(slot)?.format),
            Self::Samples => Some(case.samples.trailing_zeros() as Value),
            Self::Start => Some(case.target(slot)?.start as Value),
            Self::Targets => Some((case.targets.len() > 1).into()),
            Self::Slot => Some((slot > 0).into()),
            Self::SourceOpacity => Some(match self.input(site)?.get(case, site.spot)? {
                // Hardware flushes a denormal.
                alpha if alpha.abs() < f32::MIN_POSITIVE.into() => 1,
                1.0 => 2,
                _ => 0,
            }),
            _ if self >= Self::SourceValue => Some(self.input(site)?.class(case, site.spot)? as Value),
            _ => self.get_of_draw(case.draws.get(site.draw)?, slot, case.samples),
        }
    }

    fn get_of_draw(self, draw: &Draw, slot: usize, samples: u32) -> Option<Value> {
        let entry = draw.blend.entry(slot);
        Some(match self {
            Self::BlendEnable => entry.BlendEnable.get().into(),
            Self::SrcBlend => position(&SRC_FACTORS, entry.colour().src)?,
            Self::DestBlend => position(&DEST_FACTORS, entry.colour().dest)?,
            Self::BlendOp => entry.colour().op.index(),
            Self::SrcBlendAlpha => position(&SRC_FACTORS, entry.alpha().src)?,
            Self::DestBlendAlpha => position(&DEST_FACTORS, entry.alpha().dest)?,
            Self::BlendOpAlpha => entry.alpha().op.index(),
            Self::LogicOpEnable => draw.blend.RenderTarget[0].LogicOpEnable.get().into(),
            Self::LogicOp => {
                position(&LOGIC_OPS, draw.blend.RenderTarget[0].LogicOp.member().unwrap_or(LogicOp::Noop))?
            }
            Self::WriteMask => WRITE_ALL.checked_sub(entry.RenderTargetWriteMask)?.into(),
            Self::AlphaToCoverageEnable => draw.blend.AlphaToCoverageEnable.get().into(),
            Self::IndependentBlendEnable => draw.blend.IndependentBlendEnable.get().into(),
            Self::SampleMask => mask_value(draw.sample_mask, samples),
            Self::Coverage => draw.coverage.map_or(0, |mask| 1 + mask_value(mask, samples)),
            Self::PerSample => draw.per_sample.into(),
            Self::Scissor => draw.scissor.into(),
            Self::Output => draw.output(slot).is_none().into(),
            Self::Source => draw.source as Value,
            Self::Boundary => draw.boundary as Value,
            _ => draw.dynamic.contains(self.dynamic_piece()?).into(),
        })
    }

    /// Sets the field, with whatever else must follow for the case's parts to fit. Returns where the
    /// site is afterwards, or `None` if the field cannot take the value. The result may be invalid.
    pub fn set(self, case: &mut Case, mut site: Site, value: Value) -> Option<Site> {
        let slot = site.spot.slot;
        match self {
            Self::Format => case.set_format(slot, FORMATS[value]),
            Self::Samples => {
                case.set_samples(1 << value);
                site.spot.sample = site.spot.sample.min(case.samples as usize - 1);
            }
            Self::Start => {
                let target = case.targets.get_mut(slot)?.as_mut()?;
                target.start = Start::ALL[value];
                if target.start == Start::Clear {
                    target.dest = vec![target.dest_at(site.spot.pixel)];
                }
            }
            Self::Targets if value == 0 => {
                case.keep_only_slot(slot);
                site.spot.slot = 0;
            }
            Self::Targets => add_target(case, slot)?,
            Self::Slot if value == 0 => {
                case.swap_slots(0, slot);
                site.spot.slot = 0;
            }
            Self::Slot => {
                shift_slots_up(case, slot)?;
                site.spot.slot += 1;
            }
            Self::SourceOpacity => self.input(site)?.set(case, EXAMPLE_OPACITIES[value]),
            _ if self >= Self::SourceValue => self.input(site)?.set(case, ValueClass::ALL[value].example()),
            _ => {
                let scalar = case.target(slot).map(|target| target.format.scalar());
                let draw = case.draws.get_mut(site.draw)?;
                if self == Self::Output {
                    let scalar = scalar?;
                    draw.set_output(
                        slot,
                        (value == 0).then(|| Output::uniform(scalar, Colour([scalar.word(1.0); 4]))),
                    );
                } else {
                    self.set_of_draw(draw, slot, value);
                }
            }
        }
        (self.get(case, site) == Some(value)).then_some(site)
    }

    /// Sets a draw's field in all of a case's draws.
    pub fn set_in_every_draw(self, case: &mut Case, site: Site, value: Value) {
        for draw in 0..case.draws.len() {
            self.set(case, Site { draw, ..site }, value);
        }
    }

    fn set_of_draw(self, draw: &mut Draw, slot: usize, value: Value) {
        let on = value == 1;
        let entry = draw.blend.entry_mut(slot);
        match self {
            Self::BlendEnable => entry.BlendEnable = on.into(),
            Self::SrcBlend => entry.SrcBlend = Raw::from(SRC_FACTORS[value]),
            Self::DestBlend => entry.DestBlend = Raw::from(DEST_FACTORS[value]),
            Self::BlendOp => entry.BlendOp = Raw::from(BlendOp::ALL[value]),
            Self::SrcBlendAlpha => entry.SrcBlendAlpha = Raw::from(SRC_FACTORS[value]),
            Self::DestBlendAlpha => entry.DestBlendAlpha = Raw::from(DEST_FACTORS[value]),
            Self::BlendOpAlpha => entry.BlendOpAlpha = Raw::from(BlendOp::ALL[value]),
            Self::WriteMask => entry.RenderTargetWriteMask = WRITE_ALL - value as u8,
            Self::LogicOpEnable => draw.blend.RenderTarget[0].LogicOpEnable = on.into(),
            Self::LogicOp => draw.blend.RenderTarget[0].LogicOp = Raw::from(LOGIC_OPS[value]),
            Self::AlphaToCoverageEnable => draw.blend.AlphaToCoverageEnable = on.into(),
            Self::IndependentBlendEnable => {
                // The site's target keeps its state either way.
                let own = *entry;
                draw.blend.IndependentBlendEnable = on.into();
                *draw.blend.entry_mut(slot) = own;
            }
            Self::SampleMask => draw.sample_mask = EXAMPLE_MASKS[value],
            Self::Coverage => draw.coverage = value.checked_sub(1).map(|value| EXAMPLE_MASKS[value]),
            Self::PerSample => {
                draw.per_sample = on;
                draw.resample(1);
            }
            Self::Source => {
                draw.source = ColourSource::ALL[value];
                for output in draw.outputs.iter_mut().flatten().filter(|_| value != 0) {
                    *output = Output::uniform(output.scalar, output.colours[0]);
                }
            }
            Self::Scissor => draw.scissor = on,
            Self::Boundary => draw.boundary = Boundary::ALL[value],
            _ => draw.dynamic.set(self.dynamic_piece().unwrap_or_default(), on),
        }
        draw.supply_second_source();
    }
}

/// Binds a copy of a target after the last one, and draws the same colours to it.
fn add_target(case: &mut Case, slot: usize) -> Option<()> {
    let (added, copy): (_, Target) = (case.targets.len(), case.target(slot)?.clone());
    (added < TARGET_SLOTS).then(|| {
        case.targets.push(Some(copy));
        for draw in &mut case.draws {
            draw.set_output(added, draw.output(slot).cloned());
        }
    })
}

/// Leaves slot 0 unbound. Output 0 stays declared, since alpha-to-coverage reads it.
/// Entry 0 becomes a copy of `slot`'s, so that it differs from its new neighbour's if that did.
fn shift_slots_up(case: &mut Case, slot: usize) -> Option<()> {
    let fits =
        case.targets.len() < TARGET_SLOTS && case.draws.iter().all(|draw| draw.outputs.len() < TARGET_SLOTS);
    fits.then(|| {
        case.targets.insert(0, None);
        for draw in &mut case.draws {
            draw.outputs.insert(0, draw.output(0).cloned());
            if draw.blend.IndependentBlendEnable.get() {
                draw.blend.RenderTarget.rotate_right(1);
                draw.blend.RenderTarget[0] = draw.blend.RenderTarget[slot + 1];
            }
        }
    })
}
