//! Sets of fields, and of one field's values.

use super::{Field, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A set of one field's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Values(u64);

impl Values {
    /// No value.
    pub const NONE: Self = Self(0);

    /// Every value of a field.
    pub fn all(field: Field) -> Self {
        (0..field.value_names().len()).collect()
    }

    /// Just one value.
    pub fn only(value: Value) -> Self {
        Self(1 << value)
    }

    /// Whether the set has a value.
    #[inline]
    pub fn contains(self, value: Value) -> bool {
        self.0 >> value & 1 == 1
    }

    /// The values, simplest first.
    pub fn iter(self) -> impl Iterator<Item = Value> + Clone {
        (0..64).filter(move |&value| self.contains(value))
    }

    /// The number of values.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The values' names.
    pub fn names(self, field: Field) -> Vec<&'static str> {
        self.iter().map(|value| field.value_names()[value]).collect()
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        values.into_iter().map(Self::only).fold(Self::NONE, BitOr::bitor)
    }
}

impl BitOr for Values {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Values {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Values {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Values {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// A set of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Vec<Field>", into = "Vec<Field>")]
pub struct Fields(u64);

impl Fields {
    /// The colour equation.
    pub const COLOUR: Self = Self::of(&[Field::SrcBlend, Field::DestBlend, Field::BlendOp]);
    /// The alpha equation.
    pub const ALPHA: Self = Self::of(&[Field::SrcBlendAlpha, Field::DestBlendAlpha, Field::BlendOpAlpha]);
    /// Both.
    pub const EQUATIONS: Self = Self::COLOUR.and(Self::ALPHA);
    /// Their four factors.
    pub const FACTORS: Self =
        Self::of(&[Field::SrcBlend, Field::DestBlend, Field::SrcBlendAlpha, Field::DestBlendAlpha]);
    /// Their two ops.
    pub const OPS: Self = Self::of(&[Field::BlendOp, Field::BlendOpAlpha]);
    /// The equations, and whether they apply.
    pub const BLENDING: Self = Self::EQUATIONS.and(Self::of(&[Field::BlendEnable]));
    /// All that each target has of its own in a descriptor.
    pub const ENTRY: Self = Self::BLENDING.and(Self::of(&[Field::WriteMask]));
    /// The logic op, and whether it applies.
    pub const LOGIC: Self = Self::of(&[Field::LogicOpEnable, Field::LogicOp]);
    /// All that a descriptor sets for a target.
    pub const DESCRIPTOR: Self = Self::ENTRY.and(Self::LOGIC).and(Self::of(&[Field::AlphaToCoverageEnable]));

    /// The set of some fields.
    pub const fn of(fields: &[Field]) -> Self {
        match fields {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u8 | Self::of(rest).0),
        }
    }

    /// The fields in either set.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the set has a field.
    #[inline]
    pub fn contains(self, field: Field) -> bool {
        self.0 >> field as u8 & 1 == 1
    }

    /// Whether the sets have a field in common.
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The fields.
    pub fn iter(self) -> impl Iterator<Item = Field> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let field = Field::ALL.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(*field)
        })
    }

    /// The one field of a set that has just one.
    pub fn single(self) -> Option<Field> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }
}

impl From<Field> for Fields {
    fn from(field: Field) -> Self {
        Self::of(&[field])
    }
}

impl From<Vec<Field>> for Fields {
    fn from(fields: Vec<Field>) -> Self {
        fields.into_iter().map(Self::from).fold(Self(0), Self::and)
    }
}

impl From<Fields> for Vec<Field> {
    fn from(fields: Fields) -> Self {
        fields.iter().collect()
    }
}
