//! Every pair of equations on every blendable format, and every logic op on every format that takes one.

use super::{
    Aim, CaseFeature, Dialect,
    pairs::Pairs,
    plan::mix,
    sweep_values::{PIXELS, SweepValues, Variety},
};
use crate::{
    case::{Case, DepthState, Draw, DynamicState, Target},
    desc::{BlendDesc, Enumeration, Factor, LogicOp, RenderTargetBlendDesc, WRITE_ALL},
    format::{Format, Scalar},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// A prime above every count that it steps through, so that stepping by it visits each once.
const STRIDE: u64 = 2_654_435_761;

/// A sweep's pairs, once they have been needed. They follow from its other fields, so they tell no two apart.
#[derive(Clone, Debug, Default)]
struct CachedPairs(OnceLock<Pairs>);

impl PartialEq for CachedPairs {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for CachedPairs {}

/// The states that a sweep enumerates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    /// The UINT formats, which get every logic op.
    logic_formats: Vec<Format>,
    /// The other formats, which get them in Vulkan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    vulkan_logic_formats: Vec<Format>,
    /// The blendable formats, which get every pair of equations.
    blend_formats: Vec<Format>,
    /// Whether every state is crossed with the 16 write masks.
    all_masks: bool,
    /// The features that every state uses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    only: Vec<CaseFeature>,
    /// The API whose states they are.
    #[serde(default, skip_serializing_if = "Dialect::is_default")]
    dialect: Dialect,
    /// The version of its inputs.
    #[serde(default = "first_version")]
    inputs: u64,
    #[serde(skip)]
    pairs: CachedPairs,
}

fn first_version() -> u64 {
    1
}

/// Whether a whole block of source alphas of 0 or 1 lets hardware leave out a read or a write.
fn invites_shortcuts(entry: &RenderTargetBlendDesc) -> bool {
    use Factor::*;
    let (colour, alpha) = (entry.colour(), entry.alpha());
    let factors = [colour.src, colour.dest, alpha.src, alpha.dest];
    let is_of_alpha = |factor: &Factor| matches!(factor, SrcAlpha | InvSrcAlpha | SrcAlphaSat);
    factors.iter().all(|factor| matches!(factor, Zero | One) || is_of_alpha(factor))
        && factors[..2].iter().any(is_of_alpha)
        && colour.op.uses_factors()
}

/// Eight states of one format that pack into one draw, or at least one batch.
enum Unit {
    Logic { format: Format, first: u64, round: u64 },
    Blend { format: Format, dual_source: bool, first: u64, round: u64 },
}

impl Sweep {
    pub(super) const UNIT: u64 = 8;

    /// The version of a sweep's inputs: which state has which index, and the pixels that it is drawn with.
    /// Recordings depend on those, so a change needs a new version, and the old inputs must stay available.
    #[doc(hidden)]
    pub const INPUTS_VERSION: u64 = 2;

    /// A sweep of some formats, or of all if there are none.
    pub fn new(formats: &[Format], all_masks: bool) -> Result<Self, String> {
        Self::aimed(&Aim::new(formats, &[])?, all_masks)
    }

    /// A sweep of the states that meet an aim.
    #[doc(hidden)]
    pub fn aimed(aim: &Aim, all_masks: bool) -> Result<Self, String> {
        let formats = aim.formats();
        if let Some(feature) = [CaseFeature::Overlap, CaseFeature::Large].into_iter().find(|&it| aim.has(it))
        {
            return Err(format!("a sweep draws each state once on a few pixels; use `run --only {feature}`"));
        }
        let chosen = |wanted: &dyn Fn(Format) -> bool| {
            let is_named =
                |format: &Format| format.is_drawn() && (formats.is_empty() || formats.contains(format));
            Format::ALL.iter().copied().filter(|format| is_named(format) && wanted(*format)).collect()
        };
        Ok(Self {
            logic_formats: chosen(&|format| !aim.needs_blending() && format.scalar() == Scalar::Uint),
            vulkan_logic_formats: chosen(&|format| !aim.needs_blending() && format.scalar() != Scalar::Uint),
            blend_formats: chosen(&|format| !aim.needs_logic_op() && format.is_blendable()),
            dialect: Dialect::default(),
            inputs: Self::INPUTS_VERSION,
            all_masks,
            only: aim.only().into(),
            pairs: CachedPairs::default(),
        })
    }

    /// The same with another API's states. All of Direct3D's are Direct3D 12's, so that what a device lacks is counted.
    pub(super) fn in_dialect(self, dialect: Dialect) -> Self {
        let dialect = if self.inputs > 1 { dialect.max(Dialect::D3d12) } else { Dialect::D3d12 };
        Self { dialect, pairs: CachedPairs::default(), ..self }
    }

    /// The same with an earlier version's inputs.
    #[doc(hidden)]
    pub fn of_version(mut self, inputs: u64) -> Self {
        if inputs == 1 {
            self.vulkan_logic_formats.clear();
        }
        let dialect = self.dialect;
        Self { inputs, ..self }.in_dialect(dialect)
    }

    /// Whether one of its cases has blocks of one source alpha. A shortcut there needs every target to allow it, so the
    /// case must not be [stacked](super::stack).
    #[doc(hidden)]
    pub fn has_blocks(case: &Case) -> bool {
        case.width as usize > PIXELS
    }

    /// Whether a state is drawn just as most others on its format are.
    pub(super) fn is_plain(entry: &RenderTargetBlendDesc) -> bool {
        entry.BlendEnable.get() && !invites_shortcuts(entry)
    }

    /// Whether what a channel may hold follows from its format, its own equation and the width of its case, as it does
    /// unless a feature adds samples, coverage or targets.
    #[doc(hidden)]
    pub fn has_independent_channels(&self) -> bool {
        self.inputs == Self::INPUTS_VERSION && self.only.iter().all(|feature| feature.is_of_equations())
    }

    /// Whether every state is crossed with the 16 write masks.
    #[doc(hidden)]
    pub fn has_all_masks(&self) -> bool {
        self.all_masks
    }

    /// The formats that it draws to.
    #[doc(hidden)]
    pub fn formats(&self) -> impl Iterator<Item = Format> {
        let others =
            self.further_logic_formats().iter().filter(|format| !self.blend_formats.contains(format));
        self.blend_formats.iter().chain(&self.logic_formats).chain(others).copied()
    }

    fn further_logic_formats(&self) -> &[Format] {
        if self.dialect == Dialect::Vulkan { &self.vulkan_logic_formats } else { &[] }
    }

    fn logic_format_count(&self) -> u64 {
        (self.logic_formats.len() + self.further_logic_formats().len()) as u64
    }

    fn pairs(&self) -> &Pairs {
        self.pairs.0.get_or_init(|| Pairs::using(&self.only, self.dialect.has_colour_in_alpha()))
    }

    fn logic_ops(&self) -> &[LogicOp] {
        let named = self.only.iter().find_map(|feature| match feature {
            CaseFeature::WithLogicOp(op) => Some(std::slice::from_ref(op)),
            _ => None,
        });
        named.unwrap_or(LogicOp::ALL)
    }

    fn units_of_logic_ops(&self) -> u64 {
        (self.logic_ops().len() as u64).div_ceil(Self::UNIT)
    }

    fn rounds(&self) -> u64 {
        if self.all_masks { 16 } else { 1 }
    }

    /// The number of states in the whole sweep.
    pub fn states(&self) -> u64 {
        let pairs = self.pairs().count(false) + self.pairs().count(true);
        (self.logic_format_count() * self.logic_ops().len() as u64 + self.blend_formats.len() as u64 * pairs)
            * self.rounds()
    }

    fn logic_units(&self) -> u64 {
        self.logic_format_count() * self.units_of_logic_ops() * self.rounds()
    }

    fn units_of(&self, dual_source: bool) -> u64 {
        self.pairs().count(dual_source).div_ceil(Self::UNIT)
    }

    pub(super) fn indices(&self) -> u64 {
        let blend_units =
            self.blend_formats.len() as u64 * (self.units_of(false) + self.units_of(true)) * self.rounds();
        (self.logic_units() + blend_units) * Self::UNIT
    }

    /// Formats take turns, and each steps through its units in scattered order, so that any stretch
    /// of a sweep, and any shard, is a fair sample. The few logic units are spread over its start.
    fn unit(&self, seed: u64, index: u64) -> Unit {
        let (unit, logic_units) = (index / Self::UNIT, self.logic_units());
        let spacing = if self.blend_formats.is_empty() { 1 } else { 7 };
        if unit.is_multiple_of(spacing) && unit / spacing < logic_units {
            let (unit, formats) = (unit / spacing, self.logic_format_count());
            let mut all = self.logic_formats.iter().chain(self.further_logic_formats());
            let (format, turn) =
                (*all.nth((unit % formats) as usize).expect("they were counted"), unit / formats);
            let units = self.units_of_logic_ops();
            return Unit::Logic { format, first: turn % units * Self::UNIT, round: turn / units };
        }
        let (unit, formats) =
            (unit - unit.div_ceil(spacing).min(logic_units), self.blend_formats.len() as u64);
        let turn = unit / formats;
        let format = self.blend_formats[((unit + mix(&[turn]) % formats) % formats) as usize];
        let (single, total) = (self.units_of(false), self.units_of(false) + self.units_of(true));
        let scattered = (turn % total * STRIDE + mix(&[seed, format as u64]) % total) % total;
        let dual_source = scattered >= single;
        Unit::Blend {
            format,
            dual_source,
            first: (scattered - if dual_source { single } else { 0 }) * Self::UNIT,
            round: turn / total,
        }
    }

    pub(super) fn batch_key(&self, seed: u64, index: u64) -> u64 {
        match self.unit(seed, index) {
            Unit::Logic { format, .. } => format as u64 * 3 + 2,
            Unit::Blend { format, dual_source, .. } => format as u64 * 3 + u64::from(dual_source),
        }
    }

    /// The format and state at an index, unless it only fills a unit.
    pub fn state(&self, seed: u64, index: u64) -> Option<(Format, RenderTargetBlendDesc)> {
        let lane = index % Self::UNIT;
        let (format, mut entry, number, round) = match self.unit(seed, index) {
            Unit::Logic { format, first, round } => (
                format,
                RenderTargetBlendDesc::logic(*self.logic_ops().get((first + lane) as usize)?),
                first + lane,
                round,
            ),
            Unit::Blend { format, dual_source, first, round } => {
                let (number, count) = (first + lane, self.pairs().count(dual_source));
                let (colour, alpha) =
                    self.pairs().get(dual_source, number * STRIDE % count).filter(|_| number < count)?;
                (format, RenderTargetBlendDesc::blending(colour, alpha), number, round)
            }
        };
        if self.all_masks {
            entry.RenderTargetWriteMask = (round + number) as u8 & WRITE_ALL;
        }
        Some((format, entry))
    }

    pub(super) fn case(&self, seed: u64, index: u64) -> Option<Case> {
        let (format, entry) = self.state(seed, index)?;
        let mut case = Self::case_of_version(self.inputs, format, entry);
        for feature in &self.only {
            match feature {
                CaseFeature::Multisample => case.set_samples(4),
                CaseFeature::AlphaToCoverage => case.draws[0].blend.AlphaToCoverageEnable = true.into(),
                CaseFeature::SeveralTargets => case.insert_slot(1, 0, true)?,
                CaseFeature::Depth => {
                    case.set_depth_format(Some(Format::D32Float));
                    case.draws[0].depth = DepthState::LESS;
                }
                _ => {}
            }
        }
        Some(case)
    }

    /// The case with which a sweep tests a state.
    pub fn case_for(format: Format, entry: RenderTargetBlendDesc) -> Case {
        Self::case_of_version(Self::INPUTS_VERSION, format, entry)
    }

    fn case_of_version(inputs: u64, format: Format, entry: RenderTargetBlendDesc) -> Case {
        let variety = match () {
            () if inputs == 1 || !format.is_blendable() => Variety::Unit,
            () if invites_shortcuts(&entry) => Variety::Blocks,
            () => Variety::Wide,
        };
        let pixels = SweepValues::of(format, variety);
        let mut case = Case::sized(pixels.dest.len() as u32, 1);
        case.targets
            .push(Some(Target { dest: pixels.dest.clone(), ..Target::filled(format, Default::default()) }));
        let outputs =
            pixels.sources[..=usize::from(entry.is_dual_source())].iter().cloned().map(Some).collect();
        let draw = Draw::new(BlendDesc::shared(entry), outputs, case.area());
        case.draws.push(Draw { blend_factor: pixels.constant, dynamic: DynamicState::all(), ..draw });
        case
    }
}
