//! The `PATH` of `SEL@PATH`.

use super::{Environment, OpenError, registry::Registration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    env, fmt,
    path::{self, PathBuf},
};

/// The file that a driver comes from. It is kept as it was typed, so that a relative one means the same in
/// another checkout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct DriverPath(pub String);

impl DriverPath {
    /// Shells do not expand a `~` that follows `@`.
    fn absolute(&self) -> PathBuf {
        let in_home = self.0.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
        let path = in_home.unwrap_or_else(|| self.0.as_str().into());
        path::absolute(&path).unwrap_or(path)
    }

    /// Whether it names a driver, and not a layer that runs on the environment's.
    pub(super) fn names_driver(&self) -> bool {
        super::vulkan_loader::is_manifest(self.0.as_ref())
    }

    /// Whether two paths are spellings of one. The file need not exist.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self == other || self.absolute() == other.absolute()
    }

    /// What makes a process load a backend's devices from this file alone.
    #[doc(hidden)]
    pub fn environment(&self, backend: &Registration) -> Result<Environment, OpenError> {
        let file = self.absolute();
        let environment = match (backend.loader, file.metadata()) {
            (None, _) => Err(format!("the {} backend loads no driver", backend.name)),
            (_, Err(error)) => Err(error.to_string()),
            (_, Ok(found)) if !found.is_file() => Err("it is not a file".into()),
            (Some(loader), Ok(_)) => (loader.only)(&file),
        };
        environment.map_err(|reason| OpenError(format!("cannot load a driver from {self}: {reason}")))
    }
}

impl fmt::Display for DriverPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whether both are absent, or both name one file.
pub(crate) fn same_path(a: Option<&DriverPath>, b: Option<&DriverPath>) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| a.is_same_file(b))
}
