//! Which device a result came from.

use super::{
    DriverPath,
    registry::{self, Registration, Role},
    same_path,
};
use crate::case::RuleSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::Error};
use serde_json::{Map, Value, json};

/// Software that translates a backend's calls on their way to the driver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StackLayer {
    /// Its name, in lowercase.
    pub name: String,
    /// Its version.
    pub version: String,
}

/// A device, its driver, and the stack of software that reaches it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self")]
#[schemars(rename = "DeviceIdentity")]
#[non_exhaustive]
pub struct DeviceIdentity {
    /// The backend's name.
    pub backend: String,
    /// What lies between the backend and the driver, from the top down.
    #[serde(default)]
    pub layers: Vec<StackLayer>,
    /// The API by which the driver is called, such as `vulkan` or `gl`.
    pub api: String,
    /// The device's name.
    pub name: String,
    /// Its PCI or Khronos vendor id.
    pub vendor_id: u32,
    /// Its device id.
    pub device_id: u32,
    /// The driver's name.
    pub driver_name: String,
    /// The driver's version, as its vendor writes it.
    pub driver_version: String,
    /// Vulkan's `driverInfo`, which tells apart builds that give the same version.
    pub driver_info: String,
    /// The file that the driver came from, if a selector named one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<DriverPath>,
    /// The version of the library or API that the backend is built on.
    pub backend_version: String,
    /// Whether the driver runs on the CPU.
    pub software: bool,
    /// Whether the driver compiles code for each new state, which makes states dear and pixels cheap.
    pub compiles_each_state: bool,
    /// The rules that judge the device.
    pub rules: RuleSet,
}

impl DeviceIdentity {
    /// A software device with no layers, ids or versions. Set the other fields that apply.
    pub fn new(backend: &str, name: &str, rules: RuleSet) -> Self {
        Self {
            backend: backend.into(),
            layers: Vec::new(),
            api: backend.into(),
            name: name.into(),
            vendor_id: 0,
            device_id: 0,
            driver_name: String::new(),
            driver_version: String::new(),
            driver_info: String::new(),
            path: None,
            backend_version: String::new(),
            software: true,
            compiles_each_state: false,
            rules,
        }
    }

    /// What its backend says of itself, unless that is a library user's own.
    #[doc(hidden)]
    pub fn registration(&self) -> Option<&'static Registration> {
        registry::find(&self.backend).ok()
    }

    /// Whether it is blendfuzz's own code, and no driver.
    #[doc(hidden)]
    pub fn is_reference(&self) -> bool {
        self.registration().is_some_and(|backend| backend.role == Role::Reference)
    }

    /// The layers that are not the backend itself, and so can be replaced like a driver.
    #[doc(hidden)]
    pub fn installed_layers(&self) -> impl Iterator<Item = &StackLayer> {
        self.layers.iter().filter(|layer| layer.name != self.backend)
    }

    /// What tells this build of the driver, and of any layers installed on it, from others.
    pub fn driver_build(&self) -> String {
        let parts = match self.driver_info.as_str() {
            info if info.contains(&self.driver_version) => vec![info],
            info => vec![&self.driver_version, info],
        };
        let layers = self.installed_layers().map(|layer| format!("{} {} on ", layer.name, layer.version));
        (String::from_iter(layers) + parts.join(" ").trim()).replace(char::is_control, " ")
    }

    /// Whether two devices end in the same build of the same driver, whatever lies above it.
    #[doc(hidden)]
    pub fn shares_driver_with(&self, other: &Self) -> bool {
        let file = |device: &Self| device.path.clone().filter(DriverPath::names_driver);
        same_path(file(self).as_ref(), file(other).as_ref())
            && (&self.api, self.vendor_id, self.device_id) == (&other.api, other.vendor_id, other.device_id)
            && (&self.name, &self.driver_info) == (&other.name, &other.driver_info)
    }

    /// The same driver as its own API's backend would list it, if installed layers lie over it.
    #[doc(hidden)]
    pub fn bare_driver(&self) -> Option<Self> {
        let path = self.path.clone().filter(DriverPath::names_driver);
        self.installed_layers().next().map(|_| Self {
            backend: self.api.clone(),
            layers: Vec::new(),
            path,
            ..self.clone()
        })
    }

    /// Whether another device's stack is the lower part of this one's, or all of it.
    #[doc(hidden)]
    pub fn rests_on(&self, lower: &Self) -> bool {
        self.shares_driver_with(lower) && self.layers.ends_with(&lower.layers)
    }
}

/// Earlier files have no `rules`, `layers` or `compiles_each_state`, which followed from the three backends
/// that there were.
fn migrate(stored: &mut Map<String, Value>) {
    let is_set = |key| stored.get(key) == Some(&Value::Bool(true));
    let text = |key| stored.get(key).and_then(Value::as_str).unwrap_or_default();
    let wgpu = json!({ "name": "wgpu", "version": text("backend_version").trim_start_matches("wgpu ") });
    let (rules, layers, compiles) = match text("backend") {
        "vulkan" if is_set("finite_math") => (RuleSet::VulkanFiniteMath, json!([]), is_set("software")),
        "vulkan" => (RuleSet::Vulkan, json!([]), is_set("software")),
        "wgpu" => (RuleSet::WebGpu, json!([wgpu]), is_set("software")),
        "cpu" => (RuleSet::Direct3d, json!([]), false),
        _ => return,
    };
    for (key, value) in
        [("rules", json!(rules)), ("layers", layers), ("compiles_each_state", json!(compiles))]
    {
        stored.entry(key).or_insert(value);
    }
}

impl Serialize for DeviceIdentity {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for DeviceIdentity {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut stored = Map::deserialize(deserializer)?;
        migrate(&mut stored);
        let (value, mut track) = (Value::Object(stored), serde_path_to_error::Track::new());
        let read = Self::deserialize(serde_path_to_error::Deserializer::new(value, &mut track));
        read.map_err(|error| D::Error::custom(serde_path_to_error::Error::new(track.path(), error)))
    }
}
