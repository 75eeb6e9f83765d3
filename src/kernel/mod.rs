//! What Direct3D's output merger computes, on the CPU.
//!
//! Direct3D allows a range of results, which the oracle knows. The kernel picks one of them, the
//! same on every machine: unfused `f32` arithmetic, and one bit pattern for every NaN it writes.
//! [`run_scalar`] is the definition, and [`run`] equals it bit for bit at every SIMD level.

pub(crate) mod merge;
pub(crate) mod scalar;
pub(crate) mod simd;

/// A set of SIMD instructions that this CPU is known to have.
#[doc(hidden)]
pub use fearless_simd::Level;

use crate::{case::Image, validate::ValidCase};
use merge::Merge;

/// What a case's targets hold after its last draw.
pub fn run(case: &ValidCase) -> Image {
    run_at(Level::new(), case)
}

/// The definition of [`run`], one sample at a time.
pub fn run_scalar(case: &ValidCase) -> Image {
    let mut image = Image::start_of(case);
    Merge::for_each(case, case.states(), &mut image, |_, merge, texels| scalar::apply(&merge, texels));
    image
}

/// [`run`] at one of the [`levels`].
#[doc(hidden)]
pub fn run_at(level: Level, case: &ValidCase) -> Image {
    let mut image = Image::start_of(case);
    draw_at(level, case, &mut image);
    image
}

/// Draws a case over `image` in place of its own starting contents, and allocates nothing.
///
/// # Panics
///
/// If the image does not [fit](Image::fits) the case.
pub fn draw_onto(case: &ValidCase, image: &mut Image) {
    assert!(image.fits(case), "expected an image with the case's targets and size");
    draw_at(Level::new(), case, image);
}

fn draw_at(level: Level, case: &ValidCase, image: &mut Image) {
    Merge::for_each(case, case.states(), image, |_, merge, texels| simd::apply(level, &merge, texels));
}

/// The SIMD levels that this CPU can run, the best first.
#[doc(hidden)]
pub fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let lower =
        [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2), Some(Level::baseline())];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let lower = [Some(Level::baseline())];
    let mut levels: Vec<_> = std::iter::once(best).chain(lower.into_iter().flatten()).collect();
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}
