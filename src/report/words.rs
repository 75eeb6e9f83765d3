//! Counts, fields and devices, as people say them.

use crate::{
    backend::{DeviceIdentity, registry},
    bug,
    field::Field,
};
use std::fmt;

/// A number with its thousands set apart.
pub fn thousands(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// A count with its noun, which takes an `s` unless there is one.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// A field of a case, for someone who does not know its stored name.
pub fn field_in_words(field: Field) -> String {
    let words = match field {
        Field::Start => "whether the target is cleared or uploaded",
        Field::UnboundSlot => "whether a lower slot is unbound",
        Field::PerSample => "per-sample shading",
        Field::Scissor => "whether a scissor is used",
        Field::Output => "whether the shader has an output",
        Field::Source => "where the shader gets its colour",
        Field::SpareOutput => "whether the shader has a spare output",
        Field::SecondSource => "whether the shader has its second source",
        Field::AlphaToOne => "alpha-to-one",
        Field::ColourWriteEnable => "the colour write enable",
        Field::DepthWrite => "whether depth is written",
        Field::DepthExport => "whether depth is exported",
        Field::Aspect => "whether the target is colour or depth",
        Field::Boundary => "where passes begin",
        _ => bug::noun(field),
    };
    words
        .strip_prefix("dynamic.")
        .map_or(words.into(), |piece| format!("dynamic {}", piece.replace('_', " ")))
}

/// A device in few enough words for a heading or a row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceLabel {
    /// What its developers call it.
    pub name: String,
    /// Its driver's version.
    pub version: String,
    /// The layers and the API that reach it, such as "wgpu 31 on GL".
    pub route: String,
}

impl DeviceLabel {
    /// The label of a device.
    pub fn of(device: &DeviceIdentity) -> Self {
        // Mesa's software drivers both report their rasterizer's name, and the version of LLVM.
        let name = match (device.name.starts_with("llvmpipe ("), device.api.as_str()) {
            (true, "vulkan") => "lavapipe",
            (true, _) => "llvmpipe",
            (false, _) => &device.name,
        };
        let version =
            if device.driver_info.is_empty() { &device.driver_version } else { &device.driver_info };
        let layers = device.layers.iter().map(|layer| {
            let (release, _build) = layer.version.split_once('(').unwrap_or((&layer.version, ""));
            format!("{} {release}", layer.name).trim().to_owned()
        });
        let api = registry::api_title(&device.api).unwrap_or(&device.api);
        let route = Vec::from_iter(layers.chain([api.into()])).join(" on ");
        Self { name: name.into(), version: version.clone(), route }
    }
}

impl fmt::Display for DeviceLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.route, &self.name, &self.version].map(String::as_str);
        f.write_str(&Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", "))
    }
}
