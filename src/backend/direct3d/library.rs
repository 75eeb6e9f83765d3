//! Finds and loads Direct3D libraries, and lists their adapters.

use super::{
    bindings::*,
    com::{CallFailed, Com, Convention, Function, Interface, create},
};
use crate::{backend::direct3d_loader::LIBRARY_VARIABLE, case::Api};
use std::{
    env,
    ffi::{CStr, c_char, c_void},
    path::PathBuf,
};

type CreateFactory = unsafe extern "system" fn(*const GUID, *mut *mut c_void) -> HRESULT;

/// A loaded library. It is never unloaded, since layers and drivers leave threads and exit handlers behind.
#[derive(Clone, Copy)]
pub struct Library {
    handle: &'static libloading::Library,
    pub convention: Convention,
}

/// One of a library's adapters.
pub struct Adapter {
    pub library: Library,
    /// `None` where the library has no DXGI, and so picks its adapter itself.
    pub dxgi: Option<Com<IDXGIAdapter1_Vtbl>>,
}

/// The file that a selector's path names, or else the names by which the system's libraries are found.
pub fn files(api: Api) -> Vec<PathBuf> {
    let names: &[&str] = match (api, cfg!(windows)) {
        (Api::D3d12, true) => &["d3d12.dll"],
        (Api::D3d12, false) => &["libvkd3d-utils.so.1", "libvkd3d-proton-d3d12.so"],
        (_, true) => &["d3d11.dll"],
        (_, false) => &["libdxvk_d3d11.so.0"],
    };
    env::var_os(LIBRARY_VARIABLE)
        .map_or_else(|| names.iter().map(PathBuf::from).collect(), |file| vec![file.into()])
}

impl Library {
    pub fn load(file: impl Into<PathBuf>) -> Result<Self, String> {
        let file: PathBuf = file.into();
        // SAFETY: the library is the system's or one that the user named, and running its initializers is the point.
        let loaded = unsafe {
            cfg_select! {
                windows => {{
                    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
                    // A layer's other libraries lie beside it.
                    let flags = if file.is_absolute() { LOAD_WITH_ALTERED_SEARCH_PATH } else { 0 };
                    let loaded = Library::load_with_flags(&file, flags);
                    loaded.map(Into::into).map_err(|error| format!("{}: {error}", file.display()))
                }}
                _ => { libloading::Library::new(&file).map_err(|error| error.to_string()) }
            }
        };
        let mut library = Self { handle: Box::leak(Box::new(loaded?)), convention: Convention::System };
        if library.has("vkd3d_shader_get_version") {
            library.convention = Convention::Microsoft;
        }
        Ok(library)
    }

    fn has(self, name: &str) -> bool {
        // SAFETY: the address is not used.
        unsafe { self.function::<*const c_void>(name) }.is_ok()
    }

    /// A function of the library or, except on Windows, of one that it is linked to.
    ///
    /// # Safety
    /// `F` must be a pointer to a function of its type.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        let symbol = unsafe { self.handle.get::<F>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| format!("it has no function {name}"))
    }

    /// The library's DXGI. On Windows a layer's own lies beside it, and is no export of it.
    fn dxgi(self) -> Result<Self, String> {
        if !cfg!(windows) {
            return Ok(self);
        }
        let beside = env::var_os(LIBRARY_VARIABLE).map(|file| PathBuf::from(file).with_file_name("dxgi.dll"));
        Self::load(beside.filter(|file| file.is_file()).unwrap_or("dxgi.dll".into()))
    }

    /// The adapters. On Windows the last is WARP.
    pub fn adapters(self) -> Result<Vec<Adapter>, String> {
        // SAFETY: this is the function's type.
        let Ok(create_factory) = (unsafe { self.dxgi()?.function::<CreateFactory>("CreateDXGIFactory1") })
        else {
            return Ok(vec![Adapter { library: self, dxgi: None }]);
        };
        start_window_system()?;
        if cfg!(windows) && Self::load("ntdll.dll").is_ok_and(|ntdll| ntdll.has("wine_get_version")) {
            // Releasing Wine's DXGI would unload this under a live Direct3D 12 device.
            drop(Self::load("winevulkan.dll"));
        }
        let (mut adapters, convention) = (Vec::new(), self.convention);
        // SAFETY: each call gets a place of the right type to store its result in.
        let mut list = || unsafe {
            let factory = Com::<IDXGIFactory1_Vtbl>::made("CreateDXGIFactory1", convention, |out| {
                create_factory.call(convention, (&IDXGIFactory1_Vtbl::IID, out))
            })?;
            while let Ok::<Com<IDXGIAdapter1_Vtbl>, _>(adapter) =
                create!(factory, EnumAdapters1(adapters.len() as u32))
            {
                adapters.push(Adapter { library: self, dxgi: Some(adapter) });
            }
            Ok::<_, CallFailed>(())
        };
        list().map_err(|error| error.to_string())?;
        Ok(adapters)
    }
}

/// Native DXVK asks SDL for Vulkan's extensions even when it presents nothing. It leaves it to the program to start
/// SDL2, and crashes if that has no display.
fn start_window_system() -> Result<(), String> {
    const SDL_INIT_VIDEO: u32 = 0x20;
    if env::var_os("DXVK_WSI_DRIVER").is_none_or(|name| name != "SDL2") {
        return Ok(());
    }
    let sdl = Library::load("libSDL2-2.0.so.0")?;
    // SAFETY: these are the functions' types, and each string ends in NUL. Without the hint, SDL would take over
    // SIGINT and SIGTERM.
    unsafe {
        if let (Ok(set_hint), Ok(start)) = (
            sdl.function::<unsafe extern "C" fn(*const c_char, *const c_char) -> i32>("SDL_SetHint"),
            sdl.function::<unsafe extern "C" fn(u32) -> i32>("SDL_InitSubSystem"),
        ) {
            set_hint(c"SDL_NO_SIGNAL_HANDLERS".as_ptr(), c"1".as_ptr());
            start(SDL_INIT_VIDEO);
        }
        let load_vulkan =
            sdl.function::<unsafe extern "C" fn(*const c_char) -> i32>("SDL_Vulkan_LoadLibrary")?;
        if load_vulkan(std::ptr::null()) == 0 {
            return Ok(());
        }
        let error = sdl.function::<unsafe extern "C" fn() -> *const c_char>("SDL_GetError")?();
        Err(format!(
            "SDL has no display with Vulkan, so try xvfb-run ({})",
            CStr::from_ptr(error).to_string_lossy()
        ))
    }
}

impl Adapter {
    /// What a function that creates a device takes for it.
    pub fn raw(&self) -> *mut c_void {
        self.dxgi.as_ref().map_or(std::ptr::null_mut(), Com::raw)
    }
}
