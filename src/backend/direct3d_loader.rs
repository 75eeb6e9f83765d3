//! The variables that choose a Direct3D library, and the Vulkan driver beneath it.

use super::{Drivers, Environment, Loader, vulkan_loader};
use std::{
    env,
    path::{Path, PathBuf},
};

/// Names the one library to load, in place of the system's.
pub(super) const LIBRARY_VARIABLE: &str = "BLENDFUZZ_DIRECT3D_LIBRARY";
const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// Left alone, layers write logs and caches into the working folder or the user's, and a cache would carry one
/// process's pipelines into the next. Native DXVK does not start without a window system's name.
const DEFAULTS: &[(&str, &str)] = &[
    ("DXVK_LOG_PATH", "none"),
    ("DXVK_LOG_LEVEL", "warn"),
    ("DXVK_SHADER_CACHE", "0"),
    ("DXVK_STATE_CACHE", "0"),
    ("VKD3D_SHADER_CACHE_PATH", "0"),
    #[cfg(not(windows))]
    ("DXVK_WSI_DRIVER", "SDL2"),
];

pub(super) static LOADER: Loader =
    Loader { api: None, defaults: DEFAULTS, drivers_in_environment, only, verbose: None, complaint };

fn drivers_in_environment() -> Vec<Drivers> {
    // There the runtime need not rest on Vulkan at all.
    if cfg!(windows) { vec![Drivers::default()] } else { (vulkan_loader::LOADER.drivers_in_environment)() }
}

fn only(file: &Path) -> Result<Environment, String> {
    if vulkan_loader::is_manifest(file) {
        return (vulkan_loader::LOADER.only)(file);
    }
    let mut environment = vec![(LIBRARY_VARIABLE, Some(file.into()))];
    if let Some(folder) = file.parent().filter(|_| !cfg!(windows)) {
        // Most of a layer is in the libraries beside this one, and the system may have others of their names.
        let searched = env::var_os(SEARCH_PATH).unwrap_or_default();
        let others =
            env::split_paths(&searched).filter(|other| other != folder && !other.as_os_str().is_empty());
        let joined = env::join_paths([PathBuf::from(folder)].into_iter().chain(others));
        let joined =
            joined.map_err(|_| "its folder would be read as a list of folders; rename it or link to it")?;
        environment.push((SEARCH_PATH, Some(joined)));
    }
    Ok(environment)
}

/// What DXVK, vkd3d or vkd3d-proton said first of why it has no device.
fn complaint(output: &str) -> Option<String> {
    let is_error =
        |line: &&str| line.starts_with("err:") || line.contains(":err:") || line.contains("Skipping");
    output.lines().find(is_error).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
}
