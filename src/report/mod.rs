//! A search's results: its [`Summary`], the [`Folder`] that holds its findings, and the [`Baseline`] of bugs
//! that are already accepted.

mod baseline;
mod citation;
mod comparison;
mod emulation;
#[doc(hidden)]
pub mod export;
mod finding;
mod folder;
pub(crate) mod html;
mod index;
mod junit;
mod markdown;
mod merged;
mod migration;
mod reasons;
mod run;
mod setting;
mod shards;
mod shell;
mod summary;
mod title;
mod words;
mod working;

#[doc(inline)]
pub use crate::bug::Kind;
pub use baseline::Baseline;
pub use folder::{Folder, StoreError};
pub use summary::{Coverage, Creations, DeviceSummary, Listing, Standing, Status, Strictness, Summary};

pub(crate) use finding::{Sighting, Validation, dynamic_in, dynamic_names, emulation_in};
pub(crate) use shell::{drawing_command, quoted};
pub(crate) use title::as_title;

#[doc(hidden)]
pub use self::{
    baseline::{Action, BaselineFile, Change, Entry, Tested},
    comparison::{Compared, Comparison, Fate},
    emulation::RecordedEmulation,
    finding::{Diagnosis, Explanation, Finding, LegalDifference},
    folder::{FINDINGS, PENDING, SUMMARY, read_file, read_findings, read_json, write_file},
    html::html,
    index::{index, portability},
    junit::junit,
    markdown::{escape_markdown, markdown},
    merged::{DeviceOutcome, FindingGroup, Merged},
    reasons::Reason,
    run::Run,
    shell::device_options,
    summary::abilities,
    words::{DeviceLabel, counted, thousands},
    working::{working, working_of},
};
