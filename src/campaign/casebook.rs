//! What is known of one device's bugs.

use super::replay::{self, Replayed};
use crate::{
    case::Case,
    cause::{Cause, Subject, sites_of},
    diagnose::{self, Bench, Conclusion},
    minimize::Spread,
    report::{self, Finding, Listing, Sighting, Standing},
    worker::{Evidence, Executor, Halt, Suspect, Symptom},
};

/// How many causes are sought in one suspect. Minimizing may slip from its bug into another.
const CAUSES_TO_A_SUSPECT: usize = 3;

/// A finding of one device.
#[derive(Clone, Debug)]
pub struct Page {
    /// The finding, with its one sighting.
    pub finding: Finding,
    /// How it stands against the baseline.
    pub standing: Standing,
}

impl Page {
    /// The page as a summary lists it.
    pub fn listing(&self) -> Listing {
        let Self { finding, standing } = self;
        Listing {
            standing: *standing,
            kind: finding.kind,
            signature: finding.signature.clone(),
            summary: finding.diagnosis.summary.clone(),
            failures: finding.sightings[0].failures,
        }
    }
}

/// One device's findings, and the causes by which further failures are assigned to them.
#[derive(Clone, Debug, Default)]
pub struct Casebook {
    pages: Vec<Page>,
    causes: Vec<Cause>,
    /// The page of each cause.
    owners: Vec<usize>,
}

impl Casebook {
    /// The findings.
    pub fn pages(&self) -> &[Page] {
        &self.pages
    }

    /// The known causes. Their indices never change.
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// Adds a finding of this device. Its causes are known from now on, unless it is fixed.
    pub fn add(&mut self, finding: Finding, standing: Standing) -> usize {
        if standing != Standing::Fixed {
            self.causes.extend(finding.causes_of(&finding.sightings[0]));
            self.owners.resize(self.causes.len(), self.pages.len());
        }
        self.pages.push(Page { finding, standing });
        self.pages.len() - 1
    }

    /// Counts failures under a known cause.
    pub fn count(&mut self, cause: usize, failures: u64) {
        self.pages[self.owners[cause]].finding.sightings[0].failures += failures;
    }

    /// Replays a baseline's entry and adds it as known, fixed or not retested. Returns its page, and
    /// the failure if its case now fails for another cause.
    pub fn retest(
        &mut self,
        executor: &mut dyn Executor,
        entry: &report::Entry,
    ) -> Result<(usize, Vec<Suspect>), Halt> {
        let replayed = replay::replay(executor, &entry.case, &entry.causes, entry.reproduced.tries_for(1e4))?;
        let (standing, evidence, suspects) = match replayed {
            Replayed::Failed { known: Some(evidence), others } => (Standing::Known, evidence, others),
            // A failure that was seen once has no cause, so its own case failing is all that can be matched.
            Replayed::Failed { mut others, .. }
                if entry.causes.is_empty() && others[0].symptom.kind() == entry.kind =>
            {
                (Standing::Known, others.remove(0).evidence, others)
            }
            Replayed::Failed { others, .. } => (Standing::NotRetested, Evidence::default(), others),
            Replayed::Passed
                if !entry.causes.is_empty()
                    && replay::lacks_dynamic_state(executor, &entry.case).is_none() =>
            {
                (Standing::Fixed, Evidence::default(), Vec::new())
            }
            Replayed::Passed | Replayed::Untested(_) => {
                (Standing::NotRetested, Evidence::default(), Vec::new())
            }
        };
        let mut sighting = Sighting::new(
            executor.identity(),
            executor.capabilities(),
            &entry.case,
            evidence,
            entry.reproduced,
        );
        sighting.failures = (standing == Standing::Known).into();
        sighting.variants = entry.causes.iter().skip(1).cloned().collect();
        let cause = entry.causes.first().cloned().unwrap_or(Cause {
            kind: entry.kind,
            trigger: Default::default(),
            explanation: None,
        });
        let mut finding = Finding::new(cause, entry.case.clone(), sighting);
        finding.rename(entry.signature.clone());
        if entry.causes.is_empty() {
            (finding.trigger, finding.minimized, finding.diagnosis.summary) =
                (None, false, entry.summary.clone());
        }
        Ok((self.add(finding, standing), suspects))
    }

    /// Accounts for a suspect, by known causes or by finding new ones. `changed` is called with each
    /// page that is added or gains a variant, as soon as it does.
    pub fn settle<E: From<Halt>>(
        &mut self,
        executor: &mut dyn Executor,
        suspect: &Suspect,
        budget: usize,
        mut changed: impl FnMut(usize, &Page) -> Result<(), E>,
    ) -> Result<(), E> {
        for round in 0..CAUSES_TO_A_SUSPECT {
            if round > 0
                && Bench::new(executor, &self.causes)
                    .provoke(&suspect.case, suspect.symptom)?
                    .1
                    .spots
                    .is_empty()
            {
                break;
            }
            let conclusion = diagnose::investigate(executor, suspect, &self.causes, budget)?;
            let (device, capabilities) = (executor.identity(), executor.capabilities());
            let (finding, variant_of) = match conclusion {
                Conclusion::Known(cause) => {
                    self.count(cause, 1);
                    break;
                }
                Conclusion::Unrepeatable(_) if round > 0 => break,
                Conclusion::Unrepeatable(tried) => {
                    (Finding::unexplored(suspect, Some(tried), device, capabilities), None)
                }
                Conclusion::Discovered(discovery) => {
                    let variant_of = discovery.variant_of.map(|cause| self.owners[cause]);
                    (Finding::discovered(*discovery, &suspect.case, device, capabilities), variant_of)
                }
            };
            let is_final = finding.trigger.is_none() || !matches!(suspect.symptom, Symptom::Wrong(_));
            let page = self.page_of(executor, &finding, variant_of)?;
            let page = self.file(finding, page);
            changed(page, &self.pages[page])?;
            if is_final {
                break;
            }
        }
        Ok(())
    }

    /// The page of the earlier finding that a new one is another face of.
    fn page_of(
        &self,
        executor: &mut dyn Executor,
        finding: &Finding,
        variant_of: Option<usize>,
    ) -> Result<Option<usize>, Halt> {
        // One explanation under two triggers is most likely one bug. But accepting a bug in a baseline
        // must not accept its spread to other cases.
        let telling = finding.diagnosis.explanation.filter(|explanation| explanation.names_its_trigger());
        let same = |page: &Page| match page.standing {
            Standing::Fixed => false,
            Standing::New
                if telling
                    .zip(page.finding.diagnosis.explanation)
                    .is_some_and(|(new, old)| new.is_like(old)) =>
            {
                true
            }
            // Two failures that were each seen once share only a name.
            Standing::Known | Standing::NotRetested if finding.trigger.is_none() => false,
            _ => page.finding.has_same_cause(finding),
        };
        let cause = finding.cause_of(&finding.sightings[0]);
        let is_sibling = |face: &Cause| cause.as_ref().is_some_and(|cause| diagnose::is_sibling(cause, face));
        let sibling = |page: &Page| {
            page.standing == Standing::New
                && page.finding.causes_of(&page.finding.sightings[0]).iter().any(is_sibling)
        };
        let earlier = variant_of
            .or_else(|| self.pages.iter().position(same))
            .or_else(|| self.pages.iter().position(sibling));
        let Some(index) = earlier else { return Ok(None) };
        let Page { finding: earlier, standing } = &self.pages[index];
        Ok((*standing == Standing::New || !has_spread(executor, earlier, &finding.case)?).then_some(index))
    }

    /// Adds a finding, as a variant if it has an earlier one's page. Returns its page.
    fn file(&mut self, finding: Finding, page: Option<usize>) -> usize {
        let Some(page) = page else { return self.add(finding, Standing::New) };
        let earlier = &mut self.pages[page].finding;
        let variant = finding
            .cause_of(&finding.sightings[0])
            .zip(earlier.cause_of(&earlier.sightings[0]))
            .map(|(variant, of)| variant.within(&finding.case, &of));
        let sighting = &mut earlier.sightings[0];
        sighting.failures += 1;
        if let Some(cause) = variant.filter(|cause| !self.causes.contains(cause)) {
            sighting.variants.push(cause.clone());
            self.causes.push(cause);
            self.owners.push(page);
        }
        page
    }
}

/// Whether an accepted bug now reaches further than it did: its case fails with a value that `case`
/// has, and with which it passed when it was accepted.
fn has_spread(executor: &mut dyn Executor, accepted: &Finding, case: &Case) -> Result<bool, Halt> {
    let Some(cause) = accepted.cause_of(&accepted.sightings[0]) else { return Ok(false) };
    let Some(found) = cause.find_in(&accepted.case) else { return Ok(false) };
    for condition in cause.trigger.conditions.iter().filter(|condition| condition.subject == Subject::Failing)
    {
        let mut values = sites_of(case).filter_map(|site| condition.field.get(case, site));
        let mut probe = accepted.case.clone();
        if let Some(value) = values.find(|&value| condition.passes.contains(value))
            && condition.field.set(&mut probe, found.site(Subject::Failing), value).is_some()
            && let Replayed::Failed { .. } =
                replay::replay(executor, &Spread::Everything.apply(&probe), &[], 1)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
