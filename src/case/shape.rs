//! Whether a case's parts fit together, whatever Direct3D would say of its state.

use super::{Case, ColourSource, DepthState, Draw, Start, Target};
use crate::desc::TARGET_SLOTS;

/// The largest width or height. Every Vulkan device supports it.
pub const MAX_SIDE: u32 = 4096;
/// The most samples that one target may have over all its pixels.
pub const MAX_SAMPLES_PER_TARGET: usize = 1 << 20;

/// A case whose parts do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: expected {expected}, found {found}")]
pub struct ShapeError {
    /// The path of the field at fault.
    pub field: String,
    /// What would fit.
    pub expected: String,
    /// What is there.
    pub found: String,
}

fn misfit(field: impl ToString, expected: impl ToString, found: impl ToString) -> Result<(), ShapeError> {
    Err(ShapeError { field: field.to_string(), expected: expected.to_string(), found: found.to_string() })
}

/// Whether every API keeps a depth as it is.
fn is_depth(value: f64) -> bool {
    value.to_bits() == 0 || (f32::MIN_POSITIVE.into()..=1.0).contains(&value)
}

const DEPTHS: &str = "0, or a normal float up to 1";

impl Case {
    /// Checks sizes, counts and stored codes.
    pub fn check_shape(&self) -> Result<(), ShapeError> {
        if !self.samples.is_power_of_two() || self.samples > 32 {
            return misfit("samples", "1, 2, 4, 8, 16 or 32", self.samples);
        }
        for (field, side) in [("width", self.width), ("height", self.height)] {
            if !(1..=MAX_SIDE).contains(&side) {
                return misfit(field, format_args!("1 to {MAX_SIDE}"), side);
            }
        }
        let samples = self.pixel_count() * self.samples as usize;
        if samples > MAX_SAMPLES_PER_TARGET {
            let expected = format_args!("width × height × samples of at most {MAX_SAMPLES_PER_TARGET}");
            return misfit("width", expected, samples);
        }
        if self.targets.len() > TARGET_SLOTS {
            return misfit("targets", "at most 8 slots", self.targets.len());
        }
        if let Some(count) = self.num_render_targets.filter(|&count| count as usize > TARGET_SLOTS) {
            return misfit("num_render_targets", "at most 8", count);
        }
        self.bound_targets().try_for_each(|(slot, target)| self.check_target(slot, target))?;
        self.depth.iter().try_for_each(check_depth_target)?;
        self.draws.iter().enumerate().try_for_each(|(index, draw)| self.check_draw(index, draw))
    }

    fn check_target(&self, slot: usize, target: &Target) -> Result<(), ShapeError> {
        if target.format.is_depth() {
            return misfit(format_args!("targets[{slot}].format"), "a colour format", target.format);
        }
        let field = format_args!("targets[{slot}].dest");
        let count = target.dest.len();
        if count != 1 && target.start == Start::Clear {
            return misfit(field, "one colour for a clear", count);
        }
        if count != 1 && count != self.pixel_count() {
            return misfit(
                field,
                format_args!("one colour, or one for each of {} pixels", self.pixel_count()),
                count,
            );
        }
        for (channel, encoding) in target.format.encodings().into_iter().enumerate() {
            let mut words = target.dest.iter().map(|texel| texel.0[channel]);
            if let Some(word) = words.find(|&word| !encoding.map_or(word == 0, |e| e.holds(word))) {
                let found = encoding.map_or(word.into(), |e| e.number(word));
                return misfit(
                    field,
                    format_args!("a value that {} holds in channel {channel}", target.format),
                    found,
                );
            }
        }
        Ok(())
    }

    fn check_draw(&self, index: usize, draw: &Draw) -> Result<(), ShapeError> {
        let rect = draw.rect;
        let fits = |start: u32, length: u32, limit| length > 0 && start.saturating_add(length) <= limit;
        if !fits(rect.x, rect.width, self.width) || !fits(rect.y, rect.height, self.height) {
            return misfit(
                format_args!("draws[{index}].rect"),
                format_args!("at least one pixel, all within {} × {}", self.width, self.height),
                format_args!("{:?}", [rect.x, rect.y, rect.width, rect.height]),
            );
        }
        if draw.outputs.len() > TARGET_SLOTS {
            return misfit(format_args!("draws[{index}].outputs"), "at most 8 outputs", draw.outputs.len());
        }
        for (slot, output) in draw.outputs.iter().enumerate() {
            let count = output.as_ref().map_or(1, |output| output.colours.len());
            let field = format_args!("draws[{index}].outputs[{slot}]");
            if let Some(output) = output.as_ref().filter(|output| !(1..=4).contains(&output.components)) {
                return misfit(field, "1 to 4 components", output.components);
            }
            if count != 1 && draw.source == ColourSource::Constant {
                return misfit(field, format_args!("one colour for a {} source", draw.source), count);
            }
            if count != 1 && count != rect.area() && draw.source == ColourSource::Varying {
                let expected = format_args!(
                    "one colour, or one for each of {} pixels, for a varying source",
                    rect.area()
                );
                return misfit(field, expected, count);
            }
            let one_per_sample = draw.per_sample && count == rect.area() * self.samples as usize;
            if count != 1 && count != rect.area() && !one_per_sample {
                let expected = format_args!(
                    "one colour, or one for each of {} pixels or, with per_sample, their samples",
                    rect.area()
                );
                return misfit(field, expected, count);
            }
        }
        let field = |name: &str| format!("draws[{index}].{name}");
        if draw.discard && draw.output(0).is_none_or(|output| output.components < 4) {
            return misfit(field("discard"), "an output 0 with an alpha to discard by", "none");
        }
        if self.depth.is_none() && draw.depth != DepthState::OFF {
            return misfit(field("depth"), "a depth target for the draw's depth state", "none");
        }
        if !is_depth(draw.depth.value().into()) {
            return misfit(field("depth"), DEPTHS, draw.depth.value());
        }
        if self.joins_wrongly(index) {
            let expected = "a draw before it that differs only in colours that are not hard-coded, \
                and joins in the same way or not at all";
            return misfit(field("joins"), expected, if index == 0 { "no draw" } else { "another" });
        }
        Ok(())
    }
}

fn check_depth_target(target: &Target) -> Result<(), ShapeError> {
    let (Some(encoding), true) = (target.format.encodings()[0], target.format.is_depth()) else {
        return misfit("depth.format", "D32_FLOAT or D16_UNORM", target.format);
    };
    match (target.start, &target.dest[..]) {
        (Start::Clear, &[crate::format::Texel([word, 0, 0, 0])]) => {
            let fits = encoding.holds(word) && is_depth(encoding.decode(word));
            if fits { Ok(()) } else { misfit("depth.dest", DEPTHS, encoding.number(word)) }
        }
        (start, dest) => {
            misfit("depth.dest", "one value to clear to", format_args!("{} by {start}", dest.len()))
        }
    }
}
