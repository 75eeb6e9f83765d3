//! A device with faults planted in it, to measure how many bugs the harness catches.
//!
//! It draws as the kernel does, except where a fault applies. It knows nothing of how cases are
//! generated, judged or diagnosed, and those know nothing of it. Nothing is remembered from one
//! case to the next.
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
mod known;
mod mishap;
mod sample;
mod state;

pub use catalogue::{by_name, catalogue, left_out};
pub use fault::{Clamp, Fault, Group, Half, Kind, Neighbour, Piece, Slot, SrgbSkip};
pub use known::KnownBug;
pub use mishap::from_environment;

use super::{Backend, DeviceIdentity, DrawError, cpu::Cpu};
use crate::{
    case::{Colour, Image, Output},
    format::Scalar,
    kernel::{Level, merge::Merge, simd},
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};

/// The CPU device, with faults.
#[derive(Clone, Debug)]
pub struct Planted {
    kinds: Vec<Kind>,
    identity: DeviceIdentity,
    sound: Cpu,
    /// What a faulty factor reads as the second source, when the shader gives none.
    absent_source: Output,
}

impl Planted {
    /// A device with all of these faults. Those that rewrite state do so in this order.
    pub fn new(faults: Vec<Fault>) -> Self {
        let sound = Cpu::new();
        Self {
            kinds: faults.into_iter().map(|fault| fault.kind).collect(),
            identity: DeviceIdentity { name: "planted faults".into(), ..sound.identity().clone() },
            sound,
            absent_source: Output::uniform(Scalar::Float, Colour::default()),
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
        let mut states = case.states().to_vec();
        for &kind in &self.kinds {
            state::corrupt(kind, case, &mut states);
        }
        let has = |bug| self.kinds.contains(&Kind::Known(bug));
        let mut image = Image::start_of(case);
        if has(KnownBug::SrgbClearEncodedTwice) {
            known::encode_clears_twice(case, &mut image);
        }
        Merge::for_each(case, &states, &mut image, |index, mut merge, texels| {
            if !case.states()[index].is_dual_source() {
                merge.second_source = &self.absent_source;
            }
            if has(KnownBug::AlphaToCoverageDespiteExport) && states[index].alpha_to_coverage {
                merge.alpha_to_coverage = case.draws[index].output(0).filter(|o| o.scalar == Scalar::Float);
            }
            match sample::Faults::on(&self.kinds, &merge) {
                Some(faults) => merge.update(texels, |sample, dest| faults.merged(&merge, sample, dest)),
                None => simd::apply(Level::new(), &merge, texels),
            }
        });
        Ok(image)
    }
}
