//! Blame, on stacks that belong to no backend of ours.

use blendfuzz::{
    backend::{DeviceIdentity, DriverPath, StackLayer},
    case::RuleSet,
    diagnose::{Blame, Layer, StateSetting::*, Trial, TrialOutcome::*},
};

fn stack(layers: &[&str], api: &str, vendor_id: u32) -> DeviceIdentity {
    let layer = |&name: &&str| StackLayer { name: name.into(), version: "1".into() };
    let mut device = DeviceIdentity::new(layers.first().unwrap_or(&api), "a GPU", RuleSet::Vulkan);
    device.layers = layers.iter().map(layer).collect();
    device.api = api.into();
    device.vendor_id = vendor_id;
    device
}

#[test]
fn blame_follows_where_else_the_case_fails() {
    let (raw, low, high) =
        (stack(&[], "api", 1), stack(&["low"], "api", 1), stack(&["high", "low"], "api", 1));
    let (other_api, other_low) = (stack(&["low"], "other", 1), stack(&["low"], "api", 2));
    let (mut rebuilt, mut upgraded) = (raw.clone(), raw.clone());
    rebuilt.path = Some(DriverPath("new.json".into()));
    upgraded.driver_info = "2".into();
    let named = |name: &str| Layer::Named(name.into());
    for (failed_on, misused, trials, layer) in [
        (&low, false, vec![(&raw, Baked, Fails), (&raw, Dynamic, Fails)], Layer::Driver),
        (&raw, false, vec![(&raw, Baked, Passes), (&raw, Dynamic, Fails)], Layer::DriverDynamicState),
        (&raw, false, vec![(&raw, Baked, Fails), (&raw, Dynamic, Passes)], Layer::DriverBakedState),
        (&raw, false, vec![(&raw, Baked, Passes), (&low, Baked, Fails)], Layer::Unknown),
        (&raw, true, vec![(&raw, Baked, Fails)], Layer::Unknown),
        (&low, false, vec![(&raw, Baked, Passes), (&other_low, Baked, Fails)], named("low")),
        (&low, false, vec![(&raw, Baked, Passes), (&other_low, Baked, Passes)], Layer::Unknown),
        (&low, false, vec![(&raw, Baked, Untested)], Layer::Unknown),
        (&other_api, false, vec![(&raw, Baked, Passes)], Layer::Unknown),
        (&high, false, vec![(&raw, Baked, Passes), (&low, Baked, Passes)], named("high")),
        (&high, false, vec![(&raw, Baked, Passes), (&low, Baked, Fails)], named("low")),
        (&high, false, vec![(&raw, Baked, Passes)], Layer::Unknown),
        // Another build's pass is not this one's.
        (&raw, false, vec![(&raw, Dynamic, Fails), (&rebuilt, Baked, Passes)], Layer::Driver),
        (&low, false, vec![(&upgraded, Baked, Passes)], Layer::Unknown),
    ] {
        let trials = trials.into_iter().map(|(device, state, outcome)| Trial {
            device: device.clone(),
            state,
            outcome,
        });
        let blame = Blame::weigh(failed_on, misused, trials.collect());
        assert_eq!(blame.layer, layer, "{blame:#?}");
    }
}

#[test]
fn a_layer_is_stored_as_its_name() {
    for (layer, name) in
        [(Layer::DriverBakedState, "driver_baked_state"), (Layer::Named("wgpu".into()), "wgpu")]
    {
        assert_eq!(serde_json::to_value(&layer).unwrap(), name);
        assert_eq!(serde_json::from_value::<Layer>(name.into()).unwrap(), layer);
    }
}
