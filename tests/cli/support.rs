use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A case that the planted crashes and hangs strike, and that `DestBlend-DEST_COLOR-as-ZERO` draws wrongly.
pub const STRUCK_CASE: &str = r#"{
    "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [255, 255, 255, 255] }],
    "draws": [{ "blend": { "RenderTarget": [{ "BlendEnable": true, "DestBlend": "DEST_COLOR" }] }, "outputs": [[0, 0, 0, 0]] }]
}"#;

/// The text of each case in `worked_cases.json`, if a backend can draw it.
pub fn worked_cases(backend: &str) -> Vec<String> {
    let all = blendfuzz::case::json::parse(include_str!("../worked_cases.json")).unwrap();
    let suits = |worked: &&Value| {
        (worked["only_vulkan"].is_null() || backend == "vulkan")
            && worked["not_on"].as_array().is_none_or(|backends| !backends.contains(&backend.into()))
    };
    all.as_array().unwrap().iter().filter(suits).map(|worked| worked["case"].to_string()).collect()
}

/// A scratch folder to run commands in, with faults planted in the CPU device.
pub struct Sandbox {
    folder: tempfile::TempDir,
    pub planted: String,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn planting(planted: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), planted: planted.into() }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The command for a line of arguments, which is split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blendfuzz"));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command.env("BLENDFUZZ_PLANT", &self.planted);
        command
    }

    /// A shell script, in which `$0` and `blendfuzz` are the program.
    #[cfg(unix)]
    pub fn script(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args([
            "-c",
            &format!("blendfuzz() {{ \"$0\" \"$@\"; }}\n{script}"),
            env!("CARGO_BIN_EXE_blendfuzz"),
        ]);
        command.current_dir(self.folder.path()).env("BLENDFUZZ_PLANT", &self.planted);
        command
    }

    /// Runs a line of arguments, and checks how it exits.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> Ended {
        finish(code, &mut self.command(arguments))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn json(&self, name: impl AsRef<Path>) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(name);
        edit(&mut value);
        self.write(name, value.to_string());
    }

    /// The files in a folder, relative to the sandbox and in order.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
        names.sort();
        names
    }
}

/// Runs a command, and checks how it exits.
#[track_caller]
pub fn finish(code: i32, command: &mut Command) -> Ended {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ended = Ended {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    };
    assert_eq!(ended.code, code, "{command:?}\n{}\n{}", ended.stdout, ended.stderr);
    ended
}
