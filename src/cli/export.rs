//! `blendfuzz export`.

use super::{
    Failure,
    input::Drawable,
    output::{say, say_json},
};
use crate::{
    backend::Selector,
    report::{
        Status,
        export::{Language, Subject},
    },
};
use std::path::PathBuf;

/// Print a reproducer that needs no blendfuzz, or a bug report
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz export reports/run-001/findings/NAME.json --to c > repro.c
  cc repro.c -lvulkan && ./a.out
  blendfuzz export finding.json --device wgpu:gl --to wgpu > src/main.rs
  blendfuzz export finding.json --to markdown

The programs exit 1 where the bug shows, 0 where it does not, and 3 where they cannot run.")]
pub(super) struct Export {
    /// A finding, a case or a libFuzzer artifact, or - for standard input
    file: PathBuf,
    /// What to print [default: wgpu for a fault that shows only through wgpu, otherwise c]
    #[arg(long, value_name = "LANGUAGE")]
    to: Option<Language>,
    /// Export a finding as this device showed it; the device need not be present
    #[arg(long, value_name = "SEL")]
    device: Option<Selector>,
    /// Read the file as a fuzzer's bytes, whatever its name
    #[arg(long)]
    artifact: bool,
}

impl Export {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let drawable = Drawable::read(&self.file, self.artifact)?;
        let subject = match (&drawable, &self.device) {
            (Drawable::Finding(finding), device) => {
                Subject::of_finding(finding, device.as_ref(), self.to).map_err(Failure::bad_input)?
            }
            (other, None) => Subject::of_case(other.case()),
            (_, Some(_)) => {
                return Err(Failure::bad_input(
                    "--device needs a finding, since only a finding names devices",
                ));
            }
        };
        let language = self.to.unwrap_or_else(|| subject.program_language());
        let text = subject.export(language).map_err(Failure::bad_input)?;
        if json {
            say_json(&serde_json::json!({ "to": language, "text": text }))
        } else {
            say(text.trim_end())
        }?;
        Ok(Status::Clean)
    }
}
