// ==== The device ====

#define CHECK(call) check(call, #call)
#define EACH_TARGET(slot) for (int slot = 0; slot <= DEPTH; slot++) if (targets[slot].format)

static VkPhysicalDevice gpu;
static VkPhysicalDeviceFeatures features;
static uint32_t queue_family;
static bool preserves_specials;

static void require(bool met, const char *what)
{
    if (!met) {
        printf("CANNOT RUN: this needs %s\n", what);
        exit(3);
    }
}

static void check(VkResult result, const char *call)
{
    if (result >= VK_SUCCESS)
        return;
    {%- if repro.catches_crashes() %}
    // A device that has opened must not refuse valid work.
    printf("%s: VkResult %d from %s\n", device ? "FAIL" : "CANNOT RUN", result, call);
    exit(device ? 1 : 3);
    {%- else %}
    printf("CANNOT RUN: VkResult %d from %s\n", result, call);
    exit(3);
    {%- endif %}
}

static bool has_extension(const char *name)
{
    static VkExtensionProperties listed[1024];
    uint32_t count = COUNT(listed);
    CHECK(gpu ? vkEnumerateDeviceExtensionProperties(gpu, NULL, &count, listed)
              : vkEnumerateInstanceExtensionProperties(NULL, &count, listed));
    while (count--)
        if (!strcmp(listed[count].extensionName, name))
            return true;
    return false;
}

// Takes the device with this index, or else the {% if repro.device().is_some() %}one most like that which showed the bug{% else %}first{% endif %}.
static void choose_device(const char *index)
{
    const char *portability = "VK_KHR_portability_enumeration";
    bool has_portability = has_extension(portability);
    VkInstance instance;
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .flags = has_portability ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
        .pApplicationInfo = &(VkApplicationInfo){ .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3 },
        .enabledExtensionCount = has_portability,
        .ppEnabledExtensionNames = &portability,
    };
    require(vkCreateInstance(&info, NULL, &instance) == VK_SUCCESS, "a Vulkan driver");
    VkPhysicalDevice listed[64];
    VkPhysicalDeviceProperties properties[COUNT(listed)];
    uint32_t count = COUNT(listed), chosen = 0;
    require(vkEnumeratePhysicalDevices(instance, &count, listed) >= VK_SUCCESS && count > 0, "a Vulkan device");
    {%- if let Some(device) = repro.device() %}
    int best = 0;
    for (uint32_t i = 0; i < count; i++) {
        vkGetPhysicalDeviceProperties(listed[i], &properties[i]);
        int likeness = (properties[i].vendorID == {{ device.vendor_id|fmt("{:#x}") }}) * (1 + (properties[i].deviceID == {{ device.device_id|fmt("{:#x}") }}))
            + !strcmp(properties[i].deviceName, {{ text::c_string(device.name) }});
        if (likeness > best)
            best = likeness, chosen = i;
    }
    {%- else %}
    for (uint32_t i = 0; i < count; i++)
        vkGetPhysicalDeviceProperties(listed[i], &properties[i]);
    {%- endif %}
    bool is_number = !index || sscanf(index, "%9u%c", &chosen, &(char){ 0 }) == 1;
    for (uint32_t i = 0; i < count; i++)
        printf("%c device %u: %s\n", is_number && i == chosen ? '*' : ' ', i, properties[i].deviceName);
    require(is_number && chosen < count, "the index of a device above");
    require(properties[chosen].apiVersion >= VK_API_VERSION_1_1, "Vulkan 1.1");
    {%- if repro.subject.is_hazardous() %}
    require(properties[chosen].deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU || getenv("ILLEGAL_ON_HARDWARE"),
        "a software driver or ILLEGAL_ON_HARDWARE=1, since it can hang a GPU");
    {%- endif %}
    {%- if let Some([major, minor, patch]) = needs.version %}
    require(properties[chosen].apiVersion >= VK_MAKE_API_VERSION(0, {{ major }}, {{ minor }}, {{ patch }}),
        "Vulkan {{ major }}.{{ minor }}.{{ patch }}, which leaves a target with no output alone");
    {%- endif %}
    {%- if repro.program.attachments.len() > 4 %}
    require(properties[chosen].limits.maxColorAttachments >= SLOTS, "{{ repro.program.attachments.len() }} colour attachments");
    {%- endif %}
    {%- if let Some(count) = needs.dual_source_targets %}
    require(properties[chosen].limits.maxFragmentDualSrcAttachments >= {{ count }}, "dual-source blending with {{ count }} colour attachments");
    {%- endif %}
    {%- if repro.is_multisampled() %}
    require(properties[chosen].limits.framebufferColorSampleCounts & SAMPLES, "{{ repro.program.samples }} samples");
    {%- if repro.program.depth.is_some() %}
    require(properties[chosen].limits.framebufferDepthSampleCounts & SAMPLES, "{{ repro.program.samples }} samples of depth");
    {%- endif %}
    {%- endif %}
    gpu = listed[chosen];
}

static VkImageAspectFlags aspect(VkFormat format)
{
    return format == targets[DEPTH].format ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

static VkImageUsageFlags image_usage(const struct target *target)
{
    return (target == &targets[DEPTH] ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
        | {% if repro.is_multisampled() %}VK_IMAGE_USAGE_SAMPLED_BIT{% else %}VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT{% endif %};
}

static VkImageCreateFlags image_flags(const struct target *target)
{
    {%- if repro.is_multisampled() %}
    return target->fetch_format != target->format ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT : 0;
    {%- else %}
    (void)target;
    return 0;
    {%- endif %}
}

static void require_format(const struct target *target, const char *what)
{
    VkFormatProperties format;
    VkImageFormatProperties image;
    VkFormatFeatureFlags needed = target == &targets[DEPTH] ? VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
        : target->blended ? VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT : VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT;
    vkGetPhysicalDeviceFormatProperties(gpu, target->format, &format);
    VkResult result = vkGetPhysicalDeviceImageFormatProperties(gpu, target->format, VK_IMAGE_TYPE_2D,
        VK_IMAGE_TILING_OPTIMAL, image_usage(target), image_flags(target), &image);
    require((format.optimalTilingFeatures & needed) && result == VK_SUCCESS && (image.sampleCounts & SAMPLES), what);
}

static void open_device(void)
{
    VkPhysicalDeviceFeatures offered;
    vkGetPhysicalDeviceFeatures(gpu, &offered);
    {%- for feature in needs.features %}
    require(offered.{{ feature }}, "{{ feature }}");
    {%- endfor %}
    features.dualSrcBlend = offered.dualSrcBlend;
    features.alphaToOne = offered.alphaToOne;
    features.logicOp = offered.logicOp;
    features.independentBlend = offered.independentBlend;
    features.sampleRateShading = offered.sampleRateShading;

    const char *extensions[8];
    uint32_t extension_count = 0;
    void *chain = NULL;
    if (has_extension("VK_KHR_portability_subset"))
        extensions[extension_count++] = "VK_KHR_portability_subset";
    if (has_extension("VK_KHR_shader_float_controls")) {
        extensions[extension_count++] = "VK_KHR_shader_float_controls";
        VkPhysicalDeviceFloatControlsProperties floats = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES };
        vkGetPhysicalDeviceProperties2(gpu, &(VkPhysicalDeviceProperties2){ .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &floats });
        preserves_specials = floats.shaderSignedZeroInfNanPreserveFloat32;
    }
    {%- if repro.needs_preserving_shaders %}
    require(preserves_specials, "shaderSignedZeroInfNanPreserveFloat32");
    {%- endif %}
    {%- for extension in needs.extensions %}
    {%- let number = loop.index0 %}

    require(has_extension("{{ extension.name }}"), "{{ extension.name }}");
    extensions[extension_count++] = "{{ extension.name }}";
    VkPhysicalDevice{{ extension.structure }} offered_{{ number }} = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_{{ extension.structure_type }} };
    VkPhysicalDevice{{ extension.structure }} enabled_{{ number }} = { .sType = offered_{{ number }}.sType, .pNext = chain };
    vkGetPhysicalDeviceFeatures2(gpu, &(VkPhysicalDeviceFeatures2){ .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &offered_{{ number }} });
    {%- for feature in extension.features %}
    require(offered_{{ number }}.{{ feature }}, "{{ feature }}");
    enabled_{{ number }}.{{ feature }} = VK_TRUE;
    {%- endfor %}
    chain = &enabled_{{ number }};
    {%- endfor %}
{% for target in repro.targets %}
    require_format(&targets[{{ target.slot }}], "{% if target.is_blended %}blending{% else %}rendering{% endif %} to {{ self::format_name(target.format) }}
        {%- if repro.is_multisampled() %} with {{ repro.program.samples }} samples{% endif %}");
    {%- endfor %}

    VkQueueFamilyProperties families[64];
    uint32_t family_count = COUNT(families);
    VkQueueFlags needed = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu, &family_count, families);
    while (queue_family < family_count && (families[queue_family].queueFlags & needed) != needed)
        queue_family++;
    require(queue_family < family_count, "a graphics and compute queue");
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = chain,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){ .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueFamilyIndex = queue_family, .queueCount = 1, .pQueuePriorities = &(float){ 1 } },
        .enabledExtensionCount = extension_count,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &features,
    };
    VkDevice opened;
    CHECK(vkCreateDevice(gpu, &info, NULL, &opened));
    device = opened;
}
