//! The rules for blend state, and the only way to get a case that can be drawn.
//!
//! Rules come in two layers: those that a descriptor breaks by itself, and those that need the
//! formats and the shader. Direct3D 12 checks both as it creates a pipeline, so breaking either is
//! *invalid*. Direct3D 11 meets the second layer only at the draw, which cannot fail, so there the
//! result is *undefined*. Every violation is reported, not just the first.
//!
//! Vulkan and WebGPU share most of Direct3D 12's rules. [`admit`] asks the API that will draw, so it waives the rest.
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
pub use other_apis::{case_in, descriptor_in, in_any_api, is_too_short_for_webgpu};
pub use rule::{Rule, Verdict, Violation, Violations};
pub use state::{DrawState, TargetState};

use crate::{
    case::{Api, Case, DEPTH_SLOT, FeatureLevel, Output, RuleSet},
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
    Checker::of_case(case, RuleSet::Direct3d).all()
}

/// What would keep a valid case from being drawn, were it written for another version of Direct3D at the highest
/// feature level.
#[doc(hidden)]
pub fn under_api(case: &ValidCase, api: Api) -> Violations {
    let mut checker = Checker::new(api, None, RuleSet::Direct3d);
    checker.case(case);
    checker.violations
}

/// Accepts a case if the API of `rules` can draw it, and leaves no more undefined than the channels that read what the
/// shader does not output.
pub fn admit(case: Case, rules: RuleSet) -> Result<ValidCase, Violations> {
    let checker = Checker::of_case(&case, rules);
    if !checker.violations.0.is_empty() {
        return Err(checker.all());
    }
    let skipped_version = !checker.is_direct3d() && (case.api != Api::D3d12 || case.feature_level.is_some());
    let defined_by_direct3d = !checker.beyond_direct3d
        && (!skipped_version || Checker::of_case(&case, RuleSet::Direct3d).violations.0.is_empty());
    let states = case.draws.iter().map(DrawState::of).collect();
    Ok(ValidCase { case, states, rules, defined_by_direct3d, gaps: checker.gaps })
}

/// A case whose result a rule set defines. The kernel, the oracle and the backends take no other.
#[derive(Clone, Debug)]
pub struct ValidCase {
    case: Case,
    states: Vec<DrawState>,
    rules: RuleSet,
    defined_by_direct3d: bool,
    gaps: Violations,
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

    /// The inputs that are missing. Any result is allowed in the channels that read them.
    pub fn gaps(&self) -> &Violations {
        &self.gaps
    }

    /// Whether a draw has something to write to a slot, which may be the depth target's.
    #[inline]
    pub fn reaches(&self, draw: usize, slot: usize) -> bool {
        match slot {
            DEPTH_SLOT => self.states[draw].depth != crate::case::DepthState::OFF,
            _ => self.output_for(draw, slot).is_some(),
        }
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
    /// The violations that leave only some channels undefined.
    gaps: Violations,
}

impl Checker {
    fn new(api: Api, level: Option<FeatureLevel>, rules: RuleSet) -> Self {
        let level = level.filter(|_| rules.table().has_direct3d_limits);
        let (violations, gaps) = Default::default();
        Self { api, level, rules, draw: None, beyond_direct3d: false, violations, gaps }
    }

    fn is_direct3d(&self) -> bool {
        self.rules.table().has_direct3d_limits
    }

    /// Whether formats and shaders are checked only at the draw, as in Direct3D 11.
    fn checks_late(&self) -> bool {
        self.is_direct3d() && self.api != Api::D3d12
    }

    fn all(mut self) -> Violations {
        self.violations.0.append(&mut self.gaps.0);
        self.violations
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
        self.report(Verdict::Undefined, rule, &field, &expected, &found);
    }

    /// Reports an input that the shader lacks.
    fn gap(&mut self, rule: Rule, field: impl Display, expected: impl Display, found: impl Display) {
        self.undefined(rule, field, expected, found);
        self.gaps.0.extend(self.violations.0.pop());
    }

    /// Reports a rule that Direct3D 12 checks at creation and Direct3D 11 at the draw.
    fn at_draw(&mut self, rule: Rule, field: impl Display, expected: impl Display, found: impl Display) {
        let verdict = if self.checks_late() { Verdict::Undefined } else { Verdict::Invalid };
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
        if rule.is_waived_by(self.rules) {
            self.beyond_direct3d = true;
            return;
        }
        // Vulkan creates the pipeline, and limits the draw by `maxFragmentDualSrcAttachments`, which may be 1.
        let is_of_draw = rule == Rule::DualSourceBeyondTargetZero
            && matches!(self.rules, RuleSet::Vulkan | RuleSet::VulkanFiniteMath);
        let verdict = if is_of_draw { Verdict::Undefined } else { verdict };
        self.violations.0.push(Violation {
            rule,
            field: self.draw.map_or_else(|| field.to_string(), |draw| format!("draws[{draw}].{field}")),
            message: format!("expected {expected}, found {found}"),
            expected: expected.to_string(),
            found: found.to_string(),
            message_id: rule.message_id(self.api).filter(|_| self.is_direct3d()),
            verdict,
        });
    }
}
