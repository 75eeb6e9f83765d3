//! What a bug does, and how reliably.

use super::{Model, model::Channels};
use crate::{
    case::choice,
    creation::{Conduct, Disagreement},
    oracle::{Note, Transform},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// More than any rate that blendfuzz measures calls for, and few enough to end for an edited file.
const MOST_TRIES: u32 = 4000;

choice! {
    /// What went wrong.
    #[non_exhaustive]
    Kind {
        /// The driver died, lost its device or refused valid work.
        Crash = "crash",
        /// The driver stopped answering.
        Timeout = "timeout",
        /// A result that the backend's own rules refuse.
        Mismatch = "mismatch",
        /// A result that those rules allow and Direct3D's do not.
        Portability = "portability",
        /// A Direct3D runtime creates an illegal state, or does not create a legal one.
        Acceptance = "acceptance",
        /// `GetDesc1` returns another state than was created.
        Description = "description",
        /// One of those two, by a rule that nothing from Windows confirms. It is a note, and never a failure.
        Unconfirmed = "unconfirmed",
    }
}

impl Kind {
    /// Whether it counts as a failure.
    pub fn is_failure(self, fail_on_portability: bool) -> bool {
        self != Self::Unconfirmed && (self != Self::Portability || fail_on_portability)
    }
}

choice! {
    /// How a wrong value differs from what was allowed.
    ErrorKind {
        /// It lies within a few codes.
        Slight = "slight",
        /// It is NaN or an infinity.
        NotFinite = "not_finite",
        /// It may be anything.
        Gross = "gross",
        /// A draw changed a pixel outside its rectangle.
        Stray = "stray",
        /// Any of these. Files of format version 1 do not say which.
        Any = "any",
    }
}

impl ErrorKind {
    /// Whether a bug that makes this kind of error can make another.
    pub fn covers(self, other: Self) -> bool {
        self == other || self == Self::Any || (self == Self::Gross && other < Self::Gross)
    }
}

/// How a driver died or hung.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Death {
    /// `crash` or `timeout`.
    pub kind: Kind,
    /// The signal, error or failed assertion, without numbers and paths that change from build to build.
    /// Absent for a hang, and where a file of format version 1 did not say: then any death matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub how: Option<String>,
}

impl Death {
    /// [`Self::how`] for a lost device.
    pub(crate) const DEVICE_LOST: &str = "device lost";

    /// Whether the process lived, and the device was lost.
    pub fn is_device_loss(&self) -> bool {
        self.how.as_deref() == Some(Self::DEVICE_LOST)
    }

    /// What a sanitizer found and where, if one ended the process.
    pub fn sanitizer_report(&self) -> Option<&str> {
        let (tool, report) = self.how.as_deref()?.split_once(": ")?;
        (tool.ends_with("Sanitizer") && !tool.contains(' ')).then_some(report)
    }

    /// Whether process and device both lived, and a call failed, as when a valid shader does not compile.
    pub fn is_refusal(&self) -> bool {
        let ended = |how: &str| how.starts_with("SIG") || how.starts_with("the worker");
        self.how.as_deref().is_some_and(|how| !ended(how))
            && !self.is_device_loss()
            && self.sanitizer_report().is_none()
    }

    /// Whether a death that was seen is this one.
    pub fn covers(&self, seen: &Self) -> bool {
        self.kind == seen.kind && (self.how.is_none() || self.how == seen.how)
    }
}

/// What a bug does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    /// It leaves the pixels that a model predicts.
    Model(Model),
    /// It kills or hangs the driver.
    Death(Death),
    /// It leaves wrong pixels that no model predicts.
    Error {
        /// How wrong.
        kind: ErrorKind,
        /// Where.
        channels: Channels,
    },
    /// A Direct3D layer leaves pixels that Vulkan allows and Direct3D does not. No model could predict them all,
    /// since Vulkan often allows anything.
    Departure(Note),
    /// It is no bug, but a legal difference from Direct3D.
    Legal(Note),
    /// A Direct3D runtime disagrees with the validator.
    Creation(Disagreement),
}

impl Effect {
    /// Wrong pixels of which nothing more is known.
    pub const ANY_ERROR: Self = Self::Error { kind: ErrorKind::Any, channels: Channels::All };

    /// What goes wrong.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Model(_) | Self::Error { .. } | Self::Departure(_) => Kind::Mismatch,
            Self::Death(death) => death.kind,
            Self::Legal(_) => Kind::Portability,
            Self::Creation(Disagreement { confirmed: false, .. }) => Kind::Unconfirmed,
            Self::Creation(Disagreement { conduct: Conduct::Misreports, .. }) => Kind::Description,
            Self::Creation(_) => Kind::Acceptance,
        }
    }

    /// The disagreement with the validator, if it is one.
    pub fn disagreement(&self) -> Option<&Disagreement> {
        if let Self::Creation(disagreement) = self { Some(disagreement) } else { None }
    }

    /// The difference between the APIs that a layer lets through, if it is one.
    pub fn departure(&self) -> Option<Note> {
        if let Self::Departure(note) = self { Some(*note) } else { None }
    }

    /// Whether it is a death that a sanitizer reported.
    pub fn is_sanitizer_report(&self) -> bool {
        matches!(self, Self::Death(death) if death.sanitizer_report().is_some())
    }

    /// The model, if it is one.
    pub fn model(&self) -> Option<Model> {
        if let Self::Model(model) = self { Some(*model) } else { None }
    }

    /// Whether it says too little to reach beyond the values that were seen to fail.
    pub fn is_weak(&self) -> bool {
        matches!(self, Self::Error { .. })
    }

    /// Whether it says only that results are a little off.
    pub fn is_imprecision(&self) -> bool {
        match self {
            Self::Model(Model::Transformed { transform, .. }) => *transform == Transform::Misrounded,
            other => matches!(other, Self::Error { kind: ErrorKind::Slight, .. }),
        }
    }

    /// Whether it names no state, so that unrelated bugs may have it.
    pub fn is_vague(&self) -> bool {
        !matches!(self, Self::Model(model) if !model.is_bare())
    }

    /// Whether a bug with this effect can have the other.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Death(own), Self::Death(other)) => own.covers(other),
            (Self::Error { kind, channels }, Self::Error { kind: other_kind, channels: other_channels }) => {
                kind.covers(*other_kind) && other_channels.mask() & !channels.mask() == 0
            }
            (Self::Model(own), Self::Model(other)) => own.covers(*other),
            (Self::Creation(own), Self::Creation(other)) => own.covers(other),
            _ => self == other,
        }
    }
}

/// How often a case failed when it was drawn again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reproduction {
    /// The times it failed.
    pub failed: u32,
    /// The times it was drawn.
    pub tries: u32,
}

impl Reproduction {
    /// Whether the failure comes and goes.
    pub fn is_flaky(self) -> bool {
        self.failed < self.tries
    }

    /// How many passes in a row would be one chance in `odds` if the bug were still there.
    pub fn tries_for(self, odds: f64) -> u32 {
        if !self.is_flaky() {
            return 1;
        }
        // A count of n may well be a standard deviation above its mean.
        let failed = f64::from(self.failed.max(1));
        let rate = (failed - failed.sqrt()).max(0.5) / (f64::from(self.tries) + 2.0);
        ((odds.ln() / -(1.0 - rate).ln()).ceil() as u32).min(MOST_TRIES)
    }
}

/// When a case that showed a bug shows it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recurrence {
    /// Every time.
    #[default]
    Always,
    /// Now and then.
    Sometimes(Reproduction),
    /// It depends on what the process drew before, so it is replayed in a fresh one.
    WithHistory,
    /// It did not, or it was not safe to try.
    Never,
}

impl Recurrence {
    /// The recurrence that a measurement shows.
    pub fn measured(reproduction: Reproduction) -> Self {
        if reproduction.is_flaky() { Self::Sometimes(reproduction) } else { Self::Always }
    }

    /// Whether it is [`Self::Always`].
    pub fn is_always(&self) -> bool {
        *self == Self::Always
    }

    /// Whether two are the same, rates aside.
    pub fn is_like(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    /// How many passes in a row would be one chance in `odds` if the bug were still there.
    pub fn tries_for(self, odds: f64) -> u32 {
        if let Self::Sometimes(reproduction) = self { reproduction.tries_for(odds) } else { 1 }
    }
}
