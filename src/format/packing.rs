//! Moves texels to and from memory, with little left to decide for each.

use super::{Encoding, FloatWidth, FormatClass, Layout, Texel};
use std::array::from_fn;

/// A layout as shifts and masks. A channel that the format lacks has an empty mask.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub bytes: usize,
    shifts: [u32; 4],
    masks: [u32; 4],
    /// The top bit of each channel whose codes are signed.
    signs: [u32; 4],
    small_floats: Option<[FloatWidth; 4]>,
}

impl Packing {
    pub fn of(layout: &Layout) -> Self {
        let sign = |encoding: Encoding| u32::from(encoding.has_signed_codes()) << (encoding.bits() - 1);
        let width =
            |encoding| if let Some(Encoding::Float(width)) = encoding { width } else { FloatWidth::F32 };
        Self {
            bytes: layout.bytes,
            shifts: layout.shifts,
            masks: layout.encodings.map(|encoding| encoding.map_or(0, Encoding::bit_mask)),
            signs: layout.encodings.map(|encoding| encoding.map_or(0, sign)),
            small_floats: (layout.class == FormatClass::SmallFloat).then(|| layout.encodings.map(width)),
        }
    }

    /// Only 32-bit channels make a texel this large, and each has a word of its own.
    #[inline]
    fn is_wide(&self) -> bool {
        self.bytes > size_of::<u64>()
    }

    /// A texel's bytes, and zeros after them.
    #[inline]
    pub fn pack(&self, Texel(mut words): Texel) -> [u8; 16] {
        if let Some(widths) = self.small_floats {
            words = from_fn(|c| widths[c].to_bits(f32::from_bits(words[c])));
        }
        if self.is_wide() {
            return bytemuck::cast(words.map(u32::to_le));
        }
        let bits = (0..4).fold(0, |bits, c| bits | u64::from(words[c] & self.masks[c]) << self.shifts[c]);
        u128::from(bits).to_le_bytes()
    }

    /// The texel at the start of `memory`.
    #[inline]
    pub fn unpack(&self, memory: &[u8]) -> Texel {
        let bytes = memory.first_chunk::<16>().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..memory.len()].copy_from_slice(memory);
            padded
        });
        if self.is_wide() {
            let words: [u32; 4] = bytemuck::cast(bytes);
            return Texel(from_fn(|c| u32::from_le(words[c]) & self.masks[c]));
        }
        let bits = u128::from_le_bytes(bytes) as u64;
        let field = |c: usize| (bits >> self.shifts[c]) as u32 & self.masks[c];
        Texel(match self.small_floats {
            Some(widths) => from_fn(|c| widths[c].value_of(field(c)).to_bits()),
            None => from_fn(|c| (field(c) ^ self.signs[c]).wrapping_sub(self.signs[c])),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{desc::Enumeration, format::Format};

    #[test]
    fn every_format_packs_each_channel_as_its_encoding_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for &format in Format::ALL {
            let memory: Vec<u8> = (0..format.bytes() * 200).map(|_| rng.u8(..)).collect();
            let texels: Vec<_> = format.unpack(&memory).collect();
            assert_eq!(texels.len(), 200);
            for (texel, bytes) in texels.iter().zip(memory.chunks(format.bytes())) {
                let bits = bytes.iter().rev().fold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
                for (c, encoding) in format.encodings().into_iter().enumerate() {
                    let field = (bits >> format.layout().shifts[c]) as u32;
                    assert_eq!(
                        texel.0[c],
                        encoding.map_or(0, |e| e.unpack(field & e.bit_mask())),
                        "{format}"
                    );
                }
            }
            let mut packed = Vec::new();
            format.pack(&texels, &mut packed);
            assert_eq!(format.unpack(&packed).collect::<Vec<_>>(), texels, "{format}");
        }
    }
}
