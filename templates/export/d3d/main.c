{{ header }}
//
{%- if self.is_12() %}
//     Windows:  x86_64-w64-mingw32-gcc repro.c -ld3d12 -ldxgi && a.exe [adapter index]
//     vkd3d:    cc repro.c $(pkg-config --cflags --libs libvkd3d-utils) && ./a.out
//
// For native vkd3d-proton, take d3d12.h from DXVK's headers and link -lvkd3d-proton-d3d12.
{%- else %}
//     Windows:  x86_64-w64-mingw32-gcc repro.c -ld3d11 -ldxgi && a.exe [adapter index]
//     DXVK:     cc repro.c $(pkg-config --cflags --libs dxvk-d3d11) && ./a.out
{%- endif %}
//
// Exits 1 where the bug shows, 0 where it does not, and 3 where it cannot run.
// The case comes first, then its shaders. The rest is the same for any case.

#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COBJMACROS
#define INITGUID
#ifdef _WIN32
#include <windows.h>
#include <initguid.h>
#include <dxgi.h>
#else
#include <dlfcn.h>
#include <unistd.h>
#endif
{%- if self.is_12() %}
#if !defined(_WIN32) && __has_include(<vkd3d_utils.h>)
#include <vkd3d_utils.h>
#else
#include <d3d12.h>
#endif
{%- else %}
#include <d3d11_1.h>
{%- endif %}

#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

{% include "case.c" %}

{% include "system.c" %}

{% if self.is_12() -%}
{% include "device12.c" %}
{%- else -%}
{% include "device11.c" %}
{%- endif %}
{%- if let Job::Draw(repro, _) = job %}

{% if self.is_12() -%}
{% include "draw12.c" %}
{%- else -%}
{% include "draw11.c" %}
{%- endif %}

{% include "export/judge.c" %}
{%- endif %}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    {%- if let Job::Draw(repro, _) = job %}{% if repro.subject.is_hazardous() %}
    // Layers disguise their adapter, so software cannot be told from hardware.
    require(getenv("ILLEGAL_ON_HARDWARE"), "ILLEGAL_ON_HARDWARE=1, since it can hang a GPU");
    {%- endif %}{% endif %}
    open_device(choose_adapter(argc > 1 ? argv[1] : NULL));
    is_open = true;
    {%- if self.catches_crashes() %}
    catch_crashes();
    {%- endif %}
    {%- match job %}
    {%- when Job::Draw(_, _) %}
    return verdict();
    {%- when Job::Create { is_legal } %}
    {%- if self.is_12() %}
    ID3D12PipelineState *state;
    HRESULT result = create_pipeline(&pipeline_states[0], &layout, &state);
    {%- else %}
    ID3D11BlendState1 *state;
    HRESULT result = ID3D11Device1_CreateBlendState1(device, &descs[0], &state);
    {%- endif %}
    printf("expected {% if is_legal %}success{% else %}an error{% endif %}, observed HRESULT 0x%08x\n", (unsigned)result);
    bool is_right = {% if is_legal %}SUCCEEDED{% else %}FAILED{% endif %}(result);
    {%- if *is_legal && !self.is_12() %}
    if (is_right) {
        // The last descriptor is the one that GetDesc1 should give. Each field is a word, and only a write mask is padded.
        D3D11_BLEND_DESC1 described;
        ID3D11BlendState1_GetDesc1(state, &described);
        uint32_t words[2][sizeof described / 4];
        memcpy(words[0], &descs[COUNT(descs) - 1], sizeof described);
        memcpy(words[1], &described, sizeof described);
        for (int i = 0; i < COUNT(words[0]); i++) {
            uint32_t used = i > 1 && i % 10 == 1 ? 0xff : 0xffffffff, expected = words[0][i] & used, observed = words[1][i] & used;
            if (expected != observed)
                printf("GetDesc1, at byte %d: expected %u, observed %u  <-- WRONG\n", 4 * i, expected, observed);
            is_right &= expected == observed;
        }
    }
    {%- endif %}
    puts(is_right ? "PASS" : "FAIL");
    return !is_right;
    {%- endmatch %}
}
