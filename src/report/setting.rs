//! What surrounds a sum and may matter to its failure: other slots, other draws and other samples.

use crate::{
    case::{Boundary, Case, ColourSource, Image, Join, Rect, Spot},
    field::{Field, Site},
    oracle::show_number,
    report::dynamic_names,
};

/// Each slot's format, if there are several slots.
pub(super) fn slots(case: &Case) -> Option<String> {
    let slots = case.targets.iter().enumerate().map(|(slot, target)| match target {
        Some(target) => format!("{slot} is {}", target.format),
        None => format!("{slot} is unbound"),
    });
    (case.targets.len() > 1).then(|| Vec::from_iter(slots).join("; "))
}

/// A draw's rectangle, and what confines it.
pub(super) fn rectangle(case: &Case, draw: usize) -> String {
    let Rect { x, y, width, height } = case.draws[draw].rect;
    let bound = if case.draws[draw].scissor { "scissor" } else { "viewport" };
    format!("{bound} of {width}×{height} at ({x}, {y})")
}

/// Whatever is out of the ordinary in how a draw is made, as labels and texts.
pub(super) fn of_draw(case: &Case, index: usize, spot: Spot) -> Vec<(&'static str, String)> {
    let draw = &case.draws[index];
    let begins = match draw.boundary {
        Boundary::None => None,
        Boundary::Pass => Some("a new pass"),
        Boundary::CommandBuffer => Some("a new command buffer"),
    };
    let shader = [
        draw.per_sample.then_some("runs for each sample"),
        (draw.source == ColourSource::Constant).then_some("has its colour hard-coded"),
        (draw.source == ColourSource::Varying).then_some("gets its colour from the vertex shader"),
        draw.discard.then_some("may discard"),
        draw.depth.export.then_some("exports depth"),
        (Field::SpareOutput.get(case, Site { draw: index, spot }) == Some(1))
            .then_some("has an output that nothing reads"),
        draw.lacks_second_source().then_some("lacks its second source"),
        draw.output(spot.slot)
            .is_some_and(|output| output.components < 4)
            .then_some("outputs fewer than four components"),
    ];
    let shader = Vec::from_iter(shader.into_iter().flatten()).join(", and ");
    let remarks = [
        ("begins", begins.unwrap_or_default().into()),
        (
            "call",
            if draw.joins == Join::None {
                String::new()
            } else {
                format!("the same, as its next {}", draw.joins)
            },
        ),
        ("changes", changes(case, index, spot)),
        ("dynamic state", dynamic_names(draw.dynamic).join(", ")),
        ("shader", shader),
    ];
    remarks.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// How a draw's state differs from that of the draw before, which is what a driver may fail to update.
fn changes(case: &Case, draw: usize, spot: Spot) -> String {
    let is_state = |field: &&Field| field.is_state() || **field == Field::PerSample;
    let change = |&field: &Field| {
        let before = field.get(case, Site { draw: draw.checked_sub(1)?, spot })?;
        let (after, names) = (field.get(case, Site { draw, spot })?, field.value_names());
        (before != after).then(|| format!("{field} from {} to {}", names[before], names[after]))
    };
    Vec::from_iter(Field::ALL.iter().filter(is_state).filter_map(change)).join(", ")
}

/// What each sample of a spot's pixel holds in its channel, if there are several.
pub(super) fn samples(case: &Case, spot: Spot, image: &Image) -> Option<String> {
    let count = case.samples as usize;
    (count > 1 && spot.is_in(case) && image.fits(case)).then_some(())?;
    let encoding = case.target(spot.slot)?.format.encodings()[spot.channel]?;
    let texels = &image.targets[spot.slot][spot.pixel * count..][..count];
    let held = texels.iter().map(|texel| show_number(encoding.number(texel.0[spot.channel])).to_string());
    Some(format!("samples 0 to {} hold {}", count - 1, Vec::from_iter(held).join(", ")))
}
