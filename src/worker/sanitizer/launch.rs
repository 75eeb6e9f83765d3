//! The sanitizer's runtime must be in a process from its start, so a driver cannot bring it along. The driver's
//! manifest names it instead, under `"sanitizer"`.

use crate::backend::{Environment, vulkan_manifests};
use serde::Deserialize;
use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
};

/// A leak belongs to no one case. A refused allocation is for the driver to handle. And the sanitizer keeps its
/// signal handlers, since only they name the functions in a stack.
const OPTIONS: &str = "detect_leaks=0:allocator_may_return_null=1:handle_segv=2:handle_sigbus=2:handle_sigfpe=2:handle_sigill=2";

#[derive(Deserialize)]
struct Manifest {
    sanitizer: Sanitizer,
}

#[derive(Deserialize)]
struct Sanitizer {
    runtime: PathBuf,
    symbolizer: Option<PathBuf>,
}

impl Sanitizer {
    /// A manifest that cannot be read is left for the Vulkan loader to complain of.
    fn named_in(manifest: &Path) -> Option<Self> {
        let Manifest { sanitizer } = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
        // As with `library_path`, a bare name is searched for.
        let locate = |file: PathBuf| {
            if file.iter().count() > 1 { manifest.with_file_name("").join(file) } else { file }
        };
        Some(Self { runtime: locate(sanitizer.runtime), symbolizer: sanitizer.symbolizer.map(locate) })
    }
}

/// Whether this program has the runtime already, as its children then do. A second one would end them.
#[allow(unsafe_code)]
fn has_runtime() -> bool {
    // SAFETY: the name ends in a NUL, and the address is not used.
    #[cfg(unix)]
    return !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__asan_init".as_ptr()) }.is_null();
    #[cfg(not(unix))]
    false
}

/// A variable's list with `first` in front, unless it is there already.
fn starting_with(variable: &'static str, first: &OsStr) -> Option<(&'static str, Option<OsString>)> {
    let rest = env::var_os(variable).unwrap_or_default();
    let list = if rest.is_empty() { first.into() } else { [first, &rest].join(OsStr::new(":")) };
    (!rest.as_encoded_bytes().starts_with(first.as_encoded_bytes())).then_some((variable, Some(list)))
}

/// What a new process needs, besides this one's environment and `changes`, if those choose a sanitized driver.
/// Nothing, in a process that was started with it.
pub fn environment(changes: &Environment) -> Environment {
    let Some(sanitizer) = vulkan_manifests(changes).iter().find_map(|file| Sanitizer::named_in(file)) else {
        return Vec::new();
    };
    let symbolizer = "ASAN_SYMBOLIZER_PATH";
    let needed = [
        starting_with("LD_PRELOAD", sanitizer.runtime.as_ref()).filter(|_| !has_runtime()),
        // The user's own options come later, and so win.
        starting_with("ASAN_OPTIONS", OPTIONS.as_ref()),
        sanitizer
            .symbolizer
            .filter(|_| env::var_os(symbolizer).is_none())
            .map(|program| (symbolizer, Some(program.into()))),
    ];
    needed.into_iter().flatten().collect()
}
