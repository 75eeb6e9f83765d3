//! Choices read from a fuzzer's bytes, one byte to a choice.

use arbitrary::Unstructured;
use fastrand::Rng;

/// A fixed-length record of choices. Records and choices never change length, so that changing one
/// byte changes one choice and moves none. Missing bytes are 0, which is always the plainest choice.
pub(super) struct Choices<'a>(&'a [u8]);

impl<'a> Choices<'a> {
    pub fn take(input: &mut Unstructured<'a>, length: usize) -> Self {
        Self(input.bytes(length.min(input.len())).unwrap_or_default())
    }

    /// Splits off a record within this one.
    pub fn record(&mut self, length: usize) -> Self {
        let (record, rest) = self.0.split_at(length.min(self.0.len()));
        self.0 = rest;
        Self(record)
    }

    pub fn byte(&mut self) -> u8 {
        self.record(1).0.first().copied().unwrap_or(0)
    }

    /// True about `percent` times in a hundred.
    pub fn chance(&mut self, percent: u32) -> bool {
        u32::from(u8::MAX - self.byte()) * 100 < percent * 256
    }

    /// One of `options`, each about as often.
    pub fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[usize::from(self.byte()) * options.len() / 256]
    }

    /// One of `options`, each in proportion to its weight.
    pub fn weighted<T: Copy>(&mut self, options: &[(u32, T)]) -> T {
        let total: u32 = options.iter().map(|option| option.0).sum();
        let mut point = u32::from(self.byte()) * total / 256;
        for &(weight, option) in options {
            match point.checked_sub(weight) {
                Some(rest) => point = rest,
                None => return option,
            }
        }
        options[0].1
    }

    /// A generator for bulk values, which are too many to spell out.
    pub fn rng(&mut self) -> Rng {
        Rng::with_seed(u32::from_le_bytes(std::array::from_fn(|_| self.byte())).into())
    }
}
