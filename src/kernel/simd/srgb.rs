//! The sRGB curve as tables, which give exactly the definition's results without its `pow`.

use super::BLOCK;
use crate::{
    desc::ALPHA,
    format::Encoding,
    kernel::scalar::{encode, round_to_code},
};
use std::{array::from_fn, sync::LazyLock};

/// More than the curve's steepest slope in codes, 12.92 × 255, so a bucket has at most one step.
const BUCKETS: usize = 4096;
const LINEAR_ALPHA: Encoding = Encoding::Unorm(8);

pub struct Curve {
    /// The value of each colour code.
    colours: [f32; 256],
    /// The value of each alpha code.
    alphas: [f32; 256],
    /// For each code, the lowest value that gets a higher one.
    steps: [f32; 256],
    /// The code at the start of each of the equal buckets that 0 to 1 is cut into.
    bucket_codes: [u8; BUCKETS + 1],
}

pub static CURVE: LazyLock<Curve> = LazyLock::new(|| {
    let values = |encoding: Encoding| from_fn(|code| encoding.decode(code as u32) as f32);
    let steps = from_fn(|code| step_above(code as u32));
    let code_at = |bucket| steps.partition_point(|&step| step <= bucket as f32 / BUCKETS as f32) as u8;
    Curve {
        colours: values(Encoding::Srgb),
        alphas: values(LINEAR_ALPHA),
        steps,
        bucket_codes: from_fn(code_at),
    }
});

/// Bisects the definition. The highest code gets a value above 1.
fn step_above(code: u32) -> f32 {
    let (mut at_most, mut above) = (0, 2f32.to_bits());
    while above - at_most > 1 {
        let middle = at_most.midpoint(above);
        if encode(Encoding::Srgb, f32::from_bits(middle)) > code {
            above = middle;
        } else {
            at_most = middle;
        }
    }
    f32::from_bits(above)
}

impl Curve {
    /// The values of a block's codes.
    pub fn decode(&self, codes: [u32; 4 * BLOCK]) -> [f32; 4 * BLOCK] {
        from_fn(|lane| {
            let values = if lane % 4 == ALPHA { &self.alphas } else { &self.colours };
            values[codes[lane] as usize & 255]
        })
    }

    /// The codes of a block's values, which lie within 0 to 1.
    pub fn encode(&self, values: [f32; 4 * BLOCK]) -> [u32; 4 * BLOCK] {
        let mut codes = [0; 4 * BLOCK];
        for (codes, values) in codes.as_chunks_mut::<4>().0.iter_mut().zip(values.as_chunks::<4>().0) {
            for (code, &value) in codes.iter_mut().zip(&values[..ALPHA]) {
                let start = self.bucket_codes[(value * BUCKETS as f32) as u16 as usize];
                *code = u32::from(start) + u32::from(value >= self.steps[usize::from(start)]);
            }
            codes[ALPHA] = round_to_code(LINEAR_ALPHA, values[ALPHA]);
        }
        codes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_agree_with_the_definition_around_every_step_and_bucket() {
        let edges = (0..=BUCKETS).map(|bucket| bucket as f32 / BUCKETS as f32).chain(CURVE.steps);
        for value in edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]) {
            let value = value.clamp(0.0, 1.0);
            assert_eq!(CURVE.encode([value; 16])[0], encode(Encoding::Srgb, value), "{value}");
        }
    }
}
