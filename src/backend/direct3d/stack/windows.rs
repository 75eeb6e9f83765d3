//! What a Direct3D device is on Windows, and under Wine, where wined3d does not say which driver it draws with.

use super::{Adapter, Binary, Com, Library};
use crate::{
    backend::{
        DeviceIdentity,
        direct3d::{
            bindings::{DXGI_ADAPTER_DESC1, DXGI_ADAPTER_FLAG_SOFTWARE, IID_IDXGIDevice},
            com::{Interface, check},
        },
        vulkan,
    },
    case::RuleSet,
};
use std::{
    ffi::{CStr, OsString, c_char, c_void},
    os::windows::ffi::OsStringExt,
    path::PathBuf,
    ptr::{null, null_mut},
};
use windows_sys::Win32::{
    Graphics::{Gdi::GetDC, OpenGL as gl},
    System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
        GetModuleFileNameW, GetModuleHandleA, GetModuleHandleExW,
    },
    UI::WindowsAndMessaging::{CreateWindowExA, DestroyWindow},
};

/// `WINED3D_RENDERER_VULKAN`.
const RENDERER_VULKAN: i32 = 1;

/// An interface that only wined3d's devices have.
struct WineDevice;

impl Interface for WineDevice {
    const IID: super::GUID = super::GUID::from_u128(0x3e1ff30b_c951_48c3_b010_0fb49f3dca71);
}

/// The file of the library that holds an address.
pub fn file_holding(address: *const c_void) -> Option<PathBuf> {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let (mut module, mut name) = (null_mut(), vec![0; 1 << 15]);
    // SAFETY: the address is only compared, and the length is the buffer's.
    let length = unsafe {
        (GetModuleHandleExW(flags, address.cast(), &mut module) != 0)
            .then(|| GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))?
    };
    Some(OsString::from_wide(&name[..length as usize]).into())
}

/// Wine's wined3d, which also holds its vkd3d, if the runtime has loaded it.
pub fn wined3d() -> Option<Library> {
    // SAFETY: the name ends in NUL.
    let is_loaded = unsafe { !GetModuleHandleA(c"wined3d.dll".as_ptr().cast()).is_null() };
    is_loaded.then(|| Library::load("wined3d.dll").ok())?
}

/// The GL driver that a window gets, which is the one that wined3d uses.
fn gl_driver() -> Result<DeviceIdentity, String> {
    let format = gl::PIXELFORMATDESCRIPTOR {
        nSize: size_of::<gl::PIXELFORMATDESCRIPTOR>() as u16,
        nVersion: 1,
        dwFlags: gl::PFD_DRAW_TO_WINDOW | gl::PFD_SUPPORT_OPENGL,
        cColorBits: 32,
        ..Default::default()
    };
    // SAFETY: each call takes what the one before returned, and fails if that is null. The strings are read while their
    // context is current.
    let strings = unsafe {
        let window = CreateWindowExA(
            0,
            c"STATIC".as_ptr().cast(),
            null(),
            0,
            0,
            0,
            1,
            1,
            null_mut(),
            null_mut(),
            null_mut(),
            null(),
        );
        let surface = GetDC(window);
        gl::SetPixelFormat(surface, gl::ChoosePixelFormat(surface, &format), &format);
        let context = gl::wglCreateContext(surface);
        let text = |name| {
            Some(
                CStr::from_ptr(gl::glGetString(name).as_ref().map(std::ptr::from_ref)?.cast())
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        let strings =
            (gl::wglMakeCurrent(surface, context) != 0).then(|| [gl::GL_RENDERER, gl::GL_VERSION].map(text));
        gl::wglMakeCurrent(null_mut(), null_mut());
        gl::wglDeleteContext(context);
        DestroyWindow(window);
        strings
    };
    let Some([Some(name), Some(version)]) = strings else {
        return Err("its GL driver does not say what it is".into());
    };
    let software = ["llvmpipe", "softpipe", "swrast", "swiftshader"]
        .iter()
        .any(|word| name.to_lowercase().contains(word));
    Ok(DeviceIdentity {
        driver_version: version.clone(),
        driver_info: version,
        software,
        compiles_each_state: software,
        ..DeviceIdentity::new("gl", &name, RuleSet::Direct3d)
    })
}

fn through_wined3d(library: Library) -> Result<DeviceIdentity, String> {
    // SAFETY: these are the functions' types, and the version is a static string.
    let (renderer, version) = unsafe {
        let version =
            Library::load("ntdll.dll")?.function::<extern "C" fn() -> *const c_char>("wine_get_version")?;
        (library.function::<extern "C" fn() -> i32>("wined3d_get_renderer")?, CStr::from_ptr(version()))
    };
    let driver = if renderer() == RENDERER_VULKAN {
        // It takes the first that the loader lists.
        vulkan::devices().map_err(|error| error.0)?.into_iter().next().ok_or("it has no Vulkan device")?
    } else {
        gl_driver()?
    };
    let layer = Binary::holding(renderer as *const c_void).layer("wined3d", &version.to_string_lossy());
    Ok(DeviceIdentity { layers: vec![layer], ..driver })
}

/// A device that is wined3d's, or else the system's own.
pub fn identify(adapter: &Adapter, device: &Com) -> Result<DeviceIdentity, String> {
    if let Some(library) = wined3d().filter(|_| device.query::<WineDevice>().is_ok()) {
        return through_wined3d(library);
    }
    let dxgi = adapter.dxgi.as_ref().ok_or("it has no DXGI adapter")?;
    let (mut description, mut packed) = (DXGI_ADAPTER_DESC1::default(), 0i64);
    // SAFETY: the call stores one description. Only on Windows is it this size: native DXVK's characters are wider.
    unsafe { check!(dxgi, GetDesc1(&mut description)) }.map_err(|error| error.to_string())?;
    // SAFETY: the call stores the user-mode driver's version.
    let version = unsafe { check!(dxgi, CheckInterfaceSupport(&IID_IDXGIDevice, &mut packed)) }
        .map(|()| [48, 32, 16, 0].map(|shift| (packed >> shift & 0xffff).to_string()).join("."));
    let name =
        String::from_utf16_lossy(description.Description.split(|&unit| unit == 0).next().unwrap_or_default());
    let software = description.Flags & DXGI_ADAPTER_FLAG_SOFTWARE as u32 != 0;
    Ok(DeviceIdentity {
        vendor_id: description.VendorId,
        device_id: description.DeviceId,
        driver_name: if software { "WARP".into() } else { String::new() },
        driver_version: version.unwrap_or_default(),
        software,
        compiles_each_state: software,
        ..DeviceIdentity::new("wddm", &name, RuleSet::Direct3d)
    })
}
