//! What is known of one device's bugs while it is searched.

use super::Retest;
use crate::{
    backend::DeviceIdentity,
    bug::{
        self, Bug, Edit, Effect, ErrorKind, Expectation, Kind, Recurrence, Subject, Witness, model::Channels,
    },
    case::RuleSet,
    diagnose::{self, Conclusion, CreationCheck, Discovery, Example, Inquiry, Prober},
    field::{Field, Values},
    lower::Capabilities,
    report::{Entry, Finding, Listing, Standing},
    worker::{Executor, Halt, Suspect},
};

/// How many bugs are sought in one suspect. Minimizing may slip from its bug into another.
const BUGS_TO_A_SUSPECT: usize = 3;
/// How many cases are kept of failures that never came back.
const MOST_EXAMPLES: usize = 4;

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

/// How a finding or a baseline's entry stands on one device.
#[derive(Clone, Debug)]
pub struct ListedFinding {
    /// What a summary says of it.
    pub listing: Listing,
    /// The finding, with its one sighting, if it showed.
    pub finding: Option<Finding>,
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

    /// Merges a bug with each other of this search that includes it or that it includes. Returns its index then.
    fn merge_included(&mut self, mut index: usize, rules: RuleSet) -> usize {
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
    fn widen(&mut self, executor: &mut dyn Executor, index: usize) -> Result<(), Halt> {
        let mut bug = self.records[index].bug.clone();
        if bug.recurs != Recurrence::WithHistory {
            let mut others = self.expectations.clone();
            others.remove(index);
            bug = diagnose::widen(&mut Prober::new(executor, &others), bug)?;
        }
        self.set_bug(index, bug);
        Ok(())
    }

    /// Makes one bug of this one and another of the search, if a broader model predicts both. Returns its index.
    fn generalize(&mut self, executor: &mut dyn Executor, index: usize) -> Result<usize, Halt> {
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
        self.widen(executor, other)?;
        Ok(self.merge_included(other, rules))
    }

    /// Gives up on models for a fault with too many unlike faces. They become one bare kind of error, whose
    /// witnesses can then be pooled, and so the search stops meeting further faces. Returns its index.
    fn give_up_on_models(&mut self, executor: &mut dyn Executor, index: usize) -> Result<usize, Halt> {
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
        self.widen(executor, faces[0])?;
        Ok(faces[0])
    }

    /// Counts failures that never came back as those of a bug that needs a process's history, if they would have been
    /// accepted had it been found first.
    fn claim_unrepeatable(&mut self, index: usize, rules: RuleSet) {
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
            let index = self.generalize(executor, index)?;
            let index = self.give_up_on_models(executor, index)?;
            self.claim_unrepeatable(index, executor.identity().rules);
            all_leads.extend(leads);
            found(self, index)?;
            if is_last {
                break;
            }
        }
        Ok(all_leads)
    }

    fn verdict_of_entry(
        &self,
        index: usize,
        device: &DeviceIdentity,
        capabilities: &Capabilities,
    ) -> ListedFinding {
        let Retested { entry, standing, example } = &self.entries[index];
        let own =
            self.records.iter().filter(|record| matches!(record.origin, Origin::Entry(own) if own == index));
        let failures = own.map(|record| record.failures).sum::<u64>().max(example.is_some().into());
        let finding = example.clone().map(|example| {
            let mut finding = Finding::new(entry.effects.clone(), example, device, capabilities);
            finding.rename(entry.signature.clone());
            (finding.sightings[0].failures, finding.sightings[0].entry) =
                (failures, Some(entry.signature.clone()));
            finding
        });
        let regression = (*standing == Standing::Known).then_some(false);
        let (signature, summary) = (entry.signature.clone(), entry.summary());
        ListedFinding {
            listing: Listing {
                standing: *standing,
                kind: entry.kind,
                signature,
                title: finding
                    .as_ref()
                    .map_or_else(|| crate::report::as_title(&entry.title), |own| own.title().into()),
                summary,
                failures,
                regression,
                blame: None,
            },
            finding,
        }
    }

    /// The baseline's entries, and then the new bugs sorted into findings. `is_same_build` says that the
    /// baseline was made with this very driver.
    pub fn verdicts(
        &self,
        device: &DeviceIdentity,
        capabilities: &Capabilities,
        is_same_build: bool,
    ) -> Vec<ListedFinding> {
        let found = self.records.iter().filter_map(|record| match &record.origin {
            Origin::Found { example, breaks_a_guard } => Some((record, example, *breaks_a_guard)),
            Origin::Entry(_) | Origin::Merged(_) => None,
        });
        let found: Vec<_> = found.collect();
        let sets: Vec<_> = found.iter().map(|(record, ..)| std::slice::from_ref(&record.bug)).collect();
        let verdict_of_group = |group: Vec<usize>| {
            let mut faces: Vec<_> = group.into_iter().map(|index| found[index]).collect();
            let failures = faces.iter().map(|(record, ..)| record.failures).sum::<u64>();
            // A model of one failure in ten is too small a part to name the whole.
            faces
                .sort_by_cached_key(|(record, ..)| (10 * record.failures < failures, bug::rank(&record.bug)));
            let bugs = faces.iter().map(|(record, ..)| record.bug.clone()).collect();
            let mut finding = Finding::new(bugs, Example::clone(faces[0].1), device, capabilities);
            finding.sightings[0].failures = failures;
            let failed_before = |entry: &Retested| {
                entry
                    .entry
                    .effects
                    .iter()
                    .filter(|bug| bug.effect.covers(&faces[0].0.bug.effect))
                    .flat_map(|bug| &bug.witnesses)
                    .any(|witness| witness.case.as_ref() == Some(&finding.original))
            };
            let regression = match () {
                () if faces.iter().any(|face| face.2) => Some(true),
                () => (is_same_build || self.entries.iter().any(failed_before)).then_some(false),
            };
            ListedFinding {
                listing: Listing { regression, ..finding.listing(&finding.sightings[0], Standing::New) },
                finding: Some(finding),
            }
        };
        let of_entries =
            (0..self.entries.len()).map(|index| self.verdict_of_entry(index, device, capabilities));
        of_entries.chain(bug::group(&sets, device.rules).into_iter().map(verdict_of_group)).collect()
    }
}
