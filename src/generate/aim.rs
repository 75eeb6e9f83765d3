//! The formats and features that a search is asked to spend its time on.

use super::{CaseFeature, feature::stored_halves, pairs::Pairs};
use crate::{
    case::{Case, DEPTH_SLOT, Draw},
    desc::{BlendOp, Enumeration, Factor, LogicOp, RenderTargetBlendDesc},
    format::Format,
    validate::DrawState,
};
use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How many fields may be set in fitting an entry to an aim. One feature takes one, but each may undo another.
const MOST_STEPS: usize = 512;

/// The formats that cases are drawn to, and the features that they all use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Aim {
    /// With none, any.
    formats: Vec<Format>,
    only: Vec<CaseFeature>,
}

impl Aim {
    /// An aim, or why no legal case meets it.
    pub fn new(formats: &[Format], only: &[CaseFeature]) -> Result<Self, String> {
        let mut aim = Self { formats: formats.into(), only: only.into() };
        aim.formats.sort();
        aim.formats.dedup();
        aim.only.sort();
        aim.only.dedup();
        let named_ops = aim.only.iter().filter(|feature| matches!(feature, CaseFeature::WithLogicOp(_)));
        let reason = match aim.formats.iter().find(|&&format| !format.is_drawn() || !aim.suits(format)) {
            _ if aim.needs_blending() && aim.needs_logic_op() => "a logic op turns blending off".into(),
            _ if named_ops.count() > 1 => "a draw has one logic op".into(),
            _ if aim.needs_dual_source() && aim.has(CaseFeature::SeveralTargets) => {
                "dual-source blending writes only one target".into()
            }
            Some(format) if !format.is_drawn() => format!("{format} is never drawn on a device"),
            Some(format) => format!("{format} cannot be blended"),
            None if aim.needs_blending() && Pairs::using(&aim.only, false).is_empty() => {
                "no colour and alpha equation hold all of those between them".into()
            }
            None => return Ok(aim),
        };
        Err(format!("no case fits {aim}: {reason}"))
    }

    /// Whether every case meets it.
    pub fn is_empty(&self) -> bool {
        self.formats.is_empty() && self.only.is_empty()
    }

    /// The formats that were named.
    pub fn formats(&self) -> &[Format] {
        &self.formats
    }

    /// The features that were named.
    pub fn only(&self) -> &[CaseFeature] {
        &self.only
    }

    /// Whether it names a feature.
    pub fn has(&self, feature: CaseFeature) -> bool {
        self.only.contains(&feature)
    }

    /// The same aim once for each of its formats, or just itself if it names none.
    pub fn by_format(&self) -> Vec<Self> {
        let one = |&format: &Format| Self { formats: vec![format], only: self.only.clone() };
        if self.formats.is_empty() { vec![self.clone()] } else { self.formats.iter().map(one).collect() }
    }

    /// Whether a draw uses all the features on a target that has one of the formats.
    pub fn is_met_by(&self, case: &Case) -> bool {
        let is_met_in = |(index, draw): (usize, &Draw)| {
            let state = DrawState::of(draw);
            case.attachments().any(|(slot, target)| {
                (self.formats.is_empty() || self.formats.contains(&target.format))
                    && (slot == DEPTH_SLOT || draw.output(slot).is_some())
                    && self.only.iter().all(|feature| feature.is_used(case, index, &state, slot))
            })
        };
        self.is_empty() || case.draws.iter().enumerate().any(is_met_in)
    }

    pub(super) fn needs_blending(&self) -> bool {
        self.only.iter().any(|feature| feature.is_of_equations())
    }

    pub(super) fn needs_logic_op(&self) -> bool {
        self.has(CaseFeature::LogicOp) || self.logic_op().is_some()
    }

    pub(super) fn needs_dual_source(&self) -> bool {
        self.has(CaseFeature::DualSource) || self.factors().any(Factor::is_dual_source)
    }

    pub(super) fn needs_d3d12(&self) -> bool {
        self.factors().any(Factor::is_d3d12_only)
    }

    pub(super) fn logic_op(&self) -> Option<LogicOp> {
        self.only.iter().find_map(|&feature| match feature {
            CaseFeature::WithLogicOp(op) => Some(op),
            _ => None,
        })
    }

    fn factors(&self) -> impl Iterator<Item = Factor> {
        self.only.iter().filter_map(|&feature| match feature {
            CaseFeature::WithFactor(factor) => Some(factor),
            _ => None,
        })
    }

    /// Whether the features can be used on a format.
    pub(super) fn suits(&self, format: Format) -> bool {
        format.is_blendable() || !self.needs_blending()
    }

    /// Whether a case must have a colour target to meet it.
    pub(super) fn needs_colour(&self) -> bool {
        !self.formats.is_empty()
            || self.needs_blending()
            || self.needs_logic_op()
            || self.has(CaseFeature::SeveralTargets)
    }

    /// Changes as little of a legal entry as it takes to use, on a format, the features that an entry decides.
    pub(super) fn steer(&self, entry: &mut RenderTargetBlendDesc, format: Format, rng: &mut Rng) {
        entry.LogicOp = self.logic_op().map_or(entry.LogicOp, Into::into);
        if !self.needs_blending() {
            return;
        }
        let (mut halves, stored) = ([entry.colour(), entry.alpha()], stored_halves(format));
        // Direct3D leaves MIN and MAX undefined with a second source, so few of those are kept.
        if self.needs_dual_source() && rng.u8(..8) > 0 {
            halves.iter_mut().filter(|half| !half.op.uses_factors()).for_each(|half| half.op = BlendOp::Add);
        }
        let pick = |rng: &mut Rng| if rng.bool() { stored.start } else { stored.end - 1 };
        for _ in 0..MOST_STEPS {
            let is_lacking = |feature: &&CaseFeature| {
                feature.is_of_equations() && !halves[stored.clone()].iter().any(|&half| feature.is_in(half))
            };
            let factor = match self.only.iter().find(is_lacking) {
                None => break,
                Some(&CaseFeature::WithBlendOp(op)) => {
                    halves[pick(rng)].op = op;
                    continue;
                }
                Some(&CaseFeature::WithFactor(factor)) => factor,
                Some(_) => {
                    let dual = Vec::from_iter(Factor::ALL.iter().filter(|factor| factor.is_dual_source()));
                    *dual[usize::from(rng.u8(..dual.len() as u8))]
                }
            };
            let half = &mut halves[if factor.is_legal_for_alpha() { pick(rng) } else { 0 }];
            *(if rng.bool() { &mut half.src } else { &mut half.dest }) = factor;
            if !half.op.uses_factors() {
                half.op = BlendOp::Add;
            }
        }
        entry.BlendEnable = true.into();
        entry.set_equations(halves[0], halves[1]);
    }
}

/// As the options that give it.
impl fmt::Display for Aim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let formats = self.formats.iter().map(|format| format!("--format {format}"));
        let only = self.only.iter().map(|feature| format!("--only {feature}"));
        f.write_str(&Vec::from_iter(formats.chain(only)).join(" "))
    }
}
