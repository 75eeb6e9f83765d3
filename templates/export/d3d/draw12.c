// ==== Drawing ====

// Each heap has a descriptor for each slot, and then one more: the colours' view, or the target of a readback.
enum { EXTRA = 9 };
static ID3D12DescriptorHeap *target_heap, *depth_heap, *shader_heap;
static ID3D12CommandQueue *queue;
static ID3D12CommandAllocator *allocator;
static ID3D12GraphicsCommandList *list;
static ID3D12Resource *textures[9];
static struct { uint8_t bytes[WIDTH * HEIGHT * SAMPLES * 16]; } results[{{ repro.program.slot_count() }}];

static D3D12_CPU_DESCRIPTOR_HANDLE descriptor(ID3D12DescriptorHeap *heap, int index)
{
    D3D12_CPU_DESCRIPTOR_HANDLE handle;
    D3D12_DESCRIPTOR_HEAP_TYPE type = heap == target_heap ? D3D12_DESCRIPTOR_HEAP_TYPE_RTV : D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV;
    heap->lpVtbl->GetCPUDescriptorHandleForHeapStart(heap, &handle);
    handle.ptr += index * ID3D12Device_GetDescriptorHandleIncrementSize(device, type);
    return handle;
}

static void bind_targets(int first, int count)
{
    D3D12_CPU_DESCRIPTOR_HANDLE handle = descriptor(target_heap, first), depth = descriptor(depth_heap, 0);
    ID3D12GraphicsCommandList_OMSetRenderTargets(list, count, &handle, TRUE, (first != EXTRA && layout.DSVFormat ? &depth : NULL));
}

static D3D12_RESOURCE_STATES drawn(int slot)
{
    return slot == DEPTH ? D3D12_RESOURCE_STATE_DEPTH_WRITE : D3D12_RESOURCE_STATE_RENDER_TARGET;
}

static void bind_view(int index)
{
    D3D12_GPU_DESCRIPTOR_HANDLE handle;
    shader_heap->lpVtbl->GetGPUDescriptorHandleForHeapStart(shader_heap, &handle);
    handle.ptr += index * ID3D12Device_GetDescriptorHandleIncrementSize(device, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV);
    ID3D12GraphicsCommandList_SetGraphicsRootDescriptorTable(list, 1, handle);
}

static void transition(ID3D12Resource *resource, D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after)
{
    D3D12_RESOURCE_BARRIER barrier = { .Transition = { resource, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, before, after } };
    ID3D12GraphicsCommandList_ResourceBarrier(list, 1, &barrier);
}

void set_pipeline(int index)
{
    static ID3D12PipelineState *pipelines[COUNT(pipeline_states)];
    if (!pipelines[index])
        CHECK(create_pipeline(&pipeline_states[index], &layout, &pipelines[index]));
    ID3D12GraphicsCommandList_SetPipelineState(list, pipelines[index]);
}

void set_blend_factor(const FLOAT factor[4])
{
    ID3D12GraphicsCommandList_OMSetBlendFactor(list, factor);
}

void set_viewport(int x, int y, int width, int height, FLOAT depth)
{
    ID3D12GraphicsCommandList_RSSetViewports(list, 1, (&(D3D12_VIEWPORT){ x, y, width, height, depth, 1 }));
}

void set_scissor(int x, int y, int width, int height)
{
    ID3D12GraphicsCommandList_RSSetScissorRects(list, 1, (&(D3D12_RECT){ x, y, x + width, y + height }));
}

void set_addresses(const UINT addresses[8][4])
{
    ID3D12GraphicsCommandList_SetGraphicsRoot32BitConstants(list, 0, 32, addresses, 0);
}

void draw_strip(UINT vertices, UINT instances)
{
    ID3D12GraphicsCommandList_DrawInstanced(list, vertices, instances, 0, 0);
}

void begin(void)
{
    ID3D12GraphicsCommandList_SetDescriptorHeaps(list, 1, &shader_heap);
    ID3D12GraphicsCommandList_SetGraphicsRootSignature(list, root_signature);
    bind_view(EXTRA);
    ID3D12GraphicsCommandList_IASetPrimitiveTopology(list, D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);
    bind_targets(0, layout.NumRenderTargets);
}

void break_pass(void)
{
    EACH_TARGET(slot) {
        transition(textures[slot], drawn(slot), D3D12_RESOURCE_STATE_COPY_SOURCE);
        transition(textures[slot], D3D12_RESOURCE_STATE_COPY_SOURCE, drawn(slot));
    }
    bind_targets(0, layout.NumRenderTargets);
}

void next_command_list(void)
{
    CHECK(ID3D12GraphicsCommandList_Close(list));
    ID3D12CommandQueue_ExecuteCommandLists(queue, 1, (ID3D12CommandList **)&list);
    CHECK(ID3D12GraphicsCommandList_Reset(list, allocator, NULL));
}

static ID3D12Resource *create_resource(D3D12_HEAP_TYPE type, D3D12_RESOURCE_DESC desc, D3D12_RESOURCE_STATES state)
{
    D3D12_HEAP_PROPERTIES heap = { .Type = type };
    ID3D12Resource *resource;
    desc.DepthOrArraySize = desc.MipLevels = 1;
    CHECK(ID3D12Device_CreateCommittedResource(device, &heap, 0, &desc, state, NULL, &IID_ID3D12Resource, (void **)&resource));
    return resource;
}

static ID3D12Resource *create_buffer(D3D12_HEAP_TYPE type, size_t size)
{
    D3D12_RESOURCE_DESC desc = { .Dimension = D3D12_RESOURCE_DIMENSION_BUFFER, .Width = size, .Height = 1, .SampleDesc = { 1, 0 }, .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR };
    return create_resource(type, desc, type == D3D12_HEAP_TYPE_UPLOAD ? D3D12_RESOURCE_STATE_GENERIC_READ : D3D12_RESOURCE_STATE_COPY_DEST);
}

static uint8_t *map(ID3D12Resource *buffer)
{
    void *bytes;
    CHECK(ID3D12Resource_Map(buffer, 0, NULL, &bytes));
    return bytes;
}

// A buffer with room for a texture's rows.
static D3D12_TEXTURE_COPY_LOCATION create_rows(D3D12_HEAP_TYPE type, DXGI_FORMAT format, UINT width, UINT texel_bytes)
{
    UINT alignment = texel_bytes == 12 ? 768 : 256; // A whole number of texels, too.
    UINT pitch = (width * texel_bytes + alignment - 1) / alignment * alignment;
    return (D3D12_TEXTURE_COPY_LOCATION){ create_buffer(type, pitch * HEIGHT), D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        .PlacedFootprint = { 0, { format, width, HEIGHT, 1, pitch } } };
}

// Makes a texture and writes its descriptor. With no format, the descriptor is a null one.
static ID3D12Resource *create_target(int index, DXGI_FORMAT texture_format, DXGI_FORMAT format, UINT width, UINT samples)
{
    D3D12_RESOURCE_DESC desc = { .Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D, .Width = width, .Height = HEIGHT, .Format = texture_format,
        .SampleDesc = { samples, 0 }, .Flags = index == DEPTH ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL : D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET };
    D3D12_RENDER_TARGET_VIEW_DESC view = { .Format = format ? format : DXGI_FORMAT_R8G8B8A8_UNORM,
        .ViewDimension = samples > 1 ? D3D12_RTV_DIMENSION_TEXTURE2DMS : D3D12_RTV_DIMENSION_TEXTURE2D };
    ID3D12Resource *texture = format ? create_resource(D3D12_HEAP_TYPE_DEFAULT, desc, drawn(index)) : NULL;
    D3D12_DEPTH_STENCIL_VIEW_DESC depth = { .Format = format, .ViewDimension = samples > 1 ? D3D12_DSV_DIMENSION_TEXTURE2DMS : D3D12_DSV_DIMENSION_TEXTURE2D };
    if (index == DEPTH)
        ID3D12Device_CreateDepthStencilView(device, texture, &depth, descriptor(depth_heap, 0));
    else
        ID3D12Device_CreateRenderTargetView(device, texture, &view, descriptor(target_heap, index));
    return texture;
}

static void fill(int slot)
{
    const struct target *target = &targets[slot];
    if (slot == DEPTH)
        ID3D12GraphicsCommandList_ClearDepthStencilView(list, descriptor(depth_heap, 0), D3D12_CLEAR_FLAG_DEPTH, target->clear[0], 0, 0, NULL);
    else if (target->cleared)
        ID3D12GraphicsCommandList_ClearRenderTargetView(list, descriptor(target_heap, slot), target->clear, 0, NULL);
    if (!target->texels)
        return;
    D3D12_TEXTURE_COPY_LOCATION to = { .pResource = textures[slot] }, from = create_rows(D3D12_HEAP_TYPE_UPLOAD, target->format, WIDTH, target->bytes);
    uint8_t *bytes = map(from.pResource);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        memcpy(bytes + i / WIDTH * from.PlacedFootprint.Footprint.RowPitch + i % WIDTH * target->bytes,
            target->texels + i % target->texel_count * target->bytes, target->bytes);
    ID3D12Resource_Unmap(from.pResource, 0, NULL);
    transition(to.pResource, D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_RESOURCE_STATE_COPY_DEST);
    ID3D12GraphicsCommandList_CopyTextureRegion(list, &to, 0, 0, 0, &from, NULL);
    transition(to.pResource, D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_RENDER_TARGET);
}

// A multisampled target is first drawn into a texture that has a column for each sample of a row.
static D3D12_TEXTURE_COPY_LOCATION copy_out(int slot)
{
    const struct target *target = &targets[slot];
    DXGI_FORMAT format = SAMPLES > 1 ? DXGI_FORMAT_R32G32B32A32_UINT : target->texture_format;
    D3D12_TEXTURE_COPY_LOCATION from = { .pResource = textures[slot] };
    if (SAMPLES > 1) {
        D3D12_SHADER_RESOURCE_VIEW_DESC view = { .Format = target->fetch_format, .ViewDimension = D3D12_SRV_DIMENSION_TEXTURE2DMS,
            .Shader4ComponentMapping = D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING };
        struct pipeline_state state = { &(D3D12_BLEND_DESC){ .RenderTarget[0] = DEFAULT_ENTRY }, 0xffffffff,
            .vertex_shader = target->fetch_shaders[0], .pixel_shader = target->fetch_shaders[1] };
        ID3D12PipelineState *pipeline;
        CHECK(create_pipeline(&state, &(struct layout){ 1, 1, { format }, DXGI_FORMAT_UNKNOWN }, &pipeline));
        ID3D12Device_CreateShaderResourceView(device, textures[slot], &view, descriptor(shader_heap, slot));
        transition(textures[slot], drawn(slot), D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
        from.pResource = create_target(EXTRA, format, format, WIDTH * SAMPLES, 1);
        bind_targets(EXTRA, 1);
        ID3D12GraphicsCommandList_SetPipelineState(list, pipeline);
        bind_view(slot);
        set_viewport(0, 0, WIDTH * SAMPLES, HEIGHT, 0);
        set_scissor(0, 0, WIDTH * SAMPLES, HEIGHT);
        draw_strip(4, 1);
    }
    D3D12_TEXTURE_COPY_LOCATION to = create_rows(D3D12_HEAP_TYPE_READBACK, format, WIDTH * SAMPLES, SAMPLES > 1 ? 16 : target->bytes);
    transition(from.pResource, drawn(SAMPLES > 1 ? EXTRA : slot), D3D12_RESOURCE_STATE_COPY_SOURCE);
    ID3D12GraphicsCommandList_CopyTextureRegion(list, &to, 0, 0, 0, &from, NULL);
    return to;
}

static void draw(void)
{
    D3D12_COMMAND_QUEUE_DESC direct = { .Type = D3D12_COMMAND_LIST_TYPE_DIRECT };
    D3D12_DESCRIPTOR_HEAP_DESC for_targets = { D3D12_DESCRIPTOR_HEAP_TYPE_RTV, EXTRA + 1, 0, 0 };
    D3D12_DESCRIPTOR_HEAP_DESC for_depth = { D3D12_DESCRIPTOR_HEAP_TYPE_DSV, 1, 0, 0 };
    D3D12_DESCRIPTOR_HEAP_DESC for_shaders = { D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, EXTRA + 1, D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE, 0 };
    static ID3D12Fence *fence;
    static UINT64 tries;
    if (!tries++) {
        CHECK(ID3D12Device_CreateCommandQueue(device, &direct, &IID_ID3D12CommandQueue, (void **)&queue));
        CHECK(ID3D12Device_CreateCommandAllocator(device, direct.Type, &IID_ID3D12CommandAllocator, (void **)&allocator));
        CHECK(ID3D12Device_CreateCommandList(device, 0, direct.Type, allocator, NULL, &IID_ID3D12GraphicsCommandList, (void **)&list));
        CHECK(ID3D12Device_CreateFence(device, 0, 0, &IID_ID3D12Fence, (void **)&fence));
        CHECK(ID3D12Device_CreateDescriptorHeap(device, &for_targets, &IID_ID3D12DescriptorHeap, (void **)&target_heap));
        CHECK(ID3D12Device_CreateDescriptorHeap(device, &for_depth, &IID_ID3D12DescriptorHeap, (void **)&depth_heap));
        CHECK(ID3D12Device_CreateDescriptorHeap(device, &for_shaders, &IID_ID3D12DescriptorHeap, (void **)&shader_heap));
    }
    ID3D12Resource *buffer = create_buffer(D3D12_HEAP_TYPE_UPLOAD, sizeof colours);
    memcpy(map(buffer), colours, sizeof colours);
    ID3D12Resource_Unmap(buffer, 0, NULL);
    D3D12_SHADER_RESOURCE_VIEW_DESC view = { .Format = DXGI_FORMAT_R32G32B32A32_UINT, .ViewDimension = D3D12_SRV_DIMENSION_BUFFER,
        .Shader4ComponentMapping = D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING, .Buffer = { .NumElements = COUNT(colours) } };
    ID3D12Device_CreateShaderResourceView(device, buffer, &view, descriptor(shader_heap, EXTRA));
    for (int slot = 0; slot < (layout.DSVFormat ? 9 : 8); slot++) {
        textures[slot] = create_target(slot, targets[slot].texture_format, targets[slot].format, WIDTH, SAMPLES);
        fill(slot);
    }
    draws();
    D3D12_TEXTURE_COPY_LOCATION copies[9] = { 0 };
    EACH_TARGET(slot)
        copies[slot] = copy_out(slot);
    next_command_list();
    CHECK(ID3D12CommandQueue_Signal(queue, fence, tries));
    do
        CHECK(ID3D12Device_GetDeviceRemovedReason(device));
    while (ID3D12Fence_GetCompletedValue(fence) < tries);
    EACH_TARGET(slot) {
        const uint8_t *rows = map(copies[slot].pResource);
        int row = WIDTH * SAMPLES * (SAMPLES > 1 ? 16 : targets[slot].bytes);
        for (int y = 0; y < HEIGHT; y++)
            memcpy(results[slot].bytes + y * row, rows + y * copies[slot].PlacedFootprint.Footprint.RowPitch, row);
    }
}
