//! Makes one bug of those that a search found apart, once one effect accounts for them.

use super::{KnownBugs, Origin, Record};
use crate::{
    bug::{self, Bug, Effect, ErrorKind, Expectation, Kind, Recurrence, Witness, model::Channels},
    case::RuleSet,
    diagnose::{self, Inquiry},
    worker::{Executor, Halt},
};

/// How many cases are kept of failures that never came back.
const MOST_EXAMPLES: usize = 4;

impl KnownBugs {
    /// The bugs that this search found.
    fn found(&self) -> Vec<usize> {
        (0..self.records.len())
            .filter(|&index| matches!(self.records[index].origin, Origin::Found { .. }))
            .collect()
    }

    fn set_bug(&mut self, index: usize, bug: Bug) {
        self.expectations[index] = Expectation::of(&bug);
        self.records[index].bug = bug;
    }

    /// Makes the witnesses of one bug that this search found those of another.
    fn merge(&mut self, index: usize, into: usize, rules: RuleSet) {
        let mut bug = self.records[index].bug.clone();
        let mut whole = self.records[into].bug.clone();
        if let Some(model) = whole.model().filter(|_| whole.effect != bug.effect) {
            bug.witnesses.iter_mut().for_each(|witness| witness.keep_guards_of(model, rules));
        }
        let is_new = |own: &&Witness| whole.witnesses.iter().all(|other| other.case != own.case);
        whole.witnesses.extend(Vec::from_iter(bug.witnesses.iter().filter(is_new).cloned()));
        whole.witnesses.truncate(if whole.recurs == Recurrence::Never { MOST_EXAMPLES } else { usize::MAX });
        whole.drop_chance_guards();
        self.set_bug(into, whole);
        self.retire(index, into);
    }

    /// Makes a bug that this search found accept nothing more, and gives its failures to another.
    fn retire(&mut self, index: usize, into: usize) {
        let Record { bug, origin, failures } = self.records[index].clone();
        self.set_bug(index, Bug { witnesses: Vec::new(), recurs: Recurrence::Always, ..bug });
        if let (Origin::Found { breaks_a_guard: true, .. }, Origin::Found { breaks_a_guard, .. }) =
            (origin, &mut self.records[into].origin)
        {
            *breaks_a_guard = true;
        }
        self.records[index].origin = Origin::Merged(into);
        self.count(into, failures);
    }

    /// Merges a bug with each other of this search that includes it or that it includes. Returns its index then.
    pub(super) fn merge_included(&mut self, mut index: usize, rules: RuleSet) -> usize {
        let first = index;
        for other in self.found().into_iter().filter(|&other| other != first) {
            let (own, theirs) = (&self.records[index].bug, &self.records[other].bug);
            if bug::includes(theirs, own, rules) {
                self.merge(index, other, rules);
                index = other;
            } else if bug::includes(own, theirs, rules) {
                self.merge(other, index, rules);
            }
        }
        index
    }

    /// Tries a bug's exclusions again, now that it has a broader effect.
    fn widen(&mut self, executor: &mut dyn Executor, inquiry: &Inquiry, index: usize) -> Result<(), Halt> {
        let mut bug = self.records[index].bug.clone();
        if bug.recurs != Recurrence::WithHistory {
            let mut others = self.expectations.clone();
            others.remove(index);
            bug = diagnose::widen(&mut inquiry.prober(executor, &others), bug)?;
        }
        self.set_bug(index, bug);
        Ok(())
    }

    /// Makes one bug of this one and another of the search, if a broader model predicts both. Returns its index.
    pub(super) fn generalize(
        &mut self,
        executor: &mut dyn Executor,
        inquiry: &Inquiry,
        index: usize,
    ) -> Result<usize, Halt> {
        let (rules, own) = (executor.identity().rules, &self.records[index].bug);
        if !matches!(self.records[index].origin, Origin::Found { .. }) {
            return Ok(index);
        }
        let with = |other: usize| Some((other, bug::common_model(own, &self.records[other].bug, rules)?));
        let Some((other, model)) = self.found().into_iter().filter(|&other| other != index).find_map(with)
        else {
            return Ok(index);
        };
        self.records[other].bug.effect = Effect::Model(model);
        self.merge(index, other, rules);
        self.widen(executor, inquiry, other)?;
        Ok(self.merge_included(other, rules))
    }

    /// Gives up on models for a fault with too many unlike faces. They become one bare kind of error, whose
    /// witnesses can then be pooled, and so the search stops meeting further faces. Returns its index.
    pub(super) fn give_up_on_models(
        &mut self,
        executor: &mut dyn Executor,
        inquiry: &Inquiry,
        index: usize,
    ) -> Result<usize, Halt> {
        // A translation layer has many bugs at once, so there unlike faces are no sign of one fault.
        if executor.identity().installed_layers().next().is_some() {
            return Ok(index);
        }
        let is_like = |&other: &usize| self.records[other].bug.recurs.is_like(self.records[index].bug.recurs);
        let found = Vec::from_iter(self.found().into_iter().filter(is_like));
        let sets: Vec<_> =
            found.iter().map(|&index| std::slice::from_ref(&self.records[index].bug)).collect();
        let groups = bug::group(&sets, executor.identity().rules).into_iter();
        let mut groups = groups.map(|group| Vec::from_iter(group.into_iter().map(|member| found[member])));
        let Some(faces) = groups.find(|faces| faces.contains(&index)) else { return Ok(index) };
        let bugs: Vec<_> = faces.iter().map(|&face| &self.records[face].bug).collect();
        let effect = Effect::Error { kind: ErrorKind::Gross, channels: Channels::All };
        let has_given_up = bugs.iter().any(|bug| bug.effect == effect && bug.witnesses.len() > 1);
        if bugs[0].kind() != Kind::Mismatch
            || bugs[0].recurs == Recurrence::Never
            || !(has_given_up || bug::defies_models(&bugs))
        {
            return Ok(index);
        }
        self.records[faces[0]].bug.effect = effect;
        faces[1..].iter().for_each(|&face| self.merge(face, faces[0], executor.identity().rules));
        self.widen(executor, inquiry, faces[0])?;
        Ok(faces[0])
    }

    /// Counts failures that never came back as those of a bug that needs a process's history, if they would have been
    /// accepted had it been found first.
    pub(super) fn claim_unrepeatable(&mut self, index: usize, rules: RuleSet) {
        for other in self.found() {
            let Record { bug, failures, .. } = &self.records[other];
            if (self.records[index].bug.recurs, bug.recurs) == (Recurrence::WithHistory, Recurrence::Never)
                && *failures <= bug.witnesses.len() as u64
                && bug::accept_on_record(&self.expectations, bug, rules)
            {
                self.retire(other, index);
            }
        }
    }
}
