//! Direct3D's rules for blend state, and the only way to get a case that can be drawn.
//!
//! Rules come in two layers: those that a descriptor breaks by itself, and those that need the
//! formats and the shader. Direct3D 12 checks both as it creates a pipeline, so breaking either is
//! *invalid*. Direct3D 11 meets the second layer only at the draw, which cannot fail, so there the
//! result is *undefined*. Every violation is reported, not just the first.
//!
//! ```
//! use blendfuzz::{case::Api, desc::*, validate};
//!
//! let by_colour = Equation::new(Factor::SrcColor, Factor::Zero, BlendOp::Add);
//! let desc = BlendDesc::shared(RenderTargetBlendDesc::blending(by_colour, by_colour));
//! let violations = validate::descriptor(Some(&desc), Api::D3d12, None);
//! assert_eq!(violations.verdict(), validate::Verdict::Invalid);
//! assert_eq!(violations.0[0].field, "RenderTarget[0].SrcBlendAlpha");
//! assert_eq!(violations.0[0].message_id, Some(114));
//! ```

mod descriptor;
mod level;
mod other_apis;
mod pipeline;
mod rule;
mod state;

#[doc(hidden)]
pub use other_apis::{case_in, descriptor_in};
pub use rule::{Rule, Verdict, Violation, Violations};
pub use state::{DrawState, TargetState};

use crate::{
    case::{Api, Case, FeatureLevel, Output, RuleSet},
    desc::BlendDesc,
};
use std::{fmt::Display, ops::Deref};

/// Checks a descriptor by itself. `None` is a null pointer.
pub fn descriptor(desc: Option<&BlendDesc>, api: Api, level: Option<FeatureLevel>) -> Violations {
    let mut checker = Checker::new(api, level, RuleSet::Direct3d);
    checker.api_at_level();
    match desc {
        Some(desc) => checker.descriptor(desc),
        None => checker.invalid(Rule::NullDesc, "pBlendStateDesc", "a descriptor", "null"),
    }
    checker.violations
}

/// Checks a case by Direct3D's rules.
pub fn case(case: &Case) -> Violations {
    Checker::of_case(case, RuleSet::Direct3d).violations
}

/// Checks a valid case as if it were written for another version of Direct3D, at the highest feature level.
#[doc(hidden)]
pub fn under_api(case: &ValidCase, api: Api) -> Violations {
    let mut checker = Checker::new(api, None, RuleSet::Direct3d);
    checker.case(case);
    checker.violations
}

/// Accepts a case if Direct3D can create its state and `rules` define its result.
pub fn admit(case: Case, rules: RuleSet) -> Result<ValidCase, Violations> {
    let checker = Checker::of_case(&case, rules);
    if checker.violations.0.is_empty() {
        let states = case.draws.iter().map(DrawState::of).collect();
        Ok(ValidCase { case, states, rules, defined_by_direct3d: !checker.beyond_direct3d })
    } else {
        Err(checker.violations)
    }
}

/// A case whose result a rule set defines. The kernel, the oracle and the backends take no other.
#[derive(Clone, Debug)]
pub struct ValidCase {
    case: Case,
    states: Vec<DrawState>,
    rules: RuleSet,
    defined_by_direct3d: bool,
}

impl ValidCase {
    /// The resolved state of each draw.
    #[inline]
    pub fn states(&self) -> &[DrawState] {
        &self.states
    }

    /// The rule set that admitted the case.
    #[inline]
    pub fn rules(&self) -> RuleSet {
        self.rules
    }

    /// Whether Direct3D defines the result too.
    pub fn is_defined_by_direct3d(&self) -> bool {
        self.defined_by_direct3d
    }

    /// Whether sRGB targets blend encoded values, as they do at feature level 9_3 and below: the
    /// source's colour is encoded, and the rest is as for UNORM.
    pub fn blends_srgb_encoded(&self) -> bool {
        self.rules.table().blends_encoded_srgb_at_level_9
            && self.feature_level.is_some_and(|level| level <= FeatureLevel::Level9_3)
    }

    /// The output that a draw writes to a slot. Without one, the target is left alone.
    #[inline]
    pub fn output_for(&self, draw: usize, slot: usize) -> Option<&Output> {
        self.draws[draw].output(slot).filter(|_| slot == 0 || !self.states[draw].is_dual_source())
    }

    /// Gives the case back, for editing.
    pub fn into_case(self) -> Case {
        self.case
    }
}

impl Deref for ValidCase {
    type Target = Case;

    #[inline]
    fn deref(&self) -> &Case {
        &self.case
    }
}

/// Collects violations.
struct Checker {
    api: Api,
    level: Option<FeatureLevel>,
    rules: RuleSet,
    /// The draw being checked, whose path goes before each field's.
    draw: Option<usize>,
    /// Whether `rules` defined something that Direct3D does not.
    beyond_direct3d: bool,
    violations: Violations,
}

impl Checker {
    fn new(api: Api, level: Option<FeatureLevel>, rules: RuleSet) -> Self {
        Self { api, level, rules, draw: None, beyond_direct3d: false, violations: Violations::default() }
    }

    fn of_case(case: &Case, rules: RuleSet) -> Self {
        let mut checker = Self::new(case.api, case.feature_level, rules);
        match case.check_shape() {
            Ok(()) => checker.case(case),
            Err(error) => checker.invalid(Rule::MalformedCase, error.field, error.expected, error.found),
        }
        checker
    }

    fn invalid(&mut self, rule: Rule, field: impl Display, expected: impl Display, found: impl Display) {
        self.report(Verdict::Invalid, rule, &field, &expected, &found);
    }

    fn undefined(&mut self, rule: Rule, field: impl Display, expected: impl Display, found: impl Display) {
        if rule.is_defined_by(self.rules) {
            self.beyond_direct3d = true;
        } else {
            self.report(Verdict::Undefined, rule, &field, &expected, &found);
        }
    }

    /// Reports a rule that Direct3D 12 checks at creation and Direct3D 11 at the draw.
    fn at_draw(&mut self, rule: Rule, field: impl Display, expected: impl Display, found: impl Display) {
        let verdict = if self.api == Api::D3d12 { Verdict::Invalid } else { Verdict::Undefined };
        self.report(verdict, rule, &field, &expected, &found);
    }

    fn report(
        &mut self,
        verdict: Verdict,
        rule: Rule,
        field: &dyn Display,
        expected: &dyn Display,
        found: &dyn Display,
    ) {
        self.violations.0.push(Violation {
            rule,
            field: self.draw.map_or_else(|| field.to_string(), |draw| format!("draws[{draw}].{field}")),
            message: format!("expected {expected}, found {found}"),
            expected: expected.to_string(),
            found: found.to_string(),
            message_id: rule.message_id(self.api),
            verdict,
        });
    }
}
