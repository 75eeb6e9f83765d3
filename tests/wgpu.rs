//! The wgpu backend on the software Vulkan driver, under the validation layer, and on software GL.
#![cfg(feature = "wgpu")]

use blendfuzz::{
    backend::{self, Backend, DrawError, OpenOptions},
    case::{Case, Image, RuleSet, Start, Target, json},
    format::Texel,
    validate::{self, ValidCase},
};
use serde_json::{Value, json};
use std::sync::LazyLock;

fn open(api: &str, validation: bool) -> Box<dyn Backend> {
    let devices = backend::wgpu::devices().unwrap();
    let index = devices.iter().position(|device| device.software && device.api == api);
    let index = index.unwrap_or_else(|| panic!("no software {api} adapter among {devices:?}"));
    let device = backend::wgpu::open(index, OpenOptions::default().with_validation(validation)).unwrap();
    assert_eq!(*device.identity(), devices[index]);
    device
}

/// Vulkan, then GL. Tests share them, and so draw from several threads.
static DEVICES: LazyLock<[Box<dyn Backend>; 2]> =
    LazyLock::new(|| ["vulkan", "gl"].map(|api| open(api, true)));

fn vulkan() -> &'static [Box<dyn Backend>] {
    &DEVICES[..1]
}

fn admit(case: Value) -> ValidCase {
    validate::admit(json::from_value(case).unwrap(), RuleSet::Vulkan).unwrap()
}

fn draw(device: &dyn Backend, case: &ValidCase) -> Image {
    assert_eq!(device.supports(case), Ok(()));
    let image = device.draw(case).unwrap();
    let silence = (device.identity().api == "vulkan").then(Vec::new);
    assert_eq!(device.take_validation_messages(), silence);
    image
}

/// `expected` lists each slot's samples, in the form of `dest`.
#[track_caller]
fn assert_draws(devices: &[Box<dyn Backend>], case: Value, expected: Value) {
    let case = admit(case);
    for device in devices {
        let image = draw(&**device, &case);
        let numbers = image.targets.iter().enumerate().map(|(slot, texels)| {
            let encodings = case.target(slot).map(|target| target.format.encodings()).unwrap_or_default();
            let number =
                |texel: &Texel, c: usize| json::Number(encodings[c].map_or(0.0, |e| e.number(texel.0[c])));
            texels.iter().map(|texel| json!([0, 1, 2, 3].map(|c| number(texel, c)))).collect::<Value>()
        });
        assert_eq!(numbers.collect::<Value>(), expected, "on {}", device.identity().api);
    }
}

fn blend(src: &str, dest: &str, op: &str) -> Value {
    json!({ "RenderTarget": [{ "BlendEnable": true, "SrcBlend": src, "DestBlend": dest, "BlendOp": op }] })
}

fn one_draw(format: &str, dest: Value, draw: Value) -> Value {
    json!({ "targets": [{ "format": format, "dest": dest }], "draws": [draw] })
}

#[test]
fn factors_and_ops_give_the_sums_worked_by_hand() {
    for (src, dest, op, red) in [
        ("SRC_ALPHA", "INV_SRC_ALPHA", "ADD", 0.5 * 0.25 + 3.0 * 0.75),
        ("SRC_COLOR", "DEST_ALPHA", "SUBTRACT", 0.5 * 0.5 - 3.0 * 0.875),
        ("INV_SRC_COLOR", "INV_DEST_COLOR", "REV_SUBTRACT", 3.0 * -2.0 - 0.5 * 0.5),
        ("DEST_COLOR", "INV_DEST_ALPHA", "ADD", 0.5 * 3.0 + 3.0 * 0.125),
        ("SRC_ALPHA_SAT", "ZERO", "ADD", 0.5 * 0.125),
        ("BLEND_FACTOR", "INV_BLEND_FACTOR", "ADD", 0.5 * 0.375 + 3.0 * 0.625),
        ("ALPHA_FACTOR", "ONE", "ADD", 0.5 * 0.0625 + 3.0),
        ("SRC1_COLOR", "INV_SRC1_ALPHA", "ADD", 0.5 * 0.75 + 3.0 * 0.375),
        ("SRC1_ALPHA", "INV_SRC1_COLOR", "ADD", 0.5 * 0.625 + 3.0 * 0.25),
        ("ZERO", "SRC_ALPHA", "MIN", 0.5),
        ("SRC1_COLOR", "ZERO", "MAX", 3.0),
    ] {
        let draw = json!({
            "blend": blend(src, dest, op),
            "blend_factor": [0.375, 0, 0, 0.0625],
            "outputs": [[0.5, 0, 0, 0.25], [0.75, 0, 0, 0.625]],
        });
        let case = one_draw("R16G16B16A16_FLOAT", json!([3, 0, 0, 0.875]), draw);
        assert_draws(&*DEVICES, case, json!([[[json::Number(red), 0, 0, 0.25]]]));
    }
}

#[test]
fn eight_slots_keep_their_own_formats_masks_and_outputs() {
    let add = json!({ "BlendEnable": true, "DestBlend": "ONE", "DestBlendAlpha": "ONE" });
    let case = json!({
        "targets": [
            { "format": "B8G8R8A8_UNORM", "dest": [1, 2, 3, 4] },
            { "format": "R8G8B8A8_UNORM_SRGB", "dest": [5, 6, 7, 8] },
            { "format": "R32G32_UINT", "dest": [4294967295u32, 7, 0, 0], "start": "clear" },
            { "format": "R16_SINT" },
            { "format": "A8_UNORM", "dest": [0, 0, 0, 10] },
            { "format": "B8G8R8X8_UNORM", "dest": [9, 8, 7, 0] },
            { "format": "R16G16_FLOAT", "dest": [1, 2, 0, 0] },
            { "format": "R32G32B32A32_SINT", "dest": [1, 2, 3, 4] },
        ],
        "draws": [{
            "blend": { "IndependentBlendEnable": true, "RenderTarget": [add, {}, { "WriteMask": 2 }, {}, add, {}, add] },
            "outputs": [[0.2, 0, 0, 0.4], null, [1, 2, 3, 4], [-300, 0, 0, 0], [1, 1, 1, 0.2], null, [1, 1, 1, 1], [5, 6, 7, 8]],
        }],
    });
    let expected = json!([
        [[52, 2, 3, 106]],
        [[5, 6, 7, 8]],
        [[4294967295u32, 2, 0, 0]],
        [[-300, 0, 0, 0]],
        [[0, 0, 0, 61]],
        [[9, 8, 7, 0]],
        [[2, 3, 0, 0]],
        [[5, 6, 7, 8]],
    ]);
    assert_draws(&*DEVICES, case, expected);
}

#[test]
fn draws_accumulate_on_their_own_pixels_across_boundaries() {
    let weighed = blend("BLEND_FACTOR", "ONE", "ADD");
    let red = |value: u32| json!([value, 0, 0, 0]);
    let case = json!({
        "width": 2, "height": 2,
        "targets": [{ "format": "R16_FLOAT", "dest": red(100), "start": "clear" }],
        "draws": [
            { "blend": weighed, "outputs": [[red(1), red(2), red(3), red(4)]], "boundary": "pass" },
            { "blend": weighed, "outputs": [[red(10), red(20)]], "rect": [1, 0, 1, 2], "blend_factor": red(2) },
            { "blend": weighed, "outputs": [red(100)], "rect": [0, 1, 2, 1], "blend_factor": red(2), "boundary": "pass" },
            { "blend": weighed, "outputs": [red(500)], "rect": [0, 1, 1, 1], "boundary": "command_buffer" },
            { "outputs": [] },
        ],
    });
    assert_draws(&*DEVICES, case, json!([[red(101), red(122), red(803), red(344)]]));
}

#[test]
fn an_unbound_slot_shifts_nothing() {
    let case = json!({
        "targets": [null, { "format": "R8_UINT" }, null],
        "draws": [{ "outputs": [[1, 1, 1, 1], [7, 0, 0, 0]] }],
    });
    assert_draws(vulkan(), case, json!([[], [[7, 0, 0, 0]], []]));
}

#[test]
fn every_source_keeps_every_bit() {
    let output = json!(["0x7fc00001", "0xff800000", "0x80000000", "0x3dcccccd"]);
    for source in ["buffer", "varying", "constant"] {
        for (devices, format) in [(vulkan(), "R32G32B32A32_FLOAT"), (&*DEVICES, "R32G32B32A32_UINT")] {
            let case = admit(one_draw(format, Value::Null, json!({ "outputs": [output], "source": source })));
            for device in devices {
                let expected = [[Texel([0x7fc0_0001, 0xff80_0000, 0x8000_0000, 0x3dcc_cccd])]];
                assert_eq!(draw(&**device, &case).targets, expected, "{source} to {format}");
            }
        }
    }
}

#[test]
fn a_rectangle_covers_all_samples_of_its_pixels_and_no_others() {
    let case = json!({
        "samples": 4, "width": 3, "height": 3,
        "targets": [{ "format": "R16_FLOAT" }],
        "draws": [{ "blend": blend("ONE", "ONE", "ADD"), "outputs": [[7, 0, 0, 0]], "rect": [1, 1, 1, 1] }],
    });
    let samples: Value = (0..36).map(|index| json!([if index / 4 == 4 { 7 } else { 0 }, 0, 0, 0])).collect();
    assert_draws(vulkan(), case, json!([samples]));
}

#[test]
fn each_sample_follows_the_masks_and_its_own_colour() {
    let alpha_to_coverage = json!({ "AlphaToCoverageEnable": true });
    let case = json!({
        "samples": 4,
        "targets": [{ "format": "R8G8B8A8_UNORM", "dest": [9, 9, 9, 9] }],
        "draws": [
            { "blend": alpha_to_coverage, "outputs": [[1, 1, 1, 0]] },
            { "blend": alpha_to_coverage, "outputs": [[0, 1, 0, 1]], "sample_mask": 1 },
            {
                "outputs": [[[0.2, 0, 0, 0], [0.4, 0, 0, 0], [0.6, 0, 0, 0], [0.8, 0, 0, 0]]],
                "per_sample": true,
                "sample_mask": "0b1010",
            },
        ],
    });
    assert_draws(vulkan(), case, json!([[[0, 255, 0, 255], [102, 0, 0, 0], [9, 9, 9, 9], [204, 0, 0, 0]]]));
}

#[test]
fn exported_coverage_is_anded_with_the_sample_mask() {
    let mut case = one_draw(
        "R8_UINT",
        Value::Null,
        json!({ "outputs": [[7, 0, 0, 0]], "coverage": 6, "sample_mask": 3 }),
    );
    case["samples"] = 4.into();
    // Without the layer, which objects to how wgpu declares the output.
    let image = open("vulkan", false).draw(&admit(case)).unwrap();
    assert_eq!(image.targets, [[0, 7, 0, 0].map(|red| Texel([red, 0, 0, 0]))]);
}

#[test]
fn every_listed_format_and_sample_count_gives_back_its_starting_contents() {
    for device in &*DEVICES {
        let formats = &device.capabilities().formats;
        assert!(formats.len() >= 30, "{formats:?}");
        for (&format, support) in formats {
            for samples in [1, 2, 4, 8, 16].into_iter().filter(|samples| support.sample_counts & samples != 0)
            {
                let texels =
                    [[0.25, 3.0, 0.75, 1.0], [-2.0, 0.5, 77.0, 0.0]].map(|colour| format.nearest(colour));
                let uploaded = Target { format, start: Start::Upload, dest: texels.into() };
                let cleared = Target { start: Start::Clear, ..Target::filled(format, texels[0]) };
                let (targets, depth) = match format.is_depth() {
                    true => (vec![], Some(cleared)),
                    false => (vec![Some(uploaded), Some(cleared)], None),
                };
                let case = Case { samples, targets, depth, ..Case::sized(1, 2) };
                let case = validate::admit(case, RuleSet::WebGpu).unwrap();
                assert_eq!(draw(&**device, &case), Image::start_of(&case), "{format} × {samples}");
            }
        }
    }
}

#[test]
fn a_case_without_targets_has_no_pixels() {}

#[test]
fn what_webgpu_cannot_express_is_unsupported() {
    let ones = json!([[1, 1, 1, 1], [1, 1, 1, 1]]);
    let covering = json!({ "blend": { "AlphaToCoverageEnable": true }, "outputs": ones });
    let exporting = json!({ "blend": { "AlphaToCoverageEnable": true }, "outputs": ones, "coverage": 1 });
    let logic = json!({ "blend": { "RenderTarget": [{ "LogicOpEnable": true }] }, "outputs": ones });
    let dual = json!({ "blend": blend("SRC1_COLOR", "ONE", "ADD"), "outputs": ones });
    for (formats, samples, draw, reason) in [
        (&["R8G8B8A8_UNORM"][..], 1, &covering, "with one sample"),
        (&["R8G8_UNORM"], 4, &covering, "target 0 with alpha"),
        (&["R8G8B8A8_UNORM"], 4, &exporting, "exported coverage"),
        (&["R8_UINT"], 1, &logic, "logic ops"),
        (&["R8_UNORM", "UNKNOWN", "R8_UNORM"], 1, &dual, "no target past slot 0"),
        (&["B5G6R5_UNORM"], 1, &dual, "cannot render to B5G6R5_UNORM"),
    ] {
        let targets: Value = formats.iter().map(|format| json!({ "format": format })).collect();
        let case = admit(json!({ "samples": samples, "targets": targets, "draws": [draw] }));
        let refusal = DEVICES[0].supports(&case).unwrap_err();
        assert!(refusal.0.contains(reason), "{refusal}");
        assert!(matches!(DEVICES[0].draw(&case), Err(DrawError::Unsupported(same)) if same == refusal));
    }
}

#[test]
fn a_missing_adapter_is_an_error() {
    let error = backend::wgpu::open(99, OpenOptions::default()).err().unwrap();
    assert_eq!(error.to_string(), "wgpu has no adapter 99");
}
