//! Cases from a fuzzer's bytes or from a seed, sweeps, and packing them into batches.
//!
//! [`Case`](crate::case::Case) and [`BlendDesc`](crate::desc::BlendDesc) implement
//! [`arbitrary::Arbitrary`]. Nothing here looks at a device, so a seed gives the same cases on every
//! machine; what a device cannot draw is counted, not avoided.

mod cases;
mod choices;
mod corpus;
mod descriptors;
mod pack;
mod plan;
mod sweep;
mod sweep_values;
mod values;

pub use cases::{DRAW_BYTES, LAYOUT_BYTES, MOST_DRAWS};
pub use corpus::corpus;
pub use descriptors::for_alpha;
pub use pack::{is_stackable, pack, stack};
pub use plan::{Plan, Shard, case_bytes, case_from_bytes};
pub use sweep::Sweep;
pub use values::{Flavour, exact_between};
