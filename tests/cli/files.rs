//! The files that commands write, and the commands that they print.
#![cfg(unix)]

use crate::{
    baseline::{FAULT, RUN, accepting},
    support::{Sandbox, finish},
};
use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

#[test]
fn a_baseline_is_written_through_symbolic_links() {
    let mut sandbox = accepting("");
    fs::set_permissions(sandbox.path("known.toml"), Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.path("links")).unwrap();
    for (link, target) in
        [("links/near", "../known.toml"), ("links/far", "near"), ("links/dangling", "../new.toml")]
    {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.planted = FAULT.into();
    sandbox.expect(1, &format!("{RUN} --seed 1 --out second"));
    sandbox.expect(0, "baseline --update links/far second");
    sandbox.expect(0, "baseline --out links/dangling second");
    assert!(sandbox.files("links").iter().all(|link| sandbox.path(link).is_symlink()));
    assert!(["known.toml", "new.toml"].iter().all(|file| sandbox.text(file).contains("[[known]]")));
    assert_eq!(sandbox.path("known.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn out_writes_what_would_be_printed_and_a_failure_leaves_the_file_alone() {
    let sandbox = accepting(FAULT);
    let finding = &sandbox.files("first/findings")[0];
    for command in [&format!("export {finding}"), "baseline first"] {
        sandbox.expect(0, &format!("{command} --out written"));
        assert_eq!(sandbox.text("written").trim_end(), sandbox.expect(0, command).stdout.trim_end());
    }
    sandbox.expect(2, "baseline absent --out written");
    finish(3, &mut sandbox.script("trap '' XFSZ; ulimit -f 1; blendfuzz baseline first --out written"));
    fs::create_dir_all(sandbox.path("idle/findings")).unwrap();
    assert!(sandbox.expect(3, "baseline idle --out written").stderr.contains("written is unchanged"));
    assert_eq!(sandbox.text("written"), sandbox.text("known.toml"));
}

#[test]
fn an_empty_baseline_is_called_empty() {
    let sandbox = accepting("");
    for text in ["", "\u{feff}\r\n", "# nothing yet\n"] {
        sandbox.write("known.toml", text);
        for command in ["run --device cpu --baseline known.toml", "baseline first --update known.toml"] {
            assert!(sandbox.expect(2, command).stderr.contains("known.toml: the baseline is empty"));
        }
    }
}

#[test]
fn printed_commands_can_be_pasted_whatever_the_folder_is_called() {
    for folder in ["my results $(touch oops)", "it's; `touch oops` *", "-dash", "two\nlines'\u{1b}"] {
        let sandbox = Sandbox::planting(FAULT);
        let told =
            finish(1, sandbox.command(&format!("{RUN} --seed 1")).arg(format!("--out={folder}"))).stdout;
        let junit =
            sandbox.text(&format!("{folder}/junit.xml")).replace("&apos;", "'").replace("&quot;", "\"");
        let in_junit = junit.lines().rfind(|line| line.starts_with("blendfuzz")).unwrap().split('<').next();
        let commands = told.lines().filter_map(|line| line.find("blendfuzz ").map(|start| &line[start..]));
        let commands = Vec::from_iter(commands.chain(in_junit));
        assert_eq!(commands.len(), 4, "{told}");
        for (command, code) in commands.into_iter().zip([1, 1, 0, 1]) {
            finish(code, &mut sandbox.script(command));
        }
        assert!(sandbox.text("baseline.toml").contains("[[known]]") && !sandbox.path("oops").exists());
    }
}

#[test]
fn a_baseline_that_is_there_is_never_suggested_for_overwriting() {
    let sandbox = accepting(FAULT);
    sandbox.expect(0, "baseline first --out baseline.toml");
    assert!(sandbox.expect(1, &format!("{RUN} --seed 1")).stdout.contains("baseline --update baseline.toml"));
}
