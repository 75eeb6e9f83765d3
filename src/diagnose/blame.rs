//! Which layer is at fault, going by where else a case fails.

use crate::{
    backend::{BackendKind, DeviceIdentity},
    case::{Case, DynamicState, choice},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choice! {
    /// How a trial set the case's state.
    StateSetting {
        /// As the case says.
        Recorded = "as recorded",
        /// All in pipelines.
        Baked = "baked",
        /// With every dynamic command that the device has.
        Dynamic = "dynamic",
    }
}

impl StateSetting {
    /// The case, with its state set this way.
    pub fn apply(self, case: &Case) -> Case {
        let mut case = case.clone();
        for draw in case.draws.iter_mut().filter(|_| self != Self::Recorded) {
            draw.dynamic = if self == Self::Dynamic { DynamicState::all() } else { DynamicState::empty() };
        }
        case
    }
}

choice! {
    /// What came of a trial.
    TrialOutcome {
        /// The case failed.
        Fails = "fails",
        /// It passed.
        Passes = "passes",
        /// The device could not draw it, or its rules allow anything.
        Untested = "untested",
    }
}

/// A finding's case, drawn on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// The device.
    pub device: DeviceIdentity,
    /// How state was set.
    pub state: StateSetting,
    /// What came of it.
    pub outcome: TrialOutcome,
}

choice! {
    /// Where a fault lies.
    Layer {
        /// In the driver, however state is set.
        Driver = "driver",
        /// In the driver's handling of dynamic state.
        DriverDynamicState = "driver_dynamic_state",
        /// In the driver's handling of pipelines.
        DriverBakedState = "driver_baked_state",
        /// In wgpu, or in the driver's handling of what only wgpu asks of it.
        Wgpu = "wgpu",
        /// The evidence does not tell.
        Unknown = "unknown",
    }
}

/// Which layer is at fault, and the evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Blame {
    /// The layer.
    pub layer: Layer,
    /// The reasoning, in a sentence or two.
    pub reason: String,
    /// Where the case was drawn.
    pub trials: Vec<Trial>,
}

/// Whether two devices go through the same build of the same driver, whichever backend reaches it.
fn same_driver(a: &DeviceIdentity, b: &DeviceIdentity) -> bool {
    (&a.api, a.vendor_id, a.device_id, &a.name) == (&b.api, b.vendor_id, b.device_id, &b.name)
}

impl Blame {
    /// How state was set in the first trial that failed through raw Vulkan on `device`'s driver.
    pub fn raw_failure(&self, device: &DeviceIdentity) -> Option<StateSetting> {
        let mut raw = self.trials.iter().filter(|trial| trial.device.backend == BackendKind::Vulkan);
        raw.find(|trial| same_driver(&trial.device, device) && trial.outcome == TrialOutcome::Fails)
            .map(|trial| trial.state)
    }

    /// Weighs the trials of a case that failed on `device`. `misused` says that the validation layer
    /// objected to how it was drawn there.
    pub fn weigh(device: &DeviceIdentity, misused: bool, trials: Vec<Trial>) -> Self {
        let saw = |wanted: &dyn Fn(&Trial) -> bool, outcome| {
            trials.iter().any(|trial| wanted(trial) && trial.outcome == outcome)
        };
        let raw =
            |trial: &Trial| trial.device.backend == BackendKind::Vulkan && same_driver(&trial.device, device);
        let raw_as = |state, outcome| saw(&|trial| raw(trial) && trial.state == state, outcome);
        let elsewhere = |trial: &Trial| !same_driver(&trial.device, device);
        let raw_elsewhere = |trial: &Trial| elsewhere(trial) && trial.device.backend == BackendKind::Vulkan;
        let wgpu_elsewhere = |trial: &Trial| {
            elsewhere(trial) && trial.device.backend == BackendKind::Wgpu && trial.device.api == device.api
        };
        let (fails, passes) = (TrialOutcome::Fails, TrialOutcome::Passes);
        let (layer, reason) = match () {
            () if misused => (
                Layer::Unknown,
                "The validation layer objects to how the case was drawn, so the driver may be blameless.",
            ),
            () if saw(&raw, fails) && raw_as(StateSetting::Baked, passes) => (
                Layer::DriverDynamicState,
                "The driver is at fault: raw Vulkan fails with dynamic state and passes with the same state baked.",
            ),
            () if saw(&raw, fails) && raw_as(StateSetting::Dynamic, passes) => (
                Layer::DriverBakedState,
                "The driver is at fault: raw Vulkan fails with baked state and passes with the same state set dynamically.",
            ),
            () if saw(&raw, fails) => {
                (Layer::Driver, "The driver is at fault: the case fails through raw Vulkan.")
            }
            () if device.backend == BackendKind::Wgpu
                && saw(&raw, passes)
                && saw(&wgpu_elsewhere, passes) =>
            {
                (
                    Layer::Unknown,
                    "The evidence does not tell: raw Vulkan passes on this driver and wgpu passes on another, so it takes wgpu and this driver together.",
                )
            }
            () if device.backend == BackendKind::Wgpu && saw(&raw, passes) => {
                (Layer::Wgpu, "wgpu is the likely culprit: the same driver passes through raw Vulkan.")
            }
            () if device.backend == BackendKind::Wgpu && device.api != "vulkan" => (
                Layer::Unknown,
                "The evidence does not tell wgpu from the driver beneath it, which raw Vulkan cannot reach.",
            ),
            () => (
                Layer::Unknown,
                "The evidence does not tell: raw Vulkan did not draw the case on this driver, or did not fail again.",
            ),
        };
        let others = match (saw(&raw_elsewhere, fails), saw(&elsewhere, passes)) {
            (true, true) => " Some other drivers fail too, and some pass.",
            (true, false) => " Every other driver that drew it fails too.",
            (false, true) => " Another driver passes.",
            (false, false) => "",
        };
        Self { layer, reason: format!("{reason}{others}"), trials }
    }
}
