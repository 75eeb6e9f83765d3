//! The DXGI formats that can be render targets, and their encodings.

mod encoding;
mod float;
mod packing;
mod vulkan;

pub use encoding::{Encoding, SRGB_VALUES, linear_to_srgb, srgb_to_linear};
pub use float::FloatWidth;

use crate::desc::{ALPHA, Enumeration, enumeration};
use packing::Packing;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

enumeration! {
    /// A `DXGI_FORMAT` that can be a render target, or one of [`Format::DEPTH`]. `ALL` lists only the former.
    #[non_exhaustive]
    Format {
        R32G32B32A32Float = 2 "R32G32B32A32_FLOAT",
        R32G32B32A32Uint = 3 "R32G32B32A32_UINT",
        R32G32B32A32Sint = 4 "R32G32B32A32_SINT",
        R32G32B32Float = 6 "R32G32B32_FLOAT",
        R32G32B32Uint = 7 "R32G32B32_UINT",
        R32G32B32Sint = 8 "R32G32B32_SINT",
        R16G16B16A16Float = 10 "R16G16B16A16_FLOAT",
        R16G16B16A16Unorm = 11 "R16G16B16A16_UNORM",
        R16G16B16A16Uint = 12 "R16G16B16A16_UINT",
        R16G16B16A16Snorm = 13 "R16G16B16A16_SNORM",
        R16G16B16A16Sint = 14 "R16G16B16A16_SINT",
        R32G32Float = 16 "R32G32_FLOAT",
        R32G32Uint = 17 "R32G32_UINT",
        R32G32Sint = 18 "R32G32_SINT",
        R10G10B10A2Unorm = 24 "R10G10B10A2_UNORM",
        R10G10B10A2Uint = 25 "R10G10B10A2_UINT",
        R11G11B10Float = 26 "R11G11B10_FLOAT",
        R8G8B8A8Unorm = 28 "R8G8B8A8_UNORM",
        R8G8B8A8UnormSrgb = 29 "R8G8B8A8_UNORM_SRGB",
        R8G8B8A8Uint = 30 "R8G8B8A8_UINT",
        R8G8B8A8Snorm = 31 "R8G8B8A8_SNORM",
        R8G8B8A8Sint = 32 "R8G8B8A8_SINT",
        R16G16Float = 34 "R16G16_FLOAT",
        R16G16Unorm = 35 "R16G16_UNORM",
        R16G16Uint = 36 "R16G16_UINT",
        R16G16Snorm = 37 "R16G16_SNORM",
        R16G16Sint = 38 "R16G16_SINT",
        R32Float = 41 "R32_FLOAT",
        R32Uint = 42 "R32_UINT",
        R32Sint = 43 "R32_SINT",
        R8G8Unorm = 49 "R8G8_UNORM",
        R8G8Uint = 50 "R8G8_UINT",
        R8G8Snorm = 51 "R8G8_SNORM",
        R8G8Sint = 52 "R8G8_SINT",
        R16Float = 54 "R16_FLOAT",
        R16Unorm = 56 "R16_UNORM",
        R16Uint = 57 "R16_UINT",
        R16Snorm = 58 "R16_SNORM",
        R16Sint = 59 "R16_SINT",
        R8Unorm = 61 "R8_UNORM",
        R8Uint = 62 "R8_UINT",
        R8Snorm = 63 "R8_SNORM",
        R8Sint = 64 "R8_SINT",
        A8Unorm = 65 "A8_UNORM",
        R9G9B9E5Sharedexp = 67 "R9G9B9E5_SHAREDEXP",
        B5G6R5Unorm = 85 "B5G6R5_UNORM",
        B5G5R5A1Unorm = 86 "B5G5R5A1_UNORM",
        B8G8R8A8Unorm = 87 "B8G8R8A8_UNORM",
        B8G8R8X8Unorm = 88 "B8G8R8X8_UNORM",
        B8G8R8A8UnormSrgb = 91 "B8G8R8A8_UNORM_SRGB",
        B8G8R8X8UnormSrgb = 93 "B8G8R8X8_UNORM_SRGB",
        B4G4R4A4Unorm = 115 "B4G4R4A4_UNORM",
    }
    unlisted {
        D32Float = 40 "D32_FLOAT",
        D16Unorm = 55 "D16_UNORM",
    }
}

/// What one sample of a target holds, as a word each for R, G, B and A.
///
/// A word is the stored code, sign-extended for SNORM and SINT. For float formats it is the `f32`
/// bits of the stored value. A channel that the format lacks is 0.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    bytemuck::Pod,
    bytemuck::Zeroable,
    schemars::JsonSchema,
)]
#[repr(transparent)]
pub struct Texel(pub [u32; 4]);

/// The type of a shader output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    /// `float4`, for normalized and float targets.
    Float,
    /// `uint4`.
    Uint,
    /// `int4`.
    Sint,
}

/// The family of a format's encodings.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FormatClass {
    /// UNORM without the sRGB curve.
    Unorm,
    /// UNORM with it.
    Srgb,
    /// SNORM.
    Snorm,
    /// Floats of 16 bits or fewer.
    SmallFloat,
    /// 32-bit floats.
    Float32,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

impl FormatClass {
    /// What people call the class.
    pub fn label(self) -> &'static str {
        match self {
            Self::Unorm => "UNORM",
            Self::Srgb => "sRGB",
            Self::Snorm => "SNORM",
            Self::SmallFloat => "small float",
            Self::Float32 => "float32",
            Self::Uint => "UINT",
            Self::Sint => "SINT",
        }
    }
}

#[derive(Clone, Copy)]
struct Layout {
    class: FormatClass,
    bytes: usize,
    encodings: [Option<Encoding>; 4],
    /// Each channel's lowest bit within the little-endian texel.
    shifts: [u32; 4],
}

impl Layout {
    /// A DXGI name spells its layout: channels and widths from the lowest bit up, then the type.
    fn spelled_by(name: &str) -> Self {
        // Shared-exponent values are kept as the floats that they stand for.
        let name = if name == "R9G9B9E5_SHAREDEXP" { "R32G32B32_FLOAT" } else { name };
        let (channels, kind) = name.split_once('_').expect("a format's name has a type");
        let letters = channels.chars().filter(char::is_ascii_alphabetic);
        let widths = channels.split(char::is_alphabetic).filter_map(|digits| digits.parse().ok());
        let (mut encodings, mut shifts, mut shift) = ([None; 4], [0; 4], 0);
        let mut class = FormatClass::Unorm;
        for (letter, bits) in letters.zip(widths) {
            let encoding;
            (class, encoding) = match (kind, bits) {
                ("UNORM", _) => (FormatClass::Unorm, Encoding::Unorm(bits)),
                ("UNORM_SRGB", _) if letter == 'A' => (FormatClass::Srgb, Encoding::Unorm(bits)),
                ("UNORM_SRGB", _) => (FormatClass::Srgb, Encoding::Srgb),
                ("SNORM", _) => (FormatClass::Snorm, Encoding::Snorm(bits)),
                ("UINT", _) => (FormatClass::Uint, Encoding::Uint(bits)),
                ("SINT", _) => (FormatClass::Sint, Encoding::Sint(bits)),
                (_, 32) => (FormatClass::Float32, Encoding::Float(FloatWidth::F32)),
                (_, 16) => (FormatClass::SmallFloat, Encoding::Float(FloatWidth::F16)),
                (_, 11) => (FormatClass::SmallFloat, Encoding::Float(FloatWidth::F11)),
                _ => (FormatClass::SmallFloat, Encoding::Float(FloatWidth::F10)),
            };
            if let Some(channel) = "RGBA".find(letter).or("D".find(letter)) {
                (encodings[channel], shifts[channel]) = (Some(encoding), shift);
            }
            shift += u32::from(bits);
        }
        Self { class, bytes: shift as usize / 8, encodings, shifts }
    }
}

/// Layouts by DXGI number.
static LAYOUTS: LazyLock<[Layout; 128]> = LazyLock::new(|| {
    std::array::from_fn(|number| {
        let depth = Format::DEPTH.into_iter().find(|&format| format as usize == number);
        let format = Format::from_number(number as u32).or(depth).unwrap_or(Format::R8G8B8A8Unorm);
        Layout::spelled_by(format.name())
    })
});

impl Format {
    /// The formats of a depth target. Depth is their one channel, in the place of red.
    pub const DEPTH: [Self; 2] = [Self::D32Float, Self::D16Unorm];

    /// Whether it is one of [`Self::DEPTH`].
    #[inline]
    pub fn is_depth(self) -> bool {
        Self::DEPTH.contains(&self)
    }

    /// Whether a logic op applies to it in Vulkan. Other formats take the output unblended.
    #[inline]
    pub fn takes_logic_ops(self) -> bool {
        use FormatClass::*;
        matches!(self.class(), Uint | Sint | Unorm | Snorm) && !self.is_depth()
    }

    #[inline]
    fn layout(self) -> &'static Layout {
        &LAYOUTS[self as usize]
    }

    /// The encodings of R, G, B and A; `None` where the format has no such channel.
    #[inline]
    pub fn encodings(self) -> [Option<Encoding>; 4] {
        self.layout().encodings
    }

    /// The channels that the format has, with their encodings.
    pub fn channels(self) -> impl Iterator<Item = (usize, Encoding)> + Clone {
        let encodings = self.encodings().into_iter().enumerate();
        encodings.filter_map(|(channel, encoding)| Some((channel, encoding?)))
    }

    /// The lowest bit of R, G, B and A within the little-endian texel.
    pub fn shifts(self) -> [u32; 4] {
        self.layout().shifts
    }

    /// The family of the format's encodings.
    #[inline]
    pub fn class(self) -> FormatClass {
        self.layout().class
    }

    /// The size of a texel in memory.
    pub fn bytes(self) -> usize {
        self.layout().bytes
    }

    /// Whether the format stores alpha.
    pub fn has_alpha(self) -> bool {
        self.encodings()[ALPHA].is_some()
    }

    /// The type that a shader must output to this format.
    #[inline]
    pub fn scalar(self) -> Scalar {
        match self.class() {
            FormatClass::Uint => Scalar::Uint,
            FormatClass::Sint => Scalar::Sint,
            _ => Scalar::Float,
        }
    }

    /// Whether Direct3D can blend to the format, at the highest feature level.
    pub fn is_blendable(self) -> bool {
        self.scalar() == Scalar::Float
    }

    /// Whether runs and sweeps draw to the format. The validator and kernel know two more, which
    /// Direct3D makes optional.
    pub fn is_drawn(self) -> bool {
        !matches!(self, Self::R32G32B32Float | Self::R9G9B9E5Sharedexp)
    }

    /// The format with the same channels and no sRGB curve. A view of it reads stored codes exactly.
    #[inline]
    pub fn without_curve(self) -> Self {
        match self {
            Self::R8G8B8A8UnormSrgb => Self::R8G8B8A8Unorm,
            Self::B8G8R8A8UnormSrgb => Self::B8G8R8A8Unorm,
            Self::B8G8R8X8UnormSrgb => Self::B8G8R8X8Unorm,
            _ => self,
        }
    }

    /// The texel nearest to a colour.
    pub fn nearest(self, colour: [f64; 4]) -> Texel {
        let encodings = self.encodings();
        Texel(std::array::from_fn(|c| encodings[c].map_or(0, |e| e.nearest(colour[c]))))
    }

    /// The colour that the blender reads from a texel. Missing colour is 0 and missing alpha 1.
    pub fn decode(self, texel: Texel) -> [f64; 4] {
        let encodings = self.encodings();
        std::array::from_fn(|c| encodings[c].map_or(f64::from(c == ALPHA), |e| e.decode(texel.0[c])))
    }

    /// Appends texels to `memory`, laid out as DXGI does.
    pub fn pack(self, texels: &[Texel], memory: &mut Vec<u8>) {
        let packing = Packing::of(self.layout());
        memory.reserve(texels.len() * self.bytes() + size_of::<Texel>());
        for &texel in texels {
            // Writing all 16 bytes and taking some back is faster than a copy of unknown length.
            let end = memory.len() + packing.bytes;
            memory.extend_from_slice(&packing.pack(texel));
            memory.truncate(end);
        }
    }

    /// The texels in `memory`.
    #[inline]
    pub fn unpack(self, memory: &[u8]) -> impl Iterator<Item = Texel> {
        let packing = Packing::of(self.layout());
        (0..memory.len() / packing.bytes).map(move |index| packing.unpack(&memory[index * packing.bytes..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(format: Format, words: [u32; 4]) -> Vec<u8> {
        let mut memory = Vec::new();
        format.pack(&[Texel(words)], &mut memory);
        assert_eq!(format.unpack(&memory).collect::<Vec<_>>(), [Texel(words)]);
        memory
    }

    #[test]
    fn texels_are_laid_out_as_dxgi_does() {
        assert_eq!(packed(Format::B8G8R8A8Unorm, [1, 2, 3, 4]), [3, 2, 1, 4]);
        assert_eq!(packed(Format::B8G8R8X8Unorm, [1, 2, 3, 0]), [3, 2, 1, 0]);
        assert_eq!(packed(Format::B5G6R5Unorm, [31, 0, 1, 0]), 0xf801u16.to_le_bytes());
        assert_eq!(packed(Format::R10G10B10A2Unorm, [1, 0, 0, 3]), 0xc000_0001u32.to_le_bytes());
        assert_eq!(packed(Format::R8G8Snorm, [-128i32 as u32, 127, 0, 0]), [0x80, 0x7f]);
        assert_eq!(packed(Format::A8Unorm, [0, 0, 0, 9]), [9]);
        let one = 1f32.to_bits();
        assert_eq!(packed(Format::R11G11B10Float, [one, one, one, 0]), 0x781e_03c0u32.to_le_bytes());
    }

    #[test]
    fn twenty_nine_blendable_formats_are_drawn() {
        assert_eq!(Format::ALL.iter().filter(|f| f.is_drawn() && f.is_blendable()).count(), 29);
    }

    #[test]
    fn every_srgb_code_is_nearest_to_its_own_value() {
        for code in 0..256 {
            assert_eq!(Encoding::Srgb.nearest(Encoding::Srgb.decode(code)), code);
        }
    }
}
