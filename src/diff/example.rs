//! A small case on which two devices differ.

use super::{
    SIDES,
    channels::{Difference, Images, Pair, Trial, last_writer},
};
use crate::{
    bug::Drawn,
    case::{Case, Spot, json::Number},
    minimize::{self, Hit},
    oracle::show_number,
    validate::{self, ValidCase},
    worker::{AllowedEntry, Executor, Halt, Stage},
};
use serde::Serialize;

/// What one device left in a channel.
#[derive(Clone, Debug, Serialize)]
pub struct Value {
    observed: Number,
    /// The same as it is stored, which tells NaNs apart.
    bits: String,
    legal: bool,
    allowed: Vec<AllowedEntry>,
}

/// A case on which two devices differ, with both values of one channel.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    /// The channel.
    #[serde(flatten)]
    spot: Spot,
    /// The state that its last draw applied.
    state: String,
    /// A's value and B's.
    values: [Value; 2],
    /// False if the case would not differ again, or the budget of draws ran out.
    minimized: bool,
    /// The case.
    pub case: Case,
    #[serde(skip)]
    pub(super) difference: Difference,
}

/// The state of the last draw that writes a spot, with whatever decides which samples it writes.
fn describe(drawn: &Drawn, spot: Spot) -> String {
    let Some(index) = last_writer(drawn, spot) else { return Stage::Undrawn.to_string() };
    let (case, draw) = (&drawn.case, &drawn.case.draws[index]);
    let parts = [
        Some(Stage::of(&case.states()[index], spot.slot, spot.channel).to_string()),
        drawn.leaves_coverage_open(spot.pixel).then(|| Stage::Coverage.to_string()),
        (case.samples > 1).then(|| format!("{} samples", case.samples)),
        (draw.sample_mask != u32::MAX).then(|| format!("sample mask {:#x}", draw.sample_mask)),
        draw.coverage.map(|mask| format!("the shader writes a sample mask of {mask:#x}")),
        draw.per_sample.then(|| "per-sample shading".into()),
        (case.draws.len() > 1).then(|| format!("draw {index} of {}", case.draws.len())),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

impl Example {
    pub(super) fn of(images: &Images, difference: Difference) -> Self {
        let Difference { spot, format, legal } = difference;
        let encoding = format.encodings()[spot.channel].expect("a difference is in a stored channel");
        let value = |side: usize| {
            let drawn = &images.drawn[side];
            let texel =
                drawn.image.targets[spot.slot][spot.pixel * drawn.case.samples as usize + spot.sample];
            Value {
                observed: Number(encoding.number(texel.0[spot.channel])),
                bits: format!("{:#x}", encoding.pack(texel.0[spot.channel])),
                legal: legal[side],
                allowed: AllowedEntry::list(&drawn.oracle().allowed(spot)),
            }
        };
        let drawn = &images.drawn[0];
        Self {
            spot,
            state: describe(drawn, spot),
            values: [value(0), value(1)],
            minimized: false,
            case: Case::clone(&drawn.case),
            difference,
        }
    }

    /// How good an example a difference in a case would make; lower is better. A wrong value says more than
    /// two legal ones, and a small case is soon minimized.
    pub(super) fn rank(case: &Case, difference: Difference) -> impl Ord + use<> {
        (
            difference.legal == [true; 2],
            case.draws.len() * case.targets.len(),
            case.samples,
            case.pixel_count(),
        )
    }

    /// Shrinks the case for as long as it differs on the same format, with the same device in the wrong.
    pub(super) fn minimize(&mut self, pair: &mut Pair, budget: usize) -> Result<(), Halt> {
        let Ok(case) = validate::admit(self.case.clone(), pair.workers[0].identity().rules) else {
            return Ok(());
        };
        let (sought, mut has_recurred) = (self.difference, false);
        let mut first_differing = |candidates: &[ValidCase]| {
            for (index, candidate) in candidates.iter().enumerate() {
                if candidate.bound_targets().all(|(_, target)| target.format != sought.format) {
                    continue;
                }
                let Trial::Compared(images) = pair.try_case(candidate)? else { continue };
                let is_alike = |it: &&Difference| (it.format, it.legal) == (sought.format, sought.legal);
                if let Some(&difference) = images.differences.iter().find(is_alike) {
                    (*self, has_recurred) = (Self::of(&images, difference), true);
                    return Ok(Some(Hit { index, spot: difference.spot }));
                }
            }
            Ok::<_, Halt>(None)
        };
        first_differing(std::slice::from_ref(&case))?;
        let is_complete = minimize::minimize_roughly(case, sought.spot, budget, first_differing)?.complete;
        self.minimized = is_complete && has_recurred;
        Ok(())
    }

    /// The channel with its state, then a line for each device.
    pub fn lines(&self) -> Vec<String> {
        let line = |(side, value): (&str, &Value)| {
            let (observed, allowed) = (show_number(value.observed.0), AllowedEntry::set(&value.allowed));
            let verdict = if value.legal { "legal" } else { "WRONG" };
            format!("{side} gives {observed} ({}), {verdict}; allowed {allowed}", value.bits)
        };
        let remark = if self.minimized { "" } else { " (not fully minimized)" };
        let heading = format!("{}; {}{remark}", self.state, self.spot.describe(&self.case));
        [heading].into_iter().chain(SIDES.into_iter().zip(&self.values).map(line)).collect()
    }
}
