//! Everything that one draw brings to one sample of one target.

use super::Distortion;
use crate::{
    case::{Colour, Output, RuleSet},
    desc::{ALPHA, Equation, LogicOp, WRITE_ALL},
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
    }
}

/// What one draw brings to one sample of one target. A hypothesis about a bug edits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// The target's state.
    pub state: TargetState,
    /// The logic op, if enabled.
    pub logic_op: Option<LogicOp>,
    /// The shader's output for the target, if it has one.
    pub source: Option<Colour>,
    /// The shader's output 1 under dual-source blending, and otherwise zeros.
    pub second_source: Colour,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        let replace = Equation::REPLACE;
        Self {
            state: TargetState {
                blend_enable: false,
                colour: replace,
                alpha: replace,
                write_mask: WRITE_ALL,
            },
            logic_op: None,
            source: Some(source),
            second_source: Colour::default(),
            constant: Colour::ONES,
            sample_mask: u32::MAX,
            coverage: None,
            alpha_to_coverage: false,
            first_output: None,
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
        Self {
            state: state.targets[slot],
            logic_op: state.logic_op_enable.then_some(state.logic_op),
            source: case.output_for(draw, slot).map(colour),
            second_source: described
                .output(1)
                .filter(|_| state.is_dual_source())
                .map(colour)
                .unwrap_or_default(),
            constant: state.blend_factor,
            sample_mask: state.sample_mask,
            coverage: described.coverage,
            alpha_to_coverage: state.alpha_to_coverage,
            first_output: described.output(0).filter(|output| output.scalar == Scalar::Float).map(colour),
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

    /// Adds a distortion, if there is room for it.
    pub fn distort(&mut self, distortion: Distortion) {
        if let Some(free) = self.distortions.iter_mut().find(|slot| slot.is_none()) {
            *free = Some(distortion);
        }
    }

    /// Whether the sample is written [FS §17.17, §17.18; Vulkan, Multisample Coverage].
    #[inline]
    pub fn covers(&self, sample: usize, rules: RuleSet) -> Covered {
        if (self.sample_mask & self.coverage.unwrap_or(u32::MAX)) >> sample & 1 == 0 {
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
