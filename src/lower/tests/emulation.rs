use super::*;

/// A device that needs every emulation, and allows these.
fn allowing(emulations: impl IntoIterator<Item = Emulation>) -> Capabilities {
    let mut caps = device_without(&[Feature::AlphaFactor]);
    caps.formats.values_mut().for_each(|support| support.sample_counts |= 16);
    Capabilities { emulations: emulations.into_iter().collect(), ..caps }
}

fn blending(mut entry: Value) -> ValidCase {
    entry["BlendEnable"] = true.into();
    one_draw(&["R8_UNORM"], entry, json!({}))
}

/// A case that needs this emulation alone, and why it is refused without it, if it is.
fn needing(emulation: Emulation) -> (ValidCase, Option<&'static str>) {
    let plain = |format| one_draw(&[format], json!({}), json!({}));
    let multisampled = |samples: u32, start| {
        let (target, draw) =
            (json!({ "format": "R8_UNORM", "start": start }), json!({ "outputs": [[1, 1, 1, 1]] }));
        valid(json!({ "samples": samples, "targets": [target], "draws": [draw] }))
    };
    match emulation {
        Emulation::X8AsA8 => (plain("B8G8R8X8_UNORM"), Some("the device cannot render to B8G8R8X8_UNORM")),
        Emulation::A8AsR8 => (plain("A8_UNORM"), Some("the device cannot render to A8_UNORM")),
        Emulation::UndeclaredOutputMasked => {
            (one_draw(&["R8_UNORM"; 2], json!({}), json!({ "outputs": [[1, 1, 1, 1]] })), None)
        }
        Emulation::AlphaFactorAsBlendFactor => {
            (blending(json!({ "SrcBlendAlpha": "ALPHA_FACTOR" })), Some("the device has no ALPHA_FACTOR"))
        }
        Emulation::MinMaxFactorsOfOne => (blending(json!({ "BlendOp": "MIN" })), None),
        Emulation::UploadByDraw => {
            (multisampled(4, "upload"), Some("the device cannot upload to a multisampled target"))
        }
        Emulation::OversizedViewport => (multisampled(16, "clear"), None),
    }
}

#[test]
fn each_emulation_is_reported_when_allowed_and_otherwise_not_applied() {
    for &emulation in Emulation::ALL {
        let (case, refusal) = needing(emulation);
        let all = allowing(Emulation::ALL.iter().copied());
        let others = allowing(Emulation::ALL.iter().copied().filter(|&other| other != emulation));
        assert_eq!(emulations(&case, &all), [emulation].into());
        assert_eq!(emulations(&case, &others), [].into(), "{emulation}");

        let (emulated, plain) = (lower(&case, &all).unwrap(), lower(&case, &others));
        assert_eq!(plain.as_ref().err().map(|reason| reason.0.as_str()), refusal, "{emulation}");
        assert_eq!(check(&case, &others), plain.clone().map(drop));
        if let Ok(plain) = plain {
            let (call, slots) = (plain.calls[0], case.targets.len());
            assert_eq!(call.state.targets[..slots], case.states()[0].targets[..slots], "{emulation}");
            assert_eq!(call.viewport, Viewport::of(case.area()));
            assert_ne!(plain, emulated, "{emulation}");
        }
    }
}

#[test]
fn an_emulation_that_changes_nothing_for_the_driver_is_not_reported() {
    for case in [
        blending(json!({ "BlendOp": "MAX", "DestBlend": "ONE" })),
        one_draw(&["R8_UNORM"], json!({ "BlendOp": "MIN", "SrcBlend": "ALPHA_FACTOR" }), json!({})),
        one_draw(&["R8_UNORM"], json!({ "RenderTargetWriteMask": 0 }), json!({ "outputs": [] })),
        one_draw(&["UNKNOWN", "R8_UNORM"], json!({}), json!({})),
    ] {
        assert_eq!(emulations(&case, &allowing(Emulation::ALL.iter().copied())), [].into());
    }
}
