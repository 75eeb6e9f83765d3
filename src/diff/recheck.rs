//! Holds a device to a recording.

use super::{
    Comparison, Death, FormatComparison, Recording, SIDES,
    tally::{Count, Tally},
};
use crate::{
    format::Format,
    generate::{Shard, Sweep},
    worker::{Device, Digests, FormatDigests, Halt, Launcher, Stage},
};
use rustc_hash::FxHashMap;

/// The part of a recording to check. Each format has digests of its own, so that is what it divides by.
pub struct Part<'a> {
    /// With none, all.
    pub formats: &'a [Format],
    /// Shards take turns at those.
    pub shard: Shard,
}

impl Part<'_> {
    fn of(&self, recording: &Recording) -> Vec<Format> {
        let swept = recording.plan().sweep.iter().flat_map(Sweep::formats);
        let named = swept.filter(|format| self.formats.is_empty() || self.formats.contains(format));
        named.skip(self.shard.number as usize - 1).step_by(self.shard.count as usize).collect()
    }
}

type ByStage = FxHashMap<Stage, u32>;

/// Compares one format's digests. Those that were drawn `again` with another result show nothing about the
/// recording, and are only counted.
fn compare(
    format: Format,
    recorded: &FormatDigests,
    now: &FormatDigests,
    again: &FormatDigests,
) -> (FormatComparison, usize) {
    let [before, first, second] =
        [recorded, now, again].map(|digests| ByStage::from_iter(digests.by_stage()));
    let stages = recorded.by_stage().chain(now.by_stage().filter(|(stage, _)| !before.contains_key(stage)));
    let (mut tally, mut equations, mut unsteady) = (Tally::default(), Vec::new(), 0);
    for (stage, _) in stages {
        let [before, first, second] = [&before, &first, &second].map(|digests| digests.get(&stage));
        unsteady += usize::from(first != second);
        let has_changed = first == second && first != before;
        tally.stages.insert(stage, Count { compared: 1, differing: has_changed.into() });
        equations.extend(has_changed.then(|| stage.to_string()));
    }
    let most_codes = equations.is_empty().then_some(0);
    (
        FormatComparison {
            channels: now.channels,
            most_codes,
            legality: None,
            equations,
            ..tally.into_result(format)
        },
        unsteady,
    )
}

/// Draws a recording's inputs on a device, and compares the digests. `tell` is given what is being done.
pub fn recheck(
    launcher: &Launcher,
    device: &Device,
    recording: &Recording,
    part: &Part,
    cores: usize,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Comparison, Halt> {
    let mut result =
        Comparison::new([device.identity.clone(), recording.device.clone()], recording.plan().clone());
    result.recorded = true;
    let draw = |formats: &[Format], doing: &str| {
        recording
            .inputs
            .draw(launcher, device, formats, cores, &|share| tell(&format!("{doing}: {:.0}%", share * 100.0)))
    };
    let (formats, nothing) = (part.of(recording), FormatDigests::default());
    let of = |digests: &'_ Digests, format: &Format| digests.0.get(format).unwrap_or(&nothing).clone();
    let drawn = match draw(&formats, "drawing the recorded states")? {
        Ok(now) => {
            let has_changed = |format: &&Format| {
                let [before, now] = [&recording.formats, &now].map(|digests| of(digests, format));
                before.which_states == now.which_states && !before.by_stage().eq(now.by_stage())
            };
            match &Vec::from_iter(formats.iter().filter(has_changed).copied())[..] {
                [] => Ok((now, Digests::default())),
                changed => draw(changed, "drawing what changed a second time")?.map(|again| (now, again)),
            }
        }
        Err(fault) => Err(fault),
    };
    let (now, again) = match drawn {
        Ok(digests) => digests,
        // The recorded driver lived through the same batches.
        Err(fault) => {
            result.deaths.push(Death { device: SIDES[0], cases: 1, fault, case: None });
            return Ok(result);
        }
    };
    for format in formats {
        let [before, now] = [&recording.formats, &now].map(|digests| of(digests, &format));
        match (before.states, now.states) {
            (0, 0) => {}
            (0, states) => {
                result.leave_out(format!("B: the recorded driver could not draw {format}"), states)
            }
            (states, drawn) if before.which_states != now.which_states => {
                result.leave_out(format!("A: it draws other states of {format} than were recorded"), states);
                result.problems.push(format!(
                    "{format} was not compared: the recorded driver could draw {states} of its states, and this one {drawn}"
                ));
            }
            (states, _) => {
                let (compared, unsteady) =
                    compare(format, &before, &now, again.0.get(&format).unwrap_or(&now));
                result.compared += states;
                result.formats.push(compared);
                result.problems.extend((unsteady > 0).then(|| {
                    format!("{format}: the device drew {unsteady} equations differently on a second try, so no recording can match them")
                }));
            }
        }
    }
    Ok(result)
}
