//! Makes a draw's state legal on a device, changing no more than that takes.

use super::{
    Capabilities, Emulation, Feature, Unsupported,
    attachment::{Storage, Substitute},
};
use crate::{
    case::{Colour, Draw, Start},
    desc::{ALPHA, BlendDesc, Equation, Factor, TARGET_SLOTS, WRITE_ALL},
    format::Scalar,
    validate::{DrawState, TargetState, ValidCase},
};

const RGB: u8 = 7;
const UNWRITTEN: TargetState =
    TargetState { blend_enable: false, colour: Equation::REPLACE, alpha: Equation::REPLACE, write_mask: 0 };

/// A case's targets, placed on a device.
pub(super) struct Placement<'a> {
    case: &'a ValidCase,
    caps: &'a Capabilities,
    pub slots: Vec<Option<Storage>>,
    pub depth: Option<Storage>,
    /// Looked up once, since every draw asks.
    resets_min_max: bool,
}

/// A draw's state as the device gets it.
pub(super) struct DeviceState {
    pub state: DrawState,
    /// Whether the shader has a second source. It keeps one that only `MIN` or `MAX` named, or nothing does.
    pub dual_source: bool,
}

impl<'a> Placement<'a> {
    pub fn new(case: &'a ValidCase, caps: &'a Capabilities) -> Result<Self, Unsupported> {
        let mut slots = vec![None; case.targets.len().min(caps.max_targets as usize)];
        for (slot, target) in case.bound_targets() {
            let too_many = || Unsupported(format!("the device has only {} target slots", caps.max_targets));
            *slots.get_mut(slot).ok_or_else(too_many)? =
                Some(Storage::choose(target.format, case.samples, caps)?);
        }
        let depth = case
            .depth
            .as_ref()
            .map(|target| Storage::choose(target.format, case.samples, caps))
            .transpose()?;
        // A pass with no attachment has also been seen to take a GPU down.
        if case.attachments().next().is_none() {
            return Err(Unsupported("no target is bound, so there is nothing to judge".into()));
        }
        Ok(Self { case, caps, slots, depth, resets_min_max: caps.allows(Emulation::MinMaxFactorsOfOne) })
    }

    pub fn storage(&self, slot: usize) -> Option<Storage> {
        *self.slots.get(slot)?
    }

    fn has(&self, feature: Feature) -> bool {
        self.caps.features.contains(&feature)
    }

    fn require(&self, feature: Feature, ability: &str) -> Result<(), Unsupported> {
        if self.has(feature) { Ok(()) } else { Err(Unsupported(format!("the device has no {ability}"))) }
    }

    /// The draw that fills multisampled targets, still without outputs, if any needs it.
    pub fn filling_draw(&self) -> Result<Option<(Draw, DeviceState)>, Unsupported> {
        let mut uploads =
            self.case.bound_targets().filter(|(_, target)| target.start == Start::Upload).peekable();
        if self.case.samples == 1 || uploads.peek().is_none() {
            return Ok(None);
        }
        if !self.caps.allows(Emulation::UploadByDraw) {
            return Err(Unsupported("the device cannot upload to a multisampled target".into()));
        }
        let draw = Draw::new(BlendDesc::default(), Vec::new(), self.case.area());
        let mut state = DrawState { targets: [UNWRITTEN; TARGET_SLOTS], ..DrawState::of(&draw) };
        uploads.for_each(|(slot, _)| state.targets[slot].write_mask = WRITE_ALL);
        self.share_unless_independent(&mut state)?;
        Ok(Some((draw, DeviceState { state, dual_source: false })))
    }

    /// A draw's state. `applied` is told of each emulation that changes it.
    pub fn state(&self, draw: usize, mut applied: impl FnMut(Emulation)) -> Result<DeviceState, Unsupported> {
        let mut state = self.case.states()[draw];
        if state.logic_op_enable {
            self.require(Feature::LogicOp, "logic ops")?;
        }
        if self.case.draws[draw].per_sample {
            self.require(Feature::PerSampleShading, "per-sample shading")?;
        }
        if state.alpha_to_one {
            self.require(Feature::AlphaToOne, "alpha-to-one")?;
            if self.slots.iter().flatten().any(|storage| storage.substitute == Some(Substitute::AlphaInRed)) {
                return Err(Unsupported(
                    "alpha-to-one does not reach an A8 target that is drawn as R8".into(),
                ));
            }
        }
        state.write_enables |= u8::MAX.unbounded_shl(self.slots.len() as u32);
        if state.write_enables != u8::MAX {
            self.require(Feature::ColourWriteEnable, "colour write enables")?;
        }
        let (targets, beyond) = state.targets.split_at_mut(self.slots.len());
        beyond.fill(UNWRITTEN);
        for (slot, target) in targets.iter_mut().enumerate() {
            self.fit_to_storage(draw, slot, target)?;
            if self.mask_without_output(draw, slot, target) {
                applied(Emulation::UndeclaredOutputMasked);
            }
        }
        let described = &self.case.draws[draw];
        let last_output = described.outputs.iter().rposition(Option::is_some).unwrap_or(0);
        if last_output >= self.caps.max_targets as usize {
            return Err(Unsupported(format!("the device has only {} outputs", self.caps.max_targets)));
        }
        // Direct3D is given the descriptor as it is, even where no target would blend by it.
        if described.lacks_second_source() && !self.has(Feature::MissingSecondSource) {
            return Err(Unsupported(
                "a missing second source is drawn only in software or with --illegal-on-hardware, and never on WebGPU".into(),
            ));
        }
        if state.is_dual_source() {
            self.require(Feature::DualSource, "dual-source blending")?;
            let most = self.caps.max_dual_source_targets;
            // Validation layers count unused attachments too.
            if self.slots.len() > most as usize {
                return Err(Unsupported(format!(
                    "the device allows dual-source blending no target past slot {}",
                    most.saturating_sub(1)
                )));
            }
            if last_output >= most.max(2) as usize {
                return Err(Unsupported("the device allows dual-source blending no further output".into()));
            }
        } else if !self.has(Feature::DualSource) {
            replace_factors(&mut state, first_source_twin);
        }
        if !self.has(Feature::AlphaFactor) {
            let is_used = uses_alpha_factor(&state);
            if self.caps.allows(Emulation::AlphaFactorAsBlendFactor) {
                replace_alpha_factor(&mut state)?;
                if is_used {
                    applied(Emulation::AlphaFactorAsBlendFactor);
                }
            } else if is_used {
                self.require(Feature::AlphaFactor, "ALPHA_FACTOR")?;
            }
        }
        self.share_unless_independent(&mut state)?;
        let dual_source = state.is_dual_source() || self.has_idle_second_source(described);
        if self.resets_min_max && reset_min_max_factors(&mut state) {
            applied(Emulation::MinMaxFactorsOfOne);
        }
        Ok(DeviceState { state, dual_source })
    }

    /// Whether output 1 can only have been meant as a second source. Direct3D writes the two alike.
    fn has_idle_second_source(&self, draw: &Draw) -> bool {
        let is_pair = matches!(&draw.outputs[..], [Some(first), Some(second)]
            if (first.scalar, second.scalar) == (Scalar::Float, Scalar::Float) && first.components == second.components);
        is_pair && matches!(self.slots[..], [Some(_)]) && self.has(Feature::DualSource)
    }

    fn fit_to_storage(&self, draw: usize, slot: usize, target: &mut TargetState) -> Result<(), Unsupported> {
        let storage = self.storage(slot);
        match storage.and_then(|storage| storage.substitute) {
            None => {}
            Some(Substitute::OpaqueAlpha) => target.write_mask &= RGB,
            Some(Substitute::AlphaInRed) => {
                target.colour = map_factors(target.alpha, alpha_factor_for_red);
                target.write_mask >>= ALPHA;
            }
        }
        match storage {
            Some(storage)
                if target.blend_enable && !storage.blends && self.case.output_for(draw, slot).is_some() =>
            {
                let format = self.case.target(slot).map_or(storage.format, |target| target.format);
                Err(Unsupported(format!("the device cannot blend to {format}")))
            }
            _ => Ok(()),
        }
    }

    /// Direct3D leaves a target with no output alone, where older Vulkan stores undefined values.
    /// Says whether a write mask had to change.
    fn mask_without_output(&self, draw: usize, slot: usize, target: &mut TargetState) -> bool {
        let storage = self.storage(slot);
        if storage.is_some() && self.case.output_for(draw, slot).is_some() {
            return false;
        }
        // Only Direct3D overlooks illegal blending where nothing is written, and it is given the case's descriptor.
        target.blend_enable &= storage.is_some_and(|storage| storage.blends) && !target.is_dual_source();
        storage.is_some()
            && self.caps.allows(Emulation::UndeclaredOutputMasked)
            && std::mem::take(&mut target.write_mask) != 0
    }

    /// Without independent blending all entries must be equal, those of unused slots too.
    fn share_unless_independent(&self, state: &mut DrawState) -> Result<(), Unsupported> {
        if self.has(Feature::IndependentBlend) {
            return Ok(());
        }
        let mut bound = self.case.bound_targets().map(|(slot, _)| state.targets[slot]);
        let shared = bound.next().unwrap_or(UNWRITTEN);
        if bound.any(|target| target != shared) {
            return self.require(Feature::IndependentBlend, "independent blending");
        }
        state.targets[..self.slots.len()].fill(shared);
        Ok(())
    }
}

fn map_factors(equation: Equation, map: fn(Factor) -> Factor) -> Equation {
    Equation::new(map(equation.src), map(equation.dest), equation.op)
}

fn replace_factors(state: &mut DrawState, map: fn(Factor) -> Factor) {
    for target in &mut state.targets {
        (target.colour, target.alpha) = (map_factors(target.colour, map), map_factors(target.alpha, map));
    }
}

/// The colour factor that does to red what `factor` does to alpha, once red holds alpha.
fn alpha_factor_for_red(factor: Factor) -> Factor {
    match factor {
        Factor::DestAlpha => Factor::DestColor,
        Factor::InvDestAlpha => Factor::InvDestColor,
        Factor::SrcAlphaSat => Factor::One,
        Factor::Src1Color => Factor::Src1Alpha,
        Factor::InvSrc1Color => Factor::InvSrc1Alpha,
        Factor::BlendFactor => Factor::AlphaFactor,
        Factor::InvBlendFactor => Factor::InvAlphaFactor,
        other => other,
    }
}

fn first_source_twin(factor: Factor) -> Factor {
    match factor {
        Factor::Src1Color => Factor::SrcColor,
        Factor::InvSrc1Color => Factor::InvSrcColor,
        Factor::Src1Alpha => Factor::SrcAlpha,
        Factor::InvSrc1Alpha => Factor::InvSrcAlpha,
        other => other,
    }
}

fn uses_alpha_factor(state: &DrawState) -> bool {
    let is_alpha_factor = |factor| matches!(factor, Factor::AlphaFactor | Factor::InvAlphaFactor);
    let blending = state.targets.iter().filter(|target| target.blend_enable);
    blending.flat_map(|target| [target.colour, target.alpha]).any(|Equation { src, dest, op }| {
        op.uses_factors() && (is_alpha_factor(src) || is_alpha_factor(dest))
    })
}

/// Turns `ALPHA_FACTOR` into `BLEND_FACTOR`, and changes the constant to suit.
fn replace_alpha_factor(state: &mut DrawState) -> Result<(), Unsupported> {
    let colour_reads = |factors: [Factor; 2]| {
        state.targets.iter().any(|&TargetState { blend_enable, colour, write_mask, .. }| {
            let matters = blend_enable && colour.op.uses_factors() && write_mask & RGB != 0;
            matters && (factors.contains(&colour.src) || factors.contains(&colour.dest))
        })
    };
    if colour_reads([Factor::AlphaFactor, Factor::InvAlphaFactor]) {
        if colour_reads([Factor::BlendFactor, Factor::InvBlendFactor]) {
            return Err(Unsupported(
                "the device cannot weigh colour by both ALPHA_FACTOR and BLEND_FACTOR".into(),
            ));
        }
        state.blend_factor = broadcast_alpha(state.blend_factor);
    }
    replace_factors(state, |factor| match factor {
        Factor::AlphaFactor => Factor::BlendFactor,
        Factor::InvAlphaFactor => Factor::InvBlendFactor,
        other => other,
    });
    Ok(())
}

/// Gives `MIN` and `MAX` factors of one where they apply, and says whether any had others.
fn reset_min_max_factors(state: &mut DrawState) -> bool {
    let mut changed = false;
    let blending = state.targets.iter_mut().filter(|target| target.blend_enable);
    for equation in blending.flat_map(|target| [&mut target.colour, &mut target.alpha]) {
        let reset = Equation::new(Factor::One, Factor::One, equation.op);
        if !equation.op.uses_factors() && *equation != reset {
            (*equation, changed) = (reset, true);
        }
    }
    changed
}

pub(super) fn broadcast_alpha(colour: Colour) -> Colour {
    Colour([colour.0[ALPHA]; 4])
}
