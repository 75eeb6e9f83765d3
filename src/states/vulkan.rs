//! Vulkan's pipelines in JSON. GFXReconstruct writes names and keeps the `p` of pointers; Fossilize writes numbers
//! and drops it.

use super::Content;
use crate::{
    case::{Colour, DynamicState, json},
    desc::{BlendDesc, Bool, LogicOp, Operand, RenderTargetBlendDesc, TARGET_SLOTS, Weight, vulkan},
    format::Format,
    generate::Pipeline,
};
use rustc_hash::FxHashMap;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Gfxreconstruct,
    Fossilize,
}

/// The members of `VkDynamicState` that bear on blending, with their numbers.
const DYNAMIC: [(&str, u32, DynamicState); 10] = [
    ("BLEND_CONSTANTS", 4, DynamicState::BLEND_FACTOR),
    ("LOGIC_OP_EXT", 1_000_377_003, DynamicState::LOGIC_OP),
    ("RASTERIZATION_SAMPLES_EXT", 1_000_455_005, DynamicState::SAMPLES),
    ("SAMPLE_MASK_EXT", 1_000_455_006, DynamicState::SAMPLE_MASK),
    ("ALPHA_TO_COVERAGE_ENABLE_EXT", 1_000_455_007, DynamicState::ALPHA_TO_COVERAGE),
    ("LOGIC_OP_ENABLE_EXT", 1_000_455_009, DynamicState::LOGIC_OP_ENABLE),
    ("COLOR_BLEND_ENABLE_EXT", 1_000_455_010, DynamicState::BLEND_ENABLE),
    ("COLOR_BLEND_EQUATION_EXT", 1_000_455_011, DynamicState::EQUATION),
    ("COLOR_WRITE_MASK_EXT", 1_000_455_012, DynamicState::WRITE_MASK),
    ("COLOR_BLEND_ADVANCED_EXT", 1_000_455_018, DynamicState::EQUATION),
];
/// The first of the ops of `VK_EXT_blend_operation_advanced`.
const FIRST_ADVANCED_OP: u32 = 1_000_148_000;

/// Why a pipeline gives no state to draw.
enum Obstacle {
    Inexpressible(String),
    Unreadable(String),
}

impl Obstacle {
    fn in_member(name: &str) -> impl Fn(json::ReadError) -> Self {
        move |error| Self::Unreadable(format!("{name}: {error}"))
    }

    fn content(result: Result<Pipeline, Self>) -> Result<Content, String> {
        match result {
            Ok(pipeline) => Ok(Content::Pipeline(Box::new(pipeline))),
            Err(Self::Inexpressible(reason)) => Ok(Content::Inexpressible(reason)),
            Err(Self::Unreadable(reason)) => Err(reason),
        }
    }
}

/// The items of a list. An empty one may be written as null, or left out.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A member that is a pointer, by its name without the `p`.
fn pointee<'a>(value: &'a Value, name: &str) -> &'a Value {
    value.get(name).unwrap_or_else(|| &value[format!("p{}{}", name[..1].to_uppercase(), &name[1..])])
}

/// The structs that extend one: a list, or each inside the one before.
fn chain(value: &Value) -> Vec<&Value> {
    match &value["pNext"] {
        Value::Array(links) => links.iter().collect(),
        first => std::iter::successors(Some(first), |link| link.get("pNext")).collect(),
    }
}

fn flag(value: &Value, name: &str) -> Result<bool, Obstacle> {
    let read = |flag| json::boolean(flag).map_err(Obstacle::in_member(name));
    value.get(name).map_or(Ok(false), read)
}

/// The formats of each subpass's colour attachments in a render pass. An unused one is `VK_FORMAT_UNDEFINED`.
pub(super) fn subpass_formats(pass: &Value) -> Vec<Vec<Value>> {
    let format = |reference: &Value| {
        let index = json::unsigned(&reference["attachment"]).unwrap_or(u32::MAX) as usize;
        items(pointee(pass, "attachments")).get(index).map_or(0.into(), |it| it["format"].clone())
    };
    let formats = |subpass| items(pointee(subpass, "colorAttachments")).iter().map(format).collect();
    items(pointee(pass, "subpasses")).iter().map(formats).collect()
}

fn format(value: &Value) -> Result<Option<Format>, Obstacle> {
    let number = json::unsigned(value).ok();
    if number == Some(0) || value == "VK_FORMAT_UNDEFINED" {
        return Ok(None);
    }
    let name = value.as_str().and_then(|name| name.strip_prefix("VK_FORMAT_"));
    match (number, name) {
        (Some(number), _) => Format::from_vulkan_number(number),
        (_, Some(name)) => Format::from_vulkan_name(name),
        _ => return Err(Obstacle::Unreadable(format!("expected a VkFormat, found {value}"))),
    }
    .map(Some)
    .ok_or_else(|| Obstacle::Inexpressible(format!("only Vulkan has VkFormat {value}")))
}

fn entry(index: usize, attachment: &Value) -> Result<RenderTargetBlendDesc, Obstacle> {
    let op = &attachment["colorBlendOp"];
    let is_advanced = op.as_str().is_some_and(|name| name.ends_with("_EXT"))
        || json::unsigned(op).is_ok_and(|number| number >= FIRST_ADVANCED_OP);
    match json::from_value(attachment.clone()) {
        Ok(entry) => Ok(entry),
        Err(_) if is_advanced && flag(attachment, "blendEnable")? => {
            Err(Obstacle::Inexpressible(format!("only Vulkan has the advanced blend op {op}")))
        }
        // Programs leave anything in the fields that are ignored.
        Err(_)
            if ["blendEnable", "colorWriteMask"].iter().all(|key| attachment.get(key).is_some())
                && !flag(attachment, "blendEnable")? =>
        {
            json::from_value(serde_json::json!({ "colorWriteMask": attachment["colorWriteMask"] }))
                .map_err(Obstacle::in_member(&format!("attachment {index}")))
        }
        Err(error) => Err(Obstacle::in_member(&format!("attachment {index}"))(error)),
    }
}

fn logic_op(value: &Value) -> Result<LogicOp, Obstacle> {
    let op = match json::unsigned(value) {
        Ok(number) => vulkan::LOGIC_OPS.get(number as usize).copied(),
        Err(_) => value.as_str().and_then(|name| json::named::<LogicOp>(name).ok()),
    };
    op.ok_or_else(|| Obstacle::Unreadable(format!("logicOp: expected a VkLogicOp, found {value}")))
}

fn reads_constant(blend: &BlendDesc) -> bool {
    let blending = blend.entries_in_use().iter().filter(|entry| entry.BlendEnable.get());
    let mut factors =
        blending.flat_map(|entry| [entry.colour(), entry.alpha()]).flat_map(|it| [it.src, it.dest]);
    factors.any(|factor| {
        matches!(
            factor.weight(0),
            Weight::Plain(Operand::Constant, _) | Weight::Inverse(Operand::Constant, _)
        )
    })
}

/// A `VkPipelineColorBlendStateCreateInfo`.
fn blending(state: &Value) -> Result<Pipeline, Obstacle> {
    let attachments = items(pointee(state, "attachments"));
    if attachments.len() > TARGET_SLOTS {
        return Err(Obstacle::Inexpressible("only Vulkan allows more than 8 targets".into()));
    }
    let mut entries: Vec<_> =
        attachments.iter().enumerate().map(|(index, it)| entry(index, it)).collect::<Result<_, _>>()?;
    let enables = chain(state).into_iter().flat_map(|link| items(pointee(link, "colorWriteEnables")));
    for (entry, enable) in entries.iter_mut().zip(enables) {
        if !json::boolean(enable).map_err(Obstacle::in_member("colorWriteEnables"))? {
            entry.RenderTargetWriteMask = 0;
        }
    }
    if flag(state, "logicOpEnable")? {
        let op = logic_op(&state["logicOp"])?;
        entries.iter_mut().for_each(|entry| (entry.LogicOpEnable, entry.LogicOp) = (Bool::TRUE, op.into()));
    }
    let blend = BlendDesc::of_entries(&entries);
    let constant = match state.get("blendConstants").filter(|_| reads_constant(&blend)) {
        None => None,
        Some(value) => Some(json::from_value(value.clone()).map_err(Obstacle::in_member("blendConstants"))?),
    };
    Ok(Pipeline { blend_factor: constant.map(|it| Colour::from_floats(it).0), ..Pipeline::of(blend, None) })
}

pub(super) fn is_colour_blend_state(value: &Value) -> bool {
    pointee(value, "attachments").is_array()
}

pub(super) fn colour_blend_state(state: &Value) -> Result<Content, String> {
    Obstacle::content(blending(state))
}

fn dynamic_state(info: &Value) -> DynamicState {
    let state = pointee(info, "dynamicState");
    let listed = items(state.get("dynamicState").unwrap_or(&state["pDynamicStates"]));
    let is_listed = |name: &str, number: u32| {
        let is_named =
            |it: &Value| it.as_str().and_then(|it| it.strip_prefix("VK_DYNAMIC_STATE_")) == Some(name);
        listed.iter().any(|it| is_named(it) || json::unsigned(it) == Ok(number))
    };
    DYNAMIC
        .into_iter()
        .filter(|&(name, number, _)| is_listed(name, number))
        .map(|(.., piece)| piece)
        .collect()
}

/// Adds a `VkPipelineMultisampleStateCreateInfo`, less what commands set.
fn add_multisampling(pipeline: &mut Pipeline, state: &Value) -> Result<(), Obstacle> {
    pipeline.alpha_to_one = flag(state, "alphaToOneEnable")?;
    pipeline.blend.AlphaToCoverageEnable = flag(state, "alphaToCoverageEnable")?.into();
    pipeline.per_sample = flag(state, "sampleShadingEnable")?;
    let dynamic = pipeline.dynamic;
    if let Some(samples) =
        state.get("rasterizationSamples").filter(|_| !dynamic.contains(DynamicState::SAMPLES))
    {
        let named =
            samples.as_str().and_then(|name| name.strip_prefix("VK_SAMPLE_COUNT_")?.strip_suffix("_BIT"));
        let count = json::unsigned(&named.map_or_else(|| samples.clone(), Value::from));
        pipeline.samples = Some(count.map_err(Obstacle::in_member("rasterizationSamples"))?);
    }
    let mask =
        items(pointee(state, "sampleMask")).first().filter(|_| !dynamic.contains(DynamicState::SAMPLE_MASK));
    pipeline.sample_mask = mask.map(json::unsigned).transpose().map_err(Obstacle::in_member("sampleMask"))?;
    Ok(())
}

/// A `VkGraphicsPipelineCreateInfo`, unless it has no colour attachments of its own. `passes` has each render
/// pass's [`subpass_formats`], under the JSON of its handle. Without its render pass, a pipeline has no formats.
pub(super) fn pipeline(
    info: &Value,
    passes: &FxHashMap<String, Vec<Vec<Value>>>,
    dialect: Dialect,
) -> Result<Option<Content>, String> {
    let (state, dynamic) = (pointee(info, "colorBlendState"), dynamic_state(info));
    // For the constant and the samples, values can be supplied. For the rest they would be made up.
    let mut unknown =
        dynamic - DynamicState::BLEND_FACTOR - DynamicState::SAMPLES - DynamicState::SAMPLE_MASK;
    if !unknown.contains(DynamicState::LOGIC_OP_ENABLE) && !flag(state, "logicOpEnable").unwrap_or(true) {
        unknown -= DynamicState::LOGIC_OP;
    }
    if !unknown.is_empty() {
        let pieces = Vec::from_iter(unknown.iter_names().map(|(name, _)| name.to_ascii_lowercase()));
        let reason = format!("commands set its {}, and only pipelines are read", pieces.join(", "));
        return Ok(Some(Content::Inexpressible(reason)));
    }
    if items(pointee(state, "attachments")).is_empty() {
        return Ok(None);
    }
    let subpass = json::unsigned(&info["subpass"]).unwrap_or(0) as usize;
    let formats = match passes.get(&info["renderPass"].to_string()) {
        Some(subpasses) => subpasses.get(subpass).map(Vec::as_slice),
        None => chain(info)
            .into_iter()
            .map(|link| items(pointee(link, "colorAttachmentFormats")))
            .find(|it| !it.is_empty()),
    };
    let read = || {
        let mut pipeline = Pipeline { dynamic, ..blending(state)? };
        // Fossilize writes zeros in place of a constant that only an inverse factor reads.
        let is_lost = |constant: &[u32; 4]| dialect == Dialect::Fossilize && *constant == [0; 4];
        pipeline
            .blend_factor
            .take_if(|constant| dynamic.contains(DynamicState::BLEND_FACTOR) || is_lost(constant));
        add_multisampling(&mut pipeline, pointee(info, "multisampleState"))?;
        pipeline.formats = formats.map(|formats| formats.iter().map(format).collect()).transpose()?;
        Ok(pipeline)
    };
    Obstacle::content(read()).map(Some)
}
