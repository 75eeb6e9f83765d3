//! A case in the terms of an API like Vulkan.

use super::Attachment;
use crate::{
    case::{ALL_SLOTS, Boundary, Colour, ColourSource, DEPTH_SLOT, DynamicState, Join, Rect},
    desc::TARGET_SLOTS,
    format::Scalar,
    validate::DrawState,
};

/// Everything that a backend or a reproducer does to draw a case. Nothing is left to emulate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The width of every attachment.
    pub width: u32,
    /// The height of every attachment.
    pub height: u32,
    /// Samples per pixel.
    pub samples: u32,
    /// The colour attachments by slot; `None` is unused.
    pub attachments: Vec<Option<Attachment>>,
    /// The depth attachment, which is always cleared.
    pub depth: Option<Attachment>,
    /// The buffer that shaders read their colours from. It may be empty.
    pub colours: Vec<Colour>,
    /// The draws. A first pass, which loads the attachments, begins before them all.
    pub calls: Vec<DrawCall>,
}

impl Program {
    /// The colour attachments in use, with their slots.
    pub fn colour_attachments(&self) -> impl Iterator<Item = (usize, &Attachment)> + Clone {
        self.attachments
            .iter()
            .enumerate()
            .filter_map(|(slot, attachment)| Some((slot, attachment.as_ref()?)))
    }

    /// Those, and then the depth attachment. There is at least one.
    pub fn bound_attachments(&self) -> impl Iterator<Item = (usize, &Attachment)> + Clone {
        self.colour_attachments().chain(self.depth.iter().map(|attachment| (DEPTH_SLOT, attachment)))
    }

    /// One more than the highest slot, with the depth attachment's among them.
    pub fn slot_count(&self) -> usize {
        if self.depth.is_some() { ALL_SLOTS } else { self.attachments.len() }
    }
}

/// A viewport, in pixels. It may reach beyond the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
    /// The bits of the near depth, where every quad lies. The far one is 1.
    pub depth_bits: u32,
}

impl Viewport {
    /// The near depth.
    pub fn near(self) -> f32 {
        f32::from_bits(self.depth_bits)
    }

    pub(crate) fn of(Rect { x, y, width, height }: Rect) -> Self {
        Self { x: x.cast_signed(), y: y.cast_signed(), width, height, depth_bits: 0 }
    }

    /// A rectangle and one more pixel on each side.
    pub(super) fn around(rect: Rect) -> Self {
        let Self { x, y, width, height, depth_bits } = Self::of(rect);
        Self { x: x - 1, y: y - 1, width: width + 2, height: height + 2, depth_bits }
    }
}

/// The size of a triangle strip that covers a viewport once or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strip {
    /// Four, or under [`Join::Primitive`] eight for each quad.
    pub vertices: u32,
    /// One, or under [`Join::Instance`] one for each quad.
    pub instances: u32,
}

impl Strip {
    /// For each of the eight vertices of a joined quad, a bit that says whether it is at the far end of x, and of y.
    /// The first and last corners repeat, so that the triangles between two quads are empty.
    pub const CORNERS: [u32; 2] = [0b1110_1000, 0b1111_0000];

    /// The strip of so many quads.
    pub fn of(join: Join, quads: u32) -> Self {
        match join {
            Join::Primitive => Self { vertices: 8 * quads, instances: 1 },
            _ => Self { vertices: 4, instances: quads },
        }
    }
}

/// One call that covers every sample of a rectangle, once or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrawCall {
    /// The first of the case's draws that it makes, or makes part of. The call that fills multisampled targets has none.
    pub draw: Option<usize>,
    /// What ends and begins again before it.
    pub boundary: Boundary,
    /// The pixels drawn.
    pub rect: Rect,
    /// The viewport, which the draw fills: `rect`, or else at least the whole target.
    pub viewport: Viewport,
    /// The scissor: `rect`, or else the whole target.
    pub scissor: Rect,
    /// What is drawn.
    pub strip: Strip,
    /// The shaders.
    pub shader: Shader,
    /// Where each of the shader's outputs finds its colours, unless they are constants.
    pub addresses: [Address; TARGET_SLOTS],
    /// The state, all of it legal on the device. Entries past the attachments mean nothing.
    pub state: DrawState,
    /// The pieces of `state` to set with commands.
    pub dynamic: DynamicState,
}

impl DrawCall {
    /// The same as a call for each pixel, whose addresses have that pixel's colours at their origins.
    pub(super) fn by_pixel(self, is_scissored: bool) -> impl Iterator<Item = Self> {
        let Rect { x: left, y: top, width, height } = self.rect;
        let places = (top..top + height).flat_map(move |y| (left..left + width).map(move |x| (x, y)));
        places.map(move |(x, y)| {
            let pixel = Rect { x, y, width: 1, height: 1 };
            Self {
                boundary: if (x, y) == (left, top) { self.boundary } else { Boundary::None },
                rect: pixel,
                viewport: match is_scissored {
                    true => self.viewport,
                    false => Viewport { depth_bits: self.viewport.depth_bits, ..Viewport::of(pixel) },
                },
                scissor: if is_scissored { pixel } else { self.scissor },
                addresses: self
                    .addresses
                    .map(|address| Address { origin: address.index_at(x, y), ..Address::default() }),
                ..self
            }
        })
    }
}

/// All that tells one pair of shaders from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shader {
    /// The type of each output that is declared. Output `i` is at location `i`.
    pub outputs: [Option<Scalar>; TARGET_SLOTS],
    /// How many of its four components each output leaves out.
    pub missing: [u8; TARGET_SLOTS],
    /// Whether output 1 is instead at location 0, index 1.
    pub dual_source: bool,
    /// How colours reach the outputs. The vertex shader reads a varying at its address's origin.
    pub source: ColourSource,
    /// The outputs' values if the source is constants, and otherwise zero.
    pub constants: [Colour; TARGET_SLOTS],
    /// Whether several outputs read the buffer, all at one address. Software drivers compile a
    /// shader that reads it just once much faster.
    pub one_address: bool,
    /// The coverage mask that is exported.
    pub coverage: Option<u32>,
    /// Whether the fragment shader runs once for each sample.
    pub per_sample: bool,
    /// Whether it discards where every bit of output 0's alpha is clear.
    pub discards: bool,
    /// The bits of the depth that is exported.
    pub depth: Option<u32>,
    /// How the call repeats its quad. The quad's number is added to every colour's index.
    pub join: Join,
}

impl Shader {
    /// How many components an output has.
    pub fn components(&self, index: usize) -> usize {
        4 - usize::from(self.missing[index])
    }

    /// Whether the fragment shader reads the buffer of colours.
    pub fn reads_buffer(&self) -> bool {
        self.source == ColourSource::Buffer && self.declared_outputs().next().is_some()
    }

    /// Whether the vertex shader passes on the quad's number.
    pub fn passes_quad(&self) -> bool {
        self.join != Join::None && self.reads_buffer()
    }

    /// The declared outputs, with their indices.
    pub fn declared_outputs(&self) -> impl Iterator<Item = (usize, Scalar)> + Clone + use<> {
        self.outputs.into_iter().enumerate().filter_map(|(index, scalar)| Some((index, scalar?)))
    }
}

/// Finds an output's colour in [`Program::colours`], as four words that a shader can be handed.
///
/// The index is `origin + x × per_column + y × per_row + sample × per_sample` in wrapping
/// arithmetic, where `x` and `y` count from the attachment's corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Address {
    /// The index that pixel (0, 0) would have.
    pub origin: u32,
    /// The step to the next column.
    pub per_column: u32,
    /// The step to the next row.
    pub per_row: u32,
    /// The step to the next sample.
    pub per_sample: u32,
}

impl Address {
    /// The index of a pixel's first colour.
    pub fn index_at(self, x: u32, y: u32) -> u32 {
        self.origin.wrapping_add(x * self.per_column + y * self.per_row)
    }

    /// The address of colours that start at `first` and cover `rect` with these strides.
    pub(super) fn new(first: u32, rect: Rect, (per_pixel, per_sample): (usize, usize)) -> Self {
        let (per_column, per_sample) = (per_pixel as u32, per_sample as u32);
        let per_row = per_column * rect.width;
        let origin = first.wrapping_sub(rect.x * per_column + rect.y * per_row);
        Self { origin, per_column, per_row, per_sample }
    }
}
