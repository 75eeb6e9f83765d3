//! Cases to try blenders on.

use blendfuzz::{
    case::{Case, Draw, Output, RuleSet, Start, Target},
    desc::{BlendDesc, Enumeration, Equation, Factor, RenderTargetBlendDesc},
    format::{Format, Scalar},
    generate::{Dialect, Flavour, Plan},
    oracle::Spot,
    validate::{self, ValidCase},
};
use fastrand::Rng;

const PIXELS: u32 = 16;

pub fn any<E: Enumeration>(rng: &mut Rng, wanted: impl Fn(E) -> bool) -> E {
    std::iter::repeat_with(|| E::ALL[rng.usize(..E::ALL.len())]).find(|&member| wanted(member)).unwrap()
}

/// A blending entry, with every legal state as likely as any other.
pub fn uniform_entry(rng: &mut Rng) -> RenderTargetBlendDesc {
    let mut equation =
        |legal: fn(Factor) -> bool| Equation::new(any(rng, legal), any(rng, legal), any(rng, |_| true));
    RenderTargetBlendDesc::blending(equation(|_| true), equation(Factor::is_legal_for_alpha))
}

/// Draws with uniform states, one over another, on one target.
pub fn layered(rng: &mut Rng, format: Format, draws: usize, flavour: fn(&mut Rng) -> Flavour) -> Case {
    let mut case = Case::sized(PIXELS, 1);
    let dest = (0..PIXELS).map(|_| flavour(rng).texel(rng, format)).collect();
    case.targets.push(Some(Target { format, start: Start::Upload, dest }));
    for _ in 0..draws {
        let entry = match format.scalar() {
            Scalar::Float => uniform_entry(rng),
            Scalar::Uint => RenderTargetBlendDesc::logic(any(rng, |_| true)),
            Scalar::Sint => RenderTargetBlendDesc::default(),
        };
        let outputs = (0..=usize::from(entry.is_dual_source())).map(|_| {
            let colours = (0..PIXELS).map(|_| flavour(rng).colour(rng, format)).collect();
            Some(Output { scalar: format.scalar(), components: 4, colours })
        });
        let mut draw = Draw::new(BlendDesc::shared(entry), outputs.collect(), case.area());
        if format.is_blendable() {
            draw.blend_factor = flavour(rng).colour(rng, format);
        }
        case.draws.push(draw);
    }
    case
}

/// The first case from `next` that the rules define, unless they seem to define none.
pub fn first_valid(rules: RuleSet, next: impl FnMut() -> Case) -> Option<ValidCase> {
    std::iter::repeat_with(next).take(100).find_map(|case| validate::admit(case, rules).ok())
}

/// A small case of a run.
pub fn generated(rng: &mut Rng, rules: RuleSet) -> ValidCase {
    let plan = |seed| Plan::run(seed).in_dialect(Dialect::for_rules(rules));
    let is_small = |case: &Case| !case.is_large();
    let mut cases = std::iter::repeat_with(|| plan(rng.u64(..)).case(0)).flatten().filter(is_small);
    first_valid(rules, || cases.next().unwrap()).expect("most cases are valid")
}

/// A case of a run, then a layered one on each format.
pub fn assortment(seed: u64, rules: RuleSet) -> Vec<ValidCase> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = vec![generated(rng, rules)];
    for &format in Format::ALL.iter().filter(|format| format.is_drawn()) {
        let draws = [1, 1, 2, 3][rng.usize(..4)];
        let case = first_valid(rules, || layered(rng, format, draws, Flavour::pick));
        assert!(case.is_some() || rules == RuleSet::WebGpu, "only WebGPU lacks formats and logic ops");
        cases.extend(case);
    }
    cases
}

/// The first channel of every sample of every target, with the sample's index in an image.
pub fn samples(case: &Case) -> impl Iterator<Item = (Spot, usize)> {
    let count = case.samples as usize;
    case.attachments().flat_map(move |(slot, _)| {
        (0..case.pixel_count() * count)
            .map(move |index| (Spot { slot, pixel: index / count, sample: index % count, channel: 0 }, index))
    })
}
