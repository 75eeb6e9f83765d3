use blendfuzz::{
    bug::Drawn,
    case::{Case, Colour, Output, RuleSet, encoding_for},
    desc::{Enumeration, RenderTargetBlendDesc},
    field::{Field, Fields, Site},
    format::{Format, Scalar},
    generate::{Dialect, Plan, Sweep, exact_between},
    kernel, validate,
};
use std::collections::{BTreeMap, HashSet};

fn states(sweep: &Sweep, count: u64) -> impl Iterator<Item = (Format, RenderTargetBlendDesc)> {
    let plan = Plan::run(9).with_sweep(sweep.clone());
    (0..plan.positions().unwrap().min(count)).filter_map(|index| sweep.state(9, index))
}

#[test]
fn every_pair_and_logic_op_comes_exactly_once() {
    let sweep = Sweep::new(&[Format::R8Unorm, Format::R8Uint], false).unwrap();
    let key = |(format, entry): (Format, RenderTargetBlendDesc)| {
        (format, entry.colour(), entry.alpha(), entry.LogicOp.number())
    };
    let mut seen = HashSet::new();
    assert!(states(&sweep, u64::MAX).all(|state| seen.insert(key(state))));
    assert_eq!((seen.len() as u64, sweep.states()), (1_525_225 + 16, 1_525_225 + 16));
}

#[test]
fn vulkan_adds_colour_factors_in_alpha_and_logic_ops_on_every_format() {
    let of = |formats: &[Format], dialect| {
        Plan::run(9).in_dialect(dialect).with_sweep(Sweep::new(formats, false).unwrap()).sweep.unwrap()
    };
    let counts = [Dialect::D3d11, Dialect::WebGpu, Dialect::Vulkan].map(|dialect| of(&[], dialect).states());
    assert_eq!(counts, [44_231_701, 29 * 1805 * 1805 + 11 * 16, 94_483_525]);
    let sweep = of(&[Format::R8Unorm, Format::R8Sint], Dialect::Vulkan);
    let start = Vec::from_iter((0..400).filter_map(|index| sweep.state(9, index)));
    assert_eq!(start.iter().filter(|(_, entry)| entry.LogicOpEnable.get()).count(), 32);
    assert!(start.iter().any(|(_, entry)| !entry.alpha().src.is_legal_for_alpha()));
}

#[test]
fn all_masks_gives_each_state_each_mask_once() {
    let sweep = Sweep::new(&[Format::R8Unorm], true).unwrap();
    let round = Plan::run(9).with_sweep(sweep.clone()).positions().unwrap() / 16;
    for index in (0..round).step_by(10_007) {
        let entries: Vec<_> = (0..16).map(|turn| sweep.state(9, index + turn * round).unwrap().1).collect();
        assert!(
            entries
                .iter()
                .all(|entry| (entry.colour(), entry.alpha()) == (entries[0].colour(), entries[0].alpha()))
        );
        assert_eq!(
            entries.iter().fold(0u32, |masks, entry| masks | 1 << entry.RenderTargetWriteMask),
            0xffff
        );
    }
}

#[test]
fn the_start_of_a_sweep_is_a_fair_sample() {
    let start: Vec<_> = states(&Sweep::new(&[], false).unwrap(), 4000).collect();
    assert_eq!(start.iter().map(|state| state.0).collect::<HashSet<_>>().len(), 29 + 11);
    let blending: Vec<_> =
        start.iter().map(|state| state.1).filter(|entry| entry.BlendEnable.get()).collect();
    let evenly = |values: usize, key: &dyn Fn(&RenderTargetBlendDesc) -> u32| {
        let mut counts = BTreeMap::<u32, usize>::new();
        blending.iter().for_each(|entry| *counts.entry(key(entry)).or_default() += 1);
        counts.len() == values
            && counts
                .values()
                .all(|&count| count.abs_diff(blending.len() / values) < blending.len() / values / 3)
    };
    assert!(evenly(19, &|entry| entry.SrcBlend.number()) && evenly(19, &|entry| entry.DestBlend.number()));
    assert!(
        evenly(13, &|entry| entry.SrcBlendAlpha.number())
            && evenly(13, &|entry| entry.DestBlendAlpha.number())
    );
    assert!(evenly(5, &|entry| entry.BlendOp.number()) && evenly(5, &|entry| entry.BlendOpAlpha.number()));
}

/// Whether a device that drew `actual` in place of `case` would be caught.
fn is_caught(case: &Case, actual: &Case) -> bool {
    let admit = |case: &Case| validate::admit(case.clone(), RuleSet::Vulkan).unwrap();
    !Drawn::judged(admit(case), kernel::run(&admit(actual))).judgement.wrong.is_empty()
}

/// The same state on many random pixels, which show whether a change can affect the result at all.
fn on_random_pixels(case: &Case) -> Case {
    let (mut wide, mut rng) = (case.clone(), fastrand::Rng::with_seed(5));
    (wide.width, wide.draws[0].rect.width) = (256, 256);
    let target = wide.targets[0].as_mut().unwrap();
    let format = target.format;
    let mut colour =
        || std::array::from_fn(|channel| exact_between(&mut rng, encoding_for(format, channel), 0.0, 1.0));
    target.dest = (0..256).map(|_| format.nearest(colour())).collect();
    for output in wide.draws[0].outputs.iter_mut().flatten() {
        *output = Output {
            components: 4,
            scalar: Scalar::Float,
            colours: (0..256).map(|_| Colour::from_floats(colour().map(|value| value as f32))).collect(),
        };
    }
    wide
}

/// How many changes of one field can affect the result, and how many of those a sweep's pixels miss.
fn misses_on(format: Format) -> (usize, usize) {
    let (mut affecting, mut missed) = (0, 0);
    for (_, entry) in states(&Sweep::new(&[format], false).unwrap(), 400).step_by(9) {
        let mut case = Sweep::case_for(format, entry);
        // With the second source, whichever factor the change brings.
        let dual = RenderTargetBlendDesc { SrcBlend: blendfuzz::desc::Factor::Src1Color.into(), ..entry };
        if Sweep::has_blocks(&case) {
            case = case.cropped(blendfuzz::case::Rect::sized(16, 1));
        }
        case.draws[0].outputs = Sweep::case_for(format, dual).draws.remove(0).outputs;
        let wide = on_random_pixels(&case);
        for field in Field::ALL.iter().filter(|&&field| Fields::EQUATIONS.contains(field)) {
            for value in 0..field.value_names().len() {
                let changed = |case: &Case| {
                    let mut changed = case.clone();
                    field.set(&mut changed, Site::default(), value);
                    changed
                };
                if validate::admit(changed(&case), RuleSet::Vulkan).is_ok() {
                    let caught = is_caught(&case, &changed(&case));
                    let affects = caught || is_caught(&wide, &changed(&wide));
                    (affecting, missed) =
                        (affecting + usize::from(affects), missed + usize::from(affects && !caught));
                }
            }
        }
    }
    (affecting, missed)
}

#[test]
fn changing_one_field_moves_a_pixel_out_of_range() {
    use Format::*;
    let too_coarse = [B4G4R4A4Unorm, R10G10B10A2Unorm];
    let results: Vec<_> = Format::ALL
        .iter()
        .filter(|format| format.is_drawn() && format.is_blendable())
        .map(|&format| (format, misses_on(format)))
        .collect();
    for &(format, (affecting, missed)) in &results {
        assert!(affecting > 300, "{results:?}");
        assert!(missed <= if too_coarse.contains(&format) { affecting / 20 } else { 0 }, "{results:?}");
    }
}
