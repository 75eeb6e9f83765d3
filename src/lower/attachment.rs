//! Targets as the device holds them, and the way back to the case's texels.

use super::{Capabilities, Emulation, Unsupported};
use crate::{
    case::{Case, Colour, Start, Target},
    desc::ALPHA,
    format::{Format, Scalar, Texel},
};

/// How a format that the device lacks is kept in one that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Substitute {
    /// X8 is an alpha channel that holds 1 and is never written.
    OpaqueAlpha,
    /// A8 is the red of R8.
    AlphaInRed,
}

impl Substitute {
    /// The format that can stand in for `wanted`, and how.
    fn of(wanted: Format) -> Option<(Format, Self)> {
        match wanted {
            Format::B8G8R8X8Unorm => Some((Format::B8G8R8A8Unorm, Self::OpaqueAlpha)),
            Format::B8G8R8X8UnormSrgb => Some((Format::B8G8R8A8UnormSrgb, Self::OpaqueAlpha)),
            Format::A8Unorm => Some((Format::R8Unorm, Self::AlphaInRed)),
            _ => None,
        }
    }

    pub fn emulation(self) -> Emulation {
        match self {
            Self::OpaqueAlpha => Emulation::X8AsA8,
            Self::AlphaInRed => Emulation::A8AsR8,
        }
    }
}

/// Where a target lives on a device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Storage {
    pub format: Format,
    pub substitute: Option<Substitute>,
    pub blends: bool,
}

impl Storage {
    pub fn choose(wanted: Format, samples: u32, caps: &Capabilities) -> Result<Self, Unsupported> {
        if !wanted.is_drawn() {
            return Err(Unsupported(format!("{wanted} is never drawn on a device")));
        }
        let (format, substitute) = Substitute::of(wanted)
            .filter(|(_, how)| !caps.formats.contains_key(&wanted) && caps.allows(how.emulation()))
            .map_or((wanted, None), |(format, how)| (format, Some(how)));
        let support = caps.formats.get(&format);
        let support = support.ok_or_else(|| Unsupported(format!("the device cannot render to {wanted}")))?;
        if support.sample_counts & samples == 0 {
            return Err(Unsupported(format!("the device cannot render to {wanted} with {samples} samples")));
        }
        // Some drivers list integer formats as blendable, which no API defines.
        Ok(Self { format, substitute, blends: support.blend && format.is_blendable() })
    }

    fn stored(self, Texel([red, green, blue, alpha]): Texel) -> Texel {
        Texel(match self.substitute {
            None => [red, green, blue, alpha],
            Some(Substitute::OpaqueAlpha) => [red, green, blue, u8::MAX.into()],
            Some(Substitute::AlphaInRed) => [alpha, 0, 0, 0],
        })
    }

    /// The clear value or shader output that stores one of the case's texels.
    pub fn colour_of(self, texel: Texel) -> Colour {
        let texel = self.stored(texel);
        let (encodings, values) = (self.format.encodings(), self.format.decode(texel));
        Colour(std::array::from_fn(|c| match encodings[c] {
            Some(encoding) if encoding.clamp_range().is_none() => texel.0[c],
            None if self.format.scalar() != Scalar::Float => values[c] as u32,
            _ => (values[c] as f32).to_bits(),
        }))
    }

    pub fn attachment(self, target: &Target, case: &Case) -> Attachment {
        let load = match target.start {
            Start::Clear => Load::Clear(self.colour_of(target.dest[0])),
            Start::Upload if case.samples > 1 => Load::Undefined,
            Start::Upload => {
                let mut memory = Vec::new();
                if self.substitute.is_some() {
                    let texels: Vec<_> = target.dest.iter().map(|&texel| self.stored(texel)).collect();
                    self.format.pack(&texels, &mut memory);
                } else {
                    self.format.pack(&target.dest, &mut memory);
                }
                Load::Upload(if target.dest.len() == 1 { memory.repeat(case.pixel_count()) } else { memory })
            }
        };
        Attachment { format: self.format, load, substitute: self.substitute }
    }
}

/// A colour attachment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// A format that the device has.
    pub format: Format,
    /// What it holds as the first pass begins.
    pub load: Load,
    substitute: Option<Substitute>,
}

/// How an attachment gets its starting contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Load {
    /// The first pass clears it to this colour, of the format's [`Scalar`] type and linear for sRGB.
    Clear(Colour),
    /// These texels are copied in, packed row by row with no padding. Never multisampled.
    Upload(Vec<u8>),
    /// The first draw call overwrites every sample.
    Undefined,
}

impl Attachment {
    /// The case's texels, from the attachment's memory with no padding between rows.
    pub fn texels_from_memory(&self, memory: &[u8]) -> Vec<Texel> {
        self.restored(self.format.unpack(memory).collect())
    }

    /// The case's texels, from what a shader fetched through a view of format `view`.
    pub fn texels_from_fetches(&self, fetched: &[Colour], view: Format) -> Vec<Texel> {
        let encodings = view.encodings();
        let texels = fetched.iter().map(|colour| {
            Texel(std::array::from_fn(|c| match encodings[c] {
                None => 0,
                Some(encoding) if encoding.clamp_range().is_some() => {
                    encoding.nearest(colour.floats()[c].into())
                }
                Some(encoding) => encoding.unpack(encoding.pack(colour.0[c])),
            }))
        });
        self.restored(texels.collect())
    }

    fn restored(&self, mut texels: Vec<Texel>) -> Vec<Texel> {
        match self.substitute {
            None => {}
            Some(Substitute::OpaqueAlpha) => texels.iter_mut().for_each(|texel| texel.0[ALPHA] = 0),
            Some(Substitute::AlphaInRed) => texels.iter_mut().for_each(|texel| texel.0.swap(0, ALPHA)),
        }
        texels
    }
}
