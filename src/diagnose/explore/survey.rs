//! Varies each field of a witness by itself, and records the values that fail and the guards.

use super::{Explorer, Tried, effort::Breadth, follows_values};
use crate::{
    bug::{Edit, Effect, Recurrence, Subject, Witness},
    case::Case,
    diagnose::{Past, Sought},
    field::{DEFAULT, Field, Fields, Site, Values},
    minimize::Spread,
    worker::Halt,
};

/// Whether a field could make a difference. One that could not is not varied.
fn is_worth_varying(case: &Case, subject: Subject, field: Field, at: Site, site: Site) -> bool {
    let is_on = |switch: Field| switch.get(case, at) == Some(1);
    let could_matter = match field {
        _ if subject != Subject::Failing => {
            field.value_names().len() <= 3 || field.get(case, at) != field.get(case, site)
        }
        _ if Fields::EQUATIONS.contains(field) => is_on(Field::BlendEnable),
        Field::LogicOp => is_on(Field::LogicOpEnable),
        _ => true,
    };
    subject.has(field) && field.get(case, at).is_some_and(|own| own != DEFAULT || could_matter)
}

/// Whether a value is tried first. A field's others are tried only if one of those makes a difference.
fn is_representative(Edit { field, value, .. }: Edit, breadth: Breadth) -> bool {
    breadth == Breadth::Every
        || value < 3
        || (breadth != Breadth::Simplest && value + 1 == field.value_names().len())
        || (field == Field::Format && (value < 6 || value.is_multiple_of(7)))
}

/// Whether an edit that passes after a few histories is likely to after any. Another history can set a bug off
/// through other factors, but not on another format, nor with the whole stage switched off.
fn holds_after_any_history(Edit { subject, field, value }: Edit) -> bool {
    let is_stage =
        matches!(field, Field::BlendEnable | Field::LogicOpEnable | Field::Samples | Field::Targets);
    field == Field::Format || (is_stage && value == DEFAULT && subject == Subject::Failing)
}

impl Explorer<'_, '_> {
    /// Tries some edits. Where all draws agree in a field, it is changed in all of them first: a bug between
    /// draws may need them to agree, whatever in.
    fn try_edits(&mut self, witness: &Witness, edits: Vec<Edit>) -> Result<Vec<Tried>, Halt> {
        let case = witness.case.as_ref().expect("a new witness has its case");
        let in_every_draw = |edit: Edit| {
            let agree = |draw| {
                edit.field.get(case, Site { draw, ..witness.site }) == edit.field.get(case, witness.site)
            };
            let is_shared = case.draws.len() > 1
                && edit.field.is_of_draw()
                && edit.field != Field::Boundary
                && edit.subject != Subject::OtherTarget;
            let mut edited = (is_shared && (0..case.draws.len()).all(agree)).then(|| case.clone())?;
            let site = edit.field.set_in_every_draw(&mut edited, witness.site, edit.value)?;
            Some((Some(edit), witness.spread.apply(&edited), site))
        };
        let mut tried = self.try_all(edits.iter().copied().filter_map(in_every_draw).collect())?;
        tried.retain(|tried| self.fails(tried));
        let rest = edits.into_iter().filter(|&edit| tried.iter().all(|tried| tried.edit != Some(edit)));
        let rest = rest
            .filter_map(|edit| witness.probe(edit).map(|(case, site)| (Some(edit), case, site)))
            .collect();
        tried.extend(self.try_all(rest)?);
        self.try_in_both_equations(witness, &mut tried)?;
        Ok(tried)
    }

    /// Where a witness's colour and alpha equations agree, makes the edits that passed in both. Drivers have a path for
    /// equations that are not separate, which any change to one of them leaves.
    fn try_in_both_equations(&mut self, witness: &Witness, tried: &mut [Tried]) -> Result<(), Halt> {
        let (case, site) = (witness.case.as_ref().expect("a new witness has its case"), witness.site);
        if !Fields::COLOUR.iter().all(|field| field.agrees_with_other_equation(case, site)) {
            return Ok(());
        }
        let in_both = |own: &Tried| {
            let edit = own
                .edit
                .filter(|edit| edit.subject == Subject::Failing && Fields::EQUATIONS.contains(edit.field))?;
            let mut edited = own.is_right().then(|| case.clone())?;
            edit.field.set_in_both_equations(&mut edited, site, edit.value)?;
            Some((Some(edit), witness.spread.apply(&edited), site))
        };
        for joint in self.try_all(tried.iter().filter_map(in_both).collect())? {
            if let Some(own) = tried.iter_mut().find(|own| own.edit == joint.edit && self.fails(&joint)) {
                *own = joint;
            }
        }
        Ok(())
    }

    /// Varies each field of a witness by itself.
    fn vary_fields(&mut self, witness: &Witness) -> Result<Vec<Tried>, Halt> {
        let case = witness.case.as_ref().expect("a new witness has its case");
        let is_fatal = *self.sought != Sought::Mismatch;
        let mut edits = Vec::new();
        for (subject, at) in
            Subject::ALL.iter().filter_map(|&subject| Some((subject, subject.site(case, witness.site)?)))
        {
            for &field in
                Field::ALL.iter().filter(|&&field| is_worth_varying(case, subject, field, at, witness.site))
            {
                let own = field.get(case, at);
                let is_spared = self.effort.breadth == Breadth::Needs
                    || (is_fatal && (field.is_input() || field.is_dynamic_switch()));
                let values = (0..field.value_names().len())
                    .filter(|&value| Some(value) != own && !(is_spared && own == Some(DEFAULT)));
                edits.extend(values.map(|value| Edit { subject, field, value }));
            }
        }
        let is_first = |edit: &Edit| {
            is_representative(*edit, self.effort.breadth)
                || ((edit.field == Field::Format || edit.field.is_input()) && !is_fatal)
        };
        let (first, mut rest): (Vec<_>, Vec<_>) = edits.into_iter().partition(is_first);
        let mut tried = self.try_edits(witness, first)?;
        let matters = |edit: &Edit| {
            let of_field = |tried: &&Tried| {
                tried.edit.is_some_and(|own| (own.subject, own.field) == (edit.subject, edit.field))
            };
            tried.iter().filter(of_field).any(Tried::is_right)
        };
        rest.retain(matters);
        tried.extend(self.try_edits(witness, rest)?);
        Ok(tried)
    }

    /// Finds the widest spread with which a witness still fails, and varies its fields.
    pub(super) fn survey(&mut self, witness: &mut Witness) -> Result<Vec<Tried>, Halt> {
        let (mut tried, case) = (Vec::new(), witness.case.clone().expect("a new witness has its case"));
        for &spread in Spread::ALL
            .iter()
            .filter(|&&spread| spread == Spread::Nothing || *self.sought == Sought::Mismatch)
        {
            witness.spread = spread;
            tried = self.try_all(vec![(None, spread.apply(&case), witness.site)])?;
            if self.fails(&tried[0]) {
                break;
            }
        }
        tried.extend(self.vary_fields(witness)?);
        Ok(tried)
    }

    /// Whether a probe that passed is a guard: the bug's effect would have shown in it.
    fn is_guard(&self, witness: &Witness, own: &Tried, tried: &Tried, edit: Edit) -> bool {
        tried.is_right()
            && match (&self.bug.effect, self.variant) {
                (Effect::Death(_), _) => true,
                // The value that the bug needs may be in the very channel that is masked.
                _ if edit.field == Field::WriteMask
                    && edit.value != DEFAULT
                    && follows_values(witness)
                    && !tried.is_written() =>
                {
                    false
                }
                (_, Some(variant)) => tried.sample().is_some_and(|sample| sample.refutes(variant)),
                _ => {
                    edit.value == DEFAULT
                        || tried.is_written()
                        || (!own.is_written() && tried.case().is_some_and(|case| tried.site.spot.is_in(case)))
                }
            }
    }

    /// Whether a guard still passes when nothing is left to chance or to what the process drew before.
    fn confirm(&mut self, witness: &Witness, edit: Edit) -> Result<bool, Halt> {
        let Some((case, site)) = witness.probe(edit).filter(|_| !self.bug.recurs.is_always()) else {
            return Ok(true);
        };
        let mut pasts = vec![Past::Any];
        if self.bug.recurs == Recurrence::WithHistory {
            let histories = witness.histories_for(edit);
            let is_valid = |case: &Case| self.prober.admit(case.clone()).is_ok();
            let is_conclusive = witness.history.is_empty() || holds_after_any_history(edit);
            if !is_conclusive || !histories[0].iter().all(is_valid) {
                return Ok(false);
            }
            pasts = histories.into_iter().map(Past::Only).collect();
        }
        self.always_passes(&case, site, pasts)
    }

    /// Whether a case passes after each of some pasts, as often as it takes to rule out a bug that comes and goes.
    pub(super) fn always_passes(&mut self, case: &Case, site: Site, pasts: Vec<Past>) -> Result<bool, Halt> {
        let (usual, mut passes) = ((self.prober.past.clone(), self.prober.tries), true);
        for past in pasts {
            (self.prober.past, self.prober.tries) = (past, self.bug.recurs.tries_for(1e5));
            passes = passes && self.try_all(vec![(None, case.clone(), site)])?[0].is_right();
        }
        (self.prober.past, self.prober.tries) = usual;
        Ok(passes)
    }

    /// Records what varying a witness's fields showed. `tried` begins with the witness itself.
    pub(super) fn record(&mut self, witness: &mut Witness, tried: &[Tried]) -> Result<(), Halt> {
        let mut confirmations = if self.bug.recurs == Recurrence::WithHistory { 80 } else { usize::MAX };
        for (tried_edit, edit) in tried.iter().filter_map(|tried| Some((tried, tried.edit?))) {
            if self.has_effect(tried_edit) {
                witness.condition_mut(edit.subject, edit.field).fails |= Values::only(edit.value);
            } else if confirmations > 0 && self.is_guard(witness, &tried[0], tried_edit, edit) {
                confirmations -= usize::from(witness.history.is_empty() || holds_after_any_history(edit));
                if self.confirm(witness, edit)? {
                    witness.condition_mut(edit.subject, edit.field).passes |= Values::only(edit.value);
                }
            } else {
                self.hand_on(tried_edit);
            }
        }
        Ok(())
    }
}
