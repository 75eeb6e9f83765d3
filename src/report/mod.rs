//! Findings, summaries and baselines, and what is rendered from them.

mod baseline;
mod finding;
mod folder;
mod summary;

pub use baseline::{Baseline, Entry, Tested};
pub use finding::{Diagnosis, Finding, Sighting, Validation, dynamic_in, dynamic_names};
pub use folder::{
    FINDINGS, Folder, PENDING, SUMMARY, StoreError, read_file, read_findings, read_json, write_file,
};
pub use summary::{
    Coverage, DeviceSummary, Finished, Listing, Standing, Status, Strictness, Summary, abilities,
};
