//! The outputs of a shader that are not simply one of four components for each target.

use super::{Site, Value};
use crate::{
    case::{Case, Colour, Draw, Output},
    desc::TARGET_SLOTS,
    format::Scalar,
};

fn is_dual_source(draw: &Draw) -> bool {
    draw.blend.RenderTarget[0].is_dual_source()
}

/// The indices at which nothing would read an output.
fn unread(case: &Case, draw: &Draw) -> impl Iterator<Item = usize> {
    let first = if is_dual_source(draw) { 2 } else { draw.reads_first_alpha().into() };
    (first..TARGET_SLOTS).filter(|&index| case.target(index).is_none())
}

pub(super) fn has_spare(case: &Case, site: Site) -> Option<Value> {
    let draw = case.draws.get(site.draw)?;
    Some(unread(case, draw).any(|index| draw.output(index).is_some()).into())
}

pub(super) fn set_spare(case: &mut Case, site: &mut Site, value: Value) -> Option<()> {
    let indices = Vec::from_iter(unread(case, case.draws.get(site.draw)?));
    let draw = &mut case.draws[site.draw];
    if value == 0 {
        indices.into_iter().for_each(|index| draw.set_output(index, None));
    } else {
        let colour = Colour::from_floats([0.8, 0.4, 0.2, 0.6]);
        draw.set_output(*indices.first()?, Some(Output::uniform(Scalar::Float, colour)));
    }
    Some(())
}

/// The second source follows the first, since WebGPU needs them alike.
pub(super) fn set_components(case: &mut Case, site: &mut Site, value: Value) -> Option<()> {
    let draw = case.draws.get_mut(site.draw)?;
    let count = 1 + usize::from(is_dual_source(draw));
    let outputs = draw.outputs.iter_mut().skip(site.spot.slot).take(count);
    outputs.flatten().for_each(|output| output.set_components(4 - value as u8));
    Some(())
}

pub(super) fn lacks_second_source(case: &Case, site: Site) -> Option<Value> {
    case.draws
        .get(site.draw)
        .filter(|draw| is_dual_source(draw))
        .map(|draw| draw.lacks_second_source().into())
}

pub(super) fn set_second_source(case: &mut Case, site: &mut Site, value: Value) -> Option<()> {
    let draw = case.draws.get_mut(site.draw).filter(|draw| is_dual_source(draw))?;
    if value == 0 {
        draw.supply_second_source()
    } else {
        draw.set_output(1, None)
    }
    Some(())
}
