//! Outputs as written, Vulkan's own states, depth and overlap, from the kernel to every backend.

use blendfuzz::{
    backend::{OpenOptions, Selector},
    bug::Drawn,
    case::{Case, RuleSet, Spot, json},
    kernel, validate,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Worked {
    name: String,
    case: Case,
    gives: Vec<(usize, usize, usize, f64)>,
    #[serde(default)]
    undefined: Vec<(usize, usize)>,
    #[serde(default)]
    only_vulkan: bool,
    /// The backends that must refuse it.
    #[serde(default)]
    not_on: Vec<String>,
}

fn worked() -> Vec<Worked> {
    json::from_value(json::parse(include_str!("../worked_cases.json")).unwrap()).unwrap()
}

#[test]
fn the_kernel_gives_what_was_worked_out_and_the_oracle_allows_nothing_else() {
    for Worked { name, case, gives, undefined, .. } in worked() {
        assert_eq!(
            json::from_value::<Case>(json::parse(&json::case_file(&case)).unwrap()).unwrap(),
            case,
            "{name}"
        );
        let case = validate::admit(case, RuleSet::Vulkan).unwrap();
        let drawn = Drawn::judged(case.clone(), kernel::run(&case));
        for (slot, sample, channel, value) in gives {
            let spot = Spot { slot, pixel: 0, sample, channel };
            assert_eq!(drawn.observed(spot), Some(value), "{name}: {spot:?}");
            let allowed = drawn.oracle().allowed(spot);
            let is_close = |&(low, high): &(f64, f64)| {
                (value - 0.5..=value).contains(&low) && (value..=value + 0.5).contains(&high)
            };
            assert!(
                !allowed.is_any() && allowed.ranges().iter().all(is_close),
                "{name}: {spot:?} may be {allowed}"
            );
        }
        for (slot, channel) in undefined {
            assert!(drawn.oracle().allowed(Spot { slot, channel, ..Spot::default() }).is_any(), "{name}");
        }
    }
}

#[test]
fn each_backend_draws_them_or_says_why_not() {
    for selector in ["vulkan:llvmpipe", "wgpu:vulkan:llvmpipe", "d3d12"] {
        let device =
            selector.parse::<Selector>().unwrap().open(OpenOptions::default().with_validation(true)).unwrap();
        let identity = device.identity();
        for Worked { name, case, only_vulkan, not_on, .. } in worked() {
            let case =
                validate::admit(case, identity.rules).ok().filter(|case| device.supports(case).is_ok());
            let is_defined = case.as_ref().is_some_and(|case| {
                let judgement = Drawn::judged(case.clone(), device.draw(case).unwrap()).judgement;
                assert_eq!(judgement.wrong, [], "{name}, on {selector}");
                !judgement.is_inconclusive()
            });
            let is_beyond =
                not_on.contains(&identity.backend) || (only_vulkan && identity.backend != "vulkan");
            assert_eq!(is_defined, !is_beyond, "{name}, on {selector}");
            assert_eq!(
                device.take_validation_messages().unwrap_or_default(),
                [""; 0],
                "{name}, on {selector}"
            );
        }
    }
}
