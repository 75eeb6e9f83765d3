//! From bytes to JSON values, and from values to text.

use super::{ReadError, spelling};
use crate::case::MAX_SAMPLES_PER_TARGET;
use jsonc_parser::{
    ParseOptions, Scanner, ScannerOptions,
    errors::{ParseError, ParseErrorKind},
    parse_to_serde_value,
    tokens::Token,
};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use std::{fmt, io::Read};

/// The most bytes that one input may have.
pub const MAX_BYTES: usize = 128 << 20;
/// How deeply `jsonc_parser` lets arrays and objects nest.
const MAX_DEPTH: usize = 512;
/// The most members of a list or an object. Nothing has more than one for each sample of a target, and a
/// parsed value takes 36 times the memory of its shortest text.
const MAX_MEMBERS: usize = MAX_SAMPLES_PER_TARGET;
/// The most plain values that a document may have in long rows, all lists together. Whatever is large in a case
/// or a finding is made of short rows, such as colours, and a valid case may fill [`MAX_BYTES`] with those.
const MAX_VALUES_IN_LONG_ROWS: usize = 1 << 20;
/// How many plain values in a row count for nothing.
const SHORT_ROW: usize = 16;
/// The longest array that [`to_pretty`] keeps on one line, in bytes.
const MAX_INLINE_BYTES: usize = 100;

fn check_size(bytes: usize) -> Result<(), ReadError> {
    if bytes > MAX_BYTES {
        return Err(ReadError::expected(format_args!("at most {} MiB of input", MAX_BYTES >> 20), "more"));
    }
    Ok(())
}

/// Reads UTF-8 text of at most [`MAX_BYTES`].
pub fn read_text(reader: impl Read) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    reader
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| ReadError(error.to_string()))?;
    check_size(bytes.len())?;
    String::from_utf8(bytes).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        ReadError::expected(
            "UTF-8 text",
            format_args!("another encoding, such as UTF-16, at byte {offset}; save the file as UTF-8"),
        )
    })
}

/// Parses one JSON document. A byte-order mark, comments and trailing commas change nothing.
pub fn parse(text: &str) -> Result<Value, ReadError> {
    check_text(text)?;
    parse_jsonc(text).map_err(|error| located(&error, 1))
}

/// One of the documents in an input.
#[derive(Clone, Debug)]
pub struct Document {
    /// Its line, if the input is JSON Lines.
    pub line: Option<usize>,
    /// Its contents.
    pub value: Value,
}

impl Document {
    /// Reads the contents with [`super::from_value`] or the like, naming the line in an error.
    pub fn read<T>(self, reader: impl FnOnce(Value) -> Result<T, ReadError>) -> Result<T, ReadError> {
        reader(self.value).map_err(|error| match self.line {
            Some(line) => error.at(format_args!("line {line}")),
            None => error,
        })
    }
}

/// Parses one document or JSON Lines of them, a line at a time. Blank lines are skipped.
pub fn parse_stream(text: &str) -> Box<dyn Iterator<Item = Result<Document, ReadError>> + '_> {
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !is_blank(text));
    // The second line may be so broken that the parser never sees it as a second document.
    let first_line_is_whole = || lines.clone().next().is_some_and(|(_, text)| parse_jsonc(text).is_ok());
    let whole = match check_text(text).map(|()| parse_jsonc(text)) {
        Ok(Err(error))
            if *error.kind() == ParseErrorKind::MultipleRootJsonValues || first_line_is_whole() =>
        {
            return Box::new(lines.map(|(line, text)| match parse_jsonc(text) {
                Ok(value) => Ok(Document { line: Some(line), value }),
                Err(error) => Err(ReadError(format!(
                    "{}; several documents must each take one line",
                    located(&error, line)
                ))),
            }));
        }
        Ok(parsed) => parsed.map_err(|error| located(&error, 1)),
        Err(error) => Err(error),
    };
    Box::new(std::iter::once(whole.map(|value| Document { line: None, value })))
}

fn check_text(text: &str) -> Result<(), ReadError> {
    check_size(text.len())?;
    check_long_rows(text)?;
    // The parser would read it as `null`, which is a descriptor.
    if is_blank(text) { Err(ReadError::expected("JSON", "an empty input")) } else { Ok(()) }
}

/// Counts before anything is built. Broken text is left for the parser to explain.
fn check_long_rows(text: &str) -> Result<(), ReadError> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let (mut depth, mut row, mut spent) = (0_usize, 0, 0);
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::Comma | Token::CommentLine(_) | Token::CommentBlock(_) => continue,
            Token::OpenBracket | Token::OpenBrace => (depth, row) = (depth + 1, 0),
            Token::CloseBracket | Token::CloseBrace => (depth, row) = (depth.saturating_sub(1), 0),
            Token::Colon => row = 0,
            _ => row += 1,
        }
        // Each document of JSON Lines has its own budget.
        spent = if depth == 0 { 0 } else { spent + usize::from(row > SHORT_ROW) };
        if spent > MAX_VALUES_IN_LONG_ROWS {
            return Err(ReadError::expected(
                format_args!("at most {MAX_VALUES_IN_LONG_ROWS} values in all of a document's long lists"),
                "more; each colour needs a list of its own",
            ));
        }
    }
    Ok(())
}

fn is_blank(text: &str) -> bool {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    loop {
        match scanner.scan() {
            Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
            token => return matches!(token, Ok(None)),
        }
    }
}

fn parse_jsonc(text: &str) -> Result<Value, ParseError> {
    // Without commas, `[1 -1]` could be one number or two.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    parse_to_serde_value(text, &options).map(|UniqueKeys(value)| value)
}

fn located(error: &ParseError, first_line: usize) -> ReadError {
    let message = match error.kind() {
        ParseErrorKind::NestingDepthExceeded => {
            format!("expected at most {MAX_DEPTH} levels of nesting, found more")
        }
        ParseErrorKind::Custom(message) if message.ends_with("out of range") => {
            r#"expected a finite number, or "NaN", "Inf" or "-Inf" in quotes"#.into()
        }
        kind => {
            let mut message = kind.to_string();
            message.get_mut(..1).map(str::make_ascii_lowercase);
            message
        }
    };
    let line = first_line + error.line_display() - 1;
    ReadError(message).at(format_args!("line {line}, column {}", error.column_display()))
}

/// A value in which no object repeats a key. `Value` itself would keep the last.
struct UniqueKeys(Value);

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor).map(Self)
    }
}

struct ValueVisitor;

fn check_room<E: de::Error>(members: usize) -> Result<(), E> {
    if members == MAX_MEMBERS {
        return Err(E::custom(format_args!(
            "expected at most {MAX_MEMBERS} values in one list or object, found more"
        )));
    }
    Ok(())
}

macro_rules! visit_scalars {
    ($($method:ident $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit_scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(UniqueKeys(item)) = items.next_element()? {
            check_room(list.len())?;
            list.push(item);
        }
        list.shrink_to_fit();
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key_seed(NewKey(&object))? {
            check_room(object.len())?;
            object.insert(key, entries.next_value::<UniqueKeys>()?.0);
        }
        Ok(object.into())
    }
}

/// Refuses a repeated key while the parser is still on it, so that the error has its position.
struct NewKey<'a>(&'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let key = String::deserialize(deserializer)?;
        if self.0.contains_key(&key) {
            return Err(de::Error::custom(spelling::repeated(&key)));
        }
        Ok(key)
    }
}

/// Indented JSON in which a short array, such as a colour, stays on one line.
///
/// # Panics
///
/// If the type has no JSON form, as a map with compound keys has none.
pub fn to_pretty(value: &impl Serialize) -> String {
    to_pretty_folding(value, &[])
}

/// The same, but a member with one of the `folded` keys takes one line, or one for each object that it lists.
pub(crate) fn to_pretty_folding(value: &impl Serialize, folded: &[&str]) -> String {
    let mut text = String::new();
    write_pretty(
        &serde_json::to_value(value).expect("the type has a JSON form"),
        0,
        folded,
        false,
        &mut text,
    );
    text
}

fn write_pretty(value: &Value, depth: usize, folded: &[&str], is_folded: bool, text: &mut String) {
    if is_folded && !value[0].is_object() {
        return text.push_str(&value.to_string());
    }
    if let Some(line) = on_one_line(value) {
        return text.push_str(&line);
    }
    let (brackets, members): (_, Vec<_>) = match value {
        Value::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        _ => {
            let entries = value.as_object().into_iter().flatten();
            (['{', '}'], entries.map(|(key, item)| (Some(key.as_str()), item)).collect())
        }
    };
    text.push(brackets[0]);
    for (index, (key, member)) in members.iter().enumerate() {
        let label = &key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        text.extend([if index == 0 { "\n" } else { ",\n" }, &"  ".repeat(depth + 1), label]);
        let is_folded = is_folded || key.is_some_and(|key| folded.contains(&key));
        write_pretty(member, depth + 1, folded, is_folded, text);
    }
    text.extend(["\n", &"  ".repeat(depth)]);
    text.push(brackets[1]);
}

fn on_one_line(value: &Value) -> Option<String> {
    match value {
        Value::Object(object) if !object.is_empty() => None,
        Value::Array(items) => {
            let mut line = String::from("[");
            for (index, item) in items.iter().enumerate() {
                line.extend([if index == 0 { "" } else { ", " }, &on_one_line(item)?]);
                if line.len() > MAX_INLINE_BYTES {
                    return None;
                }
            }
            Some(line + "]")
        }
        scalar => Some(scalar.to_string()),
    }
}
