// Each way of assigning the same two states: source-over and additive.
void reuse(ID3D11Device* device) {
    D3D11_BLEND_DESC overThenAdditive;
    ZeroMemory(&overThenAdditive, sizeof(overThenAdditive));
    auto& target = overThenAdditive.RenderTarget[0];
    target.BlendEnable = true;
    target.SrcBlend = D3D11_BLEND_SRC_ALPHA;
    target.DestBlend = D3D11_BLEND_INV_SRC_ALPHA;
    target.BlendOp = target.BlendOpAlpha = D3D11_BLEND_OP_ADD;
    target.SrcBlendAlpha = D3D11_BLEND_ONE;
    target.DestBlendAlpha = D3D11_BLEND_ZERO;
    target.RenderTargetWriteMask = 7;
    target.RenderTargetWriteMask |= D3D11_COLOR_WRITE_ENABLE_ALPHA;
    if (FAILED(device->CreateBlendState(&overThenAdditive, &first)))
        return;
    target.SrcBlend = target.DestBlend = D3D11_BLEND_ONE;
    device->CreateBlendState(&overThenAdditive, &second);
}

void pipeline() {
    D3D12_GRAPHICS_PIPELINE_STATE_DESC additivePipeline = {};
    additivePipeline.VS = compile("quad");
    additivePipeline.RTVFormats[0] = swapChainFormat;
    additivePipeline.BlendState = CD3DX12_BLEND_DESC(D3D12_DEFAULT);
    for (UINT i = 0; i < _countof(additivePipeline.BlendState.RenderTarget); ++i) {
        D3D12_RENDER_TARGET_BLEND_DESC* entry = &additivePipeline.BlendState.RenderTarget[i];
        entry->BlendEnable = i == 0 ? TRUE : FALSE;
        entry->DestBlend = D3D12_BLEND_ONE;
    }
    device->CreateGraphicsPipelineState(&additivePipeline, IID_PPV_ARGS(&state));
}

void table() {
    const D3D11_BLEND sources[] = { D3D11_BLEND_SRC_ALPHA, D3D11_BLEND_ONE };
    for (int mode = 0; mode < 2; mode++) {
        CD3D11_BLEND_DESC overThenAdditive(D3D11_DEFAULT);
        for (auto& entry : overThenAdditive.RenderTarget) {
            entry.BlendEnable = TRUE;
            entry.SrcBlend = sources[mode];
            switch (mode) {
            case 0: entry.DestBlend = D3D11_BLEND_INV_SRC_ALPHA; break;
            default: entry.DestBlend = D3D11_BLEND_ONE;
            }
        }
        device->CreateBlendState(&overThenAdditive, &states[mode]);
    }
}

void Renderer::member() {
    memset(&m_additive, 0, sizeof m_additive);
    m_additive.BlendEnable[0] = TRUE;
    m_additive.SrcBlend = m_additive.DestBlend = m_additive.SrcBlendAlpha = D3D10_BLEND_ONE;
    m_additive.DestBlendAlpha = D3D10_BLEND_ZERO;
    m_additive.BlendOp = m_additive.BlendOpAlpha = D3D10_BLEND_OP_ADD;
    m_additive.RenderTargetWriteMask[0] = D3D10_COLOR_WRITE_ENABLE_ALL;
}

void vulkan() {
    VkPipelineColorBlendAttachmentState over{};
    info.pAttachments = &over;
    over.blendEnable = VK_TRUE;
    over.srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA;
    over.dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA;
    over.srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE;
    over.colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | 12;
    vkCreateGraphicsPipelines(device, cache, 1, &pipeline, nullptr, &made);
}

typedef D3D12_BLEND_DESC Blending;
class Pass {
    void createOverThenAdditive() {
        mesh.BlendState = CD3DX12_BLEND_DESC(D3D12_DEFAULT);
        mesh.BlendState.RenderTarget[0].BlendEnable = TRUE;
        mesh.BlendState.RenderTarget[0].SrcBlend = D3D12_BLEND_SRC_ALPHA;
        mesh.BlendState.RenderTarget[0].DestBlend = D3D12_BLEND_INV_SRC_ALPHA;
        create(&mesh);
        Blending additive = mesh.BlendState;
        additive.RenderTarget[0].SrcBlend = additive.RenderTarget[0].DestBlend = D3D12_BLEND_ONE;
    }
    MeshPipeline mesh;
};

void oneNameForSeveralStructs() {
    { D3D11_BUFFER_DESC desc = {}; desc.ByteWidth = 64; device->CreateBuffer(&desc, nullptr, &buffer); }
    {
        CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
        desc.RenderTarget[0].BlendEnable = TRUE;
        desc.RenderTarget[0].DestBlend = D3D11_BLEND_ONE;
    }
    { D3D11_RASTERIZER_DESC desc; ZeroMemory(&desc, sizeof(desc)); desc.ScissorEnable = TRUE; }
}
