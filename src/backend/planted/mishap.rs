//! A device that also dies, hangs, dawdles or babbles, to test what supervises it.

use super::{Planted, by_name};
use crate::{
    backend::{Backend, DeviceIdentity, DrawError, OpenError, cpu::Cpu},
    case::Image,
    desc::Factor,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use std::{io::Write, thread::sleep, time::Duration};

/// The names of what can go wrong besides the catalogue's faults.
///
/// The first four strike a case that blends with `DestBlend` `DEST_COLOR`, and the rest any case.
const MISHAPS: [&str; 11] = [
    "abort",
    "segfault",
    "hang",
    "device-lost",
    "always-abort",
    "abort-on-load",
    "slow",
    "busy",
    "chatter",
    "flaky",
    "no-float32",
];

struct Troubled {
    faulty: Planted,
    sound: Cpu,
    capabilities: Capabilities,
    mishaps: Vec<&'static str>,
}

/// The CPU device, with the faults and mishaps that `BLENDFUZZ_PLANT` names, separated by commas.
pub fn from_environment() -> Result<Box<dyn Backend>, OpenError> {
    let Ok(names) = std::env::var("BLENDFUZZ_PLANT") else { return Ok(Box::new(Cpu::new())) };
    let (mut faults, mut mishaps) = (Vec::new(), Vec::new());
    for name in names.split(',').filter(|name| !name.is_empty()) {
        match MISHAPS.into_iter().find(|&mishap| mishap == name) {
            Some(mishap) => mishaps.push(mishap),
            None => faults
                .push(by_name(name).ok_or_else(|| OpenError(format!("no planted fault is named {name:?}")))?),
        }
    }
    if mishaps.contains(&"abort-on-load") {
        std::process::abort();
    }
    let mut capabilities = Cpu::new().capabilities().clone();
    capabilities.formats.retain(|format, _| {
        !mishaps.contains(&"no-float32") || format.class() != crate::format::FormatClass::Float32
    });
    Ok(Box::new(Troubled { faulty: Planted::new(faults), sound: Cpu::new(), capabilities, mishaps }))
}

#[allow(unsafe_code)]
fn segfault() {
    // SAFETY: none; the point is to die of SIGSEGV as a broken driver does. Page 0 is never mapped,
    // so the write faults and touches no memory.
    unsafe { std::ptr::without_provenance_mut::<u64>(8).write_volatile(1) }
}

impl Backend for Troubled {
    fn identity(&self) -> &DeviceIdentity {
        self.faulty.identity()
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        match case.bound_targets().find(|(_, target)| !self.capabilities.formats.contains_key(&target.format))
        {
            Some((_, target)) => Err(Unsupported(format!("no {}", target.format))),
            None => Ok(()),
        }
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.supports(case)?;
        let mut states =
            case.states().iter().flat_map(|state| case.bound_targets().map(|(slot, _)| state.targets[slot]));
        let struck = states.any(|state| state.blend_enable && state.colour.dest == Factor::DestColor);
        for &mishap in &self.mishaps {
            match (mishap, struck) {
                ("abort", true) | ("always-abort", _) => {
                    eprintln!("planted: assertion failed <in the blender>");
                    std::process::abort();
                }
                ("segfault", true) => segfault(),
                ("hang", true) => sleep(Duration::MAX),
                ("device-lost", true) => return Err(DrawError::Failed("the device was lost".into())),
                ("slow", _) => sleep(Duration::from_millis(150) * case.draws.len() as u32),
                ("busy", _) => {
                    let started = std::time::Instant::now();
                    while started.elapsed() < Duration::from_millis(1500) {}
                }
                ("chatter", _) => {
                    let noise = b"{\"Drawn\":\n\xff\x00\"Started\"\n".repeat(200);
                    let _ = (std::io::stdout().write_all(&noise), std::io::stderr().write_all(&noise));
                }
                ("flaky", _) if fastrand::bool() => return self.sound.draw(case),
                _ => {}
            }
        }
        self.faulty.draw(case)
    }
}
