//! A fault with a twist, to test what a baseline accepts: kept to some formats, or with another effect under
//! the same trigger.

use super::{Planted, by_name};
use crate::{
    backend::{Backend, DrawError},
    case::{Image, RuleSet, json},
    format::{Format, Texel},
    kernel,
    validate::ValidCase,
};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// A fault's name followed by twists, each after an `@`:
///
/// - `on=FORMAT` and `off=FORMAT` keep it to that format, or to all the others;
/// - `garbage` stores noise wherever it would have changed a texel;
/// - a mishap's name, such as `abort`, brings that about instead.
pub(super) struct Variant {
    device: Planted,
    /// A format, and whether it is the one to strike or the one to spare.
    format: Option<(Format, bool)>,
    is_garbage: bool,
    pub mishap: Option<String>,
}

impl Variant {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('@');
        let device = Planted::new(vec![by_name(parts.next()?)?]);
        let mut variant = Self { device, format: None, is_garbage: false, mishap: None };
        for part in parts {
            match part.split_once('=') {
                Some((side @ ("on" | "off"), name)) => {
                    variant.format = Some((json::format_named(name).ok()?, side == "on"))
                }
                None if part == "garbage" => variant.is_garbage = true,
                _ => variant.mishap = Some(part.into()),
            }
        }
        Some(variant)
    }

    /// The rules of a device with its fault.
    pub fn rules(&self) -> RuleSet {
        self.device.identity().rules
    }

    /// Makes its changes to an image, and says whether there were any.
    pub fn strike(&self, case: &ValidCase, image: &mut Image) -> Result<bool, DrawError> {
        let (sound, faulty, mut has_struck) = (kernel::run(case), self.device.draw(case)?, false);
        let is_struck = |format| self.format.is_none_or(|(own, is_on)| (own == format) == is_on);
        for (slot, target) in case.attachments().filter(|(_, target)| is_struck(target.format)) {
            let texels = sound.targets[slot].iter().zip(&faulty.targets[slot]).zip(&mut image.targets[slot]);
            for ((sound, &faulty), texel) in texels.filter(|((sound, faulty), _)| sound != faulty) {
                let noise = |channel| FxBuildHasher.hash_one((sound, channel)) as f64 / u64::MAX as f64;
                let garbage = |channel: usize| {
                    let encoding =
                        target.format.encodings()[channel].filter(|_| sound.0[channel] != faulty.0[channel]);
                    encoding.map_or(sound.0[channel], |encoding| {
                        encoding.nearest(crate::case::from_common_scale(encoding, noise(channel)))
                    })
                };
                *texel = if self.is_garbage { Texel(std::array::from_fn(garbage)) } else { faulty };
                has_struck = true;
            }
        }
        Ok(has_struck)
    }
}
