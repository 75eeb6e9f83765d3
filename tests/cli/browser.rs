//! The pages in a real browser. The tests are in `tests/browser/`, since driving one from Python takes no crate.

use std::process::Command;

#[test]
fn the_pages_work_in_chromium() {
    // The system's Python, for which `scripts/test` installs Selenium and pytest.
    let output = Command::new("/usr/bin/python3")
        .args(["-B", "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", "tests/browser"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("BLENDFUZZ", env!("CARGO_BIN_EXE_blendfuzz"))
        .output()
        .expect("scripts/test installs Python");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "scripts/test installs what this needs.\n{printed}");
}
