//! Field names as people spell them.
//!
//! Serde tells a deserializer the fields of the struct that it wants. [`Loose`] sits in between
//! and hands the struct each key under its proper name.

use super::{ReadError, spelling};
use crate::desc::{Enumeration, vulkan};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, MapAccess, Visitor},
    forward_to_deserialize_any,
};
use serde_json::{Map, Value};
use std::fmt;

type Fields = &'static [&'static str];

/// Other names for fields, seen in engines' files and capture tools.
const ALIASES: &[(&str, &str)] = &[
    ("AlphaToCoverage", "AlphaToCoverageEnable"),
    ("IndependentBlend", "IndependentBlendEnable"),
    ("RenderTargets", "RenderTarget"),
    ("SrcBlendRgb", "SrcBlend"),
    ("DestBlendRgb", "DestBlend"),
    ("BlendOpRgb", "BlendOp"),
    ("WriteMask", "RenderTargetWriteMask"),
    ("ColorWriteMask", "RenderTargetWriteMask"),
    ("AlphaToOneEnable", "alpha_to_one"),
];

/// Vulkan numbers its factors and ops differently, so under its field names a number is Vulkan's.
/// Its `dst` is written as it folds.
const VULKAN_ALIASES: &[(&str, &str)] = &[
    ("srcColorBlendFactor", "SrcBlend"),
    ("destColorBlendFactor", "DestBlend"),
    ("colorBlendOp", "BlendOp"),
    ("srcAlphaBlendFactor", "SrcBlendAlpha"),
    ("destAlphaBlendFactor", "DestBlendAlpha"),
    ("alphaBlendOp", "BlendOpAlpha"),
];

/// The field that a key names, and whether it is Vulkan's name for it.
fn resolve(key: &str, fields: Fields) -> Option<(&'static str, bool)> {
    if let Some(field) = fields.iter().find(|&&field| field == key) {
        return Some((field, false));
    }
    let key = spelling::fold(key);
    let is_meant = |name: &str| spelling::letters(name).eq(key.iter().copied());
    let among = |aliases: &[(&str, &'static str)]| {
        let found = aliases.iter().find(|(alias, field)| is_meant(alias) && fields.contains(field));
        found.map(|&(_, field)| field)
    };
    let own = fields.iter().copied().find(|field| is_meant(field)).or_else(|| among(ALIASES));
    own.map(|field| (field, false)).or_else(|| Some((among(VULKAN_ALIASES)?, true)))
}

/// Whether a key names one of some fields, or nearly.
pub fn is_near(key: &str, fields: Fields) -> bool {
    resolve(key, fields).is_some()
        || spelling::nearest(&spelling::fold(key), fields.iter().copied()).1 >= spelling::NEAR
}

/// The names of a struct's fields.
pub fn fields_of<T: DeserializeOwned>() -> Fields {
    let mut fields: Fields = &[];
    let _always_an_error = T::deserialize(FieldProbe(&mut fields));
    fields
}

/// How much an object's keys look like each struct's fields. Only the order of results means anything.
pub fn likeness<const N: usize>(object: &Map<String, Value>, structs: [Fields; N]) -> [usize; N] {
    // An object with more keys than this is none of ours, and reading it will say so.
    let known =
        structs.map(|fields| object.keys().take(16).filter(|key| resolve(key, fields).is_some()).count());
    match object.keys().next() {
        Some(key) if known == [0; N] => {
            let key = spelling::fold(key);
            structs.map(|fields| (spelling::nearest(&key, fields.iter().copied()).1 * 1000.0) as usize)
        }
        _ => known,
    }
}

/// Learns a struct's fields by being asked for it.
struct FieldProbe<'a>(&'a mut Fields);

/// A struct whose field names may come in any spelling.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Loose<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(Respelling(deserializer)).map(Self)
    }
}

struct Respelling<D>(D);

/// The rest of a deserializer that serves structs alone.
macro_rules! structs_only {
    () => {
        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(Self::Error::custom("expected a struct"))
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    };
}

impl<'de> Deserializer<'de> for FieldProbe<'_> {
    type Error = de::value::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Fields,
        v: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(v)
    }

    structs_only!();
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Respelling<D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Fields,
        v: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(StructVisitor { inner: v, fields })
    }

    structs_only!();
}

struct StructVisitor<V> {
    inner: V,
    fields: Fields,
}

impl<'de, V: Visitor<'de>> Visitor<'de> for StructVisitor<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Keys {
            entries,
            fields: self.fields,
            seen: Vec::new(),
            is_vulkan: false,
            has_logic_op_number: false,
        })
    }
}

struct Keys<A> {
    entries: A,
    fields: Fields,
    /// Each field so far, with the key that named it.
    seen: Vec<(&'static str, String)>,
    /// Whether the last key was Vulkan's.
    is_vulkan: bool,
    /// Whether `LogicOp` was a number. Both APIs have that key, so beside Vulkan's it could be either's.
    has_logic_op_number: bool,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Keys<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.entries.next_key::<String>()? else {
            let is_vulkan =
                |(_, key): &(_, String)| resolve(key, self.fields).is_some_and(|(_, is_vulkan)| is_vulkan);
            if self.has_logic_op_number && self.seen.iter().any(is_vulkan) {
                let expected = "a name beside Vulkan's keys, since its numbers are not Direct3D's";
                return Err(A::Error::custom(ReadError::expected(expected, "a number").at("LogicOp")));
            }
            return Ok(None);
        };
        let Some((field, is_vulkan)) = resolve(&key, self.fields) else {
            return Err(A::Error::custom(spelling::unknown("field", &key, self.fields.iter().copied())));
        };
        if let Some((_, earlier)) = self.seen.iter().find(|(seen, _)| *seen == field) {
            let repeated = spelling::repeated(&key);
            return Err(A::Error::custom(format_args!("{repeated}: {earlier:?} also names {field}")));
        }
        self.seen.push((field, key));
        self.is_vulkan = is_vulkan;
        seed.deserialize(field.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        let field = self.seen.last().map_or("", |(field, _)| field);
        if !self.is_vulkan && field != "LogicOp" {
            return self.entries.next_value_seed(seed);
        }
        let number = self.is_vulkan.then_some(field);
        self.entries.next_value_seed(Numbered {
            seed,
            vulkan_field: number,
            is_number: &mut self.has_logic_op_number,
        })
    }
}

/// A value whose meaning as a number depends on the API.
struct Numbered<'a, S> {
    seed: S,
    /// Its field, if a key of Vulkan's named that.
    vulkan_field: Option<&'static str>,
    /// Set if it is a number under another key.
    is_number: &'a mut bool,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Numbered<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let mut value = Value::deserialize(deserializer)?;
        match (spelling::integer(&value), self.vulkan_field) {
            (Some(number), Some(field)) => {
                let index = usize::try_from(number).unwrap_or(usize::MAX);
                let (name, expected) = match field.starts_with("BlendOp") {
                    true => (vulkan::BLEND_OPS.get(index).map(|op| op.name()), "a VkBlendOp from 0 to 4"),
                    false => (vulkan::FACTORS.get(index).map(|it| it.name()), "a VkBlendFactor from 0 to 18"),
                };
                value = name.ok_or_else(|| D::Error::custom(ReadError::expected(expected, number)))?.into();
            }
            (number, _) => *self.is_number |= number.is_some(),
        }
        self.seed.deserialize(value).map_err(D::Error::custom)
    }
}
