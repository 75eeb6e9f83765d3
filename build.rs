//! Generates the Direct3D bindings from Microsoft's metadata. The `windows` crate does not work on Linux, where
//! layers offer the same interfaces.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "direct3d")]
    {
        const NAMES: &str = "src/backend/direct3d/bindings.txt";
        println!("cargo::rerun-if-changed={NAMES}");
        let names = std::fs::read_to_string(NAMES).expect("the list of names is part of the source");
        let out = format!("{}/direct3d.rs", std::env::var("OUT_DIR").expect("cargo sets it"));
        let options = ["--out", &out, "--flat", "--sys", "--no-deps", "--no-allow", "--filter"];
        // It warns of each method that it leaves out for having a type that is not listed.
        let _ = windows_bindgen::bindgen(options.into_iter().chain(names.split_whitespace()));
    }
}
