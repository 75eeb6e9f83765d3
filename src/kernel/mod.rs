//! What Direct3D's output merger computes, on the CPU.
//!
//! Direct3D allows a range of results, which the oracle knows. The kernel picks one of them, the
//! same on every machine: unfused `f32` arithmetic, and one bit pattern for every NaN it writes.

mod merge;
pub(crate) mod scalar;

pub(crate) use merge::Merge;

use crate::{case::Image, validate::ValidCase};

/// What a case's targets hold after its last draw.
pub fn run(case: &ValidCase) -> Image {
    run_scalar(case)
}

/// The definition of [`run`], one sample at a time.
pub fn run_scalar(case: &ValidCase) -> Image {
    let mut image = Image::start_of(case);
    Merge::for_each(case, &mut image, scalar::apply);
    image
}
