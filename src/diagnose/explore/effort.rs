//! How much drawing a bug is worth, by what its probes cost and how long the run is.

use crate::{
    bug::Recurrence,
    diagnose::{Haste, Prober},
};

/// How widely a witness's fields are varied, from the least to the most. A field gets all its values if one of the
/// first few makes a difference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breadth {
    /// Only the fields that it needs.
    Needs,
    /// Every field, starting with its simplest values.
    Simplest,
    /// Every field, starting with those and its last.
    Extremes,
    /// Every value of every field.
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
    /// Whether probes are drawn only to bring out failures of other effects.
    pub seeks_other_effects: bool,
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
        seeks_other_effects: true,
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

    /// What is left of it at a [glance](Haste::Glance). To seek other faces and effects would be a second, longer search.
    pub fn hastened(self, haste: Haste) -> Self {
        if haste != Haste::Glance {
            return self;
        }
        Self {
            breadth: self.breadth.min(Breadth::Simplest),
            saves_pipelines: true,
            scrambles: self.scrambles.min(12),
            refutations: 0,
            witnesses: self.witnesses.min(2),
            seeks_other_effects: false,
            ..self
        }
    }

    pub fn is_thorough(self) -> bool {
        self.breadth == Breadth::Every
    }
}
