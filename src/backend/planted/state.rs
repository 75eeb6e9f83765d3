//! Faults that give a sound blender the wrong state.

use super::{FaultKind, Half, KnownBug, Neighbour, Piece, Slot};
use crate::{
    case::{Boundary, Case, Colour, Draw, DynamicState},
    desc::{ALPHA, BlendDesc, BlendOp, Equation, Factor, LogicOp, TARGET_SLOTS, WRITE_ALL},
    validate::{DrawState, TargetState},
};
use rustc_hash::FxHashMap;
use std::mem::replace;

/// Rewrites the state of each of a case's draws.
pub fn corrupt(kind: FaultKind, case: &Case, states: &mut [DrawState]) {
    match kind {
        FaultKind::Known(bug) => known(bug, case, states),
        FaultKind::Factor { slot, written, read_as } => {
            targets(states).for_each(|target| misread(factor(target, slot), written, read_as));
        }
        FaultKind::Op { half, written, read_as } => {
            targets(states).for_each(|target| misread(&mut equation(target, half).op, written, read_as));
        }
        FaultKind::LogicOp { written, read_as } => {
            states.iter_mut().for_each(|state| misread(&mut state.logic_op, written, read_as));
        }
        FaultKind::MaskBitIgnored(channel) => {
            targets(states).for_each(|target| target.write_mask |= 1 << channel)
        }
        FaultKind::Stale(piece) => {
            // Backwards, so that each draw sees what the one before set and not what it got.
            for index in (1..states.len()).rev() {
                let previous = states[index - 1];
                stale(piece, &mut states[index], &previous, [&case.draws[index], &case.draws[index - 1]]);
            }
        }
        FaultKind::Neighbour(Neighbour::Previous) => {
            states.iter_mut().for_each(|state| state.targets.copy_within(..TARGET_SLOTS - 1, 1));
        }
        FaultKind::Neighbour(Neighbour::Next) => {
            states.iter_mut().for_each(|state| state.targets.copy_within(1.., 0))
        }
        _ => {}
    }
}

fn targets(states: &mut [DrawState]) -> impl Iterator<Item = &mut TargetState> {
    states.iter_mut().flat_map(|state| &mut state.targets)
}

fn equation(target: &mut TargetState, half: Half) -> &mut Equation {
    match half {
        Half::Colour => &mut target.colour,
        Half::Alpha => &mut target.alpha,
    }
}

fn factor(target: &mut TargetState, slot: Slot) -> &mut Factor {
    let equation = equation(target, slot.half());
    if matches!(slot, Slot::SrcBlend | Slot::SrcBlendAlpha) { &mut equation.src } else { &mut equation.dest }
}

fn misread<T: PartialEq>(field: &mut T, written: T, read_as: T) {
    if *field == written {
        *field = read_as;
    }
}

fn stale(piece: Piece, state: &mut DrawState, old: &DrawState, [draw, old_draw]: [&Draw; 2]) {
    let mut each_target = |copy: fn(&mut TargetState, &TargetState)| {
        state.targets.iter_mut().zip(&old.targets).for_each(|(new, old)| copy(new, old));
    };
    match piece {
        Piece::BlendEnable => each_target(|new, old| new.blend_enable = old.blend_enable),
        Piece::SrcBlend => each_target(|new, old| new.colour.src = old.colour.src),
        Piece::DestBlend => each_target(|new, old| new.colour.dest = old.colour.dest),
        Piece::BlendOp => each_target(|new, old| new.colour.op = old.colour.op),
        Piece::SrcBlendAlpha => each_target(|new, old| new.alpha.src = old.alpha.src),
        Piece::DestBlendAlpha => each_target(|new, old| new.alpha.dest = old.alpha.dest),
        Piece::BlendOpAlpha => each_target(|new, old| new.alpha.op = old.alpha.op),
        Piece::WriteMask => each_target(|new, old| new.write_mask = old.write_mask),
        Piece::Equation => each_target(|new, old| (new.colour, new.alpha) = (old.colour, old.alpha)),
        Piece::AlphaToCoverageEnable => state.alpha_to_coverage = old.alpha_to_coverage,
        Piece::LogicOpEnable => state.logic_op_enable = old.logic_op_enable,
        Piece::LogicOp => state.logic_op = old.logic_op,
        Piece::Constant => state.blend_factor = old.blend_factor,
        Piece::SampleMask => state.sample_mask = old.sample_mask,
        Piece::IndependentBlendEnable => {
            let blend =
                BlendDesc { IndependentBlendEnable: old_draw.blend.IndependentBlendEnable, ..draw.blend };
            if blend != draw.blend {
                state.targets = DrawState::of(&Draw::new(blend, Vec::new(), draw.rect)).targets;
            }
        }
    }
}

fn known(bug: KnownBug, case: &Case, states: &mut [DrawState]) {
    let slots = case.targets.len();
    match bug {
        KnownBug::LogicOpLatched => latch_logic_op(case, states),
        KnownBug::AlphaToCoverageLeaks => leak_alpha_to_coverage(case, states),
        KnownBug::MaskedGroupsStayOff => keep_masked_groups_off(case, states),
        KnownBug::StateCacheCollides => collide_in_cache(case, states),
        KnownBug::DualSourceOutlivesDisable => outlive_disable(states),
        KnownBug::DefaultsWithSeveralTargets if slots > 1 => {
            targets(states).for_each(|target| (target.blend_enable, target.write_mask) = (false, WRITE_ALL));
        }
        KnownBug::LogicOpAsCopy => states.iter_mut().for_each(|state| state.logic_op = LogicOp::Copy),
        KnownBug::IndependenceInverted => {
            for state in states {
                if state.targets[..slots].windows(2).all(|pair| pair[0] != pair[1]) {
                    state.targets = [state.targets[0]; TARGET_SLOTS];
                }
            }
        }
        KnownBug::DefaultConstantZero => {
            states
                .iter_mut()
                .for_each(|state| misread(&mut state.blend_factor, Colour::ONES, Colour::default()));
        }
        KnownBug::ConstantFactorMisencoded => {
            for &slot in Slot::ALL {
                corrupt(
                    FaultKind::Factor { slot, written: Factor::BlendFactor, read_as: Factor::Src1Color },
                    case,
                    states,
                );
            }
        }
        KnownBug::DestAlphaSourcesSkipDraw => {
            let works = Equation::new(Factor::DestAlpha, Factor::Zero, BlendOp::Subtract);
            for target in targets(states).filter(|target| target.blend_enable) {
                let equations = [target.colour, target.alpha];
                if equations.iter().all(|equation| equation.src == Factor::DestAlpha)
                    && equations != [works; 2]
                {
                    target.write_mask = 0;
                }
            }
        }
        _ => {}
    }
}

fn latch_logic_op(case: &Case, states: &mut [DrawState]) {
    let mut latched = None;
    for (state, draw) in states.iter_mut().zip(&case.draws) {
        let inherited = latched.filter(|_| draw.boundary != Boundary::CommandBuffer);
        latched = state.logic_op_enable.then_some(state.logic_op).or(inherited);
        if let Some(op) = latched {
            (state.logic_op_enable, state.logic_op) = (true, op);
        }
    }
}

fn leak_alpha_to_coverage(case: &Case, states: &mut [DrawState]) {
    // Only changes reach the device, and each command buffer begins by believing that it is off.
    let (mut believed, mut actual) = (false, false);
    for (state, draw) in states.iter_mut().zip(&case.draws) {
        believed &= draw.boundary != Boundary::CommandBuffer;
        if replace(&mut believed, state.alpha_to_coverage) != state.alpha_to_coverage {
            actual = state.alpha_to_coverage;
        }
        state.alpha_to_coverage = actual;
    }
}

fn keep_masked_groups_off(case: &Case, states: &mut [DrawState]) {
    const GROUPS: [u8; 2] = [WRITE_ALL >> 1, 1 << ALPHA];
    let blending = |state: &DrawState| state.targets.map(|target| TargetState { write_mask: 0, ..target });
    for index in (1..states.len()).rev() {
        let (draw, old) = (&case.draws[index], states[index - 1]);
        let only_mask_changes = draw.dynamic.contains(DynamicState::WRITE_MASK)
            && draw.dynamic == case.draws[index - 1].dynamic
            && draw.boundary != Boundary::CommandBuffer
            && blending(&states[index]) == blending(&old);
        if only_mask_changes {
            for (target, old) in states[index].targets.iter_mut().zip(old.targets) {
                target.write_mask &=
                    GROUPS.into_iter().filter(|group| old.write_mask & group != 0).sum::<u8>();
            }
        }
    }
}

fn collide_in_cache(case: &Case, states: &mut [DrawState]) {
    const BUCKETS: u32 = 16;
    let weight = |equation: Equation| equation.src as u32 + equation.dest as u32 + equation.op as u32;
    let mut cache = FxHashMap::default();
    for (state, draw) in states.iter_mut().zip(&case.draws) {
        let entries = &state.targets[..draw.blend.entries_in_use().len()];
        let sum = entries.iter().map(|entry| {
            u32::from(entry.blend_enable)
                + weight(entry.colour)
                + weight(entry.alpha)
                + u32::from(entry.write_mask)
        });
        let key =
            (state.alpha_to_coverage, draw.blend.IndependentBlendEnable.get(), sum.sum::<u32>() % BUCKETS);
        state.targets = *cache.entry(key).or_insert(state.targets);
    }
}

fn outlive_disable(states: &mut [DrawState]) {
    let mut was_dual_source = false;
    for state in states {
        let target = &mut state.targets[0];
        target.blend_enable |=
            was_dual_source && (target.colour.is_dual_source() || target.alpha.is_dual_source());
        was_dual_source = target.is_dual_source();
    }
}
