//! A case as Direct3D 11's or 12's calls.
//!
//! Cases are written in Direct3D's terms, so little is left to do. Each descriptor reaches the API as it is. The one
//! emulation is the draw that fills a multisampled target, which Direct3D cannot copy to.

mod commands;
pub mod dxbc;

pub use commands::{Command, D3d11State, D3d12State, PipelineKey, StateCommand, commands, comparison};

use super::{Attachment, Capabilities, Emulation, Feature, Load, Program, Unsupported};
use crate::{
    case::{Api, Case, Colour, Start},
    desc::{ALPHA, Enumeration, TARGET_SLOTS},
    format::{Format, Scalar},
    validate::{self, Rule, ValidCase},
};

/// The emulations that a Direct3D device needs.
pub const EMULATIONS: [Emulation; 1] = [Emulation::UploadByDraw];

/// The widest texture at feature level 11_0. A multisampled target is read back through one that has a column for
/// each sample of a row.
const WIDEST_TEXTURE: u32 = 16384;

/// What goes into bits that a format leaves unused, such as the X of B8G8R8X8. Nothing may read them, and 0 or all
/// ones would hide a read that should have given 0 or 1.
const JUNK: u8 = 0x5a;

/// Whether [`lower`] would succeed, found without touching a pixel.
pub fn check(case: &ValidCase, api: Api, caps: &Capabilities) -> Result<(), Unsupported> {
    // States are released as they are replaced, so a case may have any number.
    let violations = validate::under_api(case, api).0;
    if let Some(violation) = violations.iter().find(|violation| violation.rule != Rule::TooManyStates) {
        return Err(Unsupported(format!("in {api} the case breaks {}", violation.rule)));
    }
    check_features(case, caps)?;
    if case.width * case.samples > WIDEST_TEXTURE {
        return Err(Unsupported(format!("a row has more than {WIDEST_TEXTURE} samples to read back")));
    }
    for (_, target) in case.bound_targets().filter(|(_, target)| target.start == Start::Clear) {
        let (values, floats) =
            (target.format.decode(target.dest[0]), clear_floats(target.format, target.colour_at(0)));
        // Direct3D fills the low bits of a negative integer beyond 2^24 with ones (§5.2.3.1).
        let is_held = |c: usize| f64::from(floats[c]) == values[c] && values[c] >= -f64::from(1 << 24);
        if !target.format.is_blendable() && !target.format.channels().all(|(channel, _)| is_held(channel)) {
            return Err(Unsupported("Direct3D clears with floats, which cannot hold every integer".into()));
        }
    }
    super::check(case, caps)
}

/// Whether a device has the optional abilities that creating a case's state takes. The case need not be valid.
pub fn check_features(case: &Case, caps: &Capabilities) -> Result<(), Unsupported> {
    let require = |is_met: bool, lack: &dyn Fn() -> String| {
        if is_met { Ok(()) } else { Err(Unsupported(format!("the device {}", lack()))) }
    };
    for (slot, target) in case.attachments() {
        let (format, support) = (target.format, caps.formats.get(&target.format));
        require(support.is_some(), &|| format!("cannot render to {format}"))?;
        require(support.is_some_and(|support| support.sample_counts & case.samples != 0), &|| {
            format!("cannot render to {format} with {} samples", case.samples)
        })?;
        let is_blended = case.draws.iter().any(|draw| draw.blend.entry(slot).BlendEnable.get());
        let should_blend = is_blended && format.is_blendable() && !format.is_depth();
        require(!should_blend || support.is_some_and(|support| support.blend), &|| {
            format!("cannot blend to {format}")
        })?;
    }
    for entry in case.draws.iter().flat_map(|draw| draw.blend.entries_in_use()) {
        let factors =
            [entry.colour(), entry.alpha()].into_iter().flat_map(|equation| [equation.src, equation.dest]);
        let needs = [
            (Feature::LogicOp, entry.LogicOpEnable.get(), "logic ops"),
            (
                Feature::AlphaFactor,
                case.api == Api::D3d12
                    && entry.BlendEnable.get()
                    && factors.into_iter().any(|f| f.is_d3d12_only()),
                "ALPHA_FACTOR",
            ),
        ];
        for (feature, is_needed, name) in needs {
            require(!is_needed || caps.features.contains(&feature), &|| format!("has no {name}"))?;
        }
    }
    Ok(())
}

/// The program that draws `case` through `api`.
pub fn lower(case: &ValidCase, api: Api, caps: &Capabilities) -> Result<Program, Unsupported> {
    check(case, api, caps)?;
    let mut program = super::lower(case, caps)?;
    let filling = program.calls.first().filter(|call| call.draw.is_none()).map(|call| call.addresses);
    for (slot, target) in case.bound_targets() {
        let Some(Attachment { format, load, .. }) = &mut program.attachments[slot] else { continue };
        match (load, filling) {
            (Load::Clear(colour), _) => add_junk(colour, *format),
            (Load::Upload(memory), _) if format.without_curve() == Format::B8G8R8X8Unorm => {
                memory.chunks_mut(format.bytes()).for_each(|texel| texel[ALPHA] = JUNK)
            }
            (Load::Undefined, Some(addresses)) => {
                let colours = &mut program.colours[addresses[slot].origin as usize..][..target.dest.len()];
                colours.iter_mut().for_each(|colour| add_junk(colour, *format));
            }
            _ => {}
        }
    }
    Ok(program)
}

/// Puts junk in the channels that a format lacks. A layer may keep the target in a format that has them.
fn add_junk(colour: &mut Colour, format: Format) {
    let junk = if format.is_blendable() { (f32::from(JUNK) / 255.0).to_bits() } else { JUNK.into() };
    for (word, encoding) in colour.0.iter_mut().zip(format.encodings()) {
        *word = encoding.map_or(junk, |_| *word);
    }
}

/// A clear colour as `ClearRenderTargetView` takes it, which is as floats even for an integer format.
pub fn clear_floats(format: Format, colour: Colour) -> [f32; 4] {
    match format.scalar() {
        Scalar::Float => colour.floats(),
        Scalar::Uint => colour.0.map(|word| word as f32),
        Scalar::Sint => colour.0.map(|word| word.cast_signed() as f32),
    }
}

/// The `DXGI_FORMAT` number and name of a target's texture. Stored sRGB codes are read back from a multisampled one
/// through a UNORM view, and depth through a colour view. Both take a typeless texture.
pub fn texture_format(format: Format, samples: u32) -> (u32, &'static str) {
    match format {
        Format::R8G8B8A8UnormSrgb if samples > 1 => (27, "R8G8B8A8_TYPELESS"),
        Format::B8G8R8A8UnormSrgb if samples > 1 => (90, "B8G8R8A8_TYPELESS"),
        Format::B8G8R8X8UnormSrgb if samples > 1 => (92, "B8G8R8X8_TYPELESS"),
        Format::D32Float => (39, "R32_TYPELESS"),
        Format::D16Unorm => (53, "R16_TYPELESS"),
        _ => (format.number(), format.name()),
    }
}

/// The view through which a shader reads a multisampled target.
pub fn fetch_format(format: Format) -> Format {
    match format {
        Format::D32Float => Format::R32Float,
        Format::D16Unorm => Format::R16Unorm,
        _ => format.without_curve(),
    }
}

/// The formats that a Direct3D 12 pipeline is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetLayout {
    /// `RTVFormats`.
    pub formats: [Option<Format>; TARGET_SLOTS],
    /// `NumRenderTargets`.
    pub count: u32,
    /// `DSVFormat`.
    pub depth: Option<Format>,
    /// `SampleDesc.Count`.
    pub samples: u32,
}

impl TargetLayout {
    /// The layout of a case's targets.
    pub fn of(case: &Case) -> Self {
        Self {
            formats: std::array::from_fn(|slot| Some(case.target(slot)?.format)),
            count: case.num_render_targets.unwrap_or(case.targets.len() as u32),
            depth: case.depth.as_ref().map(|target| target.format),
            samples: case.samples,
        }
    }
}
