//! Everything about a case that can be varied by itself, read and written in one way.
//!
//! The generator, the minimizer, the exploration of a bug and its models all work from the table in
//! `table.rs`, so a new row reaches them all.

mod input;
mod layout;
mod outputs;
mod sets;
mod settings;
mod table;

pub use input::{InputChannel, ValueClass};
pub use sets::{Fields, Values};
pub use settings::Settings;
pub use table::{FORMATS, Field, Scope};

use crate::{
    case::{Case, DEPTH_SLOT, DepthState, DepthTest, Spot, Target},
    desc::ALPHA,
    format::Format,
};
use std::fmt;
use table::Access;

/// A spot, and the draw whose fields are meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The draw's index. Past the last draw, only the target's fields exist.
    pub draw: usize,
    /// The spot.
    pub spot: Spot,
}

/// A field's value, as its position in [`Field::value_names`]. Lower is simpler.
pub type Value = usize;

/// Every field's default.
pub const DEFAULT: Value = 0;

impl Site {
    /// The same spot of another target.
    pub fn in_slot(self, slot: usize) -> Self {
        Self { spot: Spot { slot, ..self.spot }, ..self }
    }

    /// A site for each draw, colour target and channel of a case, at the draw's first pixel.
    pub fn all(case: &Case) -> impl Iterator<Item = Self> {
        (0..case.draws.len().max(1)).flat_map(move |draw| {
            let pixel =
                case.draws.get(draw).and_then(|draw| draw.rect.pixels(case.width).next()).unwrap_or(0);
            let slots = (0..case.targets.len().max(1))
                .filter(|&slot| case.target(slot).is_some() || case.bound_targets().next().is_none());
            // With no colour target, the depth target is all that a draw has.
            let is_depth_alone = case.depth.is_some() && case.bound_targets().next().is_none();
            let slots = slots.filter(move |_| !is_depth_alone).chain(is_depth_alone.then_some(DEPTH_SLOT));
            slots.flat_map(move |slot| {
                (0..4).map(move |channel| Self { draw, spot: Spot { slot, pixel, sample: 0, channel } })
            })
        })
    }
}

impl Field {
    /// The field with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|field| field.name() == name)
    }

    /// What has a value of its own for the field.
    #[inline]
    pub fn scope(self) -> Scope {
        self.row().scope
    }

    /// Whether each draw has its own value.
    #[inline]
    pub fn is_of_draw(self) -> bool {
        matches!(self.scope(), Scope::Draw | Scope::Entry)
    }

    /// Whether each target has its own value.
    pub fn is_of_target(self) -> bool {
        matches!(self.scope(), Scope::Target | Scope::Entry)
    }

    /// Whether it is part of [`Settings`].
    pub fn is_state(self) -> bool {
        matches!(self.row().access, Access::State { .. })
    }

    /// Whether it says that a piece of state is dynamic.
    pub fn is_dynamic_switch(self) -> bool {
        matches!(self.row().access, Access::Dynamic(_))
    }

    /// Whether it is the kind of value in an operand, which may differ from pixel to pixel.
    #[inline]
    pub fn is_input(self) -> bool {
        matches!(self.row().access, Access::Input { .. })
    }

    /// The input whose kind of value the field is.
    pub fn input(self, site: Site) -> Option<InputChannel> {
        let Access::Input { operand, alpha } = self.row().access else { return None };
        let channel = if alpha { ALPHA } else { site.spot.channel };
        Some(InputChannel { operand, draw: site.draw, slot: site.spot.slot, channel })
    }

    /// The same field of the other equation.
    pub fn in_other_equation(self) -> Self {
        self.exchanged(&[
            (Self::SrcBlend, Self::SrcBlendAlpha),
            (Self::DestBlend, Self::DestBlendAlpha),
            (Self::BlendOp, Self::BlendOpAlpha),
        ])
    }

    /// The other factor of the same equation.
    pub fn in_other_term(self) -> Self {
        self.exchanged(&[(Self::SrcBlend, Self::DestBlend), (Self::SrcBlendAlpha, Self::DestBlendAlpha)])
    }

    fn exchanged(self, pairs: &[(Self, Self)]) -> Self {
        let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        both_ways.find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }

    /// The names of the field's values, simplest first.
    #[inline]
    pub fn value_names(self) -> &'static [&'static str] {
        &self.row().values
    }

    /// The value with this name.
    pub fn value_named(self, name: &str) -> Option<Value> {
        self.value_names().iter().position(|known| *known == name)
    }

    /// Whether a site has it. The depth target has no entry, output or slot of its own.
    #[inline]
    fn is_at(self, site: Site) -> bool {
        site.spot.slot != DEPTH_SLOT
            || matches!(self.scope(), Scope::Case | Scope::Draw)
            || self == Self::Aspect
    }

    /// The field's value at a site, if it has a legal one.
    pub fn get(self, case: &Case, site: Site) -> Option<Value> {
        let draw = case.draws.get(site.draw);
        match self.row().access {
            _ if !self.is_at(site) => None,
            Access::State { get, .. } => get(&Settings::of(draw?, site.spot.slot, case.samples)),
            Access::Dynamic(piece) => Some(draw?.dynamic.contains(piece).into()),
            Access::Input { .. } => Some(self.input(site)?.class(case, site.spot)? as Value),
            Access::Draw { get, .. } => draw.map(get),
            Access::Case { get, .. } => get(case, site),
        }
    }

    /// Sets the field, with whatever else must follow for the case's parts to fit. Returns where the
    /// site is afterwards, or `None` if the field cannot take the value. The result may be invalid.
    pub fn set(self, case: &mut Case, site: Site, value: Value) -> Option<Site> {
        // The draws of one call share their state.
        if self.is_of_draw() && !self.is_input() && !matches!(self, Self::Boundary | Self::Joins) {
            for draw in case.call_of(site.draw).filter(|&draw| draw != site.draw) {
                self.set_alone(case, Site { draw, ..site }, value);
            }
        }
        self.set_alone(case, site, value)
    }

    fn set_alone(self, case: &mut Case, mut site: Site, value: Value) -> Option<Site> {
        if self.get(case, site) == Some(value) {
            return Some(site);
        }
        let (slot, samples) = (site.spot.slot, case.samples);
        match self.row().access {
            _ if !self.is_at(site) => return None,
            Access::State { set, .. } => {
                let draw = case.draws.get_mut(site.draw)?;
                let mut settings = Settings::of(draw, slot, samples);
                set(&mut settings, value);
                settings.store(draw, slot);
                if case.depth.is_none() && settings.depth != DepthState::OFF {
                    // One that the draw passes.
                    let depth = if settings.depth.test == DepthTest::Greater { 0.25 } else { 1.0 };
                    case.depth = Some(Target::of_depth(Format::D32Float, depth));
                }
            }
            Access::Dynamic(piece) => case.draws.get_mut(site.draw)?.dynamic.set(piece, value == 1),
            Access::Input { .. } => self.input(site)?.set(case, ValueClass::ALL[value].example()),
            Access::Draw { set, .. } => case.draws.get_mut(site.draw)?.edit(|draw| set(draw, slot, value)),
            Access::Case { set, .. } => set(case, &mut site, value)?,
        }
        (self.get(case, site) == Some(value)).then_some(site)
    }

    /// Sets the field at a site and, if it is a draw's, in all the other draws too.
    pub fn set_in_every_draw(self, case: &mut Case, site: Site, value: Value) -> Option<Site> {
        for draw in (0..case.draws.len()).filter(|&draw| draw != site.draw && self.is_of_draw()) {
            self.set(case, Site { draw, ..site }, value);
        }
        self.set(case, site, value)
    }

    /// Whether a factor or an op is the same as its counterpart in the other of the colour and alpha equations.
    pub fn agrees_with_other_equation(self, case: &Case, site: Site) -> bool {
        let name = |field: Self| field.get(case, site).map(|value| field.value_names()[value]);
        name(self) == name(self.in_other_equation())
    }

    /// Gives a factor or an op a value, and its counterpart in the other equation the same.
    pub fn set_in_both_equations(self, case: &mut Case, site: Site, value: Value) -> Option<Site> {
        let other = self.in_other_equation();
        other.set(case, site, other.value_named(self.value_names()[value])?)?;
        self.set(case, site, value)
    }

    /// The field's value in some settings, if it is part of them.
    pub fn read(self, settings: &Settings) -> Option<Value> {
        let Access::State { get, .. } = self.row().access else { return None };
        get(settings)
    }

    /// Sets the field in some settings, if it is part of them.
    pub fn write(self, settings: &mut Settings, value: Value) {
        if let Access::State { set, .. } = self.row().access {
            set(settings, value);
        }
    }

    /// Gives `to` the field's exact contents in `from`.
    pub fn copy(self, to: &mut Settings, from: &Settings) {
        if let Access::State { copy, .. } = self.row().access {
            copy(to, from);
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
