//! Compares what two devices draw, or a device and a recording, bit for bit.

mod channels;
mod devices;
mod example;
mod page;
mod recheck;
mod recording;
mod result;
mod tally;

pub use devices::{Options, compare};
pub use example::Example;
pub use page::page;
pub use recheck::{Part, recheck};
pub use recording::Recording;
pub use result::{Comparison, Death, FormatComparison, Legality, Share};

/// What the two sides are called.
pub const SIDES: [&str; 2] = ["A", "B"];
