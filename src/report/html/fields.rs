//! A failing draw's fields, with those that matter marked.

use crate::{
    cause::{Condition, Field, Site, Subject, Values},
    oracle::Spot,
    report::{Finding, Sighting},
};

pub(super) struct FieldRow {
    pub field: Field,
    pub value: &'static str,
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
    let list = |values: Values| values.names(condition.field).join(", ");
    if passes.count() > 0 && passes.count() < fails.count() {
        format!("passes only with {}", list(passes))
    } else {
        format!("fails with {}", list(fails))
    }
}

impl Fields {
    /// Those of the failing draw and target, then of any other that the trigger speaks of.
    pub fn of(finding: &Finding, sighting: &Sighting) -> Vec<Self> {
        let (case, cause) = (finding.case_of(sighting), finding.cause_of(sighting));
        let spot = sighting.evidence.wrong.first().map(|wrong| wrong.spot).filter(|spot| spot.is_in(case));
        let (x, y) = case.position(spot.unwrap_or_default().pixel);
        let draws =
            (0..case.draws.len()).rev().filter(|&draw| case.draws[draw].rect.offset_of(x, y).is_some());
        let first_slot = case.bound_targets().next().map_or(0, |(slot, _)| slot);
        let site_of =
            |draw| Site { draw, spot: spot.unwrap_or(Spot { slot: first_slot, ..Spot::default() }) };
        let matched = cause.as_ref().and_then(|cause| {
            let at_the_spot =
                draws.clone().find_map(|draw| cause.trigger.matches(case, site_of(draw)).next());
            at_the_spot.or_else(|| cause.find_in(case))
        });
        let conditions = cause.map(|cause| cause.trigger.conditions).unwrap_or_default();

        let of_subject = |&subject: &Subject| {
            let is_failing = subject == Subject::Failing;
            let unmatched = is_failing.then(|| site_of(draws.clone().next().unwrap_or(0)));
            let site = matched.map(|matched| matched.site(subject)).or(unmatched)?;
            let row = |&field: &Field| {
                let value = field.get(case, site)?;
                let condition = conditions.iter().find(|condition| {
                    (condition.subject, condition.field) == (subject, field) && condition.is_telling()
                });
                let in_descriptor = (Field::BlendEnable..=Field::IndependentBlendEnable).contains(&field);
                let is_set = field == Field::Format || (value != 0 && field.input(site).is_none());
                let no_effect = finding.diagnosis.fields_that_do_not.contains(&field);
                (condition.is_some() || (is_failing && (in_descriptor || is_set))).then(|| FieldRow {
                    field,
                    value: field.value_names()[value],
                    matters: condition.is_some(),
                    effect: condition.map_or(if no_effect { "no difference" } else { "" }.into(), effect),
                })
            };
            let rows: Vec<_> = Field::ALL.iter().filter_map(row).collect();
            let title = format!("Draw {}, target {}", site.draw, site.spot.slot);
            (!rows.is_empty()).then_some(Self { title, rows })
        };
        Subject::ALL.iter().filter_map(of_subject).collect()
    }
}
