{%- let prefix = spelling.prefix() %}
{%- let revision = spelling.revision() -%}
{{ header }}

#include <cmath>
#include <{% match case.api %}{% when Api::D3d12 %}d3d12{% when Api::D3d11_1 %}d3d11_1{% when Api::D3d11_0 %}d3d11{% endmatch %}.h>

// Drawn with {{ case.samples }} sample{{ case.samples|pluralize }} to each pixel of:
{%- for (slot, target) in case.bound_targets() %}
//   slot {{ slot }}: DXGI_FORMAT_{{ target.format }}
{%- else %}
//   no colour target
{%- endfor %}
{%- if let Some(target) = case.depth %}
//   depth: DXGI_FORMAT_{{ target.format }}
{%- endif %}

inline {{ prefix }}_BLEND_DESC{{ revision }} default_blend_desc()
{
    {{ prefix }}_BLEND_DESC{{ revision }} desc = {};
    for (auto &target : desc.RenderTarget) {
        {%- for (field, value) in spelling.default_fields() %}
        target.{{ field }} = {{ value }};
        {%- endfor %}
    }
    return desc;
}
{%- for draw in case.draws %}
{%- let number = loop.index0 %}

inline {{ prefix }}_BLEND_DESC{{ revision }} blend_desc_{{ number }}()
{
    {{ prefix }}_BLEND_DESC{{ revision }} desc = default_blend_desc();
    desc.AlphaToCoverageEnable = {{ self::flag(draw.blend.AlphaToCoverageEnable) }};
    desc.IndependentBlendEnable = {{ self::flag(draw.blend.IndependentBlendEnable) }};
    {%- for (index, entry) in self::spelled_entries(draw.blend) %}
    {%- for (field, value) in spelling.fields(entry) %}
    desc.RenderTarget[{{ index }}].{{ field }} = {{ value }};
    {%- endfor %}
    {%- endfor %}
    return desc;
}

// Sets the state of draw {{ number }}.
{%- if case.api == Api::D3d12 %} `desc` brings the shaders, the root signature and the rest.
inline HRESULT set_state_{{ number }}(ID3D12Device *device, ID3D12GraphicsCommandList *list,
                           D3D12_GRAPHICS_PIPELINE_STATE_DESC desc, ID3D12PipelineState **pipeline)
{
    const FLOAT blend_factor[4] = { {{ self::floats(draw.blend_factor) }} };
    desc.BlendState = blend_desc_{{ number }}();
    desc.SampleMask = {{ draw.sample_mask|fmt("{:#x}") }};
    desc.SampleDesc = { {{ case.samples }}, 0 };
    desc.NumRenderTargets = {{ self.target_count() }};
    for (auto &format : desc.RTVFormats)
        format = DXGI_FORMAT_UNKNOWN;
    {%- for (slot, target) in case.bound_targets() %}
    desc.RTVFormats[{{ slot }}] = DXGI_FORMAT_{{ target.format }};
    {%- endfor %}
    {%- if let Some(target) = case.depth %}
    desc.DSVFormat = DXGI_FORMAT_{{ target.format }};
    {%- for (field, value) in spelling.depth_fields(*draw.depth) %}
    desc.DepthStencilState.{{ field }} = {{ value }};
    {%- endfor %}
    {%- endif %}
    const HRESULT result = device->CreateGraphicsPipelineState(&desc, IID_PPV_ARGS(pipeline));
    if (SUCCEEDED(result)) {
        list->SetPipelineState(*pipeline);
        list->OMSetBlendFactor(blend_factor);
    }
    return result;
}
{%- else %}
inline HRESULT set_state_{{ number }}(ID3D11Device{{ revision }} *device, ID3D11DeviceContext *context)
{
    const FLOAT blend_factor[4] = { {{ self::floats(draw.blend_factor) }} };
    const D3D11_BLEND_DESC{{ revision }} desc = blend_desc_{{ number }}();
    {%- if case.depth.is_some() %}
    D3D11_DEPTH_STENCIL_DESC depth_desc = {};
    {%- for (field, value) in spelling.depth_fields(*draw.depth) %}
    depth_desc.{{ field }} = {{ value }};
    {%- endfor %}
    ID3D11DepthStencilState *depth_state = nullptr;
    if (const HRESULT result = device->CreateDepthStencilState(&depth_desc, &depth_state))
        return result;
    context->OMSetDepthStencilState(depth_state, 0);
    depth_state->Release();
    {%- endif %}
    ID3D11BlendState{{ revision }} *state = nullptr;
    const HRESULT result = device->CreateBlendState{{ revision }}(&desc, &state);
    if (SUCCEEDED(result)) {
        context->OMSetBlendState(state, blend_factor, {{ draw.sample_mask|fmt("{:#x}") }});
        state->Release();
    }
    return result;
}
{%- endif %}
{%- endfor %}
