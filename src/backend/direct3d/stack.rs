//! Learns what a Direct3D device really is. A layer disguises its adapter, so it is asked for the driver beneath.

#[cfg(windows)]
mod windows;

use super::{
    bindings::*,
    com::{Com, Interface, call},
    library::{Adapter, Library},
};
use crate::backend::{DeviceIdentity, StackLayer, vulkan};
use ash::vk::{self, Handle};
use md5::{Digest, Md5};
use std::{
    ffi::{CStr, c_char, c_void},
    ptr::null_mut,
};

const DXVK: u128 = 0xe2ef5fa5_dc21_4af7_90c4_f67ef6a09323;
const VKD3D_PROTON: u128 = 0x11ea7a1a_0f6a_49bf_b612_3e30f8e201dd;

/// The start of DXVK's `IDXGIVkInteropDevice` and of vkd3d-proton's `ID3D12DeviceExt`, which no metadata describes.
#[repr(C)]
#[allow(non_snake_case)]
struct VulkanInterop<const IID: u128> {
    base: IUnknown_Vtbl,
    GetVulkanHandles:
        unsafe extern "system" fn(*mut c_void, *mut vk::Instance, *mut vk::PhysicalDevice, *mut vk::Device),
}

impl<const IID: u128> Interface for VulkanInterop<IID> {
    const IID: GUID = GUID::from_u128(IID);
}

type Handles = (vk::Instance, vk::PhysicalDevice);

fn interop_handles<const IID: u128>(device: &Com) -> Option<Handles> {
    let interop = device.query::<VulkanInterop<IID>>().ok()?;
    let (mut instance, mut physical_device, mut logical_device) = Default::default();
    // SAFETY: the method stores three handles.
    unsafe { call!(interop, GetVulkanHandles(&mut instance, &mut physical_device, &mut logical_device)) };
    Some((instance, physical_device))
}

/// vkd3d's handles and version, if the device is vkd3d's and `library` exports its functions.
fn vkd3d(library: Library, device: &Com) -> Option<(Handles, String)> {
    type Getter = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
    type Version = unsafe extern "C" fn(*mut u32, *mut u32) -> *const c_char;
    // wined3d exports those functions too, and they would take its Direct3D 11 device for theirs.
    device.query::<ID3D12Device_Vtbl>().ok()?;
    // SAFETY: these are the types in vkd3d.h and vkd3d_shader.h. The device is the library's own, and the version is a
    // static string.
    unsafe {
        let get = |name, object| library.function::<Getter>(name).ok().map(|getter| getter(object));
        let instance =
            get("vkd3d_instance_get_vk_instance", get("vkd3d_instance_from_device", device.raw())?)?;
        let physical_device = get("vkd3d_get_vk_physical_device", device.raw())?;
        let version = library.function::<Version>("vkd3d_shader_get_version").ok()?(null_mut(), null_mut());
        let version = CStr::from_ptr(version).to_string_lossy();
        let handles =
            (vk::Instance::from_raw(instance as u64), vk::PhysicalDevice::from_raw(physical_device as u64));
        Some((handles, version.split_whitespace().nth(1).unwrap_or_default().into()))
    }
}

/// The file of the library that holds an address.
#[cfg(unix)]
fn file_holding(address: *const c_void) -> Option<std::path::PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: all zeros is a valid `Dl_info`, and on success its name is that of a library that stays loaded.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address, &mut found) != 0 && !found.dli_fname.is_null();
        is_found.then(|| std::ffi::OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}
#[cfg(windows)]
use windows::file_holding;

/// The file that holds a layer's code.
struct Binary(Vec<u8>);

impl Binary {
    fn holding(address: *const c_void) -> Self {
        Self(file_holding(address).and_then(|file| std::fs::read(file).ok()).unwrap_or_default())
    }

    /// The version that lies next to `label` among the file's constants. DXVK and vkd3d-proton tell theirs only to
    /// their logs.
    fn version_beside(&self, label: &str) -> &str {
        let label = format!("\0{label}\0");
        let Some(start) = memchr::memmem::find(&self.0, label.as_bytes()) else { return "" };
        let after = self.0[start + label.len()..].split(|&byte| byte == 0).find(|text| !text.is_empty());
        let before = self.0[..start].rsplit(|&byte| byte == 0).find(|text| !text.is_empty());
        let is_version =
            |text: &&str| text.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        after
            .into_iter()
            .chain(before)
            .filter_map(|text| str::from_utf8(text).ok())
            .find(is_version)
            .unwrap_or_default()
    }

    /// The layer, with a digest of the file. A maintainer's builds of one commit all give the same version.
    fn layer(&self, name: &str, version: &str) -> StackLayer {
        let digest = String::from_iter(Md5::digest(&self.0)[..4].iter().map(|byte| format!("{byte:02x}")));
        StackLayer { name: name.into(), version: format!("{version} (build {digest})").trim_start().into() }
    }
}

/// The driver beneath a device, with the layer that leads to it.
pub fn identify(adapter: &Adapter, device: &Com) -> Result<DeviceIdentity, String> {
    let binary = || Binary::holding(device.unknown().Release as *const c_void);
    let from_wine = || {
        cfg_select! {
            windows => { windows::wined3d().and_then(|library| vkd3d(library, device)) }
            _ => { None }
        }
    };
    let (layer, handles) = if let Some(handles) = interop_handles::<DXVK>(device) {
        let binary = binary();
        (binary.layer("dxvk", binary.version_beside("DXVK: ")), handles)
    } else if let Some(handles) = interop_handles::<VKD3D_PROTON>(device) {
        let binary = binary();
        let version = binary.version_beside("vkd3d-proton - applicationVersion: %d.%d.%d.\n");
        (binary.layer("vkd3d-proton", version), handles)
    } else if let Some((handles, version)) = vkd3d(adapter.library, device).or_else(from_wine) {
        (binary().layer("vkd3d", &version), handles)
    } else {
        return cfg_select! {
            windows => { windows::identify(adapter, device) }
            _ => { Err("it is none of DXVK, vkd3d and vkd3d-proton, so the driver beneath it cannot be learnt".into()) }
        };
    };
    // SAFETY: the handles are the layer's, which keeps them for as long as `device` lives.
    let driver = unsafe { vulkan::identify(handles.0, handles.1) };
    Ok(DeviceIdentity { layers: vec![layer], ..driver.map_err(|error| error.0)? })
}
