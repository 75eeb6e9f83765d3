//! Cases from a fuzzer's bytes or from a seed, and sweeps of every blend state.
//!
//! [`Case`](crate::case::Case) and [`BlendDesc`](crate::desc::BlendDesc) implement
//! [`arbitrary::Arbitrary`]. Nothing here looks at a device, so a seed, a [`Dialect`] and a [`Mix`] give the
//! same cases on every machine; what a device cannot draw is counted, not avoided.

mod aim;
mod cases;
mod choices;
mod compiled;
mod corpus;
mod descriptors;
mod dialect;
mod extras;
mod feature;
mod fuzz_input;
mod large;
mod mix;
mod own;
mod pack;
mod pairs;
mod plan;
mod sweep;
mod sweep_values;
mod values;

pub use corpus::corpus;
pub use dialect::Dialect;
pub use mix::Mix;
pub use plan::{Plan, Shard, case_from_bytes};
pub use sweep::Sweep;

#[doc(hidden)]
pub use self::{
    aim::Aim,
    cases::{DRAW_BYTES, LAYOUT_BYTES, MOST_DRAWS},
    descriptors::for_alpha,
    feature::CaseFeature,
    fuzz_input::case_from_fuzz_input,
    own::{OwnState, Pipeline, Subject},
    pack::{is_stackable, pack, packable, stack},
    plan::{case_bytes, mix},
    values::{Flavour, exact_between},
};
