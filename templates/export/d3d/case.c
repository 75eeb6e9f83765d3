// ==== The case ====

#define DEFAULT_ENTRY { \
{%- for (field, value) in spelling.default_fields() %}
    .{{ field }} = {{ value }}, \
{%- endfor %}
}

static const {{ spelling.prefix() }}_BLEND_DESC{{ spelling.revision() }} descs[] = {
{%- for desc in tables.descs.values %}
    [{{ loop.index0 }}] = {
        .AlphaToCoverageEnable = {{ self::flag(desc.AlphaToCoverageEnable) }},
        .IndependentBlendEnable = {{ self::flag(desc.IndependentBlendEnable) }},
        {%- for entry in desc.RenderTarget %}
        {%- if self::is_default(entry) %}
        .RenderTarget[{{ loop.index0 }}] = DEFAULT_ENTRY,
        {%- else %}
        .RenderTarget[{{ loop.index0 }}] = {
            {%- for (field, value) in spelling.fields(entry) %}
            .{{ field }} = {{ value }},
            {%- endfor %}
        },
        {%- endif %}
        {%- endfor %}
    },
{%- else %}
    { 0 }, // No draw uses it.
{%- endfor %}
};
{%- if self.is_12() %}

static const struct layout {
    UINT NumRenderTargets, samples;
    DXGI_FORMAT RTVFormats[8], DSVFormat;
} layout = {
    .NumRenderTargets = {{ layout.count }}, .samples = {{ layout.samples }},
    {%- for format in layout.formats %}
    {%- if let Some(format) = format %}
    .RTVFormats[{{ loop.index0 }}] = DXGI_FORMAT_{{ format }},
    {%- endif %}
    {%- endfor %}
    {%- if let Some(format) = layout.depth %}
    .DSVFormat = DXGI_FORMAT_{{ format }},
    {%- endif %}
};

static const struct pipeline_state {
    const D3D12_BLEND_DESC *BlendState;
    UINT SampleMask;
    int vertex_shader, pixel_shader;
    D3D12_DEPTH_STENCIL_DESC DepthStencilState;
} pipeline_states[] = {
{%- for pipeline in tables.pipelines.values %}
    [{{ loop.index0 }}] = { &descs[{{ pipeline.desc }}], .SampleMask = {{ pipeline.sample_mask|fmt("{:#x}") }}, .vertex_shader = {{ pipeline.shaders[0] }}, .pixel_shader = {{ pipeline.shaders[1] }}
        {%- if let Some(state) = pipeline.depth %},
        .DepthStencilState = {{ self::depth_desc(spelling, state) }}{% endif %} },
{%- else %}
    { .BlendState = &descs[0] }, // No draw uses it.
{%- endfor %}
};
{%- endif %}
{%- if let Job::Draw(repro, lines) = job %}

enum { WIDTH = {{ repro.program.width }}, HEIGHT = {{ repro.program.height }}, SAMPLES = {{ repro.program.samples }}, SLOTS = {{ repro.program.attachments.len() }}, DEPTH = 8 };
#define EACH_TARGET(slot) for (int slot = 0; slot < {{ repro.program.slot_count() }}; slot++) if (targets[slot].format)

// The render targets by slot, and at DEPTH the depth target. Bits and channels that a format leaves unused are given junk, which nothing may read.
static const struct target {
    DXGI_FORMAT format, texture_format;
    DXGI_FORMAT fetch_format; // The view through which a shader reads each sample of a multisampled one.
    int fetch_shaders[2];
    bool blended, cleared;
    FLOAT clear[4];
    const uint8_t *texels; // Copied in, row by row. One texel alone fills the texture.
    int texel_count;
    enum { AS_UNORM, AS_SNORM, AS_UINT, AS_SINT, AS_FLOAT } encoding;
    int bytes, bits[4], shifts[4]; // Of a texel, and of its R, G, B and A.
} targets[9] = {
{%- for target in repro.targets %}
    [{{ target.slot }}] = {
        .format = DXGI_FORMAT_{{ target.format }}, .texture_format = DXGI_FORMAT_{{ direct3d::texture_format(*target.format, *repro.program.samples).1 }},
        {%- for (slot, shaders) in tables.fetches if *slot == target.slot %}
        .fetch_format = DXGI_FORMAT_{{ direct3d::fetch_format(*target.format) }}, .fetch_shaders = { {{ shaders[0] }}, {{ shaders[1] }} },
        {%- endfor %}
        .blended = {{ target.is_blended && target.format.is_blendable() }},
        {%- if let Some(clear) = target.clear %}
        .cleared = true, .clear = { {{ self::clear_colour(target, clear) }} },
        {%- else if !target.texels.is_empty() %}
        .texels = (const uint8_t[]){
            {%- for texel in target.texels %}
            {{ texel }}
            {%- endfor %}
        },
        .texel_count = {{ target.texels.len() }},
        {%- endif %}
        .encoding = AS_{{ target.encoding()|upper }}, .bytes = {{ target.format.bytes() }}, .bits = { {{ text::list(target.bits()) }} }, .shifts = { {{ text::list(target.format.shifts()) }} },
    },
{%- endfor %}
};

// The bits of what the shaders output. They read it as `Buffer<uint4> colours : register(t0)`.
static const uint32_t colours[][4] = {
{%- for entry in repro.colours() %}
    { {{ text::bits(*entry.colour) }} }, // {{ text::values(*entry.colour, *entry.scalar) }}{% if let Some(reader) = entry.reader %}: {{ reader }}{% endif %}
{%- else %}
    { 0 }, // No shader reads it.
{%- endfor %}
};

{% include "export/expected.c" %}

// These make one call each, and have its name. They are not static, since a case need not use them all.
{%- if self.is_12() %}
void set_pipeline(int index);
void set_blend_factor(const FLOAT factor[4]);
{%- else %}
void set_shaders(int vertex_shader, int pixel_shader);
void set_blend_state(const D3D11_BLEND_DESC1 *desc, const FLOAT factor[4], UINT sample_mask);
void set_depth_state(const D3D11_DEPTH_STENCIL_DESC *desc);
{%- endif %}
void set_viewport(int x, int y, int width, int height, FLOAT depth);
void set_scissor(int x, int y, int width, int height);
void draw_strip(UINT vertices, UINT instances);
// Sets `uint4 addresses[8] : register(b0)`: for each output, its index in colours[] at pixel (0, 0), and the step for
// each column, row and sample.
void set_addresses(const UINT addresses[8][4]);
void begin(void); // Binds the targets, and sets what no draw changes.
void break_pass(void); // Makes the runtime end its render pass. State outlasts it.
void next_command_list(void);

// Each draw fills its viewport, at the near depth, less what is scissored.
static void draws(void)
{
{%- for line in lines %}
    {{ line }}
{%- endfor %}
}
{%- endif %}
{%- if self.is_12() || matches!(self.job, Job::Draw(..)) %}

// ==== The shaders, as shader model 4.1 bytecode ====
{%- for shader in tables.shaders.values %}
{% for line in shader.meaning %}
// {{ line }}
{%- endfor %}
static const uint32_t shader_{{ loop.index0 }}[] = {
    {%- for line in shader.lines %}
    {{ line }}
    {%- endfor %}
};
{%- endfor %}

static const struct { const void *code; size_t size; } shaders[] = {
{%- for shader in tables.shaders.values %}
    { shader_{{ loop.index0 }}, sizeof shader_{{ loop.index0 }} },
{%- else %}
    { NULL, 0 },
{%- endfor %}
};
{%- endif %}
