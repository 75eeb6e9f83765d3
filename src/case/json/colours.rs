//! Colours in JSON. What a value means depends on a format or type that is read separately.

use super::{
    Number, ReadError,
    fields::Loose,
    from_value,
    spelling::{Spelled, Spelling, shown},
};
use crate::{
    case::{Colour, Output},
    format::{Encoding, FloatWidth, Format, Scalar, Texel},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The NaN that is written as `"NaN"`. Others are written as bits.
const QUIET_NAN: u32 = 0x7fc0_0000;
const CHANNEL_NAMES: [&str; 4] = ["red", "green", "blue", "alpha"];

/// One value of a colour, as written.
#[derive(Clone, Copy)]
enum Channel {
    Number(Number),
    Bits(u32),
    Null,
}

impl Channel {
    fn of(word: u32, encoding: Encoding) -> Self {
        let number = encoding.number(word);
        if number.is_nan() && word != QUIET_NAN { Self::Bits(word) } else { Self::Number(Number(number)) }
    }

    fn read(value: &Value) -> Result<Self, ReadError> {
        // With fewer digits, "0x3c00" would pass for a half's bits and mean something else.
        let digits = value.as_str().and_then(|text| text.strip_prefix("0x").or(text.strip_prefix("0X")));
        let digits = digits.filter(|digits| digits.len() == 8 && !digits.starts_with('+'));
        match digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            Some(bits) => Ok(Self::Bits(bits)),
            None if value.is_null() => Ok(Self::Null),
            None => Number::read(value).map(Self::Number).ok_or_else(|| {
                let expected = r#"a number, "NaN", "Inf", "-Inf" or all 32 bits, as in "0x7fc00001""#;
                ReadError::expected(expected, shown(value))
            }),
        }
    }

    fn write(self) -> Value {
        match self {
            Self::Number(number) => number.into(),
            Self::Bits(bits) => format!("{bits:#010x}").into(),
            Self::Null => Value::Null,
        }
    }

    /// The word that stores the value. A float is rounded to the nearest that the channel holds.
    fn word(self, encoding: Encoding) -> Option<u32> {
        let number = match self {
            Self::Null => return None,
            Self::Bits(bits) if encoding.number(bits).is_nan() => {
                return Some(encoding.unpack(encoding.pack(bits)));
            }
            Self::Bits(bits) => encoding.number(bits),
            Self::Number(Number(number)) => number,
        };
        let (lowest, highest) = encoding.limits();
        let in_range = |number: f64| (lowest..=highest).contains(&number);
        match encoding {
            Encoding::Float(_) if number.is_nan() => Some(QUIET_NAN),
            Encoding::Float(width) => {
                let is_storable_infinity = number.is_infinite() && (number > 0.0 || width.is_signed());
                (is_storable_infinity || in_range((number as f32).into())).then(|| encoding.nearest(number))
            }
            _ => (number.fract() == 0.0 && in_range(number)).then(|| encoding.word(number)),
        }
    }
}

fn encoding_of(scalar: Scalar) -> Encoding {
    match scalar {
        Scalar::Float => Encoding::Float(FloatWidth::F32),
        Scalar::Uint => Encoding::Uint(32),
        Scalar::Sint => Encoding::Sint(32),
    }
}

/// R, G, B and A as written, of which there must be `FEWEST`. The rest are 0.
#[derive(Clone, Copy)]
pub struct Rgba<const FEWEST: usize = 4>([Channel; 4], usize);

impl<const FEWEST: usize> Rgba<FEWEST> {
    pub fn of(colour: Colour, scalar: Scalar) -> Self {
        Self(colour.0.map(|word| Channel::of(word, encoding_of(scalar))), 4)
    }

    pub fn colour(&self, scalar: Scalar) -> Result<Colour, ReadError> {
        self.words([Some(encoding_of(scalar)); 4]).map(Colour)
    }

    fn words(&self, encodings: [Option<Encoding>; 4]) -> Result<[u32; 4], ReadError> {
        let mut words = [0; 4];
        for (index, (channel, encoding)) in self.0.into_iter().zip(encodings).enumerate() {
            let Some(encoding) = encoding else { continue };
            words[index] = channel.word(encoding).ok_or_else(|| {
                let kind =
                    if matches!(encoding, Encoding::Float(_)) { "a number" } else { "an integer code" };
                let (lowest, highest) = encoding.limits();
                let [lowest, highest] = [lowest, highest].map(|limit| Value::from(Number(limit)));
                let expected = format_args!("{kind} from {lowest} to {highest} for {}", CHANNEL_NAMES[index]);
                ReadError::expected(expected, channel.write())
            })?;
        }
        Ok(words)
    }
}

impl<const FEWEST: usize> Spelling for Rgba<FEWEST> {
    fn read(value: &Value) -> Result<Self, ReadError> {
        let Some(items) = value.as_array().filter(|items| (FEWEST..=4).contains(&items.len())) else {
            let count = if FEWEST == 4 { "four" } else { "one to four" };
            return Err(ReadError::expected(
                format_args!("a colour of {count} values, R, G, B and A"),
                shown(value),
            ));
        };
        let mut channels = [Channel::Number(Number(0.0)); 4];
        for (channel, item) in channels.iter_mut().zip(items) {
            *channel = Channel::read(item)?;
        }
        Ok(Self(channels, items.len()))
    }

    fn write(&self) -> Value {
        self.0.into_iter().take(self.1).map(Channel::write).collect()
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        let bits_or_null = json!({ "type": ["string", "null"], "pattern": "^0x[0-9a-fA-F]{8}$" });
        let channel = json!({ "anyOf": [generator.subschema_for::<Number>(), bits_or_null] });
        json_schema!({ "type": "array", "items": channel, "minItems": FEWEST, "maxItems": 4 })
    }
}

/// One colour or a list of them.
pub struct Colours<const FEWEST: usize = 4>(Vec<Rgba<FEWEST>>);

impl Colours {
    pub fn of_texels(texels: &[Texel], format: Format) -> Self {
        let encodings = format.encodings().map(|encoding| encoding.unwrap_or(Encoding::Uint(32)));
        let rgba = |texel: &Texel| Rgba(std::array::from_fn(|c| Channel::of(texel.0[c], encodings[c])), 4);
        Self(texels.iter().map(rgba).collect())
    }

    pub fn texels(&self, format: Format) -> Result<Vec<Texel>, ReadError> {
        each(&self.0, |rgba| rgba.words(format.encodings()).map(Texel))
    }
}

impl Colours<1> {
    /// The type of an output with these values, if none is written.
    fn scalar_for(&self, format: Option<Format>) -> Scalar {
        let scalar = format.map_or(Scalar::Float, Format::scalar);
        let mut channels = self.0.iter().flat_map(|rgba| rgba.0);
        let fits = scalar == Scalar::Float || channels.all(|c| c.word(encoding_of(scalar)).is_some());
        if fits { scalar } else { Scalar::Float }
    }
}

/// Converts colours. An error says which, if there are several.
fn each<A, B>(items: &[A], convert: impl Fn(&A) -> Result<B, ReadError>) -> Result<Vec<B>, ReadError> {
    let place = |error: ReadError, index| match items.len() {
        1 => error,
        _ => error.at(format_args!("colour {index}")),
    };
    items.iter().enumerate().map(|(index, item)| convert(item).map_err(|error| place(error, index))).collect()
}

impl<const FEWEST: usize> Spelling for Colours<FEWEST> {
    fn read(value: &Value) -> Result<Self, ReadError> {
        match value.as_array() {
            Some(items) if items.first().is_some_and(Value::is_array) => each(items, Rgba::read).map(Self),
            _ => Ok(Self(vec![Rgba::read(value)?])),
        }
    }

    fn write(&self) -> Value {
        match self.0.as_slice() {
            [only] => only.write(),
            colours => colours.iter().map(Rgba::write).collect(),
        }
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        let colour = Rgba::<FEWEST>::schema(generator);
        json_schema!({ "anyOf": [colour, { "type": "array", "items": colour, "minItems": 1 }] })
    }
}

/// An output with its type spelled out.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TypedOutput {
    /// The type that the shader declares.
    #[serde(rename = "type")]
    scalar: Spelled<Scalar>,
    /// One colour, or one for each pixel or sample.
    values: Spelled<Colours<1>>,
}

/// What the shader writes to one output.
pub enum OutputJson {
    /// The type follows from the target's format and the values.
    Plain(Colours<1>),
    Typed(TypedOutput),
}

impl OutputJson {
    pub fn of(output: &Output, format: Option<Format>) -> Self {
        let rgba = |&Colour(words): &Colour| {
            let declared =
                Colour(std::array::from_fn(|c| if c < output.components.into() { words[c] } else { 0 }));
            Rgba(Rgba::<1>::of(declared, output.scalar).0, output.components.into())
        };
        let colours = Colours(output.colours.iter().map(rgba).collect());
        if colours.scalar_for(format) == output.scalar {
            Self::Plain(colours)
        } else {
            Self::Typed(TypedOutput { scalar: Spelled(output.scalar), values: Spelled(colours) })
        }
    }

    pub fn output(&self, format: Option<Format>) -> Result<Output, ReadError> {
        let (scalar, colours) = match self {
            Self::Plain(colours) => (colours.scalar_for(format), colours),
            Self::Typed(typed) => (typed.scalar.0, &typed.values.0),
        };
        let components = colours.0[0].1;
        let colour = |rgba: &Rgba<1>| match rgba.1 {
            count if count == components => rgba.colour(scalar),
            count => {
                Err(ReadError::expected(format_args!("{components} values, as in the first colour"), count))
            }
        };
        Ok(Output { scalar, components: components as u8, colours: each(&colours.0, colour)?.into() })
    }
}

impl Spelling for OutputJson {
    fn read(value: &Value) -> Result<Self, ReadError> {
        if value.is_object() {
            from_value(value.clone()).map(|Loose(typed)| Self::Typed(typed))
        } else {
            Colours::read(value).map(Self::Plain)
        }
    }

    fn write(&self) -> Value {
        match self {
            Self::Plain(colours) => colours.write(),
            Self::Typed(typed) => json!(typed),
        }
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [Colours::<1>::schema(generator), generator.subschema_for::<TypedOutput>()] })
    }
}
