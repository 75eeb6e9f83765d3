//! Declarations and initialisers.

use super::{
    Interpreter, children, constants, field,
    layout::{Role, Type},
    memory::{Place, Variable},
    object::{Cell, Object},
    words,
};
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, rc::Rc};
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
        Type::named(words(text).next_back()?).filter(|_| !text.contains(['<', '.', '[']))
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

    /// Makes a variable of whatever is given a blend factor in some code, such as a member whose class is in a
    /// header. A declaration takes precedence.
    pub(super) fn declare_undeclared(&mut self, code: Node) {
        let mut waiting = children(code);
        while let Some(node) = waiting.pop() {
            if let Some((holder, of)) = self.holder_of_factor(node) {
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

    fn holder_of_factor<'t>(&self, assignment: Node<'t>) -> Option<(Node<'t>, Type)> {
        let left = field(assignment, "left").filter(|_| assignment.kind() == "assignment_expression")?;
        field(left, "field").filter(|&name| TELLING_FIELDS.contains(&self.source(name)))?;
        let entry = field(left, "argument")?;
        let array = field(entry, "argument")
            .filter(|&it| field(it, "field").is_some_and(|it| self.source(it) == "RenderTarget"));
        let holder = array.map_or(Some(entry), |array| field(array, "argument"))?;
        Some((holder, Type::holding(self.source(field(assignment, "right")?), array.is_some())?))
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

    /// An object as a constructor's arguments or an initialiser leave it.
    pub(super) fn constructed(&mut self, mut object: Object, value: Node) -> Object {
        let is_default = |it: &Node| {
            words(self.source(*it)).eq(["D3D12_DEFAULT"])
                || matches!(
                    words(self.source(*it)).next(),
                    Some("D3D11_DEFAULT" | "CD3D11_DEFAULT" | "CD3DX12_DEFAULT")
                )
        };
        match (value.kind(), &children(value)[..]) {
            ("argument_list" | "parameter_list" | "initializer_list", [only])
                if is_default(only) && matches!(object.role(), Some(Role::Descriptor(_))) =>
            {
                object.set_defaults();
                object
            }
            ("argument_list", []) => object.filled(&Cell::Known(0)),
            ("argument_list", &[only]) => self.initialised(object, only),
            ("parameter_list", &[only]) => {
                let copied = self
                    .memory
                    .named(self.source(only))
                    .map(|it| it.alias.clone().unwrap_or(Place::of(it.id)));
                let copied = copied.map(|place| self.load(&place, only)).filter(|it| object.is_shaped_as(it));
                copied.unwrap_or_else(|| {
                    object.filled(&Cell::Foreign(self.about(only, "is filled in elsewhere")))
                })
            }
            ("argument_list", arguments) => {
                arguments.iter().for_each(|&argument| self.hand_over(argument, value, true));
                object.filled(&Cell::Foreign(self.about(value, "is not followed")))
            }
            _ => self.initialised(object, value),
        }
    }

    /// An object of the same shape as `object`, from an expression or a list in braces.
    pub(super) fn initialised(&mut self, mut object: Object, value: Node) -> Object {
        if value.kind() != "initializer_list" || object == Object::Other {
            let result = self.eval(value);
            return self.fitted(object, result, value);
        }
        let items = children(value);
        if object.role().is_none() && self.has_equation(value)
            || object.role().is_none() && object.parts().is_empty() && items.len() > 1
        {
            self.stray_list(value);
            return object.filled(&Cell::Unknown(self.about(value, "is not followed")));
        }
        if value.has_error() || items.iter().any(|item| item.kind().starts_with("preproc")) {
            return object.filled(&Cell::Unknown(
                self.about(value, "has a directive or a macro that cannot be parsed"),
            ));
        }
        object.fill(&Cell::Known(0));
        let mut items = VecDeque::from_iter(items.into_iter().map(|item| (item, None)));
        let is_whole = self.descend(value, |this| this.take_parts(&mut object, &mut items, true));
        if is_whole != Some(true) || !items.is_empty() {
            let reason =
                object.first_unknown().unwrap_or_else(|| self.about(value, "does not fit its struct"));
            return object.filled(&Cell::Unknown(reason));
        }
        object
    }

    /// What an object becomes when a value is assigned to it.
    fn fitted(&mut self, object: Object, value: Object, node: Node) -> Object {
        if object.is_shaped_as(&value) {
            return value;
        }
        // The value goes into a type that is not followed.
        self.tell_object(node.id(), "value", self.line(node), &value, false);
        let reason = self.about(node, "is filled in elsewhere");
        if matches!(object.role(), Some(Role::Descriptor(_))) && !self.is_rehearsal {
            self.notes.push(format!("{reason}, so its state is not read"));
        }
        object.filled(&Cell::Foreign(reason))
    }

    /// Fills an object's parts from the front of a list, and says whether all that it took fits. Only an object
    /// with braces of its own has designators. An item is kept with its value once that is known.
    fn take_parts(
        &mut self,
        object: &mut Object,
        items: &mut VecDeque<(Node, Option<Object>)>,
        has_braces: bool,
    ) -> bool {
        let mut next = 0;
        while let Some((item, value)) = items.front_mut() {
            let item = *item;
            if item.kind() == "initializer_pair" {
                if !has_braces {
                    break;
                }
                items.pop_front();
                let Some(index) = self.designate(object, item) else { return false };
                // What follows a nested designator goes on within it, which is not followed.
                next = if children(item).len() > 2 { usize::MAX } else { index + 1 };
                continue;
            }
            let is_list = item.kind() == "initializer_list";
            let value =
                if is_list { None } else { Some(value.get_or_insert_with(|| self.eval(item)).clone()) };
            // One value in braces may be the whole.
            if let Some(whole) =
                value.as_ref().filter(|it| has_braces && next == 0 && object.is_shaped_as(it))
            {
                (*object, next) = (whole.clone(), usize::MAX);
                items.pop_front();
                continue;
            }
            let Some(part) = object.parts_mut().get_mut(next) else { break };
            next += 1;
            match value {
                None => *part = self.initialised(part.clone(), item),
                Some(value) if part.parts().is_empty() || part.is_shaped_as(&value) => {
                    *part = self.fitted(part.clone(), value, item);
                }
                // It could be the whole part or its first field.
                Some(Object::Scalar(unknown @ Cell::Unknown(_))) => part.fill(&unknown),
                // The part's braces are left out.
                Some(_) if self.take_parts(part, items, false) => continue,
                Some(_) => return false,
            }
            items.pop_front();
        }
        true
    }

    /// Applies `.field[index] = value`, and returns the index of the outermost part.
    fn designate(&mut self, object: &mut Object, pair: Node) -> Option<usize> {
        let (mut part, mut outermost) = (object, None);
        for designator in Vec::from_iter(pair.children_by_field_name("designator", &mut pair.walk())) {
            let inner = designator.named_child(0).unwrap_or(designator);
            let index = match designator.kind() {
                "subscript_designator" => usize::try_from(self.eval(inner).number()?).ok()?,
                _ if *part == Object::Other => return outermost,
                _ => part.index_of(self.source(inner))?,
            };
            (part, outermost) = (part.parts_mut().get_mut(index)?, outermost.or(Some(index)));
        }
        *part = self.initialised(part.clone(), field(pair, "value")?);
        outermost
    }

    /// Whether a list's own items name a blend factor and a blend op.
    fn has_equation(&self, list: Node) -> bool {
        let values = children(list).into_iter().map(|item| field(item, "value").unwrap_or(item));
        let names = Vec::from_iter(values.filter(|it| it.kind() == "identifier").map(|it| self.source(it)));
        let of_blending =
            || names.iter().filter(|name| name.contains("_BLEND_") && constants::named(name).is_some());
        of_blending().any(|name| name.contains("_OP_")) && of_blending().any(|name| !name.contains("_OP_"))
    }

    /// A list in braces whose type is not known. If it spells an equation, a state is being missed.
    pub(super) fn stray_list(&mut self, list: Node) {
        if self.has_equation(list) {
            return self
                .tell_unreadable(list, "looks like a blend state, but its type is not one that is read");
        }
        for item in children(list) {
            self.give_away(
                field(item, "value").filter(|_| item.kind() == "initializer_pair").unwrap_or(item),
                "item",
            );
        }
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
