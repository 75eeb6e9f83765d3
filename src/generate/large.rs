//! Cases at the sizes that applications draw, where drivers clear, compress and tile.
//!
//! Each target and each output has one colour, so that pixels under the same draws are judged once.

use super::{Mix, cases::paint};
use crate::{
    case::{Boundary, Case, ColourSource, Draw, MAX_SAMPLES_PER_TARGET, Rect, Start},
    format::Format,
};
use fastrand::Rng;

const LONGEST_SIDE: u32 = 2048;
/// More than any other case has.
const FEWEST_PIXELS: u32 = 64 * 64 + 1;
/// The powers of two that bound a case's samples, over all its targets. Each must be read back.
const BUDGETS: [u8; 16] = [14, 14, 15, 15, 15, 16, 16, 16, 17, 17, 17, 18, 18, 19, 20, 21];
/// The shortest side at which one of a quad's triangles covers a whole tile of 64×64.
const SIDE_FOR_A_WHOLE_TILE: u32 = 130;

/// Whether a case draws as a compositor does: to one target of a swap chain's format, with one sample and no depth.
/// Drivers have paths of their own for whole tiles of those.
fn is_window(case: &Case) -> bool {
    let is_of_swap_chain =
        |format| matches!(format, Format::B8G8R8A8Unorm | Format::B8G8R8X8Unorm | Format::R8G8B8A8Unorm);
    matches!(&case.targets[..], [Some(only)] if is_of_swap_chain(only.format))
        && case.samples == 1
        && case.depth.is_none()
}

/// Of cases like this, one in so many is to be enlarged. It is a power of two, up to 256.
pub(super) fn rarity(case: &Case, mix: Mix) -> u64 {
    match case.target(0).filter(|_| is_window(case)) {
        // Far more cases have this format than the others.
        Some(target) if target.format == Format::R8G8B8A8Unorm => 16,
        Some(_) => 4,
        None => mix.cases_to_a_large_one(),
    }
}

/// A side of up to `most`: at or beside a power of two, that of a screen, or any.
fn side(rng: &mut Rng, most: u32) -> u32 {
    let wanted = match rng.u8(..8) {
        0..=3 => (1 << rng.u8(7..12)) + rng.u32(..3) - 1,
        4 | 5 => [480, 720, 1080, 1280, 1366, 1920][rng.u8(..6) as usize],
        _ => rng.u32(65..=LONGEST_SIDE),
    };
    wanted.min(most).clamp(1, LONGEST_SIDE)
}

/// A stretch of a side, as its start and length. Its ends often lie at or beside the edge of a tile.
fn stretch(rng: &mut Rng, side: u32, longest: u32) -> (u32, u32) {
    let mut near_edge = |limit: u32| match (rng.u32(..limit), rng.u8(..4)) {
        (place, 0) => place,
        (place, _) => (place / 32 * 32 + rng.u32(..3)).saturating_sub(1).min(limit - 1),
    };
    let start = near_edge(side);
    (start, (near_edge(longest) + 1).min(side - start))
}

fn part(rng: &mut Rng, area: Rect, longest: u32) -> Rect {
    let (x, width) = stretch(rng, area.width, longest.min(area.width));
    let (y, height) = stretch(rng, area.height, longest.min(area.height));
    Rect { x, y, width, height }
}

/// The longer and the shorter side of a case's targets.
fn sides(small: &Case, rng: &mut Rng) -> (u32, u32) {
    // Windows are many, so most are no larger than they need to be.
    if is_window(small) && rng.u8(..16) > 0 {
        let short = SIDE_FOR_A_WHOLE_TILE + rng.u32(..8);
        return (short + rng.u32(..72), short);
    }
    let budget = (1u32 << BUDGETS[rng.u8(..16) as usize]) / small.attachments().count().max(1) as u32;
    let pixels = (budget.min(MAX_SAMPLES_PER_TARGET as u32) / small.samples).max(2 * FEWEST_PIXELS);
    let long = side(rng, pixels);
    (long, side(rng, pixels / long).max(FEWEST_PIXELS.div_ceil(long)))
}

/// A case with the states of `small`, drawn over all or part of large targets, and perhaps again in a long run.
pub(super) fn enlarge(small: &Case, rng: &mut Rng) -> Case {
    let (long, short) = sides(small, rng);
    // Those paths take no shader that reads a buffer.
    let avoids_buffers = is_window(small) && rng.u8(..4) > 0;
    let (width, height) = if rng.u8(..4) > 0 { (long, short) } else { (short, long) };
    let mut case = Case { width, height, ..small.with_draws([]) };
    for target in case.targets.iter_mut().flatten() {
        target.dest.truncate(1);
        // Only an upload can give SNORM its lowest code.
        if rng.bool()
            && target.format.is_blendable()
            && target.format.nearest(target.format.decode(target.dest[0])) == target.dest[0]
        {
            target.start = Start::Clear;
        }
    }
    let calls = Vec::from_iter(small.calls());
    let longest_run = if is_window(small) { 48 } else { 400 };
    let run = if rng.u8(..4) == 0 { rng.u32(16..longest_run) as usize } else { 0 };
    for (number, call) in calls.iter().cycle().take(calls.len() + run).enumerate() {
        let is_repeat = number >= calls.len();
        let rect = match () {
            () if is_repeat => part(rng, case.area(), (short / 4).clamp(2, 96)),
            () if rng.bool() => case.area(),
            () => part(rng, case.area(), LONGEST_SIDE),
        };
        let keeps_boundary = !is_repeat || rng.u8(..16) == 0;
        for draw in *call {
            let boundary = if keeps_boundary { draw.boundary } else { Boundary::None };
            let mut draw = Draw { rect: Rect::sized(1, 1), boundary, ..draw.clone() };
            if avoids_buffers && draw.source == ColourSource::Buffer {
                draw.source = ColourSource::Varying;
            }
            // Other constants would be another shader.
            if draw.source != ColourSource::Constant {
                paint(&case, &mut draw, rng);
            }
            draw.outputs.iter_mut().flatten().for_each(|output| output.colours = [output.colours[0]].into());
            case.draws.push(Draw { rect, ..draw });
        }
    }
    case
}
