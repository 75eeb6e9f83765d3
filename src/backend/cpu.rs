//! The kernel as a device.

use super::{Backend, BackendKind, DeviceIdentity, DrawError};
use crate::{
    case::{DynamicState, Image},
    desc::{Enumeration, TARGET_SLOTS},
    format::Format,
    kernel,
    lower::{Capabilities, Feature, FormatSupport, Unsupported},
    validate::ValidCase,
};

/// A device that draws every valid case with [`kernel::run`].
#[derive(Clone, Debug)]
pub struct Cpu {
    identity: DeviceIdentity,
    capabilities: Capabilities,
}

impl Cpu {
    /// Opens the device, which cannot fail.
    pub fn new() -> Self {
        let version = env!("CARGO_PKG_VERSION");
        let identity = DeviceIdentity {
            backend: BackendKind::Cpu,
            api: "cpu".into(),
            name: "blendfuzz kernel".into(),
            vendor_id: 0,
            device_id: 0,
            driver_name: "blendfuzz".into(),
            driver_version: version.into(),
            driver_info: String::new(),
            backend_version: version.into(),
            software: true,
        };
        let support = |format: Format| FormatSupport {
            blend: format.is_blendable(),
            sample_counts: 1 | 2 | 4 | 8 | 16 | 32,
        };
        let capabilities = Capabilities {
            formats: Format::ALL.iter().map(|&format| (format, support(format))).collect(),
            features: [
                Feature::DualSource,
                Feature::LogicOp,
                Feature::IndependentBlend,
                Feature::AlphaFactor,
                Feature::PerSampleShading,
            ]
            .into(),
            dynamic: DynamicState::all(),
            max_targets: TARGET_SLOTS as u32,
        };
        Self { identity, capabilities }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Cpu {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&self, _: &ValidCase) -> Result<(), Unsupported> {
        Ok(())
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        Ok(kernel::run(case))
    }
}
