//! What a case means, as features that a fuzzer can count. A driver shows it no branches.

use crate::{
    case::Case,
    field::{Field, Fields, Scope, Site, Value},
    oracle::Spot,
};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};

/// Every field of one target under one draw, with values as the draw's first pixel has them.
pub(super) struct Reading([Option<Value>; Field::ALL.len()]);

impl Reading {
    pub fn of(case: &Case, draw: usize, slot: usize) -> Self {
        let pixel = case.draws[draw].rect.pixels(case.width).next().unwrap_or(0);
        let site = Site { draw, spot: Spot { slot, pixel, ..Spot::default() } };
        Self(std::array::from_fn(|index| Field::ALL[index].get(case, site)))
    }

    fn get(&self, field: Field) -> Option<Value> {
        self.0[field as usize]
    }

    /// The fields in which two readings differ, leaving out kinds of value.
    pub fn changes(&self, other: &Self) -> impl Iterator<Item = Field> {
        let differs = |&field: &Field| !field.is_input() && self.get(field) != other.get(field);
        Field::ALL.iter().copied().filter(differs)
    }
}

/// The source factor, destination factor and op of each equation.
const EQUATIONS: [[Field; 3]; 2] = [
    [Field::SrcBlend, Field::DestBlend, Field::BlendOp],
    [Field::SrcBlendAlpha, Field::DestBlendAlpha, Field::BlendOpAlpha],
];

/// A hash of each feature of a case, some of them more than once.
pub fn features(case: &Case) -> Vec<u64> {
    fn hash(kind: &str, parts: impl Hash) -> u64 {
        FxBuildHasher.hash_one((kind, parts))
    }
    let bound = case.bound_targets().fold(0u8, |slots, (slot, _)| slots | 1 << slot);
    let mut found = vec![hash("layout", bound), hash("size", (bound.count_ones(), case.samples))];
    for (slot, target) in case.bound_targets() {
        let (format, class) = (target.format, target.format.class());
        let mut previous = None;
        for (index, draw) in case.draws.iter().enumerate() {
            let reading = Reading::of(case, index, slot);
            let (blends, mask) = (draw.blend.entry(slot).BlendEnable.get(), reading.get(Field::WriteMask));
            found.extend([hash("format", (format, blends)), hash("mask", (class, blends, mask))]);
            for fields in EQUATIONS.into_iter().filter(|_| blends) {
                let [src, dest, op] = fields.map(|field| (field, reading.get(field)));
                found.extend([src, dest].map(|factor| hash("factor", (factor, op, class))));
                found.push(hash("equation", (src, dest, op)));
            }
            if draw.blend.RenderTarget[0].LogicOpEnable.get() {
                found.push(hash("logic op", (format, reading.get(Field::LogicOp))));
            }
            // Coverage, the ways of setting state, and the kind of value in each operand.
            let others = Field::ALL.iter().filter(|&&field| {
                field.is_input()
                    || (matches!(field.scope(), Scope::Draw | Scope::Entry)
                        && !Fields::ENTRY.and(Fields::LOGIC).contains(field))
            });
            found.extend(others.map(|&field| hash("field", (field, reading.get(field), class))));
            if let Some(previous) = &previous {
                let changes: Vec<_> = reading.changes(previous).filter(|&f| f != Field::Boundary).collect();
                let how = (changes.len() == 1, draw.boundary, draw.dynamic.is_empty());
                found.extend(changes.iter().map(|field| hash("change", (field, how))));
            }
            previous = Some(reading);
        }
    }
    found
}
