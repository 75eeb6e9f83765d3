use crate::support::{Sandbox, finish};
use serde_json::json;

const FAULT: &str = "DestBlend-INV_SRC_ALPHA-as-ONE";

#[test]
fn a_planted_fault_is_found_minimized_written_and_replayed_from_its_file_alone() {
    let mut sandbox = Sandbox::planting(FAULT);
    sandbox.expect(1, "run --device cpu --no-corpus --seed 1 --cases 400 --out out");
    let [file] = &sandbox.files("out/findings")[..] else { panic!("{:?}", sandbox.files("out/findings")) };
    assert!(sandbox.files("out/pending").is_empty());
    let finding = sandbox.json(file);
    assert_eq!(finding["kind"], "mismatch");
    assert_eq!(finding["diagnosis"]["explanation"]["acts_as"], "ONE");
    assert_eq!(
        finding["case"]["draws"][0]["blend"],
        json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "INV_SRC_ALPHA" }] })
    );
    assert_eq!(finding["case"]["targets"][0]["format"], "R8G8B8A8_UNORM");
    assert_eq!(finding["case"].get("width"), None);

    sandbox.write("alone.json", finding.to_string());
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
    assert!(sandbox.expect(1, "replay alone.json").stdout.contains("FAILS, as recorded"));
    sandbox.expect(1, "replay --bisect alone.json");
    let unsaved = sandbox.expect(1, "minimize alone.json --out alone.json/results");
    assert!(unsaved.stderr.contains("cannot write") && unsaved.stdout.contains("INV_SRC_ALPHA"));
    sandbox.planted.clear();
    sandbox.expect(0, "replay alone.json");
    sandbox.expect(1, "replay --recorded alone.json");
}

#[test]
fn one_bug_has_one_name_under_any_seed() {
    let sandbox = Sandbox::planting("alpha-rev-subtract-zero");
    let names = [1, 2, 3].map(|seed| {
        sandbox.expect(1, &format!("run --device cpu --no-corpus --seed {seed} --cases 400 --out {seed}"));
        sandbox.files(&format!("{seed}/findings")).iter().map(|file| file[1..].to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(names[0].len(), 1);
    assert!(names[0] == names[1] && names[1] == names[2], "{names:?}");
}

#[test]
fn a_sound_device_passes_and_every_case_is_accounted_for() {
    let sandbox = Sandbox::planting("no-float32");
    sandbox.expect(0, "run --device cpu --seed 5 --cases 501");
    let device = &sandbox.json("reports/run-001/summary.json")["devices"][0];
    let [drawn, rejected, unsupported] =
        ["drawn", "rejected", "unsupported"].map(|name| device[name].as_u64().unwrap());
    assert!(drawn > 350 && rejected > 0 && unsupported > 0, "{device}");
    assert_eq!((drawn + rejected + unsupported, &device["cases"]), (501, &json!(501)));
}

#[test]
fn earlier_results_are_never_overwritten() {
    let sandbox = Sandbox::planting("");
    sandbox.expect(0, "run --device cpu --cases 8 --seed 1");
    sandbox.expect(0, "run --device cpu --cases 8 --seed 2");
    assert!(
        sandbox
            .expect(2, "run --device cpu --cases 8 --out reports/run-001")
            .stderr
            .contains("already holds results")
    );
    assert_eq!(sandbox.json("reports/run-001/summary.json")["seed"], 1);
    assert_eq!(sandbox.json("reports/run-002/summary.json")["seed"], 2);
}

#[test]
fn bad_input_names_its_place_and_cause() {
    let sandbox = Sandbox::planting("");
    sandbox.write("broken.json", "{\n  \"targets\": [");
    sandbox.write("typo.json", r#"{ "targets": [], "draws": [{ "outpts": [] }] }"#);
    sandbox.write("file", "");
    for (code, arguments, message) in [
        (2, "replay broken.json --device cpu", "line 2"),
        (2, "replay typo.json --device cpu", "outputs"),
        (2, "minimize absent.json", "absent.json"),
        (128, "replay --bisect absent.json", "absent.json"),
        (128, "replay --bisect --nonsense", "--nonsense"),
        (2, "run --device metal", "vulkan, wgpu, d3d11, d3d12 or cpu"),
        (2, "run --seed 1 --shard 3/2", "I from 1 to N"),
        (2, "sweep --format R8G8B8A8_UNROM", "R8G8B8A8_UNORM"),
        (3, "run --device cpu:voodoo", "no device matches cpu:voodoo"),
        (3, "run --device cpu --out file/results", "cannot write file/results"),
    ] {
        let stderr = sandbox.expect(code, arguments).stderr;
        assert!(stderr.contains(message), "{arguments}: {stderr}");
    }
}

#[test]
fn no_driver_is_never_a_pass() {
    let sandbox = Sandbox::planting("");
    sandbox.write("case.json", r#"{ "targets": [], "draws": [] }"#);
    for (code, arguments) in
        [(3, "run --cases 4"), (3, "devices"), (125, "replay --bisect case.json --device vulkan")]
    {
        finish(
            code,
            sandbox
                .command(arguments)
                .env("VK_DRIVER_FILES", "absent")
                .env("__EGL_VENDOR_LIBRARY_FILENAMES", "absent"),
        );
    }
}

#[test]
fn colours_reach_the_shader_where_gl_has_only_glsl_330() {
    let sandbox = Sandbox::planting("");
    let draw = |column, source| json!({ "outputs": [[1, 0.2, 0.4, 0.6]], "rect": [column, 0, 1, 1], "source": source });
    let targets = json!([{ "format": "R8G8B8A8_UNORM", "dest": [0, 0, 0, 0] }]);
    let case = json!({ "width": 2, "targets": targets, "draws": [draw(0, "buffer"), draw(1, "varying")] });
    sandbox.write("case.json", case.to_string());
    let mut replay = sandbox.command("replay case.json --device wgpu:gl:llvmpipe");
    finish(0, replay.env("MESA_GL_VERSION_OVERRIDE", "3.3").env("MESA_GLSL_VERSION_OVERRIDE", "330"));
}

#[test]
fn a_varying_gives_each_pixel_its_own_colour_through_every_backend() {
    let sandbox = Sandbox::planting("");
    let colours = [0.1, 0.2, 0.3, 0.4].map(|value| [value, 0.5 - value, 0.25, value / 2.0]);
    let adding = json!({ "RenderTarget": [{ "BlendEnable": true, "DestBlend": "ONE" }] });
    let draw = |column, scissor| {
        let (rect, boundary) = ([column, 1, 2, 2], if scissor { "pass" } else { "none" });
        json!({ "blend": adding, "outputs": [colours], "source": "varying", "rect": rect, "scissor": scissor, "boundary": boundary })
    };
    let targets = json!([{ "format": "R8G8B8A8_UNORM", "dest": [1, 2, 3, 4] }]);
    let case =
        json!({ "width": 4, "height": 4, "targets": targets, "draws": [draw(0, false), draw(1, true)] });
    sandbox.write("case.json", case.to_string());
    for device in ["vulkan:llvmpipe", "wgpu:vulkan:llvmpipe", "wgpu:gl:llvmpipe"] {
        sandbox.expect(0, &format!("replay case.json --device {device}"));
    }
}
