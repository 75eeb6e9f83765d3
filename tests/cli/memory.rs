//! Running out of memory is never the driver's fault.
#![cfg(target_os = "linux")]

use crate::support::{Ended, STRUCK_CASE, Sandbox, finish};
use blendfuzz::{
    backend::{Backend, DeviceIdentity, DrawError, cpu::Cpu},
    case::{Image, RuleSet, json},
    lower::{Capabilities, Unsupported},
    validate::{self, ValidCase},
    worker::{Executor, Halt, InProcess},
};
use serde_json::json;

/// Enough to draw a small case, and so little that any allocation might fail.
const TIGHT: u32 = 120;

#[track_caller]
fn within(mebibytes: u32, sandbox: &Sandbox, code: i32, arguments: &str) -> Ended {
    finish(code, &mut sandbox.script(&format!("ulimit -v {}; blendfuzz {arguments}", mebibytes << 10)))
}

#[test]
fn a_case_that_does_not_fit_is_status_3_in_every_command() {
    let sandbox = Sandbox::planting("");
    let (targets, outputs) = (vec![json!({ "format": "R32G32B32A32_FLOAT" }); 8], [[1; 4]; 8]);
    let case =
        json!({ "width": 1024, "height": 1024, "targets": targets, "draws": [{ "outputs": outputs }] });
    sandbox.write("large.json", case.to_string());
    for (code, command) in [
        (3, "replay --device cpu"),
        (125, "replay --bisect --device cpu"),
        (3, "minimize --device cpu"),
        (3, "eval"),
    ] {
        let Ended { stdout, stderr, .. } = within(TIGHT, &sandbox, code, &format!("{command} large.json"));
        assert!((stdout + &stderr).contains("out of memory"), "{command}: {stderr}");
    }
}

#[test]
fn what_a_driver_does_while_memory_is_short_is_not_held_against_it() {
    let replay = "replay case.json --device cpu --hang-timeout 1s";
    let mut sandbox = Sandbox::planting("");
    sandbox.write("case.json", STRUCK_CASE);
    within(TIGHT, &sandbox, 0, replay);
    for planted in ["segfault", "abort", "hang", "device-lost", "DestBlend-DEST_COLOR-as-ZERO"] {
        sandbox.planted = planted.into();
        assert!(within(TIGHT, &sandbox, 3, replay).stdout.contains("out of memory"), "{planted}");
        within(8192, &sandbox, 1, replay);
    }
    sandbox.planted = "segfault".into();
    within(TIGHT, &sandbox, 3, "run --device cpu --no-corpus --seed 1 --cases 200 --jobs 1 --out out");
    assert!(sandbox.json("out/summary.json")["problems"].to_string().contains("out of memory"));
    assert_eq!([sandbox.files("out/findings"), sandbox.files("out/pending")].concat(), [""; 0]);
}

struct Full(Cpu);

impl Backend for Full {
    fn identity(&self) -> &DeviceIdentity {
        self.0.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        self.0.capabilities()
    }

    fn supports(&self, _: &ValidCase) -> Result<(), Unsupported> {
        Ok(())
    }

    fn draw(&self, _: &ValidCase) -> Result<Image, DrawError> {
        Err(DrawError::Failed("cannot create an image: ERROR_OUT_OF_DEVICE_MEMORY".into()))
    }
}

#[test]
fn a_full_device_in_this_process_is_no_crash() {
    let case = json::parse(STRUCK_CASE).and_then(json::from_value).unwrap();
    let case = validate::admit(case, RuleSet::Direct3d).unwrap();
    let mut executor = InProcess::new(Box::new(Full(Cpu::new())));
    for halt in [executor.repeat(&case, 2).unwrap_err(), executor.draw(&[case]).unwrap_err()] {
        assert!(
            matches!(&halt, Halt::Broken(reason) if reason.contains("ERROR_OUT_OF_DEVICE_MEMORY")),
            "{halt}"
        );
    }
}

#[test]
fn a_huge_list_is_refused_in_little_memory() {
    let (sandbox, list) = (Sandbox::planting(""), "0,".repeat(8 << 20));
    sandbox
        .write("case.json", format!(r#"{{ "targets": [{{ "format": "R8_UNORM", "dest": [{list}0] }}] }}"#));
    sandbox.write("baseline.toml", format!("format_version = 2\nknown = [{list}0]"));
    for arguments in ["validate case.json", "replay case.json", "run --baseline baseline.toml"] {
        assert!(within(256, &sandbox, 2, arguments).stderr.contains("at most"), "{arguments}");
    }
}

#[test]
fn many_long_lists_are_refused_in_little_memory() {
    let (sandbox, list) = (Sandbox::planting(""), format!("[{}],", "0,".repeat(1 << 16)));
    sandbox.write("case.json", format!(r#"{{ "targets": [{}] }}"#, list.repeat(128)));
    for arguments in ["validate case.json", "replay case.json"] {
        assert!(within(256, &sandbox, 2, arguments).stderr.contains("long lists"), "{arguments}");
    }
}

#[test]
fn a_valid_case_may_have_more_values_than_long_lists_may() {
    let (sandbox, dest) = (Sandbox::planting(""), "[0,0,0,0],".repeat(1024 * 257));
    let targets = format!(r#"[{{ "format": "R8G8B8A8_UNORM", "dest": [{dest}] }}]"#);
    let draws = r#"[{ "outputs": [[0, 0, 0, 0]] }]"#;
    sandbox.write(
        "case.json",
        format!(r#"{{ "width": 1024, "height": 257, "targets": {targets}, "draws": {draws} }}"#),
    );
    sandbox.expect(0, "validate case.json");
}
