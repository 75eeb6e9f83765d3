//! Sorts a device's known bugs into the findings and entries that a summary lists.

use super::{KnownBugs, Origin, Retested};
use crate::{
    backend::DeviceIdentity,
    bug,
    diagnose::Example,
    lower::Capabilities,
    report::{Finding, Listing, Standing},
};

/// How a finding or a baseline's entry stands on one device.
#[derive(Clone, Debug)]
pub struct ListedFinding {
    /// What a summary says of it.
    pub listing: Listing,
    /// The finding, with its one sighting, if it showed.
    pub finding: Option<Finding>,
}

impl KnownBugs {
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
