//! What a few draws do besides blending one quad of four-component outputs.

use super::{Aim, CaseFeature, Dialect, choices::Choices, descriptors::COMMON};
use crate::{
    case::{Case, Colour, DepthState, DepthTest, Draw, Join, Output},
    desc::{BlendOp, Equation, Factor, Raw, TARGET_SLOTS},
    format::Scalar,
    validate::{self, TargetState},
};
use fastrand::Rng;

/// The bytes that they are made from.
pub(super) const EXTRA_BYTES: usize = 6;

/// How the shader's outputs depart from one of four components for each target.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Plain,
    /// They lack only components that nothing reads.
    Fitted,
    /// They may lack any.
    Short,
    /// There is one more than the blend state needs.
    OneMore,
    NoSecondSource,
}

/// How a draw leaves some of its targets alone.
#[derive(Clone, Copy, PartialEq)]
enum Focus {
    None,
    ByOutputs,
    ByMasks,
}

/// State that Direct3D lacks.
#[derive(Clone, Copy, PartialEq)]
enum Beyond {
    Nothing,
    ColourInAlpha,
    LogicOp,
    LogicOpAndBlending,
    AlphaToOne,
    WriteEnables,
}

pub(super) struct Extras {
    shape: Shape,
    focus: Focus,
    beyond: Beyond,
    discard: bool,
    test: DepthTest,
    pub join: Join,
}

fn white() -> Option<Output> {
    Some(Output::uniform(Scalar::Float, Colour::ONES))
}

impl Extras {
    /// `dialect` is that of this case, which may be plainer than its plan's.
    pub fn new(mut choices: Choices, case: &Case, aim: &Aim, dialect: Dialect) -> Self {
        let unless = |is_ruled_out: bool, weight| if is_ruled_out { 0 } else { weight };
        let logic = |weight| unless(dialect != Dialect::Vulkan || aim.needs_blending(), weight);
        let shapes = [
            (84, Shape::Plain),
            (7, Shape::Fitted),
            (2, Shape::Short),
            (5, Shape::OneMore),
            (2, Shape::NoSecondSource),
        ];
        let focus = unless(!aim.is_empty(), 7);
        Self {
            shape: choices.weighted(&shapes),
            focus: choices.weighted(&[(86, Focus::None), (focus, Focus::ByOutputs), (focus, Focus::ByMasks)]),
            beyond: choices.weighted(&[
                (20, Beyond::Nothing),
                (unless(!dialect.has_colour_in_alpha() || aim.needs_blending(), 24), Beyond::ColourInAlpha),
                (logic(18), Beyond::LogicOp),
                (logic(8), Beyond::LogicOpAndBlending),
                (unless(dialect != Dialect::Vulkan, 16), Beyond::AlphaToOne),
                (unless(dialect != Dialect::Vulkan, 14), Beyond::WriteEnables),
            ]),
            discard: choices.chance(if case.depth.is_some() { 25 } else { 5 }),
            test: choices.weighted(&[
                (40, DepthTest::Less),
                (12, DepthTest::LessEqual),
                (18, DepthTest::Greater),
                (20, DepthTest::Always),
                (unless(aim.has(CaseFeature::Depth), 10), DepthTest::Off),
            ]),
            join: choices.weighted(&[
                (unless(aim.has(CaseFeature::Overlap), 93), Join::None),
                (3, Join::Primitive),
                (3, Join::Instance),
            ]),
        }
    }

    /// Applies all but the join to a new draw, whose outputs have no colours yet.
    pub fn apply(&self, draw: &mut Draw, case: &Case, dialect: Dialect, rng: &mut Rng) {
        self.go_beyond(draw, case, rng);
        draw.discard = self.discard;
        if draw.discard && draw.output(0).is_none() {
            draw.set_output(0, white());
        }
        self.focus(draw, case, rng);
        self.reshape(draw, case, dialect, rng);
        if case.depth.is_some() {
            let export = rng.u8(..4) == 0;
            // Only an exported depth is exact enough to tie with the target's.
            let depths: &[f32] =
                if export { &[0.0, 0.25, 0.5, 0.75, 1.0] } else { &[0.125, 0.375, 0.625, 0.875] };
            let bits = depths[rng.u8(..depths.len() as u8) as usize].to_bits();
            draw.depth = DepthState { test: self.test, write: rng.u8(..4) > 0, bits, export };
        }
    }

    fn go_beyond(&self, draw: &mut Draw, case: &Case, rng: &mut Rng) {
        let in_use = draw.blend.entries_in_use().len();
        let entries = &mut draw.blend.RenderTarget[..in_use];
        match self.beyond {
            Beyond::Nothing => {}
            Beyond::ColourInAlpha => {
                use Factor::*;
                for entry in entries.iter_mut().filter(|entry| entry.BlendEnable.get()) {
                    let factors = [SrcColor, InvSrcColor, DestColor, InvDestColor, Src1Color, InvSrc1Color];
                    let usable = if entry.is_dual_source() { 6 } else { 4 };
                    let fields = 1 + rng.u8(..3);
                    for (bit, field) in [(1, &mut entry.SrcBlendAlpha), (2, &mut entry.DestBlendAlpha)] {
                        if fields & bit != 0 {
                            *field = Raw::from(factors[usize::from(rng.u8(..usable))]);
                        }
                    }
                }
            }
            Beyond::LogicOp | Beyond::LogicOpAndBlending => {
                if self.beyond == Beyond::LogicOp {
                    entries.iter_mut().for_each(|entry| entry.BlendEnable = false.into());
                } else if rng.bool() {
                    // Blending is to be ignored, which a driver forgets where it has a shortcut for the equation.
                    let (src, dest) = COMMON[usize::from(rng.u8(..COMMON.len() as u8))];
                    for entry in
                        entries.iter_mut().filter(|entry| entry.BlendEnable.get() && !entry.is_dual_source())
                    {
                        entry.set_equations(Equation::new(src, dest, BlendOp::Add), entry.alpha());
                    }
                }
                entries[0].LogicOpEnable = true.into();
            }
            Beyond::AlphaToOne => draw.alpha_to_one = true,
            Beyond::WriteEnables => {
                let slots = !u8::MAX.unbounded_shl(case.targets.len() as u32);
                draw.write_enables =
                    !((rng.u8(..) & rng.u8(..) | 1 << rng.u8(..case.targets.len().max(1) as u8)) & slots);
            }
        }
    }

    /// Writes one bound slot, those from it on, or those up to it.
    fn focus(&self, draw: &mut Draw, case: &Case, rng: &mut Rng) {
        let bound = Vec::from_iter(case.bound_targets().map(|(slot, _)| slot));
        let first = draw.blend.RenderTarget[0];
        if self.focus == Focus::None || bound.len() < 2 || first.is_dual_source() {
            return;
        }
        let pivot = bound[rng.u8(..bound.len() as u8) as usize];
        let kept = [pivot..pivot + 1, pivot..TARGET_SLOTS, 0..pivot + 1][rng.u8(..3) as usize].clone();
        // Direct3D has no logic op under independent blending.
        let by_masks = self.focus == Focus::ByMasks && !first.LogicOpEnable.get();
        if by_masks && !draw.blend.IndependentBlendEnable.get() {
            (draw.blend.IndependentBlendEnable, draw.blend.RenderTarget) =
                (true.into(), [first; TARGET_SLOTS]);
        }
        for slot in bound.into_iter().filter(|slot| !kept.contains(slot)) {
            if by_masks {
                draw.blend.RenderTarget[slot].RenderTargetWriteMask = 0;
            } else if slot > 0 || !draw.reads_first_alpha() {
                draw.set_output(slot, None);
            }
        }
    }

    fn reshape(&self, draw: &mut Draw, case: &Case, dialect: Dialect, rng: &mut Rng) {
        let (is_dual, is_webgpu) = (draw.blend.RenderTarget[0].is_dual_source(), dialect == Dialect::WebGpu);
        match self.shape {
            Shape::Plain => {}
            Shape::NoSecondSource if is_dual && !is_webgpu => draw.set_output(1, None),
            Shape::NoSecondSource => {}
            // Few Vulkan devices take a third output with a second source, and WebGPU never does.
            Shape::OneMore if is_dual && dialect > Dialect::D3d12 => {}
            Shape::OneMore => {
                let index = case.targets.len().max(if is_dual { 2 } else { 1 });
                if index < TARGET_SLOTS {
                    draw.set_output(index, white());
                }
            }
            Shape::Fitted | Shape::Short => {
                for (slot, target) in case.bound_targets().filter(|&(slot, _)| slot == 0 || !is_dual) {
                    let entry = draw.blend.entry(slot);
                    let suffices = |&count: &u8| match self.shape {
                        _ if is_webgpu => !validate::is_too_short_for_webgpu(count, target.format, entry),
                        Shape::Fitted => !TargetState::of(entry).lacks_any_input(target.format, [count; 2]),
                        _ => true,
                    };
                    let Some(fewest) =
                        (1..4).find(suffices).filter(|_| slot > 0 || !draw.reads_first_alpha())
                    else {
                        continue;
                    };
                    let count = rng.u8(fewest..4);
                    let outputs = draw.outputs.iter_mut().skip(slot).take(1 + usize::from(is_dual));
                    outputs.flatten().for_each(|output| output.set_components(count));
                }
            }
        }
    }
}
