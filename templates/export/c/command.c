{%- match command %}
{%- when Command::Label(call) %}

    // {{ self::call_name(call) }}
{%- when Command::BeginFirstPass %}
    begin_pass(first_pass);
{%- when Command::BeginLaterPass %}
    begin_pass(later_pass);
{%- when Command::EndPass %}
    vkCmdEndRenderPass(cmd);
{%- when Command::NextCommandBuffer %}
    next_command_buffer();
{%- when Command::BindPipeline(key) %}
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines[{{ pipelines.number_of(key) }}]);
{%- when Command::SetColorBlendEnable(slots) %}
    EXT(vkCmdSetColorBlendEnableEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkBool32[]){
        {%- for target in slots.values %} {{ self::flag(target.blend_enable) }}{% if !loop.last %},{% endif %}{% endfor %} });
{%- when Command::SetColorBlendEquation(slots) %}
    EXT(vkCmdSetColorBlendEquationEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkColorBlendEquationEXT[]){
        {%- for target in slots.values %}
        {
            {%- let equation = conv::equation(target) %}
            {%- include "equation.c" %}
        },
        {%- endfor %}
    });
{%- when Command::SetColorWriteMask(slots) %}
    EXT(vkCmdSetColorWriteMaskEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkColorComponentFlags[]){
        {%- for target in slots.values %}
        {{ self::write_mask(&conv::write_mask(target)) }},
        {%- endfor %}
    });
{%- when Command::SetLogicOpEnable(enable) %}
    EXT(vkCmdSetLogicOpEnableEXT)(cmd, {{ self::flag(enable) }});
{%- when Command::SetLogicOp(op) %}
    EXT(vkCmdSetLogicOpEXT)(cmd, VK_LOGIC_OP_{{ conv::logic_op(**op)|fmt("{:?}") }});
{%- when Command::SetBlendConstants(constants) %}
    vkCmdSetBlendConstants(cmd, (VkClearColorValue){{ self::colour(constants, Scalar::Float) }}.float32);
{%- when Command::SetRasterizationSamples %}
    EXT(vkCmdSetRasterizationSamplesEXT)(cmd, SAMPLES);
{%- when Command::SetSampleMask(mask) %}
    EXT(vkCmdSetSampleMaskEXT)(cmd, SAMPLES, &(VkSampleMask){ {{ mask|fmt("{:#x}") }} });
{%- when Command::SetAlphaToCoverageEnable(enable) %}
    EXT(vkCmdSetAlphaToCoverageEnableEXT)(cmd, {{ self::flag(enable) }});
{%- when Command::SetAlphaToOneEnable(enable) %}
    EXT(vkCmdSetAlphaToOneEnableEXT)(cmd, {{ self::flag(enable) }});
{%- when Command::SetColorWriteEnable { enables, slots } %}
    EXT(vkCmdSetColorWriteEnableEXT)(cmd, {{ slots }}, (const VkBool32[]){ {{ self::write_enables(enables, **slots) }} });
{%- when Command::SetViewport(rect) %}
    vkCmdSetViewport(cmd, 0, 1, &(VkViewport){ {{ rect.x }}, {{ rect.y }}, {{ rect.width }}, {{ rect.height }}, {{ rect.near()|fmt("{:?}") }}f, 1 });
{%- when Command::SetScissor(rect) %}
    vkCmdSetScissor(cmd, 0, 1, &(VkRect2D){ { {{ rect.x }}, {{ rect.y }} }, { {{ rect.width }}, {{ rect.height }} } });
{%- when Command::PushAddresses(slots) %}
    vkCmdPushConstants(cmd, draw_layout, draw_stages, {{ slots.first * 16 }}, {{ slots.values.len() * 16 }}, (const int32_t[{{ slots.values.len() }}][4]){
        {%- for address in self::significant(slots.values) %} { {{ address.origin.cast_signed() }}, {{ address.per_column }}, {{ address.per_row }}, {{ address.per_sample }} }{% if !loop.last %},{% endif %}{% endfor %} });
{%- when Command::Draw(strip) %}
    vkCmdDraw(cmd, {{ strip.vertices }}, {{ strip.instances }}, 0, 0);
{%- endmatch %}
