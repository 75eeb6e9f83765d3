// ==== The system ====

#define CHECK(call) check(call, #call)

static bool is_open;

static void require(bool met, const char *what)
{
    if (!met) {
        printf("CANNOT RUN: this needs %s\n", what);
        exit(3);
    }
}

static void check(HRESULT result, const char *call)
{
    if (SUCCEEDED(result))
        return;
    {%- if self.catches_crashes() %}
    // A device that has opened must not refuse valid work.
    printf("%s: HRESULT 0x%08x from %s\n", is_open ? "FAIL" : "CANNOT RUN", (unsigned)result, call);
    exit(is_open ? 1 : 3);
    {%- else %}
    printf("CANNOT RUN: HRESULT 0x%08x from %s\n", (unsigned)result, call);
    exit(3);
    {%- endif %}
}

// On Windows, takes the adapter with this index, or else the {% if subject.sighting().is_some() %}one most like that which showed the bug{% else %}first{% endif %}.
// A native layer picks its own: name the Vulkan driver in VK_DRIVER_FILES.
static void *choose_adapter(const char *index)
{
#ifdef _WIN32
    IDXGIFactory1 *factory;
    IDXGIAdapter1 *adapter, *chosen = NULL;
    CHECK(CreateDXGIFactory1(&IID_IDXGIFactory1, (void **)&factory));
    for (UINT i = 0; SUCCEEDED(IDXGIFactory1_EnumAdapters1(factory, i, &adapter)); i++) {
        DXGI_ADAPTER_DESC1 desc;
        char number[16];
        CHECK(IDXGIAdapter1_GetDesc1(adapter, &desc));
        snprintf(number, sizeof number, "%u", i);
        printf("adapter %u: %ls\n", i, desc.Description);
        if (index ? !strcmp(index, number) : !chosen{% if let Some(sighting) = subject.sighting() %} || (desc.VendorId == {{ sighting.device.vendor_id|fmt("{:#x}") }} && desc.DeviceId == {{ sighting.device.device_id|fmt("{:#x}") }}){% endif %})
            chosen = adapter;
    }
    require(chosen, "the index of an adapter above");
    return chosen;
#else
    require(!index, "no argument, except on Windows");
    {%- if !self.is_12() %}
    // DXVK asks SDL for Vulkan's extensions, even when it presents nothing.
    setenv("DXVK_WSI_DRIVER", "SDL2", 0);
    void *sdl = strcmp(getenv("DXVK_WSI_DRIVER"), "SDL2") ? NULL : dlopen("libSDL2-2.0.so.0", RTLD_NOW);
    int (*start)(uint32_t) = sdl ? (int (*)(uint32_t))dlsym(sdl, "SDL_InitSubSystem") : NULL;
    if (start)
        start(0x20); // SDL_INIT_VIDEO
    {%- endif %}
    return NULL;
#endif
}
{%- if self.catches_crashes() %}

#ifdef _WIN32
static void fail(const char *verdict)
{
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), verdict, strlen(verdict), &(DWORD){ 0 }, NULL);
    TerminateProcess(GetCurrentProcess(), 1);
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception)
{
    (void)exception;
    fail("FAIL: the driver crashed\n");
    return EXCEPTION_EXECUTE_HANDLER;
}
{%- if let Some(seconds) = self.hang_seconds() %}

static DWORD WINAPI watch(void *unused)
{
    (void)unused;
    Sleep({{ seconds }} * 1000);
    fail("FAIL: the driver hangs\n");
    return 0;
}
{%- endif %}

static void catch_crashes(void)
{
    SetUnhandledExceptionFilter(on_exception);
    {%- if self.hang_seconds().is_some() %}
    CreateThread(NULL, 0, watch, NULL, 0, NULL);
    {%- endif %}
}
#else
{% include "export/signals.c" %}
#endif
{%- endif %}
