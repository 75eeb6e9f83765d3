//! `blendfuzz export`.

use super::{
    Failure,
    input::Drawable,
    output::{inert, say, say_json},
};
use crate::{
    backend::Selector,
    report::{
        self, Status,
        export::{ExportSubject, Language},
    },
};
use std::path::PathBuf;

/// Print a reproducer that needs no blendfuzz, or a bug report
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz export reports/run-001/findings/NAME.json --to c --out repro.c
  cc repro.c -lvulkan && ./a.out
  blendfuzz export finding.json --device wgpu:gl --to wgpu --out src/main.rs
  blendfuzz export finding.json --to markdown

The programs exit 1 where the bug shows, 0 where it does not, and 3 where they cannot run.")]
pub(super) struct Export {
    /// A finding, a case or a libFuzzer artifact, or - for standard input
    file: PathBuf,
    /// What to print [default: the first program that is known to show the fault, or else a report]
    #[arg(long, value_name = "LANGUAGE")]
    to: Option<Language>,
    /// Export a finding as this device showed it; the device need not be present
    #[arg(long, value_name = "SEL[@PATH]")]
    device: Option<Selector>,
    /// Write to this file, whole or not at all [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Read the file as a fuzzer's bytes, whatever its name
    #[arg(long)]
    artifact: bool,
}

impl Export {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let drawable = Drawable::read(&self.file, self.artifact)?;
        let subject = match (&drawable, &self.device) {
            (Drawable::Finding(finding), device) => {
                ExportSubject::of_finding(finding, device.as_ref(), self.to).map_err(Failure::bad_input)?
            }
            (other, None) => ExportSubject::of_case(other.case()),
            (_, Some(_)) => {
                return Err(Failure::bad_input(
                    "--device needs a finding, since only a finding names devices",
                ));
            }
        };
        let language = self.to.unwrap_or_else(|| subject.usual_language());
        let text = subject.export(language).map_err(Failure::bad_input)?;
        self.out.iter().try_for_each(|path| report::write_file(path, &inert(&text)))?;
        if json {
            say_json(&serde_json::json!({ "to": language, "text": text }))?;
        } else if self.out.is_none() {
            say(text.trim_end())?;
        }
        Ok(Status::Clean)
    }
}
