//! The values of expressions, and the places that they name.

use super::{
    Interpreter, children, constants, field,
    memory::Place,
    object::{Cell, Object},
    words,
};
use tree_sitter::Node;

fn known(number: i64) -> Object {
    Object::Scalar(Cell::Known(number))
}

impl Interpreter {
    pub(super) fn operator(&self, node: Node) -> String {
        field(node, "operator").map(|it| self.source(it).into()).unwrap_or_default()
    }

    /// The place that an expression names or points to. A pointer and what it points to are not told apart.
    pub(super) fn place(&mut self, node: Node) -> Option<Place> {
        let declared = self.descend(node, |this| this.declared_place(node))?;
        let is_struct = declared.as_ref().and_then(|it| self.memory.get(it)?.role()).is_some();
        let mut undeclared = self.memory.variables.iter().rev().filter(|it| it.is_undeclared && !is_struct);
        undeclared.find(|it| &*it.name == self.source(node)).map(|it| Place::of(it.id)).or(declared)
    }

    fn declared_place(&mut self, node: Node) -> Option<Place> {
        match node.kind() {
            "identifier" | "qualified_identifier" => {
                let variable = self.memory.named(self.source(node))?;
                Some(variable.alias.clone().unwrap_or(Place::of(variable.id)))
            }
            "parenthesized_expression" => self.place(*children(node).first()?),
            "cast_expression" if self.source(field(node, "type")?).ends_with(['*', '&']) => {
                self.place(field(node, "value")?)
            }
            "pointer_expression" => {
                let place = self.place(field(node, "argument")?)?;
                Some(if self.operator(node) == "*" { self.first_item(place) } else { place })
            }
            "field_expression" => {
                let (owner, name) = (field(node, "argument")?, field(node, "field")?);
                if owner.kind() == "this" {
                    return self.memory.named(self.source(name)).map(|it| Place::of(it.id));
                }
                let place = self.place(owner).map(|place| self.first_item(place))?;
                if place.vagueness.is_some() {
                    return Some(place);
                }
                // The name of an inferred variable may also be that of another kind of struct in another block.
                let is_declared = !self.memory.variable_mut(place.variable)?.is_undeclared;
                let owner = self.memory.get(&place)?;
                match owner.index_of(self.source(name)) {
                    Some(index) => Some(place.part(index)),
                    None => owner.role().filter(|_| is_declared).map(|_| Place {
                        vagueness: Some(self.about(name, "is no field of the struct")),
                        ..place
                    }),
                }
            }
            "subscript_expression" => {
                let mut place = self.place(field(node, "argument")?)?;
                let index = *children(field(node, "indices")?).first()?;
                let (number, object) = (self.eval(index).number(), self.memory.get(&place)?);
                match (object, number.and_then(|number| usize::try_from(number).ok())) {
                    _ if place.vagueness.is_some() => return Some(place),
                    (Object::Array(items), Some(index)) if index < items.len() => {
                        return Some(place.part(index));
                    }
                    (Object::Struct(..), Some(0)) => return Some(place),
                    // It counts from a pointer into an array.
                    (Object::Struct(..), _) => _ = place.path.pop(),
                    (Object::Array(_), _) => {}
                    _ => return None,
                }
                Some(Place {
                    vagueness: Some(self.about(index, "is not a known index of the array")),
                    ..place
                })
            }
            _ => None,
        }
    }

    fn first_item(&self, place: Place) -> Place {
        let is_array = matches!(self.memory.get(&place), Some(Object::Array(_))) && place.vagueness.is_none();
        if is_array { place.part(0) } else { place }
    }

    /// What a place holds. A descriptor that is read is a state, while an entry is on its way into one.
    pub(super) fn load(&mut self, place: &Place, node: Node) -> Object {
        let object = self.memory.get(place).filter(|_| place.vagueness.is_none()).cloned();
        match object {
            Some(object @ Object::Scalar(Cell::Known(_) | Cell::Unknown(_))) => object,
            None | Some(Object::Scalar(_) | Object::Other) => self.unknown(node),
            Some(object) if object.is_entry() => {
                let variable = self.memory.variable_mut(place.variable).filter(|it| it.object.is_entry());
                variable.into_iter().for_each(|variable| variable.has_changed = false);
                object
            }
            Some(object) => {
                if object.content(false).is_some() {
                    self.tell(place, false);
                }
                object
            }
        }
    }

    pub(super) fn eval(&mut self, node: Node) -> Object {
        let value = self.descend(node, |this| this.value(node)).flatten();
        value.filter(|_| !node.has_error()).unwrap_or_else(|| self.unknown(node))
    }

    /// Evaluates the parts of something for their effects alone.
    pub(super) fn eval_parts(&mut self, node: Node) {
        for child in children(node) {
            self.run(child);
        }
    }

    fn value(&mut self, node: Node) -> Option<Object> {
        match node.kind() {
            "number_literal" => constants::literal(self.source(node)).map(known),
            "true" | "false" => Some(known((node.kind() == "true").into())),
            "identifier" | "qualified_identifier" => match self.place(node) {
                Some(place) => Some(self.load(&place, node)),
                None => self.constant(node),
            },
            // A struct's address may be stored before the struct is filled in.
            "pointer_expression" if self.operator(node) == "&" => None,
            "field_expression" | "subscript_expression" | "pointer_expression" => match self.place(node) {
                Some(place) => Some(self.load(&place, node)),
                None => {
                    let owner = field(node, "argument")?;
                    (owner.kind() == "call_expression").then(|| self.eval(owner));
                    None
                }
            },
            "parenthesized_expression" | "comma_expression" | "condition_clause" => {
                children(node).into_iter().map(|child| self.run_for_value(child)).last()?
            }
            "cast_expression" => self.cast(field(node, "type")?, field(node, "value")?),
            "unary_expression" => {
                let number = self.eval(field(node, "argument")?).number()?;
                match self.operator(node).as_str() {
                    "!" | "not" => Some((number == 0).into()),
                    "~" | "compl" => Some(!number),
                    "-" => number.checked_neg(),
                    _ => Some(number),
                }
                .map(known)
            }
            "binary_expression" => self.binary(node),
            "conditional_expression" => self.conditional(node),
            "assignment_expression" => self.assign(node),
            "update_expression" => {
                let (argument, operator) = (field(node, "argument")?, self.operator(node));
                let (before, after) = self.update(node, argument, &operator[..1], &known(1))?;
                Some(if argument.start_byte() == node.start_byte() { before } else { after })
            }
            "call_expression" => self.call(node),
            "compound_literal_expression" => match self.type_in(field(node, "type")?) {
                Some(of) => Some(self.constructed(Object::zeroed(of), field(node, "value")?)),
                None => Some(self.eval(field(node, "value")?)),
            },
            "lambda_expression" => {
                self.function(node);
                None
            }
            "initializer_list" => {
                self.stray_list(node);
                None
            }
            "sizeof_expression" => None,
            _ => {
                self.eval_parts(node);
                None
            }
        }
    }

    fn run_for_value(&mut self, node: Node) -> Option<Object> {
        if node.kind().ends_with("declaration") || node.kind() == "init_statement" {
            self.run(node);
            return None;
        }
        Some(self.eval(node))
    }

    pub(super) fn cast(&mut self, to: Node, value: Node) -> Option<Object> {
        let value = self.eval(value);
        Some(value.number().map_or(value, |number| known(constants::converted(self.source(to), number))))
    }

    fn constant(&mut self, node: Node) -> Option<Object> {
        let name = words(self.source(node)).next_back()?.to_owned();
        if let Some(number) = constants::named(&name) {
            return Some(known(number));
        }
        if let Some(&number) = self.constants.get(&name) {
            return number.map(known);
        }
        // A macro does not expand within itself.
        let body = self.macros.get_mut(&name)?.take()?;
        let statement = format!("_ = {body}\n;");
        let tree = self.parser.parse(&statement, None).filter(|tree| !tree.root_node().has_error());
        let expression =
            tree.as_ref().and_then(|tree| field(tree.root_node().named_child(0)?.named_child(0)?, "right"));
        let line = self.line(node);
        let outer = (std::mem::replace(&mut self.text, statement.into()), self.macro_line.replace(line));
        let value = expression.filter(|it| it.kind() != "initializer_list").map(|it| self.eval(it));
        (self.text, self.macro_line) = outer;
        self.macros.insert(name, Some(body));
        value
    }

    /// Evaluates something that may not be reached.
    fn eval_perhaps(&mut self, node: Node, condition: Node) -> Object {
        let (skipped, value) = (self.memory.clone(), self.eval(node));
        self.join(skipped, condition);
        value
    }

    fn binary(&mut self, node: Node) -> Option<Object> {
        let (operator, first, second) = (self.operator(node), field(node, "left")?, field(node, "right")?);
        let left = self.eval(first).number();
        if let "&&" | "and" | "||" | "or" = operator.as_str() {
            let decisive = matches!(operator.as_str(), "||" | "or");
            let result = match left {
                Some(left) if (left != 0) == decisive => decisive,
                Some(_) => self.eval(second).number()? != 0,
                None => self
                    .eval_perhaps(second, first)
                    .number()
                    .map(|it| it != 0)
                    .filter(|&it| it == decisive)?,
            };
            return Some(known(result.into()));
        }
        let right = self.eval(second).number();
        constants::apply(&operator, left?, right?).map(known)
    }

    fn conditional(&mut self, node: Node) -> Option<Object> {
        let (condition, ways) =
            (field(node, "condition")?, [field(node, "consequence")?, field(node, "alternative")?]);
        if let Some(number) = self.eval(condition).number() {
            return Some(self.eval(ways[usize::from(number == 0)]));
        }
        let [first, second] = ways.map(|way| self.eval_perhaps(way, condition));
        (first == second).then_some(first)
    }

    /// A pointer that moves can no longer be followed, and nor can what it pointed to.
    fn lose_pointer(&mut self, node: Node, left: Node) -> bool {
        let Some(pointer) = self.memory.named(self.source(left)).filter(|it| it.is_pointer) else {
            return false;
        };
        let reason = self.about(node, "moves a pointer, which is not followed");
        let target = Place::of(pointer.alias.as_ref().map_or(pointer.id, |place| place.variable));
        let cell = if pointer.alias.is_some() { Cell::Unknown(reason) } else { Cell::Foreign(reason) };
        let line = self.line(node);
        self.memory.change(&target, line).into_iter().for_each(|object| object.fill(&cell));
        true
    }

    /// Applies an operator to a place, and returns its values before and after.
    fn update(&mut self, node: Node, left: Node, operator: &str, right: &Object) -> Option<(Object, Object)> {
        if self.lose_pointer(node, left) {
            return None;
        }
        let place = self.place(left)?;
        let before = self.load(&place, left);
        let number = before.number().zip(right.number()).and_then(|(a, b)| constants::apply(operator, a, b));
        let after = number.map_or_else(|| self.unknown(node), known);
        self.store(&place, node, after.clone());
        Some((before, after))
    }

    pub(super) fn store(&mut self, place: &Place, node: Node, value: Object) {
        let (line, foreign) = (self.line(node), self.about(node, "is filled in elsewhere"));
        let Some(object) = self.memory.change(place, line) else { return };
        match &place.vagueness {
            Some(reason) => object.fill(&Cell::Unknown(reason.clone())),
            None if object.is_shaped_as(&value) => *object = value,
            None => object.fill(&Cell::Foreign(foreign)),
        }
    }

    fn assign(&mut self, node: Node) -> Option<Object> {
        let (left, right, operator) = (field(node, "left")?, field(node, "right")?, self.operator(node));
        if let Some(operator) = operator.strip_suffix('=').filter(|operator| !operator.is_empty()) {
            let right = self.eval(right);
            return self.update(node, left, operator, &right).map(|(_, after)| after);
        }
        let takes_address = left.kind() == "identifier"
            && self.operator(right) == "&"
            && right.kind() == "pointer_expression";
        if self.lose_pointer(node, left) | takes_address {
            self.hand_over(right, node, true);
            return None;
        }
        let Some(place) = self.place(left) else {
            self.eval(left);
            let name = self.source(left).to_owned();
            self.give_away(right, &name);
            return None;
        };
        let target = self.memory.get(&place)?.clone();
        let value = match place.vagueness {
            Some(_) if right.kind() == "initializer_list" => self.unknown(right),
            Some(_) => self.eval(right),
            None if place.path.is_empty()
                && let Some(copy) = self.moved(right, &target) =>
            {
                copy
            }
            None => self.initialised(target, right),
        };
        self.store(&place, right, value.clone());
        Some(value)
    }

    /// The value of a variable that is assigned whole to another. It is a state under the other's name alone.
    fn moved(&mut self, source: Node, target: &Object) -> Option<Object> {
        let id = self.memory.named(self.source(source)).filter(|it| !it.is_const)?.id;
        let variable = self
            .memory
            .variable_mut(id)
            .filter(|it| target.role().is_some() && target.is_shaped_as(&it.object))?;
        variable.has_changed = false;
        Some(Object::clone(&variable.object))
    }

    /// Evaluates something that goes where it cannot be followed. Any state in it is complete.
    pub(super) fn give_away(&mut self, node: Node, name: &str) {
        if self.operator(node) == "&" && node.kind() == "pointer_expression" {
            return;
        }
        match self.place(node) {
            Some(place) if self.memory.get(&place).is_some_and(|it| it.content(false).is_some()) => {
                self.tell(&place, false)
            }
            Some(_) => {}
            None => {
                let value = self.eval(node);
                self.tell_object(node.id(), name, self.line(node), &value, false);
            }
        }
    }
}
