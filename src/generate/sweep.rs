//! Every pair of equations on every blendable format, and every logic op on every UINT format.

use super::{plan::mix, sweep_values::SweepValues};
use crate::{
    case::{Case, Draw, DynamicState, Target},
    desc::{BlendDesc, BlendOp, Enumeration, Equation, Factor, LogicOp, RenderTargetBlendDesc, WRITE_ALL},
    format::{Format, Scalar},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A prime above every count that it steps through, so that stepping by it visits each once.
const STRIDE: u64 = 2_654_435_761;

/// The equations that Direct3D 12 creates for one half: those without a second source, then the rest.
struct Half([Vec<Equation>; 2]);

impl Half {
    fn new(alpha: bool) -> Self {
        let factors = Factor::ALL.iter().copied().filter(move |factor| !alpha || factor.is_legal_for_alpha());
        let pairs = factors.clone().flat_map(|src| factors.clone().map(move |dest| (src, dest)));
        let equations =
            pairs.flat_map(|(src, dest)| BlendOp::ALL.iter().map(move |&op| Equation::new(src, dest, op)));
        let (dual, single) = equations.partition(|equation| equation.is_dual_source());
        Self([single, dual])
    }
}

static HALVES: LazyLock<[Half; 2]> = LazyLock::new(|| [Half::new(false), Half::new(true)]);

/// Which lists of colour and alpha equations make up the single-source pairs and the dual-source ones.
const KINDS: [&[(usize, usize)]; 2] = [&[(0, 0)], &[(0, 1), (1, 0), (1, 1)]];

fn blocks(dual_source: bool) -> impl Iterator<Item = (&'static [Equation], &'static [Equation])> {
    KINDS[usize::from(dual_source)]
        .iter()
        .map(|&(colour, alpha)| (&HALVES[0].0[colour][..], &HALVES[1].0[alpha][..]))
}

fn pair_count(dual_source: bool) -> u64 {
    blocks(dual_source).map(|(colours, alphas)| (colours.len() * alphas.len()) as u64).sum()
}

fn pair(dual_source: bool, index: u64) -> Option<(Equation, Equation)> {
    let mut index = index as usize;
    for (colours, alphas) in blocks(dual_source) {
        match index.checked_sub(colours.len() * alphas.len()) {
            Some(rest) => index = rest,
            None => return Some((colours[index / alphas.len()], alphas[index % alphas.len()])),
        }
    }
    None
}

/// The states that a sweep enumerates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    /// The UINT formats, which get every logic op.
    logic_formats: Vec<Format>,
    /// The blendable formats, which get every pair of equations.
    blend_formats: Vec<Format>,
    /// Whether every state is crossed with the 16 write masks.
    all_masks: bool,
}

/// Eight states of one format that pack into one draw, or at least one batch.
enum Unit {
    Logic { format: Format, first: u64, round: u64 },
    Blend { format: Format, dual_source: bool, first: u64, round: u64 },
}

impl Sweep {
    pub(super) const UNIT: u64 = 8;

    /// A sweep of some formats, or of all if there are none.
    pub fn new(formats: &[Format], all_masks: bool) -> Result<Self, String> {
        let sweepable = |format: &Format| format.is_drawn() && format.scalar() != Scalar::Sint;
        if let Some(format) = formats.iter().find(|format| !sweepable(format)) {
            return Err(format!(
                "expected a format that every device may blend or apply logic ops to, found {format}"
            ));
        }
        let chosen = Format::ALL
            .iter()
            .copied()
            .filter(|format| sweepable(format) && (formats.is_empty() || formats.contains(format)));
        let (blend_formats, logic_formats) = chosen.partition(|format| format.is_blendable());
        Ok(Self { logic_formats, blend_formats, all_masks })
    }

    fn rounds(&self) -> u64 {
        if self.all_masks { 16 } else { 1 }
    }

    /// The number of states in the whole sweep.
    pub fn states(&self) -> u64 {
        let pairs = pair_count(false) + pair_count(true);
        (self.logic_formats.len() as u64 * LogicOp::ALL.len() as u64
            + self.blend_formats.len() as u64 * pairs)
            * self.rounds()
    }

    fn logic_units(&self) -> u64 {
        self.logic_formats.len() as u64 * 2 * self.rounds()
    }

    fn units_of(dual_source: bool) -> u64 {
        pair_count(dual_source).div_ceil(Self::UNIT)
    }

    pub(super) fn indices(&self) -> u64 {
        let blend_units =
            self.blend_formats.len() as u64 * (Self::units_of(false) + Self::units_of(true)) * self.rounds();
        (self.logic_units() + blend_units) * Self::UNIT
    }

    /// Formats take turns, and each steps through its units in scattered order, so that any stretch
    /// of a sweep, and any shard, is a fair sample. The few logic units are spread over its start.
    fn unit(&self, seed: u64, index: u64) -> Unit {
        let (unit, logic_units) = (index / Self::UNIT, self.logic_units());
        let spacing = if self.blend_formats.is_empty() { 1 } else { 7 };
        if unit.is_multiple_of(spacing) && unit / spacing < logic_units {
            let (unit, formats) = (unit / spacing, self.logic_formats.len() as u64);
            let (format, turn) = (self.logic_formats[(unit % formats) as usize], unit / formats);
            return Unit::Logic { format, first: turn % 2 * Self::UNIT, round: turn / 2 };
        }
        let (unit, formats) =
            (unit - unit.div_ceil(spacing).min(logic_units), self.blend_formats.len() as u64);
        let turn = unit / formats;
        let format = self.blend_formats[((unit + mix(&[turn]) % formats) % formats) as usize];
        let (single, total) = (Self::units_of(false), Self::units_of(false) + Self::units_of(true));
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
            Unit::Logic { format, .. } => format as u64 * 2,
            Unit::Blend { format, dual_source, .. } => format as u64 * 2 + u64::from(dual_source),
        }
    }

    /// The format and state at an index, unless it only fills a unit.
    pub fn state(&self, seed: u64, index: u64) -> Option<(Format, RenderTargetBlendDesc)> {
        let lane = index % Self::UNIT;
        let (format, mut entry, number, round) = match self.unit(seed, index) {
            Unit::Logic { format, first, round } => (
                format,
                RenderTargetBlendDesc::logic(LogicOp::ALL[(first + lane) as usize]),
                first + lane,
                round,
            ),
            Unit::Blend { format, dual_source, first, round } => {
                let (number, count) = (first + lane, pair_count(dual_source));
                let (colour, alpha) =
                    pair(dual_source, number * STRIDE % count).filter(|_| number < count)?;
                (format, RenderTargetBlendDesc::blending(colour, alpha), number, round)
            }
        };
        if self.all_masks {
            entry.RenderTargetWriteMask = (round + number) as u8 & WRITE_ALL;
        }
        Some((format, entry))
    }

    pub(super) fn case(&self, seed: u64, index: u64) -> Option<Case> {
        self.state(seed, index).map(|(format, entry)| Self::case_for(format, entry))
    }

    /// The case with which a sweep tests a state.
    pub fn case_for(format: Format, entry: RenderTargetBlendDesc) -> Case {
        let pixels = SweepValues::of(format);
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
