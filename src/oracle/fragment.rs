//! Everything that one draw brings to one sample of one target.

use super::Distortion;
use crate::{
    case::{Colour, DEPTH_SLOT, DepthState, Output, RuleSet},
    desc::{ALPHA, LogicOp},
    format::Scalar,
    validate::{TargetState, ValidCase},
};

/// Each channel in its own place.
pub const IN_ORDER: [u8; 4] = [0, 1, 2, 3];

bitflags::bitflags! {
    /// Departures from the rules that cannot be put as a change of state.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Deviations: u16 {
        /// The source is not clamped to the target's range.
        const UNCLAMPED_SOURCE = 1;
        /// Nor the second source.
        const UNCLAMPED_SECOND_SOURCE = 1 << 1;
        /// Nor the constant.
        const UNCLAMPED_CONSTANT = 1 << 2;
        /// A result outside the target's range loses its high bits.
        const WRAPPED_RESULT = 1 << 3;
        /// Factors are clamped to the target's range.
        const CLAMPED_FACTORS = 1 << 4;
        /// An sRGB destination is read as UNORM.
        const NO_SRGB_DECODE = 1 << 5;
        /// An sRGB result is stored as UNORM.
        const NO_SRGB_ENCODE = 1 << 6;
        /// The draw is blended twice.
        const TWICE = 1 << 7;
        /// Alpha-to-coverage applies although the shader exports coverage.
        const COVERAGES_COMBINED = 1 << 8;
        /// `MIN` and `MAX` apply the factors.
        const WEIGHTED_MIN_MAX = 1 << 9;
        /// The channels that are written may get anything.
        const UNDEFINED = 1 << 10;
        /// `SRC_ALPHA_SAT` weighs alpha as it does colour.
        const SATURATED_ALPHA = 1 << 11;
        /// A float sum is done as a lerp even where its factors are 1 and 0.
        const INTERPOLATED = 1 << 12;
        /// The destination is what the target held before the first draw.
        const STALE_DEST = 1 << 13;
        /// Depth is written before the shader has had its say on coverage.
        const EARLY_DEPTH = 1 << 14;
    }
}

/// What one draw brings to one sample of one target. A hypothesis about a bug edits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// The target's state.
    pub state: TargetState,
    /// The logic op, if enabled.
    pub logic_op: Option<LogicOp>,
    /// The shader's output for the target, if it has one. For the depth target, the draw's depth.
    pub source: Option<Colour>,
    /// The shader's output 1 under dual-source blending, and otherwise zeros.
    pub second_source: Colour,
    /// How many components the source and the second source declare.
    pub components: [u8; 2],
    /// The blend constant.
    pub constant: Colour,
    /// The sample mask.
    pub sample_mask: u32,
    /// The coverage that the shader exports.
    pub coverage: Option<u32>,
    /// Whether alpha-to-coverage is enabled.
    pub alpha_to_coverage: bool,
    /// Output 0, if it is a float.
    pub first_output: Option<Colour>,
    /// Whether the shader discards where output 0's alpha is 0.
    pub discard: bool,
    /// Whether it is 0.
    pub is_transparent: bool,
    /// What the draw does with the depth target.
    pub depth: DepthState,
    /// Whether alpha-to-one is enabled.
    pub alpha_to_one: bool,
    /// Whether the source is output 0.
    pub is_first_slot: bool,
    /// A hypothesis's departures from the rules.
    pub deviations: Deviations,
    /// What a hypothesis does to numbers. Two bugs may strike at once.
    pub distortions: [Option<Distortion>; 2],
    /// For each channel, the one whose result a hypothesis stores there.
    pub stored_from: [u8; 4],
    /// For each channel, the one that a hypothesis reads as its destination.
    pub dest_from: [u8; 4],
}

/// Whether a draw writes a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Covered {
    /// It must not.
    No,
    /// That is the driver's choice.
    Maybe,
    /// It must.
    Yes,
}

impl Fragment {
    /// An unblended write of every channel and sample.
    pub(super) fn plain(source: Colour) -> Self {
        Self {
            state: TargetState::PLAIN,
            logic_op: None,
            source: Some(source),
            second_source: Colour::default(),
            constant: Colour::ONES,
            sample_mask: u32::MAX,
            coverage: None,
            alpha_to_coverage: false,
            first_output: None,
            components: [4; 2],
            discard: false,
            is_transparent: false,
            depth: DepthState::OFF,
            alpha_to_one: false,
            is_first_slot: false,
            deviations: Deviations::empty(),
            distortions: [None; 2],
            stored_from: IN_ORDER,
            dest_from: IN_ORDER,
        }
    }

    /// What `draw` brings to a sample of the pixel at `offset` within its rectangle.
    #[inline]
    pub fn of(case: &ValidCase, draw: usize, slot: usize, offset: usize, sample: usize) -> Self {
        let (state, described) = (&case.states()[draw], &case.draws[draw]);
        let colour = |output: &Output| output.colour_at(described.rect, offset, sample);
        let (source, first) = (case.output_for(draw, slot), described.output(0));
        let second = state.is_dual_source().then(|| described.output(1));
        Self {
            state: state.target(slot),
            logic_op: state.logic_op_enable.then_some(state.logic_op),
            source: if slot == DEPTH_SLOT {
                Some(Colour([state.depth.bits, 0, 0, 0]))
            } else {
                source.map(colour)
            },
            second_source: second.flatten().map(colour).unwrap_or_default(),
            components: [
                source.map_or(4, |output| output.components),
                second.map_or(4, |output| output.map_or(0, |output| output.components)),
            ],
            constant: state.blend_factor,
            sample_mask: state.sample_mask,
            coverage: described.coverage,
            alpha_to_coverage: state.alpha_to_coverage,
            first_output: first.filter(|output| output.scalar == Scalar::Float).map(colour),
            discard: state.discard,
            is_transparent: first.is_some_and(|output| colour(output).0[ALPHA] == 0),
            depth: state.depth,
            alpha_to_one: state.alpha_to_one,
            is_first_slot: slot == 0,
            deviations: Deviations::empty(),
            distortions: [None; 2],
            stored_from: IN_ORDER,
            dest_from: IN_ORDER,
        }
    }

    /// Whether the output goes through the blend equation.
    #[inline]
    pub(super) fn blends(&self) -> bool {
        self.state.blend_enable && self.logic_op.is_none()
    }

    /// The two ways in which alpha-to-one may leave a float source. Vulkan's Multisample Coverage speaks only of
    /// output 0's alpha, and then of "each alpha value", so the other outputs may keep theirs or not.
    pub(super) fn with_alpha_of_one(&self) -> [Self; 2] {
        let opaque = |Colour([red, green, blue, _])| Colour([red, green, blue, 1f32.to_bits()]);
        let every =
            Self { source: self.source.map(opaque), second_source: opaque(self.second_source), ..*self };
        [if self.is_first_slot { Self { source: every.source, ..*self } } else { *self }, every]
    }

    /// Adds a distortion, if there is room for it.
    pub fn distort(&mut self, distortion: Distortion) {
        if let Some(free) = self.distortions.iter_mut().find(|slot| slot.is_none()) {
            *free = Some(distortion);
        }
    }

    /// Whether the sample reaches the depth test, and is written if it passes [FS §17.17, §17.18; Vulkan, Multisample Coverage].
    #[inline]
    pub fn covers(&self, sample: usize, rules: RuleSet) -> Covered {
        if (self.sample_mask & self.coverage.unwrap_or(u32::MAX)) >> sample & 1 == 0
            || (self.discard && self.is_transparent)
        {
            return Covered::No;
        }
        let rules = rules.table();
        let overridden = rules.coverage_export_overrides_alpha
            && self.coverage.is_some()
            && !self.deviations.contains(Deviations::COVERAGES_COMBINED);
        let Some(output) = self.first_output.filter(|_| self.alpha_to_coverage && !overridden) else {
            return Covered::Yes;
        };
        match output.floats()[ALPHA] {
            alpha if !alpha.is_finite() && !rules.computes_with_inf_and_nan => Covered::Maybe,
            alpha if alpha >= 1.0 => Covered::Yes,
            alpha if alpha > 0.0 => Covered::Maybe,
            _ => Covered::No,
        }
    }
}
