//! The variables in scope on one way through the code.

use super::object::{Cell, Object};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(super) struct Variable {
    /// It is never 0.
    pub id: usize,
    pub name: Rc<str>,
    pub object: Rc<Object>,
    /// What it refers or points to. It then has no object of its own.
    pub alias: Option<Place>,
    pub is_pointer: bool,
    pub is_const: bool,
    /// Whether it is only inferred from its use. Its name is then a whole expression.
    pub is_undeclared: bool,
    /// Whether it has changed since it was last handed over.
    pub has_changed: bool,
    /// The line on which those changes began.
    pub line: usize,
}

/// A variable or a part of one.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub variable: usize,
    /// Indices of fields and items.
    pub path: Vec<usize>,
    /// Why it is only known to be somewhere within what the path leads to, if so.
    pub vagueness: Option<Rc<str>>,
}

impl Place {
    pub fn of(variable: usize) -> Self {
        Self { variable, path: Vec::new(), vagueness: None }
    }

    pub fn part(mut self, index: usize) -> Self {
        self.path.push(index);
        self
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    /// Innermost last.
    pub variables: Vec<Variable>,
    /// Whether this way has jumped elsewhere.
    pub has_left: bool,
}

fn last_segment(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

impl Memory {
    /// The variable that a name means. Classes and namespaces are not followed, so a name that is qualified
    /// otherwise than in its definition must fit only one.
    pub fn named(&self, name: &str) -> Option<&Variable> {
        let declared = self.variables.iter().rev().filter(|variable| !variable.is_undeclared);
        let mut alike = declared.clone().filter(|it| it.name.contains("::") != name.contains("::"));
        let mut next_alike = || alike.find(|it| last_segment(&it.name) == last_segment(name));
        declared
            .clone()
            .find(|it| &*it.name == name)
            .or_else(|| next_alike().filter(|_| next_alike().is_none()))
    }

    pub fn variable_mut(&mut self, id: usize) -> Option<&mut Variable> {
        self.variables.iter_mut().rfind(|variable| variable.id == id)
    }

    pub fn get(&self, place: &Place) -> Option<&Object> {
        let whole = &self.variables.iter().rfind(|variable| variable.id == place.variable)?.object;
        place.path.iter().try_fold(&**whole, |object, &index| object.parts().get(index))
    }

    /// The object at a place, to be changed on a line.
    pub fn change(&mut self, place: &Place, line: usize) -> Option<&mut Object> {
        let variable = self.variable_mut(place.variable).filter(|variable| !variable.is_const)?;
        if !std::mem::replace(&mut variable.has_changed, true) {
            variable.line = line;
        }
        let whole = Rc::make_mut(&mut variable.object);
        place.path.iter().try_fold(whole, |object, &index| object.parts_mut().get_mut(index))
    }

    /// Forgets what other code may have changed.
    pub fn forget(&mut self, place: &Place, line: usize, reason: Rc<str>) {
        if let Some(object) = self.change(place, line) {
            object.fill(&Cell::Foreign(reason));
        }
    }

    /// Joins another way to this one. `reason` says what chose between them.
    pub fn merge(&mut self, mut other: Self, reason: &Rc<str>) {
        if self.has_left && !other.has_left {
            // This way's variables are the ones in scope.
            for own in &mut self.variables {
                *own = other.variable_mut(own.id).cloned().unwrap_or_else(|| own.clone());
            }
            self.has_left = false;
        } else if !other.has_left {
            for (own, other) in self.variables.iter_mut().zip(&other.variables).filter(|(a, b)| a.id == b.id)
            {
                if !Rc::ptr_eq(&own.object, &other.object) {
                    Rc::make_mut(&mut own.object).merge(&other.object, reason);
                }
                if other.has_changed && !own.has_changed {
                    (own.has_changed, own.line) = (true, other.line);
                }
            }
        }
    }

    /// Whether both hold the same values.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.variables.iter().zip(&other.variables).all(|(own, other)| own.object == other.object)
    }
}
