//! Packs cases into a batch: one large case that draws the same.

use crate::{
    case::{Case, Draw, Rect, Start, Target},
    desc::{RenderTargetBlendDesc, TARGET_SLOTS},
    format::Texel,
};

/// The width at which a batch starts a new row of cases.
const ROW_WIDTH: u32 = 256;

/// Splits the cases of one of a plan's batches into those that [`pack`] can join: a large one stays alone, and the
/// others go by their width.
pub fn packable(cases: Vec<Case>) -> Vec<Vec<Case>> {
    let mut groups: Vec<Vec<Case>> = Vec::new();
    let count = cases.len();
    for case in cases {
        let fits =
            |group: &&mut Vec<Case>| group[0].width == case.width && !group[0].is_large() && !case.is_large();
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(case),
            None => {
                let mut group = Vec::with_capacity(if groups.is_empty() { count } else { 1 });
                group.push(case);
                groups.push(group);
            }
        }
    }
    groups
}

/// Places cases side by side. They must have the same width, samples and targets, apart from what
/// is uploaded to them.
///
/// # Panics
/// If there are no cases.
pub fn pack(mut cases: Vec<Case>) -> Case {
    if matches!(&cases[..], [case] if case.is_large()) {
        return cases.remove(0);
    }
    let cell = Rect::sized(cases[0].width, cases.iter().map(|case| case.height).max().unwrap_or(1));
    // A run's cases differ in height, so they go one below another.
    let across = if cases.iter().all(|case| case.height == 1) {
        (ROW_WIDTH / cell.width).clamp(1, cases.len() as u32)
    } else {
        1
    };
    let mut places = Vec::with_capacity(cases.len());
    let mut y = 0;
    for row in cases.chunks(across as usize) {
        places.extend(row.iter().zip(0..).map(|(case, column)| Rect {
            x: column * cell.width,
            y,
            ..case.area()
        }));
        y += row[0].height;
    }
    let mut batch = Case {
        width: across * cell.width,
        height: y,
        targets: cases[0].targets.clone(),
        depth: cases[0].depth.clone(),
        draws: Vec::with_capacity(cases.len()),
        ..cases[0]
    };
    let (width, pixels) = (batch.width, batch.pixel_count());
    for target in batch.targets.iter_mut().flatten().filter(|target| target.start == Start::Upload) {
        target.dest = vec![Texel::default(); pixels];
    }
    for (case, place) in cases.into_iter().zip(places) {
        for (into, from) in batch
            .targets
            .iter_mut()
            .flatten()
            .zip(case.targets.iter().flatten())
            .filter(|(into, _)| into.start == Start::Upload)
        {
            place
                .pixels(width)
                .enumerate()
                .for_each(|(offset, pixel)| into.dest[pixel] = from.dest_at(offset));
        }
        let moved = |draw: Draw| Draw {
            rect: Rect { x: draw.rect.x + place.x, y: draw.rect.y + place.y, ..draw.rect },
            ..draw
        };
        batch.draws.extend(case.draws.into_iter().map(moved));
    }
    batch
}

/// Joins every `depth` cases of one target and one draw into a case with that many independent
/// targets, so that one pipeline tests several states. In the last, spare targets go unwritten.
pub fn stack(cases: &[Case], depth: usize) -> Vec<Case> {
    let depth = depth.min(TARGET_SLOTS).min(cases.len());
    let join = |group: &[Case]| {
        let targets: Vec<Option<Target>> =
            group.iter().cycle().take(depth).map(|case| case.targets[0].clone()).collect();
        let mut draw = Draw {
            outputs: group.iter().map(|case| case.draws[0].outputs[0].clone()).collect(),
            ..group[0].draws[0]
        };
        draw.blend.IndependentBlendEnable = true.into();
        for (entry, case) in draw.blend.RenderTarget.iter_mut().zip(group) {
            *entry = case.draws[0].blend.RenderTarget[0];
        }
        Case { targets, depth: None, draws: vec![draw], ..group[0] }
    };
    cases.chunks(depth).map(join).collect()
}

/// Packs a case of one row, one target and one draw once for each of some entries, as deeply stacked as it can be.
/// The entries must all read a second source, or none.
pub(super) fn pack_states(case: &Case, entries: &[RenderTargetBlendDesc]) -> Case {
    let depth = if is_stackable(case) { TARGET_SLOTS.min(entries.len()) } else { 1 };
    let cell =
        if is_stackable(case) { stack(&vec![case.clone(); depth], depth).remove(0) } else { case.clone() };
    let cells = entries.len().div_ceil(depth) as u32;
    let across = (ROW_WIDTH / cell.width).clamp(1, cells);
    let draw = |(group, number): (&[RenderTargetBlendDesc], u32)| {
        let mut draw = cell.draws[0].clone();
        (draw.rect.x, draw.rect.y) = (number % across * cell.width, number / across);
        draw.blend.RenderTarget[..group.len()].copy_from_slice(group);
        if group.len() < depth {
            draw.blend.RenderTarget[group.len()..].fill(RenderTargetBlendDesc::default());
            draw.outputs.truncate(group.len());
        }
        draw
    };
    let draws = entries.chunks(depth).zip(0..).map(draw).collect();
    let mut batch = Case { width: across * cell.width, height: cells.div_ceil(across), draws, ..cell };
    let pixels = batch.pixel_count();
    for target in batch.targets.iter_mut().flatten() {
        target.dest = target.dest.repeat(cells as usize);
        target.dest.resize(pixels, Texel::default());
    }
    batch
}

/// Whether [`stack`] can join a case with others.
pub fn is_stackable(case: &Case) -> bool {
    let plain = |draw: &Draw| {
        let entry = &draw.blend.RenderTarget[0];
        // Output 0's alpha would decide the coverage of all the others.
        draw.outputs.len() == 1
            && !draw.reads_first_alpha()
            && !entry.LogicOpEnable.get()
            && !entry.is_dual_source()
    };
    case.depth.is_none() && matches!((&case.targets[..], &case.draws[..]), ([Some(_)], [draw]) if plain(draw))
}
