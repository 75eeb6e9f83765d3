//! Output mergers built in every way that the specifications permit. They share no arithmetic with
//! the kernel or the oracle. FS is the Direct3D 11.3 functional specification.

use crate::grid::{Grid, Rounding, snapped};
use blendfuzz::{
    case::{Colour, DEPTH_SLOT, DepthTest, Draw, Image, Output, RuleSet},
    desc::{ALPHA, BlendOp, Factor, LogicOp, RenderTargetBlendDesc},
    format::{Encoding, Format, FormatClass, Scalar, Texel},
    validate::ValidCase,
};

/// How precise the blender is. A channel that needs more gets its own precision [FS §17.5].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Registers {
    Target,
    EightBits,
    SixteenBits,
    Half,
    Single,
}

/// How the sum is arranged [FS §17.5].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Serial,
    /// One product goes into the sum unrounded.
    Fused,
    /// Both do.
    DotProduct,
    /// `s·f + d·(1 − f)` as `d + (s − d)·f`.
    Lerp,
}

bitflags::bitflags! {
    /// What else a blender may choose, where its rules let it.
    #[derive(Clone, Copy, Debug)]
    pub struct Habits: u8 {
        /// Vulkan, Blend Operations.
        const CLAMPS_SNORM_FACTORS = 1;
        /// Vulkan, Floating-Point Computation.
        const ZERO_KILLS_NAN = 1 << 1;
        /// Vulkan, Floating-Point Computation.
        const KEEPS_DENORMALS = 1 << 2;
        /// FS §17.5, for unsigned floats.
        const CLAMPS_NEGATIVE_INPUTS = 1 << 3;
        /// FS §3.2.3 turns NaN into 0 as it converts, which may be only at the end.
        const KEEPS_NAN_INPUTS = 1 << 4;
        /// FS §17.7.1; Vulkan, Fragment Output Interface.
        const WRAPS_INTEGERS = 1 << 5;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Blender {
    pub registers: Registers,
    pub rounding: Rounding,
    pub order: Order,
    pub habits: Habits,
    /// From −1 to 1: how much of its tolerance each conversion uses, and how coverage is dithered.
    pub lean: f64,
}

/// One channel of one sample, on its way through a blender.
struct Lane<'a> {
    blender: &'a Blender,
    direct3d: bool,
    format: Format,
    channel: usize,
    encoding: Encoding,
    logic_op: Option<LogicOp>,
    source: Colour,
    second_source: Colour,
    constant: Colour,
    dest: Texel,
}

impl Blender {
    pub fn draw(&self, case: &ValidCase) -> Image {
        let (mut image, samples) = (Image::start_of(case), case.samples as usize);
        let direct3d = case.rules() == RuleSet::Direct3d;
        for draw in &case.draws {
            let pixels = draw.rect.pixels(case.width).enumerate();
            for (offset, pixel, sample) in
                pixels.flat_map(|(offset, pixel)| (0..samples).map(move |s| (offset, pixel, s)))
            {
                let colour = |output: &Output| output.colour_at(draw.rect, offset, sample);
                let alpha = draw
                    .output(0)
                    .filter(|output| output.scalar == Scalar::Float)
                    .map(|output| colour(output).floats()[ALPHA]);
                let threshold =
                    (((sample + pixel) % samples) as f64 + 0.5 + 0.49 * self.lean) / samples as f64;
                if !covers(draw, sample, alpha.is_none_or(|alpha| f64::from(alpha) > threshold), case.rules())
                {
                    continue;
                }
                let is_discarded =
                    draw.discard && draw.output(0).is_some_and(|output| colour(output).0[ALPHA] == 0);
                if is_discarded || !self.passes_depth(case, draw, &mut image, pixel * samples + sample) {
                    continue;
                }
                for (slot, target) in case.bound_targets() {
                    let output = draw.output(slot).filter(|_| draw.write_enables >> slot & 1 == 1);
                    let Some(mut source) = output.map(colour) else { continue };
                    // Vulkan's Multisample Coverage can be read to mean output 0, or all of them.
                    let is_reached = draw.alpha_to_one && (slot == 0 || self.lean > 0.0);
                    if is_reached && target.format.scalar() == Scalar::Float {
                        source.0[ALPHA] = 1f32.to_bits();
                    }
                    let first = &draw.blend.RenderTarget[0];
                    let (entry, texel) =
                        (draw.blend.entry(slot), &mut image.targets[slot][pixel * samples + sample]);
                    let (format, dest, constant) = (target.format, *texel, draw.blend_factor);
                    let second_source = draw.output(1).map(colour).unwrap_or_default();
                    for (channel, encoding) in format.channels() {
                        let lane = Lane {
                            blender: self,
                            direct3d,
                            format,
                            channel,
                            encoding,
                            logic_op: first.LogicOp.member().filter(|_| first.LogicOpEnable.get()),
                            source,
                            second_source,
                            constant,
                            dest,
                        };
                        if entry.RenderTargetWriteMask >> channel & 1 == 1 {
                            texel.0[channel] = lane.merge(entry);
                        }
                    }
                }
            }
        }
        image
    }

    /// FS §17.8; Vulkan, Depth Test. A depth that is not exported comes through the rasterizer a little off.
    fn passes_depth(&self, case: &ValidCase, draw: &Draw, image: &mut Image, index: usize) -> bool {
        let Some(target) = case.depth.as_ref().filter(|_| draw.depth.test != DepthTest::Off) else {
            return true;
        };
        let error = if draw.depth.export { 0.0 } else { self.lean * 1e-6 };
        let own = target.format.nearest([f64::from(draw.depth.value()) + error; 4]);
        let held = &mut image.targets[DEPTH_SLOT][index];
        let [new, old] = [own, *held].map(|texel| target.format.decode(texel)[0]);
        let passes = match draw.depth.test {
            DepthTest::Less => new < old,
            DepthTest::LessEqual => new <= old,
            DepthTest::Greater => new > old,
            _ => true,
        };
        if passes && draw.depth.write {
            *held = own;
        }
        passes
    }
}

/// FS §17.17 and §17.18; Vulkan, Multisample Coverage; WebGPU, Sample Masking.
fn covers(draw: &Draw, sample: usize, by_alpha: bool, rules: RuleSet) -> bool {
    let export_overrides = matches!(rules, RuleSet::Direct3d | RuleSet::WebGpu);
    let uses_alpha = draw.blend.AlphaToCoverageEnable.get() && !(export_overrides && draw.coverage.is_some());
    (draw.sample_mask & draw.coverage.unwrap_or(!0)) >> sample & 1 == 1 && (by_alpha || !uses_alpha)
}

/// The factor that is one minus this one.
fn inverse(factor: Factor) -> Option<Factor> {
    use Factor::*;
    let pairs = [
        (SrcColor, InvSrcColor),
        (SrcAlpha, InvSrcAlpha),
        (DestColor, InvDestColor),
        (DestAlpha, InvDestAlpha),
        (BlendFactor, InvBlendFactor),
        (AlphaFactor, InvAlphaFactor),
        (Src1Color, InvSrc1Color),
        (Src1Alpha, InvSrc1Alpha),
    ];
    pairs.into_iter().find(|pair| pair.0 == factor).map(|pair| pair.1)
}

impl Lane<'_> {
    fn has(&self, habit: Habits) -> bool {
        let vulkan_only = Habits::CLAMPS_SNORM_FACTORS | Habits::ZERO_KILLS_NAN | Habits::KEEPS_DENORMALS;
        self.blender.habits.contains(habit) && !(self.direct3d && vulkan_only.contains(habit))
    }

    fn merge(&self, entry: &RenderTargetBlendDesc) -> u32 {
        if self.format.scalar() != Scalar::Float {
            self.integer()
        } else if let Some(op) = self.logic_op {
            // Vulkan, Logical Operations.
            let stored = self.store(self.source.floats()[self.channel].into());
            let passes_through =
                matches!(self.encoding, Encoding::Float(_)) || self.format.class() == FormatClass::Srgb;
            if passes_through { stored } else { self.logic(op, stored) }
        } else if entry.BlendEnable.get() {
            self.store(self.blend(entry))
        } else if self.encoding.bits() < 8 && self.blender.registers == Registers::EightBits {
            let value = self.limited(self.source.floats()[self.channel].into());
            self.store(Grid::Fixed(255.0).round(value, Rounding::Nearest))
        } else {
            self.store(self.source.floats()[self.channel].into())
        }
    }

    fn logic(&self, op: LogicOp, source: u32) -> u32 {
        self.encoding.unpack(op.apply(source, self.dest.0[self.channel]) & self.encoding.bit_mask())
    }

    fn integer(&self) -> u32 {
        let (encoding, given) = (self.encoding, self.source.0[self.channel]);
        let (lowest, highest) = encoding.limits();
        let wraps = self.has(Habits::WRAPS_INTEGERS) && (self.logic_op.is_some() || !self.direct3d);
        let source = if wraps { given } else { encoding.word(encoding.number(given).clamp(lowest, highest)) };
        self.logic(self.logic_op.unwrap_or(LogicOp::Copy), source)
    }

    /// The values that a channel has inside the blender. One that the format lacks is as precise as ours.
    fn grid(&self, channel: usize) -> Grid {
        let ours = if self.encoding == Encoding::Srgb { Encoding::Unorm(8) } else { self.encoding };
        let encoding = self.format.encodings()[channel].unwrap_or(ours);
        let is_float = matches!(encoding, Encoding::Float(_));
        match self.blender.registers {
            Registers::EightBits if encoding.bits() < 8 => Grid::Fixed(255.0),
            Registers::SixteenBits if self.encoding.bits() <= 10 && !is_float => Grid::Fixed(65535.0),
            Registers::Half if self.encoding.bits() <= 11 => Grid::HALF,
            Registers::Single => Grid::SINGLE,
            _ => Grid::of(encoding),
        }
    }

    fn onto(&self, grid: Grid, value: f64, rounding: Rounding) -> f64 {
        let rounded = grid.round(value, rounding);
        let flushes = grid == Grid::SINGLE && !self.has(Habits::KEEPS_DENORMALS);
        if flushes && (rounded as f32).is_subnormal() { 0f64.copysign(rounded) } else { rounded }
    }

    /// The result of one operation.
    fn round(&self, value: f64) -> f64 {
        self.onto(self.grid(self.channel), value, self.blender.rounding)
    }

    /// The same for what is no colour, and so does not follow the sRGB curve.
    fn round_linear(&self, value: f64) -> f64 {
        if self.grid(self.channel) == Grid::Srgb { value } else { self.round(value) }
    }

    /// How this blender converts to the target's floats [FS §3.2.2].
    fn float_conversion(&self) -> Rounding {
        if self.direct3d { Rounding::TowardZero } else { self.blender.rounding }
    }

    fn limited(&self, value: f64) -> f64 {
        match self.encoding {
            Encoding::Float(width) if width.is_signed() => value,
            Encoding::Float(_) => {
                if value <= 0.0 {
                    0.0
                } else {
                    value
                }
            }
            Encoding::Snorm(_) => value.clamp(-1.0, 1.0),
            _ => value.clamp(0.0, 1.0),
        }
    }

    fn input(&self, colour: Colour, channel: usize) -> f64 {
        let (grid, given) = (self.grid(channel), f64::from(colour.floats()[channel]));
        if matches!(self.encoding, Encoding::Float(_)) {
            let value = if self.has(Habits::CLAMPS_NEGATIVE_INPUTS) { self.limited(given) } else { given };
            return self.onto(grid, value, self.float_conversion());
        }
        let keeps_nan = self.has(Habits::KEEPS_NAN_INPUTS) && matches!(grid, Grid::Float(..));
        let value = if given.is_nan() && !keeps_nan { 0.0 } else { self.limited(given) };
        // Float32 holds few codes exactly, so a value within its rounding of a code stands for that code.
        let nearest = grid.round(value, Rounding::Nearest);
        let is_code = matches!(grid, Grid::Fixed(_) | Grid::Srgb)
            && (nearest - value).abs() <= nearest.abs() * f64::from(f32::EPSILON);
        self.onto(grid, if is_code { nearest } else { value }, self.blender.rounding)
    }

    fn dest(&self, channel: usize) -> f64 {
        let Some(encoding) = self.format.encodings()[channel] else { return f64::from(channel == ALPHA) };
        let stored = encoding.number(self.dest.0[channel]);
        let (value, rounding) = match Grid::of(encoding) {
            Grid::Float(..) => (stored, Rounding::Nearest),
            // Decoding may be half a code off, its rounding included, but not at the ends [FS §3.2.3.7].
            Grid::Srgb => {
                let error = if stored == 0.0 || stored == 255.0 { 0.0 } else { 0.4 * self.blender.lean };
                (Grid::Srgb.value(stored + error), Rounding::Nearest)
            }
            grid => (grid.value(stored).max(-1.0), self.blender.rounding),
        };
        self.onto(self.grid(channel), value, rounding)
    }

    fn clamps_factors(&self) -> bool {
        self.has(Habits::CLAMPS_SNORM_FACTORS) && matches!(self.encoding, Encoding::Snorm(_))
    }

    /// FS §17.1.
    fn factor(&self, factor: Factor) -> f64 {
        use Factor::*;
        let read = match factor {
            Zero => 0.0,
            One => 1.0,
            SrcAlphaSat if self.channel == ALPHA => 1.0,
            SrcAlphaSat => self.input(self.source, ALPHA).min(1.0 - self.dest(ALPHA)),
            SrcColor | InvSrcColor => self.input(self.source, self.channel),
            SrcAlpha | InvSrcAlpha => self.input(self.source, ALPHA),
            DestColor | InvDestColor => self.dest(self.channel),
            DestAlpha | InvDestAlpha => self.dest(ALPHA),
            BlendFactor | InvBlendFactor => self.input(self.constant, self.channel),
            AlphaFactor | InvAlphaFactor => self.input(self.constant, ALPHA),
            Src1Color | InvSrc1Color => self.input(self.second_source, self.channel),
            Src1Alpha | InvSrc1Alpha => self.input(self.second_source, ALPHA),
        };
        let value = self.round_linear(if factor.to_string().starts_with("INV_") { 1.0 - read } else { read });
        if self.clamps_factors() { value.clamp(-1.0, 1.0) } else { value }
    }

    fn blend(&self, entry: &RenderTargetBlendDesc) -> f64 {
        let equation = if self.channel == ALPHA { entry.alpha() } else { entry.colour() };
        let (source, dest) = (self.input(self.source, self.channel), self.dest(self.channel));
        let (source_sign, dest_sign) = match equation.op {
            BlendOp::Min => return source.min(dest),
            BlendOp::Max => return source.max(dest),
            BlendOp::Add => (1.0, 1.0),
            BlendOp::Subtract => (1.0, -1.0),
            BlendOp::RevSubtract => (-1.0, 1.0),
        };
        let (source_factor, dest_factor) = (self.factor(equation.src), self.factor(equation.dest));
        // In float16, a lerp of 10-bit codes can lose a value that a factor of 1 must keep [FS §19.1.2].
        let lacks_spare_bits = self.encoding == Encoding::Unorm(10) && self.grid(self.channel) == Grid::HALF;
        // Regrouping may not turn an infinity into NaN [FS §3.1.3.2], or undo a factor's clamp.
        let interpolates = self.blender.order == Order::Lerp
            && inverse(equation.src) == Some(equation.dest)
            && [source, dest, source_factor].iter().all(|value| value.is_finite())
            && !self.clamps_factors()
            // A factor of 1 is exact [FS §3.1.3.2; Vulkan, Floating-Point Computation].
            && source_factor != 1.0
            && !lacks_spare_bits;
        if interpolates {
            let (from, to) = (dest_sign * dest, source_sign * source);
            return self.round_linear(from + self.round_linear(self.round_linear(to - from) * source_factor));
        }
        let product = |value: f64, factor: f64, rounded: bool| {
            let exact = if factor == 0.0 && self.has(Habits::ZERO_KILLS_NAN) { 0.0 } else { value * factor };
            if rounded { self.round(exact) } else { exact }
        };
        let order = self.blender.order;
        let source_term = product(source, source_factor, matches!(order, Order::Serial | Order::Lerp));
        let dest_term = product(dest, dest_factor, order != Order::DotProduct);
        self.round_linear(source_sign * source_term + dest_sign * dest_term)
    }

    fn store(&self, value: f64) -> u32 {
        let (grid, value) = (Grid::of(self.encoding), self.limited(value));
        if matches!(grid, Grid::Float(..)) {
            return (grid.round(value, self.float_conversion()) as f32).to_bits();
        }
        let position = if value.is_nan() { 0.0 } else { grid.position(value) };
        // Vulkan allows either neighbour. But registers that miss the codes must round to nearest,
        // or they would lose values that the target holds, and so be less precise than it.
        let hits_codes = matches!(self.blender.registers, Registers::Target | Registers::Single);
        let code = if hits_codes && !self.direct3d {
            self.blender.rounding.apply(snapped(position, 0.02))
        } else {
            // Any code within 0.6 [FS §3.2.3.4, §3.2.3.6, §3.2.3.8].
            // Float16 has used up that tolerance on 10-bit codes, which must round-trip [FS §19.1.2].
            let has_slack = !(self.encoding == Encoding::Unorm(10) && self.grid(self.channel) == Grid::HALF);
            (position + if has_slack { 0.09 * self.blender.lean } else { 0.0 }).round()
        };
        self.encoding.word(code)
    }
}
