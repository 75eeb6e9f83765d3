//! What is known of one device's bugs while it is searched.

mod listing;
mod merging;

pub use listing::ListedFinding;

use super::Retest;
use crate::{
    bug::{self, Bug, Edit, Expectation, Kind, Recurrence, Subject},
    case::RuleSet,
    diagnose::{self, Conclusion, CreationCheck, Discovery, Example, Inquiry},
    field::{Field, Values},
    report::{Entry, Standing},
    worker::{Executor, Halt, Suspect},
};

/// How many bugs are sought in one suspect. Minimizing may slip from its bug into another.
const BUGS_TO_A_SUSPECT: usize = 3;

/// Where a bug came from.
#[derive(Clone, Debug)]
enum Origin {
    /// The baseline's entry with this index.
    Entry(usize),
    /// This search.
    Found { example: Box<Example>, breaks_a_guard: bool },
    /// This search, and it has since become part of the bug with this index.
    Merged(usize),
}

#[derive(Clone, Debug)]
struct Record {
    bug: Bug,
    origin: Origin,
    failures: u64,
}

#[derive(Clone, Debug)]
struct Retested {
    entry: Entry,
    standing: Standing,
    example: Option<Example>,
}

/// A guard of a known bug.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    /// The bug's index.
    pub bug: usize,
    /// The edit of its witness.
    pub edit: Edit,
}

/// One device's bugs: those that its baseline accepts, and those found since.
#[derive(Clone, Debug, Default)]
pub struct KnownBugs {
    entries: Vec<Retested>,
    records: Vec<Record>,
    /// What to expect of each record's bug.
    expectations: Vec<Expectation>,
}

impl KnownBugs {
    /// What to expect of each bug. Their indices never change.
    pub fn expectations(&self) -> &[Expectation] {
        &self.expectations
    }

    /// The bugs, in the same order.
    pub fn bugs(&self) -> impl Iterator<Item = &Bug> {
        self.records.iter().map(|record| &record.bug)
    }

    fn push(&mut self, bug: Bug, origin: Origin, failures: u64) -> usize {
        self.expectations.push(Expectation::of(&bug));
        self.records.push(Record { bug, origin, failures });
        self.records.len() - 1
    }

    /// Adds a baseline's entry. Its bugs are accepted from now on, unless it is fixed.
    pub fn add_entry(&mut self, entry: Entry, Retest { standing, example, .. }: Retest) {
        for bug in entry.effects.iter().filter(|_| standing != Standing::Fixed) {
            self.push(bug.clone(), Origin::Entry(self.entries.len()), 0);
        }
        self.entries.push(Retested { entry, standing, example });
    }

    /// Gives each entry that still shows to `explore`, with the other entries' bugs, if it has never been
    /// explored. What is learnt goes into its finding, and accepts nothing until the baseline is updated.
    pub fn explore_old_entries<E>(
        &mut self,
        mut explore: impl FnMut(&[Bug], &[Expectation]) -> Result<Option<(Vec<Bug>, Example)>, E>,
    ) -> Result<(), E> {
        for (index, retested) in self.entries.iter_mut().enumerate() {
            if retested.standing != Standing::Known
                || !retested.entry.effects.iter().all(|bug| bug.unexplored)
            {
                continue;
            }
            let is_other =
                |(record, _): &(&Record, _)| !matches!(record.origin, Origin::Entry(own) if own == index);
            let others: Vec<_> = self
                .records
                .iter()
                .zip(&self.expectations)
                .filter(is_other)
                .map(|other| other.1.clone())
                .collect();
            if let Some((effects, example)) = explore(&retested.entry.effects, &others)? {
                (retested.entry.effects, retested.example) = (effects, Some(example));
            }
        }
        Ok(())
    }

    /// Counts failures that a bug accepted.
    pub fn count(&mut self, bug: usize, failures: u64) {
        match self.records[bug].origin {
            Origin::Merged(into) => self.count(into, failures),
            _ => self.records[bug].failures += failures,
        }
    }

    /// Adds a bug. If one effect accounts for it and for an earlier one of this search, they become one. A
    /// [missed face](bug::is_face_of) of an accepted bug joins its entry. Returns the bug's index.
    pub fn add(&mut self, bug: Bug, example: Example, breaks_a_guard: bool, rules: RuleSet) -> usize {
        match self
            .expectations
            .iter()
            .position(|known| known.takes_in(&bug))
            .map(|index| (index, &self.records[index]))
        {
            Some((index, &Record { origin: Origin::Entry(entry), .. })) if !breaks_a_guard => {
                self.count(index, 1);
                self.entries[entry].standing = Standing::Known;
                self.entries[entry].example.get_or_insert(example);
                return index;
            }
            Some((index, Record { origin: Origin::Found { .. }, bug: own, .. }))
                if own.recurs == Recurrence::WithHistory =>
            {
                self.count(index, 1);
                return index;
            }
            _ => {}
        }
        let entry_of_face = |record: &Record| match record.origin {
            Origin::Entry(entry) if !breaks_a_guard && bug::is_face_of(&bug, &record.bug) => Some(entry),
            _ => None,
        };
        if let Some(entry) = self.records.iter().find_map(entry_of_face) {
            self.entries[entry].entry.effects.push(bug.clone());
            return self.push(bug, Origin::Entry(entry), 1);
        }
        let index = self.push(bug, Origin::Found { example: example.into(), breaks_a_guard }, 1);
        self.merge_included(index, rules)
    }

    /// The known bug that another only repeats, with its effect and first witness, and no format that it spared.
    fn same_as(&self, bug: &Bug) -> Option<usize> {
        let case = bug.witnesses.first()?.case.as_ref()?;
        let has_witness = |known: &Bug| known.witnesses.iter().any(|own| own.case.as_ref() == Some(case));
        let is_same = |known: &Bug| {
            let formats = |bug: &Bug| bug.condition(Subject::Failing, Field::Format);
            known.effect == bug.effect
                && known.recurs.is_like(bug.recurs)
                && has_witness(known)
                && (formats(known).passes & formats(bug).fails).is_empty()
        };
        self.bugs().position(is_same)
    }

    /// Adds what came of asking a Direct3D runtime to create states.
    pub fn add_disagreements(&mut self, mut check: CreationCheck) {
        check.finish();
        check.accepted.iter().for_each(|&bug| self.count(bug, 1));
        for found in check.found {
            self.push(
                found.bug(),
                Origin::Found { example: found.example.into(), breaks_a_guard: false },
                found.failures,
            );
        }
    }

    /// The expectations while a bug's guards are replayed. The other effects of its entry reach none of the formats that
    /// it spares, unless they were seen to fail there: their own witnesses may not suit those formats at all.
    pub fn guarding(&self, index: usize) -> Vec<Expectation> {
        let formats = |record: &Record| record.bug.condition(Subject::Failing, Field::Format);
        let own = &self.records[index];
        let narrowed = |(other, known): (&Record, &Expectation)| {
            let spared = formats(own).passes - formats(other).fails;
            match (&own.origin, &other.origin) {
                (Origin::Entry(own), Origin::Entry(entry)) if own == entry && !spared.is_empty() => {
                    Expectation::of(&other.bug.excluding(Subject::Failing, Field::Format, spared))
                }
                _ => known.clone(),
            }
        };
        self.records.iter().zip(&self.expectations).map(narrowed).collect()
    }

    /// The same, with a guard's value out of its bug's reach in any company.
    fn keeping(&self, Guard { bug: index, edit: Edit { subject, field, value } }: Guard) -> Vec<Expectation> {
        let mut known = self.guarding(index);
        known[index] =
            Expectation::of(&self.records[index].bug.excluding(subject, field, Values::only(value)));
        known
    }

    /// Accounts for a suspect, by known bugs or by finding new ones. `guard` is the guard that it is, if any.
    /// `found` is called with each bug that has been explored, as soon as it has. Returns other failures
    /// that turned up on the way.
    pub fn settle<E: From<Halt>>(
        &mut self,
        executor: &mut dyn Executor,
        inquiry: &Inquiry,
        guard: Option<Guard>,
        mut found: impl FnMut(&Self, usize) -> Result<(), E>,
    ) -> Result<Vec<Suspect>, E> {
        let mut all_leads = Vec::new();
        for round in 0..BUGS_TO_A_SUSPECT {
            let strict = guard.map(|guard| self.keeping(guard));
            let discovery = match diagnose::investigate(
                executor,
                strict.as_deref().unwrap_or(&self.expectations),
                inquiry,
            )? {
                Conclusion::Discovered(discovery) => discovery,
                Conclusion::Accepted(bugs) => {
                    bugs.into_iter().filter(|_| round == 0).for_each(|bug| self.count(bug, 1));
                    break;
                }
            };
            let Discovery { bug, example, leads } = *discovery;
            let is_last = bug.recurs == Recurrence::Never || bug.kind() != Kind::Mismatch;
            // The suspect has its finding, which is all that a part of it that never comes back could add.
            if bug.recurs == Recurrence::Never && round > 0 {
                break;
            }
            // A bug that does not accept its own witness would be found again from each of its leads, without end.
            if let Some(index) = self.same_as(&bug).filter(|_| guard.is_none()) {
                self.count(index, 1);
                found(self, index)?;
                break;
            }
            let index = self.add(bug, example, guard.is_some(), executor.identity().rules);
            let index = self.generalize(executor, inquiry, index)?;
            let index = self.give_up_on_models(executor, inquiry, index)?;
            self.claim_unrepeatable(index, executor.identity().rules);
            all_leads.extend(leads);
            found(self, index)?;
            if is_last {
                break;
            }
        }
        Ok(all_leads)
    }
}
