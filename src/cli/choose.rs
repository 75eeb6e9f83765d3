//! Chooses the devices that one case or finding is drawn on.

use super::{Failure, input::Drawable, output::complain};
use crate::{
    backend::{DeviceIdentity, Selector, registry},
    campaign::{self, Selection},
    report::{Finding, Sighting, device_options},
    worker::{Device, Launcher},
};

/// The models of a finding's devices. Their paths are left out, since a file must not choose what code is loaded.
fn models_of<'a>(devices: impl Iterator<Item = &'a DeviceIdentity> + Clone) -> Vec<Selector> {
    let options = device_options(devices.clone());
    if !options.is_empty() {
        complain(format_args!(
            "note: a path in a file is never loaded; to use the builds that showed this, add{options}"
        ));
    }
    devices.map(DeviceIdentity::model).collect()
}

/// The devices that were asked for, or else a finding's own, or else all.
pub(super) fn devices(
    launcher: &Launcher,
    asked: &[Selector],
    drawable: &Drawable,
) -> Result<Selection, Failure> {
    let recorded = match drawable {
        Drawable::Finding(finding) if asked.is_empty() => {
            models_of(finding.sightings.iter().map(|sighting| &sighting.device))
        }
        _ => Vec::new(),
    };
    let mut selection = campaign::select(launcher, if recorded.is_empty() { asked } else { &recorded })?;
    if selection.chosen.is_empty() {
        let hint = if recorded.is_empty() {
            ""
        } else {
            "\nname another with --device, or judge the stored pixels with `replay --recorded`"
        };
        return Err(Failure::not_done(selection.problems().join("\n") + hint));
    }
    // One of a finding's devices is enough.
    selection.unmatched.retain(|_| recorded.is_empty());
    Ok(selection)
}

/// The devices whose driver the environment can have chosen: a finding's own, or else the primary backend's.
fn bisectable(drawable: &Drawable) -> Result<Vec<Selector>, Failure> {
    let Drawable::Finding(finding) = drawable else { return Ok(vec![registry::PRIMARY.into()]) };
    let devices = finding.sightings.iter().map(|sighting| &sighting.device);
    let loader_of = |device: &DeviceIdentity| device.registration()?.loader;
    let selectors =
        models_of(devices.filter(|device| loader_of(device).is_none_or(|loader| loader.provides(device))));
    if selectors.is_empty() {
        return Err(Failure::bad_input(format!(
            "the finding was not seen on a driver that a path can choose, so name the device to bisect, as in --device {}",
            finding.sightings[0].device.selector()
        )));
    }
    Ok(selectors)
}

/// The one device to bisect. Any other's verdict would be put down to the commit.
pub(super) fn for_bisection(
    launcher: &Launcher,
    asked: &[Selector],
    drawable: &Drawable,
) -> Result<Device, Failure> {
    let selectors = if asked.is_empty() { bisectable(drawable)? } else { asked.to_vec() };
    let selection = campaign::select(launcher, &selectors)?;
    // A driver that did not load may be the very build under test.
    let lacks_one = !selection.unlisted.is_empty() || (!asked.is_empty() && !selection.unmatched.is_empty());
    if lacks_one || selection.chosen.is_empty() {
        return Err(Failure::not_done(selection.problems().join("\n")));
    }
    let is_over_another = |device: &DeviceIdentity| {
        let mut others = selection.chosen.iter().map(|other| &other.identity);
        others.any(|other| device.rests_on(other) && other.layers.len() < device.layers.len())
    };
    let fitting =
        selection.chosen.iter().filter(|device| !(asked.is_empty() && is_over_another(&device.identity)));
    match &Vec::from_iter(fitting)[..] {
        &[device] => Ok(device.clone()),
        several => Err(too_many("--bisect", several.iter().copied())),
    }
}

/// The device that some selectors choose, for a command that cannot take several.
pub(super) fn exactly_one(
    launcher: &Launcher,
    selectors: &[Selector],
    needer: &str,
) -> Result<Device, Failure> {
    let selection = campaign::select(launcher, selectors)?;
    match &selection.chosen[..] {
        [device] if selection.problems().is_empty() => Ok(device.clone()),
        [] | [_] => Err(Failure::not_done(selection.problems().join("\n"))),
        several => Err(too_many(needer, several)),
    }
}

fn too_many<'a>(needer: &str, devices: impl IntoIterator<Item = &'a Device>) -> Failure {
    let line = |device: &Device| format!("\n  {}", super::devices::describe(&device.identity));
    let lines = Vec::from_iter(devices.into_iter().map(line));
    Failure::bad_input(format!(
        "{needer} needs exactly one device, and {} fit; name one with --device SEL or --device SEL@PATH{}",
        lines.len(),
        lines.concat(),
    ))
}

/// The sighting that a device should be held to: its own, or else the first.
pub(super) fn sighting_for<'a>(finding: &'a Finding, device: &DeviceIdentity) -> &'a Sighting {
    let sightings = || finding.sightings.iter();
    let own = sightings().find(|sighting| sighting.device == *device);
    let of_model = || sightings().filter(|sighting| sighting.device.model().matches(device));
    own.or_else(|| of_model().min_by_key(|sighting| sighting.device.driver_build() != device.driver_build()))
        .unwrap_or(&finding.sightings[0])
}

/// Whether so many devices could not draw something that the test was not done. With no device named
/// for a bare case, those that cannot draw it were never asked for.
pub(super) fn too_few_tested(
    asked: &[Selector],
    drawable: &Drawable,
    untested: usize,
    devices: usize,
) -> bool {
    let every_one_counts = !asked.is_empty() || matches!(drawable, Drawable::Finding(_));
    if every_one_counts { untested > 0 } else { untested == devices }
}
