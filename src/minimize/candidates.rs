//! The ways to make a case simpler.

use crate::{
    case::{
        Api, Boundary, Case, Colour, ColourSource, DepthState, Draw, DynamicState, Join, Rect, Start, Target,
    },
    desc::{ALPHA, BlendDesc, Equation, Operand, RenderTargetBlendDesc},
    field::{DEFAULT, Field, Fields, InputChannel, Scope, Site, ValueClass},
    format::Format,
    kernel,
    oracle::Spot,
    validate::{self, ValidCase},
};
use std::ops::Range;

/// Above this many draws, a case is only halved and only its last are simplified one by one, since a
/// candidate for each draw would cost too much.
const FEW_DRAWS: usize = 12;
/// Simplest first.
const SIMPLE_VALUES: [f64; 5] = [0.0, 1.0, 0.5, 0.25, 0.75];

/// Ordinary values that differ from one another and from one another's inverses. They are exact in 4, 8 and 16 bits.
const GENERIC_FIFTEENTHS: [[f64; 4]; 4] =
    [[9.0, 3.0, 11.0, 5.0], [2.0, 7.0, 4.0, 12.0], [4.0, 13.0, 6.0, 8.0], [11.0, 5.0, 1.0, 2.0]];

fn last_draws(case: &Case) -> Range<usize> {
    case.draws.len().saturating_sub(FEW_DRAWS)..case.draws.len()
}

fn edited(case: &Case, edit: impl FnOnce(&mut Case)) -> Case {
    let mut case = case.clone();
    edit(&mut case);
    case
}

/// The case with an edit to a draw, and to those that share its call and so its state.
fn in_call(case: &Case, draw: usize, edit: impl FnMut(&mut Draw)) -> Case {
    edited(case, |edited| edited.draws[case.call_of(draw)].iter_mut().for_each(edit))
}

/// The case without some draws. A boundary before one of them passes to the next that stays.
fn without(case: &Case, dropped: impl Fn(usize) -> bool) -> Case {
    let (mut draws, mut boundary) = (Vec::new(), Boundary::None);
    for (index, draw) in case.draws.iter().enumerate() {
        boundary = boundary.max(draw.boundary);
        if !dropped(index) {
            let boundary = std::mem::take(&mut boundary);
            draws.push(Draw {
                // It must not join a call that was not its own.
                joins: if (case.call_of(index).start..index).all(&dropped) { Join::None } else { draw.joins },
                boundary: if draws.is_empty() { Boundary::None } else { boundary },
                ..draw.clone()
            });
        }
    }
    Case { draws, ..case.with_draws([]) }
}

pub(super) fn fewer_draws(case: &Case, spot: Spot) -> Vec<Case> {
    let ((x, y), count) = (case.position(spot.pixel), case.draws.len());
    let mut candidates = Vec::new();
    if let Some(last) = case.draws.iter().rposition(|draw| draw.rect.offset_of(x, y).is_some()) {
        let keeping = |kept: usize| without(case, |index| index > last || index + kept <= last);
        candidates
            .extend([1, 2, count].map(keeping).into_iter().filter(|candidate| candidate.draws.len() < count));
        // A bug may need many draws, whatever their state.
        let plain = |case: &mut Case| {
            case.draws[..last].iter_mut().for_each(|draw| draw.blend = BlendDesc::default())
        };
        candidates.extend((last > FEW_DRAWS).then(|| edited(case, plain)));
    }
    let mut length = count.div_ceil(2);
    while length > 0 && count.div_ceil(length) <= 2 * FEW_DRAWS {
        candidates.extend(
            (0..count)
                .step_by(length)
                .map(|first| without(case, |index| (first..first + length).contains(&index))),
        );
        length /= 2;
    }
    candidates
}

/// The case with each draw folded into the last, which takes over its unusual fields. If that still
/// fails, the bug was in what the earlier draw left set, and is no less a bug when set outright.
pub(super) fn folded_draws(case: &Case, spot: Spot) -> Vec<Case> {
    let last = Site { draw: case.draws.len().saturating_sub(1), spot };
    let fold = |draw: usize| {
        let mut folded = case.clone();
        for &field in Field::ALL.iter().filter(|field| {
            field.is_of_draw() && !field.is_input() && !matches!(field, Field::Boundary | Field::Joins)
        }) {
            if let (Some(value @ 1..), Some(0)) =
                (field.get(case, Site { draw, spot }), field.get(case, last))
            {
                field.set(&mut folded, last, value);
            }
        }
        without(&folded, |index| index == draw)
    };
    (last_draws(case).start..last.draw).map(fold).collect()
}

/// The case with only its last draws, and targets that start with what the others should leave. If that still fails, the
/// bug needs that value, and those draws would have been blamed for nothing.
pub(super) fn earlier_results_uploaded(case: &ValidCase) -> Vec<Case> {
    let uploaded = |dropped: usize| {
        let left = kernel::run(&validate::admit(case.with_draws(0..dropped), case.rules()).ok()?).targets;
        let mut rest = without(case, |index| index < dropped);
        for (target, texels) in rest.targets.iter_mut().zip(left) {
            if let Some(target) = target {
                target.start = Start::Upload;
                target.dest = texels;
            }
        }
        Some(rest)
    };
    // Uploading to several samples takes a draw, which could stand in for one that the bug does need.
    (last_draws(case).start + 1..case.draws.len())
        .rev()
        .filter(|_| case.samples == 1)
        .filter_map(uploaded)
        .collect()
}

/// The case with the draws after the failing one moved before it. Where a case is drawn again and again, they
/// come before it as well.
pub(super) fn failing_draw_last(case: &Case, spot: Spot) -> Vec<Case> {
    let (x, y) = case.position(spot.pixel);
    let last = case.draws.iter().rposition(|draw| draw.rect.offset_of(x, y).is_some());
    Vec::from_iter(last.map(|last| {
        edited(case, |case| {
            case.draws.rotate_left(last + 1);
            case.mend_joins();
        })
    }))
}

pub(super) fn fewer_pixels(case: &Case, spot: Spot) -> Vec<Case> {
    let ((x, y), area) = (case.position(spot.pixel), case.area());
    let pixel = Rect { x, y, width: 1, height: 1 };
    let beside = Rect { x: x.min(area.width.saturating_sub(2)), width: area.width.min(2), ..pixel };
    let (width, height) = (area.width.div_ceil(2), area.height.div_ceil(2));
    // Between a half and one pixel less, for a bug that needs a size.
    let trimmed = (2..8).flat_map(|shift| {
        let (columns, rows) = (area.width >> shift, area.height >> shift);
        [
            (rows > 1).then_some(Rect { height: area.height - rows, ..area }),
            (columns > 1).then_some(Rect { width: area.width - columns, ..area }),
        ]
    });
    let windows = [
        pixel,
        beside,
        Rect::sized(x + 1, y + 1),
        Rect { y: if y < height { 0 } else { area.height - height }, height, ..area },
        Rect { x: if x < width { 0 } else { area.width - width }, width, ..area },
    ];
    windows
        .into_iter()
        .chain(trimmed.flatten())
        .chain([Rect { height: area.height - 1, ..area }, Rect { width: area.width - 1, ..area }])
        .filter(|window| (1..area.area()).contains(&window.area()))
        .map(|window| case.cropped(window))
        .collect()
}

pub(super) fn fewer_targets(case: &Case, spot: Spot) -> Vec<Case> {
    let alone = edited(case, |case| case.keep_only_slot(spot.slot));
    let first = edited(case, |case| case.swap_slots(0, spot.slot));
    let removed = (0..case.targets.len()).rev().map(|slot| edited(case, |case| case.remove_slot(slot)));
    let unbound = case.bound_targets().map(|(slot, _)| edited(case, |case| case.targets[slot] = None));
    // Removing a slot takes its output too, which may be what decides coverage.
    let trimmed = edited(case, |case| {
        case.targets.truncate(case.bound_targets().last().map_or(0, |(slot, _)| slot + 1))
    });
    let mut candidates: Vec<_> = [alone, edited(case, |case| case.set_depth_format(None)), trimmed]
        .into_iter()
        .chain(removed)
        .chain(unbound)
        .chain(case.target(0).is_none().then_some(first))
        .collect();
    for (index, draw) in case.draws.iter().enumerate().skip(last_draws(case).start) {
        let spare = (0..draw.outputs.len()).filter(|&slot| case.target(slot).is_none());
        candidates.extend(spare.map(|slot| in_call(case, index, |draw| draw.set_output(slot, None))));
    }
    candidates
}

/// Every field of a case, each at one site.
fn fields(case: &Case, spot: Spot) -> impl Iterator<Item = (Field, Site)> {
    let shaping =
        Field::ALL.iter().copied().filter(|field| !field.is_input() && field.scope() != Scope::Layout);
    let own_slot = if spot.slot < case.targets.len() { spot.slot } else { 0 };
    shaping.flat_map(move |field| {
        let draws = if field.is_of_draw() { last_draws(case) } else { 0..1 };
        let slots =
            (0..case.targets.len().max(1)).filter(move |&slot| field.is_of_target() || slot == own_slot);
        draws.flat_map(move |draw| {
            slots.clone().map(move |slot| (field, Site { draw, spot: Spot { slot, ..spot } }))
        })
    })
}

fn with_value(case: &Case, field: Field, site: Site, value: usize) -> Option<Case> {
    let mut case = case.clone();
    field.set(&mut case, site, value).map(|_| case)
}

/// Groups of fields, then single ones, put back to their defaults.
pub(super) fn plainer_fields(case: &Case, spot: Spot) -> Vec<Case> {
    let blank = RenderTargetBlendDesc::default();
    let slots = case.targets.len();
    let each_entry = |edit: fn(&RenderTargetBlendDesc) -> (Equation, Equation)| {
        move |draw: &mut Draw| {
            for entry in &mut draw.blend.RenderTarget {
                let (colour, alpha) = edit(entry);
                entry.set_equations(colour, alpha);
                entry.BlendEnable = entry.BlendEnable.get().into();
            }
        }
    };
    let groups: [&dyn Fn(&mut Draw); 9] = [
        &|draw| draw.blend = BlendDesc::default(),
        &|draw| {
            (draw.sample_mask, draw.coverage, draw.per_sample, draw.source) =
                (u32::MAX, None, false, ColourSource::Buffer);
            draw.blend.AlphaToCoverageEnable = false.into();
            draw.resample(1);
        },
        &|draw| draw.dynamic = DynamicState::empty(),
        &|draw| (draw.discard, draw.alpha_to_one, draw.write_enables) = (false, false, u8::MAX),
        &|draw| {
            let last_used = draw.blend.entry_index(slots.max(1) - 1);
            draw.blend.RenderTarget[last_used + 1..].fill(blank);
        },
        &each_entry(|entry| (entry.colour(), Equation::REPLACE)),
        &each_entry(|entry| (Equation::REPLACE, entry.alpha())),
        &each_entry(|entry| (entry.colour(), entry.alpha())),
        &|draw| draw.blend.AlphaToCoverageEnable = draw.blend.AlphaToCoverageEnable.get().into(),
    ];
    let mut candidates = vec![edited(case, |case| {
        (case.api, case.feature_level, case.num_render_targets) = (Api::default(), None, None)
    })];
    for group in groups {
        candidates.push(edited(case, |case| case.draws.iter_mut().for_each(group)));
        candidates.extend(last_draws(case).map(|index| in_call(case, index, group)));
    }
    for (index, slot) in last_draws(case).flat_map(|index| (0..slots).map(move |slot| (index, slot))) {
        candidates.push(in_call(case, index, |draw| draw.blend.RenderTarget[slot] = blank));
        candidates.push(in_call(case, index, |draw| draw.blend.RenderTarget[slot].LogicOp = blank.LogicOp));
    }
    if let Some(target) = &case.depth {
        candidates.push(edited(case, |case| case.depth = Some(Target::of_depth(target.format, 1.0))));
        candidates.extend(
            last_draws(case).map(|index| in_call(case, index, |draw| draw.depth.bits = DepthState::OFF.bits)),
        );
    }
    let changed =
        fields(case, spot).filter(|&(field, site)| field.get(case, site).is_some_and(|value| value > 0));
    for (field, site) in changed {
        // A bug between draws may need them to agree in a field, whatever its value.
        if field.is_of_draw() && case.draws.len() > 1 {
            candidates.push(edited(case, |case| _ = field.set_in_every_draw(case, site, DEFAULT)));
        }
        candidates.extend(with_value(case, field, site, DEFAULT));
        // Or it may need the two equations to agree.
        if Fields::COLOUR.contains(field) && field.agrees_with_other_equation(case, site) {
            candidates.push(edited(case, |case| _ = field.set_in_both_equations(case, site, DEFAULT)));
        }
    }

    let in_default_format =
        |case: &Case, slot| with_value(case, Field::Format, Site { draw: 0, spot: Spot { slot, ..spot } }, 0);
    // Some formats can go only together with the state that needs them.
    for (slot, _) in case.bound_targets().filter(|(_, target)| !target.format.is_blendable()) {
        let without_logic = edited(case, |case| {
            case.draws.iter_mut().for_each(|draw| draw.blend.RenderTarget[0].LogicOpEnable = false.into())
        });
        candidates.extend(in_default_format(&without_logic, slot));
    }
    // Where A8 is emulated, its alpha equation reaches the driver as the colour equation too.
    for (slot, _) in case.bound_targets().filter(|(_, target)| target.format == Format::A8Unorm) {
        let as_drawn = edited(case, |case| {
            case.draws.iter_mut().for_each(each_entry(|entry| (entry.alpha(), entry.alpha())))
        });
        candidates.extend(in_default_format(&as_drawn, slot));
    }
    candidates
}

/// Fields that cannot be default, moved to the simplest value that still fails. This makes the
/// result much the same wherever a search first met the bug.
pub(super) fn simpler_fields(case: &Case, spot: Spot) -> Vec<Case> {
    let enumerated =
        fields(case, spot).filter(|(field, _)| !matches!(field, Field::SampleMask | Field::Coverage));
    let simpler = enumerated.flat_map(|(field, site)| {
        (1..field.get(case, site).unwrap_or(0)).map(move |value| (field, site, value))
    });
    simpler.filter_map(|(field, site, value)| with_value(case, field, site, value)).collect()
}

/// A failure in green or blue moved to red, which nearly every format has.
pub(super) fn in_red(case: &Case, spot: Spot) -> Vec<Case> {
    (spot.channel != 0 && spot.channel != ALPHA)
        .then(|| edited(case, |case| case.swap_channels(0, spot.channel)))
        .into_iter()
        .collect()
}

/// The inputs of a case's targets and last draws.
fn inputs(case: &Case) -> Vec<InputChannel> {
    let is_recent =
        |input: &InputChannel| input.operand == Operand::Dest || last_draws(case).contains(&input.draw);
    InputChannel::all(case).into_iter().filter(is_recent).collect()
}

/// Gives an input the ordinary value that its place in the case calls for.
fn make_generic(case: &mut Case, input: InputChannel, shift: usize, shared_constant: bool) {
    let draw = if shared_constant && input.operand == Operand::Constant { 0 } else { input.draw };
    let row = GENERIC_FIFTEENTHS[(input.operand as usize + shift) % 4];
    let nudge = if input.operand == Operand::Dest { 0 } else { 3 * (draw + input.slot) };
    let fifteenths = (row[(input.channel + input.slot) % 4] - 1.0 + nudge as f64) % 14.0 + 1.0;
    input.set(case, fifteenths / 15.0);
}

/// Unusual values, 0 and 1 among them, replaced by ordinary ones: all at once, a colour at a time, and singly.
pub(super) fn tamer_values(case: &Case, spot: Spot) -> Vec<Case> {
    let wild = |case: &Case| {
        Vec::from_iter(
            inputs(case).into_iter().filter(|input| input.class(case, spot) > Some(ValueClass::Ordinary)),
        )
    };
    let unusual = wild(case);
    let (constants, others): (Vec<_>, Vec<_>) =
        unusual.iter().partition(|input| input.operand == Operand::Constant);
    let colours = unusual.chunk_by(|a, b| (a.operand, a.draw, a.slot) == (b.operand, b.draw, b.slot));
    let groups = [&unusual[..], &others, &constants].into_iter().chain(colours).chain(unusual.chunks(1));
    // One tame value may hide the bug by chance, so each group gets a few.
    let tamed = |group: &[InputChannel], (shift, shared)| {
        edited(case, |case| group.iter().for_each(|&input| make_generic(case, input, shift, shared)))
    };
    let mut candidates: Vec<_> =
        groups.flat_map(|group| [(0, true), (0, false), (1, false)].map(|how| tamed(group, how))).collect();
    candidates.retain(|candidate| wild(candidate).len() < unusual.len());
    for input in unusual {
        let simpler = ValueClass::ALL[1..].iter().take_while(|&&class| Some(class) < input.class(case, spot));
        let moved = simpler.map(|&class| (class, edited(case, |case| input.set(case, class.example()))));
        candidates.extend(
            moved
                .filter(|(class, candidate)| input.class(candidate, spot) == Some(*class))
                .map(|moved| moved.1),
        );
    }
    candidates
}

/// Each value replaced by the one that stands for its kind, so that a bug's witness is much the same
/// wherever a search met it.
pub(super) fn generic_values(case: &Case, spot: Spot) -> Vec<Case> {
    let generic = |(shift, shared)| {
        edited(case, |generic| {
            for input in inputs(case) {
                match input.class(case, spot) {
                    Some(ValueClass::Ordinary) => make_generic(generic, input, shift, shared),
                    class => class.into_iter().for_each(|class| input.set(generic, class.example())),
                }
            }
        })
    };
    [(0, true), (0, false), (1, false), (2, false)].map(generic).into()
}

/// Sample masks with fewer bits that differ from all ones or from 0.
pub(super) fn simpler_masks(case: &Case, _: Spot) -> Vec<Case> {
    let simplicity = |mask: u32| (mask != u32::MAX, mask.count_ones().min(mask.count_zeros() + 1), mask);
    let simpler = move |own: u32| {
        let flips = (0..32).flat_map(move |bit| [1 << bit, !(1 << bit), own ^ 1 << bit]);
        let mut masks: Vec<_> = flips
            .chain([0, own & u32::MAX >> (32 - case.samples)])
            .filter(|&mask| simplicity(mask) < simplicity(own))
            .collect();
        masks.sort_by_key(|&mask| simplicity(mask));
        // Bits past the samples all act alike, so the first of them stands for the rest.
        let past = u32::MAX.unbounded_shl(case.samples + 1);
        masks.retain(|&mask| mask & past == 0 || mask & past == past || own.count_ones() <= 2);
        masks.dedup();
        masks
    };
    let of_draw = |(index, draw): (usize, &Draw)| {
        let sample_masks = simpler(draw.sample_mask)
            .into_iter()
            .map(move |mask| in_call(case, index, |draw| draw.sample_mask = mask));
        let coverages = draw
            .coverage
            .into_iter()
            .flat_map(simpler)
            .map(move |mask| in_call(case, index, |draw| draw.coverage = Some(mask)));
        Vec::from_iter(sample_masks.chain(coverages))
    };
    case.draws.iter().enumerate().skip(last_draws(case).start).flat_map(of_draw).collect()
}

/// One colour for each output and target, in place of one for each pixel or sample.
pub(super) fn uniform_values(case: &Case, spot: Spot) -> Vec<Case> {
    let uniform = edited(case, |case| {
        case.targets.iter_mut().flatten().for_each(|target| target.dest = vec![target.dest_at(spot.pixel)]);
        let (x, y) = case.position(spot.pixel);
        for Draw { rect, outputs, .. } in &mut case.draws {
            for output in outputs.iter_mut().flatten() {
                output.colours =
                    [output.colour_at(*rect, rect.offset_of(x, y).unwrap_or(0), spot.sample)].into();
            }
        }
    });
    vec![uniform]
}

pub(super) fn simpler_values(case: &Case, spot: Spot) -> Vec<Case> {
    let with_ones = |draws: Range<usize>| {
        edited(case, |case| case.draws[draws].iter_mut().for_each(|draw| draw.blend_factor = Colour::ONES))
    };
    let each_draw = last_draws(case).map(|index| index..index + 1);
    let mut candidates: Vec<_> =
        std::iter::once(0..case.draws.len()).chain(each_draw).map(with_ones).collect();
    let all = inputs(case);
    let is_default = |input: &InputChannel| {
        input.operand == Operand::Constant && case.draws[input.draw].blend_factor == Colour::ONES
    };
    let colours = all.chunk_by(|a, b| (a.operand, a.draw, a.slot) == (b.operand, b.draw, b.slot));
    let zeroed = colours.filter(|colour| colour[0].operand != Operand::Constant);
    candidates.extend(
        zeroed.map(|colour| edited(case, |case| colour.iter().for_each(|input| input.set(case, 0.0)))),
    );
    // Backwards, so that what is left of the failure is in red.
    for input in all.iter().rev().filter(|input| !is_default(input)) {
        let own_class = input.class(case, spot).map(ValueClass::example);
        let values = SIMPLE_VALUES
            .into_iter()
            .chain(own_class)
            .map(|value| edited(case, |case| input.set(case, value)));
        candidates.extend(values.take_while(|candidate| candidate != case));
    }
    candidates
}
