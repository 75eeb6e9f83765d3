//! Every rule, on an input that breaks it and on a neighbour that does not.

use blendfuzz::{
    case::{Api, Case, FeatureLevel, RuleSet, json},
    desc::{BlendDesc, Raw},
    validate::{self, Rule, Verdict, Verdict::*},
};
use serde_json::{Value, json};
use std::collections::HashSet;

/// A valid case that blends to one target, with `edits` applied. Each is `path=JSON`, where
/// `0.Field` is short for a field of the first draw's entry 0.
fn case(edits: &str) -> Case {
    let mut case = json!({
        "targets": [{ "format": "R8G8B8A8_UNORM" }],
        "draws": [{
            "blend": { "RenderTarget": [{ "BlendEnable": true }, {}, {}, {}, {}] },
            "outputs": [[0, 0, 0, 0], [0, 0, 0, 0]],
        }],
    });
    for (path, text) in edits.split_whitespace().map(|edit| edit.split_once('=').unwrap()) {
        let field = match path.split_once('.') {
            Some((entry, name)) => {
                &mut case["draws"][0]["blend"]["RenderTarget"][entry.parse::<usize>().unwrap()][name]
            }
            None if path == "formats" => {
                case["targets"] = text.split(',').map(|f| json!({ "format": f })).collect();
                continue;
            }
            None if path.ends_with("Enable") => &mut case["draws"][0]["blend"][path],
            None if ["api", "feature_level", "num_render_targets"].contains(&path) => &mut case[path],
            None => &mut case["draws"][0][path],
        };
        *field = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    }
    json::from_value(case).unwrap()
}

fn broken(case: &Case) -> Vec<(Rule, Verdict)> {
    validate::case(case).0.iter().map(|violation| (violation.rule, violation.verdict)).collect()
}

/// A rule and its verdict, the edits that break it alone, and further edits that mend the case.
#[rustfmt::skip]
const EXAMPLES: &[(Rule, Verdict, &str, &str)] = &[
    (Rule::InvalidSrcBlend, Invalid, "0.SrcBlend=12", "0.SrcBlend=11"),
    (Rule::InvalidSrcBlend, Invalid, "0.SrcBlend=0", "0.BlendEnable=0"),
    (Rule::InvalidSrcBlend, Invalid, "api=d3d11.1 0.SrcBlend=ALPHA_FACTOR", "api=d3d12"),
    (Rule::InvalidDestBlend, Invalid, "0.DestBlend=22", "0.DestBlend=21"),
    (Rule::InvalidBlendOp, Invalid, "0.BlendOp=6", "0.BlendOp=5"),
    (Rule::InvalidBlendOp, Invalid, "IndependentBlendEnable=2 4.BlendEnable=1 4.BlendOp=0", "IndependentBlendEnable=0"),
    (Rule::InvalidSrcBlendAlpha, Invalid, "0.BlendOpAlpha=MIN 0.SrcBlendAlpha=SRC_COLOR", "0.SrcBlendAlpha=SRC_ALPHA"),
    (Rule::InvalidDestBlendAlpha, Invalid, "0.DestBlendAlpha=INV_DEST_COLOR", "0.DestBlendAlpha=SRC_ALPHA_SAT"),
    (Rule::InvalidBlendOpAlpha, Invalid, "0.BlendOpAlpha=0", "0.BlendOpAlpha=1"),
    (Rule::InvalidWriteMask, Invalid, "0.BlendEnable=0 0.WriteMask=16", "0.WriteMask=15"),
    (Rule::InvalidLogicOp, Invalid, "formats=R8_UINT 0.BlendEnable=0 0.LogicOpEnable=1 0.LogicOp=16", "0.LogicOpEnable=0"),
    (Rule::BlendWithLogicOp, Invalid, "formats=UNKNOWN 0.LogicOpEnable=1", "0.BlendEnable=0"),
    (Rule::LogicOpWithIndependentBlend, Invalid, "IndependentBlendEnable=1 1.LogicOpEnable=1", "IndependentBlendEnable=0"),
    (Rule::LogicOpNotInApi, Invalid, "api=d3d11.0 formats=R8_UINT 0.BlendEnable=0 0.LogicOpEnable=1", "api=d3d11.1"),
    (Rule::FormatNotBlendable, Invalid, "formats=R8_UINT", "outputs=[]"),
    (Rule::FormatNotBlendable, Undefined, "api=d3d11.1 formats=R8_SINT outputs=[]", "0.BlendEnable=0"),
    (Rule::FormatNotBlendable, Undefined, "feature_level=10_0 formats=R8_SNORM", "feature_level=10_1"),
    (Rule::FormatNotBlendable, Undefined, "feature_level=9_3 formats=R32_FLOAT", "formats=R16G16B16A16_FLOAT"),
    (Rule::DualSourceBeyondTargetZero, Invalid, "0.SrcBlend=SRC1_COLOR formats=28,28", "formats=28,UNKNOWN,28"),
    (Rule::DualSourceBeyondTargetZero, Invalid, "0.SrcBlend=SRC1_COLOR IndependentBlendEnable=1 1.BlendEnable=1", "1.BlendEnable=0"),
    (Rule::DualSourceBeyondTargetZero, Undefined, "api=d3d11.1 0.SrcBlend=SRC1_COLOR formats=28,0,28", "formats=28"),
    (Rule::DualSourceWithMinMax, Undefined, "0.SrcBlend=SRC1_COLOR 0.BlendOpAlpha=MAX", "0.BlendOpAlpha=SUBTRACT"),
    (Rule::DualSourceOutputMissing, Undefined, "0.SrcBlend=SRC1_ALPHA outputs=[[0,0,0,0]]", "0.SrcBlend=SRC_ALPHA"),
    (Rule::LogicOpOnNonUint, Invalid, "0.BlendEnable=0 0.LogicOpEnable=1 formats=R8_SINT", "formats=R8_UINT"),
    (Rule::LogicOpOnNonUint, Undefined, "api=d3d11.1 0.BlendEnable=0 0.LogicOpEnable=1", "formats=R8_UINT"),
    (Rule::FormatPastTargetCount, Invalid, "num_render_targets=1 formats=28,28", "num_render_targets=2"),
    (Rule::NotInDirect3d, Invalid, "alpha_to_one=true", "alpha_to_one=false"),
    (Rule::OutputComponentMissing, Undefined, "0.BlendEnable=0 outputs=[[0,0,0]]", "0.WriteMask=7"),
    (Rule::OutputTypeMismatch, Undefined, "0.BlendEnable=0 formats=R32_UINT outputs=[[0.5,0,0,0]]", "formats=R32_FLOAT"),
    (Rule::SharedExponentMask, Invalid, "formats=R9G9B9E5_SHAREDEXP 0.WriteMask=3", "0.WriteMask=7"),
    (Rule::AlphaToCoverageWithoutOutput, Undefined, "AlphaToCoverageEnable=1 outputs=[]", "outputs=[[0,0,0,0]]"),
    (Rule::AlphaToCoverageFromInteger, Undefined, "AlphaToCoverageEnable=1 0.BlendEnable=0 formats=R8_UINT", "formats=R8_UNORM"),
    (Rule::ApiNotAtLevel, Invalid, "api=d3d12 feature_level=10_1", "feature_level=11_0"),
    (Rule::ApiNotAtLevel, Invalid, "api=d3d11.1 feature_level=9_3", "feature_level=10_0"),
    (Rule::AlphaToCoverageAtLevel, Invalid, "feature_level=9_3 AlphaToCoverageEnable=1", "feature_level=10_0"),
    (Rule::IndependentEnableAtLevel, Invalid, "feature_level=9_3 IndependentBlendEnable=1 1.BlendEnable=1 2.BlendEnable=1", "3.BlendEnable=1"),
    (Rule::IndependentMaskAtLevel, Invalid, "feature_level=9_2 IndependentBlendEnable=1 0.BlendEnable=0 3.WriteMask=1", "feature_level=9_3"),
    (Rule::IndependentEquationsAtLevel, Invalid, "feature_level=10_0 IndependentBlendEnable=1 4.BlendEnable=1 4.BlendOp=MAX", "feature_level=10_1"),
    (Rule::SeparateAlphaAtLevel, Invalid, "feature_level=9_1 0.SrcBlend=SRC_COLOR", "0.SrcBlendAlpha=SRC_ALPHA"),
    (Rule::SeparateAlphaAtLevel, Invalid, "feature_level=9_1 0.BlendOp=MIN", "feature_level=9_2"),
    (Rule::FactorAtLevel, Invalid, "feature_level=9_3 0.SrcBlend=SRC_ALPHA_SAT", "feature_level=10_0"),
    (Rule::FactorAtLevel, Invalid, "feature_level=9_3 0.DestBlendAlpha=SRC1_ALPHA", "feature_level=10_0"),
    (Rule::SampleMaskAtLevel, Undefined, "feature_level=9_3 sample_mask=0", "feature_level=10_0"),
    (Rule::FormatAtLevel, Invalid, "feature_level=9_2 0.BlendEnable=0 formats=R32G32_FLOAT", "feature_level=9_3"),
    (Rule::TargetsAtLevel, Undefined, "feature_level=9_2 formats=28,28", "feature_level=9_3"),
    (Rule::TargetsAtLevel, Undefined, "feature_level=9_3 formats=28,0,0,0,28", "formats=28,0,0,28"),
    (Rule::TargetsAtLevel, Undefined, "feature_level=9_3 formats=28,R8_UNORM", "feature_level=10_0"),
    (Rule::ShaderAtLevel, Invalid, "feature_level=10_0 coverage=1", "feature_level=10_1"),
    (Rule::ShaderAtLevel, Invalid, "feature_level=10_0 per_sample=true", "per_sample=false"),
];

#[test]
fn each_rule_fires_alone_and_stops_once_mended() {
    for &(rule, verdict, breaking, mending) in EXAMPLES {
        assert_eq!(broken(&case(breaking)), [(rule, verdict)], "{breaking}");
        assert_eq!(broken(&case(&format!("{breaking} {mending}"))), [], "{breaking} {mending}");
    }
}

#[test]
fn vulkan_has_one_logic_op_for_every_target() {
    let refusal = |op: &str| {
        let edits = "IndependentBlendEnable=1 0.LogicOpEnable=1 0.LogicOp=XOR 1.LogicOpEnable=1";
        let violations = validate::admit(case(&format!("{edits} 1.LogicOp={op}")), RuleSet::Vulkan).err()?;
        Some(violations.0[0].rule)
    };
    assert_eq!([refusal("AND"), refusal("XOR")], [Some(Rule::LogicOpsDiffer), None]);
}

#[test]
fn every_rule_is_tested_and_documented() {
    let own_tests =
        [Rule::NullDesc, Rule::TooManyStates, Rule::NotInWebGpu, Rule::MalformedCase, Rule::LogicOpsDiffer];
    let tested: HashSet<_> = EXAMPLES.iter().map(|example| example.0).chain(own_tests).collect();
    for &rule in Rule::ALL {
        assert!(tested.contains(&rule), "{rule}");
        let row =
            include_str!("../docs/validation.md").lines().find(|row| row.starts_with(&format!("| `{rule}`")));
        let ids = [Api::D3d11_1, Api::D3d12]
            .map(|api| rule.message_id(api).map_or("–".into(), |id| id.to_string()));
        assert!(row.is_some_and(|row| row.ends_with(&format!("| {} | {} |", ids[0], ids[1]))), "{rule}");
    }
}

#[test]
fn the_default_state_is_valid_at_every_level_and_null_is_not() {
    for level in FeatureLevel::ALL.iter().copied().map(Some) {
        let check = |desc: Option<&BlendDesc>| validate::descriptor(desc, Api::default_at(level), level);
        assert_eq!(check(Some(&BlendDesc::default())).verdict(), Valid);
        assert_eq!(check(None).0[0].rule, Rule::NullDesc);
    }
}

#[test]
fn direct3d_11_holds_4096_distinct_states() {
    let mut case = case("api=d3d11.1 IndependentBlendEnable=1");
    let template = case.draws.remove(0);
    case.draws.extend((0..=4096u32).map(|number| {
        let mut draw = template.clone();
        for (slot, entry) in draw.blend.RenderTarget.iter_mut().enumerate() {
            entry.RenderTargetWriteMask = (number >> (4 * slot)) as u8 & 15;
        }
        draw
    }));
    assert_eq!(broken(&case), [(Rule::TooManyStates, Invalid)]);
    // States that differ only in ignored fields are one state.
    case.draws[4096].blend = case.draws[0].blend;
    case.draws[4096].blend.RenderTarget[1].SrcBlend = Raw::new(5);
    assert_eq!(broken(&case), []);
}

#[test]
fn a_malformed_case_is_invalid() {
    assert_eq!(broken(&Case { width: 0, ..case("") }), [(Rule::MalformedCase, Invalid)]);
}

#[test]
fn admission_follows_the_rule_set() {
    let admitted = |edits| {
        let admit = |rules| validate::admit(case(edits), rules).map(|valid| valid.is_defined_by_direct3d());
        [RuleSet::Direct3d, RuleSet::Vulkan, RuleSet::WebGpu]
            .map(|rules| admit(rules).map_err(|v| v.0[0].rule))
    };
    assert_eq!(admitted(""), [Ok(true); 3]);
    assert_eq!(
        admitted("0.SrcBlend=SRC1_COLOR 0.BlendOp=MIN"),
        [Err(Rule::DualSourceWithMinMax), Ok(false), Ok(false)]
    );
    assert_eq!(admitted("formats=R8_UINT 0.BlendEnable=0 0.LogicOpEnable=1"), [Ok(true); 3]);
}

#[test]
fn every_violation_is_reported_with_its_field_and_id() {
    assert_eq!(
        validate::case(&case("0.SrcBlend=13 0.WriteMask=200")).to_string(),
        "invalid
  draws[0].blend.RenderTarget[0].SrcBlend: expected a blend factor, found 13 [INVALID_SRC_BLEND, debug layer message 111]
  draws[0].blend.RenderTarget[0].RenderTargetWriteMask: expected a mask of at most 15, found 200 [INVALID_WRITE_MASK, debug layer message 117]"
    );
}

#[test]
fn level_9_2_renders_to_six_more_formats_and_blends_to_none_of_them() {
    let formats = [
        "R32G32B32A32_FLOAT",
        "R16G16B16A16_FLOAT",
        "R16G16B16A16_UNORM",
        "R16G16_FLOAT",
        "R16G16_UNORM",
        "R32_FLOAT",
    ];
    let at = |level, format: &str, blends| {
        let case = case(&format!("api=d3d11.0 formats={format} 0.BlendEnable={blends}"));
        broken(&Case { feature_level: Some(level), ..case })
    };
    for format in formats {
        assert_eq!(at(FeatureLevel::Level9_1, format, 0), [(Rule::FormatAtLevel, Invalid)], "{format}");
        assert_eq!(at(FeatureLevel::Level9_2, format, 0), [], "{format}");
        assert_eq!(
            at(FeatureLevel::Level9_2, format, 1),
            [(Rule::FormatNotBlendable, Undefined)],
            "{format}"
        );
    }
    assert_eq!(at(FeatureLevel::Level9_2, "R32G32_FLOAT", 0), [(Rule::FormatAtLevel, Invalid)]);
}
