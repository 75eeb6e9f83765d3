//! When two faces of a fault are one bug, because one effect says all that both do.
//!
//! A search meets faces in no particular order, and each gets the narrowest model that fits it. These rules make
//! the outcome what it would have been had the most telling face come first.

use super::{
    Bug, Drawn, Edit, Model, Subject, Supposition, Witness, accounts_for,
    grouping::{agree, are_alike, are_one_fault, predicts_recorded},
    has_same_symptom, is_accepted,
    model::{Earlier, OtherSlot},
};
use crate::{
    case::RuleSet,
    field::{Fields, Values},
};

/// On how many failing edits of a witness two models are compared.
const EDITS_COMPARED: usize = 40;
/// In how many of a guard's channels a model must predict nothing.
const SPOTS_TRIED: usize = 24;
/// Stale state with a trigger that fields can state has fewer witnesses than this.
const WITNESSES_OF_CHANCE: usize = 6;

/// Whether a model allows all that a bug's own predicts, on its witnesses and on edits of them that failed too.
/// Many models agree on one small case by chance.
pub(super) fn covers(model: Model, bug: &Bug, rules: RuleSet) -> bool {
    let Some(own) = bug.model() else { return true };
    // With two draws or slots, every rule for choosing among them gives the same.
    let chooses_as_widely = match (model, own) {
        (Model::Stale { from, .. }, Model::Stale { from: own, .. }) => {
            from == own || from >= own.max(Earlier::AnyDraw)
        }
        (Model::WrongSlot { from, .. }, Model::WrongSlot { from: own, .. }) => {
            from == own || from == OtherSlot::Any
        }
        _ => true,
    };
    // Two models may agree in variants other than the one that was seen.
    let allows_what_was_seen = |witness: &Witness| {
        let Some(drawn) = witness.recorded(rules) else { return true };
        let spot = witness.site.spot;
        let fits = |model| Supposition::all(model, &drawn, spot).any(|part| part.fits(&drawn, spot));
        !drawn.judgement.wrong.contains(&spot) || fits(model) || !fits(own)
    };
    chooses_as_widely
        && bug.witnesses.iter().all(allows_what_was_seen)
        && bug.witnesses.iter().all(|witness: &Witness| {
            let of_state = witness.conditions.iter().filter(|own| own.subject == Subject::Failing);
            let edits = Vec::from_iter(of_state.flat_map(|own| {
                own.fails.iter().map(|value| Edit { subject: own.subject, field: own.field, value })
            }));
            let step = edits.len() / EDITS_COMPARED + 1;
            let itself = witness.case.as_ref().map(|case| (witness.spread.apply(case), witness.site));
            let mut probes =
                itself.into_iter().chain(edits.iter().step_by(step).filter_map(|&edit| witness.probe(edit)));
            probes.all(|(case, site)| {
                Drawn::sound(case, rules)
                    .is_none_or(|drawn| agree(own, model, &drawn, site, true) != Some(false))
            })
        })
}

/// Whether `whole` can take over the witnesses of `part`, with no change to its effect.
pub fn includes(whole: &Bug, part: &Bug, rules: RuleSet) -> bool {
    let is_predicted = |model: Model| {
        let is_accounted_for = part.model().is_some() && accounts_for(whole, part, rules);
        let needs_its_own =
            part.model().is_some_and(Model::is_between_samples) && !model.is_between_samples();
        !needs_its_own
            && (is_accounted_for || (whole.recurs.is_always() && is_accepted(part, rules, &[whole])))
            && covers(model, part, rules)
    };
    whole.recurs.is_like(part.recurs)
        && ((whole.effect.covers(&part.effect) && has_same_symptom(whole, part))
            || whole.model().zip(part.model()).is_some_and(|(whole, part)| whole.keeps_all_of(part))
            || whole.model().is_some_and(|model| !model.is_bare() && is_predicted(model)))
}

/// The simplest model that predicts two faces of one fault. State that is stale by one draw here and by three there
/// is stale from any earlier draw, and several pairs of factors that change places are two fields that do.
pub fn common_model(a: &Bug, b: &Bug, rules: RuleSet) -> Option<Model> {
    let (own, other) = a.model().zip(b.model())?;
    // A loose model demands no failure, so that any other would seem to cover it.
    let is_exact = |model: Model| !model.is_bare() && !model.is_loose();
    if !(is_exact(own) && is_exact(other) && a.recurs.is_like(b.recurs) && are_one_fault(a, b, rules)) {
        return None;
    }
    let (first, second) = a.witnesses.first().zip(b.witnesses.first())?;
    let seen = [first.recorded(rules)?, second.recorded(rules)?];
    let mut candidates = Model::exact_candidates(&seen[0].case, first.site);
    let is_of_family = |model: Model| {
        [own, other].into_iter().all(|part| {
            are_alike(model, part) && part.fields().iter().all(|field| model.fields().contains(field))
        })
    };
    // Any factor or op may stand for the equations, but no other field may be blamed that neither face speaks of.
    let spoken = own.fields().and(other.fields());
    let spoken = if spoken.meets(Fields::EQUATIONS) { spoken.and(Fields::EQUATIONS) } else { spoken };
    candidates.retain(|model| model.fields().iter().all(|field| spoken.contains(field)));
    // What a model of the same family leaves undefined it still accounts for. Any other must predict the values.
    candidates.retain(|&model| {
        is_exact(model) && (is_of_family(model) || seen.iter().all(|drawn| predicts_recorded(model, drawn)))
    });
    // The faces' own family keeps naming the state at fault. One from neither's may claim more than the bug does.
    let is_foreign = |model: Model| !are_alike(model, own) && !are_alike(model, other);
    candidates.sort_by_key(|&model| {
        (!is_of_family(model), is_foreign(model), model.complexity(), model.fields().iter().count())
    });
    let covers_both = |model: &Model| covers(*model, a, rules) && covers(*model, b, rules);
    let common = candidates.into_iter().find(covers_both)?;
    let mask = own.borrowed_mask().or(other.borrowed_mask());
    let mut narrower = common.with_each_borrowed_mask().into_iter().flatten();
    Some(narrower.find(|model| model.borrowed_mask() == mask && covers_both(model)).unwrap_or(common))
}

impl Witness {
    /// Drops the guards in which a model predicts nothing amiss. They were guards only under another effect.
    pub fn keep_guards_of(&mut self, model: Model, rules: RuleSet) {
        let would_show = |edit| {
            let Some((case, site)) = self.probe(edit) else { return true };
            Drawn::sound(case, rules).is_none_or(|drawn| {
                let spots = drawn.spots_around(site);
                let departs = |part: Supposition| {
                    let mut some = spots.iter().step_by((spots.len() / SPOTS_TRIED) | 1);
                    some.any(|&spot| part.predicted(&drawn, spot) != drawn.oracle().allowed(spot))
                };
                Supposition::all(model, &drawn, site.spot).any(departs)
            })
        };
        for Edit { subject, field, value } in Vec::from_iter(self.guards().filter(|&edit| !would_show(edit)))
        {
            let condition = self.condition_mut(subject, field);
            condition.passes = condition.passes - Values::only(value);
        }
    }
}

impl Bug {
    /// Whether it keeps stale state, with so many witnesses that no rule over single fields can be its trigger.
    /// Where two states collide in a hash, say, any change to either passes, and yet any value can fail.
    pub(super) fn strikes_by_chance(&self) -> bool {
        self.model().is_some_and(Model::is_between_draws) && self.witnesses.len() >= WITNESSES_OF_CHANCE
    }

    /// Drops the guards on blend state of a bug that strikes by chance. Those on formats and the like still hold.
    pub fn drop_chance_guards(&mut self) {
        if self.strikes_by_chance() {
            let conditions = self.witnesses.iter_mut().flat_map(|witness| &mut witness.conditions);
            conditions.filter(|own| own.field.is_state()).for_each(|own| own.passes = Values::NONE);
        }
    }
}
