// ==== Shaders: SPIR-V, each after GLSL that does the same ====
{%- for module in modules %}

/*
#version 450
{%- match module.stage %}
{%- when Stage::Vertex(shader) %}
{%- if shader.source == ColourSource::Varying %}
{%- include "resources.glsl" %}
{%- for (index, _) in shader.declared_outputs() %}
layout(location = {{ index }}) out uvec4 varying{{ index }};
{%- endfor %}
{%- endif %}
{%- if shader.passes_quad() %}
layout(location = 0) out uint quad;
{%- else if shader.join != Join::None %}
uint quad;
{%- endif %}
void main() {
{%- if shader.join == Join::Primitive %}
    ivec2 corner = ivec2({{ Strip::CORNERS[0]|fmt("{:#x}") }}, {{ Strip::CORNERS[1]|fmt("{:#x}") }}) >> (gl_VertexIndex & 7) & 1;
    gl_Position = vec4(corner * 2 - 1, 0, 1);
    quad = gl_VertexIndex >> 3;
{%- else %}
    gl_Position = vec4((gl_VertexIndex & 1) != 0 ? 1 : -1, (gl_VertexIndex & 2) != 0 ? 1 : -1, 0, 1);
{%- endif %}
{%- if shader.join == Join::Instance %}
    quad = gl_InstanceIndex;
{%- endif %}
{%- for (index, _) in shader.declared_outputs() if shader.source == ColourSource::Varying %}
    varying{{ index }} = colours[addresses[{{ index }}].x{% if shader.join != Join::None %} + quad{% endif %}];
{%- endfor %}
}
{%- when Stage::Fragment(shader) %}
// The SPIR-V also declares SignedZeroInfNanPreserve, which is taken out if the device lacks it.
{%- if shader.source == ColourSource::Buffer %}
{%- include "resources.glsl" %}
{%- if shader.passes_quad() %}
layout(location = 0) flat in uint quad;
{%- endif %}
uvec4 colour(uvec4 address) {
    uint index = address.x + uint(gl_FragCoord.x) * address.y + uint(gl_FragCoord.y) * address.z
        {%- if shader.per_sample %} + gl_SampleID * address.w{% endif %}{% if shader.passes_quad() %} + quad{% endif %};
    return colours[index < colours.length() ? index : 0];
}
{%- endif %}
{%- for (index, scalar) in shader.declared_outputs() %}
{%- if shader.source == ColourSource::Varying %}
layout(location = {{ index }}) flat in uvec4 varying{{ index }};
{%- endif %}
layout(location = {% if shader.dual_source && index < 2 %}0, index = {% endif %}{{ index }}) out {{ self::glsl_output(shader, *index, *scalar).0 }} output{{ index }};
{%- endfor %}
void main() {
{%- for (index, scalar) in shader.declared_outputs() %}
    {%- let swizzle = self::glsl_output(shader, *index, *scalar).1 %}
    output{{ index }} = {{ self::glsl_from_bits(*scalar) }}
    {%- match shader.source %}
    {%- when ColourSource::Buffer %}(colour(addresses[{{ index }}])){{ swizzle }};
    {%- when ColourSource::Varying %}(varying{{ index }}){{ swizzle }};
    {%- when ColourSource::Constant %}
    {%- let constant = self::constant(shader, *index) -%}
    (uvec4({{ text::bits(*constant) }})){{ swizzle }}; // {{ text::values(*constant, *scalar) }}
    {%- endmatch %}
{%- endfor %}
{%- if shader.discards %}
    if ({% if matches!(shader.outputs[0], Some(Scalar::Float)) %}floatBitsToUint{% else %}uint{% endif %}(output0.a) == 0u) discard;
{%- endif %}
{%- if let Some(bits) = shader.depth %}
    gl_FragDepth = {{ f32::from_bits(**bits)|fmt("{:?}") }};
{%- endif %}
{%- if let Some(coverage) = shader.coverage %}
    gl_SampleMask[0] = {{ coverage|fmt("{:#x}") }};
{%- endif %}
}
{%- when Stage::Fetch(scalar) %}
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = {{ self::FETCH_GROUP_SIDE }}, local_size_y = {{ self::FETCH_GROUP_SIDE }}) in;
layout(binding = 0) buffer Fetched { {{ self::glsl_prefix(**scalar) }}vec4 fetched[]; };
layout(binding = 1) uniform {{ self::glsl_prefix(**scalar) }}texture2DMS image;
layout(push_constant) uniform Size { uint width, height, samples; };
void main() {
    uvec3 at = gl_GlobalInvocationID;
    if (at.x < width && at.y < height)
        fetched[(at.y * width + at.x) * samples + at.z] = texelFetch(image, ivec2(at.xy), int(at.z));
}
{%- endmatch %}
*/
static const uint32_t shader_{{ loop.index0 }}[] = {
{%- for line in module.lines %}
    {{ line }}
{%- endfor %}
};
{%- endfor %}

static const struct shader { const uint32_t *code; int words; } shaders[] = {
{%- for _ in modules %}
    { shader_{{ loop.index0 }}, COUNT(shader_{{ loop.index0 }}) },
{%- endfor %}
};
