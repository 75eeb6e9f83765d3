// A stand-in for a driver that was built for fuzzing: lavapipe, with a memory error planted in front of it.
//
//     cc -shared -fPIC -g -fsanitize=address sanitized_driver.c -o driver.so

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

void __sanitizer_cov_8bit_counters_init(uint8_t *first, uint8_t *end);
void __sanitizer_cov_pcs_init(const uintptr_t *first, const uintptr_t *end);

static void *lavapipe;
static PFN_vkGetDeviceProcAddr device_function;
static PFN_vkCreateGraphicsPipelines create;
static uint8_t counters[77];
static uintptr_t places[2 * sizeof counters];

// Clang's instrumentation registers a library's counters in this way. GCC has none like it.
__attribute__((constructor)) static void load(void)
{
    lavapipe = dlopen("libvulkan_lvp.so", RTLD_NOW);
    __sanitizer_cov_8bit_counters_init(counters, counters + sizeof counters);
    __sanitizer_cov_pcs_init(places, places + 2 * sizeof counters);
}

static void overflow(void)
{
    volatile char *block = malloc(4);
    block[4] = 1;
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkGraphicsPipelineCreateInfo *info, const VkAllocationCallbacks *allocator,
                                 VkPipeline *pipelines)
{
    const VkPipelineColorBlendStateCreateInfo *state = info->pColorBlendState;
    const VkPipelineColorBlendAttachmentState *blend = state && state->attachmentCount ? state->pAttachments : NULL;
    if (blend && blend->blendEnable && blend->dstColorBlendFactor == VK_BLEND_FACTOR_DST_COLOR)
        overflow();
    return create(device, cache, count, info, allocator, pipelines);
}

static PFN_vkVoidFunction get_device_function(VkDevice device, const char *name)
{
    if (strcmp(name, "vkCreateGraphicsPipelines") != 0)
        return device_function(device, name);
    create = (PFN_vkCreateGraphicsPipelines)device_function(device, name);
    return (PFN_vkVoidFunction)create_pipelines;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    PFN_vkVoidFunction own = ((PFN_vkGetInstanceProcAddr)dlsym(lavapipe, __func__))(instance, name);
    if (!own || strcmp(name, "vkGetDeviceProcAddr") != 0)
        return own;
    device_function = (PFN_vkGetDeviceProcAddr)own;
    return (PFN_vkVoidFunction)get_device_function;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    return ((VkResult (*)(uint32_t *))dlsym(lavapipe, __func__))(version);
}
