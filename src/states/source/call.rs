//! Calls. None is followed: what it is given is a state, and afterwards may hold anything.

use super::{
    Interpreter, children, constants, field,
    layout::Role,
    memory::Place,
    object::{Cell, Object},
    words,
};
use tree_sitter::Node;

/// Functions that make an object of a descriptor, and leave it as it was.
const CREATORS: [&str; 5] = [
    "CreateBlendState",
    "CreateBlendState1",
    "ID3D11Device_CreateBlendState",
    "CreateGraphicsPipelineState",
    "ID3D12Device_CreateGraphicsPipelineState",
];
/// Others that only read.
const READERS: [&str; 5] = ["LoadGraphicsPipeline", "push_back", "emplace_back", "memcmp", "assert"];

impl Interpreter {
    pub(super) fn call(&mut self, node: Node) -> Option<Object> {
        let (function, list) = (field(node, "function")?, field(node, "arguments")?);
        let arguments = children(list);
        if function.kind() == "template_function" && self.source(field(function, "name")?).ends_with("_cast")
        {
            return self.cast(*children(field(function, "arguments")?).first()?, *arguments.first()?);
        }
        if let Some(of) = self.type_in(function) {
            return Some(self.constructed(Object::zeroed(of), list));
        }
        let name = words(self.source(function)).next_back()?.to_owned();
        match (name.as_str(), &arguments[..]) {
            (_, &[value]) if constants::is_integer_type(self.source(function)) => {
                return self.cast(function, value);
            }
            ("_countof" | "ARRAYSIZE" | "ARRAY_SIZE" | "size", &[array]) => {
                let place = self.place(array).filter(|place| place.vagueness.is_none())?;
                let Object::Array(items) = self.memory.get(&place)? else { return None };
                return Some(Object::Scalar(Cell::Known(items.len() as i64)));
            }
            ("ZeroMemory" | "RtlZeroMemory" | "SecureZeroMemory" | "bzero", &[target, size]) => {
                self.overwrite(node, target, size, |_, object| Some(object.filled(&Cell::Known(0))));
            }
            ("memset", &[target, byte, size]) => self.overwrite(node, target, size, |this, object| {
                (this.eval(byte).number() == Some(0)).then(|| object.filled(&Cell::Known(0)))
            }),
            ("memcpy" | "memmove" | "CopyMemory", &[target, source, size]) => {
                self.overwrite(node, target, size, |this, _| {
                    this.place(source).map(|place| this.load(&place, source))
                });
            }
            _ => self.call_unknown(node, function, &name, &arguments),
        }
        None
    }

    /// Replaces all of an object. A size that is no plain `sizeof` may cover more or less of its variable.
    fn overwrite(
        &mut self,
        call: Node,
        target: Node,
        size: Node,
        make: impl FnOnce(&mut Self, Object) -> Option<Object>,
    ) {
        let Some(place) = self.place(target) else { return };
        let value = self.memory.get(&place).cloned().and_then(|object| make(self, object));
        let measured = field(size, "value").and_then(|measured| self.place(measured));
        let is_own_size =
            measured.is_none_or(|it| it.variable != place.variable || it.path.len() == place.path.len());
        match value.filter(|_| size.kind() == "sizeof_expression" && is_own_size) {
            Some(value) => self.store(&place, call, value),
            None => {
                let array = Place { path: place.path[..place.path.len().min(1)].into(), ..place };
                self.memory.forget(
                    &array,
                    self.line(call),
                    self.about(call, "fills it in, and is not followed"),
                );
            }
        }
    }

    fn call_unknown(&mut self, node: Node, function: Node, name: &str, arguments: &[Node]) {
        self.eval(function);
        let is_creator = CREATORS.contains(&name);
        for (index, &argument) in arguments.iter().enumerate() {
            // A struct of a type that is not followed may hold a descriptor that is.
            let holder = format!("{}.", self.source(argument).trim_start_matches('&'));
            let held =
                self.memory.variables.iter().filter(|it| it.is_undeclared && it.name.starts_with(&holder));
            Vec::from_iter(held.map(|it| Place::of(it.id))).iter().for_each(|place| self.tell(place, false));
            if is_creator && let Some(place) = self.place(argument) {
                self.tell(&place, true);
                // What was reported of it earlier must not pass for the state that is created.
                let was_told = self.told.iter().any(|(owner, ..)| *owner == place.variable);
                if was_told
                    && self
                        .memory
                        .get(&place)
                        .is_some_and(|it| it.role().is_some() && it.content(true).is_none())
                {
                    self.tell_unreadable(argument, "is filled in by code that is not followed");
                }
                continue;
            }
            let may_write = self.signatures.get(name).and_then(|may_write| may_write.get(index).copied());
            self.hand_over(argument, node, may_write != Some(false) && !READERS.contains(&name));
            // Here even a field that is passed without its address is passed by reference.
            if (may_write == Some(true) || name == "swap")
                && let Some(place) = self.place(argument)
            {
                self.memory.forget(&place, self.line(node), self.about(node, "may change it"));
            }
        }
        // Vulkan's entries reach the call through pointers in other structs.
        let body = self.bodies.get(name).cloned().unwrap_or_default();
        for variable in self.memory.variables.clone() {
            let place = variable.alias.clone().unwrap_or(Place::of(variable.id));
            if words(&body).any(|word| word == &*variable.name) {
                self.tell(&place, false);
                self.memory.forget(&place, self.line(node), self.about(node, "may change it"));
            } else if name == "vkCreateGraphicsPipelines" && variable.object.role() == Some(Role::VulkanEntry)
            {
                self.tell(&place, false);
            }
        }
    }

    /// Gives something to other code.
    pub(super) fn hand_over(&mut self, argument: Node, call: Node, may_write: bool) {
        let Some(place) = self.place(argument) else { return self.give_away(argument, "argument") };
        let Some(object) = self.memory.get(&place) else { return };
        // A field that is passed without its address is taken to be passed by value.
        let is_value =
            matches!(object, Object::Scalar(_)) && !place.path.is_empty() && self.operator(argument) != "&";
        if object.content(false).is_some() || (place.path.is_empty() && object.role().is_some()) {
            self.tell(&place, false);
        }
        if may_write && !is_value {
            self.memory.forget(&place, self.line(call), self.about(call, "may change it"));
        }
    }
}
