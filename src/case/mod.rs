//! A test case: targets with starting contents, then draws, all in Direct3D's terms.
//!
//! A batch is one large case, so everything that handles a case handles a batch.

mod api;
mod depth;
mod edit;
mod image;
mod join;
pub mod json;
mod shape;
mod spot;

pub(crate) use api::choice;
pub use api::{Api, FeatureLevel, RuleSet};
pub use depth::{ALL_SLOTS, DEPTH_SLOT, DepthState, DepthTest};
pub use image::Image;
pub use join::Join;
pub use shape::{MAX_SAMPLES_PER_TARGET, MAX_SIDE, ShapeError};
pub use spot::Spot;

pub(crate) use edit::{from_common_scale, to_common_scale};

#[doc(hidden)]
pub use self::edit::encoding_for;

use crate::{
    desc::BlendDesc,
    format::{Format, Scalar, Texel},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A case with more pixels than this can be [large](Case::is_large).
const MOST_PIXELS_OF_A_SMALL_CASE: usize = 64 * 64;

/// Four 32-bit values as a shader holds them, R, G, B and A, kept as bits so that NaNs compare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Colour(pub [u32; 4]);

impl Colour {
    /// (1, 1, 1, 1), the default blend constant.
    pub const ONES: Self = Self([1f32.to_bits(); 4]);

    /// The colour with these float values.
    #[inline]
    pub fn from_floats(values: [f32; 4]) -> Self {
        Self(values.map(f32::to_bits))
    }

    /// The values, read as floats.
    #[inline]
    pub fn floats(self) -> [f32; 4] {
        self.0.map(f32::from_bits)
    }
}

/// A short program for the output merger.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// The Direct3D whose validation applies.
    pub api: Api,
    /// The device's feature level; the highest if absent.
    pub feature_level: Option<FeatureLevel>,
    /// Direct3D 12's `NumRenderTargets`; the length of `targets` if absent.
    pub num_render_targets: Option<u32>,
    /// Samples per pixel.
    pub samples: u32,
    /// The width of every target, in pixels.
    pub width: u32,
    /// The height of every target.
    pub height: u32,
    /// The render-target slots; `None` is unbound.
    pub targets: Vec<Option<Target>>,
    /// The depth target, if there is one. It has a [depth format](Format::DEPTH), and is cleared.
    pub depth: Option<Target>,
    /// The draws, in order.
    pub draws: Vec<Draw>,
}

/// A render target and what it holds before the first draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// Its format.
    pub format: Format,
    /// How the contents get there.
    pub start: Start,
    /// One texel for the whole target, or one for each pixel, row by row. A clear has just one.
    pub dest: Vec<Texel>,
}

choice! {
    /// How a target gets its starting contents.
    #[derive(Default)]
    #[non_exhaustive]
    Start {
        /// Copied in. A multisampled target cannot be, so it gets them from a plain draw.
        #[default]
        Upload = "upload",
        /// Cleared as the first pass begins.
        Clear = "clear",
    }
}

/// One draw of a rectangle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draw {
    /// The descriptor.
    pub blend: BlendDesc,
    /// The blend constant.
    pub blend_factor: Colour,
    /// The samples that may be written.
    pub sample_mask: u32,
    /// `SV_Target0` and up; `None` is an output that the shader does not declare.
    pub outputs: Vec<Option<Output>>,
    /// How the colours reach the shader.
    pub source: ColourSource,
    /// The `SV_Coverage` that the shader exports, if it does.
    pub coverage: Option<u32>,
    /// Whether the shader runs once for each sample.
    pub per_sample: bool,
    /// The pixels drawn.
    pub rect: Rect,
    /// Whether a scissor confines the draw to them. If not, the viewport does.
    pub scissor: bool,
    /// What separates this draw from the one before.
    pub boundary: Boundary,
    /// The state that is set dynamically, where the device can. The rest is baked into pipelines.
    pub dynamic: DynamicState,
    /// Whether it is made by the same call as the draw before.
    pub joins: Join,
    /// Whether the shader discards where every bit of output 0's alpha is clear.
    pub discard: bool,
    /// What it does with the depth target.
    pub depth: DepthState,
    /// Vulkan's `alphaToOneEnable`.
    pub alpha_to_one: bool,
    /// Vulkan's `pColorWriteEnables`, as a bit for each slot.
    pub write_enables: u8,
}

/// What the shader writes to one output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// The output's declared type.
    pub scalar: Scalar,
    /// How many components it declares, from red on: 1 to 4. Its colours hold 0 in the others.
    pub components: u8,
    /// One colour for the whole draw, or one for each pixel of its rectangle, row by row. Under
    /// per-sample shading there may be one for each sample of each pixel.
    pub colours: Arc<[Colour]>,
}

choice! {
    /// How source colours reach the pixel shader.
    #[derive(Default)]
    #[non_exhaustive]
    ColourSource {
        /// Read from a buffer. Only this allows a colour for each sample.
        #[default]
        Buffer = "buffer",
        /// Passed from the vertex shader, without interpolation. With a colour for each pixel, each
        /// pixel is drawn by itself.
        Varying = "varying",
        /// Compiled into the shader.
        Constant = "constant",
    }
}

choice! {
    /// What separates two draws.
    #[derive(Default)]
    #[non_exhaustive]
    Boundary {
        /// Nothing: they share a render pass.
        #[default]
        None = "none",
        /// A new render pass in the same command buffer.
        Pass = "pass",
        /// A new command buffer.
        CommandBuffer = "command_buffer",
    }
}

bitflags::bitflags! {
    /// The pieces of state that Vulkan can set with a command instead of a pipeline.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct DynamicState: u16 {
        /// `BlendEnable`.
        const BLEND_ENABLE = 1;
        /// The factors and ops.
        const EQUATION = 1 << 1;
        /// `RenderTargetWriteMask`.
        const WRITE_MASK = 1 << 2;
        /// `LogicOpEnable`.
        const LOGIC_OP_ENABLE = 1 << 3;
        /// `LogicOp`.
        const LOGIC_OP = 1 << 4;
        /// The blend constant.
        const BLEND_FACTOR = 1 << 5;
        /// The sample mask.
        const SAMPLE_MASK = 1 << 6;
        /// `AlphaToCoverageEnable`.
        const ALPHA_TO_COVERAGE = 1 << 7;
        /// The sample count.
        const SAMPLES = 1 << 8;
    }
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The left column.
    pub x: u32,
    /// The top row.
    pub y: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Rect {
    /// A rectangle at the origin.
    pub const fn sized(width: u32, height: u32) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// The number of pixels.
    #[inline]
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// A pixel's position within the rectangle, counted row by row, if it lies inside.
    #[inline]
    pub fn offset_of(self, x: u32, y: u32) -> Option<usize> {
        let (column, row) = (x.wrapping_sub(self.x), y.wrapping_sub(self.y));
        (column < self.width && row < self.height).then(|| (row * self.width + column) as usize)
    }

    /// The pixels' indices in a target `target_width` wide, row by row.
    #[inline]
    pub fn pixels(self, target_width: u32) -> impl Iterator<Item = usize> + Clone {
        (self.y..self.y + self.height).flat_map(move |y| {
            let first = (y * target_width + self.x) as usize;
            first..first + self.width as usize
        })
    }
}

impl Case {
    /// A case of this size with no targets or draws, and defaults for the rest.
    pub fn sized(width: u32, height: u32) -> Self {
        Self {
            api: Api::default(),
            feature_level: None,
            num_render_targets: None,
            samples: 1,
            width,
            height,
            targets: Vec::new(),
            depth: None,
            draws: Vec::new(),
        }
    }

    /// The whole of a target.
    #[inline]
    pub fn area(&self) -> Rect {
        Rect::sized(self.width, self.height)
    }

    /// The number of pixels in a target.
    #[inline]
    pub fn pixel_count(&self) -> usize {
        self.area().area()
    }

    /// The column and row of a pixel index.
    #[inline]
    pub fn position(&self, pixel: usize) -> (u32, u32) {
        (pixel as u32 % self.width, pixel as u32 / self.width)
    }

    /// The target bound at `slot`, which may be [`DEPTH_SLOT`].
    #[inline]
    pub fn target(&self, slot: usize) -> Option<&Target> {
        if slot == DEPTH_SLOT { self.depth.as_ref() } else { self.targets.get(slot)?.as_ref() }
    }

    /// One more than the highest slot, bound or not, with the depth target's among them.
    pub fn slot_count(&self) -> usize {
        if self.depth.is_some() { ALL_SLOTS } else { self.targets.len() }
    }

    /// The bound colour targets and then the depth target, with their slots.
    pub fn attachments(&self) -> impl Iterator<Item = (usize, &Target)> + Clone {
        self.bound_targets().chain(self.depth.iter().map(|target| (DEPTH_SLOT, target)))
    }

    /// Whether it has many pixels, and one colour for each target and each output. Pixels under the same draws are
    /// then alike, and are judged once.
    #[doc(hidden)]
    pub fn is_large(&self) -> bool {
        let mut outputs = self.draws.iter().flat_map(|draw| draw.outputs.iter().flatten());
        self.pixel_count() > MOST_PIXELS_OF_A_SMALL_CASE
            && self.bound_targets().all(|(_, target)| target.dest.len() == 1)
            && outputs.all(|output| output.colours.len() == 1)
    }

    /// The bound colour targets, with their slots.
    pub fn bound_targets(&self) -> impl Iterator<Item = (usize, &Target)> + Clone {
        self.targets.iter().enumerate().filter_map(|(slot, target)| Some((slot, target.as_ref()?)))
    }
}

impl Target {
    /// A target that holds `texel` everywhere.
    pub fn filled(format: Format, texel: Texel) -> Self {
        Self { format, start: Start::Upload, dest: vec![texel] }
    }

    /// What a pixel holds before the first draw.
    #[inline]
    pub fn dest_at(&self, pixel: usize) -> Texel {
        self.dest[if self.dest.len() == 1 { 0 } else { pixel }]
    }

    /// The same, as the colour that a clear or a shader would give.
    pub fn colour_at(&self, pixel: usize) -> Colour {
        let texel = self.dest_at(pixel);
        if self.format.is_blendable() {
            Colour::from_floats(self.format.decode(texel).map(|value| value as f32))
        } else {
            Colour(texel.0)
        }
    }
}

impl Output {
    /// An output with one colour for the whole draw.
    pub fn uniform(scalar: Scalar, colour: Colour) -> Self {
        Self::new(scalar, Arc::new([colour]))
    }

    /// An output of four components.
    pub fn new(scalar: Scalar, colours: Arc<[Colour]>) -> Self {
        Self { scalar, components: 4, colours }
    }

    /// How many colours to step for each pixel of `rect`, and for each sample of a pixel.
    #[inline]
    pub fn strides(&self, rect: Rect) -> (usize, usize) {
        match self.colours.len() {
            1 => (0, 0),
            count if count == rect.area() => (1, 0),
            count => (count / rect.area(), 1),
        }
    }

    /// The colour for a sample of the pixel at `offset` within `rect`.
    #[inline]
    pub fn colour_at(&self, rect: Rect, offset: usize, sample: usize) -> Colour {
        let (per_pixel, per_sample) = self.strides(rect);
        self.colours[offset * per_pixel + sample * per_sample]
    }
}

impl Draw {
    /// A draw with defaults for everything else.
    pub fn new(blend: BlendDesc, outputs: Vec<Option<Output>>, rect: Rect) -> Self {
        Self {
            blend,
            blend_factor: Colour::ONES,
            sample_mask: u32::MAX,
            outputs,
            source: ColourSource::Buffer,
            coverage: None,
            per_sample: false,
            rect,
            scissor: false,
            boundary: Boundary::None,
            dynamic: DynamicState::empty(),
            joins: Join::None,
            discard: false,
            depth: DepthState::OFF,
            alpha_to_one: false,
            write_enables: u8::MAX,
        }
    }

    /// Whether the alpha of output 0 decides which samples are drawn, even with no target there.
    #[inline]
    pub fn reads_first_alpha(&self) -> bool {
        self.blend.AlphaToCoverageEnable.get() || self.discard
    }

    /// Whether it blends with a second source that the shader does not declare.
    #[inline]
    pub fn lacks_second_source(&self) -> bool {
        self.output(1).is_none() && self.blend.RenderTarget[0].is_dual_source()
    }

    /// `SV_Target<index>`, if the shader declares it.
    #[inline]
    pub fn output(&self, index: usize) -> Option<&Output> {
        self.outputs.get(index)?.as_ref()
    }
}
