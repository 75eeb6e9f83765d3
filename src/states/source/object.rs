//! What a variable holds.

use super::layout::{ENTRY_FIELDS, Layout, Role, Type};
use crate::desc::{RenderTargetBlendDesc, TARGET_SLOTS};
use std::rc::Rc;

/// An integer, or why it is not known.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cell {
    Known(i64),
    /// Nothing has been stored in it.
    Unset,
    /// It is part of a struct that was filled elsewhere. That alone makes no state of this file.
    Foreign(Rc<str>),
    Unknown(Rc<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Object {
    Scalar(Cell),
    Array(Vec<Object>),
    Struct(&'static Layout, Vec<Object>),
    Other,
}

impl Object {
    pub const ZERO: Self = Self::Scalar(Cell::Known(0));

    pub fn zeroed(of: Type) -> Self {
        match of {
            Type::Scalar => Self::ZERO,
            Type::PerTarget(&item) => Self::Array(vec![Self::zeroed(item); TARGET_SLOTS]),
            Type::Struct(layout) => {
                Self::Struct(layout, layout.fields.iter().map(|it| Self::zeroed(it.1)).collect())
            }
            Type::Other => Self::Other,
        }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Scalar(Cell::Known(number)) = self { Some(*number) } else { None }
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::Array(parts) | Self::Struct(_, parts) = self { parts } else { &[] }
    }

    pub fn parts_mut(&mut self) -> &mut [Self] {
        if let Self::Array(parts) | Self::Struct(_, parts) = self { parts } else { &mut [] }
    }

    pub fn index_of(&self, field: &str) -> Option<usize> {
        let Self::Struct(layout, _) = self else { return None };
        layout.fields.iter().position(|it| it.0 == field)
    }

    /// What it is or, for an array, what its items are.
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Struct(layout, _) => Some(layout.role),
            Self::Array(items) => items.first()?.role(),
            _ => None,
        }
    }

    pub fn is_entry(&self) -> bool {
        matches!(self.role(), Some(Role::Entry(_)))
    }

    pub fn is_pipeline(&self) -> bool {
        self.role() == Some(Role::Pipeline)
    }

    /// Whether another could be copied over it.
    pub fn is_shaped_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Struct(own, _), Self::Struct(other, _)) => own.fields == other.fields,
            (Self::Array(own), Self::Array(other)) => {
                own.len() == other.len() && own.iter().zip(other).all(|(own, other)| own.is_shaped_as(other))
            }
            _ => matches!((self, other), (Self::Scalar(_), Self::Scalar(_))),
        }
    }

    pub fn fill(&mut self, cell: &Cell) {
        if let Self::Scalar(own) = self {
            *own = cell.clone();
        }
        self.parts_mut().iter_mut().for_each(|part| part.fill(cell));
    }

    pub fn filled(mut self, cell: &Cell) -> Self {
        self.fill(cell);
        self
    }

    /// Gives a descriptor the values of `CD3DX12_BLEND_DESC(D3D12_DEFAULT)`.
    pub fn set_defaults(&mut self) {
        self.fill(&Cell::Known(0));
        let Some(entries) = self.index_of("RenderTarget") else { return };
        let defaults = RenderTargetBlendDesc::default().numbers();
        for entry in self.parts_mut()[entries].parts_mut() {
            for (field, number) in ENTRY_FIELDS.into_iter().zip(defaults) {
                if let Some(index) = entry.index_of(field) {
                    entry.parts_mut()[index] = Self::Scalar(Cell::Known(number as i64));
                }
            }
        }
    }

    /// Makes unknown whatever another way through the code leaves differently.
    pub fn merge(&mut self, other: &Self, reason: &Rc<str>) {
        if let (Self::Scalar(own), Self::Scalar(other)) = (&mut *self, other) {
            *own = match (&*own, other) {
                (own, other) if own == other => return,
                (Cell::Unknown(_), _)
                | (Cell::Foreign(_), Cell::Foreign(_) | Cell::Unset | Cell::Known(0)) => return,
                (_, Cell::Unknown(_)) | (Cell::Unset | Cell::Known(0), Cell::Foreign(_)) => other.clone(),
                _ => Cell::Unknown(reason.clone()),
            };
        }
        self.parts_mut().iter_mut().zip(other.parts()).for_each(|(own, other)| own.merge(other, reason));
    }

    /// Why the first of its values that is unknown is so.
    pub fn first_unknown(&self) -> Option<Rc<str>> {
        if let Self::Scalar(Cell::Unknown(reason)) = self {
            Some(reason.clone())
        } else {
            self.parts().iter().find_map(Self::first_unknown)
        }
    }
}
