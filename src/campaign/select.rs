//! Finds the devices that selectors choose.

use crate::{
    backend::{BackendKind, Selector},
    worker::{Device, Halt, Launcher},
};

/// The devices present, and which of them some selectors choose.
pub struct Selection {
    /// Every device of the backends that were listed.
    pub present: Vec<Device>,
    /// Those chosen.
    pub chosen: Vec<Device>,
    /// A sentence for each selector that matches nothing, and each driver that died listing.
    pub problems: Vec<String>,
}

/// Finds the devices that selectors choose. With none, that is every Vulkan and wgpu device.
pub fn select(launcher: &Launcher, selectors: &[Selector]) -> Result<Selection, Halt> {
    let wants = |backend| selectors.iter().any(|selector| selector.backend() == backend);
    let wants_gpu = selectors.is_empty() || wants(BackendKind::Vulkan) || wants(BackendKind::Wgpu);
    let backends = BackendKind::ALL
        .iter()
        .copied()
        .filter(|&backend| if backend == BackendKind::Cpu { wants(backend) } else { wants_gpu });
    let discovery = launcher.discover(&backends.collect::<Vec<_>>())?;
    let is_chosen = |device: &&Device| {
        selectors.is_empty() || selectors.iter().any(|selector| selector.matches(&device.identity))
    };
    let chosen: Vec<_> = discovery.devices.iter().filter(is_chosen).cloned().collect();
    let found = discovery.devices.iter().map(|device| format!("found {}", device.identity.selector()));
    let context: String = found.chain(discovery.problems).map(|line| format!("\n  {line}")).collect();
    let unmatched =
        selectors.iter().filter(|selector| !chosen.iter().any(|device| selector.matches(&device.identity)));
    let mut problems: Vec<_> =
        unmatched.map(|selector| format!("no device matches {selector}{context}")).collect();
    if selectors.is_empty() && chosen.is_empty() {
        problems.push(format!("no Vulkan or wgpu device was found; install a driver, such as Debian's mesa-vulkan-drivers{context}"));
    }
    let deaths = discovery.deaths.into_iter().filter(|&(backend, _)| selectors.is_empty() || wants(backend));
    problems.extend(deaths.map(|(_, death)| death));
    Ok(Selection { present: discovery.devices, chosen, problems })
}
