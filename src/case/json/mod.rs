//! The JSON of cases and descriptors, and the one reader of every input file.
//!
//! Writing is canonical and exact. Reading also takes the spellings that people use, and refuses
//! whatever could mean two things. `docs/cases.md` describes the format.
//!
//! ```
//! use blendfuzz::{case::json::{self, Input}, desc::Factor};
//!
//! let text = r#"{ "blendEnable": "TRUE", "dst_blend": "D3D11_BLEND_INV_SRC_ALPHA", }"#;
//! let Input::Descriptor(Some(desc)) = Input::from_value(json::parse(text)?)? else { panic!() };
//! assert_eq!(desc.RenderTarget[0].colour().dest, Factor::InvSrcAlpha);
//! # Ok::<(), json::ReadError>(())
//! ```

mod colours;
mod descriptor;
mod fields;
mod number;
mod outline;
mod spelling;
mod text;
mod wire;

pub use number::Number;
pub use text::{Document, MAX_BYTES, parse, parse_stream, read_text, to_pretty};

pub(crate) use spelling::member;
#[cfg(feature = "harness")]
pub(crate) use text::to_pretty_folding;
#[doc(hidden)]
pub use {
    outline::{first_keys, item_lines, starts_as_json},
    spelling::{boolean, format_of, named, unsigned},
};

use super::Case;
use crate::desc::{BlendDesc, RenderTargetBlendDesc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{borrow::Cow, fmt::Display};

/// Why an input could not be read: where, what was expected and what was found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(String);

impl ReadError {
    fn expected(expected: impl Display, found: impl Display) -> Self {
        Self(format!("expected {expected}, found {found}"))
    }

    /// Puts a line or a path before the message.
    fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {self}"))
    }
}

/// A file's `format_version`. It writes the format's current version and refuses to read another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "Value")]
pub struct FormatVersion<const CURRENT: u64 = 1>;

impl<const CURRENT: u64> FormatVersion<CURRENT> {
    /// Whether a document says that it has this version.
    pub fn is_that_of(document: &Value) -> bool {
        Self::try_from(document["format_version"].clone()).is_ok()
    }
}

impl<const CURRENT: u64> From<FormatVersion<CURRENT>> for u64 {
    fn from(_: FormatVersion<CURRENT>) -> Self {
        CURRENT
    }
}

impl<const CURRENT: u64> TryFrom<Value> for FormatVersion<CURRENT> {
    type Error = ReadError;

    fn try_from(value: Value) -> Result<Self, ReadError> {
        match spelling::integer(&value) {
            Some(version) if version == CURRENT as i64 => Ok(Self),
            Some(version) if version > CURRENT as i64 => Err(ReadError::expected(
                format_args!("version {CURRENT}"),
                format_args!("{version}; a newer blendfuzz wrote this file, so upgrade to read it"),
            )),
            _ => Err(ReadError::expected(format_args!("version {CURRENT}"), spelling::shown(&value))),
        }
    }
}

impl<const CURRENT: u64> JsonSchema for FormatVersion<CURRENT> {
    fn schema_name() -> Cow<'static, str> {
        "FormatVersion".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "const": CURRENT })
    }
}

/// Reads a parsed document as a `T`. An error names the path of the field at fault.
pub fn from_value<T: DeserializeOwned>(mut value: Value) -> Result<T, ReadError> {
    // The version goes first, so that a newer file is refused as such and not for a new field.
    if let Some(object) = value.as_object_mut()
        && let Some((key, version)) = object.shift_remove_entry("format_version")
    {
        object.shift_insert(0, key, version);
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let message = ReadError(error.inner().to_string());
        if error.path().iter().next().is_some() { message.at(error.path()) } else { message }
    })
}

/// The format that a person means by a name or a DXGI number.
pub fn format_named(name: &str) -> Result<crate::format::Format, ReadError> {
    let spelling::Spelled::<Option<_>>(format) = from_value(Value::from(name))?;
    format.ok_or_else(|| ReadError::expected("a render-target format", name))
}

/// The text of a file that holds just this case, with its `format_version`.
pub fn case_file(case: &Case) -> String {
    to_pretty(&wire::CaseJson::from(case).versioned())
}

/// The fields of a case, a descriptor and an entry.
fn structs() -> [&'static [&'static str]; 3] {
    [
        fields::fields_of::<wire::CaseJson>(),
        fields::fields_of::<descriptor::DescJson>(),
        fields::fields_of::<descriptor::EntryJson>(),
    ]
}

/// An object's first key, quoted, if none of its keys is even near a field of an [`Input`].
#[doc(hidden)]
pub fn foreign_key(object: &serde_json::Map<String, Value>) -> Option<String> {
    let is_near = |key: &String| structs().into_iter().any(|fields| fields::is_near(key, fields));
    let first = object.keys().next().filter(|_| !object.keys().take(16).any(is_near))?;
    Some(spelling::shown(&first.as_str().into()))
}

/// Something that can be validated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "inputs are read one at a time")]
#[non_exhaustive]
pub enum Input {
    /// A whole case.
    Case(Case),
    /// A descriptor; `None` is a null pointer. A single entry governs every target.
    Descriptor(Option<BlendDesc>),
}

impl Input {
    /// Reads a case, a descriptor, a single render-target entry or `null`, told apart by their fields.
    pub fn from_value(value: Value) -> Result<Self, ReadError> {
        let object = match &value {
            Value::Null => return Ok(Self::Descriptor(None)),
            Value::Object(object) => object,
            other => {
                let expected = "a case, a blend descriptor or a render-target entry";
                return Err(ReadError::expected(expected, spelling::shown(other)));
            }
        };
        // The three share no field, so this only chooses whose names an error suggests.
        let [case, desc, entry] = fields::likeness(object, structs());
        if case > desc.max(entry) {
            return from_value(value).map(Self::Case);
        }
        let desc = if entry > desc {
            BlendDesc::shared(from_value::<RenderTargetBlendDesc>(value)?)
        } else {
            from_value(value)?
        };
        Ok(Self::Descriptor(Some(desc)))
    }
}

/// Gives a type the JSON and the schema of its wire type, with field names in any spelling.
macro_rules! through_wire_type {
    ($type:ident, $wire:ident) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $wire::from(self).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let wire = super::fields::Loose::<$wire>::deserialize(deserializer)?;
                Self::try_from(wire.0).map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $wire::json_schema(generator)
            }
        }
    };
}
use through_wire_type;
