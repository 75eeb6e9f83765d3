//! A script for vkrunner, which has one target with one sample, and probes it with a tolerance.

use super::{
    ExportError, ExportSubject,
    c::{glsl_prefix, reproducer, write_mask},
    expected::Stretch,
    reproducer::Reproducer,
    text,
};
use crate::{
    backend::vulkan::conv,
    case::{Boundary, Colour, ColourSource, Join, RuleSet, Start},
    desc::{ALPHA, Operand},
    format::{Encoding, Format, Scalar},
    lower::{DrawCall, Shader},
    oracle::{Allowed, reads},
    worker::{AllowedEntry, WrongChannel},
};
use askama::Template;

/// Added to a tolerance, in codes, so that rounding in the probe refuses no allowed code.
const SLACK: f64 = 0.25;

#[derive(Template)]
#[template(path = "export/script.shader_test", escape = "none")]
struct Script<'a> {
    repro: &'a Reproducer<'a>,
    format: Format,
    start: Colour,
    shader: Shader,
    probes: Vec<Probe<'a>>,
}

struct Probe<'a> {
    stretch: &'a Stretch,
    centres: [f64; 4],
    tolerances: [f64; 4],
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    // vkrunner cannot copy into its framebuffer, and a clear may round where a copy does not.
    let mut case = subject.case.clone();
    for target in case.targets.iter_mut().flatten().filter(|target| target.dest.len() == 1) {
        target.start = Start::Clear;
    }
    // Its GLSL cannot declare `SignedZeroInfNanPreserve`.
    let repro = &reproducer(subject, &case, RuleSet::VulkanFiniteMath)?;
    let mut beyond = inexpressible(repro);
    let (Some(target), Some(call)) = (repro.targets.first(), repro.program.calls.first()) else {
        return Err(ExportError::BeyondVkrunner(vec!["a case with no draw"]));
    };
    let probes: Option<Vec<_>> = repro.expected.iter().map(|stretch| probe(stretch, target.format)).collect();
    beyond.extend(probes.is_none().then_some("a result that is not one finite range"));
    if !beyond.is_empty() {
        return Err(ExportError::BeyondVkrunner(beyond));
    }
    let (format, start) = (target.format, target.clear.unwrap_or_default());
    Ok(Script { repro, format, start, shader: call.shader, probes: probes.unwrap_or_default() }.to_string())
}

fn reads_constant(call: &DrawCall) -> bool {
    let state = call.state.targets[0];
    let mut operands = [0, ALPHA].into_iter().flat_map(|channel| reads(state.equation(channel), channel));
    state.blend_enable && operands.any(|(operand, _)| operand == Operand::Constant)
}

/// A probe passes any NaN, and tells no zero from the other or from a float32 denormal.
fn escapes_probe(wrong: &WrongChannel) -> bool {
    let (allowed, observed) = (AllowedEntry::set(&wrong.allowed), wrong.observed.0);
    let is_tiny = |number: f64| number.abs() < f32::MIN_POSITIVE.into();
    observed.is_nan()
        || observed == 0.0 && allowed.ranges().iter().any(|&(low, high)| is_tiny(low) || is_tiny(high))
}

fn inexpressible(repro: &Reproducer) -> Vec<&'static str> {
    let (calls, case) = (&repro.program.calls, repro.subject.case);
    let any = |test: &dyn Fn(&DrawCall) -> bool| calls.iter().any(test);
    let outputs = case.draws.iter().flat_map(|draw| draw.outputs.iter().flatten());
    let wrong = repro.subject.sighting().map_or(&[][..], |sighting| &sighting.evidence.wrong);
    let limits = [
        ("several target slots", repro.program.attachments.len() > 1),
        ("multisampling", repro.is_multisampled()),
        (
            "the format",
            repro.targets.iter().any(|t| matches!(t.format, Format::A8Unorm | Format::B4G4R4A4Unorm)),
        ),
        ("starting contents that differ by pixel", case.bound_targets().any(|(_, t)| t.dest.len() > 1)),
        ("outputs that differ by pixel", { outputs }.any(|output| output.colours.len() > 1)),
        ("the blend constant", any(&reads_constant)),
        ("a sample mask", any(&|call| call.state.sample_mask & 1 == 0)),
        ("alpha-to-coverage", any(&|call| call.state.alpha_to_coverage)),
        ("exported coverage", any(&|call| call.shader.coverage.is_some())),
        ("a depth target", case.depth.is_some()),
        ("discarding", any(&|call| call.shader.discards)),
        ("alpha-to-one", any(&|call| call.state.alpha_to_one)),
        ("colour write enables", any(&|call| call.state.write_enables != u8::MAX)),
        ("overlap within a draw", any(&|call| call.shader.join != Join::None)),
        ("outputs of fewer than four components", any(&|call| call.shader.missing != [0; 8])),
        ("a missing second source", repro.subject.is_hazardous()),
        (
            "an output with no target",
            any(&|call| {
                call.shader.declared_outputs().any(|(index, _)| index > call.shader.dual_source.into())
            }),
        ),
        ("per-sample shading", any(&|call| call.shader.per_sample)),
        ("dynamic state", any(&|call| !call.dynamic.is_empty())),
        ("a scissor", any(&|call| call.scissor != case.area())),
        ("several passes", any(&|call| call.boundary != Boundary::None) && !repro.is_multisampled()),
        ("constant or varying colours", any(&|call| call.shader.source != ColourSource::Buffer)),
        (
            "draws with different shaders",
            any(&|call| {
                (call.shader.outputs, call.shader.dual_source)
                    != (calls[0].shader.outputs, calls[0].shader.dual_source)
            }),
        ),
        ("a draw with no output", any(&|call| call.shader.outputs[0].is_none())),
        ("a wrong NaN, denormal or sign of zero", !wrong.is_empty() && wrong.iter().all(escapes_probe)),
    ];
    limits.into_iter().filter_map(|(what, is_used)| is_used.then_some(what)).collect()
}

fn probe(stretch: &Stretch, format: Format) -> Option<Probe<'_>> {
    // A probe reads these where the format has no channel, and X8 is held at 1.
    let mut probe = Probe { stretch, centres: [0.0, 0.0, 0.0, 1.0], tolerances: [0.0; 4] };
    let allowed = &stretch.alternatives[0][0].channels;
    for (channel, encoding) in
        format.channels().filter(|&(channel, _)| allowed[channel] != Allowed::default())
    {
        let &[(low, high)] = allowed[channel].ranges() else { return None };
        if allowed[channel].allows_nan() || !(high - low).is_finite() {
            return None;
        }
        let scale = if encoding.clamp_range().is_some() { encoding.limits().1 } else { 1.0 };
        let slack = if matches!(encoding, Encoding::Float(_)) { 0.0 } else { SLACK };
        probe.centres[channel] = low.midpoint(high) / scale;
        probe.tolerances[channel] = ((high - low) / 2.0 + slack) / scale;
    }
    Some(probe)
}

impl Script<'_> {
    fn uses_logic_op(&self) -> bool {
        self.repro.program.calls.iter().any(|call| call.state.logic_op_enable)
    }

    /// Even a factor that is ignored takes the feature.
    fn names_second_source(&self) -> bool {
        let mut states = self.repro.program.calls.iter().map(|call| call.state.targets[0]);
        self.shader.dual_source
            || states.any(|state| state.colour.is_dual_source() || state.alpha.is_dual_source())
    }

    /// The one colour of a call's output.
    fn output(&self, call: &DrawCall, index: usize) -> Colour {
        self.repro.program.colours[call.addresses[index].origin as usize]
    }
}

/// Whether a colour is floats that vkrunner can parse, which a denormal is not.
fn is_plain(colour: Colour, scalar: Scalar) -> bool {
    scalar == Scalar::Float && colour.floats().iter().all(|value| value.is_normal() || *value == 0.0)
}

fn arguments(colour: Colour, scalar: Scalar) -> String {
    text::values(colour, scalar).replace(',', "")
}

/// The command that pushes an output's colour. Floats that are not plain go as their bits.
fn push(output: usize, colour: Colour, scalar: Scalar) -> String {
    let scalar = if scalar == Scalar::Float && !is_plain(colour, scalar) { Scalar::Uint } else { scalar };
    format!("push {}vec4 {} {}", glsl_prefix(scalar), output * size_of::<Colour>(), arguments(colour, scalar))
}

fn doubles(values: &[f64; 4], separator: &str) -> String {
    values.map(|value| format!("{value:?}")).join(separator)
}
