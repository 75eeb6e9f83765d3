//! How people and baselines name devices.

use super::{
    DeviceIdentity, DriverPath,
    registry::{self, Registration},
    same_path,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{cmp::Ordering, fmt, str::FromStr};

/// A backend, optionally narrowed: `vulkan`, `wgpu:gl`, `vulkan:10de:2330:nvidia`, `vulkan@build/icd.json`.
///
/// Each part after the backend must be the device's API, one of its layers, its vendor or device id in hex, or
/// words of its name or its driver's. No part looks at a version, so a selector outlives driver upgrades. After
/// `@` comes the one file that the driver is loaded from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Selector {
    backend: String,
    parts: Vec<String>,
    path: Option<DriverPath>,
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
    /// Parses a selector, and refuses one whose backend blendfuzz does not have.
    pub fn registered(text: &str) -> Result<Self, String> {
        let selector: Self = text.parse()?;
        registry::find(&selector.backend).map(|_| selector).map_err(|error| error.0)
    }

    /// The name of the backend that it selects from.
    pub fn backend(&self) -> &str {
        &self.backend
    }

    /// The file that the driver must come from.
    pub fn path(&self) -> Option<&DriverPath> {
        self.path.as_ref()
    }

    /// The same devices, wherever their driver comes from.
    pub fn without_path(&self) -> Self {
        Self { path: None, ..self.clone() }
    }

    /// Whether it fits a device. Without a path, it fits wherever the driver came from.
    pub fn matches(&self, device: &DeviceIdentity) -> bool {
        let names = format!("-{}- -{}-", words_of(&device.name), words_of(&device.driver_name));
        let ids = [device.vendor_id, device.device_id].map(|id| format!("{id:04x}"));
        let fits = |part: &String| {
            *part == words_of(&device.api)
                || device.layers.iter().any(|layer| *part == words_of(&layer.name))
                || ids.contains(part)
                || names.contains(&format!("-{part}-"))
        };
        self.backend == words_of(&device.backend)
            && self.parts.iter().all(fits)
            && (self.path.is_none() || same_path(self.path(), device.path.as_ref()))
    }

    /// Whether it asks for a device. Without a path, it asks only for the environment's drivers.
    pub fn chooses(&self, device: &DeviceIdentity) -> bool {
        self.matches(device) && self.path.is_some() == device.path.is_some()
    }

    /// Whether it could select a device on an API, which it cannot if it names another.
    pub fn allows_api(&self, api: &str) -> bool {
        self.parts.iter().all(|part| part == api || registry::api_title(part).is_none())
    }

    /// Whether it fits a device, going by all but names.
    pub fn matches_model(&self, device: &DeviceIdentity) -> bool {
        let is_id = |part: &String| part.len() >= 4 && part.bytes().all(|digit| digit.is_ascii_hexdigit());
        let named_from = self.parts.iter().rposition(is_id).map_or(self.parts.len(), |last_id| last_id + 1);
        Self { parts: self.parts[..named_from].to_vec(), ..self.clone() }.matches(device)
    }

    /// Whether it asks for no more than a narrower selector says, and of the same file.
    pub fn covers(&self, narrower: &Self) -> bool {
        let said = |part: &String| {
            narrower.parts.iter().any(|other| format!("-{other}-").contains(&format!("-{part}-")))
        };
        self.backend == narrower.backend
            && self.parts.iter().all(said)
            && same_path(self.path(), narrower.path())
    }
}

impl Ord for Selector {
    fn cmp(&self, other: &Self) -> Ordering {
        let [own, theirs] =
            [self, other].map(|it| (registry::rank(&it.backend), &it.backend, &it.parts, &it.path));
        own.cmp(&theirs)
    }
}

impl PartialOrd for Selector {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<&Registration> for Selector {
    fn from(backend: &Registration) -> Self {
        Self { backend: backend.name.into(), parts: Vec::new(), path: None }
    }
}

impl DeviceIdentity {
    /// The selector for this GPU model, driver and stack, whatever their versions and wherever they came from.
    pub fn model(&self) -> Selector {
        let layers = self.installed_layers().map(|layer| words_of(&layer.name));
        let api = (self.api != self.backend).then(|| words_of(&self.api));
        let ids = [self.vendor_id, self.device_id].map(|id| format!("{id:04x}"));
        // OpenGL has no device ids, so there only the name tells models apart.
        let label = words_of(if self.device_id == 0 || self.driver_name.is_empty() {
            &self.name
        } else {
            &self.driver_name
        });
        let parts = layers.chain(api).chain(ids).chain([label]);
        Selector {
            backend: words_of(&self.backend),
            parts: parts.filter(|part| !part.is_empty() && !self.is_reference()).collect(),
            path: None,
        }
    }

    /// The selector that chooses this device: its model, and the path that it came from.
    pub fn selector(&self) -> Selector {
        Selector { path: self.path.clone(), ..self.model() }
    }

    /// Whether another device is of the same model, and came from another file.
    pub fn is_other_build_of(&self, other: &Self) -> bool {
        !same_path(self.path.as_ref(), other.path.as_ref()) && self.model() == other.model()
    }
}

impl FromStr for Selector {
    type Err = String;

    /// Takes any backend's name, since a file may come from a library user's own backend.
    fn from_str(text: &str) -> Result<Self, String> {
        let (device, path) = text.split_once('@').map_or((text, None), |(device, path)| (device, Some(path)));
        let mut parts = device.split(':').map(words_of);
        let backend = parts.next().unwrap_or_default();
        if backend.is_empty() || path == Some("") {
            return Err(format!(
                "expected a selector as `blendfuzz devices` prints it, and then optionally @PATH, found {text:?}"
            ));
        }
        let parts =
            parts.filter(|part| !part.is_empty()).map(|part| part.trim_start_matches("0x").to_owned());
        Ok(Self { backend, parts: parts.collect(), path: path.map(|path| DriverPath(path.into())) })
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
        let path = self.path.as_ref().map(|path| format!("@{path}")).unwrap_or_default();
        f.pad(&(self.parts.iter().fold(self.backend.clone(), |text, part| text + ":" + part) + &path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, vendor_id: u32, device_id: u32, driver_name: &str) -> DeviceIdentity {
        DeviceIdentity {
            vendor_id,
            device_id,
            driver_name: driver_name.into(),
            ..DeviceIdentity::new("vulkan", name, crate::case::RuleSet::Vulkan)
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

    #[test]
    fn a_path_is_kept_as_typed_and_picks_one_build() {
        let system = device("llvmpipe", 0x10005, 0, "llvmpipe");
        let built = DeviceIdentity { path: Some(DriverPath("My Build@2/ICD.json".into())), ..system.clone() };
        assert_eq!(built.selector().to_string(), "vulkan:10005:0000:llvmpipe@My Build@2/ICD.json");
        assert_eq!(built.selector().to_string().parse(), Ok(built.selector()));
        let respelt: Selector = "vulkan@./My Build@2//ICD.json".parse().unwrap();
        assert!(respelt.chooses(&built) && !respelt.matches(&system));
        assert!(system.selector().matches(&built) && !system.selector().chooses(&built));
        assert!(["vulkan@", "@icd.json", "vulcan"].iter().all(|text| Selector::registered(text).is_err()));
    }
}
