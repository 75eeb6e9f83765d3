//! The table of what every sample may hold.

use crate::{
    case::Case,
    desc::ALPHA,
    lower::Program,
    oracle::{Allowed, Oracle, Spot},
};

/// What each channel of one attachment may hold. A channel that is not judged has an empty set.
#[derive(Clone, PartialEq)]
pub(super) struct AllowedTexel {
    pub slot: usize,
    pub channels: [Allowed; 4],
}

/// Neighbouring samples of one row that may all hold the same.
#[derive(PartialEq)]
pub(super) struct Stretch {
    pub x: u32,
    pub y: u32,
    pub sample: usize,
    pub length: usize,
    /// One entry for each way that the driver can decide coverage. A sample must fit one in all targets.
    pub alternatives: Vec<Vec<AllowedTexel>>,
}

impl AllowedTexel {
    /// The channels as four string literals, which the programs both print and parse.
    pub fn literals(&self) -> String {
        self.channels.each_ref().map(|allowed| format!("\"{allowed}\"")).join(", ")
    }
}

/// The stretches that cover the program's attachments, row by row.
pub(super) fn table(case: &Case, oracle: Oracle, program: &Program) -> Vec<Stretch> {
    let mut table = Vec::<Stretch>::new();
    let mut by_sample = Vec::new();
    for pixel in 0..case.pixel_count() {
        let (x, y) = case.position(pixel);
        if pixel == 0 || !oracle.treats_alike(pixel - 1, pixel) {
            let spots = (0..case.samples as usize).map(|sample| Spot { pixel, sample, ..Spot::default() });
            by_sample = spots.map(|spot| alternatives(case, oracle, program, spot)).collect();
        }
        for (sample, alternatives) in by_sample.iter().enumerate() {
            match table.last_mut() {
                Some(last) if last.y == y && last.alternatives == *alternatives => last.length += 1,
                _ => table.push(Stretch { x, y, sample, length: 1, alternatives: alternatives.clone() }),
            }
        }
    }
    table
}

fn alternatives(case: &Case, oracle: Oracle, program: &Program, spot: Spot) -> Vec<Vec<AllowedTexel>> {
    let mut alternatives = vec![Vec::new()];
    for ((slot, attachment), (_, target)) in program.bound_attachments().zip(case.attachments()) {
        let texels = oracle.alternatives(Spot { slot, ..spot });
        alternatives.resize_with(texels.len(), Vec::new);
        for (alternative, mut channels) in alternatives.iter_mut().zip(texels) {
            if target.format.has_alpha() && !attachment.format.has_alpha() {
                channels.swap(0, ALPHA);
            }
            alternative.push(AllowedTexel { slot, channels });
        }
    }
    alternatives.dedup();
    alternatives
}
