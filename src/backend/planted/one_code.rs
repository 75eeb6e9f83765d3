//! An error too small for any rule to refuse on most values, in a single equation.

use crate::{
    case::Image,
    desc::{BlendOp, Equation, Factor},
    format::FormatClass,
    validate::ValidCase,
};

const STRUCK: Equation = Equation::new(Factor::SrcAlpha, Factor::InvSrcAlpha, BlendOp::Add);

/// Moves red by one code wherever a UNORM target's colour is blended with `SRC_ALPHA`, `INV_SRC_ALPHA`, `ADD`.
pub(super) fn strike(case: &ValidCase, image: &mut Image) {
    let samples = case.samples as usize;
    for (slot, target) in case.bound_targets() {
        if target.format.class() != FormatClass::Unorm || target.format.encodings()[0].is_none() {
            continue;
        }
        for (index, draw) in case.draws.iter().enumerate() {
            let state = case.states()[index].targets[slot];
            if state.blend_enable && state.colour == STRUCK && case.output_for(index, slot).is_some() {
                for pixel in draw.rect.pixels(case.width) {
                    image.targets[slot][pixel * samples].0[0] ^= 1;
                }
            }
        }
    }
}
