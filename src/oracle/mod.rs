//! Which results a rule set allows, and the verdict on an observed one.
//!
//! # Why the ranges are right
//!
//! No API states a tolerance for blending. Each states how precise a blender must be and how each
//! conversion may round. So the oracle does what a blender does, on intervals:
//!
//! 1. **Each step contains every legal step.** An input, a factor, a product or a sum is an interval
//!    holding every value that a legal blender can have at that point. Exact interval arithmetic
//!    keeps that true through an operation, and rounding both ends outward to the coarsest legal
//!    precision keeps it true through the rounding that follows. By induction the result holds every
//!    legal result.
//! 2. **Finer floats need no run of their own.** Every value of a coarse float is a value of a finer
//!    one, so finer rounding, fusing included, lands between the coarse neighbours.
//! 3. **Normalized codes are not floats.** 1/255 is no float16, so a float16 blender errs on inputs
//!    that the target holds exactly. It gets its own run, as does an 8-bit blender on narrower
//!    channels, and on sRGB the coarsest float that is as fine as its codes.
//!    A float32 blender's error is under 1/50 of a code, which its final rounding absorbs.
//! 4. **A choice is not an interval.** Where the rules allow two behaviours, each is run alone and
//!    keeps its own range. What lies between them is refused.
//! 5. **A later draw starts from the whole set** that the earlier ones may have left.
//! 6. **Factors of 1 and 0 are exact.** Where they leave one operand alone, nothing is regrouped, and a
//!    value that the target holds comes through at any legal precision.
//!
//! Intervals forget that a value appears twice in an equation, so they can be wider than the truth
//! but never narrower: the oracle can miss a small error, and cannot invent one.
//!
//! `docs/rules.md` lists the allowances with their sources. Those on which APIs differ are the entries
//! of [`Rules`](crate::rules::Rules).
//!
//! ```
//! use blendfuzz::{case::*, desc::*, format::*, oracle::*, validate};
//!
//! let over = Equation::new(Factor::SrcAlpha, Factor::InvSrcAlpha, BlendOp::Add);
//! let mut case = Case::sized(1, 1);
//! case.targets.push(Some(Target::filled(Format::R8G8B8A8Unorm, Texel([255, 0, 0, 128]))));
//! case.draws.push(Draw::new(
//!     BlendDesc::shared(RenderTargetBlendDesc::blending(over, Equation::REPLACE)),
//!     vec![Some(Output::uniform(Scalar::Float, Colour::from_floats([0.0, 1.0, 0.0, 0.25])))],
//!     case.area(),
//! ));
//! let case = validate::admit(case, RuleSet::Direct3d)?;
//! assert_eq!(blendfuzz::kernel::run(&case).targets[0][0].0[0], 191);
//! let red = Oracle::new(&case, &Layers::of(&case)).allowed(Spot::default());
//! assert_eq!(red.ranges(), [(191.0, 192.0)]);
//! # Ok::<(), validate::Violations>(())
//! ```

mod allowed;
mod blender;
mod channel;
mod depth;
mod distortion;
mod fragment;
mod judge;
mod outcome;
mod portability;
mod precedents;
mod precision;
mod sample;
mod span;

pub use crate::case::Spot;
pub use allowed::Allowed;
pub use judge::{FormatTally, Judgement, judge};
pub use portability::{Difference, Note};
pub use sample::{Layers, Oracle};

pub(crate) use channel::reads;
pub(crate) use distortion::{Distortion, Place, Transform};
pub(crate) use fragment::IN_ORDER;
pub(crate) use sample::{Hypothesis, Step};

#[doc(hidden)]
pub use self::{
    allowed::show_number,
    distortion::Rounding,
    fragment::{Covered, Deviations, Fragment},
    precedents::Precedents,
    sample::SampleVerdict,
};
