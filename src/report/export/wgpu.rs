//! A Rust program on wgpu, with the wgpu backend's shaders, pipelines and commands.

use super::{ExportError, Subject, numbered::Numbered, reproducer::Reproducer, text};
use crate::{
    backend::wgpu::{adapter::WGPU_VERSION, conv},
    case::{Boundary, Colour, Rect, RuleSet},
    format::{Format, Scalar},
    lower::{
        Address, DrawCall, Feature,
        webgpu::{self, FETCH_GROUP_SIDE, Limits},
    },
    validate,
};
use askama::Template;
use wgpu::{BlendComponent, BlendState, ColorTargetState, ColorWrites, MultisampleState};

#[derive(Template)]
#[template(path = "export/wgpu/main.rs.txt", escape = "none")]
struct Source<'a> {
    repro: &'a Reproducer<'a>,
    shaders: Vec<String>,
    pipelines: Vec<Pipeline>,
    steps: Vec<Step>,
    addresses: Vec<Address>,
    /// For each target, the shader that reads its samples if it has several.
    fetch_shaders: Vec<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Pipeline {
    shader: usize,
    targets: Vec<Option<ColorTargetState>>,
    multisample: MultisampleState,
}

/// What is recorded for one draw. `None` is a command that is left out, since nothing has changed.
struct Step {
    name: String,
    boundary: Boundary,
    pipeline: Option<usize>,
    blend_constant: Option<Colour>,
    scissor: Option<Rect>,
    viewport: Option<Rect>,
    instance: u32,
}

pub(super) fn export(subject: &Subject) -> Result<String, ExportError> {
    let case = validate::admit(subject.case.clone(), RuleSet::WebGpu)?;
    let mut capabilities = subject.capabilities(&case, |format| conv::texture_format(format).is_some());
    capabilities.features.remove(&Feature::AlphaFactor);
    // The program checks its adapter's own limits.
    let program = webgpu::lower(&case, &capabilities, Limits { bytes_per_sample: u32::MAX, side: u32::MAX })?;
    let repro = &Reproducer::new(subject, &case, &capabilities, program);
    let program = &repro.program;
    let (addresses, instances) = webgpu::address_table(program);
    let (mut shaders, mut pipelines, mut steps) = (Numbered::new(), Numbered::new(), Vec::new());
    let mut last: Option<(&DrawCall, usize)> = None;
    for ((call, name), instance) in program.calls.iter().zip(repro.call_names()).zip(instances) {
        let slots = program.attachments.iter().zip(&call.state.targets);
        let pipeline = Pipeline {
            shader: shaders.number(webgpu::wgsl(&call.shader), String::clone),
            targets: slots
                .map(|(slot, state)| slot.as_ref().map(|slot| conv::target_state(slot, state)))
                .collect(),
            multisample: MultisampleState {
                count: program.samples,
                mask: call.state.sample_mask.into(),
                alpha_to_coverage_enabled: call.state.alpha_to_coverage,
            },
        };
        let pipeline = pipelines.number(pipeline, Pipeline::clone);
        let (before, bound) =
            last.replace((call, pipeline)).filter(|_| call.boundary == Boundary::None).unzip();
        steps.push(Step {
            name,
            boundary: call.boundary,
            pipeline: if_new(bound, pipeline),
            blend_constant: if_new(before.map(|call| call.state.blend_factor), call.state.blend_factor),
            scissor: if_new(before.map(|call| call.scissor), call.scissor),
            viewport: if_new(before.map(|call| call.viewport), call.viewport),
            instance,
        });
    }
    let fetched = repro.targets.iter().filter(|_| repro.is_multisampled());
    let fetch_shaders = fetched
        .map(|target| shaders.number(webgpu::fetch_wgsl(target.format.scalar()), String::clone))
        .collect();
    let (shaders, pipelines) = (shaders.values, pipelines.values);
    Ok(Source { repro, shaders, pipelines, steps, addresses, fetch_shaders }.to_string())
}

fn if_new<T: PartialEq>(before: Option<T>, now: T) -> Option<T> {
    (before.as_ref() != Some(&now)).then_some(now)
}

impl Source<'_> {
    fn any_call(&self, test: fn(&DrawCall) -> bool) -> bool {
        self.repro.program.calls.iter().any(test)
    }

    fn is_dual_source(&self) -> bool {
        self.any_call(|call| call.shader.dual_source)
    }

    fn shades_samples(&self) -> bool {
        self.any_call(|call| call.shader.per_sample)
    }

    fn is_independent(&self) -> bool {
        self.pipelines.iter().any(|pipeline| {
            let states: Vec<_> = pipeline.targets.iter().flatten().map(|t| (t.blend, t.write_mask)).collect();
            states.windows(2).any(|pair| pair[0] != pair[1])
        })
    }

    fn is_first_pass_empty(&self) -> bool {
        self.steps.first().is_none_or(|step| step.boundary != Boundary::None)
    }

    fn has_command_buffers(&self) -> bool {
        self.any_call(|call| call.boundary == Boundary::CommandBuffer)
    }
}

fn format_name(format: &Format) -> String {
    conv::texture_format(*format).map(|format| format!("TextureFormat::{format:?}")).unwrap_or_default()
}

fn components(blend: &BlendState) -> [(&'static str, BlendComponent); 2] {
    [("color", blend.color), ("alpha", blend.alpha)]
}

fn write_mask(mask: &ColorWrites) -> String {
    let names: Vec<_> = mask.iter_names().map(|(name, _)| format!("ColorWrites::{name}")).collect();
    if names.is_empty() { "ColorWrites::empty()".into() } else { names.join(" | ") }
}

/// An expression for a colour's four words.
fn words(colour: &Colour, scalar: Scalar) -> String {
    let values = text::values(*colour, scalar);
    match (scalar, text::finite_floats(*colour, "")) {
        (Scalar::Float, Some(floats)) => format!("[{floats}].map(f32::to_bits)"),
        (Scalar::Float, None) => format!("[{}] /* {values} */", text::bits(*colour)),
        (Scalar::Uint, _) => format!("[{values}]"),
        (Scalar::Sint, _) => format!("[{values}].map(i32::cast_unsigned)"),
    }
}

/// An expression for a `wgpu::Color`.
fn color(colour: &Colour, scalar: Scalar) -> String {
    let wgpu::Color { r, g, b, a } = conv::colour(*colour, scalar);
    let [r, g, b, a] = [r, g, b, a].map(|value| match value {
        _ if value.is_nan() => "f64::NAN".into(),
        f64::INFINITY => "f64::INFINITY".into(),
        f64::NEG_INFINITY => "f64::NEG_INFINITY".into(),
        _ => format!("{value:?}"),
    });
    format!("Color {{ r: {r}, g: {g}, b: {b}, a: {a} }}")
}
