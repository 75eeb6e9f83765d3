//! The commands that we print for people to paste.

use crate::backend::DeviceIdentity;
use std::path::Path;

/// A path as one argument that the shell leaves alone, and that a command cannot take for an option.
pub fn quoted(path: &Path) -> String {
    let looks_like_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    let path = if looks_like_option { &Path::new(".").join(path) } else { path };
    if cfg!(windows) { for_powershell(path) } else { for_posix(path) }
}

fn for_posix(path: &Path) -> String {
    let printable = path.to_str().filter(|text| !text.contains(char::is_control));
    // Escapes, since a terminal or a report would not show such bytes as they are.
    let escaped = || format!("$'{}'", path.as_os_str().as_encoded_bytes().escape_ascii());
    printable.and_then(|text| shlex::try_quote(text).ok()).map_or_else(escaped, String::from)
}

fn for_powershell(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|letter| letter.is_ascii_alphanumeric() || r"_-./\:".contains(letter)) {
        return text.into();
    }
    // PowerShell takes curly quotes for straight ones.
    let doubled = |letter| std::iter::repeat_n(letter, if "'‘’‚‛".contains(letter) { 2 } else { 1 });
    format!("'{}'", String::from_iter(text.chars().flat_map(doubled)))
}

/// The command that draws a file again on the devices that showed it. `action` is a subcommand and its options.
pub fn drawing_command<'a>(
    action: &str,
    file: impl AsRef<Path>,
    devices: impl IntoIterator<Item = &'a DeviceIdentity, IntoIter: Clone>,
) -> String {
    format!("blendfuzz {action} {}{}", quoted(file.as_ref()), device_options(devices.into_iter()))
}

/// The `--device` options that a command needs to reach some devices, with a space before each. It needs none
/// unless one came from a path, since a path that is stored in a file is never loaded.
pub fn device_options<'a>(devices: impl Iterator<Item = &'a DeviceIdentity> + Clone) -> String {
    let has_path = devices.clone().any(|device| device.path.is_some());
    let option =
        |device: &DeviceIdentity| format!(" --device {}", quoted(device.selector().to_string().as_ref()));
    devices.filter(|_| has_path).map(option).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_gets_single_quotes() {
        for (path, word) in
            [(r"C:\runs\a-1", r"C:\runs\a-1"), ("it's $(x)", "'it''s $(x)'"), ("a’b", "'a’’b'")]
        {
            assert_eq!(for_powershell(path.as_ref()), word);
        }
    }
}
