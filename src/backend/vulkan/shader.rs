//! Builds SPIR-V 1.3, with every entry point named `main`.
//!
//! Each quad of a draw's [`Strip`] fills the viewport, less what is scissored. Its
//! shaders find the program's colours in a storage buffer at set 0, binding 0, and the call's
//! [`Address`](crate::lower::Address)es in push constants. Colours travel as integers until they
//! are output, so no bit can change on the way.

use crate::{
    case::{ColourSource, Join},
    desc::TARGET_SLOTS,
    format::Scalar,
    lower::{Shader, Strip},
};
use rspirv::{
    binary::Assemble,
    dr::{Builder, Error, Operand},
    spirv::{self, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass, Word},
};

/// The width and height of the fetch shader's workgroup.
pub(crate) const FETCH_GROUP_SIDE: u32 = 8;

/// The vertex shader of a draw.
pub(crate) fn vertex(shader: &Shader) -> Vec<u32> {
    Module::build(ExecutionModel::Vertex, |m| {
        let (uint, float) = (m.uint, m.scalar(Scalar::Float));
        let vertex = m.read_built_in(uint, BuiltIn::VertexIndex)?;
        let [minus_one, zero, one] =
            [-1f32, 0.0, 1.0].map(|value| m.b.constant_bit32(float, value.to_bits()));
        let quad = match shader.join {
            Join::None => None,
            Join::Instance => Some(m.read_built_in(uint, BuiltIn::InstanceIndex)?),
            Join::Primitive => {
                let three = m.constant(3);
                Some(m.b.shift_right_logical(uint, None, vertex, three)?)
            }
        };
        let mut coordinate = |axis: usize| {
            let (bits, bit) = if shader.join == Join::Primitive {
                let (corners, seven) = (m.constant(Strip::CORNERS[axis]), m.constant(7));
                let within = m.b.bitwise_and(uint, None, vertex, seven)?;
                (m.b.shift_right_logical(uint, None, corners, within)?, 1)
            } else {
                (vertex, 1 << axis)
            };
            let (boolean, bit) = (m.b.type_bool(), m.constant(bit));
            let masked = m.b.bitwise_and(uint, None, bits, bit)?;
            let is_set = m.b.i_equal(boolean, None, masked, bit)?;
            m.b.select(float, None, is_set, one, minus_one)
        };
        let corner = [coordinate(0)?, coordinate(1)?, zero, one];
        let vec4 = m.vector(Scalar::Float, 4);
        let corner = m.b.composite_construct(vec4, None, corner)?;
        let position = m.write_output(vec4, corner)?;
        m.b.decorate(position, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::Position)]);
        if shader.source == ColourSource::Varying {
            for (index, _) in shader.declared_outputs() {
                let [origin, ..] = m.pushed_words(index)?;
                let place = quad.map_or(Ok(origin), |quad| m.b.i_add(uint, None, origin, quad))?;
                let colour = m.colour_at(place)?;
                let varying = m.write_output(m.uvec4, colour)?;
                m.decorate(varying, Decoration::Location, index as u32);
            }
        }
        if let Some(quad) = quad.filter(|_| shader.passes_quad()) {
            let varying = m.write_output(uint, quad)?;
            m.decorate(varying, Decoration::Location, 0);
        }
        Ok(())
    })
}

/// The fragment shader of a draw. `preserve_specials` declares `SignedZeroInfNanPreserve`.
pub(crate) fn fragment(shader: &Shader, preserve_specials: bool) -> Vec<u32> {
    Module::build(ExecutionModel::Fragment, |m| {
        m.b.execution_mode(m.main, ExecutionMode::OriginUpperLeft, []);
        if preserve_specials {
            m.b.capability(Capability::SignedZeroInfNanPreserve);
            m.b.extension("SPV_KHR_float_controls");
            m.b.execution_mode(m.main, ExecutionMode::SignedZeroInfNanPreserve, [32]);
        }
        let place = if shader.reads_buffer() { m.fragment_place(shader.per_sample)? } else { Vec::new() };
        let quad = shader.passes_quad().then(|| m.read_varying(m.uint, 0)).transpose()?;
        let mut shared_bits = None;
        for (index, scalar) in shader.declared_outputs() {
            let (channel, vector) = (m.scalar(scalar), m.vector(scalar, 4));
            let colour = match shader.source {
                ColourSource::Constant => {
                    let channels = shader.constants[index].0.map(|bits| m.b.constant_bit32(channel, bits));
                    m.b.constant_composite(vector, channels)
                }
                ColourSource::Varying => m.read_varying(m.uvec4, index as u32)?,
                ColourSource::Buffer => {
                    let bits = shared_bits.map_or_else(|| m.colour_for(index, &place, quad), Ok)?;
                    shared_bits = shader.one_address.then_some(bits);
                    bits
                }
            };
            let is_constant = shader.source == ColourSource::Constant;
            if index == 0 && shader.discards {
                let alpha = match is_constant {
                    true => m.constant(shader.constants[0].0[3]),
                    false => m.b.composite_extract(m.uint, None, colour, [3])?,
                };
                m.discard_if_zero(alpha)?;
            }
            let colour = if is_constant { colour } else { m.cast(m.uvec4, vector, colour)? };
            let (ty, colour) = match shader.components(index) as u32 {
                4 => (vector, colour),
                1 => (channel, m.b.composite_extract(channel, None, colour, [0])?),
                length => {
                    let shorter = m.vector(scalar, length);
                    (shorter, m.b.vector_shuffle(shorter, None, colour, colour, 0..length)?)
                }
            };
            let output = m.write_output(ty, colour)?;
            if shader.dual_source && index < 2 {
                m.decorate(output, Decoration::Location, 0);
                m.decorate(output, Decoration::Index, index as u32);
            } else {
                m.decorate(output, Decoration::Location, index as u32);
            }
        }
        if let Some(bits) = shader.depth {
            m.b.execution_mode(m.main, ExecutionMode::DepthReplacing, []);
            let float = m.scalar(Scalar::Float);
            let depth = m.b.constant_bit32(float, bits);
            let output = m.write_output(float, depth)?;
            m.b.decorate(output, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::FragDepth)]);
        }
        if let Some(coverage) = shader.coverage {
            let (length, coverage) = (m.constant(1), m.constant(coverage));
            let array = m.b.type_array(m.uint, length);
            let words = m.b.constant_composite(array, [coverage]);
            let mask = m.write_output(array, words)?;
            m.b.decorate(mask, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::SampleMask)]);
        }
        Ok(())
    })
}

/// The compute shader that copies a multisampled image at binding 1 to the buffer at binding 0, as
/// four words for each sample of each pixel.
///
/// Its push constants are the width, height and sample count. An invocation's `z` is its sample.
pub(crate) fn fetch(scalar: Scalar) -> Vec<u32> {
    Module::build(ExecutionModel::GLCompute, |m| {
        m.b.execution_mode(m.main, ExecutionMode::LocalSize, [FETCH_GROUP_SIDE, FETCH_GROUP_SIDE, 1]);
        let (boolean, uvec3) = (m.b.type_bool(), m.vector(Scalar::Uint, 3));
        let invocation = m.read_built_in(uvec3, BuiltIn::GlobalInvocationId)?;
        let [x, y, sample] = m.components(m.uint, invocation)?;
        let [width, height, samples, _] = m.pushed_words(0)?;
        let in_columns = m.b.u_less_than(boolean, None, x, width)?;
        let in_rows = m.b.u_less_than(boolean, None, y, height)?;
        let inside = m.b.logical_and(boolean, None, in_columns, in_rows)?;
        let (body, end) = (m.b.id(), m.b.id());
        m.b.selection_merge(end, spirv::SelectionControl::NONE)?;
        m.b.branch_conditional(inside, body, end, [])?;

        m.b.begin_block(Some(body))?;
        let (channel, vector, uvec2) = (m.scalar(scalar), m.vector(scalar, 4), m.vector(Scalar::Uint, 2));
        let image_type =
            m.b.type_image(channel, spirv::Dim::Dim2D, 0, 0, 1, 1, spirv::ImageFormat::Unknown, None);
        let image = m.resource(image_type, StorageClass::UniformConstant, 1);
        let image = m.load(image_type, image)?;
        let place = m.b.composite_construct(uvec2, None, [x, y])?;
        let by_sample = Some(spirv::ImageOperands::SAMPLE);
        let texel = m.b.image_fetch(vector, None, image, place, by_sample, [Operand::IdRef(sample)])?;
        let bits = m.cast(vector, m.uvec4, texel)?;
        let pixel = m.multiply_add(y, width, x)?;
        let index = m.multiply_add(pixel, samples, sample)?;
        let buffer = m.buffer();
        let element = m.element(StorageClass::StorageBuffer, buffer, index)?;
        m.b.store(element, bits, None, [])?;
        m.b.branch(end)?;
        m.b.begin_block(Some(end)).map(drop)
    })
}

/// A module whose `main` is being written.
struct Module {
    b: Builder,
    model: ExecutionModel,
    main: Word,
    uint: Word,
    uvec4: Word,
    interface: Vec<Word>,
    buffer: Option<Word>,
    push_constants: Option<Word>,
}

impl Module {
    fn build(model: ExecutionModel, body: impl FnOnce(&mut Self) -> Result<(), Error>) -> Vec<u32> {
        let mut b = Builder::new();
        b.set_version(1, 3);
        b.capability(Capability::Shader);
        b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
        let (main, void, uint) = (b.id(), b.type_void(), b.type_int(32, 0));
        let (signature, uvec4) = (b.type_function(void, []), b.type_vector(uint, 4));
        let mut m =
            Self { b, model, main, uint, uvec4, interface: Vec::new(), buffer: None, push_constants: None };
        let write_main = || {
            m.b.begin_function(void, Some(main), spirv::FunctionControl::NONE, signature)?;
            m.b.begin_block(None)?;
            body(&mut m)?;
            m.b.ret()?;
            m.b.end_function()
        };
        write_main().expect("every instruction is written inside a block");
        m.b.entry_point(model, main, "main", m.interface);
        m.b.module().assemble()
    }

    fn scalar(&mut self, scalar: Scalar) -> Word {
        match scalar {
            Scalar::Float => self.b.type_float(32, None),
            Scalar::Uint => self.uint,
            Scalar::Sint => self.b.type_int(32, 1),
        }
    }

    fn vector(&mut self, scalar: Scalar, length: u32) -> Word {
        let component = self.scalar(scalar);
        self.b.type_vector(component, length)
    }

    fn constant(&mut self, value: u32) -> Word {
        self.b.constant_bit32(self.uint, value)
    }

    fn decorate(&mut self, target: Word, decoration: Decoration, value: u32) {
        self.b.decorate(target, decoration, [Operand::LiteralBit32(value)]);
    }

    fn load(&mut self, ty: Word, pointer: Word) -> Result<Word, Error> {
        self.b.load(ty, None, pointer, None, [])
    }

    fn cast(&mut self, from: Word, to: Word, value: Word) -> Result<Word, Error> {
        if from == to { Ok(value) } else { self.b.bitcast(to, None, value) }
    }

    fn multiply_add(&mut self, a: Word, b: Word, addend: Word) -> Result<Word, Error> {
        let product = self.b.i_mul(self.uint, None, a, b)?;
        self.b.i_add(self.uint, None, product, addend)
    }

    fn components<const N: usize>(&mut self, ty: Word, vector: Word) -> Result<[Word; N], Error> {
        let mut components = [0; N];
        for (index, component) in (0..).zip(&mut components) {
            *component = self.b.composite_extract(ty, None, vector, [index])?;
        }
        Ok(components)
    }

    fn global(&mut self, ty: Word, class: StorageClass) -> Word {
        let pointer = self.b.type_pointer(None, class, ty);
        // With a block selected, the builder would put the variable there.
        let block = self.b.selected_block();
        self.b.select_block(None).expect("no block can always be selected");
        let variable = self.b.variable(pointer, None, class, None);
        self.b.select_block(block).expect("the block was selected before");
        variable
    }

    fn interface(&mut self, ty: Word, class: StorageClass) -> Word {
        let variable = self.global(ty, class);
        self.interface.push(variable);
        variable
    }

    fn resource(&mut self, ty: Word, class: StorageClass, binding: u32) -> Word {
        let variable = self.global(ty, class);
        self.decorate(variable, Decoration::DescriptorSet, 0);
        self.decorate(variable, Decoration::Binding, binding);
        variable
    }

    fn read_built_in(&mut self, ty: Word, built_in: BuiltIn) -> Result<Word, Error> {
        let variable = self.interface(ty, StorageClass::Input);
        self.b.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
        if built_in == BuiltIn::SampleId {
            self.b.capability(Capability::SampleRateShading);
            self.b.decorate(variable, Decoration::Flat, []);
        }
        self.load(ty, variable)
    }

    fn read_varying(&mut self, ty: Word, location: u32) -> Result<Word, Error> {
        let varying = self.interface(ty, StorageClass::Input);
        self.decorate(varying, Decoration::Location, location);
        self.b.decorate(varying, Decoration::Flat, []);
        self.load(ty, varying)
    }

    fn discard_if_zero(&mut self, word: Word) -> Result<(), Error> {
        let (boolean, zero, discard, rest) = (self.b.type_bool(), self.constant(0), self.b.id(), self.b.id());
        let is_zero = self.b.i_equal(boolean, None, word, zero)?;
        self.b.selection_merge(rest, spirv::SelectionControl::NONE)?;
        self.b.branch_conditional(is_zero, discard, rest, [])?;
        self.b.begin_block(Some(discard))?;
        self.b.kill()?;
        self.b.begin_block(Some(rest)).map(drop)
    }

    /// Declares an output and stores to it. Returns the variable, for decorating.
    fn write_output(&mut self, ty: Word, value: Word) -> Result<Word, Error> {
        let variable = self.interface(ty, StorageClass::Output);
        self.b.store(variable, value, None, [])?;
        Ok(variable)
    }

    /// A block whose one member is an array of `uvec4`.
    fn block_of(&mut self, array: Word) -> Word {
        self.decorate(array, Decoration::ArrayStride, 16);
        let block = self.b.type_struct([array]);
        self.b.decorate(block, Decoration::Block, []);
        self.b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        block
    }

    fn element(&mut self, class: StorageClass, block: Word, index: Word) -> Result<Word, Error> {
        let (pointer, member) = (self.b.type_pointer(None, class, self.uvec4), self.constant(0));
        self.b.access_chain(pointer, None, block, [member, index])
    }

    fn buffer(&mut self) -> Word {
        let buffer = self.buffer.unwrap_or_else(|| {
            let array = self.b.type_runtime_array(self.uvec4);
            let block = self.block_of(array);
            if self.model != ExecutionModel::GLCompute {
                self.b.member_decorate(block, 0, Decoration::NonWritable, []);
            }
            self.resource(block, StorageClass::StorageBuffer, 0)
        });
        *self.buffer.insert(buffer)
    }

    /// The four push-constant words at `16 × index`.
    fn pushed_words(&mut self, index: usize) -> Result<[Word; 4], Error> {
        let constants = self.push_constants.unwrap_or_else(|| {
            let length = self.constant(TARGET_SLOTS as u32);
            let array = self.b.type_array(self.uvec4, length);
            let block = self.block_of(array);
            self.global(block, StorageClass::PushConstant)
        });
        self.push_constants = Some(constants);
        let index = self.constant(index as u32);
        let element = self.element(StorageClass::PushConstant, constants, index)?;
        let words = self.load(self.uvec4, element)?;
        self.components(self.uint, words)
    }

    fn colour_at(&mut self, index: Word) -> Result<Word, Error> {
        let buffer = self.buffer();
        let element = self.element(StorageClass::StorageBuffer, buffer, index)?;
        self.load(self.uvec4, element)
    }

    /// The fragment's column and row, and its sample if it has just one.
    fn fragment_place(&mut self, per_sample: bool) -> Result<Vec<Word>, Error> {
        let vec4 = self.vector(Scalar::Float, 4);
        let position = self.read_built_in(vec4, BuiltIn::FragCoord)?;
        let pixel = self.b.convert_f_to_u(self.uvec4, None, position)?;
        let mut place = self.components::<2>(self.uint, pixel)?.to_vec();
        if per_sample {
            place.push(self.read_built_in(self.uint, BuiltIn::SampleId)?);
        }
        Ok(place)
    }

    /// An output's colour at a place in the target.
    fn colour_for(&mut self, output: usize, place: &[Word], quad: Option<Word>) -> Result<Word, Error> {
        let [mut index, steps @ ..] = self.pushed_words(output)?;
        for (&coordinate, step) in place.iter().zip(steps) {
            index = self.multiply_add(coordinate, step, index)?;
        }
        if let Some(quad) = quad {
            index = self.b.i_add(self.uint, None, index, quad)?;
        }
        // Helper invocations lie outside the rectangle, and must not read outside the buffer.
        let (boolean, buffer, first) = (self.b.type_bool(), self.buffer(), self.constant(0));
        let length = self.b.array_length(self.uint, None, buffer, 0)?;
        let inside = self.b.u_less_than(boolean, None, index, length)?;
        let index = self.b.select(self.uint, None, inside, index, first)?;
        self.colour_at(index)
    }
}
