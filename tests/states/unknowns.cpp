// No state here can be known. Each marked line must be reported.
#define SET_SOURCE(factor) hidden.RenderTarget[0].SrcBlend = factor
#ifdef PREMULTIPLIED
#define SOURCE D3D11_BLEND_ONE
#else
#define SOURCE D3D11_BLEND_SRC_ALPHA
#endif

void parameter(D3D11_BLEND source) {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
    desc.RenderTarget[0].SrcBlend = source; // reported
    device->CreateBlendState(&desc, &state);
}
void condition(bool isAdditive) {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
    if (isAdditive) // reported
        desc.RenderTarget[0].DestBlend = D3D11_BLEND_ONE;
    device->CreateBlendState(&desc, &state);
}
void count(int targets) {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
    for (int i = 0; i < targets; i++) // reported
        desc.RenderTarget[i].BlendEnable = TRUE;
    device->CreateBlendState(&desc, &state);
}
void helper() {
    D3D11_BLEND_DESC desc = {};
    fillInDefaults(&desc); // reported
    desc.RenderTarget[0].BlendEnable = TRUE;
    device->CreateBlendState(&desc, &state);
}
void macro() {
    D3D11_BLEND_DESC hidden = {};
    SET_SOURCE(D3D11_BLEND_ONE); // reported
    hidden.RenderTarget[0].RenderTargetWriteMask = 15;
    device->CreateBlendState(&hidden, &state);
}
void build() {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
    desc.RenderTarget[0].SrcBlend = SOURCE; // reported
}
void directive() {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
#if FOLIAGE // reported
    desc.AlphaToCoverageEnable = TRUE;
#endif
    device->CreateBlendState(&desc, &state);
}
void earlyExit(int mode) {
    CD3D11_BLEND_DESC desc(D3D11_DEFAULT);
    switch (mode) { // reported
    case 1:
        desc.RenderTarget[0].BlendEnable = TRUE;
        if (quick) break;
        desc.RenderTarget[0].BlendEnable = FALSE;
    }
    device->CreateBlendState(&desc, &state);
}
void copy() {
    D3D12_BLEND_DESC desc = CommonStates::Opaque; // reported
    desc.RenderTarget[0].RenderTargetWriteMask = 7;
}
void misspelt() {
    D3D11_BLEND_DESC desc = {};
    desc.RenderTarget[0].LogicOpEnable = TRUE; // reported
}
void broken() {
    D3D11_BLEND_DESC desc = {};
    desc.RenderTarget[0].RenderTargetWriteMask = 3 desc.RenderTarget[0].BlendEnable = TRUE; // reported
}
const EngineBlend wrapped = { TRUE, D3D11_BLEND_ONE, D3D11_BLEND_ONE, D3D11_BLEND_OP_ADD }; // reported
std::array<D3D11_BLEND_DESC, 1> boxed = {{ { 0, 0, {{ 1, D3D11_BLEND_ONE, 1, D3D11_BLEND_OP_ADD }} } }}; // reported
