//! How a process is told which driver to load.

use super::DeviceIdentity;
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Changes to a process's environment. `None` removes a variable.
pub type Environment = Vec<(&'static str, Option<OsString>)>;

/// What finds drivers for one or more backends.
#[derive(Debug)]
pub struct Loader {
    /// The API of the devices that it provides. `None` is every device of its backends.
    pub api: Option<&'static str>,
    /// Variables that a process gets unless the user has set them.
    pub defaults: &'static [(&'static str, &'static str)],
    /// What it would load in this process's environment, split into sets that can share a process.
    pub drivers_in_environment: fn() -> Vec<Drivers>,
    /// What makes it load one file and no other, or why that file will not do.
    pub only: fn(&Path) -> Result<Environment, String>,
    /// A variable and value that make it print why a driver does not load.
    pub verbose: Option<(&'static str, &'static str)>,
    /// Picks that reason out of all that a process printed.
    pub complaint: fn(&str) -> Option<String>,
}

/// Drivers that are loaded together.
#[derive(Clone, Debug, Default)]
pub struct Drivers {
    /// What makes a process load them.
    pub environment: Environment,
    /// The file, and what named it, if they are not the system's. It is an error if that gives no device.
    pub named: Option<(PathBuf, String)>,
}

impl Loader {
    /// Those of its defaults that this process's environment lacks.
    pub fn unset_defaults(&self) -> Environment {
        let unset = self.defaults.iter().filter(|(name, _)| std::env::var_os(name).is_none());
        unset.map(|&(name, value)| (name, Some(value.into()))).collect()
    }

    /// Whether it is this loader that chose a device's driver.
    pub fn provides(&self, device: &DeviceIdentity) -> bool {
        self.api.is_none_or(|api| api == device.api)
    }
}
