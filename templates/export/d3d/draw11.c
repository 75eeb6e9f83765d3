// ==== Drawing ====

static ID3D11DeviceContext *context; // The immediate one, and from the second command list on a deferred one.
static ID3D11RasterizerState *rasterizer;
static ID3D11Buffer *address_buffer;
static ID3D11ShaderResourceView *colour_view;
static ID3D11RenderTargetView *views[8];
static ID3D11DepthStencilView *depth_view;
static struct { uint8_t bytes[WIDTH * HEIGHT * SAMPLES * 16]; } results[{{ repro.program.slot_count() }}];

void set_shaders(int vertex_shader, int pixel_shader)
{
    static ID3D11VertexShader *vertex[COUNT(shaders)];
    static ID3D11PixelShader *pixel[COUNT(shaders)];
    if (!vertex[vertex_shader])
        CHECK(ID3D11Device1_CreateVertexShader(device, shaders[vertex_shader].code, shaders[vertex_shader].size, NULL, &vertex[vertex_shader]));
    if (!pixel[pixel_shader])
        CHECK(ID3D11Device1_CreatePixelShader(device, shaders[pixel_shader].code, shaders[pixel_shader].size, NULL, &pixel[pixel_shader]));
    ID3D11DeviceContext_VSSetShader(context, vertex[vertex_shader], NULL, 0);
    ID3D11DeviceContext_PSSetShader(context, pixel[pixel_shader], NULL, 0);
}

void set_blend_state(const D3D11_BLEND_DESC1 *desc, const FLOAT factor[4], UINT sample_mask)
{
    ID3D11BlendState1 *state;
    CHECK(ID3D11Device1_CreateBlendState1(device, desc, &state));
    ID3D11DeviceContext_OMSetBlendState(context, (ID3D11BlendState *)state, factor, sample_mask);
    ID3D11BlendState1_Release(state);
}

void set_depth_state(const D3D11_DEPTH_STENCIL_DESC *desc)
{
    ID3D11DepthStencilState *state;
    CHECK(ID3D11Device1_CreateDepthStencilState(device, desc, &state));
    ID3D11DeviceContext_OMSetDepthStencilState(context, state, 0);
    ID3D11DepthStencilState_Release(state);
}

void set_viewport(int x, int y, int width, int height, FLOAT depth)
{
    ID3D11DeviceContext_RSSetViewports(context, 1, (&(D3D11_VIEWPORT){ x, y, width, height, depth, 1 }));
}

void set_scissor(int x, int y, int width, int height)
{
    ID3D11DeviceContext_RSSetScissorRects(context, 1, (&(D3D11_RECT){ x, y, x + width, y + height }));
}

void set_addresses(const UINT addresses[8][4])
{
    D3D11_MAPPED_SUBRESOURCE mapped;
    CHECK(ID3D11DeviceContext_Map(context, (ID3D11Resource *)address_buffer, 0, D3D11_MAP_WRITE_DISCARD, 0, &mapped));
    memcpy(mapped.pData, addresses, sizeof(UINT[8][4]));
    ID3D11DeviceContext_Unmap(context, (ID3D11Resource *)address_buffer, 0);
}

void draw_strip(UINT vertices, UINT instances)
{
    if (instances == 1)
        ID3D11DeviceContext_Draw(context, vertices, 0);
    else
        ID3D11DeviceContext_DrawInstanced(context, vertices, instances, 0, 0);
}

void begin(void)
{
    ID3D11DeviceContext_IASetPrimitiveTopology(context, D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);
    ID3D11DeviceContext_RSSetState(context, rasterizer);
    ID3D11DeviceContext_VSSetConstantBuffers(context, 0, 1, &address_buffer);
    ID3D11DeviceContext_PSSetConstantBuffers(context, 0, 1, &address_buffer);
    ID3D11DeviceContext_VSSetShaderResources(context, 0, 1, &colour_view);
    ID3D11DeviceContext_PSSetShaderResources(context, 0, 1, &colour_view);
    ID3D11DeviceContext_OMSetRenderTargets(context, SLOTS, views, depth_view);
}

void break_pass(void)
{
    ID3D11DeviceContext_OMSetRenderTargets(context, 0, NULL, NULL);
    if (context == immediate)
        ID3D11DeviceContext_Flush(context);
    ID3D11DeviceContext_OMSetRenderTargets(context, SLOTS, views, depth_view);
}

static void submit(void)
{
    if (context != immediate) {
        ID3D11CommandList *list;
        CHECK(ID3D11DeviceContext_FinishCommandList(context, FALSE, &list));
        ID3D11DeviceContext_ExecuteCommandList(immediate, list, FALSE);
        ID3D11CommandList_Release(list);
    }
    ID3D11DeviceContext_Flush(immediate);
}

void next_command_list(void)
{
    submit();
    if (context == immediate)
        CHECK(ID3D11Device1_CreateDeferredContext(device, 0, &context));
}

static ID3D11Resource *create_texture(DXGI_FORMAT format, UINT width, UINT samples, D3D11_USAGE usage)
{
    D3D11_TEXTURE2D_DESC desc = { .Width = width, .Height = HEIGHT, .MipLevels = 1, .ArraySize = 1, .Format = format, .SampleDesc = { samples, 0 }, .Usage = usage };
    if (usage == D3D11_USAGE_STAGING)
        desc.CPUAccessFlags = D3D11_CPU_ACCESS_READ;
    else
        desc.BindFlags = (format == targets[DEPTH].texture_format ? D3D11_BIND_DEPTH_STENCIL : D3D11_BIND_RENDER_TARGET)
            | (samples > 1 ? D3D11_BIND_SHADER_RESOURCE : 0);
    ID3D11Texture2D *texture;
    CHECK(ID3D11Device1_CreateTexture2D(device, &desc, NULL, &texture));
    return (ID3D11Resource *)texture;
}

static ID3D11Resource *create_target(int slot)
{
    const struct target *target = &targets[slot];
    ID3D11Resource *texture = create_texture(target->texture_format, WIDTH, SAMPLES, D3D11_USAGE_DEFAULT);
    if (slot == DEPTH) {
        D3D11_DEPTH_STENCIL_VIEW_DESC view = { .Format = target->format, .ViewDimension = SAMPLES > 1 ? D3D11_DSV_DIMENSION_TEXTURE2DMS : D3D11_DSV_DIMENSION_TEXTURE2D };
        CHECK(ID3D11Device1_CreateDepthStencilView(device, texture, &view, &depth_view));
        ID3D11DeviceContext_ClearDepthStencilView(immediate, depth_view, D3D11_CLEAR_DEPTH, target->clear[0], 0);
        return texture;
    }
    D3D11_RENDER_TARGET_VIEW_DESC view = { .Format = target->format, .ViewDimension = SAMPLES > 1 ? D3D11_RTV_DIMENSION_TEXTURE2DMS : D3D11_RTV_DIMENSION_TEXTURE2D };
    CHECK(ID3D11Device1_CreateRenderTargetView(device, texture, &view, &views[slot]));
    if (target->cleared)
        ID3D11DeviceContext_ClearRenderTargetView(immediate, views[slot], target->clear);
    if (target->texels) {
        uint8_t *bytes = results[slot].bytes;
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            memcpy(bytes + i * target->bytes, target->texels + i % target->texel_count * target->bytes, target->bytes);
        ID3D11DeviceContext_UpdateSubresource(immediate, texture, 0, NULL, bytes, WIDTH * target->bytes, 0);
    }
    return texture;
}

// A multisampled target is first drawn into a texture that has a column for each sample of a row.
static void read_back(int slot, ID3D11Resource *texture)
{
    const struct target *target = &targets[slot];
    DXGI_FORMAT format = SAMPLES > 1 ? DXGI_FORMAT_R32G32B32A32_UINT : target->texture_format;
    if (SAMPLES > 1) {
        D3D11_SHADER_RESOURCE_VIEW_DESC view = { .Format = target->fetch_format, .ViewDimension = D3D_SRV_DIMENSION_TEXTURE2DMS };
        ID3D11ShaderResourceView *from;
        ID3D11RenderTargetView *to;
        CHECK(ID3D11Device1_CreateShaderResourceView(device, texture, &view, &from));
        texture = create_texture(format, WIDTH * SAMPLES, 1, D3D11_USAGE_DEFAULT);
        CHECK(ID3D11Device1_CreateRenderTargetView(device, texture, NULL, &to));
        ID3D11DeviceContext_ClearState(context);
        // A runtime may keep the last draw's sample mask through that.
        const D3D11_BLEND_DESC1 plain = { .RenderTarget[0] = {
            .SrcBlend = D3D11_BLEND_ONE, .DestBlend = D3D11_BLEND_ZERO, .BlendOp = D3D11_BLEND_OP_ADD,
            .SrcBlendAlpha = D3D11_BLEND_ONE, .DestBlendAlpha = D3D11_BLEND_ZERO, .BlendOpAlpha = D3D11_BLEND_OP_ADD,
            .RenderTargetWriteMask = D3D11_COLOR_WRITE_ENABLE_ALL } };
        set_blend_state(&plain, NULL, 0xffffffff);
        ID3D11DeviceContext_IASetPrimitiveTopology(context, D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);
        ID3D11DeviceContext_RSSetState(context, rasterizer);
        ID3D11DeviceContext_OMSetRenderTargets(context, 1, &to, NULL);
        ID3D11DeviceContext_PSSetShaderResources(context, 0, 1, &from);
        set_shaders(target->fetch_shaders[0], target->fetch_shaders[1]);
        set_viewport(0, 0, WIDTH * SAMPLES, HEIGHT, 0);
        set_scissor(0, 0, WIDTH * SAMPLES, HEIGHT);
        draw_strip(4, 1);
    }
    ID3D11Resource *staging = create_texture(format, WIDTH * SAMPLES, 1, D3D11_USAGE_STAGING);
    ID3D11DeviceContext_CopyResource(context, staging, texture);
    D3D11_MAPPED_SUBRESOURCE mapped;
    CHECK(ID3D11DeviceContext_Map(context, staging, 0, D3D11_MAP_READ, 0, &mapped));
    int row = WIDTH * SAMPLES * (SAMPLES > 1 ? 16 : target->bytes);
    for (int y = 0; y < HEIGHT; y++)
        memcpy(results[slot].bytes + y * row, (uint8_t *)mapped.pData + y * mapped.RowPitch, row);
    ID3D11DeviceContext_Unmap(context, staging, 0);
}

static void draw(void)
{
    D3D11_RASTERIZER_DESC raster = { .FillMode = D3D11_FILL_SOLID, .CullMode = D3D11_CULL_NONE, .DepthClipEnable = TRUE, .ScissorEnable = TRUE, .MultisampleEnable = TRUE };
    D3D11_BUFFER_DESC constants = { .ByteWidth = sizeof(UINT[8][4]), .Usage = D3D11_USAGE_DYNAMIC, .BindFlags = D3D11_BIND_CONSTANT_BUFFER, .CPUAccessFlags = D3D11_CPU_ACCESS_WRITE };
    D3D11_BUFFER_DESC storage = { .ByteWidth = sizeof colours, .Usage = D3D11_USAGE_IMMUTABLE, .BindFlags = D3D11_BIND_SHADER_RESOURCE };
    D3D11_SUBRESOURCE_DATA data = { .pSysMem = colours };
    D3D11_SHADER_RESOURCE_VIEW_DESC view = { .Format = DXGI_FORMAT_R32G32B32A32_UINT, .ViewDimension = D3D_SRV_DIMENSION_BUFFER };
    view.Buffer.NumElements = COUNT(colours);
    ID3D11Buffer *buffer;
    ID3D11Resource *textures[9] = { 0 };
    CHECK(ID3D11Device1_CreateRasterizerState(device, &raster, &rasterizer));
    CHECK(ID3D11Device1_CreateBuffer(device, &constants, NULL, &address_buffer));
    EACH_TARGET(slot)
        textures[slot] = create_target(slot);
    CHECK(ID3D11Device1_CreateBuffer(device, &storage, &data, &buffer));
    CHECK(ID3D11Device1_CreateShaderResourceView(device, (ID3D11Resource *)buffer, &view, &colour_view));
    context = immediate;
    draws();
    submit();
    context = immediate;
    EACH_TARGET(slot)
        read_back(slot, textures[slot]);
    ID3D11DeviceContext_ClearState(context);
    CHECK(ID3D11Device1_GetDeviceRemovedReason(device));
}
