//! Instructions as the tokens of `d3d11TokenizedProgramFormat.hpp`.

use super::container::SystemValue;
use crate::format::Scalar;
use arrayvec::ArrayVec;

/// Masks of components.
pub const X: u8 = 1;
pub const Y: u8 = 2;
pub const XY: u8 = 3;
pub const ZW: u8 = 12;
pub const XYZW: u8 = 15;

/// Where an opcode token holds a resource's dimension or an input's interpolation.
const CONTROLS: u32 = 11;
const INTERPOLATION_CONSTANT: u32 = 1;
const INTERPOLATION_NO_PERSPECTIVE: u32 = 4;

/// An operand's tokens, or a declaration's further ones.
pub type Operand = ArrayVec<u32, 5>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Pixel = 0,
    Vertex = 1,
}

#[derive(Clone, Copy)]
pub enum Opcode {
    And = 1,
    DiscardIfZero = 13,
    FloatToUint = 28,
    Add = 30,
    MultiplyAdd = 35,
    Load = 45,
    LoadSample = 46,
    Move = 54,
    MoveIf = 55,
    Return = 62,
    ShiftRight = 85,
    DeclareResource = 88,
    DeclareConstantBuffer = 89,
    DeclareInputGenerated = 96,
    DeclarePixelInput = 98,
    DeclarePixelInputGenerated = 99,
    DeclarePixelInputSystemValue = 100,
    DeclareOutput = 101,
    DeclareOutputSystemValue = 103,
    DeclareTemps = 104,
}

#[derive(Clone, Copy)]
pub enum Register {
    Temp(u32),
    Input(u32),
    Output(u32),
    Resource(u32),
    /// An element of constant buffer 0.
    Constant(u32),
}

fn words(words: &[u32]) -> Operand {
    words.iter().copied().collect()
}

impl Register {
    /// `selection` is the low twelve bits: how many components there are, and which are meant.
    fn operand(self, selection: u32) -> Operand {
        let (kind, indices): (u32, &[u32]) = match self {
            Self::Temp(index) => (0, &[index]),
            Self::Input(index) => (1, &[index]),
            Self::Output(index) => (2, &[index]),
            Self::Resource(index) => (7, &[index]),
            Self::Constant(index) => (8, &[0, index]),
        };
        [selection | kind << 12 | (indices.len() as u32) << 20].iter().chain(indices).copied().collect()
    }

    pub fn written(self, mask: u8) -> Operand {
        self.operand(2 | u32::from(mask) << 4)
    }

    pub fn swizzled(self, [x, y, z, w]: [u32; 4]) -> Operand {
        self.operand(2 | 1 << 2 | (x | y << 2 | z << 4 | w << 6) << 4)
    }

    pub fn whole(self) -> Operand {
        self.swizzled([0, 1, 2, 3])
    }

    pub fn component(self, component: u32) -> Operand {
        self.operand(2 | 2 << 2 | component << 4)
    }
}

pub fn literal([x, y, z, w]: [u32; 4]) -> Operand {
    words(&[0x4002, x, y, z, w])
}

pub fn scalar_literal(word: u32) -> Operand {
    words(&[0x4001, word])
}

/// `oMask`, which has no component where it is declared and one where it is written.
pub fn coverage(is_written: bool) -> Operand {
    words(&[0xf000 | u32::from(is_written)])
}

/// `oDepth`.
pub fn depth() -> Operand {
    words(&[0xc001])
}

impl SystemValue {
    pub fn token(self) -> Operand {
        words(&[self as u32])
    }
}

/// A program that is being written. Declarations must come first.
pub struct Assembler {
    stage: Stage,
    tokens: Vec<u32>,
}

impl Assembler {
    pub fn new(stage: Stage) -> Self {
        Self { stage, tokens: vec![(stage as u32) << 16 | 0x41, 0] }
    }

    fn emit_with<const N: usize>(&mut self, opcode: Opcode, controls: u32, operands: [Operand; N]) {
        let length = 1 + operands.iter().map(Operand::len).sum::<usize>() as u32;
        self.tokens.push(opcode as u32 | controls << CONTROLS | length << 24);
        self.tokens.extend(operands.into_iter().flatten());
    }

    pub fn emit<const N: usize>(&mut self, opcode: Opcode, operands: [Operand; N]) {
        self.emit_with(opcode, 0, operands)
    }

    /// Declares `cb0`, with this many elements.
    pub fn declare_constants(&mut self, count: u32) {
        self.emit(Opcode::DeclareConstantBuffer, [Register::Constant(count).whole()])
    }

    fn declare_resource(&mut self, dimension: u32, scalar: Scalar) {
        let returned = match scalar {
            Scalar::Sint => 0x3333,
            Scalar::Uint => 0x4444,
            Scalar::Float => 0x5555,
        };
        self.emit_with(
            Opcode::DeclareResource,
            dimension,
            [Register::Resource(0).operand(0), words(&[returned])],
        )
    }

    /// Declares `Buffer<uint4> t0`.
    pub fn declare_buffer(&mut self) {
        self.declare_resource(1, Scalar::Uint)
    }

    /// Declares `Texture2DMS t0`.
    pub fn declare_multisampled_texture(&mut self, scalar: Scalar) {
        self.declare_resource(4, scalar)
    }

    /// Declares a pixel's `SV_Position.xy`.
    pub fn declare_position(&mut self, register: Register) {
        let operands = [register.written(XY), SystemValue::Position.token()];
        self.emit_with(Opcode::DeclarePixelInputSystemValue, INTERPOLATION_NO_PERSPECTIVE, operands)
    }

    pub fn declare_flat_input(&mut self, register: Register) {
        self.emit_with(Opcode::DeclarePixelInput, INTERPOLATION_CONSTANT, [register.written(XYZW)])
    }

    /// Declares an integer that the pipeline generates.
    pub fn declare_system_input(&mut self, value: SystemValue, register: Register) {
        let operands = [register.written(X), value.token()];
        match self.stage {
            Stage::Vertex => self.emit(Opcode::DeclareInputGenerated, operands),
            Stage::Pixel => {
                self.emit_with(Opcode::DeclarePixelInputGenerated, INTERPOLATION_CONSTANT, operands)
            }
        }
    }

    pub fn declare_temps(&mut self, count: u32) {
        self.emit(Opcode::DeclareTemps, [words(&[count])])
    }

    pub fn finish(mut self) -> Vec<u32> {
        self.emit(Opcode::Return, []);
        self.tokens[1] = self.tokens.len() as u32;
        self.tokens
    }
}
