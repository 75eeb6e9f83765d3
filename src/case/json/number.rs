//! A channel's value in JSON.

use super::{ReadError, spelling};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::borrow::Cow;

/// Below this, every JSON reader keeps an integer exact.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// A channel's value: a stored code or a float.
///
/// An integer is written as one, and a value that `f32` holds in the shortest form that names it.
/// Both read back exactly. The rest are `"NaN"`, `"Inf"`, `"-Inf"` or a full `f64`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub struct Number(pub f64);

/// The `f64` that prints as an `f32` does, unless reading it would round to the next `f32`.
fn shortened(value: f32) -> f64 {
    value.to_string().parse().ok().filter(|&short: &f64| short as f32 == value).unwrap_or(value.into())
}

impl Number {
    /// The value, if it is an integer that JSON keeps. −0 is not.
    pub(super) fn integer(self) -> Option<i64> {
        let integer = self.0 as i64;
        ((integer as f64).to_bits() == self.0.to_bits() && self.0.abs() < EXACT_INTEGERS).then_some(integer)
    }

    pub(super) fn read(value: &Value) -> Option<Self> {
        let number = Self(match value {
            // Digits that overflow do not mean infinity.
            Value::String(text) => {
                text.parse().ok().filter(|n: &f64| n.is_finite() || text.ends_with(char::is_alphabetic))?
            }
            _ => value.as_f64()?,
        });
        let single = number.0 as f32;
        let names_single = number.integer().is_none() && shortened(single) == number.0;
        Some(if names_single { Self(single.into()) } else { number })
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match (number.integer(), number.0) {
            (Some(integer), _) => integer.into(),
            (_, f64::INFINITY) => "Inf".into(),
            (_, f64::NEG_INFINITY) => "-Inf".into(),
            (_, value) if value.is_nan() => "NaN".into(),
            (_, value) if f64::from(value as f32) == value => shortened(value as f32).into(),
            (_, value) => value.into(),
        }
    }
}

impl TryFrom<Value> for Number {
    type Error = ReadError;

    fn try_from(value: Value) -> Result<Self, ReadError> {
        let expected = r#"a number, "NaN", "Inf" or "-Inf""#;
        Self::read(&value).ok_or_else(|| ReadError::expected(expected, spelling::shown(&value)))
    }
}

impl JsonSchema for Number {
    fn schema_name() -> Cow<'static, str> {
        "Number".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "number" }, { "enum": ["NaN", "Inf", "-Inf"] }] })
    }
}
