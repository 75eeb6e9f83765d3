//! The case that the differential target draws for an input.

use super::{Aim, Dialect, LAYOUT_BYTES, Mix, cases, large, mix};
use crate::case::Case;
use arbitrary::Unstructured;
use fastrand::Rng;

/// The layout's last byte says whether a case is large. This value always makes it so, and 0 never does.
const ALWAYS_LARGE: u8 = 0x7f;

/// The case for a fuzzer's input or artifact. It may be any that a run draws on any device, so that an artifact
/// means the same wherever it is read. A device refuses those that its API lacks.
pub fn case_from_fuzz_input(bytes: &[u8]) -> Case {
    let case = cases::build(&mut Unstructured::new(bytes), &Aim::default(), Dialect::Vulkan, None);
    match bytes.get(..LAYOUT_BYTES) {
        Some(layout @ [.., luck])
            if u64::from(luck ^ ALWAYS_LARGE).is_multiple_of(large::rarity(&case, Mix::Software)) =>
        {
            let seed = mix(&Vec::from_iter(layout.iter().copied().map(u64::from)));
            large::enlarge(&case, &mut Rng::with_seed(seed))
        }
        _ => case,
    }
}
