//! A descriptor in JSON. Fields that hold Direct3D's defaults are left out.
#![allow(non_snake_case)]

use super::{
    ReadError,
    spelling::{Spelled, Spelling, WriteMask},
    through_wire_type,
};
use crate::desc::{BlendDesc, BlendOp, Bool, Factor, LogicOp, Raw, RenderTargetBlendDesc, TARGET_SLOTS};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A field that may be left out. Unlike an `Option` it refuses `null`, which in C would be zero.
#[derive(PartialEq)]
struct Omissible<T>(Option<T>);

impl<T> Omissible<T> {
    fn unless<U: PartialEq + Into<T>>(default: U, value: U) -> Self {
        Self((value != default).then(|| value.into()))
    }
}

impl<T> Default for Omissible<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Spelling> Spelling for Omissible<T> {
    fn read(value: &Value) -> Result<Self, ReadError> {
        T::read(value).map(Some).map(Self)
    }

    fn write(&self) -> Value {
        self.0.as_ref().map(T::write).into()
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

macro_rules! entry_json {
    ($($field:ident: $type:ty,)*) => {
        /// One render target's entry. Omitted fields take Direct3D's defaults.
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct EntryJson {
            $(#[serde(default, skip_serializing_if = "Spelled::is_default")] $field: Spelled<Omissible<$type>>,)*
        }

        impl From<&RenderTargetBlendDesc> for EntryJson {
            fn from(entry: &RenderTargetBlendDesc) -> Self {
                let default = RenderTargetBlendDesc::default();
                Self { $($field: Spelled(Omissible::unless(default.$field, entry.$field)),)* }
            }
        }

        impl From<EntryJson> for RenderTargetBlendDesc {
            fn from(json: EntryJson) -> Self {
                let default = Self::default();
                Self { $($field: json.$field.0.0.map_or(default.$field, Into::into),)* }
            }
        }
    };
}

entry_json! {
    BlendEnable: Bool,
    LogicOpEnable: Bool,
    SrcBlend: Raw<Factor>,
    DestBlend: Raw<Factor>,
    BlendOp: Raw<BlendOp>,
    SrcBlendAlpha: Raw<Factor>,
    DestBlendAlpha: Raw<Factor>,
    BlendOpAlpha: Raw<BlendOp>,
    LogicOp: Raw<LogicOp>,
    RenderTargetWriteMask: WriteMask,
}

impl From<u8> for WriteMask {
    fn from(mask: u8) -> Self {
        Self(mask)
    }
}

impl From<WriteMask> for u8 {
    fn from(mask: WriteMask) -> Self {
        mask.0
    }
}

/// A Direct3D blend descriptor. Omitted fields and entries take Direct3D's defaults.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescJson {
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    AlphaToCoverageEnable: Spelled<Bool>,
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    IndependentBlendEnable: Spelled<Bool>,
    #[serde(default)]
    #[schemars(length(max = TARGET_SLOTS))]
    RenderTarget: Vec<RenderTargetBlendDesc>,
}

impl From<&BlendDesc> for DescJson {
    fn from(desc: &BlendDesc) -> Self {
        let last = desc.RenderTarget.iter().rposition(|entry| *entry != RenderTargetBlendDesc::default());
        Self {
            AlphaToCoverageEnable: Spelled(desc.AlphaToCoverageEnable),
            IndependentBlendEnable: Spelled(desc.IndependentBlendEnable),
            RenderTarget: desc.RenderTarget[..=last.unwrap_or(0)].to_vec(),
        }
    }
}

impl TryFrom<DescJson> for BlendDesc {
    type Error = ReadError;

    fn try_from(json: DescJson) -> Result<Self, ReadError> {
        if json.RenderTarget.len() > TARGET_SLOTS {
            return Err(ReadError::expected("at most 8 entries", json.RenderTarget.len()).at("RenderTarget"));
        }
        Ok(Self {
            AlphaToCoverageEnable: json.AlphaToCoverageEnable.0,
            IndependentBlendEnable: json.IndependentBlendEnable.0,
            RenderTarget: std::array::from_fn(|slot| {
                json.RenderTarget.get(slot).copied().unwrap_or_default()
            }),
        })
    }
}

through_wire_type!(RenderTargetBlendDesc, EntryJson);
through_wire_type!(BlendDesc, DescJson);
