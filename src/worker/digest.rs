//! Digests of what a device draws in a sweep: one for each equation on each format.
//!
//! A digest is a sum of hashes, one for each state that has the equation, so the order in which threads and
//! workers finish changes nothing. Recordings store them, so what is hashed, and how, must never change.

use super::{Counts, Job, Judge, in_parallel, prepare::prepare, search};
use crate::{
    backend::{Backend, DrawError},
    case::{DEPTH_SLOT, Image},
    desc::{ALPHA, BlendOp, Enumeration, Equation, Factor, LogicOp},
    format::Format,
    generate::{Plan, mix},
    validate::{DrawState, ValidCase},
};
use search::Heartbeat;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fmt,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

/// The most states in one batch.
const BATCH_SIZE: usize = 4096;
/// A row has a digest for each destination factor and op.
const ROW_LENGTH: usize = Factor::ALL.len() * BlendOp::ALL.len();
const HEX_DIGITS: usize = 8;

/// What gives a channel its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A colour equation.
    Colour(Equation),
    /// An alpha equation.
    Alpha(Equation),
    /// A logic op.
    Logic(LogicOp),
    /// Alpha-to-coverage, whose choice of samples would otherwise be put down to the equations.
    Coverage,
    /// The depth test.
    Depth,
    /// The shader's output, as it is.
    Unblended,
    /// Nothing, since no draw writes it.
    Undrawn,
}

impl Stage {
    /// The stage of a channel of a slot that a draw writes.
    pub fn of(state: &DrawState, slot: usize, channel: usize) -> Self {
        match state.target(slot) {
            _ if slot == DEPTH_SLOT => Self::Depth,
            _ if state.logic_op_enable => Self::Logic(state.logic_op),
            target if !target.blend_enable => Self::Unblended,
            target if channel == ALPHA => Self::Alpha(target.alpha),
            target => Self::Colour(target.colour),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Colour(Equation { src, dest, op }) => {
                write!(f, "SrcBlend {src}, DestBlend {dest}, BlendOp {op}")
            }
            Self::Alpha(Equation { src, dest, op }) => {
                write!(f, "SrcBlendAlpha {src}, DestBlendAlpha {dest}, BlendOpAlpha {op}")
            }
            Self::Logic(op) => write!(f, "LogicOp {op}"),
            Self::Coverage => f.write_str("alpha-to-coverage"),
            Self::Depth => f.write_str("the depth test"),
            Self::Unblended => f.write_str("blending off"),
            Self::Undrawn => f.write_str("not drawn to"),
        }
    }
}

/// Digests side by side, written as hex digits. Where nothing was drawn there is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Row(Vec<u32>);

impl Row {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, index: usize, digest: u32) {
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index].wrapping_add(digest);
    }
}

impl From<Row> for String {
    fn from(row: Row) -> Self {
        row.0.iter().map(|digest| format!("{digest:0HEX_DIGITS$x}")).collect()
    }
}

impl TryFrom<String> for Row {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digest = |start| u32::from_str_radix(text.get(start..start + HEX_DIGITS)?, 16).ok();
        let digests: Option<Vec<_>> = (0..text.len()).step_by(HEX_DIGITS).map(digest).collect();
        let digests = digests.filter(|digests| digests.len() <= ROW_LENGTH);
        digests
            .map(Self)
            .ok_or_else(|| format!("expected up to {ROW_LENGTH} digests of {HEX_DIGITS} hex digits each"))
    }
}

/// What a device drew to one format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatDigests {
    /// How many states it drew.
    pub states: u64,
    /// How many channels those have.
    pub channels: u64,
    /// A digest of which states they were.
    pub which_states: u32,
    /// Of red, green and blue, with a row for each `SrcBlend`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    colour: BTreeMap<Factor, Row>,
    /// Of alpha, with a row for each `SrcBlendAlpha`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    alpha: BTreeMap<Factor, Row>,
    /// Of all channels, for each logic op.
    #[serde(default, skip_serializing_if = "Row::is_empty")]
    logic: Row,
}

impl FormatDigests {
    fn add_digest(&mut self, stage: Stage, digest: u32) {
        let (rows, equation) = match stage {
            Stage::Colour(equation) => (&mut self.colour, equation),
            Stage::Alpha(equation) => (&mut self.alpha, equation),
            Stage::Logic(op) => return self.logic.add(op.index(), digest),
            Stage::Coverage | Stage::Depth | Stage::Unblended | Stage::Undrawn => {
                unreachable!("a sweep's states blend or have a logic op")
            }
        };
        let index = equation.dest.index() * BlendOp::ALL.len() + equation.op.index();
        rows.entry(equation.src).or_default().add(index, digest);
    }

    /// The digest of each equation and logic op that was drawn.
    pub fn by_stage(&self) -> impl Iterator<Item = (Stage, u32)> {
        let halves = [(&self.colour, Stage::Colour as fn(_) -> _), (&self.alpha, Stage::Alpha)];
        let equations = halves.into_iter().flat_map(|(rows, stage)| {
            rows.iter().flat_map(move |(&src, row)| {
                let columns =
                    Factor::ALL.iter().flat_map(|dest| BlendOp::ALL.iter().map(move |op| (dest, op)));
                columns.map(move |(&dest, &op)| stage(Equation::new(src, dest, op))).zip(&row.0)
            })
        });
        let logic_ops = LogicOp::ALL.iter().map(|&op| Stage::Logic(op)).zip(&self.logic.0);
        equations.chain(logic_ops).map(|(stage, &digest)| (stage, digest)).filter(|&(_, digest)| digest != 0)
    }
}

/// What a device drew in all or part of a sweep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests(pub BTreeMap<Format, FormatDigests>);

impl Digests {
    /// Adds the digests of another part.
    pub fn add(&mut self, other: &Self) {
        for (&format, other) in &other.0 {
            let own = self.0.entry(format).or_default();
            own.states += other.states;
            own.channels += other.channels;
            own.which_states = own.which_states.wrapping_add(other.which_states);
            other.by_stage().for_each(|(stage, digest)| own.add_digest(stage, digest));
        }
    }

    fn add_image(&mut self, batch: &ValidCase, image: &Image) {
        let samples = batch.samples as usize;
        for (slot, target) in batch.bound_targets() {
            let (own, channels) = (self.0.entry(target.format).or_default(), target.format.channels());
            let (has_colour, channels) =
                (channels.clone().any(|(channel, _)| channel < ALPHA), channels.count());
            for (index, draw) in batch.draws.iter().enumerate() {
                if batch.output_for(index, slot).is_none() {
                    continue;
                }
                let state = mix(&draw.blend.entry(slot).numbers());
                let (mut colour, mut alpha) = (state, !state);
                for pixel in draw.rect.pixels(batch.width) {
                    for texel in &image.targets[slot][pixel * samples..][..samples] {
                        let [red, green, blue, own_alpha] = texel.0.map(u64::from);
                        (colour, alpha) = (mix(&[colour, red | green << 32, blue]), mix(&[alpha, own_alpha]));
                    }
                }
                own.states += 1;
                own.channels += (draw.rect.area() * samples * channels) as u64;
                own.which_states = own.which_states.wrapping_add(state as u32);
                for (channel, hash, is_stored) in
                    [(0, colour, has_colour), (ALPHA, alpha, target.format.has_alpha())]
                {
                    if is_stored {
                        own.add_digest(Stage::of(&batch.states()[index], slot, channel), hash as u32);
                    }
                }
            }
        }
    }
}

/// Part of a sweep to draw. Its batches follow from the positions alone, since a driver's result may depend on
/// what shares a draw or came before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DigestJob {
    /// The sweep.
    pub plan: Plan,
    /// The positions to draw.
    pub positions: Range<u64>,
    /// The formats to draw; batches of others are passed over.
    pub formats: Vec<Format>,
    /// The threads that share the work.
    pub threads: usize,
}

pub(super) fn digest(
    backend: &dyn Backend,
    DigestJob { plan, positions, formats, threads }: &DigestJob,
    heartbeat: &(dyn Fn(Heartbeat) + Sync),
) -> Result<Digests, DrawError> {
    let job = Job {
        plan: plan.clone(),
        positions: positions.clone(),
        batch_size: BATCH_SIZE,
        skipped_batches: Vec::new(),
        only_batches: None,
        threads: *threads,
        known: Vec::new(),
    };
    let is_wanted = |positions: &Vec<u64>| {
        plan.case(positions[0])
            .is_some_and(|case| case.target(0).is_some_and(|it| formats.contains(&it.format)))
    };
    let (batches, next) = (Vec::from_iter(job.batches().into_iter().filter(is_wanted)), AtomicUsize::new(0));
    let work = |_| {
        let mut digests = Digests::default();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(positions) = batches.get(number) else { return Ok::<_, DrawError>(digests) };
            heartbeat(Heartbeat::Started(number));
            for batch in prepare(backend, &Judge::Specification, &job, positions, &mut Counts::default()) {
                let image =
                    backend.draw(&batch).inspect_err(|_| next.store(batches.len(), Ordering::Relaxed))?;
                digests.add_image(&batch, &image);
            }
        }
    };
    let mut total = Digests::default();
    in_parallel(0..job.threads.min(batches.len()).max(1), work)?.iter().for_each(|part| total.add(part));
    Ok(total)
}
