//! The DXBC container: two signatures, the program, and the checksum that runtimes verify.

use super::tokens::{X, XYZW};
use crate::format::Scalar;

/// The bytes before those that the checksum covers: the tag, and the checksum itself.
const UNCHECKED: usize = 20;
const MD5_START: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

#[derive(Clone, Copy)]
pub enum SystemValue {
    Position = 1,
    VertexId = 6,
    InstanceId = 8,
    SampleIndex = 10,
}

/// An entry of a signature.
#[derive(Clone, Copy)]
pub struct Element {
    pub name: &'static str,
    pub index: u32,
    pub system_value: Option<SystemValue>,
    pub scalar: Scalar,
    pub register: u32,
    pub mask: u8,
    /// The components that the shader reads, if it is an input.
    pub read: u8,
}

impl Element {
    pub const COVERAGE: Self =
        Self { name: "SV_Coverage", register: u32::MAX, mask: X, ..Self::varying(0, 0) };

    pub const DEPTH: Self = Self { name: "SV_Depth", scalar: Scalar::Float, ..Self::COVERAGE };

    pub const fn varying(index: u32, register: u32) -> Self {
        Self {
            name: "COLOUR",
            index,
            system_value: None,
            scalar: Scalar::Uint,
            register,
            mask: XYZW,
            read: 0,
        }
    }

    pub fn target(index: u32, scalar: Scalar) -> Self {
        Self { name: "SV_Target", scalar, ..Self::varying(index, index) }
    }

    pub fn system(value: SystemValue, register: u32) -> Self {
        let (name, scalar, mask, read) = match value {
            SystemValue::Position => ("SV_Position", Scalar::Float, XYZW, 0),
            SystemValue::VertexId => ("SV_VertexID", Scalar::Uint, X, X),
            SystemValue::InstanceId => ("SV_InstanceID", Scalar::Uint, X, X),
            SystemValue::SampleIndex => ("SV_SampleIndex", Scalar::Uint, X, X),
        };
        Self { name, index: 0, system_value: Some(value), scalar, register, mask, read }
    }
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// `usage` gives an input's components that are read, or an output's that are never written.
fn signature(elements: &[Element], usage: fn(&Element) -> u8) -> Vec<u8> {
    let (mut words, mut names) = (vec![elements.len() as u32, 8], Vec::new());
    for element in elements {
        let component_type = match element.scalar {
            Scalar::Uint => 1,
            Scalar::Sint => 2,
            Scalar::Float => 3,
        };
        words.extend([
            (8 + 24 * elements.len() + names.len()) as u32,
            element.index,
            element.system_value.map_or(0, |value| value as u32),
            component_type,
            element.register,
            u32::from_le_bytes([element.mask, usage(element), 0, 0]),
        ]);
        names.extend(element.name.bytes().chain([0]));
    }
    names.resize(names.len().next_multiple_of(4), 0);
    [bytes_of(words), names].concat()
}

/// MD5 with a padding of its own: the length in bits opens the last block, and another form of it closes that.
fn checksum(bytes: &[u8]) -> [u32; 4] {
    let bits = 8 * bytes.len() as u32;
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut tail = [rest, &[0x80]].concat();
    let last_block = if rest.len() >= 56 { 64 } else { 0 };
    tail.resize(tail.len().max(last_block), 0);
    tail.splice(last_block..last_block, bits.to_le_bytes());
    tail.resize(last_block + 60, 0);
    tail.extend((bits >> 2 | 1).to_le_bytes());
    let mut state = MD5_START;
    for blocks in [blocks, tail.as_chunks().0] {
        md5::block_api::compress(&mut state, blocks);
    }
    state
}

pub fn build(inputs: &[Element], outputs: &[Element], program: &[u32]) -> Vec<u8> {
    let chunks = [
        (b"ISGN", signature(inputs, |input| input.read)),
        (b"OSGN", signature(outputs, |output| XYZW & !output.mask)),
        (b"SHDR", bytes_of(program.iter().copied())),
    ];
    let header = UNCHECKED + 4 * (3 + chunks.len());
    let (mut offsets, mut body) = (Vec::new(), Vec::new());
    for (tag, contents) in &chunks {
        offsets.push((header + body.len()) as u32);
        body.extend([&tag[..], &(contents.len() as u32).to_le_bytes(), contents].concat());
    }
    let sizes = [1, (header + body.len()) as u32, chunks.len() as u32];
    let checked = [bytes_of(sizes.into_iter().chain(offsets)), body].concat();
    [b"DXBC".to_vec(), bytes_of(checksum(&checked)), checked].concat()
}
