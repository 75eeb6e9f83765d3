//! Constructors, and lists in braces.

use super::{
    Interpreter, children, constants, field,
    layout::Role,
    memory::Place,
    object::{Cell, Object},
    words,
};
use std::collections::VecDeque;
use tree_sitter::Node;

impl Interpreter {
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
        let is_nested = |item: &Node| item.kind().starts_with("initializer_");
        let is_no_scalar = items.len() > 1 || items.iter().any(is_nested);
        if object.role().is_none() && (self.has_equation(value) || object.parts().is_empty() && is_no_scalar)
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
}
