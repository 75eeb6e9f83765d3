// ==== Recording and submitting ====

static VkCommandBuffer command_buffers[{{ self.command_buffers() }}];
static uint32_t begun;

static void next_command_buffer(void)
{
    if (begun)
        CHECK(vkEndCommandBuffer(cmd));
    VkCommandBufferAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = command_pool, .commandBufferCount = 1 };
    CHECK(vkAllocateCommandBuffers(device, &info, &cmd));
    command_buffers[begun++] = cmd;
    VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT };
    CHECK(vkBeginCommandBuffer(cmd, &begin));
    vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, draw_layout, 0, 1, &colour_set, 0, NULL);
}

static void begin_pass(VkRenderPass pass)
{
    VkClearValue clears[9];
    uint32_t count = 0;
    EACH_TARGET(slot)
        clears[count++].color = targets[slot].clear; // A depth lies where red does.
    VkRenderPassBeginInfo info = { .sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, .renderPass = pass, .framebuffer = framebuffer,
        .renderArea.extent = { WIDTH, HEIGHT }, .clearValueCount = pass == first_pass ? count : 0, .pClearValues = clears };
    vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_INLINE);
}

static void transition(int slot, struct use from, struct use to)
{
    VkImageMemoryBarrier barrier = { .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = from.access, .dstAccessMask = to.access, .oldLayout = from.layout, .newLayout = to.layout,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED, .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = images[slot], .subresourceRange = { aspect(targets[slot].format), 0, 1, 0, 1 } };
    vkCmdPipelineBarrier(cmd, from.stage, to.stage, 0, 0, NULL, 0, NULL, 1, &barrier);
}

// Fills the targets, draws, and brings every sample back to results[].
static void draw(void)
{
    const struct use unused = { VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0, VK_IMAGE_LAYOUT_UNDEFINED };
    {%- if repro.is_multisampled() %}
    const struct use read = { VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL };
    next_command_buffer();
    EACH_TARGET(slot)
        transition(slot, unused, drawn(slot));
    draws();
    EACH_TARGET(slot) {
        transition(slot, drawn(slot), read);
        vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, fetch_pipelines[slot]);
        vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, fetch_layout, 0, 1, &fetch_sets[slot], 0, NULL);
        vkCmdPushConstants(cmd, fetch_layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 16, (const uint32_t[4]){ WIDTH, HEIGHT, SAMPLES });
        vkCmdDispatch(cmd, {{ repro.program.width.div_ceil(self::FETCH_GROUP_SIDE) }}, {{ repro.program.height.div_ceil(self::FETCH_GROUP_SIDE) }}, SAMPLES);
    }
    {%- else %}
    const struct use filled = { VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL };
    const struct use read = { VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL };
    VkBufferImageCopy whole = { .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 }, .imageExtent = { WIDTH, HEIGHT, 1 } };
    next_command_buffer();
    EACH_TARGET(slot) {
        if (targets[slot].texels) {
            transition(slot, unused, filled);
            vkCmdCopyBufferToImage(cmd, uploads[slot].handle, images[slot], filled.layout, 1, &whole);
        }
        transition(slot, targets[slot].texels ? filled : unused, drawn(slot));
    }
    draws();
    EACH_TARGET(slot) {
        transition(slot, drawn(slot), read);
        whole.imageSubresource.aspectMask = aspect(targets[slot].format);
        vkCmdCopyImageToBuffer(cmd, images[slot], read.layout, results[slot].handle, 1, &whole);
    }
    {%- endif %}
    VkMemoryBarrier to_host = { .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_{% if repro.is_multisampled() %}SHADER{% else %}TRANSFER{% endif %}_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT };
    vkCmdPipelineBarrier(cmd, read.stage, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(cmd));

    VkQueue queue;
    vkGetDeviceQueue(device, queue_family, 0, &queue);
    VkSubmitInfo submit = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = begun, .pCommandBuffers = command_buffers };
    CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, command_pool, begun, command_buffers);
    begun = 0;
}
