//! A results folder, read back.

use super::{
    FINDINGS, Finding, PENDING, SUMMARY, StoreError, Summary, folder::is_of_a_run, read_findings, read_json,
};
use crate::backend::{DeviceIdentity, Selector};
use std::path::{Path, PathBuf};

/// What a run, a sweep, a fuzzer or `minimize` left in a folder.
#[derive(Clone, Debug)]
pub struct Run {
    /// The folder.
    pub path: PathBuf,
    /// Its summary. Fuzzers and `minimize` write none.
    pub summary: Option<Summary>,
    /// Whether it has no summary, though a run or a sweep wrote it.
    pub has_lost_summary: bool,
    /// Its findings, with their files.
    pub findings: Vec<(PathBuf, Finding)>,
    /// Its failures that have not been minimized, with their files.
    pub pending: Vec<(PathBuf, Finding)>,
}

impl Run {
    /// Reads a folder. One that is no results folder, or has a broken file, is an error.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        let refusal = |path: &Path, reason: String| StoreError::Read { path: path.into(), reason };
        path.read_dir().map_err(|error| refusal(path, format!("expected a folder of results: {error}")))?;
        if !is_of_a_run(path) && ![SUMMARY, FINDINGS, PENDING].iter().any(|name| path.join(name).exists()) {
            let reason = format!("expected a folder of results, found one with no {SUMMARY} or {FINDINGS}/");
            return Err(refusal(path, reason));
        }
        let file = path.join(SUMMARY);
        let summary = file.exists().then(|| read_json::<Summary>(&file)).transpose()?;
        if let Some(summary) = &summary {
            let checked = summary.plan.shard.to_string().parse::<crate::generate::Shard>();
            checked.map_err(|reason| refusal(&file, format!("shard: {reason}")))?;
        }
        Self::with_summary(path, summary)
    }

    /// Reads all of a folder but its summary.
    pub(super) fn with_summary(path: &Path, summary: Option<Summary>) -> Result<Self, StoreError> {
        Ok(Self {
            path: path.into(),
            has_lost_summary: summary.is_none() && is_of_a_run(path),
            summary,
            findings: read_findings(&path.join(FINDINGS))?,
            pending: read_findings(&path.join(PENDING))?,
        })
    }

    /// Whether a finding counts as a failure here. A portability note does only if the run asked.
    pub fn counts_as_failure(&self, finding: &Finding) -> bool {
        let usually = finding.kind.is_failure(false);
        self.summary.as_ref().map_or(usually, |summary| summary.counts_as_failure(finding.kind))
    }

    /// Whether it tested another build of a device's model too.
    pub(super) fn has_other_build_of(&self, device: &DeviceIdentity) -> bool {
        let tested = self.summary.iter().flat_map(|summary| &summary.devices).map(|device| &device.identity);
        let sightings = self.findings.iter().flat_map(|(_, finding)| &finding.sightings);
        let devices = tested.chain(sightings.map(|sighting| &sighting.device));
        devices.clone().any(|own| own == device) && devices.clone().any(|own| own.is_other_build_of(device))
    }

    /// Why some of its testing was not done.
    pub(super) fn problems(&self) -> Vec<String> {
        if self.has_lost_summary {
            return vec![format!("the run has lost its {SUMMARY}, so nothing shows what was tested")];
        }
        let Some(summary) = &self.summary else {
            let is_empty = self.findings.is_empty() && self.pending.is_empty();
            let problem = "there is no summary and no finding, so nothing shows that anything was tested";
            return Vec::from_iter(is_empty.then(|| problem.into()));
        };
        let unfinished = "the run is incomplete: it was interrupted or killed, or is still going";
        let mut problems = summary.problems.clone();
        problems.extend((!summary.complete).then(|| unfinished.into()));
        if problems.is_empty() {
            let idle = summary.devices.iter().filter(|device| device.pixels == 0);
            problems.extend(idle.map(|device| format!("{}: no pixel was judged", device.selector)));
            problems.extend(
                summary
                    .devices
                    .is_empty()
                    .then(|| "the summary lists no device, so nothing was tested".into()),
            );
        }
        problems
    }
}

/// How a device is known from one run to the next: by its model, whose builds come and go. Its path is added only
/// if one of these runs holds several builds.
pub(super) fn lasting_name<'a>(runs: impl IntoIterator<Item = &'a Run>, device: &DeviceIdentity) -> Selector {
    if runs.into_iter().any(|run| run.has_other_build_of(device)) {
        device.selector()
    } else {
        device.model()
    }
}
