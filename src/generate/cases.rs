//! Whole cases, mostly valid.

use super::{
    Aim, CaseFeature, Dialect, Flavour,
    choices::Choices,
    compiled::{Compiled, Reuse},
    descriptors::{self, ENTRY_BYTES, Vocabulary},
    extras::{EXTRA_BYTES, Extras},
};
use crate::{
    case::{
        Api, Boundary, Case, Colour, ColourSource, Draw, DynamicState, Join, Output, Rect, Start, Target,
    },
    desc::{ALPHA, BlendDesc, Enumeration, LogicOp, Raw, TARGET_SLOTS},
    field::{Field, Fields, Site},
    format::{Format, Scalar},
    oracle::Spot,
    validate,
};
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;
use std::sync::LazyLock;

/// The bytes at the start of an input that choose the targets. Cases that share them can be packed.
pub const LAYOUT_BYTES: usize = 16 + 4 * TARGET_SLOTS;
/// The bytes that each draw is made from, after those.
pub const DRAW_BYTES: usize = 32 + ENTRY_BYTES * TARGET_SLOTS;
/// The most calls that are made from one input.
pub const MOST_DRAWS: usize = 6;

/// Drawn formats: those that blend, those that take logic ops, and all.
pub(super) static FAMILIES: LazyLock<[Vec<Format>; 3]> = LazyLock::new(|| {
    let family = |wanted: fn(Scalar) -> bool| {
        Format::ALL.iter().copied().filter(|format| format.is_drawn() && wanted(format.scalar())).collect()
    };
    [family(|scalar| scalar == Scalar::Float), family(|scalar| scalar == Scalar::Uint), family(|_| true)]
});

/// The fields that one draw may differ in from the draw before, and nothing else.
const CHANGEABLE: [Field; 16] = {
    use Field::*;
    [
        BlendEnable,
        SrcBlend,
        DestBlend,
        BlendOp,
        SrcBlendAlpha,
        DestBlendAlpha,
        BlendOpAlpha,
        WriteMask,
        WriteMask,
        LogicOpEnable,
        LogicOp,
        AlphaToCoverageEnable,
        IndependentBlendEnable,
        SampleMask,
        Coverage,
        Output,
    ]
};

/// How a case's draws set their state.
#[derive(Clone, Copy)]
enum Setting {
    Baked,
    Dynamic,
    /// Each draw picks its own pieces.
    Mixed,
}

struct Builder<'a> {
    aim: &'a Aim,
    dialect: Dialect,
    /// The code that draws choose from. With none, each makes up its own.
    compiled: &'a [Compiled],
    /// Whether the case may have states that Direct3D lacks, if the dialect has any.
    goes_beyond: bool,
    case: Case,
    /// The pixels of one draw. Draws are stacked downward, and a last row is left alone.
    cell: Rect,
    setting: Setting,
    /// Whether blending stays off, so that formats which a device renders to but cannot blend are drawn.
    never_blends: bool,
    /// Whether to aim at drivers' fast paths. They need a common format and a trivial shader, and
    /// what they forget is the state that applications rarely set with those.
    seeks_fast_paths: bool,
}

impl<'a> Builder<'a> {
    fn new(mut choices: Choices, aim: &'a Aim, dialect: Dialect, reuse: Option<Reuse<'a>>) -> Self {
        let mut case = Case::sized(1, 1);
        let is_for_11 = choices.chance(12) || dialect == Dialect::D3d11;
        case.api = if is_for_11 && !aim.needs_d3d12() { Api::D3d11_1 } else { Api::D3d12 };
        let single = if aim.has(CaseFeature::Multisample) { 0 } else { 140 };
        case.samples = choices.weighted(&[(single, 1), (40, 4), (6, 2), (9, 8), (4, 16), (1, 32)]);
        case.samples = reuse.map_or(case.samples, |reuse| reuse.samples_like(case.samples));
        let count =
            choices.weighted(&[(100, 1), (44, 2), (16, 3), (12, 4), (3, 5), (3, 6), (3, 7), (18, 8), (1, 0)]);
        let must_be_bound =
            u32::from(!aim.only().is_empty()) + u32::from(aim.has(CaseFeature::SeveralTargets));
        let count = if aim.needs_dual_source() { 1 } else { must_be_bound.max(count) };
        let family = match choices.weighted(&[(76, 0), (18, 1), (6, 2)]) {
            _ if !aim.formats().is_empty() => aim.formats(),
            _ if aim.needs_blending() => &FAMILIES[0],
            _ if aim.needs_logic_op() => &FAMILIES[1],
            index => &FAMILIES[index],
        };
        // Drivers have fast paths for the formats of textures and of swap chains.
        let common = choices.weighted(&[
            (81, None),
            (7, Some(Format::B8G8R8A8Unorm)),
            (12, Some(Format::R8G8B8A8Unorm)),
        ]);
        let (common, alike) = (common.filter(|format| family.contains(format)), choices.chance(40));
        let baked = if aim.has(CaseFeature::DynamicState) { 0 } else { 42 };
        let setting =
            choices.weighted(&[(baked, Setting::Baked), (36, Setting::Dynamic), (22, Setting::Mixed)]);
        // Drivers take other paths for partial blocks, and for whole tiles.
        let (width, height) = choices.weighted(&[(218, (8, 4)), (36, (5, 3)), (2, (64, 64))]);
        // Where states are cheap, judging pixels is what takes the time.
        let (width, height) = if reuse.is_some() { (width.min(8), 2) } else { (width, height) };
        let cell = match case.samples * count {
            ..=2 => Rect::sized(width, height),
            3..=8 => Rect::sized(width.min(8), height.min(4)),
            _ => Rect::sized(width.min(4), height.min(2)),
        };
        let mut rng = choices.rng();
        let never_blends = choices.chance(12) && !aim.needs_blending();
        let no_depth = if aim.has(CaseFeature::Depth) { 0 } else { 88 };
        let (depth, is_alone) = choices.weighted(&[
            (no_depth, (None, false)),
            (6, (Some(Format::D32Float), false)),
            (4, (Some(Format::D16Unorm), false)),
            (1, (Some(Format::D32Float), true)),
            (1, (Some(Format::D16Unorm), true)),
        ]);
        let goes_beyond = choices.chance(if dialect == Dialect::Vulkan { 25 } else { 12 });
        let goes_beyond =
            goes_beyond || (dialect == Dialect::Vulkan && reuse.is_some_and(Reuse::goes_beyond));
        let first_bound = if choices.chance(6) && aim.is_empty() { rng.u32(1..8) } else { 0 };
        let count = if is_alone && !aim.needs_colour() {
            0
        } else {
            count.max(first_bound + u32::from(first_bound > 0))
        };
        // A search that is aimed at colour spends nothing on depth.
        let depth = depth.filter(|_| !aim.needs_colour() || aim.has(CaseFeature::Depth));
        case.depth = depth
            .map(|format| Target::of_depth(format, [1.0, 0.5, 0.5, 0.25, 0.75, 0.0][rng.u8(..6) as usize]));
        for slot in 0..count {
            let own = choices.one_of(family);
            let shared = case.bound_targets().next().map(|(_, first)| first.format).filter(|_| alike);
            let own = reuse.map_or(own, |reuse| reuse.format_like(own, aim));
            let format = common.or(shared).unwrap_or(own);
            let clears = choices.chance(25);
            let start =
                if reuse.map_or(clears, |reuse| reuse.clears(slot)) { Start::Clear } else { Start::Upload };
            let flavour = if choices.chance(25) { Flavour::Troubled } else { Flavour::Exact };
            let target = Target { format, start, dest: vec![flavour.texel(&mut rng, format)] };
            let is_bound = !choices.chance(10) || slot < must_be_bound || count == first_bound + 1;
            case.targets.push((is_bound && slot >= first_bound).then_some(target));
        }
        (case.width, case.height) = (cell.width, 1);
        Self {
            aim,
            dialect,
            compiled: reuse.map_or(&[], |reuse| reuse.compiled),
            goes_beyond,
            case,
            cell,
            setting,
            never_blends,
            seeks_fast_paths: common.is_some(),
        }
    }

    fn has_alpha_factor(&self) -> bool {
        self.case.api == Api::D3d12 && (self.dialect.has_alpha_factor() || self.aim.needs_d3d12())
    }

    /// The dialect whose states this case may have.
    fn own_dialect(&self) -> Dialect {
        if self.goes_beyond { self.dialect } else { self.dialect.min(Dialect::D3d12) }
    }

    fn format_at(&self, slot: usize) -> Option<Format> {
        self.case.target(slot).map(|target| target.format)
    }

    fn descriptor(
        &self,
        choices: &mut Choices,
        mut entries: Choices,
        coverage_odds: u32,
        compiled: Option<&Compiled>,
    ) -> BlendDesc {
        let formats = self.case.bound_targets().map(|(_, target)| target.format);
        let all_blend = formats.clone().all(Format::is_blendable);
        let suits_logic =
            formats.clone().all(|format| format.scalar() == Scalar::Uint) && self.case.target(0).is_some();
        let must_be_independent = compiled.and_then(Compiled::is_independent);
        let logic = (!choices.chance(30) && suits_logic && must_be_independent != Some(true))
            || self.aim.needs_logic_op();
        let alone = self.case.bound_targets().all(|(slot, _)| slot == 0);
        let dual_source =
            choices.chance(if alone { 40 } else { 3 }) && (alone || self.case.api == Api::D3d12);
        let dual_source =
            self.aim.needs_dual_source() || (dual_source && (alone || self.aim.only().is_empty()));
        let dual_source = compiled.map_or(dual_source, Compiled::is_dual_source);
        let independent = choices.chance(if alone { 10 } else { 70 }) && !logic;
        let independent = must_be_independent.unwrap_or(independent);
        let litter = choices.chance(25);
        let mut desc = BlendDesc { IndependentBlendEnable: independent.into(), ..BlendDesc::default() };
        // From an integer output it is undefined in Direct3D, but not in Vulkan.
        let from_float = self.format_at(0).is_none_or(Format::is_blendable);
        desc.AlphaToCoverageEnable =
            choices.chance(if from_float { coverage_odds } else { coverage_odds / 2 }).into();
        for slot in 0..TARGET_SLOTS {
            let record = entries.record(ENTRY_BYTES);
            if slot == 0 || litter || (independent && slot < self.case.targets.len()) {
                let vocabulary =
                    Vocabulary { dual_source: dual_source && slot == 0, d3d12: self.has_alpha_factor() };
                let blendable = if independent {
                    self.format_at(slot).is_none_or(Format::is_blendable)
                } else {
                    all_blend
                };
                let is_beside_dual_source = independent && desc.RenderTarget[0].is_dual_source();
                let may_blend = blendable && !(self.never_blends || logic || is_beside_dual_source);
                desc.RenderTarget[slot] = descriptors::entry(record, vocabulary, may_blend);
            }
        }
        desc.RenderTarget[0].LogicOpEnable = logic.into();
        desc
    }

    fn fresh_draw(
        &self,
        choices: &mut Choices,
        entries: Choices,
        compiled: Option<&Compiled>,
        rng: &mut Rng,
    ) -> Draw {
        let coverage_odds =
            if self.case.samples > 1 || self.seeks_fast_paths || self.case.depth.is_some() { 25 } else { 7 };
        let mut draw =
            Draw::new(self.descriptor(choices, entries, coverage_odds, compiled), Vec::new(), self.cell);
        for (slot, target) in self.case.bound_targets() {
            self.aim.steer(draw.blend.entry_mut(slot), target.format, rng);
        }
        draw.blend.AlphaToCoverageEnable.0 |= i32::from(self.aim.has(CaseFeature::AlphaToCoverage));
        let mask =
            |rng: &mut Rng| [0, u32::MAX, rng.u32(..), rng.u32(..), rng.u32(..) & 0xff][rng.u8(..5) as usize];
        draw.sample_mask = if choices.chance(coverage_odds) { mask(rng) } else { u32::MAX };
        draw.coverage = choices.chance(coverage_odds * 3 / 4).then(|| mask(rng));
        draw.per_sample = choices.chance(coverage_odds * 2 / 3);
        draw.source = choices.weighted(&[
            (88, ColourSource::Buffer),
            (7, ColourSource::Varying),
            (if self.seeks_fast_paths { 80 } else { 5 }, ColourSource::Constant),
        ]);
        let (dual_source, sparse) = (draw.blend.RenderTarget[0].is_dual_source(), choices.chance(12));
        let extra = usize::from(choices.chance(5));
        // A depth pass's shader outputs no colour, and often exists only to export coverage.
        let colourless = choices.chance(5);
        if colourless && rng.bool() {
            draw.coverage = Some(mask(rng));
        }
        for slot in 0..(self.case.targets.len() + extra).clamp(1, TARGET_SLOTS) {
            let needed = slot == 0 && (dual_source || draw.blend.AlphaToCoverageEnable.get());
            let wanted = (self.case.target(slot).is_some() || extra == 1)
                && !dual_source
                && !colourless
                && !(sparse && rng.u8(..3) == 0);
            draw.set_output(slot, (needed || wanted).then(|| Output::uniform(Scalar::Float, Colour::ONES)));
        }
        draw.supply_second_source();
        draw
    }

    /// The last draw again with one field changed, if that is legal.
    fn changed_draw(&self, field: Field, rng: &mut Rng) -> Option<Draw> {
        let slot = rng.u32(..self.case.targets.len().max(1) as u32) as usize;
        let mut trial = self.case.with_draws([self.case.draws.len().checked_sub(1)?]);
        let site = Site { draw: 0, spot: Spot { slot, ..Spot::default() } };
        // Under a logic op, the op is what an equation is otherwise.
        let is_logic = Field::LogicOpEnable.get(&trial, site) == Some(1);
        let field = if is_logic && (field == Field::BlendEnable || Fields::COLOUR.contains(field)) {
            Field::LogicOp
        } else {
            field
        };
        let rarer: &[Field] = match rng.u8(..4) {
            0 | 1 if self.case.depth.is_some() => {
                &[Field::DepthTest, Field::DepthWrite, Field::DepthExport, Field::Discard]
            }
            2 if self.own_dialect() == Dialect::Vulkan => &[Field::AlphaToOne, Field::ColourWriteEnable],
            _ => &[field],
        };
        let field = rarer[rng.u8(..rarer.len() as u8) as usize];
        let count = field.value_names().len();
        let value = (field.get(&trial, site)? + 1 + rng.u32(..count as u32 - 1) as usize) % count;
        field.set(&mut trial, site, value)?;
        let is_alpha_factor = field.value_names()[value].ends_with("ALPHA_FACTOR");
        let is_wanted = self.aim.is_met_by(&trial) && (self.has_alpha_factor() || !is_alpha_factor);
        let trial =
            validate::admit(trial, self.own_dialect().rules()).ok().filter(|trial| trial.gaps().0.is_empty());
        trial.filter(|_| is_wanted).map(|trial| trial.into_case().draws.remove(0))
    }

    fn add_draw(&mut self, mut entries: Choices) {
        let mut choices = entries.record(32 - EXTRA_BYTES);
        let extras = Extras::new(entries.record(EXTRA_BYTES), &self.case, self.aim, self.own_dialect());
        let mut rng = choices.rng();
        let (varies, field) = (choices.chance(45), choices.one_of(&CHANGEABLE));
        let (new_constant, constant) = (
            choices.chance(30),
            choices.weighted(&[(58, Some(Flavour::Exact)), (12, None), (30, Some(Flavour::Troubled))]),
        );
        let (overlaps, scissor) = (choices.chance(15), choices.chance(15));
        let boundary =
            choices.weighted(&[(78, Boundary::None), (11, Boundary::Pass), (11, Boundary::CommandBuffer)]);
        let pieces = DynamicState::from_bits_truncate(u16::from_le_bytes([choices.byte(), choices.byte()]));
        let corruption = choices.chance(1).then(|| rng.u8(..));
        let last = self.case.draws.len().checked_sub(1).filter(|_| !self.compiled.is_empty());
        let last = last.map(|last| Compiled::of(&self.case, last));
        let varied = varies.then(|| self.changed_draw(field, &mut rng)).flatten();
        let varied = varied.filter(|draw| last.as_ref().is_none_or(|last| last.suits(draw)));
        let compiled = match self.compiled.len() as u32 {
            0 => None,
            _ if varied.is_some() => last.as_ref(),
            count => Some(&self.compiled[rng.u32(..count) as usize]),
        };
        let join = compiled.map_or(extras.join, |compiled| compiled.join);
        let keeps_constant = varied.is_some() && !new_constant;
        let mut draw = varied.unwrap_or_else(|| {
            let mut draw = self.fresh_draw(&mut choices, entries, compiled, &mut rng);
            extras.apply(&mut draw, &self.case, self.dialect, &mut rng);
            compiled.inspect(|compiled| compiled.apply(&mut draw));
            draw
        });
        if !keeps_constant {
            let format =
                self.format_at(0).filter(|format| format.is_blendable()).unwrap_or(Format::R8G8B8A8Unorm);
            draw.blend_factor = constant.map_or(Colour::ONES, |flavour| flavour.colour(&mut rng, format));
        }
        draw.rect = match self.case.draws.last() {
            Some(last) if overlaps => Rect { x: rng.u32(..2), width: self.cell.width - 1, ..last.rect },
            _ => Rect { y: self.case.height - 1, ..self.cell },
        };
        self.case.height = self.case.height.max(draw.rect.y + draw.rect.height + 1);
        draw.scissor = scissor;
        draw.boundary = if self.case.draws.is_empty() { Boundary::None } else { boundary };
        draw.dynamic = match self.setting {
            Setting::Baked => DynamicState::empty(),
            Setting::Dynamic => DynamicState::all(),
            Setting::Mixed => {
                [pieces, pieces, DynamicState::empty(), DynamicState::all()][rng.u8(..4) as usize]
            }
        };
        if draw.dynamic.is_empty() && self.aim.has(CaseFeature::DynamicState) {
            draw.dynamic = DynamicState::all();
        }
        draw.dynamic = compiled.map_or(draw.dynamic, Compiled::dynamic);
        if compiled.is_none() || draw.source != ColourSource::Constant {
            paint(&self.case, &mut draw, &mut rng);
        }
        if let Some(corruption) = corruption {
            corrupt(&mut draw.blend, corruption);
        }
        let more_quads = if join == Join::None { 0 } else { [1, 1, 1, 2, 2, 3, 4, 11][rng.u8(..8) as usize] };
        self.case.draws.push(draw);
        for _ in 0..more_quads {
            let last = self.case.draws[self.case.draws.len() - 1].clone();
            let mut next = Draw { joins: join, boundary: Boundary::None, ..last };
            if next.source != ColourSource::Constant {
                paint(&self.case, &mut next, &mut rng);
            }
            self.case.draws.push(next);
        }
    }
}

/// Gives a draw new colours for the outputs that it declares.
pub(super) fn paint(case: &Case, draw: &mut Draw, rng: &mut Rng) {
    let per_pixel = if draw.per_sample { case.samples as usize } else { 1 };
    let count = if draw.source == ColourSource::Buffer { draw.rect.area() * per_pixel } else { 1 };
    let dual_source = draw.blend.RenderTarget[0].is_dual_source();
    // Hardware skips work where a whole block of pixels is transparent, or opaque.
    // And only there does alpha-to-coverage promise a result.
    let odds = if count == 1 && draw.blend.AlphaToCoverageEnable.get() { 3 } else { 12 };
    let flat_alpha = [0.0, 1.0].get(usize::from(rng.u8(..odds))).copied().map(f32::to_bits);
    for (index, output) in draw.outputs.iter_mut().enumerate() {
        let format = case
            .target(if dual_source { 0 } else { index })
            .map_or(Format::R8G8B8A8Unorm, |target| target.format);
        let Some(output) = output else { continue };
        let colour = |_| {
            let Colour([red, green, blue, alpha]) = Flavour::pick(rng).colour(rng, format);
            let mut words = [red, green, blue, flat_alpha.filter(|_| format.is_blendable()).unwrap_or(alpha)];
            if draw.discard && index == 0 && rng.u8(..3) == 0 {
                words[ALPHA] = 0;
            }
            words[output.components.into()..].fill(0);
            Colour(words)
        };
        (output.colours, output.scalar) = ((0..count).map(colour).collect(), format.scalar());
    }
}

/// Gives each pixel of the targets that are uploaded a starting value of its own.
pub(super) fn fill_uploads(case: &mut Case, rng: &mut Rng) {
    let pixels = case.pixel_count();
    for target in case.targets.iter_mut().flatten().filter(|target| target.start == Start::Upload) {
        target.dest = (0..pixels).map(|_| Flavour::pick(rng).texel(rng, target.format)).collect();
    }
}

/// Puts a value in entry 0 that may break a rule.
fn corrupt(desc: &mut BlendDesc, how: u8) {
    let (entry, number) = (&mut desc.RenderTarget[0], u32::from(how / 8));
    match how % 8 {
        0 => entry.SrcBlend = Raw::new(number),
        1 => entry.DestBlendAlpha = Raw::new(number),
        2 => entry.BlendOp = Raw::new(number),
        3 => entry.RenderTargetWriteMask = how,
        4 => (entry.LogicOpEnable, entry.LogicOp) = (true.into(), LogicOp::Xor.into()),
        5 => entry.BlendEnable.0 = number.cast_signed() + 1,
        _ => desc.AlphaToCoverageEnable.0 = -1,
    }
}

impl<'a> Arbitrary<'a> for Case {
    /// A case that is nearly always valid: [`LAYOUT_BYTES`] choose its targets, and each further
    /// [`DRAW_BYTES`], or part of them, a call.
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(build(input, &Aim::default(), Dialect::default(), None))
    }
}

/// The case that some bytes stand for under an aim. With no aim and nothing to reuse, they make every choice.
pub(super) fn build(input: &mut Unstructured, aim: &Aim, dialect: Dialect, reuse: Option<Reuse>) -> Case {
    let mut builder = Builder::new(Choices::take(input, LAYOUT_BYTES), aim, dialect, reuse);
    let first = input
        .peek_bytes(4)
        .map_or(0, |bytes| bytes.iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte)));
    while builder.case.draws.is_empty() || (!input.is_empty() && builder.case.calls().count() < MOST_DRAWS) {
        builder.add_draw(Choices::take(input, DRAW_BYTES));
    }
    fill_uploads(&mut builder.case, &mut Rng::with_seed(!first));
    builder.case
}
