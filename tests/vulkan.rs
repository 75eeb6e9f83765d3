//! Draws on lavapipe under the validation layer, and checks pixels that were worked out by hand.
#![cfg(feature = "vulkan")]

use blendfuzz::{
    backend::{Backend, DrawError, OpenOptions, vulkan},
    case::{Case, DynamicState, Image, RuleSet, Start, Target, json},
    desc::Enumeration,
    format::{Format, Texel},
    validate::{self, ValidCase},
};
use serde_json::{Value, json};

fn lavapipe(validation: bool) -> Box<dyn Backend> {
    let devices = vulkan::devices().unwrap();
    let index = devices.iter().position(|device| device.driver_name == "llvmpipe");
    vulkan::open(index.expect("lavapipe is installed"), OpenOptions::default().with_validation(validation))
        .unwrap()
}

fn read(case: Value) -> Case {
    json::from_value(case).unwrap()
}

fn admit(case: Case) -> ValidCase {
    validate::admit(case, RuleSet::Vulkan).unwrap()
}

fn draw(device: &dyn Backend, case: &Case) -> Image {
    let image = device.draw(&admit(case.clone())).unwrap();
    assert_eq!(device.take_validation_messages().expect("the validation layer is installed"), [""; 0]);
    image
}

/// The image in which each slot holds these colours, written as a target's `dest` is.
fn image(case: &Case, colours: Value) -> Image {
    let slots = case.targets.iter().zip(colours.as_array().unwrap()).map(|(target, dest)| {
        let Some(target) = target else { return Vec::new() };
        let width = case.pixel_count() * case.samples as usize;
        let targets = json!([{ "format": target.format, "dest": dest }]);
        Image::start_of(&read(json!({ "width": width, "targets": targets, "draws": [] }))).targets.remove(0)
    });
    Image { targets: slots.collect() }
}

/// Draws a case with all of its state baked, and then with all of it dynamic.
#[track_caller]
fn assert_draws(case: Value, expected: Value) {
    let (device, mut case) = (lavapipe(true), read(case));
    let expected = image(&case, expected);
    for dynamic in [DynamicState::empty(), DynamicState::all()] {
        case.draws.iter_mut().for_each(|draw| draw.dynamic = dynamic);
        assert_eq!(draw(&*device, &case), expected, "with {dynamic:?}");
    }
}

/// An entry that adds the two weighted colours, and the two alphas as they are.
fn sum(src: &str, dest: &str) -> Value {
    json!({ "BlendEnable": true, "SrcBlend": src, "DestBlend": dest, "DestBlendAlpha": "ONE" })
}

fn shared(entry: Value) -> Value {
    json!({ "RenderTarget": [entry] })
}

/// Samples or pixels of a format with red alone.
fn reds(values: &[f32]) -> Value {
    values.iter().map(|red| json!([red, 0, 0, 0])).collect()
}

#[test]
fn devices_are_identified_and_opened_by_index() {
    let device = lavapipe(false);
    let identity = device.identity();
    assert!(identity.backend == "vulkan" && identity.software);
    assert!(identity.driver_info.starts_with("Mesa "), "{identity:?}");
    assert_eq!(device.capabilities().dynamic, DynamicState::all());
    assert_eq!((identity.rules, device.capabilities().max_dual_source_targets), (RuleSet::Vulkan, 2));
    assert!(!device.capabilities().formats[&Format::R8Uint].blend);
    assert_eq!(device.take_validation_messages(), None);
    let error = vulkan::open(99, OpenOptions::default()).err().unwrap();
    assert!(error.to_string().ends_with("found 99"), "{error}");
}

#[test]
fn what_the_device_lacks_is_unsupported() {
    let device = lavapipe(true);
    let case = admit(read(json!({ "samples": 32, "targets": [{ "format": "R8_UNORM" }], "draws": [] })));
    let reason = device.supports(&case).unwrap_err();
    assert_eq!(reason.0, "the device cannot render to R8_UNORM with 32 samples");
    assert!(matches!(device.draw(&case), Err(DrawError::Unsupported(same)) if same == reason));
}

#[test]
fn every_format_keeps_its_starting_contents() {
    let device = lavapipe(true);
    let mut drawn = 0;
    for &format in Format::ALL {
        let texel = |seed: u32| {
            let scale = if format.is_blendable() { 1.0 / 7.0 } else { 1.0 };
            format
                .nearest([1, 2, 3, 5].map(|step| f64::from((seed * step + step) % 11) * scale - 3.0 * scale))
        };
        for (samples, start, count) in
            [(1, Start::Upload, 15), (1, Start::Clear, 1), (4, Start::Upload, 15), (4, Start::Clear, 1)]
        {
            let target = Target { format, start, dest: (3..3 + count).map(texel).collect() };
            let case = Case { samples, targets: vec![Some(target)], ..Case::sized(5, 3) };
            if device.supports(&admit(case.clone())).is_ok() {
                assert_eq!(
                    draw(&*device, &case),
                    Image::start_of(&case),
                    "{format}, {samples} samples, {start}"
                );
                drawn += 1;
            }
        }
    }
    assert!(drawn >= 4 * 45, "only {drawn} were drawn");
}

#[test]
fn eight_slots_have_their_own_formats_and_states() {
    let targets = json!([
        { "format": "R32G32B32A32_FLOAT", "dest": [1, 2, 3, 4] },
        null,
        { "format": "R8G8_SINT", "dest": [1, 2, 0, 0], "start": "clear" },
        { "format": "B8G8R8A8_UNORM", "dest": [10, 20, 30, 40] },
        { "format": "R16_UINT", "dest": [7, 0, 0, 0] },
        { "format": "R16G16_FLOAT", "dest": [8, 1, 0, 0], "start": "clear" },
        { "format": "R8_UNORM", "dest": [99, 0, 0, 0] },
        { "format": "B4G4R4A4_UNORM", "dest": [1, 2, 3, 4] },
    ]);
    let entries = json!([
        sum("SRC_ALPHA", "DEST_COLOR"), {}, { "RenderTargetWriteMask": 2 }, sum("ONE", "ONE"),
        {}, { "BlendEnable": true, "BlendOp": "MIN" }, {}, { "RenderTargetWriteMask": 9 },
    ]);
    let outputs = json!([
        [2, 4, 6, 0.5],
        [9, 9, 9, 9],
        [-5, -6, 0, 0],
        [0.2, 0, 0.4, 0.2],
        [65535, 0, 0, 0],
        [3, 3, 0, 0],
        null,
        [1, 1, 1, 0.4],
    ]);
    for source in ["buffer", "varying", "constant"] {
        let blend = json!({ "IndependentBlendEnable": true, "RenderTarget": entries });
        assert_draws(
            json!({ "targets": targets, "draws": [{ "blend": blend, "outputs": outputs, "source": source }] }),
            json!([
                [2, 6, 12, 4.5],
                null,
                [1, -6, 0, 0],
                [61, 20, 132, 91],
                [65535, 0, 0, 0],
                [3, 1, 0, 0],
                [99, 0, 0, 0],
                [15, 2, 3, 6],
            ]),
        );
    }
}

#[test]
fn colours_reach_the_target_bit_for_bit() {
    let colour = json!(["0x80000000", "-Inf", "0x7fc00001", "0x3f800001"]);
    for source in ["buffer", "varying", "constant"] {
        let draws = json!([{ "outputs": [colour], "source": source }]);
        assert_draws(
            json!({ "targets": [{ "format": "R32G32B32A32_FLOAT" }], "draws": draws }),
            json!([colour]),
        );
    }
}

#[test]
fn each_pixel_of_a_rectangle_has_its_own_colour() {
    let draws = json!([
        { "rect": [1, 1, 2, 2], "outputs": [reds(&[1.0, 2.0, 3.0, 4.0])] },
        { "rect": [0, 2, 2, 1], "outputs": [reds(&[10.0, 20.0])], "blend": shared(sum("ONE", "ONE")) },
    ]);
    assert_draws(
        json!({ "width": 3, "height": 3, "targets": [{ "format": "R32_FLOAT" }], "draws": draws }),
        json!([reds(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 10.0, 23.0, 4.0])]),
    );
}

#[test]
fn the_second_source_and_the_constant_weigh_colours() {
    let draws = json!([{
        "blend": shared(sum("SRC1_COLOR", "ALPHA_FACTOR")),
        "blend_factor": [9, 9, 9, 0.25],
        "outputs": [[1, 2, 3, 1], [2, 3, 4, 5]],
    }]);
    let targets = json!([{ "format": "R16G16B16A16_FLOAT", "dest": [4, 8, 12, 2] }]);
    assert_draws(json!({ "targets": targets, "draws": draws }), json!([[3, 8, 15, 3]]));
}

#[test]
fn logic_ops_combine_bits() {
    let targets = json!([{ "format": "R8_UINT", "dest": [0b1010, 0, 0, 0] }]);
    for (op, red) in [("XOR", 0b0110), ("AND_REVERSE", 0b0100), ("NOR", 0b1111_0001)] {
        let blend = shared(json!({ "LogicOpEnable": true, "LogicOp": op }));
        let draws = json!([{ "blend": blend, "outputs": [[0b1100, 0, 0, 0]] }]);
        assert_draws(json!({ "targets": targets, "draws": draws }), json!([[red, 0, 0, 0]]));
    }
}

#[test]
fn a_multisampled_rectangle_covers_its_own_samples_and_no_others() {
    let draws =
        json!([{ "rect": [1, 1, 1, 1], "blend": shared(sum("ONE", "ONE")), "outputs": [[1, 0, 0, 0]] }]);
    let mut samples = [0.0; 3 * 3 * 4];
    samples[16..20].fill(1.0);
    assert_draws(
        json!({ "samples": 4, "width": 3, "height": 3, "targets": [{ "format": "R32_FLOAT" }], "draws": draws }),
        json!([reds(&samples)]),
    );
}

#[test]
fn formats_that_vulkan_lacks_are_emulated() {
    let by_dest_alpha = json!({
        "BlendEnable": true, "SrcBlend": "INV_DEST_ALPHA", "DestBlend": "DEST_ALPHA",
        "SrcBlendAlpha": "BLEND_FACTOR", "DestBlendAlpha": "ONE",
    });
    let draw = json!({ "blend": shared(by_dest_alpha), "blend_factor": [0, 0, 0, 1], "outputs": [[1, 1, 1, 0.2], [1, 1, 1, 0.2]] });
    let targets = json!([{ "format": "B8G8R8X8_UNORM", "dest": [1, 2, 3, 0] }, { "format": "A8_UNORM", "dest": [0, 0, 0, 5] }]);
    assert_draws(json!({ "targets": targets, "draws": [draw, draw] }), json!([[1, 2, 3, 0], [0, 0, 0, 107]]));
}

#[test]
fn masks_choose_samples() {
    let adding = |red: u32, mut draw: Value| {
        draw["outputs"] = json!([[red, 0, 0, 1]]);
        draw["blend"] = shared(sum("ONE", "ONE"));
        draw
    };
    let draws = json!([
        adding(1, json!({ "sample_mask": 0b0011 })),
        adding(2, json!({ "coverage": 0b0110 })),
        adding(4, json!({ "coverage": 0b1100, "sample_mask": 0b1001 })),
    ]);
    let targets = json!([{ "format": "R32_FLOAT", "dest": [8, 0, 0, 0] }]);
    assert_draws(
        json!({ "samples": 4, "targets": targets, "draws": draws }),
        json!([reds(&[9.0, 11.0, 10.0, 12.0])]),
    );
}

#[test]
fn each_sample_can_have_its_own_colour() {
    let colours = reds(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let draws = json!([{ "per_sample": true, "outputs": [colours] }]);
    assert_draws(
        json!({ "samples": 4, "width": 2, "targets": [{ "format": "R32_FLOAT" }], "draws": draws }),
        json!([colours]),
    );
}

#[test]
fn alpha_becomes_coverage_even_with_slot_zero_unbound() {
    let outputs = json!([[[0, 0, 0, 0], [0, 0, 0, 1]], [5, 0, 0, 0]]);
    let draws = json!([{ "blend": { "AlphaToCoverageEnable": true }, "outputs": outputs }]);
    assert_draws(
        json!({ "samples": 4, "width": 2, "targets": [null, { "format": "R32_FLOAT" }], "draws": draws }),
        json!([null, reds(&[0.0, 0.0, 0.0, 0.0, 5.0, 5.0, 5.0, 5.0])]),
    );
}

#[test]
fn draws_build_on_each_other_across_passes_and_command_buffers() {
    let doubling = |boundary: &str| {
        let blend = shared(sum("ONE", "BLEND_FACTOR"));
        json!({ "boundary": boundary, "blend": blend, "blend_factor": [2, 2, 2, 2], "outputs": [[1, 0, 0, 0]] })
    };
    let draws = ["command_buffer", "none", "pass", "command_buffer", "pass"].map(doubling);
    let targets = json!([{ "format": "R32_FLOAT", "dest": [1, 0, 0, 0], "start": "clear" }]);
    assert_draws(json!({ "targets": targets, "draws": draws }), json!([[63, 0, 0, 0]]));
}

#[test]
fn each_dynamic_piece_is_set_again_after_a_pipeline_that_bakes_it() {
    let device = lavapipe(true);
    let weighted = json!({ "blend": shared(sum("BLEND_FACTOR", "ONE")), "blend_factor": [2, 3, 0, 0], "outputs": [[1, 1, 0, 0]] });
    let unlike = json!({
        "blend": { "AlphaToCoverageEnable": true, "RenderTarget": [{ "RenderTargetWriteMask": 1 }] },
        "sample_mask": 1,
        "outputs": [[10, 10, 0, 1]],
    });
    let targets = json!([{ "format": "R32G32_FLOAT", "start": "clear" }]);
    let mut case = read(json!({ "samples": 4, "targets": targets, "draws": [weighted, unlike, weighted] }));
    let expected = image(&case, json!([[[12, 6, 0, 0], [4, 6, 0, 0], [4, 6, 0, 0], [4, 6, 0, 0]]]));
    for piece in DynamicState::all() {
        (case.draws[0].dynamic, case.draws[2].dynamic) = (piece, piece);
        assert_eq!(draw(&*device, &case), expected, "with {piece:?}");
    }
}

#[test]
fn threads_draw_at_once_on_one_device() {
    let device = lavapipe(true);
    std::thread::scope(|scope| {
        for thread in 0..16 {
            let device = &*device;
            scope.spawn(move || {
                for width in 1..20 {
                    let targets = json!([{ "format": "R32G32_UINT", "dest": [thread, 0, 0, 0] }]);
                    let draws = json!([{ "blend": shared(json!({ "RenderTargetWriteMask": 2 })), "outputs": [[0, width, 0, 0]] }]);
                    let case = read(json!({ "width": width, "targets": targets, "draws": draws }));
                    assert_eq!(draw(device, &case).targets, [vec![Texel([thread, width, 0, 0]); width as usize]]);
                }
            });
        }
    });
}

#[test]
fn outputs_may_share_their_colours() {
    let colours = reds(&[1.0, 2.0]);
    let targets =
        json!([null, { "format": "R32_FLOAT" }, { "format": "R16_FLOAT" }, { "format": "R32_FLOAT" }]);
    let draws = json!([{ "outputs": [null, colours, null, [3, 0, 0, 0]] }]);
    let (device, mut case) =
        (lavapipe(true), read(json!({ "width": 2, "targets": targets, "draws": draws })));
    for (slot, last) in [(2, json!([3, 0, 0, 0])), (3, colours.clone())] {
        case.draws[0].outputs[slot] = case.draws[0].outputs[1].clone();
        assert_eq!(draw(&*device, &case), image(&case, json!([null, colours, colours, last])));
    }
}
