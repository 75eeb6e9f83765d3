//! Which layer is at fault, going by where else a case fails.

use crate::{
    backend::{DeviceIdentity, registry},
    case::{Case, DynamicState, choice},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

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
    /// How state is set, for people.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Recorded => "as in the case",
            Self::Baked => "baked into pipelines",
            Self::Dynamic => "set dynamically",
        }
    }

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
        /// Its result was wrong by Direct3D's rules, as the finding's was, but right by the device's own.
        Differs = "differs",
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

/// Where a fault lies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// In the driver, however state is set.
    Driver,
    /// In the driver's handling of dynamic state.
    DriverDynamicState,
    /// In the driver's handling of pipelines.
    DriverBakedState,
    /// The evidence does not tell.
    Unknown,
    /// In the layer of the device's stack that has this name, or in the handling of what only that asks for.
    #[serde(untagged)]
    Named(String),
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Driver => "driver",
            Self::DriverDynamicState => "driver dynamic state",
            Self::DriverBakedState => "driver baked state",
            Self::Unknown => "unknown",
            Self::Named(name) => name,
        })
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

/// The trials that ended one way.
fn ending(trials: &[Trial], outcome: TrialOutcome) -> impl Iterator<Item = &Trial> + Clone {
    trials.iter().filter(move |trial| trial.outcome == outcome)
}

/// Looks down a device's stack for the lowest part that fails, and the highest part below it that passes. What
/// lies between is at fault.
fn culprit(device: &DeviceIdentity, trials: &[Trial]) -> (Layer, String) {
    let api = registry::api_title(&device.api).unwrap_or(&device.api);
    let in_stack = |outcome| ending(trials, outcome).filter(|trial| device.rests_on(&trial.device));
    let height = |trial: &Trial| trial.device.layers.len();
    let lowest_failure = in_stack(TrialOutcome::Fails).map(height).min();
    if lowest_failure == Some(0) {
        let passes =
            |state| in_stack(TrialOutcome::Passes).any(|trial| height(trial) == 0 && trial.state == state);
        let (layer, evidence) = if passes(StateSetting::Baked) {
            (
                Layer::DriverDynamicState,
                format!("raw {api} fails with dynamic state and passes with the same state baked"),
            )
        } else if passes(StateSetting::Dynamic) {
            (
                Layer::DriverBakedState,
                format!("raw {api} fails with baked state and passes with the same state set dynamically"),
            )
        } else {
            (Layer::Driver, format!("the case fails through raw {api}"))
        };
        return (layer, format!("The driver is at fault: {evidence}."));
    }

    if let (Some(layer), true) =
        (device.layers.last(), in_stack(TrialOutcome::Differs).any(|trial| height(trial) == 0))
    {
        let reason = format!(
            "{} does not make up for a difference between the APIs: raw {api} also departs from Direct3D here, in a way that {api} allows.",
            layer.name
        );
        return (Layer::Named(layer.name.clone()), reason);
    }
    let failing = &device.layers[device.layers.len() - lowest_failure.unwrap_or(device.layers.len())..];
    let highest_pass =
        in_stack(TrialOutcome::Passes).map(height).filter(|&height| height < failing.len()).max();
    let (suspects, sound) = failing.split_at(failing.len() - highest_pass.unwrap_or(0));
    let names = Vec::from_iter(suspects.iter().map(|layer| layer.name.as_str())).join(" or ");
    let below = sound.first().map_or(format!("raw {api}"), |layer| layer.name.clone());
    let passes_on_another_driver =
        ending(trials, TrialOutcome::Passes).any(|Trial { device: other, .. }| {
            !other.shares_driver_with(device) && other.api == device.api && other.layers == failing
        });
    let reason = match (suspects, highest_pass) {
        ([], _) => format!(
            "It is not known who is at fault: raw {api} did not draw the case on this driver, or did not fail again."
        ),
        (_, None) => format!(
            "Could be {names} or the {api} driver: the case could not be judged on that driver alone."
        ),
        _ if passes_on_another_driver => format!(
            "Could be {names} or the driver, since it takes both: {below} passes on this driver, and {names} passes on another."
        ),
        ([_], _) => {
            let reason = format!("{names} is the likely culprit: the same driver passes through {below}.");
            return (Layer::Named(names), reason);
        }
        _ => format!("Could be {names}: the same driver passes through {below}."),
    };
    (Layer::Unknown, reason)
}

impl Blame {
    /// The blame for creating or refusing a state, which no driver is asked about.
    pub fn of_runtime(device: &DeviceIdentity) -> Self {
        let name = device.layers.first().map_or("the Direct3D runtime", |layer| &layer.name);
        let reason = format!("Checking a state and describing it are the work of {name}.");
        Self { layer: Layer::Named(name.into()), reason, trials: Vec::new() }
    }

    /// The trials that failed on `device`'s own driver, through any backend.
    pub fn failures_on<'a>(&'a self, device: &'a DeviceIdentity) -> impl Iterator<Item = &'a Trial> {
        ending(&self.trials, TrialOutcome::Fails).filter(|trial| trial.device.shares_driver_with(device))
    }

    /// Weighs the trials of a case that failed on `device`. `misused` says that the validation layer
    /// objected to how it was drawn there.
    pub fn weigh(device: &DeviceIdentity, misused: bool, trials: Vec<Trial>) -> Self {
        let (layer, reason) = if misused {
            let reason =
                "The validation layer objects to how the case was drawn, so the driver may be blameless.";
            (Layer::Unknown, reason.into())
        } else {
            culprit(device, &trials)
        };
        let elsewhere =
            |outcome| ending(&trials, outcome).filter(|trial| !trial.device.shares_driver_with(device));
        // A failure through a layer might be the layer's, and so says nothing of that driver.
        let others_fail = elsewhere(TrialOutcome::Fails).any(|trial| trial.device.layers.is_empty());
        let others = match (others_fail, elsewhere(TrialOutcome::Passes).next().is_some()) {
            (true, true) => " Some other drivers fail too, and some pass.",
            (true, false) => " Every other driver that drew it fails too.",
            (false, true) => " Another driver passes.",
            (false, false) => "",
        };
        Self { layer, reason: format!("{reason}{others}"), trials }
    }
}
