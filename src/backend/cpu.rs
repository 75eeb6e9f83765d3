//! The kernel as a device.

use super::{Backend, DeviceIdentity, DrawError, OpenError, OpenOptions, registry};
use crate::{
    case::{DynamicState, Image, RuleSet},
    desc::{Enumeration, TARGET_SLOTS},
    format::Format,
    kernel,
    lower::{Capabilities, Feature, FormatSupport, Unsupported},
    validate::ValidCase,
};

pub(super) fn devices() -> Result<Vec<DeviceIdentity>, OpenError> {
    Ok(vec![open(0, OpenOptions::default())?.identity().clone()])
}

pub(super) fn open(index: usize, _: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    if index != 0 {
        return Err(OpenError(format!("expected the index of the one CPU device, found {index}")));
    }
    cfg_select! {
        feature = "planted" => super::planted::from_environment(),
        _ => Ok(Box::new(Cpu::new())),
    }
}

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
            driver_name: "blendfuzz".into(),
            driver_version: version.into(),
            backend_version: version.into(),
            ..DeviceIdentity::new(registry::CPU.name, "blendfuzz kernel", RuleSet::Direct3d)
        };
        let support = |format: Format| FormatSupport {
            blend: format.is_blendable() && !format.is_depth(),
            sample_counts: 1 | 2 | 4 | 8 | 16 | 32,
        };
        let capabilities = Capabilities {
            formats: Format::ALL
                .iter()
                .chain(&Format::DEPTH)
                .map(|&format| (format, support(format)))
                .collect(),
            features: [
                Feature::DualSource,
                Feature::LogicOp,
                Feature::IndependentBlend,
                Feature::AlphaFactor,
                Feature::PerSampleShading,
                Feature::AlphaToOne,
                Feature::ColourWriteEnable,
                Feature::MissingSecondSource,
            ]
            .into(),
            emulations: Default::default(),
            dynamic: DynamicState::all(),
            max_targets: TARGET_SLOTS as u32,
            max_dual_source_targets: TARGET_SLOTS as u32,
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
