//! Digests of a sweep, kept so that a later driver can be held to every bit of it.
//!
//! Recording and rechecking draw in the same way: in fixed batches, with nothing judged and no known bug avoided.
//! A search cannot serve for that, since its batches follow the clock.

use crate::{
    backend::{DeviceIdentity, OpenOptions},
    campaign,
    case::{DynamicState, json::FormatVersion},
    format::Format,
    generate::{Plan, Shard, Sweep, mix},
    lower::Capabilities,
    report::{StoreError, read_json},
    worker::{Device, DigestJob, Digests, DriverFault, Executor, Halt, Launcher, in_parallel},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

/// How many of the inputs stand for them all in their fingerprint.
const FINGERPRINTED_CASES: u64 = 256;
/// The positions that are batched together, where states cost nothing, where each is a pipeline, and where each is
/// compiled for the CPU.
const BLOCKS: [u64; 3] = [1 << 18, 1 << 10, 1 << 6];

/// All that decides what a recording's driver was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Inputs {
    /// [`Sweep::INPUTS_VERSION`].
    version: u64,
    /// A hash of the rest, and of a sample of the states and pixels themselves.
    fingerprint: String,
    #[serde(flatten)]
    pub plan: Plan,
    /// How many of the shard's positions were drawn, from the first.
    pub positions: u64,
    /// How many positions were batched together.
    block: u64,
}

impl Inputs {
    /// It hashes values, and not their JSON, which may gain fields.
    fn fingerprint(&self) -> String {
        let Plan { seed, shard, .. } = self.plan;
        let mut words = vec![seed, shard.number.into(), shard.count.into(), self.positions, self.block];
        let positions = (0..FINGERPRINTED_CASES).map(|number| mix(&[number]) % self.positions);
        for case in positions.filter_map(|position| self.plan.case(position)) {
            words.push(case.samples.into());
            for (slot, target) in case.bound_targets() {
                words.push(target.format as u64);
                words.extend(target.dest.iter().flat_map(|texel| texel.0).map(u64::from));
                words.extend(case.draws.iter().flat_map(|draw| draw.blend.entry(slot).numbers()));
            }
            for draw in &case.draws {
                let outputs = draw.outputs.iter().flatten().flat_map(|output| output.colours.iter());
                words.extend(outputs.chain([&draw.blend_factor]).flat_map(|colour| colour.0).map(u64::from));
                words.push(draw.blend.AlphaToCoverageEnable.get().into());
            }
        }
        format!("{:016x}", mix(&words))
    }

    /// Why this program cannot draw them again, if it cannot.
    fn check(&self) -> Result<(), String> {
        if !(1..=Sweep::INPUTS_VERSION).contains(&self.version) {
            return Err(format!(
                "its inputs are of version {}, and this blendfuzz draws up to version {}; upgrade, or record again",
                self.version,
                Sweep::INPUTS_VERSION
            ));
        }
        let is_sound = self.plan.shard.to_string().parse::<Shard>().is_ok()
            && BLOCKS.contains(&self.block)
            && self.plan.sweep.as_ref().is_some_and(|sweep| {
                let aim = crate::generate::Aim::new(self.plan.aim.formats(), self.plan.aim.only());
                let named = aim.and_then(|aim| Sweep::aimed(&aim, sweep.has_all_masks()));
                named.is_ok_and(|named| {
                    self.plan.clone().with_sweep(named.of_version(self.version)) == self.plan
                })
            })
            && self.plan.positions().is_some_and(|all| (1..=all).contains(&self.positions));
        if !is_sound || self.fingerprint != self.fingerprint() {
            return Err(
                "it was made for other inputs than those it names: it was edited, or the blendfuzz that \
                        made it gave other states or pixels; record again"
                    .into(),
            );
        }
        Ok(())
    }

    /// Draws them on some formats, in fresh workers.
    pub fn draw(
        &self,
        launcher: &Launcher,
        device: &Device,
        formats: &[Format],
        cores: usize,
        tell: &(dyn Fn(f64) + Sync),
    ) -> Result<Result<Digests, DriverFault>, Halt> {
        let open = || launcher.open(device, OpenOptions::default());
        let mut workers = vec![open()?];
        let options = campaign::Options { cores, ..campaign::Options::new(self.plan.clone()) };
        let (processes, threads) = campaign::crew(&options, &device.identity, workers[0].capabilities());
        workers.extend(in_parallel(1..processes, |_| open())?);
        let (next, total) = (AtomicU64::new(0), Mutex::new(Ok(Digests::default())));
        in_parallel(workers, |mut worker| {
            loop {
                let start = next.fetch_add(self.block, Ordering::Relaxed);
                if start >= self.positions || total.lock().is_err() {
                    return Ok::<_, Halt>(());
                }
                tell(start as f64 / self.positions as f64);
                let positions = start..self.positions.min(start + self.block);
                let job = DigestJob { plan: self.plan.clone(), positions, formats: formats.into(), threads };
                let part =
                    worker.digest(&job).inspect_err(|_| next.store(self.positions, Ordering::Relaxed))?;
                match (&mut *total.lock(), part) {
                    (Ok(total), Ok(part)) => total.add(&part),
                    (total, Err(fault)) => *total = Err(fault),
                    (Err(_), Ok(_)) => {}
                }
            }
        })?;
        Ok(total.into_inner())
    }
}

fn block_for(device: &DeviceIdentity, capabilities: &Capabilities) -> u64 {
    match capabilities.dynamic.contains(DynamicState::EQUATION) {
        _ if device.compiles_each_state => BLOCKS[2],
        true => BLOCKS[0],
        false => BLOCKS[1],
    }
}

/// What a driver drew in a sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    format_version: FormatVersion,
    blendfuzz_version: String,
    pub(super) device: DeviceIdentity,
    pub(super) inputs: Inputs,
    pub(super) formats: Digests,
}

impl Recording {
    /// Records the first `positions` of a sweep, which must be in the dialect that they count in. `tell` is given how much is done, from 0 to 1.
    pub fn make(
        launcher: &Launcher,
        device: &Device,
        plan: &Plan,
        positions: u64,
        cores: usize,
        tell: &(dyn Fn(f64) + Sync),
    ) -> Result<Self, Halt> {
        let block =
            block_for(&device.identity, launcher.open(device, OpenOptions::default())?.capabilities());
        let version = Sweep::INPUTS_VERSION;
        let mut inputs = Inputs { version, fingerprint: String::new(), plan: plan.clone(), positions, block };
        inputs.fingerprint = inputs.fingerprint();
        let swept = Vec::from_iter(plan.sweep.iter().flat_map(Sweep::formats));
        let formats = inputs.draw(launcher, device, &swept, cores, tell)?.map_err(|fault| {
            Halt::Broken(format!(
                "the driver died or hung ({}); avoid that with --format or --only",
                fault.detail
            ))
        })?;
        Ok(Self {
            format_version: FormatVersion,
            blendfuzz_version: crate::VERSION.into(),
            // The file is meant to be committed, and a path is of one machine.
            device: DeviceIdentity { path: None, ..device.identity.clone() },
            inputs,
            formats,
        })
    }

    /// Reads a recording whose inputs this program can draw again.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        let refusal = |reason| StoreError::Read { path: path.into(), reason };
        let document: serde_json::Value = read_json(path)?;
        if document.get("inputs").is_none() {
            return Err(refusal("expected a recording, as `sweep --record` writes".into()));
        }
        let recording: Self =
            crate::case::json::from_value(document).map_err(|error| refusal(error.to_string()))?;
        recording.inputs.check().map_err(refusal)?;
        Ok(recording)
    }

    /// The sweep that it is of.
    pub fn plan(&self) -> &Plan {
        &self.inputs.plan
    }
}
