//! Which cases suit a device, and whether it can draw what a search is aimed at.

use crate::{
    backend::{Feature, registry},
    generate::{Aim, CaseFeature, Dialect, Plan, Sweep},
    validate,
    worker::{Executor, Halt},
};
use std::collections::BTreeMap;

/// How many of an aim's cases stand for it.
const SAMPLED_CASES: u64 = 192;

/// The dialect of a device's API.
pub(crate) fn dialect_of(executor: &dyn Executor) -> Dialect {
    match Dialect::for_rules(executor.identity().rules) {
        Dialect::D3d12 if executor.identity().backend == registry::D3D11.name => Dialect::D3d11,
        Dialect::D3d12 if !executor.capabilities().features.contains(&Feature::AlphaFactor) => {
            Dialect::BasicD3d12
        }
        dialect => dialect,
    }
}

/// The parts of a plan's aim that a device cannot meet.
#[derive(Default)]
pub(crate) struct Shortfall {
    /// A sentence for each.
    pub problems: Vec<String>,
    /// Whether nothing is left to search.
    pub is_total: bool,
}

impl Shortfall {
    /// Asks the device about a sample of cases for each format, without drawing them.
    pub fn of(executor: &mut dyn Executor, plan: &Plan) -> Result<Self, Halt> {
        // The user's own states are accounted for one by one.
        if plan.aim.is_empty() || !plan.states.is_empty() {
            return Ok(Self::default());
        }
        let (aims, mut problems) = (plan.aim.by_format(), Vec::new());
        for aim in &aims {
            if let Some(reason) = obstacle(executor, aim, plan)? {
                problems.push(format!("{} cannot meet {aim}: {reason}", executor.identity().selector()));
            }
        }
        Ok(Self { is_total: problems.len() == aims.len(), problems })
    }
}

/// The commonest reason for which a device refuses an aim's cases, if it refuses all.
fn obstacle(executor: &mut dyn Executor, aim: &Aim, whole: &Plan) -> Result<Option<String>, Halt> {
    if aim.has(CaseFeature::DynamicState) && executor.capabilities().dynamic.is_empty() {
        return Ok(Some("the device sets no state dynamically".into()));
    }
    let sweep = Sweep::aimed(aim, false).ok().filter(|_| whole.sweep.is_some());
    let plan =
        Plan { sweep, aim: aim.clone(), ..Plan::run(0).with_cases(SAMPLED_CASES) }.in_dialect(whole.dialect);
    if plan.positions() == Some(0) {
        return Ok(Some("only Vulkan has logic ops for that format".into()));
    }
    let cases = (0..plan.positions().unwrap_or(0)).filter_map(|position| plan.case(position));
    let (mut valid, mut reasons) = (Vec::new(), BTreeMap::<String, usize>::new());
    for case in cases.filter(|case| aim.is_met_by(case)) {
        match validate::admit(case, executor.identity().rules) {
            Ok(case) => valid.push(case),
            Err(violations) => *reasons.entry(violations.0[0].message.clone()).or_default() += 1,
        }
    }
    for answer in executor.supports(&valid)? {
        let Err(reason) = answer else { return Ok(None) };
        *reasons.entry(reason.0).or_default() += 1;
    }
    let commonest = reasons.into_iter().max_by_key(|&(_, count)| count).map(|(reason, _)| reason);
    Ok(Some(commonest.unwrap_or_else(|| "the format lacks the channels that this would decide".into())))
}
