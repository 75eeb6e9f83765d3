//! Builds shader model 4.1 bytecode, which Direct3D 11 and 12 both take, so that no compiler is needed.
//!
//! Each quad of a draw's [`Strip`] fills the viewport, less what is scissored. Its shaders find
//! the program's colours in a `Buffer<uint4>` at `t0`, and the call's [`Address`](crate::lower::Address)es at
//! `b0`. Colours are only ever moved, so no bit can change on the way.

mod container;
mod tokens;

use crate::{
    case::{ColourSource, Join},
    desc::TARGET_SLOTS,
    format::Scalar,
    lower::{Shader, Strip},
};
use container::{Element, SystemValue};
use tokens::{Assembler, Opcode, Register, Stage, X, XY, XYZW, Y, ZW, literal};

/// The register of `SV_Position`. Varyings follow it.
const POSITION: u32 = 0;
/// The varying of the quad's number, in a shader that has no others.
const QUAD: Element = Element { name: "QUAD", ..Element::varying(0, POSITION + 1) };
const T0: Register = Register::Resource(0);
const R0: Register = Register::Temp(0);
const R1: Register = Register::Temp(1);

/// The varyings of a draw, each with its output's index and its register.
fn varyings(shader: &Shader) -> impl Iterator<Item = (u32, u32)> + use<> {
    let is_varying = shader.source == ColourSource::Varying;
    shader.declared_outputs().filter(move |_| is_varying).map(|(index, _)| index as u32).zip(POSITION + 1..)
}

fn position() -> Element {
    Element::system(SystemValue::Position, POSITION)
}

fn declare_colours(code: &mut Assembler) {
    code.declare_constants(TARGET_SLOTS as u32);
    code.declare_buffer();
}

/// The vertex shader of a draw.
pub fn vertex(shader: &Shader) -> Vec<u8> {
    let (mut code, mut outputs) = (Assembler::new(Stage::Vertex), vec![position()]);
    let (id, corner) = (Register::Input(0), Register::Output(POSITION));
    if varyings(shader).next().is_some() {
        declare_colours(&mut code);
    }
    code.declare_system_input(SystemValue::VertexId, id);
    let (mut inputs, instance) = (vec![Element::system(SystemValue::VertexId, 0)], Register::Input(1));
    if shader.join == Join::Instance {
        code.declare_system_input(SystemValue::InstanceId, instance);
        inputs.push(Element::system(SystemValue::InstanceId, 1));
    }
    code.emit(Opcode::DeclareOutputSystemValue, [corner.written(XYZW), SystemValue::Position.token()]);
    for (index, register) in varyings(shader) {
        code.emit(Opcode::DeclareOutput, [Register::Output(register).written(XYZW)]);
        outputs.push(Element::varying(index, register));
    }
    if shader.passes_quad() {
        code.emit(Opcode::DeclareOutput, [Register::Output(QUAD.register).written(XYZW)]);
        outputs.push(QUAD);
    }
    code.declare_temps(if shader.join == Join::None { 1 } else { 2 });
    let [minus_one, one] = [-1f32, 1.0].map(f32::to_bits);
    if shader.join == Join::Primitive {
        let [x, y] = Strip::CORNERS;
        code.emit(Opcode::And, [R1.written(X), id.component(0), tokens::scalar_literal(7)]);
        code.emit(Opcode::ShiftRight, [R0.written(XY), literal([x, y, 0, 0]), R1.component(0)]);
        code.emit(Opcode::And, [R0.written(XY), R0.whole(), literal([1, 1, 0, 0])]);
        code.emit(Opcode::ShiftRight, [R1.written(X), id.component(0), tokens::scalar_literal(3)]);
    } else {
        code.emit(Opcode::And, [R0.written(XY), id.swizzled([0; 4]), literal([1, 2, 0, 0])]);
    }
    if shader.join == Join::Instance {
        code.emit(Opcode::Move, [R1.written(X), instance.component(0)]);
    }
    code.emit(Opcode::MoveIf, [corner.written(XY), R0.whole(), literal([one; 4]), literal([minus_one; 4])]);
    code.emit(Opcode::Move, [corner.written(ZW), literal([0, 0, 0, one])]);
    for (index, register) in varyings(shader) {
        let mut place = Register::Constant(index);
        if shader.join != Join::None {
            code.emit(Opcode::Add, [R0.written(X), place.component(0), R1.component(0)]);
            place = R0;
        }
        code.emit(
            Opcode::Load,
            [Register::Output(register).written(XYZW), place.swizzled([0; 4]), T0.whole()],
        );
    }
    if shader.passes_quad() {
        code.emit(Opcode::Move, [Register::Output(QUAD.register).written(XYZW), R1.swizzled([0; 4])]);
    }
    container::build(&inputs, &outputs, &code.finish())
}

/// The pixel shader of a draw.
pub fn pixel(shader: &Shader) -> Vec<u8> {
    let (mut code, mut inputs, mut outputs) = (Assembler::new(Stage::Pixel), vec![position()], Vec::new());
    let (reads_buffer, mask) = (shader.reads_buffer(), |index: usize| XYZW >> shader.missing[index]);
    if reads_buffer {
        declare_colours(&mut code);
        code.declare_position(Register::Input(POSITION));
        inputs[0].read = XY;
    }
    for (index, register) in varyings(shader) {
        code.declare_flat_input(Register::Input(register));
        inputs.push(Element { read: XYZW, ..Element::varying(index, register) });
    }
    let quad = Register::Input(QUAD.register);
    if shader.passes_quad() {
        code.declare_flat_input(quad);
        inputs.push(Element { read: XYZW, ..QUAD });
    }
    let sample = Register::Input(inputs.len() as u32);
    if shader.per_sample {
        code.declare_system_input(SystemValue::SampleIndex, sample);
        inputs.push(Element::system(SystemValue::SampleIndex, inputs.len() as u32));
    }
    for (index, scalar) in shader.declared_outputs() {
        code.emit(Opcode::DeclareOutput, [Register::Output(index as u32).written(mask(index))]);
        outputs.push(Element { mask: mask(index), ..Element::target(index as u32, scalar) });
    }
    if shader.depth.is_some() {
        code.emit(Opcode::DeclareOutput, [tokens::depth()]);
        outputs.push(Element::DEPTH);
    }
    if shader.coverage.is_some() {
        code.emit(Opcode::DeclareOutput, [tokens::coverage(false)]);
        outputs.push(Element::COVERAGE);
    }
    if reads_buffer {
        code.declare_temps(2);
        code.emit(Opcode::FloatToUint, [R0.written(XY), Register::Input(POSITION).swizzled([0, 1, 0, 0])]);
    }
    for (nth, (index, _)) in shader.declared_outputs().enumerate() {
        let (address, varying) =
            (Register::Constant(index as u32), Register::Input(POSITION + 1 + nth as u32));
        let (colour, alpha) = match shader.source {
            ColourSource::Constant => {
                let words = shader.constants[index].0;
                (literal(words), tokens::scalar_literal(words[3]))
            }
            ColourSource::Varying => (varying.whole(), varying.component(3)),
            ColourSource::Buffer => {
                if nth == 0 || !shader.one_address {
                    let place = [R0.component(0), R0.component(1), sample.component(0)];
                    let mut sum = address.component(0);
                    for (coordinate, step) in place.into_iter().zip(1..3 + u32::from(shader.per_sample)) {
                        code.emit(
                            Opcode::MultiplyAdd,
                            [R1.written(X), coordinate, address.component(step), sum],
                        );
                        sum = R1.component(0);
                    }
                    if shader.passes_quad() {
                        code.emit(Opcode::Add, [R1.written(X), sum, quad.component(0)]);
                    }
                    code.emit(Opcode::Load, [R1.written(XYZW), R1.swizzled([0; 4]), T0.whole()]);
                }
                (R1.whole(), R1.component(3))
            }
        };
        if index == 0 && shader.discards {
            code.emit(Opcode::DiscardIfZero, [alpha]);
        }
        code.emit(Opcode::Move, [Register::Output(index as u32).written(mask(index)), colour]);
    }
    if let Some(bits) = shader.depth {
        code.emit(Opcode::Move, [tokens::depth(), tokens::scalar_literal(bits)]);
    }
    if let Some(mask) = shader.coverage {
        code.emit(Opcode::Move, [tokens::coverage(true), tokens::scalar_literal(mask)]);
    }
    container::build(&inputs, &outputs, &code.finish())
}

/// The pixel shader that copies the bits of a multisampled texture at `t0` to a `uint4` target, which has a column
/// for each sample of a row.
pub fn fetch(scalar: Scalar, samples: u32) -> Vec<u8> {
    let (mut code, place, output) =
        (Assembler::new(Stage::Pixel), Register::Input(POSITION), Register::Output(0));
    code.declare_multisampled_texture(scalar);
    code.declare_position(place);
    code.emit(Opcode::DeclareOutput, [output.written(XYZW)]);
    code.declare_temps(2);
    code.emit(Opcode::FloatToUint, [R0.written(XY), place.swizzled([0, 1, 0, 0])]);
    code.emit(Opcode::And, [R1.written(Y), R0.component(0), tokens::scalar_literal(samples - 1)]);
    code.emit(Opcode::ShiftRight, [R0.written(X), R0.component(0), tokens::scalar_literal(samples.ilog2())]);
    code.emit(Opcode::Move, [R0.written(ZW), literal([0; 4])]);
    code.emit(Opcode::LoadSample, [R0.written(XYZW), R0.whole(), T0.whole(), R1.component(1)]);
    code.emit(Opcode::Move, [output.written(XYZW), R0.whole()]);
    container::build(
        &[Element { read: XY, ..position() }],
        &[Element::target(0, Scalar::Uint)],
        &code.finish(),
    )
}
