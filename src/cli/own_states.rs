//! `--states`: the user's own states, in place of generated ones.

use super::{
    Failure,
    cases::Cases,
    input::{name_of, read_states},
    validate::Version,
};
use crate::{
    case::RuleSet,
    generate::{Aim, OwnState, Plan, Subject},
    states::Content,
    validate::Verdict,
    worker::StateTally,
};
use indicatif::HumanCount;
use rustc_hash::FxHashSet;
use std::{collections::BTreeMap, path::PathBuf};

/// The most states that are listed under one heading. If there are more in all, those that pass are only counted.
const MOST_LISTED: usize = 40;

#[derive(clap::Args)]
pub(super) struct OwnStates {
    /// Draw the states in this file in place of generated ones: JSON, C or C++, or a capture, as `validate` takes
    #[arg(long, value_name = "FILE")]
    states: Vec<PathBuf>,
}

/// What there is to draw of a state, or why there is nothing.
fn subject(content: Content, aim: &Aim) -> Result<Subject, String> {
    let violations = |rules| Version::default().violations(&content, rules).unwrap_or_default();
    // A state that names a version of Direct3D was not meant for Vulkan.
    let names_api = matches!(&content, Content::Pipeline(it) if it.api.is_some());
    if let Some(broken) = violations(RuleSet::Direct3d).0.iter().find(|it| it.verdict == Verdict::Invalid)
        && (names_api || violations(RuleSet::Vulkan).verdict() == Verdict::Invalid)
    {
        return Err(format!("it is invalid: {broken}"));
    }
    let subject = match content {
        Content::Case(case, _) => Subject::Case(case),
        Content::Pipeline(pipeline) => Subject::Pipeline(pipeline),
        Content::Null => return Err("it is a null pointer".into()),
        Content::Inexpressible(reason) => return Err(reason),
        Content::Unreadable(reason) => return Err(format!("it could not be read: {reason}")),
    };
    match subject.case(aim, 0, 0) {
        case if case.attachments().next().is_none() => Err("it has no render target".into()),
        case if !aim.is_met_by(&case) => Err(format!("it does not fit {aim}")),
        _ => Ok(subject),
    }
}

impl OwnStates {
    /// The plan that the options ask for, and a problem for each state that could not be read.
    pub fn plan(&self, cases: &Cases) -> Result<(Plan, Vec<String>), Failure> {
        let (mut plan, mut problems, mut names) = (cases.plan()?, Vec::new(), FxHashSet::default());
        for path in &self.states {
            read_states(path, |state| {
                let label =
                    [name_of(path)].into_iter().chain(state.label()).reduce(|a, b| format!("{a}: {b}"));
                let label = label.unwrap_or_default();
                // A loop in source code makes several states on one line.
                let mut numbered =
                    (1..).map(|n| if n == 1 { label.clone() } else { format!("{label} ({n})") });
                let name = numbered.find(|name| names.insert(name.clone())).expect("the numbers do not end");
                if let Content::Unreadable(reason) = &state.content {
                    problems.push(format!("{name}: {reason}"));
                }
                match subject(state.content, &plan.aim) {
                    Ok(subject) => plan.states.push(OwnState { name, subject }),
                    Err(reason) => _ = plan.undrawn_states.insert(name, reason),
                }
                Ok(())
            })?;
        }
        if !self.states.is_empty() && plan.states.is_empty() {
            let message = format!(
                "none of the states can be drawn\n{}",
                render(&plan, &BTreeMap::new(), ["", ""]).join("\n")
            );
            return Err(if problems.is_empty() {
                Failure::not_done(message)
            } else {
                Failure::bad_input(message)
            });
        }
        Ok((plan, problems))
    }
}

pub(super) fn count_of_states(count: u64) -> String {
    format!("{} state{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// A line for each of the user's states, and their total. `words` are for those without failures and those with.
pub(super) fn render(plan: &Plan, tallies: &BTreeMap<String, StateTally>, words: [&str; 2]) -> Vec<String> {
    let (mut good, mut bad, mut untested) = (Vec::new(), Vec::new(), Vec::new());
    for OwnState { name, .. } in &plan.states {
        match tallies.get(name) {
            Some(tally) if tally.failures > 0 => {
                let formats = Vec::from_iter(tally.failing_formats.iter().map(|format| format.to_string()));
                let detail = match &formats[..] {
                    [] => "the driver died or hung".into(),
                    [.., _, _, _, _] => {
                        format!("on {} and {} more formats", formats[..2].join(", "), formats.len() - 2)
                    }
                    _ => format!("on {}", formats.join(", ")),
                };
                bad.push(format!("{name}: {detail}"));
            }
            Some(tally) if tally.judged > 0 => {
                good.push(format!("{name}: {} cases", HumanCount(tally.judged)))
            }
            Some(tally) => {
                untested.push(format!(
                    "{name}: {}",
                    tally.left_out.as_deref().unwrap_or("the rules allow any result")
                ));
            }
            None => untested.push(format!("{name}: it was not reached")),
        }
    }
    untested.extend(plan.undrawn_states.iter().map(|(name, reason)| format!("{name}: {reason}")));
    let groups = [(words[0], good), (words[1], bad), ("not tested", untested)];
    let total: usize = groups.iter().map(|(_, states)| states.len()).sum();
    let mut lines = Vec::new();
    for (word, states) in &groups[usize::from(total > MOST_LISTED)..] {
        lines.extend(
            states.iter().take(MOST_LISTED).map(|state| format!("  {:<12} {state}", format!("{word}:"))),
        );
        let rest = states.len().saturating_sub(MOST_LISTED);
        lines.extend((rest > 0).then(|| format!("  {:<12} and {rest} more", "")));
    }
    let counts = groups.iter().filter(|(_, states)| !states.is_empty());
    let counts =
        Vec::from_iter(counts.map(|(word, states)| format!("{} {word}", HumanCount(states.len() as u64))));
    let total = (total > 0)
        .then(|| format!("  in all:      {}: {}", count_of_states(total as u64), counts.join(", ")));
    lines.extend(total);
    lines
}
