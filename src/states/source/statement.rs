//! Statements, and the ways through them.

use super::{
    Interpreter, children, constants,
    declaration::{Declarator, define},
    field,
    layout::Type,
    memory::{Memory, Place},
    object::{Cell, Object},
    words,
};
use std::{mem, rc::Rc};
use tree_sitter::Node;

/// A loop that goes round more often is treated as one whose count is not known.
const MOST_ROUNDS: usize = 32;

impl Interpreter {
    pub(super) fn run(&mut self, node: Node) {
        if !self.memory.has_left || node.kind() == "labeled_statement" {
            self.descend(node, |this| this.statement(node));
        }
    }

    fn run_field(&mut self, node: Node, name: &str) {
        field(node, name).into_iter().for_each(|part| self.run(part));
    }

    fn scoped(&mut self, run: impl FnOnce(&mut Self)) {
        let count = self.memory.variables.len();
        self.blocks += 1;
        run(self);
        self.blocks -= 1;
        self.close_scope(count);
    }

    /// Joins another way to the present one. `chooser` is what chose between them.
    pub(super) fn join(&mut self, other: Memory, chooser: Node) {
        self.steps += other.variables.len() / 16;
        let reason = self.about(chooser, "decides it, and is not a literal or a known constant");
        self.memory.merge(other, &reason);
    }

    /// Joins the ways that left by one kind of jump, since there were `earlier` jumps.
    fn land(&mut self, kind: &str, earlier: usize, chooser: Node) {
        let start = earlier.min(self.jumps.len());
        for (_, memory) in Vec::from_iter(self.jumps.extract_if(start.., |jump| jump.0 == kind)) {
            self.join(memory, chooser);
        }
    }

    fn jump(&mut self, kind: &'static str) {
        self.jumps.push((kind, self.memory.clone()));
        self.memory.has_left = true;
    }

    fn statement(&mut self, node: Node) -> Option<()> {
        match node.kind() {
            "compound_statement" => self.scoped(|this| this.eval_parts(node)),
            "declaration"
            | "field_declaration"
            | "parameter_declaration"
            | "optional_parameter_declaration" => {
                self.declaration(node);
            }
            "function_definition" => self.function(node),
            "type_definition" | "alias_declaration" => self.type_alias(node)?,
            "enumerator_list" => self.enumerators(node),
            "if_statement" => self.scoped(|this| _ = this.branch(node)),
            "switch_statement" => self.scoped(|this| _ = this.switch(node)),
            "for_statement" | "while_statement" | "do_statement" => self.scoped(|this| this.repeat(node)),
            "for_range_loop" => self.scoped(|this| _ = this.for_each(node)),
            "break_statement" => self.jump("break"),
            "continue_statement" => self.jump("continue"),
            "goto_statement" => self.jump("goto"),
            "labeled_statement" => {
                let gotos = Vec::from_iter(self.jumps.iter().filter(|jump| jump.0 == "goto").cloned());
                gotos.into_iter().for_each(|(_, memory)| self.join(memory, node));
                self.eval_parts(node);
            }
            "return_statement" | "throw_statement" => {
                children(node).into_iter().for_each(|value| self.give_back(value));
                self.jump("return");
            }
            "catch_clause" => {
                let unharmed = self.memory.clone();
                self.run_field(node, "body");
                self.join(unharmed, node);
            }
            "preproc_def" | "preproc_function_def" => {
                let name = self.source(field(node, "name")?).to_owned();
                let body = field(node, "value")
                    .map(|body| self.source(body).trim().replace("\\\r\n", " ").replace("\\\n", " "));
                self.bodies
                    .entry(name.clone())
                    .or_default()
                    .extend([" ", body.as_deref().unwrap_or_default()]);
                define(&mut self.macros, &name, body.filter(|_| node.kind() == "preproc_def"));
            }
            "preproc_if" | "preproc_elif" | "preproc_ifdef" | "preproc_elifdef" => {
                self.conditional_code(node)?
            }
            "ERROR" => self.unparsed(node),
            "expression_statement" if node.has_error() => self.unparsed(node),
            kind if kind.ends_with("expression") || kind == "initializer_list" => _ = self.eval(node),
            _ => self.eval_parts(node),
        }
        Some(())
    }

    /// Code that the parser gave up on, as it may where macros stand for syntax. It may still hold whole
    /// statements. What its loose pieces name can no longer be trusted.
    fn unparsed(&mut self, node: Node) {
        let reason = self.about(node, "cannot be parsed");
        for piece in children(node) {
            let is_whole = ["statement", "declaration", "definition", "specifier", "list"]
                .iter()
                .any(|it| piece.kind().ends_with(it));
            if is_whole || piece.kind().starts_with("preproc") {
                self.run(piece);
                continue;
            }
            let text = self.source(piece).to_owned();
            for word in words(&text) {
                let named = self.memory.named(word).map(|it| it.alias.clone().unwrap_or(Place::of(it.id)));
                let line = self.line(node);
                if let Some(object) = named.and_then(|place| self.memory.change(&place, line)) {
                    object.fill(&Cell::Unknown(reason.clone()));
                }
                if word.contains("_BLEND_") && constants::named(word).is_some() {
                    self.tell_unreadable(node, "cannot be parsed");
                }
            }
        }
    }

    fn give_back(&mut self, value: Node) {
        match self.result.clone() {
            Some((name, shape)) if value.kind() == "initializer_list" => {
                let object = self.constructed(shape, value);
                self.tell_object(value.id(), &name, self.line(value), &object, false);
            }
            result => self.give_away(value, result.as_ref().map_or("result", |result| &result.0)),
        }
    }

    /// Runs a function or a lambda by itself. What it does to outer variables does not outlast it.
    pub(super) fn function(&mut self, node: Node) {
        let declarator = field(node, "declarator").map(Declarator::of).unwrap_or_default();
        let name = declarator.name.map_or("lambda", |name| self.source(name)).to_owned();
        declarator.parameters.into_iter().for_each(|parameters| self.note_signature(&name, parameters));
        let text = self.source(node);
        if !["BLEND", "Blend", "blend"].iter().any(|word| text.contains(word)) {
            return;
        }
        let returned = field(node, "type").and_then(|it| self.type_in(it)).or_else(|| {
            let declarator = self.source(field(node, "declarator")?);
            Type::named(declarator.rsplit_once("->")?.1.trim())
        });
        let outer = self.memory.clone();
        let (jumps, result) = (mem::take(&mut self.jumps), self.result.take());
        self.result = returned.map(|of| (name, Object::zeroed(of)));
        // A lambda runs later, when what it captured may have changed.
        let captured = Cell::Foreign(self.about(node, "may run at any time"));
        // So may a global descriptor that other code names.
        let shared = Cell::Foreign(self.about(node, "shares it with other functions"));
        let (file, body) = (self.text.clone(), self.source(node).to_owned());
        let uses = |text: &str, name: &str| super::words(text).filter(|&word| word == name).count();
        for variable in &mut self.memory.variables {
            variable.has_changed = false;
            let is_shared = || {
                let is_declared = !variable.is_undeclared && variable.object.role().is_some();
                is_declared
                    && variable.object.content(false).is_none()
                    && uses(&file, &variable.name) > uses(&body, &variable.name) + 1
            };
            if node.kind() == "lambda_expression" && !variable.is_const {
                variable.object = Rc::new(Object::clone(&variable.object).filled(&captured));
            } else if !variable.is_const && is_shared() {
                variable.object = Rc::new(Object::clone(&variable.object).filled(&shared));
            }
        }
        self.blocks += 1;
        self.declare_undeclared(node);
        declarator.parameters.into_iter().for_each(|parameters| self.eval_parts(parameters));
        let count = self.memory.variables.len();
        for part in children(node)
            .into_iter()
            .filter(|it| it.kind().ends_with("statement") || it.kind() == "field_initializer_list")
        {
            self.run(part);
        }
        self.blocks -= 1;
        // Each way out leaves states of its own in parameters, members and globals.
        let returns =
            mem::take(&mut self.jumps).into_iter().filter(|jump| jump.0 == "return").map(|jump| jump.1);
        for mut ending in returns.chain([mem::take(&mut self.memory)]).filter(|it| !it.has_left) {
            ending.variables.truncate(count);
            self.memory = ending;
            self.close_scope(0);
        }
        (self.memory, self.jumps, self.result) = (outer, jumps, result);
    }

    fn branch(&mut self, node: Node) -> Option<()> {
        let condition = field(node, "condition")?;
        match self.eval(condition).number() {
            Some(0) => self.run_field(node, "alternative"),
            Some(_) => self.run_field(node, "consequence"),
            None => {
                let before = self.memory.clone();
                self.run_field(node, "consequence");
                let taken = mem::replace(&mut self.memory, before);
                self.run_field(node, "alternative");
                self.join(taken, condition);
            }
        }
        Some(())
    }

    /// `#if` and its kin. Their branches are no scopes, so what each declares stays.
    fn conditional_code(&mut self, node: Node) -> Option<()> {
        let (chooser, alternative) =
            (field(node, "condition").or(field(node, "name"))?, field(node, "alternative"));
        let mut body = children(node);
        body.retain(|&part| part != chooser && Some(part) != alternative);
        // A build can define any macro, so only a number decides.
        let decision = constants::literal(self.source(chooser)).map(|number| number != 0);
        let before = self.memory.clone();
        if decision != Some(false) {
            body.into_iter().for_each(|part| self.run(part));
        }
        if decision.is_none() {
            let count = before.variables.len().min(self.memory.variables.len());
            let mut taken = mem::replace(&mut self.memory, before);
            let declared = taken.variables.split_off(count);
            self.run_field(node, "alternative");
            self.join(taken, chooser);
            let reason = self.about(chooser, "decides it, and is not a literal or a known constant");
            for mut variable in declared {
                // Code that follows could mean either of two variables with one name.
                if let Some(twin) =
                    self.memory.variables[count..].iter().rfind(|it| it.name == variable.name).cloned()
                {
                    for own in [&variable, &twin] {
                        self.tell_object(own.id, &own.name, own.line, &own.object, own.is_const);
                    }
                    Rc::make_mut(&mut variable.object).merge(&twin.object, &reason);
                    variable.has_changed = false;
                    self.memory.variables.retain(|it| it.id != twin.id);
                }
                self.memory.variables.push(variable);
            }
        } else if decision == Some(false) {
            self.run_field(node, "alternative");
        }
        Some(())
    }

    fn switch(&mut self, node: Node) -> Option<()> {
        let (condition, earlier) = (field(node, "condition")?, self.jumps.len());
        let (chosen, before) = (self.eval(condition).number(), self.memory.clone());
        let cases = children(field(node, "body")?);
        let labels =
            Vec::from_iter(cases.iter().map(|&case| field(case, "value").map(|it| self.eval(it).number())));
        let is_decided = chosen.is_some() && !labels.contains(&Some(None));
        let is_matched = is_decided && labels.contains(&Some(chosen));
        self.memory.has_left = true;
        for (&case, &label) in cases.iter().zip(&labels) {
            if label.map_or(!is_matched, |label| !is_decided || label == chosen) {
                self.join(before.clone(), condition);
            }
            self.run(case);
        }
        let has_default =
            cases.iter().zip(&labels).any(|(case, label)| case.kind() == "case_statement" && label.is_none());
        if !is_matched && !has_default {
            self.join(before, condition);
        }
        self.land("break", earlier, condition);
        Some(())
    }

    /// Goes once round a loop.
    fn round(&mut self, node: Node) {
        let earlier = self.jumps.len();
        self.run_field(node, "body");
        self.land("continue", earlier, node);
        self.run_field(node, "update");
    }

    /// Goes round a loop any number of times: in rehearsal until all that it changes is unknown, then once more.
    fn any_rounds(&mut self, node: Node, chooser: Node) {
        let was_rehearsal = mem::replace(&mut self.is_rehearsal, true);
        let mut is_settled = false;
        while self.abandoned.is_none() {
            let (before, earlier) = (self.memory.clone(), self.jumps.len());
            self.is_rehearsal = was_rehearsal || !is_settled;
            self.run_field(node, "condition");
            self.round(node);
            let after = mem::replace(&mut self.memory, before.clone());
            self.join(after, chooser);
            if is_settled {
                break;
            }
            self.jumps.truncate(earlier);
            is_settled = self.memory.agrees_with(&before);
        }
        self.is_rehearsal = was_rehearsal;
    }

    fn repeat(&mut self, node: Node) {
        let (condition, earlier) = (field(node, "condition"), self.jumps.len());
        self.run_field(node, "initializer");
        if node.kind() == "do_statement" {
            self.round(node);
        }
        for rounds in 0.. {
            match condition.filter(|_| !self.memory.has_left).map(|condition| self.eval(condition).number()) {
                _ if self.memory.has_left => break,
                Some(Some(0)) => break,
                Some(Some(_)) if rounds < MOST_ROUNDS => self.round(node),
                _ => {
                    self.any_rounds(node, condition.unwrap_or(node));
                    break;
                }
            }
        }
        self.land("break", earlier, condition.unwrap_or(node));
    }

    fn for_each(&mut self, node: Node) -> Option<()> {
        let (range, declarator) = (field(node, "right")?, Declarator::of(field(node, "declarator")?));
        let (name, line, earlier) =
            (self.source(declarator.name?).to_owned(), self.line(node), self.jumps.len());
        let array = self.place(range).filter(|it| it.vagueness.is_none());
        match (array.as_ref().and_then(|place| self.memory.get(place)).cloned(), array) {
            (Some(Object::Array(items)), Some(array)) => {
                for (index, item) in items.into_iter().enumerate() {
                    self.scoped(|this| {
                        let variable = this.add_variable(&name, line, item);
                        variable.alias = declarator.is_reference.then(|| array.clone().part(index));
                        variable.has_changed = false;
                        this.round(node);
                    });
                }
            }
            _ => {
                self.eval(range);
                let item =
                    field(node, "type").and_then(|it| self.type_in(it)).map_or(Object::ZERO, Object::zeroed);
                let item = item.filled(&Cell::Foreign(self.about(range, "is filled in elsewhere")));
                self.add_variable(&name, line, item);
                self.any_rounds(node, range);
            }
        }
        self.land("break", earlier, range);
        Some(())
    }
}
