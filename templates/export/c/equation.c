
            .srcColorBlendFactor = VK_BLEND_FACTOR_{{ equation.src_color_blend_factor|fmt("{:?}") }},
            .dstColorBlendFactor = VK_BLEND_FACTOR_{{ equation.dst_color_blend_factor|fmt("{:?}") }},
            .colorBlendOp = VK_BLEND_OP_{{ equation.color_blend_op|fmt("{:?}") }},
            .srcAlphaBlendFactor = VK_BLEND_FACTOR_{{ equation.src_alpha_blend_factor|fmt("{:?}") }},
            .dstAlphaBlendFactor = VK_BLEND_FACTOR_{{ equation.dst_alpha_blend_factor|fmt("{:?}") }},
            .alphaBlendOp = VK_BLEND_OP_{{ equation.alpha_blend_op|fmt("{:?}") }},
