// Each way of writing the same two states: source-over and additive.
#ifndef INITIALISERS_H
#define INITIALISERS_H
#define ALL_CHANNELS (D3D12_COLOR_WRITE_ENABLE_RED | D3D12_COLOR_WRITE_ENABLE_GREEN | 0b1100) // and blue and alpha

namespace gfx {
constexpr D3D12_BLEND kCover = D3D12_BLEND_INV_SRC_ALPHA;
enum { kAdd = 1, kSubtract };

const D3D12_BLEND_DESC States::overBraced = {
    FALSE, /* no coverage */ FALSE,
    { { TRUE, FALSE, D3D12_BLEND_SRC_ALPHA, kCover, D3D12_BLEND_OP_ADD,
        D3D12_BLEND_ONE, D3D12_BLEND_ZERO, D3D12_BLEND_OP_ADD, D3D12_LOGIC_OP_NOOP, ALL_CHANNELS } }
};
static D3D11_BLEND_DESC overFlat{ false, false, true, (D3D11_BLEND)5, D3D11_BLEND(6), static_cast<D3D11_BLEND_OP>(kAdd),
    D3D11_BLEND_ONE, D3D11_BLEND_ZERO, D3D11_BLEND_OP_ADD, 0x0Fu };
ENGINE_API const D3D11_BLEND_DESC1 overDesignated = { .RenderTarget = { {
    .BlendEnable = TRUE, .SrcBlend = D3D11_BLEND_SRC_ALPHA, .DestBlend = D3D11_BLEND_INV_SRC_ALPHA,
    .BlendOp = D3D11_BLEND_OP_ADD, .SrcBlendAlpha = D3D11_BLEND_ONE, .DestBlendAlpha = D3D11_BLEND_ZERO,
    .BlendOpAlpha = D3D11_BLEND_OP_ADD, .RenderTargetWriteMask = 017 } } };
const D3D12_BLEND_DESC overInC = {
    .RenderTarget[0].BlendEnable = 1,
    .RenderTarget[0].SrcBlend = 5, .RenderTarget[0].DestBlend = 6, .RenderTarget[0].BlendOp = 1,
    .RenderTarget[0].SrcBlendAlpha = 2, .RenderTarget[0].DestBlendAlpha = 1, .RenderTarget[0].BlendOpAlpha = 1,
    .RenderTarget[0].RenderTargetWriteMask = 15,
};
struct Presets {
    static constexpr D3D11_RENDER_TARGET_BLEND_DESC additive[] = {
        { TRUE, D3D11_BLEND_ONE, D3D11_BLEND_ONE, D3D11_BLEND_OP_ADD, D3D11_BLEND_ONE, D3D11_BLEND_ZERO, D3D11_BLEND_OP_ADD, 15 },
    };
};
D3D11_BLEND_DESC additiveReturned() {
    return { FALSE, FALSE, { Presets::additive[0] } };
}
#if 0
const D3D12_BLEND_DESC retired = { TRUE, TRUE };
#endif
}
#endif
