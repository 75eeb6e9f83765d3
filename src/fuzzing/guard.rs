//! Keeps from a driver the cases that are known to kill it, since it shares the fuzzer's process.

use super::last_words::LastCase;
use crate::{
    backend::{Backend, DeviceIdentity, DrawError},
    bug::Expectation,
    case::{Case, Image},
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};

/// A device that refuses such cases, be they inputs or the minimizer's candidates.
pub(super) struct Guarded {
    device: Box<dyn Backend>,
    known: Vec<Expectation>,
    last_case: LastCase,
}

impl Guarded {
    pub fn new(device: Box<dyn Backend>, known: Vec<Expectation>, last_case: LastCase) -> Self {
        Self { device, known, last_case }
    }

    fn spare(&self, case: &ValidCase) -> Result<(), Unsupported> {
        let hit = self.known.iter().find(|known| known.would_kill(case));
        hit.map_or(Ok(()), |known| Err(Unsupported(format!("it would hit {}", known.name))))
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
        *self.last_case.lock() = Some(Case::clone(case));
        self.device.draw(case)
    }
}
