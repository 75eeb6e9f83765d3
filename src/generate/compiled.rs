//! What a driver has compiled for some cases, and other cases can draw with again at little cost.
//!
//! Besides the shader, that is whatever baked state decides which components of its outputs are used, since drivers strip
//! the rest. Equations that read the same components are left free, as are logic ops, constants, sample masks and all
//! dynamic state.

use super::{Aim, Dialect, cases::FAMILIES, plan::mix};
use crate::{
    case::{Case, DepthState, Draw, DynamicState, Join},
    desc::{ALPHA, Equation, Factor, Operand, RenderTargetBlendDesc, Weight},
    format::Format,
    validate,
};

/// With only one call to choose from, a batch would never change its shader.
const FEWEST_CALLS: usize = 2;
/// In how many cases those are sought.
const MOST_LEADERS: usize = 6;
/// One batch in this many bakes each target's own equation.
const BATCHES_TO_A_BAKED_ONE: u64 = 6;

/// A call that stands for the code compiled for it.
pub(super) struct Compiled {
    draw: Draw,
    pub join: Join,
}

/// How a case reuses the code of others that have the same layout.
#[derive(Clone, Copy)]
pub(super) struct Reuse<'a> {
    /// What its draws choose from. With none, each makes up its own.
    pub compiled: &'a [Compiled],
    /// Chooses what its targets have of their own.
    pub seed: u64,
}

/// A bit for each component of the source, and then of the second source, that a channel's equation needs.
fn outputs_read(Equation { src, dest, op }: Equation, channel: usize) -> u8 {
    let of_factor = |factor: Factor| match factor.weight(channel) {
        Weight::Plain(Operand::Source, read) | Weight::Inverse(Operand::Source, read) => 1 << read,
        Weight::Plain(Operand::SecondSource, read) | Weight::Inverse(Operand::SecondSource, read) => {
            16 << read
        }
        Weight::Saturate => 1 << ALPHA,
        _ => 0,
    };
    let of_term = u8::from(src != Factor::Zero || !op.uses_factors()) << channel;
    of_term | of_factor(src) | of_factor(dest)
}

impl Reuse<'_> {
    /// A count of samples that takes the same code as another.
    pub fn samples_like(self, samples: u32) -> u32 {
        // Those that few devices have stay rare.
        if matches!(samples, 2 | 4 | 8) {
            [4, 4, 4, 4, 2, 8][(mix(&[self.seed]) % 6) as usize]
        } else {
            samples
        }
    }

    /// Whether a slot starts by a clear.
    pub fn clears(self, slot: u32) -> bool {
        mix(&[self.seed, 0, slot.into()]).is_multiple_of(4)
    }

    /// Whether the cases may have states that Direct3D lacks. Their leaders' choice would hold for a whole family.
    pub fn goes_beyond(self) -> bool {
        mix(&[self.seed, 2, 0]).is_multiple_of(3)
    }

    /// A format that takes the same outputs as another.
    pub fn format_like(self, format: Format, aim: &Aim) -> Format {
        let shape = |own: Format| (own.scalar(), own.encodings().map(|encoding| encoding.is_some()));
        let all = if aim.formats().is_empty() { &FAMILIES[2] } else { aim.formats() };
        let alike = Vec::from_iter(all.iter().copied().filter(|&own| shape(own) == shape(format)));
        alike[(mix(&[self.seed, format as u64]) % alike.len() as u64) as usize]
    }
}

impl Compiled {
    /// That of the call which makes a draw.
    pub fn of(case: &Case, draw: usize) -> Self {
        Self { draw: case.draws[draw].clone(), join: case.overlap_at(draw) }
    }

    /// What the batch with this seed chooses from: the first leaders' calls that are valid and meet an aim.
    pub fn for_batch(
        leaders: impl Iterator<Item = Case>,
        seed: u64,
        aim: &Aim,
        dialect: Dialect,
    ) -> Vec<Self> {
        let mut all = Vec::new();
        for case in leaders.take(MOST_LEADERS) {
            let is_usable = |&first: &usize| {
                let call = validate::admit(case.with_draws(case.call_of(first)), dialect.rules());
                call.is_ok_and(|call| call.gaps().0.is_empty() && (aim.is_empty() || aim.is_met_by(&call)))
            };
            let firsts = (0..case.draws.len()).filter(|&draw| case.draws[draw].joins == Join::None);
            all.extend(firsts.filter(is_usable).map(|first| Self::of(&case, first)));
            if all.len() >= FEWEST_CALLS {
                break;
            }
        }
        if !mix(&[seed, 1, 0]).is_multiple_of(BATCHES_TO_A_BAKED_ONE) {
            all.iter_mut().for_each(Self::free_equations);
        }
        all
    }

    /// Makes its equations dynamic, if each target has its own. A driver may compile for each combination of those,
    /// so only some batches can afford to bake them.
    fn free_equations(&mut self) {
        if self.draw.blend.IndependentBlendEnable.get() && self.draw.outputs.iter().flatten().count() > 1 {
            self.draw.dynamic |= DynamicState::EQUATION;
        }
    }

    pub fn is_dual_source(&self) -> bool {
        self.draw.blend.RenderTarget[0].is_dual_source()
    }

    pub fn dynamic(&self) -> DynamicState {
        self.draw.dynamic
    }

    fn bakes(&self, pieces: DynamicState) -> bool {
        !self.dynamic().contains(pieces)
    }

    /// Whether blending must be independent, if the targets' state is baked and so settles that.
    pub fn is_independent(&self) -> Option<bool> {
        let of_targets = DynamicState::WRITE_MASK | DynamicState::BLEND_ENABLE | DynamicState::EQUATION;
        self.bakes(of_targets).then(|| self.draw.blend.IndependentBlendEnable.get())
    }

    /// Makes an entry use the same components of the outputs as the call's `own`.
    fn fit(&self, entry: &mut RenderTargetBlendDesc, own: &RenderTargetBlendDesc) {
        if self.bakes(DynamicState::WRITE_MASK) {
            entry.RenderTargetWriteMask = own.RenderTargetWriteMask;
        }
        if self.bakes(DynamicState::BLEND_ENABLE) {
            entry.BlendEnable = own.BlendEnable;
        }
        if entry.BlendEnable.get() || !self.bakes(DynamicState::BLEND_ENABLE) {
            let choose = |wanted, own, channel| {
                let is_free = !self.bakes(DynamicState::EQUATION)
                    || outputs_read(wanted, channel) == outputs_read(own, channel);
                if is_free { wanted } else { own }
            };
            entry.set_equations(
                choose(entry.colour(), own.colour(), 0),
                choose(entry.alpha(), own.alpha(), ALPHA),
            );
        }
    }

    /// Makes a draw use this code, hard-coded colours and all.
    pub fn apply(&self, draw: &mut Draw) {
        let Draw { ref outputs, ref blend, source, coverage, per_sample, discard, depth, .. } = self.draw;
        (draw.source, draw.coverage, draw.per_sample, draw.discard) = (source, coverage, per_sample, discard);
        draw.outputs.clone_from(outputs);
        draw.depth = if depth.export || draw.depth.export {
            depth
        } else {
            DepthState { bits: draw.depth.bits, ..depth }
        };
        if self.is_independent().is_some() {
            draw.blend.IndependentBlendEnable = blend.IndependentBlendEnable;
            let entries = draw.blend.RenderTarget.iter_mut().zip(blend.entries_in_use());
            entries.for_each(|(entry, own)| self.fit(entry, own));
        }
        if self.bakes(DynamicState::WRITE_MASK) {
            draw.write_enables = self.draw.write_enables;
        }
        if self.bakes(DynamicState::LOGIC_OP_ENABLE) {
            draw.blend.RenderTarget[0].LogicOpEnable = blend.RenderTarget[0].LogicOpEnable;
        }
        if self.bakes(DynamicState::ALPHA_TO_COVERAGE) {
            (draw.blend.AlphaToCoverageEnable, draw.alpha_to_one) =
                (blend.AlphaToCoverageEnable, self.draw.alpha_to_one);
        }
        if draw.output(0).is_none_or(|output| output.components < 4) {
            draw.blend.AlphaToCoverageEnable = false.into();
        }
    }

    /// Whether a variation of its draw still uses this code.
    pub fn suits(&self, draw: &Draw) -> bool {
        let mut same = draw.clone();
        self.apply(&mut same);
        same == *draw && (self.is_dual_source() || !draw.blend.RenderTarget[0].is_dual_source())
    }
}
