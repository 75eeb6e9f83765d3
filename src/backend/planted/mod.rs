//! A device with faults planted in it, to measure how many bugs the harness catches.
//!
//! It draws as the kernel does, except where a fault applies. It knows nothing of how cases are
//! generated, judged or diagnosed, and those know nothing of it. Most faults remember nothing
//! from one case to the next. Some in [`Group::CacheKey`] and [`Group::Intermittent`] keep a cache,
//! a counter or a random sequence for as long as the device lives, so that a replay may draw
//! differently. A new device always draws the same sequence of cases the same way.
//!
//! ```
//! use blendfuzz::backend::planted::{self, Group, Planted};
//!
//! let fault = planted::by_name("DestBlend-INV_SRC_ALPHA-as-ONE").unwrap();
//! assert_eq!(fault.group, Group::Factor);
//! let device = Planted::new(vec![fault]);
//! ```

mod catalogue;
mod fault;
mod fixes;
mod known;
mod mishap;
mod one_code;
mod sample;
mod state;
mod variant;

pub use catalogue::{by_name, catalogue};
pub use fault::{Fault, Group};

#[doc(hidden)]
pub use self::{
    catalogue::left_out,
    fault::{Clamp, FaultKind, Half, Neighbour, Piece, Slot, SrgbSkip},
    fixes::Fix,
    known::KnownBug,
    mishap::from_environment,
};

use super::{Backend, DeviceIdentity, DrawError, cpu::Cpu};
use crate::{
    case::{Case, Colour, DEPTH_SLOT, Image, Output, RuleSet},
    format::{Scalar, Texel},
    kernel::{Level, merge::Merge, scalar, simd},
    lower::{Capabilities, Unsupported},
    validate::{self, DrawState, ValidCase},
};
use fixes::{Hook, Job, Memory, Run};
use std::sync::{Arc, Mutex, PoisonError};

/// The CPU device, with faults. A clone is the same device, and shares what it remembers.
#[derive(Clone, Debug)]
pub struct Planted {
    kinds: Vec<FaultKind>,
    /// What each of `kinds` remembers.
    memories: Arc<[Mutex<Memory>]>,
    identity: DeviceIdentity,
    sound: Cpu,
    /// What a faulty factor reads as the second source, when the shader gives none.
    absent_source: Output,
}

impl Planted {
    /// A device with all of these faults. Those that rewrite state do so in this order.
    pub fn new(faults: Vec<Fault>) -> Self {
        let sound = Cpu::new();
        let is_vulkan = faults.iter().any(|fault| fault.group == Group::VulkanOnly);
        let rules = if is_vulkan { RuleSet::Vulkan } else { sound.identity().rules };
        Self {
            memories: faults.iter().map(|_| Mutex::default()).collect(),
            kinds: faults.into_iter().map(|fault| fault.kind).collect(),
            identity: DeviceIdentity { name: "planted faults".into(), rules, ..sound.identity().clone() },
            sound,
            absent_source: Output::uniform(Scalar::Float, Colour::default()),
        }
    }

    fn has(&self, bug: KnownBug) -> bool {
        self.kinds.contains(&FaultKind::Known(bug))
    }

    /// The case as the device takes it, if a fault makes that another.
    fn misread(&self, case: &ValidCase) -> Option<ValidCase> {
        let mut misread = None;
        for kind in &self.kinds {
            if let FaultKind::Fix(Fix { hook: Hook::Case(rewrite), .. }) = kind {
                rewrite(misread.get_or_insert_with(|| Case::clone(case)));
            }
        }
        validate::admit(misread?, case.rules()).ok()
    }

    /// The state that the blender gets for each draw.
    fn states(&self, case: &ValidCase) -> Vec<DrawState> {
        let mut states = case.states().to_vec();
        for (&kind, memory) in self.kinds.iter().zip(self.memories.iter()) {
            if let FaultKind::Fix(Fix { hook: Hook::Draws(rewrite), .. }) = kind {
                let memory = &mut memory.lock().unwrap_or_else(PoisonError::into_inner);
                rewrite(Run { case, states: &mut states, memory });
            } else {
                state::corrupt(kind, case, &mut states);
            }
        }
        states
    }

    /// Does one draw onto one target.
    fn merge<'a>(&'a self, mut job: Job<'a>, texels: &mut [Texel]) {
        if job.slot == DEPTH_SLOT {
            for kind in &self.kinds {
                if let FaultKind::Fix(Fix { hook: Hook::Depth(rewrite), .. }) = kind {
                    rewrite(&mut job);
                }
            }
            return scalar::apply(&job.merge, texels);
        }
        if !job.case.states()[job.index].is_dual_source() {
            job.merge.second_source = &self.absent_source;
        }
        if self.has(KnownBug::AlphaToCoverageDespiteExport) && job.state.alpha_to_coverage {
            job.merge.alpha_to_coverage = job.draw().output(0).filter(|o| o.scalar == Scalar::Float);
        }
        for kind in &self.kinds {
            if let FaultKind::Fix(Fix { hook: Hook::Target(rewrite), .. }) = kind {
                rewrite(&mut job);
            }
        }
        match sample::Faults::on(&self.kinds, &job) {
            Some(faults) => job.merge.update(texels, |sample, dest| faults.texel(&job, sample, dest)),
            None => simd::apply(Level::new(), &job.merge, texels),
        }
    }
}

impl Backend for Planted {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        self.sound.capabilities()
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        self.sound.supports(case)
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        let misread = self.misread(case);
        let case = misread.as_ref().unwrap_or(case);
        let states = self.states(case);
        let mut image = Image::start_of(case);
        if self.has(KnownBug::SrgbClearEncodedTwice) {
            known::encode_clears_twice(case, &mut image);
        }
        let positions = Vec::from_iter(fixes::positions(case));
        Merge::for_each(case, &states, &mut image, |index, merge, texels| {
            let (position, slot, state) = (positions[index], merge.slot, &states[index]);
            self.merge(Job { case, index, position, slot, state, merge }, texels)
        });
        Ok(image)
    }
}
