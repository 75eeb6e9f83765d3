//! Blocks of UINT and SINT targets.

use super::{Lanes, Merger, repeat};
use crate::{desc::LogicOp, format::Scalar, kernel::merge::Merge};
use fearless_simd::{i32x16, prelude::*, u32x16};

pub struct Integer<S: Simd> {
    bit_masks: u32x16<S>,
    is_signed: bool,
    /// The logic op's result, by source bit and then destination bit.
    truth: [[u32; 2]; 2],
}

impl<S: Simd> Integer<S> {
    #[inline(always)]
    pub fn new(simd: S, merge: &Merge, lanes: &Lanes) -> Self {
        let op = merge.logic_op.unwrap_or(LogicOp::Copy);
        Self {
            bit_masks: repeat(simd, lanes.bit_masks),
            is_signed: merge.format.scalar() == Scalar::Sint,
            truth: [0, !0].map(|source| [0, !0].map(|dest| op.apply(source, dest))),
        }
    }
}

impl<S: Simd> Merger<S> for Integer<S> {
    #[inline(always)]
    fn merged(&self, source: u32x16<S>, _: Option<u32x16<S>>, dest: u32x16<S>) -> u32x16<S> {
        if self.is_signed {
            let highest: i32x16<S> = (self.bit_masks >> 1).bitcast();
            return source.bitcast::<i32x16<S>>().min(highest).max(!highest).bitcast();
        }
        let source = source.min(self.bit_masks);
        let [if_clear, if_set] = self.truth;
        let if_clear = (!dest & if_clear[0]) | (dest & if_clear[1]);
        let if_set = (!dest & if_set[0]) | (dest & if_set[1]);
        ((!source & if_clear) | (source & if_set)) & self.bit_masks
    }
}
