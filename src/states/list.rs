//! States in JSON that people write: one, a list, or one to a line, each with an optional `name`.

use super::{Content, KINDS_TAKEN, State, direct3d, vulkan};
use crate::{
    case::{
        Api,
        json::{self, Input, ReadError},
    },
    desc::BlendDesc,
    generate::Pipeline,
    report::Finding,
};
use serde_json::Value;

/// The keys under which a state may stand beside its name.
const WRAPPERS: [&str; 4] = ["blend", "blendstate", "desc", "state"];

fn has_prefix(value: &Value, prefixes: &[&str]) -> bool {
    match value {
        Value::String(text) => {
            let start = text.trim_start().get(..6).unwrap_or_default();
            prefixes.iter().any(|prefix| start.eq_ignore_ascii_case(prefix))
        }
        Value::Array(items) => items.iter().any(|item| has_prefix(item, prefixes)),
        Value::Object(object) => object.values().any(|item| has_prefix(item, prefixes)),
        _ => false,
    }
}

/// The oldest Direct3D 11 that has all of some descriptors' fields.
fn spelled_api<'a>(mut descriptors: impl Iterator<Item = &'a BlendDesc>) -> Api {
    let has_logic_op = |desc: &BlendDesc| desc.RenderTarget.iter().any(|entry| entry.LogicOpEnable.get());
    if descriptors.any(has_logic_op) { Api::D3d11_1 } else { Api::D3d11_0 }
}

/// Reads a finding's case, a case, a descriptor or an entry, with the Direct3D that it names or is spelt for.
pub fn read_input(value: Value) -> Result<(Input, Option<Api>), ReadError> {
    if Finding::is_meant_by(&value) {
        let case = json::from_value::<Finding>(value)?.case;
        let api = case.api;
        return Ok((Input::Case(case), Some(api)));
    }
    let mut keys = value.as_object().into_iter().flat_map(|object| object.keys());
    let names_api = keys.any(|key| key.eq_ignore_ascii_case("api"));
    let is_d3d11 = has_prefix(&value, &["D3D10_", "D3D11_"]) && !has_prefix(&value, &["D3D12_"]);
    let input = Input::from_value(value)?;
    let api = match &input {
        Input::Case(case) if names_api => Some(case.api),
        Input::Case(case) => is_d3d11.then(|| spelled_api(case.draws.iter().map(|draw| &draw.blend))),
        Input::Descriptor(desc) => is_d3d11.then(|| spelled_api(desc.iter())),
    };
    Ok((input, api))
}

/// Takes a state's name out of it, and the state out of its wrapper.
fn take_name(value: &mut Value) -> Option<String> {
    let object = value.as_object_mut()?;
    let key = object.keys().find(|key| key.eq_ignore_ascii_case("name")).cloned();
    let name = key.and_then(|key| object.shift_remove(&key));
    if object.len() == 1
        && let Some((key, inner)) = object.iter_mut().next()
        && WRAPPERS.contains(&key.to_ascii_lowercase().replace('_', "").as_str())
    {
        *value = inner.take();
    }
    match name? {
        Value::Null => None,
        Value::String(name) => Some(name),
        other => Some(other.to_string()),
    }
}

/// The members of `D3D12_GRAPHICS_PIPELINE_STATE_DESC` and of `VkPipelineColorBlendStateCreateInfo`.
const PIPELINE_KEYS: &str = "pRootSignature VS PS DS HS GS StreamOutput BlendState SampleMask RasterizerState \
    DepthStencilState InputLayout IBStripCutValue PrimitiveTopologyType NumRenderTargets RTVFormats DSVFormat \
    SampleDesc NodeMask CachedPSO Flags";
const COLOUR_BLEND_KEYS: &str =
    "sType pNext flags logicOpEnable logicOp attachmentCount pAttachments attachments blendConstants";

/// A misspelt member would silently get its default.
fn check_keys(value: &Value, members: &str) -> Result<(), String> {
    let mut keys = value.as_object().into_iter().flat_map(|object| object.keys());
    match keys.find(|&key| members.split(' ').all(|member| member != key)) {
        Some(key) => Err(format!("unknown field {key:?}; expected one of {}", members.replace(' ', ", "))),
        None => Ok(()),
    }
}

fn content(value: Value) -> Result<Content, String> {
    if value.get("BlendState").is_some() {
        check_keys(&value, PIPELINE_KEYS)?;
        return direct3d::pipeline(&value);
    }
    if vulkan::is_colour_blend_state(&value) {
        check_keys(&value, COLOUR_BLEND_KEYS)?;
        return vulkan::colour_blend_state(&value);
    }
    if let Some(key) = value.as_object().filter(|_| !Finding::is_meant_by(&value)).and_then(json::foreign_key)
    {
        return Err(format!("unknown field {key}; {KINDS_TAKEN}"));
    }
    Ok(match read_input(value).map_err(|error| error.to_string())? {
        (Input::Case(mut case), api) => {
            case.api = api.unwrap_or(case.api);
            Content::Case(case, api.is_some())
        }
        (Input::Descriptor(Some(desc)), api) => Content::Pipeline(Box::new(Pipeline::of(desc, api))),
        (Input::Descriptor(None), _) => Content::Null,
    })
}

fn state(mut value: Value, line: Option<usize>) -> State {
    let name = take_name(&mut value);
    State::new(name, line, content(value).unwrap_or_else(Content::Unreadable))
}

pub(super) fn read(text: &str, visit: &mut dyn FnMut(State)) -> Result<(), String> {
    for (number, document) in json::parse_stream(text).enumerate() {
        let json::Document { line, value } = match document {
            Ok(document) => document,
            Err(error) if number == 0 => return Err(error.to_string()),
            Err(error) => {
                visit(State::new(None, None, Content::Unreadable(error.to_string())));
                continue;
            }
        };
        let Value::Array(items) = value else {
            match state(value, line) {
                State { line: None, content: Content::Unreadable(reason), .. } => return Err(reason),
                state => visit(state),
            }
            continue;
        };
        if items.is_empty() && line.is_none() {
            return Err("expected states, found an empty list".into());
        }
        let lines = line.map_or_else(|| json::item_lines(text), |line| vec![line; items.len()]);
        for (index, (item, line)) in items.into_iter().zip(lines).enumerate() {
            let mut state = state(item, Some(line));
            state.name.get_or_insert_with(|| format!("item {}", index + 1));
            visit(state);
        }
    }
    Ok(())
}
