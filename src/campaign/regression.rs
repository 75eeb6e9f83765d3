//! Settles whether new findings are regressions, by drawing them on the build that the baseline was made with.

use super::{ListedFinding, Options, Replay, Replayed, Selection, lacks_dynamic_state, select};
use crate::{
    backend::{DeviceIdentity, OpenOptions},
    report::{Finding, Standing},
    worker::{Device, Executor, Halt, Launcher},
};

/// The devices that have the baseline's driver.
pub(super) struct OldBuilds {
    /// A device that is searched, and the old build of its model.
    pairs: Vec<(DeviceIdentity, Device)>,
    /// Why a device that was named for this cannot serve.
    pub problems: Vec<String>,
}

impl OldBuilds {
    /// Pairs each chosen device with one that was named as the baseline's, or else with another device present
    /// whose build is the one that the baseline records.
    pub fn find(launcher: &Launcher, options: &Options, selection: &Selection) -> Result<Self, Halt> {
        let (named, mut problems) = match &options.baseline_devices[..] {
            [] => Default::default(),
            selectors => select(launcher, selectors).map(|named| (named.chosen.clone(), named.problems()))?,
        };
        let mut pairs = Vec::new();
        for device in selection.chosen.iter().map(|device| &device.identity) {
            let recorded = options.baseline.build_for(device);
            let is_of_model = |old: &&Device| old.identity.model() == device.model();
            let is_recorded = |old: &&Device| recorded == Some(&old.identity.driver_build());
            // A baseline of format version 1 records no build, so there the user's word is taken.
            let given = named.iter().filter(is_of_model).find(|old| recorded.is_none() || is_recorded(old));
            if let (None, Some(other), Some(recorded)) = (given, named.iter().find(is_of_model), recorded) {
                let (other, build) = (other.identity.selector(), other.identity.driver_build());
                problems.push(format!("the baseline's driver is {recorded}, but {other} is {build}"));
            }
            let mut present = selection.present.iter().filter(|_| !options.baseline.has_build_of(device));
            let old = given.or_else(|| present.find(|old| is_of_model(old) && is_recorded(old)));
            pairs.extend(old.map(|old| (device.clone(), old.clone())));
        }
        for selector in &options.baseline_devices {
            let mut own = named.iter().filter(|old| selector.chooses(&old.identity)).peekable();
            let is_searched = |old: &Device| {
                selection.chosen.iter().any(|device| device.identity.model() == old.identity.model())
            };
            if own.peek().is_some() && !own.any(is_searched) {
                problems.push(format!("{selector} is not a build of any driver that is tested"));
            }
        }
        problems.dedup();
        Ok(Self { pairs, problems })
    }

    /// Sets `regression` for each of a device's new findings that its old build can judge.
    pub fn settle(
        &self,
        launcher: &Launcher,
        device: &DeviceIdentity,
        verdicts: &mut [ListedFinding],
    ) -> Result<(), Halt> {
        let mut new =
            verdicts.iter_mut().filter(|verdict| verdict.listing.standing == Standing::New).peekable();
        let (Some((_, old)), Some(_)) = (self.pairs.iter().find(|pair| pair.0 == *device), new.peek()) else {
            return Ok(());
        };
        let mut executor = launcher.open(old, OpenOptions::default())?;
        for ListedFinding { listing, finding } in new {
            let passes = finding.as_ref().map(|finding| passes_on(&mut executor, finding)).transpose()?;
            listing.regression = passes.flatten().or(listing.regression);
        }
        Ok(())
    }
}

/// Whether a finding's case passes in a fresh process, if drawing it there can tell.
fn passes_on(executor: &mut dyn Executor, finding: &Finding) -> Result<Option<bool>, Halt> {
    let sighting = &finding.sightings[0];
    if sighting.evidence.fault.as_ref().is_some_and(|fault| fault.is_hazard_on(&sighting.device)) {
        return Ok(None);
    }
    executor.restart();
    // A pass says nothing of a failure that never came back, or that needs state which is baked here.
    let is_drawn_alike =
        sighting.dynamic_state.is_empty() || lacks_dynamic_state(executor, &finding.case).is_none();
    Ok(match Replay::of_sighting(finding, sighting).on(executor)? {
        Replayed::Failed { .. } => Some(false),
        Replayed::Passed => (finding.trigger.is_some() && is_drawn_alike).then_some(true),
        Replayed::Untested(_) => None,
    })
}
