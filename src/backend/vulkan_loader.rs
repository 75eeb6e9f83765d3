//! The Vulkan loader's variables, which choose the driver for raw Vulkan and for all that runs on it.

use super::{Drivers, Environment, Loader};
use std::{
    env,
    path::{Path, PathBuf},
};

/// The variables that name all the drivers to use. The first one that is set counts.
const ONLY_DRIVERS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];
/// The variable that names drivers to use besides the system's.
const MORE_DRIVERS: &str = "VK_ADD_DRIVER_FILES";

pub(super) static LOADER: Loader = Loader {
    api: Some("vulkan"),
    defaults: &[],
    drivers_in_environment,
    only,
    verbose: Some(("VK_LOADER_DEBUG", "error")),
    complaint,
};

fn naming(file: &Path) -> Environment {
    let only = ONLY_DRIVERS.map(|variable| (variable, Some(file.into())));
    only.into_iter().chain([(MORE_DRIVERS, None)]).collect()
}

/// Each driver that a variable names stands alone, since two builds of one can clash.
fn named_by(variable: &str) -> Vec<Drivers> {
    let mut files = Vec::new();
    for file in env::split_paths(&env::var_os(variable).unwrap_or_default()) {
        if !file.as_os_str().is_empty() && !files.contains(&file) {
            files.push(file);
        }
    }
    let alone = |file: PathBuf| Drivers { environment: naming(&file), named: Some((file, variable.into())) };
    files.into_iter().map(alone).collect()
}

fn drivers_in_environment() -> Vec<Drivers> {
    let system = Drivers { environment: vec![(MORE_DRIVERS, None)], named: None };
    let only = ONLY_DRIVERS.into_iter().map(named_by).find(|drivers| !drivers.is_empty());
    only.unwrap_or_else(|| named_by(MORE_DRIVERS).into_iter().chain([system]).collect())
}

/// The manifests that a process's variables name, once these changes are made to this one's.
#[cfg(feature = "harness")]
pub(crate) fn manifests(changes: &Environment) -> Vec<PathBuf> {
    let files = |variable: &str| {
        let changed = changes.iter().rfind(|(name, _)| *name == variable);
        let list = changed.map_or_else(|| env::var_os(variable), |(_, value)| value.clone());
        Vec::from_iter(env::split_paths(&list.unwrap_or_default()).filter(|file| is_manifest(file)))
    };
    ONLY_DRIVERS.into_iter().map(files).find(|files| !files.is_empty()).unwrap_or_else(|| files(MORE_DRIVERS))
}

pub(super) fn is_manifest(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

fn only(file: &Path) -> Result<Environment, String> {
    // The loader would take any other name for a folder to search, and split a path at its separator.
    if !is_manifest(file) {
        Err("expected a Vulkan driver's manifest, which is a .json file that names its library".into())
    } else if env::split_paths(file).nth(1).is_some() {
        Err("the Vulkan loader would read this path as a list of paths; rename it or link to it".into())
    } else {
        Ok(naming(file))
    }
}

fn complaint(output: &str) -> Option<String> {
    let (_, error) = output.lines().find(|line| line.contains("ERROR"))?.split_once(": ")?;
    Some(error.trim().into())
}
