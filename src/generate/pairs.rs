//! The pairs of a colour and an alpha equation that an API creates, numbered without being listed.

use super::CaseFeature;
use crate::desc::{BlendOp, Enumeration, Equation, Factor};
use std::{collections::BTreeMap, sync::Arc};

/// Equations that are alike in reading a second source, and in which of some features they hold.
type Groups = BTreeMap<(bool, Vec<bool>), Vec<Equation>>;

fn groups(without_colour: bool, features: &[CaseFeature]) -> Groups {
    let factors =
        Factor::ALL.iter().copied().filter(move |factor| !without_colour || factor.is_legal_for_alpha());
    let mut groups = Groups::new();
    for (src, dest) in factors.clone().flat_map(|src| factors.clone().map(move |dest| (src, dest))) {
        for equation in BlendOp::ALL.iter().map(|&op| Equation::new(src, dest, op)) {
            let held = features.iter().map(|feature| feature.is_in(equation)).collect();
            groups.entry((equation.is_dual_source(), held)).or_default().push(equation);
        }
    }
    groups
}

/// Each of some colour equations with each of some alpha equations.
#[derive(Debug)]
struct Block(Vec<Equation>, Vec<Equation>);

/// The pairs without a second source, and those with one.
#[derive(Clone, Debug)]
pub(super) struct Pairs(Arc<[Vec<Block>; 2]>);

impl Pairs {
    /// The pairs that can use all of some features.
    pub fn using(only: &[CaseFeature], colour_in_alpha: bool) -> Self {
        let features = Vec::from_iter(only.iter().copied().filter(|feature| feature.is_of_equations()));
        let (colours, alphas) = (groups(false, &features), groups(!colour_in_alpha, &features));
        let mut blocks = [Vec::new(), Vec::new()];
        for ((colour_is_dual, in_colour), colours) in &colours {
            for ((alpha_is_dual, in_alpha), alphas) in &alphas {
                let is_dual = colour_is_dual | alpha_is_dual;
                if in_colour.iter().zip(in_alpha).all(|(colour, alpha)| colour | alpha)
                    && !(is_dual && only.contains(&CaseFeature::SeveralTargets))
                {
                    blocks[usize::from(is_dual)].push(Block(colours.clone(), alphas.clone()));
                }
            }
        }
        Self(Arc::new(blocks))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    pub fn count(&self, dual_source: bool) -> u64 {
        self.0[usize::from(dual_source)].iter().map(|block| (block.0.len() * block.1.len()) as u64).sum()
    }

    pub fn get(&self, dual_source: bool, index: u64) -> Option<(Equation, Equation)> {
        let mut index = index as usize;
        for Block(colours, alphas) in &self.0[usize::from(dual_source)] {
            match index.checked_sub(colours.len() * alphas.len()) {
                Some(rest) => index = rest,
                None => return Some((colours[index / alphas.len()], alphas[index % alphas.len()])),
            }
        }
        None
    }
}
