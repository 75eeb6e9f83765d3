//! How people and baselines name devices.

use super::{BackendKind, DeviceIdentity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A backend, optionally narrowed: `vulkan`, `wgpu:gl`, `vulkan:10de:2330:nvidia`.
///
/// Each part after the backend must be the device's API, its vendor or device id in hex, or words of
/// its name or its driver's. No part looks at a version, so a selector outlives driver upgrades.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Selector {
    backend: BackendKind,
    parts: Vec<String>,
}

/// A name as lowercase words joined by hyphens, without the brackets that hold its versions.
fn words_of(name: &str) -> String {
    let mut depth = 0;
    let outside = name
        .replace(|letter: char| letter.is_control(), " ")
        .chars()
        .filter(|letter| {
            depth += i32::from(*letter == '(');
            let keep = depth == 0;
            depth -= i32::from(*letter == ')' && depth > 0);
            keep
        })
        .collect::<String>()
        .to_lowercase();
    outside
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

impl Selector {
    /// The backend that it selects from.
    pub fn backend(&self) -> BackendKind {
        self.backend
    }

    /// Whether it selects a device.
    pub fn matches(&self, device: &DeviceIdentity) -> bool {
        let names = format!("-{}- -{}-", words_of(&device.name), words_of(&device.driver_name));
        let ids = [device.vendor_id, device.device_id].map(|id| format!("{id:04x}"));
        let fits =
            |part: &String| *part == device.api || ids.contains(part) || names.contains(&format!("-{part}-"));
        self.backend == device.backend && self.parts.iter().all(fits)
    }

    /// Whether it selects a device, going by backend, API and ids and not by any name.
    pub fn matches_model(&self, device: &DeviceIdentity) -> bool {
        let is_id = |part: &String| part.len() >= 4 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
        let named_from = self.parts.iter().rposition(is_id).map_or(self.parts.len(), |last_id| last_id + 1);
        Self { backend: self.backend, parts: self.parts[..named_from].to_vec() }.matches(device)
    }

    /// Whether it asks for no more than a narrower selector says.
    pub fn covers(&self, narrower: &Self) -> bool {
        let said = |part: &String| {
            narrower.parts.iter().any(|other| format!("-{other}-").contains(&format!("-{part}-")))
        };
        self.backend == narrower.backend && self.parts.iter().all(said)
    }
}

impl From<BackendKind> for Selector {
    fn from(backend: BackendKind) -> Self {
        Self { backend, parts: Vec::new() }
    }
}

impl DeviceIdentity {
    /// The selector for this GPU model, driver and backend, whatever their versions.
    pub fn selector(&self) -> Selector {
        if self.backend == BackendKind::Cpu {
            return self.backend.into();
        }
        let api = (self.backend == BackendKind::Wgpu).then(|| self.api.clone());
        let ids = [self.vendor_id, self.device_id].map(|id| format!("{id:04x}"));
        // OpenGL has no device ids, so there only the name tells models apart.
        let label = words_of(if self.device_id == 0 || self.driver_name.is_empty() {
            &self.name
        } else {
            &self.driver_name
        });
        Selector {
            backend: self.backend,
            parts: api.into_iter().chain(ids).chain([label]).filter(|part| !part.is_empty()).collect(),
        }
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(':').map(words_of);
        let first = parts.next().unwrap_or_default();
        let backend = BackendKind::ALL.iter().find(|backend| backend.name() == first);
        let backend = *backend.ok_or_else(|| format!("expected vulkan, wgpu or cpu, optionally narrowed as `blendfuzz devices` prints it, found {text:?}"))?;
        let parts =
            parts.filter(|part| !part.is_empty()).map(|part| part.trim_start_matches("0x").to_owned());
        Ok(Self { backend, parts: parts.collect() })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.to_string()
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.parts.iter().fold(self.backend.to_string(), |text, part| text + ":" + part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, vendor_id: u32, device_id: u32, driver_name: &str) -> DeviceIdentity {
        DeviceIdentity {
            backend: BackendKind::Vulkan,
            api: "vulkan".into(),
            name: name.into(),
            vendor_id,
            device_id,
            driver_name: driver_name.into(),
            driver_version: "1".into(),
            driver_info: String::new(),
            backend_version: String::new(),
            software: false,
        }
    }

    #[test]
    fn a_selector_outlives_versions_and_keeps_models_apart() {
        let old = device("llvmpipe (LLVM 15.0.6, 256 bits)", 0x10005, 0, "llvmpipe");
        let new = device("llvmpipe (LLVM 21.1.0, 256 bits)", 0x10005, 0, "llvmpipe");
        let gpu = device("NVIDIA H100 80GB HBM3", 0x10de, 0x2330, "NVIDIA");
        assert_eq!(old.selector().to_string(), "vulkan:10005:0000:llvmpipe");
        assert!(old.selector().matches(&new) && !old.selector().matches(&gpu));
        assert!(!gpu.selector().matches(&device("NVIDIA H200", 0x10de, 0x2335, "NVIDIA")));
        assert_eq!(gpu.selector().to_string().parse(), Ok(gpu.selector()));
        for (text, selects) in
            [("Vulkan:H100", true), ("vulkan:0x10de", true), ("vulkan:h10", false), ("wgpu", false)]
        {
            assert_eq!(text.parse::<Selector>().unwrap().matches(&gpu), selects, "{text}");
        }
        assert!(!"vulkan:llvm-15".parse::<Selector>().unwrap().matches(&old));
    }
}
