//! Shows a channel's sum step by step.

use crate::{
    case::{Case, RuleSet},
    worker::Evidence,
};

pub(super) fn of_evidence(_: &Case, _: RuleSet, _: &Evidence) -> Vec<String> {
    Vec::new()
}
