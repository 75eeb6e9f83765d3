//! A witness on a format that cannot show its bug as it stands, such as one that lacks its channel.

use super::{fit::Sample, variations::Variation};
use crate::{
    bug::{Bug, Drawn, Edit, Model, Subject, Supposition, Witness},
    case::{Case, RuleSet},
    field::{Field, Site, Value},
};

/// How many of a model's variants are asked whether a case would show it.
const VARIANTS_ASKED: usize = 16;

/// A witness moved to other channels.
pub(super) fn moved(witness: &Variation) -> [Variation; 3] {
    let mut moved = [(); 3].map(|()| witness.clone());
    moved[0].move_to_red();
    moved[1].swap_equations(true);
    moved[2].swap_equations(false);
    moved
}

/// What is drawn for a variation of a witness on another format, if it can have that.
pub(super) fn on_format(witness: &Witness, mut variation: Variation, format: Value) -> Option<(Case, Site)> {
    variation.move_to_format(format).then(|| (witness.spread.apply(&variation.case), variation.site))
}

/// Whether any of some variants of a model predicts a failure at a site.
pub(super) fn would_show<I: IntoIterator<Item = Supposition>>(
    (case, site): &(Case, Site),
    rules: RuleSet,
    variants: impl FnOnce(&Drawn) -> I,
) -> bool {
    let Some(drawn) = &Drawn::sound(case.clone(), rules) else { return false };
    variants(drawn).into_iter().any(|variant| Sample::new(drawn, *site, &[], None).refutes(variant))
}

/// Whether a model, in any variant, predicts a failure at a site.
pub(super) fn could_show(model: Model, probe: &(Case, Site), rules: RuleSet) -> bool {
    would_show(probe, rules, |drawn| {
        Vec::from_iter(Supposition::all(model, drawn, probe.1.spot).take(VARIANTS_ASKED))
    })
}

/// What is drawn to try an edit of a witness again. On a format where that could not show the bug, the witness is moved
/// as it was when it was explored.
pub fn replay_of(bug: &Bug, witness: &Witness, edit: Edit, rules: RuleSet) -> Option<(Case, Site)> {
    let is_of_format =
        (edit.subject, edit.field) == (Subject::Failing, Field::Format) && bug.recurs.is_always();
    let Some(model) = bug.model().filter(|_| is_of_format) else { return witness.probe(edit) };
    let shows = |probe: &(Case, Site)| could_show(model, probe, rules);
    let stand_in = || {
        let own = Variation::new(witness.case.as_ref()?, witness.site, rules);
        moved(&own).into_iter().filter_map(|own| on_format(witness, own, edit.value)).find(shows)
    };
    witness.probe(edit).filter(shows).or_else(stand_in).or_else(|| witness.probe(edit))
}
