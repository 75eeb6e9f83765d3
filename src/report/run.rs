//! A results folder, read back.

use super::{FINDINGS, Finding, PENDING, SUMMARY, StoreError, Summary, read_findings, read_json};
use std::path::{Path, PathBuf};

/// What a run, a sweep, a fuzzer or `minimize` left in a folder.
#[derive(Clone, Debug)]
pub struct Run {
    /// The folder.
    pub path: PathBuf,
    /// Its summary. Fuzzers and `minimize` write none.
    pub summary: Option<Summary>,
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
        if ![SUMMARY, FINDINGS, PENDING].iter().any(|name| path.join(name).exists()) {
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
            summary,
            findings: read_findings(&path.join(FINDINGS))?,
            pending: read_findings(&path.join(PENDING))?,
        })
    }

    /// Whether a finding counts as a failure here. A portability note does only if the run asked.
    pub fn counts_as_failure(&self, finding: &Finding) -> bool {
        let usually = finding.kind != crate::bug::Kind::Portability;
        self.summary.as_ref().map_or(usually, |summary| summary.counts_as_failure(finding.kind))
    }

    /// Why some of its testing was not done.
    pub(super) fn problems(&self) -> Vec<String> {
        let Some(summary) = &self.summary else {
            let is_empty = self.findings.is_empty() && self.pending.is_empty();
            let problem = "there is no summary and no finding, so nothing shows that anything was tested";
            return Vec::from_iter(is_empty.then(|| problem.into()));
        };
        let unfinished = "the run is incomplete: it was interrupted or killed, or is still going";
        summary.problems.iter().cloned().chain((!summary.complete).then(|| unfinished.into())).collect()
    }
}
