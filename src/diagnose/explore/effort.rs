//! How much drawing a bug is worth, by what its probes cost and how long the run is.

use crate::{
    bug::Recurrence,
    diagnose::{Haste, Prober},
};

/// Which values of a witness's fields are tried, from the fewest to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breadth {
    /// Some values of the fields that it needs, and the rest of those that make a difference.
    Needs,
    /// Also every format and kind of input, and the simplest values of the other fields.
    Simplest,
    /// Also the last value of each field.
    Extremes,
    /// Every value, even if the first few make no difference.
    Every,
}

/// The most that is drawn at each step of exploring.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub breadth: Breadth,
    /// Whether each draw and target that a probe adds costs a compilation.
    pub saves_pipelines: bool,
    /// The probes that tell models apart.
    pub scrambles: usize,
    /// The probes that seek a face in the other term.
    pub twins: usize,
    /// The probes that try to refute exclusions.
    pub refutations: usize,
    /// How many of those in a row may bring no news.
    pub quiet_refutations: usize,
    pub witnesses: usize,
    /// Whether failures of other effects are sought, and handed on to be investigated in their turn.
    pub follows_leads: bool,
}

impl Effort {
    const FULL: Self = Self {
        breadth: Breadth::Every,
        saves_pipelines: false,
        scrambles: 120,
        twins: 160,
        refutations: 8000,
        quiet_refutations: 1200,
        witnesses: 16,
        follows_leads: true,
    };
    /// Where each probe is repeated or compiled, or much is known already.
    pub const SPARING: Self = Self {
        breadth: Breadth::Extremes,
        scrambles: 48,
        refutations: 240,
        quiet_refutations: 96,
        witnesses: 4,
        ..Self::FULL
    };
    /// Where each is compiled and the run is short. Those that differ in many things cost most, and the first of them
    /// bring nearly all the news.
    const BRIEF: Self =
        Self { saves_pipelines: true, scrambles: 32, twins: 24, quiet_refutations: 32, ..Self::SPARING };
    /// Where each probe that fails costs a process.
    pub const FATAL: Self = Self {
        scrambles: 0,
        twins: 0,
        refutations: 480,
        quiet_refutations: 240,
        witnesses: 6,
        ..Self::SPARING
    };
    /// Where each costs a process or a timeout.
    pub const LEAST: Self = Self {
        breadth: Breadth::Needs,
        scrambles: 12,
        twins: 0,
        refutations: 0,
        witnesses: 1,
        ..Self::SPARING
    };

    /// What a bug of wrong pixels is worth on a device.
    pub fn usual(prober: &Prober, recurs: Recurrence) -> Self {
        match (recurs, prober.executor.identity().compiles_each_state) {
            (Recurrence::Always, false) => Self::FULL,
            (Recurrence::Always, true) if prober.allowance.haste != Haste::Unhurried => Self::BRIEF,
            _ => Self::SPARING,
        }
    }

    /// What is left of it at a [glance](Haste::Glance). Following leads would be a second search, longer than the first.
    pub fn with(self, haste: Haste) -> Self {
        if haste != Haste::Glance {
            return self;
        }
        Self {
            breadth: self.breadth.min(Breadth::Simplest),
            saves_pipelines: true,
            scrambles: self.scrambles.min(12),
            twins: 0,
            refutations: 0,
            witnesses: self.witnesses.min(2),
            follows_leads: false,
            ..self
        }
    }

    pub fn is_thorough(self) -> bool {
        self.breadth == Breadth::Every
    }
}
