//! Keeps from a driver the cases that are known to kill it, since it shares the fuzzer's process.

use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    case::Image,
    cause::{Cause, Kind},
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};

/// A device that refuses such cases, be they inputs or the minimizer's candidates.
pub(super) struct Guarded {
    device: Box<dyn Backend>,
    fatal: Vec<Cause>,
}

impl Guarded {
    pub fn new(device: Box<dyn Backend>, mut causes: Vec<Cause>) -> Self {
        causes.retain(|cause| matches!(cause.kind, Kind::Crash | Kind::Timeout));
        Self { device, fatal: causes }
    }

    fn spare(&self, case: &ValidCase) -> Result<(), Unsupported> {
        let hit = self.fatal.iter().find(|cause| cause.find_in(case).is_some());
        hit.map_or(Ok(()), |cause| Err(Unsupported(format!("it would hit {}", cause.signature()))))
    }
}

impl Backend for Guarded {
    fn identity(&self) -> &DeviceIdentity {
        self.device.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.device.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.spare(case).and_then(|()| self.device.supports(case))
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.spare(case)?;
        self.device.draw(case)
    }
}
