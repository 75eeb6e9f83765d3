//! Searches a device of your own for blending bugs. This one has a bug, and the search names it.

use blendfuzz::{
    backend::{Backend, Capabilities, DeviceIdentity, DrawError, Unsupported, cpu::Cpu},
    campaign::{self, Options},
    case::{Case, Image, RuleSet},
    desc::Factor,
    generate::Plan,
    kernel,
    report::{Folder, Status},
    validate::{self, ValidCase},
};

struct MyDevice {
    identity: DeviceIdentity,
    capabilities: Capabilities,
}

impl Backend for MyDevice {
    fn identity(&self) -> &DeviceIdentity {
        &self.identity
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Cases that are refused here are counted as not tested, and are not failures.
    fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        match case.feature_level {
            Some(_) => Err(Unsupported("the device has no feature levels".into())),
            None => Ok(()),
        }
    }

    /// Yours would create `case.targets`, make `case.draws` in order, and read the targets back. This one
    /// borrows blendfuzz's CPU blender, and hands it one wrong factor.
    fn draw(&self, case: &ValidCase) -> Result<Image, DrawError> {
        self.supports(case)?;
        let mut translated = Case::clone(case);
        for entry in translated.draws.iter_mut().flat_map(|draw| &mut draw.blend.RenderTarget) {
            if entry.DestBlend == Factor::InvSrcAlpha.into() {
                entry.DestBlend = Factor::One.into();
            }
        }
        let translated = validate::admit(translated, case.rules())
            .map_err(|violations| DrawError::Failed(violations.to_string()))?;
        Ok(kernel::run(&translated))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = MyDevice {
        // The rule set decides which results count as right.
        identity: DeviceIdentity::new("my-renderer", "software blender", RuleSet::Direct3d),
        // Every format and feature. To claim fewer, fill in `Capabilities::default()`.
        capabilities: Cpu::new().capabilities().clone(),
    };

    // Each bug becomes a minimized JSON file in the folder's `findings/`. Name a lasting folder to keep them.
    let scratch = tempfile::tempdir()?;
    let folder = Folder::create(&scratch.path().join("results"))?;
    let seed = 1;
    let options = Options::new(Plan::run(seed).with_cases(1000));
    let summary = campaign::run_in_process(&options, Box::new(device), &folder, &|_progress| {});

    let findings = &summary.devices[0].findings;
    for finding in findings {
        println!("{}", finding.summary);
    }
    // Once the bug is fixed, your own test would expect `Status::Clean`.
    assert_eq!(summary.status(), Status::Failed);
    assert!(findings.iter().any(|finding| finding.summary.contains("DestBlend INV_SRC_ALPHA acts as ONE")));
    Ok(())
}
