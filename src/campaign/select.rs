//! Finds the devices that selectors choose.

use crate::{
    backend::{
        DriverPath, Selector,
        registry::{self, Registration, Role},
        same_path,
    },
    worker::{Device, Halt, Launcher, Unlisted},
};

/// The devices present, and which of them some selectors choose.
pub struct Selection {
    /// Every device of the backends that were listed.
    pub present: Vec<Device>,
    /// Those chosen.
    pub chosen: Vec<Device>,
    /// A sentence for each selector that matches nothing.
    pub unmatched: Vec<String>,
    /// A sentence for each driver that failed to list its devices, if those might have been chosen.
    pub unlisted: Vec<String>,
}

impl Selection {
    /// Why some of the devices that were asked for cannot be tested.
    pub fn problems(&self) -> Vec<String> {
        [&self.unlisted[..], &self.unmatched].concat()
    }
}

/// The backends to list for some selectors: their own, and the default ones, whose devices are evidence for
/// blame. From a path, those are only the ones that can load it.
fn backends_for(selectors: &[Selector], path: Option<&DriverPath>) -> Vec<&'static Registration> {
    let own = selectors.iter().filter(|selector| same_path(selector.path(), path));
    let named = Vec::from_iter(own.filter_map(|selector| registry::find(selector.backend()).ok()));
    let is_wanted = |backend: &&Registration| {
        let is_evidence_for = |own: &Registration| {
            let can_load = path.is_none_or(|path| path.environment(backend).is_ok());
            backend.role == Role::Default && own.role != Role::Reference && can_load
        };
        named.iter().any(|own| own.name == backend.name || is_evidence_for(own))
    };
    if selectors.is_empty() {
        registry::defaults().collect()
    } else {
        registry::ALL.iter().copied().filter(is_wanted).collect()
    }
}

/// Finds the devices that selectors choose. With none, that is every device of the default backends.
pub fn select(launcher: &Launcher, selectors: &[Selector]) -> Result<Selection, Halt> {
    let mut discovery = launcher.discover(&backends_for(selectors, None))?;
    let paths = Vec::from_iter(selectors.iter().filter_map(Selector::path));
    for (index, path) in paths.iter().enumerate() {
        if !paths[..index].iter().any(|earlier| earlier.is_same_file(path)) {
            launcher.discover_at(path, &backends_for(selectors, Some(path)), &mut discovery)?;
        }
    }
    let is_chosen = |device: &&Device| {
        selectors.is_empty() || selectors.iter().any(|selector| selector.chooses(&device.identity))
    };
    let chosen: Vec<_> = discovery.devices.iter().filter(is_chosen).cloned().collect();
    let found = discovery.devices.iter().map(|device| format!("found {}", device.identity.selector()));
    let context: String = found.chain(discovery.remarks).map(|line| format!("\n  {line}")).collect();
    let is_unmatched = |selector: &&Selector| {
        let has_bad_path =
            selector.path().is_some() && discovery.unlisted.iter().any(|it| it.concerns(selector));
        !has_bad_path && !chosen.iter().any(|device| selector.chooses(&device.identity))
    };
    let unmatched = selectors.iter().filter(is_unmatched);
    let mut unmatched: Vec<_> =
        unmatched.map(|selector| format!("no device matches {selector}{context}")).collect();
    if selectors.is_empty() && chosen.is_empty() {
        unmatched.push(registry::no_default_device() + &context);
    }
    let is_missed = |unlisted: &Unlisted| {
        selectors.is_empty() || selectors.iter().any(|selector| unlisted.concerns(selector))
    };
    let unlisted = discovery.unlisted.into_iter().filter(is_missed).map(|unlisted| unlisted.reason).collect();
    Ok(Selection { present: discovery.devices, chosen, unmatched, unlisted })
}
