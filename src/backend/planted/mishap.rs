//! A device that also dies, hangs, dawdles or babbles, to test what supervises it.

use super::{Planted, by_name, one_code, variant::Variant};
use crate::{
    backend::{Backend, DeviceIdentity, DrawError, OpenError, cpu::Cpu},
    case::{Image, RuleSet},
    desc::Factor,
    lower::{Capabilities, Unsupported},
    validate::ValidCase,
};
use std::{io::Write, thread::sleep, time::Duration};

/// The names of what can go wrong besides the catalogue's faults.
///
/// The first six strike a case that blends with `DestBlend` `DEST_COLOR`, and the rest any case.
/// `hardware` only makes the device say that it is a real GPU, and `compiles` that it compiles each state.
/// `one-code` is [`one_code::strike`].
const MISHAPS: [&str; 16] = [
    "abort",
    "segfault",
    "hang",
    "device-lost",
    "heap-buffer-overflow",
    "heap-use-after-free",
    "always-abort",
    "abort-on-load",
    "slow",
    "busy",
    "chatter",
    "flaky",
    "no-float32",
    "hardware",
    "compiles",
    "one-code",
];

struct Troubled {
    faulty: Planted,
    sound: Cpu,
    capabilities: Capabilities,
    mishaps: Vec<&'static str>,
    variants: Vec<Variant>,
    identity: DeviceIdentity,
}

/// The CPU device, with the faults and mishaps that `BLENDFUZZ_PLANT` names, separated by commas.
pub fn from_environment() -> Result<Box<dyn Backend>, OpenError> {
    let Ok(names) = std::env::var("BLENDFUZZ_PLANT") else { return Ok(Box::new(Cpu::new())) };
    let (mut faults, mut mishaps, mut variants) = (Vec::new(), Vec::new(), Vec::new());
    for name in names.split(',').filter(|name| !name.is_empty()) {
        let unknown = || OpenError(format!("no planted fault is named {name:?}"));
        let is_known =
            |variant: &Variant| variant.mishap.as_deref().is_none_or(|mishap| MISHAPS.contains(&mishap));
        match MISHAPS.into_iter().find(|&mishap| mishap == name) {
            Some(mishap) => mishaps.push(mishap),
            None if name.contains('@') => {
                variants.push(Variant::parse(name).filter(is_known).ok_or_else(unknown)?)
            }
            None => faults.push(by_name(name).ok_or_else(unknown)?),
        }
    }
    if mishaps.contains(&"abort-on-load") {
        std::process::abort();
    }
    let mut capabilities = Cpu::new().capabilities().clone();
    capabilities.formats.retain(|format, _| {
        !mishaps.contains(&"no-float32")
            || format.class() != crate::format::FormatClass::Float32
            || format.is_depth()
    });
    let faulty = Planted::new(faults);
    let rules = variants
        .iter()
        .map(Variant::rules)
        .find(|&rules| rules == RuleSet::Vulkan)
        .unwrap_or(faulty.identity().rules);
    let identity = DeviceIdentity {
        software: !mishaps.contains(&"hardware"),
        compiles_each_state: mishaps.contains(&"compiles"),
        rules,
        ..faulty.identity().clone()
    };
    Ok(Box::new(Troubled { faulty, sound: Cpu::new(), capabilities, mishaps, variants, identity }))
}

#[allow(unsafe_code)]
fn segfault() {
    // SAFETY: none; the point is to die of SIGSEGV as a broken driver does. Page 0 is never mapped,
    // so the write faults and touches no memory.
    unsafe { std::ptr::without_provenance_mut::<u64>(8).write_volatile(1) }
}

/// Ends the process as AddressSanitizer does.
fn report(error: &str) -> ! {
    let (process, address) = (std::process::id(), fastrand::u32(..));
    eprintln!("=={process}==ERROR: AddressSanitizer: {error} on address {address:#x}");
    eprintln!("    #0 {address:#x} in blend /planted.c:7:3\n    #1 {address:#x} in draw /planted.c:20:5");
    std::process::exit(1)
}

impl Backend for Troubled {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        match case.bound_targets().find(|(_, target)| !self.capabilities.formats.contains_key(&target.format))
        {
            Some((_, target)) => Err(Unsupported(format!("the device cannot render to {}", target.format))),
            None => Ok(()),
        }
    }

    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.supports(case)?;
        let mut states =
            case.states().iter().flat_map(|state| case.bound_targets().map(|(slot, _)| state.targets[slot]));
        let struck = states.any(|state| state.blend_enable && state.colour.dest == Factor::DestColor);
        let (mut image, mut mishaps) = (self.faulty.draw(case)?, Vec::new());
        for variant in &self.variants {
            let has_struck = variant.strike(case, &mut image)?;
            mishaps.extend(variant.mishap.as_deref().map(|mishap| (mishap, has_struck)));
        }
        for (mishap, struck) in mishaps.into_iter().chain(self.mishaps.iter().map(|&mishap| (mishap, struck)))
        {
            match (mishap, struck) {
                ("abort", true) | ("always-abort", _) => {
                    eprintln!("planted: assertion failed <in the blender>");
                    std::process::abort();
                }
                ("segfault", true) => segfault(),
                (error @ ("heap-buffer-overflow" | "heap-use-after-free"), true) => report(error),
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
                ("one-code", _) => one_code::strike(case, &mut image),
                ("flaky", _) if fastrand::bool() => return self.sound.draw(case),
                _ => {}
            }
        }
        Ok(image)
    }
}
