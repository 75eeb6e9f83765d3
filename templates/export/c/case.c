// ==== The case ====

enum { WIDTH = {{ repro.program.width }}, HEIGHT = {{ repro.program.height }}, SLOTS = {{ repro.program.attachments.len() }}, DEPTH = 8 };
#define SAMPLES VK_SAMPLE_COUNT_{{ repro.program.samples }}_BIT

// The colour attachments by slot, and at DEPTH that of depth. A slot with no format is VK_ATTACHMENT_UNUSED.
static const struct target {
    VkFormat format;
    bool blended;
    VkAttachmentLoadOp loadOp;
    VkClearColorValue clear;
    const uint8_t *texels; // Copied in, row by row. One texel alone fills the image.
    int texel_count;
    enum { AS_UNORM, AS_SNORM, AS_UINT, AS_SINT, AS_FLOAT } encoding;
    int bytes, bits[4], shifts[4]; // Of a texel, and of its R, G, B and A.
    {%- if repro.is_multisampled() %}
    VkFormat fetch_format; // The view through which a compute shader reads each sample.
    int fetch_shader;
    {%- endif %}
} targets[9] = {
{%- for target in repro.targets %}
    [{{ target.slot }}] = {
        .format = {{ self::format_name(target.format) }},
        .blended = {{ target.is_blended }},
        {%- if let Some(clear) = target.clear %}
        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
        .clear = {{ self::colour(clear, target.format.scalar()) }},
        {%- else if target.texels.is_empty() %}
        .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
        {%- else %}
        .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
        .texels = (const uint8_t[]){
            {%- for texel in target.texels %}
            {{ texel }}
            {%- endfor %}
        },
        .texel_count = {{ target.texels.len() }},
        {%- endif %}
        .encoding = AS_{{ target.encoding()|upper }}, .bytes = {{ target.format.bytes() }}, .bits = { {{ text::list(target.bits()) }} }, .shifts = { {{ text::list(target.format.shifts()) }} },
        {%- if let Some(module) = fetch_modules.get(target.slot) %}
        .fetch_format = {{ self::format_name(target.linear_format) }}, .fetch_shader = {{ module }},
        {%- endif %}
    },
{%- endfor %}
};

// What the fragment shaders output. They read it from a storage buffer.
static const VkClearColorValue colours[] = {
{%- for entry in repro.colours() %}
    {{ self::colour(entry.colour, *entry.scalar) }},{% if let Some(reader) = entry.reader %} // {{ reader }}{% endif %}
{%- else %}
    { .uint32 = { 0 } }, // No shader reads it.
{%- endfor %}
};
{%- if !pipelines.values.is_empty() %}

// The pipelines. Where state is dynamic, draws() sets it and the value here is ignored.
static const struct pipeline_state {
    VkPipelineColorBlendAttachmentState attachments[8];
    VkClearColorValue blendConstants;
    VkBool32 logicOpEnable;
    VkLogicOp logicOp;
    VkSampleMask sampleMask;
    VkBool32 alphaToCoverageEnable, alphaToOneEnable, sampleShadingEnable;
    VkBool32 depthTestEnable, depthWriteEnable;
    VkCompareOp depthCompareOp;
    {%- if needs.rare.write_enables %}
    VkBool32 colorWriteEnables[8];
    {%- endif %}
    uint32_t dynamicStateCount;
    VkDynamicState dynamicStates[13];
    int vertex_shader, fragment_shader;
} pipeline_states[] = {
{%- for pipeline in pipelines.values %}
    [{{ loop.index0 }}] = {
        {%- for attachment in pipeline.attachments %}
        .attachments[{{ loop.index0 }}] = {
            .blendEnable = {% if attachment.blend_enable == 0 %}VK_FALSE{% else %}VK_TRUE{% endif %},
            {%- let equation = attachment %}
            {%- include "equation.c" %}
            .colorWriteMask = {{ self::write_mask(attachment.color_write_mask) }},
        },
        {%- endfor %}
        .blendConstants = {{ self::colour(pipeline.key.baked.blend_factor, Scalar::Float) }},
        .logicOpEnable = {{ self::flag(pipeline.key.baked.logic_op_enable) }},
        .logicOp = VK_LOGIC_OP_{{ conv::logic_op(*pipeline.key.baked.logic_op)|fmt("{:?}") }},
        .sampleMask = {{ pipeline.key.baked.sample_mask|fmt("{:#x}") }},
        .alphaToCoverageEnable = {{ self::flag(pipeline.key.baked.alpha_to_coverage) }},
        {%- if needs.rare.alpha_to_one %}
        .alphaToOneEnable = {{ self::flag(pipeline.key.baked.alpha_to_one) }},
        {%- endif %}
        {%- if needs.rare.write_enables %}
        .colorWriteEnables = { {{ self::write_enables(pipeline.key.baked.write_enables, pipeline.attachments.len()) }} },
        {%- endif %}
        {%- if repro.program.depth.is_some() %}
        {%- let depth = conv::depth_state(*pipeline.key.baked.depth) %}
        .depthTestEnable = {% if depth.depth_test_enable == 0 %}VK_FALSE{% else %}VK_TRUE{% endif %},
        .depthWriteEnable = {{ self::flag(pipeline.key.baked.depth.write) }},
        .depthCompareOp = VK_COMPARE_OP_{{ depth.depth_compare_op|fmt("{:?}") }},
        {%- endif %}
        .sampleShadingEnable = {{ self::flag(pipeline.key.shader.per_sample) }},
        .dynamicStateCount = {{ pipeline.dynamic_states.len() }},
        .dynamicStates = {
            {%- for state in pipeline.dynamic_states %}
            VK_DYNAMIC_STATE_{{ state|fmt("{:?}") }},
            {%- endfor %}
        },
        .vertex_shader = {{ pipeline.vertex }}, .fragment_shader = {{ pipeline.fragment }},
    },
{%- endfor %}
};
static VkPipeline pipelines[COUNT(pipeline_states)];
{%- endif %}

{% include "export/expected.c" %}

static VkDevice device;
static VkCommandBuffer cmd;
static VkRenderPass first_pass, later_pass; // The later one loads every attachment.
static VkPipelineLayout draw_layout;
static const VkShaderStageFlags draw_stages = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;
static void begin_pass(VkRenderPass pass);
{%- if self.command_buffers() > 1 %}
static void next_command_buffer(void);
{%- endif %}

// Each draw fills its viewport, at the near depth, less what is scissored. Its push constants give each output's
// index in colours[] at pixel (0, 0), and the step for each column, row and sample.
static void draws(void)
{
{%- for command in commands %}
{%- include "command.c" %}
{%- endfor %}
}
