//! Each format's constants, a word for each channel, worked out once.

use crate::{
    desc::{ALPHA, Enumeration},
    format::{Encoding, FloatWidth, Format},
    kernel::scalar::clamp_range,
};
use std::{array::from_fn, sync::LazyLock};

/// A format's constants. Floats are kept as their bits.
#[derive(Default)]
pub struct Lanes {
    /// The channels that the format has, as a write mask.
    pub channels: u8,
    /// What the blender reads from the channels that the format lacks, and zero in the others.
    pub missing: [u32; 4],
    /// The low end of a normalized format's range.
    pub floor: f32,
    /// The highest code or finite value, as a float.
    pub highest: [u32; 4],
    /// The stored bits, all set.
    pub bit_masks: [u32; 4],
    /// The bits of an `f32` that a normal small float keeps.
    pub kept_bits: [u32; 4],
    /// The distance between denormal small floats, and its reciprocal.
    pub denormal_step: [[u32; 4]; 2],
}

/// Constants by DXGI number.
static LANES: LazyLock<[Lanes; 128]> = LazyLock::new(|| {
    from_fn(|number| Format::from_number(number as u32).map_or_else(Lanes::default, Lanes::work_out))
});

impl Lanes {
    #[inline]
    pub fn of(format: Format) -> &'static Self {
        &LANES[format as usize]
    }

    fn work_out(format: Format) -> Self {
        let encodings = format.encodings();
        let bits = |value: f64| (value as f32).to_bits();
        let widths = encodings.map(|encoding| match encoding {
            Some(Encoding::Float(width)) => width,
            _ => FloatWidth::F16,
        });
        let steps = widths.map(|width| width.spacing(0.0));
        Self {
            channels: format.channels().map(|(channel, _)| 1 << channel).sum(),
            missing: from_fn(|channel| bits(f64::from(channel == ALPHA && !format.has_alpha()))),
            floor: clamp_range(format).map_or(0.0, |(low, _)| low),
            highest: encodings.map(|encoding| bits(encoding.map_or(1.0, |e| e.limits().1))),
            bit_masks: encodings.map(|encoding| encoding.map_or(0, Encoding::bit_mask)),
            kept_bits: widths.map(|width| u32::MAX << (23 - width.fraction_bits())),
            denormal_step: [steps.map(bits), steps.map(|step| bits(step.recip()))],
        }
    }
}
