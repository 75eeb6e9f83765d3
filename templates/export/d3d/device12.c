// ==== The device ====

static ID3D12Device *device;
static ID3D12RootSignature *root_signature;

static HRESULT create_pipeline(const struct pipeline_state *state, const struct layout *layout, ID3D12PipelineState **pipeline)
{
    D3D12_GRAPHICS_PIPELINE_STATE_DESC desc = {
        .pRootSignature = root_signature,
        .VS = { shaders[state->vertex_shader].code, shaders[state->vertex_shader].size },
        .PS = { shaders[state->pixel_shader].code, shaders[state->pixel_shader].size },
        .BlendState = *state->BlendState,
        .SampleMask = state->SampleMask,
        .RasterizerState = { .FillMode = D3D12_FILL_MODE_SOLID, .CullMode = D3D12_CULL_MODE_NONE, .DepthClipEnable = TRUE, .MultisampleEnable = TRUE },
        .DepthStencilState = state->DepthStencilState,
        .DSVFormat = layout->DSVFormat,
        .PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
        .NumRenderTargets = layout->NumRenderTargets,
        .SampleDesc = { layout->samples, 0 },
    };
    memcpy(desc.RTVFormats, layout->RTVFormats, sizeof desc.RTVFormats);
    return ID3D12Device_CreateGraphicsPipelineState(device, &desc, &IID_ID3D12PipelineState, (void **)pipeline);
}

static void open_device(void *adapter)
{
    CHECK(D3D12CreateDevice(adapter, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device));
    {%- if self.needs_logic_ops() %}
    D3D12_FEATURE_DATA_D3D12_OPTIONS options;
    CHECK(ID3D12Device_CheckFeatureSupport(device, D3D12_FEATURE_D3D12_OPTIONS, &options, sizeof options));
    require(options.OutputMergerLogicOp, "OutputMergerLogicOp");
    {%- endif %}
    {%- if self.needs_alpha_factor() %}
    BOOL options13[6] = { 0 }; // D3D12_FEATURE_DATA_D3D12_OPTIONS13, which older headers lack.
    ID3D12Device_CheckFeatureSupport(device, (D3D12_FEATURE)42, options13, sizeof options13);
    require(options13[5], "AlphaBlendFactorSupported");
    {%- endif %}
    for (int slot = 0; slot < 9; slot++) {
        D3D12_FEATURE_DATA_FORMAT_SUPPORT format = { .Format = slot < 8 ? layout.RTVFormats[slot] : layout.DSVFormat };
        D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS samples = { .Format = format.Format, .SampleCount = layout.samples };
        if (!format.Format)
            continue;
        ID3D12Device_CheckFeatureSupport(device, D3D12_FEATURE_FORMAT_SUPPORT, &format, sizeof format);
        ID3D12Device_CheckFeatureSupport(device, D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS, &samples, sizeof samples);
        require((format.Support1 & (D3D12_FORMAT_SUPPORT1_RENDER_TARGET | D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL))
            && (samples.NumQualityLevels || layout.samples == 1),
            "each target's format, with the case's sample count");
        {%- if matches!(self.job, Job::Draw(..)) %}
        require(!targets[slot].blended || (format.Support1 & D3D12_FORMAT_SUPPORT1_BLENDABLE), "blending to each target's format");
        {%- endif %}
    }
    D3D12_DESCRIPTOR_RANGE range = { .RangeType = D3D12_DESCRIPTOR_RANGE_TYPE_SRV, .NumDescriptors = 1 };
    D3D12_ROOT_PARAMETER parameters[] = {
        { .ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, .Constants = { .Num32BitValues = 32 } },
        { .ParameterType = D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, .DescriptorTable = { 1, &range } },
    };
    D3D12_ROOT_SIGNATURE_DESC desc = { .NumParameters = COUNT(parameters), .pParameters = parameters };
    ID3DBlob *blob;
    CHECK(D3D12SerializeRootSignature(&desc, D3D_ROOT_SIGNATURE_VERSION_1, &blob, NULL));
    CHECK(ID3D12Device_CreateRootSignature(device, 0, ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob),
        &IID_ID3D12RootSignature, (void **)&root_signature));
}
