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
//!
//! Intervals forget that a value appears twice in an equation, so they can be wider than the truth
//! but never narrower: the oracle can miss a small error, and cannot invent one.
//!
//! # The allowances
//!
//! FS is the Direct3D 11.3 functional specification. WebGPU states no precision, so it gets Vulkan's.
//!
//! | Allowance | Direct3D | Vulkan |
//! |---|---|---|
//! | Any step may round either way, at the target's precision or finer | FS §17.5 | Blending |
//! | A fixed-point factor may be the nearest binary fraction of the target's width | FS §17.5 | Blending |
//! | Float sums may be fused, expanded or factored | FS §17.5, but not with factors 1 and 0: §19.1.2 | Blending sets no order |
//! | A value converts to a code within 0.6 of it | FS §3.2.3 | either neighbour: Fixed-Point Data Conversions |
//! | A float converts to either neighbour | FS §3.2.2 and §3.1.5 disagree | Floating-Point Format Conversions |
//! | sRGB decodes within half a code | FS §3.2.3.7 | none stated, so the same |
//! | An sRGB blender may convert its inputs to the target's format and decode them again | FS §17.5 | Blending |
//! | Channels under 8 bits may pass through 8 bits | FS §17.5 | Blending |
//! | Float32 denormals flush | must, in arithmetic: FS §3.1.3.2 | may: General Requirements |
//! | Negative inputs to unsigned floats may become 0 | FS §17.5 | Blending, dynamic range |
//! | NaN becomes 0 on a normalized target, before or after blending | FS §3.2.3, §17.5 | see next row |
//! | An Inf or NaN input, or an overflow while blending, allows anything | no | Floating-Point Computation |
//! | Zero may have either sign | only from `MIN` and `MAX`: FS §3.1.3 | General Requirements |
//! | SNORM factors are clamped | no: FS §17.5 | Blend Factors; unclamped is accepted too, as it is contested |
//! | An oversized integer | saturates, or wraps into a logic op: FS §3.2.3.13, §17.7.1 | anything: Fragment Output Interface |
//! | Alpha strictly between 0 and 1 covers any samples, the same for all targets | FS §17.18 | Multisample Coverage |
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
mod distortion;
mod fragment;
mod judge;
mod portability;
mod precision;
mod sample;
mod span;

pub use crate::case::Spot;
pub use allowed::{Allowed, show_number};
pub use channel::reads;
pub use distortion::{Distortion, Place, Rounding, Transform};
pub use fragment::{Covered, Deviations, Fragment, IN_ORDER};
pub use judge::{FormatTally, Judgement, judge};
pub use portability::{Difference, Note};
pub use sample::{Hypothesis, Layers, Oracle, SampleVerdict, Step};
