//! `blendfuzz validate`.

use super::{
    Failure,
    input::{name_of, read_states, unreadable},
    output::{complain, say, say_json_line},
};
use crate::{
    case::{Api, Case, FeatureLevel, RuleSet},
    report::Status,
    states::{Content, State},
    validate::{self, Verdict, Violation, Violations},
};
use indicatif::HumanCount;
use serde::Serialize;
use std::{collections::BTreeMap, path::PathBuf};

const UNREADABLE: &str = "unreadable";
const UNCHECKED: &str = "unchecked";

/// Check blend states against Direct3D's rules: cases, descriptors, lists of them, C or C++ source, or a capture
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  blendfuzz validate descriptor.json
  blendfuzz validate CommonStates.cpp
  blendfuzz validate --rules vulkan capture.jsonl
  blendfuzz validate case.json --api d3d11.1 --feature-level 10_0
  echo '{"BlendEnable": true, "SrcBlendAlpha": "SRC_COLOR"}' | blendfuzz validate -"#)]
pub(super) struct Validate {
    /// The file, or - for standard input: JSON, JSON Lines, C or C++, or GFXReconstruct's or Fossilize's JSON. A finding means its case
    file: PathBuf,
    #[command(flatten)]
    version: Version,
    /// Ask whether this API creates the states as they stand
    #[arg(long, default_value_t, ignore_case = true)]
    rules: RuleSet,
}

/// The Direct3D to hold an input to.
#[derive(Default, clap::Args)]
pub(super) struct Version {
    /// The version of Direct3D [default: the one that the input names or is spelt for; otherwise d3d12, or d3d11.0 below level 11_0]
    #[arg(long, ignore_case = true)]
    api: Option<Api>,
    /// The device's feature level [default: a case's own; otherwise the highest]
    #[arg(long, value_name = "LEVEL")]
    feature_level: Option<FeatureLevel>,
}

impl Version {
    fn api_for(&self, own: Option<Api>, level: Option<FeatureLevel>) -> Api {
        self.api.or(own).unwrap_or(Api::default_at(level))
    }

    /// A case with the options applied. `own` is the API that it names.
    pub fn applied_to(&self, mut case: Case, own: Option<Api>) -> Case {
        case.feature_level = self.feature_level.or(case.feature_level);
        case.api = self.api_for(own, case.feature_level);
        case
    }

    /// The rules that a state breaks, if it can be checked.
    pub fn violations(&self, content: &Content, rules: RuleSet) -> Option<Violations> {
        let (level, is_direct3d) = (self.feature_level, rules == RuleSet::Direct3d);
        let of_case = |case, own| match self.applied_to(case, own) {
            case if is_direct3d => validate::case(&case),
            case => validate::case_in(&case, rules),
        };
        Some(match content {
            Content::Case(case, names_api) => of_case(case.clone(), names_api.then_some(case.api)),
            Content::Pipeline(pipeline) => match &pipeline.formats {
                Some(formats) => in_pipeline_terms(of_case(pipeline.blank_case(formats), pipeline.api)),
                None if is_direct3d => {
                    validate::descriptor(Some(&pipeline.blend), self.api_for(pipeline.api, level), level)
                }
                None => validate::descriptor_in(&pipeline.blend, rules),
            },
            Content::Null => validate::descriptor(None, self.api_for(None, level), level),
            Content::Inexpressible(_) | Content::Unreadable(_) => return None,
        })
    }
}

/// A pipeline is checked as a case of one draw, whose paths would mean nothing to the pipeline's author.
fn in_pipeline_terms(mut violations: Violations) -> Violations {
    for violation in &mut violations.0 {
        let field = violation.field.trim_start_matches("draws[0].").trim_start_matches("blend.");
        violation.field = match field.strip_prefix("targets").and_then(|it| it.strip_suffix(".format")) {
            Some(slot) => format!("RTVFormats{slot}"),
            None => field.into(),
        };
    }
    violations
}

/// What is said of one state.
#[derive(Default, Serialize)]
struct Judged<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    /// How many of a capture's pipelines have it, if several do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pipelines: Option<u64>,
    verdict: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    violations: &'a [Violation],
    /// Why it is unreadable or unchecked.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remarks: Vec<&'a str>,
}

/// Prints a verdict, and every violation behind it, after `place`.
pub(super) fn say_verdict(violations: &Violations, place: &str, json: bool) -> Result<(), Failure> {
    let judged =
        Judged { verdict: violations.verdict().to_string(), violations: &violations.0, ..Judged::default() };
    if json { say_json_line(&judged) } else { say(format_args!("{place}{violations}")) }
}

impl Validate {
    /// Prints what there is to say of a state, and returns its verdict.
    fn say_state(&self, state: &State, json: bool) -> Result<String, Failure> {
        let violations = self.version.violations(&state.content, self.rules).unwrap_or_default();
        let (verdict, reason) = match &state.content {
            Content::Unreadable(reason) => (UNREADABLE.into(), Some(reason.as_str())),
            Content::Inexpressible(reason) => (UNCHECKED.into(), Some(reason.as_str())),
            _ => (violations.verdict().to_string(), None),
        };
        // A state that is spelt for no Direct3D may well be meant for Vulkan.
        let is_only_vulkans = violations.verdict() != Verdict::Valid
            && self.rules == RuleSet::Direct3d
            && state.name.is_some()
            && matches!(&state.content, Content::Pipeline(pipeline) if pipeline.api.is_none())
            && self.version.violations(&state.content, RuleSet::Vulkan).is_some_and(|it| it.0.is_empty());
        let hint = is_only_vulkans.then_some("Vulkan allows it; to ask about that API, add --rules vulkan");
        let judged = Judged {
            name: state.name.clone().or(state.label()).or(reason.map(|_| name_of(&self.file))),
            line: state.line,
            pipelines: Some(state.count).filter(|&count| count > 1),
            verdict,
            violations: &violations.0,
            reason,
            remarks: state.remark.as_deref().into_iter().chain(hint).collect(),
        };
        let place = state.label().map(|label| label + ": ").unwrap_or_default();
        if let Content::Unreadable(reason) = &state.content {
            complain(format_args!(
                "error: {}",
                unreadable(&self.file, format_args!("{place}{reason}")).message
            ));
        }
        if json {
            say_json_line(&judged)?;
        } else if judged.verdict != UNREADABLE {
            let count =
                judged.pipelines.map(|it| format!(" ({} pipelines)", HumanCount(it))).unwrap_or_default();
            let details = violations.0.iter().map(Violation::to_string);
            let details = details.chain(reason.iter().chain(&judged.remarks).map(|&it| it.into()));
            say(details.fold(format!("{place}{}{count}", judged.verdict), |text, line| {
                format!("{text}\n  {line}")
            }))?;
        }
        Ok(judged.verdict)
    }

    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let (mut verdicts, mut is_alone) = (BTreeMap::<String, u64>::new(), true);
        read_states(&self.file, |state| {
            is_alone &= state.line.is_none();
            *verdicts.entry(self.say_state(&state, json)?).or_default() += 1;
            Ok(())
        })?;
        let counts =
            verdicts.iter().rev().map(|(verdict, &count)| format!("{} {verdict}", HumanCount(count)));
        let total = verdicts.values().sum();
        let total =
            format!("{}: {}", super::own_states::count_of_states(total), Vec::from_iter(counts).join(", "));
        match () {
            () if is_alone => {}
            // Each line of the JSON is a state.
            () if json => complain(total),
            () => say(total)?,
        }
        let has_failed =
            [Verdict::Invalid, Verdict::Undefined].iter().any(|it| verdicts.contains_key(&it.to_string()));
        Ok(if verdicts.contains_key(UNREADABLE) {
            Status::BadInput
        } else {
            Status::of(has_failed, verdicts.contains_key(UNCHECKED))
        })
    }
}
