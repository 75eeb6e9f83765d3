//! COM objects, called by whichever convention their library was built with.

use super::bindings::*;
use std::{ffi::c_void, marker::PhantomData, ops::Deref, ptr::NonNull};

/// How a library's functions and methods take their arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// As the platform's own do.
    System,
    /// As on 64-bit Windows, which vkd3d keeps on other systems too.
    Microsoft,
}

/// A function pointer of the bindings, which declare each with the platform's convention.
pub trait Function: Copy {
    type Arguments;
    type Output;

    /// # Safety
    /// The function must follow `convention`, and the arguments must be what Direct3D asks for.
    unsafe fn call(self, convention: Convention, arguments: Self::Arguments) -> Self::Output;
}

macro_rules! functions {
    () => {};
    ($first:ident $($rest:ident)*) => {
        functions!($($rest)*);

        #[allow(non_snake_case)]
        impl<R, $first, $($rest),*> Function for unsafe extern "system" fn($first, $($rest),*) -> R {
            type Arguments = ($first, $($rest),*);
            type Output = R;

            unsafe fn call(self, convention: Convention, ($first, $($rest),*): Self::Arguments) -> R {
                // SAFETY: the caller vouches for the convention and the arguments. Only the convention differs
                // between the two types of pointer.
                unsafe {
                    match convention {
                        #[cfg(target_arch = "x86_64")]
                        Convention::Microsoft => {
                            let function: unsafe extern "win64" fn($first, $($rest),*) -> R =
                                std::mem::transmute_copy(&self);
                            function($first, $($rest),*)
                        }
                        _ => self($first, $($rest),*),
                    }
                }
            }
        }
    };
}
functions!(A B C D E F G H I J);

/// A table of methods, which starts with `IUnknown`'s.
pub trait Interface {
    const IID: GUID;
}

/// Gives each table its id, and lets it reach the methods of the one that it extends.
macro_rules! interfaces {
    ($($table:ident: $base:ident = $iid:ident,)*) => {$(
        impl Interface for $table {
            const IID: GUID = $iid;
        }

        impl Deref for $table {
            type Target = $base;

            fn deref(&self) -> &$base {
                &self.base__
            }
        }
    )*};
}

impl Interface for IUnknown_Vtbl {
    const IID: GUID = IID_IUnknown;
}

interfaces! {
    ID3DBlob_Vtbl: IUnknown_Vtbl = IID_ID3DBlob,
    IDXGIAdapter1_Vtbl: IDXGIAdapter_Vtbl = IID_IDXGIAdapter1,
    IDXGIFactory1_Vtbl: IDXGIFactory_Vtbl = IID_IDXGIFactory1,
    ID3D11Device1_Vtbl: ID3D11Device_Vtbl = IID_ID3D11Device1,
    ID3D11DeviceContext_Vtbl: ID3D11DeviceChild_Vtbl = IID_ID3D11DeviceContext,
    ID3D12Device_Vtbl: ID3D12Object_Vtbl = IID_ID3D12Device,
    ID3D12CommandAllocator_Vtbl: ID3D12Pageable_Vtbl = IID_ID3D12CommandAllocator,
    ID3D12CommandQueue_Vtbl: ID3D12Pageable_Vtbl = IID_ID3D12CommandQueue,
    ID3D12DescriptorHeap_Vtbl: ID3D12Pageable_Vtbl = IID_ID3D12DescriptorHeap,
    ID3D12Fence_Vtbl: ID3D12Pageable_Vtbl = IID_ID3D12Fence,
    ID3D12GraphicsCommandList_Vtbl: ID3D12CommandList_Vtbl = IID_ID3D12GraphicsCommandList,
    ID3D12Resource_Vtbl: ID3D12Pageable_Vtbl = IID_ID3D12Resource,
}

/// One reference to an object whose methods are in the table `V`.
pub struct Com<V = IUnknown_Vtbl> {
    object: NonNull<c_void>,
    pub convention: Convention,
    table: PhantomData<V>,
}

// SAFETY: Direct3D's objects may be used from any thread, one at a time.
unsafe impl<V> Send for Com<V> {}

impl<V> Com<V> {
    /// Takes the reference that `make` stores, if the call `name` succeeds.
    ///
    /// # Safety
    /// `make` must store an object with the table `V` and this convention, or fail.
    pub unsafe fn made(
        name: &'static str,
        convention: Convention,
        make: impl FnOnce(*mut *mut c_void) -> HRESULT,
    ) -> Result<Self, CallFailed> {
        let mut object = std::ptr::null_mut();
        checked(name, make(&mut object))?;
        let object = NonNull::new(object).ok_or(CallFailed { name, result: E_POINTER })?;
        Ok(Self { object, convention, table: PhantomData })
    }

    pub fn raw(&self) -> *mut c_void {
        self.object.as_ptr()
    }

    pub fn table(&self) -> &V {
        // SAFETY: an object starts with a pointer to its table, which lives at least as long as it does.
        unsafe { &**self.object.cast::<*const V>().as_ptr() }
    }

    pub fn unknown(&self) -> &IUnknown_Vtbl {
        // SAFETY: every table starts with `IUnknown`'s.
        unsafe { &*std::ptr::from_ref(self.table()).cast() }
    }

    /// Another interface of the object.
    pub fn query<W: Interface>(&self) -> Result<Com<W>, CallFailed> {
        let query = self.unknown().QueryInterface;
        // SAFETY: the object is alive, and answers with the interface of that id or not at all.
        unsafe {
            Com::made("QueryInterface", self.convention, |out| {
                query.call(self.convention, (self.raw(), &W::IID, out))
            })
        }
    }
}

impl<V> Clone for Com<V> {
    fn clone(&self) -> Self {
        // SAFETY: the object is alive.
        unsafe { self.unknown().AddRef.call(self.convention, (self.raw(),)) };
        Self { ..*self }
    }
}

impl<V> Drop for Com<V> {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `self` holds.
        unsafe { self.unknown().Release.call(self.convention, (self.raw(),)) };
    }
}

/// Calls an object's method.
macro_rules! call {
    ($object:expr, $method:ident($($argument:expr),* $(,)?)) => {{
        let object = &$object;
        $crate::backend::direct3d::com::Function::call(object.table().$method, object.convention, (object.raw(), $($argument,)*))
    }};
}

/// Calls a method that can fail.
macro_rules! check {
    ($object:expr, $method:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::direct3d::com::checked(stringify!($method), $crate::backend::direct3d::com::call!($object, $method($($argument),*)))
    };
}

/// Calls a method whose last argument, which is left out here, receives a new object.
macro_rules! create {
    ($object:expr, $method:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::direct3d::com::Com::made(stringify!($method), $object.convention, |out| {
            $crate::backend::direct3d::com::call!($object, $method($($argument,)* out))
        })
    };
}
pub(super) use {call, check, create};

/// A call that returned an error.
#[derive(Clone, Copy, Debug)]
pub struct CallFailed {
    pub name: &'static str,
    pub result: HRESULT,
}

pub fn checked(name: &'static str, result: HRESULT) -> Result<(), CallFailed> {
    if result < 0 { Err(CallFailed { name, result }) } else { Ok(()) }
}

impl CallFailed {
    /// Whether the runtime turned the arguments down, and can go on.
    pub fn is_refusal(self) -> bool {
        matches!(
            self.result,
            E_INVALIDARG | E_FAIL | E_NOTIMPL | DXGI_ERROR_INVALID_CALL | DXGI_ERROR_UNSUPPORTED
        )
    }
}

impl std::fmt::Display for CallFailed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let error = match self.result {
            E_INVALIDARG => "E_INVALIDARG",
            E_OUTOFMEMORY => "E_OUTOFMEMORY",
            E_FAIL => "E_FAIL",
            E_NOTIMPL => "E_NOTIMPL",
            E_NOINTERFACE => "E_NOINTERFACE",
            DXGI_ERROR_INVALID_CALL => "DXGI_ERROR_INVALID_CALL",
            DXGI_ERROR_UNSUPPORTED => "DXGI_ERROR_UNSUPPORTED",
            DXGI_ERROR_DEVICE_REMOVED | DXGI_ERROR_DEVICE_HUNG | DXGI_ERROR_DEVICE_RESET => "a lost device",
            other => &format!("error {other:#010x}"),
        };
        write!(f, "{} failed with {error}", self.name)
    }
}
