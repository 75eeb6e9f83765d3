//! Blend states in C and C++ source.
//!
//! Initialisers, assignments, copies and loops all have to be followed, so the file is interpreted: each function
//! once, from its start, with whatever comes from outside as unknown. Where control depends on an unknown, every
//! way is followed, and a value on which the ways disagree is unknown too. A descriptor is a state wherever it is
//! handed to other code, and where its scope ends after a change. A state that needs an unknown is reported with
//! the line that made it so.

mod call;
mod constants;
mod content;
mod declaration;
mod expression;
mod initialiser;
mod layout;
mod memory;
mod object;
mod statement;

use super::{Content, KINDS_TAKEN, State};
use memory::{Memory, Place};
use object::{Cell, Object};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{rc::Rc, thread};
use tree_sitter::{Node, Parser};

/// The largest file that is parsed. Its tree takes many times as much.
pub(super) const MOST_BYTES: usize = 16 << 20;
const MOST_STEPS: usize = 10_000_000;
/// How deeply code may nest, as a long chain of `else if` does, and the stack that this takes with room to spare.
const MOST_DEPTH: usize = 1000;
const STACK_BYTES: usize = 32 << 20;
/// How much of an expression a message repeats.
const CHARS_QUOTED: usize = 60;

/// The named children of a node, without comments.
fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

#[derive(Default)]
struct Interpreter {
    parser: Parser,
    /// The text that nodes refer to: the file's, or a macro's.
    text: Rc<str>,
    /// The line of the macro that is being expanded.
    macro_line: Option<usize>,
    memory: Memory,
    /// The memory at each `break`, `continue` and `goto` that has yet to arrive.
    jumps: Vec<(&'static str, Memory)>,
    /// Enumerators and global constants. One that has two values has none.
    constants: FxHashMap<String, Option<i64>>,
    /// The same for the text of macros without parameters.
    macros: FxHashMap<String, Option<String>>,
    /// The file's own names for the structs.
    type_aliases: FxHashMap<String, layout::Type>,
    /// The text of lambdas and of macros, which can reach variables that they are not given.
    bodies: FxHashMap<String, String>,
    /// Which parameters each of the file's functions can write through.
    signatures: FxHashMap<String, Vec<bool>>,
    /// What the function that is being run returns, with its name.
    result: Option<(String, Object)>,
    /// How many blocks surround the present statement.
    blocks: usize,
    /// Whether a loop is being run only to learn what it changes.
    is_rehearsal: bool,
    variables_made: usize,
    steps: usize,
    depth: usize,
    /// Why the file was not followed to its end.
    abandoned: Option<String>,
    told: FxHashSet<(usize, String, Content)>,
    states: Vec<State>,
    notes: Vec<String>,
}

impl Interpreter {
    fn source(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn line(&self, node: Node) -> usize {
        self.macro_line.unwrap_or(node.start_position().row + 1)
    }

    /// A sentence about a node, with its line and its text.
    fn about(&self, node: Node, predicate: &str) -> Rc<str> {
        let start = String::from_iter(self.source(node).chars().take(4 * CHARS_QUOTED));
        let mut text = Vec::from_iter(start.split_whitespace()).join(" ");
        if let Some((end, _)) = text.char_indices().nth(CHARS_QUOTED) {
            text.replace_range(end.., "…");
        }
        format!("line {}: `{text}` {predicate}", self.line(node)).into()
    }

    fn unknown(&self, node: Node) -> Object {
        Object::Scalar(Cell::Unknown(self.about(node, "is not a literal or a known constant")))
    }

    /// Takes a step into a node, unless the file has had its share.
    fn descend<T>(&mut self, node: Node, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.steps += 1;
        if self.abandoned.is_none() && (self.steps > MOST_STEPS || self.depth > MOST_DEPTH) {
            let line = self.line(node);
            self.abandoned =
                Some(format!("line {line}: the code nests or loops too much to be followed further"));
        }
        self.abandoned.is_none().then(|| {
            self.depth += 1;
            let result = step(self);
            self.depth -= 1;
            result
        })
    }

    /// Records the states in an object. With `is_certain`, zeros alone are a state too. `owner` tells apart
    /// variables of one name.
    fn tell_object(&mut self, owner: usize, name: &str, line: usize, object: &Object, is_certain: bool) {
        if self.is_rehearsal || self.abandoned.is_some() {
            return;
        }
        if let Object::Array(items) = object {
            for (index, item) in items.iter().enumerate() {
                self.tell_object(owner, &format!("{name}[{index}]"), line, item, is_certain);
            }
        }
        let Some(content) = object.content(is_certain) else { return };
        // A pipeline that only repeats a descriptor adds nothing.
        let is_repeat = object.is_pipeline()
            && !matches!(&content, Content::Pipeline(pipeline) if pipeline.formats.is_some())
            && self.states.iter().any(|state| state.content == content);
        if !is_repeat && self.told.insert((owner, name.into(), content.clone())) {
            self.states.push(State::new(Some(name.into()), Some(line), content));
        }
    }

    /// Records the states of the variable that a place is in.
    fn tell(&mut self, place: &Place, is_certain: bool) {
        let Some(variable) = self.memory.variable_mut(place.variable) else { return };
        variable.has_changed = false;
        let variable = variable.clone();
        let is_certain = is_certain || variable.is_const;
        self.tell_object(variable.id, &variable.name, variable.line, &variable.object, is_certain);
    }

    /// Ends the scope of all but the first `count` variables.
    fn close_scope(&mut self, count: usize) {
        let ended = self.memory.variables.split_off(count.min(self.memory.variables.len()));
        for variable in ended.iter().filter(|variable| variable.has_changed) {
            self.tell_object(variable.id, &variable.name, variable.line, &variable.object, variable.is_const);
        }
    }

    /// Records that there seems to be a state which cannot be read.
    fn tell_unreadable(&mut self, node: Node, predicate: &str) {
        let content = Content::Unreadable(self.about(node, predicate).to_string());
        if !self.is_rehearsal && self.told.insert((0, String::new(), content.clone())) {
            self.states.push(State::new(None, None, content));
        }
    }
}

pub(super) fn read(text: &str) -> Result<(Vec<State>, Vec<String>), String> {
    if text.len() > MOST_BYTES {
        return Err(format!("this is not JSON, and too large for source; {KINDS_TAKEN}"));
    }
    // The grammar takes the line after a `#define` for its value if the directive ends in a space.
    let text =
        Vec::from_iter(text.lines().flat_map(|line| line.split('\r')).map(str::trim_end)).join("\n") + "\n";
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || interpret(&text));
    thread.map_err(|error| error.to_string())?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn interpret(text: &str) -> Result<(Vec<State>, Vec<String>), String> {
    let nothing = || format!("found no blend state; {KINDS_TAKEN}");
    if !text.contains("BLEND") && !text.contains("ColorBlend") {
        return Err(nothing());
    }
    let mut interpreter = Interpreter { text: text.into(), ..Interpreter::default() };
    interpreter.parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).expect("the grammar suits the parser");
    let tree = interpreter.parser.parse(text, None).expect("the parser has a language and no time limit");
    interpreter.declare_undeclared(tree.root_node());
    interpreter.run(tree.root_node());
    interpreter.close_scope(0);
    let Interpreter { mut states, mut notes, abandoned, .. } = interpreter;
    states.sort_by_key(|state| state.line.unwrap_or(usize::MAX));
    states.extend(abandoned.map(|reason| State::new(None, None, Content::Unreadable(reason))));
    notes.dedup();
    if states.is_empty() {
        return Err(notes.into_iter().fold(nothing(), |message, note| format!("{message}\n  {note}")));
    }
    Ok((states, notes))
}
