//! Disagreements in words.

use super::{Answer, Conduct, Disagreement, shrink::ENTRY_FIELDS, violations};
use crate::{
    case::{Api, Case},
    validate::{Rule, Verdict},
};
use std::fmt;

/// How many values a title lists.
const MOST_VALUES: usize = 4;

/// What a state that breaks a rule has, where values follow.
fn subject(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::InvalidSrcBlend => "SrcBlend",
        Rule::InvalidDestBlend => "DestBlend",
        Rule::InvalidBlendOp => "BlendOp",
        Rule::InvalidSrcBlendAlpha => "SrcBlendAlpha",
        Rule::InvalidDestBlendAlpha => "DestBlendAlpha",
        Rule::InvalidBlendOpAlpha => "BlendOpAlpha",
        Rule::FormatNotBlendable => "blending to",
        Rule::LogicOpOnNonUint => "a logic op on",
        _ => return None,
    })
}

pub(super) fn has_values(rule: Rule) -> bool {
    subject(rule).is_some()
}

/// What a rule or a field has in common with those that one piece of a runtime would handle with it.
pub(super) fn family(about: &str) -> &str {
    let rule = Rule::ALL.iter().find(|rule| rule.name() == about);
    match rule.and_then(|&rule| subject(rule)).unwrap_or(about) {
        "SrcBlend" | "DestBlend" | "SrcBlendAlpha" | "DestBlendAlpha" => "factors",
        "BlendOp" | "BlendOpAlpha" => "ops",
        _ => about,
    }
}

impl Disagreement {
    /// Its values, with numbers in their order.
    pub fn values_in_order(&self) -> Vec<String> {
        // "22 or more" would read badly after the "or" of a list.
        let mut values = Vec::from_iter(self.values.iter().map(|value| value.replace(" or more", " and up")));
        values.sort_by_key(|value| (value.len(), value.clone()));
        values
    }

    /// The state that it is about.
    fn state(&self) -> String {
        let Some(&rule) = Rule::ALL.iter().find(|rule| rule.name() == self.about) else {
            return format!("a legal state with {}", self.about);
        };
        let mut values = self.values_in_order();
        if values.len() > MOST_VALUES {
            let more = values.len() + 1 - MOST_VALUES;
            values.splice(MOST_VALUES - 1.., [format!("{more} others")]);
        }
        let what = match (rule, subject(rule), &values[..]) {
            (_, Some(subject), [only]) => format!("{subject} {only}"),
            (_, Some(subject), [some @ .., last]) => format!("{subject} {} or {last}", some.join(", ")),
            (Rule::InvalidWriteMask, ..) => "a write mask above 15".into(),
            (Rule::InvalidLogicOp, ..) => "a LogicOp above 15".into(),
            (Rule::BlendWithLogicOp, ..) => "both blending and a logic op".into(),
            (Rule::LogicOpWithIndependentBlend, ..) => "a logic op and independent blending".into(),
            (Rule::DualSourceBeyondTargetZero, ..) => "dual-source blending and a second target".into(),
            (Rule::FormatPastTargetCount, ..) => "a format past NumRenderTargets".into(),
            _ => return format!("a state that breaks {rule}"),
        };
        format!("an illegal state with {what}")
    }
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.conduct {
            Conduct::Accepts => write!(f, "accepts {}", self.state()),
            Conduct::Refuses => write!(f, "refuses {}", self.state()),
            Conduct::Dies => write!(f, "crashes or hangs on creating {}", self.state()),
            Conduct::Misreports => write!(f, "GetDesc1 returns the wrong {}", self.about),
        }?;
        f.write_str(if self.confirmed { "" } else { "; what Windows does is not confirmed" })
    }
}

impl Answer {
    /// What should have come of a trial, and what did.
    pub fn expected_and_observed(&self, trial: &Case) -> (String, String) {
        let call = if trial.api == Api::D3d12 { "CreateGraphicsPipelineState" } else { "CreateBlendState1" };
        let broken = violations(trial).0.into_iter().find(|violation| violation.verdict == Verdict::Invalid);
        let expected = match &broken {
            Some(violation) => {
                let why = violation.to_string();
                format!("{call} returns E_INVALIDARG, for {}", why.trim_start_matches("draws[0].blend."))
            }
            None => format!("{call} succeeds"),
        };
        match (self, trial.draws.first().filter(|_| broken.is_none())) {
            (Self::Created(Some(described)), Some(draw)) => {
                let lines = |desc: &crate::desc::BlendDesc| {
                    let flags = [
                        ("AlphaToCoverageEnable", desc.AlphaToCoverageEnable.0),
                        ("IndependentBlendEnable", desc.IndependentBlendEnable.0),
                    ];
                    let entries = desc.RenderTarget.into_iter().enumerate().flat_map(|(index, entry)| {
                        ENTRY_FIELDS.iter().map(move |field| {
                            format!("RenderTarget[{index}].{} {}", field.name, (field.get)(&entry))
                        })
                    });
                    let lines =
                        flags.into_iter().map(|(name, value)| format!("{name} {value}")).chain(entries);
                    Vec::from_iter(lines.map(|line| format!("GetDesc1 gives {line}")))
                };
                let mut pairs = lines(&draw.blend.normalized()).into_iter().zip(lines(described));
                pairs
                    .find(|(expected, described)| expected != described)
                    .unwrap_or((expected.clone(), expected))
            }
            (Self::Created(_), _) => (expected, format!("{call} succeeds")),
            (Self::Refused(how) | Self::Died(how), _) => (expected, how.clone()),
        }
    }
}
