// ==== The device ====

static ID3D11Device1 *device;
static ID3D11DeviceContext *immediate;

static void open_device(void *adapter)
{
    const D3D_FEATURE_LEVEL levels[] = { D3D_FEATURE_LEVEL_11_1, D3D_FEATURE_LEVEL_11_0 };
    D3D_DRIVER_TYPE type = adapter ? D3D_DRIVER_TYPE_UNKNOWN : D3D_DRIVER_TYPE_HARDWARE;
    ID3D11Device *base;
    CHECK(D3D11CreateDevice(adapter, type, NULL, 0, levels, COUNT(levels), D3D11_SDK_VERSION, &base, NULL, &immediate));
    CHECK(ID3D11Device_QueryInterface(base, &IID_ID3D11Device1, (void **)&device));
    {%- if self.needs_logic_ops() %}
    D3D11_FEATURE_DATA_D3D11_OPTIONS options;
    CHECK(ID3D11Device1_CheckFeatureSupport(device, D3D11_FEATURE_D3D11_OPTIONS, &options, sizeof options));
    require(options.OutputMergerLogicOp, "OutputMergerLogicOp");
    {%- else %}
    require(device, "a Direct3D 11.1 device");
    {%- endif %}
    {%- if matches!(self.job, Job::Draw(..)) %}
    EACH_TARGET(slot) {
        UINT support = 0, levels = 0, needed = slot == DEPTH ? D3D11_FORMAT_SUPPORT_DEPTH_STENCIL
            : targets[slot].blended ? D3D11_FORMAT_SUPPORT_BLENDABLE : D3D11_FORMAT_SUPPORT_RENDER_TARGET;
        ID3D11Device1_CheckFormatSupport(device, targets[slot].format, &support);
        ID3D11Device1_CheckMultisampleQualityLevels(device, targets[slot].format, SAMPLES, &levels);
        require((support & needed) && (levels || SAMPLES == 1), "each target's format, with the case's sample count");
    }
    {%- endif %}
}
