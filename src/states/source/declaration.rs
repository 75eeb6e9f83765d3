//! Declarations.

use super::{
    Interpreter, children, constants, field,
    layout::{ENTRY_FIELDS, Type},
    memory::Variable,
    object::{Cell, Object},
    words,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use tree_sitter::Node;

/// Larger arrays are not followed.
const MOST_ITEMS: usize = 1024;
const MOST_DIMENSIONS: usize = 4;
/// The fields by which a struct is known for a blend state.
const TELLING_FIELDS: [&str; 4] = ["SrcBlend", "DestBlend", "srcColorBlendFactor", "dstColorBlendFactor"];

/// Defines a name. With two definitions that differ, as under `#if` and `#else`, it has no value.
pub(super) fn define<T: PartialEq>(names: &mut FxHashMap<String, Option<T>>, name: &str, value: Option<T>) {
    let is_contested = names.get(name).is_some_and(|known| *known != value);
    names.insert(name.into(), value.filter(|_| !is_contested));
}

/// A declarator, taken apart.
#[derive(Default)]
pub(super) struct Declarator<'t> {
    pub name: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
    pub parameters: Option<Node<'t>>,
    /// The lengths of its arrays, innermost first.
    lengths: Vec<Option<Node<'t>>>,
    is_pointer: bool,
    pub is_reference: bool,
}

impl<'t> Declarator<'t> {
    pub fn of(outermost: Node<'t>) -> Self {
        let (mut parts, mut next) = (Self::default(), Some(outermost));
        while let Some(node) = next {
            match node.kind() {
                "init_declarator" => parts.value = field(node, "value"),
                "array_declarator" => parts.lengths.push(field(node, "size")),
                "function_declarator" | "abstract_function_declarator" => {
                    parts.parameters = field(node, "parameters")
                }
                "pointer_declarator" | "abstract_pointer_declarator" => parts.is_pointer = true,
                "reference_declarator" | "abstract_reference_declarator" => parts.is_reference = true,
                "parenthesized_declarator" | "attributed_declarator" => {}
                _ => return Self { name: Some(node), ..parts },
            }
            next = field(node, "declarator")
                .or_else(|| node.named_child(0).filter(|_| parts.parameters.is_none()));
        }
        parts
    }

    pub fn is_indirect(&self) -> bool {
        self.is_pointer || self.is_reference || !self.lengths.is_empty()
    }
}

impl Interpreter {
    /// The struct that a type names.
    pub(super) fn type_in(&self, node: Node) -> Option<Type> {
        let text = self.source(node);
        let name = words(text).next_back()?;
        Type::named(name)
            .or_else(|| self.type_aliases.get(name).copied())
            .filter(|_| !text.contains(['<', '.', '[']))
    }

    pub(super) fn is_const(&self, declaration: Node) -> bool {
        let mut parts = children(declaration).into_iter();
        parts.any(|it| it.kind() == "type_qualifier" && matches!(self.source(it), "const" | "constexpr"))
    }

    pub(super) fn add_variable(&mut self, name: &str, line: usize, object: Object) -> &mut Variable {
        self.variables_made += 1;
        self.memory.variables.push_mut(Variable {
            id: self.variables_made,
            name: name.into(),
            object: Rc::new(object),
            alias: None,
            is_pointer: false,
            is_const: false,
            is_undeclared: false,
            has_changed: true,
            line,
        })
    }

    /// Makes a variable of whatever some code fills in as a blend state, such as a member whose class is in a
    /// header. A declaration takes precedence.
    pub(super) fn declare_undeclared(&mut self, code: Node) {
        let mut waiting = children(code);
        while let Some(node) = waiting.pop() {
            if let Some((holder, of)) = self.holder_of_blending(node, code) {
                let name = self.source(holder).to_owned();
                let cell = Cell::Foreign(self.about(holder, "is declared and filled in elsewhere"));
                self.memory.variables.retain(|it| !(it.is_undeclared && *it.name == name));
                let variable = self.add_variable(&name, 0, Object::zeroed(of).filled(&cell));
                (variable.is_undeclared, variable.has_changed) = (true, false);
            } else if node.kind() != "function_definition" {
                waiting.extend(children(node));
            }
        }
    }

    /// What an assignment shows to be a descriptor or an entry, with its struct. Where the value does not tell the
    /// API, the `code` around it does.
    fn holder_of_blending<'t>(&self, assignment: Node<'t>, code: Node) -> Option<(Node<'t>, Type)> {
        let left = field(assignment, "left").filter(|_| assignment.kind() == "assignment_expression")?;
        let right = field(assignment, "right")?;
        if let Some(of) = field(right, "function").or(field(right, "type")).and_then(|it| self.type_in(it)) {
            return (left.kind() != "subscript_expression").then_some((left, of));
        }
        let (name, entry) = (self.source(field(left, "field")?), field(left, "argument")?);
        let is_entries = |it: &Node| field(*it, "field").is_some_and(|it| self.source(it) == "RenderTarget");
        match field(entry, "argument").filter(is_entries) {
            Some(entries) if ENTRY_FIELDS.contains(&name) => {
                let of = Type::holding(self.source(right), true)
                    .or_else(|| Type::holding(self.source(code), true));
                Some((field(entries, "argument")?, of?))
            }
            _ if TELLING_FIELDS.contains(&name) => Some((entry, Type::holding(self.source(right), false)?)),
            _ => None,
        }
    }

    /// A `typedef` or a `using`.
    pub(super) fn type_alias(&mut self, node: Node) -> Option<()> {
        let name =
            field(node, "name").or(field(node, "declarator")).filter(|it| it.kind() == "type_identifier");
        let meant = field(node, "type")?;
        self.run(meant);
        let of = self.type_in(meant).filter(|_| !self.source(meant).contains(['*', '&']))?;
        self.type_aliases.insert(self.source(name?).into(), of);
        Some(())
    }

    /// A variable, a member or a parameter.
    pub(super) fn declaration(&mut self, node: Node) {
        let Some(type_node) = field(node, "type") else { return self.eval_parts(node) };
        self.run(type_node);
        for outermost in Vec::from_iter(node.children_by_field_name("declarator", &mut node.walk())) {
            let mut declarator = Declarator::of(outermost);
            declarator.value = declarator.value.or(field(node, "value"));
            if node.kind() == "field_declaration" {
                declarator.value = field(node, "default_value");
            }
            self.declare(node, type_node, &declarator);
        }
    }

    /// The name and the struct of a declaration that starts with a macro, as for exporting. The parser takes the
    /// macro for the type, and stumbles over the rest.
    fn behind_macro(&self, node: Node, declarator: &Declarator) -> Option<(String, Type)> {
        let end = declarator.value.map_or(node.end_byte(), |value| value.start_byte());
        let head = self
            .text
            .get(node.start_byte()..end)
            .filter(|it| node.has_error() && !it.contains(['<', '(', '*', '&', '[']))?;
        let mut last = head.trim_end_matches(['=', ';', ' ', '\t', '\n']).split_whitespace().rev();
        Some((last.next()?.into(), Type::named(last.next()?)?))
    }

    fn declare(&mut self, node: Node, type_node: Node, declarator: &Declarator) {
        let Some(name_node) = declarator.name else { return };
        let (mut name, mut of) = (self.source(name_node).to_owned(), self.type_in(type_node));
        if of.is_none()
            && let Some((real_name, real_type)) = self.behind_macro(node, declarator)
        {
            (name, of) = (real_name, Some(real_type));
        }
        // `T name(D3D12_DEFAULT);` reads as a function's declaration.
        let value = match declarator.parameters {
            Some(list) if of.is_some() && (self.blocks > 0 || self.source(list).contains("_DEFAULT")) => {
                Some(list)
            }
            Some(list) => return self.note_signature(&name, list),
            None => declarator.value,
        };
        if value.is_some_and(|value| value.kind() == "lambda_expression") {
            self.bodies.insert(name.clone(), value.map(|it| self.source(it).into()).unwrap_or_default());
        }
        let (line, is_const) = (self.line(name_node), self.is_const(node));
        let is_indirect = declarator.is_pointer || declarator.is_reference;
        if is_indirect && let Some(place) = value.and_then(|value| self.place(value)) {
            let variable = self.add_variable(&name, line, Object::Other);
            (variable.alias, variable.is_pointer) = (Some(place), declarator.is_pointer);
            return;
        }
        let storage = children(node).into_iter().find(|it| it.kind() == "storage_class_specifier");
        let storage = storage.map(|it| self.source(it).to_owned()).unwrap_or_default();
        let is_own = node.kind() == "declaration" && storage != "extern" && !is_indirect;
        let is_lasting = self.blocks == 0 || storage == "static" || !is_own;
        let shape = self.shape(of.map_or(Object::ZERO, Object::zeroed), declarator);
        let foreign = Cell::Foreign(self.about(name_node, "is filled in elsewhere"));
        let mut object = match (shape, value) {
            (Some(Object::Scalar(_)), Some(value)) if self.source(type_node) == "auto" => self.eval(value),
            (Some(shape), Some(value)) if !is_indirect => self.constructed(shape, value),
            (Some(shape), None) if is_own => {
                shape.filled(&if is_lasting { Cell::Known(0) } else { Cell::Unset })
            }
            (shape, value) => {
                value.into_iter().for_each(|value| self.give_away(value, &name));
                shape.unwrap_or(Object::ZERO).filled(&foreign)
            }
        };
        if object.role().is_none() && is_lasting && !is_const {
            object.fill(&foreign);
        }
        if let Some(number) = object.number() {
            object = Object::Scalar(Cell::Known(constants::converted(self.source(type_node), number)));
        }
        if self.blocks == 0 && matches!(object, Object::Scalar(_)) {
            return define(
                &mut self.constants,
                words(&name).next_back().unwrap_or_default(),
                object.number(),
            );
        }
        let variable = self.add_variable(&name, line, object);
        (variable.is_const, variable.is_pointer) = (is_const && value.is_some(), declarator.is_pointer);
    }

    /// An item within a declarator's arrays, if their lengths are known.
    fn shape(&mut self, item: Object, declarator: &Declarator) -> Option<Object> {
        let mut total = 1;
        declarator.lengths.iter().try_fold(item, |item, &length| {
            let length = match length {
                Some(length) => self.eval(length).number().and_then(|it| usize::try_from(it).ok()),
                None => None,
            };
            // Without a length, each item is taken to have an initialiser of its own.
            let list = declarator
                .value
                .filter(|it| it.kind() == "initializer_list" && declarator.lengths.len() == 1);
            let length = length.or_else(|| Some(children(list?).len()))?;
            total = length.saturating_mul(total);
            ((1..=MOST_ITEMS).contains(&total) && declarator.lengths.len() <= MOST_DIMENSIONS)
                .then(|| Object::Array(vec![item; length]))
        })
    }

    pub(super) fn note_signature(&mut self, name: &str, parameters: Node) {
        let may_write = |parameter: Node| {
            field(parameter, "declarator").is_some_and(|it| Declarator::of(it).is_indirect())
                && !self.is_const(parameter)
        };
        let may_write = Vec::from_iter(children(parameters).into_iter().map(may_write));
        // Overloads share an entry.
        let known = self.signatures.entry(words(name).next_back().unwrap_or_default().into()).or_default();
        known.resize(known.len().max(may_write.len()), false);
        known.iter_mut().zip(may_write).for_each(|(known, own)| *known |= own);
    }

    pub(super) fn enumerators(&mut self, list: Node) {
        let mut next = Some(0);
        for item in children(list) {
            // A directive among them may hide some.
            let number = match field(item, "value") {
                _ if item.kind() != "enumerator" => None,
                Some(value) => self.eval(value).number(),
                None => next,
            };
            if let Some(name) = field(item, "name").map(|name| self.source(name).to_owned()) {
                define(&mut self.constants, &name, number);
            }
            next = number.and_then(|number| number.checked_add(1));
        }
    }
}
