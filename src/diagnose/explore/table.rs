//! Reads a driver's wrong table off the probes that gave one field each of its values.

use super::{Explorer, Tried};
use crate::{
    bug::{
        Edit, Model, Subject, Witness,
        model::{MISREADINGS_OF_A_TABLE, Misreadings},
    },
    field::{Field, Fields},
    worker::Halt,
};

/// What each value of a field acted as, in probes that differ in nothing else.
fn misreadings<'a>(field: Field, probes: impl Iterator<Item = &'a Tried>) -> Option<Misreadings> {
    let pair = |tried: &Tried| {
        let sample = tried.sample().filter(|sample| !sample.wrong.is_empty())?;
        let value = field.value_names()[field.get(&sample.drawn.case, sample.site)?];
        let fits = |other: &&&'static str| {
            sample
                .variant_of(Model::acts_as(field, Some(value), other))
                .is_some_and(|own| !sample.refutes(own))
        };
        Some((value, *field.value_names().iter().find(fits)?))
    };
    Misreadings::new(probes.filter_map(pair)).ok()
}

/// The models in which a field has a table, alone or with its twins.
fn models(field: Field, table: Misreadings) -> Vec<Model> {
    let with = |other: Field| Fields::of(&[field, other]);
    let mut sets = vec![field.into(), with(field.in_other_term()), with(field.in_other_equation())];
    sets.extend(Fields::FACTORS.contains(field).then_some(Fields::FACTORS));
    sets.retain(|_| table.pairs().count() >= MISREADINGS_OF_A_TABLE);
    sets.into_iter().map(|fields| Model::Table { fields, table }).collect()
}

impl Explorer<'_, '_> {
    /// The tables that a survey suggests for the factors and ops that a witness needs.
    pub(super) fn tables(&mut self, witness: &Witness, survey: &[Tried]) -> Result<Vec<Model>, Halt> {
        let mut all = Vec::new();
        let needs = witness.needs().filter(|need| need.subject == Subject::Failing).map(|need| need.field);
        for field in needs.filter(|&field| Fields::EQUATIONS.contains(field) || field == Field::LogicOp) {
            let is_own = |edit: Edit| (edit.subject, edit.field) == (Subject::Failing, field);
            let probes = survey.iter().filter(|tried| tried.edit.is_some_and(is_own)).chain(survey.first());
            let Some(table) = misreadings(field, probes) else { continue };
            all.extend(models(field, table));
            // Alpha takes only some factors and cannot tell all of those apart, so colour has to show the whole table.
            if Fields::ALPHA.contains(field) && Fields::FACTORS.contains(field) && table.pairs().count() > 1 {
                let (field, mut mirrored) = (field.in_other_equation(), self.variation(witness));
                mirrored.swap_equations(true);
                let cases = (0..field.value_names().len()).filter_map(|value| {
                    let mut own = mirrored.clone();
                    own.edit(Edit { subject: Subject::Failing, field, value }, false)
                        .then(|| (None, witness.spread.apply(&own.case), own.site))
                });
                let probes = self.try_all(cases.collect())?;
                all.extend(misreadings(field, probes.iter()).into_iter().flat_map(|own| models(field, own)));
            }
        }
        Ok(all)
    }
}
