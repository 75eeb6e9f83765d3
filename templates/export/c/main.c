{{ repro.header("//") }}
//
//     {{ repro.subject.c_compilation() }} && ./a.out [device index]
//
// Exits 1 where the bug shows, 0 where it does not, and 3 where it cannot run.
// The case comes first, then its shaders. The rest is the same for any case.

#include <math.h>
{%- if repro.catches_crashes() %}
#include <signal.h>
{%- endif %}
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
{%- if repro.catches_crashes() %}
#include <unistd.h>
{%- endif %}
#include <vulkan/vulkan.h>
{%- if needs.has_a8 %}

#ifndef VK_KHR_maintenance5
#define VK_FORMAT_A8_UNORM_KHR ((VkFormat)1000470001)
#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR ((VkStructureType)1000470000)
typedef struct { VkStructureType sType; void *pNext; VkBool32 maintenance5; } VkPhysicalDeviceMaintenance5FeaturesKHR;
#endif
{%- endif %}

#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))
{%- if !needs.extensions.is_empty() %}
#define EXT(function) ((PFN_##function)vkGetDeviceProcAddr(device, #function))
{%- endif %}

{% include "case.c" %}
{%- if !modules.is_empty() %}

{% include "shaders.c" %}
{%- endif %}

{% include "device.c" %}

{% include "objects.c" %}

{% include "draw.c" %}

{% include "export/judge.c" %}
{%- if repro.catches_crashes() %}

{% include "export/signals.c" %}
{%- endif %}
{%- if repro.subject.needs_sanitizer() %}

// A leak is not the bug, and the sanitizer's signal handlers print the stack.
const char *__asan_default_options(void)
{
    return "detect_leaks=0:handle_segv=2:handle_sigbus=2:handle_sigfpe=2:handle_sigill=2";
}
{%- endif %}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    choose_device(argc > 1 ? argv[1] : NULL);
    open_device();
    {%- if repro.catches_crashes() %}
    catch_crashes();
    {%- endif %}
    create_objects();
    return verdict();
}
