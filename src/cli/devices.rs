//! `blendfuzz devices`.

use super::{
    Failure, Supervision,
    output::{complain, say, say_json},
};
use crate::{
    backend::{
        DeviceIdentity, OpenOptions, Selector,
        registry::{self, Role},
    },
    campaign,
    desc::Enumeration,
    format::Format,
    lower::Capabilities,
    report::{self, Status},
    worker::{Device, Executor, Halt, Launcher},
};

/// A device on one line, as every command names it.
pub(super) fn describe(device: &DeviceIdentity) -> String {
    let driver = if device.driver_info.is_empty() { &device.driver_version } else { &device.driver_info };
    let kind = if device.software && !device.is_reference() { "software" } else { "" };
    let layers = Vec::from_iter(
        device.installed_layers().map(|layer| format!("through {} {}", layer.name, layer.version)),
    );
    let layers = layers.join(", ");
    let parts: Vec<_> =
        [&device.name, driver, kind, &layers].into_iter().filter(|part| !part.is_empty()).collect();
    format!("{}  {}", device.selector(), parts.join(", "))
}

fn details(capabilities: &Capabilities) -> String {
    let list = |names: Vec<String>| if names.is_empty() { "none".into() } else { names.join(", ") };
    let blendable = Format::ALL.iter().filter(|format| format.is_drawn() && format.is_blendable());
    let lacking =
        blendable.filter(|format| !capabilities.formats.get(format).is_some_and(|support| support.blend));

    [
        ("formats", format!("{}, on up to {} targets", capabilities.formats.len(), capabilities.max_targets)),
        ("cannot blend natively", list(lacking.map(ToString::to_string).collect())),
        ("samples", list(capabilities.sample_counts().map(|count| count.to_string()).collect())),
        ("features", list(capabilities.features.iter().map(|feature| format!("{feature:?}")).collect())),
        ("dynamic state", list(report::dynamic_names(capabilities.dynamic))),
    ]
    .map(|(name, value)| format!("\n    {name}: {value}"))
    .concat()
}

/// List the devices that can be tested, and what each supports
#[derive(clap::Args)]
pub(super) struct Devices {
    /// List only these; except on Windows, d3d11 and d3d12 are listed only when named here
    #[arg(long = "device", value_name = "SEL[@PATH]", value_parser = Selector::registered)]
    devices: Vec<Selector>,
}

impl Devices {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let launcher = Supervision::default().launcher()?;
        if !self.devices.is_empty() {
            let selection = campaign::select(&launcher, &self.devices)?;
            return list(&launcher, &selection.chosen, &selection.problems(), json);
        }
        let usual =
            Vec::from_iter(registry::ALL.iter().copied().filter(|backend| backend.role != Role::OnRequest));
        let discovery = launcher.discover(&usual)?;
        discovery.remarks.iter().for_each(complain);
        let mut problems = Vec::from_iter(discovery.unlisted.into_iter().map(|unlisted| unlisted.reason));
        if discovery.devices.iter().all(|device| device.identity.is_reference()) {
            problems.push(registry::no_default_device());
        }
        list(&launcher, &discovery.devices, &problems, json)
    }
}

fn list(launcher: &Launcher, devices: &[Device], problems: &[String], json: bool) -> Result<Status, Failure> {
    problems.iter().for_each(|problem| complain(format_args!("error: {problem}")));
    let mut listed = Vec::new();
    for device in devices {
        let capabilities = match launcher.open(device, OpenOptions::default()) {
            Ok(executor) => executor.capabilities().clone(),
            Err(Halt::Broken(reason)) => {
                complain(format_args!("error: {}: {reason}", device.identity.selector()));
                continue;
            }
            Err(halt) => return Err(halt.into()),
        };
        if !json {
            say(describe(&device.identity) + &details(&capabilities))?;
        }
        let mut entry = serde_json::json!(device.identity);
        entry["selector"] = serde_json::json!(device.identity.selector());
        entry["abilities"] = serde_json::json!(report::abilities(&capabilities));
        listed.push(entry);
    }
    if json {
        say_json(&listed)?;
    }
    Ok(Status::of(false, !problems.is_empty() || listed.len() < devices.len()))
}
