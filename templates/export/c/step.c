
    // {{ step.name }}
    {%- if step.boundary != Boundary::None %}
    vkCmdEndRenderPass(cmd);
    {%- if step.boundary == Boundary::CommandBuffer %}
    next_command_buffer();
    {%- endif %}
    begin_pass(later_pass);
    {%- endif %}
    {%- if let Some(pipeline) = step.pipeline %}
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipelines[{{ pipeline }}]);
    {%- endif %}
    {%- if let Some(slots) = step.blend_enables %}
    EXT(vkCmdSetColorBlendEnableEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkBool32[]){
        {%- for enable in slots.values %} {{ self::flag(enable) }}{% if !loop.last %},{% endif %}{% endfor %} });
    {%- endif %}
    {%- if let Some(slots) = step.equations %}
    EXT(vkCmdSetColorBlendEquationEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkColorBlendEquationEXT[]){
        {%- for equation in slots.values %}
        {
            {%- include "equation.c" %}
        },
        {%- endfor %}
    });
    {%- endif %}
    {%- if let Some(slots) = step.write_masks %}
    EXT(vkCmdSetColorWriteMaskEXT)(cmd, {{ slots.first }}, {{ slots.values.len() }}, (const VkColorComponentFlags[]){
        {%- for mask in slots.values %}
        {{ self::write_mask(mask) }},
        {%- endfor %}
    });
    {%- endif %}
    {%- if let Some(enable) = step.logic_op_enable %}
    EXT(vkCmdSetLogicOpEnableEXT)(cmd, {{ self::flag(enable) }});
    {%- endif %}
    {%- if let Some(op) = step.logic_op %}
    EXT(vkCmdSetLogicOpEXT)(cmd, VK_LOGIC_OP_{{ op|fmt("{:?}") }});
    {%- endif %}
    {%- if let Some(constants) = step.blend_constants %}
    vkCmdSetBlendConstants(cmd, (VkClearColorValue){{ self::colour(constants, Scalar::Float) }}.float32);
    {%- endif %}
    {%- if step.sets_samples %}
    EXT(vkCmdSetRasterizationSamplesEXT)(cmd, SAMPLES);
    {%- endif %}
    {%- if let Some(mask) = step.sample_mask %}
    EXT(vkCmdSetSampleMaskEXT)(cmd, SAMPLES, &(VkSampleMask){ {{ mask|fmt("{:#x}") }} });
    {%- endif %}
    {%- if let Some(enable) = step.alpha_to_coverage %}
    EXT(vkCmdSetAlphaToCoverageEnableEXT)(cmd, {{ self::flag(enable) }});
    {%- endif %}
    {%- if let Some(rect) = step.viewport %}
    vkCmdSetViewport(cmd, 0, 1, &(VkViewport){ {{ rect.x }}, {{ rect.y }}, {{ rect.width }}, {{ rect.height }}, 0, 1 });
    {%- endif %}
    {%- if let Some(rect) = step.scissor %}
    vkCmdSetScissor(cmd, 0, 1, &(VkRect2D){ { {{ rect.x }}, {{ rect.y }} }, { {{ rect.width }}, {{ rect.height }} } });
    {%- endif %}
    {%- if let Some(slots) = step.addresses %}
    vkCmdPushConstants(cmd, draw_layout, draw_stages, {{ slots.first * 16 }}, {{ slots.values.len() * 16 }}, (const int32_t[{{ slots.values.len() }}][4]){
        {%- for address in slots.significant() %} { {{ address.origin.cast_signed() }}, {{ address.per_column }}, {{ address.per_row }}, {{ address.per_sample }} }{% if !loop.last %},{% endif %}{% endfor %} });
    {%- endif %}
    vkCmdDraw(cmd, 4, 1, 0, 0);
