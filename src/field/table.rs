//! The table: a row for each field.

use super::{Settings, Site, Value, ValueClass, layout, outputs};
use crate::{
    case::{
        Boundary, Case, Colour, ColourSource, DEPTH_SLOT, DepthTest, Draw, DynamicState, Join, Output, Start,
    },
    desc::{BlendOp, Enumeration, Factor, LogicOp, Operand, WRITE_ALL},
    format::Format,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// What has a value of its own for a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The whole case.
    Case,
    /// A target's place among the slots.
    Layout,
    /// Each target.
    Target,
    /// Each draw.
    Draw,
    /// Each target under each draw.
    Entry,
}

/// How a field is read and written.
pub(super) enum Access {
    /// It is part of [`Settings`], so models can speak of it.
    State {
        get: fn(&Settings) -> Option<Value>,
        set: fn(&mut Settings, Value),
        /// Copies it from the second to the first, bit for bit.
        copy: fn(&mut Settings, &Settings),
    },
    /// It says whether this piece of state is dynamic.
    Dynamic(DynamicState),
    /// It is the kind of value in an operand: in the spot's channel, or in alpha.
    Input { operand: Operand, alpha: bool },
    /// It is some other part of a draw.
    Draw { get: fn(&Draw) -> Value, set: fn(&mut Draw, usize, Value) },
    /// It is part of the case. Setting it may move the site.
    Case { get: fn(&Case, Site) -> Option<Value>, set: fn(&mut Case, &mut Site, Value) -> Option<()> },
}

pub(super) struct Row {
    pub scope: Scope,
    /// The values' names, simplest first. The first is the default.
    pub values: Vec<&'static str>,
    pub access: Access,
}

/// The members of an enumeration with `first` in front.
fn led_by<E: Enumeration>(first: &[E]) -> Vec<E> {
    first.iter().chain(E::ALL.iter().filter(|member| !first.contains(member))).copied().collect()
}

static SRC_FACTORS: LazyLock<Vec<Factor>> =
    LazyLock::new(|| led_by(&[Factor::One, Factor::Zero, Factor::SrcAlpha, Factor::InvSrcAlpha]));
static DEST_FACTORS: LazyLock<Vec<Factor>> =
    LazyLock::new(|| led_by(&[Factor::Zero, Factor::One, Factor::SrcAlpha, Factor::InvSrcAlpha]));
static LOGIC_OPS: LazyLock<Vec<LogicOp>> = LazyLock::new(|| led_by(&[LogicOp::Noop]));

/// The formats that the values of [`Field::Format`] stand for.
pub static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    use Format::*;
    let first =
        [R8G8B8A8Unorm, R8G8B8A8UnormSrgb, R16G16B16A16Float, R32G32B32A32Float, R8G8B8A8Snorm, R8G8B8A8Uint];
    led_by(&first).into_iter().filter(|format| format.is_drawn()).collect()
});

const SWITCH: &str = "false true";
const WRITE_MASKS: &str = "RGBA GBA RBA BA RGA GA RA A RGB GB RB B RG G R none";
/// Kinds of sample mask. Drivers treat all ones and 0 apart from masks that mean the same.
const MASKS: &str = "all zero some_samples every_sample no_sample";

fn kind_of_mask(mask: u32, samples: u32) -> Value {
    let every = u32::MAX >> (32 - samples);
    match mask {
        u32::MAX => 0,
        0 => 1,
        _ if mask & every == every => 3,
        _ if mask & every == 0 => 4,
        _ => 2,
    }
}

fn mask_of_kind(kind: Value, samples: u32) -> u32 {
    let every = u32::MAX >> (32 - samples);
    [u32::MAX, 0, 0x5555_5555 & every, every, every.wrapping_add(1)][kind]
}

fn row(scope: Scope, values: &'static str, access: Access) -> Row {
    Row { scope, values: values.split(' ').collect(), access }
}

fn names<E: Enumeration>(members: &[E]) -> Vec<&'static str> {
    members.iter().map(|member| member.name()).collect()
}

macro_rules! switch {
    ($scope:ident, $($path:ident).+) => {{
        let access = Access::State {
            get: |settings| Some(settings.$($path).+.into()),
            set: |settings, value| settings.$($path).+ = value == 1,
            copy: |to, from| to.$($path).+ = from.$($path).+,
        };
        row(Scope::$scope, SWITCH, access)
    }};
}

macro_rules! member_of {
    ($scope:ident, $members:expr, $($path:ident).+) => {{
        let access = Access::State {
            get: |settings| $members.iter().position(|member| *member == settings.$($path).+),
            set: |settings, value| settings.$($path).+ = $members[value],
            copy: |to, from| to.$($path).+ = from.$($path).+,
        };
        Row { scope: Scope::$scope, values: names(&$members[..]), access }
    }};
}

fn dynamic(piece: DynamicState) -> Row {
    row(Scope::Draw, SWITCH, Access::Dynamic(piece))
}

fn input(operand: Operand, alpha: bool) -> Row {
    let scope = match operand {
        Operand::Dest => Scope::Target,
        Operand::Source => Scope::Entry,
        Operand::Constant | Operand::SecondSource => Scope::Draw,
    };
    let values = ValueClass::ALL.iter().map(|class| class.name()).collect();
    Row { scope, values, access: Access::Input { operand, alpha } }
}

macro_rules! fields {
    ($($(#[$doc:meta])* $member:ident = $name:literal => $row:expr;)*) => {
        /// Something about a case that can be varied by itself. Descriptor fields keep Direct3D's names,
        /// and the others those of a case's JSON. Their order means nothing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[allow(missing_docs)]
        pub enum Field {
            $($(#[$doc])* #[serde(rename = $name)] $member,)*
        }

        impl Field {
            /// Every field.
            pub const ALL: &'static [Self] = &[$(Self::$member),*];

            /// The field's name.
            pub fn name(self) -> &'static str {
                match self { $(Self::$member => $name,)* }
            }

            #[inline]
            pub(super) fn row(self) -> &'static Row {
                static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| vec![$($row),*]);
                &ROWS[self as usize]
            }
        }
    };
}

fields! {
    Format = "format" => Row {
        scope: Scope::Target,
        values: names(&FORMATS),
        access: Access::Case {
            get: |case, site| {
                let format = case.target(site.spot.slot)?.format;
                FORMATS.iter().position(|&other| other == format)
            },
            set: |case, site, value| {
                case.set_format(site.spot.slot, FORMATS[value]);
                Some(())
            },
        },
    };
    Samples = "samples" => row(Scope::Case, "1 2 4 8 16 32", Access::Case {
        get: |case, _| Some(case.samples.trailing_zeros() as Value),
        set: |case, site, value| {
            case.set_samples(1 << value);
            site.spot.sample = site.spot.sample.min(case.samples as usize - 1);
            Some(())
        },
    });
    Start = "start" => row(Scope::Target, "upload clear", Access::Case {
        get: |case, site| Some(case.target(site.spot.slot)?.start as Value),
        set: |case, site, value| {
            let target = case.targets.get_mut(site.spot.slot)?.as_mut()?;
            target.start = Start::ALL[value];
            if target.start == Start::Clear {
                target.dest = vec![target.dest_at(site.spot.pixel)];
            }
            Some(())
        },
    });
    /// The number of slots, bound or not.
    Targets = "targets" => row(Scope::Layout, "1 2 3 4 5 6 7 8", Access::Case {
        get: |case, _| case.targets.len().checked_sub(1),
        set: |case, site, value| layout::set_slot_count(case, site, value + 1),
    });
    /// The target's slot.
    Slot = "slot" => row(Scope::Layout, "0 1 2 3 4 5 6 7", Access::Case {
        get: |_, site| Some(site.spot.slot),
        set: layout::move_to_slot,
    });
    /// Whether a slot below the target's is unbound.
    UnboundSlot = "unbound_slot" => row(Scope::Layout, SWITCH, Access::Case {
        get: |case, site| Some(layout::follows_a_gap(case, site.spot.slot).into()),
        set: |case, site, value| layout::set_gap(case, site, value == 1),
    });
    BlendEnable = "BlendEnable" => switch!(Entry, blend_enable);
    SrcBlend = "SrcBlend" => member_of!(Entry, SRC_FACTORS, colour.src);
    DestBlend = "DestBlend" => member_of!(Entry, DEST_FACTORS, colour.dest);
    BlendOp = "BlendOp" => member_of!(Entry, BlendOp::ALL, colour.op);
    SrcBlendAlpha = "SrcBlendAlpha" => member_of!(Entry, SRC_FACTORS, alpha.src);
    DestBlendAlpha = "DestBlendAlpha" => member_of!(Entry, DEST_FACTORS, alpha.dest);
    BlendOpAlpha = "BlendOpAlpha" => member_of!(Entry, BlendOp::ALL, alpha.op);
    LogicOpEnable = "LogicOpEnable" => switch!(Draw, logic_op_enable);
    LogicOp = "LogicOp" => member_of!(Draw, LOGIC_OPS, logic_op);
    WriteMask = "RenderTargetWriteMask" => row(Scope::Entry, WRITE_MASKS, Access::State {
        get: |settings| Some(WRITE_ALL.checked_sub(settings.write_mask)?.into()),
        set: |settings, value| settings.write_mask = WRITE_ALL - value as u8,
        copy: |to, from| to.write_mask = from.write_mask,
    });
    AlphaToCoverageEnable = "AlphaToCoverageEnable" => switch!(Draw, alpha_to_coverage);
    IndependentBlendEnable = "IndependentBlendEnable" => row(Scope::Draw, SWITCH, Access::Draw {
        get: |draw| draw.blend.IndependentBlendEnable.get().into(),
        set: |draw, slot, value| {
            // The target keeps its state either way, and turning it on changes no target's.
            let own = *draw.blend.entry(slot);
            if draw.blend.IndependentBlendEnable.get() != (value == 1) {
                let used = if value == 1 { draw.outputs.len().max(slot + 1) } else { 1 };
                draw.blend.RenderTarget.iter_mut().take(used).for_each(|entry| *entry = own);
                draw.blend.IndependentBlendEnable = (value == 1).into();
            }
        },
    });
    /// The blend constant as a whole. The kinds of value in it are fields of their own.
    BlendFactor = "blend_factor" => row(Scope::Draw, "set", Access::State {
        get: |_| Some(0),
        set: |settings, _| settings.blend_factor = Colour::ONES,
        copy: |to, from| to.blend_factor = from.blend_factor,
    });
    SampleMask = "sample_mask" => row(Scope::Draw, MASKS, Access::State {
        get: |settings| Some(kind_of_mask(settings.sample_mask, settings.samples)),
        set: |settings, value| settings.sample_mask = mask_of_kind(value, settings.samples),
        copy: |to, from| to.sample_mask = from.sample_mask,
    });
    Coverage = "coverage" => Row {
        scope: Scope::Draw,
        values: ["absent"].into_iter().chain(MASKS.split(' ')).collect(),
        access: Access::State {
            get: |settings| Some(settings.coverage.map_or(0, |mask| 1 + kind_of_mask(mask, settings.samples))),
            set: |settings, value| {
                settings.coverage = value.checked_sub(1).map(|kind| mask_of_kind(kind, settings.samples));
            },
            copy: |to, from| to.coverage = from.coverage,
        },
    };
    PerSample = "per_sample" => row(Scope::Draw, SWITCH, Access::Draw {
        get: |draw| draw.per_sample.into(),
        set: |draw, _, value| {
            draw.per_sample = value == 1;
            draw.resample(1);
        },
    });
    Scissor = "scissor" => row(Scope::Draw, SWITCH, Access::Draw {
        get: |draw| draw.scissor.into(),
        set: |draw, _, value| draw.scissor = value == 1,
    });
    /// Whether the shader declares the target's output.
    Output = "output" => row(Scope::Entry, "declared undeclared", Access::Case {
        get: |case, site| Some(case.draws.get(site.draw)?.output(site.spot.slot).is_none().into()),
        set: |case, site, value| {
            let scalar = case.target(site.spot.slot)?.format.scalar();
            let output = (value == 0).then(|| Output::uniform(scalar, Colour([scalar.word(1.0); 4])));
            case.draws.get_mut(site.draw)?.set_output(site.spot.slot, output);
            Some(())
        },
    });
    Source = "source" => row(Scope::Draw, "buffer varying constant", Access::Draw {
        get: |draw| draw.source as Value,
        set: |draw, _, value| {
            draw.source = ColourSource::ALL[value];
            for output in draw.outputs.iter_mut().flatten().filter(|_| value != 0) {
                output.colours = [output.colours[0]].into();
            }
        },
    });
    Boundary = "boundary" => row(Scope::Draw, "none pass command_buffer", Access::Draw {
        get: |draw| draw.boundary as Value,
        set: |draw, _, value| draw.boundary = Boundary::ALL[value],
    });
    DynamicBlendEnable = "dynamic.blend_enable" => dynamic(DynamicState::BLEND_ENABLE);
    DynamicEquation = "dynamic.equation" => dynamic(DynamicState::EQUATION);
    DynamicWriteMask = "dynamic.write_mask" => dynamic(DynamicState::WRITE_MASK);
    DynamicLogicOpEnable = "dynamic.logic_op_enable" => dynamic(DynamicState::LOGIC_OP_ENABLE);
    DynamicLogicOp = "dynamic.logic_op" => dynamic(DynamicState::LOGIC_OP);
    DynamicBlendFactor = "dynamic.blend_factor" => dynamic(DynamicState::BLEND_FACTOR);
    DynamicSampleMask = "dynamic.sample_mask" => dynamic(DynamicState::SAMPLE_MASK);
    DynamicAlphaToCoverage = "dynamic.alpha_to_coverage" => dynamic(DynamicState::ALPHA_TO_COVERAGE);
    DynamicSamples = "dynamic.samples" => dynamic(DynamicState::SAMPLES);
    /// The kind of value in the failing channel of the source.
    SourceValue = "source_value" => input(Operand::Source, false);
    SourceAlpha = "source_alpha" => input(Operand::Source, true);
    DestValue = "dest_value" => input(Operand::Dest, false);
    DestAlpha = "dest_alpha" => input(Operand::Dest, true);
    ConstantValue = "constant_value" => input(Operand::Constant, false);
    ConstantAlpha = "constant_alpha" => input(Operand::Constant, true);
    SecondSourceValue = "second_source_value" => input(Operand::SecondSource, false);
    SecondSourceAlpha = "second_source_alpha" => input(Operand::SecondSource, true);
    /// How many components the target's output has.
    Components = "components" => row(Scope::Entry, "4 3 2 1", Access::Case {
        get: |case, site| 4usize.checked_sub(case.draws.get(site.draw)?.output(site.spot.slot)?.components.into()),
        set: outputs::set_components,
    });
    /// Whether the shader has an output that nothing reads.
    SpareOutput = "spare_output" => row(Scope::Draw, SWITCH, Access::Case {
        get: outputs::has_spare,
        set: outputs::set_spare,
    });
    /// Whether the shader declares the second source that the draw blends with.
    SecondSource = "second_source" => row(Scope::Draw, "declared undeclared", Access::Case {
        get: outputs::lacks_second_source,
        set: outputs::set_second_source,
    });
    AlphaToOne = "alpha_to_one" => switch!(Draw, alpha_to_one);
    ColourWriteEnable = "color_write_enable" => row(Scope::Entry, "true false", Access::State {
        get: |settings| Some((!settings.write_enable).into()),
        set: |settings, value| settings.write_enable = value == 0,
        copy: |to, from| to.write_enable = from.write_enable,
    });
    Discard = "discard" => switch!(Draw, discard);
    /// The format of the depth target.
    Depth = "depth" => row(Scope::Case, "none D32_FLOAT D16_UNORM", Access::Case {
        get: |case, _| match &case.depth {
            Some(target) => Format::DEPTH.iter().position(|&format| format == target.format).map(|index| index + 1),
            None => Some(0),
        },
        set: |case, site, value| {
            let format = value.checked_sub(1).map(|index| Format::DEPTH[index]);
            (format.is_some() || site.spot.slot != DEPTH_SLOT).then(|| case.set_depth_format(format))
        },
    });
    DepthTest = "depth_test" => Row {
        scope: Scope::Draw,
        values: DepthTest::ALL.iter().map(|test| test.name()).collect(),
        access: Access::State {
            get: |settings| Some(settings.depth.test as Value),
            set: |settings, value| settings.depth.test = DepthTest::ALL[value],
            copy: |to, from| to.depth.test = from.depth.test,
        },
    };
    DepthWrite = "depth_write" => switch!(Draw, depth.write);
    DepthExport = "depth_export" => switch!(Draw, depth.export);
    /// Whether the target is one of colour, or that of depth. A site moves only from the second to the first.
    Aspect = "aspect" => row(Scope::Layout, "colour depth", Access::Case {
        get: |_, site| Some((site.spot.slot == DEPTH_SLOT).into()),
        set: |case, site, value| (value == 0).then(|| layout::move_to_colour(case, site)),
    });
    /// How the draw's call overlaps itself. A call of one quad stays so.
    Joins = "joins" => row(Scope::Draw, "none primitive instance", Access::Case {
        get: |case, site| (site.draw < case.draws.len()).then(|| case.overlap_at(site.draw) as Value),
        set: |case, site, value| {
            let call = case.call_of(site.draw);
            case.draws.get_mut(call)?.iter_mut().skip(1).for_each(|draw| draw.joins = Join::ALL[value]);
            Some(())
        },
    });
}
