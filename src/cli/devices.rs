//! `blendfuzz devices`.

use super::{
    Failure, Supervision,
    output::{complain, say, say_json},
};
use crate::{
    backend::{DeviceIdentity, OpenOptions, registry},
    desc::Enumeration,
    format::Format,
    lower::Capabilities,
    report::{self, Status},
    worker::{Executor, Halt},
};

/// A device on one line, as every command names it.
pub(super) fn describe(device: &DeviceIdentity) -> String {
    let driver = if device.driver_info.is_empty() { &device.driver_version } else { &device.driver_info };
    let kind = if device.software && !device.is_reference() { "software" } else { "" };
    let parts: Vec<_> = [&device.name, driver, kind].into_iter().filter(|part| !part.is_empty()).collect();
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

pub(super) fn list(json: bool) -> Result<Status, Failure> {
    let launcher = Supervision::default().launcher()?;
    let discovery = launcher.discover(registry::ALL)?;
    discovery.remarks.iter().for_each(complain);
    discovery.unlisted.iter().for_each(|unlisted| complain(format_args!("error: {}", unlisted.reason)));
    let (mut listed, mut has_driver) = (Vec::new(), false);
    for device in &discovery.devices {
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
        has_driver |= !device.identity.is_reference();
    }
    if json {
        say_json(&listed)?;
    }
    if !has_driver {
        return Err(Failure::not_done(registry::no_default_device()));
    }
    Ok(Status::of(false, !discovery.unlisted.is_empty() || listed.len() < discovery.devices.len()))
}
