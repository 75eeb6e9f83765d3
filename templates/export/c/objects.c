// ==== Objects, which last until the program exits ====

struct buffer { VkBuffer handle; uint8_t *bytes; };
// A use of an image, as a barrier names it.
struct use { VkPipelineStageFlags stage; VkAccessFlags access; VkImageLayout layout; };

static VkImage images[9];
static struct buffer results[9];
{%- if repro.is_multisampled() %}
static VkPipelineLayout fetch_layout;
static VkPipeline fetch_pipelines[9];
static VkDescriptorSet fetch_sets[9];
{%- else %}
static struct buffer uploads[9];
{%- endif %}
static VkDescriptorPool descriptor_pool;
static VkDescriptorSet colour_set;
static VkFramebuffer framebuffer;
static VkCommandPool command_pool;

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu, &memory);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & flags) != flags)
        require(++type < memory.memoryTypeCount, "a suitable memory type");
    VkMemoryAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type };
    VkDeviceMemory allocation;
    CHECK(vkAllocateMemory(device, &info, NULL, &allocation));
    return allocation;
}

static struct buffer create_buffer(VkDeviceSize size)
{
    struct buffer buffer;
    VkMemoryRequirements needs;
    VkBufferCreateInfo info = { .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT };
    CHECK(vkCreateBuffer(device, &info, NULL, &buffer.handle));
    vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device, buffer.handle, memory, 0));
    void *bytes;
    CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &bytes));
    buffer.bytes = bytes;
    return buffer;
}

static VkImage create_image(const struct target *target)
{
    VkImage image;
    VkMemoryRequirements needs;
    VkImageCreateInfo info = { .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .flags = image_flags(target),
        .imageType = VK_IMAGE_TYPE_2D, .format = target->format, .extent = { WIDTH, HEIGHT, 1 },
        .mipLevels = 1, .arrayLayers = 1, .samples = SAMPLES, .usage = image_usage(target) };
    CHECK(vkCreateImage(device, &info, NULL, &image));
    vkGetImageMemoryRequirements(device, image, &needs);
    CHECK(vkBindImageMemory(device, image, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    return image;
}

static VkImageView create_view(VkImage image, VkFormat format)
{
    VkImageView view;
    VkImageViewCreateInfo info = { .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format, .subresourceRange = { aspect(format), 0, 1, 0, 1 } };
    CHECK(vkCreateImageView(device, &info, NULL, &view));
    return view;
}

static struct use drawn(int slot)
{
    if (slot == DEPTH)
        return (struct use){ VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT,
            VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL };
    return (struct use){ VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL };
}

static VkRenderPass create_pass(bool is_first)
{
    VkSubpassDependency after_earlier = { .srcSubpass = VK_SUBPASS_EXTERNAL };
    VkAttachmentDescription attachments[9];
    VkAttachmentReference references[9];
    uint32_t count = 0;
    for (int slot = 0; slot <= DEPTH; slot++)
        references[slot] = (VkAttachmentReference){ VK_ATTACHMENT_UNUSED, drawn(slot).layout };
    EACH_TARGET(slot) {
        references[slot].attachment = count;
        attachments[count++] = (VkAttachmentDescription){ .format = targets[slot].format, .samples = SAMPLES,
            .loadOp = is_first ? targets[slot].loadOp : VK_ATTACHMENT_LOAD_OP_LOAD, .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
            .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE, .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
            .initialLayout = drawn(slot).layout, .finalLayout = drawn(slot).layout };
        after_earlier.srcStageMask = after_earlier.dstStageMask |= drawn(slot).stage;
        after_earlier.srcAccessMask = after_earlier.dstAccessMask |= drawn(slot).access;
    }
    VkRenderPassCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
        .attachmentCount = count,
        .pAttachments = attachments,
        .subpassCount = 1,
        .pSubpasses = &(VkSubpassDescription){ .colorAttachmentCount = SLOTS, .pColorAttachments = references,
            .pDepthStencilAttachment = targets[DEPTH].format ? &references[DEPTH] : NULL },
        .dependencyCount = 1,
        .pDependencies = &after_earlier,
    };
    VkRenderPass pass;
    CHECK(vkCreateRenderPass(device, &info, NULL, &pass));
    return pass;
}

// Push constants, a storage buffer at binding 0 and, for a compute shader, an image at binding 1.
static VkPipelineLayout create_layout(VkShaderStageFlags stages, VkDescriptorSetLayout *set_layout)
{
    VkDescriptorSetLayoutBinding bindings[] = {
        { 0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, stages, NULL },
        { 1, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1, stages, NULL },
    };
    VkDescriptorSetLayoutCreateInfo set_info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = stages == VK_SHADER_STAGE_COMPUTE_BIT ? 2 : 1, .pBindings = bindings };
    CHECK(vkCreateDescriptorSetLayout(device, &set_info, NULL, set_layout));
    VkPipelineLayoutCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
        .pSetLayouts = set_layout, .pushConstantRangeCount = 1, .pPushConstantRanges = &(VkPushConstantRange){ stages, 0, 128 } };
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device, &info, NULL, &layout));
    return layout;
}

static VkDescriptorSet create_set(VkDescriptorSetLayout layout, struct buffer buffer)
{
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = descriptor_pool, .descriptorSetCount = 1, .pSetLayouts = &layout };
    CHECK(vkAllocateDescriptorSets(device, &info, &set));
    VkWriteDescriptorSet write = { .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &(VkDescriptorBufferInfo){ buffer.handle, 0, VK_WHOLE_SIZE } };
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    return set;
}
{%- if !modules.is_empty() %}

static VkPipelineShaderStageCreateInfo create_stage(VkShaderStageFlagBits stage, int index)
{
    static VkShaderModule modules[COUNT(shaders)];
    if (!modules[index]) {
        const uint32_t *from = shaders[index].code, *end = from + shaders[index].words;
        uint32_t *code = malloc(shaders[index].words * sizeof *code);
        require(code, "more memory");
        size_t words = 0;
        // After five words of header, each instruction starts with its length and opcode.
        for (uint32_t length = 5; from < end; from += length, length = from < end ? *from >> 16 : 0) {
            uint32_t op = *from & 0xffff;
            bool asks_to_preserve = op == 10 || (op == 17 && from[1] == 4466) || (op == 16 && from[2] == 4461);
            if (preserves_specials || !asks_to_preserve) {
                memcpy(code + words, from, length * sizeof *code);
                words += length;
            }
        }
        VkShaderModuleCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = words * sizeof *code, .pCode = code };
        CHECK(vkCreateShaderModule(device, &info, NULL, &modules[index]));
        free(code);
    }
    return (VkPipelineShaderStageCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = stage, .module = modules[index], .pName = "main" };
}
{%- endif %}
{%- if needs.ignores_second_source %}

// The case names the second source only where it is ignored, yet that takes dualSrcBlend.
static void use_first_source(VkBlendFactor *factor)
{
    switch (*factor) {
    case VK_BLEND_FACTOR_SRC1_COLOR: *factor = VK_BLEND_FACTOR_SRC_COLOR; break;
    case VK_BLEND_FACTOR_SRC1_ALPHA: *factor = VK_BLEND_FACTOR_SRC_ALPHA; break;
    case VK_BLEND_FACTOR_ONE_MINUS_SRC1_COLOR: *factor = VK_BLEND_FACTOR_ONE_MINUS_SRC_COLOR; break;
    case VK_BLEND_FACTOR_ONE_MINUS_SRC1_ALPHA: *factor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA; break;
    default: break;
    }
}
{%- endif %}
{%- if !pipelines.values.is_empty() %}

static VkPipeline create_pipeline(struct pipeline_state state)
{
    {%- if needs.ignores_second_source %}
    for (int slot = 0; slot < SLOTS && !features.dualSrcBlend; slot++) {
        use_first_source(&state.attachments[slot].srcColorBlendFactor);
        use_first_source(&state.attachments[slot].dstColorBlendFactor);
        use_first_source(&state.attachments[slot].srcAlphaBlendFactor);
        use_first_source(&state.attachments[slot].dstAlphaBlendFactor);
    }
    {%- endif %}
    VkPipelineColorBlendStateCreateInfo blend = { .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .logicOpEnable = state.logicOpEnable, .logicOp = state.logicOp, .attachmentCount = SLOTS, .pAttachments = state.attachments };
    {%- if needs.rare.write_enables %}
    blend.pNext = &(VkPipelineColorWriteCreateInfoEXT){ .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_WRITE_CREATE_INFO_EXT,
        .attachmentCount = SLOTS, .pColorWriteEnables = state.colorWriteEnables };
    {%- endif %}
    memcpy(blend.blendConstants, &state.blendConstants, sizeof blend.blendConstants);
    VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = (VkPipelineShaderStageCreateInfo[]){ create_stage(VK_SHADER_STAGE_VERTEX_BIT, state.vertex_shader),
            create_stage(VK_SHADER_STAGE_FRAGMENT_BIT, state.fragment_shader) },
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO },
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
            .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP },
        .pViewportState = &(VkPipelineViewportStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
            .viewportCount = 1, .scissorCount = 1 },
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
            .lineWidth = 1 },
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
            .rasterizationSamples = SAMPLES, .sampleShadingEnable = state.sampleShadingEnable, .minSampleShading = state.sampleShadingEnable,
            .pSampleMask = &state.sampleMask, .alphaToCoverageEnable = state.alphaToCoverageEnable, .alphaToOneEnable = state.alphaToOneEnable },
        .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
            .depthTestEnable = state.depthTestEnable, .depthWriteEnable = state.depthWriteEnable, .depthCompareOp = state.depthCompareOp },
        .pColorBlendState = &blend,
        .pDynamicState = &(VkPipelineDynamicStateCreateInfo){ .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
            .dynamicStateCount = state.dynamicStateCount, .pDynamicStates = state.dynamicStates },
        .layout = draw_layout,
        .renderPass = later_pass,
    };
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}
{%- endif %}

static void create_objects(void)
{
    VkCommandPoolCreateInfo pool_info = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = queue_family };
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &command_pool));
    VkDescriptorPoolCreateInfo descriptor_info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 10, .poolSizeCount = 2,
        .pPoolSizes = (VkDescriptorPoolSize[]){ { VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 10 }, { VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 9 } } };
    CHECK(vkCreateDescriptorPool(device, &descriptor_info, NULL, &descriptor_pool));
    VkDescriptorSetLayout set_layout;
    draw_layout = create_layout(draw_stages, &set_layout);
    struct buffer colour_buffer = create_buffer(sizeof colours);
    memcpy(colour_buffer.bytes, colours, sizeof colours);
    colour_set = create_set(set_layout, colour_buffer);
    {%- if repro.is_multisampled() %}
    fetch_layout = create_layout(VK_SHADER_STAGE_COMPUTE_BIT, &set_layout);
    {%- endif %}

    VkImageView views[9];
    uint32_t view_count = 0;
    EACH_TARGET(slot) {
        const struct target *target = &targets[slot];
        images[slot] = create_image(target);
        views[view_count++] = create_view(images[slot], target->format);
        {%- if !repro.is_multisampled() %}
        results[slot] = create_buffer(WIDTH * HEIGHT * target->bytes);
        if (target->texels) {
            uploads[slot] = create_buffer(WIDTH * HEIGHT * target->bytes);
            for (int pixel = 0; pixel < WIDTH * HEIGHT; pixel++)
                memcpy(uploads[slot].bytes + pixel * target->bytes, target->texels + pixel % target->texel_count * target->bytes, target->bytes);
        }
        {%- else %}
        results[slot] = create_buffer(WIDTH * HEIGHT * SAMPLES * sizeof(VkClearColorValue));
        fetch_sets[slot] = create_set(set_layout, results[slot]);
        VkWriteDescriptorSet write = { .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = fetch_sets[slot], .dstBinding = 1,
            .descriptorCount = 1, .descriptorType = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, .pImageInfo = &(VkDescriptorImageInfo){
                .imageView = create_view(images[slot], target->fetch_format), .imageLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL } };
        vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
        VkComputePipelineCreateInfo info = { .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
            .stage = create_stage(VK_SHADER_STAGE_COMPUTE_BIT, target->fetch_shader), .layout = fetch_layout };
        CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &fetch_pipelines[slot]));
        {%- endif %}
    }
    first_pass = create_pass(true);
    later_pass = create_pass(false);
    VkFramebufferCreateInfo framebuffer_info = { .sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, .renderPass = first_pass,
        .attachmentCount = view_count, .pAttachments = views, .width = WIDTH, .height = HEIGHT, .layers = 1 };
    CHECK(vkCreateFramebuffer(device, &framebuffer_info, NULL, &framebuffer));
    {%- if !pipelines.values.is_empty() %}
    for (int i = 0; i < COUNT(pipelines); i++)
        pipelines[i] = create_pipeline(pipeline_states[i]);
    {%- endif %}
}
