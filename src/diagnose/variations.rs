//! Cases near a witness, in which several things differ at once.

use crate::{
    bug::{Edit, Subject},
    case::{Boundary, Case, Colour, DEPTH_SLOT, Draw, DynamicState, Rect, RuleSet},
    desc::{ALPHA, Equation},
    field::{DEFAULT, FORMATS, Field, Fields, Scope, Site, Value},
    generate::for_alpha,
    validate,
};
use fastrand::Rng;

/// How many of the draws before the watched one are varied.
const RECENT_DRAWS: usize = 4;

/// A case of one short row, and the draw and target that are watched in it.
#[derive(Clone)]
pub(super) struct Variation {
    pub case: Case,
    pub site: Site,
    rules: RuleSet,
    /// How many are added to it at once.
    most_draws_added: usize,
    most_targets_added: usize,
}

/// One of a field's other values. Simple ones come up more, since drivers treat them apart.
fn other_value(rng: &mut Rng, field: Field) -> Value {
    let count = field.value_names().len();
    let highest = if rng.bool() { count.min(4) } else { count };
    rng.usize(DEFAULT + 1..highest.max(2)).min(count - 1)
}

/// Gives the outputs of unbound slots the type that a slot's is about to have, so that they can still be taken for its own.
fn retype_spare_outputs(case: &mut Case, slot: usize, format: Value) {
    let is_read = |draw: &Draw| draw.reads_first_alpha() || draw.blend.RenderTarget[0].is_dual_source();
    let Some(like) = case.target(slot).filter(|_| !case.draws.iter().any(is_read)).cloned() else { return };
    for spare in Vec::from_iter((0..case.targets.len()).filter(|&spare| case.target(spare).is_none())) {
        case.targets[spare] = Some(like.clone());
        case.set_format(spare, FORMATS[format]);
        case.targets[spare] = None;
    }
}

impl Variation {
    pub fn new(case: &Case, site: Site, rules: RuleSet) -> Self {
        Self { case: case.clone(), site, rules, most_draws_added: usize::MAX, most_targets_added: usize::MAX }
    }

    /// Limits later additions to one draw and two targets, since each costs a compilation. A case that needs
    /// several already is not limited, as more of them tell which one its bug depends on.
    pub fn saving_pipelines(mut self) -> Self {
        if self.case.draws.len() == 1 {
            self.most_draws_added = 1;
        }
        if self.case.targets.len() == 1 {
            self.most_targets_added = 2;
        }
        self
    }

    /// Makes a change, unless that leaves the case invalid.
    fn attempt(&mut self, change: impl FnOnce(&mut Case, Site) -> Option<Site>) -> bool {
        let mut case = self.case.clone();
        let changed = change(&mut case, self.site)
            .and_then(|site| Some((validate::admit(case, self.rules).ok()?.into_case(), site)));
        changed.map(|changed| (self.case, self.site) = changed).is_some()
    }

    fn set_at(&mut self, at: Site, field: Field, value: Value) -> bool {
        self.attempt(|case, site| {
            field.set(case, at, value).map(|moved| if at == site { moved } else { site })
        })
    }

    /// Makes an edit, in the subject's draw or in all.
    pub fn edit(&mut self, Edit { subject, field, value }: Edit, in_every_draw: bool) -> bool {
        match subject.site(&self.case, self.site) {
            Some(_) if in_every_draw && subject != Subject::OtherTarget => {
                self.attempt(|case, site| field.set_in_every_draw(case, site, value))
            }
            Some(at) => self.set_at(at, field, value),
            None => false,
        }
    }

    fn edit_equations(&mut self, edit: impl Fn(Equation, Equation) -> (Equation, Equation)) -> bool {
        self.attempt(|case, site| {
            for entry in case.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget) {
                let (colour, alpha) = edit(entry.colour(), entry.alpha());
                entry.set_equations(
                    colour,
                    Equation::new(for_alpha(alpha.src), for_alpha(alpha.dest), alpha.op),
                );
            }
            Some(site)
        })
    }

    /// Exchanges the colour and alpha equations, and if asked their values and write masks.
    pub fn swap_equations(&mut self, with_values: bool) {
        self.edit_equations(|colour, alpha| (alpha, colour));
        if self.site.spot.slot == DEPTH_SLOT {
            return;
        }
        let own = self.site.spot.channel;
        self.site.spot.channel = if own == ALPHA { 0 } else { ALPHA };
        if with_values {
            self.case.swap_channels(own, self.site.spot.channel);
        }
    }

    /// Exchanges the source and destination factors.
    pub fn swap_terms(&mut self) {
        let swap = |own: Equation| {
            if own == Equation::REPLACE { own } else { Equation::new(own.dest, own.src, own.op) }
        };
        self.edit_equations(|colour, alpha| (swap(colour), swap(alpha)));
    }

    /// Moves a factor to the other term, and gives the first its default.
    pub fn move_factor(&mut self, field: Field) {
        let (site, twin) = (self.site, field.in_other_term());
        if let Some(value) =
            field.get(&self.case, site).and_then(|own| twin.value_named(field.value_names()[own]))
        {
            self.set_at(site, twin, value);
            self.set_at(site, field, DEFAULT);
        }
    }

    /// Gives a draw's target new state. With `keeping`, only fields at their defaults change.
    fn scramble_at(&mut self, rng: &mut Rng, at: Site, keeping: bool) {
        let blends = rng.u8(..4) > 0 && self.set_at(at, Field::BlendEnable, 1);
        // Equations that are switched off can still reach another target or draw.
        let has_equations = blends || rng.bool();
        let fields = Fields::EQUATIONS.iter().filter(|_| has_equations).chain([Field::LogicOp]);
        let rare = [Field::WriteMask, Field::SampleMask, Field::AlphaToCoverageEnable, Field::LogicOpEnable];
        for field in Vec::from_iter(fields.chain(rare.into_iter().filter(|_| rng.u8(..6) == 0))) {
            if rng.bool() && !(keeping && field.get(&self.case, at) != Some(DEFAULT)) {
                self.set_at(at, field, other_value(rng, field));
            }
        }
    }

    /// Gives the watched target other equations, around those that it needs.
    pub fn scramble(&mut self, rng: &mut Rng) {
        let (before, site) = (self.case.clone(), self.site);
        self.scramble_at(rng, site, true);
        // A bug between draws may need them to go on agreeing.
        let in_step = if site.draw > 0 && rng.bool() {
            site.draw.saturating_sub(RECENT_DRAWS)..site.draw
        } else {
            0..0
        };
        for (draw, field) in in_step.flat_map(|draw| Fields::ENTRY.iter().map(move |field| (draw, field))) {
            let (at, old) = (Site { draw, ..site }, field.get(&before, site));
            if let Some(new) = field.get(&self.case, site).filter(|&new| Some(new) != old)
                && field.get(&before, at) == old
            {
                self.set_at(at, field, new);
            }
        }
    }

    /// The other slots, if they have state of their own.
    fn independent_slots(&self) -> impl Iterator<Item = usize> {
        let is_independent = Field::IndependentBlendEnable.get(&self.case, self.site) == Some(1);
        (0..self.case.targets.len()).filter(move |&slot| slot != self.site.spot.slot && is_independent)
    }

    /// Gives some of the earlier draws and other targets other state.
    pub fn scramble_company(&mut self, rng: &mut Rng) {
        let earlier = (self.site.draw.saturating_sub(RECENT_DRAWS)..self.site.draw)
            .map(|draw| Site { draw, ..self.site });
        let others = self.independent_slots().map(|slot| self.site.in_slot(slot));
        for at in Vec::from_iter(earlier.chain(others)) {
            let keeping = rng.bool();
            if rng.u8(..3) > 0 {
                self.scramble_at(rng, at, keeping);
            }
        }
    }

    /// Moves the watched colour channel's values and write masks to another.
    pub fn swap_colours(&mut self, rng: &mut Rng) {
        let (own, other) = (self.site.spot.channel, rng.usize(..ALPHA));
        self.case.swap_channels(if own == ALPHA { 0 } else { own }, other);
        self.site.spot.channel = if own == ALPHA || self.site.spot.slot == DEPTH_SLOT { own } else { other };
    }

    /// Moves the watched colour channel's values and write masks to red.
    pub fn move_to_red(&mut self) {
        if self.site.spot.channel != ALPHA {
            self.case.swap_channels(self.site.spot.channel, 0);
            self.site.spot.channel = 0;
        }
    }

    /// Gives the watched target another format. For an integer one, blending is switched off if it must be, and a
    /// target is put below it if alpha-to-coverage needs a float output.
    pub fn move_to_format(&mut self, format: Value) -> bool {
        [(false, false), (true, false), (true, true)].into_iter().any(|(stops_blending, moves_up)| {
            self.attempt(|case, mut site| {
                if moves_up && site.spot.slot == 0 {
                    case.insert_slot(0, site.spot.slot, true)?;
                    site = site.in_slot(site.spot.slot + 1);
                }
                let entries = case.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget);
                entries.filter(|_| stops_blending).for_each(|entry| entry.BlendEnable = false.into());
                retype_spare_outputs(case, site.spot.slot, format);
                Field::Format.set(case, site, format)
            })
        })
    }

    /// Changes up to `count` fields. Those that are not at their defaults change less often.
    pub fn change_fields(&mut self, rng: &mut Rng, count: usize) {
        for _ in 0..count {
            let subject = if rng.u8(..4) > 0 { Subject::Failing } else { Subject::ALL[rng.usize(1..3)] };
            // The switches of dynamic state are many, and alike.
            let pick = |rng: &mut Rng| Field::ALL[rng.usize(..Field::ALL.len())];
            let field = Some(pick(rng))
                .filter(|field| !field.is_dynamic_switch() && !field.is_input())
                .unwrap_or_else(|| pick(rng));
            let own = subject
                .site(&self.case, self.site)
                .filter(|_| subject.has(field))
                .and_then(|at| field.get(&self.case, at));
            if own == Some(DEFAULT) || (own.is_some() && rng.u8(..3) == 0) {
                self.edit(Edit { subject, field, value: other_value(rng, field) }, rng.bool());
            }
        }
    }

    /// Sets all state dynamically.
    pub fn make_dynamic(&mut self) {
        self.case.draws.iter_mut().for_each(|draw| draw.dynamic = DynamicState::all());
    }

    /// Puts draws with other state before the watched one, on a pixel of their own.
    pub fn add_earlier_draws(&mut self, rng: &mut Rng) {
        let (column, count) = (self.case.width, rng.usize(1..4).min(self.most_draws_added));
        if self.case.height > 1 || column > 3 || self.site.draw >= self.case.draws.len() {
            return;
        }
        for target in self.case.targets.iter_mut().flatten().filter(|target| target.dest.len() > 1) {
            target.dest.push(target.dest[0]);
        }
        self.case.width += 1;
        for _ in 0..count {
            let [index, like] = [(); 2].map(|()| rng.usize(..=self.site.draw));
            let index = self.case.call_of(index).start;
            let pixel = Rect { width: 1, height: 1, ..self.case.draws[like].rect };
            let model = self.case.with_draws([like]).cropped(pixel).draws.remove(0);
            let boundary =
                if index > 0 && rng.u8(..4) == 0 { Boundary::ALL[rng.usize(1..3)] } else { Boundary::None };
            let blend_factor = if rng.u8(..4) > 0 {
                Colour::from_floats([(); 4].map(|()| f32::from(rng.u8(1..15)) / 15.0))
            } else {
                model.blend_factor
            };
            self.case.draws.insert(
                index,
                Draw { rect: Rect { x: column, ..Rect::sized(1, 1) }, boundary, blend_factor, ..model },
            );
            self.site.draw += 1;
            let at = Site { draw: index, ..self.site };
            self.scramble_at(rng, at, false);
            for slot in Vec::from_iter(self.independent_slots().filter(|_| rng.bool())) {
                self.scramble_at(rng, at.in_slot(slot), false);
            }
        }
        if rng.u8(..4) == 0 {
            self.set_at(self.site, Field::Boundary, rng.usize(1..3));
        }
    }

    /// Surrounds the watched target with others that have their own state, and with unbound slots.
    pub fn add_targets(&mut self, rng: &mut Rng) {
        self.edit(Edit { subject: Subject::Failing, field: Field::IndependentBlendEnable, value: 1 }, true);
        for _ in 0..[1, 2, 3, 6][rng.usize(..4)].min(self.most_targets_added) {
            let (at, is_bound) = (rng.usize(..=self.case.targets.len()), rng.u8(..4) > 0);
            let insert = |case: &mut Case, site: Site| {
                case.insert_slot(at, site.spot.slot, is_bound)?;
                Some(site.in_slot(site.spot.slot + usize::from(at <= site.spot.slot)))
            };
            if self.attempt(insert) && Field::IndependentBlendEnable.get(&self.case, self.site) == Some(1) {
                let added = self.site.in_slot(at);
                for field in Fields::ENTRY.iter().filter(|field| field.scope() == Scope::Entry) {
                    self.set_at(added, field, DEFAULT);
                }
                self.scramble_at(rng, added, false);
                self.set_at(added, Field::WriteMask, rng.usize(..16) * usize::from(rng.bool()));
                self.set_at(added, Field::Output, usize::from(rng.u8(..6) == 0));
            }
        }
        if rng.u8(..3) == 0 {
            self.watch_another_target(rng);
        }
    }

    fn watch_another_target(&mut self, rng: &mut Rng) {
        let slots: Vec<_> = self.case.bound_targets().map(|(slot, _)| slot).collect();
        if let Some(slot) = rng.choice(slots).filter(|_| self.site.spot.slot != DEPTH_SLOT) {
            let own = self.site.spot.slot;
            self.attempt(|case, site| {
                case.swap_slots(own, slot);
                Some(site.in_slot(slot))
            });
        }
    }

    /// Makes a few changes of all kinds.
    pub fn wander(&mut self, rng: &mut Rng) {
        let mut chance = |in_sixteen| rng.u8(..16) < in_sixteen;
        let [equations, with_values, terms, scramble, dynamic, earlier, targets] =
            [2, 8, 2, 7, 2, 3, 3].map(&mut chance);
        if equations {
            self.swap_equations(with_values);
        }
        if terms {
            self.swap_terms();
        }
        if scramble {
            self.scramble(rng);
        }
        if rng.u8(..4) == 0 {
            self.scramble_company(rng);
        }
        if rng.u8(..4) == 0 {
            self.swap_colours(rng);
        }
        let count = [0, 1, 2, 3, 5, 8, 12, 20][rng.usize(..8)];
        self.change_fields(rng, count);
        if dynamic {
            self.make_dynamic();
        }
        if targets {
            self.add_targets(rng);
        }
        if earlier {
            self.add_earlier_draws(rng);
        }
    }
}
