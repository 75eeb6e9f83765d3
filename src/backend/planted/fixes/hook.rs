//! The places where a fault can take hold, and what it sees there.

use super::cache::Cache;
use crate::{
    case::{Boundary, Case, Draw},
    format::Texel,
    kernel::{
        merge::{Merge, Sample},
        scalar::Operands,
    },
    validate::{DrawState, ValidCase},
};
use fastrand::Rng;

/// Whether a fault concerns a draw onto a target. Those that none concerns take the SIMD path.
type Trigger = fn(&Job) -> bool;

/// What a fault does, in the order in which the device calls them.
pub enum Hook {
    /// Rewrites the case itself. It must stay valid, and keep its targets' formats and size.
    Case(fn(&mut Case)),
    /// Rewrites the state of a case's draws. Only this hook can remember anything.
    Draws(fn(Run)),
    /// Rewrites one draw onto the depth target, which no later hook sees.
    Depth(fn(&mut Job)),
    /// Rewrites one draw onto one target. It must keep the rectangle and the format's channels.
    Target(fn(&mut Job)),
    /// Maps each float that the shader outputs, whether or not the target blends.
    Output(Trigger, fn(f32) -> f32),
    /// Alters the colours that enter the blender, where the target blends.
    Operands(Trigger, fn(&Merge, &mut Operands)),
    /// Maps a channel and its result to another result, where the target blends.
    Result(Trigger, fn(&Merge, &Operands, usize, f32) -> f32),
    /// Given what a sample holds, may replace what it becomes, with a texel that the format holds.
    Texel(Trigger, fn(&Job, Sample, Texel) -> Option<Texel>),
}

impl Hook {
    /// Whether the hook must be called for each sample.
    pub fn strikes_samples(&self, job: &Job) -> bool {
        match self {
            Self::Case(_) | Self::Draws(_) | Self::Depth(_) | Self::Target(_) => false,
            Self::Operands(trigger, _) | Self::Result(trigger, _) => {
                job.merge.state.blend_enable && job.merge.format.is_blendable() && trigger(job)
            }
            Self::Output(trigger, _) | Self::Texel(trigger, _) => trigger(job),
        }
    }
}

/// One draw onto one target, and where it stands in its case.
pub struct Job<'a> {
    pub case: &'a ValidCase,
    /// The draw's index in the case.
    pub index: usize,
    /// How many draws come before it in its command buffer.
    pub position: usize,
    pub slot: usize,
    /// The state of all the draw's slots.
    pub state: &'a DrawState,
    pub merge: Merge<'a>,
}

impl<'a> Job<'a> {
    pub fn draw(&self) -> &'a Draw {
        &self.case.draws[self.index]
    }
}

/// What one fault keeps for as long as its device lives.
#[derive(Debug)]
pub struct Memory {
    /// How many draws the device has finished.
    pub draws: u64,
    /// The state that the last of them asked for.
    pub last: Option<DrawState>,
    pub rng: Rng,
    pub cache: Cache,
}

impl Default for Memory {
    fn default() -> Self {
        Self { draws: 0, last: None, rng: Rng::with_seed(1), cache: Cache::default() }
    }
}

/// The draws of one case.
pub struct Run<'a> {
    pub case: &'a ValidCase,
    pub states: &'a mut [DrawState],
    pub memory: &'a mut Memory,
}

/// One draw of a [`Run`].
pub struct Step<'a> {
    pub case: &'a ValidCase,
    pub draw: &'a Draw,
    /// How many draws come before it in its command buffer.
    pub position: usize,
    /// The state that the blender will get.
    pub state: &'a mut DrawState,
    pub memory: &'a mut Memory,
    asked: DrawState,
    /// What the case's draw before asked for.
    asked_before: Option<DrawState>,
}

impl Run<'_> {
    /// Visits the draws in order.
    pub fn each(self, mut visit: impl FnMut(&mut Step)) {
        let Self { case, states, memory } = self;
        let mut asked_before = None;
        for ((state, draw), position) in states.iter_mut().zip(&case.draws).zip(positions(case)) {
            let asked = *state;
            visit(&mut Step { case, draw, position, state, memory, asked, asked_before });
            asked_before = Some(asked);
            (memory.draws, memory.last) = (memory.draws + 1, asked_before);
        }
    }
}

impl Step<'_> {
    pub fn starts_buffer(&self) -> bool {
        self.position == 0
    }

    pub fn starts_pass(&self) -> bool {
        self.starts_buffer() || self.draw.boundary == Boundary::Pass
    }

    /// Whether the draw asks for another value than the one before did. A case's first always does.
    pub fn changes<T: PartialEq>(&self, piece: impl Fn(&DrawState) -> T) -> bool {
        self.asked_before.is_none_or(|before| piece(&before) != piece(&self.asked))
    }
}

/// For each draw, how many come before it in its command buffer.
pub fn positions(case: &Case) -> impl Iterator<Item = usize> {
    case.draws.iter().scan(0, |next, draw| {
        let position = if draw.boundary == Boundary::CommandBuffer { 0 } else { *next };
        *next = position + 1;
        Some(position)
    })
}
