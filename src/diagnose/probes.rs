//! Variations of a minimized case, from which its trigger and explanation are learnt.

use crate::{
    case::{Case, Colour},
    cause::{Field, Site, Subject, Value, ValueClass},
    desc::{ALPHA, Equation},
    generate::for_alpha,
    minimize::Spread,
    oracle::Spot,
};
use fastrand::Rng;

/// Differs in every channel, from its own inverse, and from 0 and 1; exact in 4, 8 and 16 bits.
const TELLING_CONSTANT: [f32; 4] = [0.2, 11.0 / 15.0, 0.4, 2.0 / 3.0];
const SCRAMBLED_PROBES: usize = 16;

const EQUATION_FIELDS: std::ops::RangeInclusive<Field> = Field::SrcBlend..=Field::BlendOpAlpha;

/// What sets a probe apart from the minimized case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// Nothing but its pixels' values.
    None,
    /// One field has this value.
    Field(Subject, Field, Value),
    /// Several things, so it tests explanations and says nothing of single fields.
    Several,
    /// Its draws are in another order. A bug between draws may then act in ways that no explanation
    /// covers, so it only helps to choose among those that fit the rest.
    Sequence,
}

pub(super) struct Probe {
    pub change: Change,
    pub case: Case,
    /// The failing target and draw.
    pub site: Site,
}

/// The case with constants that tell factors and draws apart. What is not ordinary in them is kept.
pub(super) fn with_telling_constant(case: &Case) -> Case {
    let mut case = case.clone();
    for (index, draw) in case.draws.iter_mut().enumerate() {
        let own = draw.blend_factor.floats();
        let is_ordinary = |channel: usize| ValueClass::of(own[channel].into()) == ValueClass::Ordinary;
        draw.blend_factor = Colour::from_floats(std::array::from_fn(|channel| {
            if is_ordinary(channel) { TELLING_CONSTANT[(channel + index) % 4] } else { own[channel] }
        }));
    }
    case
}

/// The case with its colour and alpha equations exchanged, without and with their values.
pub(super) fn mirrors(case: &Case, channel: usize) -> Vec<Case> {
    let mut mirrored = case.clone();
    for entry in mirrored.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget) {
        let (colour, alpha) = (entry.colour(), entry.alpha());
        entry.set_equations(alpha, Equation::new(for_alpha(colour.src), for_alpha(colour.dest), colour.op));
    }
    if mirrored == *case {
        return Vec::new();
    }
    let mut swapped = mirrored.clone();
    swapped.swap_channels(if channel == ALPHA { 0 } else { channel }, ALPHA);
    vec![swapped, mirrored]
}

/// The sites of the subjects that a case has.
pub(super) fn subjects(case: &Case, site: Site) -> Vec<(Subject, Site)> {
    let is_unusual = |&draw: &usize| {
        shaping_fields().any(|field| field.is_of_draw() && field.get(case, Site { draw, ..site }) > Some(0))
    };
    let earlier = (0..site.draw).rev().find(is_unusual).or(site.draw.checked_sub(1));
    let other = case.bound_targets().map(|(slot, _)| slot).find(|&slot| slot != site.spot.slot);
    let earlier = earlier.map(|draw| (Subject::EarlierDraw, Site { draw, ..site }));
    let other = other.map(|slot| (Subject::OtherTarget, Site { spot: Spot { slot, ..site.spot }, ..site }));
    [(Subject::Failing, site)].into_iter().chain(earlier).chain(other).collect()
}

fn shaping_fields() -> impl Iterator<Item = Field> {
    Field::ALL.iter().copied().filter(|&field| field < Field::SourceValue)
}

fn belongs_to(subject: Subject, field: Field) -> bool {
    match subject {
        Subject::Failing => true,
        Subject::EarlierDraw => field.is_of_draw(),
        Subject::OtherTarget => field.is_of_target(),
    }
}

/// Whether a field is worth varying. One that is not gets no condition, and so rules nothing out.
fn is_worth_varying(case: &Case, subject: Subject, field: Field, site: Site, value: Value) -> bool {
    let is_on = |switch: Field| switch.get(case, site) == Some(1);

    let could_matter = match field {
        _ if field >= Field::SourceValue => false,
        _ if subject != Subject::Failing => field.value_names().len() <= 3,
        _ if EQUATION_FIELDS.contains(&field) => is_on(Field::BlendEnable),
        Field::LogicOp => is_on(Field::LogicOpEnable),
        _ => true,
    };
    // With failing alpha, a value field and its alpha twin are the same input.
    let repeated = site.spot.channel == ALPHA
        && matches!(
            field,
            Field::SourceValue | Field::DestValue | Field::ConstantValue | Field::SecondSourceValue
        );
    belongs_to(subject, field) && !repeated && (value > 0 || could_matter)
}

/// Probes around a case that fails at a site. With `thrifty`, only fields that are not default vary.
pub(super) fn around(case: &Case, site: Site, spread: Spread, thrifty: bool) -> Vec<Probe> {
    let probe = |change, case: &Case, site| Probe { change, case: spread.apply(case), site };
    let mut probes = vec![probe(Change::None, case, site)];
    for (subject, at) in subjects(case, site) {
        // Where the spread varies alpha, the bug has been seen not to need it 0 or 1.
        let keeps_alpha = !matches!(spread, Spread::Everything | Spread::Nothing);
        for &field in Field::ALL.iter().filter(|&&field| field != Field::SourceOpacity || keeps_alpha) {
            let differs = belongs_to(subject, field)
                && field < Field::SourceValue
                && field.get(case, at) != field.get(case, site);
            let Some(own) = field.get(case, at).filter(|&own| {
                (is_worth_varying(case, subject, field, at, own) || differs) && (own > 0 || !thrifty)
            }) else {
                continue;
            };
            for value in (0..field.value_names().len()).filter(|&value| value != own) {
                let mut varied = case.clone();
                if let Some(moved) = field.set(&mut varied, at, value) {
                    probes.push(probe(
                        Change::Field(subject, field, value),
                        &varied,
                        if subject == Subject::Failing { moved } else { site },
                    ));
                }
            }
        }
    }
    if !thrifty {
        probes
            .extend(resequenced(case, site).iter().map(|(case, site)| probe(Change::Sequence, case, *site)));
        probes.extend(scrambled(case, site).iter().map(|(case, site)| probe(Change::Several, case, *site)));
    }
    probes
}

/// A probe with a field changed in all draws at once, if they agree in it. A bug that shows only
/// while two draws agree is not ruled out by the value that they agree on.
pub(super) fn in_every_draw(case: &Case, site: Site, spread: Spread, change: Change) -> Option<Probe> {
    let Change::Field(Subject::Failing | Subject::EarlierDraw, field, value) = change else { return None };
    let agree =
        (0..case.draws.len()).all(|draw| field.get(case, Site { draw, ..site }) == field.get(case, site));
    (agree && field.is_of_draw() && field != Field::Boundary && case.draws.len() > 1).then(|| {
        let mut varied = case.clone();
        field.set_in_every_draw(&mut varied, site, value);
        Probe { change, case: spread.apply(&varied), site }
    })
}

/// The case with the states of its last two draws exchanged, and with its last draw repeated.
fn resequenced(case: &Case, site: Site) -> Vec<(Case, Site)> {
    let mut cases = Vec::new();
    if site.draw > 0 && site.draw < case.draws.len() {
        let mut reversed = case.clone();
        let (earlier, later) = reversed.draws.split_at_mut(site.draw);
        std::mem::swap(&mut earlier[site.draw - 1].blend, &mut later[0].blend);
        reversed.draws.iter_mut().for_each(|draw| draw.supply_second_source());
        let repeated = case.with_draws((0..=site.draw).chain([site.draw]));
        cases.extend([(reversed, site), (repeated, Site { draw: site.draw + 1, ..site })]);
    }
    cases
}

/// Cases further afield, where explanations that agree nearby part ways.
fn scrambled(case: &Case, site: Site) -> Vec<(Case, Site)> {
    let mut shifted = case.clone();
    let mut cases = Vec::from_iter(Field::Slot.set(&mut shifted, site, 1).map(|site| (shifted, site)));
    // With the entries of unbound slots all different, it shows whose state a target gets, if anyone's.
    let mut crowded = case.clone();
    for draw in crowded.draws.iter_mut().filter(|draw| draw.blend.IndependentBlendEnable.get()) {
        for (slot, entry) in
            draw.blend.RenderTarget.iter_mut().enumerate().filter(|&(slot, _)| case.target(slot).is_none())
        {
            entry.RenderTargetWriteMask = [6, 3, 9, 12][slot % 4];
        }
    }
    cases.extend((crowded != *case).then_some((crowded, site)));
    let mut rng = Rng::with_seed(2);
    let fields = [
        Field::SrcBlend,
        Field::DestBlend,
        Field::BlendOp,
        Field::SrcBlendAlpha,
        Field::DestBlendAlpha,
        Field::BlendOpAlpha,
    ];
    for number in 0..SCRAMBLED_PROBES {
        let mut scrambled = case.clone();
        let mut set = |field: Field, value| field.set(&mut scrambled, site, value);
        // Floats neither saturate nor clamp away a difference.
        if number % 2 == 1 && Field::Format.get(case, site) == Some(0) {
            set(Field::Format, 3);
        }
        set(Field::BlendEnable, 1);
        for field in fields.into_iter().filter(|field| field.get(case, site) == Some(0)) {
            let count = if field.value_names().len() > 5 { 8 } else { 3 };
            if rng.bool() {
                set(field, rng.u32(..count) as usize);
            }
        }
        cases.push((scrambled, site));
    }
    cases
}
