//! Direct3D 12's pipeline descriptions, as GFXReconstruct writes them.

use super::{Content, vulkan::items};
use crate::{
    case::{Api, json},
    desc::{BlendDesc, TARGET_SLOTS},
    generate::Pipeline,
};
use serde_json::Value;

/// Puts the number in place of each value that is no member of its enumeration, which GFXReconstruct writes
/// as `Unhandled D3D12_BLEND (0)`. Zeroed entries are full of those.
fn with_numbers(value: &Value) -> Value {
    match value {
        Value::String(text) if text.starts_with("Unhandled ") => {
            let digits = text.rsplit_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
            digits.and_then(|digits| digits.parse::<i64>().ok()).map_or_else(|| value.clone(), Value::from)
        }
        Value::Array(items) => items.iter().map(with_numbers).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, item)| (key.clone(), with_numbers(item))).collect()
        }
        _ => value.clone(),
    }
}

/// A member that may be absent.
fn number(value: &Value, what: &str) -> Result<Option<u32>, String> {
    let read = || json::unsigned(value).map_err(|error| format!("{what}: {error}"));
    (!value.is_null()).then(read).transpose()
}

fn blend(value: &Value) -> Result<BlendDesc, String> {
    json::from_value(with_numbers(value)).map_err(|error| format!("BlendState: {error}"))
}

fn content(
    mut pipeline: Pipeline,
    formats: &Value,
    count: &Value,
    samples: &Value,
) -> Result<Content, String> {
    if !(formats.is_null() || formats.is_array()) {
        return Err("RTVFormats: expected a list of formats".into());
    }
    if !(samples.is_null() || samples.is_object()) {
        return Err(r#"SampleDesc: expected an object such as { "Count": 4 }"#.into());
    }
    pipeline.num_render_targets = number(count, "NumRenderTargets")?;
    pipeline.samples = number(&samples["Count"], "SampleDesc.Count")?;
    if formats.is_null() {
        return Ok(Content::Pipeline(Box::new(pipeline)));
    }
    let mut bound = Vec::new();
    for (slot, format) in items(formats).iter().enumerate() {
        bound.push(match json::format_of(&with_numbers(format)) {
            Ok(format) if slot < TARGET_SLOTS => format,
            Ok(_) => return Err("RTVFormats: expected at most 8 formats".into()),
            Err(_) if format.as_str().is_some_and(|name| name.starts_with("DXGI_FORMAT_")) => {
                return Ok(Content::Inexpressible(format!(
                    "{format} is no render-target format that a case has"
                )));
            }
            Err(error) => return Err(format!("RTVFormats[{slot}]: {error}")),
        });
    }
    bound.truncate(bound.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    Ok(Content::Pipeline(Box::new(Pipeline { formats: Some(bound), ..pipeline })))
}

/// A `D3D12_GRAPHICS_PIPELINE_STATE_DESC`.
pub(super) fn pipeline(desc: &Value) -> Result<Content, String> {
    let pipeline = Pipeline {
        sample_mask: number(&desc["SampleMask"], "SampleMask")?,
        ..Pipeline::of(blend(&desc["BlendState"])?, Some(Api::D3d12))
    };
    content(pipeline, &desc["RTVFormats"], &desc["NumRenderTargets"], &desc["SampleDesc"])
}

/// A `D3D12_PIPELINE_STATE_STREAM_DESC`, unless it has no targets. A subobject that the stream lacks is null, and
/// has its default. The sample mask is not written.
pub(super) fn stream(desc: &Value) -> Result<Option<Content>, String> {
    let targets = &desc["render_target_formats"];
    if targets.is_null() {
        return Ok(None);
    }
    let blend = if desc["blend"].is_null() { BlendDesc::default() } else { blend(&desc["blend"])? };
    let samples = Some(&desc["sample_desc"]).filter(|samples| !samples.is_null());
    let single = serde_json::json!({ "Count": 1 });
    let pipeline = Pipeline::of(blend, Some(Api::D3d12));
    content(pipeline, &targets["RTFormats"], &targets["NumRenderTargets"], samples.unwrap_or(&single))
        .map(Some)
}
