//! The WGSL that draws a program and reads it back.

use crate::{
    case::{Colour, ColourSource, Join},
    format::Scalar,
    lower::{Shader, Strip},
};

fn component_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Float => "f32",
        Scalar::Uint => "u32",
        Scalar::Sint => "i32",
    }
}

/// The module for a shader, with entry points `vertex` and `fragment`.
///
/// Each quad of a [`Strip`] fills the viewport, less what is scissored. The one binding holds the
/// program's colours and then its [`address_table`](super::address_table), row by row. It is a texture,
/// and the only one, because the GLSL 3.30 that wgpu writes for NVIDIA has no storage buffers and leaves
/// every texture at unit 0. Colours stay integers until they are output, because WGSL does not promise
/// to keep a NaN or an infinity.
pub fn wgsl(shader: &Shader) -> String {
    let (mut varyings, mut vertex, mut outputs, mut fragment) = <(String, String, String, String)>::default();
    let plain_corner = "vec2u(index & 1u, (index >> 1u) & 1u)".to_string();
    let (corner, start, quad) = match shader.join {
        Join::None => (plain_corner, "instance", ""),
        Join::Instance => (plain_corner, "(index >> 2u)", " + instance"),
        Join::Primitive => {
            let [x, y] = Strip::CORNERS;
            (
                format!("(vec2u({x:#x}u, {y:#x}u) >> vec2u(index & 7u)) & vec2u(1u)"),
                "instance",
                " + (index >> 3u)",
            )
        }
    };
    if shader.passes_quad() {
        varyings += "    @location(1) @interpolate(flat) quad: u32,\n";
        vertex += &format!("    out.quad = 0u{quad};\n");
    }
    if shader.source == ColourSource::Buffer {
        varyings += "    @location(0) @interpolate(flat) start: u32,\n";
        vertex += &format!("    out.start = {start};\n");
        let sample = if shader.per_sample { "sample" } else { "0u" };
        fragment += &format!("    let place = vec4u(1u, vec2u(in.position.xy), {sample});\n");
    }
    for (rank, (index, scalar)) in shader.declared_outputs().enumerate() {
        let bits = match shader.source {
            ColourSource::Buffer => {
                let quad = if shader.passes_quad() { " + in.quad" } else { "" };
                format!("entry(dot(entry(in.start + {rank}u), place){quad})")
            }
            ColourSource::Varying => {
                varyings += &format!("    @location({rank}) @interpolate(flat) colour{index}: vec4u,\n");
                vertex += &format!("    out.colour{index} = entry(entry({start} + {rank}u).x{quad});\n");
                format!("in.colour{index}")
            }
            ColourSource::Constant => {
                let Colour([r, g, b, a]) = shader.constants[index];
                format!("vec4u({r:#x}u, {g:#x}u, {b:#x}u, {a:#x}u)")
            }
        };
        let location = match shader.dual_source {
            true => format!("@location(0) @blend_src({index})"),
            false => format!("@location({index})"),
        };
        let (components, component) = (shader.components(index), component_type(scalar));
        let vector = if components == 1 { component.into() } else { format!("vec{components}<{component}>") };
        let swizzle = ["", ".x", ".xy", ".xyz", ""][components];
        outputs += &format!("    {location} colour{index}: {vector},\n");
        fragment += &format!("    let bits{index} = {bits};\n");
        if index == 0 && shader.discards {
            fragment += "    if bits0.w == 0u { discard; }\n";
        }
        fragment += &format!("    out.colour{index} = bitcast<{vector}>(bits{index}{swizzle});\n");
    }
    if let Some(depth) = shader.depth {
        outputs += "    @builtin(frag_depth) depth: f32,\n";
        fragment += &format!("    out.depth = {:?}f;\n", f32::from_bits(depth));
    }
    if let Some(coverage) = shader.coverage {
        outputs += "    @builtin(sample_mask) coverage: u32,\n";
        fragment += &format!("    out.coverage = {coverage:#x}u;\n");
    }

    let enable = if shader.dual_source { "enable dual_source_blending;\n\n" } else { "" };
    let sample = if shader.per_sample { ", @builtin(sample_index) sample: u32" } else { "" };
    let signature = format!("@fragment\nfn fragment(in: Varyings{sample})");
    // WGSL has no empty structs.
    let fragment = match outputs.is_empty() {
        true => format!("{signature} {{}}"),
        false => format!(
            "struct Outputs {{\n{outputs}}}\n\n\
             {signature} -> Outputs {{\n    var out: Outputs;\n{fragment}    return out;\n}}"
        ),
    };
    format!(
        "{enable}@group(0) @binding(0) var table: texture_2d<u32>;

fn entry(index: u32) -> vec4u {{
    let width = textureDimensions(table).x;
    return textureLoad(table, vec2u(index % width, index / width), 0);
}}

struct Varyings {{
    @builtin(position) position: vec4f,
{varyings}}}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {{
    var out: Varyings;
    out.position = vec4f(vec2f({corner}) * 2.0 - 1.0, 0.0, 1.0);
{vertex}    return out;
}}

{fragment}
"
    )
}

/// The width and height of [`fetch_wgsl`]'s workgroups.
pub const FETCH_GROUP_SIDE: u32 = 8;

/// A compute shader that copies every sample of the texture at binding 0 to the buffer at binding 1.
pub fn fetch_wgsl(scalar: Scalar) -> String {
    let component = component_type(scalar);
    format!(
        "@group(0) @binding(0) var image: texture_multisampled_2d<{component}>;
@group(0) @binding(1) var<storage, read_write> fetched: array<vec4u>;

@compute @workgroup_size({FETCH_GROUP_SIDE}, {FETCH_GROUP_SIDE})
fn fetch(@builtin(global_invocation_id) pixel: vec3u) {{
    let size = textureDimensions(image);
    let samples = textureNumSamples(image);
    if all(pixel.xy < size) {{
        for (var sample = 0u; sample < samples; sample++) {{
            let index = (pixel.y * size.x + pixel.x) * samples + sample;
            fetched[index] = bitcast<vec4u>(textureLoad(image, pixel.xy, sample));
        }}
    }}
}}
"
    )
}
