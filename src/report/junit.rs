//! JUnit XML, which has a failure or an error exactly when the exit status is not 0.

use super::{DeviceOutcome, DeviceSummary, Merged, Standing, drawing_command};
use crate::backend::DeviceIdentity;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::{collections::BTreeMap, path::Path, time::Duration};

fn case(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    // Some CI systems show only the message, and others only the description.
    status.set_message(message).set_description(message);
    let passed = matches!(status, TestCaseStatus::Success { .. });
    let mut case = TestCase::new(name, status);
    if passed {
        case.set_system_out(message);
    }
    case
}

fn failure(name: &str, message: &str) -> TestCase {
    case(name, TestCaseStatus::non_success(NonSuccessKind::Failure), message)
}

fn search(device: &DeviceSummary) -> TestCase {
    let tested = format!("{} states and {} pixels were judged", device.states, device.pixels);
    let status = if device.pixels > 0 { TestCaseStatus::success() } else { TestCaseStatus::skipped() };
    let mut search = match device.unminimized {
        0 => case("search", status, &tested),
        count => failure("search", &format!("{count} failures were not minimized; {tested}")),
    };
    search.set_time(Duration::try_from_secs_f64(device.seconds).unwrap_or_default());
    search
}

fn cause(DeviceOutcome { device, listing, is_red, .. }: &DeviceOutcome, file: Option<&Path>) -> TestCase {
    let label = match listing.standing {
        Standing::New if !is_red => "a portability note",
        Standing::New => "new",
        Standing::Known => "known",
        Standing::Fixed => "fixed, so retire it from the baseline",
        Standing::NotRetested => "not retested",
    };
    let replay =
        file.map(|file| format!("\n{}", drawing_command("replay", file, [device]))).unwrap_or_default();
    let remark = listing.regression_remark().map(|remark| format!("\n{remark}")).unwrap_or_default();
    let message = format!("{label}: {}\ncause: {}{remark}{replay}", listing.title, listing.summary);
    if *is_red {
        failure(&listing.signature, &message)
    } else {
        case(&listing.signature, TestCaseStatus::skipped(), &message)
    }
}

fn cases_of_devices(merged: &Merged) -> Vec<(&DeviceIdentity, TestCase)> {
    let mut cases = Vec::new();
    for device in &merged.devices {
        cases.push((&device.identity, search(device)));
        if !device.gone.is_empty() {
            let message = format!("gone since the baseline's run: {}", device.gone.join(", "));
            cases.push((&device.identity, failure("abilities", &message)));
        }
    }
    for group in &merged.groups {
        for (outcome, sighting) in group.outcomes.iter().zip(&group.finding.sightings) {
            let mut case = cause(outcome, group.files.first().map(AsRef::as_ref));
            if let Some(fault) = &sighting.evidence.fault {
                case.set_system_err(format!("{}\n{}", fault.detail, fault.output));
            }
            cases.push((&outcome.device, case));
        }
    }
    cases.extend(merged.unseen.iter().map(|outcome| (&outcome.device, cause(outcome, None))));
    cases.extend(merged.pending().map(|(file, finding)| {
        let minimize = drawing_command("minimize", file, finding.devices());
        let message = format!("{}\n{minimize}", finding.title());
        (&finding.sightings[0].device, failure(&format!("pending {}", finding.signature), &message))
    }));
    cases
}

/// The JUnit XML of some runs: a suite for each device, and one that says whether the testing was done.
pub fn junit(merged: &Merged) -> String {
    let mut suites = BTreeMap::new();
    for (device, mut case) in cases_of_devices(merged) {
        // The name has no version in it, so that CI keeps a test's history across driver builds.
        let name = super::run::lasting_name(&merged.runs, device).to_string();
        case.set_classname(&name);
        let suite =
            suites.entry((name.clone(), &device.driver_version, &device.driver_info)).or_insert_with(|| {
                let mut suite = TestSuite::new(name);
                suite.add_properties([
                    ("device", device.name.as_str()),
                    ("driver", &device.driver_name),
                    ("driver_version", &device.driver_version),
                    ("driver_info", &device.driver_info),
                ]);
                suite
            });
        suite.add_test_case(case);
    }
    let mut done = match &merged.problems[..] {
        [] => TestCase::new("testing was done", TestCaseStatus::success()),
        problems => {
            case("testing was done", TestCaseStatus::non_success(NonSuccessKind::Error), &problems.join("\n"))
        }
    };
    done.set_classname("blendfuzz");
    let mut whole = TestSuite::new("blendfuzz");
    whole.add_test_case(done);
    let mut report = Report::new("blendfuzz");
    report.add_test_suites(suites.into_values().chain([whole]));
    // XML has no way to write these two. The library drops only control characters.
    report.to_string().expect("writing to memory cannot fail").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
