//! Names, integers, booleans and masks as people spell them.

use super::ReadError;
use crate::{
    case::{Api, Boundary, ColourSource, DepthTest, DynamicState, FeatureLevel, Join, Start},
    desc::{BlendOp, Bool, Enumeration, Factor, LogicOp, Raw, WRITE_ALL},
    format::{Format, Scalar},
};
use rapidfuzz::distance::osa::BatchComparator;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::Value;
use std::borrow::Cow;

/// Words that other APIs and engines use, each with Direct3D's, once folded.
const SYNONYMS: &[(&[u8], &[u8])] = &[
    (b"dst", b"dest"),
    (b"colour", b"color"),
    (b"oneminus", b"inv"),
    (b"saturate", b"sat"),
    (b"reversesubtract", b"revsubtract"),
    (b"constantcolor", b"blendfactor"),
    (b"constantcolour", b"blendfactor"),
    (b"constantalpha", b"alphafactor"),
    (b"equivalent", b"equiv"),
];

/// What the headers put before an enumeration's own prefix.
const API_PREFIXES: &[&str] = &["d3d101", "d3d10", "d3d11", "d3d12", "d3d", "dxgi", "vk", ""];

/// How alike a name must be to a text to be offered as what was meant.
pub const NEAR: f64 = 0.55;

/// With no name near, this many are listed.
const NAMES_SHOWN: usize = 12;

/// No name is longer. Text past this is neither compared nor repeated in messages.
const MAX_NAME_CHARS: usize = 64;

/// A name without its letter case and separators. One of our own names needs no more folding.
pub fn letters(name: &str) -> impl Iterator<Item = u8> + Clone {
    name.bytes()
        .filter(|byte| !matches!(byte, b'_' | b'-' | b'.' | b' '))
        .map(|byte| byte.to_ascii_lowercase())
}

/// A name without what its spellings differ in: letter case, separators and synonyms.
pub fn fold(name: &str) -> Vec<u8> {
    let letters: Vec<_> = letters(name).take(MAX_NAME_CHARS).collect();
    let (mut folded, mut rest) = (Vec::with_capacity(letters.len()), &letters[..]);
    while let Some(first) = rest.first() {
        let synonym = SYNONYMS.iter().find(|(word, _)| word[0] == *first && rest.starts_with(word));
        let (read, written) = synonym.copied().unwrap_or((&rest[..1], &rest[..1]));
        folded.extend_from_slice(written);
        rest = &rest[read.len()..];
    }
    folded
}

/// The name most like a folded text, and how alike they are, from 0 to 1.
pub fn nearest<'a>(folded: &[u8], names: impl Iterator<Item = &'a str>) -> (&'a str, f64) {
    let text = BatchComparator::new(folded.iter().copied());
    let likeness = |name| text.normalized_similarity(letters(name).collect::<Vec<_>>());
    let scored = names.map(|name| (name, likeness(name)));
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default()
}

/// A value as an error message shows it: short, and with control characters escaped.
pub fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}

fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub fn unknown<'a>(what: &str, text: &str, names: impl Iterator<Item = &'a str> + Clone) -> ReadError {
    unknown_among(what, text, nearest(&fold(text), names.clone()), names)
}

fn unknown_among<'a>(
    what: &str,
    text: &str,
    (nearest, likeness): (&str, f64),
    names: impl Iterator<Item = &'a str>,
) -> ReadError {
    let names = Vec::from_iter(names);
    let hint = match names.len() {
        _ if likeness >= NEAR => format!("the nearest name is {nearest:?}"),
        ..=NAMES_SHOWN => format!("expected one of {}", names.join(", ")),
        _ => format!("expected a name such as {}", names[..NAMES_SHOWN].join(", ")),
    };
    ReadError(format!("unknown {what} {}; {hint}", quoted(text)))
}

pub fn repeated(key: &str) -> ReadError {
    ReadError(format!("repeated key {}", quoted(key)))
}

/// Finds the member that `text` names, with or without an API's prefix and one of `prefixes`.
pub fn member<T>(
    what: &str,
    text: &str,
    prefixes: &[&str],
    members: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<T, ReadError> {
    if let Some((_, member)) = members.clone().find(|&(name, _)| name == text) {
        return Ok(member);
    }
    let folded = fold(text);
    let without_api = API_PREFIXES.iter().filter_map(|prefix| folded.strip_prefix(prefix.as_bytes()));
    let stems: Vec<&[u8]> = without_api
        .flat_map(|rest| {
            prefixes.iter().filter_map(|prefix| rest.strip_prefix(prefix.as_bytes())).chain([rest])
        })
        .collect();
    let found =
        members.clone().find(|(name, _)| stems.iter().any(|stem| letters(name).eq(stem.iter().copied())));
    found.map(|(_, member)| member).ok_or_else(|| {
        let guesses = stems.iter().map(|stem| nearest(stem, members.clone().map(|(name, _)| name)));
        let best = guesses.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        unknown_among(what, text, best, members.map(|(name, _)| name))
    })
}

fn integer_in(text: &str) -> Option<i64> {
    let text = text.trim();
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u32::from_str_radix(digits, 16).ok().map(i64::from),
        Some(("0b" | "0B", digits)) => u32::from_str_radix(digits, 2).ok().map(i64::from),
        // With a leading zero it could be binary, octal or decimal.
        Some(_) if text.starts_with('0') => None,
        _ => text.parse().ok(),
    }
}

/// A whole number, or a string that holds one in decimal, hex or binary.
pub fn integer(value: &Value) -> Option<i64> {
    match value {
        Value::String(text) => integer_in(text),
        _ => value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64),
    }
}

/// Four bytes as C takes them: signed or unsigned.
fn word(value: &Value) -> Option<u32> {
    integer(value).filter(|&n| n >= i32::MIN.into() && n <= u32::MAX.into()).map(|n| n as u32)
}

/// A count or a mask, in any spelling.
pub fn unsigned(value: &Value) -> Result<u32, ReadError> {
    u32::read(value)
}

/// A boolean, in any spelling.
pub fn boolean(value: &Value) -> Result<bool, ReadError> {
    Bool::read(value).map(Bool::get)
}

/// A DXGI format by its name or number; `None` is `UNKNOWN`.
pub fn format_of(value: &Value) -> Result<Option<Format>, ReadError> {
    Spelling::read(value)
}

/// A factor, an op or the like, by its name in any spelling.
pub fn named<T: Named>(name: &str) -> Result<T, ReadError> {
    T::named(&name.into())
}

/// A value with one canonical spelling and many accepted ones.
pub trait Spelling: Sized {
    fn read(value: &Value) -> Result<Self, ReadError>;
    fn write(&self) -> Value;
    /// The schema of the canonical spelling.
    fn schema(generator: &mut SchemaGenerator) -> Schema;
}

/// Gives a [`Spelling`] to serde and schemars.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Spelled<T>(pub T);

impl<T: Default + PartialEq> Spelled<T> {
    pub fn is_default(&self) -> bool {
        self.0 == T::default()
    }
}

impl<T: Spelling> Serialize for Spelled<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write().serialize(serializer)
    }
}

impl<'de, T: Spelling> Deserialize<'de> for Spelled<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read(&Value::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

impl<T: Spelling> JsonSchema for Spelled<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

/// Something that goes by a name.
pub trait Named: Copy + JsonSchema {
    /// What messages call it.
    const WHAT: &str;
    /// The prefixes that its names may carry after the API's, folded.
    const PREFIXES: &[&str];

    fn members() -> impl Iterator<Item = (&'static str, Self)> + Clone;

    fn named(value: &Value) -> Result<Self, ReadError> {
        match value {
            Value::String(text) => member(Self::WHAT, text, Self::PREFIXES, Self::members()),
            _ => Err(ReadError::expected(format_args!("the name of a {}", Self::WHAT), shown(value))),
        }
    }
}

macro_rules! named {
    ($($type:ident $what:literal $prefixes:expr;)*) => {$(
        impl Named for $type {
            const WHAT: &str = $what;
            const PREFIXES: &[&str] = &$prefixes;

            fn members() -> impl Iterator<Item = (&'static str, Self)> + Clone {
                Self::ALL.iter().map(|&member| (member.name(), member))
            }
        }
    )*};
}

named! {
    Factor "blend factor" ["blend", "blendfactor"];
    BlendOp "blend op" ["blendop"];
    LogicOp "logic op" ["logicop"];
    Format "render-target format" ["format"];
    Api "Direct3D version" [];
    FeatureLevel "feature level" ["featurelevel"];
    Start "way to start" [];
    ColourSource "colour source" [];
    Boundary "boundary" [];
    Join "way to join" [];
    DepthTest "depth test" ["comparison", "comparisonfunc", "compareop"];
}

impl Named for Scalar {
    const WHAT: &str = "shader output type";
    const PREFIXES: &[&str] = &[];

    fn members() -> impl Iterator<Item = (&'static str, Self)> + Clone {
        [("float", Self::Float), ("uint", Self::Uint), ("sint", Self::Sint), ("int", Self::Sint)].into_iter()
    }
}

macro_rules! spelled_by_name {
    ($($type:ident),*) => {$(
        impl Spelling for $type {
            fn read(value: &Value) -> Result<Self, ReadError> {
                Self::named(value)
            }

            fn write(&self) -> Value {
                serde_json::json!(self)
            }

            fn schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<Self>()
            }
        }
    )*};
}

spelled_by_name!(Api, FeatureLevel, Start, ColourSource, Boundary, Join, DepthTest, Scalar);

impl<E: Enumeration + Named> Spelling for Raw<E> {
    fn read(value: &Value) -> Result<Self, ReadError> {
        match word(value) {
            Some(number) => Ok(Self::new(number)),
            None if value.is_string() => E::named(value).map(Self::from),
            None => Err(ReadError::expected(format_args!("a {} or a 32-bit integer", E::WHAT), shown(value))),
        }
    }

    fn write(&self) -> Value {
        self.member().map_or(self.number().into(), |member| member.name().into())
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<E>(), u32::schema(generator)] })
    }
}

/// A target's format; `None` is `UNKNOWN`, which leaves the slot unbound.
impl Spelling for Option<Format> {
    fn read(value: &Value) -> Result<Self, ReadError> {
        match (word(value), value) {
            (Some(0), _) => Ok(None),
            (None, Value::String(text)) => {
                let formats = Format::members().map(|(name, format)| (name, Some(format)));
                member(Format::WHAT, text, Format::PREFIXES, formats.chain([("UNKNOWN", None)]))
            }
            (number, _) => number.and_then(Format::from_number).map(Some).ok_or_else(|| {
                ReadError::expected("the name or DXGI number of a render-target format", shown(value))
            }),
        }
    }

    fn write(&self) -> Value {
        self.map_or("UNKNOWN", Format::name).into()
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [Raw::<Format>::schema(generator), { "const": "UNKNOWN" }] })
    }
}

/// The format of a depth target.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(extend("enum" = ["D32_FLOAT", "D16_UNORM"]))]
pub struct DepthFormat(#[schemars(with = "String")] pub Format);

impl Named for DepthFormat {
    const WHAT: &str = "depth format";
    const PREFIXES: &[&str] = &["format"];

    fn members() -> impl Iterator<Item = (&'static str, Self)> + Clone {
        Format::DEPTH.into_iter().map(|format| (format.name(), Self(format)))
    }
}

spelled_by_name!(DepthFormat);

impl Spelling for u32 {
    fn read(value: &Value) -> Result<Self, ReadError> {
        let number = integer(value).and_then(|number| number.try_into().ok());
        number.ok_or_else(|| ReadError::expected("an integer from 0 to 4294967295", shown(value)))
    }

    fn write(&self) -> Value {
        (*self).into()
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
    }
}

impl Spelling for Bool {
    fn read(value: &Value) -> Result<Self, ReadError> {
        match value {
            Value::Bool(flag) => Ok((*flag).into()),
            Value::String(text) if text.trim().eq_ignore_ascii_case("true") => Ok(Self::TRUE),
            Value::String(text) if text.trim().eq_ignore_ascii_case("false") => Ok(Self::FALSE),
            _ => word(value)
                .map(|word| Self(word.cast_signed()))
                .ok_or_else(|| ReadError::expected("true, false or a 32-bit integer", shown(value))),
        }
    }

    fn write(&self) -> Value {
        if matches!(self.0, 0 | 1) { self.get().into() } else { self.0.into() }
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["boolean", "integer"] })
    }
}

/// A `RenderTargetWriteMask`.
#[derive(Clone, Copy, PartialEq)]
pub struct WriteMask(pub u8);

impl Spelling for WriteMask {
    fn read(value: &Value) -> Result<Self, ReadError> {
        const FLAGS: [(&str, u8); 5] =
            [("RED", 1), ("GREEN", 2), ("BLUE", 4), ("ALPHA", 8), ("ALL", WRITE_ALL)];
        const VULKAN_FLAGS: [(&str, u8); 4] = [("R_BIT", 1), ("G_BIT", 2), ("B_BIT", 4), ("A_BIT", 8)];
        let byte = |number: Option<i64>| {
            let expected = "a mask from 0 to 255, in decimal, 0x or 0b form, or flag names joined by |";
            number
                .and_then(|n| u8::try_from(n).ok())
                .ok_or_else(|| ReadError::expected(expected, shown(value)))
        };
        let Value::String(text) = value else { return byte(integer(value)).map(Self) };
        let flags = text.split('|').map(str::trim).map(|flag| {
            if flag.starts_with(char::is_alphabetic) {
                let prefixes = ["colorwriteenable", "colorcomponent"];
                member("write-mask flag", flag, &prefixes, FLAGS.into_iter().chain(VULKAN_FLAGS))
            } else {
                byte(integer_in(flag))
            }
        });
        flags.into_iter().try_fold(Self(0), |mask, flag| Ok(Self(mask.0 | flag?)))
    }

    fn write(&self) -> Value {
        self.0.into()
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<u8>()
    }
}

impl Spelling for DynamicState {
    fn read(value: &Value) -> Result<Self, ReadError> {
        let piece = |item: &Value| match item {
            Value::String(text) => {
                let pieces: Vec<_> = Self::all().iter_names().collect();
                member("piece of state", text, &[], pieces.iter().copied())
            }
            _ => Err(ReadError::expected("the name of a piece of state", shown(item))),
        };
        match (value, Bool::read(value)) {
            (Value::Array(items), _) => items.iter().map(piece).collect(),
            (_, Ok(Bool::TRUE)) => Ok(Self::all()),
            (_, Ok(Bool::FALSE)) => Ok(Self::empty()),
            _ => Err(ReadError::expected("true, false or a list of pieces of state", shown(value))),
        }
    }

    fn write(&self) -> Value {
        if self.is_all() { true.into() } else { piece_names(*self) }
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["boolean", "array"], "items": { "enum": piece_names(Self::all()) } })
    }
}

fn piece_names(state: DynamicState) -> Value {
    state.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect()
}
