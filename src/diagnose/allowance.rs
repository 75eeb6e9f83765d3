//! What a run can spend on exploring a bug.

use crate::backend::DeviceIdentity;
use std::time::Duration;

/// A shorter run meets too few of a software driver's bugs to make its baseline.
const SHORTEST_UNHURRIED_RUN: Duration = Duration::from_secs(60);
/// A shorter run would be dwarfed even by brief exploring.
const SHORTEST_BRIEF_RUN: Duration = Duration::from_secs(10);

/// How far exploring is cut short for the sake of a run's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Haste {
    /// Not at all.
    Unhurried,
    /// Every step is taken, with fewer probes.
    Brief,
    /// A bug is named, and its formats and needs are found. Its other faces are not sought.
    Glance,
}

impl Haste {
    /// What a search of this length on one device calls for. Probes take long enough to matter only where each is compiled.
    pub fn of(time: Option<Duration>, device: &DeviceIdentity) -> Self {
        match time.filter(|_| device.compiles_each_state) {
            Some(time) if time < SHORTEST_BRIEF_RUN => Self::Glance,
            Some(time) if time < SHORTEST_UNHURRIED_RUN => Self::Brief,
            _ => Self::Unhurried,
        }
    }
}

/// What may be spent on exploring a bug.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// How many threads may fit models.
    pub threads: usize,
    /// How far it is cut short.
    pub haste: Haste,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { threads: 1, haste: Haste::Unhurried }
    }
}
