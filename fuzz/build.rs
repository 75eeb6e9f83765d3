//! A driver that is built for fuzzing calls into the program: libFuzzer takes its counters, and AddressSanitizer
//! checks its memory. A program exports no symbol unless told to.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        for symbols in ["__sanitizer_cov_*", "__asan_*"] {
            println!("cargo::rustc-link-arg-bin=differential=-Wl,--export-dynamic-symbol={symbols}");
        }
    }
}
