//! Lists devices, each driver in a worker of its own.

use super::{
    Halt, Launcher, SharedDraws,
    process::ProgramStamp,
    serve::{Reply, Request},
    supervised::out_of_turn,
};
use crate::backend::{
    DeviceIdentity, DriverPath, Drivers, Environment, Loader, Selector,
    registry::{self, Registration},
    same_path,
};
use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
};

/// A device that workers can open.
#[derive(Clone, Debug)]
pub struct Device {
    /// Which device it is.
    pub identity: DeviceIdentity,
    /// Its place in its backend's list.
    pub(super) index: usize,
    /// What makes its workers load its driver.
    pub(super) environment: Environment,
    pub(super) listed_by: Option<ProgramStamp>,
    /// How often it has been lost or hung, over all its workers.
    pub(super) hazards: Arc<AtomicU32>,
    pub(super) cases_drawn: Arc<AtomicU64>,
    pub(super) shared_draws: Arc<SharedDraws>,
}

impl Device {
    /// How many cases its workers have been given to draw, outside searches.
    pub fn cases_drawn(&self) -> u64 {
        self.cases_drawn.load(Ordering::Relaxed)
    }
}

/// Devices that should have been listed and were not, and so go untested.
#[derive(Clone, Debug)]
pub struct Unlisted {
    /// The backends that would have had them.
    backends: Vec<&'static str>,
    /// The API beneath those, if it is known.
    api: Option<&'static str>,
    /// The file that they were to come from.
    path: Option<DriverPath>,
    /// What went wrong.
    pub reason: String,
}

impl Unlisted {
    /// Whether a selector might have chosen one of them.
    pub fn concerns(&self, selector: &Selector) -> bool {
        self.backends.contains(&selector.backend())
            && self.api.is_none_or(|api| selector.allows_api(api))
            && same_path(self.path.as_ref(), selector.path())
    }
}

/// The devices of some backends.
#[derive(Clone, Debug, Default)]
pub struct DeviceList {
    /// The devices found.
    pub devices: Vec<Device>,
    /// Why a backend listed none, which need not be an error.
    pub remarks: Vec<String>,
    /// Each driver that died or hung while listing, or that was named and gave no device.
    pub unlisted: Vec<Unlisted>,
}

/// Backends that have their drivers from one loader, or that have none.
struct Family {
    loader: Option<&'static Loader>,
    backends: Vec<&'static Registration>,
}

impl Family {
    fn all_of(backends: &[&'static Registration]) -> Vec<Self> {
        let mut families = Vec::<Self>::new();
        for &backend in backends {
            let is_its_own =
                |family: &&mut Self| family.loader.map(ptr::from_ref) == backend.loader.map(ptr::from_ref);
            match families.iter_mut().find(is_its_own) {
                Some(family) => family.backends.push(backend),
                None => families.push(Self { loader: backend.loader, backends: vec![backend] }),
            }
        }
        families
    }

    fn provides(&self, device: &DeviceIdentity) -> bool {
        self.loader.is_some_and(|loader| loader.provides(device))
    }

    fn unlisted(&self, api: Option<&'static str>, path: Option<&DriverPath>, reason: String) -> Unlisted {
        let backends = self.backends.iter().map(|backend| backend.name).collect();
        Unlisted { backends, api, path: path.cloned(), reason }
    }
}

/// What a worker said when asked for a backend's devices.
struct Listed {
    /// The devices, or why there are none.
    devices: Result<Vec<DeviceIdentity>, String>,
    /// The loader's first error.
    complaint: Option<String>,
}

impl Launcher {
    fn list(&self, backend: &Registration, drivers: &Drivers) -> Result<Listed, Halt> {
        let mut environment = drivers.environment.clone();
        let verbose = backend.loader.and_then(|loader| loader.verbose);
        environment.extend(verbose.map(|(name, value)| (name, Some(value.into()))));
        let (mut process, Reply::Devices(devices)) =
            self.greet(&environment, &Request::List(backend.name.into()), "listing devices")?
        else {
            return Err(out_of_turn());
        };
        let said = process.last_words();
        Ok(Listed { devices, complaint: backend.loader.and_then(|loader| (loader.complaint)(&said)) })
    }

    /// Adds the devices that a family has with some drivers loaded.
    fn add_devices(
        &self,
        discovery: &mut DeviceList,
        family: &Family,
        mut drivers: Drivers,
        path: Option<&DriverPath>,
    ) -> Result<(), Halt> {
        drivers.environment.extend(family.loader.map(Loader::unset_defaults).unwrap_or_default());
        let (earlier, listed_by, mut complaint) = (discovery.devices.len(), self.program_stamp(), None);
        for backend in &family.backends {
            let name = format!("{}{}", backend.name, path.map(|path| format!("@{path}")).unwrap_or_default());
            let listed = match self.list(backend, &drivers) {
                Err(Halt::Broken(reason)) => {
                    let unlisted = family.unlisted(None, path, format!("{name}: {reason}"));
                    discovery.unlisted.push(Unlisted { backends: vec![backend.name], ..unlisted });
                    continue;
                }
                listed => listed?,
            };
            let why = listed.devices.as_ref().err();
            let said =
                listed.complaint.as_ref().map(|said| format!(" (it said: {said})")).unwrap_or_default();
            discovery.remarks.extend(why.map(|why| format!("{name}: {why}{said}")));
            // A loader that serves one API knows best why a driver does not load. A layer may fail for its own reasons.
            let is_layer = family.loader.is_some_and(|loader| loader.api.is_none());
            complaint =
                complaint.or(why.filter(|_| is_layer).map(|why| format!("{why}{said}"))).or(listed.complaint);
            for (index, identity) in listed.devices.into_iter().flatten().enumerate() {
                // Devices on other APIs are listed whatever the loader is told, and do not come from a path.
                let is_repeat = discovery.devices[..earlier].iter().any(|device| device.identity == identity);
                if family.provides(&identity) || (path.is_none() && !is_repeat) {
                    discovery.devices.push(Device {
                        identity: DeviceIdentity { path: path.cloned(), ..identity },
                        index,
                        environment: drivers.environment.clone(),
                        listed_by,
                        hazards: Arc::default(),
                        cases_drawn: Arc::default(),
                        shared_draws: Arc::default(),
                    });
                }
            }
        }
        let has_loaded = discovery.devices[earlier..].iter().any(|device| family.provides(&device.identity));
        if let Some((file, namer)) = drivers.named.filter(|_| !has_loaded) {
            let cause = complaint.map(|error| format!(": {error}"));
            let missing = file.metadata().err().filter(|_| path.is_none()).map(|error| format!(": {error}"));
            let (file, cause) = (file.display(), missing.or(cause).unwrap_or_default());
            let reason =
                format!("the driver {file}, which {namer} names, did not load or has no device{cause}");
            discovery.unlisted.push(family.unlisted(
                family.loader.and_then(|loader| loader.api),
                path,
                reason,
            ));
        }
        Ok(())
    }

    /// Lists the devices that some backends have from the system and the environment.
    pub fn discover(&self, backends: &[&'static Registration]) -> Result<DeviceList, Halt> {
        let mut discovery = DeviceList::default();
        for family in Family::all_of(backends) {
            let sets = family.loader.map(|loader| (loader.drivers_in_environment)());
            for drivers in sets.unwrap_or_else(|| vec![Drivers::default()]) {
                self.add_devices(&mut discovery, &family, drivers, None)?;
            }
        }
        discovery.devices.sort_by_key(|device| registry::rank(&device.identity.backend));
        Ok(discovery)
    }

    /// Adds the devices that some backends have from one file alone.
    pub fn discover_at(
        &self,
        path: &DriverPath,
        backends: &[&'static Registration],
        discovery: &mut DeviceList,
    ) -> Result<(), Halt> {
        for family in Family::all_of(backends) {
            match path.environment(family.backends[0]) {
                Ok(environment) => {
                    let drivers =
                        Drivers { environment, named: Some((path.0.as_str().into(), "a selector".into())) };
                    self.add_devices(discovery, &family, drivers, Some(path))?;
                }
                Err(error) => discovery.unlisted.push(family.unlisted(None, Some(path), error.0)),
            }
        }
        Ok(())
    }
}
