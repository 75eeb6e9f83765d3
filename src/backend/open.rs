//! Opens a selector's device in this process.

use super::{
    Backend, DeviceIdentity, DrawError, Environment, Loader, OpenError, OpenOptions, Selector,
    registry::{self, Registration},
};
use crate::{
    case::{Case, Image},
    creation::Answer,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use std::env;

impl Selector {
    /// What a process's environment should hold before [`Self::open`]: what loads the selector's path, and the
    /// settings that keep a Direct3D layer from writing logs and caches.
    pub fn environment(&self) -> Result<Environment, OpenError> {
        let defaults = registry::find(self.backend())?.loader.map(Loader::unset_defaults).unwrap_or_default();
        Ok([defaults, self.environment_of_path()?].concat())
    }

    fn environment_of_path(&self) -> Result<Environment, OpenError> {
        let backend = registry::find(self.backend())?;
        self.path().map_or(Ok(Vec::new()), |path| path.environment(backend))
    }

    /// Opens the first device that the selector matches, in this process.
    ///
    /// Loaders take their drivers from the environment, which a library cannot safely change. So for a
    /// selector with a path, the caller must have applied [`Self::environment`].
    pub fn open(&self, options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
        let backend = registry::find(self.backend())?;
        if let Some((name, _)) =
            self.environment_of_path()?.iter().find(|(name, value)| env::var_os(name) != *value)
        {
            return Err(OpenError(format!(
                "to open {self} in this process, first set {name} as `Selector::environment` says"
            )));
        }
        if self.path().is_some() {
            return self.open_from_path(backend, options);
        }
        let devices = backend.devices()?;
        let index = devices.iter().position(|device| self.matches(device));
        let index = index.ok_or_else(|| OpenError(format!("no device matches {self}")))?;
        let device = backend.open(index, options)?;
        if *device.identity() != devices[index] {
            return Err(OpenError(format!(
                "{} did not load again once the other drivers were listed; name its file, as in {self}@PATH",
                devices[index].name
            )));
        }
        Ok(device)
    }

    /// Tries each device in turn. Listing them first would load the system's drivers for other APIs, whose
    /// libraries can keep another build from loading.
    fn open_from_path(
        &self,
        backend: &Registration,
        options: OpenOptions,
    ) -> Result<Box<dyn Backend>, OpenError> {
        let mut index = 0;
        loop {
            let device = backend.open(index, options);
            let device = device.map_err(|error| OpenError(format!("no device matches {self}: {error}")))?;
            let identity = DeviceIdentity { path: self.path().cloned(), ..device.identity().clone() };
            if backend.loader.is_some_and(|loader| loader.provides(&identity)) && self.matches(&identity) {
                return Ok(Box::new(FromPath { identity, device }));
            }
            index += 1;
        }
    }
}

/// A device whose identity says which file its driver came from.
struct FromPath {
    identity: DeviceIdentity,
    device: Box<dyn Backend>,
}

impl Backend for FromPath {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        self.device.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.device.supports(case)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.device.draw(case)
    }

    fn create_state(&self, case: &Case) -> Result<Answer, DrawError> {
        self.device.create_state(case)
    }

    fn take_validation_messages(&self) -> Option<Vec<String>> {
        self.device.take_validation_messages()
    }
}
