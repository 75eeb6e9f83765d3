//! The kernel's definition against worked values, and its SIMD against the definition.

mod cases;
mod definition;
#[cfg(feature = "planted")]
mod planted;

use blendfuzz::{
    backend::{Backend, cpu::Cpu},
    case::{Case, Image, RuleSet},
    desc::Enumeration,
    format::Format,
    kernel,
};
use std::collections::HashSet;

#[test]
fn every_simd_level_equals_the_definition() {
    let levels = kernel::levels();
    for (seed, rules) in [(1, RuleSet::Direct3d), (2, RuleSet::Vulkan)] {
        let mut formats = HashSet::new();
        for case in cases::valid(seed, 6000, rules) {
            formats.extend(case.bound_targets().map(|(_, target)| target.format));
            let expected = kernel::run_scalar(&case);
            for &level in &levels {
                assert!(kernel::run_at(level, &case) == expected, "{level:?} differs on {case:?}");
            }
        }
        assert_eq!(formats.len(), Format::ALL.len());
    }
}

/// Whether an image survives a trip through its targets' memory.
fn is_storable(case: &Case, image: &Image) -> bool {
    case.bound_targets().all(|(slot, target)| {
        let mut memory = Vec::new();
        target.format.pack(&image.targets[slot], &mut memory);
        target.format.unpack(&memory).eq(image.targets[slot].iter().copied())
    })
}

#[test]
fn every_result_is_one_that_its_format_holds() {
    for case in cases::valid(3, 2000, RuleSet::Direct3d) {
        assert!(is_storable(&case, &kernel::run(&case)), "{case:?}");
    }
}

#[test]
fn the_backend_and_drawing_in_place_give_the_same_image() {
    for case in cases::valid(4, 200, RuleSet::Direct3d) {
        let mut image = Image::start_of(&case);
        kernel::draw_onto(&case, &mut image);
        assert_eq!(image, kernel::run_scalar(&case));
        assert_eq!(image, Cpu::new().draw(&case).unwrap());
    }
}
