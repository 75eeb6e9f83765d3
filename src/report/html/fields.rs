//! A failing draw's fields, with those that matter marked.

use crate::{
    bug::{Bug, Condition, Subject, adjective},
    case::DEPTH_SLOT,
    field::{DEFAULT, Field, Fields as FieldSet, Site, Values},
    oracle::Spot,
    report::{Finding, Sighting, words::field_in_words},
};

pub(super) struct FieldRow {
    pub field: String,
    pub value: String,
    pub matters: bool,
    /// What varying the field showed.
    pub effect: String,
}

/// The fields of one draw onto one target.
pub(super) struct Fields {
    pub title: String,
    pub rows: Vec<FieldRow>,
}

fn effect(condition: &Condition) -> String {
    let (fails, passes) = (condition.fails, condition.passes);
    let list = |values: Values| {
        let names = values.names(condition.field).into_iter();
        Vec::from_iter(names.map(|name| adjective(condition.field, name))).join(", ")
    };
    if condition.field.value_names().len() == 2 {
        format!("fails only when {condition}")
    } else if !passes.is_empty() && passes.len() < fails.len() {
        format!("passes only with {}", list(passes))
    } else {
        format!("fails with {}", list(fails))
    }
}

impl Fields {
    /// Those of the failing draw and target, then of any other that the trigger speaks of.
    pub fn of(finding: &Finding, sighting: &Sighting) -> Vec<Self> {
        let case = finding.case_of(sighting);
        let first_slot = case.attachments().next().map_or(0, |(slot, _)| slot);
        let spot = sighting.evidence.wrong.first().map(|wrong| wrong.spot).filter(|spot| spot.is_in(case));
        let spot = spot.unwrap_or(Spot { slot: first_slot, ..Spot::default() });
        let (x, y) = case.position(spot.pixel);
        let draw = case.draws.iter().rposition(|draw| draw.rect.offset_of(x, y).is_some());
        let failing = Site { draw: draw.unwrap_or(case.draws.len().saturating_sub(1)), spot };
        let conditions = sighting.effects.first().map(Bug::trigger).unwrap_or_default().conditions;

        let of_subject = |&subject: &Subject| {
            let (is_failing, site) = (subject == Subject::Failing, subject.site(case, failing)?);
            let row = |&field: &Field| {
                let value = field.get(case, site)?;
                let condition = conditions.iter().find(|own| (own.subject, own.field) == (subject, field));
                let in_descriptor =
                    FieldSet::DESCRIPTOR.contains(field) || field == Field::IndependentBlendEnable;
                let is_set = field == Field::Format || (value != DEFAULT && !field.is_input());
                let no_effect = finding.diagnosis.fields_that_do_not.contains(&field);
                (condition.is_some() || (is_failing && (in_descriptor || is_set))).then(|| FieldRow {
                    field: field_in_words(field),
                    value: adjective(field, field.value_names()[value]),
                    matters: condition.is_some(),
                    effect: condition.map_or(if no_effect { "no difference" } else { "" }.into(), effect),
                })
            };
            let rows: Vec<_> = Field::ALL.iter().filter_map(row).collect();
            let title = match site.spot.slot {
                DEPTH_SLOT => format!("Draw {}, the depth target", site.draw),
                slot => format!("Draw {}, target {slot}", site.draw),
            };
            (!rows.is_empty()).then_some(Self { title, rows })
        };
        Subject::ALL.iter().filter_map(of_subject).collect()
    }
}
