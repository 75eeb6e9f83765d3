//! Shrinks a trial. The minimizer of drawn cases offers only valid candidates, and a trial need not be one.

use crate::{
    case::{Case, Colour, Output, Target},
    desc::{BlendDesc, Bool, Raw, RenderTargetBlendDesc, TARGET_SLOTS, WRITE_ALL},
    format::{Format, Scalar, Texel},
};
use std::collections::BTreeSet;

/// A field of an entry, as the number that the C struct holds.
pub(super) struct EntryField {
    pub name: &'static str,
    pub get: fn(&RenderTargetBlendDesc) -> u32,
    pub set: fn(&mut RenderTargetBlendDesc, u32),
    /// Whether the number means something.
    pub is_legal: fn(&RenderTargetBlendDesc) -> bool,
}

macro_rules! field {
    (flag $name:ident) => {
        field!(
            $name,
            |own: Bool| own.0.cast_unsigned(),
            |number: u32| Bool(number.cast_signed()),
            |own: Bool| matches!(own.0, 0 | 1)
        )
    };
    ($name:ident) => {
        field!($name, Raw::number, Raw::new, |own: Raw<_>| own.member().is_some())
    };
    ($name:ident, $get:expr, $new:expr, $is_legal:expr) => {
        EntryField {
            name: stringify!($name),
            get: |entry| $get(entry.$name),
            set: |entry, number| entry.$name = $new(number),
            is_legal: |entry| $is_legal(entry.$name),
        }
    };
}

/// In the order of the C struct.
pub(super) static ENTRY_FIELDS: [EntryField; 10] = [
    field!(flag BlendEnable),
    field!(flag LogicOpEnable),
    field!(SrcBlend),
    field!(DestBlend),
    field!(BlendOp),
    field!(SrcBlendAlpha),
    field!(DestBlendAlpha),
    field!(BlendOpAlpha),
    field!(LogicOp),
    field!(RenderTargetWriteMask, u32::from, |number: u32| number as u8, |mask| mask <= WRITE_ALL),
];

/// Binds a target, and declares its output.
pub(super) fn bind(trial: &mut Case, slot: usize, format: Format) {
    let outputs = &mut trial.draws[0].outputs;
    outputs.resize(outputs.len().max(slot + 1), None);
    outputs[slot] = Some(Output::uniform(format.scalar(), Colour::default()));
    trial.targets.resize(trial.targets.len().max(slot + 1), None);
    trial.targets[slot] = Some(Target::filled(format, Texel::default()));
}

/// The plainest format that takes the same type of output.
fn plainest_like(format: Format) -> Format {
    match format.scalar() {
        Scalar::Float => Format::R8G8B8A8Unorm,
        Scalar::Uint => Format::R8G8B8A8Uint,
        Scalar::Sint => Format::R8G8B8A8Sint,
    }
}

/// The names of what a trial has that the plainest one does not.
pub(super) fn fields_set(trial: &Case) -> String {
    let (desc, default) = (&trial.draws[0].blend, RenderTargetBlendDesc::default());
    let differs = |field: &&EntryField| {
        desc.RenderTarget.iter().any(|entry| (field.get)(entry) != (field.get)(&default))
    };
    let others = [
        ("AlphaToCoverageEnable", desc.AlphaToCoverageEnable.get()),
        ("IndependentBlendEnable", desc.IndependentBlendEnable.get()),
        ("several samples", trial.samples > 1),
        ("several slots", trial.targets.len() > 1),
        ("several outputs", trial.draws[0].outputs.len() > 1),
    ];
    let formats = trial
        .bound_targets()
        .map(|(_, target)| target.format)
        .filter(|&format| format != Format::R8G8B8A8Unorm);
    let names = ENTRY_FIELDS.iter().filter(differs).map(|field| field.name.to_owned());
    let names = names.chain(others.into_iter().filter(|other| other.1).map(|other| other.0.to_owned()));
    let names = Vec::from_iter(names.chain(BTreeSet::from_iter(formats.map(|format| format.to_string()))));
    if names.is_empty() { "every default".into() } else { names.join(", ") }
}

/// Trials that are one step simpler, the boldest first.
fn simpler(trial: &Case) -> Vec<Case> {
    let (mut all, default) = (Vec::new(), RenderTargetBlendDesc::default());
    let mut offer = |edit: &dyn Fn(&mut Case)| {
        let mut edited = trial.clone();
        edit(&mut edited);
        all.extend((edited != *trial && edited.check_shape().is_ok()).then_some(edited));
    };
    offer(&|trial| trial.draws[0].blend = BlendDesc::default());
    offer(&|trial| trial.draws[0].blend.RenderTarget[1..].fill(default));
    offer(&|trial| (trial.samples, trial.draws[0].sample_mask) = (1, u32::MAX));
    offer(&|trial| trial.num_render_targets = None);
    for slot in 1..TARGET_SLOTS {
        offer(&|trial| trial.targets.truncate(slot));
        offer(&|trial| trial.draws[0].outputs.truncate(slot));
        // What a later slot shows, an earlier one may too.
        for lower in 0..slot.min(2) {
            offer(&|trial| {
                let entries = &mut trial.draws[0].blend.RenderTarget;
                if entries[slot] != default {
                    entries[lower] = std::mem::take(&mut entries[slot]);
                }
            });
        }
    }
    offer(&|trial| trial.draws[0].blend.IndependentBlendEnable = Bool::FALSE);
    offer(&|trial| trial.draws[0].blend.AlphaToCoverageEnable = Bool::FALSE);
    for (slot, target) in trial.bound_targets().filter(|(_, target)| target.format != Format::R8G8B8A8Unorm) {
        offer(&|trial| bind(trial, slot, Format::R8G8B8A8Unorm));
        offer(&|trial| bind(trial, slot, plainest_like(target.format)));
    }
    for slot in 0..TARGET_SLOTS {
        offer(&|trial| trial.draws[0].blend.RenderTarget[slot] = default);
        for field in &ENTRY_FIELDS {
            offer(&|trial| (field.set)(&mut trial.draws[0].blend.RenderTarget[slot], (field.get)(&default)));
        }
    }
    all
}

/// Shrinks a trial for as long as `still_shows` says so.
pub fn shrink<E>(mut trial: Case, mut still_shows: impl FnMut(&Case) -> Result<bool, E>) -> Result<Case, E> {
    'simpler: loop {
        for candidate in simpler(&trial) {
            if still_shows(&candidate)? {
                trial = candidate;
                continue 'simpler;
            }
        }
        return Ok(trial);
    }
}
