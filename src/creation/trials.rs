//! The states that a runtime is asked to create.
//!
//! The first are the same in every run: each value of each field, by itself, wherever Direct3D checks it or ignores it.
//! So a baseline holds all that a runtime gets wrong of single fields. The rest follow from the seed.

use super::{
    FIRST_UNUSED_NUMBER,
    shrink::{ENTRY_FIELDS, bind},
};
use crate::{
    case::{Api, Case, Colour, Draw, Output},
    desc::{
        BlendDesc, BlendOp, Bool, Enumeration, Equation, Factor, LogicOp, RenderTargetBlendDesc, TARGET_SLOTS,
    },
    format::{Format, Scalar},
    generate,
};
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;

/// How many generated cases give a trial.
const SEEDED: u64 = 160;
/// Enough to tell whether a field is looked at: zero, a colour factor, a reserved one, a dual-source one and junk.
const TELLING_NUMBERS: [u32; 5] = [0, 3, 12, 16, 255];

/// A trial with targets of one format, and a second output in case the descriptor reads it.
fn trial(api: Api, desc: BlendDesc, format: Format, targets: usize) -> Case {
    let mut trial = Case { api, ..Case::sized(1, 1) };
    let second = Output::uniform(Scalar::Float, Colour::default());
    trial.draws.push(Draw::new(desc, vec![None, Some(second)], trial.area()));
    (0..targets).for_each(|slot| bind(&mut trial, slot, format));
    trial
}

fn fixed(api: Api) -> Vec<Case> {
    let with_op = |op| {
        let equation = Equation::new(Factor::One, Factor::One, op);
        RenderTargetBlendDesc::blending(equation, equation)
    };
    let (blending, logic) = (
        RenderTargetBlendDesc::blending(Equation::REPLACE, Equation::REPLACE),
        RenderTargetBlendDesc::logic(LogicOp::Copy),
    );
    let (unorm, uint) = (Format::R8G8B8A8Unorm, Format::R8G8B8A8Uint);
    let every_number = Vec::from_iter((0..=FIRST_UNUSED_NUMBER).chain([255, u32::MAX]));
    // Each is an entry, its index, whether blending is independent, a format, and the numbers that its fields are given.
    let mut settings = vec![
        (blending, 0, false, unorm, &every_number[..]),
        (logic, 0, false, uint, &every_number[..]),
        (RenderTargetBlendDesc::default(), 0, false, unorm, &TELLING_NUMBERS),
        (with_op(BlendOp::Min), 0, false, unorm, &TELLING_NUMBERS),
        (logic, 0, true, uint, &[1]),
        (blending, 1, false, unorm, &TELLING_NUMBERS),
        (blending, 1, true, unorm, &TELLING_NUMBERS),
    ];
    settings.extend((2..TARGET_SLOTS).map(|index| (blending, index, true, unorm, &[255][..])));
    let mut trials = Vec::new();
    for (entry, index, is_independent, format, numbers) in settings {
        for (field, &number) in
            ENTRY_FIELDS.iter().flat_map(|field| numbers.iter().map(move |number| (field, number)))
        {
            let mut desc =
                BlendDesc { IndependentBlendEnable: is_independent.into(), ..BlendDesc::default() };
            desc.RenderTarget[index] = entry;
            (field.set)(&mut desc.RenderTarget[index], number);
            trials.push(trial(api, desc, format, index + 1));
        }
    }
    for flag in [Bool::TRUE, Bool(2), Bool(-1)] {
        trials.push(trial(api, BlendDesc { AlphaToCoverageEnable: flag, ..BlendDesc::default() }, unorm, 1));
        trials.push(trial(api, BlendDesc { IndependentBlendEnable: flag, ..BlendDesc::default() }, unorm, 1));
    }
    let dual_source = RenderTargetBlendDesc::blending(
        Equation::new(Factor::One, Factor::Src1Color, BlendOp::Add),
        Equation::REPLACE,
    );
    for (targets, second) in [(1, blending), (2, blending), (2, RenderTargetBlendDesc::default())] {
        let mut desc = BlendDesc { IndependentBlendEnable: Bool::TRUE, ..BlendDesc::shared(dual_source) };
        desc.RenderTarget[1] = second;
        trials.push(trial(api, desc, unorm, targets));
    }
    if api == Api::D3d12 {
        for (&format, entry) in Format::ALL.iter().flat_map(|format| [(format, blending), (format, logic)]) {
            trials.push(trial(api, BlendDesc::shared(entry), format, 1));
        }
        trials.push(Case { num_render_targets: Some(1), ..trial(api, BlendDesc::default(), unorm, 2) });
    }
    trials
}

/// The state of a generated case's first draw: as it is, with one field changed, or with a wholly random descriptor.
fn seeded(api: Api, seed: u64, index: u64) -> Case {
    let (case, mut rng) =
        (generate::case_from_bytes(&generate::case_bytes(seed, index)), Rng::with_seed(seed ^ index));
    let mut trial =
        Case { samples: case.samples, ..trial(api, case.draws[0].blend, Format::R8G8B8A8Unorm, 0) };
    case.bound_targets().for_each(|(slot, target)| bind(&mut trial, slot, target.format));
    let (source, draw) = (&case.draws[0], &mut trial.draws[0]);
    draw.sample_mask = source.sample_mask;
    draw.outputs = source
        .outputs
        .iter()
        .map(|output| Some(Output::uniform(output.as_ref()?.scalar, Colour::default())))
        .collect();
    match index % 4 {
        0 => {
            let bytes = Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(BlendDesc::BYTES));
            draw.blend =
                BlendDesc::arbitrary(&mut Unstructured::new(&bytes)).expect("missing bytes read as zeros");
        }
        1 => {
            let entry = &mut draw.blend.RenderTarget[rng.u32(..trial.targets.len().max(1) as u32) as usize];
            (ENTRY_FIELDS[rng.u32(..ENTRY_FIELDS.len() as u32) as usize].set)(
                entry,
                rng.u32(..=FIRST_UNUSED_NUMBER),
            );
        }
        _ => {}
    }
    trial
}

/// The trials of a run.
pub fn trials(api: Api, seed: u64) -> Vec<Case> {
    let (mut trials, mut seen) = (fixed(api), rustc_hash::FxHashSet::default());
    trials.extend((0..SEEDED).map(|index| seeded(api, seed, index)));
    trials.retain(|trial| seen.insert(trial.clone()));
    trials
}
