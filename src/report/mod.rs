//! Findings, summaries and baselines, and what is rendered from them.

mod baseline;
mod comparison;
pub mod export;
mod finding;
mod folder;
mod html;
mod junit;
mod markdown;
mod merged;
mod migration;
mod run;
mod shards;
mod summary;
mod working;

pub use baseline::{Action, Baseline, BaselineFile, Change, Entry, Tested};
pub use comparison::{Compared, Comparison, Fate};
pub use finding::{
    Diagnosis, Explanation, Finding, LegalDifference, Sighting, Validation, dynamic_in, dynamic_names,
};
pub use folder::{
    FINDINGS, Folder, PENDING, SUMMARY, StoreError, read_file, read_findings, read_json, write_file,
};
pub use html::html;
pub use junit::junit;
pub use markdown::{escape_markdown, markdown};
pub use merged::{Group, Merged, Outcome};
pub use run::Run;
pub use summary::{
    Coverage, DeviceSummary, Finished, Listing, Standing, Status, Strictness, Summary, abilities,
};
pub use working::{working, working_of};
