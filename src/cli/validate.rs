//! `blendfuzz validate`.

use super::{
    Failure,
    input::{is_finding, read_text, unreadable},
    output::{say, say_json_line},
};
use crate::{
    case::{
        Api, FeatureLevel,
        json::{self, Input, ReadError},
    },
    report::{Finding, Status},
    validate::{self, Verdict, Violation, Violations},
};
use serde::Serialize;
use serde_json::Value;
use std::path::PathBuf;

/// Check a case, a blend descriptor or one render-target entry against Direct3D's rules
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  blendfuzz validate descriptor.json
  blendfuzz validate case.json --api d3d11.1 --feature-level 10_0
  echo '{"BlendEnable": true, "SrcBlendAlpha": "SRC_COLOR"}' | blendfuzz validate -"#)]
pub(super) struct Validate {
    #[command(flatten)]
    source: Source,
}

/// A file of inputs, and the Direct3D to hold them to.
#[derive(clap::Args)]
pub(super) struct Source {
    /// The file, or - for standard input: one JSON document, or JSON Lines. A finding means its case
    pub file: PathBuf,
    /// The version of Direct3D [default: a case's own; otherwise d3d12, or d3d11.0 below level 11_0]
    #[arg(long, ignore_case = true)]
    api: Option<Api>,
    /// The device's feature level [default: a case's own; otherwise the highest]
    #[arg(long, value_name = "LEVEL")]
    feature_level: Option<FeatureLevel>,
}

impl Source {
    fn api_for(&self, own: Option<Api>, level: Option<FeatureLevel>) -> Api {
        self.api.or(own).unwrap_or(Api::default_at(level))
    }

    fn input(&self, value: Value) -> Result<Input, ReadError> {
        let (names_api, mut input) = if is_finding(&value) {
            (true, Input::Case(json::from_value::<Finding>(value)?.case))
        } else {
            let mut keys = value.as_object().into_iter().flat_map(|object| object.keys());
            (keys.any(|key| key.eq_ignore_ascii_case("api")), Input::from_value(value)?)
        };
        if let Input::Case(case) = &mut input {
            case.feature_level = self.feature_level.or(case.feature_level);
            case.api = self.api_for(names_api.then_some(case.api), case.feature_level);
        }
        Ok(input)
    }

    /// Hands over each input as it is read, with its line if the file is JSON Lines.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(Input, Option<usize>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        json::parse_stream(&read_text(&self.file)?).try_for_each(|document| {
            let read = document.and_then(|document| {
                let line = document.line;
                Ok((document.read(|value| self.input(value))?, line))
            });
            let (input, line) = read.map_err(|error| unreadable(&self.file, error))?;
            visit(input, line)
        })
    }
}

/// What goes before anything said of an input.
pub(super) fn place(line: Option<usize>) -> String {
    line.map(|line| format!("line {line}: ")).unwrap_or_default()
}

/// Prints a verdict, and every violation behind it.
pub(super) fn say_verdict(violations: &Violations, line: Option<usize>, json: bool) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Judged<'a> {
        verdict: Verdict,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        violations: &'a [Violation],
    }
    if json {
        say_json_line(&Judged { verdict: violations.verdict(), violations: &violations.0 })
    } else {
        say(format_args!("{}{violations}", place(line)))
    }
}

impl Validate {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let (source, mut failed) = (&self.source, false);
        source.for_each(|input, line| {
            let violations = match input {
                Input::Case(case) => validate::case(&case),
                Input::Descriptor(desc) => {
                    let level = source.feature_level;
                    validate::descriptor(desc.as_ref(), source.api_for(None, level), level)
                }
            };
            failed |= violations.verdict() != Verdict::Valid;
            say_verdict(&violations, line, json)
        })?;
        Ok(Status::of(failed, false))
    }
}
