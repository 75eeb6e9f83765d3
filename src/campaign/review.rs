//! Checks findings under the validation layer and on the other devices present.

use super::{Replay, Replayed};
use crate::{
    backend::OpenOptions,
    bug::Kind,
    case::{Case, RuleSet},
    diagnose::{Blame, Past, StateSetting, Trial, TrialOutcome},
    report::{Finding, Sighting, Validation, emulation_in},
    worker::{Device, Executor, Halt, Launcher},
};

/// Lets a device that does not work be left out, and passes on whatever stops them all.
fn unless_broken<T>(result: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match result {
        Err(Halt::Broken(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// The ways of setting a case's state that differ on a device.
fn settings(executor: &dyn Executor, case: &Case) -> Vec<StateSetting> {
    if !executor.identity().registration().is_some_and(|backend| backend.sets_state_either_way) {
        return vec![StateSetting::Baked];
    }
    let mut settings = vec![StateSetting::Baked, StateSetting::Dynamic];
    if settings.iter().all(|setting| setting.apply(case) != *case) {
        settings.push(StateSetting::Recorded);
    }
    settings
}

fn check_usage(launcher: &Launcher, device: &Device, findings: &mut [&mut Finding]) -> Result<(), Halt> {
    let mut executor = launcher.open(device, OpenOptions::default().with_validation(true))?;
    for finding in findings {
        let drawn = Replay::of_case(&finding.case).on(&mut executor)?;
        let emulation = emulation_in(&finding.case, finding.sightings[0].rules, executor.capabilities());
        // A layer too old for a format has it emulated, and then says nothing of the real thing.
        let drawn_alike = emulation == finding.sightings[0].emulation;
        finding.sightings[0].validation =
            match (executor.take_validation_messages()?.filter(|_| drawn_alike), drawn) {
                (None, _) => Validation::Absent,
                // The layer's messages died with the worker.
                (_, Replayed::Failed { others, .. })
                    if others.iter().any(|suspect| suspect.evidence.fault.is_some()) =>
                {
                    Validation::NotTried
                }
                (Some(messages), _) if messages.is_empty() => Validation::Clean,
                (Some(messages), _) => Validation::Messages(messages),
            };
    }
    Ok(())
}

fn outcome_of(
    executor: &mut dyn Executor,
    sighting: &Sighting,
    case: &Case,
    state: StateSetting,
) -> Result<TrialOutcome, Halt> {
    let case = state.apply(case);
    let past = sighting
        .history()
        .map_or(Past::Any, |history| Past::Only(history.iter().map(|case| state.apply(case)).collect()));
    let replay = Replay { past, tries: sighting.reproduced.tries_for(100.0), ..Replay::of_case(&case) };
    Ok(match replay.with_differences(executor)? {
        (Replayed::Failed { .. }, _) => TrialOutcome::Fails,
        (_, differences) if sighting.rules == RuleSet::Direct3d && !differences.is_empty() => {
            TrialOutcome::Differs
        }
        (Replayed::Passed, _) => TrialOutcome::Passes,
        (Replayed::Untested(_), _) => TrialOutcome::Untested,
    })
}

fn try_on(
    launcher: &Launcher,
    device: &Device,
    findings: &[&mut Finding],
    trials: &mut [Vec<Trial>],
) -> Result<(), Halt> {
    let mut executor = launcher.open(device, OpenOptions::default())?;
    for (finding, trials) in
        findings.iter().zip(trials).filter(|(finding, _)| finding.kind != Kind::Portability)
    {
        for state in settings(&executor, &finding.case) {
            let sighting = &finding.sightings[0];
            let mut outcome = outcome_of(&mut executor, sighting, &finding.case, state)?;
            // The driver departs from Direct3D. Its own rules may allow that in this case, and not in another.
            let witnesses = sighting.effects.iter().take(1).flat_map(|bug| &bug.witnesses);
            for case in witnesses.filter_map(|witness| witness.case.as_ref()) {
                if outcome == TrialOutcome::Differs
                    && outcome_of(&mut executor, sighting, case, state)? == TrialOutcome::Fails
                {
                    outcome = TrialOutcome::Fails;
                }
            }
            trials.push(Trial { device: device.identity.clone(), state, outcome });
        }
    }
    Ok(())
}

/// Fills in what the validation layer says of each finding, and which layer is to blame. Each finding
/// must have one sighting, on one of the `present` devices.
pub fn review(launcher: &Launcher, present: &[Device], findings: &mut [&mut Finding]) -> Result<(), Halt> {
    for finding in findings.iter_mut().filter(|finding| finding.is_of_creation()) {
        finding.sightings[0].blame = Some(Blame::of_runtime(&finding.sightings[0].device));
    }
    // What took a GPU down is not tried again, there or on another.
    let is_safe = |sighting: &Sighting| {
        !sighting.evidence.fault.as_ref().is_some_and(|fault| fault.is_hazard_on(&sighting.device))
    };
    let mut findings: Vec<_> = findings
        .iter_mut()
        .filter(|finding| is_safe(&finding.sightings[0]) && !finding.is_of_creation())
        .map(|finding| &mut **finding)
        .collect();
    let findings = &mut findings[..];
    for device in present {
        let is_own = |finding: &&mut &mut Finding| finding.sightings[0].device == device.identity;
        let mut own: Vec<&mut Finding> =
            findings.iter_mut().filter(is_own).map(|finding| &mut **finding).collect();
        if !own.is_empty() {
            unless_broken(check_usage(launcher, device, &mut own))?;
        }
    }
    let needs_blame =
        |finding: &Finding| finding.kind != Kind::Portability && !finding.sightings[0].device.is_reference();
    if !findings.iter().any(|finding| needs_blame(finding)) {
        return Ok(());
    }
    let mut trials = vec![Vec::new(); findings.len()];
    for device in present.iter().filter(|device| !device.identity.is_reference()) {
        unless_broken(try_on(launcher, device, findings, &mut trials))?;
    }
    for (finding, trials) in findings.iter_mut().zip(trials).filter(|(finding, _)| needs_blame(finding)) {
        let sighting = &mut finding.sightings[0];
        sighting.blame = Some(Blame::weigh(
            &sighting.device,
            matches!(sighting.validation, Validation::Messages(_)),
            trials,
        ));
    }
    Ok(())
}
